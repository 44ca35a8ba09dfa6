package vm

import (
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
)

// An asynchronous copy to shared memory reads its source at once and leaves its
// target undefined. The bytes land only when something waits for them, so a
// missing wait reads what nothing has written.

// A Piece is a run of bytes that such a copy moves. Those beyond Valid become zeros.
type Piece struct {
	To, From    Pointer
	Size, Valid uint64
	Align       uint64
}

// A Pointer is an address and its provenance, which may be 0.
type Pointer struct{ Address, Provenance uint64 }

// Pointer returns the thread's lane of a pointer.
func (t Thread) Pointer(regs []Reg) Pointer { return Pointer{t.Value(regs[0]), t.Value(regs[1])} }

// An inFlight is a piece that has been read and has not landed.
type inFlight struct {
	op     *Op
	to     *object
	offset uint64
	words  []cell // of four bytes
	group  uint64 // how many its thread had committed before
}

// asyncCopies is a warp's part of the copies, by lane.
type asyncCopies struct {
	inFlight  [][]inFlight
	committed []uint64
}

// A signal is copies that end with an update of a word in shared memory.
type signal struct {
	copies []inFlight
	update func(old uint64) uint64
}

func (w *warp) startCopies() {
	w.inFlight, w.committed = w.inFlight[:0], w.committed[:0]
}

func (w *warp) copiesOf(lane uint8) *[]inFlight {
	if len(w.inFlight) == 0 {
		w.inFlight, w.committed = resized(w.inFlight, w.size), resized(w.committed, w.size)
	}
	return &w.inFlight[lane]
}

// CopyLater emits such a copy. Pieces may read only the operands, which must be defined.
// A piece that goes to global memory lands at once.
func (b *Builder) CopyLater(operands []Reg, pieces func(Thread) []Piece) {
	b.emit(Op{access: &access{size: WidestAccess, deferred: true}, exec: func(w *warp, o *Op) {
		for _, lane := range w.lanes {
			if slices.ContainsFunc(operands, func(r Reg) bool { return !w.requireDefined(lane, o, r) }) {
				continue
			}
			for _, p := range pieces(Thread{lane, w}) {
				if !w.issue(o, lane, p) {
					break
				}
			}
		}
	}})
}

func (w *warp) issue(o *Op, lane uint8, p Piece) bool {
	words := make([]cell, (p.Size+3)/4)
	if p.Valid > 0 {
		from, offset := w.checkAt(o, lane, p.From, shadow{}, &access{kind: failure.Read, size: p.Valid, align: p.Align})
		if from == nil {
			return false
		}
		for at := uint64(0); at < p.Valid; at += 4 {
			words[at/4] = from.read(offset+at, min(4, p.Valid-at))
		}
	}
	to, offset := w.checkAt(o, lane, p.To, shadow{}, &access{kind: failure.Write, size: p.Size, align: p.Align})
	switch {
	case to == nil:
		return false
	case to.Storage == failure.Shared:
		to.forget(offset, p.Size)
		copies := w.copiesOf(lane)
		*copies = append(*copies, inFlight{o, to, offset, words, w.committed[lane]})
	default:
		for at := uint64(0); at < p.Size; at += 4 {
			w.core.write(to, offset+at, min(4, p.Size-at), words[at/4])
		}
	}
	return true
}

// observeCopy makes a trace lead from the bytes, through each step on their way, to the copy.
func (w *warp) observeCopy(lane uint8, c inFlight) {
	w.observeAccess(lane, failure.Read, c.to, c.offset, 4*uint64(len(c.words)))
	w.observeAccess(lane, failure.Write, c.to, c.offset, 4*uint64(len(c.words)))
}

func (w *warp) land(lane uint8, copies []inFlight) {
	for _, c := range copies {
		w.observeCopy(lane, c)
		w.track(c.op, lane, c.to, c.offset, &access{kind: failure.Write, size: 4 * uint64(len(c.words))})
		w.core.noteWrite(c.to)
		for i, word := range c.words {
			w.core.write(c.to, c.offset+4*uint64(i), 4, word)
		}
	}
}

