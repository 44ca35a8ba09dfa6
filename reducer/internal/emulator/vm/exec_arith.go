package vm

import (
	"math"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
)

// The frequent operations each have a loop of their own, which saves a call per lane.

func (w *warp) operands(o *Op) (d, a, b *vector) {
	f := w.frame
	return f.vector(o.d), f.vector(o.a), f.vector(o.b)
}

func execScalar(w *warp, o *Op) {
	d, a, b := w.operands(o)
	c := w.frame.vector(o.c)
	mask := o.imm
	for _, l := range w.lanes {
		d[l] = o.fn(a[l], b[l], c[l]) & mask
	}
}

func execCopy(w *warp, o *Op) {
	d, a := w.frame.vector(o.d), w.frame.vector(o.a)
	for _, l := range w.lanes {
		d[l] = a[l]
	}
}

func execSelect(w *warp, o *Op) {
	d, a, b := w.operands(o)
	c := w.frame.vector(o.c)
	for _, l := range w.lanes {
		d[l] = c[l] ^ (b[l]^c[l])&-a[l]
	}
}

func execAdd(w *warp, o *Op) {
	d, a, b := w.operands(o)
	mask := o.imm
	for _, l := range w.lanes {
		d[l] = (a[l] + b[l]) & mask
	}
}

func execSub(w *warp, o *Op) {
	d, a, b := w.operands(o)
	mask := o.imm
	for _, l := range w.lanes {
		d[l] = (a[l] - b[l]) & mask
	}
}

func execMul(w *warp, o *Op) {
	d, a, b := w.operands(o)
	mask := o.imm
	for _, l := range w.lanes {
		d[l] = a[l] * b[l] & mask
	}
}

func execAnd(w *warp, o *Op) {
	d, a, b := w.operands(o)
	for _, l := range w.lanes {
		d[l] = a[l] & b[l]
	}
}

func execOr(w *warp, o *Op) {
	d, a, b := w.operands(o)
	for _, l := range w.lanes {
		d[l] = a[l] | b[l]
	}
}

func execXor(w *warp, o *Op) {
	d, a, b := w.operands(o)
	for _, l := range w.lanes {
		d[l] = a[l] ^ b[l]
	}
}

// A shift by the width or more is poison in LLVM. Here it shifts every bit out.

func execShl(w *warp, o *Op) {
	d, a, b := w.operands(o)
	mask := o.imm
	for _, l := range w.lanes {
		d[l] = a[l] << b[l] & mask
	}
}

func execLShr(w *warp, o *Op) {
	d, a, b := w.operands(o)
	for _, l := range w.lanes {
		d[l] = a[l] >> b[l]
	}
}

func execAShr(w *warp, o *Op) {
	d, a, b := w.operands(o)
	mask := o.imm
	for _, l := range w.lanes {
		d[l] = uint64(arith.SignExtend(a[l], o.bits)>>b[l]) & mask
	}
}

func execSignExtend(w *warp, o *Op) {
	d, a := w.frame.vector(o.d), w.frame.vector(o.a)
	mask := o.imm
	for _, l := range w.lanes {
		d[l] = uint64(arith.SignExtend(a[l], o.bits)) & mask
	}
}

func execDivide(w *warp, o *Op) {
	d, a, b := w.operands(o)
	for _, l := range w.lanes {
		switch {
		case b[l] != 0:
			d[l] = o.fn(a[l], b[l], 0) & o.imm
		case w.core.machine.triton: // it fails only if the lane is not masked off later
			d[l] = 0
			w.frame.setShadow(o.d, l, shadow{o.imm, w.core.sourceTag(source{load: o.in}) | computedTag})
		case w.requireDefined(l, o, o.b):
			w.fail(l, o.in, &failure.Failure{Kind: failure.DivisionByZero})
		}
	}
}

