package vm

import (
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
)

// A loop is endless once a thread is back at its header in a state that it has
// been in before. States are compared as in Brent's cycle detection, in two ways:
//
//   - only the values that steer the loop, provided that no object has been both
//     written and consulted meanwhile. Counters and sums may go on growing.
//   - everything that the loop stores, and all memory that has been consulted.
//
// Such a thread is parked until memory changes, which is also how a thread that
// waits for a lock makes way for its holder.

// An era is the time from one snapshot of a loop to the next, in any warp.
type era uint64

// unwatchedTrips is how often a loop goes round before it is looked at, unless it polls.
const unwatchedTrips = 16

// A loopWatch is a frame's snapshot of one of its loops.
type loopWatch struct {
	trips, nextSnapshot uint64
	lanes               LaneMask // that are in the snapshot
	since               era
	barriers, exchanges uint64
	control             []uint64 // width words for each carried value

	probed  LaneMask // whose control has repeated, and which have an entry in effects
	effects []effectState
}

type effectState struct{ thread, memory, changes uint64 }

// A stall is the proof that some lanes loop, and says what would void it.
type stall struct {
	loop    *loop
	frame   *frame
	since   era
	byState bool   // the second way
	digest  uint64 // for that
	shaky   bool   // memory changed and changed back, perhaps by another thread's doing
}

// trip takes lanes round a back edge. It parks those that are stuck, and returns the rest.
func (w *warp) trip(e *edge, lanes LaneMask) LaneMask {
	watch := &w.frame.loops[e.loop.index]
	watch.trips++
	if watch.trips < unwatchedTrips && !w.polled {
		return lanes
	}
	if e.loop.control == nil {
		e.loop.control, e.loop.effects = e.loop.slice(false), e.loop.slice(true)
	}
	if same := w.sameControl(e.loop.control, watch, lanes&watch.lanes); same != 0 && w.core.clockedAt < watch.since {
		lanes &^= w.stallRepeating(e, watch, same)
	}
	if watch.trips >= watch.nextSnapshot {
		w.snapshot(e.loop.control, watch, lanes)
	}
	return lanes
}

func (watch *loopWatch) reset() { watch.trips, watch.nextSnapshot, watch.lanes = 0, 0, 0 }

func (f *frame) scalarIn(slot int, lane uint8) uint64 {
	if obj := f.slots[slot]; obj != nil {
		return obj.read(uint64(lane)*obj.stride, obj.size).bits
	}
	return 0
}

func (w *warp) snapshot(values *carried, watch *loopWatch, lanes LaneMask) {
	w.core.era++
	watch.nextSnapshot, watch.lanes, watch.probed = 2*watch.trips, lanes, 0
	watch.since, watch.barriers, watch.exchanges = w.core.era, w.arrivals, w.exchanges
	watch.control = watch.control[:0]
	for _, r := range values.regs {
		watch.control = append(watch.control, w.reg(r)...)
	}
	for _, slot := range values.slots {
		for lane := range uint8(w.core.machine.width) {
			watch.control = append(watch.control, w.frame.scalarIn(slot, lane))
		}
	}
}

// sameControl returns those of the lanes whose values are as in the snapshot.
func (w *warp) sameControl(values *carried, watch *loopWatch, lanes LaneMask) LaneMask {
	for i := 0; lanes != 0 && i < len(values.regs); i++ {
		lanes &= w.sameLanes(watch.control[i*w.core.machine.width:], w.reg(values.regs[i]))
	}
	for i := 0; lanes != 0 && i < len(values.slots); i++ {
		then := watch.control[(len(values.regs)+i)*w.core.machine.width:]
		for m := lanes; m != 0; m &= m - 1 {
			if lane := m.First(); w.frame.scalarIn(values.slots[i], lane) != then[lane] {
				lanes &^= 1 << lane
			}
		}
	}
	return lanes
}

// stallRepeating is given lanes whose control has repeated, and returns those that it parks.
func (w *warp) stallRepeating(e *edge, watch *loopWatch, lanes LaneMask) LaneMask {
	proof := stall{loop: e.loop, frame: w.frame, since: watch.since}
	if w.core.feedbackAt >= watch.since {
		proof.byState, proof.digest = true, w.core.digest
		lanes, proof.shaky = w.sameEffects(e.loop.effects, watch, lanes)
	}
	// Lanes that exchange values repeat only together.
	if lanes == 0 || w.exchanges != watch.exchanges && (lanes != watch.lanes || w.exchangedApartAt >= watch.since) {
		return 0
	}
	if w.arrivals != watch.barriers { // then so do the warps, which is settled at the barrier
		w.repeating, w.cycle = w.repeating|lanes, new(proof)
		return 0
	}
	w.strands = append(w.strands, strand{frame: w.frame, pc: e.pc, mask: lanes, wait: stuck, stall: new(proof)})
	return lanes
}

// sameEffects returns the lanes whose whole state is as it was when their control first repeated.
func (w *warp) sameEffects(values *carried, watch *loopWatch, lanes LaneMask) (same LaneMask, shaky bool) {
	if watch.effects == nil {
		watch.effects = make([]effectState, w.core.machine.width)
	}
	for m := lanes; m != 0; m &= m - 1 {
		lane := m.First()
		if then := &watch.effects[lane]; !watch.probed.Has(lane) {
			*then = effectState{w.threadDigest(values, lane), w.core.digest, w.core.changes}
		} else if then.memory == w.core.digest && then.thread == w.threadDigest(values, lane) {
			same, shaky = same|1<<lane, shaky || then.changes != w.core.changes
		}
	}
	watch.probed |= lanes
	return same, shaky
}

