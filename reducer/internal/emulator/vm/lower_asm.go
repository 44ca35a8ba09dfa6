package vm

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// An AsmValue is the contents of a register of inline assembly.
type AsmValue struct {
	Bits        Reg
	IsPredicate bool
	Pointer     []Reg // the same with its provenance, while it is only moved about
}

// AsAssembly lowers the current call as assembly, whose operands are the results and then the arguments.
func (b *Builder) AsAssembly(text string) []Reg {
	return b.inlineAsm(text, strings.Repeat("r,", b.Instr.NumArgs()))
}

// AsmOutputs returns the types of the results of a call of assembly.
func AsmOutputs(call *ir.Instr) []*ir.Type {
	switch t := call.Type(); t.Kind {
	case ir.StructType:
		return t.Fields
	case ir.VoidType:
		return nil
	default:
		return []*ir.Type{t}
	}
}

func (b *Builder) inlineAsm(text, constraints string) []Reg {
	operands, outputs := b.bindAsmOperands(constraints)
	b.machine.target.Assemble(b, text, operands)
	var result []Reg
	for i, t := range outputs {
		result = append(result, b.fromAsm(operands[i], t)...)
	}
	return result
}

// bindAsmOperands returns $0, $1 and so on, which begin with the outputs.
func (b *Builder) bindAsmOperands(constraints string) (operands []AsmValue, outputs []*ir.Type) {
	outputs = AsmOutputs(b.Instr)
	operands = slices.Repeat([]AsmValue{{Bits: b.Undefined()}}, len(outputs))
	for constraint := range strings.SplitSeq(constraints, ",") {
		if strings.Contains(constraint, "*") {
			Unsupported("the memory operand %q of inline assembly", constraint)
		}
		if constraint == "" || constraint[0] == '=' || constraint[0] == '~' {
			continue
		}
		arg := len(operands) - len(outputs)
		value := b.toAsm(b.Arg(arg), b.ArgType(arg))
		if tied, err := strconv.ParseUint(constraint, 10, 16); err == nil && int(tied) < len(outputs) {
			operands[tied] = value
		}
		operands = append(operands, value)
	}
	return operands, outputs
}

// asmPart returns the part that a register of type t consists of, one or more times.
func (b *Builder) asmPart(t *ir.Type) part {
	if b.machine.layout.Bits(t) > 64 {
		Unsupported("operands of type %s in inline assembly", t)
	}
	return b.machine.scalarPart(t.Scalar())
}

func (b *Builder) toAsm(regs []Reg, t *ir.Type) AsmValue {
	switch p := b.asmPart(t); {
	case p.pointer:
		return AsmValue{Bits: b.Apply(b.InWindow(p.window, p.bits), regs[0]), Pointer: regs}
	case len(regs) > 1:
		return AsmValue{Bits: b.Repack(regs, p.bits, p.bits*uint8(len(regs)))[0]}
	}
	return AsmValue{Bits: regs[0], IsPredicate: t.Equal(ir.I1)}
}

func (b *Builder) fromAsm(v AsmValue, t *ir.Type) []Reg {
	p := b.asmPart(t)
	if p.pointer {
		return b.AsmPointer(v, p.window)
	}
	return b.Repack([]Reg{v.Bits}, uint8(b.machine.layout.Bits(t)), p.bits)
}

// AsmPointer returns the pointer that a register holds, as an offset into a window if that is not 0.
func (b *Builder) AsmPointer(v AsmValue, window uint64) []Reg {
	if v.Pointer != nil {
		return v.Pointer
	}
	address := b.Apply(ScalarOp(64, func(x, _, _ uint64) uint64 { return b.machine.target.toGeneric(part{window: window}, x) }), v.Bits)
	return []Reg{address, b.Constant(unknownProvenance)}
}
