package reducer

import (
	"context"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases/caseio"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// Resume goes on with a reduction of c from a checkpoint that Options.Checkpoint
// gave. The report still speaks of c: of its block, its thread and its size.
// If the checkpoint does not have c's failure, the reduction starts over.
func Resume(ctx context.Context, c, checkpoint *Case, opts Options) *Result {
	return timed(func() *Result {
		original, searching := untilSearch(ctx, c, opts)
		if !searching || original.Reduced == nil {
			return original
		}
		resumed := Reduce(ctx, checkpoint, opts)
		r, o := resumed.Report, original.Report
		if resumed.Reduced == nil || r.Failure.Signature != o.Failure.Signature {
			if ctx.Err() != nil {
				return original
			}
			return Reduce(ctx, c, opts)
		}
		r.Failure, r.Before, resumed.sources = o.Failure, o.Before, original.sources
		if slices.Contains(r.ConfirmedOn, string(OnEmulator)) { // other hints are about what remains
			r.Hints = o.Hints
		}
		r.Notes = append(r.Notes, "The search was resumed from a checkpoint. The time and the runs are those since then.")
		return resumed
	})
}

// untilSearch reduces only until the search begins, by when all is known about the original.
func untilSearch(ctx context.Context, c *Case, opts Options) (result *Result, searching bool) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	opts.Progress = nil
	opts.Checkpoint = func(func() ([]byte, error)) {
		searching = true
		stop()
	}
	result = Reduce(ctx, c, opts)
	return result, searching
}

// offerLaunch adapts Options.Checkpoint to the search for a smaller launch of c.
func (o Options) offerLaunch(c *Case) func(confirm func() (*launch.Launch, error)) {
	return func(confirm func() (*launch.Launch, error)) {
		o.offer(func() (*cases.Case, error) {
			l, err := confirm()
			if err != nil {
				return nil, err
			}
			return c.c.WithLaunch(l), nil
		})
	}
}

// offer is called by every search after each step.
func (o Options) offer(best func() (*cases.Case, error)) {
	if o.Checkpoint == nil {
		return
	}
	o.Checkpoint(func() ([]byte, error) {
		c, err := best()
		if err != nil {
			return nil, err
		}
		return caseio.Zip(c)
	})
}
