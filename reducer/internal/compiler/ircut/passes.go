package ircut

import (
	"cmp"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/search"
)

type (
	// A Pass is one kind of cut.
	Pass = search.Pass[*Candidate]
	plan = search.Plan[*Candidate]
)

// A Reduction makes the passes for one module and one failure.
type Reduction struct {
	clues  Clues
	scores map[ir.Origin]int
}

// Prepare weighs a module's instructions by the clues.
func Prepare(m *ir.Module, clues Clues) *Reduction {
	if f := m.Func(clues.Function); f == nil || len(f.Blocks) == 0 {
		clues.Function = ""
	}
	return &Reduction{clues, suspicion(m, clues)}
}

func (r *Reduction) bare(e *editor) { r.trim(e, func(trimming) bool { return true }) }

// named leaves only the function that the failure names, if it names one.
func (r *Reduction) named(e *editor) {
	if r.clues.Function != "" {
		e.keepDefinitions(func(name string) bool { return name == r.clues.Function })
		e.expose()
	}
}

// returnValues returns a value that has lost its last use, where Polish would come to that.
func returnValues(e *editor) {
	e.addSinks()
	for _, sink := range instrsWhere(e.Module, isSink) {
		e.returnSink(sink)
	}
}

// Mild starts a search that leaves conventions and attributes to Polish.
func (r *Reduction) Mild() []Pass {
	noDebugInfo := (*editor).StripDebugInfo
	return []Pass{firstOf("functions", then(r.named, noDebugInfo), noDebugInfo, r.named), r.definitions()}
}

// Isolate comes first. It tries ever milder ways to leave only the function that
// the failure names. Where the clues are good, the first leaves one instruction.
func (r *Reduction) Isolate() Pass {
	named := r.named
	withCallees := func(e *editor) {
		if r.clues.Function != "" {
			reached := e.Reachable(r.clues.Function)
			e.keepDefinitions(func(name string) bool { return reached[name] })
			e.expose()
		}
	}
	noCode := func(e *editor) { e.keepDefinitions(func(name string) bool { return e.Global(name) != nil }) }
	noDebugInfo := (*editor).StripDebugInfo
	return firstOf("functions",
		then(named, noDebugInfo, r.keepSuspects(1, 0, false), r.bare, returnValues),
		then(named, r.bare), then(named, noDebugInfo), then(withCallees, noDebugInfo), then(noCode, r.bare), noDebugInfo, named)
}

// Guesses are run once, in order. Each tries a few bold cuts, and takes the first that holds.
func (r *Reduction) Guesses() []Pass {
	return []Pass{
		r.definitions(),
		r.suspects(),
		firstOf("trimmings", r.bare),
	}
}

// suspects keeps ever more instructions. A bare module stays so, which spares a run
// to trim it again, and makes the first guess one that Isolate has often tried.
func (r *Reduction) suspects() Pass {
	return Pass{Name: "suspects", Plan: func(best *Candidate) plan {
		guesses := []func(*editor){
			r.keepSuspects(1, 0, false), r.keepSuspects(1, 1, false), r.keepSuspects(6, 0, false),
			r.keepSuspects(1, 3, true), r.keepSuspects(16, 1, true), r.keepSuspects(64, 2, true),
		}
		if best.edit(r.bare).Text == best.Text {
			for i, guess := range guesses {
				guesses[i] = then(guess, r.bare)
			}
			guesses[0] = then(guesses[0], returnValues)
		}
		return firstOf("suspects", guesses...).Plan(best)
	}}
}

