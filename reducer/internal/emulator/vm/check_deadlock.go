package vm

import (
	"math/bits"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// A waiter is a strand that will never go on.
type waiter struct {
	*warp
	strand strand
}

// diagnoseDeadlock says why threads are left when none can run.
func (c *core) diagnoseDeadlock() {
	var waiters []waiter
	looping := false
	for _, w := range c.warps {
		for _, s := range w.strands {
			waiters, looping = append(waiters, waiter{w, s}), looping || w.loopOf(s) != nil
		}
	}
	switch {
	case len(waiters) == 0:
		return
	case looping:
		c.reportHang(waiters)
	default:
		c.reportDivergence(waiters)
	}
	for _, x := range waiters {
		for m := x.strand.mask; m != 0; m &= m - 1 {
			x.observeFailure(m.First(), x.instruction())
		}
	}
}

// loopOf returns the endless loop that a strand is in, if it is in one.
func (w *warp) loopOf(s strand) *stall {
	if s.wait == stuck {
		return s.stall
	}
	if s.wait == atBarrier && s.mask&^w.repeating == 0 {
		return w.cycle
	}
	return nil
}

func (x waiter) instruction() *ir.Instr {
	if in := x.loopOf(x.strand); in != nil {
		return in.loop.branch()
	}
	return x.strand.lastOp().in
}

// reportHang fails the threads that loop. Those that wait for them are not at fault.
func (c *core) reportHang(waiters []waiter) {
	for thread := range int(c.machine.launch.Block.Count()) {
		w, lane := c.warps[thread/c.machine.target.WarpSize], uint8(thread%c.machine.target.WarpSize)
		i := slices.IndexFunc(w.strands, func(s strand) bool { return s.mask.Has(lane) })
		if i < 0 || w.loopOf(w.strands[i]) == nil {
			continue
		}
		in := w.loopOf(w.strands[i])
		f := &failure.Failure{Kind: failure.Hang}
		w.place(f, lane)
		f.Locate(in.loop.statement(), in.frame.callers())
		f.Instr = in.loop.branch()
		c.record(f)
	}
	since := c.era
	for _, x := range waiters {
		if in := x.loopOf(x.strand); in != nil {
			since = min(since, in.since)
		}
	}
	c.noteAwaited(since)
}

// A crowd is the threads that wait at one place.
type crowd struct {
	waiters []waiter
	threads int
}

// reportDivergence blames the place at which the fewest threads wait.
func (c *core) reportDivergence(waiters []waiter) {
	var crowds []crowd
	for _, x := range waiters {
		i := slices.IndexFunc(crowds, func(others crowd) bool { return x.waitsBeside(others.waiters[0]) })
		if i < 0 {
			i, crowds = len(crowds), append(crowds, crowd{})
		}
		crowds[i].waiters = append(crowds[i].waiters, x)
		crowds[i].threads += bits.OnesCount64(uint64(x.strand.mask))
	}
	slices.SortStableFunc(crowds, func(a, b crowd) int { return a.threads - b.threads })
	if len(crowds) == 2 && c.hasRunAhead(crowds[0]) && !c.hasRunAhead(crowds[1]) { // the barrier at fault is the one they skipped
		slices.Reverse(crowds)
	}
	found := c.record(crowds[0].describe())
	for _, x := range crowds[0].waiters {
		for m := x.strand.mask; m != 0; m &= m - 1 {
			found.blame(x.first + int(m.First()))
		}
	}
	if len(crowds) > 1 {
		found.Other = crowds[len(crowds)-1].describe()
		return
	}
	for _, w := range c.warps {
		if ended := allLanes >> (maxLanes - w.size) &^ w.live; ended != 0 {
			found.Other = &failure.Failure{Kind: failure.Divergence}
			w.place(found.Other, ended.First())
			return
		}
	}
	found.Message = "the barrier waits for more threads than the block has"
}

// hasRunAhead reports whether one of a crowd has overwritten, since the last barrier, what another thread was to read.
func (c *core) hasRunAhead(some crowd) bool {
	return slices.ContainsFunc(c.findings, func(f *finding) bool {
		if f.Kind != failure.DataRace || f.Interval != c.interval || f.Other.Access != failure.Read {
			return false
		}
		thread := int(c.machine.launch.Block.Index(f.Thread))
		return slices.ContainsFunc(some.waiters, func(x waiter) bool {
			return thread >= x.first && thread < x.first+maxLanes && x.strand.mask.Has(uint8(thread-x.first))
		})
	})
}

func (x waiter) waitsBeside(y waiter) bool {
	return samePlace(x.strand, y.strand) && (x.strand.wait != atBarrier || sameBarrier(x.strand, y.strand))
}

// describe returns the failure of the crowd's first thread.
func (c crowd) describe() *failure.Failure {
	x := slices.MinFunc(c.waiters, func(a, b waiter) int {
		return a.first + int(a.strand.mask.First()) - b.first - int(b.strand.mask.First())
	})
	f := &failure.Failure{Kind: failure.Divergence}
	x.place(f, x.strand.mask.First())
	f.Locate(x.instruction(), x.strand.frame.callers())
	return f
}

// An awaitedByte is global memory that a hanging block polls, and what it sees there.
type awaitedByte struct {
	object        *object
	offset, value uint64
}

func (b awaitedByte) changed() bool { return b.object.read(b.offset, 1).bits != b.value }

func (c *core) noteAwaited(since era) {
	for _, l := range c.lines {
		if l.object.tracking == perBlock || l.object.polledAt < since {
			continue
		}
		for i, word := range l.touched[syncRead] {
			for ; word != 0; word &= word - 1 {
				offset := l.index*lineSize + uint64(64*i+bits.TrailingZeros64(word))
				c.awaited = append(c.awaited, awaitedByte{l.object, offset, l.object.read(offset, 1).bits})
			}
		}
	}
}
