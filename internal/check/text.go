package check

import (
	"strings"

	"github.com/gpu-reduce/gpu-reduce/internal/quote"
)

// Text returns the summary for a terminal. What matters most comes last, where a log ends.
func (r *Result) Text() string {
	var paragraphs []string
	list := func(heading string, items []string) {
		if len(items) > 0 {
			paragraphs = append(paragraphs, heading+":\n- "+strings.Join(items, "\n- "))
		}
	}
	list(unseenHeading, each(r.Unseen, func(e Entry) string { return quote.Clean(e.Fingerprint+" "+e.Description, longestQuote) }))
	for _, s := range r.harmless() {
		list(s.heading, each(s.findings, Finding.brief))
	}
	list(unjudgedHeading, each(r.Unjudged, func(u Unjudged) string { return u.subject() + ": " + quote.Clean(u.Reason, longestQuote) }))
	paragraphs = append(paragraphs, each(r.matching(Finding.Fails), Finding.text)...)
	paragraphs = append(paragraphs, r.Notes...)
	return strings.Join(append(paragraphs, r.Headline()), "\n\n") + "\n"
}

func (f Finding) brief() string { return f.Markdown + " (" + f.tally() + ")" }

func (f Finding) text() string {
	lines := []string{f.Markdown + "."}
	if f.Source != "" {
		lines = append(lines, "    "+quote.Clean(f.Source, longestQuote))
	}
	for _, hint := range f.topHints() {
		lines = append(lines, "- "+hint)
	}
	lines = append(lines, strings.TrimSpace(f.tally()+". "+f.whereabouts()))
	return strings.Join(lines, "\n  ")
}

func each[T any](items []T, word func(T) string) (texts []string) {
	for _, item := range items {
		texts = append(texts, word(item))
	}
	return texts
}
