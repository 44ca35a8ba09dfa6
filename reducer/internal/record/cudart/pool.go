package cudart

import (
	"cmp"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/journal"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/resident"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

// Stream-ordered allocation. A pool keeps nothing back: what is freed is gone.
var poolRows = []shim.Row{
	shim.On((*thread).mallocAsync, "@MallocAsync cuMemAllocAsync"),
	shim.On((*thread).mallocFromPool, "@MallocFromPoolAsync cuMemAllocFromPoolAsync"),
	shim.On((*thread).freeAsync, "@FreeAsync cuMemFreeAsync"),
	shim.On((*thread).createPool, "@MemPoolCreate cuMemPoolCreate"),
	shim.On(destroy[pool], "@MemPoolDestroy cuMemPoolDestroy"),
	shim.On((*thread).defaultPool, "@DeviceGetDefaultMemPool cuDeviceGetDefaultMemPool"),
	shim.On((*thread).currentPool, "@DeviceGetMemPool cuDeviceGetMemPool"),
	shim.On((*thread).setPool, "@DeviceSetMemPool cuDeviceSetMemPool"),
	shim.On((*thread).poolAttribute, "@MemPoolGetAttribute cuMemPoolGetAttribute"),
	shim.On((*thread).setPoolAttribute, "@MemPoolSetAttribute cuMemPoolSetAttribute"),
	shim.On(check[pool], "@MemPoolTrimTo cuMemPoolTrimTo @MemPoolSetAccess cuMemPoolSetAccess"),
	shim.On((*thread).graphMemoryAttribute, "@DeviceGetGraphMemAttribute"),
	shim.On((*thread).hint, "@DeviceGraphMemTrim"),
}

type pool struct {
	device      *device
	used, most  uint64 // bytes
	threshold   uint64
	reuseDenied [3]bool
}

// An allocation is work that gives memory to addresses which were chosen beforehand, as a graph needs.
type allocation struct {
	start address
	size  uint64
	pool  *pool
}

func (w allocation) run(t *thread) error {
	if t.pooled[w.start] != nil { // by the last launch of its graph
		if err := t.free(w.start); err != nil {
			return err
		}
	}
	if _, err := t.place(w.start, w.size, resident.Linear, w.pool.device); err != nil {
		return err
	}
	t.pooled[w.start] = w.pool
	w.pool.used += w.size
	w.pool.most = max(w.pool.most, w.pool.used)
	return nil
}

type deallocation struct{ start address }

func (w deallocation) run(t *thread) error {
	if a := t.memory.Find(w.start); a != nil {
		op, life := t.begin(launch.Free), t.journal.Of(a)
		op.Uses = []journal.Use{{Life: life, Access: failure.Write, Addresses: launch.Ranges{life.Extent}}}
		t.did(op)
	}
	return t.free(w.start)
}

func (t *thread) newAllocation(size uint64, from *pool) (allocation, error) {
	if size > deviceBytes {
		return allocation{}, outOfMemory
	}
	start, err := t.arena.reserve(size)
	return allocation{start, size, from}, err
}

func (t *thread) mallocAsync(out shim.Pointer[address], size uint64, stream address) error {
	return t.mallocFromPool(out, size, cmp.Or(t.device.pool, t.defaultPoolOf(t.device)), stream)
}

func (t *thread) mallocFromPool(out shim.Pointer[address], size uint64, poolHandle, streamHandle address) error {
	from, err := lookUp[pool](t, poolHandle)
	if err != nil || size == 0 {
		return cmp.Or(err, out.Set(0))
	}
	if s, err := t.stream(streamHandle); err == nil && s.capture != nil {
		from = &from.device.graphPool
	}
	w, err := t.newAllocation(size, from)
	if err == nil {
		err = t.submit(streamHandle, w)
	}
	if err != nil {
		return err
	}
	return out.Set(w.start)
}

func (t *thread) freeAsync(start, stream address) error { return t.submit(stream, deallocation{start}) }

// poolProperties is the start of a cudaMemPoolProps.
type poolProperties struct {
	_                     [2]int32
	LocationType, Ordinal int32
}

func (t *thread) deviceOf(p poolProperties) (*device, error) {
	const onDevice = 1
	if p.LocationType != onDevice {
		return nil, unmodelled("pools of host memory")
	}
	return t.deviceAt(p.Ordinal)
}

func (t *thread) createPool(out shim.Pointer[address], pointer shim.Pointer[poolProperties]) error {
	properties, err := pointer.Get()
	if err != nil {
		return err
	}
	d, err := t.deviceOf(properties)
	if err != nil {
		return err
	}
	return out.Set(t.handles.add(&pool{device: d}))
}

func (t *thread) defaultPoolOf(d *device) address {
	if d.defaultPool == 0 {
		d.defaultPool = t.handles.add(&pool{device: d})
	}
	return d.defaultPool
}

func (t *thread) defaultPool(out shim.Pointer[address], ordinal int32) error {
	d, err := t.deviceAt(ordinal)
	if err != nil {
		return err
	}
	return out.Set(t.defaultPoolOf(d))
}

func (t *thread) currentPool(out shim.Pointer[address], ordinal int32) error {
	d, err := t.deviceAt(ordinal)
	if err != nil {
		return err
	}
	return out.Set(cmp.Or(d.pool, t.defaultPoolOf(d)))
}

func (t *thread) setPool(ordinal int32, handle address) error {
	d, err := t.deviceAt(ordinal)
	if err := cmp.Or(err, check[pool](t, handle)); err != nil {
		return err
	}
	d.pool = handle
	return nil
}

// The values of cudaMemPoolAttr. Those before the threshold are ints that allow a kind of reuse.
const (
	poolThreshold = 4 + iota
	poolReserved
	poolMostReserved
	poolUsed
	poolMostUsed
)

func (t *thread) poolAttribute(handle address, which int32, out shim.Pointer[uint64]) error {
	p, err := lookUp[pool](t, handle)
	switch {
	case err != nil:
		return err
	case which < 1 || which > poolMostUsed:
		return invalidValue
	case which < poolThreshold && p.reuseDenied[which-1]:
		return shim.At[int32](t.client, out.Address).Set(0)
	case which < poolThreshold:
		return shim.At[int32](t.client, out.Address).Set(1)
	case which == poolThreshold:
		return out.Set(p.threshold)
	case which == poolReserved || which == poolUsed:
		return out.Set(p.used)
	}
	return out.Set(p.most)
}

func (t *thread) setPoolAttribute(handle address, which int32, value shim.Pointer[uint64]) error {
	p, err := lookUp[pool](t, handle)
	switch {
	case err != nil:
	case which >= 1 && which < poolThreshold:
		var allowed int32
		allowed, err = shim.At[int32](t.client, value.Address).Get()
		p.reuseDenied[which-1] = allowed == 0
	case which == poolThreshold:
		p.threshold, err = value.Get()
	case which == poolMostReserved || which == poolMostUsed:
		p.most = p.used
	default:
		err = invalidValue
	}
	return err
}

func (t *thread) graphMemoryAttribute(ordinal, which int32, out shim.Pointer[uint64]) error {
	const mostUsed, mostReserved = 1, 3
	d, err := t.deviceAt(ordinal)
	if err != nil {
		return err
	}
	if which == mostUsed || which == mostReserved {
		return out.Set(d.graphPool.most)
	}
	return out.Set(d.graphPool.used)
}
