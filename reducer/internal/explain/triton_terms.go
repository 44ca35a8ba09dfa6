package explain

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/source"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
)

func (x *explainer) expression(id trace.ID) source.Expression {
	in := x.trace.Event(id).Instr
	e, known := x.expressions[in]
	if !known {
		e = x.sources.ExpressionOf(in)
		x.expressions[in] = e
	}
	return e
}

// computed returns the expression whose value an event has, or none.
func (x *explainer) computed(id trace.ID) source.Expression {
	if id.IsEvent() && x.expression(id).IsComputedBy(x.trace.Event(id).Instr) {
		return x.expression(id)
	}
	return source.Expression{}
}

// pythonTerm is term for Triton, where the names of values are mostly the optimiser's.
func (x *explainer) pythonTerm(id trace.ID) string {
	for id.IsEvent() && (x.trace.Event(id).Instr.Op.IsCast() || x.trace.Event(id).Instr.Op == ir.Phi) {
		id = x.trace.Deps(id)[0]
	}
	if i, isParam := id.Param(); isParam {
		return launch.SourceNameOf(x.trace.Launch.Func().Params[i])
	}
	return cmp.Or(x.computed(id).Target, x.computed(id).String())
}

// sides returns the values of an operation's left and right, which the optimiser may have swapped or changed.
func (x *explainer) sides(id trace.ID) (left, right float64, known bool) {
	e, in, deps := x.computed(id), x.trace.Event(id).Instr, x.trace.Deps(id)
	if e.Operator == "" || in.NumOperands() != 2 {
		return 0, 0, false
	}
	first, errFirst := strconv.ParseFloat(x.operandValue(id, 0, false), 64)
	second, errSecond := strconv.ParseFloat(x.operandValue(id, 1, false), 64)
	if errFirst != nil || errSecond != nil || max(math.Abs(first), math.Abs(second)) > 1<<53 {
		return 0, 0, false
	}
	if in.Op == ir.Shl && e.Operator == "*" {
		second = math.Exp2(second)
	}
	a, b := x.pythonTerm(deps[0]), x.pythonTerm(deps[1])
	switch {
	case (in.Op == ir.ICmp || in.Op == ir.FCmp) && slices.Contains(deps[:2], trace.None): // a bound may have moved by one
		return x.againstLiteral(e, a, first)
	case a == e.Left.Term() || b == e.Right.Term():
		return first, second, true
	case a == e.Right.Term() || b == e.Left.Term():
		return second, first, true
	}
	return 0, 0, false
}

func (x *explainer) againstLiteral(e source.Expression, term string, value float64) (left, right float64, known bool) {
	if literal, err := strconv.ParseFloat(e.Right.String(), 64); err == nil && term == e.Left.Term() {
		return value, literal, true
	}
	literal, err := strconv.ParseFloat(e.Left.String(), 64)
	return literal, value, err == nil && term == e.Right.Term()
}

// withValue words a side of an operation: "`dim` (48)", or a literal as it is.
func withValue(side source.Phrase, value float64) string {
	text := strconv.FormatFloat(value, 'f', -1, 64)
	if _, err := strconv.ParseFloat(side.String(), 64); err == nil {
		return text
	}
	return fmt.Sprintf("%s (%s)", prose.Code(side.Term()), text)
}

func (x *explainer) overflowIn(id trace.ID) string {
	e, in := x.computed(id), x.trace.Event(id).Instr
	left, right, known := x.sides(id)
	exact, isArithmetic := map[string]float64{"+": left + right, "-": left - right, "*": left * right}[e.Operator]
	if !known || !isArithmetic || !in.Type().Equal(ir.Int(32)) || exact >= math.MinInt32 && exact <= math.MaxInt32 || x.slice.WrongValue {
		return ""
	}
	return fmt.Sprintf("%s %s %s overflows 32 bits, and gives %s; widen one side with `.to(tl.int64)`",
		withValue(e.Left, left), e.Operator, withValue(e.Right, right), x.result(id))
}

func (x *explainer) comparisonIn(id trace.ID) string {
	e, op := x.computed(id), x.trace.Event(id).Instr.Op
	left, right, known := x.sides(id)
	if !known || op != ir.ICmp && op != ir.FCmp || math.IsNaN(left+right) {
		return ""
	}
	outcome := "is false"
	if e.Holds(cmp.Compare(left, right)) {
		outcome = "holds"
	}
	return fmt.Sprintf("%s %s, for %s and %s", prose.Code(e.String()), outcome, withValue(e.Left, left), withValue(e.Right, right))
}

func (x *explainer) productIn(id trace.ID) string {
	e := x.computed(id)
	left, right, known := x.sides(id)
	if !known || e.Operator != "*" || x.trace.Event(id).Instr.Type().Kind != ir.IntType {
		return ""
	}
	return fmt.Sprintf("%s * %s is %s", withValue(e.Left, left), withValue(e.Right, right), x.result(id))
}

func (x *explainer) variableIn(id trace.ID) string {
	target, t := x.computed(id).Target, x.trace.Event(id).Instr.Type()
	if target == "" || x.result(id) == "" || t.Equal(ir.I1) || t.Kind == ir.PointerType || x.trace.Access(id).Read.Size > 0 || x.computed(id).Callee == "load" {
		return ""
	}
	return prose.Code(target) + " is " + x.result(id)
}

// spell words an element as it was before a launch.
func spell(l *launch.Launch, view *launch.View, buffer string, offset uint64) string {
	return emulator.Spell(view.DType, l.Buffer(buffer).Data.Read(offset, view.DType.Size()))
}
