package vm

import (
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/simd"
)

// Most results are written once, or read once and then written by the same thread.
// That cannot race, and footprints are enough to see that it is so. At anything
// else the attempt is thrown away, and the object gets marks.

// A recentLoad is one of the last that a warp made of an updateOnce object.
type recentLoad struct {
	object    *object
	size      uint64
	lanes     LaneMask
	addresses [maxLanes]uint64
}

// recentLoads has room for those of a loop that is unrolled.
type recentLoads struct {
	ring  *[16]recentLoad
	count int // in this block
}

// needsNoMarks reports whether claim is all the tracking that the object gets.
func (obj *object) needsNoMarks() bool {
	return obj.tracking == writeOnce || obj.tracking == updateOnce
}

// claim adds bytes to the footprint of plain reads or writes. isOwn says that their writer is who read them.
func (c *core) claim(obj *object, kind accessKind, from, to uint64, isOwn bool) {
	for from < to {
		h, n, i := c.historyAt(obj, from), min(to-from, 64-from%64), from%pageSize/64
		earlier, bytes := &h.footprints(kind)[i], arith.LowBits(uint8(n))<<(from%64)
		taken := *earlier
		if others := h.earlier[plainRead+plainWrite-kind]; others != nil && !isOwn {
			taken |= others[i]
		}
		obj.readUnwatched = obj.readUnwatched || taken&bytes != 0
		*earlier |= bytes
		from += n
	}
}

// claimBulk is claim for a valid access by all active lanes.
func (w *warp) claimBulk(o *Op, obj *object) {
	kind, size, addresses := o.access.class(), o.access.size, w.frame.vector(o.a)
	isOwn := kind == plainWrite && w.hasLoaded(obj, size, addresses)
	following := w.following(addresses, size)
	for starts := w.mask &^ following; starts != 0; starts &= starts - 1 {
		offset := addresses[starts.First()] - obj.base
		w.core.claim(obj, kind, offset, offset+size*following.runAt(starts.First()), isOwn)
	}
	if kind == plainRead {
		if w.recent.ring == nil {
			w.recent.ring = new([16]recentLoad)
		}
		load := &w.recent.ring[w.recent.count%len(w.recent.ring)]
		load.object, load.size, load.lanes = obj, size, w.mask
		copy(load.addresses[:], w.reg(o.a))
		w.recent.count++
	}
}

// hasLoaded reports whether each active lane has lately read just what it is about to write.
func (w *warp) hasLoaded(obj *object, size uint64, addresses *vector) bool {
	first := w.lanes[0]
	for i := w.recent.count - 1; i >= max(0, w.recent.count-len(w.recent.ring)); i-- {
		load := &w.recent.ring[i%len(w.recent.ring)]
		if load.addresses[first] == addresses[first] && load.object == obj && load.size == size {
			return w.mask&^(load.lanes&w.sameLanes(load.addresses[:], addresses[:])) == 0
		}
	}
	return false
}

// sameLanes returns the lanes in which two registers' worth of words are equal.
func (w *warp) sameLanes(a, b []uint64) (same LaneMask) {
	if w.frame.fn.vectorised != nil {
		return LaneMask(simd.Same(&a[0], &b[0], w.frame.width))
	}
	for lane := range w.frame.width {
		if a[lane] == b[lane] {
			same |= 1 << lane
		}
	}
	return same
}
