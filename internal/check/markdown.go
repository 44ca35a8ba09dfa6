package check

import "strings"

// Markdown returns the summary for a page. The user's text stays inside code spans.
func (r *Result) Markdown() string {
	paragraphs := []string{"**" + r.Headline() + "**"}
	list := func(heading string, items []string) {
		if len(items) > 0 {
			paragraphs = append(paragraphs, "#### "+heading, strings.Join(items, "\n"))
		}
	}
	list("Findings", each(r.matching(Finding.Fails), Finding.Item))
	list(unjudgedHeading, each(r.Unjudged, Unjudged.Item))
	for _, s := range r.harmless() {
		list(s.heading, each(s.findings, func(f Finding) string { return "- " + f.brief() }))
	}
	list(unseenHeading, each(r.Unseen, func(e Entry) string { return "- " + code(e.Fingerprint+" "+e.Description) }))
	return strings.Join(append(paragraphs, r.Notes...), "\n\n") + "\n"
}

// Item returns an item of a list in Markdown, with the first hints and the case below it.
func (f Finding) Item() string {
	lines := append([]string{"- " + f.brief()}, f.topHints()...)
	if f.Case != "" {
		lines = append(lines, f.whereabouts())
	}
	return strings.Join(lines, "\n  - ")
}

// Item returns an item of a list in Markdown.
func (u Unjudged) Item() string { return "- " + u.sentence() }

func (u Unjudged) sentence() string { return u.subject() + ": " + code(u.Reason) }
