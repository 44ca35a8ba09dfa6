package builtin

import (
	"math/big"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/vm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

var integers = vm.Each("abs ctpop ctlz cttz bswap bitreverse fshl fshr smin smax umin umax scmp ucmp sadd.sat uadd.sat ssub.sat usub.sat", Integer).
	With("", vm.Each("sadd.with.overflow uadd.with.overflow ssub.with.overflow usub.with.overflow smul.with.overflow umul.with.overflow", withOverflow))

var opcodes = map[string]ir.Opcode{"add": ir.Add, "sub": ir.Sub, "mul": ir.Mul, "and": ir.And, "or": ir.Or, "xor": ir.Xor}

// integerBits returns the width of the first argument, or of its elements.
func integerBits(b *vm.Builder) uint8 {
	b.Require(b.ArgType(0).Scalar().Kind == ir.IntType)
	return b.BitsOf(b.Instr.Arg(0))
}

// Integer lowers a call to the function that arith.Integer has under a name.
func Integer(name string) vm.Lowering {
	return func(b *vm.Builder) []vm.Reg {
		if vm.IsWide(b.ArgType(0)) {
			return wide(b, name)
		}
		return b.OnArgs(vm.IntegerFunction(name, integerBits(b), b.BitsOf(b.Instr)))
	}
}

func withOverflow(name string) vm.Lowering {
	opcode, signed := opcodes[name[1:4]], name[0] == 's'
	return func(b *vm.Builder) []vm.Reg {
		if !vm.IsWide(b.ArgType(0)) {
			width := integerBits(b)
			flag := vm.ScalarOp(1, arith.Overflows(vm.Operations[opcode], signed, width))
			return append(b.OnArgs(vm.IntegerOp(opcode, width)), b.OnArgs(flag)...)
		}
		width, x, y := b.ArgType(0).Bits, wideArg(b, 0), wideArg(b, 1)
		flag := b.OnIntegers(width, signed, func(in []*big.Int) *big.Int {
			n := vm.BigBinary(opcode, in[0], in[1])
			return big.NewInt(int64(arith.Bit(arith.ClampTo(n, width, signed) != n)))
		}, x, y)
		return append(b.WideBinary(opcode, width, x, y), flag[0])
	}
}

// wideArg returns an argument that is one integer, as wide as the first.
func wideArg(b *vm.Builder, i int) []vm.Reg {
	b.Require(b.ArgType(i).Kind == ir.IntType && b.ArgType(i).Equal(b.ArgType(0)))
	return b.Arg(i)
}

// wide is Integer for more than 64 bits.
func wide(b *vm.Builder, name string) []vm.Reg {
	width, signed, x := b.ArgType(0).Bits, name[0] == 's' || name == "abs", wideArg(b, 0)
	if fn := arith.WideUnary(name, width); fn != nil {
		return b.OnIntegers(width, signed, func(in []*big.Int) *big.Int { return fn(in[0]) }, x)
	}
	y := wideArg(b, 1)
	holds := func(relation string) []vm.Reg { return []vm.Reg{b.WideCompare(name[:1]+relation, width, x, y)} }
	switch name {
	case "smin", "umin":
		return b.Choose(holds("lt"), x, y)
	case "smax", "umax":
		return b.Choose(holds("gt"), x, y)
	case "scmp", "ucmp":
		return b.Elementwise(vm.ScalarOp(b.BitsOf(b.Instr), arith.Integer("ucmp", 1)), holds("gt"), holds("lt"))
	case "fshl", "fshr":
		return b.OnIntegers(width, false, func(in []*big.Int) *big.Int {
			n := uint(in[2].Mod(in[2], big.NewInt(int64(width))).Uint64())
			if name == "fshl" {
				n = uint(width) - n
			}
			return in[0].Lsh(in[0], uint(width)).Or(in[0], in[1]).Rsh(in[0], n)
		}, x, y, wideArg(b, 2))
	}
	return b.OnIntegers(width, signed, func(in []*big.Int) *big.Int { // the saturating sums and differences
		return arith.ClampTo(vm.BigBinary(opcodes[name[1:4]], in[0], in[1]), width, signed)
	}, x, y)
}
