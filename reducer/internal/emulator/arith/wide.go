package arith

import (
	"math/big"
	"math/bits"
	"slices"
)

// LimbCount returns how many words of 64 bits an integer takes.
func LimbCount(width int) int { return (width + 63) / 64 }

// LimbBits returns how many bits of an integer lie in limb i.
func LimbBits(width, i int) uint8 { return uint8(min(width-64*i, 64)) }

// LimbsOf cuts n to a width, and returns its limbs from the lowest.
func LimbsOf(n *big.Int, width int) []uint64 {
	limbs := make([]uint64, LimbCount(width))
	rest, word := new(big.Int).Set(n), new(big.Int)
	for i := range limbs {
		limbs[i] = word.And(rest, word.SetUint64(LowBits(LimbBits(width, i)))).Uint64()
		rest.Rsh(rest, 64)
	}
	return limbs
}

// IntegerOf is the inverse of LimbsOf.
func IntegerOf(limbs []uint64, width int, signed bool) *big.Int {
	n := new(big.Int)
	for _, limb := range slices.Backward(limbs) {
		n.Lsh(n, 64).Or(n, new(big.Int).SetUint64(limb))
	}
	if signed && n.Bit(width-1) == 1 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(width)))
	}
	return n
}

// ClampTo returns n itself if it fits.
func ClampTo(n *big.Int, width int, signed bool) *big.Int {
	low, limit := new(big.Int), new(big.Int).Lsh(big.NewInt(1), uint(width)-uint(Bit(signed)))
	if signed {
		low.Neg(limit)
	}
	switch {
	case n.Cmp(low) < 0:
		return low
	case n.Cmp(limit) >= 0:
		return limit.Sub(limit, big.NewInt(1))
	}
	return n
}

// WideUnary is Integer for one operand of any width, which the function may change.
func WideUnary(name string, width int) func(*big.Int) *big.Int {
	count := func(n int) *big.Int { return big.NewInt(int64(n)) }
	switch name {
	case "abs":
		return func(x *big.Int) *big.Int { return x.Abs(x) }
	case "ctlz":
		return func(x *big.Int) *big.Int { return count(width - x.BitLen()) }
	case "cttz":
		return func(x *big.Int) *big.Int { return count(int(x.SetBit(x, width, 1).TrailingZeroBits())) }
	case "ctpop":
		return func(x *big.Int) *big.Int {
			ones := 0
			for _, word := range x.Bits() {
				ones += bits.OnesCount(uint(word))
			}
			return count(ones)
		}
	case "bswap":
		return func(x *big.Int) *big.Int {
			bytes := x.FillBytes(make([]byte, (width+7)/8))
			slices.Reverse(bytes)
			return x.SetBytes(bytes)
		}
	case "bitreverse":
		return func(x *big.Int) *big.Int {
			reversed := new(big.Int)
			for i := range width {
				reversed.SetBit(reversed, width-1-i, x.Bit(i))
			}
			return reversed
		}
	}
	return nil
}
