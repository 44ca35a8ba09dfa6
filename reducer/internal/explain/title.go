package explain

import (
	"fmt"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

// Title is the one sentence that a maintainer can act on.
func Title(f *failure.Failure) string {
	if f.OnHost {
		return prose.Place(f.Place()) + " " + f.Message
	}
	if f.Kind == failure.LaunchLimit {
		return fmt.Sprintf("%s cannot be launched: it %s", prose.Code(gpu.SourceName(f.Location().Function)), f.Message)
	}
	if f.Kind == failure.WrongResult {
		text := fmt.Sprintf("%s is wrong from byte %s on: %s", objectOf(f), prose.Number(uint64(f.Offset)), prose.Code(f.Message))
		if f.View != nil {
			text = inside(f) + " is " + f.Message
		}
		if f.Instr != nil {
			text += fmt.Sprintf(", as written by %s %s", prose.Place(f.Place()), Who(f))
		}
		return text
	}
	return fmt.Sprintf("%s %s, %s", prose.Place(f.Place()), deed(f), Who(f))
}

// Who says where in its launch a failure is.
func Who(f *failure.Failure) string {
	if f.InTriton() {
		return fmt.Sprintf("with `program_id` %v", f.Program())
	}
	if f.InOpenMP() {
		return fmt.Sprintf("in team %v, thread %v", f.Block, f.Thread)
	}
	return fmt.Sprintf("in block %v, thread %v", f.Block, f.Thread)
}

func deed(f *failure.Failure) string {
	access := fmt.Sprintf("%ss %s", f.Access, prose.Count(f.Size, "byte"))
	switch f.Kind {
	case failure.OutOfBounds:
		if f.View != nil {
			return fmt.Sprintf("%ss %s", f.Access, outsideView(f))
		}
		return access + outside(f)
	case failure.NullPointer:
		if f.Access == "" {
			return "calls through a null pointer"
		}
		return fmt.Sprintf("%s through a null pointer, at address %d", access, f.Offset)
	case failure.Misaligned:
		return fmt.Sprintf("%s at %s, which is not aligned to %d", access, inside(f), f.Align)
	case failure.UseAfterReturn:
		if f.Object.Storage == failure.NoStorage {
			return access + " of the stack, where only a function that has returned had its variables"
		}
		return fmt.Sprintf("%s of %s after its function has returned", access, objectOf(f))
	case failure.UseAfterFree:
		return fmt.Sprintf("%s at %s after it was freed", access, inside(f))
	case failure.HostPointer:
		return access + " through a pointer to the host's memory, which a kernel cannot reach"
	case failure.ReadOnly:
		return fmt.Sprintf("%s at %s, which is constant", access, inside(f))
	case failure.LocalAtomic:
		return fmt.Sprintf("updates %s atomically, which a GPU cannot do on the stack", objectOf(f))
	case failure.BadMask:
		return fmt.Sprintf("calls a warp operation with the mask %s, which leaves out its own lane", f.Message)
	case failure.StackOverflow:
		return fmt.Sprintf("recurses past the %s of stack that `cudaLimitStackSize` gives a thread", prose.Count(f.ObjectSize, "byte"))
	case failure.NotFinite:
		return fmt.Sprintf("makes %s of %s", map[failure.Doubt]string{failure.NaN: "a NaN", failure.Infinity: "an infinity"}[f.Doubt], f.Message)
	case failure.IndexWrap:
		return fmt.Sprintf("computes %s in 32 bits, where it wraps, and makes an offset of it", f.Message)
	case failure.DoubleFree:
		return "frees " + objectOf(f) + " a second time"
	case failure.InvalidFree:
		return "frees a pointer that malloc did not return"
	case failure.Poison:
		return "uses the result of an overflow"
	case failure.Uncoalesced, failure.BankConflict:
		return fmt.Sprintf("%ss %s so that %s", f.Access, objectOf(f), f.Message)
	case failure.Trap:
		return "traps"
	case failure.Assert:
		if f.Message == "" {
			return "fails an assertion"
		}
		return "fails the assertion " + prose.Code(f.Message)
	case failure.Unreachable:
		return "reaches code that is marked unreachable"
	case failure.DivisionByZero:
		return "divides by zero"
	case failure.Uninitialized:
		if f.Access == "" {
			return "depends on an undefined value"
		}
		return fmt.Sprintf("reads %s, which nothing has written", inside(f))
	case failure.DataRace:
		return fmt.Sprintf("writes %s in a race with a %s at %s%s", inside(f), f.Other.Access, prose.Place(f.Other.Place()), raceRemark(f))
	case failure.Divergence:
		if f.Doubt == failure.Ended {
			return fmt.Sprintf("waits at a barrier that thread %v, which was at the one before, ends without reaching", f.Other.Thread)
		}
		if f.Other == nil || f.Other.Instr == nil {
			return "waits at a barrier that other threads never reach"
		}
		return "waits at a barrier while other threads wait at " + prose.Place(f.Other.Place())
	case failure.Hang:
		return "never finishes"
	}
	if f.Access != "" {
		return fmt.Sprintf("%s at %s (%s)", access, inside(f), f.Kind)
	}
	return "fails (" + string(f.Kind) + ")"
}

var raceRemarks = map[failure.Doubt]string{
	failure.SameValue:    " (both write the same value)",
	failure.Peek:         " (which an atomic then checks again)",
	failure.Volatile:     " (`volatile` orders nothing)",
	failure.OnlyShuffled: " (a shuffle or a vote is no `__syncwarp`)",
	failure.NotAcquired:  " (no fence follows the flag or the lock)",
}

func raceRemark(f *failure.Failure) string {
	if f.OutOfScope {
		return " (an atomic such as `atomicAdd_block` holds only within its block)"
	}
	return raceRemarks[f.Doubt]
}

func objectOf(f *failure.Failure) string {
	switch {
	case f.ObjectName != "":
		return prose.Code(f.ObjectName)
	case f.Object.Storage == failure.Parameter:
		return "a struct argument"
	case f.Object.Storage == failure.Heap:
		return "a block from malloc"
	case f.Object.Storage == failure.Private:
		return "a local variable"
	}
	return "an unnamed object"
}

func inside(f *failure.Failure) string {
	if f.View != nil {
		return prose.Code(f.View.Subscript(f.Offset))
	}
	return fmt.Sprintf("byte %s of %s", prose.Number(uint64(f.Offset)), objectOf(f))
}

func outside(f *failure.Failure) string {
	object := fmt.Sprintf("%s (%s)", objectOf(f), prose.Count(f.ObjectSize, "byte"))
	switch offset := uint64(f.Offset); {
	case f.Object.Storage == failure.NoStorage:
		return fmt.Sprintf(" at address %#x, which is in no buffer", f.Address)
	case f.Offset < 0 && -offset == f.Size:
		return " just before the start of " + object
	case f.Offset < 0:
		return fmt.Sprintf(", %s before the start of %s", prose.Count(-offset, "byte"), object)
	case offset == f.ObjectSize:
		return " just past the end of " + object
	case offset < f.ObjectSize:
		return fmt.Sprintf(" at byte %s, across the end of %s", prose.Number(offset), object)
	}
	return fmt.Sprintf(", %s past the end of %s", prose.Count(uint64(f.Offset)-f.ObjectSize, "byte"), object)
}

// outsideView words the first element that is out of bounds, against the tensor's extent.
func outsideView(f *failure.Failure) string {
	v, offset := f.View, f.Offset
	if offset >= 0 {
		offset = max(offset, int64(f.ObjectSize))
	}
	element, index := prose.Code(v.Subscript(offset)), v.Index(v.Element(offset))
	switch {
	case offset < 0:
		return element + ", before the start of its storage"
	case len(v.Shape) == 0:
		return element + " of " + prose.Count(uint64(max(v.Element(int64(f.ObjectSize)), 0)), "element")
	case len(index) == 1:
		return element + " of " + prose.Count(v.Shape[0], "element")
	case len(index) == 2 && index[0] >= v.Shape[0]:
		return element + " of " + prose.Count(v.Shape[0], "row")
	case len(index) == 2 && index[1] >= v.Shape[1]:
		return element + " of " + prose.Count(v.Shape[1], "column")
	}
	return fmt.Sprintf("%s, past the storage of a tensor of shape %s", element, strings.ReplaceAll(fmt.Sprint(v.Shape), " ", ", "))
}

// SymptomTitle is Title for a failure that was seen from outside, on the named back end.
func SymptomTitle(on string, s failure.Symptom) string {
	if s.Kind == failure.Property {
		return "The command prints " + prose.Code(s.Message)
	}
	return fmt.Sprintf("The launch fails on %s with %s", prose.Code(on), prose.Code(s.Message))
}

// LineNote says why a failure's line is missing or approximate, or returns "".
func LineNote(f *failure.Failure) string {
	switch {
	case f.Nearby:
		return "The optimiser left the failing instruction without a line; this is the nearest that its operands or users have."
	case f.Instr != nil && f.Location().Line == 0:
		return "The module has no line for the failure. Compile with `-g` or `-gline-tables-only` to get hints in source terms."
	}
	return ""
}
