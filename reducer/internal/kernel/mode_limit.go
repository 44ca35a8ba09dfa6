package kernel

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/analysis"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/explain"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/cut"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/task"
)

// A brokenLimit is a launch that a device would refuse.
type brokenLimit struct {
	limits   analysis.Target
	original *cases.Case
	usage    analysis.Usage
}

// findLimit looks at the limit that the property names, whatever else is wrong with the launch.
func (s Settings) findLimit(_ context.Context, t *task.Task) (task.Bug, error) {
	name := prose.Code(string(s.Property.limit))
	note := fmt.Sprintf("No %s limit is set. See --device and --limit.", name)
	for _, u := range s.Limits.OfLaunch(t.Case.Launch) {
		if u.Name != s.Property.limit || u.Limit == nil {
			continue
		}
		if !u.OK() {
			return &brokenLimit{s.Limits, t.Case, u}, nil
		}
		note = fmt.Sprintf("The launch keeps the %s limit of %s, with %s.", name, prose.Number(u.Limit.Value), prose.Number(u.Used))
	}
	t.Pass(report.LimitCheck, note)
	return nil, nil
}

func (b *brokenLimit) Describe(_ context.Context, page *report.Page) error {
	page.ConfirmedOn = append(page.ConfirmedOn, report.LimitCheck)
	page.SetFailure(b.usage.Failure(), explain.OfLimit(b.usage))
	return nil
}

func (b *brokenLimit) Shrink(context.Context) *task.Reduction {
	smallest, err := stillBreaking(b.original.Launch, b.limits, b.usage.Name)
	if err != nil {
		return &task.Reduction{Case: b.original, Notes: []string{notSmaller(err)}}
	}
	return &task.Reduction{Case: b.original.WithLaunch(smallest)}
}

// stillBreaking returns the smallest launch that still breaks one limit. What a kernel
// computes has no part in that, so there is nothing to search for: the result
// has the fewest of the variables that use the limit, and the extents that count.
func stillBreaking(l *launch.Launch, target analysis.Target, name analysis.Name) (*launch.Launch, error) {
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
