package judge

import (
	"context"
	"errors"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/candidate"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
)

// A Screen applies rule 2 to a candidate before that costs a run on a back end,
// which can only tell whether the symptom is the same. Its zero value, for an
// original that the emulator cannot run, checks only that a candidate is valid.
// It is not safe for concurrent use.
type Screen struct {
	// Runs counts those of the emulator.
	Runs int

	findings map[identity]bool
	expected map[string]bool // buffers whose contents the back end compares
	maxSteps uint64
}

// NewScreen returns a screen that holds candidates against the original's run.
func NewScreen(original *candidate.Candidate, run *emulator.Result, expected map[string]bool) *Screen {
	s := &Screen{findings: map[identity]bool{}, expected: expected, maxSteps: 4*run.Steps + 1<<16}
	for _, f := range run.Failures {
		s.findings[identityOf(original, f).asFinding()] = true
	}
	return s
}

// Runnable screens a candidate, and returns the launch to give to the back end.
// What that is expected to compute is what the emulator computes.
func (s *Screen) Runnable(ctx context.Context, c *candidate.Candidate) (*launch.Launch, error) {
	if err := errors.Join(c.Launch.Module.Check(), c.Launch.Validate()); err != nil {
		return nil, differs(2, "%v", err)
	}
	if s.findings == nil {
		return c.Launch, nil
	}
	s.Runs++
	run, err := emulator.Run(ctx, c.Launch, emulator.Options{MaxSteps: s.maxSteps})
	if err != nil {
		return nil, err
	}
	for _, f := range run.Failures {
		if !s.findings[identityOf(c, f).asFinding()] {
			return nil, differs(2, "%s is new", f.Signature())
		}
	}
	l := new(*c.Launch)
	l.Buffers = slices.Clone(l.Buffers)
	for i, b := range l.Buffers {
		if s.expected[b.Name] && run.Failure() == nil {
			l.Buffers[i].Expect = run.Contents(failure.Object{Storage: failure.Buffer, Symbol: b.Name})
		}
	}
	return l, nil
}

// AddEvidence lets the passes use observed values, if the launch is small enough to trace.
func (s *Screen) AddEvidence(ctx context.Context, c *candidate.Candidate) {
	c.Evidence = &candidate.Evidence{Trace: trace.Empty(c.Launch)}
	if s.findings == nil {
		return
	}
	s.Runs++
	if t, _, err := trace.Record(ctx, c.Launch, trace.Options{Original: c.Original}); err == nil {
		c.Trace = t
	}
}
