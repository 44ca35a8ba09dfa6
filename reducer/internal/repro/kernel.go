package repro

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

// A statement is one line of the kernel. One with a target assigns to a new variable.
type statement struct {
	target expression
	text   string
	at     ir.Location
	label  *ir.Block // if it is only that
}

type body struct {
	*writer
	statements []statement
	labels     map[*ir.Block]string // of the blocks that a goto names
	phis       []expression
	at         ir.Location
}

func (w *writer) kernel(name string) string {
	f := w.launch.Func()
	var params []string
	for _, p := range f.Params {
		e := expression{text: w.fresh(cmp.Or(p.Name, "arg")), typ: w.typeOf(p.Type())}
		if p.Type().Kind == ir.PointerType {
			e.typ = w.pointerType(p.Users())
		}
		w.values[p], params = e, append(params, declarator(e))
	}
	b := &body{writer: w, labels: map[*ir.Block]string{}}
	// Definitions must come before their uses, and a block that only returns needs no place.
	blocks := ir.ReversePostorder(f.Blocks[0], func(block *ir.Block) []*ir.Block {
		succs := slices.Clone(block.Succs())
		slices.SortFunc(succs, func(x, y *ir.Block) int { return slices.Index(f.Blocks, y) - slices.Index(f.Blocks, x) })
		return slices.DeleteFunc(succs, onlyReturns)
	})
	for _, block := range blocks {
		for _, phi := range block.Phis() {
			w.values[phi] = b.newVariable(phi, w.typeOf(phi.Type()))
			b.phis = append(b.phis, w.values[phi])
		}
	}
	for i, block := range blocks {
		b.statements = append(b.statements, statement{label: block})
		for _, in := range block.Instrs[len(block.Phis()) : len(block.Instrs)-1] {
			b.at = gpu.UserFrame(in.Locations())
			b.instruction(in)
		}
		var next *ir.Block
		if i+1 < len(blocks) {
			next = blocks[i+1]
		}
		b.at = gpu.UserFrame(block.Terminator().Locations())
		b.terminator(block.Terminator(), next)
	}
	return fmt.Sprintf("__global__ void %s(%s) {\n%s%s}\n", name, strings.Join(params, ", "), strings.Join(w.shared, ""), b.text())
}

func onlyReturns(b *ir.Block) bool { return len(b.Instrs) == 1 && b.Instrs[0].Op == ir.Ret }

func declarator(e expression) string { return strings.ReplaceAll(e.typ+" "+e.text, "* ", "*") }

// text declares variables where they are set, unless a goto would cross that.
func (b *body) text() string {
	var out strings.Builder
	early := slices.Clone(b.phis)
	for _, s := range b.statements {
		if s.target.text != "" && len(b.labels) > 0 {
			early = append(early, s.target)
		}
	}
	for len(early) > 0 {
		typ, names := early[0].typ, []string{}
		base := strings.TrimRight(typ, " *")
		early = slices.DeleteFunc(early, func(e expression) bool {
			if e.typ == typ {
				names = append(names, strings.TrimSpace(typ[len(base):])+e.text)
			}
			return e.typ == typ
		})
		fmt.Fprintf(&out, "  %s %s;\n", base, strings.Join(names, ", "))
	}
	var noted ir.Location
	for _, s := range b.statements {
		line := "  " + s.text
		switch {
		case s.label != nil && b.labels[s.label] == "":
			continue
		case s.label != nil:
			line = b.labels[s.label] + ":;"
		case s.target.text != "" && len(b.labels) > 0:
			line = fmt.Sprintf("  %s = %s", s.target.text, s.text)
		case s.target.text != "":
			line = fmt.Sprintf("  %s = %s", declarator(s.target), s.text)
		}
		if s.at.Line != 0 && (s.at.Line != noted.Line || s.at.File != noted.File) {
			line, noted = fmt.Sprintf("%s // %s:%d", line, comment(path.Base(s.at.File)), s.at.Line), s.at
		}
		out.WriteString(line + "\n")
	}
	return out.String()
}

func (b *body) say(format string, args ...any) {
	b.statements = append(b.statements, statement{text: fmt.Sprintf(format, args...), at: b.at})
}

