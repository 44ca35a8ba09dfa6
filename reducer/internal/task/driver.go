package task

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
)

// A Driver runs cases, each in the first mode that applies to it. One always must.
type Driver struct {
	Options
	Modes []Mode
}

// Replay finds a case's bug and describes it.
func (d Driver) Replay(ctx context.Context, c *cases.Case) Result {
	return d.run(ctx, &Task{Case: c})
}

// Reduce finds a case's bug, shrinks it and describes it.
func (d Driver) Reduce(ctx context.Context, c *cases.Case) Result {
	return d.run(ctx, &Task{Case: c, Reducing: true})
}

// Resume reduces a checkpoint of c, and reports on c. If the checkpoint does not
// have c's failure, the reduction starts over.
func (d Driver) Resume(ctx context.Context, c, checkpoint *cases.Case) (result Result) {
	defer result.timeSince(time.Now())
	original, searching := d.untilSearch(ctx, c)
	if !searching || original.Reduced == nil {
		return original
	}
	resumed := d.Reduce(ctx, checkpoint)
	page := &resumed.Page
	if resumed.Reduced == nil || page.Failure.Signature != original.Page.Failure.Signature {
		if ctx.Err() != nil {
			return original
		}
		return d.Reduce(ctx, c)
	}
	page.Failure, page.Before, page.Sources = original.Page.Failure, original.Page.Before, c.Sources
	if slices.Contains(page.ConfirmedOn, report.Emulator) { // other hints are about what remains
		page.Hints = original.Page.Hints
	}
	page.Notef("The search was resumed from a checkpoint. The time and the runs are those since then.")
	return resumed
}

// untilSearch reduces only until the search begins, by when all is known about the original.
func (d Driver) untilSearch(ctx context.Context, c *cases.Case) (result Result, searching bool) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	d.Progress = nil
	d.Checkpoint = func(func() (*cases.Case, error)) {
		searching = true
		stop()
	}
	result = d.Reduce(ctx, c)
	return result, searching
}

func (d Driver) run(ctx context.Context, t *Task) (result Result) {
	defer result.timeSince(time.Now())
	t.Options, t.Runner = d.Options, &tool.Runner{Resolve: d.Resolve}
	t.Page = report.Page{Report: report.New(report.Pass), Sources: t.Case.Sources}
	mode := d.Modes[slices.IndexFunc(d.Modes, func(m Mode) bool { return m.Applies(t) })]
	if err := t.drive(ctx, mode); err != nil {
		t.Result = Result{Page: report.Page{Report: report.New(report.Unknown)}, Cause: err}
		t.Page.Reason = prose.Reason(err)
	}
	t.Page.Notes = append(t.Page.Notes, t.Case.Notes...)
	return t.Result
}

func (t *Task) drive(ctx context.Context, mode Mode) (err error) {
	defer func() {
		for _, cleanup := range t.cleanups {
			cleanup()
		}
		if problem := recover(); problem != nil { // which says nothing of the case
			err = fmt.Errorf("this is a bug in gpu-reduce: %v\n%s", problem, debug.Stack())
		}
	}()
	bug, err := mode.Find(ctx, t)
	if err != nil || bug == nil {
		return err
	}
	t.Page.Outcome = report.Fail
	if !t.Reducing {
		return bug.Describe(ctx, &t.Page)
	}
	reduction := bug.Shrink(ctx)
	// A reduction that was stopped still gets its report.
	if err := bug.Describe(context.WithoutCancel(ctx), &t.Page); err != nil {
		return err
	}
	t.record(reduction)
	if mode.Finish != nil {
		mode.Finish(ctx, t)
	}
	return nil
}

func (r *Result) timeSince(start time.Time) {
	r.Page.Seconds = time.Since(start).Round(time.Millisecond).Seconds()
}

// record adds to the report what is said of every reduction.
func (t *Task) record(r *Reduction) {
	page := &t.Page
	t.Reduced, t.Others = r.Case, r.Others
	page.Before, page.After = report.SizeOf(t.Case), report.SizeOf(r.Case)
	page.Runs, page.Stopped = &r.Runs, r.Stopped
	if r.Case.Launch == nil && r.Case.Command != nil {
		page.Command = r.Case.Command.String()
	}
	if r.Result.Runs > 0 {
		page.FailureRate = new(report.Rate(r.Result))
	}
	page.Notes = append(page.Notes, r.Notes...)
	if r.Stopped {
		page.Notef("The search was stopped early. This is the smallest case confirmed until then.")
	}
	for _, skipped := range r.Skipped {
		page.Notef("The pass %s crashed and was skipped, which is a bug in gpu-reduce: %s", prose.Code(skipped.Pass), prose.Code(skipped.Message))
	}
	if r.Original.Flaky() || r.Result.Flaky() {
		page.Notef("The failure is flaky: the original had it in %d of %d runs, and the result in %d of %d.",
			r.Original.Failed, r.Original.Runs, r.Result.Failed, r.Result.Runs)
	}
	if r.TakenBack > 0 {
		page.Notef("The search took back %s that failed too seldom.", prose.Count(uint64(r.TakenBack), "step"))
	}
	for i, other := range r.Others {
		page.Notef("A different failure came up on the way, and was saved as %s, not followed: %s", prose.Code(OtherName(i)), prose.Code(other.Failure))
	}
}

// OtherName returns the file that Result.Others[i] is saved as.
func OtherName(i int) string { return fmt.Sprintf("other-%d.zip", i+1) }
