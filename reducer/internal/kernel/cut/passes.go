// Package cut proposes smaller candidates, with one file for each kind of
// cut. A pass need not be right, as the judge decides; but what it proposes
// should be valid IR, and never has undef or poison that was not there.
package cut

import (
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/candidate"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/search"
)

// A Pass is one kind of cut.
type Pass = search.Pass[*candidate.Candidate]

type plan = search.Plan[*candidate.Candidate]

// All returns the passes in the order to try them: big cuts first.
func All() []Pass {
	return append([]Pass{{Name: "slice", Plan: planSlices}}, common()...)
}

func common() []Pass {
	return []Pass{
		{Name: "branches", Plan: planBranches},
		{Name: "instructions", Plan: planInstructions},
		{Name: "operands", Plan: planOperands},
		{Name: "forward", Plan: planForwarding},
		{Name: "inline", Plan: planInlining},
		{Name: "promote", Plan: planPromotion},
		{Name: "arguments", Plan: planArguments},
		{Name: "buffers", Plan: planBuffers},
		{Name: "bytes", Plan: planBytes},
		{Name: "extents", Plan: planExtents},
	}
}

// ForOutside returns the passes for a failure that only an outside run shows.
// Then no slice is known, and anything may matter, attributes included.
func ForOutside() []Pass {
	return append([]Pass{
		{Name: "grid", Plan: planGridHalves},
		{Name: "tidy", Plan: planTidying},
		{Name: "block", Plan: planBlockHalves},
		{Name: "effects", Plan: planEffects},
		{Name: "iterations", Plan: planIterations},
	}, append(common(), Pass{Name: "attributes", Plan: planAttributes})...)
}

// An edit changes an editor's copy.
type edit func(*editor)

// combine plans edits that may be made together.
func combine(k *knowledge, edits []edit) plan {
	return plan{Edits: len(edits), Apply: func(from, to int) *candidate.Candidate { return k.apply(edits[from:to]...) }}
}

// alternatives plans edits of which one at a time may be made.
func alternatives(k *knowledge, edits []edit) plan {
	p := combine(k, edits)
	p.Alternatives = true
	return p
}
