package vm

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// Each block from the device's malloc is an object of its own, at an address
// that is never used again. So a pointer to a freed block stays recognisable.

const (
	heapStart = 0x2000_0000_0000
	heapEnd   = 0x2a00_0000_0000 // a recording has its handles and buffers above this
	// largestAllocation is more than any GPU has. Below it malloc never fails,
	// since the size of the heap is the host's choice and not in the launch.
	largestAllocation = 1 << 40
)

// heapState is a core's device heap.
type heapState struct {
	heap    []*object // by address
	freedBy map[*object]*failure.Failure
	freed   []*object // by the running block
}

// isFromMalloc is true also of a buffer that lies in the heap: an earlier launch allocated that.
func (obj *object) isFromMalloc() bool {
	return obj.Storage == failure.Heap || obj.Storage == failure.Buffer && obj.base >= heapStart && obj.base < heapEnd
}

// Allocated returns the blocks that the launch got from malloc and did not free,
// without names. As buffers of a later launch, they can be used and freed there.
func (r *Result) Allocated() (blocks []launch.Buffer) {
	for _, obj := range r.heap {
		if obj.live != 0 && !obj.ofRuntime {
			blocks = append(blocks, launch.Buffer{Address: obj.base, Data: obj.contents()})
		}
	}
	return blocks
}

// Freed reports whether the launch has freed such a buffer.
func (r *Result) Freed(buffer string) bool { return r.machine.buffers[buffer].live == 0 }

// Malloc lowers malloc, under any of its names.
func (b *Builder) Malloc() []Reg {
	pointer := b.newRegs(2)
	b.emit(Op{exec: execMalloc, d: pointer[0], a: pointer[1], b: b.Arg(0)[0]})
	if b.Instr.Type().Kind != ir.PointerType { // ockl's returns an integer
		return pointer[:1]
	}
	return pointer
}

// Free lowers free, under any of its names.
func (b *Builder) Free() []Reg {
	pointer := append(slices.Clone(b.Arg(0)), b.Constant(unknownProvenance)) // ockl's takes an integer
	b.emit(Op{exec: execFree, a: pointer[0], b: pointer[1], access: &access{kind: failure.Write, align: 1}})
	return nil
}

// execMalloc writes the address of b new bytes to d, and their provenance to a.
func execMalloc(w *warp, o *Op) {
	w.core.needsOrder = true
	w.core.clockedAt = w.core.era // so that no loop seems to repeat
	for _, lane := range w.lanes {
		if !w.requireDefined(lane, o, o.b) {
			continue
		}
		address, provenance := uint64(0), uint64(nullProvenance)
		if size := w.reg(o.b)[lane]; size < largestAllocation {
			obj := w.core.newHeapBlock(o.in, size)
			address, provenance = obj.base, obj.id
			w.observeAccess(lane, failure.Write, obj, 0, size)
		}
		w.reg(o.d)[lane], w.reg(o.a)[lane] = address, provenance
	}
}

func (c *core) newHeapBlock(call *ir.Instr, size uint64) *object {
	c.reserve(2*size + uint64(unsafe.Sizeof(object{})+unsafe.Sizeof(failure.Failure{})))
	c.steps += size / 256
	obj := &object{
		Object: failure.Object{Storage: failure.Heap, Origin: call.Origin}, name: cmp.Or(ir.VariableName(call), call.Name),
		id: uint64(len(c.objects)), base: heapStart, size: size, live: allLanes,
	}
	for _, objects := range [][]*object{c.machine.flat, c.heap} {
		if i, _ := find(objects, heapEnd-1); i >= 0 {
			obj.base = max(obj.base, ir.AlignUp(objects[i].base+objects[i].size+2*nullPage, WidestAccess))
		}
	}
	if obj.base+size > heapEnd {
		GiveUp("the launch allocates more than the emulator's limit of %d TiB in all", (heapEnd-heapStart)>>40)
	}
	obj.allocate(size)
	obj.forget(0, size)
	c.objects, c.heap = append(c.objects, obj), append(c.heap, obj)
	return obj
}

// heapBlockAt returns the block that an address lies in or shortly behind, or nil.
func (c *core) heapBlockAt(address uint64) *object {
	if i, _ := find(c.heap, address); i >= 0 && address-c.heap[i].base < c.heap[i].size+nullPage {
		return c.heap[i]
	}
	return nil
}

func execFree(w *warp, o *Op) {
	for _, lane := range w.lanes {
		if address := w.reg(o.a)[lane]; w.requireDefined(lane, o, o.a) && address != 0 {
			w.free(o, lane, address)
		}
	}
}

func (w *warp) free(o *Op, lane uint8, address uint64) {
	obj := w.core.objects[w.reg(o.b)[lane]]
	if obj == nil {
		obj = w.objectAt(address, lane)
	}
	f := &failure.Failure{Kind: failure.InvalidFree}
	switch {
	case obj == nil:
		GiveUp("0x%x is freed, and the case does not say whether an earlier launch allocated it", address)
	case !obj.isFromMalloc() || address != obj.base:
	case obj.ofRuntime:
		return
	case obj.live == 0:
		f.Kind, f.Other = failure.DoubleFree, w.core.freedBy[obj]
	default:
		// Freeing counts as writing, so it races with another thread's use.
		w.check(o, lane, o.a, o.b, &access{kind: failure.Write, size: obj.size, align: 1})
		site := &failure.Failure{Kind: failure.UseAfterFree}
		w.place(site, lane)
		site.Locate(o.in, w.frame.callers())
		if w.core.freedBy == nil {
			w.core.freedBy = map[*object]*failure.Failure{}
		}
		obj.live, w.core.freedBy[obj], w.core.needsOrder = 0, site, true
		if obj.Storage == failure.Heap {
			obj.pages, w.core.freed = nil, append(w.core.freed, obj)
			w.core.scratch -= 2 * obj.size
		}
		return
	}
	obj.describe(f, address)
	w.fail(lane, o.in, f)
}

// forgetFreed drops the history of the blocks that are gone, between two blocks of threads.
func (c *core) forgetFreed() {
	for _, obj := range c.freed {
		for _, h := range obj.history {
			for i := 0; h != nil && i < len(h.lines); i++ {
				c.scratch -= h.lines[i].reserved()
			}
		}
		obj.history = nil
	}
	c.freed = c.freed[:0]
}

// reserved returns what a line, which may be nil, counts against the core's limit.
func (l *line) reserved() (bytes uint64) {
	if l == nil {
		return 0
	}
	for _, marks := range l.marks {
		bytes += uint64(cap(marks)) * uint64(unsafe.Sizeof(markPair{}))
	}
	return bytes + uint64(unsafe.Sizeof(line{}))
}
