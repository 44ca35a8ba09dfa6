package nvptx

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/vm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ptx"
)

// A mapField is an array in a gpu.TensorMap.
type mapField struct{ offset, size uintptr }

var (
	anyMap    gpu.TensorMap
	mapFields = map[string]mapField{
		"global_address": {unsafe.Offsetof(anyMap.Address), 8}, "global_stride": {unsafe.Offsetof(anyMap.Strides), 8},
		"global_dim": {unsafe.Offsetof(anyMap.Dims), 4}, "box_dim": {unsafe.Offsetof(anyMap.Box), 4},
		"element_stride": {unsafe.Offsetof(anyMap.ElementSteps), 4}, "rank": {unsafe.Offsetof(anyMap.LastAxis), 4},
		"elemtype": {unsafe.Offsetof(anyMap.ElementType), 4}, "interleave_layout": {unsafe.Offsetof(anyMap.Interleave), 4},
		"swizzle_mode": {unsafe.Offsetof(anyMap.Swizzle), 4}, "fill_mode": {unsafe.Offsetof(anyMap.Fill), 4},
	}
	// elementBytes is by the number that tensormap.replace gives a type.
	elementBytes = []uint64{1, 2, 4, 4, 8, 8, 2, 4, 4, 8, 2, 4, 4}
)

const mapBytes = uint64(unsafe.Sizeof(anyMap))

func (p *assembler) tensorMapStatement() {
	if p.take("cp_fenceproxy") != "" { // the warp copies as one
		p.unread = nil
		to, from, isFirst := p.address(0, 0), p.address(1, vm.SharedWindow), p.Compare("eq", 32, p.LaneID()[0], p.Constant(0))
		p.Converge()
		p.guarded(func() { p.OnlyWhere(isFirst, func() { p.CopyMemory(to, from, p.Constant(mapBytes)) }) })
		p.Converge()
		return
	}
	name := p.unread.TakeIf(func(m string) bool { return mapFields[m].size != 0 })
	field, start, t := mapFields[name], p.address(0, p.takeWindow()), p.takeType()
	if p.take("replace") == "" || p.take("tile") == "" || p.take("b1024") == "" || uintptr(t.Bits) != 8*field.size {
		p.refuse()
	}
	offset, value := uint64(field.offset), p.source(len(p.Operands)-1, t)
	if len(p.Operands) > 2 {
		offset += min(p.immediate(1), 4) * uint64(field.size)
	}
	p.guarded(func() {
		p.Store(p.Displaced(start, offset), ir.Int(int(t.Bits)), 8, []vm.Reg{value})
		p.Store(p.Displaced(start, uint64(unsafe.Offsetof(anyMap.Mark))), ir.Int(64), 8, []vm.Reg{p.Constant(gpu.TensorMapMark)})
	})
}

// tensorCopy reads the operands of cp.async.bulk.tensor, which are [shared] and [map, {coordinates}].
func (p *assembler) tensorCopy(loads bool) (operands []vm.Reg, pieces func(vm.Thread) []vm.Piece) {
	p.take("tile")
	p.take("1d", "2d", "3d", "4d", "5d")
	shared, tensor := p.address(int(arith.Bit(!loads)), vm.SharedWindow), p.operand(int(arith.Bit(loads)))
	if tensor.Kind != ptx.Address || len(tensor.Elements) != 2 || len(tensor.Elements[1].Members()) > len(anyMap.Dims) {
		p.refuse()
	}
	var words, corner []vm.Reg
	pointer := p.pointerIn(tensor.Elements[0], 0)
	p.guarded(func() { words = p.Load(pointer, ir.Vector(mapBytes/8, ir.Int(64)), 8) })
	for _, o := range tensor.Elements[1].Members() {
		corner = append(corner, p.read(o, u32))
	}
	return slices.Concat(shared[:1], corner, words[:1]), func(t vm.Thread) []vm.Piece {
		var data []byte
		for _, r := range words {
			data = binary.LittleEndian.AppendUint64(data, t.Value(r))
		}
		box := tensorBox{shared: t.Pointer(shared), loads: loads}
		_, _ = binary.Decode(data, binary.LittleEndian, &box.TensorMap) // it has just that size
		for _, r := range corner {
			box.corner = append(box.corner, arith.SignExtend(t.Value(r), 32))
		}
		return box.pieces()
	}
}

// A tensorBox is the part of a tensor that one instruction copies.
type tensorBox struct {
	gpu.TensorMap
	corner []int64
	shared vm.Pointer
	loads  bool
}

func (b *tensorBox) size() (element, bytes uint64) {
	if b.Mark != gpu.TensorMapMark {
		vm.Unsupported("a tensor map that a GPU's driver made, whose layout is not documented")
	}
	if int(b.ElementType) >= len(elementBytes) || b.Interleave != 0 || b.Fill != 0 || b.Swizzle > 3 || slices.Max(b.ElementSteps[:len(b.corner)]) > 1 {
		vm.Unsupported("a tensor map that interleaves, skips elements, packs them or fills with NaN")
	}
	element = elementBytes[b.ElementType]
	bytes = element
	for _, n := range b.Box[:len(b.corner)] {
		bytes = min(bytes*uint64(n), vm.MaxSharedBytes)
	}
	if uint64(b.Box[0])*element%vm.WidestAccess != 0 {
		vm.Unsupported("a tensor map whose box is no multiple of 16 bytes wide")
	}
	return element, bytes
}

// pieces has one for each 16 bytes. What lies outside the tensor is loaded as zeros, and not stored.
func (b *tensorBox) pieces() (pieces []vm.Piece) {
	element, bytes := b.size()
	for at := uint64(0); at < bytes; at += vm.WidestAccess {
		address, valid := b.inTensor(at/element, element)
		global, shared := vm.Pointer{Address: address}, vm.Pointer{Address: swizzled(b.shared.Address+at, 16<<b.Swizzle), Provenance: b.shared.Provenance}
		if b.loads {
			pieces = append(pieces, vm.Piece{To: shared, From: global, Size: vm.WidestAccess, Valid: valid, Align: element})
		} else if valid > 0 {
			pieces = append(pieces, vm.Piece{To: global, From: shared, Size: valid, Valid: valid, Align: element})
		}
	}
	return pieces
}

// inTensor returns the address of one of the box's elements, and how many of the 16 bytes there are inside the tensor.
func (b *tensorBox) inTensor(index, element uint64) (address, valid uint64) {
	address = b.Address
	for axis, first := range b.corner {
		i, length := first+int64(index%uint64(b.Box[axis])), int64(b.Dims[axis])
		index /= uint64(b.Box[axis])
		switch {
		case axis == 0 && i < 0 && -i*int64(element) < vm.WidestAccess:
			vm.Unsupported("a tensor copy that enters its tensor at no multiple of 16 bytes")
		case i < 0 || i >= length:
			return 0, 0
		case axis == 0:
			address, valid = address+uint64(i)*element, min(vm.WidestAccess, uint64(length-i)*element)
		default:
			address += uint64(i) * b.Strides[axis-1]
		}
	}
	return address, valid
}