// threadDigest hashes a lane's carried values and the parts of its stack that steer it.
func (w *warp) threadDigest(values *carried, lane uint8) (digest uint64) {
	for _, r := range values.regs {
		digest = mix(digest, w.reg(r)[lane])
	}
	for _, slot := range values.slots {
		digest = mix(digest, w.frame.scalarIn(slot, lane))
	}
	for f := w.frame; f != nil; f = f.caller {
		for _, obj := range f.slots {
			if obj == nil || obj.scalar || !obj.live.Has(lane) {
				continue
			}
			for at := uint64(0); at < obj.size; at += 4 {
				if obj.consultedWords&wordBits(at, 4) != 0 {
					digest = mix(digest, obj.read(uint64(lane)*obj.stride+at, 4).bits)
				}
			}
			w.core.steps += obj.stride / 256
		}
	}
	return digest
}

// wakeStuck resumes the stuck strands that wake selects, and reports whether there were any.
func (w *warp) wakeStuck(wake func(*stall) bool) (woken bool) {
	for i, s := range w.strands {
		if s.wait == stuck && wake(s.stall) {
			s.frame.loops[s.stall.loop.index].reset()
			w.strands[i].wait, w.strands[i].stall, woken = runnable, nil, true
		}
	}
	return woken
}

// outdated reports whether memory has changed in a way that may end a stall.
func (c *core) outdated(s *stall) bool {
	if s.byState {
		return s.digest != c.digest
	}
	return c.feedbackAt >= s.since
}

// retryShaky runs when nothing else can. Lanes that lost a lock to threads which
// have since moved on get another try, until the block stands as it stood before.
func (c *core) retryShaky() (woken bool) {
	state := c.digest + 1
	for _, w := range c.warps {
		for _, s := range w.strands {
			for m := s.mask; m != 0; m &= m - 1 {
				state += mix(uint64(w.first)+uint64(m.First()), uint64(s.frame.fn.index)<<32|uint64(s.pc))
			}
		}
	}
	if state == c.lastStandstill {
		return false
	}
	c.lastStandstill = state
	for _, w := range c.warps {
		woken = w.wakeStuck(func(s *stall) bool { return s.shaky }) || woken
	}
	return woken
}

// allRepeat reports whether every thread has come round to an earlier state
// since the last barrier.
func (c *core) allRepeat() bool {
	return !slices.ContainsFunc(c.warps, func(w *warp) bool {
		return w.live&^w.repeating != 0 || w.live != 0 && !w.cycle.byState && c.outdated(w.cycle)
	})
}

// Memory is consulted by a read that may steer the thread.

// progress is a core's summary of what has happened to memory.
type progress struct {
	era        era
	feedbackAt era    // the latest since which some object was both written and consulted
	clockedAt  era    // when a thread last read a clock
	blockEra   era    // the last before this block
	digest     uint64 // of the shared and global objects that steer the block
	changes    uint64 // to them
}

func (c *core) noteAccess(obj *object, a *access) {
	if obj.scalar {
		return
	}
	obj.wasRead, obj.wasWritten = obj.wasRead || a.kind == failure.Read || a.updates, obj.wasWritten || a.kind == failure.Write
	if a.floats != nil {
		obj.floats = a.floats
	}
	if a.awaits() {
		obj.polledAt = c.era
	}
	if a.class() == plainWrite || a.class() == syncWrite && !a.updates {
		c.noteWrite(obj)
	} else if !a.idle {
		if obj.stride == 0 && !c.digests(obj) && c.era > c.blockEra {
			c.digest++ // for the changes that it has left out so far
		}
		obj.consultedAt = c.era
		c.feedbackAt = max(c.feedbackAt, obj.writtenAt)
	}
}

// digests reports whether changes to an object count: they do once it has been
// consulted since the block's first snapshot.
func (c *core) digests(obj *object) bool { return obj.stride == 0 && obj.consultedAt > c.blockEra }

// consultsSlot reports whether an access may steer the thread by part of a stack slot.
func (a *access) consultsSlot(obj *object) bool {
	return obj.stride != 0 && !obj.scalar && !a.idle && (a.kind == failure.Read || a.updates)
}

// wordBits has a bit for each four bytes of a range. The last stands for all the rest.
func wordBits(offset, size uint64) uint64 {
	first, last := min(offset/4, 63), min((offset+size-1)/4, 63)
	return 2<<last - 1<<first
}

func (c *core) noteWrite(obj *object) {
	obj.writtenAt = c.era
	c.feedbackAt = max(c.feedbackAt, obj.consultedAt)
}

func (c *core) noteChange(address, old, next uint64) {
	if old != next {
		c.digest += mix(address, next) - mix(address, old)
		c.changes++
	}
}

// clocks are words in the names of the builtins, and in the assembly, whose result changes with time.
var clocks = []string{"clock", "timer", "memtime", "realtime", "counter", "malloc"}

// noteClock emits a note that the thread reads a clock, if what it calls is one.
func (b *Builder) noteClock(callee string) {
	if slices.ContainsFunc(clocks, func(word string) bool { return strings.Contains(callee, word) }) {
		b.emit(Op{exec: func(w *warp, _ *Op) { w.core.clockedAt = w.core.era }})
	}
}
