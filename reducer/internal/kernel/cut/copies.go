package cut

import (
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// maxLeaves bounds the scalars of a struct that is copied one by one.
const maxLeaves = 16

// A leaf is a scalar or vector inside an aggregate.
type leaf struct {
	offset uint64
	typ    *ir.Type
}

// splitCopies turns whole-struct moves to and from stack slots into moves of
// their members, so that the slots can be promoted. Unoptimised code makes
// such a copy for every struct that it passes or returns.
func (e *editor) splitCopies(f *ir.Func) {
	s := splitter{e.Launch.Module.Layout()}
	var done []*ir.Instr
	for _, in := range slices.Collect(f.Instrs()) {
		if !e.sites[in.Origin] && !slices.ContainsFunc(in.Users(), func(u *ir.Instr) bool { return e.sites[u.Origin] }) {
			done = append(done, s.split(in)...)
		}
	}
	ir.Erase(done...)
}

type splitter struct{ layout *ir.Layout }

// split returns the instructions that it has replaced.
func (s splitter) split(in *ir.Instr) []*ir.Instr {
	isCopy, isFill := strings.HasPrefix(in.Callee(), "llvm.memcpy."), strings.HasPrefix(in.Callee(), "llvm.memset.")
	switch {
	case in.Op == ir.Load && (in.Type().Kind == ir.StructType || in.Type().Kind == ir.ArrayType) && len(in.Flags) == 0:
		return s.splitLoad(in)
	case in.Op != ir.Call || !isCopy && !isFill || in.NumArgs() < 3:
		return nil
	}
	size, _ := ir.ConstIndex(in.Arg(2))
	leaves := s.leavesAt(in.Arg(0), size)
	if leaves == nil && isCopy {
		leaves = s.leavesAt(in.Arg(1), size)
	}
	if fill, isConst := ir.ConstIndex(in.Arg(1)); leaves == nil || isFill && (!isConst || fill != 0) {
		return nil
	}
	for _, l := range leaves {
		var v ir.Value = ir.Zero(l.typ)
		if isCopy {
			v = s.load(in, in.Arg(1), l)
		}
		s.store(in, v, in.Arg(0), l)
	}
	return []*ir.Instr{in}
}

// splitLoad splits a load that is only stored again or taken apart.
func (s splitter) splitLoad(load *ir.Instr) []*ir.Instr {
	users := slices.Clone(load.Users())
	leaves := s.leavesAt(load.Pointer(), s.layout.StoreSize(load.Type()))
	if leaves == nil || slices.ContainsFunc(users, func(u *ir.Instr) bool {
		return (u.Op != ir.Store || len(u.Flags) > 0) && (u.Op != ir.ExtractValue || len(u.Indices) != 1)
	}) {
		return nil
	}
	for _, user := range users {
		if user.Op == ir.ExtractValue {
			ir.ReplaceUses(user, s.load(load, load.Pointer(), leaf{s.layout.Offset(load.Type(), user.Indices[0]), user.Type()}))
			continue
		}
		for _, l := range leaves {
			s.store(user, s.load(load, load.Pointer(), l), user.Pointer(), l)
		}
	}
	return append(users, load)
}

// leavesAt returns the members of the stack slot that lie in size bytes at a
// pointer, or nil if it is no slot, or if the bytes cut through a member.
func (s splitter) leavesAt(pointer ir.Value, size uint64) []leaf {
	var start uint64
	in, _ := pointer.(*ir.Instr)
	for in != nil && in.Op != ir.Alloca {
		if in.Op == ir.GetElementPtr {
			offset, isConst := s.layout.ConstantOffset(in)
			if start += offset; !isConst {
				return nil
			}
		} else if in.Op != ir.AddrSpaceCast {
			return nil
		}
		in, _ = in.Operand(0).(*ir.Instr)
	}
	if in == nil || in.Type().IsTypedPointer() || s.layout.Size(in.Elem) > maxLeaves*16 || start+size > s.layout.Size(in.Elem) {
		return nil
	}
	var leaves []leaf
	for _, l := range s.leavesOf(in.Elem, 0) {
		switch end := l.offset + s.layout.StoreSize(l.typ); {
		case l.offset >= start && end <= start+size:
			leaves = append(leaves, leaf{l.offset - start, l.typ})
		case l.offset < start+size && end > start:
			return nil
		}
	}
	if len(leaves) > maxLeaves {
		return nil
	}
	return leaves
}

func (s splitter) leavesOf(t *ir.Type, offset uint64) (leaves []leaf) {
	if s.layout.Size(t) == 0 {
		return nil
	}
	if t.Kind != ir.StructType && t.Kind != ir.ArrayType {
		return []leaf{{offset, t}}
	}
	for i := uint64(0); t.Member(i) != nil; i++ {
		leaves = append(leaves, s.leavesOf(t.Member(i), offset+s.layout.Offset(t, i))...)
	}
	return leaves
}

func (s splitter) load(before *ir.Instr, base ir.Value, l leaf) *ir.Instr {
	return insertBefore(before, ir.NewLoad(l.typ, memberAddress(before, base, l), s.layout.Align(l.typ)))
}

func (s splitter) store(before *ir.Instr, v, base ir.Value, l leaf) {
	insertBefore(before, ir.NewStore(v, memberAddress(before, base, l), s.layout.Align(l.typ)))
}

func memberAddress(before *ir.Instr, base ir.Value, l leaf) ir.Value {
	if l.offset == 0 {
		return base
	}
	return insertBefore(before, ir.NewByteOffset(base, int64(l.offset)))
}

// insertBefore inserts a new instruction, which shares the other's source line.
func insertBefore(next, in *ir.Instr) *ir.Instr {
	in.Attachments = next.Attachments.Only("dbg")
	next.Block.Insert(next.Index(), in)
	return in
}
