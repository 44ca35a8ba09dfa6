package history

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace/cause"
)

// SliceOf traces the blocks of a failure, and returns what led to it there, or nil.
func SliceOf(ctx context.Context, l *launch.Launch, f *failure.Failure) *cause.Slice {
	only := []launch.Dim{f.Block}
	if f.Other != nil && f.Other.Block != f.Block {
		only = append(only, f.Other.Block)
		slices.SortFunc(only, func(a, b launch.Dim) int { return cmp.Compare(l.TurnOf(a), l.TurnOf(b)) })
	}
	if l.BlocksMeet() {
		only = nil
	}
	t, _, err := trace.Record(ctx, l, trace.Options{Emulator: emulator.Options{Only: only}})
	if err != nil {
		return nil
	}
	roots, found := cause.Locate(t, f)
	if !found {
		return nil
	}
	return cause.Of(t, roots, nil)
}

// Inputs returns the bytes of buffers that a slice, which may be nil, starts from.
// Those nearest to the failure come first, and each buffer only once.
func Inputs(s *cause.Slice) (inputs []launch.Span) {
	if s == nil {
		return nil
	}
	for _, id := range s.DataFirst() {
		for _, read := range s.Trace.Access(id).Reads {
			isKnown := func(old launch.Span) bool { return old.Buffer == read.Object.Symbol }
			if read.Initial && read.In(failure.Buffer) && !slices.ContainsFunc(inputs, isKnown) {
				inputs = append(inputs, launch.Span{Buffer: read.Object.Symbol, Range: launch.Range{Offset: read.Offset, Size: read.Size}})
			}
		}
	}
	return inputs
}

// LastStore returns the last store of a launch to the start of a span, in the
// form of a wrong result. It is nil if there is none.
func LastStore(ctx context.Context, l *launch.Launch, span launch.Span) *failure.Failure {
	w := &storeWatcher{launch: l, span: span}
	if _, err := emulator.Run(ctx, l, emulator.Options{Jobs: runtime.GOMAXPROCS(0), Accesses: w, VerdictOnly: true}); err != nil || w.last == nil {
		return nil
	}
	w.last.Locate(w.last.Instr, nil)
	return w.last
}

type storeWatcher struct {
	launch *launch.Launch
	span   launch.Span
	last   *failure.Failure
}

func (w *storeWatcher) Restart() { w.last = nil }

func (w *storeWatcher) Access(a *emulator.WarpAccess) {
	if a.Kind != failure.Write || a.Object != failure.BufferNamed(w.span.Buffer) {
		return
	}
	for i, address := range a.Addresses {
		if offset := address - a.Addresses[0] + a.Offset; w.span.Offset-offset < a.Size {
			w.last = &failure.Failure{
				Kind: failure.WrongResult, Instr: a.Instr, Block: a.Block, Thread: w.launch.Block.At(uint64(a.FirstThread) + uint64(a.Lanes[i])),
				Object: a.Object, ObjectName: a.ObjectName, ObjectSize: a.ObjectSize, Offset: int64(offset), Size: a.Size,
			}
		}
	}
}

func (w *storeWatcher) Fork() emulator.AccessWatcher {
	return &storeWatcher{launch: w.launch, span: w.span}
}

func (w *storeWatcher) Join(fork emulator.AccessWatcher) {
	w.last = cmp.Or(fork.(*storeWatcher).last, w.last)
}

// Feed runs the earlier launches of a history, each on what it takes from those
// before. It returns the history with them as they ran, and the last launch ready to run.
func Feed(ctx context.Context, h launch.History, last *launch.Launch, jobs int) (launch.History, *launch.Launch, error) {
	return FeedBy(h, last, func(l *launch.Launch) (Contents, error) {
		result, err := emulator.Run(ctx, l, emulator.Options{Jobs: jobs, Suspects: true})
		if err != nil || result.Failure() != nil {
			return nil, err
		}
		return func(buffer string) *launch.Bytes { return result.Contents(failure.BufferNamed(buffer)) }, nil
	})
}

// Contents gives a buffer as a launch has left it.
type Contents func(buffer string) *launch.Bytes

// FeedBy is Feed on any machine. Run returns nil for a launch that fails.
func FeedBy(h launch.History, last *launch.Launch, run func(*launch.Launch) (Contents, error)) (launch.History, *launch.Launch, error) {
	h = slices.Clone(h)
	results := make([]Contents, len(h))
	fed := func(l *launch.Launch, takes []launch.Take) *launch.Launch {
		l = new(*l)
		l.Buffers = slices.Clone(l.Buffers)
		for _, take := range takes {
			if take.Source != nil {
				patch := results[take.Step](take.Source.Buffer).Cut(take.Source.Offset, take.Size)
				patch.Offset = take.Offset
				l.Buffer(take.Buffer).Data = l.Buffer(take.Buffer).Data.Patched(patch)
			}
		}
		return l
	}
	for i := range h {
		s := &h[i]
		if s.Launch == nil {
			continue
		}
		s.Launch = fed(s.Launch, s.Takes)
		result, err := run(s.Launch)
		if err != nil {
			return nil, nil, fmt.Errorf("in %s: %w", nameOf(s), err)
		}
		if result == nil {
			last, s.Launch = s.Launch, nil // the history ends sooner than it did
			return h[:i+1], last, nil
		}
		results[i] = result
	}
	if len(h) > 0 {
		last = fed(last, h.Last().Takes)
	}
	return h, last, nil
}
