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
	l.Module.KeepOnly(l.Roots()...)
	for _, f := range l.Module.Funcs {
		if len(f.Blocks) > 0 && !f.HasOpaqueControlFlow() {
			e.simplify(f)
		}
	}
	l.Module.KeepOnly(l.Roots()...)
	l.Module.Prune()
	l.Globals = slices.DeleteFunc(l.Globals, func(g launch.Global) bool { return l.Module.Global(g.Name) == nil })
}

func (e *editor) simplify(f *ir.Func) {
	for changed := true; changed; {
		for _, b := range f.Blocks {
			e.foldConstantBranch(b)
		}
		f.RemoveUnreachable()
		e.foldIdentities(f)
		f.RemoveTrivialPhis()
		f.KeepOnly(func(in *ir.Instr) bool { return e.sites[in.Origin] || !gpu.EffectsOf(in).Removable })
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
