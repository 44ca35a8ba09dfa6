package builtin

import (
	"math"
	"math/cmplx"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/vm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// complexMath has the helpers that clang calls for C's complex numbers. Each takes four parts.
var complexMath = vm.Table{
	"__divsc3 __divdc3": onComplex(func(x, y complex128) complex128 { return x / y }),
	"__mulsc3 __muldc3": onComplex(multiplyComplex),
}

// multiplyComplex keeps an infinite factor from making both parts NaN, as C does.
func multiplyComplex(x, y complex128) complex128 {
	product := x * y
	if !math.IsNaN(real(product)) || !math.IsNaN(imag(product)) || !cmplx.IsInf(x) && !cmplx.IsInf(y) {
		return product
	}
	product = direction(x) * direction(y)
	return complex(math.Inf(1)*real(product), math.Inf(1)*imag(product))
}

func direction(z complex128) complex128 {
	part := func(x float64) float64 {
		switch {
		case math.IsInf(x, 0):
			return math.Copysign(1, x)
		case math.IsNaN(x) || cmplx.IsInf(z):
			return math.Copysign(0, x)
		}
		return x
	}
	return complex(part(real(z)), part(imag(z)))
}

func onComplex(fn func(x, y complex128) complex128) vm.Lowering {
	return func(b *vm.Builder) []vm.Reg {
		b.Require(b.ArgType(0).Kind == ir.FloatType && b.Words(b.Instr.Type()) == 2)
		f := vm.FormatOf(b.ArgType(0))
		return b.ComputeMany([]vm.Reg{b.Arg(0)[0], b.Arg(1)[0], b.Arg(2)[0], b.Arg(3)[0]}, 2, func(in, out []uint64) {
			z := fn(complex(f.Decode(in[0]), f.Decode(in[1])), complex(f.Decode(in[2]), f.Decode(in[3])))
			out[0], out[1] = f.Encode(real(z)), f.Encode(imag(z))
		})
	}
}
