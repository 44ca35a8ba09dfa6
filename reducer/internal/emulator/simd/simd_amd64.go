package simd

import (
	"math/bits"

	"golang.org/x/sys/cpu"
)

// Widest is the best Set that this machine has.
var Widest = widest()

func widest() Set {
	switch x := &cpu.X86; {
	case !x.HasAVX2 || !x.HasFMA || !x.HasBMI1 || !x.HasBMI2:
		return None
	case x.HasAVX512F && x.HasAVX512DQ && x.HasAVX512BW && x.HasAVX512VL:
		return AVX512
	}
	return AVX2
}

// Run runs ops until one stops, as the last must, and returns how many it has
// finished. The one that stopped may have changed its result in the active lanes.
func Run(w *Warp, ops *Op) int {
	switch {
	case w.Set != AVX512:
		return runAVX2(w, ops)
	case 8*bits.OnesCount64(w.Mask) == 1<<(w.RegShift%64):
		return runAVX512OnAll(w, ops)
	}
	return runAVX512(w, ops)
}

//go:noescape
func runAVX512OnAll(w *Warp, ops *Op) int

//go:noescape
func runAVX2(w *Warp, ops *Op) int

//go:noescape
func runAVX512(w *Warp, ops *Op) int

// LowBits returns a mask of the lowest bits of 32 or 64 words.
//
//go:noescape
func LowBits(words *uint64, count int) uint64

// Same returns a mask of the words, of 32 or 64, that are equal in a and b.
//
//go:noescape
func Same(a, b *uint64, count int) uint64

// Following returns a mask of the words, of 32 or 64, that exceed the one before them by a step that is not 0.
//
//go:noescape
func Following(words *uint64, count int, step uint64) uint64

// Narrow stores the low halves of any number of words side by side.
//
//go:noescape
func Narrow(to *byte, words *uint64, count int)
