package vm

import (
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// An address that is computed as an integer keeps the object of the pointer that
// it began as, if every path leads back to that one pointer:
//
//	%n = ptrtoint ptr %a to i64
//	%m = add i64 %n, %offset
//	%p = inttoptr i64 %m to ptr ; has the provenance of %a
//
// That pointer then dominates the inttoptr, so its register is still good and
// nothing is left to do at run time. In doubt the provenance is unknown, and an
// access goes to whatever lies at the address.

// maxDescent bounds the values that are looked at for one inttoptr.
const maxDescent = 512

// A descent is the search for that pointer.
type descent struct {
	window   uint64 // of the inttoptr's result
	base     ir.Value
	followed map[ir.Value]bool
	visits   int
}

// provenanceOfInteger returns the provenance for a pointer into a window that is made from v.
func (b *Builder) provenanceOfInteger(v ir.Value, window uint64) Reg {
	d := descent{window: window, followed: map[ir.Value]bool{}}
	if !d.follow(v) || d.base == nil || d.visits > maxDescent {
		return b.Constant(unknownProvenance)
	}
	return b.Value(d.base)[1]
}

// follow reports whether v is the address of d.base, give or take an offset.
func (d *descent) follow(v ir.Value) bool {
	if d.followed[v] { // as round a loop
		return true
	}
	d.followed[v] = true
	d.visits++
	op, operands := operationOf(v)
	if op == ir.Other || d.visits > maxDescent || !d.fitsAddress(v.Type()) {
		return false
	}
	switch op {
	case ir.PtrToInt:
		return d.reach(operands[0])
	case ir.ZExt, ir.Trunc, ir.Freeze:
		return d.follow(operands[0])
	case ir.Add, ir.Or:
		if d.isOffset(operands[0]) {
			return d.follow(operands[1])
		}
		return d.isOffset(operands[1]) && d.follow(operands[0])
	case ir.Sub:
		return d.isOffset(operands[1]) && d.follow(operands[0])
	case ir.And: // a mask that aligns the address, and not one that picks its low bits
		mask, isConst := ir.ConstIndex(operands[1])
		return isConst && arith.SignExtend(mask, uint8(v.Type().Bits)) < 0 && d.follow(operands[0])
	case ir.Select:
		return d.follow(operands[1]) && d.follow(operands[2])
	case ir.Phi:
		return !slices.ContainsFunc(operands, func(incoming ir.Value) bool { return !d.follow(incoming) })
	}
	return false
}

func (d *descent) fitsAddress(t *ir.Type) bool {
	return t.Kind == ir.IntType && (t.Bits == 64 || t.Bits == 32 && d.window != 0)
}

// reach reports whether a pointer is derived from the same one as all others so far.
func (d *descent) reach(pointer ir.Value) bool {
	if windowOf(pointer.Type()) != d.window { // whose addresses are other numbers
		return false
	}
	for range maxOffsets {
		op, operands := operationOf(pointer)
		if op != ir.GetElementPtr && op != ir.AddrSpaceCast {
			break
		}
		pointer = operands[0]
	}
	if d.base == nil {
		d.base = pointer
	}
	return ir.Same(d.base, pointer)
}

// isOffset reports whether no address went into v. A difference of two
// addresses is no offset, as it leads from one object into another.
func (d *descent) isOffset(v ir.Value) bool {
	seen := map[ir.Value]bool{}
	for queue := []ir.Value{v}; len(queue) > 0; queue = queue[1:] {
		if seen[queue[0]] {
			continue
		}
		seen[queue[0]] = true
		d.visits++
		op, operands := operationOf(queue[0])
		if op == ir.PtrToInt || op == ir.PtrToAddr || d.visits > maxDescent {
			return false
		}
		if op != ir.Load {
			queue = append(queue, operands...)
		}
	}
	return true
}

// operationOf takes an instruction or a constant expression apart, leaving out
// the blocks of a phi. For any other value it returns ir.Other.
func operationOf(v ir.Value) (op ir.Opcode, operands []ir.Value) {
	if k, ok := v.(*ir.Const); ok && k.Kind == ir.ExprConst {
		for _, operand := range k.Elems {
			operands = append(operands, operand)
		}
		return k.Op, operands
	}
	in, ok := v.(*ir.Instr)
	if !ok {
		return ir.Other, nil
	}
	for _, operand := range in.Operands() {
		if _, isBlock := operand.(*ir.Block); !isBlock {
			operands = append(operands, operand)
		}
	}
	return in.Op, operands
}