// Cuts are repeated until none makes progress.
func (r *Reduction) Cuts() []Pass {
	return []Pass{
		firstOf("parallel edges", func(e *editor) { removeEdges(e, parallelEdges(e.Module)) }),
		r.instructions(),
		debugRecords(),
		each("empty blocks", emptyBlocks, func(_ *editor, blocks []*ir.Block) {
			for _, b := range blocks {
				b.Bypass()
			}
		}),
		merges(),
		firstOf("unreachable blocks", func(e *editor) {
			for _, f := range definitions(e.Module) {
				f.RemoveUnreachable()
			}
		}),
		each("edges", optionalEdges, removeEdges),
		singly(each("branches", turns, func(e *editor, t []turn) { e.jump(t[0].from, t[0].to) })),
		singly(each("forward", shortcuts, func(_ *editor, s []shortcut) {
			ir.ReplaceUses(s[0].over, s[0].to)
			ir.Erase(s[0].over)
		})),
		singly(each("casts", indexCasts, func(_ *editor, casts []*ir.Instr) {
			casts[0].Users()[0].SetIndex(casts[0].Operand(0))
			ir.Erase(casts[0])
		})),
		singly(each("inline", inlinable, func(e *editor, calls []*ir.Instr) {
			callee := e.Func(calls[0].Callee())
			ir.Inline(calls[0], callee)
			e.calls = nil
			e.keepDefinitions(func(name string) bool { return name != callee.Name })
		})),
		r.definitions(),
	}
}

// Polish is run once, at the end.
func (r *Reduction) Polish() []Pass {
	sinks := func(m *ir.Module) []*ir.Instr { return instrsWhere(m, isSink) }
	return append([]Pass{
		r.trimmings("trimmings", func(t trimming) trimming { return trimming{kind: t.kind} }),
		r.trimmings("attributes", func(t trimming) trimming { return t }),
		singly(each("results", sinks, func(e *editor, s []*ir.Instr) { e.returnSink(s[0]) })),
		each("stores", sinks, func(e *editor, s []*ir.Instr) {
			ir.Erase(s...)
			e.used = nil
		}),
		r.features(),
	}, metadataPasses()...)
}

func then(steps ...func(*editor)) func(*editor) {
	return func(e *editor) {
		for _, step := range steps {
			step(e)
		}
	}
}

func firstOf(name string, changes ...func(*editor)) Pass {
	return Pass{Name: name, Plan: func(best *Candidate) plan {
		return plan{Edits: len(changes), Alternatives: true, Once: true, Apply: func(i, _ int) *Candidate { return best.edit(changes[i]) }}
	}}
}

// each makes a pass whose edits are the items that list finds, in a module and in its clones alike.
func each[T any](name string, list func(*ir.Module) []T, change func(*editor, []T)) Pass {
	return Pass{Name: name, Plan: func(best *Candidate) plan {
		return plan{Edits: len(list(best.Module)), Apply: func(from, to int) *Candidate {
			return best.edit(func(e *editor) { change(e, list(e.Module)[from:to]) })
		}}
	}}
}

func singly(p Pass) Pass {
	return Pass{Name: p.Name, Plan: func(best *Candidate) plan {
		one := p.Plan(best)
		one.Singly = true
		return one
	}}
}

// keepSuspects cuts all but the likeliest instructions and their neighbours.
func (r *Reduction) keepSuspects(count, distance int, branches bool) func(*editor) {
	return func(e *editor) {
		ranked := r.ranked(e.Module)
		kept := around(ranked[:min(count, len(ranked))], distance)
		e.cut(func(in *ir.Instr) bool { return !kept[in] && (!branches || !isBranch(in)) })
	}
}

// instructions bisects, with the least suspect first, so that the first half usually goes.
func (r *Reduction) instructions() Pass {
	return each("instructions", func(m *ir.Module) []*ir.Instr {
		instrs := instrsWhere(m, isCuttable)
		slices.Reverse(instrs)
		slices.SortStableFunc(instrs, func(a, b *ir.Instr) int { return cmp.Compare(r.scores[a.Origin], r.scores[b.Origin]) })
		return instrs
	}, func(e *editor, instrs []*ir.Instr) {
		going := around(instrs, 0)
		e.cut(func(in *ir.Instr) bool { return going[in] })
	})
}

// definitions bisects functions and globals by their size.
func (r *Reduction) definitions() Pass {
	return Pass{Name: "definitions", Plan: func(best *Candidate) plan {
		var names []string
		var weights []int
		for _, g := range best.Module.Globals {
			if g.Init != nil {
				names, weights = append(names, g.Name), append(weights, 1)
			}
		}
		for _, f := range definitions(best.Module) {
			names, weights = append(names, f.Name), append(weights, len(slices.Collect(f.Instrs())))
		}
		if len(names) == 1 { // an empty module is no test
			return plan{}
		}
		return plan{Edits: len(names), Weights: weights, Apply: func(from, to int) *Candidate {
			going := map[string]bool{}
			for _, name := range names[from:to] {
				going[name] = true
			}
			return best.edit(func(e *editor) {
				e.keepDefinitions(func(name string) bool { return !going[name] })
				e.expose()
			})
		}}
	}}
}

