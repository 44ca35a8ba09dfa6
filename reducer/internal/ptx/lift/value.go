package lift

import (
	"fmt"
	"math"
	"strconv"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ptx"
)

// A typ is an IR type that a register can have.
type typ struct {
	kind  ir.TypeKind
	bits  int
	space int
}

var (
	i1, i32, i64 = integer(1), integer(32), integer(64)
	generic      = typ{kind: ir.PointerType, bits: 64}
	shared       = typ{kind: ir.PointerType, bits: 64, space: gpu.SharedSpace}
	void         = typ{kind: ir.VoidType}
)

func integer(bits int) typ { return typ{kind: ir.IntType, bits: bits} }

// isNative reports whether t is f32 or f64. The narrower formats stay bits.
func isNative(t ptx.Type) bool { return t.Kind == ptx.Float && t.Bits >= 32 }

func typeOf(t ptx.Type) typ {
	if isNative(t) {
		return typ{kind: ir.FloatType, bits: t.Width()}
	}
	return integer(t.Width())
}

func (t typ) String() string {
	switch {
	case t == void:
		return "void"
	case t == generic:
		return "ptr"
	case t.kind == ir.PointerType:
		return fmt.Sprintf("ptr addrspace(%d)", t.space)
	case t.kind == ir.IntType:
		return "i" + strconv.Itoa(t.bits)
	case t.bits == 32:
		return "float"
	}
	return "double"
}

// suffix returns the type as the name of an intrinsic has it.
func (t typ) suffix() string {
	if t.kind == ir.FloatType {
		return "f" + strconv.Itoa(t.bits)
	}
	return t.String()
}

func (r *register) typ() typ {
	switch {
	case r.content == genericPointer:
		return generic
	case r.content == sharedPointer:
		return shared
	case r.isFloat:
		return typ{kind: ir.FloatType, bits: r.width}
	}
	return integer(r.width)
}

// A value is an operand of the IR.
type value struct {
	typ
	text    string
	isConst bool
	number  uint64 // the bits of a constant
}

// String returns the value after its type.
func (v value) String() string { return v.typ.String() + " " + v.text }

func constant(t typ, bits uint64) value {
	unused := max(64-t.bits, 0)
	v := value{typ: t, isConst: true, number: bits << unused >> unused}
	switch {
	case t == i1:
		v.text = strconv.FormatBool(v.number == 1)
	case t.kind == ir.IntType:
		v.text = strconv.FormatInt(int64(bits<<unused)>>unused, 10)
	case t.kind == ir.FloatType:
		v.text = floatText(t, v.number)
	case bits == 0:
		v.text = "null"
	default:
		v.text = fmt.Sprintf("inttoptr (i64 %d to %s)", int64(bits), t)
	}
	return v
}

// floatText spells a float as the double of the same value: in decimal, if that is short and exact.
func floatText(t typ, bits uint64) string {
	if t.bits == 32 {
		single := math.Float32frombits(uint32(bits))
		if single != single { // a conversion would change a signalling NaN
			return fmt.Sprintf("0x%016X", bits>>31<<63|0x7ff<<52|bits&(1<<23-1)<<29)
		}
		bits = math.Float64bits(float64(single))
	}
	x := math.Float64frombits(bits)
	short := strconv.FormatFloat(x, 'e', 6, 64)
	if again, _ := strconv.ParseFloat(short, 64); again == x && !math.IsInf(x, 0) {
		return short
	}
	return fmt.Sprintf("0x%016X", bits)
}

// as returns the same bits in another type. It cuts them, or fills up with zeros.
func (f *function) as(v value, t typ) value {
	switch {
	case v.typ == t:
		return v
	case v.isConst:
		return constant(t, v.number)
	case v.kind == ir.PointerType && t.kind == ir.IntType:
		return f.cast("ptrtoint", v, t)
	case v.kind == ir.PointerType:
		return f.as(f.cast("ptrtoint", v, i64), t)
	case v.kind == ir.FloatType:
		return f.as(f.cast("bitcast", v, integer(v.bits)), t)
	case t.kind == ir.PointerType:
		return f.cast("inttoptr", v, t)
	case t.kind == ir.FloatType:
		return f.cast("bitcast", f.as(v, integer(t.bits)), t)
	case t.bits < v.bits:
		return f.cast("trunc", v, t)
	}
	return f.cast("zext", v, t)
}

