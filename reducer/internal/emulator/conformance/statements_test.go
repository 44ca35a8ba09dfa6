package conformance

import (
	"fmt"
	"strings"
)

func (g *generator) integerArithmetic() value {
	k := g.integerKind()
	opcode := oneOf(g, "add", "sub", "mul", "and", "or", "xor", "shl", "lshr", "ashr", "udiv", "urem", "sdiv", "srem")
	divides := strings.HasSuffix(opcode, "div") || strings.HasSuffix(opcode, "rem")
	if divides && k.bits > 64 { // lli cannot divide vectors of these
		k.n = 0
	}
	a, b := g.operand(k), g.operand(k)
	switch {
	case k.bits == 1 && divides:
		opcode = "xor"
	case strings.Contains(opcode, "sh") && g.IntN(2) == 0:
		b = k.constant(g.IntN(k.bits))
	case strings.Contains(opcode, "sh"):
		b = g.resize(g.binary("urem", g.operand(k.integer(32)), k.integer(32).constant(k.bits)), k.bits)
	case divides: // by neither 0 nor -1
		b = g.binary("ashr", b, k.constant(g.IntN(k.bits)))
		b = g.choose(g.compare("icmp ult", g.binary("add", b, k.constant(1)), k.constant(2)), k.constant(3), b)
	}
	return g.binary(opcode, a, b)
}

func (g *generator) integerIntrinsic() value {
	k := g.integerKind()
	if k.bits = max(k.bits, 7); k.bits > 64 {
		k.n = 0
	}
	a, b, suffix := g.operand(k), g.operand(k), "."+k.suffix()
	switch g.IntN(6) {
	case 0:
		return g.call(k, oneOf(g, "abs", "ctlz", "cttz")+suffix, a, i1.constant(false))
	case 1:
		if k.bits%16 == 0 && g.IntN(2) == 0 {
			return g.call(k, "bswap"+suffix, a)
		}
		return g.call(k, oneOf(g, "ctpop", "bitreverse")+suffix, a)
	case 2:
		if k.bits > 128 || k.bits > 64 && g.noLibrary { // too wide for lli, or for llc
			return a
		}
		return g.call(k, oneOf(g, "fshl", "fshr")+suffix, a, b, g.operand(k))
	case 3:
		pair := fmt.Sprintf("{%s, %s}", k, k.integer(1))
		result := g.named("%s", g.callText(pair, oneOf(g, "s", "u")+oneOf(g, "add", "sub", "mul")+".with.overflow"+suffix, a, b))
		return g.choose(g.emit(k.integer(1), "extractvalue %s %s, 1", pair, result), a, g.emit(k, "extractvalue %s %s, 0", pair, result))
	case 4:
		return g.call(k.integer(8), oneOf(g, "scmp.", "ucmp.")+k.integer(8).suffix()+suffix, a, b)
	}
	return g.call(k, oneOf(g, "s", "u")+oneOf(g, "min", "max", "add.sat", "sub.sat")+suffix, a, b)
}

func (g *generator) floatArithmetic() value {
	k := g.floatKind()
	if g.IntN(8) == 0 {
		return g.emit(k, "fneg %s", g.operand(k))
	}
	opcode := oneOf(g, "fadd", "fsub", "fmul", "fdiv", "frem")
	if opcode == "frem" && g.noLibrary {
		opcode = "fdiv"
	}
	return g.binary(opcode, g.operand(k), g.operand(k))
}

func (g *generator) floatIntrinsic() value {
	k := oneOf(g, half, single, double).times(g.randomLength())
	a, b, suffix := g.operand(k), g.operand(k), "."+k.suffix()
	switch g.IntN(7) {
	case 0:
		return g.call(k, "fma"+suffix, a, b, g.operand(k))
	case 1: // adding 0 hides which zero was picked
		return g.binary("fadd", g.call(k, oneOf(g, "minnum", "maxnum")+suffix, a, b), k.constant("0.0"))
	case 2:
		return g.call(k, oneOf(g, "minimum", "maximum", "copysign")+suffix, a, b)
	case 3:
		return g.call(k.integer(1), "is.fpclass"+suffix, a, i32.constant(g.IntN(1024)))
	case 4:
		if g.noLibrary {
			break
		}
		k = k.times(0)
		return g.call(k, "ldexp."+k.suffix()+".i32", g.operand(k), g.resize(g.operand(i8), 32))
	}
	return g.call(k, oneOf(g, "sqrt", "fabs", "floor", "ceil", "trunc", "rint", "round", "roundeven")+suffix, a)
}

