package kernel

import (
	"context"
	"fmt"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/analysis"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/explain"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/task"
)

// A slowAccess is an uncoalesced access or a bank conflict. Its worst execution
// stands for the failure of the run.
type slowAccess struct {
	*fault
	pattern string
}

// findAccess looks for the worst of the accesses that the property asks for.
func (s Settings) findAccess(ctx context.Context, t *task.Task) (task.Bug, error) {
	l, wanted := t.Case.Launch, s.Property.access
	counter := analysis.NewCounter(analysis.DefaultLineBytes)
	run, notes, err := counter.Count(ctx, "The launch", l, t.Jobs, func(done, total uint64) {
		t.Tell(task.Progress{Step: "analyze", Blocks: done, TotalBlocks: total})
	})
	if err != nil {
		return nil, err
	}
	accesses := slices.DeleteFunc(counter.Accesses(), func(a *analysis.Access) bool {
		return a.Shared != (wanted.kind == failure.BankConflict) || wanted.line != 0 && !a.IsAt(wanted.file, wanted.line)
	})
	if len(accesses) == 0 || !accesses[0].IsFinding() {
		t.Page.LacksProperty = true
		t.Pass(report.Emulator, append(notes, wanted.notFound(len(accesses)))...)
		return nil, nil
	}
	worst := accesses[0].Worst
	run.Failures = []*failure.Failure{worst.Failure(l)}
	return slowAccess{&fault{Settings: s, task: t, launch: t.Case.Launch, run: run, notes: notes, failure: run.Failure()}, worst.Pattern()}, nil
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

func (a slowAccess) Describe(ctx context.Context, page *report.Page) error {
	err := a.fault.Describe(ctx, page)
	at := a.failure.Location()
	page.Hints = slices.Insert(page.Hints, 0, report.Hint{Role: string(explain.Site), File: at.File, Line: at.Line, Text: a.pattern})
	return err
}

// finishAccess is finish for an uncoalesced access or a bank conflict, which the
// emulator does not count among its failures.
func (r *reduction) finishAccess(ctx context.Context, l *launch.Launch) error {
	r.runs++
	f, err := analysis.FindAgain(ctx, l, emulator.Options{}, r.failure, func(*failure.Failure) bool { return true })
	if err != nil {
		return err
	}
	if f == nil {
		return fmt.Errorf("the reduced case no longer has %s when read back, which is a bug in gpu-reduce", r.failure.Signature())
	}
	r.best = l
	return nil
}
