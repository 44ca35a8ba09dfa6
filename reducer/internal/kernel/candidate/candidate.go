// Package candidate holds a launch on its way to being reduced, with its ties
// to the original.
package candidate

import (
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace/cause"
)

// A Candidate must not be edited once it has been measured or judged.
type Candidate struct {
	Launch *launch.Launch
	// Blocks and Threads say which of the original's are left.
	Blocks, Threads Lattice
	// Only, while the grid is still whole, lists the blocks that are worth running.
	Only []launch.Dim
	// Evidence is what the judge saw, if it said yes.
	*Evidence

	contents *contentCache
	measured *measurement
}

// Evidence is what passes know of a candidate's run.
type Evidence struct {
	// Trace has no threads if the emulator cannot run the launch.
	Trace *trace.Trace
	// Failure and Cause are nil if only an outside run shows the failure.
	Failure *failure.Failure
	Cause   *cause.Slice
	// Needed has the instructions of the cause, if that is to be kept.
	Needed map[ir.Origin]bool
}

// New returns the candidate that is the original launch.
func New(l *launch.Launch) *Candidate {
	return &Candidate{Launch: l, Blocks: Identity, Threads: Identity, contents: new(contentCache)}
}

// Clone returns a copy to edit, which has no evidence yet.
func (c *Candidate) Clone() *Candidate {
	return &Candidate{Launch: c.Launch.Clone(), Blocks: c.Blocks, Threads: c.Threads, Only: c.Only, contents: c.contents}
}

// Original returns the place that one of the candidate's threads had in the original launch.
func (c *Candidate) Original(here trace.Place) trace.Place {
	return trace.Place{Block: c.Blocks.At(here.Block), Thread: c.Threads.At(here.Thread)}
}

// A Lattice picks evenly spaced positions on each axis.
type Lattice [3]Axis

// An Axis picks Base, Base+Step, and so on.
type Axis struct{ Base, Step int64 }

// Identity picks every position.
var Identity = Lattice{{0, 1}, {0, 1}, {0, 1}}

// At returns the position that the lattice picks for an id.
func (l Lattice) At(id launch.Dim) launch.Dim {
	for i, axis := range l {
		id[i] = uint32(axis.Base + axis.Step*int64(id[i]))
	}
	return id
}

// Then returns the lattice that picks, of l's positions, those of inner.
func (l Lattice) Then(inner Lattice) Lattice {
	for i, axis := range l {
		l[i] = Axis{axis.Base + axis.Step*inner[i].Base, axis.Step * inner[i].Step}
	}
	return l
}