func (b *body) newVariable(in *ir.Instr, typ string) expression {
	name, _, _ := strings.Cut(in.Name, ".") // after which the printer counts
	if typ == bytePointer {
		typ = b.pointerType(in.Users())
	}
	return expression{text: b.fresh(name), typ: typ}
}

// set gives an instruction's value a variable.
func (b *body) set(in *ir.Instr, e expression) {
	b.values[in] = b.newVariable(in, e.typ)
	b.statements = append(b.statements, statement{target: b.values[in], text: e.as(b.values[in].typ).text + ";", at: b.at})
}

// compute leaves a nameless value that is used once, or is cheap to repeat, to its user's expression.
func (b *body) compute(in *ir.Instr, e expression) {
	const longest = 70
	users := in.Users()
	// A phi's variable may change before another block gets to use it.
	isNear := !slices.ContainsFunc(users, func(user *ir.Instr) bool { return user.Block != in.Block || user.Op == ir.Phi }) || len(b.phis) == 0
	if in.Name == "" && isNear && len(e.text) < longest && (len(users) == 1 || len(users) > 1 && !e.compound && len(e.text) < longest/3) {
		b.values[in] = e
		return
	}
	b.set(in, e)
}

func (b *body) instruction(in *ir.Instr) {
	switch {
	case in.IsDebug():
	case in.Op.IsBinary():
		b.compute(in, b.binary(in))
	case in.Op.IsCast():
		b.compute(in, b.cast(in.Op, b.value(in.Operand(0)), in.Type()))
	case in.Op == ir.ICmp, in.Op == ir.FCmp:
		b.compute(in, b.compare(in, false))
	case in.Op == ir.Freeze:
		b.compute(in, b.value(in.Operand(0)))
	case in.Op == ir.FNeg:
		b.compute(in, expression{text: "-(" + b.value(in.Operand(0)).text + ")", typ: b.typeOf(in.Type()), compound: true})
	case in.Op == ir.Select:
		yes, no := b.value(in.Operand(1)), b.value(in.Operand(2))
		b.compute(in, expression{text: fmt.Sprintf("%s ? %s : %s", b.value(in.Operand(0)).operand(), yes.operand(), no.as(yes.typ).operand()), typ: yes.typ, compound: true})
	case in.Op == ir.GetElementPtr:
		var operands []ir.Value
		for _, v := range in.Operands() {
			operands = append(operands, v)
		}
		b.compute(in, b.offset(in.Elem, operands))
	case in.Op == ir.ExtractElement && isLane(in.Operand(1)):
		lane, _ := ir.ConstIndex(in.Operand(1))
		b.compute(in, expression{text: b.value(in.Operand(0)).postfix() + "." + "xyzw"[lane:lane+1], typ: b.typeOf(in.Type())})
	case in.Op == ir.ExtractValue && slices.Equal(in.Indices, []uint64{0}): // of a shuffle, which stands for its first result
		b.compute(in, b.value(in.Operand(0)))
	case in.Op == ir.Alloca && in.Block == in.Block.Func.Blocks[0] && (in.NumOperands() == 0 || b.value(in.Operand(0)).text == "1"):
		b.values[in] = expression{text: b.fresh(cmp.Or(in.Name, "local")), typ: bytePointer}
		b.shared = append(b.shared, fmt.Sprintf("  __align__(16) char %s[%d];\n", b.values[in].text, b.layout.Size(in.Elem)))
	case in.Op == ir.Load:
		b.load(in)
	case in.Op == ir.Store:
		typ := b.typeOf(in.Operand(0).Type())
		b.say("%s = %s;", b.pointee(in.Pointer(), typ, in.Flags.Has("volatile") && in.Operand(0).Type().Kind != ir.VectorType), b.value(in.Operand(0)).as(typ).text)
	case in.Op == ir.AtomicRMW:
		b.atomic(in)
	case in.Op == ir.Fence:
		b.fence(in)
	case in.Op == ir.Call:
		b.call(in)
	default:
		b.refuse("it has the instruction %s", prose.Code(in.Mnemonic()))
	}
}

func isLane(index ir.Value) bool {
	n, isConst := ir.ConstIndex(index)
	return isConst && n < 4
}

