package watch

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/keeper"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/resident"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

var extraLaunchRows = []shim.Row{
	shim.On(func(t *thread, function address, grid, block launch.Dim, pointers address, shared uint64) error {
		return t.Launch(resident.Call{Function: function, Grid: grid, Block: block, Shared: shared, Pointers: pointers})
	}, "hipExtLaunchKernel"),
}

func (t *thread) Thread() *shim.Thread { return t.client }

func (t *thread) Unmodelled(what string) error {
	return t.unsaved("a launch with " + what)
}

// Launch runs a kernel on an idle device, and waits for its end. Other threads' calls wait too.
func (t *thread) Launch(c resident.Call) error {
	if idle, err := t.waitUntilIdle(); !idle {
		return err
	}
	s := t.code.Symbols[c.Function]
	e, needed := t.Keeper.Count(cmp.Or(s.Name, "an unregistered kernel"))
	if c.Empty() {
		t.Keeper.Doubt("%v: no GPU runs %v", e, c)
		return nil
	}
	var errSaving error
	if needed && t.Keeper.Affords(e, t.allocatedBytes()) {
		errSaving = t.save(e, s, c)
	}
	t.running = e
	status, err := t.passAndWait()
	if err != nil {
		return err
	}
	t.running = nil
	if status != 0 {
		t.Keeper.Failed(e, fmt.Sprintf("the device reports error %d", status))
	}
	return errSaving
}

// waitUntilIdle is false if the device has failed before, or must not be waited for.
func (t *thread) waitUntilIdle() (bool, error) {
	if t.captures > 0 {
		t.Keeper.Doubt("launches are not saved while a graph is being captured; --no-gpu saves them")
		return false, nil
	}
	status, err := t.call(t.api().synchronize)
	return err == nil && status == 0, err
}

func (t *thread) passAndWait() (status uint32, err error) {
	succeeded, err := t.passBy(t.client.Call)
	if !succeeded {
		return uint32(t.result), err
	}
	return t.call(t.api().synchronize)
}

func (t *thread) save(e *keeper.Entry, s resident.Symbol, c resident.Call) (err error) {
	e.Launch, err = t.snapshot(s, c)
	switch {
	case err == nil:
		t.Keeper.Starting(e)
	case e.Chosen:
		return err
	default: // it matters only if this launch fails
		e.Missed = err
	}
	return nil
}

func (t *thread) snapshot(s resident.Symbol, c resident.Call) (*launch.Launch, error) {
	if s.Name == "" {
		return nil, errors.New("the program launches a kernel that it got in a way which record does not see")
	}
	k, err := t.code.Kernel(t.ctx, s)
	if err != nil {
		return nil, err
	}
	device, err := query[int32](t, t.api().currentDevice)
	if err != nil {
		return nil, err
	}
	if err := t.locateVariables(s.Module, k, device); err != nil {
		return nil, err
	}
	args, err := c.Arguments(t.client, k)
	if err != nil {
		return nil, err
	}
	l, err := t.memory.Snapshot(k, c, args, device, deviceMemory{t})
	if err == nil {
		t.noteLimits(l)
	}
	return l, err
}

// noteLimits gives a launch the stack and the heap that it has on the device. A runtime that cannot say leaves them open.
func (t *thread) noteLimits(l *launch.Launch) {
	const stack, heap = 0, 2
	if gpu.MayRecurse(l.Module, l.Func()) && !gpu.IsTargetRegion(l.Kernel) { // whose runtime calls through pointers
		l.StackBytes, _ = query[uint64](t, t.api().limit, stack)
	}
	if l.Module.Reachable(l.Kernel)["malloc"] {
		l.HeapBytes, _ = query[uint64](t, t.api().limit, heap)
	}
}

// The kernels of a graph run as one, so none of them can be saved.
var graphRows = []shim.Row{
	shim.On((*thread).beginCapture, "@StreamBeginCapture @StreamBeginCaptureToGraph cuStreamBeginCapture_v2 cuStreamBeginCaptureToGraph"),
	shim.On((*thread).endCapture, "@StreamEndCapture cuStreamEndCapture"),
	shim.On(func(t *thread) error { return t.unsaved("a graph's launches") }, "@GraphLaunch cuGraphLaunch"),
}

func (t *thread) beginCapture() error {
	succeeded, err := t.passBy(t.client.Call)
	if succeeded {
		t.captures++
	}
	return err
}

func (t *thread) endCapture() error {
	_, err := t.passBy(t.client.Call)
	t.captures = max(t.captures-1, 0)
	return err
}

// unsaved runs work that cannot be a case, so that its fault is not laid at the next launch.
func (t *thread) unsaved(what string) error {
	if idle, err := t.waitUntilIdle(); !idle {
		return err
	}
	t.Keeper.Doubt("on a GPU, %s cannot be saved", what)
	if _, err := t.pass(); err != nil { // a graph may call the program
		return err
	}
	function, err := t.request.Sibling(t.api().synchronize)
	if err != nil {
		return err
	}
	status, err := t.client.CallAside(function)
	if err == nil && uint32(status) != 0 {
		t.Keeper.LostCall(t.request.Name, fmt.Sprintf("the device reports error %d, and %s cannot be saved", uint32(status), what))
	}
	return err
}
