package vm

// Marks are too large to keep for a whole launch. So when a block ends, its
// lines shrink to a footprint, a bit for each byte and kind of access, and memory
// that is only ever read is not watched at all. Where that turns out to be too
// little, the run starts again under a plan that keeps more.

// A tracking says how much is remembered about the accesses to an object.
type tracking uint8

const (
	exactly    tracking = iota // marks, for the whole launch
	summarised                 // marks within a block, and footprints between blocks
	updateOnce                 // footprints, as long as no byte is read twice, written twice, or used by two threads
	writeOnce                  // footprints, as long as it is not read and no byte is written twice
	unwatched                  // nothing, as long as it has only plain reads
	perBlock                   // marks within a block, which has a copy of its own
)

// watch reports whether an access to the object must be tracked.
func (obj *object) watch(kind accessKind) bool {
	switch {
	case obj.tracking == writeOnce && kind != plainWrite, obj.tracking == updateOnce && kind >= syncRead, obj.tracking == unwatched && kind == plainRead:
		obj.readUnwatched = true
		return false
	case obj.tracking == unwatched && kind == plainWrite:
		obj.tracking = writeOnce
	case obj.tracking == unwatched:
		obj.tracking = summarised
	}
	return true
}

// missedReads reports whether accesses that were not watched may have raced.
func (obj *object) missedReads() bool { return obj.readUnwatched && obj.tracking != unwatched }

// A footprint is 64 bytes' worth of bits for each kind of access.
type footprint [accessKinds]uint64

func (f *footprint) reads() uint64 { return f[plainRead] | f[syncRead] }

func (f *footprint) writes() uint64 { return f[plainWrite] | f[syncWrite] }

// conflicts reports whether the accesses of two blocks race unless they are ordered.
func (f *footprint) conflicts(g *footprint) bool {
	return f[plainWrite]&(g.reads()|g.writes())|f[syncWrite]&(g[plainRead]|g[plainWrite])|
		f[plainRead]&g.writes()|f[syncRead]&g[plainWrite] != 0
}

// footprintAt returns what the blocks that have ended did to the page's i-th 64 bytes.
func (h *pageHistory) footprintAt(i uint64) (f footprint) {
	for kind, words := range h.earlier {
		if words != nil {
			f[kind] = words[i]
		}
	}
	return f
}

func (h *pageHistory) addFootprint(i uint64, f *footprint) {
	for kind, bits := range f {
		if bits != 0 {
			h.footprints(accessKind(kind))[i] |= bits
		}
	}
}

// footprints returns those of a kind that is about to get another.
func (h *pageHistory) footprints(kind accessKind) []uint64 {
	if h.earlier[kind] == nil {
		h.earlier[kind] = make([]uint64, len(h.lines)*lineSize/64)
		// Memory that is new to the process faults twice if it is read first, and the second fault stalls every job.
		clear(h.earlier[kind])
	}
	return h.earlier[kind]
}

// foldLines ends a block's history.
func (c *core) foldLines() {
	for _, l := range c.lines {
		h, slot := l.object.history[l.index*lineSize/pageSize], l.index%(pageSize/lineSize)
		if l.object.tracking != perBlock && c.machine.blocks > 1 {
			c.fold(l, h, slot*lineSize/64)
		}
		l.touched = [accessKinds][lineSize / 64]uint64{}
		if !l.exact {
			h.lines[slot], c.spareLines = nil, append(c.spareLines, l)
		}
	}
	c.lines = c.lines[:0]
	for _, obj := range c.machine.flat {
		if obj.missedReads() {
			c.revision.watch(obj)
		}
	}
}

func (c *core) fold(l *line, h *pageHistory, first uint64) {
	for i := range uint64(lineSize / 64) {
		ours := footprint{l.touched[0][i], l.touched[1][i], l.touched[2][i], l.touched[3][i]}
		if ours == (footprint{}) {
			continue
		}
		theirs := h.footprintAt(first + i)
		c.communicated = c.communicated || ours.reads()&theirs.writes() != 0
		if !l.exact && ours.conflicts(&theirs) {
			c.revision.suspect(l.object, l.index)
		}
		h.addFootprint(first+i, &ours)
	}
}
