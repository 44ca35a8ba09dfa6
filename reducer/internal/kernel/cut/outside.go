package cut

import (
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/candidate"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// halves returns smaller parts of an extent: single positions first, then each
// axis cut in two.
func halves(extent launch.Dim) []selection {
	whole := selection{candidate.Identity, extent}
	parts := []selection{latticeThrough([]launch.Dim{{}}), latticeThrough([]launch.Dim{extent.At(extent.Count() - 1)})}
	for axis, n := range extent {
		if n > 1 {
			low, high := whole, whole
			low.extent[axis], high.extent[axis], high.lattice[axis].Base = n/2, n-n/2, int64(n/2)
			parts = append(parts, low, high)
		}
	}
	return parts
}

// planGridHalves drops blocks by trial.
func planGridHalves(best *candidate.Candidate) plan {
	var edits []edit
	for _, s := range halves(best.Launch.Grid) {
		edits = append(edits, func(e *editor) { e.keepBlocks(s) })
	}
	return alternatives(know(best), edits)
}

// planBlockHalves drops threads by trial.
func planBlockHalves(best *candidate.Candidate) plan {
	var edits []edit
	for _, s := range halves(best.Launch.Block) {
		edits = append(edits, func(e *editor) { e.keepThreads(s) })
	}
	return alternatives(know(best), edits)
}

// planTidying tries, each as one step, what preparation does for a failure that the emulator sees.
func planTidying(best *candidate.Candidate) plan {
	k := know(best)
	edits := []edit{tidy, dropVariables}
	if !k.isBlind() {
		unexecuted := func(e *editor) { e.cut(k.executedBy(k.trace.Threads), k.last) }
		edits = append(edits, unexecuted, flatten(func(*ir.Func) bool { return true }))
	}
	return alternatives(k, edits)
}

// planEffects deletes stores and calls, which takes with them all that only they need.
func planEffects(best *candidate.Candidate) plan {
	k := know(best)
	var edits []edit
	for _, in := range slices.Backward(k.instrs) {
		if !gpu.EffectsOf(in).Removable && !in.IsTerminator() && !in.Used() && !k.isFixed(in) {
			edits = append(edits, func(e *editor) { e.drop(in, k.last) })
		}
	}
	return combine(k, edits)
}

// planChunks zeroes buffers a part at a time.
func (k *knowledge) planChunks() plan {
	const chunks, smallest = 8, 256
	var edits []edit
	for i, b := range k.best.Launch.Buffers {
		size := ir.AlignUp(max(b.Data.Size()/chunks, smallest), smallest)
		for at := uint64(0); at < b.Data.Size(); at += size {
			edits = append(edits, func(e *editor) {
				data := &e.Launch.Buffers[i].Data
				*data = (*data).Patched(launch.Patch{Offset: at, Bytes: make([]byte, min(size, b.Data.Size()-at))})
			})
		}
	}
	return combine(k, edits)
}

// planAttributes strips one function's or one instruction's attributes and metadata at a time.
func planAttributes(best *candidate.Candidate) plan {
	k := know(best)
	edits := []edit{dropNamedMetadata}
	for _, f := range best.Launch.Module.Funcs {
		edits = append(edits, func(e *editor) { stripAttributes(e.Launch.Module, e.Launch.Module.Func(f.Name)) })
	}
	for _, in := range k.instrs {
		if in.Op.IsCall() || len(in.Attachments) > len(in.Attachments.Only("dbg")) {
			edits = append(edits, func(e *editor) { e.stripInstruction(e.copies[in]) })
		}
	}
	return combine(k, edits)
}
