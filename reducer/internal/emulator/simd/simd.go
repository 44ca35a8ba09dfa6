// Package simd runs the emulator's most frequent ops on a whole warp with AVX2 or AVX-512.
//
// It is only a short cut. At anything unusual, such as an undefined operand, a
// possible overflow or a NaN, it stops before that op and leaves it to package vm,
// which on other machines does all of them.
package simd

// A Set is a family of vector instructions. Each includes those before it.
type Set uint8

// The sets.
const (
	None Set = iota + 1
	AVX2
	AVX512
)

// A Code is an operation, in terms of the fields of an Op. Integers are held
// zero-extended in 64 bits. "Stops if" may also stop for an inactive lane.
type Code uint64

// The codes. Their order is that of the table in routines.h.
const (
	Stop        Code = iota
	Copy             // a
	Select           // b if a, else c
	And              // a & b
	Or               // a | b
	Xor              // a ^ b
	Add              // (a + b) & K1; stops if a signed overflow shows in bit K2
	Sub              // likewise
	Mul32            // a * b & K1, of the low halves; stops if a, b or the product has a bit of K2
	Mul64            // a * b & K1
	Shl              // a << b & K1; stops if a or a << b has a bit of K2, or b one of K3
	LShr             // a >> b; stops if b has a bit of K3
	AShr             // likewise with the sign bit K2, & K1
	SignExtend       // from the sign bit K2, & K1
	Equal            // (a == b) ^ K1
	Less             // (a^K2 < b^K2, signed) ^ K1
	Min              // by that order
	Max              // by that order
	Index            // a + b*K1 + c, where b has the sign bit K2, and K1 fits 32 bits
	AddSingle        // these stop if the result has every bit of the exponent K2, whose lowest is K3
	SubSingle        //
	MulSingle        //
	DivSingle        // & K1
	FMASingle        //
	AddDouble        //
	SubDouble        //
	MulDouble        //
	DivDouble        //
	FMADouble        //
	OrderSingle      // K1 if a < b, K2 if a == b, K3 if a > b; stops at a NaN
	OrderDouble      //
	SingleToInt      // to 32 bits; stops if (that ^ K2) - K3 has a bit of K1
	IntToSingle      // from 32 bits
	Load32           // from address a in the View b; stops unless it is inside and has no bit of K1
	Load64           //
	Index32          // Index for a b of 32 bits, and a K1 of 31
	Index64          // a + b<<K1 + c
	ThreadID         // along the axis K1
	BlockID          //
	Agree            // nothing of use; stops unless a is K1 in the bits K2, and K3 is below the Horizon
	CopyOnward       // a; stops unless K3 is below the Horizon
)

// An Op computes register D from registers A, B and C, none of which is D.
type Op struct {
	Code       Code
	D, A, B, C uint32
	K1, K2, K3 uint64
}

// PageBits is the log of the size of a View's pages.
const PageBits = 16

// A View is memory that may be read without telling anyone. The zero View is empty.
type View struct {
	Base, Size uint64
	Pages      []*byte // nil for one that may not be read
}

// A Warp is what ops run on.
type Warp struct {
	// Regs has 32 or 64 words for each register, which is 1<<RegShift bytes.
	Regs     *uint64
	RegShift uint64
	// Undefined and Uniform have a mask of lanes for each register.
	Undefined, Uniform *uint64
	Mask               uint64
	Threads            *[3][64]uint64 // each lane's place in the block, by axis
	Block              [3]uint32
	// Horizon is the first op that a branch must not lead to without the scheduler.
	Horizon int
	Views   []View
	Set     Set

	Scratch [64]uint64 // for the assembly
}
