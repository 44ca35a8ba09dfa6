package comment

import (
	"bytes"
	"errors"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/attachment"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/casebook"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/command"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/intake"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/verdict"
	"github.com/gpu-reduce/gpu-reduce/runners"
)

const gitHubLimit = 65_536

var codeElement = regexp.MustCompile(`(?s)<code.*?</code>`)

// outsideCode renders a comment, and returns the HTML in which GitHub would act on a mention.
func outsideCode(t *testing.T, comment string) string {
	t.Helper()
	var html bytes.Buffer
	if err := goldmark.New(goldmark.WithExtensions(extension.GFM)).Convert([]byte(comment), &html); err != nil {
		t.Fatal(err)
	}
	return codeElement.ReplaceAllString(html.String(), "CODE")
}

// commentsQuoting returns every text that can hold a stranger's.
func commentsQuoting(text string) []string {
	waiting := &Waiting{[]string{text}, []string{text}}
	failure := casebook.Failure{Signature: text, Title: text, File: text, Pass: text, Frames: []string{text}}
	other := failure
	other.Signature += "'"
	comments := []string{
		NoCase(intake.NoCaseError{Uncommanded: "x" + text, Unread: []intake.Unread{{Name: text}}}, true), Refused(text), ForMistake(command.Mistake{Meant: text}), ForConfig(errors.New(text)),
		Help(text, time.Minute, time.Hour, true), NameTheCommit(text), Bisecting([]string{text}, waiting), PendingCheck(text, text, 1, waiting).Summary,
	}
	for _, state := range []runners.State{runners.Queued, runners.Running, runners.Reduced, runners.NotReduced, runners.BadInput, runners.Failed, runners.Parked, runners.Cancelled} {
		comments = append(comments, Job{
			Names: []string{text, text}, Status: runners.Status{State: state, RunnerLabels: []string{text}, Report: "report", Message: text},
			Waiting: waiting, Failure: &failure, Similar: []casebook.Case{{Failure: failure}, {Failure: other}},
		}.Comment())
	}
	for problem := attachment.Unreachable; problem <= attachment.NotInRepository; problem++ {
		comments = append(comments, ForDownload(&attachment.Error{Link: attachment.Link{Name: text}, Problem: problem}))
	}
	replays := []verdict.Replay{{Passed: true}, {Failure: &failure}, {Failure: &other}, {Unknown: text}}
	var trials []Trial
	for _, base := range replays {
		for _, head := range replays {
			trials = append(trials, Trial{Case: casebook.Case{Failure: failure, LitTest: "x" + text}, Verdict: verdict.Compare(&failure, base, head)})
		}
	}
	check := FinishedCheck(text, text, trials)
	return append(comments, check.Summary, trials[4].regressionTest(), Bisected(verdict.Bisect(&failure, []string{"a-1", "a-2", "a-3", "a-4"}, replays)))
}

func FuzzUsersTextStaysInsideCode(f *testing.F) {
	for _, text := range []string{
		"", " ", "@team #12 https://example.com", "` @team `", "```\n@team\n```", "a\n\n````\n@team", "a\r```\r@team",
		"</code></sub><img src=x>", "\\", "a|@team|b", "a\\|@team", "a\n/close\n \u00a0/assign", "\x1b[2J\u202e\xff",
		strings.Repeat("`", 70_000), strings.Repeat("é", 70_000), strings.Repeat("\n/a", 70_000),
	} {
		f.Add(text)
	}
	plain := commentsQuoting("case.zip")
	slashCommand := regexp.MustCompile(`(?m)^[\s\pZ]*/\pL`)
	f.Fuzz(func(t *testing.T, text string) {
		for i, comment := range commentsQuoting(text) {
			if got, want := outsideCode(t, comment), outsideCode(t, plain[i]); got != want {
				t.Errorf("got %.400s\nwant %s", got, want)
			}
			if len(comment) > gitHubLimit/2 || !utf8.ValidString(comment) || strings.ContainsAny(comment, "\r\x1b\u202e") || slashCommand.MatchString(comment) {
				t.Errorf("not fit to post: %.400q", comment)
			}
		}
	})
}

