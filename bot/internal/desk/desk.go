// Package desk decides what the bot does about a request, and what it says. It
// submits jobs and fills the request's outbox, but writes nothing to GitHub
// itself. The server and the Action both work through it.
package desk

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"slices"
	"time"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/attachment"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/casebook"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/comment"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/githubapp"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/ledger"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/repoconfig"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/webhook"
	"github.com/gpu-reduce/gpu-reduce/runners"
)

// Jobs is where work is done: a *runners.Queue, or the Action's own machine.
type Jobs interface {
	Submit(context.Context, runners.Job) error
	Status(ctx context.Context, id string) (runners.Status, error)
	Cancel(ctx context.Context, id string) error
	Runners(context.Context) ([]runners.Runner, error)
	// Publish makes the links of a reduced job work, and returns its archive.
	// Unless that is stored, they work only for some days, and Publish should be called again.
	Publish(ctx context.Context, id, key string) (archive []byte, stored bool, err error)
}

// Memory is the little that a reduction must know of earlier requests.
type Memory interface {
	IsFirst(ctx context.Context, request *ledger.Request, content string) (bool, error)
	IsFirstOfLate(ctx context.Context, request *ledger.Request, content string) (bool, error)
	IsOpen(ctx context.Context, request string) (bool, error)
	OpenBefore(context.Context, *ledger.Request) ([]ledger.Request, error)
	Wait(context.Context, githubapp.Issue) (*casebook.Wait, error)
	SetWait(context.Context, githubapp.Issue, casebook.Wait) error
}

// Book holds the repository's reduced cases: a *casebook.Book, or in a workflow its Branch.
type Book interface {
	Keep(ctx context.Context, issue githubapp.Issue, c casebook.Case, archive []byte) error
	Case(context.Context, githubapp.Issue) (*casebook.Case, error)
	Archive(context.Context, githubapp.Issue) ([]byte, error)
	Latest(ctx context.Context, in githubapp.Issue, n int) ([]casebook.Case, error)
	Similar(context.Context, githubapp.Issue, casebook.Failure) ([]casebook.Case, error)
	Run(context.Context, githubapp.Issue) (casebook.Run, error)
	SetRun(context.Context, githubapp.Issue, casebook.Run) error
}

// IsFirst is asked about the end of a wait, or about a reply.
const (
	WaitSubject    = "wait: " // followed by which
	HelpSubject    = "help"
	NothingSubject = "nothing to reduce"
	AnswerSubject  = "answer: " // to the /reduce of someone who may not start work
)

// Desk holds what requests are handled with.
type Desk struct {
	GitHub  *githubapp.App
	Origins attachment.Origins
	Jobs    Jobs
	Memory  Memory
	Book    Book
	// Notes has the jobs that can be cancelled, and their pages. It is nil in a workflow, where GitHub sees to both.
	Notes *casebook.Book
	// Wake has another request looked at soon. It is needed with Notes.
	Wake func(ctx context.Context, request string) error

	Budget, MaxBudget time.Duration
	// Links returns where the reduced case and the job's page will be.
	Links func(key string) (result, page string)
}

func (d *Desk) inWorkflow() bool { return d.Notes == nil }

// Ongoing is the outcome of a request that has not ended.
const Ongoing ledger.Outcome = ""

// step is one call of Advance.
type step struct {
	*Desk
	request *ledger.Request
	issue   githubapp.Issue
	kind    webhook.Kind // that of the trigger, or what it amounts to
	log     *slog.Logger
	config  repoconfig.Config // while the request is admitted
}

// Advance takes a request as far as it can go now. It may be cut short at any
// point and called again, until it has returned an outcome and no error.
func (d *Desk) Advance(ctx context.Context, request *ledger.Request) (ledger.Outcome, error) {
	issue := request.Trigger.Issue
	s := &step{Desk: d, request: request, issue: issue, kind: request.Trigger.Kind, log: slog.With("job", request.ID, "issue", issue.String())}
	if request.Plan == (ledger.Plan{}) {
		if outcome, err := s.admit(ctx); outcome != Ongoing || err != nil {
			return outcome, err
		}
	}
	switch plan := request.Plan; {
	case plan.Bisection != nil:
		return s.followBisection(ctx, plan.Bisection)
	case plan.Verification != nil:
		return s.followVerification(ctx, plan.Verification)
	}
	return s.followReduction(ctx, request.Plan.Reduction)
}

// Store tries again to store the reduced case of a request that has ended.
func (d *Desk) Store(ctx context.Context, request *ledger.Request) error {
	_, stored, err := d.Jobs.Publish(ctx, request.ID, request.ResultKey)
	if errors.Is(err, fs.ErrNotExist) {
		slog.Error("the reduced case expired in Redis before the store would take it", "job", request.ID)
		stored, err = true, nil
	}
	request.Unstored = !stored
	return err
}

// reply ends a request with a comment.
func (s *step) reply(outcome ledger.Outcome, text string) (ledger.Outcome, error) {
	s.request.Outbox.Show(text)
	return outcome, nil
}

func (s *step) repository() string { return s.issue.Owner + "/" + s.issue.Repo }

// submit charges a job to a user, and returns in plain text why it was refused, if it was.
func (s *step) submit(ctx context.Context, job runners.Job, user string) (refusal string, err error) {
	job.Repository, job.User, job.Group = s.repository(), user, s.request.ID
	if !s.inWorkflow() {
		if err := s.Notes.Track(ctx, s.issue, job.ID, user); err != nil {
			return "", err
		}
	}
	err = s.Jobs.Submit(ctx, job)
	if refused, ok := errors.AsType[*runners.RefusedError](err); ok {
		return refused.Reason, nil
	}
	return "", err
}

// lacking says what a queued job waits for, if no live runner can take it.
func (s *step) lacking(ctx context.Context, status runners.Status) (wait *comment.Waiting, err error) {
	if status.State != runners.Queued {
		return nil, nil
	}
	live, err := s.Jobs.Runners(ctx)
	if err != nil || slices.ContainsFunc(live, func(r runners.Runner) bool { return r.Offers(status.Needs) }) {
		return nil, err
	}
	wait = &comment.Waiting{Needs: status.Needs}
	for _, runner := range live {
		wait.Offered = append(wait.Offered, runner.Labels...)
	}
	slices.Sort(wait.Offered)
	wait.Offered = slices.Compact(wait.Offered)
	return wait, nil
}
