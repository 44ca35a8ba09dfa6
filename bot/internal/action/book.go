package action

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/casebook"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/githubapp"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/workflow"
)

// branchBook is the desk's Book. A branch that cannot be written costs what it would have kept, but never a report.
type branchBook struct {
	casebook.Branch
	run   workflow.Run
	issue githubapp.Issue
	key   string
	// cancelled leaves a few seconds, which must go to the comment.
	cancelled <-chan struct{}

	latest *casebook.Run // this request's

	mu          sync.Mutex
	unpublished bool
	troubles    []error
}

func (b *branchBook) lastingURL() string {
	path := url.URL{Path: "/raw/" + b.Name + "/" + casebook.DownloadPath(b.issue, b.key)}
	return b.run.RepositoryURL() + path.EscapedPath()
}

func (b *branchBook) links(string) (result, page string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.unpublished {
		return b.run.ArtifactsURL(), ""
	}
	return b.lastingURL(), ""
}

// publish makes a report's link work, and returns the report, which may have another link for that.
func (b *branchBook) publish(ctx context.Context, report string, archive []byte) string {
	if len(archive) <= casebook.MaxDownloadBytes && b.try(ctx, "the download will expire", func() error { return b.Publish(ctx, b.issue, b.key, archive) }) {
		return report
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.unpublished = true
	return strings.ReplaceAll(report, b.lastingURL(), b.run.ArtifactsURL())
}

func (b *branchBook) try(ctx context.Context, loss string, call func() error) (succeeded bool) {
	select {
	case <-b.cancelled:
		return false
	default:
	}
	err := Persist(ctx, call)
	if err == nil {
		return true
	}
	if githubapp.IsRefusal(err) {
		err = fmt.Errorf("the branch %s needs the permission contents: write, and no rule that protects it (%w)", b.Name, err)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.troubles = append(b.troubles, fmt.Errorf("%s: %w", loss, err))
	return false
}

func (b *branchBook) Keep(ctx context.Context, issue githubapp.Issue, c casebook.Case, archive []byte) error {
	b.try(ctx, "the case is not kept for duplicates, bisect and verify", func() error { return b.Branch.Keep(ctx, issue, c, archive) })
	return nil
}

func (b *branchBook) Similar(ctx context.Context, issue githubapp.Issue, f casebook.Failure) (similar []casebook.Case, _ error) {
	b.try(ctx, "duplicates were not looked for", func() (err error) {
		similar, err = b.Branch.Similar(ctx, issue, f)
		return err
	})
	return similar, nil
}

// SetRun commits only what later runs need: that someone has asked, and for which issues. With no
// head stored, none of them takes itself for a duplicate, and so passes without having verified.
func (b *branchBook) SetRun(ctx context.Context, pull githubapp.Issue, run casebook.Run) error {
	stored, err := b.Branch.Run(ctx, pull)
	if err != nil {
		return err
	}
	if run.Asked != stored.Asked || !slices.Equal(run.Issues, stored.Issues) {
		b.try(ctx, "later pushes will not be verified", func() error {
			return b.Branch.SetRun(ctx, pull, casebook.Run{Asked: run.Asked, Issues: run.Issues})
		})
	}
	b.latest = &run
	return nil
}

func (b *branchBook) Run(ctx context.Context, pull githubapp.Issue) (casebook.Run, error) {
	if b.latest != nil {
		return *b.latest, nil
	}
	return b.Branch.Run(ctx, pull)
}
