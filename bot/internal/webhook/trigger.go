package webhook

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/go-github/v60/github"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/command"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/githubapp"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/intake"
)

// Kind is what happened.
type Kind string

// The kinds of trigger.
const (
	Labeled  Kind = "label"    // with any label: only the repository's settings say which one counts
	Command  Kind = "command"  // a new comment has a /reduce line
	Uploaded Kind = "upload"   // a labelled issue may have gained a file
	Proposed Kind = "proposal" // a pull request was opened, or its text changed
	Pushed   Kind = "push"     // a pull request has a new head
	Rerun    Kind = "rerun"    // a button of our check run, or "Re-run all checks", was pressed
)

// Trigger is an event that may ask for work, not yet authorised. It is stored as JSON.
type Trigger struct {
	Kind   Kind            `json:"kind"`
	Issue  githubapp.Issue `json:"issue"`
	IsPull bool            `json:"is_pull,omitempty"`
	// Sender caused the event, and need not be the author of its text.
	Sender string `json:"sender"`
	ByBot  bool   `json:"by_bot,omitempty"`

	Labels    []string `json:"labels,omitempty"` // those added
	CommentID int64    `json:"comment_id,omitempty"`
	// Comment is the text as the sender wrote it; others may edit it later.
	Comment string `json:"comment,omitempty"`
	Commit  string `json:"commit,omitempty"` // the head that the event is about
}

// event has the fields that we use of the events in [Events].
type event struct {
	Action       string               `json:"action"`
	Issue        *github.Issue        `json:"issue"`
	Label        *github.Label        `json:"label"`
	Comment      *github.IssueComment `json:"comment"`
	PullRequest  *github.PullRequest  `json:"pull_request"`
	CheckRun     *github.CheckRun     `json:"check_run"`
	CheckSuite   *github.CheckSuite   `json:"check_suite"`
	Repository   *github.Repository   `json:"repository"`
	Sender       *github.User         `json:"sender"`
	Installation *github.Installation `json:"installation"`
}

// Events are those to which the App subscribes.
var Events = []string{"issues", "issue_comment", "pull_request", "check_run", "check_suite"}

// Parse returns the trigger in a delivery to the App, or nil if there is none.
// eventName is the X-GitHub-Event header.
func Parse(eventName string, body []byte) (*Trigger, error) {
	trigger, err := parse(eventName, body, false)
	if trigger != nil && trigger.Issue.Installation == 0 {
		return nil, errors.New("the event names no installation: set the webhook on the GitHub App, not on a repository")
	}
	return trigger, err
}

// ParseWorkflowEvent is Parse for the event of a workflow's run.
func ParseWorkflowEvent(eventName string, body []byte) (*Trigger, error) {
	// Each label of a new issue has an event of its own, and two runs would know nothing of each other.
	var e event
	if eventName == "issues" && json.Unmarshal(body, &e) == nil && e.Action == "opened" || strings.HasPrefix(eventName, "check_") {
		return nil, nil
	}
	// A run may be repeated after /reduce verify, so the description need name no issue.
	return parse(eventName, body, true)
}

func parse(eventName string, body []byte, everyProposal bool) (*Trigger, error) {
	if !slices.Contains(Events, eventName) {
		return nil, nil
	}
	var e event
	if err := json.Unmarshal(body, &e); err != nil {
		return nil, fmt.Errorf("the body is not an %s event in JSON: %w", eventName, err)
	}
	t := &Trigger{Sender: e.Sender.GetLogin(), ByBot: githubapp.IsBot(e.Sender), Issue: githubapp.Issue{
		Installation: e.Installation.GetID(),
		RepoID:       e.Repository.GetID(),
		Owner:        e.Repository.GetOwner().GetLogin(),
		Repo:         e.Repository.GetName(),
	}}
	switch {
	case eventName == "pull_request": // even a bot's push makes a run obsolete
		t.fromPullRequest(&e, everyProposal)
	case eventName == "check_run":
		t.fromCheckRun(&e)
	case eventName == "check_suite" && e.Action == "rerequested":
		// A fork's suite names no pull request, so the number is left to be read from our check run.
		t.Kind, t.IsPull, t.Commit = Rerun, true, e.CheckSuite.GetHeadSHA()
	case e.Issue != nil:
		t.fromIssue(eventName+"."+e.Action, &e)
	}
	// Bots repeat what others wrote, so of their deeds on an issue only a label counts.
	if t.Kind == "" || t.ByBot && t.Kind != Labeled && eventName != "pull_request" {
		return nil, nil
	}
	return t, nil
}

func (t *Trigger) fromIssue(name string, e *event) {
	t.Issue.Number, t.IsPull = e.Issue.GetNumber(), e.Issue.IsPullRequest()
	labelled := len(e.Issue.Labels) > 0
	switch {
	case name == "issues.labeled":
		t.Kind, t.Labels = Labeled, []string{e.Label.GetName()}
	case name == "issues.opened" && labelled:
		t.Kind = Labeled
		for _, label := range e.Issue.Labels {
			t.Labels = append(t.Labels, label.GetName())
		}
	case name == "issue_comment.created" && command.Find(e.Comment.GetBody()) != nil:
		t.Kind, t.CommentID, t.Comment = Command, e.Comment.GetID(), e.Comment.GetBody()
	case name == "issue_comment.created" || name == "issue_comment.edited":
		if labelled && intake.MayHoldInput(e.Comment.GetBody()) {
			t.Kind = Uploaded
		}
	case name == "issues.edited" && labelled && intake.MayHoldInput(e.Issue.GetBody()):
		t.Kind = Uploaded
	}
}

func (t *Trigger) fromPullRequest(e *event, everyProposal bool) {
	t.Issue.Number, t.IsPull = e.PullRequest.GetNumber(), true
	switch e.Action {
	case "labeled":
		t.Kind, t.Labels = Labeled, []string{e.Label.GetName()}
	case "synchronize":
		t.Kind, t.Commit = Pushed, e.PullRequest.GetHead().GetSHA()
	case "opened", "reopened", "edited":
		if everyProposal || len(command.Fixes(e.PullRequest.GetBody(), t.Issue.Owner+"/"+t.Issue.Repo)) > 0 {
			t.Kind, t.Commit = Proposed, e.PullRequest.GetHead().GetSHA()
		}
	}
}

func (t *Trigger) fromCheckRun(e *event) {
	number := githubapp.PullOf(e.CheckRun)
	if number != 0 && e.CheckRun.GetName() == githubapp.CheckName && (e.Action == "rerequested" || e.Action == "requested_action") {
		t.Kind, t.Issue.Number, t.IsPull, t.Commit = Rerun, number, true, e.CheckRun.GetHeadSHA()
	}
}
