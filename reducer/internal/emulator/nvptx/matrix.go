package nvptx

import (
	"fmt"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/vm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// The layouts are those of the PTX manual's sections on matrix fragments. The
// lanes of a warp form eight groups of four: a group has a row, and shares out its columns.

// An element is the type of a matrix.
type element struct {
	bits   uint8
	decode func(uint64) float64
	number arith.Number // of an accumulator
}

func elementOf(n arith.Number) element { return element{n.Bits, n.Real, n} }

var elements = map[string]element{
	"f16": elementOf(arith.Half.Number()), "bf16": elementOf(arith.BFloat.Number()), "tf32": elementOf(arith.TF32.Number()),
	"f32": elementOf(arith.Single.Number()), "f64": elementOf(arith.Double.Number()), "s32": elementOf(arith.Number{Bits: 32, Signed: true}),
	"s8": elementOf(arith.Number{Bits: 8, Signed: true}), "u8": elementOf(arith.Number{Bits: 8}),
	"s4": elementOf(arith.Number{Bits: 4, Signed: true}), "u4": elementOf(arith.Number{Bits: 4}),
	"e4m3": {bits: 8, decode: arith.E4M3.Decode}, "e5m2": {bits: 8, decode: arith.E5M2.Decode},
}

func (e element) perReg() int { return max(32/int(e.bits), 1) }

func (e element) register() ptxType { return unsigned(max(e.bits, 32)) }

func (e element) fragment(regs []vm.Reg, rows, cols int, place func(lane, i int) (row, col int)) vm.Fragment {
	return vm.Fragment{Regs: regs, Bits: e.bits, PerReg: uint8(e.perReg()), Rows: rows, Cols: cols, Place: place, Decode: e.decode}
}

// tiled is the layout of every operand of mma: tiles of eight rows, in each of
// which a lane has a run of elements. The tiles go down first.
func tiled(rows, run int) func(lane, i int) (row, col int) {
	return func(lane, i int) (int, int) {
		tile, down := i/run, rows/8
		return tile%down*8 + lane/4, (tile/down*4+lane%4)*run + i%run
	}
}

type shape struct{ m, n, k int }

func (p *assembler) takeShape() (s shape) {
	word := p.unread.TakeIf(func(m string) bool { return len(m) > 1 && m[0] == 'm' && m[1] >= '0' && m[1] <= '9' })
	if n, _ := fmt.Sscanf(word, "m%dn%dk%d", &s.m, &s.n, &s.k); n < 2 || min(s.m, s.n) < 8 || s.m%8+s.n%8 != 0 || max(s.m, s.n, s.k) > 256 {
		p.refuse()
	}
	return s
}

func (p *assembler) takeElements(least int) (found []element) {
	for {
		name := p.unread.TakeIf(func(m string) bool { return elements[m].bits != 0 })
		if name == "" {
			break
		}
		found = append(found, elements[name])
	}
	if len(found) < least {
		p.refuse()
	}
	return found
}

// registers reads a vector operand that holds a matrix of so many elements. It may hold it more than once.
func (p *assembler) registers(i int, e element, count int) []vm.Reg {
	var regs []vm.Reg
	for _, o := range p.operand(i).Members() {
		regs = append(regs, p.read(o, e.register()))
	}
	needed := count / warpSize / e.perReg()
	if needed == 0 || len(regs) < needed || count%(warpSize*e.perReg()) != 0 {
		p.refuse()
	}
	return regs[:needed]
}

func (p *assembler) accumulator(i int, e element, rows, cols int) vm.Fragment {
	if e.number.Bits < 16 {
		p.refuse()
	}
	return e.fragment(p.registers(i, e, rows*cols), rows, cols, tiled(rows, 2))
}

func (p *assembler) multiply(a, b, c vm.Fragment, result element) {
	p.take("rn")
	if result.number.Bits < 16 {
		p.refuse()
	}
	encode := result.number.Accumulated(p.take("satfinite") != "")
	sums := p.Multiply(vm.Product{A: a, B: b, C: c, Result: result.fragment(nil, 0, 0, nil), Encode: encode})
	p.NoteFormat(result.number.Format, sums...)
	p.result(sums...)
}

// matrixStatement compiles the instructions that a whole warp runs as one.
func (p *assembler) matrixStatement() {
	p.take("sync")
	p.take("aligned")
	if p.condition != 0 {
		p.refuse()
	}
	p.Converge()
	switch p.Opcode {
	case "mma":
		p.mma()
	case "wmma":
		p.wmma()
	case "wgmma":
		p.wgmma()
	default:
		p.moveMatrices()
	}
}

func (p *assembler) mma() {
	s, types := p.takeShape(), p.takeElements(4)
	a, b := types[1], types[2]
	if p.take("row") == "" || p.take("col") == "" || s.n != 8 {
		p.refuse()
	}
	p.multiply(
		a.fragment(p.registers(1, a, s.m*s.k), s.m, s.k, tiled(s.m, a.perReg())),
		b.fragment(p.registers(2, b, s.n*s.k), s.n, s.k, tiled(s.n, b.perReg())),
		p.accumulator(3, types[3], s.m, s.n), types[0])
}

var rowOfBytes = ir.Vector(4, ir.Int(32))

// moveMatrices compiles ldmatrix, stmatrix and movmatrix. In memory, each of the first lanes has a row.
func (p *assembler) moveMatrices() {
	count, transposed := map[string]int{"": 1, "x1": 1, "x2": 2, "x4": 4}[p.take("x1", "x2", "x4")], p.take("trans") != ""
	window, half := p.takeWindow(), elements["f16"]
	if p.take("m8n8") == "" || p.take("b16") == "" {
		p.refuse()
	}
	inRegisters := func(regs []vm.Reg, transposed bool) vm.Fragment {
		return half.fragment(regs, 8*count, 8, func(lane, i int) (int, int) {
			row, col := lane/4, lane%4*2+i%2
			if transposed {
				row, col = col, row
			}
			return i/2*8 + row, col
		})
	}
	inRows := half.fragment(nil, 8*count, 8, func(lane, i int) (int, int) { return lane, i })
	hasRow := p.Compare("ult", 32, p.LaneID()[0], p.Constant(uint64(8*count)))
	switch p.Opcode {
	case "ldmatrix":
		pointer := p.address(1, window)
		p.OnlyWhere(hasRow, func() { inRows.Regs = p.Load(pointer, rowOfBytes, vm.WidestAccess) })
		p.result(p.Redistribute(inRows, inRegisters(nil, transposed), count)...)
	case "stmatrix":
		pointer, row := p.address(0, window), p.Redistribute(inRegisters(p.registers(1, half, 64*count), transposed), inRows, 4)
		p.OnlyWhere(hasRow, func() { p.Store(pointer, rowOfBytes, vm.WidestAccess, row) })
	default:
		p.result(p.Redistribute(inRegisters(p.registers(1, half, 64), false), inRegisters(nil, transposed), 1)...)
	}
	p.Converge()
}
