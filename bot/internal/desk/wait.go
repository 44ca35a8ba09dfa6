package desk

import (
	"context"
	"fmt"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/casebook"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/command"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/comment"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/githubapp"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/ledger"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/webhook"
)

// maxAnswers bounds the replies on one issue to those who may not start work, or they could use up our writes.
const maxAnswers = 5

// admitUpload carries out a maintainer's earlier request, whoever brings the file.
func (s *step) admitUpload(ctx context.Context) (ledger.Outcome, error) {
	wait, err := s.Memory.Wait(ctx, s.issue)
	if wait == nil || wait.EndedBy != "" && wait.EndedBy != s.request.ID || wait.Invitations > 0 && !s.isCommand() {
		return ledger.Ignored, err
	}
	if fault, err := s.readConfig(ctx); fault != nil || err != nil {
		return ledger.Ignored, err
	}
	s.kind = webhook.Uploaded
	return s.admitReduction(ctx, wait.Leave)
}

func (s *step) isCommand() bool { return s.request.Trigger.Kind == webhook.Command }

// admitReporter takes the /reduce of someone who may not start work. If we have asked for it, it is carried out or answered.
func (s *step) admitReporter(ctx context.Context, asked *command.Command) (ledger.Outcome, error) {
	outcome, err := s.admitUpload(ctx)
	if err != nil || outcome != ledger.Ignored && outcome != ledger.Withdrawn {
		return outcome, err
	}
	if asked.Mistake != nil {
		return ledger.Unauthorized, nil
	}
	comments, err := s.GitHub.Comments(ctx, s.issue)
	invited := slices.ContainsFunc(comments, func(c githubapp.Comment) bool { return c.ByBot && (comment.Invites(c.Body) || comment.Waits(c.Body)) })
	if err != nil || !invited {
		return ledger.Unauthorized, err
	}
	return s.answer(ctx, ledger.Unauthorized, comment.NeedsRole(githubapp.RoleNames[s.config.Allow]))
}

// answer is reply, for someone who may not start work.
func (s *step) answer(ctx context.Context, outcome ledger.Outcome, text string) (ledger.Outcome, error) {
	for n := range maxAnswers {
		first, err := s.Memory.IsFirst(ctx, s.request, fmt.Sprint(AnswerSubject, n))
		if err != nil {
			return Ongoing, err
		} else if first {
			return s.reply(outcome, text)
		}
	}
	return ledger.Duplicate, nil
}

// beginWait leaves alone the wait that an earlier turn of this request began, as it may have ended since.
func (s *step) beginWait(ctx context.Context, leave casebook.Leave) error {
	if wait, err := s.Memory.Wait(ctx, s.issue); err != nil || wait != nil && wait.Request == s.request.ID {
		return err
	}
	if cancelled, err := s.isCancelled(ctx); cancelled || err != nil {
		return err
	}
	return s.Memory.SetWait(ctx, s.issue, casebook.Wait{Request: s.request.ID, Leave: leave})
}

// invite lets anyone try again with /reduce, as the request's comment is about to suggest.
func (s *step) invite(ctx context.Context, leave casebook.Leave) error {
	name := s.request.ID + "/invitation"
	wait, err := s.Memory.Wait(ctx, s.issue)
	if err != nil || leave.Invitations >= casebook.MaxInvitations || wait != nil && (wait.Request == name || wait.EndedBy == "" && wait.Invitations == 0) {
		return err
	}
	leave.Invitations++
	return s.Memory.SetWait(ctx, s.issue, casebook.Wait{Request: name, Leave: leave})
}

// endWait reports whether this request is the one that ended the issue's wait.
func (s *step) endWait(ctx context.Context) (ended bool, err error) {
	wait, err := s.Memory.Wait(ctx, s.issue)
	if wait == nil || wait.EndedBy != "" {
		return wait != nil && wait.EndedBy == s.request.ID, err
	}
	if first, err := s.Memory.IsFirst(ctx, s.request, WaitSubject+wait.Request); !first || err != nil {
		return false, err
	}
	wait.EndedBy = s.request.ID
	return true, s.Memory.SetWait(ctx, s.issue, *wait)
}
