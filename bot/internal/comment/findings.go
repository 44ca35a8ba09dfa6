package comment

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/gpu-reduce/gpu-reduce/internal/check"
)

const (
	maxListed = 10
	// maxSummaryBytes is below the 1 MiB past which GitHub drops a step's summary.
	maxSummaryBytes = 900 << 10
)

// Findings is what the check of a pull request has found beyond its base.
type Findings struct {
	Name, Head string
	check.Comparison
	Outcome      check.Outcome
	ArtifactsURL string
}

// Comment returns the pull request's comment.
func (f Findings) Comment() string {
	var found, unjudged []string
	for _, finding := range f.New {
		found = append(found, finding.Item())
	}
	for _, u := range f.Unjudged {
		unjudged = append(unjudged, u.Item())
	}
	if len(unjudged) > 0 {
		unjudged[0] = "These could not be judged, so they have not passed:\n\n" + unjudged[0]
	}
	footer := fmt.Sprintf("<sub>gpu-reduce %s of %s, on an emulator. The %s has the cases and the whole summary.</sub>", inlineCode(f.Name), short(f.Head), link("run", f.ArtifactsURL))
	return paragraphs("**"+f.headline()+"**", listed(found), listed(unjudged), f.remark(), footer)
}

func (f Findings) headline() string {
	switch {
	case len(f.New) > 0 && !f.HasBase:
		return english.Plural(len(f.New), "finding", "") + " in GPU code"
	case len(f.New) > 0:
		return english.Plural(len(f.New), "new finding", "") + " in GPU code"
	case len(f.Unjudged) > 0:
		return "Some GPU code could not be checked"
	}
	return "No new findings in GPU code"
}

func (f Findings) remark() string {
	switch {
	case f.HasNews() && !f.HasBase:
		return "The base could not be checked, so this may not be new."
	case len(f.Old) > 0:
		return fmt.Sprintf("The check also fails for %s that the base has too.", english.Plural(len(f.Old), "finding", ""))
	case !f.HasNews() && f.Outcome != check.Pass:
		return "But the check has not passed, and may have missed some; its summary says why."
	}
	return ""
}

// listed shows the first items of a list in Markdown, which quote a pull request's text.
func listed(items []string) string {
	text := strings.Join(items[:min(len(items), maxListed)], "\n")
	if len(items) > maxListed {
		text += fmt.Sprintf("\n- and %d more", len(items)-maxListed)
	}
	return inert(text, maxBytes/3)
}

// CheckSummary returns a check's part of the job's summary.
func CheckSummary(result *check.Result, compared check.Comparison) string {
	var places []string
	for _, f := range compared.New {
		places = append(places, f.Kind+" at "+f.String())
	}
	since := ""
	if compared.HasBase {
		since = "New since the base: " + cmp.Or(codeList(places, maxListed), "no finding") + "."
	}
	return paragraphs(since, printable(result.Markdown(), maxSummaryBytes))
}

// inert returns Markdown as it is if that is safe to post, and otherwise as code.
func inert(markdown string, limit int) string {
	markdown = defuseCommands(markdown)
	if len(markdown) <= limit && isInert(markdown, "") {
		return markdown
	}
	return codeBlock(markdown)
}
