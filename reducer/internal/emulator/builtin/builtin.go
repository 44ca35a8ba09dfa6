// Package builtin has the tables of the functions that every target knows:
// LLVM's own intrinsics and the C library. It also has the Lowerings from which
// the targets build their tables.
package builtin

import (
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/vm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// Common returns a new table of those functions, for a target to add its own to.
func Common() vm.Table {
	return vm.Table{}.
		With("llvm.", general).With("llvm.", integers).With("llvm.", floats).With("llvm.", vectors).
		With("", libc).With("", CMath()).With("", complexMath)
}

var general = vm.Table{
	"assume donothing sideeffect prefetch fake.use* pseudoprobe var.annotation va_end":     Nothing,
	"lifetime.end invariant.end experimental.noalias.scope.decl experimental.convergence*": Nothing,
	"expect expect.with.probability ssa.copy* annotation ptr.annotation arithmetic.fence":  FirstArg,
	"launder.invariant.group strip.invariant.group":                                        FirstArg,

	"invariant.start is.constant*":       Zero,
	"readcyclecounter readsteadycounter": Clock(64),
	"lifetime.start":                     (*vm.Builder).StartLifetime,
	"stacksave":                          (*vm.Builder).StackSave,
	"stackrestore":                       (*vm.Builder).StackRestore,
	"va_start":                           (*vm.Builder).StartVariadic,
	"va_copy": Effect(func(b *vm.Builder) {
		list := b.Load(b.PointerArg(1), ir.Pointer(0), vm.WidestAccess)
		b.Store(b.PointerArg(0), ir.Pointer(0), vm.WidestAccess, list)
	}),
	"memcpy* memmove*": Effect(func(b *vm.Builder) { b.CopyMemory(b.PointerArg(0), b.PointerArg(1), b.Arg(2)[0]) }),
	"memset*":          Effect(func(b *vm.Builder) { b.FillMemory(b.PointerArg(0), b.Arg(1), b.Arg(2)[0]) }),
	"trap ubsantrap":   Effect(func(b *vm.Builder) { b.Fail(failure.Trap, nil) }),
	"objectsize": func(b *vm.Builder) []vm.Reg { // not known, which the second argument says how to spell
		return []vm.Reg{b.Constant(arith.LowBits(b.BitsOf(b.Instr)) * (1 - b.ConstArg(1)))}
	},
	"ptrmask": func(b *vm.Builder) []vm.Reg {
		pointer, mask := b.PointerArg(0), b.Arg(1)
		keep := ^arith.LowBits(b.BitsOf(b.Instr.Arg(1)))
		masked := vm.ScalarOp(64, func(address, mask, _ uint64) uint64 { return address & (mask | keep) })
		return append(b.Elementwise(masked, pointer[:1], mask), pointer[1])
	},
}

// libc drops the text of the forms of printf that OpenMP uses.
var libc = vm.Table{
	"malloc _Znwm _Znam":                 (*vm.Builder).Malloc,
	"free _ZdlPv _ZdaPv _ZdlPvm _ZdaPvm": (*vm.Builder).Free,
	"printf puts rpc_fprintf":            Zero,
	"vprintf":                            vprintf,
	"__assertfail __assert_fail __assert_fail_internal": Effect(failAssertion),
}

// failAssertion does without the text where the optimiser has removed a handler's unused arguments.
func failAssertion(b *vm.Builder) {
	var text []vm.Reg
	if b.Instr.NumArgs() > 0 && b.Instr.Arg(0).Type().Kind == ir.PointerType {
		text = b.PointerArg(0)
	}
	b.Fail(failure.Assert, text)
}

// Nothing lowers a call that has no result, and no effect that the emulator models.
func Nothing(*vm.Builder) []vm.Reg { return nil }

// FirstArg lowers a call that returns its first argument.
func FirstArg(b *vm.Builder) []vm.Reg { return b.Arg(0) }

// Zero lowers a call that returns zero or null.
func Zero(b *vm.Builder) []vm.Reg { return b.Value(ir.Zero(b.Instr.Type())) }

// Effect lowers a call that has no result.
func Effect(emit func(*vm.Builder)) vm.Lowering {
	return func(b *vm.Builder) []vm.Reg {
		emit(b)
		return nil
	}
}

// OnWords lowers a call to fn on the bits of its arguments, element by element.
func OnWords(fn arith.Func) vm.Lowering {
	return func(b *vm.Builder) []vm.Reg { return b.OnArgs(vm.ScalarOp(b.BitsOf(b.Instr), fn)) }
}

// PerThread lowers a call whose result depends only on the thread.
func PerThread(value func(vm.Thread) uint64) vm.Lowering {
	return func(b *vm.Builder) []vm.Reg { return b.PerThread(value) }
}

// Coordinates returns the entries x, y and z for a coordinate.
func Coordinates(which gpu.Coordinate) vm.Table {
	return vm.Each("x y z", func(axis string) vm.Lowering {
		return func(b *vm.Builder) []vm.Reg { return b.Coordinate(which, int(axis[0]-'x')) }
	})
}

// Clock reads any of a device's timers. They count the steps of the block, so
// a thread that waits for time to pass gets to the end.
func Clock(bits uint8) vm.Lowering {
	const ticksPerStep = 16
	return PerThread(func(t vm.Thread) uint64 { return t.Steps() * ticksPerStep & arith.LowBits(bits) })
}

// Fence lowers a fence.
func Fence(s vm.Scope) vm.Lowering { return Effect(func(b *vm.Builder) { b.Fence(vm.Both(s)) }) }

// Atomic lowers an atomicrmw of the first two arguments.
func Atomic(operation string) vm.Lowering {
	return func(b *vm.Builder) []vm.Reg { return b.AtomicCall(operation) }
}

// PointsInto lowers the test of whether the argument points into a window.
func PointsInto(window uint64) vm.Lowering {
	test := vm.ScalarOp(1, func(address, _, _ uint64) uint64 { return arith.Bit(address>>56 == window>>56) })
	return func(b *vm.Builder) []vm.Reg { return b.Elementwise(test, b.Arg(0)[:1]) }
}
