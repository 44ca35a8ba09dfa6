package command

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Parse reads the text of a command file. Several commands, of which one runs
// what another has built, are a host program. Anything else must be a chain of
// runs with literal words.
func Parse(text string) (*Command, error) {
	file, err := parseShell(text)
	if err != nil {
		return nil, err
	}
	if program := asProgram(text, file); program != nil {
		return program, nil
	}
	steps, err := runsOf(file.Stmts)
	if err != nil {
		return nil, err
	}
	return Chain(steps...), nil
}

var errShell = errors.New("has more of the shell than pipes, && and redirections, and a compiler's command is not given to one; " +
	"write the runs out, or reduce with a test script")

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

var errNoRun = errors.New("runs no compiler; write the command that fails, such as: llc -mcpu=gfx90a input.ll -o /dev/null")

// runsOf leaves out what only reads a compiler's output, such as FileCheck.
func runsOf(stmts []*syntax.Stmt) ([]*Command, error) {
	var all []*Command
	for _, stmt := range stmts {
		steps, err := stepsOf(stmt)
		if err != nil {
			return nil, err
		}
		all = append(all, steps...)
	}
	var kept []*Command
	for _, step := range slices.Backward(all) {
		feeds := len(kept) > 0 && kept[0].Piped
		switch name := step.Name(); {
		case name == "cat" && feeds && !step.Piped && len(step.Args()) == 1:
			kept[0] = kept[0].readingFile(step.Args()[0])
		case name == "set", filter.MatchString(name) && !feeds && (step.Stdout == "" || len(kept) == 0):
		default:
			kept = slices.Insert(kept, 0, step)
		}
	}
	if len(kept) == 0 {
		return nil, errNoRun
	}
	return kept, nil
}

// readingFile returns a run that takes a file in the place of its standard input.
func (c *Command) readingFile(name string) *Command {
	return &Command{Words: append(slices.DeleteFunc(slices.Clone(c.Words), isLoneDash()), name), Stdout: c.Stdout}
}

// Unpiped returns a chain that starts at a piped run, and reads a file instead.
func (c *Command) Unpiped(name string) *Command {
	steps := c.Steps()
	steps[0] = steps[0].readingFile(name)
	steps[0].Input = name
	return Chain(steps...)
}

func stepsOf(stmt *syntax.Stmt) ([]*Command, error) {
	pair, ok := stmt.Cmd.(*syntax.BinaryCmd)
	if !ok {
		step, err := simple(stmt)
		return []*Command{step}, err
	}
	left, leftErr := stepsOf(pair.X)
	right, rightErr := stepsOf(pair.Y)
	if err := cmp.Or(leftErr, rightErr); err != nil {
		return nil, err
	}
	if pair.Op == syntax.OrStmt {
		return nil, errShell
	}
	right[0].Piped = pair.Op != syntax.AndStmt
	return append(left, right...), nil
}

// simple reads one run. Of its redirections, only those of its input and its output count.
func simple(stmt *syntax.Stmt) (*Command, error) {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 || slices.Contains([]string{"cd", "export", "source", "."}, call.Args[0].Lit()) {
		return nil, errShell
	}
	stdout := ""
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
		if name, _ := literal(redirect.Word); redirect.Op == syntax.RdrOut && redirect.N == nil && name != os.DevNull {
			stdout = name
		}
	}
	if !literals {
		return nil, errors.New("uses a variable or a substitution, and a compiler's command is not given to a shell; write the value out")
	}
	for len(words) > 1 && (strings.TrimRight(path.Base(words[0]), "-0123456789") == "not" || words[0] == "--crash") {
		words = words[1:]
	}
	return &Command{Words: words, Stdout: stdout}, nil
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

var filter = regexp.MustCompile(`^(FileCheck|grep|head|tail|tee|cat|count|less|wc|diff|cmp)$`)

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
		program := words[Unwrap(words).Tool]
		runs := strings.HasPrefix(program, "./") && !(&Command{Words: words}).IsCompiler() || slices.ContainsFunc(words, func(word string) bool {
			return strings.Contains(word, "/") && slices.Contains(built, path.Clean(word)) && LanguageOf(word) == Unknown && path.Ext(word) != ".o"
		})
		if runs && len(c.Stages) > 0 {
			c.Run, c.RunAt = len(c.Stages), int(call.Pos().Offset())
		}
		if output := outputOf(words); output != "" && output != os.DevNull {
			built = append(built, path.Clean(output))
		}
		c.Stages = append(c.Stages, words)
		return false
	})
	if c.Run == 0 {
		return nil
	}
	return c
}

// Typed reads the words after --. A chain comes as one quoted word, or with its | and && quoted.
func Typed(words []string) *Command {
	text := words[0]
	if len(words) > 1 || !strings.Contains(text, " ") || strings.HasPrefix(text, "/") && !strings.ContainsAny(text, "|&") {
		text = strings.NewReplacer(" '|' ", " | ", " '&&' ", " && ").Replace(Join(words))
		if text == Join(words) {
			return &Command{Words: slices.Clone(words)}
		}
	}
	if c, err := Parse(text); err == nil && !c.IsProgram() {
		return c
	}
	return &Command{Words: slices.Clone(words)}
}

// IsTypedCompiler reports whether the words after -- start with a compiler, and so are no loader script.
func IsTypedCompiler(words []string) bool { return len(words) > 0 && Typed(words).IsCompiler() }

// Reproducer reads the script that clang writes when it crashes.
func Reproducer(text string) (*Command, error) {
	c, err := Parse(text)
	if err == nil && (c.IsProgram() || c.Then != nil || !slices.Contains(c.Words, "-cc1")) {
		return nil, errors.New("is not a crash reproducer of clang, which has one -cc1 line; put the command that fails in a file named \"command\"")
	}
	return c, err
}

var unpacker = regexp.MustCompile(`^(?:zcat|gzip|gunzip|(?:un)?(?:xz|zstd)(?:cat)?)$`)

// Reading returns a compiler run whose input is the named file. That takes the place of %s, of
// the operands that isInput accepts and of the file that it was unpacked from, or else comes last.
func (c *Command) Reading(name string, isInput func(word string) bool) *Command {
	const placeholder = "%s"
	isPacked := func(word string) bool {
		return slices.Contains([]string{name + ".gz", name + ".xz", name + ".zst"}, path.Base(word))
	}
	if steps := c.Steps(); len(steps) > 1 && steps[1].Piped && unpacker.MatchString(c.Name()) && slices.ContainsFunc(c.Args(), isPacked) {
		c = Chain(steps[1:]...).Unpiped(placeholder)
	}
	bound := new(*c)
	bound.Input = ""
	for _, word := range c.Operands() {
		if word == placeholder || isInput(word) || isPacked(word) {
			bound.Input = word
			bound = bound.WithInput(name)
		}
	}
	if bound.Input == "" {
		bound = c.With(placeholder)
		bound.Input = placeholder
		return bound.WithInput(name)
	}
	return bound
}
