package vm

import (
	"cmp"
	"math/bits"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
)

// A journal lists a share's volatile and atomic writes to global memory. Where
// an earlier share has written too, they are made again on top of its result,
// so that even a floating-point sum comes out as it does in order.
type journal struct{ entries []journalEntry }

// A journalEntry sets a scalar to fn(old, x, y), or without fn to x.
type journalEntry struct {
	offset, x, y uint64
	fn           arith.Func
	object       uint32
	bits         uint8
}

const maxJournalEntries = 1 << 22

func (c *core) logWrite(obj *object, offset uint64, p *part, fn arith.Func, x, y uint64) {
	switch {
	case c.journal == nil || obj.stride != 0 || obj.tracking == perBlock:
	case len(c.journal.entries) == maxJournalEntries:
		c.needsOrder = true
	default:
		c.journal.entries = append(c.journal.entries, journalEntry{offset + p.offset, x, y, fn, uint32(obj.id), p.bits})
	}
}

// merge brings in what a share has written, or asks for a revision of the plan.
// Tags stay behind, as only a block that loses the bet could read them.
func (c *core) merge(share *core) {
	for _, entry := range share.journal.entries {
		c.replay(&entry)
	}
	for i, theirs := range share.machine.flat {
		obj := c.machine.flat[i]
		obj.readUnwatched, obj.floats = obj.readUnwatched || theirs.readUnwatched, cmp.Or(theirs.floats, obj.floats)
		obj.wasRead, obj.wasWritten = obj.wasRead || theirs.wasRead, obj.wasWritten || theirs.wasWritten
		obj.tracking = min(obj.tracking, theirs.tracking)
		if obj.missedReads() {
			c.revision.watch(obj)
		}
		for page, h := range theirs.history {
			if h != nil {
				c.mergePage(obj, theirs, page)
			}
		}
	}
}

func (c *core) replay(entry *journalEntry) {
	obj, size := c.objects[entry.object], part{bits: entry.bits}.size()
	if obj.history == nil || obj.history[entry.offset/pageSize] == nil {
		return
	}
	whole := arith.LowBits(uint8(size))
	switch written := obj.history[entry.offset/pageSize].footprintAt(entry.offset % pageSize / 64)[syncWrite] >> (entry.offset % 64) & whole; {
	case entry.offset%64+size > 64, written != 0 && written != whole:
		c.revision.ordered = true
	case written != 0 && entry.fn == nil:
		obj.write(entry.offset, size, cell{bits: entry.x})
	case written != 0:
		obj.write(entry.offset, size, cell{bits: entry.fn(obj.read(entry.offset, size).bits, entry.x, entry.y) & arith.LowBits(entry.bits)})
	}
}

func (c *core) mergePage(obj, from *object, index int) {
	if obj.history == nil {
		obj.history = make([]*pageHistory, len(obj.pages))
	}
	h, added, source := obj.history[index], from.history[index], &from.pages[index]
	if c.machine.opts.VerdictOnly { // only a block that loses the bet could read it
		source.release()
	}
	if h == nil {
		obj.history[index], obj.pages[index] = added, page{data: source.data, undefined: source.undefined, owned: source.owned}
		c.pagesWatched++
		if c.pagesWatched > maxWrittenBytes/pageSize { // to be refused at the right place
			c.revision.ordered = true
		}
		return
	}
	for i := range uint64(len(h.lines) * lineSize / 64) {
		later := added.footprintAt(i)
		if later == (footprint{}) {
			continue
		}
		earlier, at := h.footprintAt(i), uint64(index)*pageSize+64*i
		if later.conflicts(&earlier) {
			c.revision.suspect(obj, at/lineSize)
		} else if later.reads()&earlier.writes() != 0 {
			c.revision.ordered = true
		}
		if written := later.writes() &^ earlier.writes(); written != 0 && source.owned {
			obj.own(uint64(index)).take(source, 64*i, written)
		}
		h.addFootprint(i, &later)
	}
}

// take copies those of the 64 bytes at an offset that have a bit in mask, with their shadows.
func (p *page) take(source *page, at, mask uint64) {
	copyMasked(p.data[at:], source.data[at:], mask)
	switch {
	case source.undefined != nil:
		if p.undefined == nil {
			p.undefined = make([]byte, len(p.data))
		}
		copyMasked(p.undefined[at:], source.undefined[at:], mask)
	case p.undefined != nil:
		copyMasked(p.undefined[at:], zeroPage[:], mask)
	}
}

// copyMasked copies the bytes that have a bit in mask.
func copyMasked(to, from []byte, mask uint64) {
	for mask != 0 {
		start := bits.TrailingZeros64(mask)
		end := start + bits.TrailingZeros64(^(mask >> start))
		copy(to[start:end], from[start:end])
		mask &^= 1<<end - 1
	}
}
