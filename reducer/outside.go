package reducer

import (
	"context"
	"fmt"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/script"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/explain"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/judge"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
)

// replayOutside runs a launch once on a back end.
func replayOutside(ctx context.Context, c *Case, on backend.Backend) *Result {
	outcome, err := on.Run(ctx, c.c.Launch)
	if err != nil {
		return c.unknown(err)
	}
	return c.seenOn(on, outcome.Symptom, 1)
}

// seenOn returns the result of some runs on a back end.
func (c *Case) seenOn(on backend.Backend, symptom *failure.Symptom, runs int) *Result {
	r := report.New(Pass)
	r.ConfirmedOn = append(r.ConfirmedOn, on.Name())
	if symptom == nil {
		r.Notes = append(r.Notes, fmt.Sprintf("It showed nothing in %s on %s.", prose.Count(uint64(runs), "run"), prose.Code(on.Name())))
	} else {
		r.Outcome = Fail
		r.SetSymptom(on.Name(), *symptom)
	}
	return &Result{Report: r, sources: c.c.Sources}
}

// reduceWith reduces in the emulator if that sees a failure too, and has the
// back end confirm. Otherwise, or if the two disagree, it searches on the back end.
func reduceWith(ctx context.Context, c *Case, on backend.Backend, opts Options) *Result {
	o := &judge.Outside{Backend: on}
	emulated, run := replayInEmulator(ctx, c, opts)
	if emulated.Report.Outcome == Fail && opts.Property == "" {
		if reduceInEmulator(ctx, c, emulated, run, opts); emulated.Reduced != nil && confirm(ctx, c, o, emulated) {
			return emulated
		}
	}
	result := searchOutside(ctx, c, o, run, opts)
	r := result.Report
	switch e := emulated.Report; {
	case r.Outcome != Fail:
	case e.Failure != nil:
		r.Notes = append(r.Notes, "The emulator has a finding of its own, which was not followed: "+e.Failure.Title+".")
	case e.Outcome == Unknown:
		r.Notes = append(r.Notes, "The emulator could not screen the candidates, so a cut may have added a fault with the same symptom: "+prose.Quote(e.Reason, 400))
	}
	if r.Runs != nil && emulated.Report.Runs != nil {
		r.Runs.Emulator += emulated.Report.Runs.Emulator
	}
	return result
}

// confirm runs the original and the emulator's result on the back end. It
// reports false if only the original fails there.
func confirm(ctx context.Context, c *Case, o *judge.Outside, result *Result) bool {
	r, name := result.Report, o.Backend.Name()
	defer func() { r.Runs.External = o.Runs }()
	tries := 5
	_, isScript := o.Backend.(*script.Backend)
	if isScript { // a device that stays silent is common; a script is there to fail
		tries = kernel.Patience
	}
	rate, err := o.Measure(ctx, c.c.Launch, tries, 1)
	if err == nil && rate.Failed == 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("The original showed nothing in %s on %s. Hardware lets many faults pass, such as a small overrun.",
			prose.Count(uint64(rate.Runs), "run"), prose.Code(name)))
		return true
	}
	if err == nil {
		rate, err = o.Measure(ctx, result.Reduced.c.Launch, tries, 1)
	}
	switch {
	case err != nil:
		r.Notes = append(r.Notes, fmt.Sprintf("It could not be confirmed on %s: %s", prose.Code(name), prose.Quote(reasonFor(err), 400)))
	case rate.Failed == 0:
		return false
	case isScript && failsWhenEmpty(ctx, o, result.Reduced.c.Launch):
		r.Notes = append(r.Notes, emptyNote(o))
	default:
		r.ConfirmedOn = append(r.ConfirmedOn, name)
		r.Notes = append(r.Notes, fmt.Sprintf("On %s, the original and the result both fail with %s.", prose.Code(name), prose.Code(o.Want.Message)))
	}
	return true
}

// failsWhenEmpty is the control: a script that fails without any code is broken, or tests something else.
func failsWhenEmpty(ctx context.Context, o *judge.Outside, l *launch.Launch) bool {
	empty := l.Clone()
	kernel := empty.Func()
	ir.Erase(slices.Collect(kernel.Instrs())...)
	kernel.Blocks = kernel.Blocks[:1]
	kernel.Blocks[0].Insert(0, ir.NewReturn(kernel.Result))
	for i := range empty.Buffers {
		empty.Buffers[i].Expect = nil
	}
	rate, _ := o.Measure(ctx, empty, 1, 1)
	return rate.Failed > 0
}

func emptyNote(o *judge.Outside) string {
	return fmt.Sprintf("The script shows %s even for a kernel with no code, so it says nothing about this one. Check that it works, and that it reads the folder that it is given.", prose.Code(o.Want.Message))
}

// searchOutside reduces by what a back end shows. Run is the emulator's, or nil.
func searchOutside(ctx context.Context, c *Case, o *judge.Outside, run *emulator.Result, opts Options) *Result {
	opts.tell(Progress{Step: "measure"})
	if err := kernel.MeasureOriginal(ctx, o, c.c.Launch); err != nil && o.Rate.Failed == 0 {
		return c.unknown(err)
	}
	if o.Rate.Failed == 0 {
		return c.seenOn(o.Backend, nil, o.Rate.Runs)
	}
	result := c.seenOn(o.Backend, &o.Want, o.Rate.Runs)
	shrunk := kernel.ReduceOutside(ctx, o, c.c.Launch, run, opts.shrinking(c))
	result.setReduced(c, &shrunk.Result)
	r := result.Report
	if r.Runs.External = o.Runs; shrunk.Rate.Failed > 0 { // else it was stopped before it was measured
		r.FailureRate = &report.Rate{Failed: shrunk.Rate.Failed, Runs: shrunk.Rate.Runs}
	}
	if _, isScript := o.Backend.(*script.Backend); isScript && r.After.Instructions == 1 {
		r.Notes = append(r.Notes, emptyNote(o))
	}
	r.SetHints(explain.Remaining(shrunk.Launch))
	if r.FailureRate != nil && (o.Rate.Failed < o.Rate.Runs || shrunk.Rate.Failed < shrunk.Rate.Runs) {
		r.Notes = append(r.Notes, fmt.Sprintf("The failure is flaky: the original had it in %d of %d runs, and the result in %d of %d.",
			o.Rate.Failed, o.Rate.Runs, shrunk.Rate.Failed, shrunk.Rate.Runs))
	}
	if shrunk.RolledBack > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("The search took back %s that failed too seldom.", prose.Count(uint64(shrunk.RolledBack), "step")))
	}
	if o.Trouble != nil && !r.Stopped {
		r.Notes = append(r.Notes, "Some candidates could not be tested: "+prose.Quote(o.Trouble.Error(), 400))
	}
	for _, other := range o.Others {
		result.addOther(c.c.WithLaunch(other.Launch), other.Symptom.Message)
	}
	return result
}