// CommitCopies emits the end of a thread's group of copies.
func (b *Builder) CommitCopies() {
	b.emit(Op{exec: func(w *warp, _ *Op) {
		for _, lane := range w.lanes {
			for _, c := range *w.copiesOf(lane) {
				if c.group == w.committed[lane] {
					w.observeCopy(lane, c)
				}
			}
			w.committed[lane]++
		}
	}})
}

// AwaitCopies emits a wait for all of a thread's groups but the latest few.
func (b *Builder) AwaitCopies(latest uint64) {
	b.emit(Op{exec: func(w *warp, _ *Op) {
		for _, lane := range w.lanes {
			copies, due := w.copiesOf(lane), 0
			for due < len(*copies) && w.committed[lane]-(*copies)[due].group > latest {
				due++
			}
			w.land(lane, (*copies)[:due])
			*copies = slices.Delete(*copies, 0, due)
		}
	}})
}

// SignalCopies hands copies over to a word, which is updated when they land: those
// that issue emits, or if that is nil all that the thread has in flight.
func (b *Builder) SignalCopies(word []Reg, issue func(), update func(old, bytes uint64) uint64) {
	var earlier Reg
	if issue != nil {
		earlier = b.PerThread(func(t Thread) uint64 { return uint64(len(*t.warp.copiesOf(t.Lane))) })[0]
		issue()
	}
	b.emit(Op{a: word[0], b: word[1], access: &access{kind: failure.Write, size: 8, align: 8, polls: true, releases: BlockScope}, exec: func(w *warp, o *Op) {
		for _, lane := range w.lanes {
			obj, offset := w.check(o, lane, o.a, o.b, o.access)
			if obj == nil {
				continue
			}
			copies, first := w.copiesOf(lane), w.reg(earlier)[lane]
			var bytes uint64
			for _, c := range (*copies)[first:] {
				bytes += 4 * uint64(len(c.words))
			}
			if w.core.signals == nil {
				w.core.signals = map[uint64][]signal{}
			}
			s := signal{slices.Clone((*copies)[first:]), func(old uint64) uint64 { return update(old, bytes) }}
			w.core.signals[obj.base+offset], *copies = append(w.core.signals[obj.base+offset], s), (*copies)[:first]
			w.core.digest++ // those who poll the word have a reason to look again
			w.core.updates++
		}
	}})
}

// LandSignalled lets the copies land that were handed over to a word.
func (b *Builder) LandSignalled(word []Reg) {
	poll := &access{kind: failure.Read, size: 8, align: 8, polls: true}
	b.emit(Op{a: word[0], b: word[1], access: &access{kind: failure.Write, size: 8, align: 8, polls: true, releases: BlockScope}, exec: func(w *warp, o *Op) {
		for _, lane := range w.lanes {
			address := w.reg(o.a)[lane]
			for _, s := range w.core.signals[address] {
				obj, offset := w.check(o, lane, o.a, o.b, poll)
				if obj == nil {
					break
				}
				w.land(lane, s.copies)
				w.check(o, lane, o.a, o.b, o.access)
				state := obj.read(offset, 8)
				state.bits = s.update(state.bits)
				w.core.write(obj, offset, 8, state)
				w.core.updates++
			}
			delete(w.core.signals, address)
		}
	}})
}

// Until emits a wait for a condition that only another thread's atomic update can make true.
func (b *Builder) Until(condition func() Reg) {
	b.emit(Op{exec: func(*warp, *Op) {}}) // the op that a waiting strand is said to be at
	start := len(b.fn.code)
	b.emit(Op{a: condition(), exec: func(w *warp, o *Op) {
		w.retireUndecided(o)
		var waiting LaneMask
		for _, lane := range w.lanes {
			waiting |= LaneMask(w.reg(o.a)[lane]^1) << lane
		}
		if waiting != 0 {
			if !w.has(polling) {
				w.updatesSeen = w.core.updates
			}
			w.add(strand{frame: w.frame, pc: start, mask: waiting, wait: polling})
			w.setMask(w.mask &^ waiting)
		}
	}})
}

func (w *warp) wakePolling() (woken bool) {
	for i, s := range w.strands {
		if s.wait == polling && w.updatesSeen != w.core.updates {
			w.strands[i].wait, woken = runnable, true
		}
	}
	return woken
}
