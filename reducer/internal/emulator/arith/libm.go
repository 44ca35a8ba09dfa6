package arith

import "math"

// A FloatFunc is a function for any format.
type FloatFunc func(*Format) Func

// Unary computes fn in float64 and rounds its result.
func Unary(fn func(float64) float64) FloatFunc {
	return func(f *Format) Func {
		return func(a, _, _ uint64) uint64 { return f.Encode(fn(f.Decode(a))) }
	}
}

// Binary is Unary for two operands.
func Binary(fn func(a, b float64) float64) FloatFunc {
	return func(f *Format) Func {
		return func(a, b, _ uint64) uint64 { return f.Encode(fn(f.Decode(a), f.Decode(b))) }
	}
}

func withInteger(fn func(x float64, n int) float64) FloatFunc {
	return func(f *Format) Func {
		return func(a, n, _ uint64) uint64 { return f.Encode(fn(f.Decode(a), int(int32(n)))) }
	}
}

// Math has the functions whose result has the type of their first operand. They
// are computed in float64, so a float result is almost always the correctly
// rounded one, and a double is good to a few units in the last place.
var Math = map[string]FloatFunc{
	"floor": Unary(math.Floor), "ceil": Unary(math.Ceil), "trunc": Unary(math.Trunc), "round": Unary(math.Round),
	"rint": Unary(math.RoundToEven), "nearbyint": Unary(math.RoundToEven), "roundeven": Unary(math.RoundToEven),
	"sin": Unary(math.Sin), "cos": Unary(math.Cos), "tan": Unary(math.Tan), "sinpi": Unary(SinPi), "cospi": Unary(CosPi),
	"asin": Unary(math.Asin), "acos": Unary(math.Acos), "atan": Unary(math.Atan), "atan2": Binary(math.Atan2),
	"sinh": Unary(math.Sinh), "cosh": Unary(math.Cosh), "tanh": Unary(math.Tanh),
	"asinh": Unary(math.Asinh), "acosh": Unary(math.Acosh), "atanh": Unary(math.Atanh),
	"exp": Unary(math.Exp), "exp2": Unary(math.Exp2), "expm1": Unary(math.Expm1), "ldexp": withInteger(math.Ldexp),
	"log": Unary(math.Log), "log2": Unary(log2), "log10": Unary(log10), "log1p": Unary(math.Log1p), "logb": Unary(math.Logb),
	"sqrt": Unary(math.Sqrt), "cbrt": Unary(math.Cbrt), "pow": Binary(math.Pow), "hypot": Binary(math.Hypot),
	"erf": Unary(math.Erf), "erfc": Unary(math.Erfc), "erfcx": Unary(erfcScaled),
	"erfinv": Unary(math.Erfinv), "erfcinv": Unary(erfcInverse), "tgamma": Unary(math.Gamma), "lgamma": Unary(logGamma),
	"j0": Unary(math.J0), "j1": Unary(math.J1), "y0": Unary(math.Y0), "y1": Unary(math.Y1),
	"fmod": Binary(math.Mod), "remainder": Binary(math.Remainder), "fdim": Binary(positiveDifference),
	"fmin": Binary(ignoringNaN(smaller)), "fmax": Binary(ignoringNaN(larger)), "minimum": Binary(smaller), "maximum": Binary(larger),
	"saturate": Unary(saturate), "nextafter": nextAfter,

	"exp10":        Unary(func(x float64) float64 { return math.Pow(10, x) }),
	"canonicalize": Unary(func(x float64) float64 { return x }),
	"tanpi":        Unary(func(x float64) float64 { return SinPi(x) / CosPi(x) }),
	"asinpi":       Unary(func(x float64) float64 { return math.Asin(x) / math.Pi }),
	"acospi":       Unary(func(x float64) float64 { return math.Acos(x) / math.Pi }),
	"atanpi":       Unary(func(x float64) float64 { return math.Atan(x) / math.Pi }),
	"recip":        Unary(func(x float64) float64 { return 1 / x }),
	"rsqrt":        Unary(func(x float64) float64 { return 1 / math.Sqrt(x) }),
	"rcbrt":        Unary(func(x float64) float64 { return 1 / math.Cbrt(x) }),
	"normcdf":      Unary(func(x float64) float64 { return math.Erfc(-x/math.Sqrt2) / 2 }),
	"normcdfinv":   Unary(func(p float64) float64 { return -math.Sqrt2 * erfcInverse(2*p) }),
	"fdivide":      Binary(func(a, b float64) float64 { return a / b }),
	"rhypot":       Binary(func(a, b float64) float64 { return 1 / math.Hypot(a, b) }),
	"atan2pi":      Binary(func(a, b float64) float64 { return math.Atan2(a, b) / math.Pi }),
	"powi":         withInteger(func(x float64, n int) float64 { return math.Pow(x, float64(n)) }),
	"fabs":         func(f *Format) Func { return func(a, _, _ uint64) uint64 { return a &^ f.SignBit() } },
	"copysign":     func(f *Format) Func { return func(a, b, _ uint64) uint64 { return a&^f.SignBit() | b&f.SignBit() } },
}

