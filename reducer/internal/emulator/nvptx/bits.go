package nvptx

import "github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"

// permuteBytes is prmt in its default mode: each nibble of the selector picks
// one of eight bytes, and its top bit asks for that byte's sign instead.
func permuteBytes(a, b, selector uint64) (result uint64) {
	for i := range 4 {
		nibble := selector >> (4 * i)
		picked := (b<<32 | a) >> (8 * (nibble & 7)) & 0xff
		if nibble&8 != 0 {
			picked = 0xff * (picked >> 7)
		}
		result |= picked << (8 * i)
	}
	return result
}

// findNthSet counts set bits from base on, downwards if n is negative, and
// returns the position of the n-th. For n = 0 it looks only at base.
func findNthSet(mask, base, n uint64) uint64 {
	left, step := arith.SignExtend(n, 32), uint64(1)
	if left < 0 {
		left, step = -left, -step
	}
	for at := base; at < 32 && (n != 0 || at == base); at += step {
		if mask>>at&1 == 0 {
			continue
		}
		left--
		if left <= 0 {
			return at
		}
	}
	return arith.LowBits(32)
}

func funnelLeft(high, low, n uint64) uint64 { return (high<<32 | low) << min(n, 32) >> 32 }

func funnelRight(high, low, n uint64) uint64 { return (high<<32 | low) >> min(n, 32) }
