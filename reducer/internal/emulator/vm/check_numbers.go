package vm

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// A NaN or an infinity that was made from ordinary numbers is a suspect once the
// block stores one as a result. Library code makes many that it then throws away.

// An oddity is one of the two ways for a number not to be finite.
type oddity uint8

const (
	finite oddity = iota
	infinite
	notANumber
)

func oddityOf(f *arith.Format, bits uint64) oddity {
	switch x := f.Decode(bits); {
	case x-x == 0:
		return finite
	case math.IsNaN(x):
		return notANumber
	}
	return infinite
}

// A birthKey names a thread's first number of an oddity, or with thread -1 the block's.
type birthKey struct {
	thread int
	oddity oddity
}

type floatOperand struct {
	regs   []Reg
	format *arith.Format
}

// watchNumbers makes the ops from start on, which compute the current instruction,
// look at their results. Package simd leaves them every result that is not finite.
func (b *Builder) watchNumbers(start int, result []Reg) {
	in := b.Instr
	format := arith.Formats[in.Type().Scalar().String()]
	if format == nil || !in.Op.IsBinary() && in.Op != ir.Call && in.Op != ir.FPTrunc {
		return
	}
	var operands []floatOperand
	for _, v := range in.Operands() {
		if t := v.Type(); t != nil && t.Scalar().Kind == ir.FloatType {
			operands = append(operands, floatOperand{b.Value(v), FormatOf(t)})
		}
	}
	for i := start; i < len(b.fn.code) && len(operands) > 0; i++ {
		o := &b.fn.code[i]
		exec, element := o.exec, slices.Index(result, o.d)
		if element < 0 || o.rule != anyRule {
			continue
		}
		o.exec = func(w *warp, o *Op) {
			exec(w, o)
			for _, lane := range w.lanes {
				if made := oddityOf(format, w.reg(o.d)[lane]); made != finite {
					w.noteBirth(o, lane, made, operands, element)
				}
			}
		}
	}
}

func (w *warp) noteBirth(o *Op, lane uint8, made oddity, operands []floatOperand, element int) {
	value := func(operand floatOperand) uint64 { return w.reg(operand.regs[min(element, len(operand.regs)-1)])[lane] }
	inherited := slices.ContainsFunc(operands, func(operand floatOperand) bool { return oddityOf(operand.format, value(operand)) >= made })
	c, key := w.core, birthKey{w.first + int(lane), made}
	if inherited || w.frame.undefined[o.d].Has(lane) || c.births[key] != nil {
		return
	}
	var numbers []string
	for _, operand := range operands {
		numbers = append(numbers, strconv.FormatFloat(operand.format.Decode(value(operand)), 'g', 6, 64))
	}
	f := &failure.Failure{Kind: failure.NotFinite, Doubt: failure.Infinity, Message: strings.Join(numbers, " and "), Result: w.reg(o.d)[lane]}
	if made == notANumber {
		f.Doubt = failure.NaN
	}
	if c.births == nil {
		c.births = map[birthKey]*failure.Failure{}
	}
	c.births[key] = w.located(f, lane, o.in)
	c.births[birthKey{-1, made}] = cmp.Or(c.births[birthKey{-1, made}], f)
}

var formatsByWidth = map[uint8]*arith.Format{16: arith.Half, 32: arith.Single, 64: arith.Double}

// suspectStoredNumbers runs before a store, in a block that has had a birth.
func (w *warp) suspectStoredNumbers(o *Op) {
	for _, p := range o.access.parts {
		format := cmp.Or(o.access.floats, formatsByWidth[p.bits])
		if format == nil || p.pointer {
			continue
		}
		for _, lane := range w.lanes {
			stored := oddityOf(format, w.reg(o.access.regs[p.word])[lane])
			if stored == finite || w.reg(o.a)[lane] >= SharedWindow {
				continue
			}
			birth := cmp.Or(w.core.births[birthKey{w.first + int(lane), stored}], w.core.births[birthKey{-1, stored}])
			if birth != nil && w.core.isFirstSuspicion(birth.Instr) {
				w.core.suspect(birth)
			}
		}
	}
}
