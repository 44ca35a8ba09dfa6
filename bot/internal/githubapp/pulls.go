package githubapp

import (
	"context"

	"github.com/google/go-github/v60/github"
)

// PullRequest is a pull request as it stands now.
type PullRequest struct {
	Closed bool
	Body   string
	// Base is a commit of the base branch, and need not be an ancestor of Head.
	Base, Head string
	FromFork   bool
}

// ReadPullRequest fetches the pull request afresh.
func (a *App) ReadPullRequest(ctx context.Context, pull Issue) (PullRequest, error) {
	var fresh *github.PullRequest
	err := a.call(pull, func(client *github.Client) (err error) {
		fresh, _, err = client.PullRequests.Get(ctx, pull.Owner, pull.Repo, pull.Number)
		return err
	})
	return PullRequestOf(fresh, pull), err
}

// PullRequestOf reads a pull request of the issue's repository from a reply or an event.
func PullRequestOf(fresh *github.PullRequest, pull Issue) PullRequest {
	return PullRequest{
		Closed: fresh.GetState() == "closed", Body: fresh.GetBody(), Base: fresh.GetBase().GetSHA(), Head: fresh.GetHead().GetSHA(),
		FromFork: fresh.GetHead().GetRepo().GetID() != pull.RepoID, // a deleted fork has no repository
	}
}

// MergeBase returns the commit at which a pull request's head left its base branch.
func (a *App) MergeBase(ctx context.Context, in Issue, pull PullRequest) (commit string, err error) {
	err = a.call(in, func(client *github.Client) error {
		compared, _, err := client.Repositories.CompareCommits(ctx, in.Owner, in.Repo, pull.Base, pull.Head, &github.ListOptions{PerPage: 1})
		commit = compared.GetMergeBaseCommit().GetSHA()
		return err
	})
	return commit, err
}

// ChangedFiles returns the paths of the first few hundred files that a pull request adds or changes.
func (a *App) ChangedFiles(ctx context.Context, pull Issue) (paths []string, err error) {
	const maxPages = 5
	err = a.call(pull, func(client *github.Client) error {
		for page := 1; page != 0 && page <= maxPages; {
			files, response, err := client.PullRequests.ListFiles(ctx, pull.Owner, pull.Repo, pull.Number, &github.ListOptions{PerPage: 100, Page: page})
			if err != nil {
				return err
			}
			for _, file := range files {
				if file.GetStatus() != "removed" {
					paths = append(paths, file.GetFilename())
				}
			}
			page = response.NextPage
		}
		return nil
	})
	return paths, err
}
