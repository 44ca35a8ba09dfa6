package vm

import (
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// A 32-bit product may wrap without being poison: it is unsigned, or it comes from
// PTX. That is a suspect if the product becomes an offset. A hash wraps on purpose,
// and is told apart by its large constant, or by being masked or shifted down first.

// watchWrap makes the op of a multiplication, or of the shift that stands for one, check its product, and its sum with
// a number that is known by then. The optimiser makes a*b + b of (a+1) * b.
func (b *Builder) watchWrap(o Op) Op {
	in := b.Instr
	_, byConstant := ir.ConstIndex(in.Operand(1))
	isShift := in.Op == ir.Shl && byConstant
	if in.Op != ir.Mul && !isShift || in.Type().Kind != ir.IntType || o.bits != 32 || o.checked || slices.ContainsFunc(operandsOf(in), isHashConstant) {
		return o
	}
	widening, isOffset := wideningOf(in)
	if !isOffset {
		return o
	}
	most := int64(math.MaxUint32)
	if widening == ir.SExt {
		most = math.MaxInt32
	}
	addends := b.addendsOf(in)
	o.checked = true
	o.exec = func(w *warp, o *Op) {
		d, x, y := w.operands(o)
		for _, lane := range w.lanes {
			left, right := int64(int32(x[lane])), int64(int32(y[lane]))
			if isShift {
				right = 1 << min(y[lane], 32)
			}
			product := left * right
			d[lane] = uint64(uint32(product))
			if product >= math.MinInt32 && product <= math.MaxInt32 || w.frame.undefined[o.d].Has(lane) {
				continue
			}
			if product < 0 || product > most {
				w.suspectWrap(in, lane, product, fmt.Sprintf("%d * %d", left, right))
				continue
			}
			for _, a := range addends {
				if extra := int64(int32(w.reg(a.reg)[lane])); product+extra > most {
					w.suspectWrap(a.sum, lane, product+extra, fmt.Sprintf("%d * %d + %d", left, right, extra))
				}
			}
		}
	}
	return o
}

func (w *warp) suspectWrap(in *ir.Instr, lane uint8, exact int64, expression string) {
	if w.core.isFirstSuspicion(in) {
		message := fmt.Sprintf("%s = %d", expression, exact)
		w.core.suspect(w.located(&failure.Failure{Kind: failure.IndexWrap, Doubt: failure.Wraps, Message: message, Result: uint64(uint32(exact))}, lane, in))
	}
}

func isHashConstant(v ir.Value) bool {
	n, isConst := ir.ConstIndex(v)
	return isConst && max(int64(int32(n)), -int64(int32(n))) > 1<<20 && bits.OnesCount32(uint32(n)) > 8
}

type addend struct {
	sum *ir.Instr
	reg Reg
}

// addendsOf returns the sums of a product and one of its factors, a parameter or a constant.
func (b *Builder) addendsOf(product *ir.Instr) (addends []addend) {
	for _, sum := range product.Users() {
		if sum.Op != ir.Add || sum.Block != product.Block {
			continue
		}
		for _, v := range sum.Operands() {
			if _, isComputed := v.(*ir.Instr); !isComputed || slices.Contains(operandsOf(product), v) {
				addends = append(addends, addend{sum, b.Value(v)[0]})
			}
		}
	}
	return addends
}

// wideningOf follows a product to an address, and returns how it is widened on the way.
func wideningOf(product *ir.Instr) (widening ir.Opcode, isOffset bool) {
	const searched = 64
	type step struct {
		in       *ir.Instr
		widening ir.Opcode
	}
	queue, seen := []step{{product, ir.SExt}}, map[*ir.Instr]bool{}
	for i := 0; i < min(len(queue), searched); i++ {
		for _, user := range queue[i].in.Users() {
			switch user.Op {
			case ir.GetElementPtr, ir.IntToPtr:
				return queue[i].widening, true
			case ir.ZExt, ir.SExt:
				queue = append(queue, step{user, user.Op})
			case ir.Add, ir.Or, ir.Sub, ir.Mul, ir.Shl, ir.UDiv, ir.SDiv, ir.Phi, ir.Select:
				if !seen[user] && len(queue) < searched {
					queue, seen[user] = append(queue, step{user, queue[i].widening}), true
				}
			}
		}
	}
	return ir.SExt, false
}
