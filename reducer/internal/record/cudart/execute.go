package cudart

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/journal"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/resident"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/trial"
)

// run emulates a launch. As on a device, a fault shows in the calls that follow.
func (w kernelRun) run(t *thread) error {
	k := w.function.Kernel
	if err := t.loadOn(w.device, k.Unit, k.Module); err != nil {
		return err
	}
	e, _ := t.Keeper.Count(k.Func.Name)
	l, err := t.memory.Snapshot(k, w.call, w.args, w.device.ordinal, t.client)
	if err != nil {
		return err
	}
	t.bindSections(l)
	defer t.takeBack()
	l.Textures, l.Checks = t.texturesOf(l), t.Keeper.Checks()
	if gpu.ArchOf(k.Module) == gpu.NVPTX && w.function.recurses && len(t.offloaded) == 0 {
		l.StackBytes = w.device.limits[stackLimit]
	}
	if heap := w.device.limits[heapLimit]; heap != defaultLimits[heapLimit] {
		l.HeapBytes = heap
	}
	e.Launch = l
	w.function.launches++
	t.Keeper.Starting(e)
	op := t.journal.Begin(journal.Op{Action: launch.Run, Call: t.request.Name, Stack: w.at, Kernel: gpu.SourceName(k.Func.Name), Number: e.Number()})
	if d := t.directive; d != nil {
		op.Call, op.At, op.Unmapped = string(d.kind), d.at, t.unmapped(d)
	}
	tried := &trial.Trial{Keeper: t.Keeper, Journal: &t.journal, Entry: e, Op: op, Snapshot: l, Ordinal: w.function.launches, Device: running{t, w, op}}
	var printed bytes.Buffer
	placed, result, err := tried.Judge(t.ctx, &printed)
	if printed.Len() > 0 {
		err = cmp.Or(err, t.client.Print(printed.Bytes()))
	}
	switch {
	case t.ctx.Err() != nil && err != nil:
		t.Keeper.Lost(e, "interrupted while the kernel was running")
		t.fault = launchFailed
	case err != nil:
		return t.loseLaunch(e, t.explained(err, w))
	case result.Failure() != nil: // which leaves the device as it was
		t.fault = statusOf(result.Failure().Kind)
	default:
		op.Run, op.Uses = &journal.Run{Snapshot: tried.Snapshot, Placed: placed}, t.usesOf(placed, result)
		t.did(op)
		if t.directive != nil {
			t.checkRegion(op)
		}
		t.adopt(placed, result, w.device)
	}
	return nil
}

// usesOf returns the allocations that a launch has read and written. It runs before adopt.
func (t *thread) usesOf(l *launch.Launch, result *emulator.Result) (uses []journal.Use) {
	note := func(at uint64, object failure.Object, before *launch.Bytes) {
		a := t.memory.Find(address(at))
		if a == nil {
			return
		}
		life := t.journal.Of(a)
		read, written := result.Touched(object)
		if read {
			uses = append(uses, journal.Use{Life: life, Access: failure.Read, Addresses: launch.Ranges{life.Extent}})
		}
		if written {
			use := journal.Use{Life: life, Access: failure.Write, Addresses: launch.Ranges{life.Extent}}
			if life.IsShared() && before != nil {
				use.Addresses = changedWords(at, before, result.Contents(object))
			}
			uses = append(uses, use)
		}
		if life.IsShared() { // of which the snapshot has a copy of its own
			t.journal.Displace(a.Size)
		}
	}
	for _, g := range l.Globals {
		note(g.Address, variableNamed(g.Name), g.Data)
	}
	for _, b := range l.Buffers {
		note(b.Address, failure.BufferNamed(b.Name), b.Data)
	}
	return uses
}

// changedWords returns the addresses from the first change to the last, for a guard. It reaches
// a little further, as the first or last elements may have been written as they were.
func changedWords(start uint64, before, after *launch.Bytes) launch.Ranges {
	const slack = 64
	first, differ := after.FirstDifference(before)
	if !differ {
		return nil
	}
	end := after.Size()
	for n := min(end, slack); end > first+slack && bytes.Equal(before.Read(end-n, n), after.Read(end-n, n)); {
		end -= n
	}
	first, end = first-min(first, slack), min(end+slack, after.Size())
	return launch.Ranges{{Offset: start + first, Size: end - first}}
}

// emulate runs a constructor on a device, which is left as it was if that fails.
func (t *thread) emulate(k *resident.Kernel, snapshot *launch.Launch, d *device) (*emulator.Result, error) {
	l := t.withVariablesPlaced(k, snapshot, d)
	var printed bytes.Buffer
	result, err := emulator.Run(t.ctx, l, emulator.Options{Output: &printed, Suspects: true})
	if printed.Len() > 0 {
		err = cmp.Or(err, t.client.Print(printed.Bytes()))
	}
	if err == nil && result.Failure() == nil {
		t.adopt(l, result, d)
	}
	return result, err
}

// withVariablesPlaced is for a kernel that leaves a variable's address for a later one.
// The snapshot places only those whose addresses are known to be about.
func (t *thread) withVariablesPlaced(k *resident.Kernel, snapshot *launch.Launch, d *device) *launch.Launch {
	l := *snapshot
	l.Globals = nil
	for _, g := range snapshot.Variables() {
		a := t.memory.Holding(k.Variable(g), d.ordinal)
		if a == nil { // it is LLVM's own
			continue
		}
		placed := launch.Global{Name: g.Name, Address: uint64(a.Address)}
		if i := slices.IndexFunc(snapshot.Globals, func(given launch.Global) bool { return given.Name == g.Name }); i >= 0 {
			placed.Data = snapshot.Globals[i].Data
		}
		l.Globals = append(l.Globals, placed)
	}
	return &l
}

func variableNamed(name string) failure.Object {
	return failure.Object{Storage: failure.Variable, Symbol: name}
}

// adopt makes what a launch left the state of the device.
func (t *thread) adopt(l *launch.Launch, result *emulator.Result, d *device) {
	for _, g := range l.Globals {
		if a := t.memory.Find(address(g.Address)); a != nil { // else it is empty
			t.update(a, cmp.Or(g.Data, a.Data), result.Contents(variableNamed(g.Name)))
		}
	}
	for _, b := range l.Buffers {
		a := t.memory.Find(address(b.Address))
		if b.State != launch.Live {
			continue
		}
		if result.Freed(b.Name) {
			t.release(a)
			continue
		}
		t.update(a, b.Data, result.Contents(failure.BufferNamed(b.Name)))
	}
	for _, b := range result.Allocated() {
		a := &resident.Allocation{Address: address(b.Address), Size: b.Data.Size(), Kind: resident.Heap, Device: d.ordinal, Data: b.Data}
		t.memory.Add(a)
		t.journal.Of(a).Made = t.journal.Begin(journal.Op{Action: launch.Allocate, Call: "malloc"})
		t.update(a, launch.Zeros(a.Size), b.Data)
	}
}

// update gives an allocation new contents.
func (t *thread) update(a *resident.Allocation, before, after *launch.Bytes) {
	for i := range after.Pages() {
		if bytes.Equal(after.Page(i), before.Page(i)) {
			continue
		}
		offset := uint64(i) * launch.PageSize
		size := min(launch.PageSize, a.Size-offset)
		a.Changed = true
		t.journal.Displace(size)
		t.memory.NoteEscapes(after.Page(i))
		if a.Data == nil {
			t.client.Update(a.Address+address(offset), before.Read(offset, size), after.Read(offset, size))
		}
	}
	if a.Data != nil {
		a.Data = after
	}
}
