package vm

import (
	"math/bits"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// An Observer follows chosen threads through a run, one IR instruction at a time.
type Observer interface {
	// Follows reports whether a thread's steps are wanted.
	Follows(block, thread launch.Dim) bool
	// Step may not keep its argument, or the slices in it. An error ends the run, which returns it.
	Step(*Step) error
}

// A Phase says which part of an instruction a Step reports.
type Phase uint8

// The phases.
const (
	Done     Phase = iota // the instruction has run; a branch or ret is about to
	Entering              // a call is about to enter a function of the module
	Copied                // that function has copied a byval argument
	Failed                // the thread ends here, or is stuck here for ever
)

// A Step is one thread's execution of one instruction.
type Step struct {
	Instr         *ir.Instr
	Phase         Phase
	Block         launch.Dim
	Interval      uint32 // how many barriers the block has completed
	Thread        int    // its index in the block
	Value         Value  // the result; or the value stored, or branched on
	Reads, Writes []Span // in order, with pieces that follow on each other joined
	Peers         []int  // other threads whose operands went into the result
}

// A Value is what an instruction computed, in a form that does not depend on
// where objects were placed.
type Value struct {
	Bits   uint64         // a scalar; an offset into Object; or a hash of a vector or struct
	Object failure.Object // that a pointer was derived from
	Opaque bool           // Bits is a hash or an address, or is not wholly defined
}

// A Span is a range of bytes in an object.
type Span struct {
	Object       failure.Object
	Instance     uint64 // tells the stack slots of recursive calls apart
	Offset, Size uint64
}

// observation is a warp's state for an Observer.
type observation struct {
	followed LaneMask
	pending  []Step // by lane: what the current instruction has touched so far
}

// A probe is the op that reports a Step. Only an observed run has any.
type probe struct {
	phase Phase
	parts []part
	regs  []Reg
}

// observe emits a probe that reports v, which may be nil.
func (b *Builder) observe(phase Phase, v ir.Value) {
	if b.machine.opts.Observer == nil {
		return
	}
	if b.Instr.Op == ir.Store && v == ir.Value(b.Instr) {
		v = b.Instr.Operand(0)
	}
	p := &probe{phase: phase}
	if v != nil {
		p.parts, p.regs = b.machine.shapeOf(v.Type()).parts, b.Value(v)
	}
	b.emit(Op{exec: execProbe, probe: p})
}

func (w *warp) startObserving() {
	w.followed = 0
	if w.core.machine.opts.Observer == nil {
		return
	}
	w.pending = make([]Step, w.size)
	for lane := range uint8(w.size) {
		if w.core.machine.opts.Observer.Follows(w.core.block, w.thread(lane)) {
			w.followed |= 1 << lane
		}
	}
}

func (w *warp) observeAccess(lane uint8, kind failure.Access, obj *object, offset, size uint64) {
	if w.followed.Has(lane) {
		w.pending[lane].note(kind, Span{obj.Object, obj.id, offset, size})
	}
}

func (s *Step) note(kind failure.Access, span Span) {
	switch {
	case span.Size == 0:
	case kind == failure.Read:
		s.Reads = joined(s.Reads, span)
	default:
		s.Writes = joined(s.Writes, span)
	}
}

// joined appends a span, or extends the last if the new one begins in it or at its end.
func joined(spans []Span, next Span) []Span {
	if len(spans) > 0 {
		if last := &spans[len(spans)-1]; last.Instance == next.Instance && next.Offset-last.Offset <= last.Size {
			last.Size = max(last.Size, next.Offset-last.Offset+next.Size)
			return spans
		}
	}
	return append(spans, next)
}

func (w *warp) observePeers(lane uint8, peers LaneMask) {
	if w.followed.Has(lane) {
		for peers &^= 1 << lane; peers != 0; peers &= peers - 1 {
			w.pending[lane].Peers = append(w.pending[lane].Peers, w.first+int(peers.First()))
		}
	}
}

func (w *warp) observeFailure(lane uint8, in *ir.Instr) {
	if w.followed.Has(lane) {
		w.report(lane, in, Failed, Value{})
	}
}

func (w *warp) report(lane uint8, in *ir.Instr, phase Phase, v Value) {
	step := &w.pending[lane]
	step.Instr, step.Phase, step.Thread, step.Value = in, phase, w.first+int(lane), v
	step.Block, step.Interval = w.core.block, w.core.interval
	if err := w.core.machine.opts.Observer.Step(step); err != nil {
		w.core.aborted = err
		GiveUp("%v", err)
	}
	*step = Step{Reads: step.Reads[:0], Writes: step.Writes[:0]}
}

func execProbe(w *warp, o *Op) {
	w.fuel++ // so that observing changes neither the schedule nor the count of steps
	for m := w.mask & w.followed; m != 0; m &= m - 1 {
		w.report(m.First(), o.in, o.probe.phase, w.valueOf(o.probe, m.First()))
	}
}

func (w *warp) valueOf(p *probe, lane uint8) Value {
	var v Value
	for i, part := range p.parts {
		r := p.regs[part.word]
		scalar := Value{Bits: w.reg(r)[lane]}
		if part.pointer {
			obj := w.core.objects[w.reg(p.regs[part.word+1])[lane]]
			if obj == nil { // it may have been an integer
				obj = w.core.machine.flatAt(scalar.Bits)
			}
			if obj != nil {
				scalar = Value{Bits: scalar.Bits - obj.base, Object: obj.Object}
			}
		} else if block := w.core.heapBlockAt(scalar.Bits); block != nil { // whose address depends on what other threads allocate
			scalar = Value{Bits: mix(uint64(block.Origin), scalar.Bits-block.base), Opaque: true}
		} else if scalar.Bits >= firstFreeAddress {
			scalar.Opaque = w.core.machine.flatAt(scalar.Bits) != nil
		}
		s := w.frame.shadow(r, lane)
		if undefined := s.bits & arith.LowBits(part.bits); undefined != 0 && !s.source.isOverflow() {
			scalar = Value{Bits: mix(scalar.Bits&^undefined, undefined), Opaque: true}
		}
		if i > 0 {
			scalar = Value{Bits: mix(v.Bits, scalar.Bits), Opaque: true}
		}
		v = scalar
	}
	return v
}

func mix(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a^0x9e3779b97f4a7c15, b^0xd6e8feb86659fd93)
	return hi ^ lo
}
