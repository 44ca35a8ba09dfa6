package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
)

// A Triton kernel is explained by the expressions of its Python. Threads, barriers
// and shared memory are its compiler's doing, so nothing is said of them.

// A remark is one thing to say of a line. The first in this order tell the most.
type remark uint8

const (
	overflows remark = iota
	lacksOther
	readsTooEarly
	readsInput
	decides
	multiplies
	isNamed
	remarks
)

type pythonLine struct {
	at   ir.Location
	said [remarks]string
}

func (l *pythonLine) rank() int {
	return slices.IndexFunc(l.said[:], func(s string) bool { return s != "" })
}

// text has the two most telling remarks.
func (l *pythonLine) text() string {
	said := slices.DeleteFunc(slices.Clone(l.said[:]), func(s string) bool { return s == "" })
	if l.said[overflows] != "" || l.said[lacksOther] != "" {
		return said[0]
	}
	return strings.Join(said[:min(len(said), 2)], "; ")
}

func (x *explainer) inPython(e Explanation) Explanation {
	lines := x.pythonLines()
	site := Hint{Site, x.failure.Place(), x.pythonSite()}
	slices.SortStableFunc(lines, func(a, b *pythonLine) int { return cmp.Compare(a.rank(), b.rank()) })
	for _, line := range lines[:min(len(lines), maxLines)] {
		switch hint := (Hint{Cause, line.at, line.text()}); {
		case lineOf(line.at) == lineOf(site.At) && x.failure.Kind == failure.Assert:
			site.Text = hint.Text
		case lineOf(line.at) == lineOf(site.At):
			site.Text += "; " + hint.Text
		default:
			e.Steps = append(e.Steps, hint)
		}
	}
	e.Failure = []Hint{site}
	if f := x.failure; f.Kind == failure.DataRace && f.Other.Block != f.Block {
		text := fmt.Sprintf("program %v %ss it too, and nothing orders two programs but `tl.atomic_*`", f.Other.Program(), f.Other.Access)
		e.Failure = append(e.Failure, Hint{Other, f.Other.Place(), text})
	} else if f.Kind == failure.DataRace {
		text := fmt.Sprintf("another lane of the same program %ss it too, with no `tl.debug_barrier()` between the two", f.Other.Access)
		e.Failure = append(e.Failure, Hint{Other, f.Other.Place(), text})
	}
	e.Failure = append(e.Failure, x.copyInFlight()...)
	return e
}

func (x *explainer) pythonSite() string {
	f, call := x.failure, x.expression(x.slice.Site)
	maskPlace := map[string]int{"load": 1, "store": 2}[call.Callee]
	switch mask, value := call.Argument("mask", maskPlace), call.Argument("value", 1); {
	case f.Kind == failure.OutOfBounds && maskPlace > 0 && mask != nil:
		return fmt.Sprintf("the mask %s lets it through", prose.Code(mask.String()))
	case f.Kind == failure.OutOfBounds && maskPlace > 0 && call.Argument("boundary_check", -1) == nil:
		return "this " + call.Callee + " has no mask"
	case f.Kind == failure.WrongResult && value != nil:
		return "the value is that of " + prose.Code(value.String())
	case f.Kind == failure.WrongResult:
		return "this is the last store to it"
	case f.Kind == failure.DataRace:
		return fmt.Sprintf("program %v writes %s", f.Program(), inside(f))
	}
	return x.site()
}

// pythonLines returns the lines of the slice of which there is something to say, the nearest first.
func (x *explainer) pythonLines() (lines []*pythonLine) {
	byPlace := map[ir.Location]*pythonLine{}
	say := func(at ir.Location, r remark, words func() string) {
		if at.Line == 0 || gpu.IsToolkitFile(at.File) {
			return
		}
		line := cmp.Or(byPlace[lineOf(at)], &pythonLine{at: at})
		if line.said[r] == "" {
			line.said[r] = words()
		}
		if line.said[r] != "" && byPlace[lineOf(at)] == nil {
			byPlace[lineOf(at)], lines = line, append(lines, line)
		}
	}
	reads := map[ir.Location]int{}
	for _, id := range x.slice.Events {
		if x.trace.Access(id).Read.In(failure.Buffer) {
			reads[lineOf(x.placeOf(id))]++
		}
	}
	const tries = 4 // of one instruction, which a reduction or a product has in every thread and trip
	tried := map[*ir.Instr]int{}
	for _, id := range x.slice.DataFirst() {
		in := x.trace.Event(id).Instr
		isMaskedOff := in.Op == ir.Call && x.trace.Access(id).Read.Size == 0
		if tried[in] >= tries && !isMaskedOff || tried[in] >= tries<<8 {
			continue
		}
		tried[in]++
		at := x.placeOf(id)
		statement := x.sources.File(at.File).StatementAt(at.Line)
		say(at, overflows, func() string { return x.overflowIn(id) })
		say(at, decides, func() string { return x.comparisonIn(id) })
		say(at, multiplies, func() string { return x.productIn(id) })
		say(at, isNamed, func() string { return x.variableIn(id) })
		isOneOfMany := x.slice.WrongValue && reads[lineOf(at)] > 1
		if id != x.slice.Site && !isOneOfMany {
			say(at, readsInput, func() string { return x.inputOf(id) })
		}
		if !x.slice.WrongValue {
			continue
		}
		say(at, lacksOther, func() string { return x.maskedOff(id) })
		if loop := statement.Within("for"); loop.Has("num_stages") {
			say(ir.Location{File: at.File, Line: loop.Line()}, readsTooEarly, func() string { return x.staleRead(id) })
		}
		if statement.Target() != "" && !isAddressing(in) && (isOneOfMany || reads[lineOf(at)] == 0) {
			say(at, readsInput, func() string { return "the value comes by way of " + prose.Code(statement.Target()) })
		}
	}
	return lines
}

