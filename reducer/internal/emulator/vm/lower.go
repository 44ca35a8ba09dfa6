package vm

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/simd"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// A Builder turns one function into register form. An instruction that only
// renames words, such as a bitcast or an extractvalue, shares its operand's
// registers and costs nothing at run time.
type Builder struct {
	machine     *machine
	fn          *function
	values      map[ir.Value][]Reg
	constants   map[word]Reg
	loops       map[*ir.Block]*loop
	formats     map[Reg]*arith.Format // of the floating-point numbers that a register holds or was packed from
	stored      *arith.Format         // by the latest store
	uses        map[*ir.Instr][]use
	stores      map[*ir.Instr]*speculation // of a Triton kernel
	scalarSlots map[*ir.Instr]int          // by alloca
	flushes     bool                       // the function takes subnormal singles for zero
	Instr       *ir.Instr                  // being lowered
	Modifiers   []string                   // of the builtin that it calls; see Table
}

func (m *machine) lowerFunction(fn *function) {
	size, results := 0, 0
	for in := range fn.ir.Instrs() {
		if !in.IsDebug() {
			size++
		}
		if in.Type().Kind != ir.VoidType {
			results++
		}
	}
	b := &Builder{machine: m, fn: fn, values: make(map[ir.Value][]Reg, results), constants: map[word]Reg{{}: 0}, formats: map[Reg]*arith.Format{}, stores: map[*ir.Instr]*speculation{}}
	fn.regs, fn.code = 1, make([]Op, 0, size<<arith.Bit(m.opts.Observer != nil)+size/8)
	b.flushes = m.flushes(fn.ir)
	tree := ir.Dominators(fn.ir)
	b.loops = findLoops(tree)
	fn.loops = len(b.loops)
	for _, l := range b.loops {
		l.builder = b
	}
	order := blockOrder(fn.ir, tree, b.loops)
	b.Instr = order[0].Instrs[0]
	b.parameters()
	starts := make(map[*ir.Block]int, len(order))
	for _, block := range order {
		starts[block] = len(fn.code)
		for _, in := range block.Instrs {
			if !in.IsDebug() {
				b.instruction(in)
			}
		}
	}
	for _, o := range fn.code {
		for i := range o.edges {
			o.edges[i].pc = starts[o.edges[i].block]
		}
	}
	if m.usesSIMD() {
		m.vectorise(fn)
	}
}

func (b *Builder) parameters() {
	if b.fn.ir.Variadic {
		b.fn.variadic = b.newRegs(2)
	}
	for _, param := range b.fn.ir.Params {
		regs := b.newRegs(b.Words(param.Type()))
		b.fn.params = append(b.fn.params, regs)
		b.values[param] = regs
		if byval, ok := param.Attrs.Find("byval"); ok && byval.Type != nil {
			size := b.machine.layout.Size(byval.Type)
			identity := failure.Object{Storage: failure.Parameter, Origin: param.Origin}
			own := b.stackSlot(identity, cmp.Or(ir.VariableName(param), param.Name), size, param.Attrs.Uint("align"))
			b.CopyMemory(own, regs, b.Constant(size))
			b.observe(Copied, nil)
			b.values[param] = own
		}
	}
}

// instruction compiles one instruction. What is unsupported matters only if a
// thread gets there.
func (b *Builder) instruction(in *ir.Instr) {
	b.Instr = in
	start := len(b.fn.code)
	if unknown := catch(b.lower); unknown != nil {
		b.fn.code = b.fn.code[:start]
		b.emit(Op{exec: func(*warp, *Op) { GiveUp("%s", unknown.Reason) }})
	}
}

