package launch

import (
	"encoding/binary"
	"math"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// A Slot is the place of one argument in the block that a driver hands to a kernel.
type Slot struct{ Offset, Size uint64 }

// Slots lays a kernel's parameters out.
func Slots(m *ir.Module, kernel *ir.Func) []Slot {
	layout := m.Layout()
	var slots []Slot
	var end uint64
	for _, p := range kernel.Params {
		t := passedType(p)
		align := layout.Align(t)
		if p.Attrs.ByValue() != nil { // otherwise the attribute is about what a pointer points to
			align = max(align, p.Attrs.Uint("align"))
		}
		slot := Slot{ir.AlignUp(end, align), layout.Size(t)}
		slots, end = append(slots, slot), slot.Offset+slot.Size
	}
	return slots
}

// ArgOf turns the bytes that a driver was given for a parameter into an
// argument. A pointer into a placed buffer, or to its end, comes to name it.
func ArgOf(p *ir.Param, data []byte, buffers []Buffer) Arg {
	kind := KindOf(p)
	if kind == BytesArg {
		return Arg{Kind: BytesArg, Bytes: data}
	}
	var word [8]byte
	copy(word[:], data)
	arg := Arg{Kind: kind, Bits: binary.LittleEndian.Uint64(word[:])}
	if kind != PointerArg {
		arg.Bits &= math.MaxUint64 >> (64 - p.Type().Bits) // the rest need not be initialised
		return arg
	}
	address := arg.Bits
	for _, b := range buffers {
		if offset := address - b.Address; holdsAddress(p) && b.Address != 0 && offset <= b.Data.Size() {
			if arg = (Arg{Kind: BufferArg, Buffer: b.Name, Offset: int64(offset)}); offset < b.Data.Size() {
				break
			}
		}
	}
	return arg
}

// Encode returns the size bytes that a driver is given for an argument. The
// address is that of its buffer, if it has one.
func (a Arg) Encode(size, address uint64) []byte {
	data := make([]byte, size)
	switch a.Kind {
	case BytesArg:
		copy(data, a.Bytes)
	case BufferArg:
		copy(data, binary.LittleEndian.AppendUint64(nil, address+uint64(a.Offset)))
	default:
		copy(data, binary.LittleEndian.AppendUint64(nil, a.Bits))
	}
	return data
}

// Variables returns the variables in device memory that the kernel can reach.
func (l *Launch) Variables() []*ir.Global {
	used := l.Module.Reachable(l.Roots()...)
	var variables []*ir.Global
	for _, g := range l.Module.Globals {
		if used[g.Name] && InDeviceMemory(g) {
			variables = append(variables, g)
		}
	}
	return variables
}

// InDeviceMemory reports whether a module defines g, in memory that a host can reach.
func InDeviceMemory(g *ir.Global) bool {
	return g.IsVariable() && g.Init != nil && !gpu.IsOnChip(g.AddrSpace())
}

// InitialContents returns a variable's initialiser as bytes. They are not
// complete if it holds addresses, which only a loader knows; those are left zero.
func InitialContents(layout *ir.Layout, g *ir.Global) (contents *Bytes, complete bool) {
	var patches []Patch
	complete = true
	var visit func(offset uint64, c *ir.Const)
	visit = func(offset uint64, c *ir.Const) {
		switch c.Kind {
		case ir.ZeroConst, ir.UndefConst, ir.NullConst:
		case ir.BytesConst:
			patches = append(patches, Patch{Offset: offset, Bytes: c.Bytes()})
		case ir.AggregateConst:
			for i, member := range c.Elems {
				visit(offset+layout.Offset(c.Type(), uint64(i)), member)
			}
		default:
			if bits, ok := c.Bits(); ok {
				patches = append(patches, Patch{Offset: offset, Bytes: binary.LittleEndian.AppendUint64(nil, bits)[:layout.StoreSize(c.Type())]})
			} else {
				complete = false
			}
		}
	}
	visit(0, g.Init)
	return Zeros(layout.Size(g.ValueType)).Patched(patches...), complete
}
