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
		{Find: s.findValue, Applies: func(t *task.Task) bool { return t.Reducing && s.Property.value != nil }},
		{Find: s.findMiscompile, Applies: func(t *task.Task) bool { return t.Case.Command != nil && s.Property == Property{} }},
		{Find: s.findFault, Applies: func(*task.Task) bool { return true }},
	}
	for i := range modes {
		modes[i].Finish = s.addLimits
	}
	return modes
}

// addLimits tells the page of the limits that were applied, and of those that the original breaks besides.
func (s Settings) addLimits(_ context.Context, t *task.Task) {
	t.Page.LimitFlags = s.Limits.Flags()
	t.Page.BrokenLimits = slices.DeleteFunc(s.Limits.Broken(t.Case.Launch), func(u analysis.Usage) bool { return string(u.Name) == t.Page.Failure.Limit })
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