func (b *Builder) lower() {
	in := b.Instr
	for _, u := range b.uses[in] {
		b.noteUse(u)
	}
	start := len(b.fn.code)
	var result []Reg
	switch op := in.Op; {
	case op == ir.Other, op == ir.Invoke, op == ir.CallBr:
		Unsupported("the instruction %s", in.Mnemonic())
	case in.IsTerminator():
		b.terminator()
		return
	case op == ir.Phi:
		result = b.Value(in)
	case onlyWidensIndex(in) && b.machine.opts.Observer == nil:
		return
	case onlyWidensIndex(in):
		result = b.cast()
		b.emit(Op{exec: func(w *warp, _ *Op) { w.fuel += 2 }}) // for both ops, so that observing moves no turn's end
	case op == ir.Call:
		result = b.call()
	case computesWide(in):
		result = b.wide()
	case op.IsBinary(), op == ir.ICmp, op == ir.FCmp, op == ir.FNeg:
		result = b.arithmetic()
	case op.IsCast():
		result = b.cast()
	case op >= ir.Alloca:
		result = b.memory()
	default:
		result = b.rearrange()
	}
	if len(result) > 0 {
		b.values[in] = result
	}
	if t := in.Type().Scalar(); t.Kind == ir.FloatType {
		b.NoteFormat(arith.Formats[t.String()], result...)
		if b.machine.doubts {
			b.watchNumbers(start, result)
		}
	}
	b.observe(Done, in)
}

func (b *Builder) emit(o Op) {
	o.in = b.Instr
	if !b.machine.usesSIMD() {
		o.simd = simd.Stop
	}
	if o.access != nil && !o.access.deferred && b.machine.opts.Accesses != nil {
		o.exec = b.watched(o)
	}
	b.fn.code = append(b.fn.code, o)
}

// compute emits an op with a result, and returns its register.
func (b *Builder) compute(o Op) Reg {
	o.d = b.newReg()
	if o.rule == andRule || o.rule == orRule || o.rule == shiftRule || o.rule == selectRule {
		b.NoteFormat(cmp.Or(b.formats[o.a], b.formats[o.b], b.formats[o.c]), o.d)
	}
	b.emit(o)
	return o.d
}

func (b *Builder) newReg() Reg {
	b.fn.regs++
	return Reg(b.fn.regs - 1)
}

func (b *Builder) newRegs(n int) []Reg {
	regs := make([]Reg, n)
	for i := range regs {
		regs[i] = b.newReg()
	}
	return regs
}

func (b *Builder) word(w word) Reg {
	r, ok := b.constants[w]
	if !ok {
		r = b.newReg()
		b.constants[w] = r
		b.fn.constants = append(b.fn.constants, constant{r, w})
	}
	return r
}

// Constant returns a register that holds bits in every lane.
func (b *Builder) Constant(bits uint64) Reg { return b.word(word{bits: bits}) }

// Undefined returns a register whose every bit is undefined.
func (b *Builder) Undefined() Reg { return b.word(word{undefined: true}) }

// Value returns the registers that hold v. The caller must not change the slice.
func (b *Builder) Value(v ir.Value) []Reg {
	regs, ok := b.values[v]
	if ok {
		return regs
	}
	if k, isConst := v.(*ir.Const); isConst {
		t := k.Type()
		if t == nil {
			t = ir.Pointer(0)
		}
		for _, w := range b.machine.evaluate(k, t) {
			regs = append(regs, b.word(w))
		}
		return regs
	}
	// A phi, which its edges write; or the result of something unsupported.
	regs = b.newRegs(b.Words(v.Type()))
	b.values[v] = regs
	return regs
}

func (b *Builder) operand(i int) []Reg { return b.Value(b.Instr.Operand(i)) }

func operandsOf(in *ir.Instr) []ir.Value {
	operands := make([]ir.Value, in.NumOperands())
	for i, v := range in.Operands() {
		operands[i] = v
	}
	return operands
}

// scalars returns the registers of v's scalars, leaving out provenance.
func (b *Builder) scalars(v ir.Value) []Reg {
	regs := b.Value(v)
	if v.Type().Scalar().Kind != ir.PointerType {
		return regs
	}
	addresses := make([]Reg, len(regs)/2)
	for i := range addresses {
		addresses[i] = regs[2*i]
	}
	return addresses
}

