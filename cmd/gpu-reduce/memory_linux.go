package main

import (
	"cmp"
	"slices"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

func tightestMemoryLimit() (limit memoryLimit, known bool) {
	var limits []memoryLimit
	if bytes, err := memlimit.FromSystem(); err == nil {
		limits = append(limits, memoryLimit{bytes, "this machine"})
	}
	if bytes, err := memlimit.FromCgroup(); err == nil {
		limits = append(limits, memoryLimit{bytes, "the container's limit"})
	}
	limits = append(limits, resourceLimits()...)
	if len(limits) == 0 {
		return limit, false
	}
	return slices.MinFunc(limits, func(a, b memoryLimit) int { return cmp.Compare(a.bytes, b.bytes) }), true
}

// resourceLimits count address space, of which the runtime has taken much before it uses any.
func resourceLimits() (limits []memoryLimit) {
	const arena, least = 64 << 20, 32 << 20 // the heap grows by arenas
	self, err := procfs.Self()
	if err != nil {
		return nil
	}
	status, err := self.NewStatus()
	if err != nil {
		return nil
	}
	for _, r := range []struct {
		resource int
		taken    uint64
		source   string
	}{{unix.RLIMIT_AS, status.VmSize + 4*arena, "ulimit -v"}, {unix.RLIMIT_DATA, status.VmData + arena, "ulimit -d"}} {
		var allowed unix.Rlimit
		if unix.Getrlimit(r.resource, &allowed) == nil && allowed.Cur != unix.RLIM_INFINITY {
			limits = append(limits, memoryLimit{max(allowed.Cur, r.taken+least) - r.taken, r.source})
		}
	}
	return limits
}
