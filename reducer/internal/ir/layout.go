package ir

import (
	"math/bits"
	"strconv"
	"strings"
)

// MaxSize is the size at which Layout saturates, so that absurd types compare
// as too large instead of wrapping round.
const MaxSize = 1 << 60

// A Layout gives sizes, alignments and offsets in bytes under a data layout.
// It caches its answers, so each goroutine needs its own.
type Layout struct {
	pointers map[int]pointerLayout
	aligns   map[alignKey]uint64
	structs  map[*Type]*structLayout
}

type pointerLayout struct {
	bits  int
	align uint64
}

type alignKey struct {
	class byte // i, f or v
	bits  uint64
}

type structLayout struct {
	size, align uint64
	offsets     []uint64
}

// Layout reads the module's data layout. A module without one gets the layout
// that llc would take from its triple.
func (m *Module) Layout() *Layout {
	l := &Layout{
		pointers: map[int]pointerLayout{0: {64, 8}},
		aligns:   map[alignKey]uint64{{'i', 1}: 1, {'i', 8}: 1, {'i', 16}: 2, {'i', 32}: 4, {'i', 64}: 4},
		structs:  map[*Type]*structLayout{},
	}
	spec := m.DataLayout
	if spec == "" {
		spec = "i64:64-i128:128-i256:256"
		if strings.HasPrefix(m.Triple, "amdgcn") {
			spec = "p2:32:32-p3:32:32-p5:32:32-p6:32:32-p7:160:256-p8:128:128-p9:192:256-i64:64"
		}
	}
	for item := range strings.SplitSeq(spec, "-") {
		l.read(item)
	}
	return l
}

func (l *Layout) read(item string) {
	parts := strings.Split(item, ":")
	if len(parts) < 2 || parts[0] == "" {
		return
	}
	number := func(s string) uint64 {
		n, _ := strconv.ParseUint(s, 10, 24) // absent means 0, as in "p:64:64"
		return n
	}
	switch class, first := parts[0][0], number(parts[0][1:]); {
	case class == 'p' && len(parts) >= 3:
		l.pointers[int(first)] = pointerLayout{int(number(parts[1])), max(number(parts[2])/8, 1)}
	case class == 'i' || class == 'f' || class == 'v':
		l.aligns[alignKey{class, first}] = max(number(parts[1])/8, 1)
	}
}

func (l *Layout) pointer(addrSpace int) pointerLayout {
	if p, ok := l.pointers[addrSpace]; ok {
		return p
	}
	return l.pointers[0]
}

// Bits returns the width of a scalar or vector type.
func (l *Layout) Bits(t *Type) uint64 {
	switch t.Kind {
	case PointerType:
		return uint64(l.pointer(t.AddrSpace).bits)
	case VectorType:
		return product(t.Len, l.Bits(t.Elem))
	}
	return uint64(t.Bits)
}

// StoreSize returns how many bytes a load or store of t touches.
func (l *Layout) StoreSize(t *Type) uint64 {
	switch t.Kind {
	case ArrayType:
		return product(t.Len, l.Size(t.Elem))
	case StructType:
		return l.structure(t).size
	}
	return (l.Bits(t) + 7) / 8
}

// Size returns the distance between neighbours in an array of t.
func (l *Layout) Size(t *Type) uint64 { return AlignUp(l.StoreSize(t), l.Align(t)) }

// Align returns the ABI alignment of t.
func (l *Layout) Align(t *Type) uint64 {
	class := byte('f')
	switch t.Kind {
	case PointerType:
		return l.pointer(t.AddrSpace).align
	case ArrayType:
		return l.Align(t.Elem)
	case StructType:
		return l.structure(t).align
	case IntType:
		return l.intAlign(uint64(t.Bits))
	case VectorType:
		class = 'v'
	}
	if align, ok := l.aligns[alignKey{class, l.Bits(t)}]; ok {
		return align
	}
	return 1 << bits.Len64(max(l.StoreSize(t), 1)-1)
}

// intAlign follows LLVM: the next wider listed integer, or else the widest.
func (l *Layout) intAlign(width uint64) uint64 {
	var wider, widest uint64
	for key := range l.aligns {
		if key.class != 'i' {
			continue
		}
		widest = max(widest, key.bits)
		if key.bits >= width && (wider == 0 || key.bits < wider) {
			wider = key.bits
		}
	}
	if wider == 0 {
		wider = widest
	}
	return l.aligns[alignKey{'i', wider}]
}

// Offset returns where member i of a struct, array or vector begins.
func (l *Layout) Offset(t *Type, i uint64) uint64 {
	switch t.Kind {
	case StructType:
		return l.structure(t).offsets[i]
	case VectorType:
		return product(i, l.Bits(t.Elem)) / 8
	}
	return product(i, l.Size(t.Elem))
}

func (l *Layout) structure(t *Type) *structLayout {
	if s, ok := l.structs[t]; ok {
		return s
	}
	s := &structLayout{align: 1, offsets: make([]uint64, len(t.Fields))}
	for i, field := range t.Fields {
		if !t.Packed {
			align := l.Align(field)
			s.size, s.align = AlignUp(s.size, align), max(s.align, align)
		}
		s.offsets[i] = s.size
		s.size = min(s.size+l.Size(field), MaxSize)
	}
	s.size = AlignUp(s.size, s.align)
	l.structs[t] = s
	return s
}

// AlignUp rounds n up to a multiple of align.
func AlignUp(n, align uint64) uint64 { return (n + align - 1) / align * align }

func product(a, b uint64) uint64 {
	if hi, lo := bits.Mul64(a, b); hi == 0 && lo < MaxSize {
		return lo
	}
	return MaxSize
}

// ConstantOffset returns what a getelementptr adds to its pointer, if all of its indices are constants and none is negative.
func (l *Layout) ConstantOffset(gep *Instr) (offset uint64, isConst bool) {
	t := gep.Elem
	for i := 1; i < gep.NumOperands(); i++ {
		index, ok := ConstIndex(gep.Operand(i))
		switch {
		case !ok || index >= 1<<31 || gep.Type().Kind != PointerType:
			return 0, false
		case i == 1:
			offset = index * l.Size(t)
		case t.Member(index) == nil:
			return 0, false
		default:
			offset, t = offset+l.Offset(t, index), t.Member(index)
		}
	}
	return offset, true
}
