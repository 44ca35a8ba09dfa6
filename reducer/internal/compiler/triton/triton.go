// Package triton runs Triton's compiler for those who have only its Python
// package, which comes without triton-opt or any other program.
package triton

import (
	"context"
	_ "embed"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
)

var (
	//go:embed triton_opt.py
	optScript []byte
	//go:embed triton_compile.py
	compileScript []byte
)

// A StandIn is a script that does the work of a program.
type StandIn struct {
	Program string
	File    string
	Script  []byte
}

// StandIns has one for each program.
var StandIns = []StandIn{
	{command.TritonOpt, "triton_opt.py", optScript},
	{command.TritonCompile, "triton_compile.py", compileScript},
}

// Env keeps a run out of the user's cache, where an earlier success would hide a failure.
var Env = []string{"TRITON_CACHE_DIR=.triton-cache", "TRITON_ENABLE_PYTHON_STACKTRACE=1"}

// Replace returns a command of the program as one of the script.
func (s StandIn) Replace(c *command.Command, python string) *command.Command {
	replaced := *c
	replaced.Words = slices.Concat(c.Words[:c.Tool()], []string{python, s.File}, c.Args())
	return &replaced
}

// Restore undoes Replace, and leaves any other command as it is.
func Restore(c *command.Command) *command.Command {
	for _, s := range StandIns {
		if args := c.Args(); len(args) > 0 && args[0] == s.File {
			restored := *c
			restored.Words = slices.Concat(c.Words[:c.Tool()], []string{s.Program}, args[1:])
			return &restored
		}
	}
	return c
}

// Version asks the Python of a run which Triton it has, and returns "" if that cannot be told.
func Version(ctx context.Context, runner *tool.Runner, python *command.Command) string {
	result, err := runner.RunChain(ctx, python.WithArgs("-c", "import triton; print('Triton', triton.__version__)"), tool.Request{})
	if err != nil || !result.OK() {
		return ""
	}
	return strings.TrimSpace(string(result.Stdout))
}
