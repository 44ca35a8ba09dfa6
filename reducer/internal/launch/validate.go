package launch

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

// These caps lie far beyond any device: a launch that a device would refuse is
// a failure to report, and not bad input.
const (
	MaxBlockThreads = 1 << 16
	MaxThreads      = 1 << 62
	MaxSharedBytes  = 1 << 32
)

// A FieldError is a fault in a launch, named as in launch.json.
type FieldError struct {
	Field   string // "buffers[2].address"
	Message string
}

func (e *FieldError) Error() string { return e.Field + ": " + e.Message }

func faultf(field, format string, args ...any) error {
	return &FieldError{field, fmt.Sprintf(format, args...)}
}

// Validate reports, as a *FieldError, the first way in which the launch
// contradicts itself or its module. Whatever runs a launch relies on it. An
// empty Kernel is set to the module's only kernel, and an empty Cluster to that which it declares.
func (l *Launch) Validate() error {
	for _, check := range []func() error{l.checkKernel, l.checkShape, l.CheckCluster, l.checkBuffers, l.checkAddresses, l.checkArgs, l.checkTensors, l.checkGlobals, l.checkTextures} {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

// FindKernel returns the kernel with the given name, or for "" the only one.
// In a module that marks no kernels, as one for a CPU, any definition will do.
func FindKernel(m *ir.Module, name string) (*ir.Func, error) {
	kernels := m.Kernels()
	if len(kernels) == 0 {
		kernels = slices.DeleteFunc(slices.Clone(m.Funcs), func(f *ir.Func) bool { return len(f.Blocks) == 0 })
	}
	var names []string
	for _, f := range kernels {
		names = append(names, f.Name)
	}
	switch f := m.Func(name); {
	case len(kernels) == 0:
		return nil, faultf("kernel", "the module defines no function; give the device IR that holds the kernel's body")
	case name == "" && len(kernels) == 1:
		return kernels[0], nil
	case name == "":
		return nil, faultf("kernel", "missing, and the module has %d kernels; choose from %s", len(names), prose.List(names))
	case f == nil:
		return nil, faultf("kernel", "the module has no kernel %q; %s", name, prose.Suggest(name, names))
	case len(f.Blocks) == 0:
		return nil, faultf("kernel", "the module only declares %q; give the module that defines it, or choose from %s", name, prose.List(names))
	case !slices.Contains(kernels, f):
		return nil, faultf("kernel", "%q is a device function, which a host cannot launch; choose from %s", name, prose.List(names))
	default:
		return f, nil
	}
}

func (l *Launch) checkKernel() error {
	f, err := FindKernel(l.Module, l.Kernel)
	if err == nil && l.Kernel == "" {
		l.Kernel = f.Name
	}
	if err == nil && l.Cluster.Count() == 0 {
		l.Cluster = declaredCluster(l.Module, f)
	}
	return err
}

func (l *Launch) checkShape() error {
	const zero = "an extent is 0, so no thread would run; give 1 for an unused dimension"
	switch {
	case slices.Contains(l.Grid[:], 0):
		return faultf("grid", zero)
	case slices.Contains(l.Block[:], 0):
		return faultf("block", zero)
	case l.Block.exceeds(MaxBlockThreads):
		return faultf("block", "%d x %d x %d threads is over the limit of %d in a block; give the size of one block, not of the grid",
			l.Block[0], l.Block[1], l.Block[2], MaxBlockThreads)
	case l.Grid.exceeds(MaxThreads / l.Block.Count()):
		return faultf("grid", "%d x %d x %d blocks is over the limit of 2^62 threads; give a smaller grid", l.Grid[0], l.Grid[1], l.Grid[2])
	case l.SharedBytes > MaxSharedBytes:
		return faultf("shared_bytes", "%d is over the limit of 4 GiB; give the dynamic shared memory of one block", l.SharedBytes)
	}
	return nil
}

// exceeds reports whether Count, which may overflow, is over limit. No extent may be 0.
func (d Dim) exceeds(limit uint64) bool { return uint64(d[0])*uint64(d[1]) > limit/uint64(d[2]) }

func (l *Launch) checkBuffers() error {
	first := map[string]int{}
	for i, b := range l.Buffers {
		field := fmt.Sprintf("buffers[%d]", i)
		switch other, taken := first[b.Name]; {
		case b.Name == "":
			return faultf(field, `the buffer has no "name"; give one that "args" can refer to`)
		case taken:
			return faultf(field+".name", "%q is also the name of buffers[%d]; rename one of them", b.Name, other)
		case b.Data == nil:
			return faultf(field, `%q has no contents; give its "size"`, b.Name)
		case b.Expect != nil && b.Expect.Size() != b.Data.Size():
			return faultf(field+".expect", "it has %d bytes, but %q has %d; give the whole buffer as it should be after the launch",
				b.Expect.Size(), b.Name, b.Data.Size())
		case b.Address > math.MaxUint64-b.Data.Size():
			return faultf(field+".address", "%d bytes at %#x run past the end of the address space; correct the address", b.Data.Size(), b.Address)
		}
		first[b.Name] = i
	}
	return nil
}

func (l *Launch) checkTensors() error {
	if l.Tolerance.Absolute < 0 || l.Tolerance.Relative < 0 {
		return faultf("tolerance", "it is negative; give 0 for what does not apply")
	}
	for i, arg := range l.Args {
		if err := arg.check(fmt.Sprintf("args[%d]", i)); err != nil {
			return err
		}
	}
	return nil
}

func (l *Launch) checkAddresses() error {
	var placed []int
	for i, b := range l.Buffers {
		if b.Address != 0 {
			placed = append(placed, i)
		}
	}
	slices.SortStableFunc(placed, func(i, j int) int { return cmp.Compare(l.Buffers[i].Address, l.Buffers[j].Address) })
	for n := 1; n < len(placed); n++ {
		low, high := l.Buffers[placed[n-1]], l.Buffers[placed[n]]
		if high.Address-low.Address < max(low.Data.Size(), 1) {
			return faultf(fmt.Sprintf("buffers[%d].address", placed[n]),
				`%q at %#x overlaps %q (%d bytes at %#x); move one, or pass a part of one buffer with "offset"`,
				high.Name, high.Address, low.Name, low.Data.Size(), low.Address)
		}
	}
	return nil
}

func (l *Launch) checkGlobals() error {
	layout := l.Module.Layout()
	first := map[string]int{}
	for i, given := range l.Globals {
		field := fmt.Sprintf("globals[%d]", i)
		g, err := FindVariable(l.Module, given.Name)
		if err != nil {
			return faultf(field+".name", "%v", err)
		}
		size := layout.Size(g.ValueType)
		unsized := size == 0 && g.Init == nil // extern T name[]
		switch other, taken := first[given.Name]; {
		case taken:
			return faultf(field+".name", "%q is also set by globals[%d]; remove one of them", given.Name, other)
		case given.Data == nil:
			return faultf(field, `%q has no contents; give its "size"`, given.Name)
		case given.Data.Size() != size && !unsized:
			return faultf(field, "%d bytes are given for @%s, but its type %s has %d; give the whole variable",
				given.Data.Size(), given.Name, g.ValueType, size)
		}
		first[given.Name] = i
	}
	return nil
}

// FindVariable returns the variable with the given name, if a host can set it.
func FindVariable(m *ir.Module, name string) (*ir.Global, error) {
	settable := func(g *ir.Global) bool { return g.IsVariable() && !gpu.IsOnChip(g.AddrSpace()) }
	if g := m.Global(name); g != nil {
		if !settable(g) {
			return nil, fmt.Errorf("@%s is an alias or lies in shared or private memory, so a host cannot set it; remove the entry", name)
		}
		return g, nil
	}
	var names []string
	for _, g := range m.Globals {
		if settable(g) {
			names = append(names, g.Name)
		}
	}
	return nil, fmt.Errorf("the module has no variable %q; %s", name, prose.Suggest(name, names))
}
