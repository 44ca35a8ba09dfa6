package emulator

import (
	"context"
	"fmt"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/amdgpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/nvptx"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/vm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

type (
	// Options adjust a run.
	Options = vm.Options
	// A Tolerance lets floating-point results differ from the expected ones.
	Tolerance = launch.Tolerance
	// A Result is the outcome of a run that the emulator could judge.
	Result = vm.Result
	// An UnknownError says why the emulator cannot judge a launch.
	UnknownError = vm.UnknownError
	// An Observer follows chosen threads through a run.
	Observer = vm.Observer
	// A Step is one thread's execution of one instruction.
	Step = vm.Step
	// A Phase says which part of an instruction a Step reports.
	Phase = vm.Phase
	// A Value is what an instruction computed.
	Value = vm.Value
	// A Span is a range of bytes in an object.
	Span = vm.Span
	// An AccessWatcher is told of each access to global or shared memory.
	AccessWatcher = vm.AccessWatcher
	// A WarpAccess is one such access, by the lanes of a warp.
	WarpAccess = vm.WarpAccess
)

// The phases of a Step, and the default of Options.MaxSteps.
const (
	Done     = vm.Done
	Entering = vm.Entering
	Copied   = vm.Copied
	Failed   = vm.Failed

	DefaultMaxSteps = vm.DefaultMaxSteps
)

// Run executes a valid launch as if block after block, and leaves it unchanged.
// The error is an *UnknownError, the observer's or the context's.
func Run(ctx context.Context, l *launch.Launch, opts Options) (*Result, error) {
	target, err := targetOf(l)
	if err != nil {
		return nil, err
	}
	return vm.Run(ctx, l, target, opts)
}

// Initialise runs nothing, and so needs no arguments: the result has the variables
// as a loader leaves them. A Global with an Address and no Data keeps its initialiser.
//
// Nothing else lasts from one launch to the next. To give several one device,
// place every variable, and hand on Result.Contents and Result.Allocated. Each
// launch is then a case that replays by itself. A function's address follows from its name.
func Initialise(l *launch.Launch) (*Result, error) {
	target, err := targetOf(l)
	if err != nil {
		return nil, err
	}
	return vm.Initialise(l, target)
}

// Spell writes the bytes of an element as a number, with no more digits than tell it from its neighbours.
func Spell(t launch.DType, element []byte) string { return vm.Spell(t, element) }

func targetOf(l *launch.Launch) (*vm.Target, error) {
	switch gpu.ArchOf(l.Module) {
	case gpu.NVPTX:
		return nvptx.Target(l), nil
	case gpu.AMDGPU:
		return amdgpu.Target(l), nil
	}
	return nil, &UnknownError{Reason: fmt.Sprintf("the emulator runs nvptx64 and amdgcn code, and this module's target triple is %q", l.Module.Triple)}
}
