package check

import "slices"

// A Comparison sorts what keeps a run from passing by whether an earlier commit has it too.
type Comparison struct {
	// HasBase is false if there was nothing to compare with, so that all counts as new.
	HasBase  bool
	New, Old []Finding
	// Unjudged has only what is new.
	Unjudged []Unjudged
}

// Compare takes the result of the earlier commit as base, or nil.
func Compare(head, base *Result) Comparison {
	c := Comparison{HasBase: base != nil && base.Launches > 0 && !base.Interrupted}
	if !c.HasBase {
		base = &Result{}
	}
	for _, f := range head.matching(Finding.Fails) {
		// A file outside the checkout, such as that of an installed package, may be the later commit's in both runs.
		isOwn := f.InRoot || f.File == ""
		if isOwn && slices.ContainsFunc(base.Findings, func(b Finding) bool { return b.Fingerprint == f.Fingerprint && b.InRoot == f.InRoot && !b.Suspect }) {
			c.Old = append(c.Old, f)
		} else {
			c.New = append(c.New, f)
		}
	}
	for _, u := range head.Unjudged {
		if u.isNew() && !slices.ContainsFunc(base.Unjudged, func(b Unjudged) bool { return b.Fingerprint == u.Fingerprint }) {
			c.Unjudged = append(c.Unjudged, u)
		}
	}
	return c
}

// HasNews reports whether anything is new.
func (c Comparison) HasNews() bool { return len(c.New)+len(c.Unjudged) > 0 }
