package kernel

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/candidate"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/cut"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/judge"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/search"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/task"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace/cause"
)

// A reduction is the search for a smaller launch with the same fault. It traces
// the failing block, prepares the code for slicing, and lets the emulator judge.
type reduction struct {
	*fault
	original *launch.Launch
	best     *launch.Launch // seen to fail in the form that will be written
	runs     int
	skipped  []search.PassError
}

// reduce returns why the failure cannot be followed, if it cannot.
func (r *reduction) reduce(ctx context.Context) error {
	if r.failure.Kind == failure.WrongResult {
		r.runs++
		stored, err := cause.FindWrongStore(ctx, r.original, r.failure)
		if err != nil {
			return err
		}
		r.failure = stored
	}
	start, j, err := r.prepare(ctx)
	if err != nil {
		return err
	}
	j = j.From(ctx, start, r.KeepCause)
	r.slice = start.Cause

	s := &search.Search[*candidate.Candidate]{Passes: cut.All(), Judge: r.launchable(r.original, j.Verdict), Jobs: r.task.Jobs, Best: start}
	s.Progress = func(pass string, best *candidate.Candidate, tests int) {
		r.progress(pass, best.Launch, tests)
		r.offer(ctx, best.Launch)
	}
	start.Key() // measured here, as the jobs share it
	s.Run(ctx)
	r.runs, r.skipped = r.runs+s.Tests, append(r.skipped, s.Skipped...)
	return r.finish(context.WithoutCancel(ctx), s.Best.Launch)
}

func (r *reduction) progress(step string, best *launch.Launch, tests int) {
	r.task.Tell(progressOf(step, best, r.runs+tests))
}

func progressOf(step string, best *launch.Launch, runs int) task.Progress {
	return task.Progress{Step: step, Instructions: best.Module.InstrCount(), Threads: best.Threads(), Runs: runs}
}

// prepare returns the candidate that the search starts from, and the judge that accepted it.
func (r *reduction) prepare(ctx context.Context) (*candidate.Candidate, *judge.Judge, error) {
	r.progress("trace", r.original, 0)
	best, err := r.failingBlocks(ctx)
	if err != nil {
		return nil, nil, err
	}
	r.runs++
	j, err := judge.New(ctx, best, r.failure)
	if _, needsOthers := errors.AsType[*judge.Difference](err); needsOthers { // other blocks take part
		r.runs++
		best = candidate.New(r.original.Clone())
		best.Launch.Buffers = launch.WithoutExpect(best.Launch.Buffers)
		j, err = judge.New(ctx, best, r.failure)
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
		c.Only, c.Launch.Buffers, c.Launch.Globals = nil, launch.WithoutExpect(r.original.Buffers), slices.Clone(r.original.Globals)
		c.Launch.Globals = slices.DeleteFunc(c.Launch.Globals, func(g launch.Global) bool { return c.Launch.Module.Global(g.Name) == nil })
		return c
	}
	best = r.firstAccepted(ctx, j, "blocks", best, isolate, wholeGrid)
	if best.Only != nil {
		return nil, nil, errors.New("the failure did not come back when its block was traced")
	}
	return best, j, nil
}

// firstAccepted returns the first of some candidates that has the bug, or else fallback.
func (r *reduction) firstAccepted(ctx context.Context, j *judge.Judge, step string, fallback *candidate.Candidate, makers ...func() *candidate.Candidate) *candidate.Candidate {
	try := func(maker func() *candidate.Candidate) (accepted *candidate.Candidate) {
		defer func() {
			if problem := recover(); problem != nil {
				r.skipped = append(r.skipped, search.PassError{Pass: step, Message: fmt.Sprint(problem)})
			}
		}()
		r.runs++
		if c := maker(); r.launchable(r.original, j.Verdict)(ctx, c) == search.Yes {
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
