// Package action handles one event inside a workflow. It works through the same
// desk and outbox as the server, with this machine for a runner and no Redis.
package action

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"time"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/desk"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/githubapp"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/ledger"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/outbox"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/webhook"
	"github.com/gpu-reduce/gpu-reduce/runners"
)

const maxFailures = 6 // about a minute of retries

// Result is what came of an event.
type Result struct {
	Outcome ledger.Outcome
	Comment string // may be empty
	Archive []byte // the reduced case, if there is one
}

// Run fills in the desk's Jobs and Memory. When ctx ends, the best case so far is posted.
// Even with an error, the result holds what was achieved.
func Run(ctx context.Context, d desk.Desk, machine runners.Machine, labels []string, trigger webhook.Trigger) (Result, error) {
	jobs := &localJobs{machine: machine, labels: labels, stop: ctx.Done(), done: make(chan struct{})}
	d.Jobs, d.Memory = jobs, threadMemory{d.GitHub}
	request := &ledger.Request{ID: rand.Text(), Trigger: trigger}
	to := outbox.Destination{GitHub: d.GitHub, Issue: trigger.Issue, Request: request.ID, Save: func(context.Context) error { return nil }}

	writing := context.WithoutCancel(ctx)
	turn := func() (err error) {
		if request.Outcome == desk.Ongoing {
			outcome, err := d.Advance(writing, request)
			if err != nil {
				return err
			}
			request.Outcome = outcome
		}
		return request.Outbox.Flush(writing, to)
	}
	err := persist(ctx, request, turn)
	if request.Outcome == desk.Ongoing && request.Plan.Reduction != nil { // the artifact is worth having even if GitHub refuses the comment
		<-jobs.done
		err = persist(ctx, request, turn)
	}
	result := Result{Outcome: request.Outcome, Archive: jobs.result().archive}
	if entry := request.Outbox.Entry(outbox.MainComment); entry != nil {
		result.Comment = entry.Comment.Text
	}
	return result, err
}

func persist(ctx context.Context, request *ledger.Request, try func() error) error {
	for failures := 0; ; failures++ {
		err := try()
		if err == nil || githubapp.IsRefusal(err) && !request.Outbox.HasPosted() || failures >= maxFailures {
			return err
		}
		delay := time.Second << failures
		if limit, ok := errors.AsType[*githubapp.RateLimitError](err); ok {
			delay = limit.Wait
		}
		slog.Warn("will retry", "in", delay, "error", err)
		select {
		case <-ctx.Done():
			return err
		case <-time.After(delay):
		}
	}
}
