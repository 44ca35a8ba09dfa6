package action

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/gpu-reduce/gpu-reduce/runners"
)

// localJobs does the jobs of one request on this machine, in the order in which they come.
type localJobs struct {
	host *Host
	book *branchBook
	stop <-chan struct{} // asks for the best result so far

	byID map[string]*localJob
	last *localJob
}

type localJob struct {
	done chan struct{}
	// These may be read once done is closed.
	status  runners.Status
	archive []byte
}

func newLocalJobs(ctx context.Context, host *Host, book *branchBook) *localJobs {
	return &localJobs{host: host, book: book, stop: ctx.Done(), byID: map[string]*localJob{}}
}

func (l *localJobs) Submit(ctx context.Context, job runners.Job) error {
	if !(runners.Runner{Labels: l.host.Labels}).Offers(job.Labels) {
		return &runners.RefusedError{Reason: fmt.Sprintf("the job needs %q, and the workflow gives its runner the labels %q", job.Labels, l.host.Labels)}
	}
	if l.byID[job.ID] != nil {
		return nil
	}
	previous, next := l.last, &localJob{done: make(chan struct{})}
	l.byID[job.ID], l.last = next, next
	go func() {
		defer close(next.done)
		if previous != nil {
			<-previous.done
		}
		next.status, next.archive = l.do(ctx, job)
		if next.status.State == runners.Reduced {
			next.status.Report = l.book.publish(ctx, next.status.Report, next.archive)
		}
	}()
	return nil
}

func (l *localJobs) do(ctx context.Context, job runners.Job) (runners.Status, []byte) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-l.stop:
			cancel()
		case <-ctx.Done():
		}
	}()
	status, archive, err := l.host.do(ctx, job)
	switch {
	case ctx.Err() != nil && status.State != runners.Reduced:
		return runners.Status{State: runners.Cancelled}, nil
	case err != nil:
		slog.Error("cannot start the job", "error", err)
		return runners.Status{State: runners.Failed, Message: "the workflow's runner could not start the job"}, nil
	}
	return status, archive
}

func (l *localJobs) wait() {
	if l.last != nil {
		<-l.last.done
	}
}

// finished returns nil for a job that has not ended.
func (l *localJobs) finished(id string) *localJob {
	job := l.byID[id]
	if job == nil {
		return nil
	}
	select {
	case <-job.done:
		return job
	default:
		return nil
	}
}

func (l *localJobs) archive(id string) []byte {
	if job := l.finished(id); job != nil {
		return job.archive
	}
	return nil
}

func (l *localJobs) Status(_ context.Context, id string) (runners.Status, error) {
	if job := l.finished(id); job != nil {
		return job.status, nil
	}
	return runners.Status{State: runners.Running, RunnerLabels: l.host.Labels}, nil
}

func (l *localJobs) Publish(_ context.Context, id, _ string) (archive []byte, stored bool, err error) {
	return l.archive(id), true, nil
}

func (l *localJobs) Runners(ctx context.Context) ([]runners.Runner, error) {
	l.wait() // a retried turn must not install beside a job
	runner, err := l.host.describe(ctx)
	return []runners.Runner{runner}, err
}

// Cancel is GitHub's business: it signals the process.
func (*localJobs) Cancel(context.Context, string) error { return errors.ErrUnsupported }