func (g *generator) comparison() value {
	k := g.anyKind()
	predicate := "icmp " + oneOf(g, "eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge")
	if k.float != "" {
		predicate = "fcmp " + oneOf(g, "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une")
	}
	holds, picked := g.compare(predicate, g.operand(k), g.operand(k)), g.anyKind().times(k.n)
	return oneOf(g, holds, g.choose(holds, g.operand(picked), g.operand(picked)))
}

func (g *generator) conversion() value {
	integer := g.integerKind()
	float := oneOf(g, single, double).times(integer.n)
	switch g.IntN(7) {
	case 0:
		if g.noLibrary {
			integer.bits = min(integer.bits, 64)
		}
		if integer.bits > 64 { // the one such width that lli converts
			integer.bits = 128
		} else if integer.bits <= 16 {
			float = oneOf(g, float, half.times(integer.n))
		}
		return g.cast(oneOf(g, "sitofp", "uitofp"), g.operand(integer), float)
	case 1:
		integer.bits = min(max(integer.bits, 7), 64)
		return g.call(integer, oneOf(g, "fptosi", "fptoui")+".sat."+integer.suffix()+"."+float.suffix(), g.operand(float))
	case 2:
		if g.noLibrary {
			break
		}
		v, limit := g.operand(float), float.constant("0x4620000000000000") // 2 to the 99th
		fits := g.compare("fcmp olt", g.call(float, "fabs."+float.suffix(), v), limit)
		return g.cast("fptosi", g.choose(fits, v, limit), integer.integer(128))
	case 3:
		pair := oneOf(g, [2]kind{double, single}, [2]kind{double, half}, [2]kind{single, half}, [2]kind{single, bfloat})
		wide, narrow := pair[0].times(integer.n), pair[1].times(integer.n)
		return oneOf(g, g.cast("fptrunc", g.operand(wide), narrow), g.cast("fpext", g.operand(narrow), wide))
	case 4:
		group := oneOf(g,
			[]kind{{bits: 128}, i64.times(2), single.times(4), {bits: 16, n: 8}},
			[]kind{{bits: 96}, i32.times(3), half.times(6)},
			[]kind{{bits: 192}, double.times(3), i32.times(6)},
			[]kind{{bits: 192}, {bits: 96, n: 2}, i32.times(6)}, // LLVM misfolds elements that do not divide one another
			[]kind{i64, double, i8.times(8), single.times(2)},
			[]kind{i8, i1.times(8)})
		return g.cast("bitcast", g.operand(oneOf(g, group...)), oneOf(g, group...))
	}
	return g.resize(g.operand(integer), oneOf(g, integerWidths...))
}

func (g *generator) vectorOperation() value {
	k := g.anyKind().times(oneOf(g, 2, 3, 4))
	a, element := g.operand(k), k.times(0)
	index := oneOf(g, g.below(k.n), i32.constant(g.IntN(k.n)))
	switch g.IntN(5) {
	case 0:
		return g.emit(element, "extractelement %s, %s", a, index)
	case 1:
		return g.emit(k, "insertelement %s, %s, %s", a, g.operand(element), index)
	case 2:
		mask := make([]string, oneOf(g, 2, 3, 4))
		for i := range mask {
			mask[i] = fmt.Sprint("i32 ", g.IntN(2*k.n))
		}
		return g.emit(k.times(len(mask)), "shufflevector %s, %s, %s <%s>", a, g.operand(k), i32.times(len(mask)), strings.Join(mask, ", "))
	}
	switch {
	case k.bits > 64 || k.bits < 8 || k.float != "" && k.bits == 16:
		return g.call(k, "vector.reverse."+k.suffix(), a)
	case k.float != "" && g.IntN(2) == 0:
		return g.call(element, "vector.reduce."+oneOf(g, "fadd.", "fmul.")+k.suffix(), g.operand(element), a)
	case k.float != "":
		return g.call(element, "vector.reduce."+oneOf(g, "fminimum.", "fmaximum.")+k.suffix(), a)
	}
	return g.call(element, "vector.reduce."+oneOf(g, "add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax")+"."+k.suffix(), a)
}

