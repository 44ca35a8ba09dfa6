// Package action handles one event inside a workflow. It works through the same desk and
// outbox as the server, with this machine for a runner and the repository in place of Redis.
package action

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"time"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/casebook"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/desk"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/githubapp"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/ledger"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/outbox"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/webhook"
)

const maxFailures = 6 // about a minute of retries

// isOwnRun reports whether a trigger is that of a pull request's own workflow run. Its job is
// then the check, so nothing is written to GitHub, which a fork's token could not do.
func isOwnRun(trigger webhook.Trigger) bool {
	return trigger.Kind == webhook.Proposed || trigger.Kind == webhook.Pushed
}

// Run fills in what the desk lacks. When ctx ends, the best case so far is posted.
// Even with an error, the result holds what was achieved.
func Run(ctx context.Context, d desk.Desk, host *Host, branch string, trigger webhook.Trigger) (Result, error) {
	if isOwnRun(trigger) { // a workflow that only checks need not have the permissions to read more
		if tip, err := d.GitHub.BranchTip(ctx, trigger.Issue, branch); tip == "" && err == nil {
			return Result{Outcome: ledger.Ignored}, nil
		}
	}
	request := &ledger.Request{ID: rand.Text(), ResultKey: time.Now().UTC().Format("20060102-150405-") + rand.Text()[:4], Trigger: trigger}
	book := &branchBook{Branch: casebook.Branch{GitHub: d.GitHub, Name: branch}, run: host.Run, issue: trigger.Issue, key: request.ResultKey, cancelled: ctx.Done()}
	jobs, memory := newLocalJobs(ctx, host, book), &threadMemory{github: d.GitHub}
	d.Jobs, d.Memory, d.Book, d.Links = jobs, memory, book, book.links
	to := outbox.Destination{GitHub: d.GitHub, Issue: trigger.Issue, Save: func(context.Context) error { return nil }}

	writing := context.WithoutCancel(ctx)
	turn := func() error {
		if request.Outcome == desk.Ongoing {
			outcome, err := d.Advance(writing, request)
			if err != nil {
				return err
			}
			request.Outcome = outcome
		}
		if entry := request.Outbox.Entry(outbox.CheckRun); entry != nil {
			entry.Check.Button = nil // a press reaches only an App
		}
		if isOwnRun(trigger) {
			return nil
		}
		to.Request = memory.markOf(request)
		return request.Outbox.Flush(writing, to)
	}
	// Once something is posted, giving up would leave it stale.
	isFinal := func(err error) bool { return githubapp.IsRefusal(err) && !request.Outbox.HasPosted() }
	err := persist(ctx, turn, isFinal)
	jobs.wait() // the artifact is worth having even if GitHub refuses the comment
	if request.Outcome == desk.Ongoing && request.Plan != (ledger.Plan{}) {
		err = persist(ctx, turn, isFinal)
	}
	result := Result{Outcome: request.Outcome, archive: jobs.archive(request.ID), troubles: append(host.troubles, book.troubles...)}
	for _, entry := range request.Outbox {
		if entry.Comment != nil {
			result.summary = entry.Comment.Text
		}
		if c := (*githubapp.Check)(entry.Check); c != nil {
			result.summary = "### Stored cases: " + c.Title + "\n\n" + c.Summary + "\n\n" + c.Text
			if isOwnRun(trigger) {
				result.ownCheck, result.Failure = c, host.failureOf(c)
			}
		}
	}
	return result, err
}

// Persist tries again after any error that may pass.
func Persist(ctx context.Context, try func() error) error {
	return persist(ctx, try, githubapp.IsRefusal)
}

func persist(ctx context.Context, try func() error, isFinal func(error) bool) error {
	for failures := 0; ; failures++ {
		err := try()
		if err == nil || isFinal(err) || errors.Is(err, casebook.ErrNotABook) || failures >= maxFailures {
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
