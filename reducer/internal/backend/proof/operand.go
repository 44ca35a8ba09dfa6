package proof

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
)

// An operand is a type, and the values that it is tried with.
type operand struct {
	spelling   string // in IR
	constraint string // in inline PTX
	bits       int    // of an element
	count      int    // of elements
	infinity   uint64 // its bits, or 0 for an integer
	edges      []uint64
	// shape makes an element of random bits. It is nil if all will do.
	shape func(random uint64) uint64
}

var (
	i16 = operand{spelling: "i16", constraint: "h", bits: 16, count: 1, edges: []uint64{0, 1, 0x7fff, 0x8000, 0xffff}}
	i32 = operand{spelling: "i32", constraint: "r", bits: 32, count: 1, edges: []uint64{0, 1, 2, 0xffff, 0x80_0000, 0x7fff_ffff, 0x8000_0000, 0xffff_ffff}}
	i64 = operand{spelling: "i64", constraint: "l", bits: 64, count: 1, edges: []uint64{0, 1, math.MaxUint32, 1 << 32, 1<<53 + 1, math.MaxInt64, 1 << 63, math.MaxUint64}}

	// Zeros, ones, a tie, the least subnormal, the greatest number, infinity and a NaN.
	f16 = operand{spelling: "half", bits: 16, count: 1, infinity: 0x7c00, edges: []uint64{0, 0x8000, 0x3c00, 0xbc00, 0x4100, 1, 0x7bff, 0x7c00, 0x7e00}}
	f32 = operand{
		spelling: "float", constraint: "f", bits: 32, count: 1, infinity: 0x7f80_0000,
		edges: []uint64{0, 1 << 31, 0x3f80_0000, 0xbf80_0000, 0x4020_0000, 1, 0x7f7f_ffff, 0x7f80_0000, 0x7fc0_0000},
		shape: func(r uint64) uint64 { return uint64(math.Float32bits(float32(spread(r)))) },
	}
	f64 = operand{
		spelling: "double", constraint: "d", bits: 64, count: 1, infinity: 0x7ff << 52,
		edges: []uint64{0, 1 << 63, 0x3ff << 52, 0xbff << 52, 0x4004 << 48, 1, 0x7ff<<52 - 1, 0x7ff << 52, 0x7ff8 << 48},
		shape: func(r uint64) uint64 { return math.Float64bits(spread(r)) },
	}
	halves  = f16.packed("i32", "r", 2)
	bfloats = operand{bits: 16, infinity: 0x7f80, edges: []uint64{0, 0x8000, 0x3f80, 0xbf80, 0x4020, 1, 0x7f7f, 0x7f80, 0x7fc0}}.packed("i32", "r", 2)

	// moderate is from 0.25 to 3, where every approximate function has a stated error.
	moderate = f32.only(func(r uint64) uint64 { return uint64(math.Float32bits(0.25 + float32(r%2816)/1024)) })
	// Products of small whole numbers add up exactly, in any order.
	wholeFloat  = f32.only(func(r uint64) uint64 { return uint64(math.Float32bits(float32(r%17) - 8)) })
	wholeHalves = halves.only(func(r uint64) uint64 { return []uint64{0, 0x3c00, 0x4000, 0x4200, 0xbc00, 0xc000}[r%6] })
)

// spread gives numbers of either sign, of up to 2^23.
func spread(random uint64) float64 { return math.Ldexp(float64(int64(random)), -40-int(random%32)) }

func (o operand) only(shape func(uint64) uint64) operand {
	o.edges, o.shape = nil, shape
	return o
}

func (o operand) below(n uint64) operand { return o.only(func(r uint64) uint64 { return r % n }) }

// positive is a divisor that no division overflows by.
func (o operand) positive() operand {
	return o.only(func(r uint64) uint64 { return r>>(65-o.bits)>>(r%uint64(o.bits)) | 1 })
}

func (o operand) packed(spelling, constraint string, count int) operand {
	o.spelling, o.constraint, o.count = spelling, constraint, count
	return o
}

// sample returns 64 bits of elements. The first threads have each pair of edges for the first two operands.
func (o operand) sample(position, thread int) (word uint64) {
	random := rand.NewPCG(uint64(position), uint64(thread))
	for at := 0; at < 64; at += o.bits {
		element, n := random.Uint64(), len(o.edges)
		if thread < n*n {
			element = o.edges[([]int{thread, thread / n, thread + thread/n}[position%3]+at/o.bits)%n]
		} else if o.shape != nil {
			element = o.shape(element)
		}
		word |= element & (math.MaxUint64 >> (64 - o.bits)) << at
	}
	return word
}

func (o operand) element(cell []byte, i int) uint64 {
	var word [8]byte
	copy(word[:], cell[i*o.bits/8:][:o.bits/8])
	return binary.LittleEndian.Uint64(word[:])
}

// same takes one NaN for another, as no manual says which is made.
func (o operand) same(got, want []byte, approximate bool) bool {
	const tolerance = 1e-5
	isNaN := func(bits uint64) bool { return o.infinity != 0 && bits&^(1<<(o.bits-1)) > o.infinity }
	for i := range o.count {
		a, b := o.element(got, i), o.element(want, i)
		x, y := float64(math.Float32frombits(uint32(a))), float64(math.Float32frombits(uint32(b)))
		agree := a == b || isNaN(a) && isNaN(b) || approximate && math.Abs(x-y) <= tolerance*(1+math.Abs(y))
		if !agree {
			return false
		}
	}
	return true
}

func (o operand) spell(cell []byte) string {
	var elements []string
	for i := range o.count {
		bits := o.element(cell, i)
		text := fmt.Sprintf("%#x", bits)
		switch o.infinity {
		case f32.infinity:
			text += fmt.Sprint("=", math.Float32frombits(uint32(bits)))
		case f64.infinity:
			text += fmt.Sprint("=", math.Float64frombits(bits))
		}
		elements = append(elements, text)
	}
	if o.count == 1 {
		return elements[0]
	}
	return "{" + strings.Join(elements, " ") + "}"
}
