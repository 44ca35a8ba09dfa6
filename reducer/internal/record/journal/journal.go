// Package journal remembers what a process has done to the emulated device's memory:
// who allocated, wrote and freed it, and which streams may still be using it.
package journal

import (
	"context"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/history"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/resident"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

// An Op is one call that allocates, frees or uses memory.
type Op struct {
	Action launch.Action
	Call   string
	Stack  shim.Stack
	At     launch.Line // of a call in Python or a directive of OpenMP, in place of the Stack
	Uses   []Use
	// A launch has these. Its snapshot and footprint are dropped in time.
	Kernel string
	Number int
	Run    *Run
	// A target region has the pointers that it was given with no section, and what once was mapped at a failure's address.
	Unmapped []string
	Former   *Life

	serial    uint64
	displaced uint64 // by all ops before it
	stream    *Stream
	afterWait *Op // the last of its stream
	tick      uint64
}

// A Run is what is needed to see a launch again.
type Run struct {
	Snapshot *launch.Launch
	Placed   *launch.Launch // with every variable at its address

	footprint []*history.Use
}

// A Use is an op's reading or writing of one allocation.
type Use struct {
	Life   *Life
	Access failure.Access
	// Addresses is exact, except for a launch, where it only bounds them.
	Addresses launch.Ranges
}

// A Life is an allocation, also after it has ended.
type Life struct {
	Extent      launch.Range // of addresses
	Kind        resident.Kind
	Symbol      string // of a variable, or of what is mapped
	Mapping     *launch.Mapping
	Made, Freed *Op

	writers []*Op // the latest, oldest first
}

// IsShared reports whether the host can use the allocation too.
func (l *Life) IsShared() bool {
	return l.Kind == resident.Managed || l.Kind == resident.Pinned || l.Kind == resident.Registered
}

// What is kept of the past is bounded, so that a long run costs no more than a short one.
const (
	maxWriters  = 32       // of one allocation
	maxFreed    = 1 << 16  // allocations
	maxRuns     = 256      // launches that can be seen again
	leastBudget = 64 << 20 // bytes that those may hold, if the device's memory is less
)

// A Journal is that of one process. The zero value is empty.
type Journal struct {
	lives       map[*resident.Allocation]*Life
	freed       []*Life
	freedOnHost []*Life // fewer, as every copy looks through them
	runs        []*Op
	pending     []*Op // that the host has not waited for

	serial, displaced, liveBytes uint64
}

// Begin numbers an op.
func (j *Journal) Begin(op Op) *Op {
	j.serial++
	op.serial, op.displaced = j.serial, j.displaced
	return &op
}

// Of returns the life of an allocation, which begins if it is new.
func (j *Journal) Of(a *resident.Allocation) *Life {
	if j.lives[a] == nil {
		if j.lives == nil {
			j.lives = map[*resident.Allocation]*Life{}
		}
		j.lives[a] = &Life{Extent: launch.Range{Offset: uint64(a.Address), Size: a.Size}, Kind: a.Kind}
		if a.Variable != nil {
			j.lives[a].Symbol = gpu.SourceName(a.Variable.Global.Name)
		}
		j.liveBytes += a.Size
	}
	return j.lives[a]
}

// End notes that an op has freed an allocation.
func (j *Journal) End(a *resident.Allocation, by *Op) {
	life := j.Of(a)
	delete(j.lives, a)
	life.Freed, j.liveBytes = by, j.liveBytes-a.Size
	j.freed = append(j.freed[max(0, len(j.freed)+1-maxFreed):], life)
	if a.Kind == resident.Managed || a.Kind == resident.Pinned {
		j.freedOnHost = append(j.freedOnHost[max(0, len(j.freedOnHost)+1-maxRuns):], life)
	}
	j.Displace(a.Size)
}

// Forget drops an allocation that may or may not have ended.
func (j *Journal) Forget(a *resident.Allocation) {
	delete(j.lives, a)
	j.liveBytes -= a.Size
}

// HasFreed reports whether any allocation has ended.
func (j *Journal) HasFreed() bool { return len(j.freed) > 0 }

// Near returns the allocation, live or not, that an address lies in or up to reach bytes behind, or nil.
func (j *Journal) Near(address, reach uint64) *Life {
	isNear := func(l *Life) bool { return address-l.Extent.Offset < l.Extent.Size+reach }
	for _, life := range j.lives {
		if isNear(life) {
			return life
		}
	}
	for _, life := range slices.Backward(j.freed) {
		if isNear(life) {
			return life
		}
	}
	return nil
}

// FreedOnHost returns the managed or pinned allocation that once held an address, or nil.
func (j *Journal) FreedOnHost(address uint64) *Life {
	for _, life := range slices.Backward(j.freedOnHost) {
		if address-life.Extent.Offset < life.Extent.Size {
			return life
		}
	}
	return nil
}

// Displace notes that some bytes are no longer the device's, and so may be held by
// snapshots alone. The oldest go once those are more than the device's own.
func (j *Journal) Displace(bytes uint64) {
	j.displaced += bytes
	for len(j.runs) > maxRuns || len(j.runs) > 0 && j.displaced-j.runs[0].displaced > max(j.liveBytes, leastBudget) {
		j.runs[0].Run, j.runs = nil, j.runs[1:]
	}
}

// Did notes the writes of an op.
func (j *Journal) Did(op *Op) {
	if op.Run != nil {
		j.runs = append(j.runs, op)
	}
	for _, use := range op.Uses {
		if use.Access != failure.Write {
			continue
		}
		life := use.Life
		if op.Action != launch.Run && use.Addresses.Shared(life.Extent) == life.Extent {
			life.writers = nil
		}
		life.writers = append(life.writers[max(0, len(life.writers)+1-maxWriters):], op)
	}
	j.Displace(0)
}

// footprint returns exactly what a launch used, or nothing if that is no longer known.
func (op *Op) footprint(ctx context.Context) []*history.Use {
	if op.Run == nil {
		return nil
	}
	if op.Run.footprint == nil {
		op.Run.footprint, _ = history.Footprint(ctx, op.Run.Placed) // it ran before, so only ctx can stop it
	}
	return op.Run.footprint
}

// exactly returns what an op did to one allocation. Only a launch's uses have an instruction.
func (op *Op) exactly(ctx context.Context, life *Life) (uses []*history.Use) {
	if op.Action == launch.Run {
		return slices.DeleteFunc(slices.Clone(op.footprint(ctx)), func(u *history.Use) bool { return u.Addresses.Shared(life.Extent).Size == 0 })
	}
	for _, use := range op.Uses {
		if use.Life == life {
			uses = append(uses, &history.Use{Access: use.Access, Addresses: use.Addresses})
		}
	}
	return uses
}

// lastWriter returns the op before another that last wrote an address, or nil if that is not known.
func (l *Life) lastWriter(ctx context.Context, address uint64, before *Op) *Op {
	writes := func(u *history.Use) bool {
		return u.Access == failure.Write && u.Addresses.Shared(launch.Range{Offset: address, Size: 1}).Size > 0
	}
	for _, op := range slices.Backward(l.writers) {
		switch {
		case op.serial >= before.serial:
		case op.Action == launch.Run && op.Run == nil:
			return nil
		case slices.ContainsFunc(op.exactly(ctx, l), writes):
			return op
		}
	}
	return nil
}
