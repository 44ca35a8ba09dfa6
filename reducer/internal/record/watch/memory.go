package watch

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/resident"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

var memoryRows = []shim.Row{
	shim.On((*thread).allocate, "@Malloc @MallocAsync @MallocFromPoolAsync @MallocManaged @MallocHost @HostAlloc hipHostMalloc hipExtMallocWithFlags hipMemAllocHost",
		"cuMemAlloc_v2 cuMemAllocAsync cuMemAllocFromPoolAsync cuMemAllocManaged cuMemAllocHost cuMemAllocHost_v2 cuMemHostAlloc"),
	shim.On((*thread).allocatePitched, "@MallocPitch cuMemAllocPitch_v2 hipMemAllocPitch"),
	shim.On((*thread).allocate3D, "@Malloc3D"),
	shim.On((*thread).register, "@HostRegister cuMemHostRegister_v2"),
	shim.On((*thread).mapVirtual, "cuMemMap hipMemMap"),
	shim.On((*thread).unmapVirtual, "cuMemUnmap hipMemUnmap"),
	shim.On((*thread).free, "@Free @FreeAsync @FreeHost hipHostFree @HostUnregister cuMemFree_v2 cuMemFreeAsync cuMemFreeHost cuMemHostUnregister"),
	shim.On((*thread).reset, "@DeviceReset"),
}

func (t *thread) track(start address, size uint64) error {
	if start == 0 || t.captures > 0 && strings.HasSuffix(t.request.Name, "Async") { // that may be a graph's, and not there yet
		return nil
	}
	device, err := query[int32](t, t.api().currentDevice)
	t.memory.Add(&resident.Allocation{Address: start, Size: size, Device: device})
	return err
}

func (t *thread) allocate(out shim.Pointer[address], size uint64) error {
	start, err := t.passFor(out)
	return cmp.Or(err, t.track(start, size))
}

func (t *thread) allocatePitched(out shim.Pointer[address], pitchOut shim.Pointer[uint64], _, height uint64) error {
	start, err := t.passFor(out)
	if start == 0 {
		return err
	}
	pitch, err := pitchOut.Get()
	return cmp.Or(err, t.track(start, pitch*height))
}

// allocate3D is given a cudaPitchedPtr, which starts with the address and the pitch.
func (t *thread) allocate3D(out shim.Pointer[address], extent [3]uint64) error {
	return t.allocatePitched(out, shim.At[uint64](t.client, out.Address+8), extent[0], extent[1]*extent[2])
}

func (t *thread) register(start address, size uint64) error {
	succeeded, err := t.pass()
	if !succeeded {
		return err
	}
	return t.track(start, size)
}

// mapVirtual joins mappings that touch, since kernels cross between them.
func (t *thread) mapVirtual(start address, size uint64) error {
	succeeded, err := t.pass()
	if !succeeded {
		return err
	}
	end := start + address(size)
	for _, a := range t.memory.Within(start-1, size+2) {
		start, end = min(start, a.Address), max(end, a.End())
	}
	return t.track(start, uint64(end-start))
}

func (t *thread) unmapVirtual(start address, size uint64) error {
	end := start + address(size)
	for _, a := range t.memory.Within(start, size) {
		t.memory.Remove(a)
		t.memory.Add(&resident.Allocation{Address: a.Address, Size: a.Offset(max(start, a.Address)), Device: a.Device})
		t.memory.Add(&resident.Allocation{Address: end, Size: uint64(max(end, a.End()) - end), Device: a.Device})
	}
	return nil
}

// free comes before the real one, as another thread may get the address next.
func (t *thread) free(start address) error {
	if a := t.memory.Find(start); a != nil && a.Address == start && a.Variable == nil {
		t.memory.Remove(a)
	}
	return nil
}

func (t *thread) reset() error {
	device, err := query[int32](t, t.api().currentDevice)
	for _, a := range t.memory.All() {
		if a.Device == device {
			t.memory.Remove(a)
		}
	}
	maps.DeleteFunc(t.located, func(p placement, _ bool) bool { return p.device == device })
	return err
}

func (p *process) allocatedBytes() (total uint64) {
	for _, a := range p.memory.All() {
		total += a.Size
	}
	return total
}

// deviceMemory reads the real device, through the thread's own runtime.
type deviceMemory struct{ *thread }

func (d deviceMemory) ReadAt(p []byte, from int64) (int, error) {
	const eitherDirection = 4 // which the driver's function does not take
	buffer, err := d.client.Allocate(uint64(len(p)))
	if err != nil {
		return 0, err
	}
	defer d.client.Release(buffer)
	status, err := d.call(d.api().copyToHost, uint64(buffer), uint64(from), uint64(len(p)), eitherDirection)
	if err != nil || status != 0 {
		return 0, cmp.Or(err, fmt.Errorf("reading device memory at %#x gave error %d", from, status))
	}
	return d.client.ReadAt(p, int64(buffer))
}
