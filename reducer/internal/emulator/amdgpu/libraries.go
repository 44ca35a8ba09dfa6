package amdgpu

import (
	"maps"
	"math/bits"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/builtin"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/vm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// ocml stands in for ROCm's math library in a module that was not linked with it.
func ocml() vm.Table {
	t := maps.Clone(builtin.Math).
		With("", vm.Each("add* sub* mul* div* sqrt* fma*", builtin.Instruction)).
		With("cvt", vm.Each("rte rtz rtn rtp", convert))
	// These differ from C's.
	t["remquo"] = builtin.RemainderAndQuotient(128)
	t["sincos"] = builtin.Concat(builtin.Stored(1, builtin.Float("cos")), builtin.Float("sin"))
	t["sincospi"] = builtin.Concat(builtin.Stored(1, builtin.Float("cospi")), builtin.Float("sinpi"))
	return t.With("native_", builtin.Math)
}

// convert lowers a function such as cvtrtz_f32_s32, whose last word is the type of its argument.
func convert(rounding string) vm.Lowering {
	return func(b *vm.Builder) []vm.Reg {
		b.Arg(0)
		from, to := numberOf(b, b.Instr.Arg(0), "_s"), vm.FormatOf(b.Instr.Type()).Number()
		return b.OnArgs(vm.ConversionOp(to, from, arith.Mode{Rounding: arith.Roundings[rounding]}))
	}
}

// numberOf returns the type of a value. An integer is signed if the callee's last word begins so.
func numberOf(b *vm.Builder, v ir.Value, signed string) arith.Number {
	if v.Type().Kind == ir.FloatType {
		return vm.FormatOf(v.Type()).Number()
	}
	name := b.Instr.Callee()
	return arith.Number{Bits: b.BitsOf(v), Signed: strings.HasPrefix(name[strings.LastIndexByte(name, '_'):], signed)}
}

// ockl stands in for ROCm's kernel library.
var ockl = vm.Table{
	"get_local_id":                           alongAxis(gpu.ThreadID),
	"get_group_id":                           alongAxis(gpu.BlockID),
	"get_num_groups":                         alongAxis(gpu.GridSize),
	"get_global_offset":                      builtin.Zero,
	"get_local_linear_id":                    builtin.PerThread(vm.Thread.Index),
	"get_local_size get_enqueued_local_size": alongAxis(gpu.BlockSize),
	"get_global_id": func(b *vm.Builder) []vm.Reg {
		return b.Elementwise(multiplyAdd, alongAxis(gpu.BlockID)(b), alongAxis(gpu.BlockSize)(b), alongAxis(gpu.ThreadID)(b))
	},
	"get_global_size": func(b *vm.Builder) []vm.Reg {
		return b.Elementwise(multiplyAdd, alongAxis(gpu.GridSize)(b), alongAxis(gpu.BlockSize)(b))
	},
	"lane_u32":        (*vm.Builder).LaneID,
	"activelane_u32":  builtin.PerThread(func(t vm.Thread) uint64 { return uint64(bits.OnesCount64(uint64(t.Active()) & (1<<t.Lane - 1))) }),
	"is_local_addr":   builtin.PointsInto(vm.SharedWindow),
	"is_private_addr": builtin.PointsInto(vm.PrivateWindow),
	"wfany_i32":       vote("any"),
	"wfall_i32":       vote("all"),
	"wfsame_i32":      vote("uni"),
	"wgred_add_i32":   countingBarrier(vm.CountsVotes),
	"wgred_and_i32":   countingBarrier(vm.NeedsAll),
	"wgred_or_i32":    countingBarrier(vm.NeedsAny),
	"clz":             builtin.Integer("ctlz"),
	"ctz":             builtin.Integer("cttz"),
	"popcount":        builtin.Integer("ctpop"),
	"add_sat":         bySign(builtin.Integer("sadd.sat"), builtin.Integer("uadd.sat")),
	"sub_sat":         bySign(builtin.Integer("ssub.sat"), builtin.Integer("usub.sat")),
	"mul24":           bySign(arithmetic["mul.i24"], arithmetic["mul.u24"]),
	"mul_hi": func(b *vm.Builder) []vm.Reg {
		t := numberOf(b, b.Instr, "_i")
		return b.OnArgs(vm.ScalarOp(t.Bits, arith.MultiplyHigh(t.Bits, t.Signed)))
	},
	"dm_alloc":               (*vm.Builder).Malloc,
	"dm_dealloc":             (*vm.Builder).Free,
	"printf_begin":           beginMessage,
	"printf_append_args":     appendNumbers,
	"printf_append_string_n": appendString,
	"printf* fprintf*":       builtin.Zero,
	"hostcall_preview":       hostCall(0),
	"hostcall_internal":      hostCall(1),

	"cyclectr_u64 steadyctr_u64 memtime_u64 memrealtime_u64": builtin.Clock(64),
}.With("", dotProducts).
	With("wfred_", vm.Each("add and or xor min max", reduction)).With("wfscan_", vm.Each("add and or xor min max", scan))

var multiplyAdd = vm.ScalarOp(64, func(a, b, c uint64) uint64 { return a*b + c })

// alongAxis reads a coordinate along the axis that the call's argument names.
func alongAxis(which gpu.Coordinate) vm.Lowering {
	return func(b *vm.Builder) []vm.Reg {
		result := []vm.Reg{b.Constant(arith.Bit(which == gpu.BlockSize || which == gpu.GridSize))}
		for axis := range 3 {
			isNamed := b.Compare("eq", 32, b.Arg(0)[0], b.Constant(uint64(axis)))
			result = b.Choose([]vm.Reg{isNamed}, b.Coordinate(which, axis), result)
		}
		return result
	}
}

func bySign(signed, unsigned vm.Lowering) vm.Lowering {
	return func(b *vm.Builder) []vm.Reg {
		if numberOf(b, b.Instr, "_i").Signed {
			return signed(b)
		}
		return unsigned(b)
	}
}

// hostCall answers only the service of printf, which argument i names.
func hostCall(i int) vm.Lowering {
	const printfService = 2
	return func(b *vm.Builder) []vm.Reg {
		b.Require(b.ConstArg(i) == printfService)
		return builtin.Zero(b)
	}
}

func vote(mode string) vm.Lowering {
	return func(b *vm.Builder) []vm.Reg {
		return []vm.Reg{builtin.Vote(b, mode, 0, b.Compare("ne", 32, b.Arg(0)[0], b.Constant(0)), 1)}
	}
}

// countingBarrier lowers a reduction over the block, which HIP uses only on truth values.
func countingBarrier(kind uint64) vm.Lowering {
	truth := vm.ScalarOp(1, func(x, _, _ uint64) uint64 {
		if x > 1 {
			vm.Unsupported("a reduction over the block of values other than 0 and 1")
		}
		return x
	})
	return func(b *vm.Builder) []vm.Reg {
		return b.Barrier(vm.AlignedBarrier|kind, 0, 0, b.Apply(truth, b.Arg(0)[0]))
	}
}

func reduction(operation string) vm.Lowering {
	return func(b *vm.Builder) []vm.Reg {
		t := numberOf(b, b.Instr, "_i")
		combine := arith.Combine(operation, t)
		b.Require(combine != nil)
		return []vm.Reg{builtin.ReduceLanes(b, operation, 0, b.Arg(0)[0], t.Bits, combine)}
	}
}

func scan(operation string) vm.Lowering {
	return func(b *vm.Builder) []vm.Reg {
		t := numberOf(b, b.Instr, "_i")
		combine, identity := arith.Combine(operation, t), arith.Identity(operation, t)
		b.Require(combine != nil)
		return acrossWave(b, b.Arg(0), b.Arg(1)[0], func(in *vm.ExchangeInput, lane uint8) (uint64, vm.LaneMask) {
			isInclusive := in.Args[1][lane] & 1
			if before := in.Present & (1<<(uint64(lane)+isInclusive) - 1); before != 0 {
				return builtin.Fold(in, before, t.Bits, combine)
			}
			return identity, 0
		})
	}
}
