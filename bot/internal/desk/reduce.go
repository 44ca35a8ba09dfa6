package desk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/attachment"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/casebook"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/comment"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/githubapp"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/intake"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/ledger"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/repoconfig"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/webhook"
	"github.com/gpu-reduce/gpu-reduce/runners"
)

// maxDownloadErrors is how often an attachment's server may fail before the user is told.
const maxDownloadErrors = 5

func (s *step) admitReduction(ctx context.Context, leave casebook.Leave) (ledger.Outcome, error) {
	issue, err := s.GitHub.ReadIssue(ctx, s.issue) // the event may be days old
	if err != nil {
		return Ongoing, err
	}
	labelled := !issue.Closed && repoconfig.Lists(issue.Labels, s.config.RequestLabel)
	invited := !issue.Closed && leave.Invitations > 0
	if !labelled && (!invited || leave.Labelled) && s.kind != webhook.Command {
		return ledger.Withdrawn, nil
	}
	leave.Labelled = labelled
	if !s.inWorkflow() { // so that a cancel finds this request during the download
		if err := s.Notes.Track(ctx, s.issue, s.request.ID, leave.Sender); err != nil {
			return Ongoing, err
		}
	}
	// The wait begins before the thread is read, so that no file can slip in between.
	if labelled && s.kind != webhook.Uploaded {
		if err := s.beginWait(ctx, leave); err != nil {
			return Ongoing, err
		}
		issue, err = s.GitHub.ReadIssue(ctx, s.issue)
		if err != nil {
			return Ongoing, err
		}
	}
	found, err := s.gather(ctx, issue)
	if err != nil {
		return s.explainNoCase(ctx, err, leave, labelled && !invited)
	}

	// Of several uploads that were downloaded at once, only one has the maintainer's leave.
	if ended, err := s.endWait(ctx); err != nil || !ended && s.kind == webhook.Uploaded {
		return ledger.Duplicate, err
	}
	// One labelling can arrive as two events, so only a command repeats a job at once.
	first, err := s.Memory.IsFirstOfLate(ctx, s.request, "case: "+found.Digest)
	if err != nil || !first && !s.isCommand() {
		return ledger.Duplicate, err
	}
	return s.submitReduction(ctx, found, &ledger.Reduction{
		Leave: leave, Options: s.options(leave.Options),
		RequestLabel: s.config.RequestLabel, DoneLabel: s.config.DoneLabel, Duplicates: s.config.Duplicates,
	})
}

func (s *step) finder(issue githubapp.Issue) intake.Finder {
	return intake.Finder{Issue: issue, Origins: s.Origins, Repository: s.GitHub}
}

// survey reads the thread of the request's own issue, or of another.
func (s *step) survey(ctx context.Context, issue githubapp.Issue, snapshot githubapp.Snapshot, asking string) (intake.Survey, error) {
	comments, err := s.GitHub.Comments(ctx, issue)
	if err != nil {
		return intake.Survey{}, err
	}
	text := intake.Text{Title: snapshot.Title, Body: snapshot.Body, Asking: asking}
	for _, c := range comments {
		if !c.ByBot && !repoconfig.Lists(s.config.Ignore, c.Author) && (asking == "" || c.Body != asking) {
			text.Comments = append(text.Comments, c.Body)
		}
	}
	return s.finder(issue).Survey(text), nil
}

func (s *step) gather(ctx context.Context, snapshot githubapp.Snapshot) (intake.Case, error) {
	survey, err := s.survey(ctx, s.issue, snapshot, s.request.Trigger.Comment)
	if err != nil {
		return intake.Case{}, err
	}
	found, err := s.finder(s.issue).Fetch(ctx, survey, s.request.DownloadErrors+1 < maxDownloadErrors)
	if _, failed := errors.AsType[*attachment.Error](err); failed && ctx.Err() == nil {
		s.request.DownloadErrors++
	}
	return found, cmp.Or(ctx.Err(), err)
}

