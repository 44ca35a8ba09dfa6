package reducer

import (
	"context"
	"fmt"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/analysis"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/explain"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
)

// reduceForLimit keeps one broken limit, whatever else is wrong with the launch.
func reduceForLimit(c *Case, name analysis.Name, opts Options) *Result {
	r := report.New(Pass)
	r.ConfirmedOn, r.Notes = []string{report.LimitCheck}, []string{fmt.Sprintf("No %s limit is set. See --device and --limit.", prose.Code(string(name)))}
	for _, u := range opts.Limits.target.OfLaunch(c.c.Launch) {
		switch {
		case u.Name != name || u.Limit == nil:
		case u.OK():
			r.Notes[0] = fmt.Sprintf("The launch keeps the %s limit of %s, with %s.", prose.Code(string(name)), prose.Number(u.Limit.Value), prose.Number(u.Used))
		default:
			result := c.limitFailure(u)
			reduceLimit(c, result, opts)
			return result
		}
	}
	return &Result{Report: r, sources: c.c.Sources}
}

// reduceForAccess keeps the worst of the accesses that a property asks for.
func reduceForAccess(ctx context.Context, c *Case, wanted *accessProperty, opts Options) *Result {
	l, counter := c.c.Launch, analysis.NewCounter(analysis.DefaultLineBytes)
	run, err := counter.Run(ctx, l, opts.counting())
	if err != nil {
		return c.unknown(err)
	}
	result := &Result{Report: report.New(Pass), sources: c.c.Sources}
	r := result.Report
	r.ConfirmedOn = append(r.ConfirmedOn, "emulator")
	if note := cutShort("The launch", l, run); note != "" {
		r.Notes = append(r.Notes, note)
	}
	accesses := slices.DeleteFunc(counter.Accesses(), func(a *analysis.Access) bool {
		return a.Shared != (wanted.kind == failure.BankConflict) || wanted.line != 0 && !a.IsAt(wanted.file, wanted.line)
	})
	if len(accesses) == 0 || !accesses[0].IsFinding() {
		r.Notes = append(r.Notes, wanted.notFound(len(accesses)))
		return result
	}
	// From here on, the worst execution of the worst access stands for the run's failure.
	worst := accesses[0].Worst
	f := worst.Failure(l)
	r.Outcome, run.Failures = Fail, []*failure.Failure{f}
	r.SetFailure(f, nil)
	reduceInEmulator(ctx, c, result, run, opts)
	r.Hints = slices.Insert(r.Hints, 0, report.Hint{Role: string(explain.Site), File: f.Location().File, Line: f.Location().Line, Text: worst.Pattern()})
	return result
}

func (p *accessProperty) notFound(accesses int) string {
	memory, finding, place := "global", "is uncoalesced", ""
	if p.kind == failure.BankConflict {
		memory, finding = "shared", "has bank conflicts"
	}
	if p.line != 0 {
		place = " at " + prose.Code(fmt.Sprintf("%s:%d", p.file, p.line))
	}
	if accesses == 0 {
		finding = "was run"
	}
	return fmt.Sprintf("No access to %s memory%s %s. `gpu-reduce analyze` lists the accesses.", memory, place, finding)
}

// withFindings measures the start of the original launch, for the folded section
// of report.md. It leaves out what the report is about.
func (r *Result) withFindings(ctx context.Context, original *Case, limits Limits) *Result {
	if r.Reduced == nil || r.Report.Failure == nil {
		return r
	}
	const blocks, steps = 16, 1 << 19 // so that it stays a small part of a reduction
	l, about := original.c.Launch, r.Report.Failure
	broken, counter := limits.target.Broken(l), analysis.NewCounter(analysis.DefaultLineBytes)
	if len(broken) == 0 {
		// The accesses before an unsupported instruction, or the last step, are still true.
		_, _ = counter.Run(ctx, l, emulator.Options{Blocks: blocks, MaxSteps: steps})
	}
	r.limitFlags = limits.target.Flags()
	r.findings.Limits = slices.DeleteFunc(broken, func(u analysis.Usage) bool { return string(u.Name) == about.Limit })
	r.findings.Accesses = slices.DeleteFunc(counter.Accesses(), func(a *analysis.Access) bool {
		return failure.Kind(about.Kind).IsSlowAccess() && a.Worst.Failure(l).Signature() == about.Signature && a.Worst.ObjectName == about.Buffer
	})
	return r
}
