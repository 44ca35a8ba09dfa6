// Package arith computes on bits: integers of any width, floating-point formats
// with their rounding, conversions, and the functions of the math libraries.
// It knows nothing of IR, threads or memory.
package arith

import "math"

// A Func computes one lane of an operation that has no loop of its own.
type Func func(a, b, c uint64) uint64

// Bit returns 1 for true and 0 for false.
func Bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

// LowBits returns a mask of n bits.
func LowBits(n uint8) uint64 { return math.MaxUint64 >> (64 - n) }

// SignExtend reads the low bits of x as a signed number.
func SignExtend(x uint64, bits uint8) int64 {
	return int64(x) << ((64 - bits) % 64) >> ((64 - bits) % 64)
}

// A Number is an integer type with its sign, or a floating-point one.
type Number struct {
	Format *Format // nil for an integer
	Bits   uint8
	Signed bool
}

// Widen returns an integer of the type as 64 bits.
func (t Number) Widen(x uint64) uint64 {
	if t.Signed {
		return uint64(SignExtend(x, t.Bits))
	}
	return x
}

// Number returns the type of the format's numbers.
func (f *Format) Number() Number { return Number{Format: f, Bits: f.Bits} }
