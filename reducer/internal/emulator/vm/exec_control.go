package vm

import (
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/simd"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
)

// follow takes lanes along an edge, and returns those that are not stuck there.
func (w *warp) follow(e *edge, lanes LaneMask) LaneMask {
	done := 0
	if e.vectorised != nil && lanes != 0 {
		done = w.burst(&e.vectorised[0], lanes)
	}
	for _, m := range e.moves[done:] {
		copyRegister(w.frame, m.to, w.frame, m.from, lanes)
	}
	switch {
	case e.back:
		return w.trip(e, lanes)
	case e.loop != nil:
		w.frame.loops[e.loop.index].reset()
	}
	return lanes
}

// jump takes all active lanes along an edge. If that brings them up to others,
// those have their turn first.
func (w *warp) jump(e *edge) {
	if w.mask == 0 {
		return
	}
	if lanes := w.follow(e, w.mask); lanes != w.mask {
		w.setMask(lanes)
	}
	w.pc = e.pc
	if e.pc >= w.rival || w.fuel <= 0 {
		w.park(runnable)
	}
}

// split takes some of the active lanes along an edge.
func (w *warp) split(e *edge, lanes LaneMask) {
	w.add(strand{frame: w.frame, pc: e.pc, mask: w.follow(e, lanes)})
	w.mask &^= lanes
}

// retireUndecided ends the lanes in which the condition is undefined.
func (w *warp) retireUndecided(o *Op) {
	if w.frame.undefined[o.a]&w.mask != 0 {
		for _, lane := range w.lanes {
			w.requireDefined(lane, o, o.a)
		}
		w.retireFailed()
	}
}

func execJump(w *warp, o *Op) { w.jump(&o.edges[0]) }

func execBranch(w *warp, o *Op) {
	w.retireUndecided(o)
	var taken LaneMask
	if condition := w.frame.vector(o.a); w.mask != 0 && w.isUniform(o.a) {
		taken = w.mask * LaneMask(condition[w.lanes[0]])
	} else if w.frame.fn.vectorised != nil {
		taken = w.mask & LaneMask(simd.LowBits(&condition[0], w.frame.width))
	} else {
		for _, l := range w.lanes {
			taken |= LaneMask(condition[l]) << (l % maxLanes)
		}
	}
	switch taken {
	case w.mask:
		w.jump(&o.edges[0])
	case 0:
		w.jump(&o.edges[1])
	default:
		w.split(&o.edges[0], taken)
		w.split(&o.edges[1], w.mask)
	}
}

func execSwitch(w *warp, o *Op) {
	w.retireUndecided(o)
	values := w.reg(o.a)
	for w.mask != 0 {
		value, lanes := w.mask.sameAsFirst(values)
		e := 1 + slices.IndexFunc(o.edges[1:], func(e edge) bool { return e.value == value })
		w.split(&o.edges[e], lanes)
	}
}

// sameAsFirst returns the first lane's value, and the lanes that share it.
func (m LaneMask) sameAsFirst(values []uint64) (value uint64, lanes LaneMask) {
	value = values[m.First()]
	for ; m != 0; m &= m - 1 {
		lanes |= LaneMask(arith.Bit(values[m.First()] == value)) << m.First()
	}
	return value, lanes
}

func execCall(w *warp, o *Op) { w.enter(o.call.callee, o.call, w.mask) }

func execIndirectCall(w *warp, o *Op) {
	w.retireUndecided(o)
	for w.mask != 0 {
		address, lanes := w.mask.sameAsFirst(w.reg(o.a))
		if callee := w.core.machine.byAddress[address]; callee != nil {
			w.enter(callee, o.call, lanes)
			continue
		}
		if address != 0 {
			GiveUp("a call goes to 0x%x, and the case does not say which function that is", address)
		}
		for m := lanes; m != 0; m &= m - 1 {
			w.fail(m.First(), o.in, &failure.Failure{Kind: failure.NullPointer})
		}
		w.mask &^= lanes
	}
}

// enter starts a call for some of the active lanes.
func (w *warp) enter(callee *function, site *callSite, lanes LaneMask) {
	if len(callee.ir.Blocks) == 0 {
		Unsupported("calls to %s", callee.ir.Name)
	}
	if w.outgrowsStack(callee) {
		for m := lanes; m != 0; m &= m - 1 {
			w.fail(m.First(), w.op.in, &failure.Failure{Kind: failure.StackOverflow, ObjectSize: w.core.machine.launch.StackBytes})
		}
		w.mask &^= lanes
		return
	}
	f := w.core.newFrame(callee, w.frame, lanes)
	f.returnPC = w.pc
	w.passArguments(f, site, lanes)
	w.add(strand{frame: f, mask: lanes})
	w.mask &^= lanes
}

func execReturn(w *warp, o *Op) {
	f := w.frame
	if f.caller == nil {
		w.live &^= w.mask
	} else {
		results := f.caller.fn.code[f.returnPC-1].call.results
		if len(results) > len(o.call.results) {
			GiveUp("%s does not return what its caller expects", f.fn.ir.Name)
		}
		for i, r := range results {
			copyRegister(f.caller, r, f, o.call.results[i], w.mask)
		}
		w.add(strand{frame: f.caller, pc: f.returnPC, mask: w.mask})
	}
	w.core.leave(f, w.mask)
	w.mask = 0
}
