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
	// Then is the run that follows in a chain, if this one succeeds.
	Then *Command
	// Piped is set if the run reads what the one before it prints.
	Piped bool
	// Stdout is the file in which a later run finds what this one prints, or "".
	Stdout string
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
	text := Join(c.Words)
	if c.Stdout != "" {
		text += " > " + Join([]string{c.Stdout})
	}
	switch {
	case c.Then == nil:
		return text
	case c.Then.Piped:
		return text + " | " + c.Then.String()
	}
	return text + " && " + c.Then.String()
}

// Steps returns the runs of a chain, each by itself.
func (c *Command) Steps() (steps []*Command) {
	for next := c; next != nil; next = next.Then {
		step := *next
		step.Then, step.Input = nil, c.Input
		steps = append(steps, &step)
	}
	return steps
}

// Chain undoes Steps. The input is that of the first.
func Chain(steps ...*Command) *Command {
	var chain *Command
	for _, step := range slices.Backward(steps) {
		linked := *step
		linked.Then = chain
		if chain == nil {
			linked.Stdout = ""
		}
		chain = &linked
	}
	chain.Piped = false
	return chain
}

// Last returns the last run of a chain, or the only one.
func (c *Command) Last() *Command {
	steps := c.Steps()
	return steps[len(steps)-1]
}

// WithLast returns the chain with another run at its end.
func (c *Command) WithLast(last *Command) *Command {
	steps := c.Steps()
	steps[len(steps)-1] = last
	return Chain(steps...)
}

// AllWords returns the words of each run, or of each of a program's commands.
func (c *Command) AllWords() [][]string {
	if c.IsProgram() {
		return c.Stages
	}
	var all [][]string
	for _, step := range c.Steps() {
		all = append(all, step.Words[step.Tool():])
	}
	return all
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

var versionSuffix = regexp.MustCompile(`-[\d.]+$`)

// Name returns the program without its folder and version: "llc".
func (c *Command) Name() string {
	return versionSuffix.ReplaceAllString(path.Base(c.Words[c.Tool()]), "")
}

// Sibling returns a run of another program from the same toolchain, in the same wrappers.
func (c *Command) Sibling(name, input string, args ...string) *Command {
	folder, base := path.Split(c.Words[c.Tool()])
	program := folder + name + versionSuffix.FindString(base)
	return &Command{Words: slices.Concat(c.Words[:c.Tool()], []string{program}, args), Input: input}
}

// WithArgs returns the same program, in the same wrappers and chain, with other arguments.
func (c *Command) WithArgs(args ...string) *Command {
	changed := *c
	changed.Words = slices.Concat(c.Words[:c.Tool()+1], args)
	return &changed
}

// With returns the command with more arguments.
func (c *Command) With(args ...string) *Command { return c.WithArgs(slices.Concat(c.Args(), args)...) }

// WithInput returns a compiler run that reads another file.
func (c *Command) WithInput(name string) *Command {
	if strings.HasPrefix(name, "-") {
		name = "./" + name
	}
	steps := c.Steps()
	for n, step := range steps {
		args := slices.Clone(step.Args())
		for i, arg := range args {
			if arg == c.Input && (i == 0 || !namesNoInput(args[i-1])) {
				args[i] = name
			}
		}
		steps[n] = step.WithArgs(args...)
		steps[n].Input = name
	}
	return Chain(steps...)
}

// Operands returns the arguments that may be files which the command reads.
func (c *Command) Operands() []string {
	var operands []string
	for _, words := range c.AllWords() {
		for i := 1; i < len(words); i++ {
			if word := words[i]; word != "" && !strings.HasPrefix(word, "-") && !namesNoInput(words[i-1]) {
				operands = append(operands, word)
			}
		}
	}
	return operands
}

// Output returns the file that a run names with -o, or "".
func (c *Command) Output() string { return outputOf(c.Words) }

func outputOf(words []string) string {
	if i := slices.Index(words, "-o"); i >= 0 && i+1 < len(words) {
		return words[i+1]
	}
	return ""
}

// WithOutput returns a run that writes to another file, or to "-".
func (c *Command) WithOutput(name string) *Command {
	args := slices.DeleteFunc(slices.Clone(c.Args()), func(arg string) bool {
		return strings.TrimLeft(arg, "-") == "disable-output" || strings.HasPrefix(arg, "-o=")
	})
	if i := slices.Index(args, "-o"); i >= 0 && i+1 < len(args) {
		args[i+1] = name
		return c.WithArgs(args...)
	}
	return c.WithArgs(append(args, "-o", name)...)
}

func namesNoInput(flag string) bool {
	return slices.Contains([]string{"-o", "--o", "-main-file-name", "-MF", "-MT", "-dependency-file", "-x"}, flag)
}

// Builds reports whether the command writes the named file.
func (c *Command) Builds(name string) bool {
	return slices.ContainsFunc(c.AllWords(), func(words []string) bool { return path.Clean(outputOf(words)) == name }) ||
		slices.ContainsFunc(c.Steps(), func(step *Command) bool { return path.Clean(step.Stdout) == name })
}
