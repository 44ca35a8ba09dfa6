package vm

import "github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"

// A Thread is what a builtin may see of a running thread.
type Thread struct {
	Lane uint8
	warp *warp
}

// Index returns the thread's place in its block.
func (t Thread) Index() uint64 { return uint64(t.warp.first) + uint64(t.Lane) }

// Active returns the lanes that run this op.
func (t Thread) Active() LaneMask { return t.warp.mask }

// Steps returns how many steps the block has taken.
func (t Thread) Steps() uint64 { return t.warp.core.steps }

// Text returns the C string at a pointer into global memory.
func (t Thread) Text(pointer []Reg) string { return t.warp.cString(t.Lane, pointer) }

// PerThread emits an op whose result depends only on the state of the thread.
func (b *Builder) PerThread(value func(Thread) uint64) []Reg {
	return []Reg{b.compute(Op{exec: func(w *warp, o *Op) {
		d := w.reg(o.d)
		for _, l := range w.lanes {
			d[l] = value(Thread{l, w})
		}
	}})}
}

// LaneID emits a read of the thread's place in its warp.
func (b *Builder) LaneID() []Reg {
	return b.PerThread(func(t Thread) uint64 { return uint64(t.Lane) })
}

// ActiveLanes emits a read of the mask of lanes that run together.
func (b *Builder) ActiveLanes() []Reg {
	return b.PerThread(func(t Thread) uint64 { return uint64(t.Active()) })
}

// Coordinate emits a read of the thread's place in the launch, or of a size.
func (b *Builder) Coordinate(which gpu.Coordinate, axis int) []Reg {
	switch which {
	case gpu.BlockSize:
		return []Reg{b.Constant(uint64(b.machine.launch.Block[axis]))}
	case gpu.GridSize:
		return []Reg{b.Constant(uint64(b.machine.launch.Grid[axis]))}
	case gpu.BlockID:
		return []Reg{b.compute(Op{exec: func(w *warp, o *Op) { w.broadcast(o.d, uint64(w.core.block[axis])) }})}
	}
	return []Reg{b.compute(Op{exec: execThreadID, imm: uint64(axis)})}
}

func execThreadID(w *warp, o *Op) {
	ids := &w.threadIDs[o.imm]
	for lane := len(*ids); lane < w.size; lane++ {
		*ids = append(*ids, uint64(w.thread(uint8(lane))[o.imm]))
	}
	copy(w.reg(o.d), *ids)
}
