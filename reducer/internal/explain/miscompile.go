package explain

import (
	"fmt"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
)

// A WrongValue is the earliest value on the way to a failure that the input did not compute.
type WrongValue struct {
	At ir.Location
	// SeenAt is the first load, comparison, call or store from there on. Signatures have this place.
	SeenAt ir.Location
	// Instruction is the text of the operation, for a module that has no source lines.
	Instruction string
	Operation   string
	Thread      trace.Place
	// Got and Want are what the operation gave there, after and before the pipeline.
	Got, Want []string
}

// HasLine reports whether the value was found, with its place in the source.
func (v *WrongValue) HasLine() bool { return v != nil && v.At.Line != 0 }

// Hint says what the value is, and what it should be.
func (v *WrongValue) Hint() Hint {
	return Hint{Site, v.At, "the first wrong value is that of this " + prose.Code(v.Operation) + v.difference()}
}

// Note takes the place of Hint where there is no line to point at.
func (v *WrongValue) Note() string {
	return "The first wrong value is that of " + prose.Quote(v.Instruction, 200) + v.difference() + "."
}

func (v *WrongValue) difference() string {
	if len(v.Got) == 0 {
		return ""
	}
	return fmt.Sprintf(": it gives %s where the input gives %s", strings.Join(v.Got, ", "), strings.Join(v.Want, ", "))
}

// MiscompileTitle is Title for a failure that a launch has only after a pass, which may be unknown.
func MiscompileTitle(f *failure.Failure, pass string, value *WrongValue) string {
	culprit, victim, effect := "The command", "the kernel", objectOf(f)+" gets wrong contents"
	if pass != "" {
		culprit = prose.Code(pass)
	}
	if value.HasLine() {
		victim = prose.Place(value.At)
	}
	if f.Kind != failure.WrongResult {
		effect = prose.Place(f.Location()) + " " + deed(f)
	}
	return fmt.Sprintf("%s miscompiles %s, so that %s", culprit, victim, effect)
}
