// Package nvptx is what the emulator knows of NVIDIA's GPUs: the llvm.nvvm
// intrinsics, libdevice, and inline PTX.
package nvptx

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/builtin"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/vm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

const warpSize = 32

// gridWorkspace is where the driver tells cooperative groups to keep a size and a barrier, of four bytes each.
const gridWorkspace = 0x4800_0000_0000

// Target returns the target for an NVPTX launch.
func Target(l *launch.Launch) *vm.Target {
	t := &vm.Target{WarpSize: warpSize, PTX: true, Builtins: Builtins, Assemble: assemble, GridBarrier: gridWorkspace + 4}
	if l.Cooperative {
		t.HostObjects = []vm.HostObject{{Name: "the grid's barrier", Data: launch.Zeros(8), Address: gridWorkspace}}
	}
	return t
}

// workspaceHalf reads 32 bits of that address, which is null unless the launch is cooperative.
func workspaceHalf(shift int) vm.Lowering {
	return func(b *vm.Builder) []vm.Reg {
		return []vm.Reg{b.Constant(uint64(gridWorkspace) >> shift & arith.LowBits(32) * arith.Bit(b.Launch().Cooperative))}
	}
}

// Builtins has every function that an NVPTX module may call without defining it.
var Builtins = builtin.Common().
	With("llvm.nvvm.", general).With("llvm.nvvm.", clusterCalls).With("llvm.nvvm.", acrossLanes).With("llvm.nvvm.", arithmetic).With("llvm.nvvm.", spelled).
	With("llvm.nvvm.read.ptx.sreg.", specialRegisters).
	With("__nv_", libdevice).With("__nvvm_", vm.Table{"reflect": reflect})

var general = vm.Table{
	"barrier.cta*": func(b *vm.Builder) []vm.Reg { return barrier(b.Modifiers...)(b) },
	// The barriers of LLVM 21 and before.
	"barrier0":           barrier("aligned"),
	"barrier0.popc":      barrier("popc", "aligned"),
	"barrier0.and":       barrier("and", "aligned"),
	"barrier0.or":        barrier("or", "aligned"),
	"bar.sync barrier.n": barrier("aligned", "all"),
	"barrier":            barrier("aligned", "count"),
	"barrier.sync":       barrier("all"),
	"barrier.sync.cnt":   barrier("count"),

	"membar.cta":           builtin.Fence(vm.BlockScope),
	"membar.gl membar.sys": builtin.Fence(vm.DeviceScope),
	"exit":                 (*vm.Builder).Exit,
	"nanosleep":            builtin.Nothing,
	"isspacep.shared":      builtin.PointsInto(vm.SharedWindow),
	"isspacep.local":       builtin.PointsInto(vm.PrivateWindow),
	"isspacep.global":      builtin.PointsInto(0),
	"reflect":              reflect,

	// What older LLVMs have for an atomicrmw, a load and an addrspacecast.
	"atomic.load.inc.32": builtin.Atomic("uinc_wrap"),
	"atomic.load.dec.32": builtin.Atomic("udec_wrap"),
	"ldg.global* ldu.global*": func(b *vm.Builder) []vm.Reg {
		return b.Load(b.PointerArg(0), b.Instr.Type(), max(b.ConstArg(1), 1))
	},
	"ptr.gen.to* ptr.global.to* ptr.shared.to* ptr.constant.to* ptr.local.to* ptr.param.to*": func(b *vm.Builder) []vm.Reg {
		return b.PointerArg(0)
	},
}.With("atomic.", vm.Each("add.gen* and.gen* or.gen* xor.gen* exch.gen* inc.gen* dec.gen* min.gen* max.gen* cas.gen*", scopedAtomic))

