package vm

import (
	"math/big"
	"math/bits"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// An integer of more than 64 bits is held in limbs of 64, the lowest first.
// What only moves bits is done limb by limb, so that the padding of a struct
// that travels as one integer stays apart from its members.

const maxIntegerBits = 1024

// IsWide reports whether a type is such an integer, or a vector of them.
func IsWide(t *ir.Type) bool {
	return t != nil && t.Scalar().Kind == ir.IntType && t.Scalar().Bits > 64
}

// computesWide reports whether an instruction does arithmetic on wide integers, or converts them.
func computesWide(in *ir.Instr) bool {
	return (in.Op.IsBinary() || in.Op.IsCast() || in.Op == ir.ICmp) && (IsWide(in.Type()) || IsWide(in.Operand(0).Type()))
}

// wide compiles such an instruction, one element at a time.
func (b *Builder) wide() []Reg {
	in := b.Instr
	from, to := in.Operand(0).Type().Scalar(), in.Type().Scalar()
	if in.Op == ir.BitCast {
		return b.rebundle(b.operand(0), from.Bits, to.Bits)
	}
	var result []Reg
	n := b.Words(from)
	for at := 0; at < len(b.operand(0)); at += n {
		switch a := b.operand(0)[at : at+n]; {
		case in.Op.IsCast():
			result = append(result, b.wideCast(a, from, to)...)
		case in.Op == ir.ICmp:
			result = append(result, b.WideCompare(in.Predicate(), from.Bits, a, b.operand(1)[at:at+n]))
		default:
			result = append(result, b.WideBinary(in.Op, from.Bits, a, b.operand(1)[at:at+n])...)
		}
	}
	return result
}

// rebundle is repack for elements of any width.
func (b *Builder) rebundle(regs []Reg, from, to int) []Reg {
	var result []Reg
	limbs := arith.LimbCount(from)
	for start := 0; start < len(regs)/limbs*from; start += to {
		for i := range arith.LimbCount(to) {
			var limb Reg
			first, width := start+64*i, int(arith.LimbBits(to, i))
			for done := 0; done < width; {
				element, bit := (first+done)/from, (first+done)%from
				n := min(width-done, int(arith.LimbBits(from, bit/64))-bit%64)
				piece := b.BitField(regs[element*limbs+bit/64], uint8(bit%64), uint8(n))
				limb = b.Bitwise(ir.Or, limb, b.Bitwise(ir.Shl, piece, b.Constant(uint64(done))))
				done += n
			}
			result = append(result, limb)
		}
	}
	return result
}

// window returns width bits of an integer from bit first on. It has zeros below
// bit 0, and above its top zeros or its sign.
func (b *Builder) window(limbs []Reg, from int, signed bool, first, width int) []Reg {
	top, above := len(limbs)-1, Reg(0)
	limbs = slices.Clone(limbs)
	if signed {
		limbs[top] = b.SignExtended(limbs[top], arith.LimbBits(from, top), 64)
		above = b.Bitwise(ir.AShr, limbs[top], b.Constant(63))
	}
	limb := func(i int) Reg {
		switch {
		case i < 0:
			return 0
		case i > top:
			return above
		}
		return limbs[i]
	}
	result := make([]Reg, arith.LimbCount(width))
	for i := range result {
		r := limb(first>>6 + i)
		if shift := uint64(first & 63); shift != 0 {
			r = b.Bitwise(ir.Or, b.Bitwise(ir.LShr, r, b.Constant(shift)), b.Bitwise(ir.Shl, limb(first>>6+i+1), b.Constant(64-shift)))
		}
		result[i] = b.BitField(r, 0, arith.LimbBits(width, i))
	}
	return result
}

func (b *Builder) wideCast(a []Reg, from, to *ir.Type) []Reg {
	switch op := b.Instr.Op; op {
	case ir.Trunc, ir.ZExt, ir.SExt:
		return b.window(a, from.Bits, op == ir.SExt, 0, to.Bits)
	case ir.UIToFP, ir.SIToFP:
		f := FormatOf(to)
		return b.ComputeMany(a, 1, func(in, out []uint64) { out[0] = f.FromBig(arith.IntegerOf(in, from.Bits, op == ir.SIToFP)) })
	case ir.FPToUI, ir.FPToSI:
		f := FormatOf(from)
		return b.ComputeMany(a, arith.LimbCount(to.Bits), func(in, out []uint64) {
			n := new(big.Int)
			if v := f.Decode(in[0]); arith.IsFinite(v) {
				big.NewFloat(v).Int(n)
			}
			copy(out, arith.LimbsOf(n, to.Bits))
		})
	}
	Unsupported("%s from %s to %s", b.Instr.Mnemonic(), from, to)
	return nil
}

// WideCompare emits an icmp of wide integers.
func (b *Builder) WideCompare(predicate string, width int, left, right []Reg) Reg {
	if predicate == "eq" || predicate == "ne" {
		var differences Reg
		for i := range left {
			differences = b.Bitwise(ir.Or, differences, b.Bitwise(ir.Xor, left[i], right[i]))
		}
		return b.Compare(predicate, 64, differences, 0)
	}
	result := b.Compare("u"+predicate[1:], 64, left[0], right[0])
	for i := 1; i < len(left); i++ {
		own := "u" + predicate[1:]
		if i == len(left)-1 {
			own = predicate
		}
		result = b.Pick(b.Compare("eq", 64, left[i], right[i]), result, b.Compare(own, arith.LimbBits(width, i), left[i], right[i]))
	}
	return result
}

// AddWithCarry returns a + b + carry, or a - b - carry, and the carry out of it.
func (b *Builder) AddWithCarry(subtract bool, width uint8, left, right, carry Reg) (result, carried Reg) {
	step, top := bits.Add64, 64-width
	if subtract {
		step = bits.Sub64
	}
	result = b.Apply(ScalarOp(width, func(a, b, carry uint64) uint64 {
		sum, _ := step(a, b, carry)
		return sum
	}), left, right, carry)
	return result, b.Apply(ScalarOp(1, func(a, b, carry uint64) uint64 {
		filler := (1<<top - 1) * arith.Bit(!subtract) // lets the carry ripple up to the operands
		_, out := step(a<<top|filler, b<<top, carry)
		return out
	}), left, right, carry)
}

// WideBinary emits a binary instruction on wide integers.
func (b *Builder) WideBinary(opcode ir.Opcode, width int, left, right []Reg) []Reg {
	result := make([]Reg, len(left))
	switch opcode {
	case ir.And, ir.Or, ir.Xor:
		return b.Elementwise(IntegerOp(opcode, 64), left, right)
	case ir.Add, ir.Sub:
		var carry Reg
		for i := range left {
			result[i], carry = b.AddWithCarry(opcode == ir.Sub, arith.LimbBits(width, i), left[i], right[i], carry)
		}
		return result
	case ir.Mul:
		if len(left) == 2 {
			multiplyAdd := ScalarOp(arith.LimbBits(width, 1), func(a, b, sum uint64) uint64 { return a*b + sum })
			high := b.Apply(multiplyAdd, left[0], right[1], b.Apply(ScalarOp(64, arith.MultiplyHigh(64, false)), left[0], right[0]))
			return []Reg{b.Bitwise(ir.Mul, left[0], right[0]), b.Apply(multiplyAdd, left[1], right[0], high)}
		}
	case ir.Shl, ir.LShr, ir.AShr:
		if k, ok := b.Instr.Operand(1).(*ir.Const); ok && k.Kind == ir.NumberConst {
			n := int(min(b.machine.evaluate(k, k.Type())[0].bits, uint64(width)))
			if opcode == ir.Shl {
				n = -n
			}
			return b.window(left, width, opcode == ir.AShr, n, width)
		}
	default:
		b.OnlyWhere(b.WideCompare("eq", width, right, result), func() { b.Fail(failure.DivisionByZero, nil) })
	}
	signed := opcode == ir.SDiv || opcode == ir.SRem || opcode == ir.AShr
	return b.OnIntegers(width, signed, func(x []*big.Int) *big.Int { return BigBinary(opcode, x[0], x[1]) }, left, right)
}

// OnIntegers emits a function of wide integers, which is slow but takes any width.
func (b *Builder) OnIntegers(width int, signed bool, fn func([]*big.Int) *big.Int, operands ...[]Reg) []Reg {
	return b.ComputeMany(slices.Concat(operands...), arith.LimbCount(width), func(in, out []uint64) {
		var integers []*big.Int
		for limbs := range slices.Chunk(in, len(out)) {
			integers = append(integers, arith.IntegerOf(limbs, width, signed))
		}
		copy(out, arith.LimbsOf(fn(integers), width))
	})
}

// BigBinary returns the exact result of a binary instruction, in x.
func BigBinary(opcode ir.Opcode, x, y *big.Int) *big.Int {
	shift := uint(min(y.Uint64(), maxIntegerBits))
	switch opcode {
	case ir.Add:
		return x.Add(x, y)
	case ir.Sub:
		return x.Sub(x, y)
	case ir.Mul:
		return x.Mul(x, y)
	case ir.Shl:
		return x.Lsh(x, shift)
	case ir.LShr, ir.AShr:
		return x.Rsh(x, shift)
	case ir.UDiv, ir.SDiv:
		return x.Quo(x, y)
	}
	return x.Rem(x, y)
}
