package cut

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/candidate"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
)

// planPromotion moves stack slots into registers, a function at a time.
func planPromotion(best *candidate.Candidate) plan {
	k := know(best)
	var edits []edit
	seen := map[*ir.Func]bool{}
	for _, in := range k.instrs {
		if f := in.Block.Func; in.Op == ir.Alloca && !seen[f] {
			seen[f] = true
			edits = append(edits, func(e *editor) { e.promote(e.Launch.Module.Func(f.Name)) })
		}
	}
	return combine(k, edits)
}

// slotsToKeep returns the stack slots that are part of the failure, or that
// were read before they were written, which a register could say only with undef.
func (k *knowledge) slotsToKeep() map[ir.Origin]bool {
	keep := map[ir.Origin]bool{k.faulty.Origin: true}
	for id, e := range k.trace.Events() {
		if e.Instr.Op != ir.Load {
			continue
		}
		for _, writer := range k.trace.Deps(id)[1:] {
			if writer != trace.None && k.trace.Event(writer).Instr.Op == ir.Alloca {
				keep[k.trace.Event(writer).Instr.Origin] = true
			}
		}
	}
	return keep
}

// promote replaces each stack slot that is only loaded and stored, whole or
// field by field, with the values themselves.
func (e *editor) promote(f *ir.Func) {
	if hasOpaqueControlFlow(f) {
		return
	}
	f.RemoveUnreachable()
	layout := e.Launch.Module.Layout()
	var dead []*ir.Instr
	for _, alloca := range slices.Clone(f.Blocks[0].Instrs) {
		if alloca.Op != ir.Alloca || alloca.NumOperands() > 0 || e.keptSlots()[alloca.Origin] {
			continue
		}
		slot := &stackSlot{layout: layout, size: layout.Size(alloca.Elem), sites: e.sites}
		if !slot.collect(alloca, 0) {
			continue
		}
		for _, field := range slot.fields {
			if field.size == slot.size {
				field.name = alloca.Name
			}
			field.rewrite()
		}
		dead = append(dead, slot.instrs...)
	}
	ir.Erase(dead...)
	removeTrivialPhis(f)
}

type stackSlot struct {
	layout *ir.Layout
	size   uint64
	sites  map[ir.Origin]bool
	fields []*field
	instrs []*ir.Instr // all that go with the slot
}

// A field is a part of a slot that is always accessed as one type.
type field struct {
	offset, size uint64
	typ          *ir.Type
	name         string
	accesses     map[*ir.Instr]bool
	loads        []*ir.Instr
	phis         map[*ir.Block]*ir.Instr
}

// collect gathers the uses of a pointer into the slot, and reports whether all are simple.
func (s *stackSlot) collect(pointer *ir.Instr, offset uint64) bool {
	s.instrs = append(s.instrs, pointer)
	for _, user := range pointer.Users() {
		ok := false
		switch {
		case s.sites[user.Origin], user.Flags.Has("volatile"), user.Flags.Has("atomic"):
		case user.Op == ir.AddrSpaceCast, user.Op == ir.BitCast:
			ok = s.collect(user, offset)
		case user.Op == ir.GetElementPtr:
			more, isConst := constantOffset(s.layout, user)
			ok = isConst && s.collect(user, offset+more)
		case user.Op == ir.Load:
			ok = s.addAccess(user, offset, user.Type())
		case user.Op == ir.Store && user.Operand(0) != ir.Value(pointer):
			ok = s.addAccess(user, offset, user.Operand(0).Type())
		case strings.HasPrefix(user.Callee(), "llvm.lifetime."):
			ok, s.instrs = true, append(s.instrs, user)
		}
		if !ok {
			return false
		}
	}
	return true
}

func constantOffset(layout *ir.Layout, gep *ir.Instr) (offset uint64, isConst bool) {
	t := gep.Elem
	for i := 1; i < gep.NumOperands(); i++ {
		index, ok := ir.ConstIndex(gep.Operand(i))
		switch {
		case !ok || index >= 1<<31 || gep.Type().Kind != ir.PointerType:
			return 0, false
		case i == 1:
			offset = index * layout.Size(t)
		case t.Member(index) == nil:
			return 0, false
		default:
			offset, t = offset+layout.Offset(t, index), t.Member(index)
		}
	}
	return offset, true
}

