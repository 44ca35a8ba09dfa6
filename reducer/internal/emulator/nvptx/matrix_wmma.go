package nvptx

import (
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/vm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// PTX leaves the layout of wmma's fragments open. Here an accumulator is laid out
// as for mma, and a factor as it lay in memory, in an equal share for each lane.

func (p *assembler) wmma() {
	s := p.takeShape()
	action, which := p.take("load", "store", "mma"), p.take("a", "b", "c", "d")
	byRows := p.take("row", "col") == "row"
	switch {
	case action == "mma":
		p.wmmaProduct(s, byRows, p.take("row", "col") == "row")
	case which == "a":
		p.loadFactor(s.m, s.k, byRows)
	case which == "b":
		p.loadFactor(s.n, s.k, !byRows)
	default:
		p.moveAccumulator(s, byRows, action == "store")
	}
}

func (p *assembler) wmmaProduct(s shape, aByRows, bByRows bool) {
	types := p.takeElements(2)
	if len(types) < 4 {
		types = []element{types[0], elements["f16"], elements["f16"], types[1]}
	}
	factor := func(i, rows int, alongDepth bool) vm.Fragment {
		share := rows * s.k / warpSize
		return types[i].fragment(p.registers(i, types[i], rows*s.k), rows, s.k, func(lane, i int) (int, int) {
			at := lane*share + i
			if alongDepth {
				return at / s.k, at % s.k
			}
			return at % rows, at / rows
		})
	}
	p.multiply(factor(1, s.m, aByRows), factor(2, s.n, !bByRows), p.accumulator(3, types[3], s.m, s.n), types[0])
}

// stride returns how many elements lie between two rows or columns in memory.
func (p *assembler) stride(packed int) vm.Reg {
	if len(p.Operands) > 2 {
		return p.source(2, u32)
	}
	return p.Constant(uint64(packed))
}

// elementAt returns the pointer to an element, whose place in memory follows from the lane.
func (p *assembler) elementAt(start []vm.Reg, e element, stride vm.Reg, place func(lane int) (line, along int)) []vm.Reg {
	return []vm.Reg{p.Apply(vm.ScalarOp(64, func(address, stride, lane uint64) uint64 {
		line, along := place(int(lane))
		return address + uint64((int64(line)*arith.SignExtend(stride, 32)+int64(along))*int64(e.bits)/8)
	}), start[0], stride, p.LaneID()[0]), start[1]}
}

func (p *assembler) loadFactor(rows, depth int, alongDepth bool) {
	e, start := p.takeElements(1)[0], p.address(1, p.takeWindow())
	length, share := rows, rows*depth/warpSize
	if alongDepth {
		length = depth
	}
	run := min(share, length, 8*vm.WidestAccess/int(e.bits))
	if run < e.perReg() {
		p.refuse()
	}
	stride := p.stride(length)
	var regs []vm.Reg
	for first := 0; first < share; first += run {
		pointer := p.elementAt(start, e, stride, func(lane int) (int, int) { return (lane*share + first) / length, (lane*share + first) % length })
		regs = append(regs, p.Load(pointer, ir.Vector(uint64(run/e.perReg()), ir.Int(int(e.register().Bits))), vm.WidestAccess)...)
	}
	p.result(slices.Repeat(regs, max(len(p.Results())/len(regs), 1))...)
}

func (p *assembler) moveAccumulator(s shape, byRows, stores bool) {
	e, window := p.takeElements(1)[0], p.takeWindow()
	start, t := p.address(int(arith.Bit(!stores)), window), ir.Int(int(e.bits))
	stride := p.stride(map[bool]int{true: s.n, false: s.m}[byRows])
	var values []vm.Reg
	if stores {
		values = p.Repack(p.registers(1, e, s.m*s.n), e.register().Bits, e.bits)
	}
	for i := range s.m * s.n / warpSize {
		place := tiled(s.m, 2)
		pointer := p.elementAt(start, e, stride, func(lane int) (int, int) {
			row, col := place(lane, i)
			if byRows {
				return row, col
			}
			return col, row
		})
		if stores {
			p.Store(pointer, t, vm.WidestAccess, values[i:i+1])
		} else {
			values = append(values, p.Load(pointer, t, vm.WidestAccess)...)
		}
	}
	if !stores {
		p.result(p.Repack(values, e.bits, e.register().Bits)...)
	}
	p.Converge()
}
