package llvm

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
)

var versionLine = regexp.MustCompile(`(?m)^.*(?:version|release|LLD) \d+\.\d+[^\s(,]*(?:, V[\d.]+)?`)

// VersionOf asks the program of a run for its version. It returns "" for one that
// is not known to be a compiler, as there is no telling what that would do.
func VersionOf(ctx context.Context, runner *tool.Runner, run *command.Command) string {
	if !run.IsCompiler() {
		return ""
	}
	argv := []string{run.Words[run.Tool()], "--version"}
	if args := run.Args(); len(args) > 1 && args[0] == "-flavor" {
		argv = slices.Insert(argv, 1, args[:2]...)
	}
	result, err := runner.Run(ctx, tool.Request{Argv: argv, Timeout: 10 * time.Second, Output: 1 << 16})
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(versionLine.Find(result.Stdout)))
}
