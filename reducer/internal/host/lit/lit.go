// Package lit writes a command and its input as a test for LLVM's lit.
package lit

import (
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/internal/thread"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
)

// Folder is where an output has its tests.
const Folder = "test"

var commentMarks = map[command.Language]string{command.IR: ";", command.MLIR: "//", command.C: "//", command.PTX: "//", command.MIR: "#"}

// A Test fails for as long as a bug is there.
type Test struct {
	Command *command.Command
	Input   string // the text
	// Checks are FileCheck's lines, such as "CHECK-NOT: mul". Without any, only the exit status counts.
	Checks []string
	// Beside names the other files that the command reads.
	Beside []string
}

// Text returns the input under its RUN line, or false if that cannot be written.
func (t Test) Text() (string, bool) {
	mark := commentMarks[command.LanguageOf(t.Command.Input)]
	// A name inside a word, as in sh -c '...', cannot become %s.
	hidesInput := func(word string) bool { return strings.Contains(word, " ") && strings.Contains(word, t.Command.Input) }
	if mark == "" || strings.ContainsRune(t.Input, 0) || strings.ContainsAny(t.Command.String(), "\r\n") ||
		slices.ContainsFunc(slices.Concat(t.Command.AllWords()...), hidesInput) {
		return "", false
	}
	text := mark + " RUN: " + t.runLine() + "\n\n"
	for _, check := range t.Checks {
		text += mark + " " + check + "\n"
	}
	return text + t.Input, true
}

func (t Test) runLine() string {
	cmd := t.Command.WithLast(t.withHarmlessOutput(t.Command.Last()))
	var line strings.Builder
	for i, step := range cmd.Steps() {
		if step.Piped {
			line.WriteString(" | ")
		} else if i > 0 {
			line.WriteString(" && ")
		}
		words := slices.Clone(step.Words)
		for j, word := range words {
			words[j] = t.spell(word, cmd)
		}
		words[step.Tool()] = step.Name()
		line.WriteString(strings.Join(words, " "))
		if step.Stdout != "" {
			line.WriteString(" > " + t.spell(step.Stdout, cmd))
		}
	}
	if len(t.Checks) > 0 {
		line.WriteString(" | FileCheck %s")
	}
	return clang.ReplaceAllStringFunc(line.String(), clangs.Replace)
}

var (
	clang  = regexp.MustCompile(`(?:^|[|&] )clang(?: -cc1|\+\+)? `)
	clangs = strings.NewReplacer("clang -cc1", "%clang_cc1", "clang++", "%clangxx", "clang", "%clang")
)

func (t Test) spell(word string, cmd *command.Command) string {
	quoted := strings.ReplaceAll(command.Join([]string{word}), "%", "%%")
	switch {
	case word == cmd.Input:
		return "%s"
	case word != "-" && word != os.DevNull && word != "" && cmd.Builds(path.Clean(word)):
		return "%t." + strings.ReplaceAll(quoted, "/", "_")
	case slices.Contains(t.Beside, path.Clean(word)):
		return "%S/" + quoted
	}
	return quoted
}

// withHarmlessOutput keeps a run from leaving a file beside the test.
func (t Test) withHarmlessOutput(run *command.Command) *command.Command {
	has := func(flags ...string) bool {
		return slices.ContainsFunc(run.Args(), func(arg string) bool { return slices.Contains(flags, strings.TrimLeft(arg, "-")) })
	}
	printsByItself := strings.HasSuffix(run.Name(), "-opt") || strings.HasSuffix(run.Name(), "-translate") || run.Name() == "opt" && has("S") || has("E")
	switch {
	case !run.IsCompiler(), run.Output() == "" && printsByItself:
		return run
	case len(t.Checks) > 0 && run.Name() == "opt" && !has("S"):
		return run.With("-S").WithOutput("-")
	case len(t.Checks) > 0:
		return run.WithOutput("-")
	case has("fsyntax-only", "disable-output"):
		return run
	case slices.Contains([]string{"opt", "llc", "ptxas"}, run.Name()), has("c", "S", "cc1"):
		return run.WithOutput(os.DevNull)
	}
	return run.WithOutput("out") // a linker replaces its output, which it must not do to a device
}

// Pattern returns text as FileCheck matches it, with a wildcard for each match of a regular expression.
func Pattern(text string, wildcard *regexp.Regexp) string {
	literal := strings.NewReplacer("{{", "{{[{][{]}}", "[[", "{{[[][[]}}")
	parts := wildcard.Split(strings.Join(strings.Fields(text), " "), -1)
	for i, part := range parts {
		parts[i] = literal.Replace(part)
	}
	return strings.Join(parts, "{{.*}}")
}

// Label returns the check for the line on which a run's output starts a function of its input.
func Label(run *command.Command, input, function string) string {
	triple := thread.TripleOf([]byte(input))
	switch flags := strings.Join(run.Args(), " "); {
	case run.Name() == "opt" || strings.Contains(flags, "-emit-llvm"):
		return "CHECK-LABEL: @" + function + "("
	case strings.Contains(flags, "-run-pass") || strings.Contains(flags, "-stop-"):
		return "CHECK-LABEL: name: " + function
	case strings.Contains(triple+flags, "nvptx"):
		return "CHECK-LABEL: " + function + "("
	case strings.Contains(triple+flags, "spirv"):
		return "CHECK-LABEL: Begin function " + function
	}
	return "CHECK-LABEL: " + function + ":"
}