// extended is as for an integer that may be signed.
func (f *function) extended(v value, signed bool, t typ) value {
	if !signed || v.kind != ir.IntType || v.bits >= t.bits {
		return f.as(v, t)
	}
	if v.isConst {
		return constant(t, uint64(int64(v.number<<(64-v.bits))>>(64-v.bits)))
	}
	return f.as(f.cast("sext", v, integer(t.bits)), t)
}

func (f *function) cast(op string, v value, t typ) value {
	return f.compute(t, "%s %s to %s", op, v, t)
}

func (f *function) binary(op string, a, b value) value {
	return f.compute(a.typ, "%s %s, %s", op, a, b.text)
}

func (f *function) compare(op string, a, b value) value {
	return f.compute(i1, "%s %s, %s", op, a, b.text)
}

func (f *function) choose(condition, then, otherwise value) value {
	return f.compute(then.typ, "select %s, %s, %s", condition, then, otherwise)
}

// displaced returns a pointer so many bytes further.
func (f *function) displaced(pointer, bytes value) value {
	if bytes.isConst && bytes.number == 0 {
		return pointer
	}
	return f.compute(pointer.typ, "getelementptr i8, %s, %s", pointer, bytes)
}

func (f *function) slotOf(r *register) string {
	if r.slot == "" {
		r.slot = f.allocate(r.typ().String())
	}
	return r.slot
}

func (f *function) get(r *register) value {
	return f.compute(r.typ(), "load %s, ptr %s", r.typ(), f.slotOf(r))
}

func (f *function) set(r *register, v value) {
	f.emit("store %s, ptr %s", f.as(v, r.typ()), f.slotOf(r))
}

// natural returns a name's value in the type that it has, with any offset added.
func (f *function) natural(o ptx.Operand) value {
	f.require(o.Kind == ptx.Name && !o.Minus)
	var v value
	switch m := f.scope.lookUp(o.Name); {
	case m.register != nil:
		f.require(o.Suffix == "")
		v = f.get(m.register)
	case m.local != nil:
		v = f.pointerTo(m.local)
	case m.symbol != nil:
		v = m.symbol.address()
	default:
		v = f.special(o)
	}
	switch {
	case o.Not:
		return f.binary("xor", f.as(v, i1), constant(i1, 1))
	case o.Value == 0:
		return v
	case v.kind == ir.PointerType:
		return f.displaced(v, constant(i64, o.Value))
	}
	return f.binary("add", f.as(v, integer(v.bits)), constant(integer(v.bits), o.Value))
}

// special reads a special register. The rarer ones are left to inline PTX.
func (f *function) special(o ptx.Operand) value {
	const prefix = "llvm.nvvm.read.ptx.sreg."
	switch o.Name {
	case "WARP_SZ":
		return constant(i32, 32)
	case "%laneid":
		return f.intrinsic(i32, prefix+"laneid")
	case "%tid", "%ntid", "%ctaid", "%nctaid":
		f.require(o.Suffix == "x" || o.Suffix == "y" || o.Suffix == "z")
		return f.intrinsic(i32, prefix+o.Name[1:]+"."+o.Suffix)
	}
	panic(notNative{})
}

// readAs returns an operand of an instruction of type t, in the IR type that is wanted.
func (f *function) readAs(o ptx.Operand, t ptx.Type, wanted typ) value {
	if o.IsNumber() {
		return constant(wanted, o.Bits(t))
	}
	return f.as(f.natural(o), wanted)
}

// source reads operand i.
func (f *function) source(i int, t ptx.Type) value { return f.readAs(f.operand(i), t, typeOf(t)) }

// carrier returns the type in which to move a register's bits, so that a pointer or float stays one.
func (f *function) carrier(o ptx.Operand, t ptx.Type) typ {
	if r := f.registerOf(o); r != nil && r.width == t.Width() {
		return r.typ()
	}
	return typeOf(t)
}

// write sets a register, which may be wider than the value.
func (f *function) write(o ptx.Operand, v value, signed bool) {
	if o.Kind == ptx.Name && o.Name == "_" {
		return
	}
	r := f.registerOf(o)
	f.require(r != nil && o.Suffix == "")
	if signed && v.bits < r.width {
		v = f.extended(v, true, integer(r.width))
	}
	f.set(r, v)
}

func (f *function) result(v value) { f.write(f.operand(0), v, false) }
