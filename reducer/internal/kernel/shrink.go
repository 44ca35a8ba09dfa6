// Package kernel reduces a launch that the emulator has seen fail. It traces
// the failing block, prepares the code for slicing, and runs the search.
package kernel

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/analysis"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/candidate"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/cut"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/judge"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/search"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace/cause"
)

// Options adjust a reduction.
type Options struct {
	KeepCause bool
	Tolerance emulator.Tolerance // with which the original was compared
	Jobs      int
	// Limits are those that a candidate must keep, if the original does.
	Limits analysis.Target
	// Progress, if set, is told of the best launch so far.
	Progress func(step string, best *launch.Launch, runs int)
	// Checkpoint, if set, is offered a way to make that launch fit to be written.
	Checkpoint func(confirm func() (*launch.Launch, error))
}

// A Result is the end of a reduction.
type Result struct {
	// Launch is the smallest launch that was seen to have the bug.
	Launch *launch.Launch
	// Failure is the original's. For a wrong result it has gained the store.
	Failure *failure.Failure
	// Explained is the whole failing block before any cut, or nil if time ran out first.
	Explained *candidate.Evidence
	Runs      int
	Skipped   []search.PassError
	// Stopped is set if the context ended before the search did.
	Stopped bool
}

// Reduce shrinks a launch, given its failing run. When ctx ends it returns the
// best so far, which may be the original. An error says why the failure cannot
// be followed.
func Reduce(ctx context.Context, l *launch.Launch, run *emulator.Result, opts Options) (*Result, error) {
	r := &reduction{Result: Result{Launch: l, Failure: run.Failure()}, opts: opts, original: l, run: run}
	err := r.reduce(ctx)
	if r.Stopped = ctx.Err() != nil; r.Stopped {
		err = nil
	}
	return &r.Result, err
}

type reduction struct {
	Result
	opts     Options
	original *launch.Launch
	run      *emulator.Result
}

func (r *reduction) reduce(ctx context.Context) (err error) {
	if r.Failure.Kind == failure.WrongResult {
		r.Runs++
		if r.Failure, err = cause.FindWrongStore(ctx, r.original, r.Failure); err != nil {
			return err
		}
	}
	start, j, err := r.prepare(ctx)
	if err != nil {
		return err
	}
	j = j.From(ctx, start, r.opts.KeepCause)
	r.Explained = start.Evidence

	s := &search.Search[*candidate.Candidate]{Passes: cut.All(), Judge: r.opts.launchable(r.original, j.Verdict), Jobs: r.opts.Jobs, Best: start}
	s.Progress = func(pass string, best *candidate.Candidate, tests int) {
		r.progress(pass, best.Launch, tests)
		r.offer(ctx, best.Launch)
	}
	start.Key() // measured here, as the jobs share it
	s.Run(ctx)
	r.Runs, r.Skipped = r.Runs+s.Tests, append(r.Skipped, s.Skipped...)
	return r.finish(context.WithoutCancel(ctx), s.Best.Launch)
}

func (r *reduction) progress(step string, best *launch.Launch, tests int) {
	if r.opts.Progress != nil {
		r.opts.Progress(step, best, r.Runs+tests)
	}
}

// prepare returns the candidate that the search starts from, and the judge that accepted it.
func (r *reduction) prepare(ctx context.Context) (*candidate.Candidate, *judge.Judge, error) {
	r.progress("trace", r.original, 0)
	best, err := r.failingBlocks(ctx)
	if err != nil {
		return nil, nil, err
	}
	r.Runs++
	j, err := judge.New(ctx, best, r.Failure)
	if _, needsOthers := errors.AsType[*judge.Difference](err); needsOthers { // other blocks take part
		r.Runs++
		best = candidate.New(r.original.Clone())
		best.Launch.Buffers = withoutExpect(best.Launch.Buffers)
		j, err = judge.New(ctx, best, r.Failure)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("tracing the failure: %w", err)
	}
	r.progress("prepare", r.original, 0)
	best = r.firstAccepted(ctx, j, "prepare", best, cut.Preparations(best)...)
	if best.Only == nil {
		return best, j, nil
	}
	isolate := func() *candidate.Candidate { return cut.IsolateBlocks(best) }
	wholeGrid := func() *candidate.Candidate {
		c := best.Clone()
		c.Only, c.Launch.Buffers, c.Launch.Globals = nil, withoutExpect(r.original.Buffers), slices.Clone(r.original.Globals)
		c.Launch.Globals = slices.DeleteFunc(c.Launch.Globals, func(g launch.Global) bool { return c.Launch.Module.Global(g.Name) == nil })
		return c
	}
	if best = r.firstAccepted(ctx, j, "blocks", best, isolate, wholeGrid); best.Only != nil {
		return nil, nil, errors.New("the failure did not come back when its block was traced")
	}
	return best, j, nil
}

// firstAccepted returns the first of some candidates that has the bug, or else fallback.
func (r *reduction) firstAccepted(ctx context.Context, j *judge.Judge, step string, fallback *candidate.Candidate, makers ...func() *candidate.Candidate) *candidate.Candidate {
	try := func(maker func() *candidate.Candidate) (accepted *candidate.Candidate) {
		defer func() {
			if problem := recover(); problem != nil {
				r.Skipped = append(r.Skipped, search.PassError{Pass: step, Message: fmt.Sprint(problem)})
			}
		}()
		r.Runs++
		if c := maker(); r.opts.launchable(r.original, j.Verdict)(ctx, c) == search.Yes {
			return c
		}
		return nil
	}
	for _, maker := range makers {
		if ctx.Err() != nil {
			break
		}
		if c := try(maker); c != nil {
			return c
		}
	}
	return fallback
}
