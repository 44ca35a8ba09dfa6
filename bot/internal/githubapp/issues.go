package githubapp

import (
	"context"
	"errors"
	"strings"

	"github.com/google/go-github/v60/github"
)

// ErrNoComment means that a comment has been deleted.
var ErrNoComment = errors.New("the comment is gone")

// IsBot reports whether an account belongs to an App.
func IsBot(user *github.User) bool {
	return user.GetType() == "Bot" || strings.HasSuffix(user.GetLogin(), "[bot]")
}

// Snapshot is an issue as it stands now.
type Snapshot struct {
	Closed      bool
	Labels      []string
	Title, Body string
}

// ReadIssue fetches the issue afresh.
func (a *App) ReadIssue(ctx context.Context, issue Issue) (Snapshot, error) {
	var snapshot Snapshot
	err := a.call(issue, func(client *github.Client) error {
		fresh, _, err := client.Issues.Get(ctx, issue.Owner, issue.Repo, issue.Number)
		if err != nil {
			return err
		}
		snapshot = Snapshot{Closed: fresh.GetState() == "closed", Title: fresh.GetTitle(), Body: fresh.GetBody()}
		for _, label := range fresh.Labels {
			snapshot.Labels = append(snapshot.Labels, label.GetName())
		}
		return nil
	})
	return snapshot, err
}

// Comment is one comment on an issue.
type Comment struct {
	ID     int64
	Author string
	ByBot  bool
	Body   string
}

// Comments returns all of the issue's comments, oldest first.
func (a *App) Comments(ctx context.Context, issue Issue) ([]Comment, error) {
	var comments []Comment
	err := a.call(issue, func(client *github.Client) error {
		options := &github.IssueListCommentsOptions{ListOptions: github.ListOptions{PerPage: 100}}
		for {
			page, response, err := client.Issues.ListComments(ctx, issue.Owner, issue.Repo, issue.Number, options)
			if err != nil {
				return err
			}
			for _, c := range page {
				comments = append(comments, Comment{c.GetID(), c.GetUser().GetLogin(), IsBot(c.GetUser()), c.GetBody()})
			}
			if options.Page = response.NextPage; options.Page == 0 {
				return nil
			}
		}
	})
	return comments, err
}

// PostComment returns the new comment's id. After an error the comment may
// exist all the same.
func (a *App) PostComment(ctx context.Context, issue Issue, body string) (id int64, err error) {
	err = a.call(issue, func(client *github.Client) error {
		posted, _, err := client.Issues.CreateComment(ctx, issue.Owner, issue.Repo, issue.Number, &github.IssueComment{Body: &body})
		id = posted.GetID()
		return err
	})
	return id, err
}

// EditComment replaces a comment's text, or returns ErrNoComment.
func (a *App) EditComment(ctx context.Context, issue Issue, id int64, body string) error {
	err := a.call(issue, func(client *github.Client) error {
		_, _, err := client.Issues.EditComment(ctx, issue.Owner, issue.Repo, id, &github.IssueComment{Body: &body})
		return err
	})
	if isNotFound(err) {
		return ErrNoComment
	}
	return err
}

// DeleteComment succeeds if the comment is gone already.
func (a *App) DeleteComment(ctx context.Context, issue Issue, id int64) error {
	err := a.call(issue, func(client *github.Client) error {
		_, err := client.Issues.DeleteComment(ctx, issue.Owner, issue.Repo, id)
		return err
	})
	if isNotFound(err) {
		return nil
	}
	return err
}
