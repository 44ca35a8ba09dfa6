package cut

import (
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/candidate"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// planInstructions deletes instructions. Their users get the value that was observed.
func planInstructions(best *candidate.Candidate) plan {
	k := know(best)
	var edits []edit
	for _, in := range slices.Backward(k.instrs) {
		// With no emulator to object, a null pointer would only make a new fault.
		becomesNull := k.isBlind() && in.Type().Scalar().Kind == ir.PointerType
		if !in.IsTerminator() && in.Op != ir.Alloca && in.Type().Kind != ir.TokenType && !k.isFixed(in) && !becomesNull {
			edits = append(edits, func(e *editor) { e.drop(in, k.last) })
		}
	}
	return combine(k, edits)
}

// planOperands replaces single operands by numbers: the data of a faulty store
// by zero, and others by the value that was observed.
func planOperands(best *candidate.Candidate) plan {
	k := know(best)
	var edits []edit
	for _, in := range k.instrs {
		isSite := k.sites[in.Origin]
		if k.isFixed(in) && !isSite && in.Op != ir.Store {
			continue
		}
		for i, v := range in.Operands() {
			number := k.numberFor(v)
			if isSite && in.Op == ir.Store && i == 0 {
				edits = append(edits, func(e *editor) { e.copies[in].SetOperand(i, ir.Zero(v.Type())) })
			}
			if number != nil {
				edits = append(edits, func(e *editor) { e.copies[in].SetOperand(i, number) })
			}
		}
	}
	return combine(k, edits)
}

// numberFor returns the number that an instruction or argument was, or nil.
func (k *knowledge) numberFor(v ir.Value) *ir.Const {
	t := v.Type()
	if t == nil || t.Kind != ir.IntType && t.Kind != ir.FloatType || t.Bits > 64 {
		return nil
	}
	switch v := v.(type) {
	case *ir.Instr:
		if id, ran := k.last[v]; ran && !k.trace.Value(id).Opaque {
			return ir.Number(t, k.trace.Value(id).Bits)
		}
	case *ir.Param:
		l := k.best.Launch
		if i := slices.Index(l.Func().Params, v); i >= 0 && l.Args[i].Kind != launch.BytesArg && l.Args[i].Kind != launch.BufferArg {
			return ir.Number(t, l.Args[i].Bits)
		}
	}
	return nil
}

// planForwarding replaces an instruction by an operand. Where the
// judge compares values, it must have had the same.
func planForwarding(best *candidate.Candidate) plan {
	k, compared := know(best), best.Cause != nil
	var edits []edit
	for _, in := range k.instrs {
		id, ran := k.last[in]
		if compared && !ran || !gpu.EffectsOf(in).Removable || k.isFixed(in) {
			continue
		}
		for i, v := range in.Operands() {
			def, isInstr := v.(*ir.Instr)
			if in.Op == ir.Call && i == 0 || !v.Type().Identical(in.Type()) || !isAvailable(v, in) || compared && isInstr && !k.hadValueOf(def, id) {
				continue
			}
			edits = append(edits, func(e *editor) { ir.ReplaceUses(e.copies[in], e.copies[in].Operand(i)) })
		}
	}
	return combine(k, edits)
}

// isAvailable reports whether an operand is defined wherever its user is, which a phi's need not be.
func isAvailable(v ir.Value, user *ir.Instr) bool {
	if k, isConst := v.(*ir.Const); isConst {
		return k.Kind != ir.UndefConst
	}
	def, isInstr := v.(*ir.Instr)
	return !isInstr || user.Op != ir.Phi || def.Block != user.Block && ir.Dominators(user.Block.Func).Dominates(def.Block, user.Block)
}
