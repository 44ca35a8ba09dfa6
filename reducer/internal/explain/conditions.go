package explain

import (
	"fmt"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
)

// relations words a comparison by the end of its predicate: when it is false, and when true.
var relations = map[string][2]string{
	"eq": {"is not", "equals"},
	"ne": {"equals", "is not"},
	"lt": {"is not below", "is below"},
	"le": {"is above", "is at most"},
	"gt": {"is at most", "is above"},
	"ge": {"is below", "is not below"},
}

// condition words why a truth value was what it was, as a statement that holds.
func (x *explainer) condition(id trace.ID) string {
	return strings.Join(x.reasons(id, 0), " and ")
}

func (x *explainer) reasons(id trace.ID, depth int) []string {
	const deepest = 4
	if !id.IsEvent() || depth > deepest {
		return nil
	}
	in, deps, truth := x.trace.Event(id).Instr, x.trace.Deps(id), x.trace.Value(id)
	switch in.Op {
	case ir.ICmp, ir.FCmp:
		predicate := in.Predicate()
		relation, ok := relations[predicate[max(len(predicate)-2, 0):]]
		if !ok || predicate == "false" || predicate == "true" || in.Type().Kind == ir.VectorType {
			return nil
		}
		words := relation[truth.Bits&1]
		if truth.Opaque {
			words = "is compared with"
		}
		if x.name(deps[0]) == "" && x.name(deps[1]) == "" { // two bare numbers
			return nil
		}
		unsigned := in.Op == ir.ICmp && predicate[0] == 'u'
		if in.Op == ir.FCmp && (x.operandValue(id, 0, false) == "NaN" || x.operandValue(id, 1, false) == "NaN") {
			words = "is never above, below or equal to"
		}
		return []string{fmt.Sprintf("%s %s %s", x.compared(id, 0, unsigned), words, x.compared(id, 1, unsigned))}
	case ir.Switch:
		return []string{"the switch is on " + x.operand(id, 0, false)}
	case ir.Br, ir.Phi, ir.Freeze, ir.Xor:
		return x.reasons(deps[0], depth+1)
	case ir.And, ir.Or, ir.Select:
		// Of "a && b", only the false parts explain a false result.
		var reasons []string
		for _, dep := range deps {
			if dep.IsEvent() && x.trace.Event(dep).Instr.Type().Equal(ir.I1) && x.trace.Value(dep).Bits == truth.Bits {
				reasons = append(reasons, x.reasons(dep, depth+1)...)
			}
		}
		return reasons
	}
	return nil
}

// compared words one side of a comparison. A member that has no name by itself gets
// that which the line's only comparison sets against the other side.
func (x *explainer) compared(id trace.ID, side int, unsigned bool) string {
	ours, theirs, at := x.trace.Deps(id)[side], x.trace.Deps(id)[1-side], x.placeOf(id)
	if ours.IsEvent() && x.term(ours) == "" && x.trace.Event(ours).Instr.Op == ir.Load {
		if member := x.sources.File(at.File).ComparedWith(at.Line, x.term(theirs)); member != nil {
			return fmt.Sprintf("%s (%s)", prose.Code(member.String()), x.operandValue(id, side, unsigned))
		}
	}
	return x.operand(id, side, unsigned)
}
