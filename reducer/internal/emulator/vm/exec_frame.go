package vm

import "github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"

// A frame is one call of a function by some lanes of a warp. Frames are reused,
// with their constants still in place.
type frame struct {
	fn            *function
	width         int
	regs          []uint64   // width words for each register
	undefined     []LaneMask // for each register, the lanes that have a shadow
	uniform       []LaneMask // for each register, lanes that are known to hold one value
	shadows       [][]shadow
	slots         []*object // made when their alloca first runs
	loops         []loopWatch
	hasKernelArgs bool // from its last use

	caller   *frame
	returnPC int    // behind the call
	site     siteID // of that call, once something has asked
	depth    int
	inside   LaneMask // the lanes that have not returned
	stack    uint64   // the address of the first slot
	// calleesEnd is the address behind the slots of the calls that have returned.
	calleesEnd uint64
}

func (f *frame) reg(r Reg) []uint64 {
	at := int(r) * f.width
	return f.regs[at : at+f.width]
}

// A vector is a register and whatever follows it. Any uint8 is a valid index,
// which spares the loops over lanes their bounds checks.
type vector [256]uint64

func (f *frame) vector(r Reg) *vector { return (*vector)(f.regs[int(r)*f.width:]) }

func (f *frame) fill(r Reg, w word) {
	f.uniform[r] = allLanes
	for lane := range f.width {
		f.vector(r)[uint8(lane)] = w.bits
		if w.undefined {
			f.setShadow(r, uint8(lane), shadow{^uint64(0), literalSource})
		}
	}
}

// callers returns the calls that led to the frame, innermost first.
func (f *frame) callers() []*ir.Instr {
	var calls []*ir.Instr
	for ; f.caller != nil; f = f.caller {
		calls = append(calls, f.caller.fn.code[f.returnPC-1].in)
	}
	return calls
}

func (c *core) newFrame(fn *function, caller *frame, lanes LaneMask) *frame {
	if fn.code == nil {
		c.machine.lowerFunction(fn)
	}
	var f *frame
	if spare := c.spare[fn.index]; len(spare) > 0 {
		f, c.spare[fn.index] = spare[len(spare)-1], spare[:len(spare)-1]
	} else {
		c.reserve(uint64(fn.regs * c.machine.width * 8))
		f = &frame{
			fn: fn, width: c.machine.width, regs: make([]uint64, fn.regs*c.machine.width+len(vector{})), uniform: make([]LaneMask, fn.regs),
			undefined: make([]LaneMask, fn.regs), slots: make([]*object, len(fn.slots)),
			loops: make([]loopWatch, fn.loops),
		}
		c.frames = append(c.frames, f)
		f.uniform[0] = allLanes
		for _, k := range fn.constants {
			f.fill(k.reg, k.word)
		}
	}
	f.caller, f.site, f.inside, f.depth, f.stack = caller, 0, lanes, 0, PrivateWindow+windowStart+c.machine.moved(windowMove)
	f.calleesEnd = 0
	if caller != nil {
		f.depth, f.stack = caller.depth+1, ir.AlignUp(caller.stack+caller.fn.stackSize, windowStart)
	}
	if f.depth > maxCallDepth {
		GiveUp("calls are nested more than %d deep, which is the emulator's limit", maxCallDepth)
	}
	return f
}

// leave takes lanes out of a frame, and releases it with the last.
func (c *core) leave(f *frame, lanes LaneMask) {
	if f.caller != nil {
		f.caller.calleesEnd = max(f.caller.calleesEnd, f.calleesEnd, f.stack+f.fn.stackSize)
	}
	for _, slot := range f.slots {
		if slot != nil {
			slot.live &^= lanes
		}
	}
	f.inside &^= lanes
	if f.inside == 0 {
		c.spare[f.fn.index] = append(c.spare[f.fn.index], f)
	}
}

// reclaimFrames releases the frames of threads that never returned.
func (c *core) reclaimFrames() {
	for _, f := range c.frames {
		if f.inside != 0 {
			c.leave(f, allLanes)
		}
	}
}

// callersIfIn returns the calls that led to the running frame, if that is one of fn.
func (w *warp) callersIfIn(fn *ir.Func) []*ir.Instr {
	if w.frame.fn.ir != fn {
		return nil
	}
	return w.frame.callers()
}

// copyRegister copies some lanes of a register, with their shadows.
func copyRegister(to *frame, d Reg, from *frame, s Reg, lanes LaneMask) {
	dst, src := to.reg(d), from.reg(s)
	if lanes == allLanes>>(maxLanes-len(dst)) {
		copy(dst, src)
	} else {
		for m := lanes; m != 0; m &= m - 1 {
			dst[m.First()] = src[m.First()]
		}
	}
	if from.uniform[s]&lanes == lanes {
		to.uniform[d] = lanes
	} else {
		to.uniform[d] &^= lanes
	}
	to.undefined[d] &^= lanes
	for m := from.undefined[s] & lanes; m != 0; m &= m - 1 {
		to.setShadow(d, m.First(), from.shadow(s, m.First()))
	}
}

// Many values are the same in every lane: loop counters, sizes, base addresses.
// A frame knows in which lanes a register is, and an op on such operands runs
// for one lane. The result is still written to all, so other ops need not care.

func (w *warp) isUniform(r Reg) bool { return w.frame.uniform[r]&w.mask == w.mask }

// execLanewise runs an op whose result in a lane depends only on its operands there.
func (w *warp) execLanewise(o *Op) {
	f, mask := w.frame, w.mask
	switch {
	case (f.undefined[o.d]|f.undefined[o.a]|f.undefined[o.b]|f.undefined[o.c])&mask != 0:
		w.propagate(o)
	case f.uniform[o.a]&f.uniform[o.b]&f.uniform[o.c]&mask == mask && len(w.lanes) > 1 && !o.guarded:
		lanes := w.lanes
		w.lanes = lanes[:1]
		o.exec(w, o)
		w.lanes = lanes
		if w.failed|f.undefined[o.d]&mask == 0 {
			w.broadcast(o.d, f.vector(o.d)[lanes[0]])
			return
		}
	}
	f.uniform[o.d] &^= mask
	o.exec(w, o)
}

// broadcast sets a register in the active lanes.
func (w *warp) broadcast(r Reg, value uint64) {
	f := w.frame
	d := f.vector(r)
	if f.uniform[r]&w.mask == w.mask && d[w.lanes[len(w.lanes)-1]] == value {
		return
	}
	f.uniform[r] = w.mask
	for _, l := range w.lanes {
		d[l] = value
	}
}
