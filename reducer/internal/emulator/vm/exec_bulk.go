package vm

import (
	"encoding/binary"
	"math/bits"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
)

// Most loads and stores are valid in every lane, and go to one object. Those are
// checked, tracked and moved in tight loops over the warp. Whatever is unusual
// is left to the lane-by-lane path, which gives the same results.

// A bulk is a valid access to one object by all active lanes, each at a multiple
// of its size. The warp has their places in the object's storage in offsets.
type bulk struct {
	object *object
	lanes  []uint8
}

// checkBulk returns a bulk with the leading lanes that need no further checks.
func (w *warp) checkBulk(o *Op) (b bulk) {
	a, f, first := o.access, w.frame, w.lanes[0]
	addresses, provenances := f.vector(o.a), f.vector(o.b)
	obj := w.core.objects[provenances[first]]
	if obj == nil && addresses[first]&^arith.LowBits(32) == SharedWindow {
		obj = w.core.sharedAt(addresses[first])
	}
	if obj == nil || obj.unknown != "" || obj.dropsWrites || obj.readOnly && a.kind == failure.Write || a.polls || a.size > obj.size || a.size == 0 ||
		w.mask&(w.followed|f.undefined[o.a]|^obj.live) != 0 || !w.isUniform(o.b) && !w.allEqual(provenances) {
		return b
	}
	var highest, joined uint64
	base, stride, offsets := obj.base, obj.stride, &w.core.offsets
	for _, l := range w.lanes {
		offset := addresses[l] - base
		highest, joined, offsets[l] = max(highest, offset), joined|offset, offset+uint64(l)*stride
	}
	if highest > obj.size-a.size || a.size&(a.size-1) != 0 || a.size > WidestAccess || (joined|stride)&(a.size-1) != 0 || (base|joined)&(a.align-1) != 0 {
		return b
	}
	b = bulk{obj, w.lanes}
	if a.consultsSlot(obj) {
		for _, l := range w.lanes {
			obj.consultedWords |= wordBits(addresses[l]-base, a.size)
		}
	}
	w.core.noteAccess(obj, a)
	if stride == 0 && obj.watch(a.class()) {
		b.lanes = b.lanes[:w.trackBulk(o, obj)]
	} else if stride == 0 && a.kind == failure.Read {
		w.core.offerView(obj)
	}
	return b
}

func (w *warp) allEqual(values *vector) bool {
	var differ uint64
	first := values[w.lanes[0]]
	for _, l := range w.lanes {
		differ |= values[l] ^ first
	}
	return differ == 0
}

// trackBulk is track for as many lanes as plainly do not race, and returns how many that is.
func (w *warp) trackBulk(o *Op, obj *object) (done int) {
	if obj.needsNoMarks() {
		w.claimBulk(o, obj)
		return len(w.lanes)
	}
	kind, size, stamp := o.access.class(), o.access.size, w.stamp(o)
	w.core.beforeTracking(obj, kind)
	for done < len(w.lanes) {
		l := w.core.lineAt(obj, w.core.offsets[w.lanes[done]])
		if l.exact || w.core.mayRace(l, syncWrite) || kind == plainWrite && (l.agreed != nil || w.core.mayRace(l, syncRead)) {
			break
		}
		if size < 1<<l.shift {
			w.core.refine(l, size)
		}
		n := 0
		if kind == plainRead {
			n = w.markReads(l, w.lanes[done:], size, stamp)
		} else {
			n = w.markWrites(l, w.lanes[done:], size, stamp)
		}
		if n == 0 {
			break
		}
		done += n
	}
	return done
}

// harmless reports whether a mark in a line that is not exact obviously precedes a thread.
func (m mark) harmless(lastBarrier moment, thread int) bool {
	return m.at < lastBarrier || m.thread() == thread
}

// markReads marks the reads of leading lanes that lie in the line, and returns their number.
func (w *warp) markReads(l *line, lanes []uint8, size uint64, stamp mark) int {
	var writes []markPair
	if w.core.mayRace(l, plainWrite) {
		writes = l.marks[plainWrite]
	}
	reads, shift, barrier := w.core.marksOf(l, plainRead), l.shift&7, w.core.lastBarrier
	bytes, first, warpSize := arith.LowBits(uint8(size)), w.first, uint(w.size)
	for i, lane := range lanes {
		offset, thread := w.core.offsets[lane], first+int(lane)
		if offset/lineSize != l.index {
			return i
		}
		at, m := offset%lineSize, stamp.by(thread, offset)
		from, to := at>>shift, (at+size)>>shift
		for g := from; writes != nil && g < to; g++ {
			if !writes[g].latest.harmless(barrier, thread) {
				return i
			}
		}
		for g := from; g < to; g++ { // as remember does
			p := &reads[g]
			if !p.latest.harmless(barrier, thread) &&
				(p.other.at < barrier || uint(p.other.thread()-first) < warpSize || uint(p.latest.thread()-first) >= warpSize) {
				p.other = p.latest
			}
			p.latest = m
		}
		l.touched[plainRead][at/64] |= bytes << (at % 64)
	}
	return len(lanes)
}

