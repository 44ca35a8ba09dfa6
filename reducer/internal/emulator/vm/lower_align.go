package vm

import (
	"math/bits"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// ptxas makes one wide access of neighbours whose first has the alignment for it.
// That is how a float4 is moved, though clang takes it apart or copies it as bytes.

// mergedWidth returns the width of the machine's access that begins with the
// current load or store, given the alignment that the IR promises.
func (b *Builder) mergedWidth(size, promised uint64) uint64 {
	const reach = 32 // instructions on either side
	in := b.Instr
	if !b.machine.target.PTX || promised <= size || in.Op != ir.Load && in.Op != ir.Store {
		return size
	}
	base, start := b.splitPointer(in.Pointer())
	width := size
	for _, other := range in.Block.Instrs[max(in.Index()-reach, 0):min(in.Index()+reach, len(in.Block.Instrs))] {
		if other.Op != in.Op || other.Flags.Has("volatile") || other.Flags.Has("atomic") {
			continue
		}
		otherBase, offset := b.splitPointer(other.Pointer())
		if distance := offset - start; distance < min(promised, WidestAccess) && ir.Same(base, otherBase) {
			width = max(width, 1<<bits.Len64(distance))
		}
	}
	return width
}

// splitPointer returns a pointer as another and a constant distance from it.
func (b *Builder) splitPointer(pointer ir.Value) (base ir.Value, offset uint64) {
	for range maxOffsets {
		gep := asElementPointer(pointer)
		if gep == nil || !isFixedOffset(gep) {
			break
		}
		distance, _ := b.machine.splitIndices(gep.Elem, operandsOf(gep)[1:])
		pointer, offset = gep.Operand(0), offset+distance
	}
	return pointer, offset
}

// copyAlignment returns what the current call of memcpy needs of one of its pointers.
func (b *Builder) copyAlignment(arg int) uint64 {
	const longestUnrolled = 128 // LLVM copies more in a loop over bytes
	in := b.Instr
	if !b.machine.target.PTX || in.Op != ir.Call || !strings.HasPrefix(in.Callee(), "llvm.memcpy") {
		return 1
	}
	size, isConst := ir.ConstIndex(in.Arg(2))
	if !isConst || size == 0 || size >= longestUnrolled {
		return 1
	}
	return min(max(in.ArgAttrs(arg).Uint("align"), 1), size&-size, WidestAccess)
}
