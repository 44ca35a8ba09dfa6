package vm

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/simd"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// A LaneMask has a bit for each lane of a warp.
type LaneMask uint64

const (
	maxLanes          = 64
	allLanes LaneMask = math.MaxUint64

	// quantum is how many ops a warp runs before the next has its turn.
	quantum = 4096
)

// Has reports whether a lane is in the mask.
func (m LaneMask) Has(lane uint8) bool { return m>>lane&1 != 0 }

// First returns the lowest lane.
func (m LaneMask) First() uint8 { return uint8(bits.TrailingZeros64(uint64(m))) }

// A strand is a set of lanes at one place in one call.
type strand struct {
	frame *frame
	pc    int
	mask  LaneMask
	wait  waitReason
	stall *stall // if it is stuck
}

type waitReason uint8

const (
	runnable   waitReason = iota
	atBarrier             // the op before pc, as for atExchange
	atExchange            // for other lanes of the warp to reach a shuffle or vote
	atGrid                // for the other blocks
	spinning              // so that the lanes it may be waiting for get a turn
	polling               // for another thread's atomic update; see Until
	stuck                 // in a loop that cannot end unless memory changes
)

// A warp runs one strand at a time.
type warp struct {
	core        *core
	first, size int      // of its threads, within the block
	live        LaneMask // the threads that have not ended
	strands     []strand // all but the running one

	strand         // the running one, or none if its mask is 0
	lanes  []uint8 // mask as a list
	op     *Op
	rival  int // the lowest pc of another runnable strand in this frame

	fuel         int      // ops left in this turn
	failed       LaneMask // in the current op
	polled       bool     // in this turn it has read as a waiting thread would
	pollingTurns int
	overtaking   bool // its lanes may pass those that are stuck
	counted      bool // at the barrier that it waits at

	liveAtBarrier    LaneMask // at the last one, if suspects are looked for
	arrivals         uint64   // at barriers
	exchanges        uint64
	exchangedApartAt era      // when lanes last exchanged from different strands
	repeating        LaneMask // since the last barrier, these have come round to an earlier state
	cycle            *stall   // in this loop

	threadIDs   *[3][maxLanes]uint64 // by axis and lane
	laneBuffer  [maxLanes]uint8
	updatesSeen uint64 // when its first strand began polling
	recent      recentLoads
	asyncCopies
	observation
	warpOrdering
}

func (w *warp) reg(r Reg) []uint64 { return w.frame.reg(r) }

func (w *warp) thread(lane uint8) launch.Dim {
	return w.core.machine.launch.Block.At(uint64(w.first) + uint64(lane))
}

// start puts every thread at the kernel's entry.
func (w *warp) start() {
	w.live, w.op = allLanes>>(maxLanes-w.size), nil
	w.failed, w.pollingTurns, w.counted, w.repeating = 0, 0, false, 0
	w.liveAtBarrier, w.recent.count = 0, 0
	f := w.core.newFrame(w.core.machine.kernel, nil, w.live)
	for i := 0; i < len(f.fn.params) && !f.hasKernelArgs; i++ {
		for j, r := range f.fn.params[i] {
			f.fill(r, w.core.machine.args[i][j])
		}
	}
	f.hasKernelArgs = true
	w.strands = append(w.strands[:0], strand{frame: f, mask: w.live})
	w.startCopies()
	w.startObserving()
}

// turn runs the warp for a quantum, and reports whether it could run at all. A
// turn ends only at a branch or call, so an observer sees steps in their order.
func (w *warp) turn() bool {
	w.fuel, w.polled = quantum, false
	w.core.simd.Threads, w.core.simd.Block = w.threadIDs, w.core.block
	ran := false
	for w.fuel > 0 && w.schedule() {
		ran = true
		code := w.frame.fn.code
		for w.mask != 0 {
			if code[w.pc].simd != simd.Stop {
				w.core.simd.Horizon = min(w.rival, w.pc+w.fuel)
				done := w.burst(&w.frame.fn.vectorised[w.pc], w.mask)
				w.pc, w.fuel = w.pc+done, w.fuel-done
			}
			o := &code[w.pc]
			w.op, w.pc, w.fuel = o, w.pc+1, w.fuel-1
			if o.rule == ownRule {
				o.exec(w, o)
			} else {
				w.execLanewise(o)
			}
			if w.failed != 0 {
				w.retireFailed()
			}
		}
	}
	w.core.steps += uint64(quantum - w.fuel)
	w.yieldIfPolling()
	return ran
}

