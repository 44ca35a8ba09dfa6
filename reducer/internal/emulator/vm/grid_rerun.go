package vm

import (
	"context"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
)

// Two questions need the blocks beyond the first that fails. Each gets an
// unobserved run of its own, which leaves the result's memory alone.

const (
	// beyondSteps bounds such a run. It is enough for a million threads of a thousand steps.
	beyondSteps = 1 << 25
	// residentBlocks is more than any GPU runs at once.
	residentBlocks = 1 << 13
)

// rerun returns a core that is about to run the given block. The blocks before
// it are run only if they can matter to it.
func (r *runner) rerun(ctx context.Context, block uint64, withEarlier bool) (*core, error) {
	opts := r.opts
	opts.Observer, opts.Accesses = nil, nil
	c, err := r.newCore(opts)
	for i := uint64(0); withEarlier && i < block && err == nil; i++ {
		err = c.runBlock(ctx, i)
	}
	return c, err
}

// requireSelfContained gives up on a block that hangs only because the blocks
// run in order: it polls memory that a later one changes.
func (r *runner) requireSelfContained(ctx context.Context, o *outcome) error {
	if r.launch.Cluster.Count() > 1 && len(o.failures) > 0 && o.failures[0].Kind == failure.Hang {
		return &UnknownError{Reason: "a block waits, perhaps for another of its cluster, and the emulator lets them meet only at cluster barriers", At: o.failures[0].Location()}
	}
	if !o.awaitsMemory || o.stoppedAt+1 == r.blocks {
		return nil
	}
	if r.launch.Cooperative {
		return &UnknownError{Reason: "a block of this cooperative launch waits for others without end, and the emulator lets them meet only at grid barriers", At: o.failures[0].Location()}
	}
	c, err := r.rerun(ctx, o.stoppedAt+1, true)
	if err != nil {
		return err
	}
	awaited, steps := slices.Clone(c.awaited), uint64(0)
	for i := o.stoppedAt + 1; i < min(r.blocks, o.stoppedAt+residentBlocks) && steps < beyondSteps; i++ {
		if err := c.runBlock(ctx, i); err != nil {
			return err
		}
		steps += c.steps
		if slices.ContainsFunc(awaited, awaitedByte.changed) {
			hang := o.failures[slices.IndexFunc(o.failures, func(f *failure.Failure) bool { return f.Kind == failure.Hang })]
			return &UnknownError{
				Reason: "block " + hang.Block.String() + " waits for a later block, and the emulator runs blocks in order",
				At:     hang.Location(),
			}
		}
	}
	return nil
}

// census counts the threads that fail where the first did.
func (r *runner) census(ctx context.Context, o *outcome, result *Result) error {
	first := result.Failure()
	if first == nil || first.Instr == nil || r.launch.BlocksMeet() {
		return nil
	}
	block := o.stoppedAt
	if first.Kind == failure.Poison {
		block = o.poisonedAt
	}
	c, err := r.rerun(ctx, block, !o.outOfTurn && (o.communicated || r.plan.ordered || first.Kind == failure.DataRace))
	for steps := uint64(0); err == nil && block < r.blocks && steps < beyondSteps; block++ {
		err = c.runBlock(ctx, block)
		if err != nil {
			break
		}
		steps += c.steps
		if first.Kind == failure.Poison {
			result.FailedThreads += uint64(len(c.poisonUsers))
		} else {
			result.FailedThreads += c.threadsFailingAt(first.Instr)
		}
	}
	// Under a plan that fell short, only races can have been missed.
	result.Partial = o.outOfTurn || block < r.blocks || first.Kind == failure.DataRace && c.revision.needed()
	result.FailedThreads = max(result.FailedThreads, 1)
	return ctx.Err()
}
