package resident

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ptx/lift"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/source"
)

// A Unit is device code that was linked together: a module of IR, or PTX. PTX is
// lifted a kernel at a time, as one Thrust call may bring a hundred.
type Unit struct {
	ptx     []string
	kernels []string // of the PTX

	mu     sync.Mutex // forked processes share units
	whole  *ir.Module
	lifted map[string]*ir.Module
	files  []ir.SourceFile // of whole, once asked for
}

var (
	ptxEntry  = regexp.MustCompile(`\.entry\s+([\w$]+)`)
	ptxTarget = regexp.MustCompile(`\.target\s+(sm_\w+)`)
)

func unitOfPTX(texts []string) *Unit {
	u := &Unit{ptx: texts, lifted: map[string]*ir.Module{}}
	for _, text := range texts {
		for _, match := range ptxEntry.FindAllStringSubmatch(text, -1) {
			u.kernels = append(u.kernels, match[1])
		}
	}
	return u
}

// An UnreadableError says that PTX could not be lifted, which is no fault of the program.
type UnreadableError struct{ error }

func (u *Unit) hasKernel(name string) bool {
	if u.ptx != nil {
		return slices.Contains(u.kernels, name)
	}
	f := u.whole.Func(name)
	return f != nil && len(f.Blocks) > 0
}

// module returns a module with a kernel, all that it may call, and every variable.
// For "" it is any module with the variables.
func (u *Unit) module(kernel string) (m *ir.Module, err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	switch {
	case u.lifted[kernel] != nil:
		return u.lifted[kernel], nil
	case u.whole != nil:
		return u.whole, nil
	case len(u.kernels) == 0 || u.callsIndirectly():
		m, err = lift.Link(u.ptx...)
		u.whole = m
	case kernel == "":
		m, err = lift.Kernel(u.kernels[0], u.ptx...)
	default:
		m, err = lift.Kernel(kernel, u.ptx...)
	}
	if err != nil {
		return nil, UnreadableError{err}
	}
	source.NameFromDisk(m)
	u.lifted[kernel] = m
	return m, nil
}

func (u *Unit) sourceFiles() []ir.SourceFile {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.files == nil {
		u.files = append([]ir.SourceFile{}, u.whole.SourceFiles()...)
	}
	return u.files
}

// callsIndirectly reports whether a kernel may call a function whose address another has stored.
func (u *Unit) callsIndirectly() bool {
	return slices.ContainsFunc(u.ptx, func(text string) bool { return strings.Contains(text, ".callprototype") })
}

// variable returns nil if the unit does not define one by that name.
func (u *Unit) variable(name string) (*Variable, error) {
	if u.ptx != nil && !slices.ContainsFunc(u.ptx, func(text string) bool { return strings.Contains(text, name) }) {
		return nil, nil
	}
	m, err := u.module("")
	if err != nil || m.Global(name) == nil || !launch.InDeviceMemory(m.Global(name)) {
		return nil, err
	}
	return &Variable{u, m, m.Global(name)}, nil
}

func (u *Unit) target() (t gpu.Target, known bool) {
	for _, text := range u.ptx {
		if match := ptxTarget.FindStringSubmatch(text); match != nil {
			return gpu.Target{Arch: gpu.NVPTX, CPU: match[1]}, true
		}
	}
	if u.ptx != nil || len(u.whole.Kernels()) == 0 {
		return t, false
	}
	return gpu.TargetOf(u.whole, u.whole.Kernels()[0]), true
}

// A Kernel is a function that can be launched.
type Kernel struct {
	Unit   *Unit
	Module *ir.Module
	Func   *ir.Func
}

// Variable returns one of the variables of the kernel's module.
func (k *Kernel) Variable(g *ir.Global) *Variable { return &Variable{k.Unit, k.Module, g} }

// A Variable is one that lies in device memory. Each module of its unit has a Global of that name.
type Variable struct {
	Unit   *Unit
	Module *ir.Module
	Global *ir.Global
}

// Size returns the variable's length in bytes.
func (v *Variable) Size() uint64 { return v.Module.Layout().Size(v.Global.ValueType) }

// InitialContents is launch.InitialContents.
func (v *Variable) InitialContents() (contents *launch.Bytes, complete bool) {
	return launch.InitialContents(v.Module.Layout(), v.Global)
}

// HoldsAddresses reports whether the initialiser names other variables or functions, as a table of virtual functions does.
func (v *Variable) HoldsAddresses() bool {
	_, complete := v.InitialContents()
	return !complete
}
