package ir

import (
	"slices"
	"strings"
)

// Promote replaces each stack slot that is only loaded and stored, whole or
// field by field, with the values themselves, as LLVM's mem2reg does. A slot
// stays if keep, which may be nil, accepts its alloca or any instruction that
// uses it. A load that no store reaches gives zero, and unreachable blocks go.
//
// Phis are made only where different values meet and are then used. They, and
// stored values without a name, are named after their slot.
func Promote(f *Func, layout *Layout, keep func(*Instr) bool) {
	if f.HasOpaqueControlFlow() {
		return
	}
	if keep == nil {
		keep = func(*Instr) bool { return false }
	}
	f.RemoveUnreachable()
	builder := newSSABuilder(f)
	var dead []*Instr
	for _, alloca := range f.Blocks[0].Instrs {
		if alloca.Op != Alloca || alloca.NumOperands() > 0 || keep(alloca) {
			continue
		}
		slot := &stackSlot{layout: layout, size: layout.Size(alloca.Elem), keep: keep}
		if !slot.collect(alloca, 0) {
			continue
		}
		for _, field := range slot.fields {
			if field.size == slot.size {
				field.name = alloca.Name
			}
			builder.replaceLoads(&field.variable)
		}
		dead = append(dead, slot.instrs...)
	}
	builder.place()
	slices.Reverse(dead) // a list of users is cheapest to shorten from its end
	Erase(dead...)
	builder.eraseUnused()
	f.RemoveTrivialPhis()
}

// A stackSlot is an alloca with all that uses it.
type stackSlot struct {
	layout *Layout
	size   uint64
	keep   func(*Instr) bool
	fields []*slotField
	instrs []*Instr // all that go with the slot
}

// A slotField is a part of a slot that is always accessed as a whole.
type slotField struct {
	variable
	offset, size uint64
}

// collect gathers the uses of a pointer into the slot, and reports whether all are simple.
func (s *stackSlot) collect(pointer *Instr, offset uint64) bool {
	s.instrs = append(s.instrs, pointer)
	for _, user := range pointer.Users() {
		if !s.collectUse(user, pointer, offset) {
			return false
		}
	}
	return true
}

func (s *stackSlot) collectUse(user, pointer *Instr, offset uint64) bool {
	switch {
	case s.keep(user), user.Flags.Has("volatile"), user.Flags.Has("atomic"):
		return false
	case user.Op == AddrSpaceCast, user.Op == BitCast:
		return s.collect(user, offset)
	case user.Op == GetElementPtr:
		more, isConst := s.layout.ConstantOffset(user)
		return isConst && s.collect(user, offset+more)
	case user.Op == Load:
		return s.addAccess(user, offset, user.Type())
	case user.Op == Store && user.Operand(0) != Value(pointer):
		return s.addAccess(user, offset, user.Operand(0).Type())
	case strings.HasPrefix(user.Callee(), "llvm.lifetime."):
		s.instrs = append(s.instrs, user)
		return true
	}
	return false
}

// addAccess reports whether a load or store covers exactly one field, in a type that converts to the field's.
func (s *stackSlot) addAccess(in *Instr, offset uint64, t *Type) bool {
	size := s.layout.StoreSize(t)
	if offset > s.size || size > s.size-offset {
		return false
	}
	i := slices.IndexFunc(s.fields, func(f *slotField) bool { return f.offset < offset+size && offset < f.offset+f.size })
	if i < 0 {
		i = len(s.fields)
		s.fields = append(s.fields, &slotField{variable: variable{typ: t}, offset: offset, size: size})
	}
	f := s.fields[i]
	if in.Op == Load {
		f.loads = append(f.loads, in)
	} else {
		f.stores = append(f.stores, in)
	}
	s.instrs = append(s.instrs, in)
	_, converts := conversion(t, f.typ)
	return f.offset == offset && f.size == size && (f.typ.Identical(t) || converts)
}

// conversion returns the cast that has the effect of storing one type and loading another of its size.
func conversion(from, to *Type) (Opcode, bool) {
	isNumber := func(t *Type) bool {
		return t.Scalar().Kind == FloatType || t.Scalar().Kind == IntType && t.Scalar().Bits%8 == 0
	}
	// On GPUs, generic (0) and global (1) pointers have the same bits.
	isGlobal := func(t *Type) bool { return t.Kind == PointerType && t.AddrSpace <= 1 }
	if from.Kind == PointerType && from.Equal(to) { // typed pointers
		return BitCast, true
	}
	if isGlobal(from) && isGlobal(to) {
		return AddrSpaceCast, true
	}
	return BitCast, isNumber(from) && isNumber(to)
}
