package nvptx

import (
	"math"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/vm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ptx"
)

// Four warps compute 64 rows, so each has 16. A warp's product is done when it is
// issued, which leaves nothing for the fence, the commit and the wait to do.
const rowsOfWarp = 16

func (p *assembler) wgmma() {
	if p.take("fence", "commit_group", "wait_group") != "" {
		return
	}
	if p.take("mma_async") == "" {
		p.refuse()
	}
	s, types := p.takeShape(), p.takeElements(3)
	aInRegisters := p.operand(1).Kind == ptx.Vector
	// These follow the scale of the accumulator, as far as the types have them.
	negateA, negateB, transposeA, transposeB := p.immediate(4) == math.MaxUint64, p.immediate(5) == math.MaxUint64, p.immediate(6) == 1, p.immediate(7) == 1
	var a vm.Fragment
	if aInRegisters {
		transposeB = transposeA
		a = types[1].fragment(p.registers(1, types[1], rowsOfWarp*s.k), rowsOfWarp, s.k, tiled(rowsOfWarp, types[1].perReg()))
	} else {
		firstRow := p.PerThread(func(t vm.Thread) uint64 { return t.Index() / warpSize % 4 * rowsOfWarp })[0]
		a = p.sharedFactor(p.source(1, unsigned(64)), types[1], firstRow, rowsOfWarp, s.k, transposeA)
	}
	b := p.sharedFactor(p.source(2, unsigned(64)), types[2], p.Constant(0), s.n, s.k, transposeB)
	if negateA != negateB {
		a.Decode = func(x uint64) float64 { return -types[1].decode(x) }
	}
	c, adds := p.accumulator(0, types[0], rowsOfWarp, s.n), p.source(3, pred)
	for i, r := range c.Regs {
		c.Regs[i] = p.Pick(adds, r, p.Constant(0))
	}
	p.multiply(a, b, c, types[0])
}

// immediate returns operand i, or 0 if there is none.
func (p *assembler) immediate(i int) uint64 {
	if i >= len(p.Operands) {
		return 0
	}
	if v := p.lookUp(p.Operands[i]); v != nil {
		if n, isConstant := p.ConstantIn(v.Bits); isConstant {
			return uint64(arith.SignExtend(n, 32))
		}
	}
	if p.Operands[i].Kind != ptx.Integer {
		p.refuse()
	}
	return p.Operands[i].Value
}

// sharedFactor loads a matrix that a descriptor stands for, 16 bytes at a time.
// Those run along the depth, or if it is transposed along the rows.
func (p *assembler) sharedFactor(descriptor vm.Reg, e element, firstRow vm.Reg, rows, depth int, transposed bool) vm.Fragment {
	run := 8 * vm.WidestAccess / int(e.bits)
	if depth != 2*run || transposed && rows%run != 0 {
		p.refuse()
	}
	runs := rows * depth / run
	start := func(lane, load int) (row, k int) {
		n := (load*warpSize + lane) % runs
		if transposed {
			return n / depth * run, n % depth
		}
		return n % rows, n / rows * run
	}
	var regs []vm.Reg
	for load := range (runs + warpSize - 1) / warpSize {
		address := p.Apply(vm.ScalarOp(32, func(descriptor, firstRow, lane uint64) uint64 {
			row, k := start(int(lane), load)
			return matrixDescriptor(descriptor).address(firstRow+uint64(row), uint64(k), uint64(e.bits/8), transposed)
		}), descriptor, firstRow, p.LaneID()[0])
		regs = append(regs, p.Load(p.AsmPointer(vm.AsmValue{Bits: address}, vm.SharedWindow), rowOfBytes, vm.WidestAccess)...)
	}
	return e.fragment(regs, rows, depth, func(lane, i int) (int, int) {
		row, k := start(lane, i/run)
		if transposed {
			return row + i%run, k
		}
		return row, k + i%run
	})
}

type matrixDescriptor uint64

// address follows the manual's table of canonical layouts.
func (d matrixDescriptor) address(row, k, size uint64, transposed bool) uint64 {
	field := func(bit int) uint64 { return uint64(d) >> bit & 0x3fff << 4 }
	start, leading, stride, width := field(0), field(16), field(32), [4]uint64{16, 128, 64, 32}[d>>62]
	if d>>49&7 != 0 {
		vm.Unsupported("a matrix descriptor with a base offset")
	}
	switch across := row * size; {
	case !transposed && width == 16:
		return start + row/8*stride + row%8*width + k*size/16*leading
	case !transposed:
		return swizzled(start+row/8*stride+row%8*width+k*size, width)
	case width == 16:
		return start + across/16*stride + k/8*leading + k%8*width
	default:
		return swizzled(start+across/width*leading+across%width+k/8*stride+k%8*width, width)
	}
}

// swizzled permutes the runs of 16 bytes in rows of some width.
func swizzled(address, width uint64) uint64 { return address ^ address>>7%(width/16)<<4 }
