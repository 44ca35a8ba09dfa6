package device

import (
	"context"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/driver"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

const (
	probeBuffer  = "squares"
	probeTimeout = time.Minute

	probeText = `target triple = "%s"

define %s void @gpu_reduce_probe(ptr addrspace(1) %%squares) {
  %%id = call i32 @%[3]s()
  %%square = mul i32 %%id, %%id
  %%slot = getelementptr i32, ptr addrspace(1) %%squares, i32 %%id
  store i32 %%square, ptr addrspace(1) %%slot, align 4
  ret void
}

declare i32 @%[3]s()
`

	// probePTX is the same, in a version and for a processor that every driver takes.
	probePTX = `.version 6.0
.target sm_50
.address_size 64

.visible .entry gpu_reduce_probe(.param .u64 squares) {
	.reg .b32 %id, %square;
	.reg .b64 %slot;
	ld.param.u64 %slot, [squares];
	mov.u32 %id, %tid.x;
	mul.lo.u32 %square, %id, %id;
	mad.wide.u32 %slot, %id, 4, %slot;
	st.global.u32 [%slot], %square;
	ret;
}
`
)

// probeImage needs no LLVM for NVIDIA, so that neither does a case which is PTX.
func (b *Backend) probeImage(ctx context.Context, probe *launch.Launch) ([]byte, error) {
	if b.api == driver.CUDA {
		return []byte(probePTX), nil
	}
	return b.compile(ctx, probe)
}

// Probe returns the known-good launch, which tells a sick machine from a bad kernel.
func Probe(api driver.API) *launch.Launch {
	const threads = 32
	text := fmt.Sprintf(probeText, "nvptx64-nvidia-cuda", "ptx_kernel", "llvm.nvvm.read.ptx.sreg.tid.x")
	if api == driver.HIP {
		text = fmt.Sprintf(probeText, "amdgcn-amd-amdhsa", "amdgpu_kernel", "llvm.amdgcn.workitem.id.x")
	}
	m, err := ir.Parse(text)
	if err != nil {
		panic(err)
	}
	var squares []byte
	for id := range uint32(threads) {
		squares = binary.LittleEndian.AppendUint32(squares, id*id)
	}
	return &launch.Launch{
		Module: m, Kernel: m.Funcs[0].Name, Grid: launch.Dim{1, 1, 1}, Block: launch.Dim{threads, 1, 1},
		Buffers: []launch.Buffer{{Name: probeBuffer, Data: launch.Zeros(uint64(len(squares))), Expect: launch.BytesOf(squares)}},
		Args:    []launch.Arg{{Kind: launch.BufferArg, Buffer: probeBuffer}},
	}
}

func sickness(name string, err error) error {
	return fmt.Errorf("%s cannot run a known-good kernel, so its verdicts are not trusted (%w); have the machine checked, or use another", name, err)
}
