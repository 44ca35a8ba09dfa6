package outbox

import (
	"cmp"
	"context"
	"errors"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/comment"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/githubapp"
)

// MainComment is the key of a request's status comment.
const MainComment = "comment"

// Comment is a comment on the request's issue: posted once, and edited from then on.
type Comment struct {
	Text string `json:"text"`
	// Brief, if set, takes its place once GitHub has rejected Text a few times.
	Brief string `json:"brief,omitempty"`
}

const maxRejections = 2

// Show makes the request's status comment say text.
func (b *Box) Show(text string) { b.ShowOr(text, "") }

// ShowOr is Show for a text that GitHub might not accept.
func (b *Box) ShowOr(text, brief string) {
	b.Put(Write{Key: MainComment, Comment: &Comment{text, brief}})
}

func (e *Entry) mark(to Destination) string {
	if e.Key == MainComment {
		return to.Request
	}
	return to.Request + "/" + e.Key
}

func (c *Comment) send(ctx context.Context, to Destination, entry *Entry) error {
	if entry.InDoubt || entry.Stray != nil {
		found, err := keepOne(ctx, to, entry.mark(to), entry.RemoteID)
		if err != nil {
			return err
		}
		if found == 0 && entry.RemoteID == 0 { // the call that got no answer may yet take effect
			entry.Stray = &Stray{}
		}
		entry.RemoteID = found
	}
	text := c.Text
	if entry.Rejections >= maxRejections {
		text = cmp.Or(c.Brief, text)
	}
	err := write(ctx, to, entry, comment.Marked(text, entry.mark(to)))
	if githubapp.IsInvalid(err) && c.Brief != "" {
		entry.Rejections++
	}
	return err
}

func write(ctx context.Context, to Destination, entry *Entry, body string) (err error) {
	if entry.RemoteID != 0 {
		err := to.GitHub.EditComment(ctx, to.Issue, entry.RemoteID, body)
		if !errors.Is(err, githubapp.ErrNoComment) {
			return err
		}
		// GitHub also answers 404 for a moment's trouble, and the old text would then stay beside the new.
		if found, listErr := keepOne(ctx, to, entry.mark(to), entry.RemoteID); found != 0 || listErr != nil {
			return cmp.Or(listErr, err)
		}
	}
	entry.RemoteID, err = to.GitHub.PostComment(ctx, to.Issue, body)
	return err
}

// keepOne returns the id of the comment with the mark, and deletes any copy. GitHub
// cannot check a lease, so a server that was paused in mid-call may have posted one.
func keepOne(ctx context.Context, to Destination, mark string, known int64) (int64, error) {
	comments, err := to.GitHub.Comments(ctx, to.Issue)
	if err != nil {
		return known, err
	}
	var kept int64
	for _, c := range comments {
		switch {
		case !c.ByBot || !comment.HasMark(c.Body, mark):
		case kept == 0: // the oldest, so that two servers would agree
			kept = c.ID
		default:
			if err := to.GitHub.DeleteComment(ctx, to.Issue, c.ID); err != nil {
				return kept, err
			}
		}
	}
	return kept, nil
}
