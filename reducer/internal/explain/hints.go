package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/source"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace/cause"
)

type explainer struct {
	failure  *failure.Failure // as the original launch has it
	slice    *cause.Slice
	trace    *trace.Trace
	layout   *ir.Layout
	witness  *trace.Thread
	types    sourceTypes
	original *launch.Launch
	sources  source.Set
	latest   map[*trace.Thread]map[*ir.Instr]trace.ID // see lastOf
	// expressions is nil unless the kernel is Triton's.
	expressions map[*ir.Instr]source.Expression
}

// Explain explains a failure. The slice is from before any cut; if it is nil,
// there is only what the failure itself says.
func Explain(original *launch.Launch, run *emulator.Result, f *failure.Failure, slice *cause.Slice, sources source.Set) Explanation {
	e := Explanation{Failure: overflow(f), Summary: slices.Concat(callChain(f), census(original, run))}
	if slice == nil {
		return e
	}
	t := slice.Trace
	x := &explainer{
		failure: f, slice: slice, trace: t, layout: t.Launch.Module.Layout(), witness: t.Event(slice.Site).Thread,
		types: sourceTypesOf(original), original: original, sources: sources, latest: map[*trace.Thread]map[*ir.Instr]trace.ID{},
	}
	if gpu.IsTriton(original.Func()) {
		x.expressions = map[*ir.Instr]source.Expression{}
		return x.inPython(e)
	}
	e.Failure = slices.Concat([]Hint{{Site, f.Place(), x.site()}}, x.overflow(), x.otherParty())
	e.Steps, e.Details = x.steps(e.Failure)
	e.Summary = append(e.Summary, x.passing()...)
	return e
}

// lastOf returns a thread's last completed execution of an instruction, or None.
func (x *explainer) lastOf(thread *trace.Thread, in *ir.Instr) trace.ID {
	if x.latest[thread] == nil {
		x.latest[thread] = map[*ir.Instr]trace.ID{}
		for _, id := range thread.Events {
			if e := x.trace.Event(id); e.Phase == emulator.Done {
				x.latest[thread][e.Instr] = id
			}
		}
	}
	if id, ran := x.latest[thread][in]; ran {
		return id
	}
	return trace.None
}

func overflow(f *failure.Failure) []Hint {
	if f.Cause == nil {
		return nil
	}
	if strings.HasSuffix(f.Cause.Message, "element") {
		return []Hint{{Cause, f.Cause.Place(), "this " + prose.Code(f.Cause.Message) + " has an index past the end of its vector"}}
	}
	return []Hint{{Cause, f.Cause.Place(), "this " + prose.Code(f.Cause.Message) + " overflows"}}
}

// overflow adds the operands to what the failure says.
func (x *explainer) overflow() []Hint {
	hints := overflow(x.failure)
	for _, id := range x.slice.Events {
		if in := x.trace.Event(id).Instr; len(hints) > 0 && in.Origin == x.failure.Cause.Instr.Origin && in.Op.IsBinary() {
			hints[0].Text += fmt.Sprintf(": %s %s %s gives %s", x.operand(id, 0, false), operators[in.Op], x.operand(id, 1, false), x.result(id))
			break
		}
	}
	return hints
}

func callChain(f *failure.Failure) []Hint {
	const longest = 12
	// An OpenMP region is split into several functions that bear one name.
	stack := slices.DeleteFunc(slices.Clone(f.Stack), func(at ir.Location) bool {
		return gpu.IsToolkitFile(at.File) || gpu.IsOpenMPFunction(at.Function)
	})
	stack = slices.CompactFunc(stack, func(a, b ir.Location) bool {
		return gpu.SourceName(a.Function) == gpu.SourceName(b.Function)
	})
	if len(stack) < 2 {
		return nil
	}
	var calls []string
	for _, call := range stack[1:min(len(stack), longest)] {
		text := prose.Code(gpu.SourceName(call.Function))
		if call.Line != 0 {
			text += " at " + prose.Place(call)
		}
		calls = append(calls, text)
	}
	text := fmt.Sprintf("%s is called from %s", prose.Code(gpu.SourceName(stack[0].Function)), strings.Join(calls, ", from "))
	return []Hint{{Other, stack[1], text}}
}

