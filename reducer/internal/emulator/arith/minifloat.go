package arith

import (
	"math"
	"sort"
)

// A Minifloat is a floating-point format of eight bits.
type Minifloat struct {
	values  [256]float64
	largest uint64 // the finite number
	nan     uint64
}

// The formats of the Open Compute Project, which NVIDIA has, and AMD's before
// gfx950, whose only NaN stands in the place of -0.
var (
	E4M3     = newMinifloat(3, 7, 0x7e, 0x7f)
	E5M2     = newMinifloat(2, 15, 0x7b, 0x7f)
	E4M3FNUZ = newMinifloat(3, 8, 0x7f, 0x80)
	E5M2FNUZ = newMinifloat(2, 16, 0x7f, 0x80)
)

func newMinifloat(mantissaBits, bias int, largest, nan uint64) *Minifloat {
	f := &Minifloat{largest: largest, nan: nan}
	for x := range 128 {
		exponent, mantissa := x>>mantissaBits, x%(1<<mantissaBits)
		v := math.Ldexp(float64(mantissa+min(exponent, 1)<<mantissaBits), max(exponent, 1)-bias-mantissaBits)
		if uint64(x) > largest {
			v = math.NaN()
			if mantissa == 0 {
				v = math.Inf(1)
			}
		}
		f.values[x], f.values[128+x] = v, -v
	}
	f.values[nan] = math.NaN()
	return f
}

// Decode returns the number in the low byte of x.
func (f *Minifloat) Decode(x uint64) float64 { return f.values[uint8(x)] }

// Saturate rounds to nearest, and gives the largest finite number for any beyond it.
func (f *Minifloat) Saturate(v float64) uint64 {
	if math.IsNaN(v) {
		return f.nan
	}
	size := math.Abs(v)
	x := uint64(sort.Search(int(f.largest), func(x int) bool {
		halfway := (f.values[x] + f.values[x+1]) / 2
		return size < halfway || size == halfway && x%2 == 0
	}))
	if math.Signbit(v) && x|0x80 != f.nan {
		return x | 0x80
	}
	return x
}

// TF32 is a Single of which only ten bits of the mantissa are read.
var TF32 = &Format{32, func(x uint64) float64 { return Single.Decode(x &^ LowBits(13)) }, Single.Encode}

// Real returns the number that a register of the type holds.
func (n Number) Real(x uint64) float64 {
	if n.Format != nil {
		return n.Format.Decode(x)
	}
	return float64(int64(n.Widen(x)))
}

// Accumulated returns the encoding of a sum of products. An integer wraps unless it saturates.
func (n Number) Accumulated(saturates bool) func(float64) uint64 {
	if n.Format != nil {
		return n.Format.Encode
	}
	return func(sum float64) uint64 {
		return ConvertInteger(n, Number{Bits: 64, Signed: true}, saturates, uint64(int64(sum)))
	}
}
