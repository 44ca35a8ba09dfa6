// Package command reads the command of a case: from a file, a RUN line or
// clang's crash reproducer. It never runs or expands anything.
package command

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// A Command is immutable. It runs in a folder that holds the case's files.
type Command struct {
	// Words is a compiler run. Leading assignments are spelled with env.
	Words []string
	// Script is set instead for a host program. Nothing else is given to a shell.
	Script string
	// Stages holds the words of each of Script's commands, as far as they are
	// literal. Stages[Run] runs the program, and starts at byte RunAt of Script.
	Stages     [][]string
	Run, RunAt int
	// Input is the file to reduce, as the command spells it, or "" if it names none.
	Input string
}

// IsProgram reports whether the command builds and runs a host program.
func (c *Command) IsProgram() bool { return c.Script != "" }

// String returns the command as a shell would read it.
func (c *Command) String() string {
	if c.IsProgram() {
		return c.Script
	}
	return Join(c.Words)
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Join quotes words for a shell.
func Join(words []string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// Tool returns the index in Words of the program itself, behind any wrappers.
func (c *Command) Tool() int { return Unwrap(c.Words).Tool }

// Args returns the words that follow the program.
func (c *Command) Args() []string { return c.Words[c.Tool()+1:] }

// WithArgs returns the same program, in the same wrappers, with other arguments.
func (c *Command) WithArgs(args ...string) *Command {
	return &Command{Words: slices.Concat(c.Words[:c.Tool()+1], args), Input: c.Input}
}

// WithInput returns a compiler run that reads another file.
func (c *Command) WithInput(name string) *Command {
	if strings.HasPrefix(name, "-") {
		name = "./" + name
	}
	args := slices.Clone(c.Args())
	for i, arg := range args {
		if arg == c.Input && (i == 0 || !namesNoInput(args[i-1])) {
			args[i] = name
		}
	}
	renamed := c.WithArgs(args...)
	renamed.Input = name
	return renamed
}

// Operands returns the arguments that may be files which the command reads.
func (c *Command) Operands() []string {
	stages := c.Stages
	if !c.IsProgram() {
		stages = [][]string{c.Words[c.Tool():]}
	}
	var operands []string
	for _, words := range stages {
		for i := 1; i < len(words); i++ {
			if word := words[i]; word != "" && !strings.HasPrefix(word, "-") && !namesNoInput(words[i-1]) {
				operands = append(operands, word)
			}
		}
	}
	return operands
}

func namesNoInput(flag string) bool {
	return slices.Contains([]string{"-o", "--o", "-main-file-name", "-MF", "-MT", "-dependency-file", "-x"}, flag)
}

// Builds reports whether the command writes the named file.
func (c *Command) Builds(name string) bool {
	for _, words := range append([][]string{c.Words}, c.Stages...) {
		if i := slices.Index(words, "-o"); i >= 0 && i+1 < len(words) && path.Clean(words[i+1]) == name {
			return true
		}
	}
	return false
}
