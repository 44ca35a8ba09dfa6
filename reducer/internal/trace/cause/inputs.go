package cause

import (
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
)

// inputFlow tells the events that derive from the launch's input (thread and
// block ids, arguments, memory) from those that a constant could replace
// without hiding anything. The launch's size counts as a constant.
type inputFlow struct {
	trace   *trace.Trace
	derived []bool
	varies  map[execution]bool
	needed  map[ir.Origin]bool
}

// An execution is an instruction in one thread, or with a nil thread in all.
type execution struct {
	instr  *ir.Instr
	thread *trace.Thread
}

func newInputFlow(t *trace.Trace, needed map[ir.Origin]bool) *inputFlow {
	flow := &inputFlow{trace: t, derived: make([]bool, t.Len()), varies: map[execution]bool{}, needed: needed}
	first := map[execution]trace.ID{}
	note := func(where execution, id trace.ID) (isFirst bool) {
		earlier, ok := first[where]
		if !ok {
			first[where] = id
		} else if t.Value(earlier) != t.Value(id) {
			flow.varies[where] = true
		}
		return !ok
	}
	for id, e := range t.Events() {
		flow.derived[id] = flow.derives(id, e)
		switch {
		case e.Phase != emulator.Done:
		case flow.derived[id]:
			// Only a thread that has had a constant here needs to know.
			if _, ok := first[execution{e.Instr, e.Thread}]; ok {
				flow.varies[execution{e.Instr, e.Thread}] = true
			}
		case note(execution{e.Instr, e.Thread}, id):
			note(execution{e.Instr, nil}, id)
		}
	}
	return flow
}

func (f *inputFlow) fromInput(id trace.ID) bool {
	return id < trace.None || id.IsEvent() && f.derived[id]
}

func (f *inputFlow) derives(id trace.ID, e *trace.Event) bool {
	access := f.trace.Access(id)
	switch in := e.Instr; {
	case len(access.Reads) == 1 && access.Read.In(failure.LaunchInfo):
		return false
	case len(access.Reads) == 1 && gpu.IsOpenMPVariable(access.Read.Object.Symbol) && in.Type().Kind == ir.IntType && in.Type().Bits <= 16:
		return false // a thread's level or its team's size, which is found by its id
	case slices.ContainsFunc(access.Reads, func(s trace.Span) bool { return s.Initial && isInput(f.trace.Launch, *s.Object) }):
		return true
	case readsID(in):
		return true
	case in.Op == ir.Store && access.Write.In(failure.Private):
		// "if (input) x = 1" makes x an input, on the stack as in a phi.
		if f.fromInput(e.Control) {
			return true
		}
	}
	return slices.ContainsFunc(f.trace.Deps(id), f.fromInput)
}

func readsID(in *ir.Instr) bool {
	which, _ := gpu.CoordinateOf(in)
	return which == gpu.ThreadID || which == gpu.BlockID
}

func isInput(l *launch.Launch, object failure.Object) bool {
	if object.Storage != failure.Variable {
		return true
	}
	given := slices.ContainsFunc(l.Globals, func(g launch.Global) bool { return g.Name == object.Symbol })
	g := l.Module.Global(object.Symbol)
	return given || g == nil || g.Keyword != "constant"
}

// isConstant reports whether an event's instruction could be replaced by its value.
func (f *inputFlow) isConstant(id trace.ID) bool {
	e := f.trace.Event(id)
	if f.derived[id] || e.Phase != emulator.Done || f.trace.Access(id).Write.Size > 0 {
		return false
	}
	if f.needed[e.Instr.Origin] || f.varies[execution{e.Instr, e.Thread}] || f.varies[execution{e.Instr, nil}] {
		return false
	}
	if trace.IsDecision(e.Instr) {
		return true
	}
	return CanSpell(e.Instr.Type(), f.trace.Value(id))
}

// CanSpell reports whether a value of a trace can be written into the IR anywhere.
func CanSpell(t *ir.Type, v emulator.Value) bool {
	switch {
	case v.Opaque:
		return false
	case t.Kind == ir.PointerType:
		isVariable := v.Object.Storage == failure.Variable || v.Object.Storage == failure.Shared
		isNearNull := v.Object.Storage == failure.NoStorage && v.Bits < 1<<32 && gpu.IsGlobal(t.AddrSpace)
		return !t.IsTypedPointer() && (isVariable || isNearNull)
	}
	return (t.Kind == ir.IntType || t.Kind == ir.FloatType) && t.Bits <= 64
}
