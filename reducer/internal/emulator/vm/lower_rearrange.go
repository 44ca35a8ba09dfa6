package vm

import (
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/simd"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// rearrange compiles the instructions that pick among words without computing.
func (b *Builder) rearrange() []Reg {
	in := b.Instr
	switch in.Op {
	case ir.Freeze:
		return b.Elementwise(Op{exec: execCopy, simd: simd.Copy, rule: freezeRule}, b.operand(0))
	case ir.Select:
		return b.Choose(b.operand(0), b.operand(1), b.operand(2))
	case ir.ExtractValue:
		first, n := b.machine.memberWords(in.Operand(0).Type(), in.Indices)
		return b.operand(0)[first : first+n]
	case ir.InsertValue:
		first, _ := b.machine.memberWords(in.Type(), in.Indices)
		result := slices.Clone(b.operand(0))
		copy(result[first:], b.operand(1))
		return result
	}
	return b.rearrangeVector()
}

// Choose selects between two values by a scalar or vector condition.
func (b *Builder) Choose(condition, then, otherwise []Reg) []Reg {
	if len(then) != len(otherwise) {
		GiveUp("the operands of this %s differ in type", b.Instr.Mnemonic())
	}
	result := make([]Reg, len(then))
	for i := range result {
		result[i] = then[i]
		if then[i] != otherwise[i] {
			result[i] = b.compute(Op{exec: execSelect, simd: simd.Select, rule: selectRule, a: condition[i*len(condition)/len(then)], b: then[i], c: otherwise[i]})
		}
	}
	return result
}

func (b *Builder) rearrangeVector() []Reg {
	in := b.Instr
	elem := in.Operand(0).Type().Elem
	n := b.Words(elem)
	elements := slices.Collect(slices.Chunk(b.operand(0), n))
	poison := b.Value(ir.Undef(elem))
	var position Reg
	if in.Op != ir.ShuffleVector {
		position = b.vectorIndex(in.Operand(in.NumOperands()-1), len(elements))
	}
	// where returns then if the index is i, and else otherwise.
	where := func(index ir.Value, i int, then, otherwise []Reg) []Reg {
		switch k, isConst := ir.ConstIndex(index); {
		case !isConst:
			equal := b.compute(Op{exec: execEqual, rule: equalRule, a: position, b: b.Constant(uint64(i))})
			return b.Choose([]Reg{equal}, then, otherwise)
		case k == uint64(i):
			return then
		}
		return otherwise
	}
	var result []Reg
	switch in.Op {
	case ir.ExtractElement:
		result = poison
		for i, element := range elements {
			result = where(in.Operand(1), i, element, result)
		}
	case ir.InsertElement:
		for i, element := range elements {
			result = append(result, where(in.Operand(2), i, b.operand(1), element)...)
		}
	default:
		elements = slices.AppendSeq(elements, slices.Chunk(b.operand(1), n))
		for _, index := range b.machine.evaluate(in.Operand(2).(*ir.Const), in.Operand(2).Type()) {
			if index.undefined || index.bits >= uint64(len(elements)) {
				result = append(result, poison...)
			} else {
				result = append(result, elements[index.bits]...)
			}
		}
	}
	return result
}
