package kernel

import (
	"cmp"
	"context"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/candidate"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/cut"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/judge"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/search"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/task"
)

// An outsideSearch shrinks a launch for as long as a back end shows the same symptom.
type outsideSearch struct {
	Settings
	task     *task.Task
	original *cases.Case
	on       backend.Backend
	oracle   search.Oracle[*launch.Launch]

	wanted  *failure.Symptom // the first that was seen
	runs    int
	trouble error // the back end's last error

	// Of the back end's first run, which is that of the original.
	unseen  *backend.Unseen
	remarks []string
}

func (s Settings) searchOn(on backend.Backend, t *task.Task, original *cases.Case) *outsideSearch {
	o := &outsideSearch{Settings: s, task: t, original: original, on: on}
	size := func(l *launch.Launch) int { return l.Module.InstrCount() }
	o.oracle = search.Oracle[*launch.Launch]{Original: original.Launch, Run: o.observe, Size: size}
	return o
}

func (o *outsideSearch) observe(ctx context.Context, l *launch.Launch) (search.Observation, error) {
	o.runs++
	outcome, err := o.on.Run(ctx, l)
	if err != nil {
		o.trouble = err
		return search.Observation{}, err
	}
	if o.runs == 1 {
		o.unseen, o.remarks = outcome.Unseen, outcome.Notes
	}
	seen := outcome.Symptom
	if seen == nil {
		return search.Observation{}, nil
	}
	o.wanted = cmp.Or(o.wanted, seen)
	if seen.Signature == o.wanted.Signature {
		return search.Observation{Same: true}, nil
	}
	return search.Observation{Other: seen.Signature, Message: seen.Message}, nil
}

// sample runs a launch until it fails, but at most so often.
func (o *outsideSearch) sample(ctx context.Context, l *launch.Launch, most int) (search.Rate, error) {
	rate, _, err := o.oracle.Sample(ctx, l, most, 1)
	return rate, err
}

// shrink needs the original to have failed. Run is the emulator's run of it, or nil.
func (o *outsideSearch) shrink(ctx context.Context, run *emulator.Result) *task.Reduction {
	l := new(*o.original.Launch)
	var expected []string
	for _, b := range l.Buffers {
		if b.Expect != nil || o.wanted.Kind == failure.WrongResult {
			expected = append(expected, b.Name)
		}
	}
	l.Buffers = launch.WithoutExpect(l.Buffers)
	start, screen := candidate.New(l), &judge.Screen{}
	if run != nil {
		screen = judge.NewScreen(ctx, start, run, expected)
	}
	result := &task.Reduction{}
	explore := func(from *candidate.Candidate) (steps []*candidate.Candidate) {
		steps, result.Skipped = o.explore(ctx, screen, from)
		return steps
	}
	forms := func(c *candidate.Candidate) []*launch.Launch {
		runnable, err := screen.Runnable(context.WithoutCancel(ctx), c)
		if err != nil {
			return nil
		}
		return []*launch.Launch{runnable}
	}
	best, confirmation := search.Shrink(ctx, &o.oracle, start, explore, forms)
	result.Case, result.Confirmation = o.original.WithLaunch(best), confirmation
	result.Runs, result.Stopped = report.Runs{Emulator: 1 + screen.Runs, External: o.runs}, ctx.Err() != nil
	return result
}

// explore runs the passes until none makes progress, and returns what they accepted.
func (o *outsideSearch) explore(ctx context.Context, screen *judge.Screen, from *candidate.Candidate) ([]*candidate.Candidate, []search.PassError) {
	screen.AddEvidence(ctx, from)
	from.Key()
	verdict := func(ctx context.Context, c *candidate.Candidate) search.Verdict { return o.verdict(ctx, screen, c) }
	s := &search.Search[*candidate.Candidate]{Passes: cut.ForOutside(), Judge: o.launchable(o.original.Launch, verdict), Jobs: 1, Best: from}
	var steps []*candidate.Candidate
	s.Progress = func(pass string, best *candidate.Candidate, _ int) {
		if best != from {
			from.Evidence = nil // traces are large
			from, steps = best, append(steps, best)
		}
		o.task.Tell(progressOf(pass, best.Launch, o.runs))
		o.task.Offer(func() (*cases.Case, error) {
			l, err := screen.Runnable(ctx, best)
			if err != nil {
				return nil, err
			}
			return o.original.WithLaunch(l), nil
		})
	}
	s.Run(ctx)
	return steps, s.Skipped
}

func (o *outsideSearch) verdict(ctx context.Context, screen *judge.Screen, c *candidate.Candidate) search.Verdict {
	l, err := screen.Runnable(ctx, c)
	if err != nil {
		return judge.VerdictOf(err)
	}
	seen, err := o.oracle.Judge(ctx, l)
	o.oracle.Keep(l, seen)
	switch {
	case err != nil:
		return search.Unknown
	case !seen.Same:
		return search.No
	}
	screen.AddEvidence(ctx, c)
	return search.Yes
}
