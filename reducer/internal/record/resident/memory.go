package resident

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

// A Kind says how an allocation was made.
type Kind uint8

// The kinds of allocation.
const (
	Linear     Kind = iota // plain device memory
	Array                  // for textures and surfaces
	Managed                // which the host can use too, as it can the next two
	Pinned                 // by cudaMallocHost
	Registered             // the program's own, by cudaHostRegister
	Heap                   // from malloc in a kernel
)

// An Allocation is a range of memory that kernels may use.
type Allocation struct {
	Address shim.Address
	Size    uint64
	Kind    Kind
	Device  int32
	Data    *launch.Bytes // nil if the contents are in the process or on a real device

	// Name returns that of the host's variable for it, or "". It may be nil, and is slow the first time.
	Name func() string

	Variable *Variable // or nil
	Changed  bool      // the variable no longer holds its initialiser
	Escaped  bool      // the variable's address has been in device memory or in an argument
}

// End returns the address after the last byte.
func (a *Allocation) End() shim.Address { return a.Address + shim.Address(a.Size) }

// Offset returns how far into the allocation an address lies.
func (a *Allocation) Offset(address shim.Address) uint64 { return uint64(address - a.Address) }

func (a *Allocation) holds(address shim.Address) bool { return a.Offset(address) < a.Size }

// Memory is a process's live allocations. The zero value has none.
type Memory struct {
	allocations []*Allocation // by address
	variables   map[variableKey]*Allocation
}

type variableKey struct {
	unit   *Unit
	name   string
	device int32
}

func keyOf(v *Variable, device int32) variableKey { return variableKey{v.Unit, v.Global.Name, device} }

// everyDevice stands in the key of a managed variable, of which all devices share one copy.
const everyDevice = -1

func (a *Allocation) key() variableKey {
	if a.Kind == Managed {
		return keyOf(a.Variable, everyDevice)
	}
	return keyOf(a.Variable, a.Device)
}

func (m *Memory) search(address shim.Address) (int, bool) {
	return slices.BinarySearchFunc(m.allocations, address, func(a *Allocation, address shim.Address) int { return cmp.Compare(a.Address, address) })
}

// Add replaces what an allocation overlaps, which a call that we do not see must have freed.
func (m *Memory) Add(a *Allocation) {
	if a.Variable != nil {
		if m.variables == nil {
			m.variables = map[variableKey]*Allocation{}
		}
		m.variables[a.key()] = a
	}
	if a.Size > 0 {
		from, to := m.span(a.Address, a.Size)
		m.allocations = slices.Replace(m.allocations, from, to, a)
	}
}

func (m *Memory) span(address shim.Address, size uint64) (from, to int) {
	from, _ = m.search(address)
	to, _ = m.search(address + shim.Address(size))
	if from > 0 && m.allocations[from-1].holds(address) {
		from--
	}
	return from, to
}

// Within returns the allocations that a range overlaps.
func (m *Memory) Within(address shim.Address, size uint64) []*Allocation {
	from, to := m.span(address, size)
	return slices.Clone(m.allocations[from:max(from, to)])
}

// All returns the allocations, by address.
func (m *Memory) All() []*Allocation { return slices.Clone(m.allocations) }

// Find returns the allocation that holds an address, or nil.
func (m *Memory) Find(address shim.Address) *Allocation {
	if from, to := m.span(address, 1); from < to {
		return m.allocations[from]
	}
	return nil
}

// Holding returns the allocation that is a device's copy of a variable, or nil.
func (m *Memory) Holding(v *Variable, device int32) *Allocation {
	return cmp.Or(m.variables[keyOf(v, device)], m.variables[keyOf(v, everyDevice)])
}

// Remove forgets an allocation.
func (m *Memory) Remove(a *Allocation) {
	if i, found := m.search(a.Address); found {
		m.allocations = slices.Delete(m.allocations, i, i+1)
	}
	if a.Variable != nil {
		delete(m.variables, a.key())
	}
}

// NoteEscapes marks the variables whose addresses the aligned words of data hold, and those that they point at.
func (m *Memory) NoteEscapes(data []byte) {
	if len(m.variables) == 0 || len(m.allocations) == 0 {
		return
	}
	low, high := m.allocations[0].Address, m.allocations[len(m.allocations)-1].End()
	for ; len(data) >= 8; data = data[8:] {
		word := shim.Address(binary.LittleEndian.Uint64(data))
		if word < low || word >= high {
			continue
		}
		a := m.Find(word)
		if a == nil || a.Variable == nil || a.Escaped {
			continue
		}
		a.Escaped = true
		for i := 0; a.Data != nil && i < a.Data.Pages(); i++ {
			m.NoteEscapes(a.Data.Page(i))
		}
	}
}
