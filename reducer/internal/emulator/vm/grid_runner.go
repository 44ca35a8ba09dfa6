package vm

import (
	"context"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// A runner makes attempts at a launch until one's plan suffices.
type runner struct {
	launch     *launch.Launch
	target     *Target
	opts       Options
	blocks     uint64
	plan       plan
	reported   uint64 // as progress
	triedEdges bool
}

// An outcome is what became of a range of blocks.
type outcome struct {
	core         *core // whose machine has the memory
	stoppedAt    uint64
	failures     []*failure.Failure
	err          error
	steps        uint64
	communicated bool
	outOfTurn    bool // the blocks before the one that failed have not run
	awaitsMemory bool // the block hangs, and polls global memory
	poison       *failure.Failure
	poisonedAt   uint64
}

func (o *outcome) stopped() bool {
	return o.err != nil || len(o.failures) > 0 || o.core.revision.needed()
}

// blockCount returns how many blocks a run has.
func blockCount(l *launch.Launch, opts Options) uint64 {
	n := l.Grid.Count()
	if len(opts.Only) > 0 {
		n = uint64(len(opts.Only))
	}
	if opts.Blocks > 0 {
		n = min(n, opts.Blocks)
	}
	return n
}

func (m *machine) blockAt(index uint64) launch.Dim {
	if len(m.opts.Only) > 0 {
		return m.opts.Only[index]
	}
	return m.launch.BlockInTurn(index)
}

func (r *runner) newCore(opts Options) (c *core, err error) {
	if unknown := catch(func() {
		m := newMachine(r.launch, r.target, opts)
		m.bindArgs()
		r.plan.apply(m)
		c = newCore(m)
	}); unknown != nil {
		return nil, unknown
	}
	return c, nil
}

func (r *runner) run(ctx context.Context) (*outcome, error) {
	for {
		c, err := r.newCore(r.opts)
		if err != nil {
			return nil, err
		}
		if r.opts.Accesses != nil {
			r.opts.Accesses.Restart()
		}
		o := &outcome{core: c}
		r.attempt(ctx, o)
		if ctx.Err() != nil || !c.revision.needed() {
			return o, o.err
		}
		r.plan.revise(&c.revision, o.stoppedAt == 0)
	}
}

func (r *runner) progress(done uint64) {
	if r.opts.Progress != nil && done > r.reported {
		r.reported = done
		r.opts.Progress(done, r.blocks)
	}
}

// runBlocks runs blocks in order until one stops the launch.
func (o *outcome) runBlocks(ctx context.Context, from, to uint64, progress func(done uint64)) {
	for block := from; block < to; block++ {
		o.note(block, o.core.runBlock(ctx, block))
		if o.stopped() {
			return
		}
		progress(block + 1)
	}
}

// note takes in what the core has found in a block.
func (o *outcome) note(block uint64, err error) {
	c := o.core
	o.err, o.stoppedAt, o.failures, o.steps = err, block, c.failures(), max(o.steps, c.steps)
	o.communicated, o.awaitsMemory = c.communicated, len(c.awaited) > 0
	if o.poison == nil {
		o.poison, o.poisonedAt = c.firstPoison, block
	}
}
