package arith

import "math"

var integerAtomics = map[string]Func{
	"xchg":      func(_, x, _ uint64) uint64 { return x },
	"add":       func(old, x, _ uint64) uint64 { return old + x },
	"sub":       func(old, x, _ uint64) uint64 { return old - x },
	"and":       func(old, x, _ uint64) uint64 { return old & x },
	"nand":      func(old, x, _ uint64) uint64 { return ^(old & x) },
	"or":        func(old, x, _ uint64) uint64 { return old | x },
	"xor":       func(old, x, _ uint64) uint64 { return old ^ x },
	"usub_sat":  func(old, x, _ uint64) uint64 { return old - min(old, x) },
	"usub_cond": func(old, x, _ uint64) uint64 { return old - x*Bit(old >= x) },
	"uinc_wrap": func(old, x, _ uint64) uint64 { return (old + 1) * Bit(old < x) },
	"udec_wrap": func(old, x, _ uint64) uint64 { return min(old-1, x) },
}

var floatAtomics = map[string]FloatFunc{
	"fadd": Binary(func(a, b float64) float64 { return a + b }),
	"fsub": Binary(func(a, b float64) float64 { return a - b }),
	"fmin": Math["fmin"], "fmax": Math["fmax"], "fminimum": Math["minimum"], "fmaximum": Math["maximum"],
}

// Atomic returns an operation of atomicrmw, or nil. Its name says the sign, so t need not.
func Atomic(operation string, t Number) Func {
	switch {
	case operation == "min", operation == "max":
		return Integer("s"+operation, t.Bits)
	case operation == "umin", operation == "umax":
		return Integer(operation, t.Bits)
	case t.Format != nil && floatAtomics[operation] != nil:
		return floatAtomics[operation](t.Format)
	}
	return integerAtomics[operation]
}

// Combine is Atomic for the names of PTX and ockl, in which t says what "add", "min" and "max" mean.
func Combine(operation string, t Number) Func {
	switch {
	case t.Format != nil:
		operation = "f" + operation
	case !t.Signed && (operation == "min" || operation == "max"):
		operation = "u" + operation
	}
	return Atomic(operation, t)
}

// Identity returns what a reduction by Combine gives for no values.
func Identity(operation string, t Number) uint64 {
	if t.Format != nil {
		return t.Format.Encode(map[string]float64{"min": math.Inf(1), "max": math.Inf(-1)}[operation])
	}
	sign := Bit(t.Signed) << (t.Bits - 1)
	return map[string]uint64{"and": LowBits(t.Bits), "min": LowBits(t.Bits) ^ sign, "max": sign}[operation]
}

// SwapIfEqual is what a compare-and-swap leaves in memory.
func SwapIfEqual(old, next, expected uint64) uint64 {
	if old == expected {
		return next
	}
	return old
}
