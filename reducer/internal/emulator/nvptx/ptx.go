package nvptx

import (
	"slices"
	"strconv"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/vm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ptx"
)

// An assembler compiles one piece of inline PTX. It takes straight-line code
// only, so each PTX register can simply name its latest value.
type assembler struct {
	*vm.Builder
	*ptx.Instruction                           // being compiled
	unread           ptx.Modifiers             // of that instruction
	scopes           []map[string]*vm.AsmValue // the innermost last
	condition        vm.Reg                    // of a guarded statement, or 0
	carry            vm.Reg                    // 0 until an instruction sets it
}

func assemble(b *vm.Builder, text string, operands []vm.AsmValue) {
	p := &assembler{Builder: b, scopes: []map[string]*vm.AsmValue{{}}}
	for i := range operands {
		p.scopes[0]["$"+strconv.Itoa(i)] = &operands[i]
	}
	body, err := ptx.ParseInline(text)
	if err != nil {
		vm.Unsupported("the inline PTX %.80q (%v)", text, err)
	}
	p.block(body)
}

func (p *assembler) block(body ptx.Block) {
	for i, statement := range body {
		switch s := statement.(type) {
		case *ptx.Label:
			if test, rest := isWaitLoop(body[i:]); test != nil {
				p.Until(func() vm.Reg {
					p.block(ptx.Block{test})
					return p.source(0, pred)
				})
				p.block(rest)
				return
			}
		case ptx.Block:
			p.scopes = append(p.scopes, map[string]*vm.AsmValue{})
			p.block(s)
			p.scopes = p.scopes[:len(p.scopes)-1]
		case *ptx.Variable:
			p.declare(s)
		case *ptx.Instruction:
			p.Instruction, p.unread, p.condition = s, slices.Clone(s.Modifiers), 0
			if s.Guard != nil {
				p.condition = p.read(*s.Guard, pred)
			}
			p.statement()
			if len(p.unread) > 0 {
				p.refuse()
			}
		}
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
	switch p.Opcode {
	case "mov":
		p.move()
	case "cvt":
		p.convert()
	case "setp", "set":
		p.comparison()
	case "selp":
		t := p.takeType()
		p.result(p.Pick(p.source(3, pred), p.source(1, t), p.source(2, t)))
	case "slct":
		t, test := p.takeType(), p.takeType()
		mode := p.takeMode()
		isNegative := func(x, _, _ uint64) uint64 {
			if f := test.Format; f != nil {
				return arith.Bit(!(f.Decode(mode.Operand(f, x)) >= 0))
			}
			return x >> 31
		}
		p.result(p.Pick(p.Apply(vm.ScalarOp(1, isNegative), p.source(3, test)), p.source(2, t), p.source(1, t)))
	case "testp":
		p.testClass()
	case "ld", "ldu", "st", "atom", "red", "cvta", "membar", "fence":
		p.memoryStatement()
	case "shfl", "vote", "match", "redux", "activemask", "elect", "bar", "barrier":
		if p.condition != 0 {
			p.refuse()
		}
		p.collective()
	case "mma", "wmma", "wgmma", "ldmatrix", "stmatrix", "movmatrix":
		p.matrixStatement()
	case "cp":
		p.copyStatement()
	case "mapa":
		p.mapToBlock()
	case "mbarrier":
		p.mbarrierStatement()
	case "tensormap":
		p.tensorMapStatement()
	case "createpolicy":
		p.unread = nil
		p.result(p.Constant(0))
	case "tex":
		p.fetch()
	case "suld", "sust":
		p.surfaceStatement()
	case "exit":
		p.guarded(func() { p.Exit() })
	case "trap":
		p.guarded(func() { p.Fail(failure.Trap, nil) })
	case "nanosleep", "prefetch", "prefetchu", "pmevent", "applypriority", "discard", "setmaxnreg", "griddepcontrol":
		p.unread = nil
	default:
		if t := p.takeType(); t.Format != nil {
			p.floatStatement(t)
		} else if t.count > 1 || slices.Contains(p.unread, "relu") {
			p.packedIntegers(t)
		} else {
			p.result(p.integerStatement(t.Number))
		}
	}
}

// move also packs a vector into one register, and unpacks it.
func (p *assembler) move() {
	t := p.takeType()
	to, from := p.operand(0).Members(), p.operand(1).Members()
	if v := p.lookUp(from[0]); v != nil && v.Pointer != nil && len(to) == 1 && len(from) == 1 {
		p.write(to[0], *v)
		return
	}
	if int(t.width())%len(to) != 0 || int(t.width())%len(from) != 0 {
		p.refuse()
	}
	piece := t
	if len(from) > 1 {
		piece = unsigned(t.width() / uint8(len(from)))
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
	fn := p.takeMode().Instruction(p.Opcode, t.Format)
	operands := p.sources(t)
	if fn == nil || len(operands) == 3 && p.Opcode != "fma" && p.Opcode != "mad" {
		p.refuse()
	}
	if p.Opcode == "copysign" { // PTX gives the sign first
		slices.Reverse(operands)
	}
	result := p.packed(vm.ScalarOp(t.Bits, fn), t, t.Bits, operands)
	p.NoteFormat(t.Format, result)
	p.result(result)
}

func (p *assembler) convert() {
	if len(p.Instruction.Modifiers) > 0 && p.convertNarrow() {
		return
	}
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
	p.NoteFormat(to.Format, results...)
	p.result(p.filled(p.Repack(results, to.Bits, to.width())[0], to))
}

// filled extends a signed result, whose register may be wider than its type.
func (p *assembler) filled(r vm.Reg, t ptxType) vm.Reg {
	if t.Signed {
		return p.SignExtended(r, t.Bits, 64)
	}
	return r
}

// comparison compiles setp, and set, whose true is 1.0 or all ones.
func (p *assembler) comparison() {
	to := pred
	if p.Opcode == "set" {
		to = p.takeType()
	}
	t, named := p.takeNamedType()
	predicate, known := p.unread.TakeComparison(named)
	if !known {
		p.refuse()
	}
	operands := []vm.Reg{p.source(1, t), p.source(2, t)}
	var holds vm.Reg // a bit for each number
	if f := t.Format; f != nil {
		if mode := p.takeMode(); mode != (arith.Mode{}) {
			flush := vm.ScalarOp(f.Bits, func(x, _, _ uint64) uint64 { return mode.Operand(f, x) })
			operands = []vm.Reg{p.packed(flush, t, t.Bits, operands[:1]), p.packed(flush, t, t.Bits, operands[1:])}
		}
		holds = p.packed(vm.CompareFloats(predicate, f), t, 1, operands)
	} else {
		holds = p.Compare(predicate, t.Bits, operands[0], operands[1])
	}
	answers := p.Repack([]vm.Reg{holds}, t.count, 1)
	if p.Opcode == "setp" && t.count == 1 {
		answers = append(answers, p.Bitwise(ir.Xor, holds, p.Constant(1)))
	}
	if combine := p.take("and", "or", "xor"); combine != "" {
		for i, answer := range answers {
			answers[i] = p.Bitwise(ptxBitwise[combine], answer, p.source(3, pred))
		}
	}
	if p.Opcode == "setp" {
		p.result(answers...)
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

// testClass compiles testp, for which a zero is normal.
func (p *assembler) testClass() {
	const subnormal, zero = 0x90, 0x60 // as in llvm.is.fpclass
	classes := map[string]uint64{
		"finite": arith.AnyFinite, "infinite": arith.AnyInfinity, "number": arith.AnyFinite | arith.AnyInfinity,
		"notanumber": arith.AnyNaN, "normal": arith.AnyNormal | zero, "subnormal": subnormal,
	}
	wanted, t := classes[p.unread.TakeIf(func(m string) bool { return classes[m] != 0 })], p.takeType()
	if wanted == 0 || t.Format == nil {
		p.refuse()
	}
	p.result(p.Apply(vm.ScalarOp(1, func(x, _, _ uint64) uint64 { return arith.Bit(t.Format.Class(x)&wanted != 0) }), p.source(1, t)))
}
