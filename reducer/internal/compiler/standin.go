package compiler

import (
	"errors"
	"maps"
	"path"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/triton"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/task"
)

func withStandIns(t *task.Task, chain *command.Command) *command.Command {
	steps := chain.Steps()
	for i, step := range steps {
		steps[i] = withStandIn(t, step)
	}
	return command.Chain(steps...)
}

// withStandIn has a script do the work of a program of Triton's that is not
// installed. The script becomes a file of the task's case.
func withStandIn(t *task.Task, c *command.Command) *command.Command {
	for _, standIn := range triton.StandIns {
		if c.Name() != standIn.Program {
			continue
		}
		argv, err := t.Resolve(c.Words[c.Tool():])
		if err == nil { // a runner that allows any program does not look for it
			_, err = tool.Lookup(argv)
		}
		if _, missing := errors.AsType[*tool.MissingError](err); !missing {
			break
		}
		t.Case = new(*t.Case)
		t.Case.Files = maps.Clone(t.Case.Files)
		t.Case.Files[standIn.File] = standIn.Script
		return standIn.Replace(c, pythonOf(t.Case.Command))
	}
	return c
}

// pythonOf returns the Python that a command runs, or else the one on PATH.
func pythonOf(c *command.Command) string {
	if program := c.Words[c.Tool()]; strings.HasPrefix(path.Base(program), "python") {
		return program
	}
	return "python3"
}