func execEqual(w *warp, o *Op) {
	d, a, b := w.operands(o)
	negate := o.imm
	for _, l := range w.lanes {
		d[l] = arith.Bit(a[l] == b[l]) ^ negate
	}
}

func execLess(w *warp, o *Op) {
	d, a, b := w.operands(o)
	negate := o.imm
	for _, l := range w.lanes {
		d[l] = arith.Bit(a[l] < b[l]) ^ negate
	}
}

func execSignedLess(w *warp, o *Op) {
	d, a, b := w.operands(o)
	sign := uint64(1) << (o.bits - 1)
	negate := o.imm
	for _, l := range w.lanes {
		d[l] = arith.Bit(a[l]^sign < b[l]^sign) ^ negate
	}
}

// execIndex computes a + b*imm + c, where b is a signed index and c a constant.
func execIndex(w *warp, o *Op) {
	d, a, b := w.operands(o)
	offset, scale, top := w.frame.vector(o.c)[0], o.imm, (64-o.bits)%64
	for _, l := range w.lanes {
		d[l] = a[l] + uint64(int64(b[l])<<top>>top)*scale + offset
	}
}

func execAddSingle(w *warp, o *Op) {
	d, a, b := w.operands(o)
	for _, l := range w.lanes {
		d[l] = arith.FromSingle(arith.ToSingle(a[l]) + arith.ToSingle(b[l]))
	}
}

func execSubSingle(w *warp, o *Op) {
	d, a, b := w.operands(o)
	for _, l := range w.lanes {
		d[l] = arith.FromSingle(arith.ToSingle(a[l]) - arith.ToSingle(b[l]))
	}
}

func execMulSingle(w *warp, o *Op) {
	d, a, b := w.operands(o)
	for _, l := range w.lanes {
		d[l] = arith.FromSingle(arith.ToSingle(a[l]) * arith.ToSingle(b[l]))
	}
}

func execAddDouble(w *warp, o *Op) {
	d, a, b := w.operands(o)
	for _, l := range w.lanes {
		d[l] = math.Float64bits(math.Float64frombits(a[l]) + math.Float64frombits(b[l]))
	}
}

func execSubDouble(w *warp, o *Op) {
	d, a, b := w.operands(o)
	for _, l := range w.lanes {
		d[l] = math.Float64bits(math.Float64frombits(a[l]) - math.Float64frombits(b[l]))
	}
}

func execMulDouble(w *warp, o *Op) {
	d, a, b := w.operands(o)
	for _, l := range w.lanes {
		d[l] = math.Float64bits(math.Float64frombits(a[l]) * math.Float64frombits(b[l]))
	}
}

func execFMASingle(w *warp, o *Op) {
	d, a, b := w.operands(o)
	c := w.frame.vector(o.c)
	for _, l := range w.lanes {
		// The product is exact. Rounding the sum twice matters only on a tie, or among the subnormals.
		sum := float64(arith.ToSingle(a[l]))*float64(arith.ToSingle(b[l])) + float64(arith.ToSingle(c[l]))
		if x := math.Float64bits(sum); x%(1<<29) != 1<<28 && x<<1-1 >= (1023-126)<<53 {
			d[l] = arith.FromSingle(float32(sum))
		} else {
			d[l] = arith.Single.FMA(a[l], b[l], c[l])
		}
	}
}

func execFMADouble(w *warp, o *Op) {
	d, a, b := w.operands(o)
	c := w.frame.vector(o.c)
	for _, l := range w.lanes {
		d[l] = math.Float64bits(math.FMA(math.Float64frombits(a[l]), math.Float64frombits(b[l]), math.Float64frombits(c[l])))
	}
}

// holdsFor returns whether a predicate, as an index of FloatPredicates, holds.
func holdsFor[F float32 | float64](predicate uint64, x, y F) uint64 {
	relation := 3 - 3*arith.Bit(x == y) - 2*arith.Bit(x > y) - arith.Bit(x < y)
	return predicate >> (relation & 3) & 1
}
