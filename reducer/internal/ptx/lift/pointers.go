package lift

import (
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ptx"
)

// PTX has only integers. This file finds the registers that always hold an address
// in one object, or an offset from one. Compilers give each value a register of
// its own, so the order of instructions can be ignored.
//
// Certain pointers spread forward from variables and cvta. What was loaded or passed in
// becomes one if it is then used as an address. Any doubt leaves an integer, which is
// safe: the emulator then takes whatever object lies at the address.

// A content is what a register holds. It only ever rises.
type content uint8

const (
	number         content = iota
	unsure                 // 64 bits from elsewhere
	genericPointer         // global, constant and local addresses are spelled as generic ones
	sharedPointer
	mixed // may hold part of an address, such as the distance between two objects
)

func (c content) isPointer() bool { return c == genericPointer || c == sharedPointer }

func join(a, b content) content {
	if a.isPointer() && b.isPointer() && a != b {
		return mixed
	}
	return max(a, b)
}

type pointerFacts struct {
	content    content
	defs, uses []*flow
}

// A flow says how the content of a register follows from that of two others.
type flow struct {
	to, a, b *register
	rule     flowRule
}

type flowRule uint8

const (
	either flowRule = iota
	sum
	difference
	resized   // between 32 and 64 bits, which only a shared address survives
	scrambled // by arithmetic that may leave an address
)

func (f *flow) content() content {
	a, b := f.a.content, f.b.content
	switch {
	case f.rule == either, f.rule == sum && min(a, b) <= unsure:
		return join(a, b)
	case f.rule == difference && b == number, f.rule == resized && a == sharedPointer:
		return a
	case f.rule == resized && a != mixed, a == number && b == number:
		return number
	}
	return mixed
}

// A pointerAnalysis is that of one function.
type pointerAnalysis struct {
	changed []*register
	bases   []*register // of addresses
}

// analyse gives the registers of a function their contents, and the function its signature.
func analyse(s *symbol) {
	b := s.body
	if b == nil || b.analysed {
		return
	}
	b.analysed = true
	a := &pointerAnalysis{}
	for _, v := range s.fn.Params {
		if r := b.scope.registers[v.Name]; r != nil && !r.isFloat {
			a.raise(r, unsure)
			if v.Pointer {
				a.raise(r, genericPointer)
			}
		}
	}
	for _, st := range b.steps {
		if st.Instruction != nil && len(st.Operands) > 0 {
			a.add(st)
			noteFloats(st)
		}
	}
	a.spread()
	for i := 0; i < len(a.bases); i++ {
		a.usedAsAddress(a.bases[i])
	}
	a.spread()
	b.signature = definedSignature(s)
}

func (a *pointerAnalysis) raise(r *register, c content) {
	if r == nil {
		return
	}
	if r.width != 64 && c == unsure {
		c = number
	} else if r.width != 64 && c == genericPointer || r.width < 32 && c == sharedPointer {
		c = mixed
	}
	if c = join(r.content, c); c != r.content {
		r.content, a.changed = c, append(a.changed, r)
	}
}

func (a *pointerAnalysis) spread() {
	for i := 0; i < len(a.changed); i++ {
		for _, f := range a.changed[i].uses {
			a.raise(f.to, f.content())
		}
	}
	a.changed = nil
}

// usedAsAddress makes a pointer of an unsure register, and of those that it plainly comes from.
func (a *pointerAnalysis) usedAsAddress(r *register) {
	if r == nil || r.content != unsure {
		return
	}
	a.raise(r, genericPointer)
	for _, f := range r.defs {
		if f.rule == either || f.a.content == number || f.b.content == number {
			a.bases = append(a.bases, f.a, f.b)
		}
	}
}

// source returns the register of an operand, or else one that stands for its constant.
func source(st step, o ptx.Operand) *register {
	if o.Kind == ptx.Address && len(o.Elements) == 1 {
		o = o.Elements[0]
	}
	switch m := st.scope.lookUp(o.Name); {
	case m.register != nil:
		return m.register
	case m.symbol != nil && m.symbol.isShared():
		return &register{pointerFacts: pointerFacts{content: sharedPointer}}
	case m.symbol != nil, m.local != nil:
		return &register{pointerFacts: pointerFacts{content: genericPointer}}
	}
	return &register{}
}

func (a *pointerAnalysis) connect(to *register, rule flowRule, x, y *register) {
	if to == nil {
		return
	}
	f := &flow{to, x, y, rule}
	to.defs, x.uses, y.uses = append(to.defs, f), append(x.uses, f), append(y.uses, f)
	a.raise(to, f.content())
}

