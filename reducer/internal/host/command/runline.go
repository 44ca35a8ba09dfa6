package command

import (
	"cmp"
	"errors"
	"path"
	"regexp"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/internal/thread"
)

var (
	substitution = strings.NewReplacer("%%", "%", "%clang_cc1", "clang -cc1", "%clangxx", "clang++", "%clang", "clang", "%python", "python3",
		"%ptxas", "ptxas", "%t", "output", "%S/", "", "%p/", "")
	// What only a suite's configuration can tell, such as %{flags}, or: %if ptxas %{ ... %}
	needsSuite = regexp.MustCompile(`%\{.*\}`)
)

// RunLines reads the RUN lines of a lit test as one chain, in which %s is the
// file name. It returns nil if there are none. Unread has the lines that had to
// be left out, and the error is for a test with no others.
func RunLines(text []byte, name string) (chain *Command, unread []string, err error) {
	var steps []*Command
	for _, line := range thread.RunLines(text) {
		more, problem := readRunLine(line)
		switch {
		case problem == nil:
			steps = append(steps, more...)
		case !errors.Is(problem, errNoRun):
			unread, err = append(unread, line), cmp.Or(err, problem)
		}
	}
	if steps == nil {
		return nil, nil, err
	}
	return Chain(steps...).Reading(name, func(word string) bool { return path.Base(word) == name }), unread, nil
}

func readRunLine(line string) ([]*Command, error) {
	if needsSuite.MatchString(line) {
		return nil, errShell
	}
	file, err := parseShell(substitution.Replace(line))
	if err != nil {
		return nil, err
	}
	return runsOf(file.Stmts)
}
