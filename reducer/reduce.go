package reducer

import (
	"context"
	"fmt"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/program"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/explain"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace/cause"
)

// Reduce replays a case and, if it fails, shrinks it. When ctx ends, the result
// has the smallest case that was confirmed until then.
func Reduce(ctx context.Context, c *Case, opts Options) *Result {
	return timed(func() *Result {
		if c.c.Launch == nil {
			return runCommand(ctx, c, opts, compiler.Reduce, program.Reduce)
		}
		if c.isMiscompile(opts) {
			return tryPipeline(ctx, c, opts, true).withFindings(ctx, c, opts.Limits)
		}
		return withBackend(ctx, c, opts, func(on backend.Backend) *Result {
			switch wanted, _ := opts.property(); {
			case on != nil:
				return reduceWith(ctx, c, on, opts)
			case wanted.limit != "":
				return reduceForLimit(c, wanted.limit, opts)
			case wanted.access != nil:
				return reduceForAccess(ctx, c, wanted.access, opts)
			}
			result, run := replayInEmulator(ctx, c, opts)
			if result.Report.Outcome == Fail {
				reduceInEmulator(ctx, c, result, run, opts)
			}
			return result
		}).withFindings(ctx, c, opts.Limits)
	})
}

func (o Options) shrinking(c *Case) kernel.Options {
	return kernel.Options{
		KeepCause: o.Keep != KeepSite, Jobs: o.jobs(), Tolerance: o.tolerance(), Limits: o.Limits.target, Checkpoint: o.offerLaunch(c),
		Progress: func(step string, best *launch.Launch, runs int) {
			o.tell(Progress{Step: step, Instructions: best.Module.InstrCount(), Threads: best.Threads(), Runs: runs})
		},
	}
}

// reduceInEmulator adds a reduction to the result of a run that failed.
func reduceInEmulator(ctx context.Context, c *Case, result *Result, run *emulator.Result, opts Options) {
	if result.Report.Failure.Limit != "" {
		reduceLimit(c, result, opts)
		return
	}
	shrunk, err := kernel.Reduce(ctx, c.c.Launch, run, opts.shrinking(c))
	if err != nil { // the original is then the smallest case that is known to fail
		result.Report.Notes = append(result.Report.Notes, "The case could not be made smaller: "+prose.Quote(err.Error(), 400))
	}
	var slice *cause.Slice
	if shrunk.Explained != nil {
		slice = shrunk.Explained.Cause
	}
	result.setReduced(c, shrunk)
	defer func() { // the reduction is worth more than its hints
		if problem := recover(); problem != nil {
			result.Report.Notes = append(result.Report.Notes, "Writing the hints crashed, which is a bug in gpu-reduce: "+prose.Code(fmt.Sprint(problem)))
		}
	}()
	result.Report.SetFailure(shrunk.Failure, explain.Explain(c.c.Launch, run, shrunk.Failure, slice))
}

func (r *Result) setReduced(original *Case, shrunk *kernel.Result) {
	r.Report.Before, r.Report.After = report.SizeOf(original.c.Launch), report.SizeOf(shrunk.Launch)
	r.Report.Runs = &report.Runs{Emulator: 1 + shrunk.Runs}
	if r.Report.Stopped = shrunk.Stopped; shrunk.Stopped {
		r.Report.Notes = append(r.Report.Notes, "The search was stopped early. This is the smallest case confirmed until then.")
	}
	for _, skipped := range shrunk.Skipped {
		r.Report.Notes = append(r.Report.Notes, fmt.Sprintf("The pass %s crashed and was skipped, which is a bug in gpu-reduce: %s", prose.Code(skipped.Pass), prose.Code(skipped.Message)))
	}
	r.Reduced = &Case{original.c.WithLaunch(shrunk.Launch)}
}
