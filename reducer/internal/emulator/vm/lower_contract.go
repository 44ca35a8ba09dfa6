package vm

import (
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/simd"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// A back end may fuse a product with a sum if both allow it, and mostly does.
// A launch runs unfused, and fused only if that misses the expected result.

func mayContract(in *ir.Instr) bool { return in.Flags.Has("contract") || in.Flags.Has("fast") }

// fusableOperand returns which operand of a sum or difference may be fused with it.
func fusableOperand(in *ir.Instr) (index int, ok bool) {
	if in.Op != ir.FAdd && in.Op != ir.FSub || !mayContract(in) {
		return 0, false
	}
	index = slices.IndexFunc(operandsOf(in), func(v ir.Value) bool {
		product, isInstr := v.(*ir.Instr)
		return isInstr && product.Op == ir.FMul && mayContract(product)
	})
	return index, index >= 0
}

func firstFusable(l *launch.Launch) *ir.Instr {
	used := l.Module.Reachable(l.Kernel)
	for in := range l.Module.Instrs() {
		if _, ok := fusableOperand(in); ok && used[in.Block.Func.Name] {
			return in
		}
	}
	return nil
}

// fused lowers the current instruction together with one of its operands.
func (b *Builder) fused(index int) []Reg {
	in, format := b.Instr, FormatOf(b.Instr.Type())
	product := in.Operand(index).(*ir.Instr)
	terms := [2][]Reg{b.Value(product.Operand(0)), b.operand(1 - index)}
	if in.Op == ir.FSub {
		terms[1-index] = b.Elementwise(IntegerOp(ir.Xor, format.Bits), terms[1-index], []Reg{b.Constant(format.SignBit())})
	}
	return b.Elementwise(b.Flushing(FMAOp(format), format), terms[0], b.Value(product.Operand(1)), terms[1])
}

// Flushing returns an op on numbers of a format as the current function runs it,
// which may be with subnormal operands and results taken for zero.
func (b *Builder) Flushing(o Op, f *arith.Format) Op {
	if f != arith.Single || !b.flushes {
		return o
	}
	flush := func(x uint64) uint64 {
		if f.IsSubnormal(x) {
			return x & f.SignBit()
		}
		return x
	}
	exact, isNumber := o.fn, o.imm != 1
	o.exec, o.simd = execScalar, simd.Stop
	o.fn = func(x, y, z uint64) uint64 {
		result := exact(flush(x), flush(y), flush(z))
		if isNumber {
			return flush(result)
		}
		return result
	}
	return o
}

func (m *machine) flushes(f *ir.Func) bool {
	return slices.ContainsFunc(m.launch.Module.Expand(f.Attrs), func(a ir.Attr) bool {
		return a.Name == "denormal-fp-math-f32" && strings.HasPrefix(a.Arg(), "preserve-sign")
	})
}
