package cut

import (
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/candidate"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
)

// planPromotion moves stack slots into registers, a function at a time.
func planPromotion(best *candidate.Candidate) plan {
	k := know(best)
	var edits []edit
	seen := map[*ir.Func]bool{}
	for _, in := range k.instrs {
		if f := in.Block.Func; in.Op == ir.Alloca && !seen[f] {
			seen[f] = true
			edits = append(edits, func(e *editor) { e.promote(e.Launch.Module.Func(f.Name)) })
		}
	}
	return combine(k, edits)
}

// slotsToKeep returns the stack slots that are part of the failure, or that
// were read before they were written, which a register could say only with undef.
func (k *knowledge) slotsToKeep() map[ir.Origin]bool {
	keep := map[ir.Origin]bool{k.faulty.Origin: true}
	for id, e := range k.trace.Events() {
		if e.Instr.Op != ir.Load {
			continue
		}
		for _, writer := range k.trace.Deps(id)[1:] {
			if writer != trace.None && k.trace.Event(writer).Instr.Op == ir.Alloca {
				keep[k.trace.Event(writer).Instr.Origin] = true
			}
		}
	}
	return keep
}

// promote replaces the stack slots that the failure does not need by the values that they hold.
func (e *editor) promote(f *ir.Func) {
	ir.Promote(f, e.Launch.Module.Layout(), func(in *ir.Instr) bool {
		if in.Op == ir.Alloca {
			return e.keptSlots()[in.Origin]
		}
		return e.sites[in.Origin]
	})
}
