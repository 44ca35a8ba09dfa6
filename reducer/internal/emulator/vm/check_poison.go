package vm

import (
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// A signed overflow or an oversized shift gives poison. Hardware goes on with
// the wrapped value, and so does the thread, with a shadow that names the
// instruction. If that ends in a bad access, the overflow is its cause. Any
// other use is reported only if the launch has no other failure.

// withPoison makes an integer op check what its instruction promises.
func withPoison(o Op, in *ir.Instr) Op {
	noWrap := in.Flags.Has("nsw")
	switch in.Op {
	case ir.Add, ir.Sub, ir.Mul:
		if noWrap {
			o.checked = true
			o.exec, o.fn = checkedExecs[in.Op], arith.Overflows(Operations[in.Op], true, o.bits)
		}
	case ir.SDiv, ir.SRem:
		if n, isConst := ir.ConstIndex(in.Operand(1)); !isConst || n&o.imm == o.imm {
			o.exec = execCheckedDivide
		}
	case ir.Shl, ir.LShr, ir.AShr:
		if in.Op == ir.Shl && noWrap {
			o.exec, o.checked = execCheckedShl, true
		} else if n, isConst := ir.ConstIndex(in.Operand(1)); !isConst || n >= uint64(o.bits) {
			shift := o.exec
			o.exec = func(w *warp, o *Op) {
				shift(w, o)
				w.poisonWhere(o, func(_, n, _ uint64) uint64 { return arith.Bit(n >= uint64(o.bits)) })
			}
		}
	}
	return o
}

// vectorIndex returns an index that is poison if it lies outside its vector. That
// is what the optimiser makes of an overrun of a small local array.
func (b *Builder) vectorIndex(index ir.Value, length int) Reg {
	if _, isConst := ir.ConstIndex(index); isConst {
		return 0
	}
	return b.compute(Op{rule: xorRule, a: b.Value(index)[0], imm: arith.LowBits(b.BitsOf(index)), exec: func(w *warp, o *Op) {
		execCopy(w, o)
		w.poisonWhere(o, func(i, _, _ uint64) uint64 { return arith.Bit(i >= uint64(length)) })
	}})
}

// Operations has the opcodes that can overflow.
var Operations = map[ir.Opcode]arith.Operation{ir.Add: arith.Add, ir.Sub: arith.Sub, ir.Mul: arith.Mul}

var checkedExecs = map[ir.Opcode]func(*warp, *Op){ir.Add: execCheckedAdd, ir.Sub: execCheckedSub, ir.Mul: execCheckedMul}

func execCheckedAdd(w *warp, o *Op) {
	d, a, b := w.operands(o)
	var wrapped uint64
	mask := o.imm
	for _, l := range w.lanes {
		sum := a[l] + b[l]
		wrapped |= (a[l] ^ sum) & (b[l] ^ sum)
		d[l] = sum & mask
	}
	if wrapped>>(o.bits-1)&1 != 0 {
		w.poisonWhere(o, o.fn)
	}
}

func execCheckedSub(w *warp, o *Op) {
	d, a, b := w.operands(o)
	var wrapped uint64
	mask := o.imm
	for _, l := range w.lanes {
		difference := a[l] - b[l]
		wrapped |= (a[l] ^ b[l]) & (a[l] ^ difference)
		d[l] = difference & mask
	}
	if wrapped>>(o.bits-1)&1 != 0 {
		w.poisonWhere(o, o.fn)
	}
}

func execCheckedMul(w *warp, o *Op) {
	d, a, b := w.operands(o)
	var products, factors uint64
	mask := o.imm
	for _, l := range w.lanes {
		product := a[l] * b[l]
		products, factors = products|product, factors|a[l]|b[l]
		d[l] = product & mask
	}
	if (products|factors)>>(o.bits-1)|factors>>32 != 0 { // not all small and positive
		w.poisonWhere(o, o.fn)
	}
}

func execCheckedShl(w *warp, o *Op) {
	d, a, b := w.operands(o)
	var shifted, counts uint64
	mask := o.imm
	for _, l := range w.lanes {
		shifted, counts = shifted|a[l], counts|b[l]
		d[l] = a[l] << b[l] & mask
	}
	if width := uint64(o.bits); counts >= width || shifted>>(width-1-counts) != 0 {
		w.poisonWhere(o, func(x, n, _ uint64) uint64 {
			return arith.Bit(n >= width || arith.SignExtend(x<<n, o.bits)>>n != arith.SignExtend(x, o.bits))
		})
	}
}

// execCheckedDivide poisons the division of the least integer by -1.
func execCheckedDivide(w *warp, o *Op) {
	execDivide(w, o)
	w.poisonWhere(o, func(x, y, _ uint64) uint64 { return arith.Bit(y == o.imm && x == 1<<(o.bits-1)) })
}

// poisonWhere poisons the result in the lanes for whose operands broken holds.
func (w *warp) poisonWhere(o *Op, broken arith.Func) {
	a, b := w.reg(o.a), w.reg(o.b)
	var t tag
	for _, l := range w.lanes {
		if broken(a[l], b[l], 0) != 0 && !w.frame.undefined[o.d].Has(l) {
			if t == 0 {
				t = w.core.sourceTag(source{overflow: o.in})
			}
			w.frame.setShadow(o.d, l, shadow{o.imm, t})
		}
	}
}

// causeOf returns the overflow that a lane's shadow comes from, or nil.
func (w *warp) causeOf(lane uint8, t tag) *failure.Failure {
	if !t.isOverflow() {
		return nil
	}
	in := w.core.sources[t.index()].overflow
	cause := &failure.Failure{Kind: failure.Overflow, Message: in.Mnemonic()}
	w.place(cause, lane)
	cause.Locate(in, w.callersIfIn(in.Block.Func))
	return cause
}

// usePoison notes that an overflowed value decides something, or is a result.
func (w *warp) usePoison(lane uint8, o *Op, t tag) {
	if w.core.firstPoison == nil && w.core.isFirstSuspicion(o.in) {
		f := w.located(&failure.Failure{Kind: failure.Poison, Doubt: failure.Wraps, Cause: w.causeOf(lane, t)}, lane, o.in)
		if w.core.machine.opts.Suspects && !w.core.machine.launch.Strict {
			w.core.listSuspect(f)
		} else if !w.core.machine.isIgnored(f) {
			w.core.firstPoison = f
		}
	}
	if w.core.firstPoison != nil && o.in == w.core.firstPoison.Instr && w.core.machine.opts.Census {
		if w.core.poisonUsers == nil {
			w.core.poisonUsers = map[int]bool{}
		}
		w.core.poisonUsers[w.first+int(lane)] = true
	}
}
