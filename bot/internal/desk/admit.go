package desk

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/casebook"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/command"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/comment"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/githubapp"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/ledger"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/repoconfig"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/webhook"
)

// admit ends a request, or gives it a plan.
func (s *step) admit(ctx context.Context) (ledger.Outcome, error) {
	switch s.request.Trigger.Kind {
	case webhook.Uploaded:
		return s.admitUpload(ctx)
	case webhook.Labeled, webhook.Command:
		return s.admitAsked(ctx)
	default:
		return s.admitPullEvent(ctx)
	}
}

// readConfig leaves the default in place of a file with a fault.
func (s *step) readConfig(ctx context.Context) (fault, err error) {
	s.config = repoconfig.Default()
	file, err := s.GitHub.File(ctx, s.issue, "", repoconfig.Path, repoconfig.MaxBytes)
	switch {
	case errors.Is(err, githubapp.ErrNoFile):
		return nil, nil
	case errors.Is(err, githubapp.ErrFileTooLarge):
		return repoconfig.ErrTooLarge, nil
	case err != nil:
		return nil, err
	}
	s.config, fault = repoconfig.Parse(file)
	return fault, nil
}

// sender returns the role of the event's sender, and whether they may start work.
func (s *step) sender(ctx context.Context) (role githubapp.Role, allowed bool, err error) {
	login := s.request.Trigger.Sender
	if s.request.Trigger.ByBot && s.kind == webhook.Labeled {
		role = githubapp.Triage // an App has no role, and GitHub lets it add labels only with that much permission
	} else {
		role, err = s.GitHub.RoleOf(ctx, s.issue, login)
	}
	allowed = role >= s.config.Allow || repoconfig.Lists(s.config.Users, login)
	return role, allowed && !repoconfig.Lists(s.config.Ignore, login), err
}

func (s *step) admitAsked(ctx context.Context) (ledger.Outcome, error) {
	trigger := s.request.Trigger
	fault, err := s.readConfig(ctx)
	if err != nil {
		return Ongoing, err
	}
	asked := command.Find(trigger.Comment)
	if asked == nil && !repoconfig.Lists(trigger.Labels, s.config.RequestLabel) || repoconfig.Lists(s.config.Ignore, trigger.Sender) {
		return ledger.Ignored, nil
	}
	// A label proves nothing, since an issue template lets anyone add it.
	role, allowed, err := s.sender(ctx)
	switch {
	case err != nil:
		return Ongoing, err
	case !allowed && asked != nil && asked.Verb == command.Help: // once, or anyone could use up our writes
		return s.replyOnce(ctx, HelpSubject, ledger.Answered, s.help())
	case !allowed && asked != nil && asked.Verb == command.Reduce:
		return s.admitReporter(ctx, asked)
	case !allowed:
		return ledger.Unauthorized, nil
	}
	switch cancelled, err := s.isCancelled(ctx); {
	case err != nil:
		return Ongoing, err
	case cancelled:
		return s.endCancelled(ctx)
	case asked == nil && fault != nil:
		return s.replyOnce(ctx, "settings: "+fault.Error(), ledger.Mistaken, comment.ForConfig(fault))
	case asked == nil:
		return s.admitReduction(ctx, casebook.Leave{Sender: trigger.Sender, OutsideQuota: role >= githubapp.Triage})
	}
	return s.obey(ctx, asked, role, fault)
}

func (s *step) obey(ctx context.Context, asked *command.Command, role githubapp.Role, configFault error) (ledger.Outcome, error) {
	acknowledge := func(reaction string) { s.request.Outbox.React(s.request.Trigger.CommentID, reaction) }
	acknowledge("confused")
	switch {
	case asked.Mistake != nil:
		return s.reply(ledger.Mistaken, comment.ForMistake(*asked.Mistake))
	case configFault != nil && asked.Verb != command.Cancel:
		return s.reply(ledger.Mistaken, comment.ForConfig(configFault))
	case asked.Options.Budget > s.maxBudget():
		return s.reply(ledger.Mistaken, comment.OverBudget(s.maxBudget()))
	case s.inWorkflow() && asked.Verb == command.Cancel:
		return s.reply(ledger.Mistaken, comment.CancelTheRun)
	case asked.Verb == command.Verify && !s.request.Trigger.IsPull:
		return s.reply(ledger.Mistaken, comment.NotAPullRequest)
	}
	acknowledge("eyes")
	switch asked.Verb {
	case command.Help:
		return s.reply(ledger.Answered, s.help())
	case command.Cancel:
		return s.cancel(ctx, role)
	case command.Bisect:
		return s.admitBisection(ctx, asked.Options)
	case command.Verify:
		return s.admitVerification(ctx, verifying{asked: asked, role: role, allowed: true})
	}
	return s.admitReduction(ctx, casebook.Leave{Sender: s.request.Trigger.Sender, Options: asked.Options})
}

// replyOnce keeps silent if an earlier request on the issue had the same subject.
func (s *step) replyOnce(ctx context.Context, subject string, outcome ledger.Outcome, text string) (ledger.Outcome, error) {
	if first, err := s.Memory.IsFirst(ctx, s.request, subject); !first || err != nil {
		return ledger.Duplicate, err
	}
	return s.reply(outcome, text)
}

func (s *step) help() string {
	return comment.Help(s.config.RequestLabel, s.options(command.Options{}).Budget, s.maxBudget(), !s.inWorkflow())
}

// maxBudget lets a repository lower the operator's limit, but not raise it.
func (s *step) maxBudget() time.Duration {
	operators := max(s.Budget, s.MaxBudget)
	return min(operators, cmp.Or(s.config.MaxBudget, operators))
}

// options adds the repository's defaults, and then the operator's.
func (s *step) options(given command.Options) command.Options {
	options := given.Or(s.config.Defaults)
	options.Budget = min(cmp.Or(options.Budget, s.Budget), s.maxBudget())
	return options
}
