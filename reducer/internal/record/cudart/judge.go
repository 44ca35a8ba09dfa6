package cudart

import (
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/journal"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/resident"
)

// A running is the trial.Device of one launch.
type running struct {
	*thread
	work kernelRun
	op   *journal.Op
}

func (r running) Place(snapshot *launch.Launch) *launch.Launch {
	return r.withVariablesPlaced(r.work.function.Kernel, snapshot, r.work.device)
}

// Complete adds the freed or host memory that a failure lies in.
func (r running) Complete(snapshot *launch.Launch, f *failure.Failure) *launch.Launch {
	if f == nil || f.Kind != failure.OutOfBounds {
		return nil
	}
	if r.isUnified {
		if l := r.withSegment(snapshot, f.Address); l != nil {
			return r.named(l)
		}
	}
	if f.Object.Storage != failure.NoStorage {
		return nil
	}
	lost := launch.Buffer{Address: f.Address, Data: launch.Zeros(f.Size), State: launch.OnHost}
	if life := r.journal.Near(f.Address, 0); life != nil && life.Freed != nil && life.Kind != resident.Registered {
		lost = launch.Buffer{Address: life.Extent.Offset, Data: launch.Zeros(life.Extent.Size), State: launch.Freed}
	} else if !r.client.IsMapped(address(f.Address)) {
		return nil
	}
	l := new(*snapshot)
	l.Buffers = append(slices.Clip(l.Buffers), lost)
	r.op.Former = r.formerMapping(f.Address)
	return r.named(l)
}

func (r running) named(l *launch.Launch) *launch.Launch {
	l.NameBuffers(r.work.args, r.memory.NameAt)
	r.bindSections(l)
	if l.Validate() != nil {
		return nil
	}
	return l
}

// Doubt is for a launch that hangs on memory which something beside it could change
// on a device, for one in which OpenMP's locks fail, and for one that reads spoiled memory.
func (r running) Doubt(snapshot *launch.Launch, result *emulator.Result) error {
	if r.spoiled != nil && r.readsSpoiled(r.Place(snapshot), result) {
		return errSpoiled
	}
	if f := result.Failure(); f != nil && r.isOfLocks(f) {
		return fmt.Errorf("the lock or `critical` at %s does not work (%s), as LLVM 19's runtime and LLVM's optimiser are known to cause; it is not laid at the program",
			prose.Place(f.Place()), f.Kind)
	}
	mayChange := func(o failure.Object) bool {
		b := snapshot.Buffer(o.Symbol)
		return r.hasStreams || o.Storage == failure.Buffer && r.memory.Find(address(b.Address)) != nil && r.memory.Find(address(b.Address)).Data == nil
	}
	if !slices.ContainsFunc(result.Failures, func(f *failure.Failure) bool { return f.Kind == failure.Hang }) || !slices.ContainsFunc(result.Awaited, mayChange) {
		return nil
	}
	return fmt.Errorf("it waits at %s for memory that the host or another stream may change, and --no-gpu runs one thing at a time", prose.Place(result.Failure().Place()))
}

func (r running) isOfLocks(f *failure.Failure) bool {
	at := f.Place()
	if !f.InOpenMP() || path.Base(at.File) != path.Base(r.op.At.File) {
		return false
	}
	switch file := journal.FileOf(r.op.At); f.Kind {
	case failure.Trap:
		return file.UsesLock(at.Line)
	case failure.DataRace: // two lines may have different locks, but a load that was moved may have lost its line
		return f.Block == f.Other.Block && (at.Line == f.Other.Place().Line || f.Other.Nearby) && file.IsLocked(at.Line)
	}
	return false
}

// explained replaces the emulator's error if a target region has reached a symbol that only the host has.
func (t *thread) explained(err error, w kernelRun) error {
	unknown, isUnknown := errors.AsType[*emulator.UnknownError](err)
	if !isUnknown || t.directive == nil {
		return err
	}
	m, missing := w.function.Module, ""
	note := func(name string) {
		f, g := m.Func(name), m.Global(name)
		if (f != nil && len(f.Blocks) == 0 || g != nil && g.Init == nil) && w.at.Defines(name) {
			missing = name
		}
	}
	for in := range m.Instrs() {
		for _, v := range in.Operands() {
			if k, isConst := v.(*ir.Const); isConst && in.Location() == unknown.At {
				k.Symbols(note)
			}
		}
	}
	if missing == "" {
		return err
	}
	return fmt.Errorf("%s uses %s, which only the host has; it needs `declare target` in the file that defines it", prose.Place(unknown.At), prose.Code(gpu.SourceName(missing)))
}
