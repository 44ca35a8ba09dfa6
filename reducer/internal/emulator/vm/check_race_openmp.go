package vm

import (
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// LLVM's OpenMP runtime, and the code that its optimiser writes, have races of
// their own. A program cannot avoid them, so they are notes and not failures.

// excusedRaces is a core's list of such races.
type excusedRaces struct {
	excused     []*failure.Failure
	excusedSeen map[excusedPair]bool
}

type excusedPair struct{ write, other *ir.Instr }

func (e *excusedRaces) noteExcused(race *failure.Failure) {
	if pair := (excusedPair{race.Instr, race.Other.Instr}); !e.excusedSeen[pair] {
		if e.excusedSeen == nil {
			e.excusedSeen = map[excusedPair]bool{}
		}
		e.excused, e.excusedSeen[pair] = append(e.excused, race), true
	}
}

// excuse reports whether a race is the runtime's or the optimiser's, and notes it if so.
func (c *core) excuse(pair racePair, write, other party) bool {
	inRuntime := gpu.IsOpenMPFunction
	switch {
	case c.machine.holdsRuntimeState(pair.object, write.offset):
	case inRuntime(pair.write.Location().Function) && inRuntime(pair.other.Location().Function):
	case write.thread() == 0 && other.kind == plainRead && write.at.block() == other.at.block() && c.machine.isGuardedWrite(pair.write):
	default:
		return false
	}
	if !c.excusedSeen[excusedPair{pair.write, pair.other}] {
		race := c.describeParty(write, pair.object)
		race.Other = c.describeParty(other, pair.object)
		c.noteExcused(race)
	}
	return true
}

// holdsRuntimeState looks at the memory, because inlined runtime code has no
// locations of its own. AMDGPU's lowering merges shared variables into nameless
// fields. Those of the program are arrays: of bytes, if the optimiser moved them there.
func (m *machine) holdsRuntimeState(obj *object, offset uint64) bool {
	g := m.launch.Module.Global(obj.Symbol)
	if g == nil || !strings.HasPrefix(g.Name, "llvm.amdgcn.") || g.ValueType.Kind != ir.StructType {
		return obj.ofRuntime || gpu.IsOpenMPVariable(obj.Symbol)
	}
	for i, field := range slices.Backward(g.ValueType.Fields) {
		if offset >= m.layout.Offset(g.ValueType, uint64(i)) {
			isTable := field.Len == uint64(m.target.WarpSize) && field.Elem.Bits == 32 || field.Len > 0 && field.Elem.Kind == ir.PointerType
			return field.Kind != ir.ArrayType && !strings.Contains(field.String(), "SmartStack") || isTable
		}
	}
	return false
}

// isGuardedWrite recognises what the optimiser makes of a store in the serial
// part of a kernel that it converts to SPMD mode: all threads run that part,
// only thread 0 stores, and a barrier follows. The others have loaded the old
// value with no barrier in between, for a result that they do not store.
func (m *machine) isGuardedWrite(write *ir.Instr) bool {
	const convertedMode = 3
	if mode, known := m.executionMode(); known && mode != convertedMode {
		return false
	}
	preds := write.Block.Preds()
	if len(preds) != 1 || preds[0].Terminator().Op != ir.Br || preds[0].JumpTarget() != nil {
		return false
	}
	b := write.Block.JumpTarget()
	for hops := 0; b != nil && hops < 3; b, hops = b.JumpTarget(), hops+1 {
		for _, in := range b.Instrs {
			if gpu.EffectsOf(in).Barrier || in.Callee() == "__kmpc_barrier_simple_spmd" {
				return true
			}
			if in.Pointer() != nil {
				return false
			}
		}
	}
	return false
}

// executionMode reads the kernel's environment, which a reduced case may lack.
func (m *machine) executionMode() (mode uint64, known bool) {
	g := m.launch.Module.Global(m.launch.Kernel + "_kernel_environment")
	if g == nil || g.Init == nil || len(g.Init.Elems) == 0 || len(g.Init.Elems[0].Elems) < 3 {
		return 0, false
	}
	return g.Init.Elems[0].Elems[2].Bits()
}

// beforePublishing precedes a store, in case it is one with which the runtime
// shares a table that it has allocated. Its dynamic schedule needs every warp to
// have seen the null that was there, which on hardware they do while thread 0
// allocates, and it frees the table while they still read it.
func (b *Builder) beforePublishing(store *ir.Instr) {
	if b.machine.openMP && store.Operand(0).Type().Kind == ir.PointerType && store.Pointer().Type().AddrSpace == gpu.SharedSpace {
		b.emit(Op{exec: execAdopt, a: b.Value(store.Pointer())[1], b: b.operand(0)[1]})
		b.emit(Op{exec: execYield})
	}
}

// execAdopt marks the heap block b as the runtime's, if a is one of its pointer variables.
func execAdopt(w *warp, o *Op) {
	variable, block := w.core.objects[w.reg(o.a)[w.lanes[0]]], w.core.objects[w.reg(o.b)[w.lanes[0]]]
	if variable != nil && block != nil && block.Storage == failure.Heap && variable.size == 8 && gpu.IsOpenMPVariable(variable.Symbol) {
		block.ofRuntime = true
	}
}

// execYield ends the warp's turn, and does not count the rest of it as steps.
func execYield(w *warp, _ *Op) {
	w.core.steps -= uint64(w.fuel)
	w.fuel, w.polled = 0, false
	w.park(runnable)
}
