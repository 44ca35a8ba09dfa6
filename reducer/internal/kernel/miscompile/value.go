package miscompile

import (
	"context"
	"errors"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/explain"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace/cause"
)

// firstWrongValue compares the runs of a launch before and after a pipeline. The
// two modules share no instructions, so values are matched by their source
// location. It goes back from the failure for as long as a value is wrong.
func firstWrongValue(ctx context.Context, before, after *launch.Launch, f *failure.Failure) (*explain.WrongValue, error) {
	var err error
	if f.Kind == failure.WrongResult {
		if f, err = cause.FindWrongStore(ctx, after, f); err != nil {
			return nil, err
		}
	}
	var runs [2]*run
	for i, l := range []*launch.Launch{before, after} {
		if runs[i], err = record(ctx, l, f.Block); err != nil {
			return nil, err
		}
	}
	right, wrong := runs[0], runs[1]
	located := new(*f)
	for in := range wrong.Launch.Module.Instrs() {
		if in.Origin == f.Instr.Origin {
			located.Instr = in
		}
	}
	roots, found := cause.Locate(wrong.Trace, located)
	if !found {
		return nil, errors.New("the failure did not come back when its block was traced")
	}

	first := &explain.WrongValue{At: f.Location(), Operation: f.Instr.Mnemonic(), Thread: trace.PlaceOf(f)}
	seen, firstID := map[trace.ID]bool{}, roots.Site
	for queue := []trace.ID{roots.Site}; len(queue) > 0; queue = queue[1:] {
		id := queue[0]
		e := wrong.Event(id)
		got, want := wrong.valuesOf(e), right.valuesOf(e)
		switch {
		case len(got) == 0 || len(want) == 0: // not comparable, so look behind it
		case fits(e.Instr, got, want):
			continue
		default:
			first = &explain.WrongValue{At: e.Instr.Location(), Operation: e.Instr.Mnemonic(), Thread: e.Thread.Place, Got: spell(got), Want: spell(want)}
			firstID = id
		}
		for _, dep := range append(slices.Clone(wrong.Deps(id)), e.Control) {
			if dep.IsEvent() && !seen[dep] {
				seen[dep], queue = true, append(queue, dep)
			}
		}
	}
	first.SeenAt = first.At
	followArithmetic(right.Trace, wrong.Trace, firstID, first)
	return first, nil
}

// A run has the scalars that each thread computed at each place in the source.
type run struct {
	*trace.Trace
	values map[place][]scalar
}

type place struct {
	thread       trace.Place
	op           ir.Opcode
	line, column int
}

type scalar struct {
	typ       *ir.Type
	bits      uint64
	predicate string
}

func placeOf(e *trace.Event, in *ir.Instr) place {
	at := in.Location()
	return place{e.Thread.Place, in.Op, at.Line, at.Column}
}

// isAnchor picks the operations that keep their meaning through a pass.
// Arithmetic is regrouped and hoisted, so its values differ even in right code.
func isAnchor(in *ir.Instr) bool {
	return slices.Contains([]ir.Opcode{ir.Load, ir.ICmp, ir.FCmp, ir.Select, ir.Call, ir.SDiv, ir.UDiv, ir.SRem, ir.URem}, in.Op) && in.Location().Line != 0
}

// record traces one block of a copy in which each vector is taken apart, as a trace has only its hash.
func record(ctx context.Context, l *launch.Launch, block launch.Dim) (*run, error) {
	l = l.Clone()
	laneOf := map[*ir.Instr]*ir.Instr{}
	for _, in := range slices.Collect(l.Module.Instrs()) {
		if t := in.Type(); isAnchor(in) && t.Kind == ir.VectorType {
			for lane := range t.Len {
				element := ir.NewExtractElement(in, lane)
				in.Block.Insert(in.Index()+1+int(lane), element)
				laneOf[element] = in
			}
		}
	}
	t, _, err := trace.Record(ctx, l, trace.Options{Emulator: emulator.Options{Only: []launch.Dim{block}}})
	if err != nil {
		return nil, err
	}
	r := &run{t, map[place][]scalar{}}
	for id, e := range t.Events() {
		in, typ, v := e.Instr, e.Instr.Type(), t.Value(id)
		if vector := laneOf[in]; vector != nil {
			in = vector
		}
		if e.Phase == emulator.Done && typ.Kind != ir.PointerType && cause.CanSpell(typ, v) && isAnchor(in) {
			value := scalar{typ: typ, bits: v.Bits}
			if in.Op == ir.ICmp || in.Op == ir.FCmp {
				value.predicate = in.Predicate()
			}
			r.values[placeOf(e, in)] = append(r.values[placeOf(e, in)], value)
		}
	}
	return r, nil
}

func (r *run) valuesOf(e *trace.Event) []scalar { return r.values[placeOf(e, e.Instr)] }

// fits reports whether a pass could have made got of want. It may drop
// executions, reorder them, narrow their type, and invert a comparison.
func fits(in *ir.Instr, got, want []scalar) bool {
	within := func(flip uint64) bool {
		rest := slices.Clone(want)
		for _, g := range got {
			i := slices.IndexFunc(rest, func(w scalar) bool { return (w.bits^g.bits^flip)<<(64-min(w.typ.Bits, g.typ.Bits)) == 0 })
			if i < 0 {
				return false
			}
			rest = slices.Delete(rest, i, i+1)
		}
		return true
	}
	return within(0) || (in.Op == ir.ICmp || in.Op == ir.FCmp) && isInverse(got[0].predicate, want[0].predicate) && within(1)
}

// isInverse reports whether exactly one of two predicates holds of equal operands.
func isInverse(a, b string) bool {
	holdsIfEqual := func(p string) bool { return slices.Contains([]string{"eq", "le", "ge"}, p[len(p)-2:]) }
	return holdsIfEqual(a) != holdsIfEqual(b)
}

func spell(values []scalar) []string {
	const most = 8
	var texts []string
	for _, v := range values[:min(len(values), most)] {
		texts = append(texts, ir.Number(v.typ, v.bits).String())
	}
	if len(values) > most {
		texts = append(texts, "…")
	}
	return texts
}
