package cudart

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
)

// The emulated device is small, so that programs which size their work by it end soon.
const (
	deviceName      = "gpu-reduce emulator"
	deviceBytes     = 16 << 30
	multiprocessors = 2
	maxBlockThreads = 1024
	registerFile    = 64 << 10
	kib             = 1 << 10
)

// A spec has what differs between architectures.
type spec struct {
	name       string // such as "sm_80" or "gfx90a"
	capability int    // such as 80
	warpSize   uint64

	// Shared memory of a block: without the opt-in, with it, and what the system takes besides.
	shared, sharedOptIn, sharedReserved uint64
	// What a multiprocessor holds at once.
	threads, blocks uint64
}

// From the CUDA C++ Programming Guide, "Technical Specifications per Compute Capability".
var nvidiaSpecs = []struct {
	capability                   int
	sharedOptIn, threads, blocks uint64
}{
	{70, 96 * kib, 2048, 32},
	{75, 64 * kib, 1024, 16},
	{80, 163 * kib, 2048, 32},
	{86, 99 * kib, 1536, 16},
	{87, 163 * kib, 1536, 16},
	{89, 99 * kib, 1536, 24},
	{90, 227 * kib, 2048, 32},
	{100, 227 * kib, 2048, 32},
	{120, 99 * kib, 1536, 24},
}

// nvidiaSpec gives older code a Volta, since the emulator's threads are scheduled as that's are.
func nvidiaSpec(capability int) *spec {
	capability = max(capability, nvidiaSpecs[0].capability)
	s := &spec{name: fmt.Sprint("sm_", capability), capability: capability, warpSize: 32, shared: 48 * kib}
	for _, row := range nvidiaSpecs {
		if row.capability <= capability {
			s.sharedOptIn, s.threads, s.blocks = row.sharedOptIn, row.threads, row.blocks
		}
	}
	if capability >= 80 {
		s.sharedReserved = kib
	}
	return s
}

// defaultCapability is for a program that shows no code, and is that of the cubin which the offload runtime is shown.
const defaultCapability = 90

// capabilityOf returns 86 for sm_86, and 90 for gfx90a, whose last character is a stepping.
func capabilityOf(target gpu.Target) int {
	digits := strings.Trim(target.CPU, "sm_af")
	if rest, isAMD := strings.CutPrefix(target.CPU, "gfx"); isAMD && rest != "" {
		digits = rest[:len(rest)-1]
	}
	capability, err := strconv.Atoi(digits)
	if err != nil {
		return defaultCapability
	}
	return capability
}

func specOf(target gpu.Target) *spec {
	if target.Arch != gpu.AMDGPU {
		return nvidiaSpec(capabilityOf(target))
	}
	return &spec{
		name: target.CPU, capability: capabilityOf(target), warpSize: uint64(target.WarpSize()),
		shared: 64 * kib, sharedOptIn: 64 * kib, threads: 2048, blocks: 32,
	}
}

// deviceSpec is that of the architecture which the program was built for. It does not change once it is known.
func (t *thread) deviceSpec() (*spec, error) {
	if t.spec != nil {
		return t.spec, nil
	}
	target, err := t.code.Target(t.ctx)
	if err != nil {
		return nil, err
	}
	t.spec = specOf(target)
	if len(t.offloaded) > 0 {
		t.spec.capability = defaultCapability
	}
	return t.spec, nil
}

// attribute returns the value of a cudaDeviceAttr, which is also the driver's number for it.
// What is not listed is a feature that the device lacks.
func (s *spec) attribute(which int32, ordinal int32) uint64 {
	switch which {
	case 8:
		return s.shared
	case 10:
		return s.warpSize
	case 33: // the PCI bus
		return uint64(ordinal) + 1
	case 39:
		return s.threads
	case 75:
		return uint64(s.capability / 10)
	case 76:
		return uint64(s.capability % 10)
	case 81:
		return s.sharedOptIn + s.sharedReserved
	case 97:
		return s.sharedOptIn
	case 106:
		return s.blocks
	case 111:
		return s.sharedReserved
	}
	return commonAttributes[which]
}

var commonAttributes = map[int32]uint64{
	1: maxBlockThreads, 2: maxBlockThreads, 3: maxBlockThreads, 4: 64, // a block
	5: math.MaxInt32, 6: 65535, 7: 65535, // a grid
	9:  64 * kib,      // constant memory
	11: math.MaxInt32, // a pitch
	12: registerFile, 82: registerFile,
	13: 1_000_000, 36: 1_000_000, // clocks in kHz
	14: pitchAlignment, 30: pitchAlignment, 51: 32, // alignments of textures
	16: multiprocessors,
	37: 256,                                 // bits of the memory bus
	38: 4 << 20, 108: 2 << 20, 109: 1 << 27, // the L2 cache
	40:  2, // copy engines
	87:  2, // the speed of floats over that of doubles
	126: 1, // domains of memory synchronisation

	15: 1, 31: 1, 78: 1, 90: 1, // copies overlap, kernels overlap, streams have priorities, preemption
	19: 1, 41: 1, 91: 1, 99: 1, 113: 1, // mapped and registered memory, at the host's addresses
	79: 1, 80: 1, // L1 caches
	83: 1, 89: 1, // managed memory
	95: 1, 102: 1, 115: 1, // cooperative launches, virtual memory, pools

	// The extents of textures, and then of surfaces.
	21: 131072, 22: 131072, 23: 65536, 24: 16384, 25: 16384, 26: 16384, 27: 32768, 28: 32768, 29: 2048, 42: 32768, 43: 2048,
	45: 32768, 46: 32768, 47: 8192, 48: 8192, 49: 32768, 52: 32768, 53: 32768, 54: 2046,
	69: 1 << 28, 70: 131072, 71: 65000, 72: 2097120, 73: 32768, 74: 32768, 77: 32768,
	55: 32768, 56: 131072, 57: 65536, 58: 16384, 59: 16384, 60: 16384, 61: 32768, 62: 2048, 63: 32768, 64: 32768, 65: 2048,
	66: 32768, 67: 32768, 68: 2046,
}
