package nvptx

import (
	"math/bits"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/builtin"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/vm"
)

// arithmetic has the intrinsics that are named after a PTX instruction with its
// modifiers, such as fma.rz.ftz.f and d2ui.rp.
var arithmetic = vm.Table{
	"mulhi.s":    builtin.OnWords(arith.MultiplyHigh(16, true)),
	"mulhi.us":   builtin.OnWords(arith.MultiplyHigh(16, false)),
	"mulhi.i":    builtin.OnWords(arith.MultiplyHigh(32, true)),
	"mulhi.ui":   builtin.OnWords(arith.MultiplyHigh(32, false)),
	"mulhi.ll":   builtin.OnWords(arith.MultiplyHigh(64, true)),
	"mulhi.ull":  builtin.OnWords(arith.MultiplyHigh(64, false)),
	"mul24.i":    builtin.OnWords(arith.Multiply24(true)),
	"mul24.ui":   builtin.OnWords(arith.Multiply24(false)),
	"sad.i":      builtin.OnWords(arith.AddDistance(32, true)),
	"sad.ui":     builtin.OnWords(arith.AddDistance(32, false)),
	"sad.ll":     builtin.OnWords(arith.AddDistance(64, true)),
	"sad.ull":    builtin.OnWords(arith.AddDistance(64, false)),
	"fns":        builtin.OnWords(findNthSet),
	"prmt":       builtin.OnWords(permuteBytes),
	"fshl.clamp": builtin.OnWords(funnelLeft),
	"fshr.clamp": builtin.OnWords(funnelRight),
	"lohi.i2d":   builtin.OnWords(func(low, high, _ uint64) uint64 { return high<<32 | low }),
	"d2i.lo":     builtin.OnWords(func(x, _, _ uint64) uint64 { return x }),
	"d2i.hi":     builtin.OnWords(func(x, _, _ uint64) uint64 { return x >> 32 }),
	"bitcast*":   builtin.FirstArg,
	"ff2f16x2*":  convertPair(arith.Half),
	"ff2bf16x2*": convertPair(arith.BFloat),
}.With("idp4a.", vm.Each("s.s s.u u.s u.u", dotProduct)).
	With("", vm.Each("add* sub* mul* fma* div* rcp* sqrt* rsqrt* neg* abs* fabs* fmin* fmax*", builtin.Instruction)).
	With("", vm.Each("floor* ceil* trunc* round* saturate* sin* cos* tanh* ex2* lg2*", builtin.Instruction)).
	With("", vm.Each("d2f* d2i* d2ui* d2ll* d2ull* f2i* f2ui* f2ll* f2ull* f2h* f2f16* f2bf16* h2f*", conversion)).
	With("", vm.Each("i2d* i2f* ui2d* ui2f* ll2d* ll2f* ull2d* ull2f*", conversion))

// libdevice stands in for NVIDIA's library in a module that was not linked with it.
var libdevice = vm.Table{
	"mulhi": arithmetic["mulhi.i"], "umulhi": arithmetic["mulhi.ui"], "mul64hi": arithmetic["mulhi.ll"], "umul64hi": arithmetic["mulhi.ull"],
	"mul24": arithmetic["mul24.i"], "umul24": arithmetic["mul24.ui"], "sad": arithmetic["sad.i"], "usad": arithmetic["sad.ui"],
	"double2loint": arithmetic["d2i.lo"], "double2hiint": arithmetic["d2i.hi"],

	"clz clzll":   builtin.Integer("ctlz"),
	"popc popcll": builtin.Integer("ctpop"),
	"brev brevll": builtin.Integer("bitreverse"),
	"abs llabs":   builtin.Integer("abs"),
	"min llmin":   builtin.Integer("smin"),
	"max llmax":   builtin.Integer("smax"),
	"umin ullmin": builtin.Integer("umin"),
	"umax ullmax": builtin.Integer("umax"),
	"ffs ffsll":   builtin.OnWords(func(x, _, _ uint64) uint64 { return uint64(bits.Len64(x & -x)) }),
	"hadd":        builtin.OnWords(func(a, b, _ uint64) uint64 { return uint64((arith.SignExtend(a, 32) + arith.SignExtend(b, 32)) >> 1) }),
	"rhadd": builtin.OnWords(func(a, b, _ uint64) uint64 {
		return uint64((arith.SignExtend(a, 32) + arith.SignExtend(b, 32) + 1) >> 1)
	}),
	"uhadd":          builtin.OnWords(func(a, b, _ uint64) uint64 { return (a + b) >> 1 }),
	"urhadd":         builtin.OnWords(func(a, b, _ uint64) uint64 { return (a + b + 1) >> 1 }),
	"byte_perm":      builtin.OnWords(func(a, b, selector uint64) uint64 { return permuteBytes(a, b, selector&0x7777) }),
	"hiloint2double": builtin.OnWords(func(high, low, _ uint64) uint64 { return high<<32 | low }),

	"fma* fmaf* fmaf_ieee*": builtin.Instruction("fma"),
	"int_as_float uint_as_float float_as_int float_as_uint longlong_as_double double_as_longlong": builtin.FirstArg,
}.With("f", vm.Each("add* sub* mul* div* rcp* sqrt* rsqrt*", builtin.Instruction)).
	With("d", vm.Each("add* sub* mul* div* rcp* sqrt*", builtin.Instruction)).
	With("", vm.Each("double2float* double2int* double2uint* double2ll* double2ull* half2float*", conversion)).
	With("", vm.Each("float2half* float2int* float2uint* float2ll* float2ull*", conversion)).
	With("", vm.Each("int2double* int2float* uint2double* uint2float* ll2double* ll2float* ull2double* ull2float*", conversion)).
	With("", builtin.CMath()).With("fast_", builtin.CMath())

