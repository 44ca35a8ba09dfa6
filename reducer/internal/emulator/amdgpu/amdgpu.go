// Package amdgpu is what the emulator knows of AMD's GPUs: the llvm.amdgcn
// intrinsics, ROCm's device libraries, and what its runtime gives a kernel.
package amdgpu

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/builtin"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/vm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// Target returns the target for an AMDGPU launch.
func Target(l *launch.Launch) *vm.Target {
	waveSize := gpu.TargetOf(l.Module, l.Func()).WarpSize()
	return &vm.Target{
		WarpSize: waveSize, Lockstep: true, ToleratesMisalignment: true, WindowNull: arith.LowBits(32), VariadicAlign: 4,
		Builtins: Builtins, Assemble: assemble, HostObjects: hostObjects(l),
		Linked: map[string]uint64{
			"__oclc_finite_only_opt": 0, "__oclc_unsafe_math_opt": 0, "__oclc_daz_opt": 0, "__oclc_correctly_rounded_sqrt32": 1,
			"__oclc_wavefrontsize64":    arith.Bit(waveSize == 64),
			"__oclc_wavefrontsize_log2": uint64(bits.TrailingZeros(uint(waveSize))),
			"__oclc_ABI_version":        codeObjectVersion(l.Module),
		},
	}
}

// Builtins has every function that an AMDGPU module may call without defining it.
var Builtins = builtin.Common().
	With("llvm.amdgcn.", general).With("llvm.amdgcn.", acrossLanes).With("llvm.amdgcn.", arithmetic).
	With("llvm.amdgcn.", buffers).With("llvm.amdgcn.", matrices).
	With("__ockl_", ockl).With("__ocml_", ocml()).
	With("", vm.Table{
		"llvm.read_register":       readRegister,
		"__printf_alloc":           builtin.Zero,                  // null says that the buffer is full
		"__atomic_work_item_fence": builtin.Fence(vm.DeviceScope), // of older HIP headers; the widest scope invents no race
	})

var general = vm.Table{
	"dispatch.ptr":    func(b *vm.Builder) []vm.Reg { return b.HostPointer("dispatch.ptr") },
	"implicitarg.ptr": func(b *vm.Builder) []vm.Reg { return b.HostPointer("implicitarg.ptr") },
	"wavefrontsize":   func(b *vm.Builder) []vm.Reg { return []vm.Reg{b.Constant(uint64(b.WarpSize()))} },
	"s.barrier":       func(b *vm.Builder) []vm.Reg { return b.Barrier(vm.AlignedBarrier, 0, 0, 0) },
	"wave.barrier":    builtin.Fence(vm.NoScope),
	"is.shared":       builtin.PointsInto(vm.SharedWindow),
	"is.private":      builtin.PointsInto(vm.PrivateWindow),
	"lds.kernel.id":   kernelID,
	"atomic.inc":      builtin.Atomic("uinc_wrap"),
	"atomic.dec":      builtin.Atomic("udec_wrap"),

	"global.atomic.fadd flat.atomic.fadd ds.fadd":                            builtin.Atomic("fadd"),
	"s.sleep s.waitcnt s.setprio sched.barrier sched.group.barrier iglp.opt": builtin.Nothing,
	"s.memtime s.memrealtime":                                                builtin.Clock(64),
}.With("workitem.id.", builtin.Coordinates(gpu.ThreadID)).With("workgroup.id.", builtin.Coordinates(gpu.BlockID))

// kernelID returns the row of the lowered shared memory's table that belongs to the kernel.
func kernelID(b *vm.Builder) []vm.Reg {
	node := b.Launch().Func().Attachments.Get("llvm.amdgcn.lds.kernel.id")
	if node == nil || len(node.Fields) == 0 || node.Fields[0].Const == nil {
		vm.GiveUp("the kernel has no !llvm.amdgcn.lds.kernel.id")
	}
	return b.Value(node.Fields[0].Const)
}

// readRegister knows only the mask of active lanes.
func readRegister(b *vm.Builder) []vm.Reg {
	b.Require(b.Instr.NumArgs() == 1)
	node, ok := b.Instr.Arg(0).(*ir.Node)
	b.Require(ok && len(node.Fields) == 1)
	name := node.Fields[0].String()
	if name == "exec_hi" {
		return []vm.Reg{b.BitField(b.ActiveLanes()[0], 32, 32)}
	}
	b.Require(name == "exec" || name == "exec_lo")
	return []vm.Reg{b.BitField(b.ActiveLanes()[0], 0, b.BitsOf(b.Instr))}
}

// assemble accepts only assembly that computes nothing, with which
// programs hide a value from the optimiser or wait for memory.
func assemble(_ *vm.Builder, text string, _ []vm.AsmValue) {
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, ";")
		words := strings.Fields(line)
		if len(words) > 0 && !strings.HasPrefix(words[0], "s_wait") && !slices.Contains([]string{"s_nop", "s_sleep", "s_setprio"}, words[0]) {
			vm.Unsupported("the inline assembly %.80q", strings.Join(words, " "))
		}
	}
}