// noCase words why a thread gave no job. It returns no text for an error that may pass.
func (s *step) noCase(cause error, waiting bool) (subject, text string) {
	if none, ok := errors.AsType[*intake.NoCaseError](cause); ok {
		subject = NothingSubject
		if len(none.Unread) > 0 {
			subject = "not followed"
		} else if none.Uncommanded != "" {
			subject = "no command"
		}
		return subject, comment.NoCase(*none, waiting)
	}
	if download, ok := errors.AsType[*attachment.Error](cause); ok && (download.Problem != attachment.Unreachable || s.request.DownloadErrors >= maxDownloadErrors) {
		s.log.Warn("no case to reduce", "error", cause)
		return fmt.Sprint("no download: ", download.Problem), comment.ForDownload(download)
	}
	if errors.Is(cause, intake.ErrTooManyFiles) {
		return "too many files", comment.TooManyFiles
	}
	return "", ""
}

func (s *step) explainNoCase(ctx context.Context, cause error, leave casebook.Leave, waiting bool) (ledger.Outcome, error) {
	subject, text := s.noCase(cause, waiting)
	if text == "" {
		return Ongoing, cause
	}
	if cancelled, err := s.isCancelled(ctx); err != nil {
		return Ongoing, err
	} else if cancelled {
		return s.endCancelled(ctx)
	}
	// The subjects are few, as a stranger's upload can lead here.
	first, err := s.Memory.IsFirst(ctx, s.request, subject)
	switch {
	case err != nil:
		return Ongoing, err
	case s.kind == webhook.Command:
		s.request.Outbox.Show(text)
		return ledger.NoCase, s.invite(ctx, leave)
	case s.isCommand():
		return s.answer(ctx, ledger.NoCase, text)
	case !first:
		return ledger.Duplicate, nil
	}
	return s.reply(ledger.NoCase, text)
}

func threadFile(found intake.Case) []runners.File {
	return []runners.File{{Name: "thread.zip", Content: found.Content}}
}

// onGPU sends a job to a runner with that label, and runs it on the device if the label names a vendor's.
func onGPU(job runners.Job, gpu string) runners.Job {
	if gpu != "" {
		job.Labels = []string{gpu}
	}
	if strings.HasPrefix(gpu, "sm_") {
		job.On = "cuda"
	} else if strings.HasPrefix(gpu, "gfx") {
		job.On = "hip"
	}
	return job
}

func (s *step) submitReduction(ctx context.Context, found intake.Case, plan *ledger.Reduction) (ledger.Outcome, error) {
	resultURL, _ := s.Links(s.request.ResultKey)
	options := plan.Options
	if !s.inWorkflow() {
		page := casebook.Page{Job: s.request.ID, Issue: s.issue.String(), Names: found.Names}
		if err := s.Notes.SetPage(ctx, s.request.ResultKey, page); err != nil {
			return Ongoing, err
		}
	}
	if cancelled, err := s.isCancelled(ctx); err != nil {
		return Ongoing, err
	} else if cancelled {
		job := comment.Job{Names: found.Names, Status: runners.Status{State: runners.Cancelled}}
		s.request.Outbox.Show(job.Comment())
		return ledger.Cancelled, s.Jobs.Cancel(ctx, s.request.ID) // an earlier turn may have submitted it
	}
	refusal, err := s.submit(ctx, onGPU(runners.Job{
		ID: s.request.ID, Files: threadFile(found), Thread: true, ResultURL: resultURL, OutsideQuota: plan.Leave.OutsideQuota,
		Keep: options.Keep, Property: options.Property, Budget: options.Budget, Toolchain: options.Toolchain,
	}, options.GPU), cmp.Or(plan.Leave.Sender, s.request.Trigger.Sender))
	if err != nil {
		return Ongoing, err
	} else if refusal != "" {
		return s.reply(ledger.BadInput, comment.Refused(refusal))
	}
	cancelled, err := s.isCancelled(ctx) // between the check above and the submission
	if cancelled {
		err = s.Jobs.Cancel(ctx, s.request.ID)
	}
	if err != nil {
		return Ongoing, err
	}
	s.log.Info("job queued", "files", strings.Join(found.Names, ","), "bytes", len(found.Content))
	plan.Names, plan.Origin, plan.Unread = found.Names, found.Key, found.Unread
	s.request.Plan.Reduction = plan
	return Ongoing, nil
}
