package desk

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/casebook"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/command"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/comment"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/githubapp"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/ledger"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/reduced"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/verdict"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/webhook"
	"github.com/gpu-reduce/gpu-reduce/runners"
)

const maxTrials = 20

// verifying is who wants a pull request verified.
type verifying struct {
	asked   *command.Command // nil if nobody asked
	role    githubapp.Role
	allowed bool
}

func (s *step) admitPullEvent(ctx context.Context) (ledger.Outcome, error) {
	// A file with a fault may have been meant to forbid this, so only a command gets further.
	fault, err := s.readConfig(ctx)
	if err != nil {
		return Ongoing, err
	}
	s.config.Verify = s.config.Verify && fault == nil
	if s.issue.Number == 0 {
		s.issue.Number, err = s.GitHub.CheckedPull(ctx, s.issue, s.request.Trigger.Commit)
		if err != nil || s.issue.Number == 0 {
			return ledger.Ignored, err
		}
		s.request.Trigger.Issue = s.issue
	}
	if s.inWorkflow() { // which GitHub runs from the pull request's own files, so its code has the leave that it needs
		return s.admitVerification(ctx, verifying{allowed: true})
	}
	var v verifying
	if v.role, v.allowed, err = s.sender(ctx); err != nil {
		return Ongoing, err
	}
	if trigger := s.request.Trigger; trigger.Kind == webhook.Rerun {
		if !v.allowed {
			return ledger.Unauthorized, nil
		} else if fault != nil {
			return s.reply(ledger.Mistaken, comment.ForConfig(fault))
		}
		v.asked = &command.Command{Verb: command.Verify, Commit: trigger.Commit}
	}
	return s.admitVerification(ctx, v)
}

func (s *step) admitVerification(ctx context.Context, v verifying) (ledger.Outcome, error) {
	trigger := s.request.Trigger
	pull, err := s.GitHub.ReadPullRequest(ctx, s.issue)
	if err != nil {
		return Ongoing, err
	}
	if v.asked == nil && (pull.Closed || pull.Head != trigger.Commit) {
		return ledger.Withdrawn, nil // a later push has its own event
	} else if v.asked != nil && !strings.HasPrefix(pull.Head, v.asked.Commit) {
		return s.reply(ledger.Mistaken, comment.NotTheHead(pull.Head))
	}
	previous, err := s.Book.Run(ctx, s.issue)
	if err != nil {
		return Ongoing, err
	}
	run := casebook.Run{Request: s.request.ID, Head: pull.Head, Asked: previous.Asked || v.asked != nil, Issues: previous.Issues}
	if v.asked != nil && len(v.asked.Issues) > 0 {
		run.Issues = v.asked.Issues
	}
	plan := &ledger.Verification{Head: pull.Head}
	if run.Asked || s.config.Verify {
		named := slices.Concat(run.Issues, command.Fixes(pull.Body, s.repository()))
		if plan.Cases, err = s.trials(ctx, named, run.Asked); err != nil {
			return Ongoing, err
		}
	}
	run.Covers = pull.Base
	for _, trial := range plan.Cases {
		run.Covers += fmt.Sprint(" ", trial.Issue)
	}
	approved := s.approves(v, pull)
	// Editing the description changes what is covered, but must not bury a commit's check under held ones.
	if v.asked == nil && previous.Request != run.Request && previous.Head == run.Head && (previous.Covers == run.Covers || !approved) {
		return ledger.Duplicate, nil
	}
	if (len(plan.Cases) > 0 || previous.Request != "") && (approved || previous.Head != run.Head) {
		if err := s.supersede(ctx, previous, run); err != nil {
			return Ongoing, err
		}
	}
	switch {
	case len(plan.Cases) == 0 && v.asked == nil:
		return ledger.Ignored, nil
	case len(plan.Cases) == 0:
		return s.reply(ledger.NoCase, comment.NothingToVerify)
	case !approved && s.inWorkflow():
		return s.reply(ledger.Held, comment.ForkInWorkflow)
	case !approved:
		s.request.Outbox.ShowCheck(comment.HeldCheck(pull.Head))
		if trigger.Kind == webhook.Command {
			s.request.Outbox.Show(comment.NameTheCommit(pull.Head))
		}
		return ledger.Held, nil
	}
	// The tip of the base branch may have a fix that an older branch only lacks.
	plan.Base, err = s.GitHub.MergeBase(ctx, s.issue, pull)
	if err != nil {
		return Ongoing, err
	}
	var given command.Options
	if v.asked != nil {
		given = v.asked.Options
	}
	return Ongoing, s.submitTrials(ctx, plan, s.options(given))
}

// approves reports whether the pull request's code may be built and run.
func (s *step) approves(v verifying, pull githubapp.PullRequest) bool {
	switch {
	case !v.allowed || !pull.FromFork:
		return v.allowed
	case s.inWorkflow(): // only the pull request's own run has a token that cannot write
		return v.asked == nil
	}
	// A push can land between a review and the command, and the start of an id can
	// be matched by a crafted commit. So the whole id must be named.
	return v.role >= githubapp.Write && v.asked != nil && v.asked.Commit == pull.Head
}

func (s *step) supersede(ctx context.Context, previous, run casebook.Run) error {
	if err := s.Book.SetRun(ctx, s.issue, run); err != nil || previous.Request == "" || s.inWorkflow() {
		return err
	}
	return s.Wake(ctx, previous.Request)
}

