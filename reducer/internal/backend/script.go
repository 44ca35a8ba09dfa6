package backend

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases/caseio"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

const (
	maxScriptOutput = 1 << 20
	// Exit statuses with which a script says that it could not test, as for git bisect and a shell.
	firstCannotTest, lastCannotTest = 125, 127
)

// A Script runs launches through a user's command, inside a folder that holds the case.
type Script struct {
	Runner *tool.Runner
	Argv   []string
	// Match, if set, is what to look for in the output instead of a failure.
	Match   *regexp.Regexp
	Timeout time.Duration

	slowest time.Duration
}

// Name implements Backend.
func (*Script) Name() string { return "script" }

// Close implements Backend.
func (*Script) Close() error { return nil }

// Run implements Backend.
func (s *Script) Run(ctx context.Context, l *launch.Launch) (*Outcome, error) {
	parent, err := os.MkdirTemp("", "gpu-reduce-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(parent) }()
	dir, err := filepath.Abs(filepath.Join(parent, "case"))
	if err != nil {
		return nil, err
	}
	if err := caseio.Write(dir, &cases.Case{Launch: l}, nil); err != nil {
		return nil, err
	}
	result, err := s.Runner.Run(ctx, tool.Request{
		Argv: s.argvFor(dir), Dir: dir, Env: []string{"GPU_REDUCE_CASE=" + dir}, Timeout: s.timeout(), Output: maxScriptOutput,
	})
	if err != nil {
		return nil, err
	}
	if result.Exceeded == tool.None {
		s.slowest = max(s.slowest, result.Wall)
	}
	outcome := &Outcome{Output: string(result.Stdout) + string(result.Stderr)}
	switch {
	case s.Match != nil && s.Match.MatchString(outcome.Output):
		outcome.Symptom = &Symptom{Kind: Property, Signature: "output matches " + s.Match.String(), Message: s.Match.FindString(outcome.Output)}
	case result.Exit >= firstCannotTest && result.Exit <= lastCannotTest:
		return nil, fmt.Errorf("%s could not test the case (exit status %d): %s", s.Argv[0], result.Exit, lastLine(outcome.Output))
	case s.Match == nil:
		outcome.Symptom = ReadSymptom(result)
	}
	return outcome, nil
}

// timeout spares a candidate that hangs the full limit, once runs are known to be quick.
func (s *Script) timeout() time.Duration {
	if s.slowest == 0 {
		return s.Timeout
	}
	return min(s.Timeout, 10*s.slowest+5*time.Second)
}

// argvFor gives the command the case's folder: in place of {}, or else as its
// last argument, unless it names the case's files itself. Other relative paths
// keep the meaning that they had where the user typed them.
func (s *Script) argvFor(dir string) []string {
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
