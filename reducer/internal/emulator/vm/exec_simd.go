package vm

import (
	"math/bits"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/simd"
)

// Package simd runs ops in bursts, each up to the first that it leaves to us.

// usesSIMD is false for a block of less than a warp, and for an observed run, which stops after every op.
func (m *machine) usesSIMD() bool {
	return m.opts.Vectors != simd.None && m.opts.Observer == nil && m.width >= 32 && m.width == m.target.WarpSize
}

// vectorise gives a function's ops, and the moves on its edges, their simd forms.
func (m *machine) vectorise(fn *function) {
	fn.vectorised = make([]simd.Op, len(fn.code)+1)
	sink := uint32(fn.regs)
	fn.regs++
	for pc := range fn.code {
		o := &fn.code[pc]
		if o.simd == simd.Agree {
			fn.vectorised[pc] = onwardForm(o, pc+1, sink)
		} else {
			fn.vectorised[pc] = m.vectorForm(o)
		}
		o.simd = fn.vectorised[pc].Code
		for i, e := range o.edges {
			for _, mv := range e.moves {
				o.edges[i].vectorised = append(o.edges[i].vectorised, simd.Op{Code: simd.Copy, D: uint32(mv.to), A: uint32(mv.from)})
			}
			if len(e.moves) > 0 {
				o.edges[i].vectorised = append(o.edges[i].vectorised, simd.Op{})
			}
		}
	}
}

// onwardForm lets a burst go on past a branch that takes all lanes to the next op.
func onwardForm(branch *Op, next int, sink uint32) simd.Op {
	i := slices.IndexFunc(branch.edges, func(e edge) bool { return e.pc == next && e.loop == nil })
	if i < 0 || branch.guarded {
		return simd.Op{}
	}
	switch moves := branch.edges[i].moves; {
	case len(moves) == 0:
		return simd.Op{Code: simd.Agree, D: sink, A: uint32(branch.a), K1: uint64(1 - i), K2: uint64(len(branch.edges) - 1), K3: uint64(next)}
	case len(moves) == 1 && len(branch.edges) == 1:
		return simd.Op{Code: simd.CopyOnward, D: uint32(moves[0].to), A: uint32(moves[0].from), K3: uint64(next)}
	}
	return simd.Op{}
}

func (m *machine) vectorForm(o *Op) simd.Op {
	v := simd.Op{Code: o.simd, D: uint32(o.d), A: uint32(o.a), B: uint32(o.b), C: uint32(o.c), K1: o.imm}
	sign, small := uint64(1)<<((o.bits-1)%64), ^arith.LowBits(min(o.bits, 32)-1)
	if o.guarded {
		return simd.Op{}
	}
	switch v.Code {
	case simd.Add, simd.Sub:
		v.K2 = sign * arith.Bit(o.checked)
	case simd.Mul32:
		if o.checked {
			v.K2 = small
		} else if o.bits > 32 {
			v.Code = simd.Mul64
		}
	case simd.Shl, simd.LShr, simd.AShr:
		v.K3 = ^arith.LowBits(uint8(bits.Len8(o.bits) - 1))
		if v.Code == simd.AShr {
			v.K2 = sign
		} else if o.checked {
			v.K2, v.K3 = small, v.K3|^uint64(31)
		}
	case simd.SignExtend:
		v.K2 = sign
	case simd.Index:
		switch {
		case o.bits == 64 && bits.OnesCount64(v.K1) == 1:
			v.Code, v.K1 = simd.Index64, uint64(bits.TrailingZeros64(v.K1))
		case o.bits == 32 && v.K1>>31 == 0:
			v.Code = simd.Index32
		case v.K1>>32 != 0:
			return simd.Op{}
		}
		v.K2 = sign
	case simd.Less, simd.Min, simd.Max:
		v.K2 = 1<<63 ^ sign*arith.Bit(o.signed)
	case simd.AddSingle, simd.SubSingle, simd.MulSingle, simd.DivSingle, simd.FMASingle:
		v.K2, v.K3 = 0xff<<23, 1<<23
	case simd.AddDouble, simd.SubDouble, simd.MulDouble, simd.DivDouble, simd.FMADouble:
		v.K2, v.K3 = 0x7ff<<52, 1<<52
	case simd.OrderSingle, simd.OrderDouble:
		v.K1, v.K2, v.K3 = o.fn(0, 1, 0), o.fn(0, 0, 0), o.fn(1, 0, 0)
	case simd.SingleToInt: // the processor gives the lowest integer for what is out of range
		v.K1, v.K2, v.K3 = 1<<63, 1<<31, 1
	case simd.Load32:
		a := o.access
		if len(a.regs) != 1 || a.polls || !a.parts[0].isWord() || a.size != a.parts[0].size() || m.opts.Accesses != nil {
			return simd.Op{}
		}
		v.Code, v.D, v.K1 = simd.Load32+simd.Code(a.size/8), uint32(a.regs[0]), max(a.size, a.align)-1
	}
	return v
}

// burst runs ops on some lanes of the current frame, and returns how many it has finished.
func (w *warp) burst(ops *simd.Op, lanes LaneMask) int {
	s, f := &w.core.simd, w.frame
	if s.Regs != &f.regs[0] {
		s.Regs, s.Undefined, s.Uniform = &f.regs[0], (*uint64)(&f.undefined[0]), (*uint64)(&f.uniform[0])
	}
	s.Mask = uint64(lanes)
	return simd.Run(s, ops)
}

var zeroPage [pageSize]byte

// A View's pages must be those of an object.
var _ = [1]struct{}{}[pageSize-1<<simd.PageBits]

// offerView lets simd read an object that has been read unwatched. If it is ever
// written, this attempt at the launch is thrown away.
func (c *core) offerView(obj *object) {
	if obj.tracking != unwatched || obj.id >= uint64(len(c.simd.Views)) || c.simd.Views[obj.id].Size != 0 {
		return
	}
	view := simd.View{Base: obj.base, Size: obj.size, Pages: make([]*byte, len(obj.pages))}
	for i, p := range obj.pages {
		switch {
		case p.undefined != nil:
		case p.data == nil:
			view.Pages[i] = &zeroPage[0]
		default:
			view.Pages[i] = &p.data[0]
		}
	}
	if obj.base%WidestAccess == 0 { // so that no aligned word lies in two pages
		c.simd.Views[obj.id] = view
	}
}
