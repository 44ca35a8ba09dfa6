package reducer

import (
	"cmp"
	"context"
	"fmt"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/judge"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/miscompile"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

// isMiscompile reports whether a case is a launch with a pipeline to put on trial.
func (c *Case) isMiscompile(opts Options) bool {
	return c.c.Command != nil && len(opts.Command) == 0 && opts.Property == "" && cmp.Or(opts.On, OnEmulator) == OnEmulator
}

// A trial is a pipeline that is known to miscompile a launch.
type trial struct {
	pipeline *miscompile.Pipeline
	launch   *launch.Launch // expects its own right results
	pass     string
}

// tryPipeline replays a launch before and after its command, and if reduce is set shrinks it.
func tryPipeline(ctx context.Context, c *Case, opts Options, reduce bool) *Result {
	result, run := replayInEmulator(ctx, c, opts)
	r := result.Report
	if r.Outcome == Fail {
		r.Notes = append(r.Notes, "The launch fails before the command has touched it, so the command is not to blame.")
		if reduce {
			reduceInEmulator(ctx, c, result, run, opts)
		}
	}
	if r.Outcome != Pass {
		return result
	}
	t := &trial{launch: miscompile.WithExpected(c.c.Launch, run), pipeline: &miscompile.Pipeline{
		Runner: opts.runner(), Command: c.c.Command, Timeout: opts.Timeout, Tolerance: opts.tolerance(),
	}}
	if wrong, err := t.convict(ctx, r); err != nil {
		return c.unknown(err)
	} else if !wrong {
		return result
	}
	r.Outcome, r.Notes = Fail, nil
	if blame := t.pipeline.Blame(ctx, t.launch); blame != nil {
		if t.pass = blame.Pass; blame.Command != nil {
			t.pipeline.Command, t.launch = blame.Command, blame.Before
		}
	}
	if reduce {
		t.reduce(ctx, c, result, opts)
	}
	// A reduction that was stopped still gets its report.
	if err := t.explain(context.WithoutCancel(ctx), result); err != nil {
		return c.unknown(err)
	}
	return result
}

// convict reports whether the pipeline changes the launch's results in a way that it may not.
func (t *trial) convict(ctx context.Context, r *Report) (bool, error) {
	_, f, err := t.pipeline.Check(ctx, t.launch)
	if err != nil || f == nil {
		r.Notes = append(r.Notes, "The module that the command prints gives the same results.")
		return false, err
	}
	if f.Kind != failure.WrongResult {
		return true, nil
	}
	t.pipeline.Buffer = f.Object.Symbol
	strict := miscompile.Strict(t.launch)
	if strict == nil || t.pipeline.Tolerance != (emulator.Tolerance{}) {
		return true, nil
	}
	if _, f, err = t.pipeline.Check(ctx, strict); err != nil || f == nil {
		r.Notes = append(r.Notes, fmt.Sprintf("The command changes %s only where fast-math flags let it round differently. "+
			"To hold those results to a bound, give `--rtol` or `--atol`.", prose.Code(t.pipeline.Buffer)))
		return false, err
	}
	t.launch = strict
	return true, nil
}

func (t *trial) reduce(ctx context.Context, c *Case, result *Result, opts Options) {
	shrunk := &kernel.Result{Launch: t.launch, Stopped: true}
	o := &judge.Outside{Backend: t.pipeline}
	run, err := emulator.Run(ctx, t.launch, emulator.Options{Jobs: opts.jobs(), Tolerance: t.pipeline.Tolerance})
	if err == nil {
		o.Rate, err = o.Measure(ctx, t.launch, 1, 1)
	}
	if err == nil && o.Rate.Failed > 0 {
		shrunk = &kernel.ReduceOutside(ctx, o, t.launch, run, opts.shrinking(c)).Result
	}
	t.launch = shrunk.Launch
	result.setReduced(c, shrunk)
	result.Reduced.c.Command = t.pipeline.Command
	result.Report.Runs.External = t.pipeline.Runner.Runs()
}

func (t *trial) explain(ctx context.Context, result *Result) error {
	after, f, err := t.pipeline.Check(ctx, t.launch)
	if err != nil {
		return err
	} else if f == nil {
		return fmt.Errorf("the command does not give the same module each time: %s", t.pipeline.Command)
	}
	value, err := miscompile.FirstWrongValue(ctx, t.launch, after, f)
	if err != nil {
		result.Report.Notes = append(result.Report.Notes, "The first wrong value was not found: "+prose.Quote(err.Error(), 400))
	}
	result.Report.SetMiscompile(f, t.pass, value)
	if result.Reduced != nil {
		result.diff = miscompile.Diff(t.launch.Module, after.Module)
		result.Report.Notes = append(result.Report.Notes, "The command is now "+prose.Quote(t.pipeline.Command.String(), 1000)+".")
	}
	return nil
}
