package lift

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ptx"
)

// A function prints the IR of one definition.
type function struct {
	program *program
	symbol  *symbol
	allocas bytes.Buffer
	code    bytes.Buffer
	names   int
	lines   *lineTable
	carry   register

	step                 // being lifted
	unread ptx.Modifiers // of that step
}

// notNative is the panic with which an instruction is left to inline PTX.
type notNative struct{}

func (p *program) printFunction(s *symbol) string {
	f := &function{program: p, symbol: s, carry: register{width: 1}, lines: p.debug.tableOf(s)}
	f.receiveParameters()
	for _, st := range s.body.steps {
		switch {
		case st.loc != nil:
			f.lines.move(st.loc)
		case st.label != "":
			f.emit("br label %%%s", st.label)
			f.startBlock(st.label)
		default:
			f.step = st
			f.instruction()
		}
	}
	f.ret()
	return fmt.Sprintf("define %s%s %s%s {\nentry:\n%s%s}\n",
		linkageOf(s), signatureOf(s).print(s.name), attributesOf(s), f.lines.ofFunction(), &f.allocas, &f.code)
}

func linkageOf(s *symbol) string {
	if s.fn.Kernel {
		return "ptx_kernel "
	}
	return ""
}

func attributesOf(s *symbol) string {
	const newestKnownToLLC = 88
	version, _ := strconv.Atoi(strings.ReplaceAll(s.unit.Version, ".", ""))
	text := fmt.Sprintf(`convergent "target-cpu"=%q "target-features"="+ptx%d"`, s.unit.Target, min(version, newestKnownToLLC))
	for _, name := range []string{"maxntid", "reqntid", "reqnctapercluster"} {
		var extents []string
		for _, n := range s.fn.Tuning[name] {
			extents = append(extents, strconv.FormatUint(n, 10))
		}
		if extents != nil {
			text += fmt.Sprintf(` "nvvm.%s"=%q`, strings.Replace(name, "reqnctapercluster", "cluster_dim", 1), strings.Join(extents, ","))
		}
	}
	return text
}

func (f *function) newName(prefix string) string {
	f.names++
	return prefix + strconv.Itoa(f.names)
}

func (f *function) emit(format string, args ...any) {
	fmt.Fprintf(&f.code, format, args...)
	f.code.WriteString(f.lines.attachment)
	f.code.WriteByte('\n')
}

// define emits an instruction that has a result, and returns its name.
func (f *function) define(format string, args ...any) string {
	name := f.newName("%t")
	f.code.WriteString(name + " = ")
	f.emit(format, args...)
	return name
}

func (f *function) compute(t typ, format string, args ...any) value {
	if t == void {
		f.emit(format, args...)
		return value{typ: void}
	}
	return value{typ: t, text: f.define(format, args...)}
}

func (f *function) allocate(what string) string {
	name := f.newName("%s")
	fmt.Fprintf(&f.allocas, "%s = alloca %s\n", name, what)
	return name
}

func (f *function) startBlock(label string) { f.code.WriteString(label + ":\n") }

// startDeadBlock takes what follows a jump, up to the next label.
func (f *function) startDeadBlock() { f.startBlock(f.newName("B")) }

func list[T fmt.Stringer](items []T) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = item.String()
	}
	return strings.Join(texts, ", ")
}

func (f *function) intrinsic(result typ, name string, args ...value) value {
	types := make([]typ, len(args))
	for i, arg := range args {
		types[i] = arg.typ
	}
	f.program.declarations[fmt.Sprintf("declare %s @%s(%s)\n", result, name, list(types))] = true
	return f.compute(result, "call %s @%s(%s)", result, name, list(args))
}

func (f *function) require(isNative bool) {
	if !isNative {
		panic(notNative{})
	}
}

func (f *function) operand(i int) ptx.Operand {
	f.require(i < len(f.Operands))
	return f.Operands[i]
}

func (f *function) takeType() ptx.Type {
	t, ok := f.unread.TakeType()
	f.require(ok)
	return t
}

// attempt runs a part of the lifter, and takes back its code if it meets something that it does not know.
func (f *function) attempt(lift func()) (done bool) {
	start := f.code.Len()
	defer func() {
		switch problem := recover().(type) {
		case nil:
		case notNative:
			f.code.Truncate(start)
		default:
			panic(problem)
		}
	}()
	f.unread = slices.Clone(f.Modifiers)
	lift()
	return true
}

