package gpu

import (
	"cmp"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// Constructors returns the functions of llvm.global_ctors, in the order of their priorities.
func Constructors(m *ir.Module) (functions []*ir.Func) {
	list := m.Global("llvm.global_ctors")
	if list == nil || list.Init == nil {
		return nil
	}
	priority := func(entry *ir.Const) uint64 {
		bits, _ := entry.Elems[0].Bits()
		return bits
	}
	entries := slices.DeleteFunc(slices.Clone(list.Init.Elems), func(entry *ir.Const) bool { return len(entry.Elems) < 2 })
	slices.SortStableFunc(entries, func(a, b *ir.Const) int { return cmp.Compare(priority(a), priority(b)) })
	for _, entry := range entries {
		if f := m.Func(entry.Elems[1].Symbol); f != nil {
			functions = append(functions, f)
		}
	}
	return functions
}