// specialRegisters are read by intrinsics and by inline PTX.
var specialRegisters = vm.Table{
	"laneid":      (*vm.Builder).LaneID,
	"warpsize":    builtin.PerThread(func(vm.Thread) uint64 { return warpSize }),
	"warpid":      builtin.PerThread(func(t vm.Thread) uint64 { return t.Index() / warpSize }),
	"lanemask.eq": builtin.PerThread(func(t vm.Thread) uint64 { return 1 << t.Lane }),
	"lanemask.lt": builtin.PerThread(func(t vm.Thread) uint64 { return 1<<t.Lane - 1 }),
	"lanemask.le": builtin.PerThread(func(t vm.Thread) uint64 { return 2<<t.Lane - 1 }),
	"lanemask.ge": builtin.PerThread(func(t vm.Thread) uint64 { return 1<<32 - 1<<t.Lane }),
	"lanemask.gt": builtin.PerThread(func(t vm.Thread) uint64 { return 1<<32 - 2<<t.Lane }),
	"envreg1":     workspaceHalf(32),
	"envreg2":     workspaceHalf(0),
	"clock":       builtin.Clock(32),
	"clock64":     builtin.Clock(64),
	"globaltimer": builtin.Clock(64),

	"dynamic_smem_size": func(b *vm.Builder) []vm.Reg { return []vm.Reg{b.Constant(b.Launch().SharedBytes)} },
	// Cooperative groups ask for this always, and use it only for tiles wider than a warp.
	"reserved_smem_offset_1": func(b *vm.Builder) []vm.Reg { return []vm.Reg{b.Constant(4 * vm.MaxSharedBytes)} },
}.With("tid.", builtin.Coordinates(gpu.ThreadID)).With("ctaid.", builtin.Coordinates(gpu.BlockID)).
	With("ntid.", builtin.Coordinates(gpu.BlockSize)).With("nctaid.", builtin.Coordinates(gpu.GridSize)).With("", clusterRegisters)

var barrierFlags = map[string]uint64{
	"aligned": vm.AlignedBarrier, "arrive": vm.ArriveOnly, "popc": vm.CountsVotes, "and": vm.NeedsAll, "or": vm.NeedsAny,
}

// barrier lowers barrier.cta with some modifiers. With "all" the call begins with
// the barrier's number, and with "count" a number of threads follows that. A
// reduction's predicate comes last.
func barrier(modifiers ...string) vm.Lowering {
	return func(b *vm.Builder) []vm.Reg {
		var flags uint64
		var number, threads, predicate vm.Reg
		for _, word := range modifiers {
			flags |= barrierFlags[word]
			switch word {
			case "all":
				number = b.Arg(0)[0]
			case "count":
				number, threads = b.Arg(0)[0], b.Arg(1)[0]
			}
		}
		if flags&vm.ReducingBarrier != 0 {
			predicate = b.Arg(max(b.Instr.NumArgs()-1, 0))[0]
		}
		return b.Barrier(flags, number, threads, predicate)
	}
}

func scopedAtomic(name string) vm.Lowering {
	return func(b *vm.Builder) (old []vm.Reg) {
		ordering := vm.Ordering{Atomic: vm.DeviceScope}
		if slices.Contains(b.Modifiers, "cta") {
			ordering.Atomic = vm.BlockScope
		}
		b.Synchronising(ordering, func() { old = atomicCall(b, strings.TrimSuffix(name, ".gen")) })
		return old
	}
}

func atomicCall(b *vm.Builder, name string) []vm.Reg {
	switch {
	case name == "cas" && b.ArgType(1).Equal(b.ArgType(2)):
		return b.Atomic(name, b.PointerArg(0), b.ArgType(1), arith.SwapIfEqual, b.Arg(2), b.Arg(1))
	case name == "add" && b.Instr.Type().Kind == ir.FloatType:
		return b.AtomicCall("fadd")
	}
	return b.AtomicCall(ptxAtomics[name])
}

// reflect answers __nvvm_reflect, as the NVVMReflect pass would have. Its
// argument may be computed, so the text is read when the call runs.
func reflect(b *vm.Builder) []vm.Reg {
	module := b.Launch().Module
	cpu := gpu.TargetOf(module, b.Launch().Func()).CPU
	arch, _ := strconv.ParseUint(strings.Trim(cpu, "sm_af"), 10, 32)
	answers := map[string]uint64{
		"__CUDA_ARCH":      10 * arch,
		"__CUDA_FTZ":       vm.ModuleFlag(module, "nvvm-reflect-ftz"),
		"__CUDA_PREC_SQRT": vm.ModuleFlag(module, "nvvm-reflect-prec-sqrt"),
	}
	question := b.PointerArg(0)
	return b.PerThread(func(t vm.Thread) uint64 { return answers[t.Text(t.Value(question[0]))] })
}
