package cudart

import (
	"bytes"
	"cmp"
	"runtime"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/resident"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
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
	l.Textures = t.texturesOf(l)
	e.Launch = l
	t.Keeper.Starting(e)
	result, err := t.emulate(k, l, w.device)
	switch {
	case t.ctx.Err() != nil && err != nil:
		t.Keeper.Lost(e, "interrupted while the kernel was running")
		t.fault = launchFailed
	case err != nil:
		t.Keeper.Lost(e, err.Error())
		t.fault = notSupported
	case result.Failure() != nil:
		r := report.New(report.Fail)
		r.SetFailure(result.Failure(), nil)
		t.Keeper.Failed(e, r.Failure.Title, r)
		t.fault = statusOf(result.Failure().Kind)
	}
	return nil
}

// emulate runs a snapshot on a device, which is left as it was if the launch fails.
func (t *thread) emulate(k *resident.Kernel, snapshot *launch.Launch, d *device) (*emulator.Result, error) {
	l := t.withVariablesPlaced(k, snapshot, d)
	var printed bytes.Buffer
	result, err := emulator.Run(t.ctx, l, emulator.Options{Jobs: runtime.GOMAXPROCS(0), Output: &printed})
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
		if result.Freed(b.Name) {
			t.release(a)
			continue
		}
		t.update(a, b.Data, result.Contents(failure.Object{Storage: failure.Buffer, Symbol: b.Name}))
	}
	for _, b := range result.Allocated() {
		a := &resident.Allocation{Address: address(b.Address), Size: b.Data.Size(), Kind: resident.Heap, Device: d.ordinal, Data: b.Data}
		t.memory.Add(a)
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
		t.memory.NoteEscapes(after.Page(i))
		if a.Data == nil {
			t.client.Update(a.Address+address(offset), before.Read(offset, size), after.Read(offset, size))
		}
	}
	if a.Data != nil {
		a.Data = after
	}
}
