package cudart

import "github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"

// The emulated device's addresses are ones that the host does not use. They are
// far apart and not reused, so that a stray or stale pointer hits nothing.
const (
	arenaStart = 0x2a5f_8000_0000
	arenaEnd   = 0x4f00_0000_0000
	spacing    = 16 << 20
)

type arena struct{ used uint64 }

func (a *arena) reserve(size uint64) (address, error) {
	if size > arenaEnd-arenaStart || a.used+size > arenaEnd-arenaStart {
		return 0, outOfMemory
	}
	start := arenaStart + address(a.used)
	a.used = ir.AlignUp(a.used+size+spacing, spacing)
	return start, nil
}

// issued reports whether an address is, or once was, one of the emulated device.
func (a *arena) issued(at address) bool { return uint64(at-arenaStart) < a.used }
