package explain

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
)

var coordinateNames = map[gpu.Coordinate]string{
	gpu.ThreadID: "threadIdx", gpu.BlockID: "blockIdx", gpu.BlockSize: "blockDim", gpu.GridSize: "gridDim",
}

var operators = map[ir.Opcode]string{
	ir.Add: "+", ir.FAdd: "+", ir.Sub: "-", ir.FSub: "-", ir.Mul: "*", ir.FMul: "*", ir.UDiv: "/", ir.SDiv: "/", ir.FDiv: "/",
	ir.URem: "%", ir.SRem: "%", ir.Shl: "<<", ir.LShr: ">>", ir.AShr: ">>", ir.And: "&", ir.Or: "|", ir.Xor: "^",
}

// source skips the unnamed steps that only hand a value on.
func (x *explainer) source(id trace.ID) trace.ID {
	for id.IsEvent() {
		in := x.trace.Event(id).Instr
		if in.Name != "" || in.Op != ir.Phi && in.Op != ir.ZExt && in.Op != ir.SExt && in.Op != ir.Freeze {
			break
		}
		id = x.trace.Deps(id)[0]
	}
	return id
}

// term returns how the source would write a value, such as "col[7]", or "".
func (x *explainer) term(id trace.ID) string {
	if x.expressions != nil {
		return x.pythonTerm(id)
	}
	id = x.source(id)
	if i, ok := id.Param(); ok {
		return launch.SourceNameOf(x.trace.Launch.Func().Params[i])
	} else if id == trace.None {
		return ""
	}
	e, read := x.trace.Event(id), x.trace.Access(id).Read
	which, axis := gpu.CoordinateOf(e.Instr)
	isRebased := which == gpu.BlockID && e.Thread.Here.Block[axis] != e.Thread.Place.Block[axis]
	switch {
	case x.failure.InOpenMP() && (which != gpu.NoCoordinate || strings.HasPrefix(e.Instr.Name, ".")): // such as .omp.iv, of which the source knows nothing
		return ""
	case e.Instr.Name != "":
		return e.Instr.Name
	case which != gpu.NoCoordinate && !isRebased:
		return coordinateNames[which] + "." + "xyz"[axis:axis+1]
	case e.Instr.Op.IsBinary() && x.isRebasedID(id) && !x.failure.InOpenMP():
		_, axis = gpu.CoordinateOf(e.Instr.Operand(0).(*ir.Instr))
		return "blockIdx." + "xyz"[axis:axis+1]
	case e.Instr.Op == ir.Load && read.Size > 0:
		return x.elementTerm(e.Instr, read)
	}
	return ""
}

// name words what a value is: by its term, by where it was read, or by its last operation.
func (x *explainer) name(id trace.ID) string {
	if term := x.term(id); term != "" {
		return prose.Code(term)
	}
	id = x.source(id)
	if i, ok := id.Param(); ok {
		return fmt.Sprintf("argument %d", i+1)
	} else if id == trace.None {
		return ""
	}
	in, read := x.trace.Event(id).Instr, x.trace.Access(id).Read
	if in.Op == ir.Load && read.Size > 0 && !read.In(failure.Private) {
		return x.element(in, read)
	}
	return x.lastOperation(id)
}

// lastOperation words a value as "`y + 1`", where that says more than the value does.
func (x *explainer) lastOperation(id trace.ID) string {
	operator := operators[x.trace.Event(id).Instr.Op]
	if operator == "" || x.failure.InOpenMP() && x.isRebasedID(id) {
		return ""
	}
	a, b := x.term(x.trace.Deps(id)[0]), x.term(x.trace.Deps(id)[1])
	if a == "" && b == "" {
		return ""
	}
	a, b = cmp.Or(a, x.operandValue(id, 0, false)), cmp.Or(b, x.operandValue(id, 1, false))
	if positive, ok := strings.CutPrefix(b, "-"); ok && operator == "+" {
		operator, b = "-", positive
	}
	if a == "" || b == "" {
		return ""
	}
	return prose.Code(a + " " + operator + " " + b)
}

// isRebasedID reports whether an event only restores a block's old id, which the source knows nothing of.
func (x *explainer) isRebasedID(id trace.ID) bool {
	operand, ok := x.trace.Event(id).Instr.Operand(0).(*ir.Instr)
	if !ok {
		return false
	}
	which, axis := gpu.CoordinateOf(operand)
	e := x.trace.Event(id)
	return which == gpu.BlockID && x.term(x.trace.Deps(id)[0]) == "" && x.trace.Value(id).Bits == uint64(e.Thread.Place.Block[axis])
}

func (x *explainer) operandValue(id trace.ID, i int, unsigned bool) string {
	v, dep := x.trace.Event(id).Instr.Operand(i), x.trace.Deps(id)[i]
	if param, ok := dep.Param(); ok {
		if arg := x.trace.Launch.Args[param]; arg.Kind != launch.BufferArg && arg.Kind != launch.BytesArg {
			return x.value(v.Type(), emulator.Value{Bits: arg.Bits}, unsigned)
		}
	} else if dep.IsEvent() {
		return x.value(v.Type(), x.trace.Value(dep), unsigned)
	} else if k, ok := v.(*ir.Const); ok {
		if bits, ok := k.Bits(); ok || k.Kind == ir.NullConst {
			return x.value(v.Type(), emulator.Value{Bits: bits}, unsigned)
		}
	}
	return ""
}

// operand words operand i of an event with its value: "`n` (4000)".
func (x *explainer) operand(id trace.ID, i int, unsigned bool) string {
	name, value := x.name(x.trace.Deps(id)[i]), x.operandValue(id, i, unsigned)
	if name == "" || value == "" {
		return cmp.Or(name, value, "a value")
	}
	return fmt.Sprintf("%s (%s)", name, value)
}
