package webhook

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/githubapp"
	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
)

// payload is an event with the given fields, which override those before them.
func payload(action, fields string) []byte {
	return fmt.Appendf(nil, `{"action": %q, "installation": {"id": 3},
		"repository": {"id": 5, "name": "kernels", "owner": {"login": "lab"}},
		"issue": {"number": 7, "body": null, "user": {"login": "reporter"}},
		"sender": {"login": "maintainer", "type": "User"}, %s}`, action, fields)
}

func TestTriggers(t *testing.T) {
	const (
		label    = `"label": {"name": "Needs-Reduction"}`
		labelled = `"issue": {"labels": [{"name": "bug"}, {"name": "needs-reduction"}]}`
		command  = `"comment": {"id": 9, "body": "/reduce", "user": {"login": "author"}}`
		upload   = `"comment": {"body": "https://example.com/case.zip"}`
		pull     = `"pull_request": {"number": 7, "head": {"sha": "abc"}}`
		fixes    = `"pull_request": {"number": 7, "head": {"sha": "abc"}, "body": "Fixes #1"}`
		check    = `"check_run": {"name": "gpu-reduce", "head_sha": "abc", "external_id": "7:ID"}`
	)
	issue := githubapp.Issue{Installation: 3, RepoID: 5, Owner: "lab", Repo: "kernels", Number: 7}
	byLabel := func(labels ...string) *Trigger {
		return &Trigger{Kind: Labeled, Issue: issue, Sender: "maintainer", Labels: labels}
	}
	onPull := func(kind Kind) *Trigger {
		return &Trigger{Kind: kind, Issue: issue, IsPull: true, Sender: "maintainer", Commit: "abc"}
	}
	byUpload := &Trigger{Kind: Uploaded, Issue: issue, Sender: "maintainer"}
	byCommand := &Trigger{Kind: Command, Issue: issue, Sender: "maintainer", CommentID: 9, Comment: "/reduce"}
	for _, c := range []struct {
		event, action, fields string
		want                  *Trigger
	}{
		{"issues", "labeled", label, byLabel("Needs-Reduction")},
		{"issues", "opened", labelled, byLabel("bug", "needs-reduction")},
		{"issue_comment", "created", command, byCommand},
		{"issue_comment", "created", labelled + ", " + upload, byUpload},
		{"issue_comment", "edited", labelled + ", " + upload, byUpload},
		{"issue_comment", "created", upload, nil},
		{"pull_request", "opened", fixes, onPull(Proposed)},
		{"pull_request", "opened", pull, nil},
		{"pull_request", "synchronize", pull, onPull(Pushed)},
		{"pull_request", "closed", fixes, nil},
		{"check_run", "rerequested", check, onPull(Rerun)},
		{"check_run", "requested_action", check, onPull(Rerun)},
		{"check_run", "completed", check, nil},
		{"check_suite", "requested", `"check_suite": {"head_sha": "abc"}`, nil},
		{"issues", "labeled", label + `, "sender": {"login": "maintainer", "type": "Bot"}`, &Trigger{Kind: Labeled, Issue: issue, Sender: "maintainer", ByBot: true, Labels: []string{"Needs-Reduction"}}},
		{"issues", "unlabeled", label, nil},
		{"issues", "edited", labelled, nil},
		{"issues", "opened", `"issue": {"body": "/reduce"}`, nil},
		{"issues", "labeled", label + `, "issue": null`, nil},
		{"issue_comment", "edited", command, nil},
		{"issue_comment", "created", labelled + `, "comment": {"body": null}`, nil},
		{"issue_comment", "created", command + `, "sender": {"type": "Bot"}`, nil},
	} {
		if got, err := Parse(c.event, payload(c.action, c.fields)); err != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s.%s with %s: got %+v, %v; want %+v", c.event, c.action, c.fields, got, err, c.want)
		}
	}
}

func TestMisconfiguredWebhookIsExplained(t *testing.T) {
	for want, body := range map[string][]byte{
		"set the webhook on the GitHub App": payload("labeled", `"label": {"name": "needs-reduction"}, "installation": null`),
		"not an issues event in JSON":       []byte("payload=%7B%7D"),
	} {
		if _, err := Parse("issues", body); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// None of GitHub's examples has a command or a case.
func TestGitHubsExamplesAreRead(t *testing.T) {
	paths, err := filepath.Glob(testenv.Shared(t, "github", "payloads", "*.json"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("found %d payloads: %v", len(paths), err)
	}
	for _, path := range paths {
		body, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		event, _, _ := strings.Cut(filepath.Base(path), ".")
		if trigger, err := parse(event, body, false); err != nil || trigger != nil && trigger.Kind != Labeled && trigger.Kind != Pushed {
			t.Errorf("%s: got %+v, %v", filepath.Base(path), trigger, err)
		}
	}
}
