package vm

import (
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// A suspect is against the rules and usually harmless. It is looked for only if
// the run asks for suspects, which are then listed, or if the launch is strict.

// maxSuspects bounds the list of a launch.
const maxSuspects = 64

// isIgnored reports whether the launch's rules pick a failure that has been located.
func (m *machine) isIgnored(f *failure.Failure) bool { return f.IsIgnored(m.launch.Ignore) }

// suspect notes a finding that has been placed and located.
func (c *core) suspect(f *failure.Failure) {
	if !c.machine.launch.Strict {
		c.listSuspect(f)
	} else if !slices.ContainsFunc(c.findings, func(old *finding) bool { return isSameSuspect(old.Failure, f) }) {
		c.record(f)
	}
}

func (c *core) listSuspect(f *failure.Failure) {
	isListed := slices.ContainsFunc(c.suspects, func(old *failure.Failure) bool { return isSameSuspect(old, f) })
	if !isListed && len(c.suspects) < maxSuspects && !c.machine.isIgnored(f) {
		c.suspects = append(c.suspects, f)
	}
}

func isSameSuspect(a, b *failure.Failure) bool {
	return a.Kind == b.Kind && a.Location() == b.Location() && (a.Other == nil || b.Other == nil || a.Other.Location() == b.Other.Location())
}

// isFirstSuspicion spares an instruction that is suspect in every thread the cost of saying so.
func (c *core) isFirstSuspicion(in *ir.Instr) bool {
	if c.suspected[in] {
		return false
	}
	if c.suspected == nil {
		c.suspected = map[*ir.Instr]bool{}
	}
	c.suspected[in] = true
	return true
}

// located returns a failure of a lane at an instruction of the running frame.
func (w *warp) located(f *failure.Failure, lane uint8, in *ir.Instr) *failure.Failure {
	w.place(f, lane)
	f.Locate(in, w.frame.callers())
	return f
}

// suspectLeavers looks for a thread that took part in one barrier and has ended
// before the next, at which s waits. One that ends before any barrier is usual.
func (c *core) suspectLeavers(waiter *warp, s strand) {
	for _, w := range c.warps {
		left := w.liveAtBarrier &^ w.live
		w.liveAtBarrier = w.live
		o := s.lastOp()
		if left == 0 || c.faulted || o.imm&AlignedBarrier == 0 || !c.isFirstSuspicion(o.in) {
			continue
		}
		f := &failure.Failure{Kind: failure.Divergence, Doubt: failure.Ended, Other: &failure.Failure{Kind: failure.Divergence}}
		waiter.place(f, s.mask.First())
		w.place(f.Other, left.First())
		f.Locate(o.in, s.frame.callers())
		c.suspect(f)
	}
}
