// Package vm is the machine: it lowers IR to ops, runs them a warp at a time and
// checks them. A Target supplies the builtins. Package emulator has the tour.
package vm

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/simd"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// Limits past which the answer is unknown.
const (
	DefaultMaxSteps = 1 << 28 // operations of one block, counted once per warp
	maxSteps        = 1 << 31
	maxThreads      = 1 << 32
	maxCallDepth    = 1 << 10
	maxFrameBytes   = 512 << 10 // of stack slots in one call, which is CUDA's limit for a thread
	MaxSharedBytes  = 1 << 20
	maxGlobalBytes  = 4 << 30   // of one variable
	maxBufferBytes  = 128 << 30 // of all buffers, which may be sparse
	maxWrittenBytes = 16 << 30  // of the pages of memory that a launch writes to
	maxPrintedBytes = 64 << 20  // the rest is dropped
	maxScratchBytes = 2 << 30   // of registers, stacks, shared memory and the history of accesses
)

// Options adjust a run.
type Options struct {
	// MaxSteps bounds each block; 0 means DefaultMaxSteps.
	MaxSteps uint64
	// Blocks, if not 0, ends the run after that many blocks.
	Blocks uint64
	// Only, if not empty, lists the only blocks to run, in the grid's order.
	Only []launch.Dim
	// Observer is told of each step of the threads that it asks for.
	Observer Observer
	// Accesses, if set, is told what memory each warp touches.
	Accesses AccessWatcher
	// Output, if set, gets what printf has printed once the run ends, block by block.
	Output io.Writer
	// Progress is called now and then with the number of blocks done.
	Progress func(done, total uint64)
	// Jobs is how many blocks may run at once; 0 means 1. It changes no result.
	// An observed run is sequential.
	Jobs int
	// Census counts the threads of all blocks that fail at the first failure's instruction.
	Census bool
	// VerdictOnly saves the memory that Result.Contents needs, unless some is expected.
	VerdictOnly bool
	// Vectors, unless it is 0, limits the processor's vector instructions to a set. It changes no result.
	Vectors simd.Set
	// Moved puts every object that has no given address in another place than usual.
	// As on a device, unwritten shared and private memory then does not hold zeros.
	Moved bool
	// Tolerance, unless it is zero, takes the place of the launch's.
	Tolerance launch.Tolerance
	// Suspects asks for Result.Suspects, among which poison then is. A strict launch fails at them instead.
	Suspects bool

	fuses bool // the products and sums that allow it
}

// A Result is the outcome of a run that the emulator could judge.
type Result struct {
	// Failures has what the first block that failed did wrong, in order: the
	// fault of each thread, and each race once for a pair of instructions and an
	// object. What merely follows from an earlier failure is left out.
	//
	// A thread stops at a fault, and the others at their next barrier. Races and
	// poison stop no thread, so no Step has the phase Failed for them.
	Failures []*failure.Failure
	// Notes has the races that are the doing of LLVM's OpenMP runtime or of its
	// optimiser, and not of the program.
	Notes []*failure.Failure
	// Suspects has what is against the rules and usually harmless, once for each place.
	Suspects []*failure.Failure
	// Polled says that a thread has read, by a volatile or atomic access, what another may have written.
	Polled bool
	// Awaited has the global memory that a block which hangs is waiting for.
	Awaited []failure.Object
	// Communicated says that some block read what another had written. An atomic
	// update whose result is unused does not count as a read.
	Communicated bool
	// FailedThreads is the result of Options.Census. If Partial, it is a lower bound.
	FailedThreads uint64
	Partial       bool
	// Steps is the most that any block took.
	Steps uint64
	// Compared counts the buffers that were compared with their expected contents.
	Compared int

	machine *machine
	heap    []*object
}

// Failure returns the first failure, or nil if the launch passed.
func (r *Result) Failure() *failure.Failure {
	if len(r.Failures) == 0 {
		return nil
	}
	return r.Failures[0]
}

// Contents returns a buffer or variable as the run left it.
func (r *Result) Contents(of failure.Object) *launch.Bytes {
	if obj := r.object(of); obj != nil {
		return obj.contents()
	}
	return nil
}

// Touched reports whether the run has read and has written a buffer or variable.
func (r *Result) Touched(of failure.Object) (read, written bool) {
	obj := r.machine.buffers[of.Symbol]
	if of.Storage == failure.Variable {
		obj = r.machine.variables[of.Symbol]
	}
	return obj != nil && obj.wasRead, obj != nil && obj.wasWritten
}

