package suite

import (
	"cmp"
	"path"
	"slices"
	"strconv"

	"github.com/gpu-reduce/gpu-reduce/internal/check"
	"github.com/gpu-reduce/gpu-reduce/internal/look"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/explain"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/keeper"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/source"
)

func findingsOf(v *keeper.Verdict, root *source.Root) []check.Finding {
	p := project{root, source.Texts{}}
	findings := []check.Finding{}
	for _, listed := range [][]*keeper.Listed{v.Failures, v.Suspects} {
		start := len(findings)
		for _, l := range listed {
			f := p.finding(l)
			f.Suspect = slices.Contains(v.Suspects, l)
			// Two paths may lead to one file.
			if i := slices.IndexFunc(findings, func(old check.Finding) bool { return old.Fingerprint == f.Fingerprint }); i >= 0 {
				findings[i].Launches += f.Launches
				findings[i].Calls += f.Calls
			} else {
				findings = append(findings, f)
			}
		}
		slices.SortFunc(findings[start:], func(a, b check.Finding) int {
			return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Fingerprint, b.Fingerprint))
		})
	}
	return findings
}

func unjudgedOf(v *keeper.Verdict) []check.Unjudged {
	unjudged := []check.Unjudged{}
	for _, u := range v.Unjudged {
		unjudged = append(unjudged, check.Unjudged{
			Fingerprint: check.Fingerprint("unjudged", u.Kernel, u.Call), Kernel: u.Kernel, Call: u.Call, Reason: look.Plain(u.Reason), Count: u.Count,
		})
	}
	slices.SortFunc(unjudged, func(a, b check.Unjudged) int {
		return cmp.Or(cmp.Compare(a.Call, b.Call), cmp.Compare(a.Kernel, b.Kernel))
	})
	return unjudged
}

// A project turns the places that a compiler knew into its own.
type project struct {
	root  *source.Root
	texts source.Texts
}

func (p project) finding(l *keeper.Listed) check.Finding {
	placed := p.movedTo(l.Site, l.Failure)
	if l.OtherSite != (ir.Location{}) {
		placed.Other = p.movedTo(l.OtherSite, l.Other)
	}
	title := explain.Title(placed)
	anchor := p.anchor(l.Site)
	return check.Finding{
		Fingerprint: p.fingerprint(l.Identity), Kind: string(l.Kind), Place: p.place(l.Site),
		Function: cmp.Or(anchor.Function, gpu.PlainName(l.Site.Function)), Source: prose.Clean(anchor.Text, 160),
		Title: look.Plain(title), Markdown: title, Hints: p.hints(l), Launches: len(l.Launches), Calls: l.Calls, Case: l.Case,
	}
}

// movedTo returns a party to a failure as if that were at a site, for its title.
func (p project) movedTo(site ir.Location, party *failure.Failure) *failure.Failure {
	site.File = p.place(site).File
	moved := new(*party)
	moved.Stack = append([]ir.Location{site}, party.Stack...)
	return moved
}

func (p project) hints(l *keeper.Listed) []check.Hint {
	hints := []check.Hint{}
	add := func(at ir.Location, sentence string) {
		hints = append(hints, check.Hint{Place: p.place(at), Text: look.Plain(sentence), Markdown: sentence})
	}
	for _, h := range l.Hints {
		if !h.Folded {
			add(ir.Location{File: h.File, Line: h.Line}, h.Text)
		}
	}
	return hints
}

func (p project) place(at ir.Location) check.Place {
	if at.Line == 0 {
		return check.Place{}
	}
	relative, isInside := p.root.Relative(at.File)
	return check.Place{File: cmp.Or(relative, at.File), InRoot: isInside, Line: at.Line}
}

// anchor falls back on the number of a line that cannot be read.
func (p project) anchor(at ir.Location) source.Anchor {
	p.texts.Add(at.File, p.root.Path(at.File))
	anchor, isRead := source.AnchorAt(at.File, p.texts[at.File], at.Line)
	if !isRead {
		anchor.Code = strconv.Itoa(at.Line)
	}
	return anchor
}

func (p project) fingerprint(id keeper.Identity) string {
	anchor := p.anchor(id.At)
	file := path.Base(id.At.File) // a library may be anywhere
	if p.root.Owns(id.At.File) {
		file = p.place(id.At).File
	}
	return check.Fingerprint(string(id.Kind), string(id.Doubt), file, cmp.Or(anchor.Function, id.At.Function), anchor.Code, strconv.Itoa(anchor.Repeat))
}
