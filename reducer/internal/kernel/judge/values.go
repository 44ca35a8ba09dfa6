package judge

import (
	"slices"
	"sync"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
)

// A baseline applies rule 3: in each thread, the outcomes of each instruction
// must be among the original's, in order. So iterations may go, but no new
// value may appear.
type baseline struct {
	trace *trace.Trace
	// dataIsFree has the faulty accesses. What they move is no part of the bug,
	// and in a race depends on the schedule; where they point is still compared.
	dataIsFree map[ir.Origin]bool
	witness    trace.Place
	// witnessMayGoOn is set if the emulator, not the program, chose when to stop it.
	witnessMayGoOn bool
	histories      map[trace.Place]func() history
}

// A history has one thread's events for each instruction.
type history map[ir.Origin][]trace.ID

func newBaseline(t *trace.Trace, f *failure.Failure) *baseline {
	b := &baseline{
		trace: t, dataIsFree: map[ir.Origin]bool{}, histories: map[trace.Place]func() history{},
		witnessMayGoOn: f.Kind == failure.Hang,
	}
	for _, side := range []*failure.Failure{f, f.Other} {
		if side != nil && side.Instr != nil && side.Instr.Pointer() != nil && f.Kind != failure.WrongResult && f.Kind != failure.Poison {
			b.dataIsFree[side.Instr.Origin] = true
		}
	}
	for _, thread := range t.Threads {
		if thread.Here == trace.PlaceOf(f) {
			b.witness = thread.Place
		}
		b.histories[thread.Place] = sync.OnceValue(func() history {
			h := history{}
			for _, id := range thread.Events {
				if e := t.Event(id); isCompared(e) {
					h[e.Instr.Origin] = append(h[e.Instr.Origin], id)
				}
			}
			return h
		})
	}
	return b
}

func (b *baseline) follows(place trace.Place) bool { return b.histories[place] != nil }

// isCompared leaves out new instructions, and those that inlining and edits of the control flow move.
func isCompared(e *trace.Event) bool {
	in := e.Instr
	return in.Origin != 0 && e.Phase == emulator.Done && in.Op != ir.Alloca && (!in.IsTerminator() || trace.IsDecision(in))
}

// An outcome is what is compared of an event.
type outcome struct {
	value  emulator.Value
	object failure.Object // accessed
	offset uint64
}

func (b *baseline) outcomeOf(t *trace.Trace, id trace.ID) outcome {
	var o outcome
	in, access := t.Event(id).Instr, t.Access(id)
	if !b.dataIsFree[in.Origin] {
		o.value = t.Value(id)
	}
	for _, span := range []trace.Span{access.Read, access.Write} {
		if span.Size > 0 {
			o.object, o.offset = *span.Object, span.Offset
		}
	}
	return o
}

// checker returns the check for one run.
func (b *baseline) checker() func(*trace.Trace, trace.ID) error {
	type stream struct {
		thread *trace.Thread
		origin ir.Origin
	}
	remaining := map[stream][]trace.ID{}
	return func(t *trace.Trace, id trace.ID) error {
		e := t.Event(id)
		if !isCompared(e) {
			return nil
		}
		key, place := stream{e.Thread, e.Instr.Origin}, e.Thread.Place
		rest, ok := remaining[key]
		if !ok {
			rest = b.histories[place]()[key.origin]
		}
		// A thread that the original run cut short may now get further.
		if len(rest) == 0 && !b.trace.Thread(place).Returned && (place != b.witness || b.witnessMayGoOn) {
			return nil
		}
		got := b.outcomeOf(t, id)
		i := slices.IndexFunc(rest, func(old trace.ID) bool { return b.outcomeOf(b.trace, old) == got })
		if i < 0 {
			return differs(3, "thread %v: the %s from line %d of the IR gives %+v", place.Thread, e.Instr.Mnemonic(), e.Instr.Line, got)
		}
		remaining[key] = rest[i+1:]
		return nil
	}
}
