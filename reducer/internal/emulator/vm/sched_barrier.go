package vm

import (
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
)

// The imm of a barrier op is a set of these. Its number is in a, the threads to
// wait for in b (0 for all), and a reduction's predicate in c.
const (
	AlignedBarrier = 1 << iota // all threads must reach it as the same instruction
	ArriveOnly                 // it counts the warp, which goes on
	CountsVotes                // d is the number of threads whose predicate holds
	NeedsAll                   // d is whether it holds in all
	NeedsAny                   // d is whether it holds in any

	ReducingBarrier = CountsVotes | NeedsAll | NeedsAny
)

// namedBarriers is how many barriers a block has.
const namedBarriers = 16

// A countedBarrier is the state of a barrier that waits for a number of threads.
type countedBarrier struct {
	arrived uint64
	waiting []*warp
}

// Barrier emits a barrier and returns its result, if it has one.
func (b *Builder) Barrier(flags uint64, number, threads, predicate Reg) []Reg {
	// Producers and consumers meet from different places, as does OpenMP's runtime.
	if threads != 0 || b.machine.openMP {
		flags &^= AlignedBarrier
	}
	o := Op{exec: execBarrier, imm: flags, a: number, b: threads, c: predicate}
	if flags&ReducingBarrier != 0 {
		return []Reg{b.compute(o)}
	}
	b.emit(o)
	return nil
}

func execBarrier(w *warp, _ *Op) {
	w.arrivals++
	w.park(atBarrier)
}

// barrierOperands returns the number and the thread count of a strand's barrier.
func (s strand) barrierOperands() (number, threads uint64) {
	o, lane := s.lastOp(), s.mask.First()
	return s.frame.reg(o.a)[lane] % namedBarriers, s.frame.reg(o.b)[lane]
}

// sameBarrier reports whether two strands at barriers wait for each other.
func sameBarrier(s, t strand) bool {
	first, _ := s.barrierOperands()
	second, _ := t.barrierOperands()
	aligned := s.lastOp().imm&t.lastOp().imm&AlignedBarrier != 0
	return first == second && (!aligned || samePlace(s, t))
}

// samePlace reports whether two strands came to one op through the same calls.
func samePlace(s, t strand) bool {
	if s.pc != t.pc {
		return false
	}
	f, g := s.frame, t.frame
	for f != nil && g != nil && f.fn == g.fn && (f.caller == nil || f.returnPC == g.returnPC) {
		f, g = f.caller, g.caller
	}
	return f == nil && g == nil
}

// waitsWith reports whether all the warp's threads are at the barrier that s is at.
func (w *warp) waitsWith(s strand) bool {
	return !slices.ContainsFunc(w.strands, func(t strand) bool { return t.wait != atBarrier || !sameBarrier(s, t) })
}

// releaseBarriers lets threads leave the barriers that are complete, and reports
// whether there were any. As on hardware, a barrier for all threads does not
// wait for those that have ended.
func (c *core) releaseBarriers() (released bool) {
	var first strand
	var waiter *warp
	everyone := true
	for _, w := range c.warps {
		if len(w.strands) == 0 {
			continue
		}
		s := w.strands[0]
		if s.wait != atBarrier || !w.waitsWith(s) {
			everyone = false
			continue
		}
		if number, threads := s.barrierOperands(); threads != 0 {
			everyone, released = false, !w.counted && c.arrive(w, &c.counted[number], threads) || released
		} else if first.mask == 0 {
			first, waiter = s, w
		} else {
			everyone = everyone && sameBarrier(first, s)
		}
	}
	if everyone && first.mask != 0 {
		if c.machine.doubts {
			c.suspectLeavers(waiter, first)
		}
		return c.leaveBarrier(c.warps, true)
	}
	return released
}

// arrive counts a warp at a barrier, and reports whether any threads can go on.
func (c *core) arrive(w *warp, b *countedBarrier, threads uint64) (released bool) {
	w.fence(w.live, BlockScope)
	for m := w.live; m != 0; m &= m - 1 {
		w.extend(&c.released.toBlock, m.First(), c.now)
	}
	released = w.strands[0].lastOp().imm&ArriveOnly != 0
	if released {
		w.resumeAll()
	} else {
		w.counted, b.waiting = true, append(b.waiting, w)
	}
	b.arrived += uint64(c.machine.target.WarpSize)
	if b.arrived < threads {
		return released
	}
	waiting := b.waiting
	*b = countedBarrier{}
	return c.leaveBarrier(waiting, len(waiting) == len(c.warps)) || released
}

// leaveBarrier reports whether the warps go on. They do not once the block's
// fate is sealed: what they would find next is only a consequence.
func (c *core) leaveBarrier(warps []*warp, wholeBlock bool) bool {
	if c.faulted || wholeBlock && c.allRepeat() {
		return false
	}
	reduceAtBarrier(warps)
	if wholeBlock {
		c.interval++
		c.orderBlock()
	}
	for _, w := range warps {
		if !wholeBlock {
			w.learn(w.live, knowledge{acquired: c.tick()}.acquiring(DeviceScope))
		}
		w.resumeAll()
	}
	return true
}

func (w *warp) resumeAll() {
	w.counted, w.repeating = false, 0
	for i := range w.strands {
		w.strands[i].wait = runnable
	}
}

// reduceAtBarrier gives the threads the result of a barrier that has one.
func reduceAtBarrier(warps []*warp) {
	each := func(visit func(s strand, o *Op, lane uint8)) {
		for _, w := range warps {
			for _, s := range w.strands {
				for m, o := s.mask, s.lastOp(); m != 0 && o.imm&ReducingBarrier != 0; m &= m - 1 {
					visit(s, o, m.First())
				}
			}
		}
	}
	var voters, yes uint64
	var undefined shadow
	each(func(s strand, o *Op, lane uint8) {
		voters, yes = voters+1, yes+arith.Bit(s.frame.reg(o.c)[lane] != 0)
		if vote := s.frame.shadow(o.c, lane); vote.bits != 0 {
			undefined = shadow{1, undefined.source.or(vote.source) | computedTag}
		}
	})
	each(func(s strand, o *Op, lane uint8) {
		result := yes
		if o.imm&CountsVotes == 0 {
			result = arith.Bit(yes == voters || yes > 0 && o.imm&NeedsAny != 0)
		}
		s.frame.reg(o.d)[lane] = result
		s.frame.setShadow(o.d, lane, undefined)
	})
}
