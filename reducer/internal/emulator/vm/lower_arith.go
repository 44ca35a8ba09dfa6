package vm

import (
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/simd"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

var integerOps = map[ir.Opcode]Op{
	ir.Add:  {exec: execAdd, rule: carryRule, simd: simd.Add},
	ir.Sub:  {exec: execSub, rule: carryRule, simd: simd.Sub},
	ir.Mul:  {exec: execMul, rule: carryRule, simd: simd.Mul32},
	ir.And:  {exec: execAnd, rule: andRule, simd: simd.And},
	ir.Or:   {exec: execOr, rule: orRule, simd: simd.Or},
	ir.Xor:  {exec: execXor, rule: xorRule, simd: simd.Xor},
	ir.Shl:  {exec: execShl, rule: shiftRule, simd: simd.Shl},
	ir.LShr: {exec: execLShr, rule: shiftRule, simd: simd.LShr},
	ir.AShr: {exec: execAShr, rule: shiftRule, simd: simd.AShr},
	ir.UDiv: {exec: execDivide, rule: anyRule},
	ir.SDiv: {exec: execDivide, rule: anyRule},
	ir.URem: {exec: execDivide, rule: anyRule},
	ir.SRem: {exec: execDivide, rule: anyRule},
}

// IntegerOp returns the op for arithmetic on integers of a given width.
func IntegerOp(opcode ir.Opcode, bits uint8) Op {
	o := integerOps[opcode]
	o.bits, o.imm = bits, arith.LowBits(bits)
	signed := func(x uint64) int64 { return arith.SignExtend(x, bits) }
	switch opcode {
	case ir.Shl:
		o.fn = func(a, b, _ uint64) uint64 { return a << b }
	case ir.LShr:
		o.fn = func(a, b, _ uint64) uint64 { return a >> b }
	case ir.AShr:
		o.fn = func(a, b, _ uint64) uint64 { return uint64(signed(a) >> b) }
	case ir.UDiv:
		o.fn = func(a, b, _ uint64) uint64 { return a / b }
	case ir.URem:
		o.fn = func(a, b, _ uint64) uint64 { return a % b }
	case ir.SDiv:
		o.fn = func(a, b, _ uint64) uint64 { return uint64(signed(a) / signed(b)) }
	case ir.SRem:
		o.fn = func(a, b, _ uint64) uint64 { return uint64(signed(a) % signed(b)) }
	}
	return o
}

// ScalarOp returns an op that calls fn for each lane and cuts the result to bits.
func ScalarOp(bits uint8, fn arith.Func) Op {
	return Op{exec: execScalar, rule: anyRule, imm: arith.LowBits(bits), fn: fn}
}

// BitsOf returns the width of a value or of its elements, which must fit a word.
func (b *Builder) BitsOf(v ir.Value) uint8 { return b.machine.scalarPart(v.Type().Scalar()).bits }

func (b *Builder) arithmetic() []Reg {
	in := b.Instr
	left, bits := b.scalars(in.Operand(0)), b.BitsOf(in.Operand(0))
	if in.Op == ir.FNeg {
		return b.Elementwise(IntegerOp(ir.Xor, bits), left, []Reg{b.Constant(1 << (bits - 1))})
	}
	right := b.scalars(in.Operand(1))
	switch in.Op {
	case ir.ICmp:
		if in.Operand(0).Type().Scalar().Kind == ir.PointerType {
			bits = 64
		}
		return b.CompareIntegers(in.Predicate(), bits, left, right)
	case ir.FCmp:
		format := FormatOf(in.Operand(0).Type())
		return b.Elementwise(b.Flushing(CompareFloats(in.Predicate(), format), format), left, right)
	case ir.FAdd, ir.FSub, ir.FMul, ir.FDiv, ir.FRem:
		if index, ok := fusableOperand(in); b.machine.opts.fuses && ok {
			return b.fused(index)
		}
		format := FormatOf(in.Type())
		return b.Elementwise(b.Flushing(floatOp(in.Op, format), format), left, right)
	}
	o := withPoison(IntegerOp(in.Op, bits), in)
	if b.machine.doubts {
		o = b.watchWrap(o)
	}
	return b.Elementwise(o, left, right)
}

// CompareIntegers reduces every predicate to "equal" or "less", perhaps with
// the operands swapped or the answer, by imm, negated.
func (b *Builder) CompareIntegers(predicate string, bits uint8, left, right []Reg) []Reg {
	o := Op{exec: execLess, rule: anyRule, bits: bits, simd: simd.Less}
	switch {
	case predicate == "eq" || predicate == "ne":
		o.exec, o.rule, o.simd = execEqual, equalRule, simd.Equal
	case predicate[0] == 's':
		o.exec, o.signed = execSignedLess, true
	}
	if strings.HasSuffix(predicate, "gt") || strings.HasSuffix(predicate, "le") {
		left, right = right, left
	}
	if strings.HasSuffix(predicate, "e") {
		o.imm = 1
	}
	return b.Elementwise(o, left, right)
}

func (b *Builder) cast() []Reg {
	in := b.Instr
	fromType, toType := in.Operand(0).Type().Scalar(), in.Type().Scalar()
	from, to := b.machine.scalarPart(fromType), b.machine.scalarPart(toType)
	a := b.scalars(in.Operand(0))
	switch in.Op {
	case ir.AddrSpaceCast:
		return b.operand(0)
	case ir.BitCast:
		if from.bits == to.bits {
			return b.operand(0)
		}
		return b.Repack(a, from.bits, to.bits)
	case ir.ZExt:
		return a
	case ir.Trunc:
		return b.truncate(a, to.bits)
	case ir.SExt:
		return b.Elementwise(signExtension(from.bits, to.bits), a)
	case ir.PtrToInt, ir.PtrToAddr:
		if from.window == 0 { // bit for bit, as OpenMP passes a padded int in a pointer
			return b.truncate(a, to.bits)
		}
		return b.Elementwise(b.InWindow(from.window, to.bits), a)
	case ir.IntToPtr:
		if to.window != 0 {
			a = b.Elementwise(ScalarOp(64, func(x, _, _ uint64) uint64 { return b.machine.target.toGeneric(to, x&arith.LowBits(to.bits)) }), a)
		}
		provenance := b.provenanceOfInteger(in.Operand(0), to.window)
		var result []Reg
		for _, address := range a {
			result = append(result, address, provenance)
		}
		return result
	}
	return b.Elementwise(b.floatCast(in.Op, fromType, toType), a)
}

func (b *Builder) truncate(a []Reg, bits uint8) []Reg {
	return b.Elementwise(IntegerOp(ir.And, 64), a, []Reg{b.Constant(arith.LowBits(bits))})
}

// Repack reads a string of bits, held in elements of one width, as elements of another.
func (b *Builder) Repack(from []Reg, fromBits, toBits uint8) []Reg {
	in, out := int(fromBits), int(toBits)
	result := make([]Reg, len(from)*in/out)
	for i := range result {
		for j := i * out / in; j*in < (i+1)*out; j++ {
			piece := from[j]
			if shift := j*in - i*out; shift > 0 {
				piece = b.Bitwise(ir.Shl, piece, b.Constant(uint64(shift)))
			} else if shift < 0 {
				piece = b.Bitwise(ir.LShr, piece, b.Constant(uint64(-shift)))
			}
			result[i] = b.Bitwise(ir.Or, result[i], piece)
		}
	}
	return b.truncate(result, toBits)
}

func signExtension(from, to uint8) Op {
	return Op{exec: execSignExtend, rule: extendRule, bits: from, imm: arith.LowBits(to), simd: simd.SignExtend}
}

// IntegerFunction returns the op for the function that arith.Integer has under a name.
func IntegerFunction(name string, operandBits, resultBits uint8) Op {
	o := ScalarOp(resultBits, arith.Integer(name, operandBits))
	o.bits, o.signed = operandBits, name[0] == 's'
	o.simd = map[string]simd.Code{"smin": simd.Min, "umin": simd.Min, "smax": simd.Max, "umax": simd.Max}[name]
	if operandBits != resultBits {
		o.simd = simd.Stop
	}
	return o
}
