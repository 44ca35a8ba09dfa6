package builtin

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/vm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

var floats = vm.Table{
	"minnum minimumnum": Float("fmin"),
	"maxnum maximumnum": Float("fmax"),
	"fma fmuladd":       fusedMultiplyAdd,
	"is.fpclass":        TestClass,
	"lrint llrint":      roundToInteger("rint"),
	"lround llround":    roundToInteger("round"),
	"fptosi.sat":        toInteger(true),
	"fptoui.sat":        toInteger(false),
	"sincos":            Concat(Float("sin"), Float("cos")),
	"sincospi":          Concat(Float("sinpi"), Float("cospi")),
	"modf":              Concat(fractionalPart, Float("trunc")),
	"frexp": func(b *vm.Builder) []vm.Reg {
		exponent := b.Instr.Type().Member(1)
		b.Require(exponent != nil)
		return append(Mantissa(b), Exponent(b, b.BitsOf(ir.Zero(exponent)))...)
	},
	"convert.from.fp16": func(b *vm.Builder) []vm.Reg {
		return b.OnArgs(vm.ConversionOp(vm.FormatOf(b.Instr.Type()).Number(), arith.Half.Number(), arith.Mode{}))
	},
	"convert.to.fp16": func(b *vm.Builder) []vm.Reg {
		return b.OnArgs(vm.ConversionOp(arith.Half.Number(), Format(b).Number(), arith.Mode{}))
	},
}.With("", vm.Each(`sqrt floor ceil trunc round rint nearbyint roundeven sin cos tan asin acos atan atan2 sinh cosh tanh
	exp exp2 exp10 log log2 log10 pow powi ldexp minimum maximum fabs copysign canonicalize`, Float))

// Math has the functions that C's math library, libdevice and ocml have in
// common, without the prefix of the library and the suffix of the type.
var Math = vm.Each(strings.Join(slices.Collect(maps.Keys(arith.Math)), " "), Float).With("", vm.Table{
	"fma mad fmuladd":             fusedMultiplyAdd,
	"rcp":                         Float("recip"),
	"scalbn":                      Float("ldexp"),
	"pown":                        Float("powi"),
	"ncdf":                        Float("normcdf"),
	"ncdfinv":                     Float("normcdfinv"),
	"isnan isnand":                isInClass(arith.AnyNaN),
	"isinf isinfd":                isInClass(arith.AnyInfinity),
	"isfinite isfinited finite":   isInClass(arith.AnyFinite),
	"isnormal":                    isInClass(arith.AnyNormal),
	"signbit signbitd":            property(1, func(f *arith.Format, x uint64) uint64 { return x >> (f.Bits - 1) }),
	"ilogb":                       property(32, func(f *arith.Format, x uint64) uint64 { return uint64(math.Ilogb(f.Decode(x))) }),
	"lrint llrint":                roundToInteger("rint"),
	"lround llround":              roundToInteger("round"),
	"jn":                          bessel(math.Jn),
	"yn":                          bessel(math.Yn),
	"norm3d norm4d len3 len4":     vectorLength(false),
	"rnorm3d rnorm4d rlen3 rlen4": vectorLength(true),
	"sincos":                      Concat(Stored(1, Float("sin")), Stored(2, Float("cos"))),
	"sincospi":                    Concat(Stored(1, Float("sinpi")), Stored(2, Float("cospi"))),
	"modf":                        Concat(fractionalPart, Stored(1, Float("trunc"))),
	"remquo":                      RemainderAndQuotient(8),
	"frexp": func(b *vm.Builder) []vm.Reg {
		mantissa := Mantissa(b)
		b.Store(b.PointerArg(1), ir.Int(32), vm.WidestAccess, Exponent(b, 32))
		return mantissa
	},
})

// CMath returns those functions as C spells them: sin for a double, and sinf for a float.
func CMath() vm.Table {
	t := maps.Clone(Math)
	for name, lowering := range Math {
		t[name+"f"] = lowering
	}
	return t
}

// Format returns the format of the call's first argument.
func Format(b *vm.Builder) *arith.Format {
	b.Require(b.ArgType(0).Scalar().Kind == ir.FloatType)
	return vm.FormatOf(b.ArgType(0))
}

// OnFloats lowers a call to fn, in the format of the first argument.
func OnFloats(fn arith.FloatFunc) vm.Lowering {
	return func(b *vm.Builder) []vm.Reg {
		f := Format(b)
		return b.OnArgs(vm.ScalarOp(f.Bits, fn(f)))
	}
}

// Float lowers a call to the function that arith.Math has under a name.
func Float(name string) vm.Lowering { return OnFloats(arith.Math[name]) }

// Instruction lowers a call to the floating-point instruction that PTX gives a
// name, in the mode that the call's modifiers select.
func Instruction(name string) vm.Lowering {
	return func(b *vm.Builder) []vm.Reg {
		f := Format(b)
		fn := Mode(b).Instruction(name, f)
		b.Require(fn != nil)
		return b.OnArgs(vm.ScalarOp(f.Bits, fn))
	}
}