// numbers has the types as NVVM's conversions and libdevice's spell them.
var numbers = map[string]arith.Number{
	"f": arith.Single.Number(), "float": arith.Single.Number(), "d": arith.Double.Number(), "double": arith.Double.Number(),
	"h": arith.Half.Number(), "half": arith.Half.Number(), "f16": arith.Half.Number(), "bf16": arith.BFloat.Number(),
	"i": {Bits: 32, Signed: true}, "int": {Bits: 32, Signed: true}, "ui": {Bits: 32}, "uint": {Bits: 32},
	"ll": {Bits: 64, Signed: true}, "ull": {Bits: 64},
}

// conversion takes a name such as f2i or float2int.
func conversion(name string) vm.Lowering {
	from, to, _ := strings.Cut(name, "2")
	return func(b *vm.Builder) []vm.Reg {
		return b.OnArgs(vm.ConversionOp(numbers[to], numbers[from], builtin.Mode(b)))
	}
}

// convertPair puts its first argument into the upper half.
func convertPair(to *arith.Format) vm.Lowering {
	return func(b *vm.Builder) []vm.Reg {
		o := vm.ConversionOp(to.Number(), arith.Single.Number(), builtin.Mode(b))
		return append(b.Elementwise(o, b.Arg(1)), b.Elementwise(o, b.Arg(0))...)
	}
}

// dotProduct takes the signs of its operands, such as s.u.
func dotProduct(signs string) vm.Lowering {
	return builtin.OnWords(arith.DotProduct(4, arith.Number{Bits: 8, Signed: signs[0] == 's'}, arith.Number{Bits: 8, Signed: signs[2] == 's'}))
}

// permuteBytes is prmt in its default mode: each nibble of the selector picks
// one of eight bytes, and its top bit asks for that byte's sign instead.
func permuteBytes(a, b, selector uint64) (result uint64) {
	for i := range 4 {
		nibble := selector >> (4 * i)
		picked := (b<<32 | a) >> (8 * (nibble & 7)) & 0xff
		if nibble&8 != 0 {
			picked = 0xff * (picked >> 7)
		}
		result |= picked << (8 * i)
	}
	return result
}

// findNthSet counts set bits from base on, downwards if n is negative, and
// returns the position of the n-th. For n = 0 it looks only at base.
func findNthSet(mask, base, n uint64) uint64 {
	left, step := arith.SignExtend(n, 32), uint64(1)
	if left < 0 {
		left, step = -left, -step
	}
	for at := base; at < 32 && (n != 0 || at == base); at += step {
		if mask>>at&1 == 0 {
			continue
		}
		left--
		if left <= 0 {
			return at
		}
	}
	return arith.LowBits(32)
}

func funnelLeft(high, low, n uint64) uint64 { return (high<<32 | low) << min(n, 32) >> 32 }

func funnelRight(high, low, n uint64) uint64 { return (high<<32 | low) >> min(n, 32) }
