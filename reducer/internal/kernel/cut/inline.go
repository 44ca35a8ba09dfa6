package cut

import (
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/candidate"
)

// maxInlined bounds how many instructions inlineAll adds.
const maxInlined = 50_000

// planInlining inlines single calls.
func planInlining(best *candidate.Candidate) plan {
	k := know(best)
	var edits []edit
	for _, in := range k.instrs {
		if k.inlinable(best.Launch.Module, in) != nil {
			edits = append(edits, func(e *editor) {
				call := e.copies[in]
				inline(call, e.Launch.Module.Func(call.Callee()))
			})
		}
	}
	return combine(k, edits)
}

// inlinable returns the function that a call could be replaced by, or nil.
func (k *knowledge) inlinable(m *ir.Module, call *ir.Instr) *ir.Func {
	if call.Op != ir.Call || gpu.EffectsOf(call).Modelled {
		return nil
	}
	callee := m.Func(call.Callee())
	if callee == nil || len(callee.Blocks) == 0 || callee == call.Block.Func || callee.Variadic ||
		len(callee.Params) != call.NumArgs() || !callee.Result.Equal(call.Type()) || callee.HasOpaqueControlFlow() {
		return nil
	}
	for i, param := range callee.Params {
		if param.Attrs.Has("byval") || !param.Type().Equal(call.Arg(i).Type()) && !isSmuggled(call.Arg(i), param) {
			return nil
		}
	}
	// Without lines, the name of the function is all that says where the failure is.
	for _, id := range k.siteEvents {
		if site := k.trace.Event(id).Instr; site.Block.Func.Name == callee.Name && site.Location().Line == 0 {
			return nil
		}
	}
	return callee
}

// isSmuggled reports whether an integer is passed as a pointer, as OpenMP's runtime passes every argument.
func isSmuggled(arg ir.Value, param *ir.Param) bool {
	return arg.Type().Equal(ir.Pointer(0)) && param.Type().Equal(ir.Int(64))
}

func inline(call *ir.Instr, callee *ir.Func) {
	for i, param := range callee.Params {
		if !isSmuggled(call.Arg(i), param) {
			continue
		}
		if cast, ok := call.Arg(i).(*ir.Instr); ok && cast.Op == ir.IntToPtr && cast.Operand(0).Type().Equal(param.Type()) {
			call.SetOperand(1+i, cast.Operand(0))
		} else {
			call.SetOperand(1+i, insertBefore(call, ir.NewCast(ir.PtrToInt, call.Arg(i), param.Type())))
		}
	}
	ir.Inline(call, callee)
}

// inlineAll inlines the calls that ran, of the functions that pick accepts: into
// the kernel, and into each function that was called through a pointer.
func (e *editor) inlineAll(pick func(*ir.Func) bool) {
	m, roots := e.Launch.Module, []*ir.Func{e.Launch.Func()}
	ran := map[ir.Origin]bool{}
	for _, event := range e.trace.Events() {
		if event.Phase == emulator.Entering {
			ran[event.Instr.Origin] = true
		}
		if call := event.Control; call.IsEvent() && e.trace.Event(call).Phase == emulator.Entering && e.trace.Event(call).Instr.Callee() == "" {
			if f := m.Func(event.Instr.Block.Func.Name); !slices.Contains(roots, f) {
				roots = append(roots, f)
			}
		}
	}
	sizes := map[*ir.Func]int{}
	for budget, changed := maxInlined, true; changed; {
		changed = false
		var calls []*ir.Instr
		for _, f := range roots {
			calls = slices.AppendSeq(calls, f.Instrs())
		}
		for _, call := range calls {
			if !ran[call.Origin] || call.Block == nil {
				continue
			}
			callee := e.inlinable(m, call)
			if callee == nil || !pick(callee) {
				continue
			}
			if sizes[callee] == 0 {
				e.promote(callee) // once here, instead of in each copy
				sizes[callee] = len(slices.Collect(callee.Instrs()))
				if isRecursive(m, callee) {
					sizes[callee] = maxInlined + 1
				}
			}
			if sizes[callee] <= budget {
				inline(call, callee)
				budget, changed = budget-sizes[callee], true
			}
		}
	}
}

func isRecursive(m *ir.Module, f *ir.Func) bool {
	called := map[string]bool{"": true}
	for queue := []*ir.Func{f}; len(queue) > 0 && !called[f.Name]; queue = queue[1:] {
		for in := range queue[0].Instrs() {
			if name := in.Callee(); !called[name] {
				called[name] = true
				if callee := m.Func(name); callee != nil {
					queue = append(queue, callee)
				}
			}
		}
	}
	return called[f.Name]
}
