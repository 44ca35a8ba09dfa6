package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/source"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace/cause"
)

// maxLines bounds the source lines that get a hint.
const maxLines = 40

// A sourceLine is a line that takes part in the failure, with its last event of each sort.
type sourceLine struct {
	at                                      ir.Location
	load, test, barrier, named, store, rest trace.ID
	executions                              map[*ir.Instr]uint64
}

// A weight says how much a line tells, the most first.
type weight uint8

const (
	setsApart weight = iota // it reads the input, or decides as no passing thread does
	computes
	passesOn // its result has no name
	ordinary // it would be as true of a passing thread
)

// A step is what one line contributed.
type step struct {
	Hint
	weight  weight
	decides bool
}

// steps returns the lines of the failure's core that tell something, and the other lines of its slice.
func (x *explainer) steps(said []Hint) (steps, details []Hint) {
	core := x.slice.Core(x.failure.Kind)
	ranked := slices.Concat(x.firstValues(core), x.describeAll(core, said))
	slices.SortStableFunc(ranked, func(a, b step) int { return cmp.Compare(a.weight, b.weight) })
	told := map[ir.Location]bool{}
	for _, s := range ranked {
		told[lineOf(s.At)] = true
		if s.weight >= passesOn {
			details = append(details, s.Hint)
		} else {
			steps = append(steps, s.Hint)
		}
	}
	for _, s := range x.describeAll(x.slice, said) {
		if !told[lineOf(s.At)] && (s.weight == setsApart || s.decides) { // or it only supplied a value
			details = append(details, s.Hint)
		}
	}
	return steps[:min(len(steps), maxLines)], details[:min(len(details), maxLines)]
}

func lineOf(at ir.Location) ir.Location { return ir.Location{File: at.File, Line: at.Line} }

func (x *explainer) describeAll(s *cause.Slice, said []Hint) (steps []step) {
	for _, line := range x.sourceLines(s) {
		var known strings.Builder
		for _, h := range said {
			if lineOf(h.At) == lineOf(line.at) {
				known.WriteString(h.Text)
			}
		}
		if described := x.describe(line, known.String()); described.Text != "" {
			steps = append(steps, described)
		}
	}
	return steps
}

// placeOf returns the user's line of an event, which may be that of a call that it lies in.
func (x *explainer) placeOf(id trace.ID) ir.Location {
	in := x.trace.Event(id).Instr
	stack := in.Locations()
	for _, call := range slices.Backward(stack[1:]) { // the result of a call belongs to the line that keeps it
		if slices.ContainsFunc(x.sources.File(call.File).Assignments(call.Line), func(v source.Variable) bool { return v.Name == in.Name && v.Type != nil }) {
			return call
		}
	}
	for call := x.trace.Event(id).Control; call.IsEvent() && gpu.IsToolkitFile(gpu.UserFrame(stack).File); call = x.trace.Event(call).Control {
		if e := x.trace.Event(call); e.Phase == emulator.Entering {
			stack = append(stack, e.Instr.Locations()...)
		}
	}
	return gpu.UserFrame(stack)
}

func (x *explainer) sourceLines(s *cause.Slice) []*sourceLine {
	var lines []*sourceLine
	byPlace, byInstr := map[ir.Location]*sourceLine{}, map[*ir.Instr]*sourceLine{}
	sites := append(s.Sites(), s.Writer)
	for _, id := range s.DataFirst() {
		in := x.trace.Event(id).Instr
		if byInstr[in] == nil {
			at, none := x.placeOf(id), trace.None
			if byPlace[lineOf(at)] == nil {
				byPlace[lineOf(at)] = &sourceLine{at, none, none, none, none, none, none, map[*ir.Instr]uint64{}}
				lines = append(lines, byPlace[lineOf(at)])
			}
			byInstr[in] = byPlace[lineOf(at)]
		}
		isLibrarys := gpu.IsToolkitFile(in.Location().File) && in.Name == "" && !gpu.EffectsOf(in).Barrier && in.Op != ir.Load
		touched := cmp.Or(x.trace.Access(id).Read, x.trace.Access(id).Write)
		isRuntimes := touched.Size > 0 && gpu.IsOpenMPVariable(touched.Object.Symbol)
		if !isLibrarys && !isRuntimes && (!slices.Contains(sites, id) || trace.IsDecision(in)) {
			x.note(byInstr[in], id)
		}
	}
	// Without debug information, all is one line. With it, line 0 is no place.
	return slices.DeleteFunc(lines, func(l *sourceLine) bool {
		return l.at.Line == 0 && x.failure.Location().Line != 0 || gpu.IsToolkitFile(l.at.File)
	})
}

