package casebook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/githubapp"
)

const (
	contentsFile     = "book.json"
	maxContentsBytes = 100 << 20 // the most that GitHub serves
	// MaxDownloadBytes is small, since every clone of the repository fetches the branch.
	MaxDownloadBytes = 5 << 20
	maxLostRaces     = 20

	readMe = "gpu-reduce keeps this repository's reduced cases here. Its comments link to `downloads`, and it reads\n" +
		"`book.json` and `cases` to name duplicates, to bisect and to verify pull requests.\n"
)

// ErrNotABook keeps us from writing to a branch of code, or over records that only a later release can read.
var ErrNotABook = errors.New("it has no " + contentsFile + " that this release of gpu-reduce can read")

// Branch is a book in a branch of the repository, for a workflow, which has nowhere else to keep one.
type Branch struct {
	GitHub *githubapp.App
	Name   string

	seen *contents // as last read, until Keep or SetRun changes them
}

// contents is the record in contentsFile. Its maps go by the number of an issue or a pull request.
type contents struct {
	Cases map[int]Case `json:"cases"`
	Runs  map[int]Run  `json:"runs"`

	commit string // "" until the branch exists
}

// read fetches the contents once for all the questions of a request.
func (b *Branch) read(ctx context.Context, in githubapp.Issue) (contents, error) {
	if b.seen != nil {
		return *b.seen, nil
	}
	c, err := b.fetch(ctx, in)
	if err == nil {
		b.seen = &c
	}
	return c, err
}

func (b *Branch) fetch(ctx context.Context, in githubapp.Issue) (contents, error) {
	tip, err := b.GitHub.BranchTip(ctx, in, b.Name)
	stored := envelope[contents]{Record: contents{Cases: map[int]Case{}, Runs: map[int]Run{}, commit: tip}}
	if tip == "" || err != nil {
		return stored.Record, err
	}
	file, err := b.GitHub.File(ctx, in, tip, contentsFile, maxContentsBytes)
	if err != nil && !errors.Is(err, githubapp.ErrNoFile) {
		return contents{}, err
	}
	if json.Unmarshal(file, &stored) != nil || stored.Version != formatVersion || stored.Record.Cases == nil || stored.Record.Runs == nil {
		return contents{}, fmt.Errorf("the branch %s cannot hold cases: %w", b.Name, ErrNotABook)
	}
	return stored.Record, nil
}

// write commits files and an edit of the contents. Other runs of the workflow may do so at the same time.
func (b *Branch) write(ctx context.Context, in githubapp.Issue, message string, files map[string][]byte, edit func(contents)) error {
	for lost := 0; ; lost++ {
		c, err := b.fetch(ctx, in)
		if err != nil {
			return err
		}
		edit(c)
		change := githubapp.Change{Parent: c.commit, Message: message, Files: map[string][]byte{}}
		maps.Copy(change.Files, files)
		change.Files[contentsFile], _ = json.MarshalIndent(envelope[contents]{formatVersion, c}, "", " ") // plain data
		if c.commit == "" {
			change.Files["README.md"] = []byte(readMe)
		}
		err = b.GitHub.Push(ctx, in, b.Name, change)
		if !errors.Is(err, githubapp.ErrBranchMoved) || lost == maxLostRaces {
			return err
		}
		time.Sleep(rand.N(time.Duration(lost+1) * 100 * time.Millisecond))
	}
}

// DownloadPath is where Publish puts a reduced case. Nothing replaces it, so a link to it lasts.
func DownloadPath(issue githubapp.Issue, key string) string {
	return fmt.Sprintf("downloads/%d/%s/reduced.zip", issue.Number, key)
}

// Publish stores a reduced case for download.
func (b *Branch) Publish(ctx context.Context, issue githubapp.Issue, key string, archive []byte) error {
	return b.write(ctx, issue, fmt.Sprint("Add a download for issue ", issue.Number), map[string][]byte{DownloadPath(issue, key): archive}, func(contents) {})
}

func archivePath(issue githubapp.Issue) string { return fmt.Sprintf("cases/%d.zip", issue.Number) }

// Keep stores the issue's case in place of an earlier one.
func (b *Branch) Keep(ctx context.Context, issue githubapp.Issue, c Case, archive []byte) error {
	c.Issue, b.seen = issue.Number, nil
	files := map[string][]byte{archivePath(issue): keepable(archive)}
	return b.write(ctx, issue, fmt.Sprint("Keep the case of issue ", issue.Number), files, func(all contents) { all.Cases[c.Issue] = c })
}

// Case returns the issue's case, or nil.
func (b *Branch) Case(ctx context.Context, issue githubapp.Issue) (*Case, error) {
	all, err := b.read(ctx, issue)
	c, isKept := all.Cases[issue.Number]
	if !isKept {
		return nil, err
	}
	return &c, nil
}

// Archive returns the issue's reduced case, or nothing if that was too large to keep.
func (b *Branch) Archive(ctx context.Context, issue githubapp.Issue) ([]byte, error) {
	archive, err := b.GitHub.File(ctx, issue, b.Name, archivePath(issue), maxArchiveBytes)
	if errors.Is(err, githubapp.ErrNoFile) {
		return nil, nil
	}
	return archive, err
}

func (c contents) oldestFirst() []Case {
	return slices.SortedFunc(maps.Values(c.Cases), func(a, b Case) int { return a.Issue - b.Issue })
}

// Latest returns the cases of the repository's newest issues.
func (b *Branch) Latest(ctx context.Context, in githubapp.Issue, n int) ([]Case, error) {
	all, err := b.read(ctx, in)
	cases := all.oldestFirst()
	slices.Reverse(cases)
	return cases[:min(n, len(cases))], err
}

// Similar is as [Book.Similar].
func (b *Branch) Similar(ctx context.Context, issue githubapp.Issue, f Failure) ([]Case, error) {
	all, err := b.read(ctx, issue)
	if err != nil {
		return nil, err
	}
	return similar(issue, f, func(likeness) ([]Case, error) { return all.oldestFirst(), nil })
}

// SetRun replaces the pull request's run.
func (b *Branch) SetRun(ctx context.Context, pull githubapp.Issue, run Run) error {
	b.seen = nil
	return b.write(ctx, pull, fmt.Sprint("Verify each push to pull request ", pull.Number), nil, func(all contents) { all.Runs[pull.Number] = run })
}

// Run returns the pull request's run, which is empty if there has been none.
func (b *Branch) Run(ctx context.Context, pull githubapp.Issue) (Run, error) {
	all, err := b.read(ctx, pull)
	return all.Runs[pull.Number], err
}
