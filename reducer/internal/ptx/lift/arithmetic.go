package lift

import (
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ptx"
)

var (
	pred = ptx.Type{Kind: ptx.Predicate, Bits: 1, Count: 1}
	u32  = ptx.Type{Kind: ptx.Unsigned, Bits: 32, Count: 1}
	u64  = ptx.Type{Kind: ptx.Unsigned, Bits: 64, Count: 1}
)

// move also packs a vector into one register, and unpacks it.
func (f *function) move() {
	t := f.takeType()
	to, from := f.operand(0).Members(), f.operand(1).Members()
	if len(to) == 1 && len(from) == 1 {
		f.result(f.readAs(from[0], t, f.carrier(to[0], t)))
		return
	}
	pieces := max(len(to), len(from))
	f.require(min(len(to), len(from)) == 1 && t.Width()%pieces == 0)
	whole, piece := integer(t.Width()), ptx.Type{Kind: ptx.Untyped, Bits: uint8(t.Width() / pieces), Count: 1}
	shifted := func(op string, v value, i int) value {
		if i == 0 {
			return v
		}
		return f.binary(op, v, constant(whole, uint64(i*piece.Width())))
	}
	if len(from) == 1 {
		packed := f.readAs(from[0], t, whole)
		for i, o := range to {
			f.write(o, f.as(shifted("lshr", packed, i), typeOf(piece)), false)
		}
		return
	}
	packed := f.as(f.readAs(from[0], piece, typeOf(piece)), whole)
	for i := 1; i < pieces; i++ {
		packed = f.binary("or", packed, shifted("shl", f.as(f.readAs(from[i], piece, typeOf(piece)), whole), i))
	}
	f.result(packed)
}

func (f *function) arithmetic() {
	t := f.takeType()
	if isNative(t) {
		f.result(f.floatResult(t))
		return
	}
	f.require(t.IsInteger() || t.Kind == ptx.Predicate)
	f.result(f.integerResult(t))
}

// signOf returns the letter that LLVM's names begin with.
func signOf(t ptx.Type) string {
	if t.Kind == ptx.Signed {
		return "s"
	}
	return "u"
}

func (f *function) integerResult(t ptx.Type) value {
	own := typeOf(t)
	switch f.Opcode {
	case "add", "addc", "sub", "subc":
		return f.addition(t)
	case "mul":
		return f.product(t)
	case "mad", "madc":
		product := f.product(t)
		return f.sum(product, f.operand(3), ptx.Type{Kind: t.Kind, Bits: uint8(product.bits), Count: 1})
	case "and", "or", "xor":
		return f.binary(f.Opcode, f.source(1, t), f.source(2, t))
	case "div", "rem":
		return f.binary(signOf(t)+f.Opcode, f.source(1, t), f.source(2, t))
	case "min", "max":
		return f.intrinsic(own, "llvm."+signOf(t)+f.Opcode+"."+own.suffix(), f.source(1, t), f.source(2, t))
	case "not":
		return f.binary("xor", f.source(1, t), constant(own, ^uint64(0)))
	case "neg":
		return f.binary("sub", constant(own, 0), f.source(1, t))
	case "shl", "shr":
		return f.shift(t)
	case "abs":
		return f.intrinsic(own, "llvm.abs."+own.suffix(), f.source(1, t), constant(i1, 0))
	case "clz":
		return f.intrinsic(own, "llvm.ctlz."+own.suffix(), f.source(1, t), constant(i1, 0))
	case "popc":
		return f.intrinsic(own, "llvm.ctpop."+own.suffix(), f.source(1, t))
	case "brev":
		return f.intrinsic(own, "llvm.bitreverse."+own.suffix(), f.source(1, t))
	}
	panic(notNative{})
}

// isBase reports whether an operand is the pointer that the result is an offset from.
func (f *function) isBase(o ptx.Operand) bool {
	to := f.registerOf(f.operand(0))
	return to != nil && to.content.isPointer() && source(f.step, o).content == to.content
}

func (f *function) addition(t ptx.Type) value {
	a, b := f.operand(1), f.operand(2)
	switch {
	case len(f.unread) > 0 || !f.isBase(a):
	case f.Opcode == "add":
		return f.sum(f.source(2, t), a, t)
	case f.Opcode == "sub":
		return f.displaced(f.natural(a), f.binary("sub", constant(typeOf(t), 0), f.source(2, t)))
	}
	return f.sum(f.source(1, t), b, t)
}

// sum adds an operand to a, or subtracts it, with the carry that addc takes and .cc leaves.
func (f *function) sum(a value, second ptx.Operand, t ptx.Type) value {
	takesCarry, leavesCarry := strings.HasSuffix(f.Opcode, "c"), f.unread.Take("cc") != ""
	op := "add"
	if strings.HasPrefix(f.Opcode, "sub") {
		op = "sub"
	} else if !takesCarry && !leavesCarry && f.isBase(second) {
		return f.displaced(f.natural(second), a)
	}
	terms := []value{f.readAs(second, t, a.typ)}
	if takesCarry {
		terms = append(terms, f.as(f.get(&f.carry), a.typ))
	}
	var carry value
	for i, term := range terms {
		result := f.binary(op, a, term)
		if leavesCarry {
			wrapped := f.compare(map[string]string{"add": "icmp ult", "sub": "icmp ugt"}[op], result, a)
			if i > 0 {
				wrapped = f.binary("or", carry, wrapped)
			}
			carry = wrapped
		}
		a = result
	}
	if leavesCarry {
		f.set(&f.carry, carry)
	}
	return a
}

