package comment

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/casebook"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/githubapp"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/verdict"
)

var rerun = &githubapp.Button{Label: "Re-run", Description: "Replay the cases with this commit again"}

func short(commit string) string { return inlineCode(commit[:min(len(commit), 12)]) }

// HeldCheck stands in for a run that a maintainer has yet to allow.
func HeldCheck(head string) githubapp.Check {
	return githubapp.Check{
		Commit: head, Conclusion: githubapp.ActionRequired, Title: "Waiting for a maintainer",
		Summary: fmt.Sprintf("Replaying the stored cases builds and runs this pull request's code. "+
			"Someone with write access who has reviewed it can press **Run**, or comment %s.", verifyCommand(head)),
		Button: &githubapp.Button{Label: "Run", Description: "Build and run this commit's code"},
	}
}

// PendingCheck is the check run while the replays run.
func PendingCheck(base, head string, cases int, waiting *Waiting) githubapp.Check {
	check := githubapp.Check{
		Commit: head, Started: waiting == nil, Title: "Replaying " + english.Plural(cases, "case", ""),
		Summary: fmt.Sprintf("Each case is replayed with base %s and with head %s.%s", short(base), short(head), waiting),
	}
	if waiting != nil {
		check.Title = "Waiting for a runner"
	}
	return check
}

// SupersededCheck ends a run that a later one has replaced.
func SupersededCheck(head, latest string) githubapp.Check {
	return githubapp.Check{Commit: head, Conclusion: githubapp.Cancelled, Title: "Superseded", Summary: "A later run, for " + short(latest) + ", replaces this one."}
}

// CancelledCheck ends a run that someone has stopped.
func CancelledCheck(head string) githubapp.Check {
	return githubapp.Check{Commit: head, Conclusion: githubapp.Cancelled, Title: "Cancelled", Summary: "Stopped by `/reduce cancel`.", Button: rerun}
}

// Trial is one case of a finished run.
type Trial struct {
	casebook.Case
	Claimed bool // the pull request is meant to fix it
	// MustRun makes it a failure if the case cannot be run with head.
	MustRun bool
	Verdict verdict.Comparison
	// Path is the file of the pull request that the failure lies in, if it does.
	Path string
}

// fails spares a pull request the blame for an open bug that it never claimed to fix.
func (t Trial) fails() bool {
	change := t.Verdict.Change
	if change == verdict.NotRun {
		return t.MustRun && !t.Verdict.Head.Passed
	}
	return change == verdict.Reintroduced || change == verdict.FailingDifferently || change == verdict.StillFailing && t.Claimed
}

// FinishedCheck reports on up to 50 cases.
func FinishedCheck(base, head string, trials []Trial) githubapp.Check {
	check := githubapp.Check{Commit: head, Conclusion: githubapp.Success, Button: rerun}
	counts := map[verdict.Change]int{}
	rows := []string{"| Issue | Result | Details |", "| --- | --- | --- |"}
	for _, t := range trials {
		counts[t.Verdict.Change]++
		rows = append(rows, fmt.Sprintf("| #%d | **%s** | %s |", t.Issue, t.Verdict.Change, t.details()))
		if t.fails() {
			check.Conclusion = githubapp.Failure
		} else if t.Verdict.Change != verdict.Fixed && check.Conclusion == githubapp.Success {
			check.Conclusion = githubapp.Neutral
		}
		if annotation, ok := t.annotation(); ok {
			check.Annotations = append(check.Annotations, annotation)
		}
		if text := paragraphs(check.Text, t.regressionTest()); len(text) <= maxBytes {
			check.Text = text
		}
	}
	var tally []string
	for _, change := range []verdict.Change{verdict.Fixed, verdict.StillFailing, verdict.FailingDifferently, verdict.Reintroduced, verdict.AlreadyPassing, verdict.NotRun} {
		if counts[change] > 0 {
			tally = append(tally, fmt.Sprintf("%d %s", counts[change], change))
		}
	}
	check.Title = strings.Join(tally, ", ")
	check.Summary = paragraphs(strings.Join(rows, "\n"), fmt.Sprintf("Base %s, head %s.", short(base), short(head)))
	return check
}

func (t Trial) details() string {
	base, head := t.Verdict.Base, t.Verdict.Head
	switch t.Verdict.Change {
	case verdict.Fixed:
		return "With base: " + cell(base.Failure.Title)
	case verdict.StillFailing:
		return cell(head.Failure.Title)
	case verdict.Reintroduced:
		return "Passes with base. With head: " + cell(head.Failure.Title)
	case verdict.FailingDifferently:
		before := cmp.Or(base.Failure, &t.Failure)
		return fmt.Sprintf("Before: %s, signature %s<br>With head: %s, signature %s",
			cell(before.Title), cell(before.Signature), cell(head.Failure.Title), cell(head.Failure.Signature))
	case verdict.AlreadyPassing:
		return "It passes with base too, so it does not test this change."
	}
	if head.Passed {
		return "It passes with head, but base could not be run: " + cell(base.Unknown)
	}
	return cell(head.Unknown)
}

// annotation marks the failing line. Outside the changed files, only a relative name can be a path of the repository.
func (t Trial) annotation() (githubapp.Annotation, bool) {
	f := t.Verdict.Latest()
	if f == nil || f.Line < 1 || f.Line > math.MaxInt32 || t.Verdict.Change == verdict.NotRun || t.Path == "" && !filepath.IsLocal(f.File) {
		return githubapp.Annotation{}, false
	}
	return githubapp.Annotation{
		Path: printable(cmp.Or(t.Path, path.Clean(f.File)), 1000), Line: f.Line, Failure: t.fails(),
		Title: fmt.Sprintf("#%d: %s", t.Issue, t.Verdict.Change), Message: cmp.Or(printable(f.Title, 1000), "?"),
	}, true
}

func (t Trial) regressionTest() string {
	if t.Verdict.Change != verdict.Fixed {
		return ""
	}
	heading := fmt.Sprintf("### A regression test for #%d", t.Issue)
	if t.LitTest != "" {
		return paragraphs(heading, "This is "+link("the reduced case", t.URL)+" as a lit test.", codeBlock(t.LitTest))
	}
	if t.Compiles {
		return paragraphs(heading, "Commit "+link("the reduced case", t.URL)+", and run `gpu-reduce replay reduced.zip`, which exits with 1 if the bug returns.")
	}
	return paragraphs(heading, "The launch in "+link("the reduced case", t.URL)+" has the input that the kernel failed on. Its `kernel.ll` is the old code, so turn the input into a test of yours.")
}
