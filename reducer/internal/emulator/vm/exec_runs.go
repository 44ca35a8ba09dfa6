package vm

import (
	"encoding/binary"
	"math/bits"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/simd"
)

// Neighbouring lanes most often store neighbouring words. Such a run needs one check and one copy.

// following returns the active lanes whose word lies just behind that of the lane before.
func (w *warp) following(addresses *vector, size uint64) (lanes LaneMask) {
	if w.frame.fn.vectorised != nil {
		lanes = LaneMask(simd.Following(&addresses[0], w.frame.width, size))
	} else {
		for _, l := range w.lanes {
			if addresses[l] == addresses[l-1]+size {
				lanes |= 1 << l
			}
		}
	}
	return lanes & w.mask & (w.mask << 1)
}

// runAt returns the number of lanes in the run that starts at a lane.
func (following LaneMask) runAt(first uint8) uint64 {
	return 1 + uint64(bits.TrailingZeros64(^uint64(following>>first>>1)))
}

// storeOnce makes the whole of the usual store of a result: valid, of a word, and
// to an object that needs no marks and steers no loop.
func (w *warp) storeOnce(o *Op) bool {
	a, f := o.access, w.frame
	obj := w.core.objects[f.vector(o.b)[w.lanes[0]]]
	if obj == nil || !obj.needsNoMarks() || w.core.digests(obj) || len(a.regs) != 1 || a.polls || a.align > a.size || !a.parts[0].isWord() || a.size != a.parts[0].size() ||
		w.mask&(f.undefined[o.a]|^obj.live) != 0 || !w.isUniform(o.b) {
		return false
	}
	addresses, values, size := f.vector(o.a), f.vector(a.regs[0]), a.size
	following := w.following(addresses, size)
	for starts := w.mask &^ following; starts != 0; starts &= starts - 1 {
		offset, length := addresses[starts.First()]-obj.base, size*following.runAt(starts.First())
		if offset >= obj.size || length > obj.size-offset || offset%pageSize+length > pageSize || (offset|obj.base)&(size-1) != 0 {
			return false
		}
	}
	w.core.noteAccess(obj, a)
	isOwn := w.hasLoaded(obj, size, addresses)
	for starts := w.mask &^ following; starts != 0; starts &= starts - 1 {
		first := starts.First()
		offset, words := addresses[first]-obj.base, values[first:][:following.runAt(first)]
		w.core.claim(obj, plainWrite, offset, offset+size*uint64(len(words)), isOwn)
		w.overwrite(obj.own(offset/pageSize), offset%pageSize, size, words)
	}
	return true
}

func (w *warp) overwrite(p *page, at, size uint64, words []uint64) {
	end := at + size*uint64(len(words))
	switch data := p.data[at:end]; {
	case size == 8:
		for i, word := range words {
			binary.LittleEndian.PutUint64(data[8*i:], word)
		}
	case w.frame.fn.vectorised != nil:
		simd.Narrow(&data[0], &words[0], len(words))
	default:
		for i, word := range words {
			binary.LittleEndian.PutUint32(data[4*i:], uint32(word))
		}
	}
	if p.undefined != nil {
		clear(p.undefined[at:end])
	}
	if p.tags != nil {
		clear(p.tags[at/4 : end/4])
	}
}
