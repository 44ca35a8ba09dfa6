package history

import (
	"context"
	"fmt"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/explain"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/source"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace/cause"
)

type explainer struct {
	history launch.History
	launch  *launch.Launch // the last, or nil
	sources source.Set
}

// ExplainMisuse explains a failure of the host's calls.
func ExplainMisuse(h launch.History, f *failure.Failure, texts source.Texts) (e explain.Explanation) {
	x := &explainer{history: h, sources: source.NewSet(texts)}
	if !x.addMapping(context.Background(), &e, f) { // which runs nothing without a launch
		x.addHost(&e, f)
	}
	return e
}

// Explain is explain.Explain, with what a history adds: where the failure's memory
// was allocated and freed, and where the values came from that led to it.
func Explain(ctx context.Context, h launch.History, l *launch.Launch, run *emulator.Result, f *failure.Failure, slice *cause.Slice, texts source.Texts) explain.Explanation {
	x := &explainer{h, l, source.NewSet(texts)}
	e := explain.Explain(l, run, f, slice, x.sources)
	if len(h) == 0 {
		return e
	}
	if !x.addMapping(ctx, &e, f) {
		x.addHost(&e, f)
	}
	var causes []launch.Span
	if slice != nil {
		causes = Inputs(slice.Core(f.Kind))
	}
	for _, take := range h.Last().Takes {
		hints := x.origins(ctx, l, take)
		isCause := slice == nil || slices.ContainsFunc(causes, func(s launch.Span) bool { return s.Buffer == take.Buffer })
		if isCause && (len(e.Origins) == 0 || take.Source != nil) {
			e.Origins = append(e.Origins, hints...)
		} else {
			e.Details = append(e.Details, hints...)
		}
	}
	return e
}

// origins says who gave a launch some bytes, and how an earlier launch came by them.
func (x *explainer) origins(ctx context.Context, taker *launch.Launch, take launch.Take) (hints []explain.Hint) {
	const mostSteps = 2 // of one launch
	giver := &x.history[take.Step]
	what := explain.Element(taker, x.sources, launch.Span{Buffer: take.Buffer, Range: take.Range})
	hint := explain.Hint{Role: explain.Cause, At: giver.At.Location(), Text: fmt.Sprintf("%s was written by %s", what, nameOf(giver))}
	if giver.Action == launch.Copy && giver.From == nil {
		hint.Text = fmt.Sprintf("%s came from the host, by this %s", what, nameOf(giver))
	}
	var store *failure.Failure
	if take.Source != nil {
		store = LastStore(ctx, giver.Launch, *take.Source)
	}
	if store == nil {
		return []explain.Hint{hint}
	}
	hint.At = store.Place()
	steps := explain.Explain(giver.Launch, &emulator.Result{}, store, SliceOf(ctx, giver.Launch, store), x.sources).Steps
	hints = append([]explain.Hint{hint}, steps[:min(len(steps), mostSteps)]...)
	for _, earlier := range giver.Takes {
		hints = append(hints, x.origins(ctx, giver.Launch, earlier)...)
	}
	return hints
}
