package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/analysis"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

// A Page is a report with what its text and Markdown show besides.
type Page struct {
	*Report
	Sources        map[string][]byte
	IR             string // reduced; or the reduced source, if Input names a file that is not IR
	Input          string
	ReproducerText string
	Diff           string // that a miscompile makes
	// Attached are further files of the output, by name.
	Attached map[string][]byte
	// CaseURL is where the reduced case can be downloaded, if anywhere.
	CaseURL string
	// CasePath is what to give to "gpu-reduce replay".
	CasePath string
	// LimitFlags select the launch limits that were applied.
	LimitFlags []string
	// ReplayArguments are the other flags that a replay needs, and its script.
	ReplayArguments []string
	// BrokenLimits are the original launch's, besides the failure.
	BrokenLimits []analysis.Usage
	// LacksProperty says that a pass is only about the property that was asked for.
	LacksProperty bool
}

// Notef adds a sentence to the report, unless that has it already.
func (p *Page) Notef(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(p.Notes, note) {
		p.Notes = append(p.Notes, note)
	}
}

// Attach adds a file to the output.
func (p *Page) Attach(name, text string) {
	if p.Attached == nil {
		p.Attached = map[string][]byte{}
	}
	p.Attached[name] = []byte(text)
}

const maxSourceRunes = 160

func (p *Page) lines(file string) []string {
	text := strings.TrimPrefix(string(p.Sources[file]), "\uFEFF")
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(strings.ReplaceAll(text, "\r\n", "\n"), "\n"), "\n")
}

// excerpts returns the source around the failure and its other party, with their lines marked.
func (p *Page) excerpts() []string {
	const before, after = 3, 2
	if p.Failure == nil {
		return nil
	}
	var excerpts []string
	for _, site := range []*Site{&p.Failure.Site, p.Failure.Other} {
		if site == nil || site != &p.Failure.Site && site.File == p.Failure.File && site.Line == p.Failure.Line {
			continue
		}
		lines := p.lines(site.File)
		if site.Line < 1 || site.Line > len(lines) {
			continue
		}
		var text strings.Builder
		last := min(site.Line+after, len(lines))
		for n := max(site.Line-before, 1); n <= last; n++ {
			mark := " "
			if n == site.Line {
				mark = ">"
			}
			line := fmt.Sprintf("%s %*d | %s", mark, len(strconv.Itoa(last)), n, prose.Clean(lines[n-1], maxSourceRunes))
			text.WriteString(strings.TrimRight(line, " ") + "\n")
		}
		excerpts = append(excerpts, text.String())
	}
	return excerpts
}

// hintLine words a hint with its place, and returns the source there if there is any.
func (p *Page) hintLine(h Hint) (text, source string) {
	isAtFailure := h.Line == p.Failure.Line && h.File == p.Failure.File
	if h.Line == 0 || h.Role == "other" && isAtFailure || h.Role == "other" && strings.Contains(h.Text, prose.Place(ir.Location{File: h.File, Line: h.Line})) {
		return h.Text, ""
	}
	if lines := p.lines(h.File); !isAtFailure && h.Role == "cause" && h.Line > 0 && h.Line <= len(lines) {
		source = strings.TrimSpace(lines[h.Line-1])
	}
	return prose.Place(ir.Location{File: h.File, Line: h.Line}) + ": " + h.Text, source
}

// splitHints returns the hints to show at once, and the others.
func (p *Page) splitHints() (shown, more []Hint) {
	for _, h := range p.Hints {
		if h.Folded {
			more = append(more, h)
		} else {
			shown = append(shown, h)
		}
	}
	return shown, more
}

// headline is the first sentence of every form.
func (p *Page) headline(quote func(text string, limit int) string) string {
	const longest = 2000
	switch {
	case p.Outcome == Pass && p.LacksProperty:
		return "The case does not have that property."
	case p.Outcome == Pass:
		return "The case does not fail."
	case p.Failure == nil:
		return "The case could not be judged: " + quote(p.Reason, longest)
	case p.Outcome == Unknown:
		return p.Failure.Title + ". It could not be reduced: " + quote(p.Reason, longest)
	}
	return p.Failure.Title + "."
}

// confirmation says what the verdict rests on.
func (p *Page) confirmation() string {
	if len(p.ConfirmedOn) == 1 && p.ConfirmedOn[0] == LimitCheck {
		return "Measured in the IR; not run on hardware."
	}
	if len(p.ConfirmedOn) == 1 && p.ConfirmedOn[0] == Emulator {
		return "Confirmed on the emulator; not run on hardware."
	}
	if len(p.ConfirmedOn) == 1 && p.ConfirmedOn[0] == HistoryCheck {
		return "Held against the rules of the runtime; not run on hardware."
	}
	return "Confirmed on: " + strings.Join(p.ConfirmedOn, ", ") + "."
}

// reproducerNote says whether the reproducer was checked, or why there is none.
func (p *Page) reproducerNote() string {
	switch r := p.Reproducer; {
	case r == nil:
		return ""
	case r.File == "":
		return "The launch has no source form: " + r.Reason + "."
	case r.Outcome == Fail:
		return prose.Code(r.File) + " was built, and fails in the same way on the emulator."
	default:
		return prose.Code(r.File) + " has the launch in source form; " + r.Reason + "."
	}
}
