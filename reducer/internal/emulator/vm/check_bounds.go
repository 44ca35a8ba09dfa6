package vm

import (
	"cmp"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// check decides whether a lane may make an access through a pointer. It returns
// the object and the offset into it, or fails the lane and returns nil.
//
// The bounds are those of the object that the pointer was derived from, so an
// access that lands inside a neighbour still fails.
func (w *warp) check(o *Op, lane uint8, addressReg, provenanceReg Reg, a *access) (*object, uint64) {
	return w.checkAt(o, lane, Pointer{w.reg(addressReg)[lane], w.reg(provenanceReg)[lane]}, w.frame.shadow(addressReg, lane), a)
}

func (w *warp) checkAt(o *Op, lane uint8, p Pointer, undefined shadow, a *access) (*object, uint64) {
	if undefined.bits != 0 && !undefined.source.isOverflow() {
		w.failUndefined(lane, o, undefined.source)
		return nil, 0
	}
	address, provenance := p.Address, p.Provenance
	obj := w.core.objects[provenance]
	if obj == nil {
		obj = w.objectAt(address, lane)
	}
	kind := failure.OutOfBounds
	switch {
	case obj == nil && address >= ir.AlignUp(w.frame.stack+w.frame.fn.stackSize, windowStart) && address < w.frame.calleesEnd:
		kind = failure.UseAfterReturn // by a pointer that has been an integer
	case obj == nil:
		if address+nullPage < 2*nullPage || provenance == nullProvenance && address < 1<<32 {
			kind = failure.NullPointer
		}
	case obj.unknown != "":
		GiveUp("%s", obj.unknown)
	case obj.dropsWrites && a.kind == failure.Write:
		return nil, 0
	case obj.state == launch.OnHost:
		kind = failure.HostPointer
	case obj.state == launch.Freed, obj.live == 0 && obj.isFromMalloc():
		kind = failure.UseAfterFree
	case !obj.live.Has(lane):
		kind = failure.UseAfterReturn
	case address-obj.base > obj.size || a.size > obj.size-(address-obj.base):
	case obj.readOnly && a.kind == failure.Write:
		kind = failure.ReadOnly
	case a.needsSharedOrGlobal && obj.Storage == failure.Private:
		kind = failure.LocalAtomic
	case address&(a.align-1) != 0 && !w.toleratesMisalignment(o, lane, obj, address, a):
		kind = failure.Misaligned
	default:
		if undefined.bits != 0 {
			w.usePoison(lane, o, undefined.source)
		}
		w.observeAccess(lane, a.kind, obj, address-obj.base, a.size)
		w.core.noteAccess(obj, a)
		if obj.stride == 0 {
			w.track(o, lane, obj, address-obj.base, a)
		} else if a.consultsSlot(obj) {
			obj.consultedWords |= wordBits(address-obj.base, a.size)
		}
		return obj, address - obj.base
	}
	f := w.badAccess(kind, o, lane, obj, address, a)
	f.Cause = w.causeOf(lane, undefined.source)
	if !w.failed.Has(lane) && !w.core.machine.isIgnored(f) { // or else it reads zeros, or writes nothing
		w.stop(lane, o.in, f)
	}
	return nil, 0
}

func (w *warp) badAccess(kind failure.Kind, o *Op, lane uint8, obj *object, address uint64, a *access) *failure.Failure {
	f := &failure.Failure{Kind: kind, Access: a.kind, Size: a.size, Align: a.align, Address: address, Offset: int64(address)}
	if obj != nil {
		obj.describe(f, address)
		f.Other = w.core.freedBy[obj]
	}
	return w.located(f, lane, o.in)
}

// toleratesMisalignment reports whether the target, or a rule, lets an access go ahead.
func (w *warp) toleratesMisalignment(o *Op, lane uint8, obj *object, address uint64, a *access) bool {
	m := w.core.machine
	if !m.target.ToleratesMisalignment || a.updates || address >= SharedWindow {
		return m.isIgnored(w.badAccess(failure.Misaligned, o, lane, obj, address, a))
	}
	if m.doubts && w.core.isFirstSuspicion(o.in) {
		f := w.badAccess(failure.Misaligned, o, lane, obj, address, a)
		f.Doubt = failure.Tolerated
		w.core.suspect(f)
	}
	return true
}

// describe says in f where an address lies relative to the object.
func (obj *object) describe(f *failure.Failure, address uint64) {
	f.Object, f.ObjectName, f.ObjectSize = obj.Object, obj.name, obj.size
	f.Address, f.Offset = address, int64(address-obj.base)
}

// objectAt returns the object that a lane finds at an address, or in global
// memory one that ends shortly before it, or nil.
func (w *warp) objectAt(address uint64, lane uint8) *object {
	switch address &^ arith.LowBits(32) {
	case SharedWindow:
		if obj := cmp.Or(w.core.sharedAt(address), w.core.remoteAt(address)); obj != nil {
			return obj
		}
		if len(w.core.machine.shared) == 1 { // so there is only one layout
			return w.core.objects[w.core.machine.shared[0].id]
		}
		GiveUp("a pointer made from an integer reaches shared memory outside any variable, whose layout only the compiler knows")
	case PrivateWindow:
		for f := w.frame; f != nil; f = f.caller {
			for _, slot := range f.slots {
				if slot != nil && slot.live.Has(lane) && address-slot.base <= slot.size {
					return slot
				}
			}
		}
	default:
		if obj := w.core.machine.flatAt(address); obj != nil {
			return obj
		}
		return w.core.heapBlockAt(address)
	}
	return nil
}

func (c *core) sharedAt(address uint64) *object {
	if i, inside := find(c.machine.shared, address); inside {
		return c.objects[c.machine.shared[i].id]
	}
	return nil
}
