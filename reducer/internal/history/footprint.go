package history

import (
	"context"
	"runtime"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// A Use is the global memory that one instruction of a launch reads or writes.
type Use struct {
	Instr     *ir.Instr
	Access    failure.Access
	Polls     bool          // it is volatile or atomic
	Addresses launch.Ranges // merged
}

// Footprint runs a launch to see which addresses it uses.
func Footprint(ctx context.Context, l *launch.Launch) ([]*Use, error) {
	w := &footprintWatcher{}
	_, err := emulator.Run(ctx, l, emulator.Options{Jobs: runtime.GOMAXPROCS(0), Accesses: w, VerdictOnly: true, Suspects: true})
	for _, u := range w.uses {
		u.Addresses = u.Addresses.Merged()
	}
	return w.uses, err
}

type useKey struct {
	instr  *ir.Instr
	access failure.Access
}

type footprintWatcher struct {
	uses  []*Use
	byKey map[useKey]*Use
}

func (w *footprintWatcher) Restart() { *w = footprintWatcher{} }

func (w *footprintWatcher) useLike(like Use) *Use {
	key := useKey{like.Instr, like.Access}
	if w.byKey[key] == nil {
		if w.byKey == nil {
			w.byKey = map[useKey]*Use{}
		}
		w.byKey[key] = &Use{Instr: like.Instr, Access: like.Access, Polls: like.Polls}
		w.uses = append(w.uses, w.byKey[key])
	}
	return w.byKey[key]
}

func (u *Use) add(r launch.Range) {
	const worthMerging = 1 << 10
	if len(u.Addresses) == cap(u.Addresses) && len(u.Addresses) >= worthMerging {
		u.Addresses = u.Addresses.Merged()
		u.Addresses = slices.Grow(u.Addresses, len(u.Addresses)) // so that merging stays rare
	}
	u.Addresses = u.Addresses.Plus(r)
}

func (w *footprintWatcher) Access(a *emulator.WarpAccess) {
	if a.Shared {
		return
	}
	u := w.useLike(Use{Instr: a.Instr, Access: a.Kind, Polls: a.Polls})
	for _, address := range a.Addresses {
		u.add(launch.Range{Offset: address, Size: a.Size})
	}
}

func (*footprintWatcher) Fork() emulator.AccessWatcher { return &footprintWatcher{} }

func (w *footprintWatcher) Join(fork emulator.AccessWatcher) {
	for _, theirs := range fork.(*footprintWatcher).uses {
		ours := w.useLike(*theirs)
		for _, r := range theirs.Addresses {
			ours.add(r)
		}
	}
}
