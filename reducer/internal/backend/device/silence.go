package device

import (
	"context"
	"fmt"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/driver"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

// explainSilence adds to the outcome of a clean run what the device cannot have shown.
func (b *Backend) explainSilence(ctx context.Context, l *launch.Launch, outcome *backend.Outcome) {
	p := b.preview(ctx, l)
	switch {
	case p.failure() != nil:
		outcome.Unseen = &backend.Unseen{On: b.Name(), Failure: p.failure(), Why: b.whyUnseen(ctx, p)}
	case p.run != nil:
	case b.unguarded:
		outcome.Notes = append(outcome.Notes, "An overrun would not have shown: "+noGuards+".")
	case slices.ContainsFunc(l.Buffers, func(b launch.Buffer) bool { return b.Address != 0 }):
		outcome.Notes = append(outcome.Notes, "A small overrun may not have shown: buffers kept their recorded addresses, where the bytes around them are mapped.")
	}
}

const noGuards = "this driver has no virtual memory API, so no buffer lies against an unmapped page"

func (b *Backend) whyUnseen(ctx context.Context, p *preview) string {
	const compiled = "the compiler may have removed the operation, or the device has taken another path"
	overrun := p.overrun()
	_, aimed := p.aim(ctx)
	switch f := p.failure(); {
	case overrun != nil && b.unguarded:
		return noGuards
	case aimed:
		return "its address was unmapped, so " + compiled
	case overrun != nil && !b.canMove(ctx, p.launch):
		return "the buffers must keep their addresses, as not all pointers to them can be found, and there the bytes around them are mapped"
	case overrun != nil:
		return fmt.Sprintf("it stays within the few bytes by which %s is padded to the alignment that the kernel needs, so no page can end before it", prose.Code(f.Object.Symbol))
	case f.Kind == failure.OutOfBounds:
		return "only a buffer can be put against an unmapped page, and the driver places this object among others"
	case f.Kind == failure.DataRace, f.Kind == failure.Divergence, f.Kind == failure.BadMask:
		return "hardware does not check how threads synchronise, and the result depends on their timing"
	case f.Kind == failure.Uninitialized:
		return "hardware does not know which bytes have been written"
	case f.Kind == failure.Misaligned && b.api == driver.HIP:
		return "AMD's GPUs carry out a misaligned access"
	case slices.Contains([]failure.Kind{failure.NullPointer, failure.Misaligned, failure.Assert, failure.Trap, failure.Hang, failure.StackOverflow}, f.Kind):
		return compiled
	}
	return "hardware has no check for it"
}

// limitNotes warn of a stack or a heap whose size the case leaves open.
func limitNotes(l *launch.Launch, stackBytes uint64) (notes []string) {
	if stackBytes != 0 && l.StackBytes == 0 {
		notes = append(notes, fmt.Sprintf("The kernel may recurse and the case has no `stack_bytes`, so each thread got the largest stack that the driver grants, %d KiB. A program has %d KiB unless it asks for more.",
			stackBytes>>10, driver.DefaultStackBytes>>10))
	}
	if l.HeapBytes == 0 && l.Module.Reachable(l.Kernel)["malloc"] {
		notes = append(notes, fmt.Sprintf("The kernel calls `malloc` and the case has no `heap_bytes`, so the heap had the driver's default size, %d MiB.", driver.DefaultHeapBytes>>20))
	}
	return notes
}