func (f *function) instruction() {
	native := func() {
		f.native()
		f.require(len(f.unread) == 0)
	}
	if f.Opcode == "bra" && f.attempt(f.branch) {
		return
	}
	if !f.attempt(func() { f.guarded(native) }) && !f.attempt(func() { f.guarded(f.inlinePTX) }) {
		f.verbatim()
	}
}

func (f *function) guarded(lift func()) {
	if f.Guard == nil {
		lift()
		return
	}
	then, next := f.newName("B"), f.newName("B")
	f.branchOnGuard(then, next)
	f.startBlock(then)
	lift()
	f.emit("br label %%%s", next)
	f.startBlock(next)
}

func (f *function) branchOnGuard(holds, fails string) {
	if f.Guard.Not {
		holds, fails = fails, holds
	}
	f.emit("br %s, label %%%s, label %%%s", f.as(f.natural(ptx.Operand{Name: f.Guard.Name}), i1), holds, fails)
}

func (f *function) blockOf(in *scope, label string) string {
	block := in.lookUp(label).label
	f.require(block != "")
	return block
}

func (f *function) branch() {
	target, next := f.blockOf(f.scope, f.operand(0).Name), f.newName("B")
	if f.Guard == nil {
		f.emit("br label %%%s", target)
	} else {
		f.branchOnGuard(target, next)
	}
	f.startBlock(next)
}

// branchTable lifts brx.idx.
func (f *function) branchTable() {
	name := f.operand(1).Name
	in := f.scope.lookUp(name).targets
	f.require(in != nil && f.unread.Take("idx") != "")
	var cases strings.Builder
	for i, label := range in.targets[name] {
		fmt.Fprintf(&cases, "i32 %d, label %%%s ", i, f.blockOf(in, label))
	}
	outside := f.newName("B")
	f.emit("switch %s, label %%%s [ %s]", f.source(0, u32), outside, &cases)
	f.startBlock(outside)
	f.emit("unreachable")
	f.startDeadBlock()
}

// native lifts the instructions that LLVM has an equal of.
func (f *function) native() {
	f.unread.Take("uni")
	switch f.Opcode {
	case "mov":
		f.move()
	case "selp":
		t := f.takeType()
		carrier := f.carrier(f.operand(0), t)
		f.result(f.choose(f.source(3, pred), f.readAs(f.operand(1), t, carrier), f.readAs(f.operand(2), t, carrier)))
	case "setp":
		f.comparison()
	case "cvt":
		f.conversion()
	case "cvta":
		f.addressConversion()
	case "isspacep":
		space := f.unread.Take("shared", "local", "global")
		f.require(space != "")
		f.result(f.intrinsic(i1, "llvm.nvvm.isspacep."+space, f.readAs(f.operand(1), u64, generic)))
	case "ld", "ldu":
		f.load()
	case "st":
		f.store()
	case "atom", "red":
		f.atomic()
	case "bar", "barrier":
		f.barrier()
	case "brx":
		f.branchTable()
	case "call":
		f.call()
	case "ret", "exit":
		f.require(f.Opcode == "ret" || f.symbol.fn.Kernel)
		f.ret()
		f.startDeadBlock()
	case "trap":
		f.intrinsic(void, "llvm.trap")
	default:
		f.arithmetic()
	}
}

// barrier lifts those that wait for the whole block, in spellings that every llc takes.
func (f *function) barrier() {
	f.unread.Take("cta")
	aligned := f.unread.Take("aligned") != "" || f.Opcode == "bar"
	if f.unread.Take("sync") != "" {
		f.require(len(f.Operands) == 1)
		name := map[bool]string{true: "llvm.nvvm.bar.sync", false: "llvm.nvvm.barrier.sync"}[aligned]
		f.intrinsic(void, name, f.source(0, u32))
		return
	}
	reduction, t := f.unread.Take("popc", "and", "or"), f.takeType()
	f.require(aligned && f.unread.Take("red") != "" && reduction != "" && len(f.Operands) == 3)
	f.require(f.operand(1).Kind == ptx.Integer && f.operand(1).Value == 0)
	f.result(f.as(f.intrinsic(i32, "llvm.nvvm.barrier0."+reduction, f.as(f.source(2, pred), i32)), typeOf(t)))
}