// Mode reads the modifiers of the call, such as rz and ftz.
func Mode(b *vm.Builder) (mode arith.Mode) {
	for _, word := range b.Modifiers {
		b.Require(mode.Set(word))
	}
	return mode
}

// Stored writes a result of the first argument's type through argument i.
func Stored(i int, result vm.Lowering) vm.Lowering {
	return Effect(func(b *vm.Builder) { b.Store(b.PointerArg(i), b.ArgType(0), vm.WidestAccess, result(b)) })
}

// Concat lowers a call in two halves, and joins their results.
func Concat(first, second vm.Lowering) vm.Lowering {
	return func(b *vm.Builder) []vm.Reg { return slices.Concat(first(b), second(b)) }
}

func fusedMultiplyAdd(b *vm.Builder) []vm.Reg {
	return b.OnArgs(b.Flushing(vm.FMAOp(Format(b)), Format(b)))
}

// property lowers a call that tells an integer of some bits about its first argument.
func property(bits uint8, fn func(f *arith.Format, x uint64) uint64) vm.Lowering {
	return func(b *vm.Builder) []vm.Reg {
		f := Format(b)
		return b.Elementwise(vm.ScalarOp(bits, func(x, _, _ uint64) uint64 { return fn(f, x) }), b.Arg(0))
	}
}

func isInClass(classes uint64) vm.Lowering {
	return property(1, func(f *arith.Format, x uint64) uint64 { return arith.Bit(f.Class(x)&classes != 0) })
}

// TestClass lowers a call that takes a number and a mask of classes.
func TestClass(b *vm.Builder) []vm.Reg {
	f := Format(b)
	return b.OnArgs(vm.ScalarOp(1, func(x, classes, _ uint64) uint64 { return arith.Bit(f.Class(x)&classes != 0) }))
}

func toInteger(signed bool) vm.Lowering {
	return func(b *vm.Builder) []vm.Reg {
		width := b.BitsOf(b.Instr)
		return b.OnArgs(vm.ScalarOp(width, arith.FloatToInt(Format(b), width, signed)))
	}
}

func roundToInteger(how string) vm.Lowering {
	return func(b *vm.Builder) []vm.Reg {
		width := b.BitsOf(b.Instr)
		return b.Elementwise(vm.ScalarOp(width, arith.FloatToInt(Format(b), width, true)), Float(how)(b))
	}
}

// Mantissa lowers the first half of frexp.
var Mantissa = OnFloats(arith.Unary(func(x float64) float64 {
	mantissa, _ := math.Frexp(x)
	return mantissa
}))

// Exponent emits the second half of frexp.
func Exponent(b *vm.Builder, bits uint8) []vm.Reg {
	return property(bits, func(f *arith.Format, x uint64) uint64 {
		_, n := math.Frexp(f.Decode(x))
		return uint64(n)
	})(b)
}

var fractionalPart = OnFloats(arith.Unary(func(x float64) float64 {
	if math.IsInf(x, 0) {
		return math.Copysign(0, x)
	}
	return math.Copysign(x-math.Trunc(x), x)
}))

// RemainderAndQuotient lowers remquo, whose quotient each library cuts to its own modulus.
func RemainderAndQuotient(modulus int) vm.Lowering {
	return func(b *vm.Builder) []vm.Reg {
		f := Format(b)
		quotient := vm.ScalarOp(32, func(x, y, _ uint64) uint64 { return uint64(arith.QuotientBits(f.Decode(x), f.Decode(y), modulus)) })
		b.Store(b.PointerArg(2), ir.Int(32), vm.WidestAccess, b.Elementwise(quotient, b.Arg(0), b.Arg(1)))
		return Float("remainder")(b)
	}
}

func bessel(fn func(order int, x float64) float64) vm.Lowering {
	const highestOrder = 1 << 12 // the time grows with the order
	return func(b *vm.Builder) []vm.Reg {
		f := vm.FormatOf(b.Instr.Type())
		return b.OnArgs(vm.ScalarOp(f.Bits, func(n, x, _ uint64) uint64 {
			order := int(int32(n))
			if order > highestOrder || order < 0 {
				vm.Unsupported("Bessel functions of order %d", order)
			}
			return f.Encode(fn(order, f.Decode(x)))
		}))
	}
}

func vectorLength(reciprocal bool) vm.Lowering {
	return func(b *vm.Builder) []vm.Reg {
		f, double := Format(b), arith.Double
		extend := vm.ScalarOp(64, func(sum, x, _ uint64) uint64 { return double.Encode(math.Hypot(double.Decode(sum), f.Decode(x))) })
		length := []vm.Reg{b.Constant(0)}
		for i := range b.Instr.NumArgs() {
			length = b.Elementwise(extend, length, b.Arg(i))
		}
		if reciprocal {
			length = b.Elementwise(vm.ScalarOp(64, arith.Math["recip"](double)), length)
		}
		return b.Elementwise(vm.ConversionOp(f.Number(), double.Number(), arith.Mode{}), length)
	}
}
