package vm

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/simd"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// WidestAccess is the most bytes that either target moves in one instruction.
const WidestAccess = 16

func (b *Builder) memory() []Reg {
	in := b.Instr
	switch in.Op {
	case ir.Alloca:
		return b.alloca()
	case ir.GetElementPtr:
		return b.elementPointer()
	case ir.Load:
		return b.Load(b.Value(in.Pointer()), in.Type(), WidestAccess)
	case ir.Store:
		b.beforePublishing(in)
		b.Store(b.Value(in.Pointer()), in.Operand(0).Type(), WidestAccess, b.operand(0))
	case ir.CmpXchg:
		return b.compareExchange()
	case ir.AtomicRMW:
		return b.AtomicUpdate(in.Predicate(), b.operand(0), in.Operand(1))
	case ir.Fence:
		b.Fence(b.orderingOf(in))
	}
	return nil
}

// An Ordering says with which threads a fence or an atomic synchronises.
type Ordering struct {
	Releases, Acquires Scope
	// Atomic is for whom an access is atomic. With NoScope it is only volatile.
	Atomic Scope
}

// Both returns the ordering of a full fence, or of an atomic that acquires and releases.
func Both(s Scope) Ordering { return Ordering{s, s, s} }

// Fence emits a fence. Every store is visible at once, so it matters only to races.
func (b *Builder) Fence(o Ordering) {
	b.emit(Op{exec: execFence, imm: uint64(o.Releases), c: b.Constant(uint64(o.Acquires))})
}

// orderingOf reads the words of a fence or an atomic.
func (b *Builder) orderingOf(in *ir.Instr) Ordering {
	words := slices.Concat(in.Flags, in.Options)
	named, _ := words.Find("syncscope")
	o := Both(DeviceScope)
	switch name, _, _ := strings.Cut(strings.Trim(named.Arg(), `"`), "-"); name {
	case "singlethread":
		o = Ordering{Atomic: BlockScope}
	case "block", "workgroup", "wavefront":
		o = Both(BlockScope)
	}
	isBuiltIn := b.machine.target.PTX && !b.machine.openMP && (in.Op == ir.AtomicRMW || in.Op == ir.CmpXchg)
	both := words.Has("acq_rel") || words.Has("seq_cst") && !isBuiltIn
	if !both && !words.Has("release") {
		o.Releases = NoScope
	}
	if !both && !words.Has("acquire") {
		o.Acquires = NoScope
	}
	return o
}

// synchronise makes an access volatile or atomic.
func (b *Builder) synchronise(a *access, o Ordering) {
	a.polls, a.releases, a.acquires, a.scope = true, o.Releases, o.Acquires, o.Atomic
	if o.Atomic == NoScope && b.machine.doubtsRaces {
		a.spins, a.ofLibrary = b.spins(b.Instr), gpu.IsToolkitFile(b.Instr.Location().File)
	}
	b.machine.hasWeakAccesses = b.machine.hasWeakAccesses || o.Atomic == BlockScope || a.isVolatileWrite() && b.machine.doubtsRaces
}

func (b *Builder) alloca() []Reg {
	in := b.Instr
	identity, name := failure.Object{Storage: failure.Private, Origin: in.Origin}, cmp.Or(ir.VariableName(in), in.Name)
	if isDynamic(in) {
		return b.dynamicAlloca(identity, name)
	}
	size := b.machine.layout.Size(in.Elem)
	if in.NumOperands() > 0 {
		count, _ := ir.ConstIndex(in.Operand(0))
		size = min(size, maxFrameBytes+1) * min(count, maxFrameBytes+1)
	}
	pointer := b.stackSlot(identity, name, size, in.Options.Uint("align"))
	if size <= 8 && onlyLoadedAndStored(in, size, b.machine.layout) {
		if b.scalarSlots == nil {
			b.scalarSlots = map[*ir.Instr]int{}
		}
		slot := len(b.fn.slots) - 1
		b.scalarSlots[in], b.fn.slots[slot].scalar = slot, true
	}
	return pointer
}

