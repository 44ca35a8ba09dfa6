package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/gpu-reduce/gpu-reduce/internal/quote"
)

// The sentences that the forms share. They are in Markdown, with the user's text in code spans.

const longestQuote = 400

func code(text string) string { return quote.Span(text, longestQuote) }

func count(n int, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, noun, map[string]string{"launch": "launches"}[noun])
}

// A section is the findings that are listed together.
type section struct {
	heading  string
	findings []Finding
}

func (r *Result) matching(keep func(Finding) bool) []Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return !keep(f) })
}

// harmless returns the findings that fail nothing.
func (r *Result) harmless() []section {
	return []section{
		{"Suspects, which fail only with `--strict`", r.matching(func(f Finding) bool { return f.Suspect && !f.Known })},
		{"Known to the baseline", r.matching(func(f Finding) bool { return f.Known })},
	}
}

// Headline is the verdict and its counts.
func (r *Result) Headline() string {
	var parts []string
	add := func(n int, noun, rest string) {
		if n > 0 {
			parts = append(parts, count(n, noun)+rest)
		}
	}
	failures := len(r.matching(Finding.Fails))
	if r.Baseline == "" {
		add(failures, "finding", "")
	} else {
		add(failures, "new finding", "")
	}
	add(len(r.matching(func(f Finding) bool { return f.Known })), "known finding", "")
	add(len(r.matching(func(f Finding) bool { return f.Suspect && !f.Known })), "suspect", "")
	if len(parts) == 0 {
		parts = []string{"no finding"}
	}
	launches, calls := r.unjudgedCounts()
	parts = []string{english.WordSeries(parts, "and") + " in " + count(r.judged(), "launch")}
	if r.Launches == 0 && len(r.Findings) == 0 {
		parts = []string{"no kernel launch was seen"}
	} else if r.judged() == 0 && len(r.Findings) == 0 {
		parts = []string{"no launch was judged"}
	}
	add(launches, "launch", " not judged")
	add(calls, "call", " not judged")
	if r.Interrupted {
		parts = append(parts, "interrupted before the command had ended")
	} else if r.ExitStatus != 0 {
		parts = append(parts, fmt.Sprintf("the command ended with status %d", r.ExitStatus))
	}
	verdicts := map[Outcome]string{Pass: "Passed", Fail: "Failed", Unknown: "Unknown"}
	if len(r.Unjudged) > 0 {
		verdicts[Pass] = "Nothing new"
	}
	return verdicts[r.Outcome] + ": " + strings.Join(parts, "; ") + "."
}

func (r *Result) unjudgedCounts() (launches, calls int) {
	for _, u := range r.Unjudged {
		if u.Kernel != "" {
			launches += u.Count
		} else {
			calls += u.Count
		}
	}
	return launches, calls
}

// tally says what a finding is, and how often it was met.
func (f Finding) tally() string {
	if f.Launches == 0 {
		return code(f.Kind) + ", in " + count(f.Calls, "call")
	}
	return code(f.Kind) + ", in " + count(f.Launches, "launch")
}

// whereabouts says where a finding's case is, or returns "".
func (f Finding) whereabouts() string {
	switch {
	case f.Case == "":
		return ""
	case f.Reduced:
		return "Reduced case: " + code(f.Case)
	case f.Unreduced != "":
		return "Recorded case: " + code(f.Case) + ", not reduced: " + code(f.Unreduced)
	}
	return "Recorded case: " + code(f.Case)
}

// topHints returns the hints that a summary has room for.
func (f Finding) topHints() (sentences []string) {
	const most = 3
	for _, h := range f.Hints[:min(len(f.Hints), most)] {
		sentences = append(sentences, f.hintSentence(h))
	}
	return sentences
}

func (f Finding) hintSentence(h Hint) string {
	if h.Line == 0 || h.Place == f.Place {
		return h.Markdown
	}
	return code(h.String()) + ": " + h.Markdown
}

// subject names what was not judged, and how often.
func (u Unjudged) subject() string {
	noun := "launch"
	if u.Kernel == "" {
		noun = "call"
	}
	subject := code(cmp.Or(u.Kernel, u.Call)) + ", " + count(u.Count, noun)
	if u.Known {
		subject += ", known to the baseline"
	}
	return subject
}

const (
	unjudgedHeading = "Not judged"
	unseenHeading   = "In the baseline, and not seen in this run"
)