// trials returns the cases of the named issues and of the pull request itself.
// If it names none and someone has asked, they are the repository's latest.
func (s *step) trials(ctx context.Context, named []int, asked bool) ([]ledger.Trial, error) {
	var trials []ledger.Trial
	issue := s.issue
	for _, issue.Number = range slices.Compact(slices.Sorted(slices.Values(append(named, s.issue.Number)))) {
		if c, err := s.Book.Case(ctx, issue); err != nil {
			return nil, err
		} else if c != nil && len(trials) < maxTrials && (asked || issue != s.issue) {
			trials = append(trials, ledger.Trial{Case: *c, Claimed: true})
		}
	}
	if len(named) > 0 || len(trials) > 0 || !asked {
		return trials, nil
	}
	latest, err := s.Book.Latest(ctx, s.issue, maxTrials)
	for _, c := range latest {
		trials = append(trials, ledger.Trial{Case: c})
	}
	return trials, err
}

// trialJobs returns the ids of the replays with base and with head.
func (s *step) trialJobs(trial ledger.Trial) []string {
	return []string{fmt.Sprintf("%s.%d-base", s.request.ID, trial.Issue), fmt.Sprintf("%s.%d-head", s.request.ID, trial.Issue)}
}

// builderOf returns the label of the runners that can replay a case with a commit, and what to say if there is none.
func (s *step) builderOf(c casebook.Case) (label, lack string) {
	switch {
	case c.Compiles && s.inWorkflow():
		return runners.CommitsLabel, "the workflow does not say how to make a toolchain for a commit (build-toolchain)"
	case c.Compiles:
		return runners.CommitsLabel, "no runner is set up to make a toolchain for a commit (--commit-toolchain)"
	case s.inWorkflow():
		return runners.KernelsLabel, "the workflow does not say how to build kernels from a commit (build-kernels)"
	}
	return runners.KernelsLabel, "no runner is set up to build kernels from a commit (--commit-kernels)"
}

func (s *step) submitTrials(ctx context.Context, plan *ledger.Verification, options command.Options) error {
	live, err := s.Jobs.Runners(ctx)
	if err != nil {
		return err
	}
	for i := range plan.Cases {
		trial := &plan.Cases[i]
		label, lack := s.builderOf(trial.Case)
		// With no runner at all, the pool may only be scaled down.
		if len(live) > 0 && !slices.ContainsFunc(live, func(r runners.Runner) bool { return r.Offers([]string{label}) }) {
			trial.Skipped = lack
			continue
		}
		job, err := s.replayOf(ctx, trial.Case, options.Budget)
		if len(job.Files) == 0 {
			trial.Skipped = caseIsGone
		}
		for side, commit := range []string{plan.Base, plan.Head} {
			if err == nil && trial.Skipped == "" {
				// GitHub serves a fork's commits from the repository that it proposes them to.
				job.ID, job.Commit, job.Rebuild = s.trialJobs(*trial)[side], &runners.Commit{Repository: s.repository(), SHA: commit}, !trial.Compiles
				trial.Skipped, err = s.submit(ctx, job, s.request.Trigger.Sender)
			}
		}
		if err != nil {
			return err
		}
	}
	s.request.Plan.Verification = plan
	return nil
}

func (s *step) followVerification(ctx context.Context, plan *ledger.Verification) (ledger.Outcome, error) {
	var ids []string
	for _, trial := range plan.Cases {
		if trial.Skipped == "" {
			ids = append(ids, s.trialJobs(trial)...)
		}
	}
	latest, err := s.Book.Run(ctx, s.issue)
	if err != nil {
		return Ongoing, err
	}
	if latest.Request != s.request.ID && latest.Request != "" { // there is none once Redis has lost its data
		s.request.Outbox.ShowCheck(comment.SupersededCheck(plan.Head, latest.Head))
		return ledger.Superseded, s.cancelAll(ctx, ids)
	}
	replays, err := s.readReplays(ctx, ids)
	switch {
	case err != nil:
		return Ongoing, err
	case len(replays.pending) > 0:
		waiting, err := s.waiting(ctx, replays)
		s.request.Outbox.ShowCheck(comment.PendingCheck(plan.Base, plan.Head, len(ids)/2, waiting))
		return Ongoing, err
	case replays.cancelled:
		s.request.Outbox.ShowCheck(comment.CancelledCheck(plan.Head))
		return ledger.Cancelled, nil
	}
	return s.conclude(ctx, plan, replays.results)
}

// conclude is given the results with base and with head for each trial that was not skipped.
func (s *step) conclude(ctx context.Context, plan *ledger.Verification, results []verdict.Replay) (ledger.Outcome, error) {
	changed, err := s.GitHub.ChangedFiles(ctx, s.issue)
	if err != nil {
		return Ongoing, err
	}
	var trials []comment.Trial
	for _, planned := range plan.Cases {
		base, head := verdict.Replay{Unknown: planned.Skipped}, verdict.Replay{Unknown: planned.Skipped}
		if planned.Skipped == "" {
			base, head, results = results[0], results[1], results[2:]
		}
		trial := comment.Trial{Case: planned.Case, Claimed: planned.Claimed, Verdict: verdict.Compare(&planned.Failure, base, head)}
		// A workflow's job cannot be neutral. One that has no way to build commits has not taken this on.
		_, lack := s.builderOf(planned.Case)
		trial.MustRun = s.inWorkflow() && planned.Claimed && planned.Skipped != lack
		if failure := trial.Verdict.Latest(); failure != nil {
			trial.Path = reduced.Match(failure.File, changed)
		}
		trials = append(trials, trial)
	}
	s.request.Outbox.ShowCheck(comment.FinishedCheck(plan.Base, plan.Head, trials))
	return ledger.Verified, nil
}
