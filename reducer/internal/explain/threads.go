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
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
)

// otherParty words the part that a second thread plays.
func (x *explainer) otherParty() []Hint {
	switch f := x.failure; f.Kind {
	case failure.DataRace:
		who, between := fmt.Sprintf("thread %v", f.Other.Thread), "no barrier lies between the two"
		if f.Other.Block != f.Block {
			who, between = fmt.Sprintf("%s of block %v", who, f.Other.Block), "nothing orders the two blocks"
		}
		if f.InOpenMP() {
			who, between = strings.Replace(who, "block", "team", 1), "nothing orders the two"
		}
		return []Hint{{Other, f.Other.Place(), fmt.Sprintf("%s %ss it%s: %s", who, f.Other.Access, x.turn(x.slice.Other), between)}}
	case failure.Divergence:
		at, text := f.Other.Place(), fmt.Sprintf("thread %v waits at this other barrier", f.Other.Thread)
		if f.Other.Instr == nil {
			at, text = f.Place(), fmt.Sprintf("thread %v has ended without coming here", f.Other.Thread)
		}
		return append([]Hint{{Other, at, text}}, x.guards("goes the other way")...)
	case failure.Uninitialized:
		if hints := x.copyInFlight(); hints != nil {
			return hints
		}
		hints := x.guards("would have written it, but skips the store")
		if id := x.slice.Writer; id.IsEvent() {
			e := x.trace.Event(id)
			text := fmt.Sprintf("this is the store that could have written it; thread %v writes %s here", e.Thread.Place.Thread, x.element(e.Instr, x.trace.Access(id).Write))
			hints = append(hints, Hint{Other, x.placeOf(id), text})
		}
		return hints
	case failure.UseAfterFree, failure.DoubleFree:
		if f.Other != nil {
			return []Hint{{Other, f.Other.Place(), fmt.Sprintf("thread %v freed it here", f.Other.Thread)}}
		}
	}
	return nil
}

func (x *explainer) guards(does string) (hints []Hint) {
	for _, id := range x.slice.Guards {
		e := x.trace.Event(id)
		hints = append(hints, Hint{Cause, x.placeOf(id), fmt.Sprintf("thread %v %s%s", e.Thread.Place.Thread, does, x.because(id))})
	}
	return hints
}

func (x *explainer) because(branch trace.ID) string {
	if condition := x.condition(branch); condition != "" {
		return ": " + condition
	}
	return ""
}

// census says how many threads of the whole launch fail in the same place.
func census(l *launch.Launch, run *emulator.Result) []Hint {
	if run.FailedThreads == 0 || l.Threads() == 1 || gpu.IsTriton(l.Func()) {
		return nil
	}
	text := fmt.Sprintf("%s of %s fail here", prose.Number(run.FailedThreads), prose.Count(l.Threads(), "thread"))
	if run.FailedThreads == 1 {
		text = strings.Replace(text, "fail", "fails", 1)
	}
	if run.Partial {
		text = "at least " + text
	}
	return []Hint{{Other, run.Failure().Place(), text}}
}

// passing says how the threads that do not fail differ: by where they access, or by a branch.
func (x *explainer) passing() []Hint {
	f := x.failure
	if f.Kind.IsSlowAccess() || f.Other != nil || f.Kind == failure.Uninitialized || f.Kind == failure.WrongResult || f.Kind == failure.Poison {
		return nil
	}
	passing := slices.DeleteFunc(slices.Clone(x.trace.Threads), func(th *trace.Thread) bool { return !th.Returned || th == x.witness })
	if len(passing) == 0 {
		return nil
	}
	if site := x.trace.Event(x.slice.Site).Instr; site.Pointer() != nil {
		if spans := x.spansOf(passing, site); len(spans) > 0 {
			byOffset := func(a, b trace.Span) int { return cmp.Compare(a.Offset, b.Offset) }
			reach := "no further than " + x.element(site, slices.MaxFunc(spans, byOffset))
			if f.Offset < 0 {
				reach = "nothing before " + x.element(site, slices.MinFunc(spans, byOffset))
			}
			return []Hint{{Other, f.Place(), fmt.Sprintf("the threads of its block that pass %s %s", f.Access, reach)}}
		}
	}
	block := x.trace.Launch.Block
	distance := func(th *trace.Thread) uint64 {
		a, b := block.Index(th.Here.Thread), block.Index(x.witness.Here.Thread)
		return max(a, b) - min(a, b)
	}
	thread := slices.MinFunc(passing, func(a, b *trace.Thread) int { return cmp.Compare(distance(a), distance(b)) })
	for guard := x.slice.Site; guard.IsEvent(); guard = x.slice.Control(guard) {
		in, at := x.trace.Event(guard).Instr, x.placeOf(guard)
		if id := x.lastOf(thread, in); trace.IsDecision(in) && id.IsEvent() && x.trace.Taken(id) != x.trace.Taken(guard) && x.because(id) != "" {
			return []Hint{{Other, at, fmt.Sprintf("thread %v passes, going the other way at %s%s", thread.Place.Thread, prose.Place(at), x.because(id))}}
		}
	}
	return nil
}

// spansOf returns what some threads have accessed of the object that is overrun, at the instruction that overruns it.
func (x *explainer) spansOf(threads []*trace.Thread, site *ir.Instr) (spans []trace.Span) {
	for _, thread := range threads {
		for _, id := range thread.Events {
			if x.trace.Event(id).Instr != site || x.failure.Kind != failure.OutOfBounds {
				continue
			}
			if span := cmp.Or(x.trace.Access(id).Write, x.trace.Access(id).Read); span.Size > 0 && *span.Object == x.failure.Object {
				spans = append(spans, span)
			}
		}
	}
	return spans
}
