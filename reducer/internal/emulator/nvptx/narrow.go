package nvptx

import (
	"math"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/vm"
)

var minifloatPairs = map[string]*arith.Minifloat{"e4m3x2": arith.E4M3, "e5m2x2": arith.E5M2}

// convertNarrow compiles a cvt to or from a type that only tensor cores compute with, and reports whether it is one.
func (p *assembler) convertNarrow() bool {
	if p.take("tf32") != "" {
		p.roundToTF32()
		return true
	}
	isPair := func(m string) bool { return minifloatPairs[m] != nil }
	widens := isPair(p.Instruction.Modifiers[len(p.Instruction.Modifiers)-1])
	narrow := minifloatPairs[p.unread.TakeIf(isPair)]
	if narrow == nil {
		return false
	}
	p.take("rn")
	relu, wide := p.take("relu") != "", p.takeType()
	if wide.Format == nil || !widens && p.take("satfinite") == "" {
		p.refuse()
	}
	rectified := func(v float64) float64 {
		if relu && v <= 0 {
			return 0
		}
		return v
	}
	if widens {
		widen := vm.ScalarOp(wide.Bits, func(x, _, _ uint64) uint64 { return wide.Format.Encode(rectified(narrow.Decode(x))) })
		p.result(p.packed(widen, ptxType{arith.Number{Bits: 8}, 2}, wide.Bits, []vm.Reg{p.source(1, unsigned(16))}))
		return true
	}
	operands := p.sources(wide)
	slices.Reverse(operands) // the first goes into the upper half
	values := p.Repack(operands, wide.width(), wide.Bits)
	if len(values) != 2 {
		p.refuse()
	}
	bytes := p.Elementwise(vm.ScalarOp(8, func(x, _, _ uint64) uint64 { return narrow.Saturate(rectified(wide.Format.Decode(x))) }), values)
	p.result(p.Repack(bytes, 8, 16)[0])
	return true
}

func (p *assembler) roundToTF32() {
	const lost = 13
	rounding := p.take("rna", "rn", "rz")
	p.result(p.Apply(vm.ScalarOp(32, func(x, _, _ uint64) uint64 {
		switch v := arith.Single.Decode(x); {
		case math.IsNaN(v):
			x = math.MaxInt32
		case rounding == "rna":
			x += 1 << (lost - 1)
		case rounding == "rn":
			x += 1<<(lost-1) - 1 + x>>lost&1
		}
		return x &^ arith.LowBits(lost)
	}), p.source(1, p.takeType())))
}
