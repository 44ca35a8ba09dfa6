package action

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/casebook"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/comment"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/desk"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/githubapp"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/intake"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/ledger"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/webhook"
)

// maxComments is how many of ours a thread may have before strangers get no more answers.
const maxComments = 8

const asidePrefix = "aside-"

// AsideMark returns the mark of a comment that leaves a wait for a file as it is, such as the help.
func AsideMark(id string) string { return asidePrefix + id }

// threadMemory reads what it needs from our own comments, so that it works with no leave to write contents.
type threadMemory struct {
	github      *githubapp.App
	changedWait bool
}

// markOf returns the id with which a request's comment is marked.
func (m *threadMemory) markOf(request *ledger.Request) string {
	if m.changedWait || request.Plan.Reduction != nil {
		return request.ID
	}
	return AsideMark(request.ID)
}

func isAside(body string) bool { return strings.HasPrefix(comment.MarkOf(body), asidePrefix) }

// own returns our comments, the newest first.
func (m *threadMemory) own(ctx context.Context, issue githubapp.Issue) (bodies []string, err error) {
	comments, err := m.github.Comments(ctx, issue)
	for _, c := range slices.Backward(comments) {
		if c.ByBot && comment.MarkOf(c.Body) != "" {
			bodies = append(bodies, c.Body)
		}
	}
	return bodies, err
}

// IsFirst spares a thread the repetition of a complaint, or of the help that a stranger may ask for.
func (m *threadMemory) IsFirst(ctx context.Context, request *ledger.Request, subject string) (bool, error) {
	if strings.HasPrefix(subject, desk.WaitSubject) || request.Trigger.Kind == webhook.Labeled {
		return true, nil
	}
	own, err := m.own(ctx, request.Trigger.Issue)
	if len(own) == 0 || strings.HasPrefix(subject, desk.AnswerSubject) {
		return len(own) < maxComments, err
	}
	if subject == desk.HelpSubject {
		return len(own) < maxComments && !slices.ContainsFunc(own, comment.IsHelp), err
	}
	own = slices.DeleteFunc(own, func(body string) bool { return isAside(body) && !comment.Invites(body) && !comment.Waits(body) })
	saidNothing := len(own) > 0 && strings.HasPrefix(own[0], comment.NoCase(intake.NoCaseError{}, true))
	return request.Trigger.Kind == webhook.Uploaded && subject != desk.NothingSubject && saidNothing, err
}

// IsFirstOfLate is always true, as one workflow run knows nothing of another.
func (*threadMemory) IsFirstOfLate(context.Context, *ledger.Request, string) (bool, error) {
	return true, nil
}

func (*threadMemory) IsOpen(context.Context, string) (bool, error) {
	return false, errors.ErrUnsupported
}

func (*threadMemory) OpenBefore(context.Context, *ledger.Request) ([]ledger.Request, error) {
	return nil, errors.ErrUnsupported
}

func (m *threadMemory) Wait(ctx context.Context, issue githubapp.Issue) (*casebook.Wait, error) {
	own, err := m.own(ctx, issue)
	own = slices.DeleteFunc(own, isAside)
	if len(own) == 0 {
		return nil, err
	} else if comment.Waits(own[0]) {
		return &casebook.Wait{}, nil
	}
	invitations := 0
	for invitations < len(own) && comment.Invites(own[invitations]) {
		invitations++
	}
	if invitations == 0 || invitations > casebook.MaxInvitations {
		return nil, nil
	}
	return &casebook.Wait{Leave: casebook.Leave{Invitations: invitations}}, nil
}

// SetWait leaves it to the comment that follows to begin or end the wait.
func (m *threadMemory) SetWait(context.Context, githubapp.Issue, casebook.Wait) error {
	m.changedWait = true
	return nil
}