// isAddressing reports whether an instruction more likely serves an address or a mask than a value.
func isAddressing(in *ir.Instr) bool {
	coordinate, _ := gpu.CoordinateOf(in)
	kind := in.Type().Scalar().Kind
	return coordinate != gpu.NoCoordinate || kind == ir.PointerType || kind == ir.VoidType || kind == ir.IntType && in.Op != ir.Call
}

// inputOf words what a load has read from a tensor.
func (x *explainer) inputOf(id trace.ID) string {
	read, call := x.trace.Access(id).Read, x.expression(id)
	if !read.In(failure.Buffer) {
		return ""
	}
	view := x.trace.Launch.ViewOf(x.trace.Event(id).Instr, read.Object.Symbol, int64(read.Offset))
	if view == nil || view.DType.Size() > read.Size {
		place := fmt.Sprintf("byte %s of %s", prose.Number(read.Offset), x.object(*read.Object))
		if call.Target != "" && x.result(id) != "" {
			return fmt.Sprintf("%s is %s, from %s", prose.Code(call.Target), x.result(id), place)
		}
		return "this reads " + place
	}
	offset := read.Offset + x.usedPart(id, read.Size)
	element := prose.Code(view.Subscript(int64(offset)))
	switch {
	case !read.Initial:
		return "this reads " + element + ", which the kernel has written"
	case call.Target == "":
		return element + " is " + spell(x.trace.Launch, view, read.Object.Symbol, offset)
	}
	return fmt.Sprintf("%s is %s, and becomes %s", element, spell(x.trace.Launch, view, read.Object.Symbol, offset), prose.Code(call.Target))
}

// usedPart returns where, in a load of several numbers, the first lies that the failure depends on.
func (x *explainer) usedPart(load trace.ID, size uint64) uint64 {
	for _, id := range x.slice.Events {
		in := x.trace.Event(id).Instr
		if in.Op != ir.ExtractValue && in.Op != ir.ExtractElement || x.trace.Deps(id)[0] != load {
			continue
		}
		index, _ := ir.ConstIndex(in.Operand(in.NumOperands() - 1))
		if in.Op == ir.ExtractValue {
			index = in.Indices[0]
		}
		if offset := index * x.layout.Size(in.Type()); offset+x.layout.Size(in.Type()) <= size {
			return offset
		}
	}
	return 0
}

// maskedOff is for a load that has read nothing, and whose lane takes part all the same.
func (x *explainer) maskedOff(id trace.ID) string {
	in, call := x.trace.Event(id).Instr, x.expression(id)
	isLoad := call.Callee == "load" && in.Op == ir.Call && in.Type().Kind != ir.PointerType && in.Type().Kind != ir.VoidType
	coordinate, _ := gpu.CoordinateOf(in)
	if !isLoad || coordinate != gpu.NoCoordinate || x.trace.Access(id).Read.Size > 0 || call.Argument("mask", 1) == nil || call.Argument("other", 2) != nil {
		return ""
	}
	return fmt.Sprintf("lanes that %s masks off take part in the value, and this load gives them no `other`", prose.Code(call.Argument("mask", 1).String()))
}

// staleRead is for a load that the pipeliner has moved ahead of a store to the same element.
func (x *explainer) staleRead(load trace.ID) string {
	read := x.trace.Access(load).Reads
	if len(read) == 0 || !read[0].In(failure.Buffer) || !read[0].Initial {
		return ""
	}
	store := x.trace.First(x.trace.Event(load).Thread, func(id trace.ID, _ *trace.Event) bool {
		return id > load && id < x.slice.Site && trace.Covers(x.trace.Access(id).Writes, *read[0].Object, read[0].Offset)
	})
	if !store.IsEvent() {
		return ""
	}
	return fmt.Sprintf("with `num_stages`, the load at %s is issued early: it reads byte %s of %s before %s has stored it",
		prose.Place(x.placeOf(load)), prose.Number(read[0].Offset), x.object(*read[0].Object), prose.Place(x.placeOf(store)))
}
