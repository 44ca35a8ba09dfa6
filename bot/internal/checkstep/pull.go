package checkstep

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"

	"github.com/google/go-github/v60/github"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/githubapp"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/workflow"
)

// A pullRequest is as its event has it.
type pullRequest struct {
	issue githubapp.Issue
	githubapp.PullRequest
}

// pullOf returns nil for a run that is not a pull request's.
func pullOf(run workflow.Run) (*pullRequest, error) {
	if run.EventName != "pull_request" {
		return nil, nil
	}
	var e github.PullRequestEvent
	if err := json.Unmarshal(run.Event, &e); err != nil {
		return nil, fmt.Errorf("the event is no pull request's: %w", err)
	}
	issue := githubapp.Issue{RepoID: e.Repo.GetID(), Owner: e.Repo.GetOwner().GetLogin(), Repo: e.Repo.GetName(), Number: e.PullRequest.GetNumber()}
	return &pullRequest{issue, githubapp.PullRequestOf(e.PullRequest, issue)}, nil
}

var mergeParents = regexp.MustCompile(`\Atree \w+\nparent (\w+)\nparent (\w+)\n`)

// baseOf returns the commit that the checkout would be without the pull request.
func (s *Step) baseOf(ctx context.Context, pull pullRequest) (string, error) {
	commit, err := workflow.Git(ctx, "", "cat-file", "commit", "HEAD") // which a shallow clone does not cut short
	if err != nil {
		return "", err
	}
	if parents := mergeParents.FindStringSubmatch(commit); parents != nil && parents[2] == pull.Head { // GitHub's trial merge
		return parents[1], nil
	}
	return s.GitHub.MergeBase(ctx, pull.issue, pull.PullRequest)
}
