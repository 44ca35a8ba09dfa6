package githubapp

import (
	"context"
	"encoding/base64"
	"errors"
	"maps"
	"slices"

	"github.com/google/go-github/v60/github"
)

// ErrBranchMoved means that someone else has committed first.
var ErrBranchMoved = errors.New("the branch has moved")

// BranchTip returns the commit at which a branch stands, or "" if there is no such branch.
func (a *App) BranchTip(ctx context.Context, in Issue, branch string) (commit string, err error) {
	err = a.call(in, func(client *github.Client) error {
		ref, _, err := client.Git.GetRef(ctx, in.Owner, in.Repo, "heads/"+branch)
		commit = ref.GetObject().GetSHA()
		return err
	})
	if isNotFound(err) {
		return "", nil
	}
	return commit, err
}

// A Change is a commit that adds or replaces files.
type Change struct {
	// Parent is the branch's tip, or "" to start a branch with no history.
	Parent  string
	Message string
	Files   map[string][]byte
}

// Push commits a change to a branch, unless that has moved on from the change's parent.
func (a *App) Push(ctx context.Context, in Issue, branch string, change Change) error {
	var commit string
	err := a.call(in, func(client *github.Client) (err error) {
		commit, err = createCommit(ctx, client, in, change)
		if err != nil {
			return err
		}
		ref := &github.Reference{Ref: new("refs/heads/" + branch), Object: &github.GitObject{SHA: &commit}}
		if change.Parent == "" {
			_, _, err = client.Git.CreateRef(ctx, in.Owner, in.Repo, ref)
		} else {
			_, _, err = client.Git.UpdateRef(ctx, in.Owner, in.Repo, ref, false)
		}
		return err
	})
	if err == nil || commit == "" {
		return err
	}
	// GitHub gives a lost race and a protected branch the same status.
	switch tip, tipErr := a.BranchTip(ctx, in, branch); {
	case tipErr != nil || tip == change.Parent:
		return err
	case tip == commit:
		return nil
	}
	return ErrBranchMoved
}

func createCommit(ctx context.Context, client *github.Client, in Issue, change Change) (string, error) {
	var entries []*github.TreeEntry
	for _, path := range slices.Sorted(maps.Keys(change.Files)) {
		content := base64.StdEncoding.EncodeToString(change.Files[path])
		blob, _, err := client.Git.CreateBlob(ctx, in.Owner, in.Repo, &github.Blob{Content: &content, Encoding: new("base64")})
		if err != nil {
			return "", err
		}
		entries = append(entries, &github.TreeEntry{Path: &path, Mode: new("100644"), Type: new("blob"), SHA: blob.SHA})
	}
	var parents []*github.Commit
	var baseTree string
	if change.Parent != "" {
		parent, _, err := client.Git.GetCommit(ctx, in.Owner, in.Repo, change.Parent)
		if err != nil {
			return "", err
		}
		parents, baseTree = []*github.Commit{parent}, parent.GetTree().GetSHA()
	}
	tree, _, err := client.Git.CreateTree(ctx, in.Owner, in.Repo, baseTree, entries)
	if err != nil {
		return "", err
	}
	commit, _, err := client.Git.CreateCommit(ctx, in.Owner, in.Repo, &github.Commit{Message: &change.Message, Tree: tree, Parents: parents}, nil)
	return commit.GetSHA(), err
}
