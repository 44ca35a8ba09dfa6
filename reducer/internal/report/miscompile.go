package report

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/miscompile"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

// SetMiscompile describes a failure that a launch has only after a pipeline.
// The pass and the value may be unknown.
func (r *Report) SetMiscompile(f *failure.Failure, pass string, value *miscompile.WrongValue) {
	effect := fmt.Sprintf("%s gets wrong contents", objectOf(f))
	if f.Kind != failure.WrongResult {
		effect = prose.Place(f.Location()) + " " + deed(f)
	}
	culprit := "The command"
	if pass != "" {
		culprit = prose.Code(pass)
	}
	r.Failure = &Failure{
		Kind: string(failure.WrongResult), Pass: pass, Buffer: f.ObjectName,
		Signature: "wrong-result after " + cmp.Or(pass, "the command"),
		Title:     fmt.Sprintf("%s miscompiles the kernel, so that %s", culprit, effect),
	}
	if value == nil || value.At.Line == 0 {
		return
	}
	at := value.At
	r.Failure.Site = Site{File: at.File, Line: at.Line, Column: at.Column, Function: gpu.SourceName(at.Function)}
	r.Failure.Signature += fmt.Sprintf(" in %s at %s:%d", r.Failure.Function, path.Base(at.File), at.Line)
	r.Failure.Title = fmt.Sprintf("%s miscompiles %s, so that %s", culprit, prose.Place(at), effect)
	text := "the first wrong value is that of this " + prose.Code(value.Operation)
	if len(value.Got) > 0 {
		text += fmt.Sprintf(": it gives %s where the input gives %s", strings.Join(value.Got, ", "), strings.Join(value.Want, ", "))
	}
	r.Hints = []Hint{{Role: "site", File: at.File, Line: at.Line, Text: text}}
}
