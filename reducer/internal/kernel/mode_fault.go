package kernel

import (
	"context"
	"fmt"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/internal/look"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/explain"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/history"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/task"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace/cause"
)

// A fault is a failure that the emulator has seen.
type fault struct {
	Settings
	task    *task.Task
	history launch.History
	launch  *launch.Launch // the task's, with the schedule that fails
	run     *emulator.Result
	notes   []string

	// Shrink gives a wrong result its store, and any failure the slice of its block.
	failure *failure.Failure
	slice   *cause.Slice
}

func (s Settings) findFault(ctx context.Context, t *task.Task) (task.Bug, error) {
	bug, run, err := s.emulate(ctx, t)
	if err == nil && bug == nil {
		passInEmulator(t, run)
	}
	return bug, err
}

// emulate runs the original, unless it breaks a limit and so cannot be launched.
func (s Settings) emulate(ctx context.Context, t *task.Task) (task.Bug, *emulator.Result, error) {
	h, l, err := history.Feed(ctx, t.Case.History, t.Case.Launch, t.Jobs)
	if err != nil {
		return nil, nil, err
	}
	if broken := s.Limits.Broken(l); len(broken) > 0 {
		return &brokenLimit{s.Limits, t.Case, broken[0]}, nil, nil
	}
	l, run, err := emulator.RunSchedules(ctx, l, emulator.Options{
		Jobs: t.Jobs, Census: true, VerdictOnly: t.Case.Command == nil, Tolerance: s.Tolerance,
		Progress: func(done, total uint64) { t.Tell(task.Progress{Step: "replay", Blocks: done, TotalBlocks: total}) },
	})
	if err != nil {
		return nil, nil, err
	}
	if run.Failure() == nil {
		return nil, run, nil
	}
	found := &fault{Settings: s, task: t, launch: l, history: h, run: run, failure: run.Failure()}
	const affordableSteps = 1 << 20 // to watch every store, which a reduction does whatever it costs
	if found.failure.Kind == failure.WrongResult && !t.Reducing && run.Steps*l.Grid.Count() < affordableSteps {
		found.failure, _ = cause.FindWrongStore(ctx, l, found.failure) // without one it stays as it is
	}
	if note := explain.LineNote(found.failure); note != "" {
		found.notes = []string{note}
	}
	found.notes = append(found.notes, caveats(l, run)...)
	return found, run, nil
}

func passInEmulator(t *task.Task, run *emulator.Result) {
	note := "The emulator ran " + prose.Count(t.Case.Launch.Threads(), "thread") + " without a finding"
	if run.Compared == 0 {
		note += ". The case has no expected output, so the results were not checked."
	} else {
		note += ", and the expected output of " + prose.Count(uint64(run.Compared), "buffer") + " matches."
	}
	t.Pass(report.Emulator, append([]string{note}, caveats(t.Case.Launch, run)...)...)
}

// caveats say what a run has let pass, or cannot have seen.
func caveats(l *launch.Launch, run *emulator.Result) (notes []string) {
	if len(run.Notes) > 0 {
		notes = append(notes, fmt.Sprintf("LLVM's OpenMP runtime, or code that its optimiser wrote, has %s of its own, which the program cannot avoid. The first is at %s.",
			prose.Count(uint64(len(run.Notes)), "data race"), prose.Place(run.Notes[0].Location())))
	}
	if l.Schedule != 0 {
		notes = append(notes, fmt.Sprintf("Blocks and warps ran in another order than the usual one: that of %s.", prose.Code(fmt.Sprintf(`"schedule": %d`, l.Schedule))))
	}
	if l.Bounds == launch.InferredBounds {
		notes = append(notes, "The bounds are inferred: the recording does not say where each allocation ends, so an overrun from one into the next can go unseen.")
	}
	return notes
}

func (f *fault) Shrink(ctx context.Context) *task.Reduction {
	original := f.task.Case
	r := &reduction{fault: f, original: f.launch, best: f.launch}
	err := r.reduce(ctx)
	var notes []string
	if r.KeepCause && r.best.Module.InstrCount() > f.launch.Module.InstrCount() { // as thread ids are restored, or calls inlined
		site := new(*f)
		site.KeepCause = false
		r = &reduction{fault: site, original: f.launch, best: f.launch, runs: r.runs}
		err, notes = r.reduce(ctx), []string{"With its cause the kernel would be longer than it was, so only the failure is kept."}
	}
	reduced := original.WithLaunch(r.best)
	if h := r.shrinkHistory(ctx); h != nil {
		reduced.History, reduced.Sources = h, original.Sources
	}
	result := &task.Reduction{Case: reduced, Runs: report.Runs{Emulator: 1 + r.runs}, Skipped: r.skipped, Notes: notes, Stopped: ctx.Err() != nil}
	if err != nil && !result.Stopped {
		result.Notes = []string{notSmaller(err)}
	}
	return result
}

func notSmaller(err error) string {
	return "The case could not be made smaller: " + prose.Quote(err.Error(), 400)
}

func (f *fault) Describe(ctx context.Context, page *report.Page) error {
	page.ConfirmedOn = append(page.ConfirmedOn, report.Emulator)
	page.Notes = append(page.Notes, f.notes...)
	page.SetFailure(f.failure, nil)
	page.Picture = f.picture()
	defer func() { // the failure and its reduction are worth more than their hints
		if problem := recover(); problem != nil {
			page.Notef("Writing the hints crashed, which is a bug in gpu-reduce: %s", prose.Code(fmt.Sprint(problem)))
		}
	}()
	report.SetExplanation(page.Report, history.Explain(ctx, f.history, f.launch, f.run, f.failure, f.slice, f.task.Case.Sources))
	return nil
}

func (f *fault) picture() *look.Picture {
	l, first := f.launch, f.failure
	if first.Instr == nil {
		return nil
	}
	p := &look.Picture{Blocks: l.Grid.Count(), Block: l.Grid.Index(first.Block), Threads: l.Block.Count(), Bytes: first.ObjectSize, Offset: first.Offset, Size: first.Size}
	for _, other := range append([]*failure.Failure{first}, f.run.Failures...) {
		if other.Instr == first.Instr && other.Block == first.Block {
			p.Failing = append(p.Failing, l.Block.Index(other.Thread))
		}
	}
	if first.Kind == failure.DataRace && first.Other.Block == first.Block {
		p.Failing = append(p.Failing, l.Block.Index(first.Other.Thread))
	}
	slices.Sort(p.Failing)
	p.Failing = slices.Compact(p.Failing)
	return p
}