func logGamma(x float64) float64 {
	if math.IsInf(x, 0) {
		return math.Inf(1)
	}
	logarithm, _ := math.Lgamma(x)
	return logarithm
}

func positiveDifference(a, b float64) float64 {
	if a <= b {
		return 0
	}
	return a - b
}

func smaller(a, b float64) float64 { return min(a, b) }

func larger(a, b float64) float64 { return max(a, b) }

func ignoringNaN(pick func(a, b float64) float64) func(a, b float64) float64 {
	return func(a, b float64) float64 {
		switch {
		case math.IsNaN(a):
			return b
		case math.IsNaN(b):
			return a
		}
		return pick(a, b)
	}
}

// Go's own versions of the next two miss results that are exact, which
// kernels turn into integers.

func log10(x float64) float64 {
	result := math.Log(x) * math.Log10E
	if n := math.Round(result); math.Abs(n) <= 22 && math.Pow10(int(n)) == x {
		return n
	}
	return result
}

func log2(x float64) float64 {
	if x > 0.5 && x < 2 { // where Log2 cancels
		return math.Log(x) * math.Log2E
	}
	return math.Log2(x)
}

// SinPi returns sin(πx).
func SinPi(x float64) float64 {
	r := math.Remainder(x, 2)
	if r == math.Trunc(r) {
		return math.Copysign(0, x)
	}
	return math.Copysign(math.Sin(math.Pi*min(math.Abs(r), 1-math.Abs(r))), r)
}

// CosPi returns cos(πx).
func CosPi(x float64) float64 {
	r := math.Abs(math.Remainder(x, 2))
	if r < 0.25 {
		return math.Cos(math.Pi * r)
	}
	return math.Sin(math.Pi * (0.5 - r))
}

// erfcScaled returns exp(x*x) * erfc(x), whose factors leave float64's range
// long before their product does.
func erfcScaled(x float64) float64 {
	const terms = 60
	if x < 4 || math.IsNaN(x) {
		return math.Exp(x*x) * math.Erfc(x)
	}
	fraction := x
	for k := terms; k > 0; k-- {
		fraction = x + float64(k)/2/fraction
	}
	return 1 / (math.SqrtPi * fraction)
}

// erfcInverse solves the tails by Newton's method on log(erfc), since
// math.Erfcinv loses them in computing 1 - y.
func erfcInverse(y float64) float64 {
	switch {
	case y > 1.9 && y < 2:
		return -erfcInverse(2 - y)
	case y > 0 && y < 0.1:
		target := math.Log(y)
		x := math.Sqrt(-target)
		for range 8 {
			scaled := erfcScaled(x)
			x += (math.Log(scaled) - x*x - target) * scaled * math.SqrtPi / 2
		}
		return x
	}
	return math.Erfcinv(y)
}

func nextAfter(f *Format) Func {
	return func(from, toward, _ uint64) uint64 {
		switch x, y := f.Decode(from), f.Decode(toward); {
		case math.IsNaN(x) || math.IsNaN(y):
			return f.Encode(x + y)
		case x == y:
			return toward
		case x == 0:
			return toward&f.SignBit() | 1
		case x < y == (x > 0):
			return from + 1
		}
		return from - 1
	}
}

// QuotientBits returns the sign and the low bits of the quotient that
// math.Remainder takes off: its value modulo a power of two.
func QuotientBits(x, y float64, modulus int) int {
	reduced := math.Mod(math.Abs(x), float64(modulus)*math.Abs(y))
	n := math.Round((reduced - math.Remainder(reduced, y)) / math.Abs(y))
	if math.IsNaN(n) {
		return 0
	}
	return int(n) % modulus * int(math.Copysign(1, x)*math.Copysign(1, y))
}
