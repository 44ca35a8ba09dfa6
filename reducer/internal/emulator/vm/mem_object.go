package vm

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// A pointer's provenance is one of these, or the id of an object.
const (
	unknownProvenance = iota // whatever lies at the address
	nullProvenance
	firstObject
)

const pageSize = launch.PageSize

// An object is a buffer, variable or stack slot. A stack slot has a copy for
// each lane of a warp, all at one address, as on hardware.
type object struct {
	failure.Object
	name   string
	id     uint64
	base   uint64
	size   uint64
	stride uint64   // from one lane's copy to the next; 0 if there is only one
	live   LaneMask // the lanes that may access it
	pages  []page

	inConstantSpace     bool
	readOnly            bool
	state               launch.State
	wasRead, wasWritten bool
	initialiser         *ir.Const
	unknown             string        // why the contents are not known, if they are not
	scalar              bool          // as in stackSlot
	floats              *arith.Format // that were stored to it
	dropsWrites         bool          // even those of atomics, which read 0
	startsAsOnes        bool          // and not as zeros, where nothing has written; for Options.Moved
	ofRuntime           bool          // a heap block of the OpenMP runtime, which is never freed

	tracking      tracking
	exactLines    map[uint64]bool // tracked exactly though the rest is not
	readUnwatched bool
	changedAt     moment // of shared memory: when it was last written
	allDefined    bool   // of shared memory, if that has been found out
	surveyedAt    moment // the last barrier before it was tried
	history       []*pageHistory

	writtenAt, consultedAt, polledAt era
	consultedWords                   uint64 // of a stack slot, as in wordBits
}

// A page holds bytes, and shadows that exist only once they are needed.
type page struct {
	data      []byte // nil for zeros
	owned     bool   // false while data and undefined still belong to the launch
	undefined []byte // a set bit is an undefined bit of data
	tags      []tag  // one for each 4 bytes
}

// A tag goes with a stored value. It is the provenance of a pointer, or the
// source of an undefined value, or 0.
type tag uint32

// A cell is a scalar with its shadows.
type cell struct {
	bits      uint64
	undefined uint64
	tag       tag
}

func newGlobalObject(identity failure.Object, base uint64, data *launch.Bytes) *object {
	obj := &object{Object: identity, name: identity.Symbol, base: base, size: data.Size(), live: allLanes}
	obj.pages = make([]page, data.Pages())
	for i := range obj.pages {
		obj.pages[i].data = data.Page(i)
		if mask := data.Mask(); mask != nil {
			obj.pages[i].undefined = mask.Page(i)
		}
	}
	return obj
}

// allocate gives a shared or private object n bytes of storage.
func (obj *object) allocate(n uint64) {
	data, undefined := make([]byte, n), make([]byte, n)
	obj.pages = nil
	for at := uint64(0); at < n; at += pageSize {
		end := min(at+pageSize, n)
		obj.pages = append(obj.pages, page{data: data[at:end], owned: true, undefined: undefined[at:end]})
	}
}

var allOnes = bytes.Repeat([]byte{0xff}, pageSize)

// forget makes n bytes of a shared or private object undefined.
func (obj *object) forget(at, n uint64) {
	obj.allDefined = false
	for end := at + n; at < end; {
		p, from := &obj.pages[at/pageSize], at%pageSize
		to := min(from+end-at, pageSize)
		if obj.startsAsOnes {
			copy(p.data[from:to], allOnes)
		} else {
			clear(p.data[from:to])
		}
		copy(p.undefined[from:to], allOnes)
		if p.tags != nil {
			clear(p.tags[from/4 : (to+3)/4])
		}
		at += to - from
	}
}

func get(data []byte, n uint64) uint64 {
	switch n {
	case 4:
		return uint64(binary.LittleEndian.Uint32(data))
	case 8:
		return binary.LittleEndian.Uint64(data)
	}
	return littleEndian(data[:n])
}

func put(data []byte, n, x uint64) {
	switch n {
	case 4:
		binary.LittleEndian.PutUint32(data, uint32(x))
	case 8:
		binary.LittleEndian.PutUint64(data, x)
	default:
		for i := range n {
			data[i] = byte(x >> (8 * i))
		}
	}
}

// read returns up to 8 bytes of the object's storage.
func (obj *object) read(at, n uint64) (c cell) {
	p, i := &obj.pages[at/pageSize], at%pageSize
	if first := pageSize - i; n > first {
		low, high := obj.read(at, first), obj.read(at+first, n-first)
		return cell{low.bits | high.bits<<(8*first), low.undefined | high.undefined<<(8*first), 0}
	}
	if p.data != nil {
		c.bits = get(p.data[i:], n)
	}
	if p.undefined != nil {
		c.undefined = get(p.undefined[i:], n)
	}
	if p.tags != nil {
		c.tag = p.tags[i/4]
	}
	return c
}

// own returns a page whose data may be written.
func (obj *object) own(index uint64) *page {
	p := &obj.pages[index]
	if p.owned {
		return p
	}
	data := zeroedPage(min(pageSize, obj.size-index*pageSize))
	copy(data, p.data)
	p.data, p.undefined, p.owned = data, slices.Clone(p.undefined), true
	return p
}

// sparePages has the pages that merged shares have no more use for. Left to the
// collector, they would double the peak of a large launch.
var sparePages sync.Pool

func (p *page) release() {
	if p.owned && len(p.data) == pageSize {
		sparePages.Put((*[pageSize]byte)(p.data))
	}
	*p = page{}
}

func zeroedPage(size uint64) []byte {
	if size == pageSize {
		if spare, isSpare := sparePages.Get().(*[pageSize]byte); isSpare {
			clear(spare[:])
			return spare[:]
		}
	}
	return make([]byte, size)
}

// write stores up to 8 bytes.
func (obj *object) write(at, n uint64, c cell) {
	p, i := &obj.pages[at/pageSize], at%pageSize
	if first := pageSize - i; n > first {
		obj.write(at, first, cell{c.bits, c.undefined, 0})
		obj.write(at+first, n-first, cell{c.bits >> (8 * first), c.undefined >> (8 * first), 0})
		return
	}
	obj.own(at / pageSize)
	put(p.data[i:], n, c.bits)
	obj.allDefined = obj.allDefined && c.undefined == 0
	if p.undefined == nil && c.undefined != 0 {
		p.undefined = make([]byte, len(p.data))
	}
	if p.undefined != nil {
		put(p.undefined[i:], n, c.undefined)
	}
	if p.tags == nil && c.tag != 0 {
		p.tags = make([]tag, (len(p.data)+3)/4)
	}
	if p.tags != nil {
		p.tags[(i+n-1)/4] = 0
		p.tags[i/4] = c.tag
	}
}

// contents returns a snapshot of an object in global memory.
func (obj *object) contents() *launch.Bytes {
	pages, marks := make([][]byte, len(obj.pages)), make([][]byte, len(obj.pages))
	for i := range obj.pages {
		p := &obj.pages[i]
		if p.owned {
			p.undefined, p.owned = launch.MaskPage(p.undefined), false
		}
		pages[i], marks[i] = slices.Clip(p.data), p.undefined
	}
	return launch.BytesOfPages(obj.size, pages).Marked(launch.BytesOfPages(obj.size, marks))
}
