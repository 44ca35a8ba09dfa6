package cause

import (
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
)

// Forwarded returns the operand that an instruction hands on unchanged, as
// "x * 1" does, given which of its operands are constants.
func Forwarded(in *ir.Instr, constant func(operand int) (uint64, bool)) (operand int, ok bool) {
	is := func(i int, want uint64) bool {
		value, isConst := constant(i)
		return isConst && value == want
	}
	switch in.Op {
	case ir.Select:
		condition, isConst := constant(0)
		return 2 - int(condition&1), isConst
	case ir.Add, ir.Or, ir.Xor:
		if is(0, 0) {
			return 1, true
		}
		return 0, is(1, 0)
	case ir.Mul:
		if is(0, 1) {
			return 1, true
		}
		return 0, is(1, 1)
	case ir.Sub, ir.Shl, ir.LShr, ir.AShr:
		return 0, is(1, 0)
	case ir.SDiv, ir.UDiv:
		return 0, is(1, 1)
	}
	return 0, false
}

// forwarded is Forwarded for an event, whose operands may be constants only in effect.
func (f *inputFlow) forwarded(id trace.ID) (operand int, ok bool) {
	in := f.trace.Event(id).Instr
	return Forwarded(in, func(i int) (uint64, bool) {
		if dep := f.trace.Deps(id)[i]; dep.IsEvent() {
			return f.trace.Value(dep).Bits, f.isConstant(dep)
		}
		return ir.ConstIndex(in.Operand(i))
	})
}
