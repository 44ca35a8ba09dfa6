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
	expected []string // buffers whose contents the back end compares
	original *emulator.Result
	moves    *placement
	maxSteps uint64
}

// NewScreen returns a screen that holds candidates against the original's run.
func NewScreen(ctx context.Context, original *candidate.Candidate, run *emulator.Result, expected []string) *Screen {
	s := &Screen{Runs: 1, findings: map[identity]bool{}, expected: expected, original: run, maxSteps: 4*run.Steps + 1<<16}
	s.moves = newPlacement(ctx, original, run, s.maxSteps, expected)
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
		if !slices.Contains(s.expected, b.Name) || run.Failure() != nil {
			continue
		}
		l.Buffers[i].Expect = run.Contents(failure.BufferNamed(b.Name))
		if s.copiesUnwritten(l.Buffers[i]) {
			return nil, differs(2, "%s gets bytes that nothing has written", b.Name)
		}
	}
	s.Runs++
	return l, s.moves.check(ctx, c, run)
}

// copiesUnwritten reports whether a buffer is expected to get unwritten bytes that the original's did not.
// To copy such bytes is no finding, as they may be padding. But a device does not have zeros there.
func (s *Screen) copiesUnwritten(b launch.Buffer) bool {
	got := b.Expect.Mask()
	if got == nil {
		return false
	}
	excuses := []*launch.Bytes{b.Data.Mask(), s.original.Contents(failure.BufferNamed(b.Name)).Mask()}
	for page := range got.Pages() {
		for at, mark := range got.Page(page) {
			excused := func(mask *launch.Bytes) bool {
				return mask != nil && at < len(mask.Page(page)) && mask.Page(page)[at] != 0
			}
			if mark != 0 && !slices.ContainsFunc(excuses, excused) {
				return true
			}
		}
	}
	return false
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