// stackSlot emits the op that makes a slot, and returns the pointer to it.
func (b *Builder) stackSlot(identity failure.Object, name string, size, align uint64) []Reg {
	fn := b.fn
	if fn.stackSize+size > maxFrameBytes {
		GiveUp("a call needs more than the emulator's limit of %d KiB of stack", maxFrameBytes>>10)
	}
	offset := ir.AlignUp(fn.stackSize, max(min(align, windowStart), WidestAccess))
	fn.stackSize = offset + size + 1 // so that one slot's end is not the next one's start
	fn.slots = append(fn.slots, stackSlot{identity: identity, name: name, offset: offset, size: size})
	pointer := b.newRegs(2)
	b.emit(Op{exec: execAlloca, d: pointer[0], a: pointer[1], imm: uint64(len(fn.slots) - 1)})
	return pointer
}

// onlyWidensIndex reports whether an instruction needs no op, as its users extend the sign themselves.
func onlyWidensIndex(in *ir.Instr) bool {
	const mostUsers = 8 // as each of them asks
	return in.Op == ir.SExt && in.Type().Equal(ir.Int(64)) && len(in.Users()) <= mostUsers &&
		!slices.ContainsFunc(in.Users(), func(user *ir.Instr) bool { return user.Op != ir.GetElementPtr })
}

func (b *Builder) elementPointer() []Reg {
	in := b.Instr
	offset, variable := b.machine.splitIndices(in.Elem, operandsOf(in)[1:])
	address := b.scalars(in.Operand(0))
	for _, v := range variable {
		if wide, isInstr := v.index.(*ir.Instr); isInstr && onlyWidensIndex(wide) {
			v.index = wide.Operand(0)
		}
		address = b.Elementwise(Op{exec: execIndex, simd: simd.Index, rule: anyRule, bits: b.BitsOf(v.index), imm: v.scale}, address, b.Value(v.index), []Reg{b.Constant(offset)})
		offset = 0
	}
	if offset != 0 {
		address = b.Elementwise(IntegerOp(ir.Add, 64), address, []Reg{b.Constant(offset)})
	}
	if p := b.machine.scalarPart(in.Type().Scalar()); p.bits == 32 && len(variable) > 0 {
		wrap := func(x, base, _ uint64) uint64 { return base&^arith.LowBits(32) | x&arith.LowBits(32) }
		address = b.Elementwise(ScalarOp(64, wrap), address, b.scalars(in.Operand(0)))
	}
	base := b.operand(0)
	var result []Reg
	for i := range max(int(in.Type().Len), 1) {
		result = append(result, address[min(i, len(address)-1)], base[min(2*i+1, len(base)-1)])
	}
	return result
}

// newAccess describes the current instruction's access to a value of type t.
// The alignment that counts is that of the machine instruction: the IR's
// promise, but no more than the width of the access.
func (b *Builder) newAccess(kind failure.Access, t *ir.Type, regs []Reg) *access {
	size := b.machine.layout.StoreSize(t)
	natural := uint64(1) << (bits.Len64(max(size, 1)) - 1)
	promised := b.Instr.Options.Uint("align")
	if promised == 0 {
		promised = b.machine.layout.Align(t)
	}
	a := &access{
		kind: kind, size: size, parts: b.machine.memoryShapeOf(t).parts, regs: regs,
	}
	switch in := b.Instr; {
	case in.Flags.Has("atomic"), in.Op == ir.AtomicRMW, in.Op == ir.CmpXchg:
		b.synchronise(a, b.orderingOf(in))
	case in.Flags.Has("volatile"):
		b.synchronise(a, Ordering{})
	default:
		natural = b.mergedWidth(natural, promised)
	}
	a.align = min(promised, natural, WidestAccess)
	if kind == failure.Read {
		isPlain := b.Instr.Op == ir.Load && !a.polls
		a.idle = isPlain && onlyStoredBack(b.Instr, b.Instr, 4)
		if b.machine.triton && !a.polls {
			a.discardable = &replicatedLoad{load: b.Instr, stores: b.stores, width: b.machine.width}
		} else if isPlain {
			a.discardable = b.speculationOf(b.Instr)
		}
		b.NoteFormat(b.stored, regs...) // Triton changes a result's layout by way of shared memory
		return a
	}
	a.byteAt = storedByte
	if t.Scalar().Kind == ir.FloatType {
		a.floats = arith.Formats[t.Scalar().String()]
	} else if b.machine.triton && len(regs) > 0 {
		a.floats = b.formats[regs[len(regs)-1]]
	}
	b.stored = a.floats
	return a
}

