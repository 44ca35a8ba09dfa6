package fakegithub

import (
	"slices"
	"strings"
)

// The repository and installation of the shared payloads.
const (
	Owner        = "Codertocat"
	Repo         = "Hello-World"
	RepoID       = 186853002
	Installation = 1
)

const botLogin = "gpu-reduce[bot]"

// Issue is an issue in the stand-in's repository.
type Issue struct {
	Number int

	github      *GitHub
	title, body string
	labels      []string
	closed      bool
	pull        *Pull
}

// Comment is a comment with its history.
type Comment struct {
	Versions []string // as posted, then after each edit

	id       int
	issue    *Issue
	author   string
	deleted  bool
	reaction string
}

// Body is the comment's present text.
func (c Comment) Body() string { return c.Versions[len(c.Versions)-1] }

// NewIssue creates an issue, and sends no event.
func (g *GitHub) NewIssue(body string, labels ...string) *Issue {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.issues = append(g.issues, &Issue{Number: len(g.issues) + 1, github: g, body: body, labels: labels})
	return g.issues[len(g.issues)-1]
}

// SetTitle gives the issue a title.
func (i *Issue) SetTitle(title string) {
	i.github.mu.Lock()
	defer i.github.mu.Unlock()
	i.title = title
}

// RemoveLabels takes all labels off.
func (i *Issue) RemoveLabels() {
	i.github.mu.Lock()
	defer i.github.mu.Unlock()
	i.labels = nil
}

// Close closes the issue.
func (i *Issue) Close() {
	i.github.mu.Lock()
	defer i.github.mu.Unlock()
	i.closed = true
}

// DeleteComments deletes all comments.
func (i *Issue) DeleteComments() {
	i.github.mu.Lock()
	defer i.github.mu.Unlock()
	for _, c := range i.thread() {
		c.deleted = true
	}
}

// BotComments returns the App's comments, oldest first.
func (i *Issue) BotComments() []Comment {
	i.github.mu.Lock()
	defer i.github.mu.Unlock()
	var comments []Comment
	for _, c := range i.thread() {
		if c.author == botLogin {
			comments = append(comments, Comment{Versions: slices.Clone(c.Versions)})
		}
	}
	return comments
}

// The rest needs the lock held.

func (i *Issue) thread() []*Comment {
	return slices.DeleteFunc(slices.Clone(i.github.comments), func(c *Comment) bool { return c.issue != i || c.deleted })
}

func (i *Issue) addComment(author, body string) *Comment {
	c := &Comment{Versions: []string{body}, id: len(i.github.comments) + 1, issue: i, author: author}
	i.github.comments = append(i.github.comments, c)
	return c
}

func (i *Issue) fields() object {
	labels := []object{}
	for _, name := range i.labels {
		labels = append(labels, object{"name": name})
	}
	fields := object{"number": i.Number, "state": "open", "labels": labels, "title": i.title, "body": i.body}
	if i.closed {
		fields["state"] = "closed"
	}
	if i.pull != nil {
		fields["pull_request"] = object{}
	}
	if i.body == "" {
		fields["body"] = nil
	}
	return fields
}

func (c Comment) fields() object {
	return object{"id": c.id, "body": c.Body(), "user": user(c.author)}
}

func user(login string) object {
	if strings.HasSuffix(login, "[bot]") {
		return object{"login": login, "type": "Bot"}
	}
	return object{"login": login, "type": "User"}
}