func (a *pointerAnalysis) add(st step) {
	operand := func(i int) *register {
		if i >= len(st.Operands) {
			return &register{}
		}
		return source(st, st.Operands[i])
	}
	to, modifiers := st.registerOf(st.Operands[0]), slices.Clone(st.Modifiers)
	space := modifiers.TakeSpace()
	if st.Opcode == "cp" || st.Opcode == "wmma" { // which may name a shared and a global address
		for i, o := range st.Operands {
			if o.Kind == ptx.Address && (space != ptx.Shared || st.Opcode == "cp" && i == 1) {
				a.bases = append(a.bases, source(st, o))
			}
		}
		return
	}
	if t, _ := modifiers.TakeType(); !t.IsInteger() && !slices.Contains([]string{"ld", "st", "atom", "red", "call"}, st.Opcode) {
		return
	}
	switch st.Opcode {
	case "mov", "selp":
		a.connect(to, either, operand(1), operand(2))
		if len(st.Operands) > 1 && st.Operands[1].Kind == ptx.Vector {
			a.raise(to, unsure)
		}
	case "add":
		a.connect(to, sum, operand(1), operand(2))
	case "mad":
		a.connect(to, sum, &register{}, operand(3))
	case "sub":
		a.connect(to, difference, operand(1), operand(2))
	case "cvt":
		a.connect(to, resized, operand(1), &register{})
	case "and", "or", "xor", "not", "neg", "min", "max":
		if !keepsOnlyLowBits(st) {
			a.connect(to, scrambled, operand(1), operand(2))
		}
	case "cvta":
		a.addConversion(to, operand(1), space == ptx.Shared, modifiers.Take("to") != "")
	case "ld", "ldu", "st", "atom", "red":
		a.addAccess(st, space)
	case "call":
		a.addCall(st)
	}
}

func keepsOnlyLowBits(st step) bool {
	mask := st.Operands[len(st.Operands)-1]
	return st.Opcode == "and" && mask.Kind == ptx.Integer && mask.Value < 1<<31
}

func (a *pointerAnalysis) addConversion(to, from *register, isShared, toWindow bool) {
	if isShared && toWindow {
		a.raise(to, sharedPointer)
	} else {
		a.raise(to, genericPointer)
	}
	if !isShared || toWindow {
		a.bases = append(a.bases, from)
	}
}

func (a *pointerAnalysis) addAccess(st step, space ptx.Space) {
	i := slices.IndexFunc(st.Operands, func(o ptx.Operand) bool { return o.Kind == ptx.Address })
	if i < 0 {
		return
	}
	base := source(st, st.Operands[i])
	if space == ptx.Param && st.isParameter(st.Operands[i]) {
		if st.Opcode == "st" {
			a.connect(base, either, source(st, st.Operands[len(st.Operands)-1]), &register{})
		} else {
			a.connect(st.registerOf(st.Operands[0]), either, base, &register{})
		}
		return
	}
	if space != ptx.Shared {
		a.bases = append(a.bases, base)
	}
	if t, _ := new(slices.Clone(st.Modifiers)).TakeType(); t.IsInteger() && t.Bits == 64 {
		for _, result := range st.Results() {
			a.raise(st.registerOf(result), unsure)
		}
	}
}

func (a *pointerAnalysis) addCall(st step) {
	c, ok := callOf(st)
	if !ok {
		return
	}
	callee := &signature{}
	if s := st.scope.lookUp(c.target.Name).symbol; s != nil && s.fn != nil {
		analyse(s)
		if s.body == nil || s.body.signature != nil { // or else the call is recursive
			callee = signatureOf(s)
		}
	}
	for i, param := range callee.params {
		if param.typ == generic && i < len(c.args) {
			a.bases = append(a.bases, st.registerOf(c.args[i]))
		}
	}
	for _, result := range c.results {
		a.raise(st.registerOf(result), unsure)
		if callee.result.typ == generic {
			a.raise(st.registerOf(result), genericPointer)
		}
	}
}

// noteFloats marks the registers of floating-point arithmetic, which newer compilers declare as bits.
func noteFloats(st step) {
	t, _ := ptx.TypeNamed(st.Mnemonic()[strings.LastIndexByte(st.Mnemonic(), '.')+1:])
	if !isNative(t) || st.Opcode == "cvt" {
		return
	}
	for _, o := range st.Operands {
		if r := st.registerOf(o); r != nil && r.width == t.Width() {
			r.isFloat = true
		}
	}
}
