package cudart

import "github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"

var fillRows = []shim.Row{
	shim.On(fill[uint8], "@Memset @MemsetAsync cuMemsetD8 cuMemsetD8_v2 cuMemsetD8Async hipMemsetD8 hipMemsetD8Async"),
	shim.On(fill[uint16], "cuMemsetD16 cuMemsetD16_v2 cuMemsetD16Async hipMemsetD16 hipMemsetD16Async"),
	shim.On(fill[uint32], "cuMemsetD32 cuMemsetD32_v2 cuMemsetD32Async hipMemsetD32 hipMemsetD32Async"),
	shim.On(fill2D[uint8], "@Memset2D @Memset2DAsync cuMemsetD2D8_v2 cuMemsetD2D8Async"),
	shim.On(fill2D[uint16], "cuMemsetD2D16_v2 cuMemsetD2D16Async"),
	shim.On(fill2D[uint32], "cuMemsetD2D32_v2 cuMemsetD2D32Async"),
	shim.On((*thread).fill3D, "@Memset3D @Memset3DAsync"),
	shim.On(writeValue[uint32], "cuStreamWriteValue32 cuStreamWriteValue32_v2"),
	shim.On(writeValue[uint64], "cuStreamWriteValue64 cuStreamWriteValue64_v2"),
}

func fill[T any](t *thread, to address, value T, count uint64, stream address) error {
	return fill2D(t, to, 0, value, count, 1, stream)
}

func fill2D[T any](t *thread, to address, pitch uint64, value T, count, height uint64, stream address) error {
	pattern := shim.Bytes([]T{value})
	return t.submitIfAsync(stream, filling{region{start: to, pitch: pitch}, extent{product(count, uint64(len(pattern))), height, 1}, pattern})
}

func (t *thread) fill3D(to pitched, value uint8, e extent, stream address) error {
	return t.submitIfAsync(stream, filling{region{to.Start, to.Pitch, to.Pitch * to.Height}, e, []byte{value}})
}

func writeValue[T any](t *thread, stream, to address, value T) error {
	pattern := shim.Bytes([]T{value})
	return t.submit(stream, filling{region{start: to}, line(uint64(len(pattern))), pattern})
}
