// Package comment words everything that the bot posts.
package comment

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/casebook"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/intake"
	"github.com/gpu-reduce/gpu-reduce/runners"
)

// maxBytes leaves room for the mark within GitHub's 65,536.
const maxBytes = 65_300

const (
	tryAgain = "then comment `/reduce`."
	willShow = "This comment will show the result."
)

// Job is a reduction at any stage.
type Job struct {
	Names   []string // of its files
	Unread  []intake.Unread
	Status  runners.Status
	Waiting *Waiting
	// ResultURL is the one link that the report may have. PageURL may be empty.
	ResultURL, PageURL string

	Failure *casebook.Failure
	Similar []casebook.Case
}

// Waiting is what a job needs of a runner, when no live runner has it.
type Waiting struct{ Needs, Offered []string }

func (w *Waiting) String() string {
	switch {
	case w == nil:
		return ""
	case len(w.Needs) == 0:
		return " It is waiting for a runner: none is online."
	case len(w.Offered) == 0:
		return fmt.Sprintf(" It is waiting for a runner with %s, and no runner online has that.", list(w.Needs))
	}
	return fmt.Sprintf(" It is waiting for a runner with %s; those online offer %s.", list(w.Needs), list(w.Offered))
}

// Comment returns the job's comment.
func (j Job) Comment() string {
	files, page := codeList(j.Names, 3), ""
	if j.PageURL != "" {
		page = " " + link("Job page", j.PageURL) + "."
	}
	switch status := j.Status; status.State {
	case runners.Queued:
		return fmt.Sprintf("Reduction of %s is queued.%s %s%s", files, j.Waiting, willShow, page)
	case runners.Running:
		where := ""
		if len(status.RunnerLabels) > 0 {
			where = " on a runner with " + list(status.RunnerLabels)
		}
		return fmt.Sprintf("Reduction of %s is running%s. %s%s", files, where, willShow, page)
	case runners.NotReduced:
		return j.report(paragraphs(unread(j.Unread), "To try again, add what is missing, such as the exact input, command or version, "+tryAgain, fmt.Sprintf("<sub>From %s.</sub>", files)))
	case runners.Reduced:
		return j.report(paragraphs(folded(unread(j.Unread)), fmt.Sprintf("<sub>From %s.%s</sub>", files, page)))
	case runners.BadInput:
		return paragraphs(files+" cannot be reduced as it is:", codeBlock(status.Message), unread(j.Unread), "Attach a corrected case, "+tryAgain)
	case runners.Cancelled:
		return fmt.Sprintf("Reduction of %s was cancelled.", files)
	case runners.Parked:
		return fmt.Sprintf("Reduction of %s is parked:\n\n%s\n\nAsk the bot's operator to look at the runners' logs, %s", files, codeBlock(status.Message), tryAgain)
	default:
		return fmt.Sprintf("gpu-reduce itself failed on %s, which says nothing about the case:\n\n%s\n\n"+
			"The operator's log has the details. Wait a while, %s", files, codeBlock(status.Message), tryAgain)
	}
}

// Invites reports whether the job's comment asks for another /reduce.
func (j Job) Invites() bool {
	return j.Status.State.Ended() && j.Status.State != runners.Reduced && j.Status.State != runners.Cancelled
}

// Brief returns what to say of a job that has ended if GitHub rejects its comment, or else "". It quotes nothing.
func (j Job) Brief() string {
	if !j.Status.State.Ended() {
		return ""
	}
	text := "The case was not reduced. GitHub did not accept the report as a comment."
	if j.Status.State == runners.Reduced {
		text = "The case was reduced. GitHub did not accept the report as a comment, but " + link("the reduced case", j.ResultURL) + " holds it."
	}
	if j.PageURL != "" {
		text += " " + link("Job page", j.PageURL) + "."
	}
	return text
}

// IsUnfinished reports whether a comment of ours promises a result.
func IsUnfinished(body string) bool {
	first, _, _ := strings.Cut(body, "\n")
	return strings.Contains(first, willShow)
}

// Invites reports whether a comment of ours asks for another /reduce.
func Invites(body string) bool { return strings.Contains(body, tryAgain) }

// report puts the duplicates under the report's first sentence. The reducer quotes
// what came from the case, but it ran beside a stranger's files, so that is checked.
func (j Job) report(footer string) string {
	report := strings.TrimSpace(defuseCommands(printable(j.Status.Report, maxBytes)))
	headline, rest, _ := strings.Cut(report, "\n\n")
	if text := paragraphs(headline, j.duplicates(), rest, footer); len(text) <= maxBytes && isInert(report, j.ResultURL) {
		return text
	}
	download := ""
	if j.Status.State == runners.Reduced {
		download = "Download " + link("the reduced case", j.ResultURL) + ", which holds the whole report."
	}
	return paragraphs(codeBlock(report), j.duplicates(), download, footer)
}

func (j Job) duplicates() string {
	var lines []string
	for _, c := range j.Similar {
		reason := "it has the same signature"
		if !j.Failure.Signs(&c.Failure) {
			reason = fmt.Sprintf("it fails in the same pass, %s, with the same top frames, from %s", inlineCode(c.Failure.Pass), codeList(c.Failure.TopFrames()[:1], 1))
		} else if len(lines) == 0 {
			reason += ", " + inlineCode(c.Failure.Signature)
		}
		lines = append(lines, fmt.Sprintf("This is possibly a duplicate of #%d: %s.", c.Issue, reason))
	}
	return strings.Join(lines, "\n")
}

func paragraphs(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}

const markPrefix, markSuffix = "<!-- gpu-reduce:v1 job=", " -->"

// Marked ends a comment with a hidden mark, by which the bot finds it again.
func Marked(text, id string) string { return text + "\n\n" + markPrefix + id + markSuffix }

// HasMark reports whether Marked made this body for this id.
func HasMark(body, id string) bool { return MarkOf(body) == id }

// MarkOf returns the id for which Marked made this body, or "".
func MarkOf(body string) string {
	body = strings.TrimSpace(body)
	id, isMarked := strings.CutPrefix(body[strings.LastIndexByte(body, '\n')+1:], markPrefix)
	if !isMarked {
		return ""
	}
	return strings.TrimSuffix(id, markSuffix)
}
