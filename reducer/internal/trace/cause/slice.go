// Package cause finds in a trace the steps that led to a failure: its dynamic
// slice, less whatever is the same for every input.
package cause

import (
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
)

// A depMask picks among an event's dependences by their index.
type depMask uint64

const allDeps depMask = math.MaxUint64

func (m depMask) has(i int) bool { return m == allDeps || m>>i&1 != 0 }

// A Slice is the events that led to a failure.
type Slice struct {
	Trace *trace.Trace
	Roots
	// Events lists the members, those nearest to the failure first.
	Events []trace.ID

	flow    *inputFlow
	supply  *supply // nil unless this is a core
	members map[trace.ID]depMask
	pending []trace.ID
}

// Of returns the slice that ends in the given roots. The needed instructions
// never count as constants, as they were none before the launch was cut.
func Of(t *trace.Trace, roots Roots, needed map[ir.Origin]bool) *Slice {
	s := &Slice{Trace: t, Roots: roots, flow: newInputFlow(t, needed), members: map[trace.ID]depMask{}}
	s.addRoots()
	return s
}

func (s *Slice) addRoots() {
	roots := s.Roots
	if roots.WrongValue {
		s.add(roots.Site, allDeps)
	}
	for _, id := range []trace.ID{roots.Site, roots.Other, roots.Writer} {
		s.add(id, s.addressDeps(id))
	}
	for _, id := range roots.Undefined {
		s.add(id, s.undefinedDeps(id))
	}
	for _, id := range roots.Guards {
		s.add(id, allDeps)
	}
	s.complete()
	if len(s.Threads()) > 1 { // then it matters what ordered them
		for _, party := range []trace.ID{roots.Site, roots.Other} {
			s.add(s.BarrierBefore(party), 0)
		}
		s.complete()
	}
}

// addressDeps leaves out the data that a faulty access moves, which is not why it is faulty.
func (s *Slice) addressDeps(id trace.ID) depMask {
	if !id.IsEvent() {
		return 0
	}
	switch in := s.Trace.Event(id).Instr; {
	case s.WrongMask && in.Callee() == "": // an instruction of PTX has it last, and an intrinsic first
		return 1 << in.NumArgs()
	case in.Op == ir.Store, s.WrongMask:
		return 1 << 1
	case in.Pointer() != nil:
		return 1 << 0
	case gpu.EffectsOf(in).FailsAssertion:
		return 0
	case strings.HasPrefix(in.Callee(), "llvm.amdgcn.raw.ptr.buffer.store"):
		return 1<<2 | 1<<3 | 1<<4
	case in.Op == ir.Call && in.Callee() == "" && in.Type().Kind == ir.VoidType && gpu.AsyncPartOf(in) == gpu.NotAsync:
		return pointersAndGuards(in)
	}
	return allDeps
}

// pointersAndGuards picks what says where and whether inline assembly stores, if it has a pointer.
func pointersAndGuards(in *ir.Instr) depMask {
	var pointers, guards depMask
	for i := range in.NumArgs() {
		if in.Arg(i).Type().Kind == ir.PointerType {
			pointers |= 1 << (i + 1)
		} else if in.Arg(i).Type().Equal(ir.I1) {
			guards |= 1 << (i + 1)
		}
	}
	if pointers == 0 {
		return allDeps
	}
	return pointers | guards
}

// undefinedDeps picks the operands that pass an undefined value on.
func (s *Slice) undefinedDeps(id trace.ID) depMask {
	var mask depMask
	path := append([]trace.ID{s.Site}, s.Undefined...)
	for i, dep := range s.Trace.Deps(id) {
		if dep.IsEvent() && slices.Contains(path, dep) {
			mask |= 1 << i
		}
	}
	return mask
}

// BarrierBefore returns the last barrier that an event's thread had passed, or None.
func (s *Slice) BarrierBefore(event trace.ID) trace.ID {
	if !event.IsEvent() {
		return trace.None
	}
	return s.Trace.Last(s.Trace.Event(event).Thread, func(id trace.ID, e *trace.Event) bool {
		return id < event && gpu.EffectsOf(e.Instr).Barrier
	})
}

func (s *Slice) add(id trace.ID, follow depMask) {
	if !id.IsEvent() {
		return
	}
	old, known := s.members[id]
	if !known {
		s.Events = append(s.Events, id)
	}
	if !known || follow&^old != 0 {
		s.members[id], s.pending = old|follow, append(s.pending, id)
	}
}

