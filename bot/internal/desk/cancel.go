package desk

import (
	"context"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/command"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/comment"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/githubapp"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/ledger"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/repoconfig"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/webhook"
)

// cancel ends the issue's jobs. Without triage rights, one can end only one's own.
func (s *step) cancel(ctx context.Context, role githubapp.Role) (ledger.Outcome, error) {
	mayEnd := func(owner string) bool { return role >= githubapp.Triage || owner == s.request.Trigger.Sender }
	// A request that starts between the two lists is in the second.
	earlier, err := s.Memory.OpenBefore(ctx, s.request)
	if err != nil {
		return Ongoing, err
	}
	jobs, err := s.Notes.Tracked(ctx, s.issue)
	if err != nil {
		return Ongoing, err
	}
	for _, request := range earlier {
		if _, tracked := jobs[request.ID]; !tracked && s.isAboutToStart(request) {
			jobs[request.ID] = request.Trigger.Sender
		}
	}
	stoppedAny := false
	for id, owner := range jobs {
		if !mayEnd(owner) {
			continue
		}
		stopped, err := s.stop(ctx, id)
		if err != nil {
			return Ongoing, err
		}
		stoppedAny = stoppedAny || stopped
	}
	wait, err := s.Memory.Wait(ctx, s.issue)
	waited := false
	if err == nil && wait != nil && mayEnd(wait.Sender) {
		waited, err = s.endWait(ctx)
	}
	switch {
	case err != nil:
		return Ongoing, err
	case stoppedAny: // each job's own comment says so
		return ledger.Answered, nil
	case waited && wait.Invitations == 0:
		return s.reply(ledger.Answered, comment.NoLongerWaiting)
	}
	return s.reply(ledger.Answered, comment.NothingToCancel)
}

// isAboutToStart reports whether a request asks for work, and has not got to submit any.
func (s *step) isAboutToStart(request ledger.Request) bool {
	if request.Outcome != Ongoing || request.Plan != (ledger.Plan{}) {
		return false
	}
	if asked := command.Find(request.Trigger.Comment); asked != nil {
		return asked.Mistake == nil && slices.Contains([]command.Verb{command.Reduce, command.Bisect, command.Verify}, asked.Verb)
	}
	return request.Trigger.Kind == webhook.Labeled && repoconfig.Lists(request.Trigger.Labels, s.config.RequestLabel)
}

func (s *step) isCancelled(ctx context.Context) (bool, error) {
	if s.inWorkflow() {
		return false, nil
	}
	return s.Notes.IsCancelled(ctx, s.issue, s.request.ID)
}

// endCancelled answers a request that was cancelled before it had a job.
func (s *step) endCancelled(ctx context.Context) (ledger.Outcome, error) {
	if s.kind != webhook.Command { // one labelling can arrive as two events
		if first, err := s.Memory.IsFirstOfLate(ctx, s.request, "cancelled"); !first || err != nil {
			return ledger.Duplicate, err
		}
	}
	s.request.Outbox.Show(comment.CancelledEarly)
	return ledger.Cancelled, s.Jobs.Cancel(ctx, s.request.ID) // an earlier turn may have submitted it
}

// stop cancels a job, even one whose request is still fetching its case. It reports whether there was anything to stop.
func (s *step) stop(ctx context.Context, id string) (bool, error) {
	open, err := s.Memory.IsOpen(ctx, id)
	if open {
		err = s.Notes.SetCancelled(ctx, s.issue, id)
	}
	if err != nil {
		return false, err
	}
	status, err := s.Jobs.Status(ctx, id)
	if err != nil || status.State.Ended() {
		return open, err
	}
	return true, s.Jobs.Cancel(ctx, id)
}
