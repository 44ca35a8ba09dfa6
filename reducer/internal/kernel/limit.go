package kernel

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/analysis"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/candidate"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/cut"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/search"
)

// Limit returns the smallest launch that still breaks one limit. What a kernel
// computes has no part in that, so there is nothing to search for: the result
// has the fewest of the variables that use the limit, and the extents that count.
func Limit(l *launch.Launch, target analysis.Target, name analysis.Name) (*launch.Launch, error) {
	find := func(l *launch.Launch) (analysis.Usage, bool) {
		broken := target.Broken(l)
		if i := slices.IndexFunc(broken, func(u analysis.Usage) bool { return u.Name == name }); i >= 0 {
			return broken[i], true
		}
		return analysis.Usage{}, false
	}
	keep := func(variables int) *launch.Launch {
		smaller := l.Clone()
		u, _ := find(smaller)
		cut.KeepUsage(smaller, u, variables)
		return smaller
	}
	original, _ := find(l)
	// The variables are sorted by size, so each one more can only take more.
	fewest := sort.Search(len(original.Variables), func(n int) bool {
		_, broken := find(keep(n))
		return broken
	})
	best := keep(fewest)
	var err error
	if best.Module, err = ir.Parse(best.Module.String()); err == nil {
		err = errors.Join(best.Module.Check(), best.Validate(), target.Guard(l)(best))
	}
	if err != nil {
		return nil, fmt.Errorf("the reduced case is not valid, which is a bug in gpu-reduce: %w", err)
	}
	if _, broken := find(best); !broken { // only the padding between frames broke it
		return l, nil
	}
	return best, nil
}

type verdict = func(context.Context, *candidate.Candidate) search.Verdict

// launchable puts before a judge the rule that a candidate breaks no limit which
// the original keeps. Inlining, for one, adds up frames that were never live together.
func (o Options) launchable(original *launch.Launch, judge verdict) verdict {
	guard := o.Limits.Guard(original)
	return func(ctx context.Context, c *candidate.Candidate) search.Verdict {
		if guard(c.Launch) != nil {
			return search.No
		}
		return judge(ctx, c)
	}
}