// complete adds what the members depend on, breadth first.
func (s *Slice) complete() {
	narrow := map[trace.ID]bool{s.Site: true} // these follow only some operands, whoever uses them
	for _, id := range s.Undefined {
		narrow[id] = true
	}
	for i := 0; i < len(s.pending); i++ {
		id := s.pending[i]
		for dep := range s.Deps(id) {
			if !narrow[dep] {
				s.add(dep, allDeps)
			}
		}
		if s.supply == nil {
			s.add(s.Control(id), allDeps)
		}
	}
	s.pending = nil
}

// DataFirst returns the members in the order in which a reader would ask for
// them: where the failing values came from, and only then why the thread got there.
func (s *Slice) DataFirst() []trace.ID {
	var order []trace.ID
	seen := map[trace.ID]bool{}
	visit := func(id trace.ID) {
		if id.IsEvent() && !seen[id] {
			seen[id], order = true, append(order, id)
		}
	}
	// The nearest guard is as telling as the data.
	if guard := s.Control(s.Site); s.Has(guard) {
		visit(guard)
	}
	next := len(order)
	for visit(s.Site); next < len(order); next++ {
		for dep := range s.Deps(order[next]) {
			visit(dep)
		}
	}
	for _, id := range s.Events {
		visit(id)
	}
	return order
}

// Has reports whether an event is a member.
func (s *Slice) Has(id trace.ID) bool {
	_, ok := s.members[id]
	return ok
}

// Deps yields the members and parameters that a member's value came from.
func (s *Slice) Deps(id trace.ID) iter.Seq[trace.ID] { return s.deps(id, s.members[id]) }

func (s *Slice) deps(id trace.ID, follow depMask) iter.Seq[trace.ID] {
	return func(yield func(trace.ID) bool) {
		if operand, ok := s.flow.forwarded(id); ok {
			follow &= 1 << operand
		}
		for i, dep := range s.Trace.Deps(id) {
			if dep == trace.None || !follow.has(i) || dep.IsEvent() && s.flow.isConstant(dep) || s.supply != nil && s.supply.supplies(id, dep) {
				continue
			}
			if !yield(dep) {
				return
			}
		}
	}
}

// Control returns the nearest branch or call that decided whether an event
// happens, leaving out branches that always go one way.
func (s *Slice) Control(id trace.ID) trace.ID {
	id = s.Trace.Event(id).Control
	for id.IsEvent() && s.flow.isConstant(id) {
		id = s.Trace.Event(id).Control
	}
	return id
}

// Threads returns the threads that take part, the one that fails first.
func (s *Slice) Threads() []*trace.Thread {
	var threads []*trace.Thread
	seen := map[*trace.Thread]bool{}
	add := func(th *trace.Thread) {
		if !seen[th] {
			seen[th], threads = true, append(threads, th)
		}
	}
	for _, id := range s.Events {
		add(s.Trace.Event(id).Thread)
	}
	return threads
}

// Instrs returns the instructions of the members.
func (s *Slice) Instrs() map[*ir.Instr]bool {
	instrs := map[*ir.Instr]bool{}
	for _, id := range s.Events {
		instrs[s.Trace.Event(id).Instr] = true
	}
	return instrs
}

// Closure returns Instrs, and all else that those instructions need in their
// other executions by the given threads. If there are several threads, their
// barriers stay.
func (s *Slice) Closure(threads map[*trace.Thread]bool) map[*ir.Instr]bool {
	t, follow := s.Trace, map[*ir.Instr]depMask{}
	for id, mask := range s.members {
		follow[t.Event(id).Instr] |= mask
	}
	undefined := map[*ir.Instr]bool{t.Event(s.Site).Instr: true}
	for _, id := range s.Undefined {
		undefined[t.Event(id).Instr] = true
	}
	changed := true
	need := func(id trace.ID) {
		if in := t.Event(id).Instr; follow[in] != allDeps && !undefined[in] {
			follow[in], changed = allDeps, true
		}
	}
	for changed {
		changed = false
		for id := trace.ID(t.Len() - 1); id >= 0; id-- {
			e := t.Event(id)
			if !threads[e.Thread] {
				continue
			}
			if len(threads) > 1 && gpu.EffectsOf(e.Instr).Barrier {
				need(id)
			}
			mask, kept := follow[e.Instr]
			if !kept {
				continue
			}
			for dep := range s.deps(id, mask) {
				if dep.IsEvent() {
					need(dep)
				}
			}
			if control := s.Control(id); control.IsEvent() {
				need(control)
			}
		}
	}
	instrs := map[*ir.Instr]bool{}
	for in := range follow {
		instrs[in] = true
	}
	return instrs
}
