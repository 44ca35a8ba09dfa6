package casebook

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/command"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/githubapp"
)

// A Leave is a maintainer's request for a reduction, on the strength of which others can start one.
type Leave struct {
	Sender  string          `json:"sender"`
	Options command.Options `json:"options"`
	// OutsideQuota is set for a label, as a maintainer may label any number of issues.
	OutsideQuota bool `json:"outside_quota,omitempty"`
	// Labelled is set if the issue had the label, whose removal then ends the leave.
	Labelled bool `json:"labelled,omitempty"`
	// Invitations counts the comments that have asked for another try. After one, only /reduce starts a job.
	Invitations int `json:"invitations,omitempty"`
}

// MaxInvitations is how often one leave lets others try again.
const MaxInvitations = 3

// Wait is a leave that is waiting for a file.
type Wait struct {
	Request string `json:"request,omitempty"` // the one that began it
	Leave
	// EndedBy is the request that found a file. Its own retries must still see the wait.
	EndedBy string `json:"ended_by,omitempty"`
}

// SetWait replaces the issue's wait.
func (b *Book) SetWait(ctx context.Context, issue githubapp.Issue, wait Wait) error {
	return b.redis.Set(ctx, issueKey(issue, "wait"), encode(wait), noteLife).Err()
}

// Wait returns the issue's wait, or nil.
func (b *Book) Wait(ctx context.Context, issue githubapp.Issue) (*Wait, error) {
	return load[Wait](ctx, b, issueKey(issue, "wait"))
}

// Track notes jobs of an issue, with who asked for them, so that they can be cancelled.
func (b *Book) Track(ctx context.Context, issue githubapp.Issue, job, sender string) error {
	key := issueKey(issue, "jobs")
	_, err := b.redis.TxPipelined(ctx, func(p redis.Pipeliner) error {
		p.HSet(ctx, key, "v", formatVersion, job, sender)
		p.Expire(ctx, key, 8*day)
		return nil
	})
	return err
}

// Tracked returns the senders of the issue's recent jobs, by job.
func (b *Book) Tracked(ctx context.Context, issue githubapp.Issue) (map[string]string, error) {
	jobs, err := b.redis.HGetAll(ctx, issueKey(issue, "jobs")).Result()
	delete(jobs, "v")
	return jobs, err
}

// SetCancelled tells a request that may not have submitted its job yet to submit none.
func (b *Book) SetCancelled(ctx context.Context, issue githubapp.Issue, request string) error {
	return b.redis.Set(ctx, repoKey(issue, "cancelled:"+request), encode(true), 8*day).Err()
}

// IsCancelled reports whether SetCancelled was called for the request.
func (b *Book) IsCancelled(ctx context.Context, issue githubapp.Issue, request string) (bool, error) {
	mark, err := load[bool](ctx, b, repoKey(issue, "cancelled:"+request))
	return mark != nil, err
}

// Run is the latest verification of a pull request, which supersedes all before it.
type Run struct {
	Request string `json:"request"`
	Head    string `json:"head"`
	// Covers is equal for two runs with the same base and cases.
	Covers string `json:"covers"`
	// Asked is set once someone has asked for one, naming Issues. Each push then gets another.
	Asked  bool  `json:"asked,omitempty"`
	Issues []int `json:"issues,omitempty"`
}

// SetRun replaces the pull request's run.
func (b *Book) SetRun(ctx context.Context, pull githubapp.Issue, run Run) error {
	return b.redis.Set(ctx, issueKey(pull, "run"), encode(run), noteLife).Err()
}

// Run returns the pull request's run, which is empty if there has been none.
func (b *Book) Run(ctx context.Context, pull githubapp.Issue) (Run, error) {
	run, err := load[Run](ctx, b, issueKey(pull, "run"))
	if run == nil {
		return Run{}, err
	}
	return *run, nil
}

// Page is what a job's secret link leads to.
type Page struct {
	Job   string   `json:"job"`
	Issue string   `json:"issue"` // OWNER/NAME#N
	Names []string `json:"names"`
}

// pageKey is hashed, since Redis logs the keys of slow commands.
func pageKey(secret string) string {
	return fmt.Sprintf("gpu-reduce:page:%x", sha256.Sum256([]byte(secret)))
}

// SetPage makes a link work.
func (b *Book) SetPage(ctx context.Context, secret string, page Page) error {
	return b.redis.Set(ctx, pageKey(secret), encode(page), noteLife).Err()
}

// Page returns the page with that secret, or nil.
func (b *Book) Page(ctx context.Context, secret string) (*Page, error) {
	return load[Page](ctx, b, pageKey(secret))
}
