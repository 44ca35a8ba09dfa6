package action

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/gpu-reduce/gpu-reduce/runners"
)

// localJobs does a single job, on this machine.
type localJobs struct {
	machine runners.Machine
	labels  []string
	stop    <-chan struct{} // asks for the best result so far

	start    sync.Once
	done     chan struct{}
	finished finished // may be read once done is closed
}

type finished struct {
	status  runners.Status
	archive []byte
}

func (l *localJobs) Submit(ctx context.Context, job runners.Job) error {
	if !(runners.Runner{Labels: l.labels}).Offers(job.Labels) {
		return &runners.RefusedError{Reason: fmt.Sprintf("the job needs %q, and the workflow gives its runner the labels %q", job.Labels, l.labels)}
	}
	l.start.Do(func() { go l.do(ctx, job) })
	return nil
}

func (l *localJobs) do(ctx context.Context, job runners.Job) {
	defer close(l.done)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-l.stop:
			cancel()
		case <-ctx.Done():
		}
	}()
	status, archive, err := l.machine.Do(ctx, job)
	if err != nil {
		slog.Error("cannot start the job", "error", err)
		status = runners.Status{State: runners.Failed, Message: "the workflow's runner could not start the job"}
	} else if ctx.Err() != nil && status.State != runners.Reduced {
		status = runners.Status{State: runners.Cancelled}
	}
	l.finished = finished{status, archive}
}

func (l *localJobs) result() finished {
	select {
	case <-l.done:
		return l.finished
	default:
		return finished{status: runners.Status{State: runners.Running, RunnerLabels: l.labels}}
	}
}

func (l *localJobs) Status(context.Context, string) (runners.Status, error) {
	return l.result().status, nil
}

func (l *localJobs) Publish(context.Context, string, string) (archive []byte, stored bool, err error) {
	return l.result().archive, true, nil
}

func (l *localJobs) Runners(context.Context) ([]runners.Runner, error) {
	return []runners.Runner{{Labels: l.labels}}, nil
}

// Cancel is GitHub's business: it signals the process.
func (*localJobs) Cancel(context.Context, string) error { return errors.ErrUnsupported }
