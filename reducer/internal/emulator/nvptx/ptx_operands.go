package nvptx

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/vm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ptx"
)

// A ptxType is one number, or for such as f16x2 two in one register.
type ptxType struct {
	arith.Number
	count uint8
}

func (t ptxType) width() uint8 { return t.Bits * t.count }

func unsigned(bits uint8) ptxType { return ptxType{arith.Number{Bits: bits}, 1} }

var pred, u32 = unsigned(1), unsigned(32)

var floatFormats = map[uint8]*arith.Format{16: arith.Half, 32: arith.Single, 64: arith.Double}

func (p *assembler) refuse() {
	vm.Unsupported("the PTX instruction %.80q", strings.Join(strings.Fields(p.Text), " "))
}

func (p *assembler) operand(i int) ptx.Operand {
	if i >= len(p.Operands) {
		p.refuse()
	}
	return p.Operands[i]
}

func (p *assembler) take(choices ...string) string { return p.unread.Take(choices...) }

func (p *assembler) takeMode() (mode arith.Mode) {
	p.unread = slices.DeleteFunc(p.unread, mode.Set)
	return mode
}

func (p *assembler) takeType() ptxType {
	t, _ := p.takeNamedType()
	return t
}

func (p *assembler) takeNamedType() (ptxType, ptx.Type) {
	t, found := p.unread.TakeType()
	switch {
	case !found || t.Width() > 64:
		p.refuse()
	case t.Kind == ptx.Float:
		return ptxType{floatFormats[t.Bits].Number(), t.Count}, t
	case t.Kind == ptx.BFloat:
		return ptxType{arith.BFloat.Number(), t.Count}, t
	}
	return ptxType{arith.Number{Bits: t.Bits, Signed: t.Kind == ptx.Signed}, t.Count}, t
}

// declare adds a register such as a, or r0 to r3 for r<4>.
func (p *assembler) declare(v *ptx.Variable) {
	const mostRegisters = 1 << 10
	if v.Space != ptx.Reg || !v.IsScalar() || v.Range > mostRegisters {
		vm.Unsupported("the variable %s of inline PTX", v.Name)
	}
	scope := p.scopes[len(p.scopes)-1]
	scope[v.Name] = &vm.AsmValue{Bits: p.Undefined(), IsPredicate: v.Type.Kind == ptx.Predicate}
	for i := range int(v.Range) {
		scope[v.Name+strconv.Itoa(i)] = &vm.AsmValue{Bits: p.Undefined()}
	}
}

// lookUp returns the register that an operand names, or nil.
func (p *assembler) lookUp(o ptx.Operand) *vm.AsmValue {
	for _, scope := range slices.Backward(p.scopes) {
		if v := scope[o.Name]; v != nil && o.Suffix == "" && !o.Minus {
			return v
		}
	}
	return nil
}

// read returns the value of a register, a special register or an immediate.
func (p *assembler) read(o ptx.Operand, t ptxType) vm.Reg {
	switch v := p.lookUp(o); {
	case o.IsNumber() && t.Format != nil && t.count == 1:
		return p.Constant(floatBits(o, t.Format))
	case o.IsNumber():
		return p.Constant(o.Value & arith.LowBits(t.width()))
	case o.Value != 0:
	case v != nil && o.Not:
		return p.Bitwise(ir.Xor, p.BitField(v.Bits, 0, 1), p.Constant(1))
	case v != nil:
		return p.BitField(v.Bits, 0, t.width())
	case o.Name == "WARP_SZ":
		return p.Constant(warpSize)
	}
	special, isSpecial := strings.CutPrefix(o.String(), "%")
	lowering := specialRegisters[strings.Replace(special, "lanemask_", "lanemask.", 1)]
	if !isSpecial || lowering == nil {
		p.refuse()
	}
	return p.BitField(lowering(p.Builder)[0], 0, t.width())
}

// floatBits keeps the bits of a literal that is in the right format, as it may be a NaN.
func floatBits(literal ptx.Operand, f *arith.Format) uint64 {
	if literal.Kind == ptx.Single && f == arith.Single || literal.Kind == ptx.Double && f == arith.Double {
		return literal.Value
	}
	return f.Encode(literal.Float())
}

// source reads operand i.
func (p *assembler) source(i int, t ptxType) vm.Reg { return p.read(p.operand(i), t) }

// sources reads every operand after the destination.
func (p *assembler) sources(t ptxType) []vm.Reg {
	regs := []vm.Reg{p.source(1, t)}
	for i := 2; i < len(p.Operands); i++ {
		regs = append(regs, p.source(i, t))
	}
	return regs
}

func (p *assembler) write(o ptx.Operand, value vm.AsmValue) {
	v := p.lookUp(o)
	switch {
	case o.Name == "_":
	case v == nil:
		p.refuse()
	case p.condition != 0:
		v.Bits, v.Pointer = p.Pick(p.condition, value.Bits, v.Bits), nil
	default:
		v.Bits, v.Pointer = value.Bits, value.Pointer
	}
}

// result writes the destination, and after a bar the predicate that some
// instructions also give.
func (p *assembler) result(values ...vm.Reg) {
	names := p.Results()
	if len(names) > len(values) {
		p.refuse()
	}
	for i, name := range names {
		p.write(name, vm.AsmValue{Bits: values[i]})
	}
}