// markWrites is markReads for writes.
func (w *warp) markWrites(l *line, lanes []uint8, size uint64, stamp mark) int {
	var reads []markPair
	if w.core.mayRace(l, plainRead) {
		reads = l.marks[plainRead]
	}
	writes, shift, barrier := w.core.marksOf(l, plainWrite), l.shift&7, w.core.lastBarrier
	bytes := arith.LowBits(uint8(size))
	for i, lane := range lanes {
		offset, thread := w.core.offsets[lane], w.first+int(lane)
		if offset/lineSize != l.index {
			return i
		}
		at := offset % lineSize
		from, to := at>>shift, (at+size)>>shift
		for g := from; g < to; g++ {
			if !writes[g].harmless(barrier, thread) || reads != nil && !reads[g].harmless(barrier, thread) {
				return i
			}
		}
		for g := from; g < to; g++ {
			writes[g] = markPair{latest: stamp.by(thread, offset)}
		}
		l.touched[plainWrite][at/64] |= bytes << (at % 64)
	}
	return len(lanes)
}

func (p *markPair) harmless(lastBarrier moment, thread int) bool {
	return p.latest.harmless(lastBarrier, thread) && p.other.harmless(lastBarrier, thread)
}

// isWord reports whether a part is a whole, aligned number of four or eight bytes.
func (p *part) isWord() bool {
	return (p.bits == 32 || p.bits == 64) && p.offset&(p.size()-1) == 0
}

// eachPage splits a bulk's lanes into runs that lie in one page, and reports
// whether visit accepted them all.
func (w *warp) eachPage(b *bulk, visit func(index uint64, lanes []uint8) bool) bool {
	for lanes := b.lanes; len(lanes) > 0; {
		index, n := w.core.offsets[lanes[0]]/pageSize, len(lanes)
		if len(b.object.pages) > 1 {
			for n = 1; n < len(lanes) && w.core.offsets[lanes[n]]/pageSize == index; {
				n++
			}
		}
		if !visit(index, lanes[:n]) {
			return false
		}
		lanes = lanes[n:]
	}
	return true
}

// loadBulk loads a part, unless it finds bits that are undefined or a pointer of unknown descent.
func (w *warp) loadBulk(b *bulk, p *part, regs []Reg) bool {
	r := regs[p.word]
	if !p.isWord() || p.window != 0 || w.frame.undefined[r] != 0 {
		return false
	}
	return w.eachPage(b, func(index uint64, lanes []uint8) bool {
		page, d := &b.object.pages[index], w.frame.vector(r)
		if page.data == nil || p.pointer && page.tags == nil ||
			page.undefined != nil && gather(d, page.undefined[p.offset:], &w.core.offsets, lanes, p.bits) != 0 {
			return false
		}
		gather(d, page.data[p.offset:], &w.core.offsets, lanes, p.bits)
		if p.pointer {
			provenances := w.frame.vector(regs[p.word+1])
			for _, l := range lanes {
				t := page.tags[(w.core.offsets[l]%pageSize+p.offset)/4]
				if t == 0 || t&sourceTag != 0 {
					return false
				}
				provenances[l] = uint64(t)
			}
		}
		return true
	})
}

// gather reads a word for each lane, and returns the bits that are set in any.
func gather(d *vector, data []byte, offsets *vector, lanes []uint8, width uint8) (set uint64) {
	if width == 32 {
		for _, l := range lanes {
			at := offsets[l] % pageSize
			d[l] = uint64(binary.LittleEndian.Uint32(data[at : at+4]))
			set |= d[l]
		}
		return set
	}
	for _, l := range lanes {
		at := offsets[l] % pageSize
		d[l] = binary.LittleEndian.Uint64(data[at : at+8])
		set |= d[l]
	}
	return set
}

func scatter(data []byte, values, offsets *vector, lanes []uint8, width uint8) {
	if width == 32 {
		for _, l := range lanes {
			at := offsets[l] % pageSize
			binary.LittleEndian.PutUint32(data[at:at+4], uint32(values[l]))
		}
		return
	}
	for _, l := range lanes {
		at := offsets[l] % pageSize
		binary.LittleEndian.PutUint64(data[at:at+8], values[l])
	}
}

var zeros vector

// storeBulk stores a part that is wholly defined, if it is of a usual type.
func (w *warp) storeBulk(b *bulk, p *part, regs []Reg) bool {
	r, obj := regs[p.word], b.object
	if !p.isWord() || p.window != 0 {
		return false
	}
	values := w.frame.vector(r)
	return w.eachPage(b, func(index uint64, lanes []uint8) bool {
		page := obj.own(index)
		if w.core.digests(obj) {
			for _, l := range lanes {
				at := w.core.offsets[l] + p.offset
				w.core.noteChange(obj.base+at, get(page.data[at%pageSize:], p.size()), values[l])
				put(page.data[at%pageSize:], p.size(), values[l])
			}
		} else {
			scatter(page.data[p.offset:], values, &w.core.offsets, lanes, p.bits)
		}
		if page.undefined != nil {
			scatter(page.undefined[p.offset:], &zeros, &w.core.offsets, lanes, p.bits)
		}
		if p.pointer || page.tags != nil {
			w.storeTags(page, lanes, p, regs)
		}
		return true
	})
}

func (w *warp) storeTags(page *page, lanes []uint8, p *part, regs []Reg) {
	if page.tags == nil {
		page.tags = make([]tag, (len(page.data)+3)/4)
	}
	provenances, least := &zeros, uint64(0)
	if p.pointer {
		provenances, least = w.frame.vector(regs[p.word+1]), nullProvenance // as in partCell
	}
	last := uint64(bits.TrailingZeros8(p.bits) - 5)
	for _, l := range lanes {
		at := (w.core.offsets[l]%pageSize + p.offset) / 4
		page.tags[at+last] = 0
		page.tags[at] = tag(max(provenances[l], least))
	}
}
