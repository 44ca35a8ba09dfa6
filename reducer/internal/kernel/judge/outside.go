package judge

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/candidate"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/search"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
)

const (
	maxRepeats = 40
	maxOthers  = 5
	// missRate is the chance of rejecting a candidate that fails as often as the original.
	missRate = 0.05
)

// A Rate is how often a launch failed.
type Rate struct{ Failed, Runs int }

// Fraction returns the rate as a number from 0 to 1.
func (r Rate) Fraction() float64 { return float64(r.Failed) / float64(max(r.Runs, 1)) }

// An Other is a different failure that a candidate had.
type Other struct {
	Symptom failure.Symptom
	Launch  *launch.Launch
}

// Outside judges by a back end: a candidate has the same bug if it shows the same
// symptom there. Where the emulator can run the original, it screens each
// candidate by rule 2 before that costs a run. It is not safe for concurrent use.
type Outside struct {
	Backend backend.Backend
	Want    failure.Symptom
	// Rate is the original's. Failures says how often a candidate must fail.
	Rate     Rate
	Failures int

	Runs, EmulatorRuns int
	Others             []Other
	// Trouble is the back end's last error.
	Trouble error

	findings map[identity]bool // nil if the emulator cannot screen
	expected map[string]bool   // buffers whose contents the back end compares
	maxSteps uint64
}

// Screen sets the original that candidates are held against, and gives it its
// evidence. Run is the emulator's run of it, or nil if there is none.
func (o *Outside) Screen(ctx context.Context, original *candidate.Candidate, run *emulator.Result, expected map[string]bool) {
	if run != nil {
		o.findings, o.expected, o.maxSteps = map[identity]bool{}, expected, 4*run.Steps+1<<16
		for _, f := range run.Failures {
			o.findings[identityOf(original, f).asFinding()] = true
		}
	}
	o.addEvidence(ctx, original)
}

// Verdict is for the search.
func (o *Outside) Verdict(ctx context.Context, c *candidate.Candidate) search.Verdict {
	l, err := o.Runnable(ctx, c)
	if _, ok := errors.AsType[*Difference](err); ok {
		return search.No
	} else if err != nil {
		return search.Unknown
	}
	rate, err := o.Measure(ctx, l, o.Failures*o.Repeats(), o.Failures)
	switch {
	case err != nil:
		return search.Unknown
	case rate.Failed < o.Failures:
		return search.No
	}
	o.addEvidence(ctx, c)
	return search.Yes
}

// Repeats returns how many runs it takes to see a failure as frequent as the original's.
func (o *Outside) Repeats() int {
	if o.Rate.Failed == o.Rate.Runs {
		return 1
	}
	return min(int(math.Ceil(math.Log(missRate)/math.Log(1-o.Rate.Fraction()))), maxRepeats)
}

// Runnable screens a candidate, and returns the launch to give to the back end.
// What that is expected to compute is what the emulator computes.
func (o *Outside) Runnable(ctx context.Context, c *candidate.Candidate) (*launch.Launch, error) {
	if err := errors.Join(c.Launch.Module.Check(), c.Launch.Validate()); err != nil {
		return nil, differs(2, "%v", err)
	}
	if o.findings == nil {
		return c.Launch, nil
	}
	o.EmulatorRuns++
	run, err := emulator.Run(ctx, c.Launch, emulator.Options{MaxSteps: o.maxSteps})
	if err != nil {
		return nil, err
	}
	for _, f := range run.Failures {
		if !o.findings[identityOf(c, f).asFinding()] {
			return nil, differs(2, "%s is new", f.Signature())
		}
	}
	l := new(*c.Launch)
	l.Buffers = slices.Clone(l.Buffers)
	for i, b := range l.Buffers {
		if o.expected[b.Name] && run.Failure() == nil {
			l.Buffers[i].Expect = run.Contents(failure.Object{Storage: failure.Buffer, Symbol: b.Name})
		}
	}
	return l, nil
}

// Measure runs a launch up to most times, stopping after enough failures. The
// first symptom that it ever sees becomes the one wanted.
func (o *Outside) Measure(ctx context.Context, l *launch.Launch, most, enough int) (rate Rate, err error) {
	for ; rate.Runs < most && rate.Failed < enough; rate.Runs++ {
		o.Runs++
		outcome, err := o.Backend.Run(ctx, l)
		if err != nil {
			o.Trouble = err
			return rate, err
		}
		switch s := outcome.Symptom; {
		case s == nil:
		case o.Want.Signature == "":
			o.Want = *s
			rate.Failed++
		case s.Signature == o.Want.Signature:
			rate.Failed++
		case len(o.Others) < maxOthers && !slices.ContainsFunc(o.Others, func(old Other) bool { return old.Symptom.Signature == s.Signature }):
			o.Others = append(o.Others, Other{*s, l})
		}
	}
	return rate, nil
}

// addEvidence lets the passes use observed values, if the launch is small enough to trace.
func (o *Outside) addEvidence(ctx context.Context, c *candidate.Candidate) {
	c.Evidence = &candidate.Evidence{Trace: trace.Empty(c.Launch)}
	if o.findings == nil {
		return
	}
	o.EmulatorRuns++
	if t, _, err := trace.Record(ctx, c.Launch, trace.Options{Original: c.Original}); err == nil {
		c.Trace = t
	}
}
