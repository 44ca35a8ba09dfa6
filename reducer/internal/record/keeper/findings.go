package keeper

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/explain"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
)

// A Finding is a failure or a suspect of the emulated device.
type Finding struct {
	*failure.Failure
	Entry *Entry // the launch that it is in, or nil
	// Explain returns its case, without sources, and its hints. That may be slow.
	Explain func() (*cases.Case, explain.Explanation)
}

// maxFindings bounds the failures of a run, and its suspects.
const maxFindings = 64

func (f *Finding) String() string {
	if f.Entry == nil {
		return explain.Title(f.Failure)
	}
	return fmt.Sprintf("%v: %s", f.Entry, explain.Title(f.Failure))
}

// Checks returns what launches are to be held to by now. With KeepGoing, that leaves out the failures so far.
func (k *Keeper) Checks() launch.Checks {
	k.mu.Lock()
	defer k.mu.Unlock()
	return launch.Checks{Strict: k.Strict, Ignore: slices.Concat(k.Ignore, k.passed)}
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
	if f.IsIgnored(k.Ignore) || !isFirst && (!k.KeepGoing || slices.Contains(k.passed, f.Rule()) || len(k.passed) == maxFindings) {
		return
	}
	r := k.save(&f)
	if isFirst {
		k.verdict.Failure, k.verdict.Finding = f.String(), r
	} else {
		k.verdict.Others = append(k.verdict.Others, f)
	}
	if k.KeepGoing {
		k.passed = append(k.passed, f.Rule())
	}
}

// Suspect lists a finding once, whether or not the run is strict.
func (k *Keeper) Suspect(f Finding) {
	k.mu.Lock()
	defer k.mu.Unlock()
	isListed := slices.ContainsFunc(k.verdict.Suspects, func(old Finding) bool { return old.Rule() == f.Rule() && old.Doubt == f.Doubt })
	if isListed || f.IsIgnored(k.Ignore) || len(k.verdict.Suspects) == maxFindings {
		return
	}
	if k.likeliest == nil || nearness(&f) >= nearness(k.likeliest) && f.Entry != k.likeliest.Entry || nearness(&f) > nearness(k.likeliest) {
		k.likeliest = new(f)
	}
	f.Explain = nil // which holds the device's memory
	k.verdict.Suspects = append(k.verdict.Suspects, f)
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
	k.verdict.Failure, k.verdict.Finding, k.verdict.Likely = k.likeliest.String(), k.save(k.likeliest), true
}

// save writes a finding's case if failures are wanted, and returns its report.
func (k *Keeper) save(f *Finding) *report.Report {
	c, explanation := f.Explain()
	r := report.New(report.Fail)
	r.SetFailure(f.Failure, nil)
	report.SetExplanation(r, explanation)
	dir := k.Dir
	if k.KeepGoing {
		dir = filepath.Join(dir, fmt.Sprintf("%06d-%s", len(k.verdict.Cases)+1, unsafeInName.ReplaceAllString(string(f.Kind), "_")))
	}
	if k.wantsFailure() && (k.KeepGoing || len(k.verdict.Cases) == 0) && k.write(dir, c) {
		k.verdict.Cases = append(k.verdict.Cases, dir)
	}
	return r
}
