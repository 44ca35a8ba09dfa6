package desk

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/attachment"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/casebook"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/comment"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/githubapp"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/intake"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/verdict"
	"github.com/gpu-reduce/gpu-reduce/runners"
)

// replayOf returns a job that replays a stored case, with no files if the case is gone.
// A rebuilt kernel needs the launch as it was reported: the reduced one has other arguments.
func (s *step) replayOf(ctx context.Context, c casebook.Case, budget time.Duration) (runners.Job, error) {
	job := onGPU(runners.Job{Mode: runners.Replay, Property: c.Property, Budget: budget}, c.GPU)
	issue := s.issue
	issue.Number = c.Issue
	if c.Compiles {
		if archive, err := s.Book.Archive(ctx, issue); len(archive) > 0 || err != nil {
			job.Files = []runners.File{{Name: "reduced.zip", Content: archive}}
			return job, err
		}
	}
	found, err := s.fetchOrigin(ctx, issue, c.Origin)
	_, noCase := errors.AsType[*intake.NoCaseError](err)
	_, noDownload := errors.AsType[*attachment.Error](err)
	if noCase || noDownload || errors.Is(err, intake.ErrTooManyFiles) || githubapp.IsRefusal(err) {
		return job, ctx.Err()
	}
	job.Files, job.Thread = threadFile(found), true
	return job, err
}

func (s *step) fetchOrigin(ctx context.Context, issue githubapp.Issue, origin string) (intake.Case, error) {
	snapshot, err := s.GitHub.ReadIssue(ctx, issue)
	if err != nil {
		return intake.Case{}, err
	}
	survey, err := s.survey(ctx, issue, snapshot, "")
	if err != nil {
		return intake.Case{}, err
	}
	if !survey.Only(origin) {
		return intake.Case{}, &intake.NoCaseError{}
	}
	found, err := s.finder(issue).Fetch(ctx, survey, false)
	// Without all of its pieces, some other file of the thread might be taken for the case.
	if err == nil && slices.ContainsFunc(found.Unread, func(u intake.Unread) bool { return u.Why == intake.Failed }) {
		return intake.Case{}, &intake.NoCaseError{}
	}
	return found, err
}

const caseIsGone = "the case can no longer be downloaded from its issue"

// replays is the state of several jobs.
type replays struct {
	results   []verdict.Replay
	pending   []runners.Status
	cancelled bool
}

func (s *step) readReplays(ctx context.Context, ids []string) (r replays, err error) {
	for _, id := range ids {
		status, err := s.Jobs.Status(ctx, id)
		if err != nil {
			return r, err
		}
		if !status.State.Ended() {
			r.pending = append(r.pending, status)
		}
		r.cancelled = r.cancelled || status.State == runners.Cancelled
		result := verdict.Replay{}
		switch report := readReport(status); {
		case report.Outcome == "pass":
			result.Passed = true
		case report.Outcome == "fail" && report.Failure != nil:
			result.Failure = report.Failure
		default:
			result.Unknown = cmp.Or(report.Reason, status.Message, string(status.State))
		}
		r.results = append(r.results, result)
	}
	return r, nil
}

// waiting says what the replays wait for, if no runner can take the first that is left.
func (s *step) waiting(ctx context.Context, r replays) (*comment.Waiting, error) {
	if slices.ContainsFunc(r.pending, func(status runners.Status) bool { return status.State == runners.Running }) {
		return nil, nil
	}
	return s.lacking(ctx, r.pending[0])
}

func (s *step) cancelAll(ctx context.Context, ids []string) error {
	for _, id := range ids {
		if err := s.Jobs.Cancel(ctx, id); err != nil {
			return err
		}
	}
	return nil
}