// Elementwise emits o once for each element of up to three operands. A scalar
// operand among vectors stands for all of its elements.
func (b *Builder) Elementwise(o Op, operands ...[]Reg) []Reg {
	n := 0
	for _, regs := range operands {
		n = max(n, len(regs))
	}
	result := make([]Reg, n)
	for i := range result {
		var in [3]Reg
		for j, regs := range operands {
			in[j] = regs[min(i, len(regs)-1)]
		}
		o.a, o.b, o.c = in[0], in[1], in[2]
		result[i] = b.compute(o)
	}
	return result
}

func (b *Builder) terminator() {
	in := b.Instr
	switch {
	case in.Op == ir.Unreachable:
		b.Fail(failure.Unreachable, nil)
	case in.Op == ir.Ret:
		site := &callSite{}
		if in.NumOperands() > 0 {
			site.results = b.operand(0)
		}
		b.observe(Done, nil)
		b.emit(Op{exec: execReturn, call: site})
	case in.NumOperands() == 1:
		b.observe(Done, nil)
		b.emit(Op{exec: execJump, simd: simd.Agree, edges: []edge{b.edge(in.Operand(0))}})
	case in.Op == ir.Br:
		b.observe(Done, in.Operand(0))
		b.emit(Op{exec: execBranch, simd: simd.Agree, a: b.operand(0)[0], edges: []edge{b.edge(in.Operand(1)), b.edge(in.Operand(2))}})
	case IsWide(in.Operand(0).Type()):
		Unsupported("a switch on %s", in.Operand(0).Type())
	default:
		edges := []edge{b.edge(in.Operand(1))}
		for i := 2; i < in.NumOperands(); i += 2 {
			e := b.edge(in.Operand(i + 1))
			e.value = b.machine.evaluate(in.Operand(i).(*ir.Const), in.Operand(0).Type())[0].bits
			edges = append(edges, e)
		}
		b.observe(Done, in.Operand(0))
		b.emit(Op{exec: execSwitch, a: b.operand(0)[0], edges: edges})
	}
}

// tritonAssertion matches what Triton prints on AMD, which has no 0 at its end.
var tritonAssertion = regexp.MustCompile(`(?s)^device assertion failed: '(.*?)', in .*`)

// Fail emits an op that fails every thread that reaches it. If message is not
// nil, it points to the text that the failure is to have.
func (b *Builder) Fail(kind failure.Kind, message []Reg) {
	b.emit(Op{exec: func(w *warp, o *Op) {
		for _, lane := range w.lanes {
			f := &failure.Failure{Kind: kind}
			if message != nil {
				f.Message = tritonAssertion.ReplaceAllString(Thread{lane, w}.Text(w.reg(message[0])[lane]), "$1")
			}
			w.fail(lane, o.in, f)
		}
	}})
}

// edge returns the way to a block. Phis take their values all at once, so a
// value that another phi is about to overwrite is saved first.
func (b *Builder) edge(to ir.Value) edge {
	e := edge{block: to.(*ir.Block)}
	e.loop = b.loops[e.block]
	if e.loop != nil {
		e.back = e.loop.body[b.Instr.Block]
	}
	var moves []move
	for _, phi := range e.block.Phis() {
		from := b.Value(phi.Incoming(b.Instr.Block))
		for i, r := range b.Value(phi) {
			if r != from[i] {
				moves = append(moves, move{r, from[i]})
			}
		}
	}
	for i, mv := range moves {
		if slices.ContainsFunc(moves[:i], func(earlier move) bool { return earlier.to == mv.from }) {
			moves[i].from = b.newReg()
			e.moves = append(e.moves, move{moves[i].from, mv.from})
		}
	}
	e.moves = append(e.moves, moves...)
	return e
}
