// Package trial takes one launch of a recorded program to its verdict in the emulator.
package trial

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"runtime"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/explain"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/history"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/journal"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/keeper"
)

// A Trial is one launch on its way to a verdict.
type Trial struct {
	Keeper   *keeper.Keeper
	Journal  *journal.Journal
	Entry    *keeper.Entry
	Op       *journal.Op
	Snapshot *launch.Launch
	// Ordinal counts the launches of this kernel, from 1.
	Ordinal int
	// Device may be nil.
	Device Device

	paths keeper.Paths // found at the first finding, as that reads all of the module's metadata
}

// A Device knows more than a snapshot says.
type Device interface {
	// Place returns the form of a snapshot that is to run.
	Place(*launch.Launch) *launch.Launch
	// Complete returns a snapshot with the memory that a failure lies in, or nil if none is missing.
	Complete(*launch.Launch, *failure.Failure) *launch.Launch
	// Doubt says why a result need not be a real device's, or returns nil.
	Doubt(*launch.Launch, *emulator.Result) error
}

// Judge runs the launch and reports its findings. With KeepGoing it runs it again
// without each failure. The result, and what is printed, are those of the last run.
func (t *Trial) Judge(ctx context.Context, output io.Writer) (placed *launch.Launch, result *emulator.Result, err error) {
	var printed bytes.Buffer
	for round := 0; ; round++ {
		placed, result, err = t.runOnDevice(ctx, &printed)
		if err != nil {
			break
		}
		t.report(ctx, placed, result)
		f := result.Failure()
		if f == nil || !t.Keeper.KeepGoing || round == t.Keeper.MostFindings() || f.IsIgnored(t.Snapshot.Ignore) {
			break
		}
		t.Snapshot = new(*t.Snapshot)
		t.Snapshot.Ignore = append(slices.Clip(t.Snapshot.Ignore), t.Keeper.RuleFor(t.finding(ctx, t.Snapshot, f)))
	}
	_, errPrinting := printed.WriteTo(output)
	return placed, result, cmp.Or(err, errPrinting)
}

func (t *Trial) runOnDevice(ctx context.Context, printed *bytes.Buffer) (*launch.Launch, *emulator.Result, error) {
	if t.Device == nil {
		return t.run(ctx, t.Snapshot, printed)
	}
	placed, result, err := t.run(ctx, t.Device.Place(t.Snapshot), printed)
	for err == nil {
		whole := t.Device.Complete(t.Snapshot, result.Failure())
		if whole == nil {
			break
		}
		t.Snapshot = whole
		placed, result, err = t.run(ctx, t.Device.Place(whole), printed)
	}
	if err != nil {
		return nil, nil, err
	}
	return placed, result, t.Device.Doubt(t.Snapshot, result)
}

func (t *Trial) run(ctx context.Context, l *launch.Launch, printed *bytes.Buffer) (*launch.Launch, *emulator.Result, error) {
	const launchesExplored = 4 // of one kernel
	printed.Reset()
	opts := emulator.Options{Jobs: runtime.GOMAXPROCS(0), Output: printed, Suspects: true, Progress: t.Keeper.ProgressOf(t.Entry)}
	if t.Ordinal <= launchesExplored {
		return emulator.RunSchedules(ctx, l, opts)
	}
	result, err := emulator.Run(ctx, l, opts)
	return l, result, err
}

func (t *Trial) report(ctx context.Context, placed *launch.Launch, result *emulator.Result) {
	for _, f := range result.Suspects {
		l := new(*t.Snapshot)
		l.Strict, l.Schedule = true, f.Schedule
		for _, other := range result.Suspects { // so that the case fails at this one
			if !f.IsIgnored([]launch.Rule{other.Rule()}) {
				l.Ignore = append(slices.Clip(l.Ignore), other.Rule())
			}
		}
		t.Keeper.Suspect(t.finding(ctx, l, f))
	}
	if f := result.Failure(); f != nil {
		l := new(*t.Snapshot)
		l.Schedule = placed.Schedule
		t.Keeper.Found(t.finding(ctx, l, f))
	}
}

func (t *Trial) finding(ctx context.Context, l *launch.Launch, f *failure.Failure) keeper.Finding {
	if t.paths == nil {
		t.paths = keeper.PathsOf(&cases.Case{Launch: l})
	}
	return keeper.Finding{Failure: f, Entry: t.Entry, Paths: t.paths, Callers: t.Op.Callers, Explain: func() (*cases.Case, explain.Explanation) {
		slice := history.SliceOf(ctx, l, f)
		h := t.Journal.HistoryOf(ctx, t.Op, l, f, slice)
		e := history.Explain(ctx, h, l, &emulator.Result{}, f, slice, keeper.SourcesOf(&cases.Case{Launch: l, History: h}))
		if len(h) == 1 && h[0].At.Line == 0 { // which says nothing
			h = nil
		}
		return &cases.Case{Launch: l, History: h}, e
	}}
}
