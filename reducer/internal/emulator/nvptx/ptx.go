package nvptx

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/vm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// An assembler compiles one piece of inline PTX. It takes straight-line code
// only, so each PTX register can simply name its latest value.
type assembler struct {
	*vm.Builder
	*ptxStatement                           // being compiled
	scopes        []map[string]*vm.AsmValue // the innermost last
	condition     vm.Reg                    // of a guarded statement, or 0
	carry         vm.Reg                    // 0 until an instruction sets it
}

func assemble(b *vm.Builder, text string, operands []vm.AsmValue) {
	p := &assembler{Builder: b, scopes: []map[string]*vm.AsmValue{{}}}
	for i := range operands {
		p.scopes[0]["$"+strconv.Itoa(i)] = &operands[i]
	}
	for _, s := range parsePTX(text) {
		p.ptxStatement, p.condition = &s, 0
		switch s.opcode {
		case "{":
			p.scopes = append(p.scopes, map[string]*vm.AsmValue{})
		case "}":
			p.scopes = p.scopes[:max(len(p.scopes)-1, 1)]
		case ".reg":
			p.declare()
		default:
			if s.guard != "" {
				p.condition = p.read(s.guard, ptxTypes["pred"])
			}
			p.statement()
			if len(s.modifiers) > 0 {
				s.refuse()
			}
		}
	}
}

// declare takes names such as a, or r<4> for r0 to r3.
func (p *assembler) declare() {
	for _, declared := range p.operands {
		names := []string{declared}
		if stem, count, isRange := strings.Cut(strings.TrimSuffix(declared, ">"), "<"); isRange {
			n, _ := strconv.ParseUint(count, 10, 8)
			for i := range int(n) {
				names = append(names, stem+strconv.Itoa(i))
			}
		}
		for _, name := range names {
			p.scopes[len(p.scopes)-1][name] = &vm.AsmValue{Bits: p.Undefined()}
		}
	}
}

func (p *assembler) lookUp(name string) *vm.AsmValue {
	for _, scope := range slices.Backward(p.scopes) {
		if v := scope[name]; v != nil {
			return v
		}
	}
	return nil
}

// read returns the value of a register, a special register or an immediate.
func (p *assembler) read(name string, t ptxType) vm.Reg {
	if predicate, negated := strings.CutPrefix(name, "!"); negated {
		return p.Bitwise(ir.Xor, p.read(predicate, t), p.Constant(1))
	}
	if v := p.lookUp(name); v != nil {
		return p.BitField(v.Bits, 0, t.width())
	}
	if name == "WARP_SZ" {
		return p.Constant(warpSize)
	}
	if special, ok := strings.CutPrefix(name, "%"); ok {
		if lowering := specialRegisters[strings.Replace(special, "lanemask_", "lanemask.", 1)]; lowering != nil {
			return p.BitField(lowering(p.Builder)[0], 0, t.width())
		}
	}
	bits, ok := ptxLiteral(name, t)
	if !ok {
		p.refuse()
	}
	return p.Constant(bits & arith.LowBits(t.width()))
}

// source reads operand i.
func (p *assembler) source(i int, t ptxType) vm.Reg { return p.read(p.operand(i), t) }

// sources reads every operand after the destination.
func (p *assembler) sources(t ptxType) []vm.Reg {
	regs := []vm.Reg{p.source(1, t)}
	for i := 2; i < len(p.operands); i++ {
		regs = append(regs, p.source(i, t))
	}
	return regs
}

func (p *assembler) write(name string, value vm.AsmValue) {
	v := p.lookUp(name)
	switch {
	case name == "_":
	case v == nil:
		p.refuse()
	case p.condition != 0:
		*v = vm.AsmValue{Bits: p.Pick(p.condition, value.Bits, v.Bits)}
	default:
		*v = value
	}
}

// result writes the destination, and after a bar the predicate that some
// instructions also give.
func (p *assembler) result(values ...vm.Reg) {
	names := strings.Split(p.operand(0), "|")
	if len(names) > len(values) {
		p.refuse()
	}
	for i, name := range names {
		p.write(name, vm.AsmValue{Bits: values[i]})
	}
}

// guarded emits ops that have effects, in the lanes that pass the statement's guard.
func (p *assembler) guarded(emit func()) {
	if p.condition == 0 {
		emit()
	} else {
		p.OnlyWhere(p.condition, emit)
	}
}

func (p *assembler) statement() {
	switch p.opcode {
	case "mov":
		p.move()
	case "cvt":
		p.convert()
	case "setp", "set":
		p.comparison()
	case "selp":
		t := p.takeType()
		p.result(p.Pick(p.source(3, ptxTypes["pred"]), p.source(1, t), p.source(2, t)))
	case "ld", "ldu", "st", "atom", "red", "cvta", "membar", "fence":
		p.memoryStatement()
	case "shfl", "vote", "match", "redux", "activemask", "bar", "barrier":
		if p.condition != 0 {
			p.refuse()
		}
		p.collective()
	case "trap":
		p.guarded(func() { p.Fail(failure.Trap, nil) })
	case "nanosleep", "prefetch", "prefetchu", "pmevent", ".pragma":
		p.modifiers = nil
	default:
		if t := p.takeType(); t.Format != nil {
			p.floatStatement(t)
		} else {
			p.result(p.integerStatement(t.Number))
		}
	}
}

