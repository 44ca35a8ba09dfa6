package explain

import (
	"fmt"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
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
		unsigned := in.Op == ir.ICmp && predicate[0] == 'u'
		return []string{fmt.Sprintf("%s %s %s", x.operand(id, 0, unsigned), words, x.operand(id, 1, unsigned))}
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
