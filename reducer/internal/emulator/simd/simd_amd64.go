package simd

import "golang.org/x/sys/cpu"

// Available says whether this machine can run the functions of this package.
var Available = cpu.X86.HasAVX2 && cpu.X86.HasFMA && cpu.X86.HasBMI1 && cpu.X86.HasBMI2

// Run runs ops until one stops, as the last must, and returns how many it has
// finished. The one that stopped may have changed its result in the active lanes.
//
//go:noescape
func Run(w *Warp, ops *Op) int

// LowBits returns a mask of the lowest bits of 32 or 64 words.
//
//go:noescape
func LowBits(words *uint64, count int) uint64

// Same returns a mask of the words, of 32 or 64, that are equal in a and b.
//
//go:noescape
func Same(a, b *uint64, count int) uint64
