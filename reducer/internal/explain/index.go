package explain

import (
	"fmt"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
)

// A subscript is an index that is no constant: operand i of a getelementptr's event.
type subscript struct {
	event  trace.ID
	i      int
	value  int64
	length uint64 // of the array that it indexes, or 0 for a pointer
	stride uint64
}

// index words the subscript that explains an access's address: the one that
// leaves its own array, or else the only one there is. Otherwise it says nothing.
func (x *explainer) index(id trace.ID) string {
	subscripts := x.subscripts(id)
	for _, s := range subscripts {
		if s.length > 0 && uint64(s.value) >= s.length && len(subscripts) > 1 {
			return fmt.Sprintf(", as %s indexes an array of %d", x.operand(s.event, s.i, false), s.length)
		}
	}
	if len(subscripts) != 1 || x.name(x.trace.Deps(subscripts[0].event)[subscripts[0].i]) == "" {
		return ""
	}
	const nearby = 16
	s, size := subscripts[0], int64(x.failure.Size)
	text := ", from " + x.operand(s.event, s.i, false)
	switch rest := x.failure.Offset - s.value*int64(s.stride); {
	case rest == 0:
		return text
	case int64(s.stride) == size && rest%size == 0 && rest/size >= -nearby && rest/size <= nearby:
		return fmt.Sprintf("%s %+d", text, rest/size)
	default:
		return fmt.Sprintf("%s and %d bytes more", text, rest)
	}
}

func (x *explainer) subscripts(access trace.ID) (found []subscript) {
	in, step := x.trace.Event(access).Instr, trace.None
	if in.Op == ir.Store {
		step = x.trace.Deps(access)[1]
	} else if in.Pointer() != nil {
		step = x.trace.Deps(access)[0]
	}
	for ; step.IsEvent() && x.trace.Event(step).Instr.Op == ir.GetElementPtr; step = x.trace.Deps(step)[0] {
		gep := x.trace.Event(step).Instr
		t := gep.Elem
		for i := 1; i < gep.NumOperands() && t != nil; i++ {
			s := subscript{event: step, i: i}
			if constant, _ := ir.ConstIndex(gep.Operand(i)); i > 1 && t.Kind == ir.StructType {
				t = t.Member(constant)
			} else if i > 1 {
				s.length, t = t.Len, t.Elem
			}
			_, isConst := gep.Operand(i).(*ir.Const)
			if _, err := fmt.Sscan(x.operandValue(step, i, false), &s.value); !isConst && t != nil && err == nil {
				s.stride = x.layout.Size(t)
				found = append(found, s)
			}
		}
	}
	return found
}
