//go:build linux

package e2e

import (
	"fmt"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/fakegithub"
)

func TestFaultOfAReporterWhoIsToldToTryAgain(t *testing.T) {
	s := startSite(t)
	s.startRunner()
	issue := s.github.NewIssue("It crashes.")
	wantContains(t, s.say(issue, "triage", "/reduce"), "no case to reduce", "then comment `/reduce`")
	wantContains(t, s.say(issue, "stranger", "/reduce"), "no case to reduce")
	wantContains(t, s.say(issue, "stranger", "/reduce "+s.github.Upload("broken.zip", anyZip)), "Attach a corrected case")
	wantContains(t, s.say(issue, "stranger", "/reduce "+s.github.Upload("oob.zip", zipped(t, "recordings/oob"))), "reduced.zip")
	wantEqual(t, issue.Labels(), "reduced")
	wantContains(t, s.say(issue, "stranger", "/reduce"), "needs someone with the `triage` role")
}

func TestOneLabelGivesOthersThreeMoreTries(t *testing.T) {
	s := startSite(t)
	s.startRunner()
	issue := s.issueWithCase()
	s.accept(issue.Label("triage", label))
	s.finalComment(issue)
	s.accept(issue.Comment("stranger", "Is `this` enough?"))
	s.finalComment(issue) // only /reduce tries again
	for range 3 {
		wantContains(t, s.say(issue, "stranger", "/reduce"), "cannot be reduced as it is")
	}
	for range 5 {
		wantContains(t, s.say(issue, "stranger", "/reduce"), "Nothing was started")
	}
	s.accept(issue.Comment("stranger", "/reduce"))
	s.awaitIdle()
	s.awaitComments(issue, 9)
}

func TestFaultOfALabelFromAnotherBot(t *testing.T) {
	s := startSite(t)
	s.github.Commit("", settingsFile, []byte("ignore: ['relay[bot]']"))
	ignored := s.issueWithCase()
	s.accept(ignored.Label("relay[bot]", label))
	s.wantSilence(ignored)

	s.startRunner()
	issue := s.github.NewIssue(s.github.Upload("oob.zip", zipped(t, "recordings/oob")))
	s.accept(issue.Label("labeler[bot]", label))
	s.awaitReduced(issue)
}

func TestFaultOfThirtyLabelsAtOnce(t *testing.T) {
	s := startSite(t)
	link := s.github.Upload("oob.zip", zipped(t, "recordings/oob"))
	var issues []*fakegithub.Issue
	for range 30 {
		issues = append(issues, s.github.NewIssue(link))
		s.accept(issues[len(issues)-1].Label("triage", label))
	}
	s.awaitMetric(`jobs{state="queued"} 30`)
	issues = append(issues, s.github.NewIssue(link))
	s.accept(issues[30].Comment("triage", "/reduce")) // the labels have used none of the quota
	s.awaitMetric(`jobs{state="queued"} 31`)
	s.startRunner()
	for _, issue := range issues {
		s.awaitReduced(issue)
	}
}

func TestFaultOfACancelBeforeTheStart(t *testing.T) {
	s := startSite(t)
	issue := s.issueWithCase()
	arrived, release := s.github.Delay("repos/get-collaborator-permission-level")
	s.accept(issue.Comment("triage", "/reduce"))
	<-arrived
	s.accept(issue.Comment("triage", "/reduce cancel"))
	s.awaitMetric(`requests_total{outcome="answered"} 1`)
	release()
	wantContains(t, s.finalComment(issue).Body(), "cancelled before its job had started")
	s.awaitMetric(`jobs{state="queued"} 0`)

	waiting := s.github.NewIssue("It crashes.")
	s.accept(waiting.Label("triage", label))
	s.finalComment(waiting)
	wantContains(t, s.say(waiting, "triage", "/reduce cancel"), "will not start a reduction")
}

func TestFaultOfAThirtyThirdFile(t *testing.T) {
	s := startSite(t)
	body := s.github.Upload("launch.json", []byte("{}"))
	for i := range 32 {
		body += " " + s.github.Upload(fmt.Sprint(i, ".bin"), []byte{1})
	}
	issue := s.github.NewIssue(body)
	s.accept(issue.Label("triage", label))
	wantContains(t, s.finalComment(issue).Body(), "may have 32 files", "one zip")
	if downloads := s.github.Calls(fakegithub.Download); downloads > 0 {
		t.Errorf("it made %d downloads first", downloads)
	}
}

func TestLinkThatIsNotFollowedIsMentioned(t *testing.T) {
	s := startSite(t)
	issue := s.github.NewIssue("It is at https://gist.github.invalid/ann/0a1b and https://godbolt.org/z/Ab3")
	wantContains(t, s.say(issue, "triage", "/reduce"), "`gist.github.invalid/ann/0a1b` was not followed", "Attach the file here", "`godbolt.org/z/Ab3`", "--attachment-origin")
}
