package lift

import (
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// tidy makes the printed IR what a compiler would have written.
func tidy(m *ir.Module) {
	layout := m.Layout()
	for _, f := range m.Funcs {
		if len(f.Blocks) == 0 {
			continue
		}
		ir.Promote(f, layout, func(in *ir.Instr) bool { return in.Op == ir.Alloca && in.Elem.Kind == ir.ArrayType })
		for in := range f.Instrs() {
			in.Name = "" // hints would take a register's for a variable's
			switch in.Op {
			case ir.BitCast:
				undoCast(in)
			case ir.GetElementPtr:
				indexByElements(in, layout)
			}
		}
		f.KeepOnly(func(in *ir.Instr) bool { return !gpu.EffectsOf(in).Removable || mayFail(in) })
		for _, b := range slices.Clone(f.Blocks) {
			b.Name = ""
			b.MergeIntoPred()
		}
	}
	m.Prune()
}

func mayFail(in *ir.Instr) bool {
	return in.Op == ir.Load || in.Op.IsCall() || in.Op == ir.SDiv || in.Op == ir.UDiv || in.Op == ir.SRem || in.Op == ir.URem
}

func undoCast(cast *ir.Instr) {
	if first, ok := cast.Operand(0).(*ir.Instr); ok && first.Op == ir.BitCast && first.Operand(0).Type().Equal(cast.Type()) {
		ir.ReplaceUses(cast, first.Operand(0))
	}
}

// indexByElements turns an offset of 4*i bytes into element i, which is how hints speak of it.
func indexByElements(gep *ir.Instr, layout *ir.Layout) {
	const largestElement = 1 << 20
	offset, ok := gep.Operand(1).(*ir.Instr)
	if !ok || offset.Op != ir.Mul && offset.Op != ir.Shl {
		return
	}
	size, isConst := ir.ConstIndex(offset.Operand(1))
	if offset.Op == ir.Shl {
		size = 1 << size
	}
	// A 32-bit offset wraps, and so does a shared address.
	if !isConst || size == 0 || size > largestElement || offset.Type().Bits != 64 && gep.Type().AddrSpace != gpu.SharedSpace {
		return
	}
	index := offset.Operand(0)
	if wider, ok := index.(*ir.Instr); ok && wider.Op == ir.SExt {
		index = wider.Operand(0)
	}
	gep.Elem = ir.Array(size, ir.Int(8))
	for _, user := range gep.Users() {
		if t := accessedType(user, gep); t != nil && layout.Size(t) == size {
			gep.Elem = t
		}
	}
	gep.SetIndex(index)
}

func accessedType(in *ir.Instr, pointer ir.Value) *ir.Type {
	switch {
	case in.Pointer() != pointer:
		return nil
	case in.Op == ir.Load:
		return in.Type()
	case in.Op == ir.Store:
		return in.Operand(0).Type()
	}
	return in.Operand(1).Type()
}
