package nvptx

import (
	"math/bits"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/vm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

var ptxBitwise = map[string]ir.Opcode{"and": ir.And, "or": ir.Or, "xor": ir.Xor}

// ptxIntegers leads from the names of instructions to those of arith.Integer.
var ptxIntegers = map[string]string{"abs": "abs", "popc": "ctpop", "clz": "ctlz", "brev": "bitreverse"}

// integerStatement returns the result of an arithmetic or logical instruction.
func (p *assembler) integerStatement(t arith.Number) vm.Reg {
	own := ptxType{t, 1}
	a := p.source(1, own)
	on := func(fn arith.Func) vm.Reg {
		operands := p.sources(own)
		return p.Apply(vm.ScalarOp(t.Bits, fn), operands[:min(len(operands), 3)]...)
	}
	switch p.Opcode {
	case "and", "or", "xor":
		return p.Bitwise(ptxBitwise[p.Opcode], a, p.source(2, own))
	case "not":
		return p.Bitwise(ir.Xor, a, p.Constant(arith.LowBits(t.Bits)))
	case "shl":
		return p.Apply(vm.ScalarOp(t.Bits, func(x, n, _ uint64) uint64 { return x << n }), a, p.source(2, u32))
	case "shr":
		return p.Apply(vm.ScalarOp(t.Bits, func(x, n, _ uint64) uint64 { return arith.ExtractBits(t, x, n, 64) }), a, p.source(2, u32))
	case "add", "addc", "sub", "subc":
		if t.Signed && len(p.Opcode) == 3 && p.take("sat") != "" {
			return on(arith.Integer("s"+p.Opcode+".sat", t.Bits))
		}
		return p.sum(t, a, p.source(2, own))
	case "mul":
		product, _ := p.product(t)
		return product
	case "mad", "madc":
		product, width := p.product(t)
		wide := arith.Number{Bits: width}
		return p.sum(wide, product, p.source(3, ptxType{wide, 1}))
	case "mul24", "mad24":
		shift := 16 * arith.Bit(p.take("lo", "hi") == "hi")
		adds := arith.Bit(p.Opcode == "mad24")
		factor := arith.Number{Bits: 24, Signed: t.Signed}
		return on(func(a, b, c uint64) uint64 {
			product := factor.Widen(a&arith.LowBits(24)) * factor.Widen(b&arith.LowBits(24)) >> shift
			return product + c*adds
		})
	case "cnot":
		return on(func(x, _, _ uint64) uint64 { return arith.Bit(x == 0) })
	case "neg":
		return on(func(x, _, _ uint64) uint64 { return -x })
	case "min", "max":
		return on(arith.Combine(p.Opcode, t))
	case "abs", "popc", "clz", "brev":
		return on(arith.Integer(ptxIntegers[p.Opcode], t.Bits))
	case "sad":
		return on(arith.AddDistance(t.Bits, t.Signed))
	case "prmt":
		return on(permuteBytes)
	case "bfind":
		return on(findBit(t, p.take("shiftamt") != ""))
	case "bfe":
		return on(func(x, first, n uint64) uint64 { return arith.ExtractBits(t, x, first&0xff, n&0xff) })
	case "bfi":
		return p.insertBits(own)
	case "lop3":
		return p.logicTable(own)
	case "shf":
		return on(p.funnelShift())
	case "dp4a":
		return on(arith.DotProduct(4, arith.Number{Bits: 8, Signed: t.Signed}, arith.Number{Bits: 8, Signed: p.takeType().Signed}))
	case "dp2a":
		skipped := 16 * arith.Bit(p.take("lo", "hi") == "hi")
		dot := arith.DotProduct(2, arith.Number{Bits: 16, Signed: t.Signed}, arith.Number{Bits: 8, Signed: p.takeType().Signed})
		return on(func(a, b, sum uint64) uint64 { return dot(a, b>>skipped, sum) })
	case "fns":
		return on(findNthSet)
	case "bmsk":
		kept := arith.LowBits(32) >> (27 * arith.Bit(p.take("wrap", "clamp") == "wrap"))
		return on(func(first, n, _ uint64) uint64 { return (1<<(n&kept) - 1) << (first & kept) })
	}
	return on(p.video(t))
}

// product returns the half of a product that the modifier names, or all of it.
func (p *assembler) product(t arith.Number) (product vm.Reg, width uint8) {
	fn := arith.Func(func(a, b, _ uint64) uint64 { return t.Widen(a) * t.Widen(b) })
	width = t.Bits
	switch p.take("lo", "hi", "wide") {
	case "hi":
		fn = arith.MultiplyHigh(t.Bits, t.Signed)
	case "wide":
		width = min(2*t.Bits, 64)
	}
	return p.Apply(vm.ScalarOp(width, fn), p.source(1, ptxType{t, 1}), p.source(2, ptxType{t, 1})), width
}

// sum adds or subtracts, with the carry that addc takes and .cc leaves.
func (p *assembler) sum(t arith.Number, a, b vm.Reg) vm.Reg {
	var carry vm.Reg
	if p.Opcode[len(p.Opcode)-1] == 'c' {
		carry = p.carry
		if carry == 0 {
			vm.Unsupported("a carry flag that passes from one piece of inline PTX to another")
		}
	}
	result, carried := p.AddWithCarry(p.Opcode[0] == 's', t.Bits, a, b, carry)
	if p.condition == 0 && p.take("cc") != "" {
		p.carry = carried
	}
	return result
}

func findBit(t arith.Number, asShift bool) arith.Func {
	return func(x, _, _ uint64) uint64 {
		x = t.Widen(x)
		if t.Signed && int64(x) < 0 {
			x = ^x
		}
		if asShift && x != 0 {
			return uint64(int(t.Bits) - bits.Len64(x))
		}
		return uint64(uint32(bits.Len64(x) - 1))
	}
}

func (p *assembler) insertBits(t ptxType) vm.Reg {
	first, n := p.source(3, unsigned(8)), p.source(4, unsigned(8))
	mask := p.Apply(vm.ScalarOp(t.Bits, func(first, n, _ uint64) uint64 { return (1<<n - 1) << first }), first, n)
	field := p.Apply(vm.ScalarOp(t.Bits, func(x, first, mask uint64) uint64 { return x << first & mask }), p.source(1, t), first, mask)
	return p.Bitwise(ir.Or, field, p.Bitwise(ir.And, p.source(2, t), p.Bitwise(ir.Xor, mask, p.Constant(arith.LowBits(64)))))
}

// logicTable compiles lop3, whose last operand is a truth table.
func (p *assembler) logicTable(t ptxType) vm.Reg {
	return p.ComputeMany(p.sources(t), 1, func(in, out []uint64) {
		if len(in) != 4 {
			vm.Unsupported("lop3 with %d operands", len(in)+1)
		}
		out[0] = 0
		for row := range uint64(8) {
			// Subtracting 1 from a bit of the row gives the mask that inverts an operand which should be 0.
			out[0] |= -(in[3] >> row & 1) & (in[0] ^ (row>>2&1 - 1)) & (in[1] ^ (row>>1&1 - 1)) & (in[2] ^ (row&1 - 1)) & arith.LowBits(t.Bits)
		}
	})[0]
}

func (p *assembler) funnelShift() arith.Func {
	shift, amount := map[string]arith.Func{"l": funnelLeft, "r": funnelRight}[p.take("l", "r")], arith.LowBits(32)
	if p.take("wrap", "clamp") == "wrap" {
		amount = 31
	}
	if shift == nil {
		p.refuse()
	}
	return func(low, high, n uint64) uint64 { return shift(high, low, n&amount) }
}

// videoOps has the operations of the SIMD video instructions, such as vadd4.
var videoOps = map[string]func(a, b int64) int64{
	"vadd":     func(a, b int64) int64 { return a + b },
	"vsub":     func(a, b int64) int64 { return a - b },
	"vmin":     func(a, b int64) int64 { return min(a, b) },
	"vmax":     func(a, b int64) int64 { return max(a, b) },
	"vabsdiff": func(a, b int64) int64 { return max(a-b, b-a) },
	"vavrg":    func(a, b int64) int64 { return (a + b + int64(arith.Bit(a+b >= 0))) >> 1 },
}

var videoComparisons = map[string]func(a, b int64) bool{
	"eq": func(a, b int64) bool { return a == b }, "ne": func(a, b int64) bool { return a != b },
	"lt": func(a, b int64) bool { return a < b }, "le": func(a, b int64) bool { return a <= b },
	"gt": func(a, b int64) bool { return a > b }, "ge": func(a, b int64) bool { return a >= b },
}

// video returns the function of an instruction on two halves or four bytes,
// whose first type has been taken. It refuses any other.
func (p *assembler) video(first arith.Number) arith.Func {
	name, bits := strings.TrimRight(p.Opcode, "24"), map[byte]uint8{'2': 16, '4': 8}[p.Opcode[len(p.Opcode)-1]]
	operation, result, left := videoOps[name], first, first
	if holds := videoComparisons[p.take("eq", "ne", "lt", "le", "gt", "ge")]; name == "vset" && holds != nil {
		operation = func(a, b int64) int64 { return int64(arith.Bit(holds(a, b))) }
	} else if operation != nil {
		left = p.takeType().Number
	}
	if operation == nil || bits == 0 {
		p.refuse()
	}
	right, saturates, accumulates := p.takeType().Number, p.take("sat") != "", p.take("add") != ""
	result.Bits, left.Bits, right.Bits = bits, bits, bits
	return func(a, b, sum uint64) (packed uint64) {
		for shift := uint8(0); shift < 32; shift += bits {
			exact := uint64(operation(int64(left.Widen(a>>shift&arith.LowBits(bits))), int64(right.Widen(b>>shift&arith.LowBits(bits)))))
			sum += exact
			packed |= arith.ConvertInteger(result, arith.Number{Bits: 64, Signed: true}, saturates, exact) & arith.LowBits(bits) << shift
		}
		if accumulates {
			return sum
		}
		return packed
	}
}

// packedIntegers compiles add, min and max on two halves, and their forms that turn a negative result into 0.
func (p *assembler) packedIntegers(t ptxType) {
	fn, relu := arith.Combine(p.Opcode, t.Number), p.take("relu") != ""
	if fn == nil {
		p.refuse()
	}
	p.result(p.packed(vm.ScalarOp(t.Bits, func(a, b, _ uint64) uint64 {
		result := fn(a, b, 0)
		if relu && int64(t.Widen(result)) < 0 {
			return 0
		}
		return result
	}), t, t.Bits, p.sources(t)))
}
