package cause

import (
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
)

// A Fact is one link of an explanation, in terms that survive edits: an
// original instruction takes part, and where its value comes from.
type Fact struct{ User, Source ir.Origin }

// Values of Fact.Source that name no instruction or parameter.
const (
	takesPart ir.Origin = 0
	anID      ir.Origin = -1 // of the thread or block
)

// Facts returns the slice's explanation. It sees through whatever only carries
// a value, so inlining or promoting a stack slot does not change it.
func (s *Slice) Facts() map[Fact]bool {
	facts := map[Fact]bool{}
	carried := map[trace.ID][]ir.Origin{}
	for _, id := range slices.Sorted(slices.Values(s.Events)) {
		sources := s.sources(id, carried)
		if s.OnlyCarries(id) {
			carried[id] = sources
			continue
		}
		user := s.Trace.Event(id).Instr.Origin
		facts[Fact{user, takesPart}] = true
		for _, source := range sources {
			facts[Fact{user, source}] = true
		}
	}
	return facts
}

func (s *Slice) sources(id trace.ID, carried map[trace.ID][]ir.Origin) []ir.Origin {
	if readsID(s.Trace.Event(id).Instr) {
		return []ir.Origin{anID}
	}
	var sources []ir.Origin
	for dep := range s.Deps(id) {
		if param, ok := dep.Param(); ok {
			sources = append(sources, s.Trace.Launch.Func().Params[param].Origin)
		} else if through, ok := carried[dep]; ok {
			sources = append(sources, through...)
		} else if in := s.Trace.Event(dep).Instr; !trace.IsDecision(in) {
			sources = append(sources, in.Origin)
		}
	}
	slices.Sort(sources)
	return slices.Compact(sources)
}

// OnlyCarries reports whether an event passes a value or control on without
// computing or deciding anything.
func (s *Slice) OnlyCarries(id trace.ID) bool {
	if id == s.Site || id == s.Other && s.Trace.Event(id).Instr.Op != ir.Ret || id == s.Writer {
		return false
	}
	e, access := s.Trace.Event(id), s.Trace.Access(id)
	in := e.Instr
	if in.Origin == 0 || e.Phase == emulator.Entering || e.Phase == emulator.Copied {
		return true
	}
	if _, ok := s.flow.forwarded(id); ok {
		return true
	}
	switch in.Op {
	case ir.Phi, ir.Ret, ir.Alloca, ir.Freeze, ir.BitCast, ir.AddrSpaceCast:
		return true
	case ir.Br:
		return !trace.IsDecision(in)
	case ir.Load, ir.Store:
		return access.Read.In(failure.Private) || access.Write.In(failure.Private)
	case ir.GetElementPtr:
		return s.Trace.Value(id).Object.Storage == failure.Private && !s.flow.fromInput(id)
	case ir.Call:
		deps := s.Trace.Deps(id)
		last := deps[len(deps)-1]
		return last.IsEvent() && s.Trace.Event(last).Instr.Op == ir.Ret
	}
	return false
}
