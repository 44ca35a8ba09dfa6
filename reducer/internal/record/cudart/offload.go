package cudart

import (
	"cmp"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/resident"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

// LLVM's offload runtime is the real one. It is shown a cubin that has the IR's
// symbols and no code, so it needs neither its JIT nor ptxas, and takes programs
// for AMD GPUs to our CUDA driver too.
var offloadRows = []shim.Row{
	shim.On((*thread).registerOffload, "__tgt_register_lib"),
	shim.On((*thread).passOn, "__tgt_unregister_lib"),
}

func (t *thread) registerOffload(pointer shim.Pointer[resident.OffloadLibrary]) error {
	shown, err := t.disguise(pointer)
	t.offloaded[pointer.Address] = cmp.Or(shown, pointer.Address)
	return cmp.Or(err, t.passOn(pointer.Address))
}

func (t *thread) passOn(library address) error {
	_, err := t.callRuntime(t.request.Name, uint64(cmp.Or(t.offloaded[library], library)))
	return err
}

// disguise returns a library that has a cubin for the first image with IR.
func (t *thread) disguise(pointer shim.Pointer[resident.OffloadLibrary]) (address, error) {
	library, err := pointer.Get()
	if err != nil {
		return 0, err
	}
	t.isUnified = t.isUnified || t.requiresUnifiedMemory(library)
	images, err := t.code.RegisterOffload(t.client, library)
	for _, image := range images {
		var cubin []byte
		cubin, err = t.code.Cubin(t.ctx, image.Start)
		if err == nil {
			return t.placeLibrary(library, image, cubin)
		}
	}
	return 0, err
}

func (t *thread) placeLibrary(library resident.OffloadLibrary, image resident.OffloadImage, cubin []byte) (address, error) {
	start, err := t.client.Place(cubin)
	if err != nil {
		return 0, err
	}
	image.Start, image.End = start, start+address(len(cubin))
	library.Count = 1
	library.Images, err = t.client.Place(shim.Bytes([]resident.OffloadImage{image}))
	if err != nil {
		return 0, err
	}
	return t.client.Place(shim.Bytes([]resident.OffloadLibrary{library}))
}
