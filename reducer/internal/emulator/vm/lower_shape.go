package vm

import (
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// maxValueWords bounds a vector or aggregate that is held in registers.
const maxValueWords = 4096

// A shape is a type taken apart into scalars. A value is a list of words: one
// for each scalar, and behind a pointer one more for its provenance.
type shape struct {
	parts []part
	words int
}

// A part is one scalar of a shape.
type part struct {
	offset  uint64 // in memory
	word    int    // its first
	bits    uint8
	pointer bool
	window  uint64 // of a shared or private pointer
}

func (p part) size() uint64 { return (uint64(p.bits) + 7) / 8 }

func littleEndian(data []byte) (x uint64) {
	for i, b := range data {
		x |= uint64(b) << (8 * i)
	}
	return x
}

func (m *machine) shapeOf(t *ir.Type) shape {
	var s shape
	budget := 4 * maxValueWords // also ends the walk over a vast array of nothing
	var walk func(*ir.Type, uint64)
	walk = func(member *ir.Type, offset uint64) {
		budget--
		if budget < 0 || s.words > maxValueWords {
			Unsupported("values as large as %.60s", t)
		}
		switch member.Kind {
		case ir.VoidType, ir.TokenType:
		case ir.IntType:
			if member.Bits > maxIntegerBits {
				Unsupported("the type %s", member)
			}
			for i := range arith.LimbCount(member.Bits) {
				s.parts = append(s.parts, part{offset: offset + 8*uint64(i), word: s.words, bits: arith.LimbBits(member.Bits, i)})
				s.words++
			}
		case ir.PointerType:
			if member.AddrSpace == gpu.BufferResourceSpace {
				walk(ir.Pointer(gpu.GlobalSpace), offset)
				walk(ir.Int(64), offset+8)
				return
			}
			p := m.scalarPart(member)
			p.offset, p.word = offset, s.words
			s.parts, s.words = append(s.parts, p), s.words+2
		case ir.ArrayType, ir.VectorType, ir.StructType:
			if member.Scalable {
				Unsupported("the type %s", member)
			}
			for i := uint64(0); member.Member(i) != nil; i++ {
				walk(member.Member(i), offset+m.layout.Offset(member, i))
			}
		default:
			p := m.scalarPart(member)
			p.offset, p.word = offset, s.words
			s.parts = append(s.parts, p)
			s.words++
		}
	}
	walk(t, 0)
	return s
}

func (m *machine) scalarPart(t *ir.Type) part {
	bits := m.layout.Bits(t)
	p := part{bits: uint8(bits), pointer: t.Kind == ir.PointerType, window: windowOf(t)}
	if bits == 0 || bits > 64 || p.pointer && p.window == 0 && bits != 64 {
		Unsupported("the type %s", t)
	}
	return p
}

// windowOf returns 0 for all but a shared or private pointer.
func windowOf(t *ir.Type) uint64 {
	switch t.AddrSpace {
	case gpu.SharedSpace:
		return SharedWindow
	case gpu.PrivateSpace:
		return PrivateWindow
	}
	return 0
}

// memoryShapeOf is shapeOf for a value that is loaded or stored.
func (m *machine) memoryShapeOf(t *ir.Type) shape {
	s := m.shapeOf(t)
	for i := 1; i < len(s.parts); i++ {
		if before := s.parts[i-1]; before.offset+before.size() > s.parts[i].offset {
			Unsupported("the bit-packed type %s in memory", t)
		}
	}
	return s
}

// memberWords returns where a member of an aggregate lies among its words.
func (m *machine) memberWords(t *ir.Type, indices []uint64) (first, count int) {
	for _, index := range indices {
		for i := range index {
			first += m.shapeOf(t.Member(i)).words
		}
		t = t.Member(index)
	}
	return first, m.shapeOf(t).words
}

// Words returns how many registers hold a value of a type.
func (b *Builder) Words(t *ir.Type) int {
	if t.Bits > 0 && t.Bits <= 64 { // most values, for which a shape would be garbage to collect
		return 1
	}
	return b.machine.shapeOf(t).words
}

// RequireStorable gives up on a type that cannot be loaded or stored.
func (b *Builder) RequireStorable(t *ir.Type) { b.machine.memoryShapeOf(t) }

// Layout returns the module's data layout.
func (b *Builder) Layout() *ir.Layout { return b.machine.layout }
