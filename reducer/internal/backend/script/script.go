// Package script runs launches through a loader script of the user's.
package script

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases/caseio"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

const (
	maxOutput = 1 << 20
	// Exit statuses with which a script says that it could not test, as for git bisect and a shell.
	firstCannotTest, lastCannotTest = 125, 127
)

// A Backend runs launches through a user's command, inside a folder that holds the case.
type Backend struct {
	Runner *tool.Runner
	Argv   []string
	// Match, if set, is what to look for in the output instead of a failure.
	Match *regexp.Regexp
	Clock tool.Clock
}

// Name implements backend.Backend.
func (*Backend) Name() string { return "script" }

// Close implements backend.Backend.
func (*Backend) Close() error { return nil }

// Run implements backend.Backend.
func (s *Backend) Run(ctx context.Context, l *launch.Launch) (*backend.Outcome, error) {
	parent, err := os.MkdirTemp("", "gpu-reduce-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(parent) }()
	dir, err := filepath.Abs(filepath.Join(parent, "case"))
	if err != nil {
		return nil, err
	}
	if l.Module.LiftedFrom != "" { // a script always gets kernel.ll
		l = l.Clone()
	}
	if err := caseio.Write(dir, &cases.Case{Launch: l}, nil); err != nil {
		return nil, err
	}
	result, err := s.Runner.Run(ctx, tool.Request{
		Argv: s.argvFor(dir), Dir: dir, Env: []string{"GPU_REDUCE_CASE=" + dir}, Timeout: s.Clock.Allow(), Output: maxOutput,
	})
	if err != nil {
		return nil, err
	}
	if result.Exceeded == tool.None {
		s.Clock.Saw(result.Wall)
	}
	outcome := &backend.Outcome{Output: string(result.Stdout) + string(result.Stderr)}
	switch {
	case s.Match != nil && s.Match.MatchString(outcome.Output):
		outcome.Symptom = &failure.Symptom{Kind: failure.Property, Signature: "output matches " + s.Match.String(), Message: s.Match.FindString(outcome.Output)}
	case result.Exit >= firstCannotTest && result.Exit <= lastCannotTest:
		return nil, fmt.Errorf("%s could not test the case (exit status %d): %s", s.Argv[0], result.Exit, backend.LastLine(outcome.Output))
	case s.Match == nil:
		outcome.Symptom = backend.ReadSymptom(result)
	}
	return outcome, nil
}

// argvFor gives the command the case's folder: in place of {}, or else as its
// last argument, unless it names the case's files itself. Other relative paths
// keep the meaning that they had where the user typed them.
func (s *Backend) argvFor(dir string) []string {
	argv, namesCase := slices.Clone(s.Argv), false
	for i, arg := range argv[1:] {
		_, err := os.Stat(arg)
		switch {
		case strings.Contains(arg, "{}"):
			argv[1+i], namesCase = strings.ReplaceAll(arg, "{}", dir), true
		case slices.Contains([]string{"kernel.ll", "launch.json"}, filepath.Clean(arg)):
			namesCase = true
		case exists(arg, "launch.json") && arg != ".": // the original, where the candidate is meant
			argv[1+i], namesCase = dir, true
		case err == nil && exists(filepath.Dir(arg), "launch.json") && (filepath.Ext(arg) == ".ll" || filepath.Base(arg) == "launch.json"):
			argv[1+i], namesCase = filepath.Join(dir, map[string]string{".ll": "kernel.ll", ".json": "launch.json"}[filepath.Ext(arg)]), true
		case err == nil && strings.ContainsAny(arg, "./") && arg != ".":
			if absolute, err := filepath.Abs(arg); err == nil {
				argv[1+i] = absolute
			}
		}
	}
	if namesCase {
		return argv
	}
	return append(argv, dir)
}

func exists(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}
