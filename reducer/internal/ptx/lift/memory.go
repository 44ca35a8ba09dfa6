package lift

import (
	"fmt"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ptx"
)

func (f *function) pointerTo(l *local) value {
	if l.pointer == "" {
		l.pointer = f.allocate(fmt.Sprintf("[%d x i8], align %d", l.Size(), l.Alignment()))
	}
	return value{typ: generic, text: l.pointer}
}

// addressConversion lifts cvta, which changes only a shared address.
func (f *function) addressConversion() {
	space, toWindow, t := f.unread.TakeSpace(), f.unread.Take("to") != "", f.takeType()
	f.require(space != "" && t.Bits == 64)
	switch from := f.operand(1); {
	case space != ptx.Shared:
		f.result(f.readAs(from, t, generic))
	case toWindow:
		f.result(f.cast("addrspacecast", f.readAs(from, t, generic), shared))
	default:
		f.result(f.cast("addrspacecast", f.readAs(from, t, shared), generic))
	}
}

// address returns the pointer for an operand such as [%rd1+8].
func (f *function) address(o ptx.Operand, space ptx.Space) value {
	f.require(o.Kind == ptx.Address && len(o.Elements) == 1)
	base, wanted := o.Elements[0], generic
	if space == ptx.Shared {
		wanted = shared
	}
	if base.IsNumber() {
		return constant(wanted, base.Value)
	}
	offset := constant(i64, base.Value)
	base.Value = 0
	pointer := f.natural(base)
	switch {
	case pointer.typ == shared && space == "" && f.registerOf(base) == nil: // a variable's name is converted by itself
		pointer = f.cast("addrspacecast", pointer, generic)
	case space == ptx.Local && pointer.bits == 32:
		wanted = typ{kind: ir.PointerType, bits: 64, space: gpu.PrivateSpace}
	}
	if pointer.kind != ir.PointerType && offset.number != 0 { // the sum may wrap, or lie in another object
		pointer = f.binary("add", f.as(pointer, integer(pointer.bits)), constant(integer(pointer.bits), offset.number))
		return f.as(pointer, wanted)
	}
	return f.displaced(f.as(pointer, wanted), offset)
}

// isParameter reports whether an address names a parameter that is kept as a register.
func (st step) isParameter(address ptx.Operand) bool {
	if address.Kind != ptx.Address || len(address.Elements) != 1 {
		return false
	}
	r := st.registerOf(address.Elements[0])
	return r != nil && r.isParameter
}

// A transfer is what a load or store moves.
type transfer struct {
	space     ptx.Space
	t         ptx.Type
	registers []ptx.Operand
	volatile  string
}

func (f *function) takeTransfer(registers ptx.Operand) transfer {
	f.unread.DropCacheHints()
	f.unread.Take("v2", "v4", "v8")
	tr := transfer{space: f.unread.TakeSpace(), t: f.takeType(), registers: registers.Members()}
	if f.unread.Take("volatile") != "" {
		tr.volatile = "volatile "
	}
	count := len(tr.registers)
	f.require(tr.t.Kind != ptx.Predicate && count&(count-1) == 0)
	return tr
}

// element returns the type in memory: that of the registers, if they agree.
func (f *function) element(tr transfer) typ {
	t := f.carrier(tr.registers[0], tr.t)
	if t == shared || slices.ContainsFunc(tr.registers, func(o ptx.Operand) bool { return f.carrier(o, tr.t) != t }) {
		return typeOf(tr.t)
	}
	return t
}

// pieces splits an access to a struct parameter, whose fields may be pointers beside numbers.
func (f *function) pieces(tr transfer, pointer value, access func(transfer, value)) {
	if tr.space != ptx.Param {
		access(tr, pointer)
		return
	}
	for i, register := range tr.registers {
		one := transfer{t: tr.t, registers: []ptx.Operand{register}}
		access(one, f.displaced(pointer, constant(i64, uint64(i)*tr.t.Size())))
	}
}