// AddSuspects adds those suspects of a run under another schedule that are new.
func (r *Result) AddSuspects(suspects []*failure.Failure, schedule uint32) {
	for _, f := range suspects {
		if !slices.ContainsFunc(r.Suspects, func(old *failure.Failure) bool { return isSameSuspect(old, f) }) {
			f.Schedule, r.Suspects = schedule, append(r.Suspects, f)
		}
	}
}

func (r *Result) object(identity failure.Object) *object {
	if identity.Storage == failure.Buffer {
		return r.machine.buffers[identity.Symbol]
	}
	for _, obj := range r.machine.flat {
		if obj.Object == identity {
			return obj
		}
	}
	return nil
}

// An UnknownError says why the emulator cannot judge a launch.
type UnknownError struct {
	Reason string
	At     ir.Location // if a thread had reached something
}

func (e *UnknownError) Error() string {
	switch {
	case e.At.Line != 0:
		return fmt.Sprintf("%s, at %s:%d", e.Reason, e.At.File, e.At.Line)
	case e.At.Function != "":
		return fmt.Sprintf("%s, in %s", e.Reason, gpu.SourceName(e.At.Function))
	}
	return e.Reason
}

// GiveUp unwinds to the nearest catch.
func GiveUp(format string, args ...any) {
	panic(&UnknownError{Reason: fmt.Sprintf(format, args...)})
}

// Unsupported gives up on something that is not modelled.
func Unsupported(what string, args ...any) {
	GiveUp("the emulator does not support "+what, args...)
}

// catch runs f and returns the error that it gave up with, if it did.
func catch(f func()) (unknown *UnknownError) {
	defer func() {
		if r := recover(); r != nil {
			var ok bool
			unknown, ok = r.(*UnknownError)
			if !ok {
				panic(r)
			}
		}
	}()
	f()
	return nil
}

// Run is emulator.Run, once that has picked the target.
func Run(ctx context.Context, l *launch.Launch, target *Target, opts Options) (*Result, error) {
	opts.MaxSteps = min(cmp.Or(opts.MaxSteps, DefaultMaxSteps), maxSteps)
	opts.VerdictOnly = opts.VerdictOnly && !slices.ContainsFunc(l.Buffers, func(b launch.Buffer) bool { return b.Expect != nil })
	opts.Jobs = max(opts.Jobs, 1)
	opts.Vectors = min(cmp.Or(opts.Vectors, simd.Widest), simd.Widest)
	opts.Tolerance = cmp.Or(opts.Tolerance, l.Tolerance)
	r := &runner{launch: l, target: target, opts: opts, blocks: blockCount(l, opts)}
	o, err := r.run(ctx)
	if o != nil && len(o.core.printed) > 0 {
		_, _ = opts.Output.Write(o.core.printed) // as for a program, a closed stdout is no fault of the kernel
	}
	if err == nil {
		err = r.requireSelfContained(ctx, o)
	}
	if err != nil {
		return nil, err
	}
	result := &Result{Failures: o.failures, Notes: o.core.excused, Steps: o.steps, Communicated: o.communicated, machine: o.core.machine, heap: o.core.heap}
	result.Suspects, result.Polled = o.core.suspects, o.core.polled
	for _, f := range slices.Concat(result.Failures, result.Suspects) {
		if f.Object.Storage == failure.Buffer {
			f.View = l.ViewOf(f.Instr, f.Object.Symbol, f.Offset)
		}
	}
	for _, awaited := range o.core.awaited {
		result.Awaited = append(result.Awaited, awaited.object.Object)
	}
	if len(o.failures) == 0 {
		if o.poison != nil {
			result.Failures = append(result.Failures, o.poison)
		}
		if len(opts.Only) == 0 && r.blocks == l.Grid.Count() {
			result.compare(l, opts.Tolerance)
		}
	}
	if result.isWrong() && !opts.fuses && opts.Observer == nil && opts.Accesses == nil && firstFusable(l) != nil {
		fused := opts
		fused.fuses, fused.Output, fused.Census = true, nil, false
		if other, err := Run(ctx, l, target, fused); err == nil && other.Failure() == nil {
			return other, nil
		}
	}
	if err := result.requireReproducible(l, opts.Tolerance); err != nil {
		return nil, err
	}
	if opts.Census {
		if err := r.census(ctx, o, result); err != nil {
			return nil, err
		}
	}
	return result, nil
}

// Initialise is emulator.Initialise, once that has picked the target.
func Initialise(l *launch.Launch, target *Target) (*Result, error) {
	result := &Result{}
	if unknown := catch(func() { result.machine = newMachine(l, target, Options{}) }); unknown != nil {
		return nil, unknown
	}
	return result, nil
}