// load keeps the compiler from deleting the failing read, or a loop that does nothing but read.
func (b *body) load(in *ir.Instr) {
	t, isKept := in.Type(), in.Flags.Has("volatile") || b.kind == failure.Hang
	typ := b.typeOf(t)
	if t.Kind != ir.VectorType {
		b.set(in, expression{text: b.pointee(in.Pointer(), typ, isKept), typ: typ})
		return
	}
	b.set(in, expression{text: b.pointee(in.Pointer(), typ, false), typ: typ})
	if !isKept {
		return
	}
	var lanes []string
	for _, lane := range "xyzw"[:t.Len] {
		lanes = append(lanes, fmt.Sprintf("%q(%s.%c)", b.register(t.Elem), b.values[in].text, lane))
	}
	b.say(`asm volatile("" : : %s);`, strings.Join(lanes, ", "))
}

// register returns the constraint for a number in inline assembly.
func (w *writer) register(t *ir.Type) string {
	if w.prefix == "hip" {
		return "v"
	}
	return cmp.Or(map[string]string{"float": "f", "double": "d", "i64": "l", "i16": "h", "ptr": "l", "ptr addrspace(1)": "l"}[t.String()], "r")
}

func (b *body) terminator(in *ir.Instr, next *ir.Block) {
	switch {
	case in.Op == ir.Ret && next == nil:
	case in.Op == ir.Ret:
		b.say("return;")
	case in.Op == ir.Unreachable && b.kind == failure.Unreachable:
		b.refuse("a compiler may do anything with code that is marked unreachable")
	case in.Op == ir.Unreachable:
		b.say("return;")
	case in.Op == ir.Br && in.NumOperands() == 1:
		b.jump("", in.Block, in.Operand(0).(*ir.Block), next)
	case in.Op == ir.Br:
		yes, no, condition := in.Operand(1).(*ir.Block), in.Operand(2).(*ir.Block), b.value(in.Operand(0))
		if yes == next {
			yes, no, condition = no, yes, b.negation(in.Operand(0))
		}
		b.jump("if ("+condition.text+") ", in.Block, yes, nil)
		b.jump("", in.Block, no, next)
	case in.Op == ir.Switch:
		for i := 2; i < in.NumOperands(); i += 2 {
			b.jump("if ("+infix(b.value(in.Operand(0)), "==", b.value(in.Operand(i)), "bool").text+") ", in.Block, in.Operand(i+1).(*ir.Block), nil)
		}
		b.jump("", in.Block, in.Operand(1).(*ir.Block), next)
	default:
		b.refuse("it has the instruction %s", prose.Code(in.Mnemonic()))
	}
}

func (b *body) negation(condition ir.Value) expression {
	e := b.value(condition)
	if in, isInstr := condition.(*ir.Instr); isInstr && in.Op == ir.ICmp && e.compound {
		return b.compare(in, true)
	}
	return expression{text: "!" + e.operand(), typ: "bool"}
}

// jump sets the phis of a block and goes there, under a condition that may be "".
func (b *body) jump(condition string, from, to, next *ir.Block) {
	var copies, steps []string
	phis := to.Phis()
	for i, phi := range phis {
		incoming := b.value(phi.Incoming(from)).as(b.values[phi].typ)
		if earlier, isPhi := phi.Incoming(from).(*ir.Instr); isPhi && slices.Contains(phis[:i], earlier) { // which is overwritten by then
			old := expression{text: b.fresh("old"), typ: incoming.typ}
			b.phis, copies, incoming = append(b.phis, old), append(copies, old.text+" = "+incoming.text+";"), old
		}
		steps = append(steps, b.values[phi].text+" = "+incoming.text+";")
	}
	steps = slices.Concat(copies, steps)
	switch {
	case onlyReturns(to) && condition == "" && next == nil: // the kernel ends here
	case onlyReturns(to):
		steps = append(steps, "return;")
	case to != next:
		if b.labels[to] == "" {
			b.labels[to] = b.fresh(fmt.Sprint("line", gpu.UserFrame(to.Terminator().Locations()).Line))
		}
		steps = append(steps, "goto "+b.labels[to]+";")
	}
	if condition != "" && len(steps) > 1 {
		b.say("%s{ %s }", condition, strings.Join(steps, " "))
	} else if len(steps) > 0 {
		b.say("%s%s", condition, strings.Join(steps, " "))
	}
}