func (s *stackSlot) addAccess(in *ir.Instr, offset uint64, t *ir.Type) bool {
	size := s.layout.StoreSize(t)
	if offset > s.size || size > s.size-offset {
		return false
	}
	i := slices.IndexFunc(s.fields, func(f *field) bool { return f.offset < offset+size && offset < f.offset+f.size })
	if i < 0 {
		i, s.fields = len(s.fields), append(s.fields, &field{offset: offset, size: size, typ: t, accesses: map[*ir.Instr]bool{}})
	}
	f := s.fields[i]
	f.accesses[in], s.instrs = true, append(s.instrs, in)
	if in.Op == ir.Load {
		f.loads = append(f.loads, in)
	}
	_, fits := conversion(t, f.typ)
	return f.offset == offset && f.size == size && (sameType(f.typ, t) || fits)
}

// sameType also tells i8* from i32*, as LLVM 15 does.
func sameType(a, b *ir.Type) bool { return a.Equal(b) && a.String() == b.String() }

// conversion returns the cast that has the effect of storing one type and loading another of its size.
func conversion(from, to *ir.Type) (ir.Opcode, bool) {
	isNumber := func(t *ir.Type) bool {
		return t.Scalar().Kind == ir.FloatType || t.Scalar().Kind == ir.IntType && t.Scalar().Bits%8 == 0
	}
	isGlobal := func(t *ir.Type) bool { return t.Kind == ir.PointerType && gpu.IsGlobal(t.AddrSpace) }
	if from.Kind == ir.PointerType && from.Equal(to) { // typed pointers
		return ir.BitCast, true
	}
	if isGlobal(from) && isGlobal(to) {
		return ir.AddrSpaceCast, true
	}
	return ir.BitCast, isNumber(from) && isNumber(to)
}

// convert returns v as another type, with a cast in front of an instruction if need be.
func convert(v ir.Value, to *ir.Type, before *ir.Instr) ir.Value {
	if sameType(v.Type(), to) {
		return v
	}
	if earlier, ok := v.(*ir.Instr); ok && (earlier.Op == ir.BitCast || earlier.Op == ir.AddrSpaceCast) && sameType(earlier.Operand(0).Type(), to) {
		return earlier.Operand(0)
	}
	op, _ := conversion(v.Type(), to)
	return insertBefore(before, ir.NewCast(op, v, to))
}

// rewrite gives each load's users the value last stored, after Braun and others,
// "Simple and efficient construction of static single assignment form".
func (f *field) rewrite() {
	f.phis = map[*ir.Block]*ir.Instr{}
	for _, load := range f.loads {
		ir.ReplaceUses(load, convert(f.valueAfter(load.Block, load.Index()), load.Type(), load))
	}
}

// valueAfter returns the field's value after the first n instructions of a block.
func (f *field) valueAfter(b *ir.Block, n int) ir.Value {
	for _, in := range slices.Backward(b.Instrs[:n]) {
		if in.Op == ir.Store && f.accesses[in] {
			f.nameAfter(in.Operand(0))
			return convert(in.Operand(0), f.typ, in)
		}
	}
	if b == b.Func.Blocks[0] {
		return ir.Zero(f.typ)
	}
	phi := f.phis[b]
	if phi == nil {
		phi = ir.NewPhi(f.typ)
		phi.Name, f.phis[b] = f.name, phi
		b.Insert(0, phi)
		for _, pred := range b.Preds() {
			phi.AddIncoming(f.valueAfter(pred, len(pred.Instrs)), pred)
		}
	}
	return phi
}

// nameAfter gives an unnamed value the name of the variable that holds it.
func (f *field) nameAfter(v ir.Value) {
	switch v := v.(type) {
	case *ir.Instr:
		if v.Name = cmp.Or(v.Name, f.name); v.Op == ir.AddrSpaceCast {
			f.nameAfter(v.Operand(0))
		}
	case *ir.Param:
		v.Name = cmp.Or(v.Name, f.name)
	}
}
