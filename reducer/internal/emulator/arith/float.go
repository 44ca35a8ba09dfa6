package arith

import (
	"math"
	"math/bits"

	"github.com/x448/float16"
)

// A Format converts between a register and float64, which holds every
// format exactly. Computing in float64 and rounding once more gives the correctly
// rounded sum, product, quotient and square root in each narrower format.
type Format struct {
	Bits   uint8
	Decode func(uint64) float64
	Encode func(float64) uint64
}

// ToSingle reads a register as a float.
func ToSingle(x uint64) float32 { return math.Float32frombits(uint32(x)) }

// FromSingle is the inverse of ToSingle.
func FromSingle(v float32) uint64 { return uint64(math.Float32bits(v)) }

// The formats, and the same by the names of LLVM's types.
var (
	Double = &Format{64, math.Float64frombits, math.Float64bits}
	Single = &Format{32,
		func(x uint64) float64 { return float64(ToSingle(x)) },
		func(v float64) uint64 { return FromSingle(float32(v)) },
	}
	Half = &Format{16,
		func(x uint64) float64 { return float64(float16.Frombits(uint16(x)).Float32()) },
		func(v float64) uint64 { return uint64(float16.Fromfloat32(ToSingle(singleRoundedToOdd(v))).Bits()) },
	}
	BFloat = &Format{16,
		func(x uint64) float64 { return float64(ToSingle(x << 16)) },
		func(v float64) uint64 {
			x := singleRoundedToOdd(v)
			if math.IsNaN(v) {
				return x>>16 | 0x40
			}
			return (x + 0x7fff + x>>16&1) >> 16
		},
	}
	Formats = map[string]*Format{"double": Double, "float": Single, "half": Half, "bfloat": BFloat}
)

// singleRoundedToOdd keeps in the last bit that something was lost, so that a
// second rounding to fewer bits gives what a single one would have.
func singleRoundedToOdd(v float64) uint64 {
	rounded := float32(v)
	x := FromSingle(rounded)
	switch {
	case float64(rounded) == v || math.IsNaN(v) || x&1 == 1:
		return x
	case math.Abs(float64(rounded)) > math.Abs(v):
		return x - 1
	}
	return x + 1
}

func (f *Format) fromUint(x uint64) uint64 {
	if excess := bits.Len64(x) - 53; excess > 0 && f != Double {
		lost := x & LowBits(uint8(excess))
		x = x - lost | Bit(lost != 0)<<excess // rounded to odd
	}
	return f.Encode(float64(x))
}

// FMA returns a*b + c with a single rounding.
func (f *Format) FMA(a, b, c uint64) uint64 {
	x, y, z := f.Decode(a), f.Decode(b), f.Decode(c)
	if f == Double {
		return f.Encode(math.FMA(x, y, z))
	}
	product := float64(x * y) // exact
	sum := product + z
	virtual := sum - product
	lost := (product - (sum - virtual)) + (z - virtual)
	if lost != 0 && !math.IsNaN(lost) && math.Float64bits(sum)&1 == 0 { // round to odd
		sum = math.Nextafter(sum, math.Copysign(math.Inf(1), lost))
	}
	return f.Encode(sum)
}

// SignBit returns the mask of the sign.
func (f *Format) SignBit() uint64 { return 1 << (f.Bits - 1) }

// IsSubnormal reports whether x lies between zero and the least normal number.
func (f *Format) IsSubnormal(x uint64) bool {
	exponent := f.Encode(math.Inf(1))
	return x&exponent == 0 && x&^f.SignBit() != 0
}

// The classes of numbers, as the bits of llvm.is.fpclass's mask. Those of the
// negative numbers mirror those of the positive.
const (
	signallingNaN = 1 << iota
	quietNaN
	negativeInfinity
	negativeNormal
	negativeSubnormal
	negativeZero
	positiveZero
	positiveSubnormal
	positiveNormal
	positiveInfinity

	AnyNaN      = signallingNaN | quietNaN
	AnyInfinity = negativeInfinity | positiveInfinity
	AnyNormal   = negativeNormal | positiveNormal
	AnyFinite   = (positiveInfinity - 1) &^ (AnyNaN | AnyInfinity)
)

// Class returns the one class that x is in.
func (f *Format) Class(x uint64) uint64 {
	infinity, magnitude := f.Encode(math.Inf(1)), x&^f.SignBit()
	steps := 2 // from zero
	switch quiet := (infinity & -infinity) >> 1; {
	case magnitude > infinity:
		return signallingNaN << Bit(x&quiet != 0)
	case magnitude == infinity:
		steps = 3
	case magnitude == 0:
		steps = 0
	case f.IsSubnormal(x):
		steps = 1
	}
	if magnitude != x {
		return negativeZero >> steps
	}
	return positiveZero << steps
}
