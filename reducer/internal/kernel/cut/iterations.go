package cut

import (
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/candidate"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
)

// maxIterations bounds how many turns of one loop are tried.
const maxIterations = 16

// planIterations replaces a loop by one of its turns, whose phis become the
// values that they had then. It waits until one thread is left.
func planIterations(best *candidate.Candidate) plan {
	k := know(best)
	if len(k.trace.Threads) != 1 {
		return plan{}
	}
	turns := map[*ir.Instr][]trace.ID{}
	for id, e := range k.trace.Events() {
		if e.Instr.Op == ir.Phi && len(turns[e.Instr]) < maxIterations {
			turns[e.Instr] = append(turns[e.Instr], id)
		}
	}
	var edits []edit
	for _, first := range k.instrs {
		header := first.Block
		if first != header.Instrs[0] || len(turns[first]) < 2 {
			continue
		}
		dominators := ir.Dominators(header.Func)
		latches := slices.DeleteFunc(header.Preds(), func(pred *ir.Block) bool { return !dominators.Dominates(header, pred) })
		if len(latches) != 1 {
			continue
		}
		for turn := range turns[first] {
			edits = append(edits, func(e *editor) {
				for _, phi := range header.Phis() {
					e.drop(phi, lastEvents{phi: turns[phi][turn]})
				}
				e.eraseDropped()
				e.leaveLoop(latches[0], header)
			})
		}
	}
	return alternatives(k, edits)
}

func (e *editor) leaveLoop(latch, header *ir.Block) {
	exits := slices.DeleteFunc(latch.Succs(), func(b *ir.Block) bool { return b == header })
	if len(exits) > 0 {
		e.jump(latch.Terminator(), exits[0])
	} else {
		e.copies[latch.Terminator()].Block.SetTerminator(ir.NewReturn(latch.Func.Result))
	}
}
