package cudart

import (
	"slices"

	"github.com/prometheus/procfs"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/resident"
)

// Under "requires unified_shared_memory" a region may use any of the host's memory. Where the
// host's objects end is not known, so a launch is lent each whole segment that it is found to touch.

// withSegment returns a snapshot with the segment that holds an address, or nil.
func (t *thread) withSegment(snapshot *launch.Launch, at uint64) *launch.Launch {
	const largest = 4 << 30
	process, err := procfs.NewProc(t.host.PID)
	if err != nil {
		return nil
	}
	segments, _ := process.ProcMaps() // then the address is in none
	i := slices.IndexFunc(segments, func(s *procfs.ProcMap) bool {
		return at >= uint64(s.StartAddr) && at < uint64(s.EndAddr) && s.Perms.Read
	})
	if i < 0 {
		return nil
	}
	// An object may lie across segments, as one does from a file's data into its zeros.
	adjoin := func(i int) bool {
		return segments[i].EndAddr == segments[i+1].StartAddr && segments[i].Perms.Write && segments[i+1].Perms.Write
	}
	first, last := i, i
	for first > 0 && adjoin(first-1) {
		first--
	}
	for last+1 < len(segments) && adjoin(last) {
		last++
	}
	start, end := address(segments[first].StartAddr), address(segments[last].EndAddr)
	for _, other := range t.memory.Within(start, uint64(end-start)) {
		if uint64(other.Address) <= at {
			start = other.End()
		} else {
			end = min(end, other.Address)
		}
	}
	a := &resident.Allocation{Address: start, Size: uint64(end - start), Kind: resident.Registered}
	if uint64(start) > at || a.Size > largest {
		return nil
	}
	data, err := a.Contents(t.client)
	if err != nil {
		return nil
	}
	t.memory.Add(a)
	t.lent = append(t.lent, a)
	l := new(*snapshot)
	l.Buffers = append(slices.Clip(l.Buffers), launch.Buffer{Address: uint64(a.Address), Data: data})
	l.Bounds = launch.InferredBounds
	return l
}

// takeBack ends the loans of a launch, since a segment may grow or go.
func (t *thread) takeBack() {
	for _, a := range t.lent {
		t.memory.Remove(a)
		t.journal.Of(a)
		t.journal.Forget(a)
	}
	t.lent = nil
}
