package reducer

import (
	"context"
	"errors"
	"os"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases/caseio"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/llvm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/variant"
)

// runner returns what runs, and counts, the outside programs of one replay or reduction.
func (o Options) runner() *tool.Runner {
	if o.Resolve == nil {
		return &tool.Runner{Resolve: llvm.Lookup}
	}
	return &tool.Runner{Resolve: o.Resolve}
}

// checkProgram says why a host program may not run, or returns nil.
func (o Options) checkProgram() error {
	if os.Getenv("GPU_REDUCE_UNTRUSTED") == "1" && !o.AllowPrograms {
		return ErrProgramRefused
	}
	return nil
}

// A commandMode replays or reduces a case that has no launch.
type commandMode func(context.Context, *cases.Case, variant.Options) (*variant.Outcome, error)

func runCommand(ctx context.Context, c *Case, opts Options, forCompiler, forProgram commandMode) *Result {
	input, mode := *c.c, forCompiler
	switch {
	case opts.Property != "" || opts.On != "" && opts.On != OnEmulator:
		return c.unknown(errors.New("--on and --property are for launches, and this case runs a command; leave them out"))
	case input.Command.IsProgram():
		if err := opts.checkProgram(); err != nil {
			return c.unknown(err)
		}
		mode = forProgram
	case len(opts.Command) > 0:
		input.Command = caseio.ReplaceCommand(input.Command.Input, opts.Command)
	}
	outcome, err := mode(ctx, &input, variant.Options{
		Runner: opts.runner(), Timeout: opts.Timeout, Jobs: opts.jobs(), Offer: opts.offer,
		Progress: func(step string, instructions, runs int) {
			opts.tell(Progress{Step: step, Instructions: instructions, Runs: runs})
		},
	})
	if err != nil {
		return c.unknown(err)
	}
	result := &Result{Report: outcome.Report, sources: input.Sources}
	if outcome.Reduced != nil {
		result.Reduced = &Case{outcome.Reduced}
	}
	for _, other := range outcome.Others {
		result.addOther(other.Case, other.Signature)
	}
	return result
}
