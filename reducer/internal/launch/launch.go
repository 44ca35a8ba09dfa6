// Package launch describes one kernel launch in memory: code, shape, arguments
// and the device memory that it starts from.
package launch

import (
	"fmt"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// A Dim is an extent or a position in x, y and z.
type Dim [3]uint32

// Count returns how many positions an extent has.
func (d Dim) Count() uint64 { return uint64(d[0]) * uint64(d[1]) * uint64(d[2]) }

// At returns position i of an extent, where x varies fastest.
func (d Dim) At(i uint64) Dim {
	x, y := uint64(d[0]), uint64(d[1])
	return Dim{uint32(i % x), uint32(i / x % y), uint32(i / x / y)}
}

// Index is the inverse of At.
func (d Dim) Index(at Dim) uint64 {
	return uint64(at[0]) + uint64(d[0])*(uint64(at[1])+uint64(d[1])*uint64(at[2]))
}

// Plus adds two positions.
func (d Dim) Plus(e Dim) Dim { return Dim{d[0] + e[0], d[1] + e[1], d[2] + e[2]} }

// String writes a position as "47", or "(0, 7)" if it needs more than x.
func (d Dim) String() string {
	switch {
	case d[2] != 0:
		return fmt.Sprintf("(%d, %d, %d)", d[0], d[1], d[2])
	case d[1] != 0:
		return fmt.Sprintf("(%d, %d)", d[0], d[1])
	}
	return fmt.Sprint(d[0])
}

// A Launch is all that is needed to run a kernel once.
type Launch struct {
	Module      *ir.Module
	Kernel      string
	Grid        Dim // in blocks, on every target
	Block       Dim
	SharedBytes uint64 // dynamic shared memory
	Buffers     []Buffer
	Args        []Arg // one for each parameter of the kernel
	Globals     []Global
	Textures    []Texture
	Bounds      Bounds
	// Cooperative lets the blocks meet at grid barriers.
	Cooperative bool
	// Cluster is the extent of the groups of blocks that share their shared memory, or zero.
	Cluster Dim
	Checks
	// Triton is how Python made the launch, or nil. It holds only for the module as it was compiled.
	Triton *TritonCall
}

// A TritonCall is what a reproducer in Python needs. Its fields are keys of launch.json.
type TritonCall struct {
	Function string `json:"function"`
	// Arguments are those of the call, in Python. They refer to Launch.Args by their names.
	Arguments string `json:"arguments"`
	// Source defines the function, and all that it uses.
	Source string `json:"source"`
	Arch   string `json:"arch"` // such as sm_90
}

// Bounds says how well the buffers' extents are known.
type Bounds uint8

// The values of Bounds.
const (
	ExactBounds    Bounds = iota // each buffer is one allocation
	InferredBounds               // a buffer may span several, which hides overruns between them
)

// A Buffer is a range of global memory.
type Buffer struct {
	Name    string
	Address uint64 // 0 if the buffer may be placed anywhere
	Data    *Bytes
	Expect  *Bytes // the right contents after the launch, or nil
	State   State
}

// A State says whether a kernel may use a buffer. Its values are those of launch.json.
type State string

// The values of State. A buffer that is not Live has no contents.
const (
	Live   State = ""
	Freed  State = "freed"
	OnHost State = "host" // the host's own memory, which a device cannot reach
)

// WithoutExpect returns buffers without their expected contents.
func WithoutExpect(buffers []Buffer) []Buffer {
	buffers = slices.Clone(buffers)
	for i := range buffers {
		buffers[i].Expect = nil
	}
	return buffers
}

// A Global replaces the initialiser of one of the module's variables.
type Global struct {
	Name string
	Data *Bytes
	// Address, if not 0, places the variable, which a kernel can then reach through a pointer alone.
	Address uint64
}

// ArgKind says how an argument is given. Its values are the keys of launch.json.
type ArgKind string

// The kinds of argument.
const (
	BufferArg  ArgKind = "buffer" // Buffer and Offset
	BytesArg   ArgKind = "bytes"  // Bytes: a value of any type, as it lies in memory
	PointerArg ArgKind = "ptr"    // Bits, as for all that follow
	I8Arg      ArgKind = "i8"
	I16Arg     ArgKind = "i16"
	I32Arg     ArgKind = "i32"
	I64Arg     ArgKind = "i64"
	F32Arg     ArgKind = "f32"
	F64Arg     ArgKind = "f64"
)

// An Arg is the value of one kernel parameter.
type Arg struct {
	Kind   ArgKind
	Buffer string
	Offset int64
	Bits   uint64 // zero-extended
	Bytes  []byte // immutable

	Name string // in the source, or ""
	Tensor
}

// Clone returns a launch that can be edited without changing l.
func (l *Launch) Clone() *Launch {
	c := *l
	c.Module, c.Triton = l.Module.Clone(), nil
	c.Buffers, c.Args, c.Globals = slices.Clone(l.Buffers), slices.Clone(l.Args), slices.Clone(l.Globals)
	c.Textures = slices.Clone(l.Textures)
	return &c
}

// Target returns what the kernel was compiled for.
func (l *Launch) Target() gpu.Target { return gpu.TargetOf(l.Module, l.Func()) }

// Func returns the kernel.
func (l *Launch) Func() *ir.Func { return l.Module.Func(l.Kernel) }

// Roots returns the symbols from which all that the launch needs can be reached.
func (l *Launch) Roots() []string {
	roots := []string{l.Kernel}
	for _, g := range l.Globals {
		if g.Address != 0 {
			roots = append(roots, g.Name)
		}
	}
	return roots
}

// Buffer returns the buffer with the given name, or nil.
func (l *Launch) Buffer(name string) *Buffer {
	if i := slices.IndexFunc(l.Buffers, func(b Buffer) bool { return b.Name == name }); i >= 0 {
		return &l.Buffers[i]
	}
	return nil
}

// Threads returns how many threads the launch has.
func (l *Launch) Threads() uint64 { return l.Grid.Count() * l.Block.Count() }

// BufferBytes returns the total size of the buffers.
func (l *Launch) BufferBytes() uint64 {
	var total uint64
	for _, b := range l.Buffers {
		total += b.Data.Size()
	}
	return total
}
