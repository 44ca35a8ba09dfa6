package vm

import (
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// A finding is a failure that the block's end has yet to confirm.
type finding struct {
	*failure.Failure
	threads    map[int]bool // that share it, if more than its own may
	late       bool         // some thread had already stopped at a fault
	unlessPeek bool         // a race that is none if its read turns out to be a peek
}

func (f *finding) blame(thread int) {
	if f.threads == nil {
		f.threads = map[int]bool{}
	}
	f.threads[thread] = true
}

// record notes a failure that has been located, unless it is to be ignored.
func (c *core) record(f *failure.Failure) *finding {
	found := &finding{Failure: f, late: c.faulted}
	if !c.machine.isIgnored(f) {
		c.findings = append(c.findings, found)
	}
	return found
}

// fail records a thread's fault. The thread ends when the current op does, in
// silence if the fault is ignored.
func (w *warp) fail(lane uint8, in *ir.Instr, f *failure.Failure) {
	if !w.failed.Has(lane) {
		w.stop(lane, in, w.located(f, lane, in))
	}
}

// stop is fail for a failure that has been located, perhaps at another instruction.
func (w *warp) stop(lane uint8, in *ir.Instr, f *failure.Failure) {
	w.core.record(f)
	w.failed, w.core.faulted = w.failed|1<<lane, w.core.faulted || !w.core.machine.isIgnored(f)
	w.observeFailure(lane, in)
}

func (w *warp) place(f *failure.Failure, lane uint8) {
	f.Block, f.Thread, f.Interval = w.core.block, w.thread(lane), w.core.interval
	f.Cluster = w.core.machine.launch.Cluster
}

// retireFailed ends the threads that failed. Their frames stay as they are.
func (w *warp) retireFailed() {
	w.live &^= w.failed
	w.setMask(w.mask &^ w.failed)
	w.failed = 0
}

// confirmFindings drops the findings that only follow from another.
func (c *core) confirmFindings() {
	c.settlePostponed()
	c.findings = slices.DeleteFunc(c.findings, c.excusePeek)
	// A read that beat its write to the memory is that race, and takes its place.
	for i, f := range c.findings {
		if f.Kind != failure.Uninitialized {
			continue
		}
		for _, race := range c.findings {
			if race.Kind == failure.DataRace && race.Other.Instr == f.Instr && race.Object == f.Object {
				race.late, c.findings[i] = race.late && f.late, race
				break
			}
		}
	}
	var kept []*finding
	listed, stoppedShort := map[*finding]bool{}, false
	for _, f := range c.findings {
		switch {
		case listed[f], f.Kind == failure.DataRace && f.late:
		case f.Kind == failure.Uninitialized && stoppedShort: // perhaps what a stopped thread had yet to write
		default:
			kept, listed[f] = append(kept, f), true
			stoppedShort = stoppedShort || f.Kind != failure.Uninitialized && f.Kind != failure.DataRace
		}
	}
	c.findings = divergenceFirst(kept)
}

// divergenceFirst puts a divergent barrier before the races of the threads that skipped it.
func divergenceFirst(findings []*finding) []*finding {
	i := slices.IndexFunc(findings, func(f *finding) bool { return f.Kind != failure.DataRace })
	if i <= 0 || findings[i].Kind != failure.Divergence || findings[i].Doubt != "" || findings[i].Interval != findings[0].Interval {
		return findings
	}
	return slices.Concat(findings[i:i+1], findings[:i], findings[i+1:])
}

// excusePeek reports whether a race is no failure since its read is a peek. One before
// a compare-and-swap is how the CUDA guide writes such a loop, and is not even a suspect.
func (c *core) excusePeek(f *finding) bool {
	if !f.unlessPeek || c.peeks[f.Other.Instr] == nil {
		return false
	}
	if c.peeks[f.Other.Instr].locks || !c.machine.doubtsRaces {
		return true
	}
	f.Doubt = failure.Peek
	if !c.machine.launch.Strict {
		c.listSuspect(f.Failure)
	}
	return !c.machine.launch.Strict
}

func (c *core) failures() []*failure.Failure {
	var failures []*failure.Failure
	for _, f := range c.findings {
		failures = append(failures, f.Failure)
	}
	return failures
}

// threadsFailingAt counts the block's threads that fail at an instruction.
func (c *core) threadsFailingAt(in *ir.Instr) uint64 {
	threads := map[int]bool{}
	for _, f := range c.findings {
		if f.Instr != in {
			continue
		}
		if f.threads == nil {
			threads[int(c.machine.launch.Block.Index(f.Thread))] = true
		}
		for thread := range f.threads {
			threads[thread] = true
		}
	}
	return uint64(len(threads))
}
