package vm

import (
	"math"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
)

// The frequent floating-point operations each have a loop of their own.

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
