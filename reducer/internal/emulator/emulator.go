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

// Options and the other types of a run are documented in package vm.
type (
	Options       = vm.Options
	Tolerance     = vm.Tolerance
	Result        = vm.Result
	UnknownError  = vm.UnknownError
	Observer      = vm.Observer
	Step          = vm.Step
	Phase         = vm.Phase
	Value         = vm.Value
	Span          = vm.Span
	AccessWatcher = vm.AccessWatcher
	WarpAccess    = vm.WarpAccess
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
	switch gpu.ArchOf(l.Module) {
	case gpu.NVPTX:
		return vm.Run(ctx, l, nvptx.Target(), opts)
	case gpu.AMDGPU:
		return vm.Run(ctx, l, amdgpu.Target(l), opts)
	}
	return nil, &UnknownError{Reason: fmt.Sprintf("the emulator runs nvptx64 and amdgcn code, and this module's target triple is %q", l.Module.Triple)}
}
