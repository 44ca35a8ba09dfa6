package caseio

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

// A Suspicion ranks the launches of a folder that has several.
type Suspicion uint8

// The values of Suspicion, in rising order.
const (
	Passes     Suspicion = iota
	Unfinished           // passes, but has no recorded output, as after a fault on the device
	Unjudged             // cannot be loaded or run
	Mismatches           // its output differs from the recorded one
	Faults
)

// A Choice says which case to take from a path.
type Choice struct {
	// Kernel, if set, leaves out the launches of other kernels.
	Kernel string
	// Judge ranks a launch. Without it a path must hold only one.
	Judge func(context.Context, *launch.Launch) Suspicion
	// Words are as for Load.
	Words []string

	withReports bool
}

// Load is the function Load, for a path that may hold several launches. It takes
// the first that faults, or else the last of the most suspect.
func (ch Choice) Load(ctx context.Context, path string) (*cases.Case, error) {
	_, c, err := ch.take(ctx, path)
	return c, err
}

// A loaded is the result of reading one candidate.
type loaded struct {
	name  string
	at    *location
	c     *cases.Case
	err   error
	level Suspicion
}

// take returns the chosen case, and its location with the files that it has read.
func (ch Choice) take(ctx context.Context, given string) (*location, *cases.Case, error) {
	src, err := search(ctx, given, len(ch.Words) > 0)
	if err != nil {
		return nil, nil, err
	}
	defer src.storage.close()
	several := len(src.found) > 1
	if several && (ch.Judge == nil || slices.ContainsFunc(src.found, func(c candidate) bool { return leadsToCommand(path.Base(c.name)) })) {
		return nil, nil, src.ambiguous()
	}
	var best *loaded
	var others []string
	for _, found := range src.found {
		l := ch.load(ctx, src, found)
		if ctx.Err() != nil {
			return nil, nil, ctx.Err()
		}
		if kernel := l.kernel(); ch.Kernel != "" && kernel != "" && !gpu.NamesKernel(ch.Kernel, kernel) {
			others = append(others, kernel)
			continue
		}
		if several && l.err == nil {
			l.level = Faults // a history by itself is kept only of a call that fails
			if l.c.Launch != nil {
				l.level = ch.Judge(ctx, l.c.Launch)
			}
		}
		if best == nil || l.level >= best.level {
			best = l
		}
		if l.level == Faults {
			break
		}
	}
	switch {
	case best == nil:
		slices.Sort(others)
		return nil, nil, faultf(src.label, "holds no launch of the kernel %q; choose from %s", ch.Kernel, prose.List(slices.Compact(others)))
	case best.err == nil && several:
		best.c.Notes = append(best.c.Notes, fmt.Sprintf("The input holds %d launches. This is %s, %s. `--kernel`, or the path of one launch, chooses another.",
			len(src.found), prose.Code(best.name), reasons[best.level]))
	}
	return best.at, best.c, best.err
}

var reasons = map[Suspicion]string{
	Passes:     "the last, as none that was tried fails in the emulator",
	Unfinished: "the last that has no recorded output, as none that was tried fails in the emulator",
	Unjudged:   "which the emulator cannot judge; none that was tried fails there",
	Mismatches: "whose results differ from the recorded ones",
	Faults:     "the first that fails in the emulator",
}

func (ch Choice) load(ctx context.Context, src *source, found candidate) *loaded {
	l := &loaded{name: found.name, level: Unjudged}
	if l.at, l.err = src.open(found); l.err != nil {
		return l
	}
	if l.at.storage != src.storage {
		defer l.at.storage.close()
	}
	l.at.words = ch.Words
	if l.c, l.err = l.at.load(ctx); l.err == nil && ch.withReports {
		l.err = l.at.readReports(ctx)
	}
	if l.err == nil && l.c.Launch != nil && command.IsTypedCompiler(ch.Words) {
		l.err = l.at.bindTyped(ctx, l.c)
	}
	if l.err == nil {
		l.c.NameValues()
	}
	return l
}

// kernel is "" if it is not known.
func (l *loaded) kernel() string {
	switch {
	case l.c != nil && l.c.Launch != nil:
		return l.c.Launch.Kernel
	case l.at != nil:
		return l.at.kernel
	}
	return ""
}
