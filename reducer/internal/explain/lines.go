package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
)

// maxLines bounds the source lines that get a hint.
const maxLines = 40

// A sourceLine is a line that takes part in the failure, with its last event of each sort.
type sourceLine struct {
	at                               ir.Location
	load, test, barrier, named, rest trace.ID
	callee                           string
	executions                       map[*ir.Instr]uint64
}

// lineHints says what each line of the slice contributed. Those nearest to
// the failure come first, and those that only compute come last.
func (x *explainer) lineHints() []Hint {
	var telling, plain []Hint
	for _, line := range x.sourceLines() {
		switch text, tells := x.describe(line); {
		case text == "":
		case tells:
			telling = append(telling, Hint{Cause, line.at, text})
		default:
			plain = append(plain, Hint{Cause, line.at, text})
		}
	}
	all := slices.Concat(telling, plain)
	return all[:min(len(all), maxLines)]
}

func (x *explainer) sourceLines() []*sourceLine {
	var lines []*sourceLine
	byPlace := map[ir.Location]*sourceLine{}
	lineAt := func(at ir.Location) *sourceLine {
		key := ir.Location{File: at.File, Line: at.Line}
		if byPlace[key] == nil {
			none := trace.None
			byPlace[key] = &sourceLine{at, none, none, none, none, none, "", map[*ir.Instr]uint64{}}
			lines = append(lines, byPlace[key])
		}
		return byPlace[key]
	}
	byInstr, sites := map[*ir.Instr]*sourceLine{}, append(x.slice.Sites(), x.slice.Writer)
	for _, id := range x.slice.DataFirst() {
		in := x.trace.Event(id).Instr
		line := byInstr[in]
		if line == nil {
			chain := in.Locations()
			line = lineAt(chain[0])
			byInstr[in] = line
			for i, call := range chain[1:] {
				lineAt(call).callee = chain[i].Function
			}
		}
		if !slices.Contains(sites, id) || trace.IsDecision(in) {
			x.note(line, id)
		}
	}
	// Without debug information, all is one line. With it, line 0 is no place.
	return slices.DeleteFunc(lines, func(l *sourceLine) bool { return l.at.Line == 0 && x.failure.Location().Line != 0 })
}

// note keeps an event if it is its line's latest of its sort. The failing thread's come first.
func (x *explainer) note(line *sourceLine, id trace.ID) {
	e, read := x.trace.Event(id), x.trace.Access(id).Read
	in, slot := e.Instr, &line.rest
	switch {
	case gpu.EffectsOf(in).Barrier:
		slot = &line.barrier
	case e.Phase == emulator.Entering:
		line.callee = in.Callee()
		return
	case in.Op == ir.ICmp, in.Op == ir.FCmp, trace.IsDecision(in):
		slot = &line.test
	case in.Op == ir.Load && read.Size > 0 && !read.In(failure.Private) && !read.In(failure.Parameter):
		slot = &line.load
	case in.Op == ir.Store:
	case x.result(id) == "", in.Op == ir.Phi:
		return
	case in.Name != "":
		slot = &line.named
	}
	isWitness := func(id trace.ID) bool { return id.IsEvent() && x.trace.Event(id).Thread == x.witness }
	if isWitness(id) {
		line.executions[in]++
	}
	if isWitness(id) == isWitness(*slot) && id > *slot || isWitness(id) && !isWitness(*slot) {
		*slot = id
	}
}

// describe words a line, and reports whether it reads input or decides something.
func (x *explainer) describe(line *sourceLine) (text string, tells bool) {
	var clauses []string
	about := trace.None
	say := func(id trace.ID, clause string) {
		if clause != "" {
			clauses, about = append(clauses, clause), max(about, id)
		}
	}
	var test string
	if line.test.IsEvent() {
		test = x.condition(line.test)
	}
	if id := line.load; id.IsEvent() {
		if element := x.element(x.trace.Event(id).Instr, x.trace.Access(id).Read); !strings.Contains(test, element) && x.result(id) != "" {
			say(id, element+" is "+x.result(id))
		}
	}
	say(line.test, test)
	if line.barrier.IsEvent() {
		say(line.barrier, "this is the last barrier before the failure")
	}
	tells = len(clauses) > 0
	if id := line.named; id.IsEvent() && id != line.load && !strings.Contains(test, x.name(id)) {
		say(id, x.name(id)+" is "+x.result(id))
	}
	if id := line.rest; len(clauses) == 0 && id.IsEvent() {
		say(id, x.computation(id))
	}
	if len(clauses) == 0 && line.callee != "" {
		return "calls " + prose.Code(gpu.SourceName(line.callee)), false
	}
	if len(clauses) == 0 {
		return "", false
	}
	text, e := strings.Join(clauses, "; "), x.trace.Event(about)
	if e.Thread != x.witness {
		return fmt.Sprintf("in thread %v, %s", e.Thread.Place.Thread, text), tells
	} else if n := line.executions[e.Instr]; n > 1 {
		return fmt.Sprintf("%s, the last of %s", text, prose.Count(n, "time")), tells
	}
	return text, tells
}

func (x *explainer) computation(id trace.ID) string {
	in := x.trace.Event(id).Instr
	switch write := x.trace.Access(id).Write; {
	case in.Op == ir.Store && write.Size > 0:
		return fmt.Sprintf("%s is set to %s", x.element(in, write), x.operand(id, 0, false))
	case in.Op == ir.Store:
		return ""
	case in.Op == ir.Load:
		return x.element(in, x.trace.Access(id).Read) + " is " + x.result(id)
	case in.Type().Kind == ir.PointerType:
		return "points to " + x.result(id)
	}
	return "computes " + x.result(id)
}
