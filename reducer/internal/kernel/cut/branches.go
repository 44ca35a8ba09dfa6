package cut

import (
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/candidate"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
)

// planBranches turns branches into jumps, which removes blocks and loops. It
// tries the way that each last went before the others.
func planBranches(best *candidate.Candidate) plan {
	k := know(best)
	var likely, others []edit
	for _, in := range k.instrs {
		id, ran := k.last[in]
		if !ran && !k.isBlind() || !trace.IsDecision(in) || k.isFixed(in) {
			continue
		}
		seen := map[*ir.Block]bool{}
		for _, to := range in.Block.Succs() {
			jump := func(e *editor) {
				if e.copies[in].Block != nil { // else the same chunk has chosen another way
					e.jump(in, to)
				}
			}
			switch {
			case seen[to]:
			case ran && to == k.trace.Taken(id):
				likely = append(likely, jump)
			default:
				others = append(others, jump)
			}
			seen[to] = true
		}
	}
	return combine(k, append(likely, others...))
}
