package amdgpu

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/builtin"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/vm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// The layouts are those of the CDNA 3 and RDNA 3 and 4 instruction set manuals.
var matrices = vm.Table{
	"mfma*":            mfma,
	"wmma*":            wmma,
	"ds.read.tr16.b64": readTransposed(16),
	"ds.read.tr8.b64":  readTransposed(8),
	"cvt.pk.f32.fp8":   widenPair("fp8"),
	"cvt.pk.f32.bf8":   widenPair("bf8"),
	"cvt.f32.fp8":      widenByte("fp8"),
	"cvt.f32.bf8":      widenByte("bf8"),
	"cvt.pk.fp8.f32":   narrowPair("fp8"),
	"cvt.pk.bf8.f32":   narrowPair("bf8"),
	"s.setreg": builtin.Effect(func(b *vm.Builder) {
		const clampOverflow = 1473 // bit 23 of the mode register, without which narrowPair would not saturate
		b.Require(b.ConstArg(0) == clampOverflow && b.ConstArg(1) == 1)
	}),
}

// minifloat returns the format that the kernel's GPU has. One that names none is taken to be a gfx942.
func minifloat(b *vm.Builder, name string) *arith.Minifloat {
	if cpu := gpu.TargetOf(b.Launch().Module, b.Launch().Func()).CPU; cpu == "" || strings.HasPrefix(cpu, "gfx94") {
		return map[string]*arith.Minifloat{"fp8": arith.E4M3FNUZ, "bf8": arith.E5M2FNUZ}[name]
	}
	return map[string]*arith.Minifloat{"fp8": arith.E4M3, "bf8": arith.E5M2}[name]
}

func widened(b *vm.Builder, name string, index uint64) vm.Reg {
	f := minifloat(b, name)
	return b.Apply(vm.ScalarOp(32, func(x, _, _ uint64) uint64 { return arith.Single.Encode(f.Decode(x)) }), b.BitField(b.Arg(0)[0], uint8(index%4*8), 8))
}

func widenByte(name string) vm.Lowering {
	return func(b *vm.Builder) []vm.Reg { return []vm.Reg{widened(b, name, b.ConstArg(1))} }
}

func widenPair(name string) vm.Lowering {
	return func(b *vm.Builder) []vm.Reg {
		first := 2 * b.ConstArg(1)
		return []vm.Reg{widened(b, name, first), widened(b, name, first+1)}
	}
}

func narrowPair(name string) vm.Lowering {
	return func(b *vm.Builder) []vm.Reg {
		f := minifloat(b, name)
		narrow := vm.ScalarOp(8, func(x, _, _ uint64) uint64 { return f.Saturate(arith.Single.Decode(x)) })
		bytes := b.Repack(b.Arg(2)[:1], 32, 8)
		copy(bytes[b.ConstArg(3)%2*2:], b.Elementwise(narrow, []vm.Reg{b.Arg(0)[0], b.Arg(1)[0]}))
		return b.Repack(bytes, 8, 32)
	}
}

// readTransposed has each 16 lanes read a matrix row by row, and gives each of them a column.
func readTransposed(bits uint8) vm.Lowering {
	const columns = 16
	return func(b *vm.Builder) []vm.Reg {
		t, each := b.Instr.Type(), 64/int(bits)
		b.Require(t.Kind == ir.VectorType && t.Len <= 4 && t.Len*uint64(b.BitsOf(b.Instr)) == 64)
		rows := vm.Fragment{Regs: b.Load(b.PointerArg(0), t, 8), Bits: bits, PerReg: uint8(each) / uint8(t.Len), Rows: b.WarpSize() / columns * each, Cols: columns}
		column := rows
		rows.Place = func(lane, i int) (int, int) { return (lane*each + i) / columns, (lane*each + i) % columns }
		column.Place = func(lane, i int) (int, int) { return lane/columns*each + i, lane % columns }
		return b.Redistribute(rows, column, len(rows.Regs))
	}
}

