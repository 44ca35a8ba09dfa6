package triton

import (
	"bytes"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/journal"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/resident"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

// A memory remembers the storages that kernels have written, to know who gave a later launch its values.
// PyTorch tells of neither its writes nor its frees, so those show only as a difference.
type memory struct {
	journal journal.Journal
	written []*resident.Allocation // the latest last
}

// What is remembered is bounded, except for the storages of the last launch.
const (
	maxStorages = 256
	maxBytes    = 256 << 20
)

func (m *memory) find(b launch.Buffer) *resident.Allocation {
	i := slices.IndexFunc(m.written, func(a *resident.Allocation) bool { return uint64(a.Address) == b.Address && a.Size == b.Data.Size() })
	if i < 0 {
		return nil
	}
	return m.written[i]
}

func (m *memory) forget(goes func(*resident.Allocation) bool) {
	m.written = slices.DeleteFunc(m.written, func(a *resident.Allocation) bool {
		if !goes(a) {
			return false
		}
		m.journal.Forget(a)
		return true
	})
}

// see notes what the host has done to the storages of a launch since a kernel wrote them.
func (m *memory) see(l *launch.Launch) {
	for _, b := range l.Buffers {
		known := m.find(b)
		m.forget(func(a *resident.Allocation) bool {
			return a != known && m.journal.Of(a).Extent.Within(extentOf(b)).Size > 0
		})
		m.journal.Displace(b.Data.Size()) // each snapshot is a copy of its own
		if known == nil {
			continue
		}
		if changed := differences(b.Address, known.Data, b.Data); changed != nil {
			use := journal.Use{Life: m.journal.Of(known), Access: failure.Write, Addresses: changed}
			m.journal.Did(m.journal.Begin(journal.Op{Action: launch.Touch, Uses: []journal.Use{use}}))
		}
		known.Data = b.Data
	}
}

// differences reaches, in each page, from the first byte that differs to the last.
func differences(address uint64, before, after *launch.Bytes) (changed launch.Ranges) {
	for i := range after.Pages() {
		if bytes.Equal(before.Page(i), after.Page(i)) {
			continue
		}
		start := uint64(i) * launch.PageSize
		size := min(launch.PageSize, after.Size()-start)
		old, now := before.Read(start, size), after.Read(start, size)
		first, end := uint64(0), size
		for first < end && old[first] == now[first] {
			first++
		}
		for first < end && old[end-1] == now[end-1] {
			end--
		}
		if first < end {
			changed = changed.Plus(launch.Range{Offset: address + start + first, Size: end - first})
		}
	}
	return changed
}

// adopt notes what a launch has done, and returns its changes by their addresses.
func (m *memory) adopt(op *journal.Op, result *emulator.Result) (patches []launch.Patch) {
	var latest []*resident.Allocation
	for _, b := range op.Run.Snapshot.Buffers {
		object := failure.BufferNamed(b.Name)
		read, written := result.Touched(object)
		if read { // which keeps its contents in a history
			op.Uses = append(op.Uses, journal.Use{Life: &journal.Life{Extent: extentOf(b)}, Access: failure.Read, Addresses: launch.Ranges{extentOf(b)}})
		}
		if !written || b.Address == 0 {
			continue
		}
		a := m.find(b)
		if a == nil {
			a = &resident.Allocation{Address: shim.Address(b.Address), Size: b.Data.Size()}
		}
		a.Data, latest = result.Contents(object), append(latest, a)
		op.Uses = append(op.Uses, journal.Use{Life: m.journal.Of(a), Access: failure.Write, Addresses: launch.Ranges{extentOf(b)}})
		for _, r := range differences(b.Address, b.Data, a.Data) {
			patches = append(patches, launch.Patch{Offset: r.Offset, Bytes: a.Data.Read(r.Offset-b.Address, r.Size)})
		}
	}
	m.journal.Did(op)
	m.keep(latest)
	return patches
}

func (m *memory) keep(latest []*resident.Allocation) {
	older := slices.DeleteFunc(m.written, func(a *resident.Allocation) bool { return slices.Contains(latest, a) })
	var total uint64
	for i, a := range slices.Backward(older) {
		total += a.Size
		if total > maxBytes || len(older)-i > maxStorages {
			m.journal.Forget(a)
			older[i] = nil
		}
	}
	m.written = append(slices.DeleteFunc(older, func(a *resident.Allocation) bool { return a == nil }), latest...)
}
