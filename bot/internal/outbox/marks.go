package outbox

import (
	"cmp"
	"context"
	"fmt"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/githubapp"
)

// Reaction is an emoji on someone's comment.
type Reaction struct {
	Comment int64  `json:"comment"`
	Content string `json:"content"`
}

// React acknowledges a comment.
func (b *Box) React(comment int64, content string) {
	b.Put(Write{Key: "reaction", Optional: true, Reaction: &Reaction{comment, content}})
}

func (r *Reaction) send(ctx context.Context, to Destination, _ *Entry) error {
	return to.GitHub.React(ctx, to.Issue, r.Comment, r.Content)
}

// Label is one that the request's issue should have, or lack.
type Label struct {
	Name    string `json:"name"`
	Present bool   `json:"present"`
}

// SetLabel adds or removes a label.
func (b *Box) SetLabel(name string, present bool) {
	b.Put(Write{Key: "label " + name, Optional: true, Label: &Label{name, present}})
}

func (l *Label) send(ctx context.Context, to Destination, _ *Entry) error {
	if l.Present {
		return to.GitHub.AddLabel(ctx, to.Issue, l.Name)
	}
	return to.GitHub.RemoveLabel(ctx, to.Issue, l.Name)
}

// CheckRun is the key of a request's check run.
const CheckRun = "check"

// Check is the request's check run: created once, and updated from then on.
type Check githubapp.Check

// ShowCheck makes the request's check run show check.
func (b *Box) ShowCheck(check githubapp.Check) { b.Put(Write{Key: CheckRun, Check: new(Check(check))}) }

func (c *Check) send(ctx context.Context, to Destination, entry *Entry) (err error) {
	// The number comes first: the event of a fork's check run names no pull request.
	externalID, check := fmt.Sprintf("%d:%s", to.Issue.Number, to.Request), githubapp.Check(*c)
	if entry.InDoubt {
		id, annotated, err := to.GitHub.FindCheck(ctx, to.Issue, c.Commit, externalID)
		if err != nil {
			return err
		}
		if entry.RemoteID = cmp.Or(id, entry.RemoteID); annotated {
			check.Annotations = nil
		}
	}
	if entry.RemoteID != 0 {
		return to.GitHub.UpdateCheck(ctx, to.Issue, entry.RemoteID, check)
	}
	entry.RemoteID, err = to.GitHub.CreateCheck(ctx, to.Issue, externalID, check)
	return err
}
