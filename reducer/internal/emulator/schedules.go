package emulator

import (
	"context"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// RunSchedules is Run for a launch whose threads may learn from one another who
// came first. If it passes and is short, it runs in other orders too. The launch
// that is returned has the schedule of the result.
func RunSchedules(ctx context.Context, l *launch.Launch, opts Options) (*launch.Launch, *Result, error) {
	const schedules, affordableSteps = 3, 1 << 22
	first, err := Run(ctx, l, opts)
	if err != nil || first.Failure() != nil || !first.Polled || l.Schedule != 0 || first.Steps*l.Grid.Count() > affordableSteps {
		return l, first, err
	}
	opts.Output, opts.Progress, opts.VerdictOnly, opts.MaxSteps = nil, nil, true, 16*first.Steps+1<<16
	for seed := range uint32(schedules) {
		other := new(*l)
		other.Schedule, other.Buffers = seed+1, launch.WithoutExpect(l.Buffers) // another order may round a sum differently
		result, err := Run(ctx, other, opts)
		// Kernels may count on blocks starting in order, so waiting for ever proves nothing.
		if err != nil || result.Failure() != nil && result.Failure().Kind == failure.Hang {
			continue
		}
		if result.Failure() != nil {
			return other, result, nil
		}
		first.AddSuspects(result.Suspects, other.Schedule)
	}
	return l, first, ctx.Err()
}