func (f *function) load() {
	tr, address := f.takeTransfer(f.operand(0)), f.operand(1)
	if tr.space == ptx.Param && f.isParameter(address) {
		f.loadParameter(tr, address.Elements[0])
		return
	}
	f.pieces(tr, f.address(address, tr.space), func(tr transfer, pointer value) {
		element, count, signed := f.element(tr), len(tr.registers), tr.t.Kind == ptx.Signed
		align := uint64(count) * tr.t.Size()
		if count == 1 {
			f.write(tr.registers[0], f.compute(element, "load %s%s, %s, align %d", tr.volatile, element, pointer, align), signed)
			return
		}
		vector := fmt.Sprintf("<%d x %s>", count, element)
		loaded := f.define("load %s%s, %s, align %d", tr.volatile, vector, pointer, align)
		for i, register := range tr.registers {
			f.write(register, f.compute(element, "extractelement %s %s, i32 %d", vector, loaded, i), signed)
		}
	})
}

func (f *function) loadParameter(tr transfer, name ptx.Operand) {
	r := f.registerOf(name)
	for i, register := range tr.registers {
		v, firstBit := f.get(r), 8*name.Value+uint64(i*tr.t.Width())
		f.require(firstBit+uint64(tr.t.Width()) <= uint64(r.width))
		if firstBit > 0 {
			v = f.binary("lshr", f.as(v, integer(r.width)), constant(integer(r.width), firstBit))
		}
		if tr.t.Width() < r.width {
			v = f.as(v, typeOf(tr.t))
		}
		f.write(register, v, tr.t.Kind == ptx.Signed)
	}
}

func (f *function) store() {
	tr, address := f.takeTransfer(f.operand(1)), f.operand(0)
	if tr.space == ptx.Param && f.isParameter(address) {
		f.require(len(tr.registers) == 1 && address.Elements[0].Value == 0)
		f.set(f.registerOf(address.Elements[0]), f.readAs(tr.registers[0], tr.t, f.carrier(tr.registers[0], tr.t)))
		return
	}
	f.pieces(tr, f.address(address, tr.space), func(tr transfer, pointer value) {
		element, count := f.element(tr), len(tr.registers)
		align := uint64(count) * tr.t.Size()
		if count == 1 {
			f.emit("store %s%s, %s, align %d", tr.volatile, f.readAs(tr.registers[0], tr.t, element), pointer, align)
			return
		}
		vector, filled := fmt.Sprintf("<%d x %s>", count, element), "zeroinitializer"
		for i, register := range tr.registers {
			filled = f.define("insertelement %s %s, %s, i32 %d", vector, filled, f.readAs(register, tr.t, element), i)
		}
		f.emit("store %s%s %s, %s, align %d", tr.volatile, vector, filled, pointer, align)
	})
}

// atomic lifts atom, and red, which has no result, where they are relaxed and reach the whole device.
func (f *function) atomic() {
	f.unread.Take("relaxed")
	f.unread.Take("gpu")
	space, t := f.unread.TakeSpace(), f.takeType()
	operation := f.unread.Take("add", "and", "or", "xor", "exch", "min", "max", "cas")
	f.require(t.IsInteger() && t.Bits >= 16 && t.Bits <= 64 && operation != "" || isNative(t) && operation == "add")
	first := len(f.Results())
	pointer, x := f.address(f.operand(first), space), f.source(first+1, t)
	switch {
	case isNative(t):
		operation = "fadd"
	case operation == "exch":
		operation = "xchg"
	case t.Kind != ptx.Signed && (operation == "min" || operation == "max"):
		operation = "u" + operation
	}
	var old value
	if operation == "cas" {
		pair := f.define(`cmpxchg %s, %s, %s syncscope("device") monotonic monotonic, align %d`, pointer, x, f.source(first+2, t), t.Size())
		old = f.compute(x.typ, "extractvalue { %s, i1 } %s, 0", x.typ, pair)
	} else {
		old = f.compute(x.typ, `atomicrmw %s %s, %s syncscope("device") monotonic, align %d`, operation, pointer, x, t.Size())
	}
	if first > 0 {
		f.result(old)
	}
}
