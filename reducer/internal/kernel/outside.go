package kernel

import (
	"context"
	"math"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/candidate"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/cut"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/judge"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/search"
)

const (
	// steadyRuns failures in a row make a failure count as certain.
	steadyRuns = 4
	// Patience is how many clean runs make a launch count as passing. A failure
	// that comes one time in three is missed once in 3,000 such trials.
	Patience = 20
	// rounds bounds how often the search starts again from a checkpoint.
	rounds = 3
)

// MeasureOriginal runs a launch on the judge's back end often enough to know
// whether it fails, with which symptom, and how often.
func MeasureOriginal(ctx context.Context, o *judge.Outside, l *launch.Launch) (err error) {
	if o.Rate, err = o.Measure(ctx, l, Patience, steadyRuns); err != nil || o.Rate.Failed == 0 || o.Rate.Failed == o.Rate.Runs {
		return err
	}
	more, err := o.Measure(ctx, l, 2*Patience-o.Rate.Runs, math.MaxInt)
	o.Rate = judge.Rate{Failed: o.Rate.Failed + more.Failed, Runs: o.Rate.Runs + more.Runs}
	return err
}

// An OutsideResult is the end of a reduction on a back end.
type OutsideResult struct {
	Result
	// Rate is how often Launch failed when it was last measured.
	Rate judge.Rate
	// RolledBack counts the accepted candidates that later failed too seldom.
	RolledBack int
}

// ReduceOutside shrinks a launch that MeasureOriginal has seen fail. Run is the
// emulator's run of it, or nil if the emulator cannot run it.
//
// With a flaky failure, luck can accept a candidate that hardly ever fails. So
// each accepted candidate is a checkpoint: the search's end is measured, and if
// it fails too seldom, the search goes on, more strictly, from the last that does not.
func ReduceOutside(ctx context.Context, o *judge.Outside, l *launch.Launch, run *emulator.Result, opts Options) *OutsideResult {
	r := &OutsideResult{Result: Result{Launch: l}, Rate: o.Rate}
	expected := map[string]bool{}
	for _, b := range l.Buffers {
		expected[b.Name] = b.Expect != nil || o.Want.Kind == failure.WrongResult
	}
	start := new(*l)
	start.Buffers = withoutExpect(l.Buffers)
	best := candidate.New(start)
	o.Screen(ctx, best, run, expected)
	best.Key()

	for round := 0; round < rounds && ctx.Err() == nil; round++ {
		o.Failures = 1 + 2*round
		checkpoints := []*candidate.Candidate{best}
		s := &search.Search[*candidate.Candidate]{Passes: cut.ForOutside(), Judge: opts.launchable(l, o.Verdict), Jobs: 1, Best: best}
		s.Progress = func(pass string, best *candidate.Candidate, _ int) {
			if previous := checkpoints[len(checkpoints)-1]; best != previous {
				previous.Evidence, checkpoints = nil, append(checkpoints, best) // traces are large
			}
			if opts.Progress != nil {
				opts.Progress(pass, best.Launch, o.Runs)
			}
			if opts.Checkpoint != nil {
				opts.Checkpoint(func() (*launch.Launch, error) { return o.Runnable(ctx, best) })
			}
		}
		s.Run(ctx)
		r.Skipped = s.Skipped
		if best = r.confirm(ctx, o, checkpoints); best == s.Best {
			break
		}
		o.Screen(ctx, best, nil, nil)
	}
	r.Runs, r.Stopped = o.EmulatorRuns, ctx.Err() != nil
	return r
}

// confirm takes the last checkpoint that fails about as often as the original.
// The first is known to. Once ctx has ended, having failed once must do.
func (r *OutsideResult) confirm(ctx context.Context, o *judge.Outside, checkpoints []*candidate.Candidate) *candidate.Candidate {
	runs := 2
	if o.Repeats() > 1 {
		runs = min(max(4*o.Repeats(), 2*Patience), 100)
	}
	for _, c := range slices.Backward(checkpoints[1:]) {
		l, err := o.Runnable(context.WithoutCancel(ctx), c)
		if err != nil {
			continue
		}
		rate, _ := o.Measure(ctx, l, runs, math.MaxInt)
		if ctx.Err() != nil || rate.Failed > 0 && rate.Fraction() >= o.Rate.Fraction()/2 {
			r.Launch, r.Rate = l, rate
			return c
		}
		r.RolledBack++
	}
	return checkpoints[0]
}
