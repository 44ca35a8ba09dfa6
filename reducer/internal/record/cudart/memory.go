package cudart

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/journal"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/resident"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

var memoryRows = []shim.Row{
	shim.On((*thread).malloc, "@Malloc cuMemAlloc cuMemAlloc_v2 hipExtMallocWithFlags"),
	shim.On((*thread).mallocPitch, "@MallocPitch cuMemAllocPitch_v2 hipMemAllocPitch"),
	shim.On((*thread).malloc3D, "@Malloc3D"),
	shim.On(mallocOnHost(resident.Managed), "@MallocManaged cuMemAllocManaged"),
	shim.On(mallocOnHost(resident.Pinned), "@MallocHost @HostAlloc hipHostMalloc hipMemAllocHost cuMemAllocHost cuMemAllocHost_v2 cuMemHostAlloc"),
	shim.On((*thread).freeNow, "@Free @FreeHost hipHostFree cuMemFree cuMemFree_v2 cuMemFreeHost"),
	shim.On((*thread).registerHost, "@HostRegister cuMemHostRegister cuMemHostRegister_v2"),
	shim.On((*thread).unregisterHost, "@HostUnregister cuMemHostUnregister"),
	shim.On((*thread).memoryInfo, "@MemGetInfo cuMemGetInfo cuMemGetInfo_v2"),
	shim.On((*thread).settled, "@MemPrefetchAsync @MemPrefetchAsync_v2 cuMemPrefetchAsync cuMemPrefetchAsync_v2",
		"@MemAdvise @MemAdvise_v2 cuMemAdvise cuMemAdvise_v2 @StreamAttachMemAsync cuStreamAttachMemAsync"),
}

const pitchAlignment = 512

// place gives memory to addresses of the arena.
func (t *thread) place(start address, size uint64, kind resident.Kind, d *device) (*resident.Allocation, error) {
	if err := t.settled(); err != nil {
		return nil, err
	}
	if size > deviceBytes-d.used {
		return nil, outOfMemory
	}
	a := &resident.Allocation{Address: start, Size: size, Kind: kind, Device: d.ordinal, Data: launch.Fresh(size)}
	d.used += size
	t.add(a)
	return a, nil
}

func (t *thread) allocate(size uint64, kind resident.Kind) (*resident.Allocation, error) {
	if size > deviceBytes {
		return nil, outOfMemory
	}
	var gap uint64 // keeps the pointer to a section out of other allocations
	if t.directive != nil {
		gap = ir.AlignUp(t.directive.reach(), spacing)
	}
	start, err := t.arena.reserve(gap + size)
	if err != nil {
		return nil, err
	}
	start += address(gap)
	if t.directive != nil {
		t.directive.made = append(t.directive.made, start)
	}
	return t.place(start, size, kind, t.device)
}

// allocateOnHost returns memory that lies in the process, so that the host can use it too.
func (t *thread) allocateOnHost(size uint64, kind resident.Kind) (*resident.Allocation, error) {
	const padding = 256 // keeps the end of one allocation from being the start of the next
	if size > deviceBytes {
		return nil, outOfMemory
	}
	start, err := t.client.Map(size + padding)
	if err != nil {
		return nil, err
	}
	a := &resident.Allocation{Address: start, Size: size, Kind: kind, Device: t.device.ordinal}
	t.add(a)
	return a, nil
}

func (t *thread) add(a *resident.Allocation) {
	t.client.CatchFaults()
	t.memory.Add(a)
	if a.Size > 0 {
		made := t.begin(launch.Allocate)
		t.journal.Of(a).Made, a.Name = made, sync.OnceValue(func() string { return journal.VariableOf(made) })
	}
}

// release keeps the addresses taken, so that they never come to mean another object.
func (t *thread) release(a *resident.Allocation) {
	t.memory.Remove(a)
	t.journal.End(a, t.begin(launch.Free))
	t.endMapping(a)
	if from := t.pooled[a.Address]; from != nil {
		from.used -= a.Size
		delete(t.pooled, a.Address)
	}
	switch {
	case a.Kind == resident.Managed || a.Kind == resident.Pinned:
		t.client.Discard(a.Address, a.Size)
	case a.Data != nil && a.Variable == nil && a.Kind != resident.Heap:
		t.devices[a.Device].used -= a.Size
	}
}

