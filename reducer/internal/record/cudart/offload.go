package cudart

import (
	"cmp"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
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

// readEntries notes a library's variables and what it requires. It knows the layout of LLVM 19, and that from 20 on.
func (t *thread) readEntries(library resident.OffloadLibrary) {
	const requires, unified, versionAndKind = 0x10, 0x8, 0x1_0001
	words, _ := shim.At[uint64](t.client, library.Entries[0]).Slice(uint64(library.Entries[1]-library.Entries[0]) / 8) // the runtime says what is wrong
	size := 4
	if len(words) >= 7 && words[0] == 0 && uint32(words[1]) == versionAndKind {
		size = 7
	}
	for entry := range slices.Chunk(words[:len(words)/size*size], size) {
		host, name, flags, data := launch.Range{Offset: entry[0], Size: entry[2]}, entry[1], uint32(entry[3]), entry[3]>>32
		if size == 7 {
			host, name, flags, data = launch.Range{Offset: entry[2], Size: entry[4]}, entry[3], uint32(entry[1]>>32), entry[5]
		}
		t.isUnified = t.isUnified || flags == requires && data&unified != 0
		if flags == 0 && host.Size > 0 {
			symbol, _ := shim.StringAt(t.client, address(name)).Get() // no variable is called ""
			t.declared[symbol] = host
		}
	}
}

// disguise returns a library that has a cubin for the first image with IR.
func (t *thread) disguise(pointer shim.Pointer[resident.OffloadLibrary]) (address, error) {
	library, err := pointer.Get()
	if err != nil {
		return 0, err
	}
	t.readEntries(library)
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
