package amdgpu

import (
	"math"
	"math/big"
	"sync"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/builtin"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/vm"
)

var int32Type, uint32Type = arith.Number{Bits: 32, Signed: true}, arith.Number{Bits: 32}

// arithmetic has the hardware's functions. Its sine and cosine take turns, and its logarithm is to base 2.
var arithmetic = vm.Table{
	"mul.i24":    builtin.OnWords(arith.Multiply24(true)),
	"mul.u24":    builtin.OnWords(arith.Multiply24(false)),
	"mulhi.i24":  builtin.OnWords(func(a, b, _ uint64) uint64 { return arith.Multiply24(true)(a, b, 0) >> 32 }),
	"mulhi.u24":  builtin.OnWords(func(a, b, _ uint64) uint64 { return arith.Multiply24(false)(a, b, 0) >> 32 }),
	"alignbit":   builtin.OnWords(func(high, low, n uint64) uint64 { return (high<<32 | low) >> (n & 31) }),
	"alignbyte":  builtin.OnWords(func(high, low, n uint64) uint64 { return (high<<32 | low) >> (n & 3 * 8) }),
	"ubfe.i32":   builtin.OnWords(func(x, first, n uint64) uint64 { return arith.ExtractBits(uint32Type, x, first&31, n&31) }),
	"sbfe.i32":   builtin.OnWords(func(x, first, n uint64) uint64 { return arith.ExtractBits(int32Type, x, first&31, n&31) }),
	"perm":       builtin.OnWords(permute),
	"sad.u8":     builtin.OnWords(addByteDistances),
	"trig.preop": builtin.OnWords(trigPreop),
	"rcp":        builtin.Float("recip"),
	"rsq":        builtin.Float("rsqrt"),
	"log":        builtin.Float("log2"),
	"sin":        builtin.OnFloats(arith.Unary(func(x float64) float64 { return arith.SinPi(2 * x) })),
	"cos":        builtin.OnFloats(arith.Unary(func(x float64) float64 { return arith.CosPi(2 * x) })),
	"fract":      builtin.OnFloats(fraction),
	"fmed3":      builtin.OnFloats(median),
	"class":      builtin.TestClass,
	"frexp.mant": builtin.Mantissa,
	"frexp.exp":  func(b *vm.Builder) []vm.Reg { return builtin.Exponent(b, b.BitsOf(b.Instr)) },
	"cvt.pkrtz": func(b *vm.Builder) []vm.Reg {
		o := vm.ConversionOp(arith.Half.Number(), arith.Single.Number(), arith.Mode{Rounding: arith.TowardZero})
		return append(b.Elementwise(o, b.Arg(0)), b.Elementwise(o, b.Arg(1))...)
	},
}.With("", vm.Each("sqrt exp2 tanh ldexp", builtin.Float)).With("", dotProducts)

// dotProducts add to their third argument. The fourth asks to saturate.
var dotProducts = vm.Table{"fdot2": floatDot}.With("", vm.Each("sdot2 sdot4 sdot8 udot2 udot4 udot8", integerDot))

func floatDot(b *vm.Builder) []vm.Reg {
	b.Require(len(b.Arg(0)) == 2 && len(b.Arg(1)) == 2 && builtin.Format(b) == arith.Half && b.BitsOf(b.Instr) == 32)
	widen, fma := vm.ConversionOp(arith.Single.Number(), arith.Half.Number(), arith.Mode{}), vm.FMAOp(arith.Single)
	x, y := b.Elementwise(widen, b.Arg(0)), b.Elementwise(widen, b.Arg(1))
	sum := b.Apply(fma, x[1], y[1], b.Apply(fma, x[0], y[0], b.Arg(2)[0]))
	return []vm.Reg{b.Pick(b.Arg(3)[0], b.Apply(vm.ScalarOp(32, arith.Math["saturate"](arith.Single)), sum), sum)}
}

