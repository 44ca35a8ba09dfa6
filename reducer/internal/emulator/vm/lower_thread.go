package vm

import (
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/simd"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
)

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

// Value returns the thread's lane of a register.
func (t Thread) Value(r Reg) uint64 { return t.warp.reg(r)[t.Lane] }

// Read returns up to 8 bytes, without checks. What is not there is 0.
func (t Thread) Read(address, size uint64) uint64 {
	obj := t.warp.objectAt(address, t.Lane)
	if obj == nil || !obj.live.Has(t.Lane) || address-obj.base+size > obj.size {
		return 0
	}
	return obj.read(uint64(t.Lane)*obj.stride+address-obj.base, size).bits
}

// Text returns the C string at an address.
func (t Thread) Text(address uint64) string {
	const longest = 64 << 10
	var text []byte
	for c := t.Read(address, 1); c != 0 && len(text) < longest; c = t.Read(address+uint64(len(text)), 1) {
		text = append(text, byte(c))
	}
	return string(text)
}

// IsHeard reports whether the run has an Output.
func (t Thread) IsHeard() bool { return t.warp.core.machine.opts.Output != nil }

// Print adds to that output.
func (t Thread) Print(text string) { t.warp.core.print(text) }

func (c *core) print(text string) {
	c.printed = append(c.printed, text[:min(len(text), maxPrintedBytes-len(c.printed))]...)
}

// Draft returns a place for the thread to gather what it is about to print.
func (t Thread) Draft() *[]byte {
	c := t.warp.core
	if c.drafts == nil {
		c.drafts = map[uint64]*[]byte{}
	}
	if c.drafts[t.Index()] == nil {
		c.drafts[t.Index()] = new([]byte)
	}
	return c.drafts[t.Index()]
}

// Exit emits the end of the thread, from however deep a call.
func (b *Builder) Exit() []Reg {
	b.emit(Op{exec: func(w *warp, _ *Op) {
		for f := w.frame; f != nil; f = f.caller {
			w.core.leave(f, w.mask)
		}
		w.failed |= w.mask // which retires them, also under a guard
	}})
	return nil
}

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
		return []Reg{b.compute(Op{exec: func(w *warp, o *Op) { w.broadcast(o.d, uint64(w.core.block[axis])) }, imm: uint64(axis), simd: simd.BlockID})}
	}
	return []Reg{b.compute(Op{exec: execThreadID, imm: uint64(axis), simd: simd.ThreadID})}
}

func execThreadID(w *warp, o *Op) { copy(w.reg(o.d), w.threadIDs[o.imm][:]) }