func (g *generator) aggregate() value {
	first, second := g.anyKind(), g.anyKind()
	t := fmt.Sprintf("{%s, [2 x %s]}", first, second)
	one := g.named("insertvalue %s zeroinitializer, %s, 0", t, g.operand(first))
	both := g.named("insertvalue %s %s, %s, 1, 1", t, one, g.operand(second))
	picked := g.named("select %s, %s %s, %s %s", g.operand(i1), t, one, t, both)
	return oneOf(g, g.emit(first, "extractvalue %s %s, 0", t, picked), g.emit(second, "extractvalue %s %s, 1, 1", t, picked))
}

type pointer struct{ typ, name string }

func (p pointer) String() string { return p.typ + " " + p.name }

// place returns a pointer to at least 64 bytes of the thread's scratch memory, most often in a narrow range, so that accesses overlap.
func (g *generator) place(align int) pointer {
	p := g.named("getelementptr [%d x i8], ptr %%scratch, %s", align, g.below(oneOf(g, 32, 32, scratchBytes-64)/align))
	if g.IntN(4) == 0 {
		p = g.named("inttoptr i64 %s to ptr", g.named("ptrtoint ptr %s to i64", p))
	}
	return pointer{"ptr", p}
}

func (g *generator) copyMemory(how string, to, from pointer, length value) {
	g.line("%s", g.callText("void", how+".p0.p0.i32", to, from, length, i1.constant(false)))
}

func (g *generator) memoryOperation() value {
	k := oneOf(g, i8, kind{bits: 16}, i32, i64, kind{bits: 128}, half, single, double).times(g.randomLength())
	switch g.IntN(8) {
	case 0:
		g.copyMemory("memmove", g.place(1), g.place(1), g.below(65))
	case 1:
		g.line("%s", g.callText("void", "memset.p0.i32", g.place(1), g.operand(i8), g.below(9), i1.constant(false)))
	case 2:
		return g.atomic()
	case 3:
		return g.masked()
	case 4:
		k = kind{bits: oneOf(g, 24, 40, 72, 96)}
		fallthrough
	default:
		g.line("store %s, %s, align 1", g.operand(k), g.place(1))
	}
	return g.emit(k, "load %s, %s, align 1", k, g.place(1))
}

func (g *generator) atomic() value {
	// A GPU has no atomics on the stack, so this goes through the slot of the statement's result.
	k, at := oneOf(g, i8, i32, i64), pointer{"ptr", g.named("getelementptr i8, ptr %%out, i32 %d", (len(g.slots)+1)*slotBytes-8)}
	g.line("store %s, %s", g.emit(k, "load %s, %s", k, g.place(8)), at)
	if g.IntN(4) == 0 {
		expected := g.choose(g.operand(i1), g.emit(k, "load %s, %s", k, at), g.operand(k))
		g.named("cmpxchg %s, %s, %s monotonic monotonic", at, expected, g.operand(k))
	} else {
		operation := oneOf(g, "xchg", "add", "sub", "and", "nand", "or", "xor", "max", "min", "umax", "umin", "uinc_wrap", "udec_wrap", "usub_cond", "usub_sat")
		g.named("atomicrmw %s %s, %s monotonic", operation, at, g.operand(k))
	}
	return g.emit(k, "load %s, %s", k, at)
}

// masked uses the signatures from before LLVM 22, which that still reads.
func (g *generator) masked() value {
	k := oneOf(g, i8, i32, i64).times(oneOf(g, 2, 4))
	load, store, suffix, at := "load", "store", "."+k.suffix()+".p0", g.place(1)
	if g.IntN(2) == 0 {
		offsets := g.binary("and", g.operand(k.integer(32)), k.integer(32).constant(31))
		at = pointer{fmt.Sprintf("<%d x ptr>", k.n), g.named("getelementptr i8, %s, %s", at, offsets)}
		load, store, suffix = "gather", "scatter", fmt.Sprintf(".%s.v%dp0", k.suffix(), k.n)
	}
	g.line("%s", g.callText("void", "masked."+store+suffix, g.operand(k), at, i32.constant(1), g.operand(k.integer(1))))
	return g.call(k, "masked."+load+suffix, at, i32.constant(1), g.operand(k.integer(1)), g.operand(k))
}
