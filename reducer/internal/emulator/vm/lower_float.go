package vm

import (
	"math"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/simd"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// FormatOf returns the format of a floating-point type or of its elements.
func FormatOf(t *ir.Type) *arith.Format {
	format := arith.Formats[t.Scalar().String()]
	if format == nil {
		Unsupported("floating-point arithmetic on %s", t)
	}
	return format
}

var floatArithmetic = map[ir.Opcode]struct {
	any            func(a, b float64) float64
	single, double func(*warp, *Op)
	vector         [2]simd.Code
}{
	ir.FAdd: {func(a, b float64) float64 { return a + b }, execAddSingle, execAddDouble, [2]simd.Code{simd.AddSingle, simd.AddDouble}},
	ir.FSub: {func(a, b float64) float64 { return a - b }, execSubSingle, execSubDouble, [2]simd.Code{simd.SubSingle, simd.SubDouble}},
	ir.FMul: {func(a, b float64) float64 { return a * b }, execMulSingle, execMulDouble, [2]simd.Code{simd.MulSingle, simd.MulDouble}},
	ir.FDiv: {any: func(a, b float64) float64 { return a / b }, vector: [2]simd.Code{simd.DivSingle, simd.DivDouble}},
	ir.FRem: {any: math.Mod},
}

func floatOp(opcode ir.Opcode, f *arith.Format) Op {
	ways := floatArithmetic[opcode]
	o := ScalarOp(f.Bits, arith.Binary(ways.any)(f))
	o.simd = codeFor(f, ways.vector[0], ways.vector[1])
	if f == arith.Single && ways.single != nil {
		o.exec = ways.single
	} else if f == arith.Double && ways.double != nil {
		o.exec = ways.double
	}
	return o
}

// FloatPredicates is in LLVM's order, in which bits 0 to 3 of the index say
// whether a predicate holds for equal, greater, less and unordered operands.
var FloatPredicates = []string{
	"false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord",
	"uno", "ueq", "ugt", "uge", "ult", "ule", "une", "true",
}

// CompareFloats returns the op for an fcmp.
func CompareFloats(name string, f *arith.Format) Op {
	predicate := uint64(slices.Index(FloatPredicates, name))
	o := ScalarOp(1, func(a, b, _ uint64) uint64 { return holdsFor(predicate, f.Decode(a), f.Decode(b)) })
	o.simd = codeFor(f, simd.OrderSingle, simd.OrderDouble)
	if f == arith.Single {
		o.exec = func(w *warp, o *Op) {
			d, a, b := w.operands(o)
			for _, l := range w.lanes {
				d[l] = holdsFor(predicate, arith.ToSingle(a[l]), arith.ToSingle(b[l]))
			}
		}
	}
	return o
}

// FMAOp returns the op for a*b + c with one rounding.
func FMAOp(f *arith.Format) Op {
	o := ScalarOp(f.Bits, f.FMA)
	o.simd = codeFor(f, simd.FMASingle, simd.FMADouble)
	switch f {
	case arith.Single:
		o.exec = execFMASingle
	case arith.Double:
		o.exec = execFMADouble
	}
	return o
}

// ConversionOp returns the op that converts between two types as PTX's cvt does.
func ConversionOp(to, from arith.Number, m arith.Mode) Op {
	return ScalarOp(to.Bits, arith.Convert(to, from, m))
}

func codeFor(f *arith.Format, single, double simd.Code) simd.Code {
	switch f {
	case arith.Single:
		return single
	case arith.Double:
		return double
	}
	return simd.Stop
}

func (b *Builder) floatCast(opcode ir.Opcode, from, to *ir.Type) Op {
	o := ScalarOp(uint8(to.Bits), floatConversion(opcode, from, to))
	if b.machine.target.PTX && (opcode == ir.FPToSI || opcode == ir.FPToUI) {
		o.fn = arith.FloatToIntOfPTX(FormatOf(from), uint8(to.Bits), opcode == ir.FPToSI)
	}
	if from.Bits == 32 && to.Bits == 32 {
		o.simd = map[ir.Opcode]simd.Code{ir.FPToSI: simd.SingleToInt, ir.SIToFP: simd.IntToSingle}[opcode]
	}
	return o
}

func floatConversion(opcode ir.Opcode, from, to *ir.Type) arith.Func {
	switch opcode {
	case ir.FPToSI, ir.FPToUI:
		return arith.FloatToInt(FormatOf(from), uint8(to.Bits), opcode == ir.FPToSI)
	case ir.SIToFP, ir.UIToFP:
		format, integer := FormatOf(to), arith.Number{Bits: uint8(from.Bits), Signed: opcode == ir.SIToFP}
		return func(x, _, _ uint64) uint64 { return arith.ToNearest.FromInteger(format, integer, x) }
	}
	source, result := FormatOf(from), FormatOf(to)
	return func(x, _, _ uint64) uint64 { return result.Encode(source.Decode(x)) }
}

// NoteFormat says that registers hold floating-point numbers, so that a tolerance
// applies to them even if they are stored as integers.
func (b *Builder) NoteFormat(f *arith.Format, regs ...Reg) {
	for _, r := range regs {
		if f != nil && r != 0 {
			b.formats[r] = f
		}
	}
}
