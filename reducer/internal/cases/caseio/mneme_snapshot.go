package caseio

import (
	"context"
	"math"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

const mnemeDiffMagic = "MNEME_DIFF_V1"

// A mnemeSnapshot is the device's state before or after a launch.
type mnemeSnapshot struct {
	globals, allocations []mnemeRange
	args                 [][]byte
}

type mnemeRange struct {
	name     string // of a global
	address  uint64
	data     *launch.Bytes
	tolerant bool // its results need not match exactly
}

func rangeAt(ranges []mnemeRange, address uint64) *mnemeRange {
	for i := range ranges {
		if ranges[i].address == address {
			return &ranges[i]
		}
	}
	return nil
}

// readMnemeSnapshot reads a whole snapshot or, given the prologue, also a diff against that.
func readMnemeSnapshot(ctx context.Context, f *folder, name string, prologue *mnemeSnapshot) (*mnemeSnapshot, error) {
	file, err := f.bytes(ctx, name, maxDeviceBytes)
	if err != nil {
		return nil, err
	}
	// Nothing marks the version that added annotations, but only one reading uses up the file.
	for _, annotated := range []bool{true, false} {
		r := mnemeReader{cursor: cursor{file: file}, annotated: annotated}
		if prologue != nil && r.magic(mnemeDiffMagic) {
			r.base = prologue
		} else if r.magic("MNEME") {
			return nil, faultf(name, "is a variant of Mneme's snapshots that is not known; %s", recordAgain)
		}
		if s := r.snapshot(); r.finished() {
			return s, nil
		}
	}
	return nil, faultf(name, "is cut short, or is a variant of Mneme's snapshots that is not known; copy it again, or %s", recordAgain)
}

type mnemeReader struct {
	cursor
	annotated bool
	base      *mnemeSnapshot // if this is a diff
}

func (r *mnemeReader) snapshot() *mnemeSnapshot {
	s, base := &mnemeSnapshot{}, r.base
	if base == nil {
		base = &mnemeSnapshot{}
	}
	r.list(func() {
		name := string(r.short(r.number(8)))
		g := r.extent(base.globals)
		g.name, g.data = name, r.changed(g.data)
		s.globals = append(s.globals, g)
	})
	r.list(func() {
		r.number(8) // the reserved size
		a := r.extent(base.allocations)
		if r.annotated {
			r.skip(1) // the elements' type
			a.tolerant = math.Float64frombits(r.number(8)) > 0
			r.skip(2) // how the threshold applies
			r.skip(r.number(8))
		}
		a.data = r.changed(a.data)
		s.allocations = append(s.allocations, a)
	})
	if r.base == nil {
		r.list(func() { s.args = append(s.args, r.short(r.number(8))) })
	}
	return s
}

// list is each, for entries that cost memory however few bytes they have.
func (r *mnemeReader) list(entry func()) {
	const most = 1 << 16
	count := 0
	r.each(8, func() {
		entry()
		count++
		r.broken = r.broken || count > most
	})
}

// extent reads a size, an address and the contents, which a diff takes from the prologue.
func (r *mnemeReader) extent(before []mnemeRange) mnemeRange {
	size, address := r.number(8), r.number(8)
	if r.base == nil {
		return mnemeRange{address: address, data: r.contents(size)}
	}
	if old := rangeAt(before, address); old != nil && old.data.Size() == size {
		return *old
	}
	r.broken = true
	return mnemeRange{data: launch.Zeros(0)}
}

func (r *mnemeReader) changed(data *launch.Bytes) *launch.Bytes {
	if r.base == nil {
		return data
	}
	var patches []launch.Patch
	r.each(8, func() {
		if patch := r.patch(data.Size()); len(patch.Bytes) > 0 {
			patches = append(patches, patch)
		}
	})
	return data.Patched(patches...)
}
