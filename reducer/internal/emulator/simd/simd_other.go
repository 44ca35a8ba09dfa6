//go:build !amd64

package simd

// Widest is the best Set that this machine has.
var Widest = None

// Run finishes no op here.
func Run(*Warp, *Op) int { return 0 }

// LowBits is not called here.
func LowBits(*uint64, int) uint64 { panic("simd is not available") }

// Same is not called here.
func Same(_, _ *uint64, _ int) uint64 { panic("simd is not available") }

// Following is not called here.
func Following(*uint64, int, uint64) uint64 { panic("simd is not available") }

// Narrow is not called here.
func Narrow(*byte, *uint64, int) { panic("simd is not available") }
