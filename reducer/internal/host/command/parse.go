package command

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Parse reads the text of a command file. Several commands, of which one runs
// what another has built, are a host program. Anything else must be one command
// of literal words.
func Parse(text string) (*Command, error) {
	file, err := parseShell(text)
	if err != nil {
		return nil, err
	}
	if program := asProgram(text, file); program != nil {
		return program, nil
	}
	if len(file.Stmts) > 1 {
		return nil, errSeveral
	}
	return simple(file.Stmts[0])
}

var errSeveral = errors.New("has several commands, and none runs a program that another builds; " +
	"run the earlier ones yourself, and give the one that fails with its input")

func parseShell(text string) (*syntax.File, error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	switch {
	case err != nil:
		return nil, fmt.Errorf("is not a shell command (%w); check its quotes", err)
	case len(file.Stmts) == 0:
		return nil, errors.New("is empty; write the command that fails, such as: llc -mcpu=gfx90a input.ll -o /dev/null")
	}
	return file, nil
}

// simple accepts the redirections and filters that do not change how a compiler runs.
func simple(stmt *syntax.Stmt) (*Command, error) {
	if pipe, ok := stmt.Cmd.(*syntax.BinaryCmd); ok && (pipe.Op == syntax.Pipe || pipe.Op == syntax.PipeAll) && onlyReads(pipe.Y) {
		return simple(pipe.X)
	}
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 {
		return nil, errSeveral
	}
	var words []string
	literals := true
	add := func(prefix string, w *syntax.Word) {
		text, ok := literal(w)
		words, literals = append(words, prefix+text), literals && ok
	}
	if len(call.Assigns) > 0 {
		words = append(words, "env")
	}
	for _, assign := range call.Assigns {
		add(assign.Name.Value+"=", assign.Value)
	}
	for _, arg := range call.Args {
		add("", arg)
	}
	for _, redirect := range stmt.Redirs {
		if redirect.Op == syntax.RdrIn {
			words = slices.DeleteFunc(words, isLoneDash())
			add("", redirect.Word)
		}
	}
	if !literals {
		return nil, errors.New("uses a variable or a substitution, and a compiler's command is not given to a shell; write the value out")
	}
	for len(words) > 1 && (strings.TrimRight(path.Base(words[0]), "-0123456789") == "not" || words[0] == "--crash") {
		words = words[1:]
	}
	return &Command{Words: words}, nil
}

// isLoneDash matches, on successive words, a "-" that stands for the standard input.
func isLoneDash() func(string) bool {
	previous := ""
	return func(word string) bool {
		lone := word == "-" && previous != "-o"
		previous = word
		return lone
	}
}

var filter = regexp.MustCompile(`^(FileCheck(-\d+)?|grep|head|tail|tee|cat|count)$`)

func onlyReads(stmt *syntax.Stmt) bool {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	return ok && len(call.Args) > 0 && filter.MatchString(path.Base(call.Args[0].Lit()))
}

var (
	escaped         = regexp.MustCompile(`(?s)\\(.)`)
	escapedInQuotes = regexp.MustCompile("\\\\([\"\\\\$`])")
)

// literal removes a word's quotes, and reports whether that is all that a shell would do.
func literal(w *syntax.Word) (string, bool) {
	if w == nil {
		return "", true
	}
	var text strings.Builder
	for _, part := range w.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(escaped.ReplaceAllString(part.Value, "$1"))
		case *syntax.SglQuoted:
			if part.Dollar {
				return "", false
			}
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			for _, inner := range part.Parts {
				lit, ok := inner.(*syntax.Lit)
				if !ok {
					return "", false
				}
				text.WriteString(escapedInQuotes.ReplaceAllString(lit.Value, "$1"))
			}
		default:
			return "", false
		}
	}
	return text.String(), true
}

func asProgram(text string, file *syntax.File) *Command {
	c := &Command{Script: strings.TrimRight(text, " \t\n")}
	built := []string{"a.out"}
	syntax.Walk(file, func(node syntax.Node) bool {
		call, ok := node.(*syntax.CallExpr)
		if !ok || len(call.Args) == 0 {
			return true
		}
		words := make([]string, len(call.Args))
		for i, arg := range call.Args {
			words[i], _ = literal(arg)
		}
		runs := strings.HasPrefix(words[Unwrap(words).Tool], "./") || slices.ContainsFunc(words, func(word string) bool {
			return strings.Contains(word, "/") && slices.Contains(built, path.Clean(word))
		})
		if runs && len(c.Stages) > 0 {
			c.Run, c.RunAt = len(c.Stages), int(call.Pos().Offset())
		}
		if i := slices.Index(words, "-o"); i >= 0 && i+1 < len(words) && words[i+1] != "/dev/null" {
			built = append(built, path.Clean(words[i+1]))
		}
		c.Stages = append(c.Stages, words)
		return false
	})
	if c.Run == 0 {
		return nil
	}
	return c
}

// Reproducer reads the script that clang writes when it crashes.
func Reproducer(text string) (*Command, error) {
	c, err := Parse(text)
	if err == nil && (c.IsProgram() || !slices.Contains(c.Words, "-cc1")) {
		return nil, errors.New("is not a crash reproducer of clang, which has one -cc1 line; put the command that fails in a file named \"command\"")
	}
	return c, err
}

var (
	runLine      = regexp.MustCompile(`(?m)^[ \t]*(?:;+|//+|#+)[ \t]*RUN:(.*)$`)
	substitution = strings.NewReplacer("%%", "%", "%clang_cc1", "clang -cc1", "%clangxx", "clang++", "%clang", "clang", "%python", "python3", "%t", "output")
)

// RunLine reads the first RUN line of a lit test, in which %s is the file name.
// It returns nil if there is none.
func RunLine(text []byte, name string) (*Command, error) {
	var line string
	for _, match := range runLine.FindAllSubmatch(text, 100) {
		part, continued := strings.CutSuffix(strings.TrimSpace(string(match[1])), `\`)
		if line += " " + part; !continued {
			break
		}
	}
	if line == "" {
		return nil, nil
	}
	file, err := parseShell(substitution.Replace(line))
	if err != nil {
		return nil, err
	}
	c, err := simple(file.Stmts[0])
	if err != nil {
		return nil, err
	}
	return c.Reading(name, func(word string) bool { return path.Base(word) == name }), nil
}

// Reading returns a compiler run whose input is the named file. That takes the
// place of %s and of the operands that isInput accepts, or else comes last.
func (c *Command) Reading(name string, isInput func(word string) bool) *Command {
	const placeholder = "%s"
	bound := &Command{Words: c.Words}
	for _, word := range c.Operands() {
		if word == placeholder || isInput(word) {
			bound.Input = word
			bound = bound.WithInput(name)
		}
	}
	if bound.Input == "" {
		return (&Command{Words: append(slices.Clone(c.Words), placeholder), Input: placeholder}).WithInput(name)
	}
	return bound
}