func setAddress(out shim.Pointer[address], a *resident.Allocation, err error) error {
	if err != nil || a.Size == 0 {
		return cmp.Or(out.Set(0), err)
	}
	return out.Set(a.Address)
}

func (t *thread) malloc(out shim.Pointer[address], size uint64) error {
	allocate, kind := t.allocate, resident.Linear
	if t.isUnified && t.directive == nil { // by omp_target_alloc, which the host may then use
		allocate, kind = t.allocateOnHost, resident.Managed
	}
	a, err := allocate(size, kind)
	return setAddress(out, a, err)
}

func mallocOnHost(kind resident.Kind) any {
	return func(t *thread, out shim.Pointer[address], size uint64) error {
		a, err := t.allocateOnHost(size, kind)
		return setAddress(out, a, err)
	}
}

// product saturates, so that a size which is too large stays so.
func product(factors ...uint64) uint64 {
	if slices.Contains(factors, 0) {
		return 0
	}
	result := uint64(1)
	for _, factor := range factors {
		high, low := bits.Mul64(result, factor)
		if high != 0 {
			return math.MaxUint64
		}
		result = low
	}
	return result
}

func pitchOf(width uint64) uint64 { return max(ir.AlignUp(width, pitchAlignment), width) }

func (t *thread) mallocPitch(out shim.Pointer[address], pitch shim.Pointer[uint64], width, height uint64) error {
	return cmp.Or(pitch.Set(pitchOf(width)), t.malloc(out, product(pitchOf(width), height)))
}

// A pitched is a cudaPitchedPtr.
type pitched struct {
	Start                address
	Pitch, Width, Height uint64
}

func (t *thread) malloc3D(out shim.Pointer[pitched], e extent) error {
	a, err := t.allocate(product(pitchOf(e.Width), e.Height, e.Depth), resident.Linear)
	if err != nil {
		return err
	}
	return out.Set(pitched{a.Address, pitchOf(e.Width), e.Width, e.Height})
}

// freeNow waits for the device, as all but the stream-ordered forms do.
func (t *thread) freeNow(start address) error {
	if start != 0 {
		t.journal.WaitForAll()
	}
	return t.free(start)
}

func (t *thread) free(start address) error {
	if start == 0 {
		return nil
	}
	a := t.memory.Find(start)
	if a != nil && a.Address == start && a.Variable == nil && a.Kind != resident.Registered && a.Kind != resident.Heap {
		t.release(a)
		return nil
	}
	var b journal.Builder
	step := t.begin(launch.Free).Step()
	step.To = b.Span(t.lifeAt(start), launch.Range{Offset: uint64(start)})
	t.misused(b.End(step))
	return invalidValue
}

// lifeAt returns the allocation, live or not, that an address was meant for, or nil for the host's plain memory.
func (t *thread) lifeAt(at address) *journal.Life {
	if a := t.memory.Find(at); a != nil {
		return t.journal.Of(a)
	}
	if t.arena.issued(at) {
		return cmp.Or(t.journal.Near(uint64(at), 0), t.journal.Near(uint64(at), spacing))
	}
	return t.journal.FreedOnHost(uint64(at))
}

func (t *thread) registerHost(start address, size uint64) error {
	switch {
	case start == 0 || size == 0 || size > deviceBytes || t.arena.issued(start):
		return invalidValue
	case len(t.memory.Within(start, size)) > 0:
		return alreadyRegistered
	}
	t.memory.Add(&resident.Allocation{Address: start, Size: size, Kind: resident.Registered, Device: t.device.ordinal})
	return nil
}

func (t *thread) unregisterHost(start address) error {
	a := t.memory.Find(start)
	if a == nil || a.Address != start || a.Kind != resident.Registered {
		return notRegistered
	}
	t.journal.WaitForAll()
	t.release(a)
	return nil
}

func (t *thread) memoryInfo(free, total shim.Pointer[uint64]) error {
	free.SetIfWanted(deviceBytes - t.device.used)
	total.SetIfWanted(deviceBytes)
	return nil
}
