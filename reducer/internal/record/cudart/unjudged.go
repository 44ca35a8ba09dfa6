package cudart

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/keeper"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/resident"
)

// After something that cannot be judged, a program's device stays at fault. But one process may
// run many of a project's tests, so there only the memory that was live is spoiled: the emulator
// cannot know what it holds, and judges nothing that reads it.

// An unmodelled is something that a real runtime does and this one does not.
type unmodelled string

func (u unmodelled) Error() string { return "--no-gpu does not model " + string(u) }

// An unmodelledLibrary is the file of one of NVIDIA's libraries.
type unmodelledLibrary string

func (l unmodelledLibrary) Error() string {
	return unmodelled("NVIDIA's library " + string(l)).Error()
}

var errSpoiled = errors.New("it reads memory that an earlier launch or call, which was not judged, may have written")

func (t *thread) unanswered() error {
	object := t.host.ObjectAt(t.request.Caller)
	switch {
	case object == nil || object.Obstacle == nil:
		return unmodelled("this function")
	case object.IsNVIDIAs():
		return unmodelledLibrary(filepath.Base(object.Path))
	}
	return object.Obstacle
}

// loseCall is for the call that is being answered, if that cannot be.
func (t *thread) loseCall(err error) {
	library, isLibrary := errors.AsType[unmodelledLibrary](err)
	_, isUnmodelled := errors.AsType[unmodelled](err)
	_, isUnreadable := errors.AsType[resident.UnreadableError](err)
	subject := t.request.Name
	switch {
	case isLibrary && t.Keeper.IsOfTests(): // whichever functions its version calls
		subject, _, _ = strings.Cut(string(library), ".")
	case !isLibrary && !isUnmodelled && !isUnreadable && !t.Keeper.IsOfTests():
		t.Keeper.Abandon(err)
		t.fault = cmp.Or(t.fault, notSupported)
		return
	}
	t.Keeper.LostCall(subject, err.Error())
	t.spoil(subject, err)
}

// loseLaunch returns the error of the call that made a launch which cannot be judged.
func (t *thread) loseLaunch(e *keeper.Entry, why error) error {
	t.Keeper.Lost(e, why.Error())
	t.spoil(e.String(), why)
	if t.Keeper.IsOfTests() {
		return notSupported
	}
	return nil // as on a device, the fault shows in the calls that follow
}

func (t *thread) spoil(subject string, why error) {
	if !t.Keeper.IsOfTests() {
		t.fault = cmp.Or(t.fault, notSupported)
		return
	}
	if t.spoiled == nil { // once is enough for a test to be skipped by
		_ = t.client.Warn(fmt.Sprintf("%s %s: %v\n", keeper.CannotJudge, subject, why)) // a process that is gone needs no warning
		t.spoiled = map[*resident.Allocation]bool{}
	}
	for _, a := range t.memory.All() {
		t.spoiled[a] = true
	}
}

// readsSpoiled reports whether a launch's result rests on what the emulator cannot know. A library
// that could not start makes no more calls, so it may be what should have written any memory.
func (t *thread) readsSpoiled(l *launch.Launch, result *emulator.Result) bool {
	if f := result.Failure(); f != nil && f.Kind == failure.Uninitialized && f.Object.Storage == failure.Buffer {
		return true
	}
	reads := func(at uint64, object failure.Object) bool {
		read, _ := result.Touched(object)
		return read && t.spoiled[t.memory.Find(address(at))]
	}
	for _, g := range l.Globals {
		if reads(g.Address, variableNamed(g.Name)) {
			return true
		}
	}
	for _, b := range l.Buffers {
		if reads(b.Address, failure.BufferNamed(b.Name)) {
			return true
		}
	}
	return false
}

// passOnSpoiled refuses a copy from spoiled memory, and notes an allocation that a transfer writes whole.
func (t *thread) passOnSpoiled(tr transfer) error {
	if t.spoiled == nil {
		return nil
	}
	if tr.from != nil && t.spoiled[t.memory.Find(tr.from.start)] {
		return notSupported
	}
	if a := t.memory.Find(tr.to.start); a != nil && tr.extent == line(a.Size) {
		delete(t.spoiled, a)
	}
	return nil
}
