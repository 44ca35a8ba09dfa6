package cudart

import (
	"os"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/journal"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/resident"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

// The host's own accesses are seen only where they fault. Device memory is never
// mapped in the process. Managed and pinned memory is protected between calls, for
// as long as work that the host has not waited for is using it.

var guardRows = []shim.Row{shim.On((*thread).faulted, shim.Fault)}

// maxGuards bounds what each call pays for them. The newest work has the guards.
const maxGuards = 8

type guard struct {
	pages    launch.Range
	readable bool
}

// lowerGuards runs before a call, which may use that memory itself.
func (t *thread) lowerGuards() {
	for _, g := range t.guards {
		t.client.Protect(address(g.pages.Offset), g.pages.Size, shim.ReadWrite)
	}
	t.guards, t.lowered = nil, t.guards
}

// raiseGuards runs after it. With a second thread in the runtime, no moment is between calls.
func (t *thread) raiseGuards() {
	if t.threads > 1 || t.fault != success {
		return
	}
	for _, op := range slices.Backward(t.journal.Pending()) {
		for _, use := range op.Uses {
			g, needed := guardOf(op, use)
			if needed && len(t.guards) < maxGuards && !slices.Contains(t.guards, g) {
				t.guards = append(t.guards, g)
			}
		}
	}
	for _, readable := range []bool{true, false} { // so that the stricter one holds
		for _, g := range t.guards {
			if g.readable == readable {
				t.client.Protect(address(g.pages.Offset), g.pages.Size, map[bool]shim.Protection{true: shim.ReadOnly, false: shim.NoAccess}[readable])
			}
		}
	}
}

// guardOf covers only whole pages that the work uses, since a system call on any
// other byte of a protected page would fail in a correct program.
func guardOf(op *journal.Op, use journal.Use) (g guard, needed bool) {
	life := use.Life
	isOurs := life.Kind == resident.Managed || life.Kind == resident.Pinned
	if !isOurs || life.Freed != nil || len(use.Addresses) != 1 || op.Action == launch.Run && use.Access == failure.Read {
		return g, false
	}
	page := uint64(os.Getpagesize())
	start, end := ir.AlignUp(use.Addresses[0].Offset, page), use.Addresses[0].End()/page*page
	if use.Addresses[0].End() == life.Extent.End() {
		end = ir.AlignUp(life.Extent.End(), page)
	}
	return guard{launch.Range{Offset: start, Size: end - start}, use.Access == failure.Read}, start < end
}

// faulted is told of a bad access of the host's, and returns whether the program may try it again.
func (t *thread) faulted(at address) (retry uint32, err error) {
	life := t.journal.Near(uint64(at), 0)
	if life == nil && t.arena.issued(at) {
		life = t.journal.Near(uint64(at), spacing)
	}
	touched := launch.Range{Offset: uint64(at), Size: 1}
	guarded := slices.IndexFunc(t.lowered, func(g guard) bool { return g.pages.Within(touched).Size > 0 })
	t.crashed = guarded < 0
	if life == nil && guarded < 0 {
		return 0, nil
	}
	op := t.begin(launch.Touch)
	op.Call = ""
	if guarded < 0 {
		t.misused(journal.Touch(op, life, touched))
		return 0, nil
	}
	if life != nil {
		op.Uses = []journal.Use{{Life: life, Access: failure.Read, Addresses: launch.Ranges{touched}}}
		if t.lowered[guarded].readable {
			op.Uses[0].Access = failure.Write
		}
	}
	if h := t.journal.RaceOf(t.ctx, op, nil); h != nil {
		t.misused(h)
	}
	t.journal.WaitForAll() // a guard that stayed would fault again
	return 1, nil
}
