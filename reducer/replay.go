package reducer

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/program"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/explain"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
)

// Replay runs a case once. If ctx ends first, the outcome is unknown.
func Replay(ctx context.Context, c *Case, opts Options) *Result {
	return timed(func() *Result {
		if c.c.Launch == nil {
			return runCommand(ctx, c, opts, compiler.Replay, program.Replay)
		}
		if c.isMiscompile(opts) {
			return tryPipeline(ctx, c, opts, false)
		}
		return withBackend(ctx, c, opts, func(on backend.Backend) *Result {
			if on != nil {
				return replayOutside(ctx, c, on)
			}
			result, _ := replayInEmulator(ctx, c, opts)
			return result
		})
	})
}

func (o Options) jobs() int {
	if o.Jobs > 0 {
		return o.Jobs
	}
	return runtime.GOMAXPROCS(0)
}

func (o Options) tolerance() emulator.Tolerance {
	return emulator.Tolerance{Absolute: o.AbsoluteTolerance, Relative: o.RelativeTolerance}
}

func (o Options) tell(p Progress) {
	if o.Progress != nil {
		o.Progress(p)
	}
}

// replayInEmulator returns the run too, if there was one and it could be judged.
func replayInEmulator(ctx context.Context, c *Case, opts Options) (*Result, *emulator.Result) {
	l := c.c.Launch
	if broken := opts.Limits.target.Broken(l); len(broken) > 0 {
		return c.limitFailure(broken[0]), nil
	}
	run, err := emulator.Run(ctx, l, emulator.Options{
		Jobs: opts.jobs(), Census: true, Tolerance: opts.tolerance(),
		Progress: func(done, total uint64) { opts.tell(Progress{Step: "replay", Blocks: done, TotalBlocks: total}) },
	})
	if err != nil {
		return c.unknown(err), nil
	}
	result := &Result{Report: report.New(Pass), sources: c.c.Sources}
	r := result.Report
	r.ConfirmedOn = append(r.ConfirmedOn, "emulator")
	if f := run.Failure(); f != nil {
		r.Outcome = Fail
		r.SetFailure(f, explain.Explain(l, run, f, nil))
		if note := explain.LineNote(f); note != "" {
			r.Notes = append(r.Notes, note)
		}
	} else {
		r.Notes = append(r.Notes, passNote(l, run))
	}
	if len(run.Notes) > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("LLVM's OpenMP runtime, or code that its optimiser wrote, has %s of its own, which the program cannot avoid. The first is at %s.",
			prose.Count(uint64(len(run.Notes)), "data race"), prose.Place(run.Notes[0].Location())))
	}
	if l.Bounds == launch.InferredBounds {
		r.Notes = append(r.Notes, "The bounds are inferred: the recording does not say where each allocation ends, so an overrun from one into the next can go unseen.")
	}
	return result, run
}

func passNote(l *launch.Launch, run *emulator.Result) string {
	note := fmt.Sprintf("The emulator ran %s without a finding", prose.Count(l.Threads(), "thread"))
	if run.Compared == 0 {
		return note + ". The case has no expected output, so the results were not checked."
	}
	return fmt.Sprintf("%s, and the expected output of %s matches.", note, prose.Count(uint64(run.Compared), "buffer"))
}

func (c *Case) unknown(err error) *Result {
	r := report.New(Unknown)
	r.Reason = reasonFor(err)
	return &Result{Report: r, cause: err, sources: c.c.Sources}
}

func reasonFor(err error) string {
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return "the time ran out before the run had finished"
	case errors.Is(err, context.Canceled):
		return "interrupted before the run had finished"
	}
	return err.Error()
}