// CopyMemory emits a memmove.
func (b *Builder) CopyMemory(to, from []Reg, length Reg) {
	a := &access{regs: from, byteAt: copiedByte, align: b.copyAlignment(0), sourceAlign: b.copyAlignment(1)}
	b.emit(Op{exec: execCopyMemory, a: to[0], b: to[1], c: length, access: a})
}

// Atomic emits an update of memory to fn(old, x, y), and returns the old value.
func (b *Builder) Atomic(operation string, address []Reg, t *ir.Type, fn arith.Func, x, y []Reg) []Reg {
	if IsWide(t) {
		Unsupported("atomic operations on %s", t)
	}
	old := b.newRegs(len(x))
	regs := slices.Concat(old, x, y)
	a := b.newAccess(failure.Write, t, regs)
	if !a.polls {
		b.synchronise(a, Ordering{Atomic: DeviceScope})
	}
	a.locks, a.needsSharedOrGlobal = operation == "cas", b.machine.target.PTX && !isOnStack(b.Instr.Pointer())
	a.updates, a.idle = true, b.Instr.Op != ir.CmpXchg && !b.Instr.Used()
	a.exchanges = operation == "xchg"
	a.rechecks = operation == "cas" || strings.Contains(operation, "min") || strings.Contains(operation, "max")
	b.emit(Op{exec: execAtomic, a: address[0], b: address[1], fn: fn, access: a})
	if b.machine.launch.Cooperative {
		b.emit(Op{exec: execPauseAtGrid, a: address[0]})
	}
	return old
}

// isOnStack reports whether llc can see that a pointer, which may be nil, is to a
// local variable. It then makes plain accesses of an atomic.
func isOnStack(pointer ir.Value) bool {
	for range maxOffsets {
		in, isInstr := pointer.(*ir.Instr)
		if !isInstr || in.Op != ir.GetElementPtr && in.Op != ir.AddrSpaceCast && in.Op != ir.BitCast {
			return isInstr && in.Op == ir.Alloca
		}
		pointer = in.Operand(0)
	}
	return false
}

func (b *Builder) compareExchange() []Reg {
	t := b.Instr.Operand(1).Type()
	expected := b.operand(1)
	old := b.Atomic("cas", b.operand(0), t, arith.SwapIfEqual, b.operand(2), expected)
	return append(old, b.compute(Op{exec: execEqual, rule: equalRule, a: old[0], b: expected[0]}))
}

// AtomicUpdate emits an atomicrmw.
func (b *Builder) AtomicUpdate(operation string, pointer []Reg, value ir.Value) []Reg {
	t, x := value.Type(), b.Value(value)
	fn := arith.Atomic(operation, arith.Number{Format: arith.Formats[t.Scalar().String()], Bits: b.BitsOf(value)})
	if fn == nil {
		Unsupported("atomicrmw %s", operation)
	}
	return b.Atomic(operation, pointer, t, fn, x, x)
}

// FillMemory emits a memset.
func (b *Builder) FillMemory(to, value []Reg, length Reg) {
	b.emit(Op{exec: execFillMemory, a: to[0], b: to[1], c: length, access: &access{regs: value, byteAt: filledByte}})
}

// Synchronising makes the accesses that emit produces atomic or volatile.
func (b *Builder) Synchronising(ordering Ordering, emit func()) {
	start := len(b.fn.code)
	emit()
	for _, o := range b.fn.code[start:] {
		if o.access != nil {
			b.synchronise(o.access, ordering)
		}
	}
}
