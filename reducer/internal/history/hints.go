package history

import (
	"context"
	"fmt"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/explain"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

// Hints returns what a history adds to a failure: where its memory was allocated
// and freed, and where the values came from that led to it.
func Hints(ctx context.Context, h launch.History, f *failure.Failure) (hints []explain.Hint) {
	if len(h) == 0 {
		return nil
	}
	if f.Object.Storage == failure.Buffer && f.Kind != failure.Leak {
		hints = lifeHints(h, f)
	}
	hints = append(hints, takeHints(ctx, h, h.Last())...)
	for i := range h {
		if s := &h[i]; s.Action == launch.Run && s.At.Line != 0 && s.Request == nil && (s.Unordered || s == h.Last()) {
			hints = append(hints, explain.Hint{Role: explain.Other, At: s.At.Location(), Text: nameOf(s) + " is made here"})
		}
	}
	return hints
}

func lifeHints(h launch.History, f *failure.Failure) (hints []explain.Hint) {
	name := prose.Code(f.Object.Symbol)
	if freed := h.Find(launch.Free, f.Object.Symbol); freed != nil && freed.At.Line != 0 {
		hints = append(hints, explain.Hint{Role: explain.Cause, At: freed.At.Location(), Text: fmt.Sprintf("%s frees %s here", prose.Code(freed.Call), name)})
	}
	made := h.Find(launch.Allocate, f.Object.Symbol)
	if made == nil || made.At.Line == 0 {
		return hints
	}
	if made.Variable != "" && made.Variable != f.Object.Symbol {
		name += ", the host's " + prose.Code(made.Variable) + ","
	}
	hint := explain.Hint{Role: explain.Other, At: made.At.Location(), Text: fmt.Sprintf("%s has %s from this %s", name, prose.Count(made.To.Size, "byte"), prose.Code(made.Call))}
	switch {
	case f.Kind == failure.Uninitialized:
		hint.Role, hint.Text = explain.Cause, hint.Text+", which does not clear them"
	case f.Kind == failure.OutOfBounds && f.Offset >= 0, f.Kind == failure.BadCopy:
		hint.Role = explain.Cause
	}
	return append(hints, hint)
}

func takeHints(ctx context.Context, h launch.History, s *launch.Step) (hints []explain.Hint) {
	for _, take := range s.Takes {
		giver := &h[take.Step]
		what := fmt.Sprintf("byte %s of %s", prose.Number(take.Offset), prose.Code(take.Buffer))
		if s != h.Last() {
			what += " in " + nameOf(s)
		}
		hint := explain.Hint{Role: explain.Cause, At: giver.At.Location(), Text: fmt.Sprintf("%s was written by %s", what, nameOf(giver))}
		if giver.Action == launch.Copy && giver.From == nil {
			hint.Text = fmt.Sprintf("%s came from the host, by this %s", what, nameOf(giver))
		}
		var store *failure.Failure
		if take.Source != nil {
			store = LastStore(ctx, giver.Launch, *take.Source)
		}
		if store == nil {
			hints = append(hints, hint)
			continue
		}
		hint.At = store.Place()
		hints = slices.Concat(hints, []explain.Hint{hint}, storeHints(ctx, giver.Launch, store), takeHints(ctx, h, giver))
	}
	return hints
}

// storeHints says how an earlier launch came by a value.
func storeHints(ctx context.Context, l *launch.Launch, store *failure.Failure) []explain.Hint {
	const most = 5
	slice := SliceOf(ctx, l, store)
	if slice == nil {
		return nil
	}
	hints := slices.DeleteFunc(explain.Explain(l, &emulator.Result{}, store, slice), func(h explain.Hint) bool { return h.Role == explain.Other })
	for i := range hints {
		hints[i].Role = explain.Cause
	}
	return hints[:min(len(hints), most)]
}