func TestComplaintIsShownAsItWasWritten(t *testing.T) {
	got := Job{Names: []string{"my case.zip"}, Status: runners.Status{State: runners.BadInput, Message: "launch.json:3: `grid` is missing\n\tadd it"}}.Comment()
	const want = "`my case.zip` cannot be reduced as it is:\n\n```text\nlaunch.json:3: `grid` is missing\n\tadd it\n```\n\n" +
		"Attach a corrected case, then comment `/reduce`."
	if got != want {
		t.Errorf("got %q", got)
	}
}

const caseURL = "https://bot.example/results/KEY/reduced.zip"

func commentOn(report string) string {
	name := strings.Repeat("名", 1000)
	return Job{Names: []string{name, name, name, name}, Status: runners.Status{State: runners.Reduced, Report: report}, ResultURL: caseURL}.Comment()
}

func TestSoundReportIsPostedWhole(t *testing.T) {
	report := "`@k` fails.\n\n- a<br>`#1`\n\n| a |\n| - |\n| 1 |\n\n<details><summary>IR</summary>\n\n```llvm\n// @f #0 " +
		strings.Repeat("x", 63_000) + "\n```\n\n</details>\n\n[case](" + caseURL + ")"
	if got := commentOn(report); !strings.HasPrefix(got, report) {
		t.Errorf("got %.400s", got)
	}
}

func TestUnsoundReportIsPostedAsCode(t *testing.T) {
	want := outsideCode(t, commentOn("@team"))
	if strings.Contains(want, "@team") || !strings.Contains(want, caseURL) {
		t.Fatalf("got %s", want)
	}
	for _, report := range []string{
		"a \\@team", "&commat;team", "see #12", "lab/other#1", "GH-1", "https://example.com", "www.example.com", "<a@b.example>", "[a](b)", "[a]\n\n[a]: b",
		"![a](" + caseURL + ")", "<img src=x>", "a <b>c</b>", "<!-- open", "<details>@team</details>", "```\nopen", "| a | b |\n| - | - |\n| `|@team` |",
		strings.Repeat("x", 65_000), strings.Repeat("\n/a", 20_000), strings.Repeat("> ", 30_000),
	} {
		got := commentOn(report)
		if outsideCode(t, got) != want || len(Marked(got, strings.Repeat("A", 64))) >= gitHubLimit {
			t.Errorf("%.40q gives %d bytes: %.200s", report, len(got), got)
		}
	}
}

func TestCheckPassesOnlyIfEveryCaseIsFixed(t *testing.T) {
	failure := &casebook.Failure{Signature: "a"}
	fails, passes := verdict.Replay{Failure: failure}, verdict.Replay{Passed: true}
	fixed := Trial{Verdict: verdict.Compare(failure, fails, passes)}
	for want, trial := range map[string]Trial{
		"success 2 fixed":                  fixed,
		"neutral 1 fixed, 1 not run":       {Claimed: true, Verdict: verdict.Compare(failure, fails, verdict.Replay{Unknown: "no"})},
		"neutral 1 fixed, 1 still failing": {Verdict: verdict.Compare(failure, fails, fails)},
		"failure 1 fixed, 1 still failing": {Claimed: true, Verdict: verdict.Compare(failure, fails, fails)},
		"failure 1 fixed, 1 failing again": {Verdict: verdict.Compare(failure, passes, fails)},
	} {
		if check := FinishedCheck("a", "b", []Trial{trial, fixed}); string(check.Conclusion)+" "+check.Title != want {
			t.Errorf("got %s %s, want %s", check.Conclusion, check.Title, want)
		}
	}
}

func TestMarkCountsOnlyAtTheEndAndForItsOwnJob(t *testing.T) {
	body := Marked("quoting "+Marked("", "OTHER"), "OWN") + "\r\n"
	if !HasMark(body, "OWN") || HasMark(body, "OTHER") || HasMark(body, "WN") {
		t.Errorf("misread the mark of %q", body)
	}
}
