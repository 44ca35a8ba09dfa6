package cut

import (
	"cmp"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace/cause"
)

// cleanUp removes what an edit has left without a purpose. It changes nothing
// that a thread computes.
func (e *editor) cleanUp() {
	l := e.Launch
	l.Module.KeepOnly(l.Kernel)
	for _, f := range l.Module.Funcs {
		if len(f.Blocks) > 0 && !hasOpaqueControlFlow(f) {
			e.simplify(f)
		}
	}
	l.Module.KeepOnly(l.Kernel)
	l.Module.Prune()
	l.Globals = slices.DeleteFunc(l.Globals, func(g launch.Global) bool { return l.Module.Global(g.Name) == nil })
}

// hasOpaqueControlFlow reports whether a function has edges that we cannot edit.
func hasOpaqueControlFlow(f *ir.Func) bool {
	return slices.ContainsFunc(f.Blocks, func(b *ir.Block) bool {
		op := b.Terminator().Op
		return op == ir.Other || op == ir.Invoke || op == ir.CallBr
	})
}

func (e *editor) simplify(f *ir.Func) {
	for changed := true; changed; {
		for _, b := range f.Blocks {
			e.foldConstantBranch(b)
		}
		f.RemoveUnreachable()
		e.foldIdentities(f)
		removeTrivialPhis(f)
		e.removeDead(f)
		changed = mergeReturns(f)
		for _, b := range slices.Clone(f.Blocks) {
			changed = b.MergeIntoPred() || b.Terminator().Attachments.Get("llvm.loop") == nil && b.Bypass() || changed
		}
	}
}

func (e *editor) foldConstantBranch(b *ir.Block) {
	in := b.Terminator()
	if in.Op != ir.Br || !trace.IsDecision(in) || e.sites[in.Origin] {
		return
	}
	if condition, ok := ir.ConstIndex(in.Operand(0)); ok {
		b.SetTerminator(ir.NewJump(b.Succs()[1-condition]))
	}
}

// foldIdentities makes the users of "x * 1" and its kind use x.
func (e *editor) foldIdentities(f *ir.Func) {
	if e.best.Cause == nil { // to a compiler or a device, they may matter
		return
	}
	for in := range f.Instrs() {
		operand, ok := cause.Forwarded(in, func(i int) (uint64, bool) { return ir.ConstIndex(in.Operand(i)) })
		if ok && !e.sites[in.Origin] {
			if def, isInstr := in.Operand(operand).(*ir.Instr); isInstr {
				def.Name = cmp.Or(def.Name, in.Name)
			}
			ir.ReplaceUses(in, in.Operand(operand))
		}
	}
}

// removeTrivialPhis removes the phis that have only one value to choose.
func removeTrivialPhis(f *ir.Func) {
	var pending, trivial []*ir.Instr
	for _, b := range f.Blocks {
		pending = append(pending, b.Phis()...)
	}
	replaced := map[*ir.Instr]bool{}
	for i := 0; i < len(pending); i++ {
		phi := pending[i]
		if phi.Op != ir.Phi || replaced[phi] {
			continue
		}
		if only := onlyIncoming(phi); only != nil {
			pending = append(pending, phi.Users()...)
			ir.ReplaceUses(phi, only)
			replaced[phi], trivial = true, append(trivial, phi)
		}
	}
	ir.Erase(trivial...)
}

func onlyIncoming(phi *ir.Instr) (only ir.Value) {
	for i := 0; i < phi.NumOperands(); i += 2 {
		switch v := phi.Operand(i); {
		case v == ir.Value(phi):
		case only == nil:
			only = v
		case !ir.Same(only, v):
			return nil
		}
	}
	return only
}

// removeDead marks and sweeps, so that values which only feed each other go too.
func (e *editor) removeDead(f *ir.Func) {
	live := map[*ir.Instr]bool{}
	var pending []*ir.Instr
	mark := func(in *ir.Instr) {
		if !live[in] {
			live[in], pending = true, append(pending, in)
		}
	}
	for in := range f.Instrs() {
		if e.sites[in.Origin] || !gpu.EffectsOf(in).Removable {
			mark(in)
		}
	}
	for i := 0; i < len(pending); i++ {
		for _, v := range pending[i].Operands() {
			if def, ok := v.(*ir.Instr); ok {
				mark(def)
			}
		}
	}
	ir.Erase(slices.DeleteFunc(slices.Collect(f.Instrs()), func(in *ir.Instr) bool { return live[in] })...)
}

// mergeReturns leaves one of the blocks that do nothing but "ret void".
func mergeReturns(f *ir.Func) (changed bool) {
	var kept *ir.Block
	for _, b := range slices.Backward(f.Blocks[1:]) {
		switch in := b.Instrs[0]; {
		case in.Op != ir.Ret || in.NumOperands() > 0:
		case kept == nil:
			kept = b
		default:
			ir.ReplaceUses(b, kept)
			changed = true
		}
	}
	if changed {
		f.RemoveUnreachable()
	}
	return changed
}
