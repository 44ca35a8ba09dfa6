package triton

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/source"
)

func newKernel(text, cpu string) *kernel {
	return &kernel{module: sync.OnceValues(func() (*ir.Module, error) {
		m, err := ir.Parse(text)
		if err == nil {
			err = m.Check()
		}
		if err != nil {
			return nil, fmt.Errorf("its LLVM IR cannot be read: %w", err)
		}
		gpu.MarkTritonFiles(m)
		gpu.NameTarget(m, cpu)
		return m, nil
	})}
}

// Triton adds these to every kernel's parameters.
var scratchNames = []string{"global_scratch", "profile_scratch"}

// launch returns the valid launch that a request describes.
func (r *request) launch(k *kernel, storages []launch.Buffer) (*launch.Launch, error) {
	m, err := k.module()
	if err != nil {
		return nil, err
	}
	f, err := launch.FindKernel(m, r.Kernel)
	if err != nil {
		return nil, err
	}
	added := len(f.Params) - len(r.Arguments)
	if added < 0 || added > len(scratchNames) {
		return nil, fmt.Errorf("it has %d parameters for %d arguments, which is not as in Triton 3.6", len(f.Params), len(r.Arguments))
	}
	arguments := slices.Clone(r.Arguments)
	for _, name := range scratchNames[:added] {
		arguments = append(arguments, argument{Name: name})
	}
	l := &launch.Launch{
		Module: m, Kernel: r.Kernel, Grid: r.Grid, Block: launch.Dim{r.Threads, 1, 1}, SharedBytes: r.SharedBytes,
		Cooperative: r.Cooperative, Buffers: joined(storages), Triton: r.Call,
	}
	if r.Cluster > 1 {
		l.Grid[0], l.Cluster = l.Grid[0]*r.Cluster, launch.Dim{r.Cluster, 1, 1}
	}
	if k.launches == 0 {
		for i, p := range f.Params {
			p.Name = arguments[i].Name
		}
		source.NameFromDisk(m)
	}
	k.launches++
	var words [][]byte
	for i, slot := range launch.Slots(m, f) {
		words = append(words, arguments[i].bytes(slot.Size))
	}
	l.NameBuffers(words, func(address uint64) string { return mapThrough(arguments, address) })
	for i := range l.Args {
		l.Args[i].Name = arguments[i].Name
		if l.Args[i].Kind == launch.BufferArg {
			l.Args[i].Tensor = arguments[i].Tensor
		}
	}
	if r.ScratchBytes > 0 && added > 0 {
		scratch := &l.Args[len(r.Arguments)]
		scratch.Kind, scratch.Buffer = launch.BufferArg, scratch.Name
		l.Buffers = append(l.Buffers, launch.Buffer{Name: scratch.Name, Data: launch.Zeros(r.ScratchBytes * l.Grid.Count())})
	}
	return l, l.Validate()
}

// mapThrough returns the name of a tensor map that starts at an address, or "".
func mapThrough(arguments []argument, address uint64) string {
	for _, a := range arguments {
		if a.TensorMap != nil && a.TensorMap.Address == address {
			return a.Name
		}
	}
	return ""
}

// joined makes one buffer of storages that overlap, as those do that were made from parts of one numpy array.
func joined(storages []launch.Buffer) (buffers []launch.Buffer) {
	storages = slices.DeleteFunc(storages, func(b launch.Buffer) bool { return b.Data.Size() == 0 })
	slices.SortFunc(storages, func(a, b launch.Buffer) int { return cmp.Compare(a.Address, b.Address) })
	for _, next := range storages {
		if len(buffers) == 0 || next.Address >= extentOf(buffers[len(buffers)-1]).End() {
			buffers = append(buffers, next)
			continue
		}
		last := &buffers[len(buffers)-1]
		size := max(extentOf(*last).End(), extentOf(next).End()) - last.Address
		last.Data = launch.Zeros(size).Patched(last.Data.Cut(0, last.Data.Size()), launch.Patch{Offset: next.Address - last.Address, Bytes: next.Data.Read(0, next.Data.Size())})
	}
	return buffers
}

func extentOf(b launch.Buffer) launch.Range {
	return launch.Range{Offset: b.Address, Size: b.Data.Size()}
}
