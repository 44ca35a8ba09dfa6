package vm

import (
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/simd"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// A Reg names one word in each lane of a frame. Integers are held zero-extended,
// and floating-point numbers as their bits. Register 0 is a defined zero.
type Reg int32

// A function is an IR function in register form. It is compiled on its first call.
type function struct {
	ir      *ir.Func
	index   int
	address uint64

	code       []Op
	vectorised []simd.Op // one for each of code, if the machine uses them
	regs       int
	constants  []constant
	params     [][]Reg
	variadic   []Reg // the pointer to the variable arguments
	slots      []stackSlot
	stackSize  uint64
	loops      int
}

type constant struct {
	reg Reg
	word
}

// A stackSlot is an alloca, or a byval parameter's copy.
type stackSlot struct {
	identity     failure.Object
	name         string
	offset, size uint64
	scalar       bool // a variable that is only loaded and stored as a whole
}

// An Op is one operation on the active lanes of a warp: d = f(a, b, c).
type Op struct {
	exec       func(*warp, *Op)
	d, a, b, c Reg
	rule       shadowRule
	guarded    bool  // by a condition that is not among its operands
	bits       uint8 // the width of the operands
	checked    bool  // for an overflow
	signed     bool  // of a comparison
	lastSite   siteID
	simd       simd.Code
	imm        uint64 // most often the mask of the result's width
	fn         arith.Func
	in         *ir.Instr

	access   *access   // of a memory operation
	edges    []edge    // of a branch
	call     *callSite // of a call or return
	exchange *Exchange // of an operation across lanes
	probe    *probe
}

// An edge leads to a block and sets its phis.
type edge struct {
	block      *ir.Block
	pc         int
	moves      []move
	vectorised []simd.Op
	value      uint64 // of a switch case
	loop       *loop  // that block heads
	back       bool   // from within that loop
}

type move struct{ to, from Reg }

type callSite struct {
	callee   *function // nil for an indirect call, whose address is in a
	args     [][]Reg
	variadic []Reg
	results  []Reg
}

// An access describes the memory that an op touches. Its address is in a and
// the provenance in b.
type access struct {
	kind                failure.Access
	size, align         uint64
	parts               []part
	regs                []Reg         // the words that are loaded or stored
	polls               bool          // volatile or atomic, so perhaps waiting for another thread
	updates             bool          // an atomic that reads as well as writes
	exchanges           bool          // an atomic whose new value owes nothing to the old
	rechecks            bool          // an atomic that compares first, so a stale read before it does no harm
	deferred            bool          // of an asynchronous copy, whose pointers are not in a and b
	scope               Scope         // of an atomic: the threads that it is atomic for; NoScope if it is only volatile
	idle                bool          // what it reads cannot steer the thread
	locks               bool          // a compare-and-swap
	spins               bool          // a volatile load that waits for a flag
	ofLibrary           bool          // a volatile access in a header of the toolkit, which knows its hardware
	needsSharedOrGlobal bool          // an atomic whose machine instruction faults on the stack
	sourceAlign         uint64        // of a copy
	acquires            Scope         // of an atomic with acquire ordering
	releases            Scope         // of an atomic with release ordering
	floats              *arith.Format // of the numbers that it stores, if they are such
	discardable         discardable   // if it is such a load
	// byteAt returns one of the bytes that a lane is about to write.
	byteAt func(w *warp, o *Op, lane uint8, i uint64) cell
}

// awaits reports whether the access can tell a thread what another has done.
func (a *access) awaits() bool {
	return a.polls && (a.kind == failure.Read || a.updates && !a.idle)
}
