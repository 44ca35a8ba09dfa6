package cudart

import (
	"cmp"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/resident"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

// The driver's virtual memory. Mappings that touch become one allocation, since kernels cross between them.
var virtualRows = []shim.Row{
	shim.On(give[uint64](granuleBytes), "cuMemGetAllocationGranularity hipMemGetAllocationGranularity"),
	shim.On((*thread).reserveAddresses, "cuMemAddressReserve hipMemAddressReserve"),
	shim.On((*thread).hint, "cuMemAddressFree hipMemAddressFree cuMemSetAccess hipMemSetAccess"),
	shim.On((*thread).createPhysical, "cuMemCreate hipMemCreate"),
	shim.On(destroy[physical], "cuMemRelease hipMemRelease"),
	shim.On((*thread).mapPhysical, "cuMemMap hipMemMap"),
	shim.On((*thread).unmap, "cuMemUnmap hipMemUnmap"),
}

const granuleBytes = 2 << 20

// A physical is memory that has no address yet.
type physical struct {
	size   uint64
	device *device
	mapped bool
}

func (t *thread) reserveAddresses(out shim.Pointer[address], size, alignment uint64) error {
	if alignment > spacing {
		return unmodelled("an alignment of more than 16 MiB")
	}
	start, err := t.arena.reserve(size)
	return cmp.Or(err, out.Set(start))
}

func (t *thread) createPhysical(out shim.Pointer[address], size uint64, pointer shim.Pointer[poolProperties]) error {
	properties, err := pointer.Get() // a CUmemAllocationProp starts alike
	if err != nil || size == 0 || size%granuleBytes != 0 {
		return cmp.Or[error](err, invalidValue)
	}
	d, err := t.deviceOf(properties)
	if err != nil {
		return err
	}
	return out.Set(t.handles.add(&physical{size: size, device: d}))
}

func (t *thread) mapPhysical(start address, size, offset uint64, handle address) error {
	p, err := lookUp[physical](t, handle)
	switch {
	case err != nil:
		return err
	case !t.arena.issued(start) || start%granuleBytes != 0 || size == 0 || size > p.size || offset != 0 || len(t.memory.Within(start, size)) > 0:
		return invalidValue
	case p.mapped:
		return unmodelled("memory that is mapped twice")
	}
	p.mapped = true
	pages := make([][]byte, size/launch.PageSize)
	if before := t.memory.Find(start - 1); before != nil {
		start, pages = before.Address, append(pagesOf(before.Data), pages...)
		t.release(before)
	}
	if after := t.memory.Find(start + address(len(pages))*launch.PageSize); after != nil {
		pages = append(pages, pagesOf(after.Data)...)
		t.release(after)
	}
	return t.placePages(start, pages, p.device)
}

func (t *thread) unmap(start address, size uint64) error {
	a := t.memory.Find(start)
	if a == nil || a.Data == nil || start%granuleBytes != 0 || size%granuleBytes != 0 || size > a.Size-a.Offset(start) {
		return invalidValue
	}
	t.release(a)
	pages, from, d := pagesOf(a.Data), a.Offset(start)/launch.PageSize, t.devices[a.Device]
	return cmp.Or(t.placePages(a.Address, pages[:from], d), t.placePages(start+address(size), pages[from+size/launch.PageSize:], d))
}

func pagesOf(data *launch.Bytes) [][]byte {
	pages := make([][]byte, data.Pages())
	for i := range pages {
		pages[i] = data.Page(i)
	}
	return pages
}

func (t *thread) placePages(start address, pages [][]byte, d *device) error {
	a, err := t.place(start, uint64(len(pages))*launch.PageSize, resident.Linear, d)
	if err == nil {
		a.Data, t.journal.Of(a).Made = launch.BytesOfPages(a.Size, pages), nil // which cudaFree does not free
	}
	return err
}
