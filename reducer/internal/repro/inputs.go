package repro

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/history"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
)

// withFewestInputs shrinks a launch's grid and zeroes its buffers, and leaves its code alone.
func withFewestInputs(ctx context.Context, original *launch.Launch, tolerance launch.Tolerance) (*launch.Launch, *failure.Failure, error) {
	l := new(*original)
	l.Tolerance = cmp.Or(tolerance, l.Tolerance)
	opts := emulator.Options{Jobs: runtime.GOMAXPROCS(0), VerdictOnly: true}
	l, run, err := emulator.RunSchedules(ctx, l, opts)
	if err != nil {
		return nil, nil, err
	}
	f := run.Failure()
	if f == nil {
		return nil, nil, errors.New("it fails only after the launches before it")
	}
	accept := func(smaller *launch.Launch) bool {
		run, err := emulator.Run(ctx, smaller, opts)
		if err != nil || run.Failure() == nil || run.Failure().Signature() != f.Signature() || run.Failure().Offset != f.Offset {
			return false
		}
		l = smaller
		return true
	}
	// What torch.empty leaves in a tensor often looks like addresses.
	if l.NeedsAddresses() && !accept(elsewhere(l)) {
		return nil, nil, errors.New("its tensors or arguments hold addresses")
	}
	if f.Kind == failure.WrongResult { // the right value may depend on input that the kernel never reads
		return l, f, nil
	}
	l.Buffers = launch.WithoutExpect(l.Buffers)
	slice := history.SliceOf(ctx, l, f)
	if !l.BlocksMeet() {
		accept(upTo(l, f))
	}
	if slice != nil && !accept(withOnlyReads(l, slice.Trace, slice.Events)) {
		var all []trace.ID
		for id := range slice.Trace.Events() {
			all = append(all, id)
		}
		accept(withOnlyReads(l, slice.Trace, all))
	}
	return l, f, nil
}

// elsewhere moves the buffers far away, as another run of Python does.
func elsewhere(l *launch.Launch) *launch.Launch {
	l = new(*l)
	l.Buffers = slices.Clone(l.Buffers)
	for i := range l.Buffers {
		if l.Buffers[i].Address != 0 {
			l.Buffers[i].Address ^= 1 << 44
		}
	}
	return l
}

// upTo ends the grid at the blocks of a failure.
func upTo(l *launch.Launch, f *failure.Failure) *launch.Launch {
	l = new(*l)
	for axis := range l.Grid {
		l.Grid[axis] = max(f.Block[axis], cmp.Or(f.Other, f).Block[axis]) + 1
	}
	return l
}

// withOnlyReads zeroes all input that some events have not read.
func withOnlyReads(l *launch.Launch, t *trace.Trace, events []trace.ID) *launch.Launch {
	read := map[string][]launch.Patch{}
	for _, id := range events {
		for _, span := range t.Access(id).Reads {
			if name := span.Object.Symbol; span.Initial && span.In(failure.Buffer) {
				read[name] = append(read[name], l.Buffer(name).Data.Cut(span.Offset, span.Size))
			}
		}
	}
	l = new(*l)
	l.Buffers = slices.Clone(l.Buffers)
	for i, b := range l.Buffers {
		l.Buffers[i].Data = launch.Zeros(b.Data.Size()).Patched(read[b.Name]...)
	}
	return l
}
