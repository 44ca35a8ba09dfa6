package cause

import (
	"math/bits"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
)

// Core returns the part of a slice that is the failure's cause. It runs from the input
// that sets the failing thread apart, through what is computed and decided of that. It leaves
// out what only supplied the input: where it was read, or how it was drawn at random.
func (s *Slice) Core(kind failure.Kind) *Slice {
	supply := &supply{trace: s.Trace, sites: append(s.Sites(), s.Writer), inLoop: kind == failure.Hang, origins: map[trace.ID]origin{}}
	for _, id := range slices.Sorted(slices.Values(s.Events)) {
		supply.origins[id] = supply.originOf(id)
	}
	part := func() *Slice {
		return &Slice{Trace: s.Trace, Roots: s.Roots, flow: s.flow, supply: supply, members: map[trace.ID]depMask{}}
	}
	core := part()
	core.addRoots()
	if !slices.ContainsFunc(core.Events, supply.setsApart) { // then only a branch can have
		core.add(s.decisionBefore(s.Site), allDeps)
		core.complete()
	}
	var tests []trace.ID
	if s.Other.IsEvent() && (kind == failure.UseAfterFree || kind == failure.DoubleFree) { // what let it be freed
		tests = append(tests, s.decisionBefore(s.Other))
	}
	for _, site := range s.Sites() {
		last := map[*ir.Instr]bool{}
		for guard := s.decisionBefore(site); guard.IsEvent(); guard = s.decisionBefore(guard) {
			if last[s.Trace.Event(guard).Instr] { // an earlier trip of a loop
				continue
			}
			last[s.Trace.Event(guard).Instr] = true
			tested := part()
			tested.add(guard, allDeps)
			tested.complete()
			if slices.ContainsFunc(tested.Events, func(id trace.ID) bool { return core.Has(id) && supply.setsApart(id) }) {
				tests = append(tests, guard)
			}
		}
	}
	for _, guard := range tests {
		core.add(guard, allDeps)
	}
	core.complete()
	return core
}

// decisionBefore is Control, but past calls.
func (s *Slice) decisionBefore(id trace.ID) trace.ID {
	id = s.Control(id)
	for id.IsEvent() && !trace.IsDecision(s.Trace.Event(id).Instr) {
		id = s.Control(id)
	}
	return id
}

// An origin says how a value has come about.
type origin uint8

const (
	computed   origin = iota
	multiplied        // by a hash's constant, or shifted after that
	scrambled         // it is the result of a hash, or a random number
	fromHash          // by integer arithmetic, which may be at fault
)

// A supply knows where a core ends.
type supply struct {
	trace   *trace.Trace
	sites   []trace.ID
	inLoop  bool // the failure is a loop's, so it matters where that reads
	origins map[trace.ID]origin
}

func (s *supply) originOf(id trace.ID) origin {
	in, deps := s.trace.Event(id).Instr, s.trace.Deps(id)
	has := func(origins ...origin) bool {
		return slices.ContainsFunc(deps, func(dep trace.ID) bool { return slices.Contains(origins, s.origins[dep]) })
	}
	switch {
	case in.Op == ir.Mul && (isHashConstant(in.Operand(0)) || isHashConstant(in.Operand(1))):
		return multiplied
	case !has(multiplied, scrambled, fromHash), in.Op == ir.GetElementPtr, in.Op == ir.ICmp, in.Op == ir.FCmp:
		return computed
	case in.Op == ir.Xor, in.Type().Kind == ir.FloatType && (in.Op.IsBinary() || in.Op.IsCast() || in.Op == ir.Call):
		return scrambled
	case in.Op.IsBinary() || in.Op.IsCast():
		return fromHash
	}
	return computed
}

// isHashConstant reports whether a factor is too large and too irregular to be a size.
func isHashConstant(v ir.Value) bool {
	n, isConst := ir.ConstIndex(v)
	magnitude := uint64(max(int64(n), -int64(n)))
	return isConst && magnitude > 1<<28 && magnitude&1 == 1 && bits.OnesCount64(magnitude) > 8
}

// supplies reports whether a dependence of an event is outside the core.
func (s *supply) supplies(user, dep trace.ID) bool {
	if e := s.trace.Event(user); e.Instr.Op == ir.Load && !slices.Contains(s.sites, user) && s.trace.Access(user).Read.Initial && !s.trace.Access(user).Read.In(failure.Private) {
		return !s.inLoop || s.trace.First(e.Thread, func(id trace.ID, other *trace.Event) bool { return other.Instr == e.Instr && id != user }) == trace.None
	}
	return s.origins[dep] == scrambled
}

// setsApart reports whether an event brings in a value that need not be every thread's.
func (s *supply) setsApart(id trace.ID) bool {
	read := s.trace.Access(id).Read
	return readsID(s.trace.Event(id).Instr) || read.Initial && !read.In(failure.Parameter) && !read.In(failure.LaunchInfo) && !slices.Contains(s.sites, id)
}
