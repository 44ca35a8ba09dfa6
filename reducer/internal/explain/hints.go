// Package explain explains a failure in source terms. Every value that it names
// comes from the trace.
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
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace/cause"
)

// A Role says how a hint's line relates to the failure.
type Role string

// The roles.
const (
	Site  Role = "site"  // it fails here
	Cause Role = "cause" // this led there
	Other Role = "other" // the second party, or context
)

// A Hint is a remark about a place in the source.
type Hint struct {
	Role Role
	At   ir.Location
	Text string // see package prose
}

type explainer struct {
	failure *failure.Failure // as the original launch has it
	slice   *cause.Slice
	trace   *trace.Trace
	layout  *ir.Layout
	witness *trace.Thread
	types   sourceTypes
}

// Explain returns hints for a failure, the most telling first. The slice is
// from before any cut; if it is nil, there is only what the failure itself says.
func Explain(original *launch.Launch, run *emulator.Result, f *failure.Failure, slice *cause.Slice) []Hint {
	if slice == nil {
		return slices.Concat(overflow(f), callChain(f), census(original, run))
	}
	t := slice.Trace
	x := &explainer{f, slice, t, t.Launch.Module.Layout(), t.Event(slice.Site).Thread, sourceTypesOf(original)}
	hints := []Hint{{Site, f.Place(), x.site()}}
	hints = slices.Concat(hints, x.overflow(), x.otherParty())
	for _, h := range x.lineHints() {
		isSaid := func(old Hint) bool {
			return old.At.Line == h.At.Line && old.At.File == h.At.File && strings.Contains(old.Text, h.Text)
		}
		if !slices.ContainsFunc(hints, isSaid) {
			hints = append(hints, h)
		}
	}
	return slices.Concat(hints, callChain(f), census(original, run), x.neighbour())
}

func overflow(f *failure.Failure) []Hint {
	if f.Cause == nil {
		return nil
	}
	if strings.HasSuffix(f.Cause.Message, "element") {
		return []Hint{{Cause, f.Cause.Location(), "this " + prose.Code(f.Cause.Message) + " has an index past the end of its vector"}}
	}
	return []Hint{{Cause, f.Cause.Location(), "this " + prose.Code(f.Cause.Message) + " overflows"}}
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
	stack := slices.CompactFunc(slices.Clone(f.Stack), func(a, b ir.Location) bool {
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
	text := fmt.Sprintf("%s is called from %s", prose.Code(gpu.SourceName(f.Stack[0].Function)), strings.Join(calls, ", from "))
	return []Hint{{Other, stack[1], text}}
}

// site words the failing expression with its values.
func (x *explainer) site() string {
	f, id := x.failure, x.slice.Site
	in, access := x.trace.Event(id).Instr, x.trace.Access(id)
	switch f.Kind {
	case failure.OutOfBounds:
		if in.Pointer() != nil && f.Object.Storage != failure.NoStorage && f.Object.Storage != failure.Parameter && f.Offset%int64(f.Size) == 0 && x.indexesArray(in, f.Size) {
			return fmt.Sprintf("index %d into %s%s", f.Offset/int64(f.Size), prose.Count(f.ObjectSize/f.Size, noun(accessedType(in), f.Size)), x.index(id))
		}
	case failure.NullPointer:
		return fmt.Sprintf("the pointer is null, and the access is at byte %d of what it should point to", f.Offset)
	case failure.Misaligned:
		return fmt.Sprintf("the address is %s past a multiple of %d%s", prose.Count(f.Address%f.Align, "byte"), f.Align, x.index(id))
	case failure.DataRace:
		return fmt.Sprintf("thread %v writes %s, %s", f.Thread, x.element(in, access.Write), x.turn(id))
	case failure.Divergence:
		return fmt.Sprintf("thread %v waits here, %s", f.Thread, x.turn(id))
	case failure.Hang:
		return "the thread's state repeats, so the loop cannot end"
	case failure.Uninitialized:
		if access.Read.Size > 0 && len(x.slice.Undefined) > 0 {
			use := x.trace.Event(x.slice.Undefined[len(x.slice.Undefined)-1]).Instr
			return fmt.Sprintf("nothing has written %s, and its value reaches the %s at %s", x.element(in, access.Read), use.Mnemonic(), prose.Place(use.Location()))
		}
	case failure.WrongResult:
		if in.Op != ir.Store && in.Pointer() != nil {
			return fmt.Sprintf("thread %v of block %v is the last to update %s, so the fault may be in any thread that does", f.Thread, f.Block, x.element(in, access.Write))
		} else if in.Op == ir.Store {
			return fmt.Sprintf("thread %v of block %v sets %s to %s", f.Thread, f.Block, x.element(in, access.Write), x.operand(id, 0, false))
		}
	case failure.Poison:
		return "this " + prose.Code(in.Mnemonic()) + " uses the result of an overflow, which the compiler assumes cannot happen"
	case failure.NotFinite, failure.IndexWrap:
		return "this " + prose.Code(in.Mnemonic()) + " gives " + x.result(id)
	case failure.DivisionByZero:
		return fmt.Sprintf("%s is divided by %s", x.operand(id, 0, false), x.operand(id, 1, false))
	}
	if f.Access != "" {
		return "the address is " + cmp.Or(x.pointer(emulator.Value{Object: f.Object, Bits: uint64(f.Offset)}), fmt.Sprintf("%#x", f.Address)) + x.index(id)
	}
	if guard := x.slice.Control(id); guard.IsEvent() && x.condition(guard) != "" {
		return "it is reached because " + x.condition(guard)
	}
	return "it is reached whatever the input"
}

// turn words which execution of its instruction an event is.
func (x *explainer) turn(id trace.ID) string {
	e, earlier := x.trace.Event(id), 0
	for _, other := range e.Thread.Events {
		if other < id && x.trace.Event(other).Instr == e.Instr {
			earlier++
		}
	}
	return fmt.Sprintf("the %s time that it gets here, after %s", humanize.Ordinal(earlier+1), prose.Count(uint64(e.Interval), "barrier"))
}
