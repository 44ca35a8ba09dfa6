package vm

import (
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// The optimiser splits the copy of a small struct into a load and a store for
// each member. Those look like scalars, but a member may rightly be unset.

// storesMember reports whether a store may write one member of a struct.
func storesMember(store *ir.Instr) bool {
	return hasStructPath(store) || pointsIntoStruct(store.Pointer()) || hasSiblingCopy(store)
}

// hasStructPath reports whether a type tag's base type is other than the type accessed.
func hasStructPath(store *ir.Instr) bool {
	n := store.Attachments.Get("tbaa")
	return n != nil && len(n.Fields) >= 2 && n.Fields[0].Node != n.Fields[1].Node
}

// pointsIntoStruct reports whether a pointer is a fixed distance into a struct.
// An element that a variable picks from an array of scalars is not.
func pointsIntoStruct(pointer ir.Value) bool {
	for gep := asElementPointer(pointer); gep != nil; gep = asElementPointer(gep.Operand(0)) {
		inStruct, t := false, gep.Elem
		for i := 1; i < gep.NumOperands(); i++ {
			index, isConst := ir.ConstIndex(gep.Operand(i))
			if i > 1 {
				t = t.Member(index)
			}
			if t == nil {
				return false
			}
			inStruct = inStruct && isConst || t.Kind == ir.StructType
		}
		if inStruct || !isFixedOffset(gep) {
			return inStruct
		}
	}
	return false
}

// hasSiblingCopy reports whether the same statement copies more from the same
// source to the same target.
func hasSiblingCopy(store *ir.Instr) bool {
	to, from := copyEnds(store)
	return from != nil && slices.ContainsFunc(store.Block.Instrs, func(other *ir.Instr) bool {
		otherTo, otherFrom := copyEnds(other)
		return other != store && otherFrom != nil && ir.Same(to, otherTo) && ir.Same(from, otherFrom) && other.Location() == store.Location()
	})
}

// copyEnds returns the pointers, less fixed offsets, of a store of a loaded value.
func copyEnds(store *ir.Instr) (to, from ir.Value) {
	if store.Op != ir.Store {
		return nil, nil
	}
	load, ok := store.Operand(0).(*ir.Instr)
	if !ok || load.Op != ir.Load {
		return nil, nil
	}
	return withoutOffset(store.Pointer()), withoutOffset(load.Pointer())
}

// maxOffsets ends the walk in unreachable code, where a pointer may be derived from itself.
const maxOffsets = 16

func withoutOffset(pointer ir.Value) ir.Value {
	for range maxOffsets {
		if gep := asElementPointer(pointer); gep != nil && isFixedOffset(gep) {
			pointer = gep.Operand(0)
		} else if k, ok := pointer.(*ir.Const); ok && (k.Op == ir.GetElementPtr || k.Op == ir.AddrSpaceCast) {
			pointer = k.Elems[0]
		} else {
			break
		}
	}
	return pointer
}

func asElementPointer(v ir.Value) *ir.Instr {
	if in, ok := v.(*ir.Instr); ok && in.Op == ir.GetElementPtr {
		return in
	}
	return nil
}

func isFixedOffset(gep *ir.Instr) bool {
	for i := 1; i < gep.NumOperands(); i++ {
		if _, isConst := ir.ConstIndex(gep.Operand(i)); !isConst {
			return false
		}
	}
	return true
}
