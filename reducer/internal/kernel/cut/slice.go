package cut

import (
	"sync"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/candidate"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
)

// planSlices cuts by knowledge: in one step, down to the threads and the code
// that the failure depends on. The two go together, since the other threads
// would take paths that are cut. Bolder alternatives come first.
func planSlices(best *candidate.Candidate) plan {
	k := know(best)
	var edits []edit
	if best.Launch.Grid.Count() > 1 {
		var blocks []launch.Dim
		for _, thread := range best.Cause.Threads() {
			blocks = append(blocks, thread.Here.Block)
		}
		edits = append(edits, func(e *editor) { e.keepBlocks(latticeThrough(blocks)) })
	}
	if parties := k.threadsOf(k.siteEvents); best.Needed == nil {
		for _, group := range k.groupsAround(parties) {
			edits = append(edits, k.sliceEdit(group, k.siteInstrs))
		}
	}
	for _, group := range k.groupsAround(best.Cause.Threads()) {
		closure := func() map[*ir.Instr]bool { return best.Cause.Closure(group.set()) }
		edits = append(edits, k.sliceEdit(group, best.Cause.Instrs), k.sliceEdit(group, closure), k.sliceEdit(group, nil))
	}
	return alternatives(k, edits)
}

func (k *knowledge) threadsOf(events []trace.ID) []*trace.Thread {
	var threads []*trace.Thread
	for _, id := range events {
		threads = append(threads, k.trace.Event(id).Thread)
	}
	return threads
}

// siteInstrs returns the failing instructions and the calls that lead to them.
func (k *knowledge) siteInstrs() map[*ir.Instr]bool {
	instrs := map[*ir.Instr]bool{}
	for _, site := range k.siteEvents {
		instrs[k.trace.Event(site).Instr] = true
		for id := site; id.IsEvent(); id = k.trace.Event(id).Control {
			if in := k.trace.Event(id).Instr; in.Op == ir.Call {
				instrs[in] = true
			}
		}
	}
	return instrs
}

// sliceEdit keeps a group of threads, and the instructions that pick returns.
// If pick is nil, it keeps all that those threads executed.
func (k *knowledge) sliceEdit(group *threadGroup, pick func() map[*ir.Instr]bool) edit {
	lastEvents := sync.OnceValue(func() lastEvents { return k.lastIn(group.threads) })
	return func(e *editor) {
		var keep map[*ir.Instr]bool
		if pick != nil {
			keep = pick()
		} else {
			keep = k.executedBy(group.threads)
		}
		for _, id := range k.siteEvents {
			keep[k.trace.Event(id).Instr] = true
		}
		e.cut(keep, lastEvents())
		e.keepThreads(group.selection)
	}
}

func (k *knowledge) executedBy(threads []*trace.Thread) map[*ir.Instr]bool {
	executed := map[*ir.Instr]bool{}
	for _, thread := range threads {
		for _, id := range thread.Events {
			executed[k.trace.Event(id).Instr] = true
		}
	}
	return executed
}

// cut deletes all but the given instructions. A branch that goes becomes a jump
// to where it last led: the last exits of a walk form a tree, so loops end.
func (e *editor) cut(keep map[*ir.Instr]bool, last lastEvents) {
	for _, old := range e.instrs {
		if !keep[old] && !keep[barrierOf(old)] && !old.IsTerminator() && old.Op != ir.Alloca {
			e.drop(old, last)
		}
	}
	e.eraseDropped()
	for _, old := range e.instrs {
		if keep[old] || !old.IsTerminator() {
			continue
		}
		block := e.copies[old].Block
		switch id, ran := last[old]; {
		case ran && trace.IsDecision(old):
			e.jump(old, e.trace.Taken(id))
		case ran, old.Op == ir.Unreachable && len(block.Instrs) > 1:
		default:
			block.SetTerminator(ir.NewReturn(block.Func.Result))
		}
	}
}
