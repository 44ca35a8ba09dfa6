package vm

import (
	"cmp"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// An alloca outside the entry block, or of variable size, adds a slot to the
// frame each time that it runs. Those slots follow the fixed ones in
// frame.slots, and have addresses of their own from dynamicStack up.
const dynamicStack = PrivateWindow + 1<<30

func isDynamic(alloca *ir.Instr) bool {
	if alloca.NumOperands() > 0 {
		if _, isConst := ir.ConstIndex(alloca.Operand(0)); !isConst {
			return true
		}
	}
	return alloca.Block != alloca.Block.Func.Blocks[0]
}

func (b *Builder) dynamicAlloca(identity failure.Object, name string) []Reg {
	count := b.Constant(1)
	if b.Instr.NumOperands() > 0 {
		count = b.scalars(b.Instr.Operand(0))[0]
	}
	elementSize := min(b.machine.layout.Size(b.Instr.Elem), maxFrameBytes+1)
	align := max(min(b.Instr.Options.Uint("align"), windowStart), WidestAccess)
	pointer := b.newRegs(2)
	b.emit(Op{exec: func(w *warp, o *Op) {
		for _, lane := range w.lanes {
			if !w.requireDefined(lane, o, count) {
				continue
			}
			offset, size := ir.AlignUp(w.stackTop(lane), align)-dynamicStack, elementSize*min(w.reg(count)[lane], maxFrameBytes+1)
			obj := w.dynamicSlot(stackSlot{identity: identity, name: name, offset: offset, size: size})
			obj.live |= 1 << lane
			obj.forget(uint64(lane)*obj.stride, size)
			w.observeAccess(lane, failure.Write, obj, 0, size)
			w.reg(pointer[0])[lane], w.reg(pointer[1])[lane] = obj.base, obj.id
		}
	}})
	return pointer
}

func (f *frame) dynamicSlots() []*object { return f.slots[len(f.fn.slots):] }

// stackTop returns the first address above a lane's dynamic slots.
func (w *warp) stackTop(lane uint8) uint64 {
	top := uint64(dynamicStack)
	for f := w.frame; f != nil; f = f.caller {
		for _, obj := range f.dynamicSlots() {
			if obj.live.Has(lane) {
				top = max(top, obj.base+obj.size+1)
			}
		}
		w.core.steps += uint64(len(f.slots)) / 32
	}
	return top
}

// dynamicSlot returns the frame's object for a slot. The lanes that ask for
// the same size at the same address share one, as do the trips of a loop.
func (w *warp) dynamicSlot(slot stackSlot) *object {
	if slot.offset+slot.size > maxFrameBytes {
		GiveUp("a thread needs more than the emulator's limit of %d KiB of stack", maxFrameBytes>>10)
	}
	f, base := w.frame, dynamicStack+slot.offset
	for _, obj := range slices.Backward(f.dynamicSlots()) {
		if obj.base == base && obj.size == slot.size && obj.Object == slot.identity {
			return obj
		}
	}
	obj := w.core.newSlot(&slot)
	obj.base, f.slots = base, append(f.slots, obj)
	return obj
}

// StackSave lowers llvm.stacksave.
func (b *Builder) StackSave() []Reg {
	top := b.PerThread(func(t Thread) uint64 { return t.warp.stackTop(t.Lane) })
	return append(top, b.Constant(unknownProvenance))
}

// StackRestore lowers llvm.stackrestore.
func (b *Builder) StackRestore() []Reg {
	b.emit(Op{a: b.PointerArg(0)[0], exec: func(w *warp, o *Op) {
		for _, obj := range w.frame.dynamicSlots() {
			for _, lane := range w.lanes {
				if obj.base >= w.reg(o.a)[lane] {
					obj.live &^= 1 << lane
				}
			}
		}
	}})
	return nil
}

// StartLifetime lowers llvm.lifetime.start, whose last argument is the pointer.
func (b *Builder) StartLifetime() []Reg {
	b.emit(Op{exec: execLifetimeStart, b: b.PointerArg(max(b.Instr.NumArgs()-1, 0))[1]})
	return nil
}

// StartVariadic lowers llvm.va_start.
func (b *Builder) StartVariadic() []Reg {
	if b.fn.variadic == nil {
		GiveUp("%s calls va_start, and is not variadic", b.fn.ir.Name)
	}
	b.Store(b.PointerArg(0), ir.Pointer(0), WidestAccess, b.fn.variadic)
	return nil
}

// packVariadic stores a call's variable arguments in a stack slot, as both
// targets do, and returns the pointer to it. It returns nil for another call.
func (b *Builder) packVariadic() []Reg {
	in := b.Instr
	if in.Elem == nil || in.Elem.Kind != ir.FuncType || !in.Elem.Variadic {
		return nil
	}
	var offsets []uint64
	var size uint64
	first := len(in.Elem.Fields)
	for i := first; i < in.NumArgs(); i++ {
		if in.ArgAttrs(i).ByValue() != nil {
			Unsupported("a byval or byref argument among variable ones")
		}
		offset := ir.AlignUp(size, cmp.Or(b.machine.target.VariadicAlign, b.machine.layout.Align(in.Arg(i).Type())))
		offsets, size = append(offsets, offset), offset+b.machine.layout.Size(in.Arg(i).Type())
	}
	pointer := b.stackSlot(failure.Object{Storage: failure.Private, Origin: in.Origin}, "...", size, WidestAccess)
	for i, offset := range offsets {
		b.Store(b.Displaced(pointer, offset), in.Arg(first+i).Type(), 1, b.Value(in.Arg(first+i)))
	}
	return pointer
}

// passArguments copies the arguments of some lanes into the callee's frame.
func (w *warp) passArguments(f *frame, site *callSite, lanes LaneMask) {
	callee := f.fn
	f.hasKernelArgs = false
	pass := func(params, args []Reg) {
		for i, r := range params {
			var from Reg // which as a provenance is the unknown one
			if i < len(args) {
				from = args[i]
			}
			copyRegister(f, r, w.frame, from, lanes)
		}
	}
	for i, regs := range callee.params {
		if i >= len(site.args) || len(site.args[i]) != len(regs) && !passesAsAddress(callee.ir.Params[i].Type(), site.args[i]) {
			GiveUp("the arguments of this call do not fit %s", callee.ir.Name)
		}
		pass(regs, site.args[i])
	}
	pass(callee.variadic, site.variadic)
}

// passesAsAddress reports whether a pointer may stand for an i64 parameter, or
// the reverse. The OpenMP runtime calls every outlined region with pointers.
func passesAsAddress(param *ir.Type, arg []Reg) bool {
	return param.Kind == ir.IntType && param.Bits == 64 && len(arg) == 2 || param.Kind == ir.PointerType && len(arg) == 1
}

// outgrowsStack reports whether one more call of a function surely passes the launch's
// limit. A driver makes room for what does not recurse, and only ptxas knows how much
// it spills, so this counts just the function's own variables and return addresses.
func (w *warp) outgrowsStack(fn *function) bool {
	const returnAddress = 8
	limit := w.core.machine.launch.StackBytes
	if limit == 0 || uint64(w.frame.depth+1)*(fn.stackSize+returnAddress) <= limit {
		return false
	}
	var used uint64
	for f := w.frame; f != nil; f = f.caller {
		if f.fn != fn {
			continue
		}
		used += returnAddress
		for _, slot := range fn.slots {
			used += slot.size
		}
	}
	return used > limit
}
