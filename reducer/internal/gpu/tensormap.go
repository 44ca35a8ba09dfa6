package gpu

import "encoding/binary"

// A TensorMap is what we keep in the 128 bytes of a CUtensorMap, whose real layout
// NVIDIA does not document. Its fields are those of PTX's tensormap.replace.
type TensorMap struct {
	Address       uint64
	Strides       [4]uint64 // in bytes, of all axes but the first
	Dims, Box     [5]uint32
	ElementSteps  [5]uint32
	LastAxis      uint32
	ElementType   uint32
	Interleave    uint32
	Swizzle, Fill uint32
	// Mark is TensorMapMark, which tells such a map from one that a real driver made.
	Mark uint64
}

// TensorMapMark is the Mark of a TensorMap.
const TensorMapMark = 0x70616d726f736e74

// Bytes returns a map as it lies in memory, with its mark.
func (m TensorMap) Bytes() []byte {
	m.Mark = TensorMapMark
	data, _ := binary.Append(nil, binary.LittleEndian, m) // its size is fixed
	return data
}
