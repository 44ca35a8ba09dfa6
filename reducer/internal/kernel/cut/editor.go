package cut

import (
	"slices"
	"sync"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/candidate"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
)

// knowledge is what the run of the best candidate tells the passes. Its
// instructions are the best candidate's, and are never changed.
type knowledge struct {
	best       *candidate.Candidate
	trace      *trace.Trace
	instrs     []*ir.Instr // of the functions that ran
	last       lastEvents
	sites      map[ir.Origin]bool
	siteEvents []trace.ID
	faulty     failure.Object
	keptSlots  func() map[ir.Origin]bool
}

// lastEvents has each instruction's last completed execution, in the failing
// thread if that had one.
type lastEvents map[*ir.Instr]trace.ID

func know(best *candidate.Candidate) *knowledge {
	k := &knowledge{best: best, trace: best.Trace, sites: map[ir.Origin]bool{}}
	if best.Cause != nil {
		k.siteEvents, k.faulty = best.Cause.Sites(), best.Failure.Object
	}
	k.last, k.keptSlots = k.lastIn(k.trace.Threads), sync.OnceValue(k.slotsToKeep)
	for _, id := range k.siteEvents {
		k.sites[k.trace.Event(id).Instr.Origin] = true
	}
	delete(k.sites, 0)
	ran := map[*ir.Func]bool{}
	for _, e := range k.trace.Events() {
		ran[e.Instr.Block.Func] = true
	}
	for in := range best.Launch.Module.Instrs() {
		if ran[in.Block.Func] || k.isBlind() {
			k.instrs = append(k.instrs, in)
		}
	}
	return k
}

// isBlind reports whether there is no run to go by.
func (k *knowledge) isBlind() bool { return len(k.trace.Threads) == 0 }

func (k *knowledge) lastIn(threads []*trace.Thread) lastEvents {
	if len(k.siteEvents) > 0 {
		threads = append(slices.Clone(threads), k.trace.Event(k.siteEvents[0]).Thread)
	}
	last := lastEvents{}
	for _, thread := range threads {
		for _, id := range thread.Events {
			if e := k.trace.Event(id); e.Phase == emulator.Done {
				last[e.Instr] = id
			}
		}
	}
	return last
}

// isFixed reports whether an instruction must not be lost.
func (k *knowledge) isFixed(in *ir.Instr) bool {
	return k.sites[in.Origin] || k.best.Needed[in.Origin] || barrierOf(in) != nil
}

// barrierOf returns the barrier that a fence stands beside, or nil. An AMDGPU
// barrier orders no memory without its fences, though the emulator lets it.
func barrierOf(fence *ir.Instr) *ir.Instr {
	if fence.Op != ir.Fence {
		return nil
	}
	instrs, at := fence.Block.Instrs, fence.Index()
	for _, in := range instrs[max(at-1, 0):min(at+2, len(instrs))] {
		if gpu.EffectsOf(in).Barrier {
			return in
		}
	}
	return nil
}

// An editor changes a copy of the best candidate.
type editor struct {
	*knowledge
	*candidate.Candidate
	copies  map[*ir.Instr]*ir.Instr
	dropped []*ir.Instr
}

func (k *knowledge) apply(edits ...edit) *candidate.Candidate {
	e := &editor{knowledge: k, Candidate: k.best.Clone(), copies: map[*ir.Instr]*ir.Instr{}}
	copies := slices.Collect(e.Launch.Module.Instrs())
	for in := range k.best.Launch.Module.Instrs() {
		e.copies[in], copies = copies[0], copies[1:]
	}
	for _, edit := range edits {
		edit(e)
	}
	e.eraseDropped()
	e.cleanUp()
	return e.Candidate
}

// drop deletes one of the best candidate's instructions, and gives its users
// the value that it had, or zero.
func (e *editor) drop(old *ir.Instr, last lastEvents) {
	in := e.copies[old]
	if in.Used() {
		ir.ReplaceUses(in, e.observed(old, last, in))
	}
	e.dropped = append(e.dropped, in)
}

// eraseDropped erases in one go, which is linear in the size of a block.
func (e *editor) eraseDropped() {
	ir.Erase(e.dropped...)
	e.dropped = nil
}

// jump replaces one of the best candidate's terminators by a jump to one of its successors.
func (e *editor) jump(old *ir.Instr, to *ir.Block) {
	from := e.copies[old].Block
	loop := e.copies[old].Attachments.Get("llvm.loop")
	from.SetTerminator(ir.NewJump(from.Succs()[slices.Index(old.Block.Succs(), to)]))
	from.Terminator().Attachments = from.Terminator().Attachments.With("llvm.loop", loop)
}

// hadValueOf reports whether an instruction's last value was that of an event.
func (k *knowledge) hadValueOf(in *ir.Instr, event trace.ID) bool {
	id, ran := k.last[in]
	return ran && k.trace.Value(id) == k.trace.Value(event)
}
