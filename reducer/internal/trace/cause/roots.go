package cause

import (
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
)

// Roots are the events that a failure consists of. Those that its kind lacks are None.
type Roots struct {
	Site trace.ID
	// WrongValue is set if the fault is in the data that Site uses, not in an address.
	WrongValue bool
	// WrongMask is set if it is in the mask of a warp's operation.
	WrongMask bool
	Other     trace.ID // the other side of a race or a divergence
	// Undefined leads from the use of an uninitialised value back to Site, which read it.
	Undefined []trace.ID
	// Writer is a store that initialised the same object elsewhere.
	Writer trace.ID
	// Guards are the branches that skipped a write or a barrier, or that keep a loop going.
	Guards []trace.ID
}

// Sites returns the events that the failure would not be without.
func (r Roots) Sites() []trace.ID {
	sites := append([]trace.ID{r.Site, r.Other}, r.Undefined...)
	return slices.DeleteFunc(sites, func(id trace.ID) bool { return !id.IsEvent() })
}

// Locate finds a failure's events in the trace of the run that had it. It
// reports false if the threads that it involves were not followed.
func Locate(t *trace.Trace, f *failure.Failure) (Roots, bool) {
	roots := Roots{Site: eventOf(t, f), Other: trace.None, Writer: trace.None}
	if !roots.Site.IsEvent() {
		return roots, false
	}
	switch f.Kind {
	case failure.DataRace:
		roots.Other = eventOf(t, f.Other)
		return roots, roots.Other.IsEvent()
	case failure.Divergence:
		other := threadOf(t, f.Other)
		if other == nil {
			return roots, false
		}
		roots.Other = other.Events[len(other.Events)-1]
		roots.Guards = sameDecisions(t, roots.Site, other)
	case failure.Hang:
		if roots.Guards = loopDecisions(t, t.Event(roots.Site).Thread); len(roots.Guards) > 0 {
			roots.Site = roots.Guards[0] // where the emulator stopped the thread is chance
		}
	case failure.WrongResult, failure.Poison, failure.NotFinite, failure.IndexWrap:
		roots.WrongValue = true
	case failure.BadMask:
		roots.WrongMask = true
	case failure.UseAfterFree, failure.DoubleFree:
		if f.Other != nil && threadOf(t, f.Other) != nil {
			roots.Other = t.Last(threadOf(t, f.Other), func(id trace.ID, e *trace.Event) bool { return e.Instr == f.Other.Instr && id < roots.Site })
		}
	case failure.Uninitialized, failure.DivisionByZero:
		roots.Undefined, roots.Site = undefinedPath(t, roots.Site, f.Instr)
	}
	return roots, true
}

func threadOf(t *trace.Trace, f *failure.Failure) *trace.Thread {
	if i := slices.IndexFunc(t.Threads, func(th *trace.Thread) bool { return th.Here == trace.PlaceOf(f) }); i >= 0 {
		return t.Threads[i]
	}
	return nil
}

func eventOf(t *trace.Trace, f *failure.Failure) trace.ID {
	thread := threadOf(t, f)
	if thread == nil {
		return trace.None
	}
	touches := func(id trace.ID, e *trace.Event) bool {
		a, offset := t.Access(id), uint64(f.Offset)
		return e.Instr == f.Instr && (trace.Covers(a.Writes, f.Object, offset) || trace.Covers(a.Reads, f.Object, offset))
	}
	switch f.Kind {
	case failure.DataRace:
		return t.First(thread, func(id trace.ID, e *trace.Event) bool { return e.Interval == f.Interval && touches(id, e) })
	case failure.Uncoalesced, failure.BankConflict:
		return t.First(thread, touches)
	case failure.WrongResult:
		return t.Last(thread, touches)
	case failure.Poison: // which stops no thread
		return t.Last(thread, func(_ trace.ID, e *trace.Event) bool { return e.Instr == f.Instr })
	case failure.NotFinite, failure.IndexWrap:
		return t.First(thread, func(id trace.ID, e *trace.Event) bool {
			return e.Instr == f.Instr && (e.Instr.Type().Kind == ir.VectorType || t.Value(id).Bits == f.Result)
		})
	}
	switch f.Doubt { // nor does a suspect
	case failure.Tolerated:
		return t.First(thread, touches)
	case failure.Ended:
		return t.First(thread, func(_ trace.ID, e *trace.Event) bool { return e.Instr == f.Instr && e.Interval >= f.Interval })
	}
	return t.Last(thread, func(_ trace.ID, e *trace.Event) bool { return e.Phase == emulator.Failed })
}

// sameDecisions returns another thread's last execution of the branch that let an event happen.
func sameDecisions(t *trace.Trace, event trace.ID, other *trace.Thread) []trace.ID {
	for id := t.Event(event).Control; id.IsEvent(); id = t.Event(id).Control {
		branch := t.Event(id).Instr
		theirs := t.Last(other, func(_ trace.ID, e *trace.Event) bool { return e.Instr == branch })
		if trace.IsDecision(branch) && theirs.IsEvent() {
			return []trace.ID{theirs}
		}
	}
	return nil
}

// loopDecisions returns the last execution of each branch of the cycle that a
// thread is stuck in, which fills the latter part of its trace. The last few
// events may lie before one full turn, so it looks for whole turns.
func loopDecisions(t *trace.Trace, thread *trace.Thread) []trace.ID {
	var decisions []trace.ID
	seen := map[*ir.Instr]int{}
	const turns = 3
	for _, id := range slices.Backward(thread.Events) {
		e := t.Event(id)
		if !trace.IsDecision(e.Instr) || e.Phase != emulator.Done {
			continue
		}
		if seen[e.Instr]++; seen[e.Instr] == 1 {
			decisions = append(decisions, id)
		}
		if seen[t.Event(decisions[0]).Instr] > turns {
			break
		}
	}
	return decisions
}

// undefinedPath follows an undefined value from its use back to the load that
// is blamed for it. Without such a load, the use is the site.
func undefinedPath(t *trace.Trace, use trace.ID, load *ir.Instr) (path []trace.ID, site trace.ID) {
	if load.Op.IsBinary() && t.Event(use).Instr == load {
		return nil, use
	}
	from := map[trace.ID]trace.ID{use: trace.None}
	for queue := []trace.ID{use}; len(queue) > 0; queue = queue[1:] {
		id := queue[0]
		if id != use && t.Event(id).Instr == load && t.Value(id).Opaque {
			for at := from[id]; at.IsEvent(); at = from[at] {
				path = append(path, at)
			}
			return path, id
		}
		for _, dep := range t.Deps(id) {
			if _, seen := from[dep]; !seen && dep.IsEvent() && passesUndefined(t, dep) {
				from[dep], queue = id, append(queue, dep)
			}
		}
	}
	return nil, use
}

// passesUndefined is true also of a ret or a copy, whose values a trace lacks.
func passesUndefined(t *trace.Trace, id trace.ID) bool {
	in := t.Event(id).Instr
	return t.Value(id).Opaque || in.Op == ir.Ret || in.Op == ir.Call && t.Access(id).Write.Size > 0
}
