package journal

import (
	"context"
	"maps"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/history"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// maxPending bounds the ops that a new one is held against. Older ones count as done.
const maxPending = 256

// A Stream does its ops in order. The zero value has done none.
type Stream struct {
	Seen     Clock
	LastWait *Op    // for an event, or nil
	done     uint64 // the ops that the host has waited for
}

// A Clock says how many ops of each stream come before some point.
type Clock map[*Stream]uint64

// Join adds what another clock has seen, and forgets what the host has waited for.
func (c *Clock) Join(other Clock) {
	if *c == nil {
		*c = Clock{}
	}
	for s, tick := range other {
		(*c)[s] = max((*c)[s], tick)
	}
	maps.DeleteFunc(*c, func(s *Stream, tick uint64) bool { return tick <= s.done })
}

// Wait notes that the host has waited for all that a clock has seen.
func (j *Journal) Wait(c Clock) {
	for s, tick := range c {
		s.done = max(s.done, tick)
	}
	j.pending = slices.DeleteFunc(j.pending, func(op *Op) bool { return op.tick <= op.stream.done })
}

// WaitForAll notes that the host has waited for every stream.
func (j *Journal) WaitForAll() {
	for _, op := range j.pending {
		op.stream.done = max(op.stream.done, op.tick)
	}
	j.pending = nil
}

// Pending returns the ops that the host has not waited for, oldest first.
func (j *Journal) Pending() []*Op { return j.pending }

// Follows notes which wait came last before an op in its stream.
func (op *Op) Follows(s *Stream) { op.afterWait = s.LastWait }

// Enqueue puts an op at the end of a stream.
func (j *Journal) Enqueue(op *Op, s *Stream) {
	op.stream, op.tick = s, max(s.Seen[s], s.done)+1
	s.Seen.Join(Clock{s: op.tick})
	j.pending = append(j.pending[max(0, len(j.pending)+1-maxPending):], op)
}

// RaceOf returns the history of an op's race with a pending one that a clock has not seen, or nil.
func (j *Journal) RaceOf(ctx context.Context, op *Op, seen Clock) launch.History {
	for _, earlier := range slices.Backward(j.pending) {
		if earlier.tick <= seen[earlier.stream] {
			continue
		}
		for _, use := range op.Uses {
			mayConflict := func(other Use) bool {
				return other.Life == use.Life && (use.Access == failure.Write || other.Access == failure.Write)
			}
			if !slices.ContainsFunc(earlier.Uses, mayConflict) {
				continue
			}
			if h := conflict(ctx, earlier, op, use.Life); h != nil {
				return h
			}
		}
	}
	return nil
}

func conflict(ctx context.Context, earlier, later *Op, life *Life) launch.History {
	for _, ours := range later.exactly(ctx, life) {
		for _, theirs := range earlier.exactly(ctx, life) {
			if ours.Access == failure.Read && theirs.Access == failure.Read {
				continue
			}
			shared := ours.Addresses.Clipped(life.Extent).Shared(theirs.Addresses...)
			if shared.Size == 0 || ours.Polls || theirs.Polls || signals(ctx, earlier, later) {
				continue
			}
			var b Builder
			first, second := b.useStep(earlier, theirs, life, shared), b.useStep(later, ours, life, shared)
			first.Unordered = true
			if wait := later.afterWait; wait != nil && wait.serial > earlier.serial {
				return b.End(first, wait.Step(), second)
			}
			return b.End(first, second)
		}
	}
	return nil
}

// signals reports whether the later op, or the host, may have waited for a flag of
// the earlier one's. What comes before such a flag is not known here.
func signals(ctx context.Context, earlier, later *Op) bool {
	return slices.ContainsFunc(earlier.footprint(ctx), func(flag *history.Use) bool {
		isPolled := func(u *history.Use) bool { return u.Polls && u.Addresses.Shared(flag.Addresses...).Size > 0 }
		isShared := func(u Use) bool { return u.Life.IsShared() && flag.Addresses.Shared(u.Life.Extent).Size > 0 }
		return flag.Polls && flag.Access == failure.Write && (slices.ContainsFunc(later.footprint(ctx), isPolled) || slices.ContainsFunc(earlier.Uses, isShared))
	})
}

func (b *Builder) useStep(op *Op, use *history.Use, life *Life, addresses launch.Range) launch.Step {
	s := op.Step()
	if use.Instr != nil {
		s.In = launch.LineOf(gpu.UserFrame(use.Instr.Locations()))
	}
	if use.Access == failure.Write {
		s.To = b.Span(life, addresses)
	} else {
		s.From = b.Span(life, addresses)
	}
	return s
}
