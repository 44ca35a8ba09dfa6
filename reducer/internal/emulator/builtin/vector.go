package builtin

import (
	"cmp"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/vm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

var vectors = vm.Table{
	"masked.load masked.gather":   maskedLoad,
	"masked.store masked.scatter": Effect(maskedStore),
	"vector.reverse": func(b *vm.Builder) []vm.Reg {
		elements := elementsOf(b, 0)
		slices.Reverse(elements)
		return slices.Concat(elements...)
	},
	"vector.extract": func(b *vm.Builder) []vm.Reg {
		return slices.Concat(subvector(b, elementsOf(b, 0), b.ConstArg(1), b.Instr.Type().Len)...)
	},
	"vector.insert": func(b *vm.Builder) []vm.Reg {
		elements := elementsOf(b, 0)
		copy(subvector(b, elements, b.ConstArg(2), b.ArgType(1).Len), elementsOf(b, 1))
		return slices.Concat(elements...)
	},
}.With("vector.reduce.", vm.Each("add mul and or xor smin smax umin umax", reduceIntegers)).
	With("vector.reduce.f", vm.Each("add mul min max minimum maximum", reduceFloats))

func reduceIntegers(name string) vm.Lowering {
	return func(b *vm.Builder) []vm.Reg {
		width := integerBits(b)
		if opcode, ok := opcodes[name]; ok {
			return reduce(b, vm.IntegerOp(opcode, width), b.Arg(0))
		}
		return reduce(b, vm.ScalarOp(width, arith.Integer(name, width)), b.Arg(0))
	}
}

func reduceFloats(name string) vm.Lowering {
	return func(b *vm.Builder) []vm.Reg {
		f, elements := Format(b), b.Arg(0)
		if name == "add" || name == "mul" { // these take a start value before the vector
			elements = slices.Concat(elements, b.Arg(1))
		}
		return reduce(b, vm.ScalarOp(f.Bits, arith.Mode{}.Instruction(name, f)), elements)
	}
}

// reduce goes from left to right, which fadd and fmul demand unless they may reassociate.
func reduce(b *vm.Builder, o vm.Op, elements []vm.Reg) []vm.Reg {
	result := elements[0]
	for _, element := range elements[1:] {
		result = b.Apply(o, result, element)
	}
	return []vm.Reg{result}
}

// elementsOf returns the words of each element of a vector argument.
func elementsOf(b *vm.Builder, i int) [][]vm.Reg {
	return slices.Collect(slices.Chunk(b.Arg(i), b.Words(b.ArgType(i).Scalar())))
}

func subvector(b *vm.Builder, elements [][]vm.Reg, first, n uint64) [][]vm.Reg {
	if first > uint64(len(elements)) || n > uint64(len(elements))-first {
		vm.GiveUp("this call of %s reaches past its vector", b.Instr.Callee())
	}
	return elements[first : first+n]
}

// A maskedElement is one element of a masked access.
type maskedElement struct {
	pointer []vm.Reg
	align   uint64
	enabled vm.Reg
}

// maskedElements reads the arguments from the pointer on. Until LLVM 22 the
// alignment follows the pointer; since then it is an attribute of it.
func maskedElements(b *vm.Builder, pointerArg int, t *ir.Type) []maskedElement {
	pointers, maskArg := elementsOf(b, pointerArg), pointerArg+1
	align := b.Instr.ArgAttrs(pointerArg).Uint("align")
	if b.ArgType(maskArg).Kind == ir.IntType {
		align, maskArg = b.ConstArg(maskArg), maskArg+1
	}
	mask := b.Arg(maskArg)
	if t.Kind != ir.VectorType || !b.ArgType(maskArg).Equal(ir.Vector(t.Len, ir.I1)) ||
		b.ArgType(pointerArg).Scalar().Kind != ir.PointerType || len(pointers) > 1 && len(pointers) != len(mask) {
		vm.GiveUp("the arguments of this call do not fit %s", b.Instr.Callee())
	}
	b.RequireStorable(t)
	elements := make([]maskedElement, len(mask))
	for i := range elements {
		elements[i] = maskedElement{pointers[min(i, len(pointers)-1)], cmp.Or(align, 1), mask[i]}
		if offset := b.Layout().Offset(t, uint64(i)); len(pointers) == 1 && i > 0 {
			elements[i].pointer, elements[i].align = b.Displaced(pointers[0], offset), min(elements[i].align, offset&-offset)
		}
	}
	return elements
}

func maskedLoad(b *vm.Builder) []vm.Reg {
	t, last := b.Instr.Type(), b.Instr.NumArgs()-1
	elements := maskedElements(b, 0, t)
	otherwise := subvector(b, elementsOf(b, last), 0, t.Len)
	var result []vm.Reg
	for i, e := range elements {
		var loaded []vm.Reg
		b.OnlyWhere(e.enabled, func() { loaded = b.Load(e.pointer, t.Elem, e.align) })
		result = append(result, b.Choose([]vm.Reg{e.enabled}, loaded, otherwise[i])...)
	}
	return result
}

func maskedStore(b *vm.Builder) {
	t, values := b.ArgType(0), elementsOf(b, 0)
	for i, e := range maskedElements(b, 1, t) {
		b.OnlyWhere(e.enabled, func() { b.Store(e.pointer, t.Elem, e.align, values[i]) })
	}
}
