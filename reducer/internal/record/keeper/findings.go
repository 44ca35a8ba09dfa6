package keeper

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/explain"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
)

// A Finding is a failure or a suspect of the emulated device.
type Finding struct {
	*failure.Failure
	Entry *Entry // the launch that it is in, or nil
	Paths Paths  // of the files in its stacks
	// Callers, if set, returns the host's frames, innermost first and with whole paths.
	Callers func() []ir.Location
	// Explain returns its case, without sources, and its hints. That may be slow.
	Explain func() (*cases.Case, explain.Explanation)
}

// A Listed is the first finding of an identity, and a count of all.
type Listed struct {
	Finding
	Identity Identity
	// Site, OtherSite and the places of the hints have whole paths.
	Site, OtherSite ir.Location
	Launches        map[int]bool // by number
	Calls           int
	// Only a failure has these.
	Hints []report.Hint
	Case  string
}

// MaxFindings bounds the failures of a run, and its suspects.
const MaxFindings = 64

func (f *Finding) String() string {
	if f.Entry == nil {
		return explain.Title(f.Failure)
	}
	return fmt.Sprintf("%v: %s", f.Entry, explain.Title(f.Failure))
}

// Checks returns what launches are held to.
func (k *Keeper) Checks() launch.Checks {
	return launch.Checks{Strict: k.Strict, Ignore: slices.Clip(k.Ignore)}
}

// Found is told of a failure, or of a suspect, which it knows by its doubt.
func (k *Keeper) Found(f Finding) {
	if f.Doubt != "" && !k.Strict {
		k.Suspect(f)
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	isFirst := k.verdict.Finding == nil
	if !isFirst && !k.KeepGoing {
		return
	}
	l := k.list(f, &k.verdict.Failures, &k.verdict.MoreFailures)
	if l == nil {
		return
	}
	r := k.save(l)
	l.release()
	if isFirst {
		k.verdict.Failure, k.verdict.Finding = f.String(), r
	}
}

// Suspect lists a finding once, whether or not the run is strict.
func (k *Keeper) Suspect(f Finding) {
	k.mu.Lock()
	defer k.mu.Unlock()
	l := k.list(f, &k.verdict.Suspects, &k.verdict.MoreSuspects)
	if l == nil {
		return
	}
	if k.likeliest == nil || nearness(&f) >= nearness(k.likeliest) && f.Entry != k.likeliest.Entry || nearness(&f) > nearness(k.likeliest) {
		k.likeliest = new(f)
	}
	l.release()
}

// release lets go of the device's memory.
func (l *Listed) release() {
	l.Explain = nil
	if l.Entry != nil {
		l.Entry = &Entry{number: l.Entry.number, kernel: l.Entry.kernel}
	}
}

// list counts a finding, and returns its place in the list if that is new.
func (k *Keeper) list(f Finding, listed *[]*Listed, overflows *bool) *Listed {
	if f.IsIgnored(k.Ignore) {
		return nil
	}
	l := &Listed{Finding: f, Site: k.siteOf(&f, f.Failure), Launches: map[int]bool{}}
	if f.Other != nil && len(f.Other.Stack) > 0 {
		l.OtherSite = k.siteOf(&f, f.Other)
	}
	l.Identity = identityOf(l)
	if i := slices.IndexFunc(*listed, func(old *Listed) bool { return old.Identity == l.Identity }); i >= 0 {
		(*listed)[i].count(f.Entry)
		return nil
	}
	if len(*listed) == k.MostFindings() {
		*overflows = true
		return nil
	}
	l.count(f.Entry)
	*listed = append(*listed, l)
	return l
}

// MostFindings is how many failures this run lists, and how many suspects.
func (k *Keeper) MostFindings() int { return MaxFindings + k.KnownFindings }

func (l *Listed) count(e *Entry) {
	if e == nil {
		l.Calls++
	} else {
		l.Launches[e.number] = true
	}
}

// nearness ranks suspects by how surely they change an output. Among equals, that of the latest launch is nearest.
func nearness(f *Finding) int {
	switch {
	case f.Kind == failure.Leak, f.Kind == failure.BadCopy, f.Kind == failure.Misaligned, f.Doubt == failure.SameValue:
		return 0
	case f.Kind == failure.DataRace, f.Kind == failure.Divergence: // to which one schedule gives one answer
		return 1
	case f.Kind == failure.Mapping && f.Doubt == failure.Tolerated:
		return 1
	}
	return 2
}

// BlameSuspect is for a program that has failed though nothing else did. It makes the likeliest cause the run's failure.
func (k *Keeper) BlameSuspect() {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.verdict.Finding != nil || k.verdict.Unknown != "" || k.likeliest == nil || nearness(k.likeliest) == 0 {
		return
	}
	k.verdict.Failure, k.verdict.Finding, k.verdict.Likely = k.likeliest.String(), k.save(&Listed{Finding: *k.likeliest}), true
}

// save writes a finding's case if failures are wanted, and returns its report.
func (k *Keeper) save(f *Listed) *report.Report {
	c, explanation := f.Explain()
	r := report.New(report.Fail)
	r.SetFailure(f.Failure, nil)
	report.SetExplanation(r, explanation)
	paths := PathsOf(c)
	for _, h := range r.Hints {
		h.File = cmp.Or(paths[h.File], h.File)
		f.Hints = append(f.Hints, h)
	}
	dir := k.Dir
	if k.KeepGoing {
		dir = filepath.Join(dir, fmt.Sprintf("%06d-%s", len(k.verdict.Cases)+1, unsafeInName.ReplaceAllString(string(f.Kind), "_")))
	}
	if k.wantsFailure() && (k.KeepGoing || len(k.verdict.Cases) == 0) && k.write(dir, c) {
		k.verdict.Cases, f.Case = append(k.verdict.Cases, dir), dir
	}
	return r
}
