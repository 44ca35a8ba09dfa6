package arith

import (
	"cmp"
	"math"
	"math/big"
)

// A Rounding says which neighbour stands in for a result that a format cannot hold.
type Rounding uint8

// The roundings of IEEE 754.
const (
	ToNearest Rounding = iota
	TowardZero
	Downward
	Upward
)

// Roundings has the suffixes of PTX, of libdevice and of ocml.
var Roundings = map[string]Rounding{
	"rn": ToNearest, "rz": TowardZero, "rm": Downward, "rp": Upward, "rd": Downward, "ru": Upward,
	"rte": ToNearest, "rtz": TowardZero, "rtn": Downward, "rtp": Upward,
}

// ToIntegral rounds x to a whole number.
func (r Rounding) ToIntegral(x float64) float64 {
	return [...]func(float64) float64{math.RoundToEven, math.Trunc, math.Floor, math.Ceil}[r](x)
}

// A Mode is the modifiers of a floating-point instruction.
type Mode struct {
	Rounding
	flush    bool // subnormal operands and results count as zero
	saturate bool // the result is clamped to [0, 1]
	relu     bool // a negative result becomes 0
	keepNaN  bool // min and max return a NaN operand
}

// Set applies a modifier as PTX spells it, and reports whether word is one.
func (m *Mode) Set(word string) bool {
	if r, ok := Roundings[word]; ok {
		m.Rounding = r
		return true
	}
	switch word {
	case "ftz":
		m.flush = true
	case "sat":
		m.saturate = true
	case "relu":
		m.relu = true
	case "NaN", "nan":
		m.keepNaN = true
	case "approx", "full", "noftz":
	default:
		return false
	}
	return true
}

// Operand returns x as an instruction in this mode reads it.
func (m Mode) Operand(f *Format, x uint64) uint64 {
	if m.flush && f != Double && f.IsSubnormal(x) {
		return x & f.SignBit()
	}
	return x
}

func (m Mode) result(f *Format, x uint64) uint64 {
	x = m.Operand(f, x)
	switch v := f.Decode(x); {
	case m.saturate:
		return f.Encode(saturate(v))
	case m.relu && v <= 0:
		return 0
	}
	return x
}

func saturate(x float64) float64 {
	if x > 0 {
		return min(x, 1)
	}
	return 0
}

// direct turns a result that was rounded to nearest into the one that r asks
// for, given the sign of the true result less the nearest.
func (r Rounding) direct(f *Format, nearest uint64, excess int) uint64 {
	negative := nearest&f.SignBit() != 0
	outward := r == Upward && !negative || r == Downward && negative
	switch furtherOut := excess > 0 != negative; {
	case r == ToNearest || excess == 0 || outward != furtherOut:
		return nearest
	case outward:
		return nearest + 1
	}
	return nearest - 1
}

// IsFinite reports whether x is neither infinite nor NaN.
func IsFinite(x float64) bool { return x-x == 0 }

// excessOf returns the exact sign of a*b + c - d, which is 0 for all that is
// not a number.
func excessOf(a, b, c, d float64) int {
	const everyBit = 1 << 13 // more than lie between the largest product and the smallest
	switch {
	case !IsFinite(a) || !IsFinite(b) || !IsFinite(c) || math.IsNaN(d):
		return 0
	case math.IsInf(d, 0):
		return -int(math.Copysign(1, d))
	}
	sum := new(big.Float).SetPrec(everyBit).Mul(big.NewFloat(a), big.NewFloat(b))
	return sum.Add(sum, big.NewFloat(c)).Cmp(big.NewFloat(d))
}

func (r Rounding) fma(f *Format, a, b, c uint64) uint64 {
	nearest := f.FMA(a, b, c)
	if r == ToNearest {
		return nearest
	}
	excess := excessOf(f.Decode(a), f.Decode(b), f.Decode(c), f.Decode(nearest))
	if r == Downward && excess == 0 && nearest == 0 { // an exact zero is negative unless both terms are +0
		return (a ^ b | c) & f.SignBit()
	}
	return r.direct(f, nearest, excess)
}

func (r Rounding) divide(f *Format, x, y float64) uint64 {
	nearest := f.Encode(x / y)
	switch q := f.Decode(nearest); {
	case r == ToNearest || y == 0 || !IsFinite(x):
		return nearest
	case math.IsInf(q, 0):
		return r.direct(f, nearest, -int(math.Copysign(1, q)))
	default:
		return r.direct(f, nearest, -excessOf(q, y, 0, x)*int(math.Copysign(1, y)))
	}
}

func (r Rounding) sqrt(f *Format, x float64) uint64 {
	nearest := f.Encode(math.Sqrt(x))
	if r == ToNearest {
		return nearest
	}
	return r.direct(f, nearest, -excessOf(f.Decode(nearest), f.Decode(nearest), 0, x))
}

// arithmetic returns the basic operation that PTX gives a name, or nil.
func (r Rounding) arithmetic(name string, f *Format) Func {
	one, sign := f.Encode(1), f.SignBit()
	switch name {
	case "add":
		return func(a, b, _ uint64) uint64 { return r.fma(f, a, one, b) }
	case "sub":
		return func(a, b, _ uint64) uint64 { return r.fma(f, a, one, b^sign) }
	case "mul": // adding a zero of the product's own sign changes nothing
		return func(a, b, _ uint64) uint64 { return r.fma(f, a, b, (a^b)&sign) }
	case "fma", "mad":
		return func(a, b, c uint64) uint64 { return r.fma(f, a, b, c) }
	case "div":
		return func(a, b, _ uint64) uint64 { return r.divide(f, f.Decode(a), f.Decode(b)) }
	case "rcp":
		return func(a, _, _ uint64) uint64 { return r.divide(f, 1, f.Decode(a)) }
	case "sqrt":
		return func(a, _, _ uint64) uint64 { return r.sqrt(f, f.Decode(a)) }
	case "neg":
		return func(a, _, _ uint64) uint64 { return a ^ sign }
	}
	return nil
}

// instructionNames leads from the names of PTX and NVVM to those in Math.
var instructionNames = map[string]string{
	"min": "fmin", "max": "fmax", "abs": "fabs", "ex2": "exp2", "lg2": "log2", "round": "rint",
}

// Instruction returns the operation that PTX gives a name, or nil.
func (m Mode) Instruction(name string, f *Format) Func {
	fn := m.arithmetic(name, f)
	if fn == nil {
		name = cmp.Or(instructionNames[name], name)
		if m.keepNaN {
			name = map[string]string{"fmin": "minimum", "fmax": "maximum"}[name]
		}
		if Math[name] == nil {
			return nil
		}
		fn = Math[name](f)
	}
	if m == (Mode{Rounding: m.Rounding}) {
		return fn
	}
	return func(a, b, c uint64) uint64 {
		return m.result(f, fn(m.Operand(f, a), m.Operand(f, b), m.Operand(f, c)))
	}
}
