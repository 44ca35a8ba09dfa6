package vm

import (
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

func (c *core) newSlot(slot *stackSlot) *object {
	obj := &object{Object: slot.identity, name: slot.name, id: uint64(len(c.objects)), size: slot.size, scalar: slot.scalar, startsAsOnes: c.machine.opts.Moved}
	obj.stride = ir.AlignUp(max(slot.size, 1), 8)
	c.reserve(2 * obj.stride * uint64(c.machine.width))
	obj.allocate(obj.stride * uint64(c.machine.width))
	c.objects = append(c.objects, obj)
	return obj
}

// execAlloca writes a slot's address to d and its provenance to a.
func execAlloca(w *warp, o *Op) {
	f := w.frame
	slot, obj := &f.fn.slots[o.imm], f.slots[o.imm]
	if obj == nil {
		obj = w.core.newSlot(slot)
		f.slots[o.imm] = obj
	}
	if obj.live == 0 {
		obj.consultedWords = 0
	}
	obj.base, obj.live = f.stack+slot.offset, obj.live|w.mask
	w.broadcast(o.d, obj.base)
	w.broadcast(o.a, obj.id)
	if w.mask == f.inside && w.followed == 0 {
		obj.forget(0, obj.stride*uint64(f.width))
		return
	}
	for _, l := range w.lanes {
		obj.forget(uint64(l)*obj.stride, obj.size)
		w.observeAccess(l, failure.Write, obj, 0, obj.size)
	}
}

// execLifetimeStart makes the stack slot that its pointer points to undefined.
func execLifetimeStart(w *warp, o *Op) {
	for _, l := range w.lanes {
		if obj := w.core.objects[w.reg(o.b)[l]]; obj != nil && obj.Storage == failure.Private {
			obj.forget(uint64(l)*obj.stride, obj.size)
		}
	}
}

// tagged returns a cell read from memory with its tag made sense of: for an
// undefined value, its source, which is this read unless an earlier one left its own.
func (w *warp) tagged(c cell, o *Op, obj *object, offset uint64) shadow {
	if c.undefined != 0 && c.tag&sourceTag == 0 {
		c.tag = w.core.sourceTag(source{load: o.in, object: obj, offset: offset})
	}
	return shadow{c.undefined, c.tag}
}

// loadPart reads one scalar at a checked offset into its registers.
func (w *warp) loadPart(o *Op, lane uint8, obj *object, offset uint64, p *part, regs []Reg) {
	c := obj.read(offset+p.offset+uint64(lane)*obj.stride, p.size())
	c.bits, c.undefined = c.bits&arith.LowBits(p.bits), c.undefined&arith.LowBits(p.bits)
	r := regs[p.word]
	if c.undefined != 0 && len(w.core.machine.launch.Ignore) > 0 &&
		w.core.machine.isIgnored(w.located(&failure.Failure{Kind: failure.Uninitialized}, lane, o.in)) {
		c.undefined, c.tag = 0, 0
	}
	if c.undefined != 0 || w.frame.undefined[r] != 0 {
		w.frame.setShadow(r, lane, w.tagged(c, o, obj, offset+p.offset))
	}
	if p.pointer {
		c.bits = w.core.machine.target.toGeneric(*p, c.bits)
		provenance := uint64(c.tag)
		if c.tag.isOverflow() && w.core.sources[c.tag.index()].object != nil {
			provenance = w.core.sources[c.tag.index()].object.id
		} else if c.tag == 0 || c.tag&sourceTag != 0 {
			provenance = w.core.machine.provenanceOf(c.bits)
		}
		w.reg(regs[p.word+1])[lane] = provenance
	}
	w.reg(r)[lane] = c.bits
}

// partCell returns one scalar of a value as it is stored.
func (w *warp) partCell(lane uint8, p *part, regs []Reg) cell {
	r := regs[p.word]
	c := cell{bits: w.reg(r)[lane]}
	if p.pointer {
		c = cell{bits: w.core.machine.target.fromGeneric(*p, c.bits), tag: tag(w.reg(regs[p.word+1])[lane])}
		if c.tag == unknownProvenance { // keep a later load from guessing
			c.tag = nullProvenance
		}
	}
	if s := w.frame.shadow(r, lane); s.bits&arith.LowBits(p.bits) != 0 {
		c.undefined, c.tag = s.bits&arith.LowBits(p.bits), s.source
		if p.pointer && c.tag.isOverflow() { // the tag must carry the provenance too
			c.tag = w.core.sourceTag(source{overflow: w.core.sources[c.tag.index()].overflow, object: w.core.objects[w.reg(regs[p.word+1])[lane]]})
		}
	}
	return c
}

func storedByte(w *warp, o *Op, lane uint8, i uint64) cell {
	for j := range o.access.parts {
		if p := &o.access.parts[j]; i-p.offset < p.size() {
			c, shift := w.partCell(lane, p, o.access.regs), 8*(i-p.offset)
			return cell{bits: c.bits >> shift, undefined: c.undefined >> shift}
		}
	}
	return cell{undefined: 0xff} // padding
}

func (w *warp) storePart(o *Op, lane uint8, obj *object, offset uint64, p *part, c cell) {
	if c.undefined != 0 && (obj.Storage == failure.Buffer || obj.Storage == failure.Variable) {
		if c.tag.isOverflow() {
			w.usePoison(lane, o, c.tag)
			c.undefined, c.tag = 0, 0
		} else if w.isResult(o.in, p, c) {
			w.failUndefined(lane, o, c.tag)
			return
		}
	}
	if a := o.access; a.polls && !a.updates {
		w.core.logWrite(obj, offset, p, nil, c.bits, 0)
	}
	w.core.write(obj, offset+p.offset+uint64(lane)*obj.stride, p.size(), c)
}

// write is object.write for a running thread.
func (c *core) write(obj *object, at, n uint64, value cell) {
	if c.digests(obj) {
		c.noteChange(obj.base+at, obj.read(at, n).bits, value.bits&arith.LowBits(uint8(8*n)))
	}
	obj.write(at, n, value)
}

func execLoad(w *warp, o *Op) {
	a := o.access
	if w.loadQuietly(o) {
		return
	}
	w.polled = w.polled || a.polls
	b := w.checkBulk(o)
	for i := 0; i < len(a.parts) && len(b.lanes) > 0; i++ {
		if p := &a.parts[i]; !w.loadBulk(&b, p, a.regs) {
			for _, l := range b.lanes {
				w.loadPart(o, l, b.object, w.core.offsets[l]-uint64(l)*b.object.stride, p, a.regs)
			}
		}
	}
	for _, l := range w.lanes[len(b.lanes):] {
		obj, offset := w.check(o, l, o.a, o.b, a)
		if obj == nil {
			w.readZeros(l, a.regs)
			continue
		}
		for i := range a.parts {
			w.loadPart(o, l, obj, offset, &a.parts[i], a.regs)
		}
	}
}

// readZeros gives a result to a bad access that is ignored.
func (w *warp) readZeros(lane uint8, regs []Reg) {
	for _, r := range regs {
		w.reg(r)[lane] = 0
		w.frame.setShadow(r, lane, shadow{})
	}
}

func execStore(w *warp, o *Op) {
	a := o.access
	if w.core.births != nil {
		w.suspectStoredNumbers(o)
	}
	var b bulk
	if !slices.ContainsFunc(a.regs, func(r Reg) bool { return w.frame.undefined[r]&w.mask != 0 }) { // which may fail a lane
		if w.storeOnce(o) {
			return
		}
		b = w.checkBulk(o)
	}
	for i := 0; i < len(a.parts) && len(b.lanes) > 0; i++ {
		if p := &a.parts[i]; !w.storeBulk(&b, p, a.regs) {
			for _, l := range b.lanes {
				w.storePart(o, l, b.object, w.core.offsets[l]-uint64(l)*b.object.stride, p, w.partCell(l, p, a.regs))
			}
		}
	}
	for _, l := range w.lanes[len(b.lanes):] {
		if obj, offset := w.check(o, l, o.a, o.b, a); obj != nil {
			for i := range a.parts {
				w.storePart(o, l, obj, offset, &a.parts[i], w.partCell(l, &a.parts[i], a.regs))
			}
		}
	}
}

// execAtomic has in its access the registers of three values: the old contents,
// which it sets, and the two further arguments of fn.
func execAtomic(w *warp, o *Op) {
	a := o.access
	n := len(a.regs) / 3
	w.polled = w.polled || a.awaits()
	for _, l := range w.lanes {
		obj, offset := w.check(o, l, o.a, o.b, a)
		if obj == nil {
			w.readZeros(l, a.regs[:n])
			continue
		}
		w.observeAccess(l, failure.Read, obj, offset, a.size)
		for i := range a.parts {
			p := &a.parts[i]
			w.loadPart(o, l, obj, offset, p, a.regs)
			old, x, y := w.partCell(l, p, a.regs), w.partCell(l, p, a.regs[n:]), w.partCell(l, p, a.regs[2*n:])
			w.core.logWrite(obj, offset, p, o.fn, x.bits, y.bits)
			next := cell{bits: o.fn(old.bits, x.bits, y.bits) & arith.LowBits(p.bits)}
			switch {
			case a.exchanges, old.undefined|x.undefined == 0 && next.bits == x.bits:
				next = x
			case old.undefined|x.undefined != 0:
				next.undefined, next.tag = arith.LowBits(p.bits), old.tag.or(x.tag)|computedTag
			}
			if next.bits != old.bits || next.undefined != old.undefined {
				w.core.noteWrite(obj)
				w.core.updates++
				w.storePart(o, l, obj, offset, p, next)
			}
		}
	}
}

// checkRange is check for the c bytes of a copy or fill.
func (w *warp) checkRange(o *Op, lane uint8, address, provenance Reg, kind failure.Access) (obj *object, at uint64) {
	size := w.reg(o.c)[lane]
	if !w.requireDefined(lane, o, o.c) || size == 0 {
		return nil, 0
	}
	align := o.access.align
	if kind == failure.Read {
		align = o.access.sourceAlign
	}
	obj, at = w.check(o, lane, address, provenance, &access{kind: kind, size: size, align: max(align, 1), byteAt: o.access.byteAt})
	if obj == nil {
		return nil, 0
	}
	w.core.steps += size / 256
	return obj, at + uint64(lane)*obj.stride
}

// execCopyMemory copies c bytes from the pointer in its access. It goes by
// aligned groups of four, each of which has a tag.
func execCopyMemory(w *warp, o *Op) {
	for _, l := range w.lanes {
		from, source := w.checkRange(o, l, o.access.regs[0], o.access.regs[1], failure.Read)
		if from == nil {
			continue
		}
		to, target := w.checkRange(o, l, o.a, o.b, failure.Write)
		if to == nil {
			continue
		}
		size, step := w.reg(o.c)[l], uint64(4)
		if (source|target|size)%4 != 0 {
			step = 1
		}
		for done := uint64(0); done < size; done += step {
			i := done
			if from == to && target > source {
				i = size - step - done
			}
			c := from.read(source+i, step)
			if step == 1 && c.undefined == 0 {
				c.tag = 0
			}
			w.core.write(to, target+i, step, c)
		}
	}
}

func copiedByte(w *warp, o *Op, lane uint8, i uint64) cell {
	address := w.reg(o.access.regs[0])[lane]
	from := w.core.objects[w.reg(o.access.regs[1])[lane]]
	if from == nil {
		from = w.objectAt(address, lane)
	}
	return from.read(address-from.base+uint64(lane)*from.stride+i, 1)
}

func filledByte(w *warp, o *Op, lane uint8, _ uint64) cell {
	return w.partCell(lane, &part{bits: 8}, o.access.regs)
}

// execFillMemory sets c bytes to the byte in its access.
func execFillMemory(w *warp, o *Op) {
	for _, l := range w.lanes {
		if obj, at := w.checkRange(o, l, o.a, o.b, failure.Write); obj != nil {
			value := filledByte(w, o, l, 0)
			for i := range w.reg(o.c)[l] {
				w.core.write(obj, at+i, 1, value)
			}
		}
	}
}
