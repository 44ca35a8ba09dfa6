package desk

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/casebook"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/comment"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/ledger"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/reduced"
	"github.com/gpu-reduce/gpu-reduce/runners"
)

// maxLosses keeps a job whose size is what kills Redis from coming back for ever.
const maxLosses = 2

var reductionOutcomes = map[runners.State]ledger.Outcome{
	runners.Queued: Ongoing, runners.Running: Ongoing, runners.Reduced: ledger.Reduced, runners.NotReduced: ledger.NotReduced,
	runners.BadInput: ledger.BadInput, runners.Cancelled: ledger.Cancelled,
}

func (s *step) followReduction(ctx context.Context, plan *ledger.Reduction) (ledger.Outcome, error) {
	status, err := s.Jobs.Status(ctx, s.request.ID)
	if err != nil {
		return Ongoing, err
	}
	if status.Lost && plan.Losses < maxLosses {
		return s.resubmit(ctx, *plan)
	}
	job := comment.Job{Names: plan.Names, Unread: plan.Unread, Status: status}
	job.ResultURL, job.PageURL = s.Links(s.request.ResultKey)
	job.Waiting, err = s.lacking(ctx, status)
	if err == nil && status.State == runners.Reduced {
		job.Similar, err = s.keep(ctx, plan, status)
	}
	if err != nil {
		return Ongoing, err
	}
	job.Failure = readReport(status).Failure
	if job.Invites() {
		leave := plan.Leave
		leave.Sender = cmp.Or(leave.Sender, s.request.Trigger.Sender) // an older release stored no leave
		if err := s.invite(ctx, leave); err != nil {
			return Ongoing, err
		}
	}
	s.request.Outbox.ShowOr(job.Comment(), job.Brief())
	if status.State == runners.Reduced {
		if plan.DoneLabel != "" {
			s.request.Outbox.SetLabel(plan.DoneLabel, true)
		}
		s.request.Outbox.SetLabel(plan.RequestLabel, false)
	}
	if outcome, ok := reductionOutcomes[status.State]; ok {
		return outcome, nil
	}
	return ledger.Failed, nil
}

// resubmit makes a job again that Redis has lost.
func (s *step) resubmit(ctx context.Context, plan ledger.Reduction) (ledger.Outcome, error) {
	issue, err := s.GitHub.ReadIssue(ctx, s.issue)
	if err == nil {
		_, err = s.readConfig(ctx)
	}
	if err != nil {
		return Ongoing, err
	}
	found, err := s.gather(ctx, issue)
	if _, text := s.noCase(err, false); text != "" {
		return s.reply(ledger.NoCase, text)
	} else if err != nil {
		return Ongoing, err
	}
	plan.Losses++
	return s.submitReduction(ctx, found, &plan)
}

// report is what we use of report.json.
type report struct {
	Outcome string            `json:"outcome"`
	Reason  string            `json:"reason"`
	Failure *casebook.Failure `json:"failure"`
}

func readReport(status runners.Status) (r report) {
	if json.Unmarshal(status.ReportJSON, &r) != nil {
		return report{}
	}
	return r
}

// keep publishes and stores a reduced case, and returns those that fail alike.
func (s *step) keep(ctx context.Context, plan *ledger.Reduction, status runners.Status) ([]casebook.Case, error) {
	archive, stored, err := s.Jobs.Publish(ctx, s.request.ID, s.request.ResultKey)
	s.request.Unstored = !stored
	failure := readReport(status).Failure
	if err != nil || failure == nil {
		return nil, err
	}
	files := reduced.Read(archive)
	c := casebook.Case{Failure: *failure, Compiles: files.Command() != "", Property: plan.Options.Property, GPU: plan.Options.GPU, Origin: plan.Origin}
	c.URL, _ = s.Links(s.request.ResultKey)
	if test := files.LitTest(); len(test) <= comment.MaxBlockBytes && c.Property == "" {
		c.LitTest = test
	}
	// Two kernels with one property, such as a slow access, are not one bug.
	if err := s.Book.Keep(ctx, s.issue, c, archive); err != nil || !plan.Duplicates || c.Property != "" {
		return nil, err
	}
	return s.Book.Similar(ctx, s.issue, *failure)
}