// product returns the half of a product that the modifier names, or all of it.
func (f *function) product(t ptx.Type) value {
	a, b, half := f.source(1, t), f.source(2, t), f.unread.Take("lo", "hi", "wide")
	f.require(half != "" && t.Bits <= 64)
	if half == "lo" {
		return f.binary("mul", a, b)
	}
	if half == "hi" && t.Bits == 64 {
		return f.intrinsic(i64, "llvm.nvvm.mulhi."+strings.TrimPrefix(signOf(t), "s")+"ll", a, b)
	}
	wide, signed := integer(2*a.bits), t.Kind == ptx.Signed
	product := f.binary("mul", f.extended(a, signed, wide), f.extended(b, signed, wide))
	if half == "wide" {
		return product
	}
	return f.as(f.binary("lshr", product, constant(wide, uint64(a.bits))), a.typ)
}

// shift follows PTX, where a count beyond the width shifts everything out.
func (f *function) shift(t ptx.Type) value {
	x, count, op := f.source(1, t), f.source(2, u32), "shl"
	if f.Opcode == "shr" {
		op = map[string]string{"s": "ashr", "u": "lshr"}[signOf(t)]
	}
	most := constant(i32, uint64(x.bits-1))
	switch {
	case count.isConst && count.number <= most.number:
		return f.binary(op, x, f.as(count, x.typ))
	case op == "ashr":
		return f.binary(op, x, f.as(f.intrinsic(i32, "llvm.umin.i32", count, most), x.typ))
	}
	return f.choose(f.compare("icmp ule", count, most), f.binary(op, x, f.as(count, x.typ)), constant(x.typ, 0))
}

// floatResult lifts what rounds to nearest and keeps subnormals.
func (f *function) floatResult(t ptx.Type) value {
	own, rounds := typeOf(t), f.unread.Take("rn") != ""
	call := func(name string, arguments int) value {
		f.require(len(f.Operands) == 1+arguments)
		var args []value
		for i := range arguments {
			args = append(args, f.source(1+i, t))
		}
		return f.intrinsic(own, "llvm."+name+"."+own.suffix(), args...)
	}
	switch f.Opcode {
	case "add", "sub", "mul":
		if !rounds { // ptxas may then fuse it
			return f.binary("f"+f.Opcode+" contract", f.source(1, t), f.source(2, t))
		}
		return f.binary("f"+f.Opcode, f.source(1, t), f.source(2, t))
	case "div":
		return f.binary("fdiv", f.source(1, t), f.source(2, t))
	case "rcp":
		return f.binary("fdiv", f.readAs(ptx.Operand{Kind: ptx.Integer, Value: 1}, t, own), f.source(1, t))
	case "neg":
		return f.compute(own, "fneg %s", f.source(1, t))
	case "fma", "mad":
		return call("fma", 3)
	case "min", "max":
		return call(f.Opcode+"num", 2)
	case "abs":
		return call("fabs", 1)
	case "sqrt":
		return call("sqrt", 1)
	}
	panic(notNative{})
}

func (f *function) comparison() {
	t := f.takeType()
	f.require(isNative(t) || t.IsInteger())
	predicate, known := f.unread.TakeComparison(t)
	f.require(known)
	op := "icmp "
	if isNative(t) {
		op = "fcmp "
	}
	holds := f.compare(op+predicate, f.source(1, t), f.source(2, t))
	results := f.operand(0).Members()
	answers := []value{holds, f.binary("xor", holds, constant(i1, 1))}
	f.require(len(results) <= len(answers))
	if combine := f.unread.Take("and", "or", "xor"); combine != "" {
		other := f.source(3, pred)
		answers = []value{f.binary(combine, answers[0], other), f.binary(combine, answers[1], other)}
	}
	for i, result := range results {
		f.write(result, answers[i], false)
	}
}

// conversion lifts the forms of cvt that LLVM defines for every input as PTX does.
func (f *function) conversion() {
	to, from := f.takeType(), f.takeType()
	f.require(len(f.Operands) == 2)
	if f.isBase(f.operand(1)) && min(to.Bits, from.Bits) >= 32 { // a shared address, in another width
		f.result(f.natural(f.operand(1)))
		return
	}
	x, wanted := f.source(1, from), typeOf(to)
	switch rounding := f.unread.Take("rn", "rzi"); {
	case from.IsInteger() && to.IsInteger():
		x = f.extended(x, from.Kind == ptx.Signed, wanted)
	case from.IsInteger() && isNative(to) && rounding == "rn":
		x = f.cast(signOf(from)+"itofp", x, wanted)
	case x.kind != ir.FloatType:
		panic(notNative{})
	case to.IsInteger() && rounding == "rzi" && x.bits == 32 && to.Bits == 32: // in other widths a NaN does not give 0
		x = f.intrinsic(wanted, "llvm.fpto"+signOf(to)+"i.sat.i32.f32", x)
	case isNative(to) && rounding == "" && to.Bits > from.Bits:
		x = f.cast("fpext", x, wanted)
	case isNative(to) && rounding == "rn" && to.Bits < from.Bits:
		x = f.cast("fptrunc", x, wanted)
	default:
		panic(notNative{})
	}
	f.write(f.operand(0), x, to.Kind == ptx.Signed)
}