// move also packs a vector into one register, and unpacks it.
func (p *assembler) move() {
	t := p.takeType()
	to, from := ptxElements(p.operand(0)), ptxElements(p.operand(1))
	if v := p.lookUp(from[0]); v != nil && v.Pointer != nil && len(to) == 1 && len(from) == 1 {
		p.write(to[0], *v)
		return
	}
	if int(t.width())%len(to) != 0 || int(t.width())%len(from) != 0 {
		p.refuse()
	}
	piece := t
	if len(from) > 1 {
		piece = ptxType{arith.Number{Bits: t.width() / uint8(len(from))}, 1}
	}
	var pieces []vm.Reg
	for _, name := range from {
		pieces = append(pieces, p.read(name, piece))
	}
	for i, r := range p.Repack(pieces, piece.width(), t.width()/uint8(len(to))) {
		p.write(to[i], vm.AsmValue{Bits: r})
	}
}

// packed applies o to each of the numbers in its operands, and packs the results.
func (p *assembler) packed(o vm.Op, t ptxType, resultBits uint8, operands []vm.Reg) vm.Reg {
	if len(operands) > 3 {
		p.refuse()
	}
	if t.count == 1 {
		return p.Apply(o, operands...)
	}
	var halves [][]vm.Reg
	for _, r := range operands {
		halves = append(halves, p.Repack([]vm.Reg{r}, t.width(), t.Bits))
	}
	return p.Repack(p.Elementwise(o, halves...), resultBits, resultBits*t.count)[0]
}

func (p *assembler) floatStatement(t ptxType) {
	fn := p.takeMode().Instruction(p.opcode, t.Format)
	operands := p.sources(t)
	if fn == nil || len(operands) == 3 && p.opcode != "fma" && p.opcode != "mad" {
		p.refuse()
	}
	if p.opcode == "copysign" { // PTX gives the sign first
		slices.Reverse(operands)
	}
	p.result(p.packed(vm.ScalarOp(t.Bits, fn), t, t.Bits, operands))
}

func (p *assembler) convert() {
	integral := p.take("rni", "rzi", "rmi", "rpi")
	mode, to, from := p.takeMode(), p.takeType(), p.takeType()
	operands := p.sources(from)
	if len(operands) != int(to.count) || from.count != 1 {
		p.refuse()
	}
	if integral != "" {
		mode.Rounding = arith.Roundings[integral[:2]]
	}
	if f := from.Format; integral != "" && f != nil && to.Format != nil {
		operands = p.Elementwise(vm.ScalarOp(f.Bits, func(x, _, _ uint64) uint64 { return f.Encode(mode.ToIntegral(f.Decode(mode.Operand(f, x)))) }), operands)
	}
	slices.Reverse(operands) // the first goes into the upper half
	results := p.Elementwise(vm.ConversionOp(to.Number, from.Number, mode), operands)
	p.result(p.filled(p.Repack(results, to.Bits, to.width())[0], to))
}

// filled extends a signed result, whose register may be wider than its type.
func (p *assembler) filled(r vm.Reg, t ptxType) vm.Reg {
	if t.Signed {
		return p.SignExtended(r, t.Bits, 64)
	}
	return r
}

var ptxFloatPredicates = map[string]string{
	"eq": "oeq", "ne": "one", "lt": "olt", "le": "ole", "gt": "ogt", "ge": "oge", "num": "ord",
	"equ": "ueq", "neu": "une", "ltu": "ult", "leu": "ule", "gtu": "ugt", "geu": "uge", "nan": "uno",
}

var ptxUnsignedPredicates = map[string]string{
	"eq": "eq", "ne": "ne", "lt": "ult", "le": "ule", "gt": "ugt", "ge": "uge", "lo": "ult", "ls": "ule", "hi": "ugt", "hs": "uge",
}

// comparison compiles setp, and set, whose true is 1.0 or all ones.
func (p *assembler) comparison() {
	name := p.takeIf(func(m string) bool { return ptxFloatPredicates[m] != "" || ptxUnsignedPredicates[m] != "" })
	to := ptxTypes["pred"]
	if p.opcode == "set" {
		to = p.takeType()
	}
	t := p.takeType()
	operands := p.sources(t)
	var holds vm.Reg // a bit for each number
	switch predicate := ptxUnsignedPredicates[name]; {
	case len(operands) != 2:
		p.refuse()
	case t.Format != nil && ptxFloatPredicates[name] != "":
		holds = p.packed(vm.CompareFloats(ptxFloatPredicates[name], t.Format), t, 1, operands)
	case t.Format != nil || predicate == "":
		p.refuse()
	case t.Signed:
		holds = p.Compare(strings.Replace(predicate, "u", "s", 1), t.Bits, operands[0], operands[1])
	default:
		holds = p.Compare(predicate, t.Bits, operands[0], operands[1])
	}
	answers := p.Repack([]vm.Reg{holds}, t.count, 1)
	if p.opcode == "setp" {
		p.result(append(answers, p.Bitwise(ir.Xor, holds, p.Constant(1)))...)
		return
	}
	width := to.width() / t.count
	yes := arith.LowBits(width)
	if to.Format != nil {
		yes = to.Format.Encode(1)
	}
	for i, answer := range answers {
		answers[i] = p.Pick(answer, p.Constant(yes), p.Constant(0))
	}
	p.result(p.Repack(answers, width, to.width())[0])
}