// yieldIfPolling lets other lanes go first if the foremost have polled for long,
// in a loop that is not provably stuck.
func (w *warp) yieldIfPolling() {
	if !w.polled || w.fuel > 0 {
		w.pollingTurns = 0
		return
	}
	// Yielding parts lanes that would otherwise meet again, which lockstep code relies on.
	patience := 2
	if w.core.machine.target.Lockstep {
		patience = 16
	}
	w.pollingTurns++
	if w.pollingTurns >= patience {
		if i := w.foremost(); i >= 0 {
			s := w.strands[i]
			s.wait, w.strands = spinning, slices.Delete(w.strands, i, i+1)
			w.add(s)
		}
		w.pollingTurns = 0
	}
}

// foremost returns the runnable strand that has the next turn, or -1. It is the
// one furthest behind: in the deepest call, and there at the lowest pc.
func (w *warp) foremost() int {
	best := -1
	for i := range w.strands {
		if s := &w.strands[i]; s.wait == runnable && (best < 0 || s.before(w.strands[best])) {
			best = i
		}
	}
	return best
}

// schedule resumes the next strand, and reports whether any can run.
func (w *warp) schedule() bool {
	if len(w.strands) == 0 || w.heldBack() {
		return false
	}
	best := w.foremost()
	if best < 0 {
		return (w.completeExchange() || w.wakeStuck(w.core.outdated) || w.wakePolling() || w.wakeSpinning()) && w.schedule()
	}
	next, kept := w.strands[best], 0
	w.rival = math.MaxInt
	for i := range w.strands {
		s := &w.strands[i]
		if s.wait == runnable && s.frame == next.frame {
			if s.pc == next.pc {
				next.mask |= s.mask
				continue
			}
			w.rival = min(w.rival, s.pc)
		}
		if kept != i {
			w.strands[kept] = *s
		}
		kept++
	}
	w.strands = w.strands[:kept]
	w.resume(next)
	return true
}

func (s strand) before(other strand) bool {
	if s.frame.depth != other.frame.depth {
		return s.frame.depth > other.frame.depth
	}
	return s.pc < other.pc
}

// wakeSpinning wakes the strand that has been parked longest.
func (w *warp) wakeSpinning() bool {
	i := slices.IndexFunc(w.strands, func(s strand) bool { return s.wait == spinning })
	if i >= 0 {
		w.strands[i].wait = runnable
	}
	return i >= 0
}

func (w *warp) resume(s strand) {
	w.strand, w.op = s, &s.frame.fn.code[max(s.pc-1, 0)]
	w.setMask(s.mask)
}

func (w *warp) setMask(mask LaneMask) {
	w.mask = mask
	if mask&(mask+1) == 0 {
		w.lanes = laneNumbers[:bits.Len64(uint64(mask))]
		return
	}
	count := 0
	for first := uint64(0); mask != 0; first, mask = first+0x0808080808080808, mask>>8 {
		binary.LittleEndian.PutUint64(w.laneBuffer[count:], lanesOfByte[uint8(mask)]+first)
		count += bits.OnesCount8(uint8(mask))
	}
	w.lanes = w.laneBuffer[:count]
}

// lanesOfByte lists the set bits of a byte, the lowest in the lowest byte.
var lanesOfByte = func() (lists [256]uint64) {
	for mask := 1; mask < len(lists); mask++ {
		lists[mask] = lists[mask&(mask-1)]<<8 | uint64(LaneMask(mask).First())
	}
	return lists
}()

var laneNumbers = func() (lanes [maxLanes]uint8) {
	for i := range lanes {
		lanes[i] = uint8(i)
	}
	return lanes
}()

// park stops the running strand.
func (w *warp) park(wait waitReason) {
	w.wait = wait
	w.add(w.strand)
	w.mask = 0
}

// add puts lanes among the strands, joining any that are at the same place.
func (w *warp) add(s strand) {
	for i := range w.strands {
		if other := &w.strands[i]; other.frame == s.frame && other.pc == s.pc && other.wait == s.wait {
			w.strands[i].mask |= s.mask
			return
		}
	}
	if s.mask != 0 {
		w.strands = append(w.strands, s)
	}
}

// The lanes of an AMDGPU wave cannot pass one that waits in a loop, and code
// relies on it: OpenMP's barrier among workers lets one lane wait for its wave.
// So they pass only once nothing else in the block can run.

func (w *warp) has(wait waitReason) bool {
	return slices.ContainsFunc(w.strands, func(s strand) bool { return s.wait == wait })
}

// heldBack reports whether the warp must wait for its stuck lanes.
func (w *warp) heldBack() bool {
	if !w.core.machine.target.Lockstep || len(w.strands) < 2 || !w.has(stuck) {
		w.overtaking = false
		return false
	}
	return !w.overtaking && !w.wakeStuck(w.core.outdated)
}

// allowOvertaking frees one wave that is held back, and reports whether there was one.
func (c *core) allowOvertaking() bool {
	for _, w := range c.warps {
		if w.heldBack() {
			w.overtaking = true
			return true
		}
	}
	return false
}
