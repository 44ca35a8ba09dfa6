// Package gpu holds the facts about GPU targets that do not depend on a run:
// the architecture of a module, the size of a warp, the address spaces, what a
// call does, and how the source spells a symbol.
package gpu

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// An Arch is the first word of a target triple.
type Arch string

// The architectures whose kernels can be run.
const (
	NVPTX  Arch = "nvptx64"
	AMDGPU Arch = "amdgcn"
)

// ArchOf returns the architecture of a module, which need not be one of the above.
func ArchOf(m *ir.Module) Arch {
	arch, _, _ := strings.Cut(m.Triple, "-")
	if arch != "" {
		return Arch(arch)
	}
	for _, f := range m.Funcs { // Triton writes no triple
		switch {
		case strings.HasPrefix(f.Name, "llvm.nvvm."), f.Prefix.Has("ptx_kernel"):
			return NVPTX
		case strings.HasPrefix(f.Name, "llvm.amdgcn."), f.Prefix.Has("amdgpu_kernel"):
			return AMDGPU
		}
	}
	return ""
}

// The address spaces. NVPTX and AMDGPU number these alike.
const (
	GenericSpace  = 0
	GlobalSpace   = 1
	SharedSpace   = 3 // one copy for each block; AMD's LDS
	ConstantSpace = 4
	PrivateSpace  = 5 // one copy for each thread; CUDA's local memory

	BufferResourceSpace = 8 // AMD's pointers with a length
)

// IsOnChip reports whether an address space is out of a host's reach.
func IsOnChip(space int) bool { return space == SharedSpace || space == PrivateSpace }

// IsGlobal reports whether a pointer into an address space is spelled as the
// host spells device memory: in 64 bits, with zero as null.
func IsGlobal(space int) bool { return space == GenericSpace || space == GlobalSpace }

// A Target is what a kernel was compiled for.
type Target struct {
	Arch     Arch
	CPU      string // such as "sm_90" or "gfx90a", or "" if the kernel names none
	Features string // such as "+ptx80,+sm_90"
}

// TargetOf returns the target of one of a module's kernels.
func TargetOf(m *ir.Module, kernel *ir.Func) Target {
	attrs := m.Expand(kernel.Attrs)
	cpu, _ := attrs.Find("target-cpu")
	features, _ := attrs.Find("target-features")
	return Target{Arch: ArchOf(m), CPU: cpu.Arg(), Features: features.Arg()}
}

// NameTarget writes into a module what Triton only tells its back end: the triple, and the CPU unless that is "".
func NameTarget(m *ir.Module, cpu string) {
	m.Triple = cmp.Or(m.Triple, map[Arch]string{NVPTX: "nvptx64-nvidia-cuda", AMDGPU: "amdgcn-amd-amdhsa"}[ArchOf(m)])
	for _, f := range m.Funcs {
		if cpu != "" && len(f.Blocks) > 0 && TargetOf(m, f).CPU == "" {
			f.Attrs = append(f.Attrs, ir.Attr{Name: "target-cpu", Text: fmt.Sprintf(`"target-cpu"=%q`, cpu)})
		}
	}
}

// WarpSize returns the number of lanes in a warp, which AMD calls a wave.
func (t Target) WarpSize() int {
	switch {
	case t.Arch != AMDGPU, strings.Contains(t.Features, "+wavefrontsize32"):
		return 32
	case strings.Contains(t.Features, "+wavefrontsize64"):
		return 64
	case strings.HasPrefix(t.CPU, "gfx1"): // gfx1010 and later, whose names have four digits
		return 32
	}
	return 64
}
