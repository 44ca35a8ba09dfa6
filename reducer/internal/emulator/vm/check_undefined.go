package vm

import (
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// Undefined bits come from undef, poison and memory that nothing wrote. They
// may be copied and computed with. They fail a thread only when they decide a
// branch or an address, or are stored as a result.

// A shadow marks the undefined bits of one lane of a register.
type shadow struct {
	bits   uint64
	source tag
}

// The tag of an undefined value has sourceTag set, and below its flags an index
// into core.sources.
const (
	sourceTag   tag = 1 << 31
	loadTag     tag = 1 << 30 // its source is a load, or a shuffle
	computedTag tag = 1 << 29 // it has been through arithmetic, so it is not padding

	literalSource = sourceTag // undef or poison in the IR
)

func (t tag) index() tag { return t % computedTag }

func (t tag) isOverflow() bool { return t&(sourceTag|loadTag) == sourceTag && t.index() != 0 }

// or returns the tag that says more: a load's before an overflow's before a literal's.
func (t tag) or(u tag) tag {
	if u/computedTag > t/computedTag || u/computedTag == t/computedTag && t.index() == 0 {
		return u
	}
	return t
}

// A source is a load that read memory which nothing had written, or an overflow.
// A shuffle from outside its mask, and Triton's division by zero, count as loads that have no object.
type source struct {
	load, overflow *ir.Instr
	object         *object // that was read, or that an overflowed pointer was derived from
	offset         uint64
}

func (c *core) sourceTag(s source) tag {
	t, ok := c.sourceTags[s]
	if !ok {
		t = sourceTag | loadTag | tag(len(c.sources))
		if s.load == nil {
			t ^= loadTag | computedTag
		}
		c.reserve(sourceBytes)
		c.sources, c.sourceTags[s] = append(c.sources, s), t
	}
	return t
}

// sourceBytes is about what a source takes in the list and the map.
const sourceBytes = 128

// isResult reports whether a store of uninitialised bits to global memory is a
// fault. It is none if they may be padding, or members of a struct that is
// copied whole, which the compiler moves as untyped integers or one by one.
func (w *warp) isResult(store *ir.Instr, p *part, c cell) bool {
	switch {
	case c.tag&loadTag == 0:
		return false
	case c.tag&computedTag != 0:
		return true
	case store.Op != ir.Store || c.undefined != arith.LowBits(p.bits) || store.Attachments.Get("tbaa.struct") != nil:
		return false
	}
	isScalar, known := w.core.scalarStores[store]
	if !known {
		if w.core.scalarStores == nil {
			w.core.scalarStores = map[*ir.Instr]bool{}
		}
		isScalar = w.core.machine.hasScalarType(store) && !storesMember(store)
		w.core.scalarStores[store] = isScalar
	}
	return isScalar
}

// hasScalarType is false for an integer that may stand for a struct.
func (m *machine) hasScalarType(store *ir.Instr) bool {
	t, f := store.Operand(0).Type(), store.Block.Func
	return t.Kind == ir.FloatType || t.Kind == ir.IntType && (store.Attachments.Get("tbaa") != nil || m.isUnoptimised(f) || t.Bits <= 32 && m.isUntyped(f))
}

// isUnoptimised reports whether a function still copies structs only by memcpy.
func (m *machine) isUnoptimised(f *ir.Func) bool {
	return m.launch.Module.Expand(f.Attrs).Has("optnone")
}

// isUntyped reports whether no access of a function has a type tag, as in code from PTX.
func (m *machine) isUntyped(f *ir.Func) bool {
	for in := range f.Instrs() {
		if in.Attachments.Get("tbaa") != nil {
			return false
		}
	}
	return !m.triton
}

// A shadowRule says how an op's undefined bits follow from those of its operands.
type shadowRule uint8

const (
	ownRule    shadowRule = iota // the op sees to its shadows itself
	anyRule                      // one undefined bit spoils the result
	carryRule                    // it spoils the bits above it
	andRule                      // a defined 0 hides it
	orRule                       // a defined 1 hides it
	xorRule                      // it stays where it is
	shiftRule                    // it moves
	extendRule                   // it spreads if it is the sign
	equalRule                    // a defined bit that differs decides
	selectRule
	freezeRule
)

func (f *frame) shadow(r Reg, lane uint8) shadow {
	if !f.undefined[r].Has(lane) {
		return shadow{}
	}
	return f.shadows[r][lane]
}

func (f *frame) setShadow(r Reg, lane uint8, s shadow) {
	if s.bits == 0 {
		f.undefined[r] &^= 1 << lane
		return
	}
	if f.shadows == nil {
		f.shadows = make([][]shadow, len(f.undefined))
	}
	if f.shadows[r] == nil {
		f.shadows[r] = make([]shadow, f.width)
	}
	f.undefined[r] |= 1 << lane
	f.shadows[r][lane] = s
}

// propagate sets the shadow of o's result. It runs before o, and only if some
// active lane of o's registers is not wholly defined.
func (w *warp) propagate(o *Op) {
	f, values := w.frame, [2][]uint64{w.reg(o.a), w.reg(o.b)}
	for _, lane := range w.lanes {
		a, b, c := f.shadow(o.a, lane), f.shadow(o.b, lane), f.shadow(o.c, lane)
		f.setShadow(o.d, lane, o.shadow(values[0][lane], values[1][lane], a, b, c))
	}
}

func (o *Op) shadow(x, y uint64, a, b, c shadow) shadow {
	either := a.bits | b.bits
	copied := a.source.or(b.source).or(c.source)
	spoiled := shadow{^uint64(0), copied | computedTag}
	switch o.rule {
	case anyRule:
		if either|c.bits != 0 {
			return o.narrow(spoiled)
		}
	case carryRule:
		return shadow{(either | -either) & o.imm, spoiled.source}
	case andRule:
		return shadow{either & (a.bits | x) & (b.bits | y) & o.imm, copied}
	case orRule:
		return shadow{either & (a.bits | ^x) & (b.bits | ^y) & o.imm, copied}
	case xorRule:
		return shadow{either & o.imm, copied}
	case shiftRule:
		if b.bits != 0 {
			return o.narrow(spoiled)
		}
		if y%8 != 0 { // members of a struct move by whole bytes, so this is a product or a quotient
			copied |= computedTag
		}
		return shadow{o.fn(a.bits&o.imm, y, 0) & o.imm, copied}
	case extendRule:
		return shadow{uint64(arith.SignExtend(a.bits, o.bits)) & o.imm, copied}
	case equalRule:
		if either != 0 && (x^y)&^either == 0 {
			return shadow{1, spoiled.source}
		}
	case selectRule:
		switch {
		case a.bits != 0:
			return o.narrow(shadow{spoiled.bits, a.source | computedTag})
		case x != 0:
			return b
		}
		return c
	}
	return shadow{}
}

// narrow cuts a shadow to the width of the instruction's result, since the
// bits above it are defined zeros.
func (o *Op) narrow(s shadow) shadow {
	if t := o.in.Type().Scalar(); t.Bits > 0 && t.Bits < 64 {
		s.bits &= arith.LowBits(uint8(t.Bits))
	}
	return s
}

// requireDefined fails a lane in which r is not wholly defined.
func (w *warp) requireDefined(lane uint8, o *Op, r Reg) bool {
	if !w.frame.undefined[r].Has(lane) {
		return true
	}
	t := w.frame.shadow(r, lane).source
	if t.isOverflow() {
		w.usePoison(lane, o, t)
		return true
	}
	w.failUndefined(lane, o, t)
	return false
}

// failUndefined blames the load that read an undefined value, if one did.
func (w *warp) failUndefined(lane uint8, o *Op, t tag) {
	if w.failed.Has(lane) {
		return
	}
	f := w.located(&failure.Failure{Kind: failure.Uninitialized}, lane, o.in)
	if s := w.core.sources[t.index()]; s.load != nil {
		f.Nearby = false
		if s.load.Op.IsBinary() {
			f.Kind = failure.DivisionByZero
		}
		f.Locate(s.load, w.callersIfIn(s.load.Block.Func))
		if s.object != nil {
			f.Access = failure.Read
			s.object.describe(f, s.object.base+s.offset)
		}
	}
	w.stop(lane, o.in, f)
}
