package vm

import (
	"math"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
)

// A Fragment is a matrix that is spread over the registers of a warp.
type Fragment struct {
	Regs []Reg
	// Each register has PerReg elements of Bits, the first in its lowest.
	Bits, PerReg uint8
	Rows, Cols   int
	// Place says where a lane's i-th element belongs. It is nowhere if row is not below Rows.
	Place func(lane, i int) (row, col int)
	// Decode is for the operands of a product.
	Decode func(bits uint64) float64
}

// A Product is A*B + C, which is laid out as C is. B is given transposed.
type Product struct {
	A, B, C Fragment
	// Result says how the sum is held, if not as C is. It needs only Bits and PerReg.
	Result Fragment
	Encode func(sum float64) uint64
}

// A matrix is a fragment that has been gathered, row by row.
type matrix struct {
	cols    int
	bits    []uint64
	numbers []float64
	shadows []shadow   // empty if every element is defined
	holders []LaneMask // empty unless the warp is observed
}

func resized[T any](s []T, n int) []T {
	s = slices.Grow(s[:0], n)[:n]
	clear(s)
	return s
}

func (m *matrix) spoil(at int, s shadow) {
	if len(m.shadows) == 0 {
		m.shadows = resized(m.shadows, len(m.bits))
	}
	m.shadows[at] = s
}

// gather reads a fragment. What a lane that has ended would have held is undefined.
func (w *warp) gather(f *Fragment, m *matrix) {
	m.cols, m.bits, m.shadows, m.holders = f.Cols, resized(m.bits, f.Rows*f.Cols), m.shadows[:0], m.holders[:0]
	if w.followed != 0 {
		m.holders = resized(m.holders, len(m.bits))
	}
	mask, perReg := arith.LowBits(f.Bits), int(f.PerReg)
	for lane := range uint8(w.core.machine.target.WarpSize) {
		for n, r := range f.Regs {
			bits, s := uint64(0), shadow{^uint64(0), literalSource}
			if w.mask.Has(lane) {
				bits, s = w.frame.vector(r)[lane], w.frame.shadow(r, lane)
			}
			for j := range perReg {
				row, col := f.Place(int(lane), n*perReg+j)
				if row >= f.Rows {
					continue
				}
				at, shift := row*f.Cols+col, j*int(f.Bits)
				m.bits[at] = bits >> shift & mask
				if undefined := s.bits >> shift & mask; undefined != 0 {
					m.spoil(at, shadow{undefined, s.source})
				}
				if len(m.holders) > 0 {
					m.holders[at] = 1 << lane
				}
			}
		}
	}
}

// scatter is the inverse of gather.
func (w *warp) scatter(f *Fragment, m *matrix) {
	mask, perReg := arith.LowBits(f.Bits), int(f.PerReg)
	for _, lane := range w.lanes {
		var peers LaneMask
		for n, r := range f.Regs {
			var bits uint64
			var s shadow
			for j := range perReg {
				row, col := f.Place(int(lane), n*perReg+j)
				if row >= f.Rows {
					continue
				}
				at, shift := row*f.Cols+col, j*int(f.Bits)
				bits |= m.bits[at] & mask << shift
				if len(m.shadows) > 0 && m.shadows[at].bits != 0 {
					s = shadow{s.bits | m.shadows[at].bits&mask<<shift, s.source.or(m.shadows[at].source)}
				}
				if len(m.holders) > 0 {
					peers |= m.holders[at]
				}
			}
			w.frame.vector(r)[lane] = bits
			w.frame.setShadow(r, lane, s)
		}
		w.observePeers(lane, peers&w.mask)
	}
}

func (m *matrix) decode(f *Fragment) {
	m.numbers = resized(m.numbers, len(m.bits))
	for i, bits := range m.bits {
		m.numbers[i] = f.Decode(bits)
	}
}

// Converge emits a wait for every lane of the warp that has not ended.
func (b *Builder) Converge() {
	if !b.machine.target.Lockstep {
		b.Exchange(Exchange{
			Name: "converge", Members: b.Constant(uint64(allLanes)), Orders: true,
			Compute: func(*ExchangeInput, uint8) (uint64, LaneMask) { return 0, 0 },
		}, 1)
	}
}

// Redistribute returns the matrix in from as it lies in to, which has count registers.
func (b *Builder) Redistribute(from, to Fragment, count int) []Reg {
	to.Regs = b.newRegs(count)
	b.NoteFormat(b.formats[from.Regs[0]], to.Regs...)
	b.emit(Op{exec: func(w *warp, _ *Op) {
		w.gather(&from, &w.core.matrices[0])
		w.scatter(&to, &w.core.matrices[0])
	}})
	return to.Regs
}

// Multiply emits a product. Each element is summed in float64 and rounded once.
func (b *Builder) Multiply(p Product) []Reg {
	result := p.C
	if p.Result.Bits != 0 {
		result.Bits, result.PerReg = p.Result.Bits, p.Result.PerReg
	}
	result.Regs = b.newRegs(len(p.C.Regs) * int(p.C.PerReg) / int(result.PerReg))
	b.emit(Op{exec: func(w *warp, _ *Op) {
		m := &w.core.matrices
		for i, f := range []*Fragment{&p.A, &p.B, &p.C} {
			w.gather(f, &m[i])
			m[i].decode(f)
		}
		m[2].accumulate(&m[0], &m[1], p.Encode)
		w.scatter(&result, &m[2])
		w.core.steps += uint64(len(m[2].bits) * p.A.Cols / 256)
	}})
	return result.Regs
}

func (m *matrix) accumulate(a, b *matrix, encode func(float64) uint64) {
	depth := a.cols
	for at, sum := range m.numbers {
		row, col := at/m.cols*depth, at%m.cols*depth
		right := b.numbers[col:][:depth]
		for k, x := range a.numbers[row:][:depth] {
			sum = math.FMA(x, right[k], sum)
		}
		m.bits[at] = encode(sum)
		if len(a.shadows)+len(b.shadows)+len(m.shadows)+len(m.holders) > 0 {
			m.inherit(at, m, at, 1)
			m.inherit(at, a, row, depth)
			m.inherit(at, b, col, depth)
		}
	}
}

// inherit notes that an element was computed from a run of another matrix's.
func (m *matrix) inherit(at int, from *matrix, first, n int) {
	for i := first; i < first+n; i++ {
		if len(from.shadows) > 0 && from.shadows[i].bits != 0 {
			m.spoil(at, shadow{^uint64(0), from.shadows[i].source | computedTag})
		}
		if len(m.holders) > 0 {
			m.holders[at] |= from.holders[i]
		}
	}
}
