package arith

import "math/bits"

// Integer returns the function of one of LLVM's intrinsics, or nil.
func Integer(name string, width uint8) Func {
	n, sign := uint64(width), uint64(1)<<(width-1)
	switch name {
	case "umin":
		return func(a, b, _ uint64) uint64 { return min(a, b) }
	case "umax":
		return func(a, b, _ uint64) uint64 { return max(a, b) }
	case "smin":
		return func(a, b, _ uint64) uint64 { return min(a^sign, b^sign) ^ sign }
	case "smax":
		return func(a, b, _ uint64) uint64 { return max(a^sign, b^sign) ^ sign }
	case "ucmp":
		return func(a, b, _ uint64) uint64 { return Bit(a > b) - Bit(a < b) }
	case "scmp":
		return func(a, b, _ uint64) uint64 { return Bit(a^sign > b^sign) - Bit(a^sign < b^sign) }
	case "abs":
		return func(a, _, _ uint64) uint64 { return uint64(max(SignExtend(a, width), -SignExtend(a, width))) }
	case "ctpop":
		return func(a, _, _ uint64) uint64 { return uint64(bits.OnesCount64(a)) }
	case "ctlz":
		return func(a, _, _ uint64) uint64 { return n - uint64(bits.Len64(a)) }
	case "cttz":
		return func(a, _, _ uint64) uint64 { return min(uint64(bits.TrailingZeros64(a)), n) }
	case "bswap":
		return func(a, _, _ uint64) uint64 { return bits.ReverseBytes64(a) >> (64 - n) }
	case "bitreverse":
		return func(a, _, _ uint64) uint64 { return bits.Reverse64(a) >> (64 - n) }
	case "fshl":
		return func(a, b, c uint64) uint64 { return a<<(c%n) | b>>(n-c%n) }
	case "fshr":
		return func(a, b, c uint64) uint64 { return a<<(n-c%n) | b>>(c%n) }
	case "uadd.sat", "sadd.sat":
		return saturating(Add, name[0] == 's', width)
	case "usub.sat", "ssub.sat":
		return saturating(Sub, name[0] == 's', width)
	}
	return nil
}

// An Operation is one that can overflow.
type Operation uint8

// The operations.
const (
	Add Operation = iota
	Sub
	Mul
)

// Overflows returns the test of whether an operation's result exceeds its width.
func Overflows(op Operation, signed bool, width uint8) Func {
	top := 64 - width // with the operands shifted up, the 64-bit tests apply
	return func(a, b, _ uint64) uint64 {
		x, y := a<<top, b<<top
		switch {
		case op == Mul && signed:
			y = uint64(SignExtend(b, width))
			hi, lo := bits.Mul64(x, y)
			hi -= uint64(int64(x)>>63)&y + uint64(int64(y)>>63)&x
			return Bit(int64(hi) != int64(lo)>>63)
		case op == Mul:
			hi, _ := bits.Mul64(x, b)
			return Bit(hi != 0)
		case op == Add && signed:
			return (x ^ (x + y)) & (y ^ (x + y)) >> 63
		case op == Add:
			return Bit(x+y < x)
		case signed:
			return (x ^ y) & (x ^ (x - y)) >> 63
		}
		return Bit(x < y)
	}
}

func saturating(op Operation, signed bool, width uint8) Func {
	overflow := Overflows(op, signed, width)
	return func(a, b, _ uint64) uint64 {
		switch {
		case overflow(a, b, 0) == 0 && op == Add:
			return a + b
		case overflow(a, b, 0) == 0:
			return a - b
		case signed: // towards the sign of a
			return LowBits(width)>>1 + a>>(width-1)
		}
		return LowBits(width) * Bit(op == Add)
	}
}

// MultiplyHigh gives the upper half of a product.
func MultiplyHigh(width uint8, signed bool) Func {
	t := Number{Bits: width, Signed: signed}
	return func(a, b, _ uint64) uint64 {
		a, b = t.Widen(a), t.Widen(b)
		high, low := bits.Mul64(a, b)
		switch {
		case width < 64:
			return low >> width
		case signed:
			return high - uint64(int64(a)>>63)&b - uint64(int64(b)>>63)&a
		}
		return high
	}
}

// Multiply24 multiplies the low 24 bits of its operands.
func Multiply24(signed bool) Func {
	t := Number{Bits: 24, Signed: signed}
	return func(a, b, _ uint64) uint64 { return t.Widen(a&LowBits(24)) * t.Widen(b&LowBits(24)) }
}

// AddDistance adds |a - b| to a sum.
func AddDistance(width uint8, signed bool) Func {
	sign := Bit(signed) << (width - 1)
	return func(a, b, sum uint64) uint64 { return sum + max(a^sign, b^sign) - min(a^sign, b^sign) }
}

// DotProduct adds to a sum the products of n packed elements of two words.
func DotProduct(n uint8, left, right Number) Func {
	return func(a, b, sum uint64) uint64 {
		for i := range n {
			sum += left.Widen(a>>(i*left.Bits)&LowBits(left.Bits)) * right.Widen(b>>(i*right.Bits)&LowBits(right.Bits))
		}
		return sum
	}
}

// ExtractBits returns n bits of x from bit first on, extended as t's sign says.
func ExtractBits(t Number, x, first, n uint64) uint64 {
	if n == 0 {
		return 0
	}
	x = t.Widen(x)
	if t.Signed {
		x = uint64(int64(x) >> first)
	} else {
		x >>= first
	}
	field := Number{Bits: uint8(min(n, 64)), Signed: t.Signed}
	return field.Widen(x & LowBits(field.Bits))
}
