package vm

import (
	"bytes"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/simd"
)

// Between two barriers, shared memory is most often only read. Such reads race with
// nothing unless a write follows, so they are listed, and get their marks only then.

// maxQuietReads bounds that list.
const maxQuietReads = 1 << 12

type quietRead struct {
	warp      *warp
	object    *object
	lanes     LaneMask
	stamp     mark
	size      uint64
	addresses [maxLanes]uint64
}

// quietState is a core's part in this.
type quietState struct {
	quietReads []quietRead
	quietViews []simd.View // by provenance; only the one in use is right
}

// loadQuietly makes the whole of a load of a word from shared memory that has not been written since the last barrier.
func (w *warp) loadQuietly(o *Op) bool {
	c, f, first := w.core, w.frame, w.lanes[0]
	address, provenance := f.vector(o.a)[first], f.vector(o.b)[first]
	if o.simd == simd.Stop || address&^arith.LowBits(32) != SharedWindow || provenance >= uint64(len(c.simd.Views)) {
		return false
	}
	obj := c.objects[provenance]
	if obj == nil {
		obj = c.sharedAt(address)
	}
	if obj == nil || obj.tracking != perBlock || obj.changedAt >= c.lastBarrier || len(obj.pages) != 1 || obj.base%WidestAccess != 0 {
		return false
	}
	result := &f.reg(o.access.regs[0])[0]
	shadows := obj.pages[0].undefined
	if !obj.allDefined && obj.surveyedAt != c.lastBarrier && !c.machine.launch.BlocksMeet() { // which swap their pages
		obj.allDefined, obj.surveyedAt = bytes.Equal(shadows, zeroPage[:len(shadows)]), c.lastBarrier
	}
	isDefined := obj.allDefined || w.loadFrom(obj, provenance, shadows) && w.mask&^LaneMask(simd.Same(result, &zeros[0], f.width)) == 0
	if !isDefined || !w.loadFrom(obj, provenance, obj.pages[0].data) {
		f.uniform[o.access.regs[0]] &^= w.mask
		return false
	}
	c.noteAccess(obj, o.access)
	if len(c.quietReads) == maxQuietReads {
		c.markQuietReads()
	}
	c.quietReads = slices.Grow(c.quietReads, 1)[:len(c.quietReads)+1]
	read := &c.quietReads[len(c.quietReads)-1]
	read.warp, read.object, read.lanes, read.stamp, read.size = w, obj, w.mask, w.stamp(o), o.access.size
	copy(read.addresses[:], f.reg(o.a))
	return true
}

// loadFrom runs the current load on the bytes or the shadows of an object.
func (w *warp) loadFrom(obj *object, provenance uint64, page []byte) bool {
	c := w.core
	if c.quietViews == nil {
		c.quietViews = make([]simd.View, len(c.simd.Views))
	}
	view := &c.quietViews[provenance]
	view.Base, view.Size, view.Pages = obj.base, obj.size, append(view.Pages[:0], &page[0])
	ops := [2]simd.Op{w.frame.fn.vectorised[w.pc-1]}
	c.simd.Views, c.quietViews = c.quietViews, c.simd.Views
	done := w.burst(&ops[0], w.mask)
	c.simd.Views, c.quietViews = c.quietViews, c.simd.Views
	return done == 1
}

// beforeTracking gives a write the marks that it may race with.
func (c *core) beforeTracking(obj *object, kind accessKind) {
	if obj.tracking == perBlock && (kind == plainWrite || kind == syncWrite) {
		if obj.changedAt < c.lastBarrier {
			c.markQuietReads()
		}
		obj.changedAt = c.now
	}
}

func (c *core) markQuietReads() {
	for i := range c.quietReads {
		read := &c.quietReads[i]
		for m := read.lanes; m != 0; m &= m - 1 {
			offset := read.addresses[m.First()] - read.object.base
			l := c.lineAt(read.object, offset)
			if read.size < 1<<l.shift {
				c.refine(l, read.size)
			}
			marks := c.marksOf(l, plainRead)
			for g := offset % lineSize >> l.shift; g < (offset%lineSize+read.size)>>l.shift; g++ {
				read.warp.remember(l, &marks[g], read.stamp.by(read.warp.first+int(m.First()), offset))
			}
		}
	}
	c.quietReads = c.quietReads[:0]
}
