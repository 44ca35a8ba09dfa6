package kernel

import (
	"context"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/history"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/task"
)

// A misuse is a failure in the host's calls, for which no kernel needs to run.
type misuse struct {
	original *cases.Case
	failure  *failure.Failure
}

// HostMode is the mode for a case that has a history and no launch.
func HostMode() task.Mode {
	return task.Mode{Find: findMisuse, Applies: func(t *task.Task) bool { return t.Case.Launch == nil && t.Case.History != nil }}
}

func findMisuse(_ context.Context, t *task.Task) (task.Bug, error) {
	f := history.Misuse(t.Case.History)
	if f == nil {
		t.Pass(report.HistoryCheck, "The last call of the history keeps the runtime's rules.")
		return nil, nil
	}
	return &misuse{t.Case, f}, nil
}

func (m *misuse) Describe(_ context.Context, page *report.Page) error {
	page.ConfirmedOn = append(page.ConfirmedOn, report.HistoryCheck)
	page.SetFailure(m.failure, nil)
	report.SetExplanation(page.Report, history.ExplainMisuse(m.original.History, m.failure, m.original.Sources))
	return nil
}

// Shrink keeps the calls on the failure's own memory, if those are enough.
func (m *misuse) Shrink(context.Context) *task.Reduction {
	smaller := new(*m.original)
	smaller.History = m.original.History.Keeping(func(s *launch.Step) bool {
		return s.Unordered || s.Action == launch.Wait || s.To != nil && s.To.Buffer == m.failure.Object.Symbol
	})
	if f := history.Misuse(smaller.History); f == nil || f.Signature() != m.failure.Signature() {
		return &task.Reduction{Case: m.original}
	}
	return &task.Reduction{Case: smaller}
}
