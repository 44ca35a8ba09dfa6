package arith

import (
	"math"
	"math/big"
)

// Convert converts between two types as PTX's cvt does.
func Convert(to, from Number, m Mode) Func {
	switch {
	case from.Format == nil && to.Format == nil:
		return func(x, _, _ uint64) uint64 { return ConvertInteger(to, from, m.saturate, x) }
	case from.Format == nil:
		return func(x, _, _ uint64) uint64 { return m.result(to.Format, m.FromInteger(to.Format, from, x)) }
	case to.Format == nil:
		clamp := FloatToIntOfPTX(from.Format, to.Bits, to.Signed)
		return func(x, _, _ uint64) uint64 {
			return clamp(from.Format.Encode(m.ToIntegral(from.Format.Decode(m.Operand(from.Format, x)))), 0, 0)
		}
	}
	return func(x, _, _ uint64) uint64 {
		if from.Format == Single { // a conversion flushes no other format
			x = m.Operand(Single, x)
		}
		v, out := from.Format.Decode(x), m
		nearest := to.Format.Encode(v)
		if m.Rounding != ToNearest {
			nearest = m.direct(to.Format, nearest, excessOf(v, 1, 0, to.Format.Decode(nearest)))
		}
		out.flush = m.flush && to.Format == Single
		return out.result(to.Format, nearest)
	}
}

// ConvertInteger changes the type of x, and leaves it to the caller to cut the result.
func ConvertInteger(to, from Number, saturating bool, x uint64) uint64 {
	x = from.Widen(x)
	largest := LowBits(to.Bits) >> Bit(to.Signed)
	switch negative := from.Signed && int64(x) < 0; {
	case !saturating:
		return x
	case !negative:
		return min(x, largest)
	case to.Signed:
		return max(x, ^largest)
	}
	return 0
}

// FromInteger returns the number that stands in for an integer.
func (r Rounding) FromInteger(f *Format, from Number, x uint64) uint64 {
	var sign uint64
	x = from.Widen(x)
	if from.Signed && int64(x) < 0 {
		x, sign = -x, f.SignBit()
	}
	nearest := f.fromUint(x)
	if r == ToNearest {
		return nearest | sign
	}
	excess := excessOf(float64(x>>32), 1<<32, float64(uint32(x)), f.Decode(nearest))
	if sign != 0 {
		excess = -excess
	}
	return r.direct(f, nearest|sign, excess)
}

// FloatToInt saturates, as both targets do where LLVM leaves the result open.
func FloatToInt(format *Format, bits uint8, signed bool) Func {
	low, high, largest := 0.0, math.Ldexp(1, int(bits)), LowBits(bits)
	if signed {
		low, high, largest = -high/2, high/2, largest>>1
	}
	return func(x, _, _ uint64) uint64 {
		switch v := max(format.Decode(x), low); {
		case math.IsNaN(v):
			return 0
		case v >= high:
			return largest
		case signed:
			return uint64(int64(v))
		default:
			return uint64(v)
		}
	}
}

// FloatToIntOfPTX is FloatToInt, except that a NaN gives the least integer if either type has 64 bits.
func FloatToIntOfPTX(format *Format, bits uint8, signed bool) Func {
	convert := FloatToInt(format, bits, signed)
	if format != Double && bits != 64 || bits < 16 {
		return convert
	}
	return func(x, _, _ uint64) uint64 {
		if math.IsNaN(format.Decode(x)) {
			return 1 << (bits - 1)
		}
		return convert(x, 0, 0)
	}
}

// FromBig returns the number nearest to n.
func (f *Format) FromBig(n *big.Int) uint64 {
	exact := new(big.Float).SetInt(n)
	v, accuracy := exact.Float64()
	if x := Double.Encode(v); f != Double && accuracy != big.Exact && x&1 == 0 { // round to odd
		isFurtherOut := accuracy == big.Above == (v > 0)
		v = Double.Decode(x + 1 - 2*Bit(isFurtherOut))
	}
	return f.Encode(v)
}
