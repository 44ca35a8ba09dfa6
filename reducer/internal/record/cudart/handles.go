package cudart

import "github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"

// handles are what the program knows our objects by. None is used twice, and none can be dereferenced.
type handles struct {
	objects map[address]any
	count   address
}

func (h *handles) add(object any) address {
	const first, step = 0x2a00_0000_0000, 16
	if h.objects == nil {
		h.objects = map[address]any{}
	}
	h.count++
	handle := first + h.count*step
	h.objects[handle] = object
	return handle
}

func lookUp[T any](t *thread, handle address) (*T, error) {
	object, found := t.handles.objects[handle].(*T)
	if !found {
		return nil, invalidHandle
	}
	return object, nil
}

// create answers a call that makes a T from nothing.
func create[T any](t *thread, out shim.Pointer[address]) error { return out.Set(t.handles.add(new(T))) }

// destroy answers a call that ends the life of a T's handle.
func destroy[T any](t *thread, handle address) error {
	_, err := lookUp[T](t, handle)
	if err == nil {
		delete(t.handles.objects, handle)
	}
	return err
}

// check answers a call that needs a T, and has no effect here.
func check[T any](t *thread, handle address) error {
	_, err := lookUp[T](t, handle)
	return err
}
