package cudart

import (
	"cmp"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

// A context of the driver is only a name for its device.
var contextRows = []shim.Row{
	shim.On((*thread).createContext, "cuCtxCreate cuCtxCreate_v2 hipCtxCreate"),
	shim.On(func(t *thread, out shim.Pointer[address], _ address, _ int32, flags uint32, ordinal int32) error {
		return t.createContext(out, flags, ordinal)
	}, "cuCtxCreate_v3"),
	shim.On(func(t *thread, out shim.Pointer[address], _ address, flags uint32, ordinal int32) error {
		return t.createContext(out, flags, ordinal)
	}, "cuCtxCreate_v4"),
	shim.On((*thread).destroyContext, "cuCtxDestroy cuCtxDestroy_v2 hipCtxDestroy"),
	shim.On((*thread).retainPrimary, "cuDevicePrimaryCtxRetain hipDevicePrimaryCtxRetain"),
	shim.On((*thread).primaryState, "cuDevicePrimaryCtxGetState hipDevicePrimaryCtxGetState"),
	shim.On((*thread).hint, "cuDevicePrimaryCtxSetFlags cuDevicePrimaryCtxSetFlags_v2 hipDevicePrimaryCtxSetFlags",
		"cuDevicePrimaryCtxRelease cuDevicePrimaryCtxRelease_v2 hipDevicePrimaryCtxRelease"),
	shim.On((*thread).currentContext, "cuCtxGetCurrent hipCtxGetCurrent"),
	shim.On((*thread).setContext, "cuCtxSetCurrent hipCtxSetCurrent"),
	shim.On((*thread).pushContext, "cuCtxPushCurrent cuCtxPushCurrent_v2 hipCtxPushCurrent"),
	shim.On((*thread).popContext, "cuCtxPopCurrent cuCtxPopCurrent_v2 hipCtxPopCurrent"),
	shim.On(func(_ *thread, _ address, out shim.Pointer[uint32]) error { return out.Set(3020) }, "cuCtxGetApiVersion"),
	shim.On(withContext((*thread).enablePeer), "cuCtxEnablePeerAccess"),
	shim.On(withContext((*thread).disablePeer), "cuCtxDisablePeerAccess"),
}

func (t *thread) createContext(out shim.Pointer[address], _ uint32, ordinal int32) error {
	d, err := t.deviceAt(ordinal)
	if err != nil {
		return err
	}
	handle := t.handles.add(d)
	return cmp.Or(out.Set(handle), t.pushContext(handle))
}

func (t *thread) destroyContext(handle address) error {
	t.contexts = slices.DeleteFunc(t.contexts, func(c address) bool { return c == handle })
	t.followContext()
	return destroy[device](t, handle)
}

func (t *thread) primaryContext(d *device) address {
	if t.handles.objects[d.primary] == nil {
		d.primary = t.handles.add(d)
	}
	return d.primary
}

func (t *thread) retainPrimary(out shim.Pointer[address], ordinal int32) error {
	d, err := t.deviceAt(ordinal)
	if err != nil {
		return err
	}
	return out.Set(t.primaryContext(d))
}

func (t *thread) primaryState(ordinal int32, flags shim.Pointer[uint32], active shim.Pointer[int32]) error {
	d, err := t.deviceAt(ordinal)
	if err != nil {
		return err
	}
	return cmp.Or(flags.Set(d.flags), active.Set(int32(min(d.primary, 1))))
}

// currentContext gives the primary one once the runtime has been used, as that would have made it current.
func (t *thread) currentContext(out shim.Pointer[address]) error {
	switch {
	case len(t.contexts) > 0:
		return out.Set(t.contexts[len(t.contexts)-1])
	case t.usedRuntime:
		return out.Set(t.primaryContext(t.device))
	}
	return out.Set(0)
}

func (t *thread) setContext(handle address) error {
	t.contexts = t.contexts[:max(len(t.contexts)-1, 0)]
	if handle == 0 {
		t.followContext()
		return nil
	}
	return t.pushContext(handle)
}

func (t *thread) pushContext(handle address) error {
	if check[device](t, handle) != nil {
		return invalidContext
	}
	t.contexts = append(t.contexts, handle)
	t.followContext()
	return nil
}

func (t *thread) popContext(out shim.Pointer[address]) error {
	if len(t.contexts) == 0 {
		return invalidContext
	}
	out.SetIfWanted(t.contexts[len(t.contexts)-1])
	return t.setContext(0)
}

// followContext makes the device of the current context the thread's.
func (t *thread) followContext() {
	if len(t.contexts) == 0 {
		return
	}
	if d, err := lookUp[device](t, t.contexts[len(t.contexts)-1]); err == nil {
		t.device = d
	}
}

func withContext(method func(*thread, int32) error) any {
	return func(t *thread, handle address) error {
		d, err := lookUp[device](t, handle)
		if err != nil {
			return invalidContext
		}
		return method(t, d.ordinal)
	}
}
