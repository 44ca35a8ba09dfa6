package lift

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ptx"
)

// An asmCall is one instruction whose registers are becoming operands of inline assembly.
type asmCall struct {
	f           *function
	constraints []string
	outputs     []typ
	written     []*register
	inputs      []value
}

// asmType returns the type in which inline assembly takes a register, and its constraint.
func asmType(r *register) (typ, string) {
	if t := r.typ(); t.kind == ir.FloatType {
		return t, map[int]string{32: "f", 64: "d"}[r.width]
	}
	if r.width == 8 { // there are no such registers in LLVM
		return integer(16), "h"
	}
	return integer(r.width), map[int]string{1: "b", 16: "h", 32: "r", 64: "l", 128: "q"}[r.width]
}

func (a *asmCall) placeholder(constraint string) string {
	a.constraints = append(a.constraints, constraint)
	return "$" + strconv.Itoa(len(a.constraints)-1)
}

// bind returns an operand with placeholders for its registers and variables.
func (a *asmCall) bind(o ptx.Operand, isResult, isAddress bool) ptx.Operand {
	o.Elements = slices.Clone(o.Elements)
	for i, element := range o.Elements {
		o.Elements[i] = a.bind(element, isResult, o.Kind == ptx.Address && i == 0)
	}
	if o.Kind != ptx.Name {
		return o
	}
	switch m := a.f.scope.lookUp(o.Name); {
	case m == meaning{}: // a special register
		o.Name = strings.ReplaceAll(o.Name, "$", "$$")
	case m.register != nil && isResult:
		t, constraint := asmType(m.register)
		a.outputs, a.written = append(a.outputs, t), append(a.written, m.register)
		o.Name = a.placeholder("=" + constraint)
	case m.register != nil && (!isAddress || !m.register.content.isPointer()):
		t, constraint := asmType(m.register)
		a.inputs = append(a.inputs, a.f.as(a.f.get(m.register), t))
		o.Name = a.placeholder(constraint)
	default:
		a.f.require(!isResult && m.label == "")
		a.inputs = append(a.inputs, a.f.natural(ptx.Operand{Name: o.Name}))
		o.Name = a.placeholder("l")
	}
	return o
}

// inlinePTX lifts an instruction as itself.
func (f *function) inlinePTX() {
	a := &asmCall{f: f}
	var operands []ptx.Operand
	for i, o := range f.Operands {
		operands = append(operands, a.bind(o, i == 0 && f.Results() != nil, false))
	}
	if f.Opcode == "wgmma" { // which adds to its results
		for i, r := range a.written {
			t, _ := asmType(r)
			a.inputs, a.constraints = append(a.inputs, f.as(f.get(r), t)), append(a.constraints, strconv.Itoa(i))
		}
	}
	// Local and constant addresses have become generic ones.
	instruction := ptx.Instruction{Opcode: f.Opcode, Modifiers: slices.Clone(f.Modifiers)}
	instruction.Modifiers.Take("local", "const")
	text := strings.TrimSpace(instruction.Mnemonic()+" "+list(operands)) + ";"
	if len(a.outputs) == 0 || slices.ContainsFunc(f.Operands, func(o ptx.Operand) bool { return o.Kind == ptx.Address }) {
		a.constraints = append(a.constraints, "~{memory}")
	}
	call := fmt.Sprintf("asm sideeffect %s, %q(%s) convergent", quoted(text), strings.Join(a.constraints, ","), list(a.inputs))
	switch len(a.outputs) {
	case 0:
		f.emit("call void %s", call)
	case 1:
		f.set(a.written[0], f.compute(a.outputs[0], "call %s %s", a.outputs[0], call))
	default:
		results := "{ " + list(a.outputs) + " }"
		all := f.define("call %s %s", results, call)
		for i, r := range a.written {
			f.set(r, f.compute(a.outputs[i], "extractvalue %s %s, %d", results, all, i))
		}
	}
}

// verbatim keeps an instruction that is not even well formed, for the emulator to name.
func (f *function) verbatim() {
	f.emit(`call void asm sideeffect %s, ""()`, quoted(strings.ReplaceAll(f.Text, "$", "$$")+";"))
}
