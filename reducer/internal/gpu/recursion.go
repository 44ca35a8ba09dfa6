package gpu

import "github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"

// MayRecurse reports whether a kernel can reach a function that calls itself, or any through a pointer.
func MayRecurse(m *ir.Module, kernel *ir.Func) bool {
	for name := range m.Reachable(kernel.Name) {
		f := m.Func(name)
		if f == nil || f == kernel {
			continue
		}
		for in := range f.Instrs() {
			if in.Op != ir.Call {
				continue
			}
			_, isDirect := in.Operand(0).(*ir.Const)
			if callee := m.Func(in.Callee()); !isDirect || callee != nil && len(callee.Blocks) > 0 && m.Reachable(callee.Name)[name] {
				return true
			}
		}
	}
	return false
}
