package judge

import (
	"context"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/candidate"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// A placement keeps the emulator's addresses out of candidates. Where a pointer goes
// through an integer, a cut can leave all or part of its address behind as a number.
// That shows when the objects lie elsewhere, as does a result that counts on zeros in
// unwritten memory. The nil placement checks nothing.
type placement struct {
	unpins   bool     // a device would not keep the buffers' given addresses
	steady   []string // compared buffers in which the original leaves no address
	maxSteps uint64
}

// newPlacement returns nil for an original whose own findings depend on addresses.
func newPlacement(ctx context.Context, original *candidate.Candidate, run *emulator.Result, maxSteps uint64, compared []string) *placement {
	p := &placement{unpins: original.Launch.Unpinned() != original.Launch, maxSteps: maxSteps}
	moved, err := p.run(ctx, original)
	if err != nil || !sameFindings(original, run, moved) {
		return nil
	}
	p.steady = slices.DeleteFunc(slices.Clone(compared), func(buffer string) bool { return !sameContents(buffer, run, moved) })
	return p
}

func (p *placement) run(ctx context.Context, c *candidate.Candidate) (*emulator.Result, error) {
	l := new(*c.Launch)
	l.Buffers = launch.WithoutExpect(l.Buffers)
	for i := 0; p.unpins && i < len(l.Buffers); i++ {
		l.Buffers[i].Address = 0
	}
	return emulator.Run(ctx, l, emulator.Options{Only: c.Only, MaxSteps: p.maxSteps, Moved: true})
}

// check compares a candidate's run with one in which its objects are moved.
func (p *placement) check(ctx context.Context, c *candidate.Candidate, run *emulator.Result) error {
	if p == nil {
		return nil
	}
	moved, err := p.run(ctx, c)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	changes := func(buffer string) bool { return c.Launch.Buffer(buffer) != nil && !sameContents(buffer, run, moved) }
	if err != nil || !sameFindings(c, run, moved) || slices.ContainsFunc(p.steady, changes) {
		return differs(2, "it depends on where the emulator puts its objects, or on what was there before")
	}
	return nil
}

func sameFindings(c *candidate.Candidate, a, b *emulator.Result) bool {
	findings := func(run *emulator.Result) (all []identity) {
		for _, f := range run.Failures {
			if f.Kind != failure.WrongResult {
				all = append(all, identityOf(c, f).asFinding())
			}
		}
		return all
	}
	return slices.Equal(findings(a), findings(b))
}

func sameContents(buffer string, a, b *emulator.Result) bool {
	_, differ := a.Contents(failure.BufferNamed(buffer)).FirstDifference(b.Contents(failure.BufferNamed(buffer)))
	return !differ
}
