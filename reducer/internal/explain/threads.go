package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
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
		return []Hint{{Other, f.Other.Location(), fmt.Sprintf("%s %ss it, %s: %s", who, f.Other.Access, x.turn(x.slice.Other), between)}}
	case failure.Divergence:
		at, text := f.Other.Location(), fmt.Sprintf("thread %v waits at this other barrier", f.Other.Thread)
		if f.Other.Instr == nil {
			at, text = f.Location(), fmt.Sprintf("thread %v has ended without coming here", f.Other.Thread)
		}
		return append([]Hint{{Other, at, text}}, x.guards("goes the other way")...)
	case failure.Uninitialized:
		hints := x.guards("would have written it, but skips the store")
		if id := x.slice.Writer; id.IsEvent() {
			e := x.trace.Event(id)
			text := fmt.Sprintf("this is the store that could have written it; thread %v writes %s here", e.Thread.Place.Thread, x.element(e.Instr, x.trace.Access(id).Write))
			hints = append(hints, Hint{Other, e.Instr.Location(), text})
		}
		return hints
	case failure.UseAfterFree, failure.DoubleFree:
		if f.Other != nil {
			return []Hint{{Other, f.Other.Location(), fmt.Sprintf("thread %v freed it here", f.Other.Thread)}}
		}
	}
	return nil
}

func (x *explainer) guards(does string) (hints []Hint) {
	for _, id := range x.slice.Guards {
		e := x.trace.Event(id)
		hints = append(hints, Hint{Cause, e.Instr.Location(), fmt.Sprintf("thread %v %s%s", e.Thread.Place.Thread, does, x.because(id))})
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
	if run.FailedThreads == 0 || l.Threads() == 1 {
		return nil
	}
	text := fmt.Sprintf("%s of %s fail here", prose.Number(run.FailedThreads), prose.Count(l.Threads(), "thread"))
	if run.FailedThreads == 1 {
		text = strings.Replace(text, "fail", "fails", 1)
	}
	if run.Partial {
		text = "at least " + text
	}
	return []Hint{{Other, run.Failure().Location(), text}}
}

// neighbour says how the nearest thread that does not fail differs.
func (x *explainer) neighbour() []Hint {
	if x.failure.Kind.IsSlowAccess() || x.failure.Other != nil || x.failure.Kind == failure.Uninitialized || x.failure.Kind == failure.WrongResult || x.failure.Kind == failure.Poison {
		return nil
	}
	block := x.trace.Launch.Block
	distance := func(th *trace.Thread) uint64 {
		a, b := block.Index(th.Here.Thread), block.Index(x.witness.Here.Thread)
		return max(a, b) - min(a, b)
	}
	passing := slices.DeleteFunc(slices.Clone(x.trace.Threads), func(th *trace.Thread) bool { return !th.Returned || th == x.witness })
	if len(passing) == 0 {
		return nil
	}
	thread := slices.MinFunc(passing, func(a, b *trace.Thread) int { return cmp.Compare(distance(a), distance(b)) })
	lastOf := func(in *ir.Instr) trace.ID {
		return x.trace.Last(thread, func(_ trace.ID, e *trace.Event) bool { return e.Instr == in && e.Phase == emulator.Done })
	}
	who, site := fmt.Sprintf("thread %v passes", thread.Place.Thread), x.trace.Event(x.slice.Site).Instr
	if id := lastOf(site); id.IsEvent() && site.Pointer() != nil {
		span := cmp.Or(x.trace.Access(id).Write, x.trace.Access(id).Read)
		return []Hint{{Other, x.failure.Location(), fmt.Sprintf("%s: here it last %ss %s", who, x.failure.Access, x.element(site, span))}}
	}
	for guard := x.slice.Site; guard.IsEvent(); guard = x.slice.Control(guard) {
		in := x.trace.Event(guard).Instr
		if id := lastOf(in); trace.IsDecision(in) && id.IsEvent() && x.trace.Taken(id) != x.trace.Taken(guard) {
			text := fmt.Sprintf("%s, going the other way at %s%s", who, prose.Place(in.Location()), x.because(id))
			return []Hint{{Other, in.Location(), text}}
		}
	}
	return nil
}
