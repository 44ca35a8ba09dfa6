package analysis

import (
	"maps"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

const kib = 1 << 10

type device struct {
	limits Limits
	// gridCountsThreads is set where a launch gives each extent of the grid in
	// threads, as 32 bits: in an HSA dispatch packet.
	gridCountsThreads bool
}

func (d device) with(more Limits) device {
	d.limits = maps.Clone(d.limits)
	maps.Copy(d.limits, more)
	return d
}

// architectures has what holds on every device of a kind.
var architectures = map[string]device{
	// CUDA C++ Programming Guide, "Technical Specifications per Compute Capability".
	"nvptx": {limits: Limits{Threads: 1024, BlockX: 1024, BlockY: 1024, BlockZ: 64, GridX: 1<<31 - 1, GridY: 65535, GridZ: 65535}},
	// rocminfo's "Workgroup Max Size" and "Grid Max Size".
	"amdgcn": {limits: Limits{Threads: 1024, BlockX: 1024, BlockY: 1024, BlockZ: 1024}, gridCountsThreads: true},
}

func architecture(m *ir.Module) string {
	return strings.TrimSuffix(string(gpu.ArchOf(m)), "64")
}

// The shared memory of a block is the most that a host can opt in to. It and
// the local memory are from the Programming Guide's table, and for sm_70 from
// libcu++'s arch_traits.h. The static share is from the tuning guides, and the
// parameters from NVIDIA's "CUDA 12.1 Supports Large Kernel Parameters".
func nvidia(shared uint64) device {
	return architectures["nvptx"].with(Limits{SharedBytes: shared, StaticSharedBytes: 48 * kib, LocalBytes: 512 * kib, ParamBytes: 32764})
}

// These are the sizes past which llc refuses a kernel; the tests ask it.
func amd(shared, local uint64) device {
	return architectures["amdgcn"].with(Limits{SharedBytes: shared, LocalBytes: local})
}

var devices = map[string]device{
	"sm_70":  nvidia(96 * kib),
	"sm_75":  nvidia(64 * kib),
	"sm_80":  nvidia(163 * kib),
	"sm_86":  nvidia(99 * kib),
	"sm_87":  nvidia(163 * kib),
	"sm_89":  nvidia(99 * kib),
	"sm_90":  nvidia(227 * kib),
	"sm_100": nvidia(227 * kib),
	"sm_120": nvidia(99 * kib),

	"gfx908":  amd(64*kib, 131056),
	"gfx90a":  amd(64*kib, 131056),
	"gfx942":  amd(64*kib, 131056),
	"gfx950":  amd(160*kib, 131056),
	"gfx1100": amd(64*kib, 262136),
}

// findDevice accepts the suffixes of a target too: sm_90a, gfx90a:xnack-.
func findDevice(name string) (device, bool) {
	name, _, _ = strings.Cut(name, ":")
	if d, ok := devices[name]; ok || !strings.HasPrefix(name, "sm_") {
		return d, ok
	}
	d, ok := devices[strings.TrimSuffix(strings.TrimSuffix(name, "a"), "f")]
	if ok { // the static share is kept for portability, which these targets give up
		d = d.with(nil)
		delete(d.limits, StaticSharedBytes)
	}
	return d, ok
}
