package vm

import (
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// A Target holds all that differs between GPU architectures, for one launch.
type Target struct {
	WarpSize int
	// Lockstep says that the lanes of a warp never run apart, so any fence orders them.
	Lockstep bool
	// ToleratesMisalignment says that a plain access to global memory needs no alignment.
	ToleratesMisalignment bool
	// PTX says that atomics are relaxed whatever clang calls them, and fault on the stack; that
	// aligned neighbours become one wide access; and that a NaN converts to an integer as in cvt.
	PTX bool
	// WindowNull is how a shared or private pointer spells the generic null.
	WindowNull uint64
	Builtins   Table
	// Assemble lowers inline assembly, which updates its operands.
	Assemble func(b *Builder, text string, operands []AsmValue)
	// VariadicAlign aligns every variable argument. If it is 0, each is aligned as its type is.
	VariadicAlign uint64
	HostObjects   []HostObject
	// GridBarrier is the address at which the blocks of a cooperative launch count themselves in.
	GridBarrier uint64
	// Linked has the variables that the module would have had from a device library.
	Linked map[string]uint64
}

// A HostObject is global memory that the host's runtime sets up for a launch.
type HostObject struct {
	Name        string
	Data        *launch.Bytes
	Address     uint64 // if the code relies on one
	Unknown     string // why an access cannot be judged, if it cannot
	DropsWrites bool
}

// HostPointer returns a pointer to one of the target's HostObjects.
func (b *Builder) HostPointer(name string) []Reg {
	obj := b.machine.hostObjects[name]
	return []Reg{b.Constant(obj.base), b.Constant(obj.id)}
}

// BufferAddress returns where one of the launch's buffers lies.
func (b *Builder) BufferAddress(name string) (address, provenance uint64) {
	return b.machine.buffers[name].base, b.machine.buffers[name].id
}

// Launch returns the launch that is being run.
func (b *Builder) Launch() *launch.Launch { return b.machine.launch }

// WarpSize returns the number of lanes in a full warp.
func (b *Builder) WarpSize() int { return b.machine.target.WarpSize }

// toGeneric turns a pointer as it lies in memory into a generic address.
func (t *Target) toGeneric(p part, bits uint64) uint64 {
	switch {
	case p.window == 0:
		return bits
	case bits == t.WindowNull:
		return 0
	}
	return p.window | bits&arith.LowBits(32)
}

// fromGeneric is the inverse of toGeneric.
func (t *Target) fromGeneric(p part, address uint64) uint64 {
	switch {
	case p.window == 0:
		return address
	case address == 0:
		return t.WindowNull
	}
	return address & arith.LowBits(32)
}

// InWindow returns the op that turns a generic address into an offset into a window, if that is not 0.
func (b *Builder) InWindow(window uint64, bits uint8) Op {
	return ScalarOp(bits, func(x, _, _ uint64) uint64 { return b.machine.target.fromGeneric(part{window: window}, x) })
}
