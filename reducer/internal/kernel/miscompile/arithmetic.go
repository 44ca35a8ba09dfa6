package miscompile

import (
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/explain"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace/cause"
)

// A spot is a place in the source, whatever operation a pass has put there.
type spot struct{ line, column int }

func spotOf(in *ir.Instr) spot {
	at := in.Location()
	return spot{at.Line, at.Column}
}

// A comparison holds the values of a wrong run against those of the right one.
type comparison struct {
	right, wrong *trace.Trace
	bySpot       map[trace.Place]map[spot][]trace.ID // of the right run
}

// followArithmetic moves value back from a wrong event, for as long as an operand is
// wrong too. Regrouped arithmetic differs in right code as well, which is why this
// starts only at a value that is sure to be wrong.
func followArithmetic(right, wrong *trace.Trace, from trace.ID, value *explain.WrongValue) {
	c := &comparison{right, wrong, map[trace.Place]map[spot][]trace.ID{}}
	id := from
	for earlier := c.wrongOperand(id); earlier.IsEvent(); earlier = c.wrongOperand(id) {
		id = earlier
	}
	if id == from {
		return
	}
	e, rights := wrong.Event(id), c.counterparts(id)
	original := right.Event(rights[len(rights)-1]).Instr
	var want []scalar
	for _, other := range rights {
		if right.Event(other).Instr == original {
			want = append(want, scalar{typ: typeOf(original), bits: right.Value(other).Bits})
		}
	}
	value.At, value.Operation, value.Thread = original.Location(), original.Mnemonic(), e.Thread.Place
	value.Got, value.Want = spell([]scalar{{typ: typeOf(original), bits: wrong.Value(id).Bits}}), spell(want)
}

// wrongOperand returns an event that went into another with a value that the right run never has there, or None.
func (c *comparison) wrongOperand(of trace.ID) trace.ID {
	const farthest = 256 // events with nothing to compare
	own, seen := spotOf(c.wrong.Event(of).Instr), map[trace.ID]bool{}
	for queue := slices.Clone(c.wrong.Deps(of)); len(queue) > 0 && len(seen) < farthest; queue = queue[1:] {
		id := queue[0]
		if !id.IsEvent() || seen[id] {
			continue
		}
		seen[id] = true
		in := c.wrong.Event(id).Instr
		if t := typeOf(in); t.Kind == ir.PointerType || t.Bits == 1 || in.IsTerminator() { // which passes fold and invert at will
			continue
		}
		rights := c.counterparts(id)
		agrees := func(other trace.ID) bool { return c.right.Value(other).Bits == c.wrong.Value(id).Bits }
		switch {
		case rights == nil || spotOf(in) == own:
			queue = append(queue, c.wrong.Deps(id)...)
		case !slices.ContainsFunc(rights, agrees):
			return id
		}
	}
	return trace.None
}

// counterparts returns the right run's numbers of an event's width, thread and spot.
func (c *comparison) counterparts(id trace.ID) (rights []trace.ID) {
	e := c.wrong.Event(id)
	thread := c.right.Thread(e.Thread.Place)
	if thread == nil || !isNumber(c.wrong, id) {
		return nil
	}
	if c.bySpot[thread.Place] == nil {
		spots := map[spot][]trace.ID{}
		for _, other := range thread.Events {
			if at := spotOf(c.right.Event(other).Instr); at.line != 0 && isNumber(c.right, other) {
				spots[at] = append(spots[at], other)
			}
		}
		c.bySpot[thread.Place] = spots
	}
	for _, other := range c.bySpot[thread.Place][spotOf(e.Instr)] {
		if typeOf(c.right.Event(other).Instr).Bits == typeOf(e.Instr).Bits {
			rights = append(rights, other)
		}
	}
	return rights
}

func isNumber(t *trace.Trace, id trace.ID) bool {
	e := t.Event(id)
	typ := typeOf(e.Instr)
	return e.Phase == emulator.Done && typ.Kind != ir.PointerType && cause.CanSpell(typ, t.Value(id))
}

// typeOf returns the type of an instruction's value in a trace.
func typeOf(in *ir.Instr) *ir.Type {
	if in.Op == ir.Store {
		return in.Operand(0).Type()
	}
	return in.Type()
}
