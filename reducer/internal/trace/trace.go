// Package trace records what the threads of an emulated launch did, and on
// which earlier steps each step depended.
package trace

import (
	"iter"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// An ID names an event. Every event depends only on events with lower IDs.
// Below None are the parameters of the kernel.
type ID int32

// None stands for a constant, or for no event.
const None ID = -1

func paramID(index int) ID { return None - 1 - ID(index) }

// IsEvent reports whether id is neither None nor a parameter.
func (id ID) IsEvent() bool { return id >= 0 }

// Param returns the index of the kernel parameter that id names, if it names one.
func (id ID) Param() (index int, ok bool) { return int(None - 1 - id), id < None }

// A Place is a thread's position in a launch.
type Place struct{ Block, Thread launch.Dim }

// PlaceOf returns the place of the thread that failed.
func PlaceOf(f *failure.Failure) Place { return Place{f.Block, f.Thread} }

// A Thread is what one thread did.
type Thread struct {
	Place    Place // in the original launch
	Here     Place // in the launch that was run
	Events   []ID
	Returned bool // from the kernel
}

// An Event is one thread's execution of one instruction.
type Event struct {
	Instr  *ir.Instr
	Thread *Thread
	// Control is the branch or call without which the event would not have happened.
	Control  ID
	Interval uint32 // barriers that the block had completed
	Phase    emulator.Phase

	opaque   bool
	numDeps  int32
	firstDep int32
	object   int32 // into Trace.objects
	access   int32 // into Trace.accesses
	bits     uint64
}

// An Access is the memory that an event touched. A call, such as one of inline
// assembly or a gather, may touch several places.
type Access struct {
	Reads, Writes []Span
	// Read and Write are for naming one place. Each reaches over all that the
	// event read or wrote of the last object, and is empty if there is none.
	Read, Write Span
}

// accessSpans says where an event's reads, and then its writes, lie in Trace.spans.
type accessSpans struct{ reads, writes, end int32 }

// A Span is a range of bytes in an object. It is empty if Size is 0.
type Span struct {
	Object       *failure.Object
	Offset, Size uint64
	// Initial is set on a read of some bytes that no followed thread had written.
	Initial bool
}

// Covers reports whether the span includes a byte of an object.
func (s Span) Covers(object failure.Object, offset uint64) bool {
	return offset-s.Offset < s.Size && *s.Object == object
}

// In reports whether the span is a range of the given sort of memory.
func (s Span) In(storage failure.Storage) bool { return s.Size > 0 && s.Object.Storage == storage }

// A Trace is the events of the followed threads, in the order they happened.
type Trace struct {
	Launch  *launch.Launch
	Threads []*Thread

	events   [][]Event // in chunks, so that growing copies nothing
	count    int
	deps     []ID
	accesses []accessSpans
	spans    []Span
	objects  []*failure.Object
	byPlace  map[Place]*Thread
}

const chunkSize = 1 << 9

// Empty returns the trace of a launch that could not be run.
func Empty(l *launch.Launch) *Trace { return &Trace{Launch: l} }

// Len returns the number of events.
func (t *Trace) Len() int { return t.count }

// Event returns an event, which must not be changed.
func (t *Trace) Event(id ID) *Event { return &t.events[id/chunkSize][id%chunkSize] }

// Events yields every event, oldest first.
func (t *Trace) Events() iter.Seq2[ID, *Event] {
	return func(yield func(ID, *Event) bool) {
		for id := range ID(t.count) {
			if !yield(id, t.Event(id)) {
				return
			}
		}
	}
}

// Thread returns the thread that had a place in the original launch, or nil.
func (t *Trace) Thread(place Place) *Thread { return t.byPlace[place] }

// Deps returns what an event's value came from. First comes one entry for each
// operand; then the stores that a load read, the operands of other lanes in a
// shuffle, or the ret that ended a call. A phi has two: its incoming value, and
// the branch that chose it.
func (t *Trace) Deps(id ID) []ID {
	e := t.Event(id)
	return t.deps[e.firstDep : e.firstDep+e.numDeps]
}

// Value returns an event's result, or the value that it stored or branched on.
func (t *Trace) Value(id ID) emulator.Value {
	e := t.Event(id)
	return emulator.Value{Bits: e.bits, Object: *t.objects[e.object], Opaque: e.opaque}
}

// Access returns the memory that an event touched.
func (t *Trace) Access(id ID) Access {
	at := t.accesses[t.Event(id).access]
	reads, writes := t.spans[at.reads:at.writes:at.writes], t.spans[at.writes:at.end:at.end]
	return Access{Reads: reads, Writes: writes, Read: extent(reads), Write: extent(writes)}
}

func extent(spans []Span) Span {
	if len(spans) == 0 {
		return Span{}
	}
	whole := spans[len(spans)-1]
	for _, s := range spans {
		if s.Object == whole.Object {
			first, end := min(whole.Offset, s.Offset), max(whole.Offset+whole.Size, s.Offset+s.Size)
			whole = Span{s.Object, first, end - first, whole.Initial || s.Initial}
		}
	}
	return whole
}

// Covers reports whether any of some spans includes a byte of an object.
func Covers(spans []Span, object failure.Object, offset uint64) bool {
	return slices.ContainsFunc(spans, func(s Span) bool { return s.Covers(object, offset) })
}

// Taken returns the block that the event of a branch or switch went to.
func (t *Trace) Taken(id ID) *ir.Block {
	e := t.Event(id)
	in, target := e.Instr, 0
	switch {
	case in.Op == ir.Switch:
		target = 1
		for i := 2; i < in.NumOperands(); i += 2 {
			if value, _ := in.Operand(i).(*ir.Const).Bits(); value == e.bits {
				target = i + 1
			}
		}
	case IsDecision(in):
		target = 2 - int(e.bits&1)
	}
	return in.Operand(target).(*ir.Block)
}

// IsDecision reports whether an instruction is a conditional branch or a switch.
func IsDecision(in *ir.Instr) bool {
	return in.Op == ir.Switch || in.Op == ir.Br && in.NumOperands() > 1
}

// Last returns a thread's last event that match accepts, or None.
func (t *Trace) Last(thread *Thread, match func(ID, *Event) bool) ID {
	for i := len(thread.Events) - 1; i >= 0; i-- {
		if id := thread.Events[i]; match(id, t.Event(id)) {
			return id
		}
	}
	return None
}

// First returns a thread's first event that match accepts, or None.
func (t *Trace) First(thread *Thread, match func(ID, *Event) bool) ID {
	for _, id := range thread.Events {
		if match(id, t.Event(id)) {
			return id
		}
	}
	return None
}
