package textcut

import (
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/search"
)

type (
	// A Pass is one kind of cut.
	Pass = search.Pass[*Candidate]
	plan = search.Plan[*Candidate]
)

// Statements returns the passes that cut whole statements, from the outside in.
func Statements() []Pass {
	const deepest = 8 // what lies deeper comes up as its surroundings are unwrapped
	// Later on it is all or none, as one at a time they are among the statements.
	unused := singly("unused declarations", func(c *Candidate) []edit { return []edit{slices.Concat(c.unused()...)} })
	passes := []Pass{
		together("comments", func(c *Candidate) []edit { return []edit{c.comments} }),
		together("locations", (*Candidate).locations),
		singly("conditionals", (*Candidate).regions),
		together("bodies", (*Candidate).bodies), together("unused declarations", (*Candidate).unused),
	}
	for depth := range deepest {
		passes = append(passes, together("statements", func(c *Candidate) []edit { return deletions(c.statementsAt(depth)) }), unused)
	}
	return append(passes, singly("blocks", (*Candidate).flattenings), together("values", (*Candidate).valuesToArguments), unused, singly("unwrap", (*Candidate).unwrappings))
}

// Expressions returns the passes that cut inside a statement and leave every variable its value.
func Expressions() []Pass {
	return []Pass{
		singly("clauses", (*Candidate).clauses), singly("lists", (*Candidate).listItems), singly("operands", (*Candidate).operands),
		together("macros", (*Candidate).macros), singly("forward", (*Candidate).forwardings), singly("templates", (*Candidate).templateParameters),
	}
}

// Qualifiers is for text that is only compiled: it removes initialisers too.
func Qualifiers() []Pass { return []Pass{singly("qualifiers", (*Candidate).qualifiers)} }

// Extents returns the passes that shrink arrays and array sections.
func Extents() []Pass {
	return []Pass{
		together("extents", func(c *Candidate) []edit { return c.extents(1) }),
		together("extents", func(c *Candidate) []edit { return c.extents(2) }),
	}
}

// deletions puts the last statement first, since uses must go before what they use.
func deletions(statements [][]*node) []edit {
	edits := make([]edit, len(statements))
	for i, s := range statements {
		edits[i] = edit{spanOf(s)}
	}
	slices.SortStableFunc(edits, func(a, b edit) int { return b[0].from - a[0].from })
	return edits
}

// together bisects edits by how much they remove.
func together(name string, list func(*Candidate) []edit) Pass {
	return Pass{Name: name, Plan: func(best *Candidate) plan {
		const bytesPerWeight = 64
		edits := list(best)
		weights := make([]int, len(edits))
		for i, e := range edits {
			weights[i] = 1
			for _, s := range e {
				weights[i] += (s.to - s.from) / bytesPerWeight
			}
		}
		return plan{Edits: len(edits), Weights: weights, Apply: func(from, to int) *Candidate { return best.apply(edits[from:to]) }}
	}}
}

func singly(name string, list func(*Candidate) []edit) Pass {
	return Pass{Name: name, Plan: func(best *Candidate) plan {
		edits := list(best)
		return plan{Edits: len(edits), Singly: true, Apply: func(from, to int) *Candidate { return best.apply(edits[from:to]) }}
	}}
}

// forwardings returns the edits that put what a value was computed from in its place.
func (c *Candidate) forwardings() []edit {
	switch c.language {
	case command.Python:
		return slices.Concat(c.callsToArguments(), c.unusedParameters())
	case command.MLIR:
		return slices.Concat(c.operationsToOperands(), c.functionResults())
	}
	return nil
}
