package resident

import (
	"bufio"
	"fmt"
	"io"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

// ChunkBytes is how much is copied in one step.
const ChunkBytes = 4 << 20

// Snapshot returns a call of a kernel as a valid launch.
func (m *Memory) Snapshot(k *Kernel, c Call, args [][]byte, device int32, elsewhere io.ReaderAt) (*launch.Launch, error) {
	l, err := m.Call(k, c, args, device, elsewhere)
	if err != nil {
		return nil, err
	}
	if err := l.Validate(); err != nil {
		return nil, fmt.Errorf("the launch of %s cannot be saved: %w", l.Kernel, err)
	}
	return l, nil
}

// Call returns a call of any function as a launch. Allocations that we do not hold are
// read from elsewhere. All of them go into the launch, since a pointer can be hidden.
func (m *Memory) Call(k *Kernel, c Call, args [][]byte, device int32, elsewhere io.ReaderAt) (*launch.Launch, error) {
	l := &launch.Launch{Module: k.Module, Kernel: k.Func.Name, Grid: c.Grid, Block: c.Block, SharedBytes: c.Shared, Cooperative: c.Cooperative, Cluster: c.Cluster}
	for _, arg := range args {
		m.NoteEscapes(arg)
	}
	variables := m.variablesOf(k, device)
	for _, a := range variables {
		if !a.Changed && !a.Escaped {
			continue
		}
		data, err := a.Contents(elsewhere)
		if err != nil {
			return nil, err
		}
		g := launch.Global{Name: a.Variable.Global.Name, Data: data}
		if a.Escaped {
			g.Address = uint64(a.Address)
		}
		l.Globals = append(l.Globals, g)
	}
	for _, a := range m.allocations {
		if a.Variable != nil && (!a.Escaped || slices.Contains(variables, a)) {
			continue
		}
		data, err := a.Contents(elsewhere)
		if err != nil {
			return nil, err
		}
		l.Buffers = append(l.Buffers, launch.Buffer{Address: uint64(a.Address), Data: data})
	}
	l.NameBuffers(args, m.NameAt)
	return l, nil
}

// variablesOf returns the variables that a launch must have as such. Any other that it can
// reach by address becomes a buffer, since a driver can put a buffer where it was.
func (m *Memory) variablesOf(k *Kernel, device int32) (variables []*Allocation) {
	roots := []string{k.Func.Name}
	for _, g := range k.Module.Globals {
		if a := m.Holding(k.Variable(g), device); a != nil && a.Escaped && a.Variable.HoldsAddresses() {
			roots = append(roots, g.Name)
		}
	}
	reached := k.Module.Reachable(roots...)
	for _, g := range k.Module.Globals {
		if a := m.Holding(k.Variable(g), device); a != nil && reached[g.Name] {
			variables = append(variables, a)
		}
	}
	return variables
}

// Contents returns what an allocation holds now.
func (a *Allocation) Contents(elsewhere io.ReaderAt) (*launch.Bytes, error) {
	if a.Data != nil {
		return a.Data, nil
	}
	section := io.NewSectionReader(elsewhere, int64(a.Address), int64(a.Size))
	return launch.ReadBytes(bufio.NewReaderSize(section, int(min(a.Size, ChunkBytes))), func(uint64) error { return nil })
}

// NameAt returns the host's name for the allocation at an address, or "".
func (m *Memory) NameAt(address uint64) string {
	if a := m.Find(shim.Address(address)); a != nil && a.Name != nil {
		return a.Name()
	}
	return ""
}
