package cut

import (
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/candidate"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
)

// A selection is part of a grid or of a block, which can be launched by itself.
type selection struct {
	lattice candidate.Lattice
	extent  launch.Dim
}

// latticeThrough returns the sparsest selection that has all the positions.
func latticeThrough(positions []launch.Dim) selection {
	var s selection
	for axis := range s.extent {
		low, high, step := positions[0][axis], positions[0][axis], uint32(0)
		for _, p := range positions {
			low, high = min(low, p[axis]), max(high, p[axis])
		}
		for _, p := range positions {
			step = gcd(step, p[axis]-low)
		}
		step = max(step, 1)
		s.lattice[axis], s.extent[axis] = candidate.Axis{Base: int64(low), Step: int64(step)}, (high-low)/step+1
	}
	return s
}

func gcd(a, b uint32) uint32 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

func (s selection) last(axis int) int64 {
	return s.lattice[axis].Base + s.lattice[axis].Step*int64(s.extent[axis]-1)
}

// reversed has the same positions in the opposite order, which decides who is first in a race.
func (s selection) reversed() selection {
	for axis, a := range s.lattice {
		if s.extent[axis] > 1 {
			s.lattice[axis] = candidate.Axis{Base: s.last(axis), Step: -a.Step}
		}
	}
	return s
}

// wholeWarps widens s so that every thread keeps its lane, in warps of the given size.
func (s selection) wholeWarps(block launch.Dim, warpSize uint32) selection {
	for axis, a := range s.lattice {
		low, high := uint32(0), block[axis]
		if block[axis]%warpSize == 0 || block[axis] > warpSize && block.Count() == uint64(block[axis]) {
			low, high = uint32(a.Base)/warpSize*warpSize, min(high, (uint32(s.last(axis))/warpSize+1)*warpSize)
		}
		s.lattice[axis], s.extent[axis] = candidate.Axis{Base: int64(low), Step: 1}, high-low
		warpSize /= gcd(warpSize, high-low)
	}
	return s
}

func (s selection) has(p launch.Dim) bool {
	for axis, a := range s.lattice {
		distance := int64(p[axis]) - a.Base
		if id := distance / a.Step; distance%a.Step != 0 || id < 0 || id >= int64(s.extent[axis]) {
			return false
		}
	}
	return true
}

// A threadGroup is a selection from each block.
type threadGroup struct {
	selection
	threads []*trace.Thread
}

func (g *threadGroup) set() map[*trace.Thread]bool {
	set := map[*trace.Thread]bool{}
	for _, thread := range g.threads {
		set[thread] = true
	}
	return set
}

// groupsAround returns ever larger groups that have the given threads.
func (k *knowledge) groupsAround(threads []*trace.Thread) []*threadGroup {
	var positions []launch.Dim
	for _, thread := range threads {
		positions = append(positions, thread.Here.Thread)
	}
	block, sparse := k.best.Launch.Block, latticeThrough(positions)
	var groups []*threadGroup
	for _, s := range []selection{sparse, sparse.reversed(), sparse.wholeWarps(block, 32), sparse.wholeWarps(block, 64), {candidate.Identity, block}} {
		if !slices.ContainsFunc(groups, func(g *threadGroup) bool { return g.selection == s }) {
			members := slices.DeleteFunc(slices.Clone(k.trace.Threads), func(th *trace.Thread) bool { return !s.has(th.Here.Thread) })
			groups = append(groups, &threadGroup{s, members})
		}
	}
	return groups
}

// keepThreads shrinks the block. The threads that are left still see their old ids.
func (e *editor) keepThreads(s selection) {
	if s.extent != e.Launch.Block || s.lattice != candidate.Identity {
		e.freezeSizes()
		e.rebase(gpu.ThreadID, s.lattice)
		e.Launch.Block, e.Threads = s.extent, e.Threads.Then(s.lattice)
	}
}

// keepBlocks shrinks the grid likewise.
func (e *editor) keepBlocks(s selection) {
	e.freezeSizes()
	e.rebase(gpu.BlockID, s.lattice)
	e.Launch.Grid, e.Blocks, e.Only = s.extent, e.Blocks.Then(s.lattice), nil
}

// IsolateBlocks returns a candidate whose grid has just the blocks that c.Only lists.
func IsolateBlocks(c *candidate.Candidate) *candidate.Candidate {
	return know(c).apply(func(e *editor) { e.keepBlocks(latticeThrough(c.Only)) })
}

// freezeSizes replaces each reading of the launch's size by its value.
func (e *editor) freezeSizes() {
	for in := range e.Launch.Module.Instrs() {
		switch which, axis := gpu.CoordinateOf(in); which {
		case gpu.BlockSize:
			ir.ReplaceUses(in, ir.Number(in.Type(), uint64(e.Launch.Block[axis])))
		case gpu.GridSize:
			ir.ReplaceUses(in, ir.Number(in.Type(), uint64(e.Launch.Grid[axis])))
		}
	}
	for _, old := range e.instrs {
		id, ran := e.last[old]
		if in := e.copies[old]; ran && in.Block != nil && in.Op == ir.Load && e.trace.Access(id).Read.In(failure.LaunchInfo) {
			ir.ReplaceUses(in, e.observed(old, e.last, in))
		}
	}
}

// rebase makes each reading of an id give id*step + base.
func (e *editor) rebase(coordinate gpu.Coordinate, lattice candidate.Lattice) {
	for _, call := range slices.Collect(e.Launch.Module.Instrs()) {
		which, axis := gpu.CoordinateOf(call)
		if which != coordinate {
			continue
		}
		id := call
		follow := func(op ir.Opcode, by int64) {
			next := ir.NewBinary(op, ir.Zero(id.Type()), ir.Number(id.Type(), uint64(by)))
			ir.ReplaceUses(id, next)
			next.SetOperand(0, id)
			id.Block.Insert(id.Index()+1, next)
			// To the judge and the reader, the result is what the call used to be.
			next.Origin, next.Name, next.Attachments = id.Origin, id.Name, id.Attachments.Only("dbg")
			id.Origin, id.Name, id = 0, "", next
		}
		if step := lattice[axis].Step; step != 1 {
			follow(ir.Mul, step)
		}
		if base := lattice[axis].Base; base != 0 {
			follow(ir.Add, base)
		}
	}
}
