package judge

import (
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/candidate"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
)

// An identity is a failure in terms of the original launch.
type identity struct {
	kind      failure.Kind
	signature string
	message   string
	object    failure.Object
	size      uint64 // of the object
	offset    int64
	parties   [2]party
}

type party struct {
	instr ir.Origin
	place trace.Place
}

func identityOf(c *candidate.Candidate, f *failure.Failure) identity {
	id := identity{kind: f.Kind, signature: f.Signature(), message: f.Message, object: f.Object, size: f.ObjectSize, offset: f.Offset}
	for i, side := range []*failure.Failure{f, f.Other} {
		if side == nil {
			continue
		}
		id.parties[i].place = c.Original(trace.PlaceOf(side))
		// A hang has no one instruction. Its signature has the loop's line.
		if side.Instr != nil && f.Kind != failure.Hang {
			id.parties[i].instr = side.Instr.Origin
		}
	}
	if f.Kind == failure.Poison && f.Cause != nil {
		id.parties[1].instr = f.Cause.Instr.Origin
	}
	return id
}

// asFinding drops what may change in a failure that is not the one to keep.
// Of all the threads that race at two instructions, the emulator names one pair.
func (id identity) asFinding() identity {
	id.signature, id.size = "", 0
	if id.kind == failure.DataRace || id.kind == failure.Divergence {
		a, b := id.parties[0].instr, id.parties[1].instr
		id.offset, id.parties = 0, [2]party{{instr: min(a, b)}, {instr: max(a, b)}}
	}
	return id
}

// turnsOf counts, for each side of a race or divergence, how often its thread
// had executed the instruction before. A deleted barrier can make the same two
// instructions race, but in other iterations.
func turnsOf(e *candidate.Evidence) (turns [2]int) {
	if kind := e.Failure.Kind; kind != failure.DataRace && kind != failure.Divergence {
		return turns
	}
	t := e.Cause.Trace
	for i, side := range []trace.ID{e.Cause.Site, e.Cause.Other} {
		event := t.Event(side)
		for _, id := range event.Thread.Events {
			if id < side && event.Instr.Op != ir.Ret && t.Event(id).Instr.Origin == event.Instr.Origin {
				turns[i]++
			}
		}
	}
	return turns
}

// lastWrite returns a wrong result as the failure of the store that a trace has for it, or nil.
func lastWrite(t *trace.Trace, wrong *failure.Failure) *failure.Failure {
	for id := trace.ID(t.Len() - 1); id >= 0; id-- {
		if e := t.Event(id); trace.Covers(t.Access(id).Writes, wrong.Object, uint64(wrong.Offset)) {
			f := new(*wrong)
			f.Block, f.Thread = e.Thread.Here.Block, e.Thread.Here.Thread
			f.Locate(e.Instr, nil)
			return f
		}
	}
	return nil
}
