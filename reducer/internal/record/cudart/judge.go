package cudart

import (
	"fmt"
	"path"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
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
// on a device, and for one whose threads race though the source has them take a lock.
func (r running) Doubt(snapshot *launch.Launch, result *emulator.Result) error {
	if f := result.Failure(); f != nil && r.racesUnderLock(f) {
		return fmt.Errorf("threads of one team race at %s, which is under a lock or `critical`; LLVM 19's locks and LLVM's optimiser "+
			"have bugs that cause this, so it is not laid at the program", prose.Place(f.Place()))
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

func (r running) racesUnderLock(f *failure.Failure) bool {
	if f.Kind != failure.DataRace || !f.InOpenMP() || f.Block != f.Other.Block {
		return false
	}
	at, other := f.Place(), f.Other.Place()
	// A load that was moved out of its line may have lost it, and two lines may have different locks.
	return path.Base(at.File) == path.Base(r.op.At.File) && (at.Line == other.Line || f.Other.Nearby) && journal.FileOf(r.op.At).IsLocked(at.Line)
}
