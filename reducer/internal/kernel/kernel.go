// Package kernel replays and reduces launches. Each mode_*.go has one thing to
// keep of a launch. Under them lie two searches: one that the emulator judges
// (shrink.go), and one that a back end judges (outside.go).
package kernel

import (
	"context"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/analysis"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/candidate"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/search"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/task"
)

// Settings are what the modes for launches are told.
type Settings struct {
	KeepCause bool
	Tolerance emulator.Tolerance
	// Limits are those that a candidate must keep, if the original does.
	Limits   analysis.Target
	Property Property
	// Open returns the back end to run on. If it is nil, that is the emulator.
	Open func(context.Context, *task.Task) (backend.Backend, error)
}

// Modes returns the modes for launches. The last takes any.
func Modes(s Settings) []task.Mode {
	modes := []task.Mode{
		{Find: s.findOutside, Applies: func(*task.Task) bool { return s.Open != nil }},
		{Find: s.findLimit, Applies: func(t *task.Task) bool { return t.Reducing && s.Property.limit != "" }},
		{Find: s.findAccess, Applies: func(t *task.Task) bool { return t.Reducing && s.Property.access != nil }},
		{Find: s.findMiscompile, Applies: func(t *task.Task) bool { return t.Case.Command != nil && s.Property == Property{} }},
		{Find: s.findFault, Applies: func(*task.Task) bool { return true }},
	}
	for i := range modes {
		modes[i].Finish = s.addFindings
	}
	return modes
}

// addFindings measures the start of the original launch, for the folded section
// of report.md. It leaves out what the report is about.
func (s Settings) addFindings(ctx context.Context, t *task.Task) {
	const blocks, steps = 16, 1 << 19 // so that it stays a small part of a reduction
	l, about := t.Case.Launch, t.Page.Failure
	broken, counter := s.Limits.Broken(l), analysis.NewCounter(analysis.DefaultLineBytes)
	if len(broken) == 0 {
		// The accesses before an unsupported instruction, or the last step, are still true.
		_, _ = counter.Run(ctx, l, emulator.Options{Blocks: blocks, MaxSteps: steps})
	}
	t.Page.LimitFlags = s.Limits.Flags()
	t.Page.Findings.Limits = slices.DeleteFunc(broken, func(u analysis.Usage) bool { return string(u.Name) == about.Limit })
	t.Page.Findings.Accesses = slices.DeleteFunc(counter.Accesses(), func(a *analysis.Access) bool {
		return failure.Kind(about.Kind).IsSlowAccess() && a.Worst.Failure(l).Signature() == about.Signature && a.Worst.ObjectName == about.Buffer
	})
}

type verdict = func(context.Context, *candidate.Candidate) search.Verdict

// launchable puts before a judge the rule that a candidate breaks no limit which
// the original keeps. Inlining, for one, adds up frames that were never live together.
func (s Settings) launchable(original *launch.Launch, judge verdict) verdict {
	guard := s.Limits.Guard(original)
	return func(ctx context.Context, c *candidate.Candidate) search.Verdict {
		if guard(c.Launch) != nil {
			return search.No
		}
		return judge(ctx, c)
	}
}
