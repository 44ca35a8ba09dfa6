package triton

import (
	"encoding/binary"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// Each message is a line of JSON. A process sends its id, and gets an empty outcome. Then, for each launch:
//
//  1. The hook sends a request, and an outcome says whether its storages are wanted.
//  2. If so, their bytes follow. A second outcome says how the emulator's run ended, and
//     the bytes of its changes follow that.
//  3. On a GPU that outcome is empty. The hook then runs the kernel, and sends one of its own.

type request struct {
	Hash   string     `json:"hash"`
	Module string     `json:"module"` // only the first time for a Hash
	Kernel string     `json:"kernel"`
	CPU    string     `json:"cpu"`  // of an AMD GPU; it decides the width of a wave, and the module does not name it
	Grid   launch.Dim `json:"grid"` // in programs
	// Threads, SharedBytes and ScratchBytes are those of a block, and Cluster counts the blocks of a program.
	Threads      uint32 `json:"threads"`
	Cluster      uint32 `json:"cluster"`
	SharedBytes  uint64 `json:"shared_bytes"`
	ScratchBytes uint64 `json:"scratch_bytes"`
	Cooperative  bool   `json:"cooperative"`

	Arguments []argument         `json:"arguments"`
	Storages  launch.Ranges      `json:"storages"` // of addresses
	At        launch.Line        `json:"at"`
	Call      *launch.TritonCall `json:"call"`
	// Obstacle says why the launch cannot be saved, or is "".
	Obstacle string `json:"obstacle"`
}

type argument struct {
	Name string `json:"name"`
	Bits uint64 `json:"bits"`
	launch.Tensor
	TensorMap *tensorMap `json:"tensor_map"`
}

// A tensorMap has its axes in Python's order, and strides in elements.
type tensorMap struct {
	Address      uint64   `json:"address"`
	ElementType  uint32   `json:"element_type"`
	ElementBytes uint64   `json:"element_bytes"`
	Swizzle      uint32   `json:"swizzle"`
	FillsNaN     bool     `json:"fills_nan"`
	Shape        []uint32 `json:"shape"`
	Strides      []uint64 `json:"strides"`
	Box          []uint32 `json:"box"`
}

type outcome struct {
	Wanted  bool          `json:"wanted,omitempty"`
	Error   string        `json:"error,omitempty"`
	Skips   bool          `json:"skips,omitempty"` // the error is to skip its test
	Printed string        `json:"printed,omitempty"`
	Changes launch.Ranges `json:"changes,omitempty"` // of addresses
}

// bytes returns the argument as a driver would get it.
func (a argument) bytes(size uint64) []byte {
	data := make([]byte, size)
	if a.TensorMap != nil {
		copy(data, a.TensorMap.forDevice().Bytes())
	} else {
		copy(data, binary.LittleEndian.AppendUint64(nil, a.Bits))
	}
	return data
}

func (t *tensorMap) forDevice() *gpu.TensorMap {
	m := &gpu.TensorMap{Address: t.Address, LastAxis: uint32(len(t.Shape) - 1), ElementType: t.ElementType, Swizzle: t.Swizzle}
	if t.FillsNaN {
		m.Fill = 1
	}
	copy(m.Dims[:], reversed(t.Shape))
	copy(m.Box[:], reversed(t.Box))
	copy(m.ElementSteps[:], slices.Repeat([]uint32{1}, len(t.Shape)))
	for axis, stride := range reversed(t.Strides) {
		if axis > 0 && axis <= len(m.Strides) {
			m.Strides[axis-1] = stride * t.ElementBytes
		}
	}
	return m
}

func reversed[T uint32 | uint64](s []T) []T {
	s = slices.Clone(s)
	slices.Reverse(s)
	return s
}
