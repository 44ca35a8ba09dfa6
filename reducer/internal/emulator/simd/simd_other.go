//go:build !amd64

package simd

// Available says whether this machine can run the functions of this package.
var Available = false

// Run finishes no op here.
func Run(*Warp, *Op) int { return 0 }

// LowBits is not called here.
func LowBits(*uint64, int) uint64 { panic("simd is not available") }

// Same is not called here.
func Same(_, _ *uint64, _ int) uint64 { panic("simd is not available") }