var productName = regexp.MustCompile(`\.(f32|f64|i32)\.(\d+)x(\d+)x(\d+)[._]?([a-z]+\d+)(?:\.(fp8|bf8))?`)

// A product is what the name of an intrinsic says.
type product struct {
	*vm.Builder
	size, depth int // the result is square
	a, b        string
	result      arith.Number
}

func productOf(b *vm.Builder) product {
	parts := productName.FindStringSubmatch(b.Instr.Callee())
	b.Require(parts != nil && parts[2] == parts[3])
	p := product{Builder: b, a: parts[5], b: cmp.Or(parts[6], parts[5]), result: numbers[parts[1]]}
	p.size, _ = strconv.Atoi(parts[2])
	p.depth, _ = strconv.Atoi(parts[4])
	b.Require((p.size == 16 || p.size == 32) && p.depth <= 256 && int(b.Instr.Type().Len)*b.WarpSize() == p.size*p.size)
	return p
}

var numbers = map[string]arith.Number{
	"f16": arith.Half.Number(), "bf16": arith.BFloat.Number(), "xf32": arith.TF32.Number(), "f32": arith.Single.Number(), "f64": arith.Double.Number(),
	"i8": {Bits: 8, Signed: true}, "u8": {Bits: 8}, "i32": {Bits: 32, Signed: true},
}

// factor gives each lane a run of one row. On RDNA 3 that is the whole row, which several lanes then have.
func (p product) factor(arg int, name string) vm.Fragment {
	f := vm.Fragment{Regs: p.Arg(arg), Bits: numbers[name].Bits, Decode: numbers[name].Real, Rows: p.size, Cols: p.depth}
	if narrow := minifloat(p.Builder, name); narrow != nil {
		f.Bits, f.Decode = 8, narrow.Decode
	}
	p.Require(f.Bits != 0)
	f.PerReg = p.BitsOf(p.Instr.Arg(arg)) / f.Bits
	run := len(f.Regs) * int(f.PerReg)
	p.Require(run == p.depth || run*p.WarpSize() == p.size*p.depth)
	f.Place = func(lane, i int) (int, int) { return lane % p.size, (lane/p.size*run + i) % p.depth }
	return f
}

// multiply takes how many rows in a run a lane has of its column.
func (p product) multiply(a, b vm.Fragment, accumulator, run int, saturates bool) []vm.Reg {
	p.Require(p.ArgType(accumulator).Equal(p.Instr.Type()))
	c := vm.Fragment{Regs: p.Arg(accumulator), Bits: p.result.Bits, PerReg: 1, Decode: p.result.Real, Rows: p.size, Cols: p.size}
	groups := p.WarpSize() / p.size
	c.Place = func(lane, i int) (int, int) { return (i/run*groups+lane/p.size)*run + i%run, lane % p.size }
	return p.Multiply(vm.Product{A: a, B: b, C: c, Encode: p.result.Accumulated(saturates)})
}

func mfma(b *vm.Builder) []vm.Reg {
	p := productOf(b)
	b.Require(b.ConstArg(3)|b.ConstArg(4)|b.ConstArg(5) == 0) // which would broadcast between lanes
	run := 4
	if p.result.Bits == 64 {
		run = 1
	}
	return p.multiply(p.factor(0, p.a), p.factor(1, p.b), 2, run, false)
}

func wmma(b *vm.Builder) []vm.Reg {
	p := productOf(b)
	b.Require(b.WarpSize() == 32)
	var left, right vm.Fragment
	accumulator, saturates := 2, false
	if p.a == "iu8" { // each factor follows a flag that says whether it is signed
		signed := [2]string{"u8", "i8"}
		left, right, accumulator, saturates = p.factor(1, signed[b.ConstArg(0)%2]), p.factor(3, signed[b.ConstArg(2)%2]), 4, b.ConstArg(5) != 0
	} else {
		left, right = p.factor(0, p.a), p.factor(1, p.b)
	}
	run := 8
	if len(left.Regs)*int(left.PerReg) == p.depth {
		run = 1
	}
	return p.multiply(left, right, accumulator, run, saturates)
}
