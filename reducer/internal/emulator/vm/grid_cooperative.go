package vm

import (
	"context"
	"slices"
)

// The blocks of a cooperative launch meet at grid barriers, so they cannot run
// one after another. They run in phases instead. A block pauses once it has
// counted itself in at the barrier, and when all have, they go on in turn. A
// barrier orders everything, so each phase starts with no history of accesses.

// A pausedBlock is all that a core needs to go on with a block.
type pausedBlock struct {
	index  uint64
	warps  []*warp
	shared [][]page
	state  blockState
}

// execPauseAtGrid follows an atomic update of the address in a.
func execPauseAtGrid(w *warp, o *Op) {
	if w.mask != 0 && !o.guarded && w.reg(o.a)[w.mask.First()] == w.core.machine.target.GridBarrier {
		w.core.waitsForGrid = true
		w.park(atGrid)
	}
}

// runInPhases runs a range of blocks that meet: all of a cooperative launch, or those of one cluster.
func (o *outcome) runInPhases(ctx context.Context, from, to uint64, progress func(done uint64)) {
	c := o.core
	var paused, waiting []*pausedBlock
	done := from
	goesOn := func(index uint64, run func() error) bool {
		if c.firstRemote != 0 {
			c.showRemotes(slices.Concat(paused, waiting))
		}
		o.note(index, run())
		if o.stopped() {
			return false
		}
		if c.waitsForGrid {
			paused, c.communicated = append(paused, c.pause(index)), true
		} else {
			done++
			progress(done)
		}
		return true
	}
	for index := from; index < to; index++ {
		if !goesOn(index, func() error { return c.runBlock(ctx, index) }) {
			return
		}
	}
	for len(paused) > 0 {
		waiting, paused = paused, nil
		c.forgetHistory()
		for len(waiting) > 0 {
			block := waiting[0]
			waiting = waiting[1:]
			if !goesOn(block.index, func() error { return c.resume(ctx, block) }) {
				return
			}
		}
	}
}

func (c *core) pause(index uint64) *pausedBlock {
	block := &pausedBlock{index: index, warps: c.warps, state: c.blockState}
	for _, shared := range c.machine.shared {
		own := c.objects[shared.id]
		block.shared = append(block.shared, own.pages)
		own.allocate(own.size)
	}
	c.makeWarps()
	return block
}

func (c *core) resume(ctx context.Context, block *pausedBlock) error {
	c.warps, c.blockState = block.warps, block.state
	c.waitsForGrid, c.blockEra = false, c.era
	for i, shared := range c.machine.shared {
		c.objects[shared.id].pages = block.shared[i]
	}
	c.startOrdering(block.index)
	for _, w := range c.warps {
		w.met.at, w.synced.at = 0, 0
		for i := range w.strands {
			if w.strands[i].wait == atGrid {
				w.strands[i].wait = runnable
			}
		}
	}
	return c.proceed(ctx, nil)
}

func (c *core) forgetHistory() {
	c.freed = append(append(c.freed, c.machine.flat...), c.heap...)
	c.forgetFreed()
	for _, l := range c.spareLines { // whose marks would seem to be of the blocks to come
		c.scratch -= l.reserved()
	}
	c.spareLines = nil
	clear(c.simd.Views)
	for _, obj := range c.machine.flat {
		obj.readUnwatched = false
	}
	c.pagesWatched, c.released, c.releasedEarlier = 0, releases{}, nil
}