// site words the failing expression with its values.
func (x *explainer) site() string {
	f, id := x.failure, x.slice.Site
	in, access := x.trace.Event(id).Instr, x.trace.Access(id)
	switch f.Kind {
	case failure.OutOfBounds:
		if in.Pointer() != nil && f.Object.Storage != failure.NoStorage && f.Object.Storage != failure.Parameter && f.Offset%int64(f.Size) == 0 && (x.indexesArray(in, f.Size) || elementType(x.original, x.sources, f.Object, f.Size) != "") {
			return fmt.Sprintf("index %d into %s%s", f.Offset/int64(f.Size), prose.Count(f.ObjectSize/f.Size, x.noun(in, f.Object, f.Size)), x.index(id))
		}
	case failure.NullPointer:
		return fmt.Sprintf("the pointer is null, and the access is at byte %d of what it should point to", f.Offset)
	case failure.Misaligned:
		return fmt.Sprintf("the address is %s past a multiple of %d%s", prose.Count(f.Address%f.Align, "byte"), f.Align, x.index(id))
	case failure.DataRace:
		return fmt.Sprintf("thread %v writes %s%s", f.Thread, x.element(in, access.Write), x.turn(id))
	case failure.Divergence:
		return fmt.Sprintf("thread %v waits here%s", f.Thread, x.turn(id))
	case failure.Hang:
		return "the thread's state repeats, so the loop cannot end"
	case failure.Uninitialized:
		if access.Read.Size > 0 && len(x.slice.Undefined) > 0 {
			use := x.slice.Undefined[len(x.slice.Undefined)-1]
			return fmt.Sprintf("%s was never written, and its value is used at %s", x.element(in, access.Read), prose.Place(x.placeOf(use)))
		}
		if f.Access != "" && f.Size > 0 {
			return x.element(in, trace.Span{Object: &f.Object, Offset: uint64(f.Offset), Size: f.Size}) + " was never written"
		}
	case failure.BadMask:
		return fmt.Sprintf("thread %v is not among the lanes of the mask %s", f.Thread, f.Message)
	case failure.WrongResult:
		if in.Op != ir.Store && in.Pointer() != nil {
			return fmt.Sprintf("thread %v of block %v is the last to update %s, so the fault may be in any thread that does", f.Thread, f.Block, x.element(in, access.Write))
		} else if in.Op == ir.Store {
			return fmt.Sprintf("thread %v of block %v sets %s to %s%s", f.Thread, f.Block, x.element(in, access.Write), x.operand(id, 0, false), x.expected(in, access.Write))
		}
	case failure.Poison:
		return "this " + prose.Code(in.Mnemonic()) + " uses the result of an overflow, which the compiler assumes cannot happen"
	case failure.NotFinite, failure.IndexWrap:
		if in.Op.IsBinary() {
			return fmt.Sprintf("%s %s %s gives %s", x.operand(id, 0, false), operators[in.Op], x.operand(id, 1, false), x.result(id))
		}
		return "this " + prose.Code(in.Mnemonic()) + " gives " + x.result(id)
	case failure.UseAfterFree:
		return objectOf(f) + " has been freed before this " + string(f.Access)
	case failure.HostPointer:
		if source.IsMadeUp(f.ObjectName) || strings.HasPrefix(f.ObjectName, "allocation") {
			return "this is a host pointer, where the kernel needs one to device memory"
		}
		return objectOf(f) + " is a host pointer, where the kernel needs one to device memory"
	case failure.DivisionByZero:
		return fmt.Sprintf("%s is divided by %s", x.operand(id, 0, false), x.operand(id, 1, false))
	}
	if f.Access != "" {
		return "the address is " + cmp.Or(x.pointer(emulator.Value{Object: f.Object, Bits: uint64(f.Offset)}), fmt.Sprintf("%#x", f.Address)) + x.index(id)
	}
	if guard := x.slice.Control(id); guard.IsEvent() && x.condition(guard) != "" {
		return "it is reached because " + x.condition(guard)
	}
	if guard := x.slice.Control(id); guard.IsEvent() && trace.IsDecision(x.trace.Event(guard).Instr) {
		return "it is reached because of the test at " + prose.Place(x.placeOf(guard))
	}
	return "it is reached whatever the input"
}

// expected words what a store should have left, if the case says.
func (x *explainer) expected(store *ir.Instr, span trace.Span) string {
	b := x.original.Buffer(span.Object.Symbol)
	if b == nil || b.Expect == nil {
		return ""
	}
	return ", where " + Stored(store, b.Expect.Read(span.Offset, span.Size)) + " is expected"
}

// turn words which execution of its instruction an event is, unless it is the first of all.
func (x *explainer) turn(id trace.ID) string {
	e, earlier := x.trace.Event(id), 0
	for _, other := range e.Thread.Events {
		if other < id && x.trace.Event(other).Instr == e.Instr {
			earlier++
		}
	}
	if earlier == 0 && e.Interval == 0 {
		return ""
	}
	return fmt.Sprintf(", the %s time that it gets here, after %s", humanize.Ordinal(earlier+1), prose.Count(uint64(e.Interval), "barrier"))
}
