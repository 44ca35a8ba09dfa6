// Package launchtest makes small launches for tests.
package launchtest

import (
	"encoding/binary"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// TwoThreads launches the body of a kernel k(ptr %out, ptr %in) for NVPTX. Out has
// an i32 for each thread, and in has 1, 2, 0, 0.
func TwoThreads(t testing.TB, body string) *launch.Launch {
	t.Helper()
	m, err := ir.Parse(`target triple = "nvptx64-nvidia-cuda"
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @llvm.nvvm.barrier0()
define ptx_kernel void @k(ptr %out, ptr %in) {` + body + "\n}")
	if err != nil {
		t.Fatal(err)
	}
	in, _ := binary.Append(nil, binary.LittleEndian, []uint32{1, 2, 0, 0})
	return &launch.Launch{
		Module: m, Kernel: "k", Grid: launch.Dim{1, 1, 1}, Block: launch.Dim{2, 1, 1},
		Buffers: []launch.Buffer{{Name: "out", Data: launch.Zeros(8)}, {Name: "in", Data: launch.BytesOf(in)}},
		Args:    []launch.Arg{{Kind: launch.BufferArg, Buffer: "out"}, {Kind: launch.BufferArg, Buffer: "in"}},
	}
}
