package vm

import (
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/simd"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// Apply emits o on single words.
func (b *Builder) Apply(o Op, operands ...Reg) Reg {
	lists := make([][]Reg, len(operands))
	for i := range operands {
		lists[i] = operands[i : i+1]
	}
	return b.Elementwise(o, lists...)[0]
}

// Bitwise applies an integer opcode to whole words. Unlike a ScalarOp, it
// follows undefined bits one by one.
func (b *Builder) Bitwise(opcode ir.Opcode, left, right Reg) Reg {
	return b.Apply(IntegerOp(opcode, 64), left, right)
}

// BitField returns the width bits of r that begin at bit first.
func (b *Builder) BitField(r Reg, first, width uint8) Reg {
	if first > 0 {
		r = b.Bitwise(ir.LShr, r, b.Constant(uint64(first)))
	}
	if first+width == 64 {
		return r
	}
	return b.Bitwise(ir.And, r, b.Constant(arith.LowBits(width)))
}

// SignExtended widens an integer of from bits to one of to bits.
func (b *Builder) SignExtended(r Reg, from, to uint8) Reg {
	return b.Apply(signExtension(from, to), r)
}

// Compare emits an icmp of two words.
func (b *Builder) Compare(predicate string, bits uint8, left, right Reg) Reg {
	return b.CompareIntegers(predicate, bits, []Reg{left}, []Reg{right})[0]
}

// Pick emits a select between two words.
func (b *Builder) Pick(condition, then, otherwise Reg) Reg {
	return b.Choose([]Reg{condition}, []Reg{then}, []Reg{otherwise})[0]
}

// ComputeMany emits an op with any number of operands and results, for what
// does not fit a ScalarOp. One undefined bit spoils every result.
func (b *Builder) ComputeMany(operands []Reg, results int, fn func(in, out []uint64)) []Reg {
	return b.ComputeInThread(operands, results, func(_ Thread, in, out []uint64) { fn(in, out) })
}

// ComputeInThread is ComputeMany for a function that also looks at the thread.
func (b *Builder) ComputeInThread(operands []Reg, results int, fn func(t Thread, in, out []uint64)) []Reg {
	regs := b.newRegs(results)
	b.emit(Op{exec: func(w *warp, _ *Op) {
		in, out := make([]uint64, len(operands)), make([]uint64, results)
		for _, lane := range w.lanes {
			var spoiled shadow
			for i, r := range operands {
				in[i] = w.reg(r)[lane]
				if s := w.frame.shadow(r, lane); s.bits != 0 {
					spoiled = shadow{^uint64(0), spoiled.source.or(s.source) | computedTag}
				}
			}
			fn(Thread{lane, w}, in, out)
			for i, r := range regs {
				w.reg(r)[lane] = out[i]
				w.frame.setShadow(r, lane, spoiled)
			}
		}
	}})
	return regs
}

// OnlyWhere restricts the ops that emit produces to the lanes in which a
// condition holds. They must not branch or wait.
func (b *Builder) OnlyWhere(condition Reg, emit func()) {
	start := len(b.fn.code)
	emit()
	for i := start; i < len(b.fn.code); i++ {
		exec := b.fn.code[i].exec
		b.fn.code[i].guarded = true
		b.fn.code[i].exec = func(w *warp, o *Op) {
			var chosen LaneMask
			for _, lane := range w.lanes {
				if w.requireDefined(lane, o, condition) {
					chosen |= LaneMask(w.reg(condition)[lane]) << lane
				}
			}
			if active := w.mask; chosen != 0 {
				w.setMask(chosen)
				exec(w, o)
				w.setMask(active)
			}
		}
	}
}

// Load emits a read, which must be aligned as its type is but to no more than align.
func (b *Builder) Load(pointer []Reg, t *ir.Type, align uint64) []Reg {
	result := b.newRegs(b.Words(t))
	b.emitAccess(Op{exec: execLoad, simd: simd.Load32}, pointer, b.newAccess(failure.Read, t, result), align)
	return result
}

// Store is Load for a write.
func (b *Builder) Store(pointer []Reg, t *ir.Type, align uint64, value []Reg) {
	b.noteStore()
	b.emitAccess(Op{exec: execStore}, pointer, b.newAccess(failure.Write, t, value), align)
}

func (b *Builder) emitAccess(o Op, pointer []Reg, a *access, align uint64) {
	a.align = min(a.align, align)
	o.a, o.b, o.access = pointer[0], pointer[1], a
	b.emit(o)
}

// Displaced returns a pointer that lies some bytes further into the same object.
func (b *Builder) Displaced(pointer []Reg, bytes uint64) []Reg {
	if bytes == 0 {
		return pointer
	}
	return []Reg{b.Bitwise(ir.Add, pointer[0], b.Constant(bytes)), pointer[1]}
}

// ConstantIn returns what a register holds, if that is known before the run.
func (b *Builder) ConstantIn(r Reg) (bits uint64, known bool) {
	for _, k := range b.fn.constants {
		if k.reg == r {
			return k.bits, !k.undefined
		}
	}
	return 0, r == 0
}
