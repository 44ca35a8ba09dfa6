package caseio

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

const (
	snapshotName    = "memory" // of the buffer that is a whole snapshot
	allocationAlign = 16       // of the recording runtime's allocator
)

// A snapshot is a recording's device memory: allocations one after the other,
// with no record of where each ends.
type snapshot struct {
	base          uint64
	before, after *launch.Bytes // after may be nil
}

type allocation struct {
	name         string
	offset, size uint64
}

// buffers returns the snapshot's allocations if they are certain, and otherwise
// the snapshot as one buffer. That hides overruns from one allocation into the
// next, but a boundary in the wrong place would invent a failure.
func (s *snapshot) buffers(kernel *ir.Func, slots []uint64) []launch.Buffer {
	if s.before.Size() == 0 {
		return nil
	}
	parts := s.allocations(kernel, slots)
	if parts == nil || (len(parts) > 1 && s.holdsPointers()) {
		parts = []allocation{{snapshotName, 0, s.before.Size()}}
	}
	var buffers []launch.Buffer
	for _, part := range parts {
		buffers = append(buffers, s.buffer(part))
	}
	return buffers
}

func (s *snapshot) buffer(part allocation) launch.Buffer {
	b := launch.Buffer{Name: part.name, Address: s.base + part.offset, Data: s.before.Slice(part.offset, part.size)}
	if s.after != nil {
		b.Expect = s.after.Slice(part.offset, part.size)
	}
	return b
}

// allocations returns the objects that the arguments point to if, by their
// dereferenceable sizes, they fill the snapshot with no gap and no overlap.
// Less is no evidence: that size is only a lower bound, and the pointer for a
// mapped section such as a[10:n] lies in the allocation before its own.
func (s *snapshot) allocations(kernel *ir.Func, slots []uint64) []allocation {
	var parts []allocation
	names := map[string]bool{"": true}
	for i, param := range kernel.Params {
		offset := slots[i] - s.base
		if offset >= s.before.Size() {
			continue
		}
		size := param.Attrs.Uint("dereferenceable")
		if size == 0 || size > s.before.Size()-offset {
			return nil
		}
		name := ir.VariableName(param)
		for suffix := ""; names[name]; suffix += "_" {
			name = fmt.Sprintf("arg%d%s", i, suffix)
		}
		names[name] = true
		parts = append(parts, allocation{name, offset, min(ir.AlignUp(size, allocationAlign), s.before.Size()-offset)})
	}
	slices.SortFunc(parts, func(a, b allocation) int { return cmp.Compare(a.offset, b.offset) })
	var end uint64
	for _, part := range parts {
		if part.offset != end {
			return nil
		}
		end += part.size
	}
	if end != s.before.Size() {
		return nil
	}
	return parts
}

// holdsPointers reports whether an aligned word of the snapshot points into it.
// Nothing says which allocation such a pointer was derived from.
func (s *snapshot) holdsPointers() bool {
	return s.holds(func(word uint64) bool { return word-s.base <= s.before.Size() })
}

func (s *snapshot) holds(wanted func(word uint64) bool) bool {
	const word = 8
	for i := range s.before.Pages() {
		for page := s.before.Page(i); len(page) >= word; page = page[word:] {
			if wanted(binary.LittleEndian.Uint64(page)) {
				return true
			}
		}
	}
	return false
}
