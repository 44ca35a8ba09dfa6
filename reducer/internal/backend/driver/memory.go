package driver

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// The structs of the virtual memory API, which HIP copies from CUDA.
type (
	memoryLocation       struct{ kind, device int32 }
	allocationProperties struct {
		kind, handleTypes int32
		location          memoryLocation
		_                 [2]uint64
	}
	accessDescription struct {
		location memoryLocation
		flags    int32
	}
)

var (
	onDevice     = memoryLocation{kind: 1}
	deviceMemory = allocationProperties{kind: 1, location: onDevice}
	readWrite    = accessDescription{onDevice, 3}
)

// An allocator holds the device memory of one job.
type allocator struct {
	*library
	granule uint64 // 0 if the driver has no virtual memory
	undo    []func()
}

type span struct{ start, end uint64 }

// place returns the address of each buffer.
func (a *allocator) place(buffers []Memory, layout Layout) map[string]uint64 {
	addresses := map[string]uint64{}
	var pinned []span
	for _, b := range buffers {
		if b.Address != 0 && !layout.Move {
			addresses[b.Name], pinned = b.Address, append(pinned, span{b.Address, b.Address + max(b.Size, 1)})
		}
	}
	a.call("MemGetAllocationGranularity", uintptr(unsafe.Pointer(&a.granule)), uintptr(unsafe.Pointer(&deviceMemory)), 0)
	if a.err != nil && a.err.Code == notSupported { // ROCm 6.0 says the same with a granularity of 0
		a.err, a.granule = nil, 0
	}
	switch {
	case a.err != nil:
		return nil
	case a.granule != 0:
		a.pin(pinned)
	case pinned != nil:
		a.fail("the buffers hold pointers, and need the recorded address %#x, but the driver has no virtual memory API; update it", pinned[0].start)
		a.err.Moved = true
	default:
		layout.Placement = Allocated
	}
	for _, b := range buffers {
		if addresses[b.Name] == 0 && a.err == nil {
			addresses[b.Name] = a.allocate(b, layout)
		}
	}
	return addresses
}

// pin maps memory at recorded addresses. Those that share a granule share a mapping.
func (a *allocator) pin(spans []span) {
	// Drivers hand out address space in larger units than memory, and ignore a wish for less.
	const reservationUnit = 32 << 20
	for _, s := range cover(spans, max(reservationUnit, a.granule)) {
		if got := a.reserve(s.start, s.end-s.start); got != s.start && a.err == nil {
			a.fail("the buffers hold pointers, and need the recorded address %#x, but the driver gave %#x; try again, or on the machine that recorded them", s.start, got)
			a.err.Moved = true
		}
	}
	for _, s := range cover(spans, a.granule) {
		a.back(s.start, s.end-s.start)
	}
}

// cover returns the fewest disjoint spans, aligned to unit, that hold the given ones.
func cover(spans []span, unit uint64) []span {
	var merged []span
	for _, s := range slices.SortedFunc(slices.Values(spans), func(a, b span) int { return cmp.Compare(a.start, b.start) }) {
		s = span{s.start / unit * unit, ir.AlignUp(s.end, unit)}
		if last := len(merged) - 1; last >= 0 && s.start < merged[last].end {
			merged[last].end = max(merged[last].end, s.end)
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}

func (a *allocator) allocate(b Memory, layout Layout) (address uint64) {
	before, after := layout.Slack(b)
	if b.Absent && a.granule == 0 {
		a.fail("the launch has a pointer to freed memory or the host's, and the driver has no virtual memory API to leave that unmapped; update it")
		return 0
	}
	if layout.Placement == Allocated && !b.Absent {
		a.call("MemAlloc", uintptr(unsafe.Pointer(&address)), uintptr(max(before+b.Size, 1)))
		a.later("MemFree", address)
		return address + before
	}
	mapped, guard := ir.AlignUp(max(before+b.Size+after, 1), a.granule), ir.AlignUp(layout.guard(b), a.granule)
	address = a.reserve(0, guard+mapped+guard) + guard
	if !b.Absent {
		a.back(address, mapped)
	}
	return address + layout.Offset(b, mapped)
}

// reserve takes the address for a wish.
func (a *allocator) reserve(wish, size uint64) (address uint64) {
	a.call("MemAddressReserve", uintptr(unsafe.Pointer(&address)), uintptr(size), 0, uintptr(wish), 0)
	a.later("MemAddressFree", address, size)
	return address
}

// back puts memory behind reserved addresses.
func (a *allocator) back(address, size uint64) {
	var handle uint64
	a.call("MemCreate", uintptr(unsafe.Pointer(&handle)), uintptr(size), uintptr(unsafe.Pointer(&deviceMemory)), 0)
	a.later("MemRelease", handle)
	a.call("MemMap", uintptr(address), uintptr(size), 0, uintptr(handle), 0)
	a.later("MemUnmap", address, size)
	a.call("MemSetAccess", uintptr(address), uintptr(size), uintptr(unsafe.Pointer(&readWrite)), 1)
}

func (a *allocator) later(name string, values ...uint64) {
	var args []uintptr
	for _, value := range values {
		args = append(args, uintptr(value))
	}
	a.undo = append(a.undo, func() { a.call(name, args...) })
}

func (a *allocator) release() {
	for _, undo := range slices.Backward(a.undo) {
		undo()
	}
}
