package vm

import (
	"context"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// longRun is the number of steps, over all blocks, that takes several seconds.
const longRun = 1 << 26

// tryEdges runs the corners of a long launch out of turn, which a GPU may do too.
// Offsets that wrap and masks that are missing show there, and perhaps only there.
func (r *runner) tryEdges(ctx context.Context, o *outcome) {
	whole := r.blocks == r.launch.Grid.Count() && r.opts.Observer == nil && r.opts.Accesses == nil && r.launch.Schedule == 0
	if !whole || r.triedEdges || r.blocks < 64 || o.steps*r.blocks < longRun {
		return
	}
	r.triedEdges = true
	for _, block := range corners(r.launch.Grid) {
		c, err := r.rerun(ctx, block, false)
		if err != nil {
			return
		}
		c.machine.opts.MaxSteps = min(r.opts.MaxSteps, 16*o.steps) // it may wait for an earlier block
		if c.runBlock(ctx, block) == nil && len(c.findings) > 0 && needsNoOtherBlock(c.findings[0].Kind) {
			o.stoppedAt, o.failures, o.outOfTurn = block, c.failures(), true
			return
		}
	}
}

func needsNoOtherBlock(kind failure.Kind) bool {
	return kind == failure.OutOfBounds || kind == failure.Misaligned || kind == failure.Assert
}

// corners returns the blocks at the corners of a grid, but for the first.
func corners(grid launch.Dim) (blocks []uint64) {
	for corner := range uint32(8) {
		var at launch.Dim
		for axis, n := range grid {
			at[axis] = (n - 1) * (corner >> axis & 1)
		}
		blocks = append(blocks, grid.Index(at))
	}
	slices.Sort(blocks)
	return slices.Compact(blocks)[1:]
}
