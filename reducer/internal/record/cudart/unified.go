package cudart

import (
	"slices"

	"github.com/prometheus/procfs"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/resident"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

// Under "requires unified_shared_memory" a region may use any of the host's memory. Where the
// host's objects end is not known, so a launch is lent each whole segment that it is found to touch.

// requiresUnifiedMemory reads a library's entries, in the layout of LLVM 19 or that from 20 on.
func (t *thread) requiresUnifiedMemory(library resident.OffloadLibrary) bool {
	const requires, unified, versionAndKind = 0x10, 0x8, 0x1_0001
	words, _ := shim.At[uint64](t.client, library.Entries[0]).Slice(uint64(library.Entries[1]-library.Entries[0]) / 8) // the runtime says what is wrong
	if len(words) >= 7 && words[0] == 0 && uint32(words[1]) == versionAndKind {
		return slices.ContainsFunc(slices.Collect(slices.Chunk(words[:len(words)/7*7], 7)), func(e []uint64) bool { return e[1]>>32 == requires && e[5]&unified != 0 })
	}
	return slices.ContainsFunc(slices.Collect(slices.Chunk(words[:len(words)/4*4], 4)), func(e []uint64) bool { return uint32(e[3]) == requires && e[3]>>32&unified != 0 })
}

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
	a := &resident.Allocation{Address: address(segments[i].StartAddr), Size: uint64(segments[i].EndAddr - segments[i].StartAddr), Kind: resident.Registered}
	if a.Size > largest || len(t.memory.Within(a.Address, a.Size)) > 0 {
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