// note keeps an event if it is its line's latest of its sort. The failing thread's come first.
func (x *explainer) note(line *sourceLine, id trace.ID) {
	e, access := x.trace.Event(id), x.trace.Access(id)
	var slot *trace.ID
	switch in := e.Instr; {
	case gpu.EffectsOf(in).Barrier:
		slot = &line.barrier
	case in.Op == ir.ICmp, in.Op == ir.FCmp, trace.IsDecision(in):
		slot = &line.test
	case (in.Op == ir.Load || in.Op == ir.AtomicRMW) && x.result(id) != "" && access.Read.Size > 0 && !access.Read.In(failure.Private) && !access.Read.In(failure.Parameter) && !access.Read.In(failure.LaunchInfo):
		slot = &line.load
	case in.Op == ir.Store && access.Write.Size > 0 && x.objectName(*access.Write.Object) != "":
		slot = &line.store
	case e.Phase == emulator.Done && in.Name != "" && in.Op != ir.Phi && in.Op != ir.Alloca && x.result(id) != "":
		slot = &line.named
	case in.Op.IsBinary() && !x.isRebasedID(id):
		slot = &line.rest
	default:
		return
	}
	isWitness := func(id trace.ID) bool { return id.IsEvent() && x.trace.Event(id).Thread == x.witness }
	if isWitness(id) {
		line.executions[e.Instr]++
	}
	if isWitness(id) == isWitness(*slot) && id > *slot || isWitness(id) && !isWitness(*slot) {
		*slot = id
	}
}

// describe words a line, less what is known of it already.
func (x *explainer) describe(line *sourceLine, known string) step {
	var clauses []string
	about, heaviest := trace.None, ordinary
	say := func(id trace.ID, w weight, subject, clause string) {
		if subject != "" && !strings.Contains(known+strings.Join(clauses, ""), subject) {
			clauses, about, heaviest = append(clauses, subject+clause), max(about, id), min(heaviest, w)
		}
	}
	if id := line.test; id.IsEvent() {
		say(id, x.weightOfTest(id), x.condition(id), "")
	}
	if id := line.load; id.IsEvent() && x.result(id) != "" {
		element := x.element(x.trace.Event(id).Instr, x.trace.Access(id).Read)
		clause := " is " + x.result(id)
		if name := x.trace.Event(id).Instr.Name; name != "" {
			clause += ", and becomes " + prose.Code(name)
		}
		if heaviest == ordinary { // the read says more than such a test
			clauses = nil
		}
		say(id, setsApart, element, clause)
		if len(clauses) > 0 {
			heaviest = setsApart
		}
	}
	if id := line.barrier; id.IsEvent() && x.failure.Kind != failure.Divergence {
		say(id, setsApart, "this is the last barrier before the failure", "")
	}
	if id := line.named; id.IsEvent() && id != line.load {
		say(id, computes, x.name(id), " is "+x.derivation(id))
	}
	if id := line.store; id.IsEvent() && len(clauses) == 0 {
		say(id, computes, x.element(x.trace.Event(id).Instr, x.trace.Access(id).Write), " is set to "+x.operand(id, 0, false))
	}
	if id := line.rest; id.IsEvent() && len(clauses) == 0 && known == "" {
		if operation := x.lastOperation(id); operation != "" && x.result(id) != "" {
			say(id, passesOn, operation, " is "+x.result(id))
		} else {
			say(id, passesOn, "what leads to the failure is computed here", "")
		}
	}
	if len(clauses) == 0 {
		return step{}
	}
	text, e := strings.Join(clauses, "; "), x.trace.Event(about)
	if e.Thread != x.witness {
		text = fmt.Sprintf("in thread %v, %s", e.Thread.Place.Thread, text)
	} else if n := line.executions[e.Instr]; n > 1 && x.failure.Kind != failure.Hang && x.failure.Kind != failure.Divergence {
		text = fmt.Sprintf("%s, in the last of %s", text, prose.Count(n, "trip"))
	}
	return step{Hint{Cause, line.at, text}, heaviest, line.test.IsEvent()}
}

