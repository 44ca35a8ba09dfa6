package vm

import (
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// A WarpAccess is what the active lanes of a warp are about to read or write,
// with one instruction, in either global or shared memory.
type WarpAccess struct {
	Instr       *ir.Instr
	Kind        failure.Access
	Shared      bool
	Polls       bool   // it is volatile or atomic
	Size, Align uint64 // for each lane
	Block       launch.Dim
	FirstThread int      // the index of lane 0 in the block
	Lanes       []uint8  // ascending
	Addresses   []uint64 // one for each of Lanes

	// The first of Lanes is at Offset in this object.
	Object             failure.Object
	ObjectName         string
	ObjectSize, Offset uint64
}

// Clone returns a copy that may be kept.
func (a *WarpAccess) Clone() WarpAccess {
	c := *a
	c.Lanes, c.Addresses = slices.Clone(a.Lanes), slices.Clone(a.Addresses)
	return c
}

// An AccessWatcher is told of each access to global or shared memory, in order.
type AccessWatcher interface {
	// Restart says that the launch runs from its beginning, which may happen again.
	Restart()
	// Access may not keep its argument.
	Access(*WarpAccess)
	// Fork returns a watcher for blocks that run on the side; any goroutine may call
	// it. Join takes that back, once its blocks are next in order.
	Fork() AccessWatcher
	Join(fork AccessWatcher)
}

// forShare returns the options of a machine that runs some blocks on the side.
func (o Options) forShare() Options {
	if o.Accesses != nil {
		o.Accesses = o.Accesses.Fork()
	}
	return o
}

// watched returns an op's exec, made to tell Options.Accesses first.
func (b *Builder) watched(o Op) func(*warp, *Op) {
	exec := o.exec
	if o.access.size > 0 {
		return func(w *warp, o *Op) {
			w.reportAccess(WarpAccess{Instr: o.in, Kind: o.access.kind, Polls: o.access.polls, Size: o.access.size, Align: o.access.align}, w.mask, o.a, o.b)
			exec(w, o)
		}
	}
	align := uint64(1)
	if b.Instr.Op == ir.Call && b.Instr.NumArgs() > 0 {
		align = max(b.Instr.ArgAttrs(0).Uint("align"), 1)
	}
	// A copy or a fill. Lanes with different lengths count as diverged.
	return func(w *warp, o *Op) {
		lengths := w.reg(o.c)
		for rest := w.mask; rest != 0; {
			length, lanes := rest.sameAsFirst(lengths)
			site := WarpAccess{Instr: o.in, Kind: failure.Read, Size: length, Align: align}
			if source := o.access.regs; len(source) == 2 {
				w.reportAccess(site, lanes, source[0], source[1])
			}
			site.Kind, rest = failure.Write, rest&^lanes
			w.reportAccess(site, lanes, o.a, o.b)
		}
		exec(w, o)
	}
}

// reportAccess sorts the lanes by the memory that they point to. Lanes that
// point to neither, or outside their object, are left out.
func (w *warp) reportAccess(site WarpAccess, lanes LaneMask, address, provenance Reg) {
	global, shared := &w.core.accessed[0], &w.core.accessed[1]
	global.Lanes, global.Addresses, shared.Lanes, shared.Addresses = global.Lanes[:0], global.Addresses[:0], shared.Lanes[:0], shared.Addresses[:0]
	addresses, provenances := w.reg(address), w.reg(provenance)
	for lanes != 0 {
		first := lanes.First()
		obj, into := w.core.objects[provenances[first]], global
		if obj == nil && addresses[first] < SharedWindow {
			obj = w.objectAt(addresses[first], first)
		}
		switch {
		case obj == nil || site.Size-1 >= obj.size:
			lanes &= lanes - 1
			continue
		case obj.Storage == failure.Shared:
			into = shared
		case obj.Storage == failure.Private, obj.Storage == failure.Parameter, obj.Storage == failure.LaunchInfo, obj.inConstantSpace:
			lanes = withoutValue(lanes&(lanes-1), provenances, obj.id)
			continue
		}
		lanes = into.addRun(obj, site.Size, lanes, addresses, provenances)
	}
	for _, a := range [...]*WarpAccess{global, shared} {
		if len(a.Lanes) > 0 {
			a.Instr, a.Kind, a.Size, a.Align = site.Instr, site.Kind, site.Size, site.Align
			a.Polls, a.Shared, a.Block, a.FirstThread = site.Polls, a == shared, w.core.block, w.first
			w.core.machine.opts.Accesses.Access(a)
		}
	}
}

// withoutValue drops lanes from the low end for as long as they have a value.
func withoutValue(lanes LaneMask, values []uint64, value uint64) LaneMask {
	for lanes != 0 && values[lanes.First()] == value {
		lanes &= lanes - 1
	}
	return lanes
}

// addRun takes the first lane, and those after it that point to the same object. It returns the rest.
func (a *WarpAccess) addRun(obj *object, size uint64, rest LaneMask, addresses, provenances []uint64) LaneMask {
	lanes, list := a.Lanes, a.Addresses
	for {
		if lane := rest.First(); addresses[lane]-obj.base <= obj.size-size {
			lanes, list = append(lanes, lane), append(list, addresses[lane])
		}
		rest &= rest - 1
		if rest == 0 || provenances[rest.First()] != obj.id {
			break
		}
	}
	if len(a.Lanes) == 0 && len(lanes) > 0 {
		a.Object, a.ObjectName, a.ObjectSize, a.Offset = obj.Object, obj.name, obj.size, list[0]-obj.base
	}
	a.Lanes, a.Addresses = lanes, list
	return rest
}
