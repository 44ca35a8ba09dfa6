package history

import (
	"fmt"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/explain"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/source"
)

// The places between <<< and >>>.
const (
	gridPlace = iota
	blockPlace
	sharedPlace
)

var placeOfLimit = map[string]int{GridLimit: gridPlace, CooperativeLimit: gridPlace, BlockLimit: blockPlace, BoundsLimit: blockPlace, SharedLimit: sharedPlace}

// addHost adds the host's lines that made the failure's memory and its launch.
func (x *explainer) addHost(e *explain.Explanation, f *failure.Failure) {
	last := x.history.Last()
	configuration, arguments := x.sources.File(last.At.File).Launch(last.At.Line)
	switch {
	case last.Request != nil:
		e.Host = append(e.Host, x.definition(configuration, placeOfLimit[f.Limit], "which the launch is given")...)
	case x.launch == nil:
	case f.Kind == failure.OutOfBounds && f.Object.Storage == failure.Shared && f.ObjectSize == x.launch.SharedBytes:
		e.Host = append(e.Host, x.definition(configuration, sharedPlace, "which gives the launch its "+prose.Count(f.ObjectSize, "byte")+" of shared memory")...)
	case f.Kind == failure.UseAfterFree, f.Kind == failure.HostPointer:
		isItsArgument := func(arg launch.Arg) bool { return arg.Buffer == f.Object.Symbol }
		if len(arguments) == len(x.launch.Args) {
			e.Host = append(e.Host, x.definition(arguments, slices.IndexFunc(x.launch.Args, isItsArgument), "the pointer that the launch is given")...)
		}
	}
	if f.Object.Storage == failure.Buffer && f.Kind != failure.Leak {
		x.addLife(e, f)
	}
	for i := range x.history {
		switch s := &x.history[i]; {
		case s.At.Line == 0, s.Request != nil:
		case s.Action == launch.Wait:
			e.Host = append(e.Host, explain.Hint{Role: explain.Cause, At: s.At.Location(), Text: "this is the stream's last wait, and its event was not recorded behind that work"})
		case s.Action == launch.Run && s == last && f.InTriton():
			e.Context = append(e.Context, explain.Hint{Role: explain.Other, At: s.At.Location(), Text: fmt.Sprintf("%s is made here, with %s", nameOf(s), prose.Count(x.launch.Grid.Count(), "program"))})
		case s.Action == launch.Run && s == last && f.InOpenMP():
			text := fmt.Sprintf("the region runs with %s of %s", prose.Count(x.launch.Grid.Count(), "team"), prose.Count(x.launch.Block.Count(), "thread"))
			e.Context = append(e.Context, explain.Hint{Role: explain.Other, At: s.At.Location(), Text: text})
		case s.Action == launch.Run && s == last && x.launch != nil:
			text := fmt.Sprintf("%s is made here, with %s of %s", nameOf(s), prose.Count(x.launch.Grid.Count(), "block"), prose.Count(x.launch.Block.Count(), "thread"))
			e.Context = append(e.Context, explain.Hint{Role: explain.Other, At: s.At.Location(), Text: text})
		case s.Action == launch.Run && (s.Unordered || s == last):
			e.Context = append(e.Context, explain.Hint{Role: explain.Other, At: s.At.Location(), Text: nameOf(s) + " is made here"})
		}
	}
}

// definition returns the last line before the launch that sets one of its expressions, if that is a name.
func (x *explainer) definition(expressions []source.Phrase, place int, role string) []explain.Hint {
	at := x.history.Last().At
	if place < 0 || place >= len(expressions) {
		return nil
	}
	var hints []explain.Hint
	for _, v := range x.sources.File(at.File).Reaching(expressions[place].Name(), at.Line) {
		hints = append(hints, explain.Hint{Role: explain.Cause, At: ir.Location{File: at.File, Line: v.Line}, Text: fmt.Sprintf("this sets %s, %s", prose.Code(v.Name), role)})
	}
	return hints
}

func (x *explainer) addLife(e *explain.Explanation, f *failure.Failure) {
	name := prose.Code(f.ObjectName)
	if freed := x.history.Find(launch.Free, f.Object.Symbol); freed != nil && freed.At.Line != 0 {
		hint := explain.Hint{Role: explain.Cause, At: freed.At.Location(), Text: fmt.Sprintf("%s was freed by this %s", name, prose.Code(freed.Call))}
		e.Host = slices.Insert(e.Host, 0, hint)
	}
	made := x.history.Find(launch.Allocate, f.Object.Symbol)
	if made == nil || made.At.Line == 0 {
		return
	}
	if made.Variable != "" && made.Variable != f.ObjectName {
		name += ", the host's " + prose.Code(made.Variable) + ","
	}
	hint := explain.Hint{Role: explain.Cause, At: made.At.Location(), Text: fmt.Sprintf("%s has %s from this %s", name, prose.Count(made.To.Size, "byte"), prose.Code(made.Call))}
	switch {
	case f.Kind == failure.Uninitialized:
		hint.Text += ", which does not clear them"
		e.Host = append(e.Host, hint)
	case f.Kind == failure.OutOfBounds && f.Offset >= 0, f.Kind == failure.BadCopy:
		e.Host = append(e.Host, hint)
	default:
		hint.Role = explain.Other
		e.Details = append(e.Details, hint)
	}
}
