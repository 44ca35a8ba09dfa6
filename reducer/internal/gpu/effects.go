package gpu

import (
	"regexp"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// Effects says what an instruction does, as far as that shows without a run.
type Effects struct {
	// Removable: if nothing uses the result, the instruction can go.
	Removable bool
	// Repeatable: in one thread, the same operands always give the same result.
	Repeatable bool
	// Barrier: it waits for the other threads of the block.
	Barrier bool
	// FailsAssertion: it calls the handler of a failed assertion.
	FailsAssertion bool
	// Modelled: the emulator stands in for the callee even if the module
	// defines it, so a reduction must not inline it.
	Modelled bool
}

// hostServices are the device functions that talk to the host. A linked module
// defines them, but no host would answer the emulator.
var hostServices = regexp.MustCompile(`^__ockl_(f?printf_(\w+_)?(begin|append_args|append_string_n)|hostcall_(preview|internal)|dm_alloc|dm_dealloc)$`)

// EffectsOf returns the effects of any instruction.
func EffectsOf(in *ir.Instr) Effects {
	switch {
	case in.Op.IsCall():
		return effectsOfCall(in)
	case in.Op == ir.Load:
		return Effects{Removable: !in.Flags.Has("volatile") && !in.Flags.Has("atomic")}
	}
	return Effects{Removable: in.IsPure(), Repeatable: in.IsPure() && in.Op != ir.Phi && in.Op != ir.Alloca}
}

func effectsOfCall(call *ir.Instr) Effects {
	name := call.Callee()
	switch {
	case name == "__assertfail", name == "__assert_fail", name == "__assert_fail_internal":
		return Effects{FailsAssertion: true, Modelled: true}
	case name == "__ockl_printf_append_string_n" && call.Type().Kind == ir.VoidType && call.Block.Terminator().Op == ir.Unreachable:
		// Triton's assertion prints, waits at a barrier and traps.
		return Effects{FailsAssertion: true, Modelled: true}
	case isBarrier(name):
		return Effects{Barrier: true}
	case strings.HasPrefix(name, "__ockl_"):
		return Effects{Modelled: hostServices.MatchString(name)}
	case strings.HasPrefix(name, "llvm."):
		coordinate, _ := CoordinateOf(call)
		return Effects{Removable: onlyComputes(call), Repeatable: coordinate != NoCoordinate}
	}
	return Effects{}
}

func isBarrier(name string) bool {
	return name == "llvm.nvvm.bar.sync" ||
		strings.HasPrefix(name, "llvm.nvvm.barrier") ||
		strings.HasPrefix(name, "llvm.amdgcn.s.barrier") ||
		strings.HasPrefix(name, "__ockl_wgred_")
}

// onlyComputes reports whether a call of an intrinsic has a result, and is given no memory to change.
func onlyComputes(call *ir.Instr) bool {
	for i := range call.NumArgs() {
		if call.Arg(i).Type().Scalar().Kind == ir.PointerType {
			return false
		}
	}
	return call.Op == ir.Call && call.Type().Kind != ir.VoidType
}