// derivation words a value, with the named values that its operation has.
func (x *explainer) derivation(id trace.ID) string {
	var parts []string
	for i := range x.trace.Event(id).Instr.NumOperands() {
		switch dep := x.trace.Deps(id)[i]; {
		case dep == trace.None:
		case !x.trace.Event(id).Instr.Op.IsBinary(), x.term(dep) == "", x.term(dep) == x.term(id):
			return x.result(id)
		default:
			parts = append(parts, x.operand(id, i, false))
		}
	}
	if len(parts) == 0 {
		return x.result(id)
	}
	return x.result(id) + ", from " + strings.Join(parts, " and ")
}

// weightOfTest compares the failing thread with those that pass. A check that all
// take the same way still tells something if it is what should have stopped this one.
func (x *explainer) weightOfTest(id trace.ID) weight {
	if kind := x.failure.Kind; kind != failure.OutOfBounds && kind != failure.DataRace && kind != failure.Divergence && !x.readsBuffer(id) {
		return ordinary // such as "i < n", which only says that the thread takes part
	}
	in, passing := x.trace.Event(id).Instr, 0
	for _, thread := range x.trace.Threads {
		if !thread.Returned || thread == x.witness {
			continue
		}
		passing++
		if theirs := x.lastOf(thread, in); theirs.IsEvent() && x.trace.Value(theirs).Bits != x.trace.Value(id).Bits {
			return setsApart
		}
	}
	compared := in
	if condition, isComputed := in.Operand(0).(*ir.Instr); isComputed && trace.IsDecision(in) {
		compared = condition
	}
	_, withConstant := compared.Operand(compared.NumOperands() - 1).(*ir.Const)
	switch {
	case passing == 0, !withConstant && id == x.slice.Control(x.slice.Site):
		return setsApart
	case withConstant:
		return ordinary
	}
	return computes
}

// readsBuffer reports whether a value is computed from one that the thread has read.
func (x *explainer) readsBuffer(id trace.ID) bool {
	seen := map[trace.ID]bool{id: true}
	for queue := []trace.ID{id}; len(queue) > 0; queue = queue[1:] {
		if read := x.trace.Access(queue[0]).Read; read.In(failure.Buffer) || read.In(failure.Shared) || read.In(failure.Variable) {
			return true
		}
		for dep := range x.slice.Deps(queue[0]) {
			if dep.IsEvent() && !seen[dep] {
				seen[dep], queue = true, append(queue, dep)
			}
		}
	}
	return false
}

// firstValues finds variables that every assignment has passed by.
func (x *explainer) firstValues(core *cause.Slice) (steps []step) {
	seen := map[string]bool{"": true}
	for _, id := range core.DataFirst() {
		in, at := x.trace.Event(id).Instr, x.placeOf(id)
		if seen[in.Name] {
			continue
		}
		seen[in.Name] = true
		for _, v := range x.sources.File(at.File).Definitions(in.Name, at.Line) {
			if in.Op == ir.Select && v.Type != nil && v.Value.String() == x.result(id) {
				text := fmt.Sprintf("%s still has its first value, %s", prose.Code(in.Name), x.result(id))
				steps = append(steps, step{Hint{Cause, ir.Location{File: at.File, Line: v.Line}, text}, setsApart, false})
				break
			}
		}
	}
	return steps
}
