package kernel

import (
	"bytes"
	"context"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/history"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/task"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace/cause"
)

// shrinkHistory returns the history of a reduced launch. An earlier launch stays if the
// failure still starts from a value of its, and is reduced as if that were a wrong result.
func (r *reduction) shrinkHistory(ctx context.Context) launch.History {
	if len(r.history) == 0 {
		return nil
	}
	h := slices.Clone(r.history)
	var slice *cause.Slice
	if run, err := emulator.Run(ctx, r.best, emulator.Options{}); err == nil && run.Failure() != nil {
		slice = history.SliceOf(ctx, r.best, run.Failure())
	}
	r.shrinkGivers(ctx, h, h.Last(), slice)
	return h.Keeping(func(s *launch.Step) bool {
		return (s.Action == launch.Allocate || s.Action == launch.Free) && s.To != nil && s.To.Buffer == r.failure.Object.Symbol
	})
}

// shrinkGivers drops the takes of a step that its slice no longer starts from, and reduces the launches of the others.
func (r *reduction) shrinkGivers(ctx context.Context, h launch.History, s *launch.Step, slice *cause.Slice) {
	inputs := history.Inputs(slice)
	s.Takes = slices.DeleteFunc(slices.Clone(s.Takes), func(take launch.Take) bool {
		return !slices.ContainsFunc(inputs, func(in launch.Span) bool { return in.Buffer == take.Buffer && in.Within(take.Range) == take.Range })
	})
	for i := range s.Takes {
		take := &s.Takes[i]
		if take.Source == nil {
			continue
		}
		value := slice.Trace.Launch.Buffer(take.Buffer).Data.Read(take.Offset, take.Size)
		skipCarriers(h, take, value)
		if take.Source == nil || isSharedGiver(h, take) {
			continue
		}
		giver := &h[take.Step]
		giver.Launch = r.stillGiving(ctx, giver.Launch, *take.Source, value)
		var stored *cause.Slice
		if store := history.LastStore(ctx, giver.Launch, *take.Source); store != nil {
			stored = history.SliceOf(ctx, giver.Launch, store)
		}
		r.shrinkGivers(ctx, h, giver, stored)
	}
}

// isSharedGiver reports whether a launch gives another value too, which reducing it for one would lose.
func isSharedGiver(h launch.History, take *launch.Take) bool {
	return slices.ContainsFunc(h, func(s launch.Step) bool {
		return slices.ContainsFunc(s.Takes, func(other launch.Take) bool {
			return other.Step == take.Step && other.Source != nil && *other.Source != *take.Source
		})
	})
}

// skipCarriers takes a value from further back for as long as its giver has only handed it on.
func skipCarriers(h launch.History, take *launch.Take, value []byte) {
	for take.Source != nil && len(h[take.Step].Takes) > 0 {
		giver := h[take.Step]
		nearest := giver.Takes[0]
		if !bytes.Equal(giver.Launch.Buffer(nearest.Buffer).Data.Read(nearest.Offset, nearest.Size), value) {
			return
		}
		take.Step, take.Source = nearest.Step, nearest.Source
	}
}

// stillGiving returns the smallest launch that is seen to leave a value in a span.
func (r *reduction) stillGiving(ctx context.Context, l *launch.Launch, span launch.Span, value []byte) *launch.Launch {
	object := failure.BufferNamed(span.Buffer)
	opts := emulator.Options{Jobs: r.task.Jobs, Suspects: true}
	gives := func(l *launch.Launch) *emulator.Result {
		r.runs++
		run, err := emulator.Run(ctx, l, opts)
		if err != nil || run.Failure() != nil || l.Buffer(span.Buffer).Data.Size() < span.End() || !bytes.Equal(run.Contents(object).Read(span.Offset, span.Size), value) {
			return nil
		}
		return run
	}
	run := gives(l)
	if run == nil {
		return l
	}
	quiet := &task.Task{Options: task.Options{Jobs: r.task.Jobs, Progress: r.task.Progress}, Case: r.task.Case}
	marked := faultOfValue(r.Settings, quiet, l, run, span)
	earlier := &reduction{fault: marked, original: marked.launch, best: marked.launch}
	err := earlier.reduce(ctx)
	r.runs, r.skipped = r.runs+earlier.runs, append(r.skipped, earlier.skipped...)
	best := new(*earlier.best)
	best.Buffers = launch.WithoutExpect(best.Buffers)
	if err != nil || gives(best) == nil {
		return l
	}
	return best
}

func rulesOf(findings []*failure.Failure, kind failure.Kind) (rules []launch.Rule) {
	for _, f := range findings {
		if f.Kind == kind {
			rules = append(rules, f.Rule())
		}
	}
	return rules
}
