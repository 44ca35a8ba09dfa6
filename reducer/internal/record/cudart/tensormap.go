package cudart

import (
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

var tensorMapRows = []shim.Row{
	shim.On((*thread).encodeTensorMap, "cuTensorMapEncodeTiled"),
	shim.On((*thread).moveTensorMap, "cuTensorMapReplaceAddress"),
}

// elementTypes has, for each CUtensorMapDataType, its number in PTX and its size.
var elementTypes = []struct{ inPTX, bytes uint32 }{{0, 1}, {1, 2}, {2, 4}, {3, 4}, {4, 8}, {5, 8}, {6, 2}, {7, 4}, {9, 8}, {10, 2}, {8, 4}, {11, 4}, {12, 4}}

const tensorAlignment = 16

func (t *thread) encodeTensorMap(
	out shim.Pointer[gpu.TensorMap], elementType, rank uint32, start address, dims, strides shim.Pointer[uint64],
	box, steps shim.Pointer[uint32], interleave, swizzle, _, fill uint32,
) error {
	m := gpu.TensorMap{Address: uint64(start), LastAxis: rank - 1, Interleave: interleave, Swizzle: swizzle, Fill: fill, Mark: gpu.TensorMapMark}
	switch {
	case int(elementType) >= len(elementTypes):
		return unmodelled("tensor maps of packed elements")
	case rank < 1 || int(rank) > len(m.Dims) || start%tensorAlignment != 0:
		return invalidValue
	}
	m.ElementType = elementTypes[elementType].inPTX
	extents, err := dims.Slice(uint64(rank))
	if err != nil {
		return err
	}
	for axis, n := range extents {
		m.Dims[axis] = uint32(n)
	}
	for _, err := range []error{readInto(m.Strides[:rank-1], strides), readInto(m.Box[:rank], box), readInto(m.ElementSteps[:rank], steps)} {
		if err != nil {
			return err
		}
	}
	if !isValidTensorMap(&m, elementTypes[elementType].bytes) {
		return invalidValue
	}
	return out.Set(m)
}

func readInto[T uint32 | uint64](to []T, from shim.Pointer[T]) error {
	if len(to) == 0 {
		return nil
	}
	values, err := from.Slice(uint64(len(to)))
	copy(to, values)
	return err
}

// isValidTensorMap has the rules that the driver's documentation gives.
func isValidTensorMap(m *gpu.TensorMap, elementBytes uint32) bool {
	const longestBox, longestStep = 256, 8
	for axis := range m.LastAxis + 1 {
		if m.Dims[axis] == 0 || m.Box[axis]-1 >= longestBox || m.ElementSteps[axis]-1 >= longestStep || axis > 0 && m.Strides[axis-1]%tensorAlignment != 0 {
			return false
		}
	}
	row := m.Box[0] * elementBytes
	return m.Interleave != 0 || row%tensorAlignment == 0 && (m.Swizzle == 0 || row <= tensorAlignment<<min(m.Swizzle, 3))
}

func (*thread) moveTensorMap(pointer shim.Pointer[gpu.TensorMap], start address) error {
	m, err := pointer.Get()
	if err != nil {
		return err
	}
	if m.Mark != gpu.TensorMapMark || start%tensorAlignment != 0 {
		return invalidValue
	}
	m.Address = uint64(start)
	return pointer.Set(m)
}