// trimmings bisects the groups into which group sorts a module's trimmings.
func (r *Reduction) trimmings(name string, group func(trimming) trimming) Pass {
	return Pass{Name: name, Plan: func(best *Candidate) plan {
		var all []trimming
		best.edit(func(e *editor) {
			r.trim(e, func(t trimming) bool {
				if !slices.Contains(all, group(t)) {
					all = append(all, group(t))
				}
				return false
			})
		})
		slices.SortStableFunc(all, func(a, b trimming) int { return cmp.Compare(a.kind, b.kind) })
		return plan{Edits: len(all), Apply: func(from, to int) *Candidate {
			return best.edit(func(e *editor) { r.trim(e, func(t trimming) bool { return slices.Contains(all[from:to], group(t)) }) })
		}}
	}}
}

// A shortcut replaces an instruction by a value of its type that it was computed from.
type shortcut struct {
	over *ir.Instr
	to   ir.Value
}

func shortcuts(m *ir.Module) (all []shortcut) {
	for in := range m.Instrs() {
		if in.IsTerminator() || !in.Used() {
			continue
		}
		var sources []ir.Value
		for _, v := range in.Operands() {
			sources = append(sources, v)
		}
		if slot, ok := in.Pointer().(*ir.Instr); ok && in.Op == ir.Load {
			for _, user := range slot.Users() {
				if user.Op == ir.Store && user.Pointer() == in.Pointer() {
					sources = append(sources, user.Operand(0))
				}
			}
		}
		for _, v := range sources {
			// For a parameter or a plain constant, cutting the instruction has said it all.
			c, isConst := v.(*ir.Const)
			_, isInstr := v.(*ir.Instr)
			if (isInstr || isConst && c.Kind == ir.ExprConst) && v != ir.Value(in) && v.Type().Equal(in.Type()) {
				all = append(all, shortcut{in, v})
			}
		}
	}
	return all
}

// indexCasts returns the casts that only widen or narrow the one index of an address, which may have any width.
func indexCasts(m *ir.Module) []*ir.Instr {
	return instrsWhere(m, func(in *ir.Instr) bool {
		users := in.Users()
		return (in.Op == ir.SExt || in.Op == ir.ZExt || in.Op == ir.Trunc) &&
			len(users) == 1 && users[0].Op == ir.GetElementPtr && users[0].NumOperands() == 2
	})
}

func inlinable(m *ir.Module) []*ir.Instr {
	return instrsWhere(m, func(in *ir.Instr) bool {
		if in.Op != ir.Call {
			return false
		}
		callee := m.Func(in.Callee())
		return callee != nil && callee != in.Block.Func && len(callee.Blocks) > 0 && !callee.Variadic && len(callee.Params) == in.NumArgs()
	})
}

// Behind returns the input without any instruction like the likeliest culprit
// of its reduction, to see what else is wrong with it. It returns nil if no
// instruction stands out.
func (r *Reduction) Behind(input, reduced *Candidate) *Candidate {
	const affordable = 10_000 // instructions to compile for that
	culprits := r.ranked(reduced.Module)
	if len(culprits) == 0 || r.scores[culprits[0].Origin] == 0 {
		return nil
	}
	return input.edit(func(e *editor) {
		if e.InstrCount() > affordable {
			r.named(e)
		}
		e.StripDebugInfo()
		culprit := shape(culprits[0])
		e.cut(func(in *ir.Instr) bool { return in.Op == culprits[0].Op && shape(in) == culprit })
	})
}

// Survivors returns the input's instructions that a reduction has kept, the likeliest culprit first.
func (r *Reduction) Survivors(input, reduced *Candidate) (survivors []*ir.Instr) {
	originals := map[ir.Origin]*ir.Instr{}
	for in := range input.Module.Instrs() {
		originals[in.Origin] = in
	}
	for _, in := range r.ranked(reduced.Module) {
		if original := originals[in.Origin]; original != nil {
			survivors = append(survivors, original)
		}
	}
	return survivors
}