func integerDot(name string) vm.Lowering {
	n, signed := name[len("sdot")]-'0', name[0] == 's'
	element, t := arith.Number{Bits: 32 / n, Signed: signed}, arith.Number{Bits: 32, Signed: signed}
	return func(b *vm.Builder) []vm.Reg {
		packed := func(i int) []vm.Reg {
			b.Require(b.Layout().Bits(b.ArgType(i)) == 32)
			return b.Repack(b.Arg(i), b.BitsOf(b.Instr.Arg(i)), 32)
		}
		products := b.Elementwise(vm.ScalarOp(64, arith.DotProduct(n, element, element)), packed(0), packed(1))
		return b.Elementwise(vm.ScalarOp(32, func(products, sum, clamp uint64) uint64 {
			return arith.ConvertInteger(t, arith.Number{Bits: 64, Signed: true}, clamp != 0, products+t.Widen(sum))
		}), products, b.Arg(2), b.Arg(3))
	}
}

func addByteDistances(a, b, sum uint64) uint64 {
	for shift := 0; shift < 32; shift += 8 {
		sum = arith.AddDistance(8, false)(a>>shift&0xff, b>>shift&0xff, sum)
	}
	return sum
}

func fraction(f *arith.Format) arith.Func {
	belowOne := f.Decode(f.Encode(1) - 1)
	return arith.Unary(func(x float64) float64 { return min(x-math.Floor(x), belowOne) })(f)
}

// permute is v_perm_b32: each byte of the selector picks one of eight
// bytes, the sign of one of four halves, or a constant.
func permute(high, low, selector uint64) (result uint64) {
	source := high<<32 | low
	for shift := 0; shift < 32; shift += 8 {
		var picked uint64
		switch s := selector >> shift & 0xff; {
		case s < 8:
			picked = source >> (8 * s) & 0xff
		case s < 12:
			picked = 0xff * (source >> (16*(s-8) + 15) & 1)
		case s > 12:
			picked = 0xff
		}
		result |= picked << shift
	}
	return result
}

func median(f *arith.Format) arith.Func {
	least := arith.Math["fmin"](f)
	return func(a, b, c uint64) uint64 {
		x, y, z := f.Decode(a), f.Decode(b), f.Decode(c)
		if math.IsNaN(x) || math.IsNaN(y) || math.IsNaN(z) {
			return least(least(a, b, 0), c, 0)
		}
		return f.Encode(max(min(x, y), min(max(x, y), z)))
	}
}

// twoOverPiBits is how many bits of 2/π the hardware holds.
const twoOverPiBits = 1201

// twoOverPi returns those bits, by Machin's formula.
var twoOverPi = sync.OnceValue(func() *big.Int {
	const precision = twoOverPiBits + 64
	arccot := func(x, factor int64) *big.Int {
		sum, power := new(big.Int), new(big.Int).Lsh(big.NewInt(factor), precision)
		power.Quo(power, big.NewInt(x))
		for k := int64(1); power.Sign() != 0; k += 2 {
			sum.Add(sum, new(big.Int).Quo(power, big.NewInt(k)))
			power.Quo(power, big.NewInt(-x*x))
		}
		return sum
	}
	pi := new(big.Int).Sub(arccot(5, 16), arccot(239, 4))
	return pi.Quo(new(big.Int).Lsh(big.NewInt(2), precision+twoOverPiBits), pi)
})

// trigPreop returns one 53-bit segment of 2/π, leaving out the leading bits
// whose product with x is a whole number of turns.
func trigPreop(x, segment, _ uint64) uint64 {
	const segmentBits, firstSkipping, firstRescaled = 53, 1077, 1968
	exponent := int(x >> 52 & 0x7ff)
	skipped := int(segment&31)*segmentBits + max(exponent-firstSkipping, 0)
	digits := new(big.Int).Lsh(twoOverPi(), uint(skipped))
	digits.Rsh(digits, twoOverPiBits-segmentBits).And(digits, big.NewInt(1<<segmentBits-1))
	scale := -segmentBits - skipped
	if exponent >= firstRescaled { // or the result would be subnormal
		scale += 128
	}
	return arith.Double.Encode(math.Ldexp(float64(digits.Uint64()), scale))
}
