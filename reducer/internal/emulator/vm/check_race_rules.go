package vm

import (
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// The memory model asks for more than GPUs need in practice. Accesses that only
// it leaves unordered are suspects, and each has a Doubt that says why.

// doubt returns why an access that follows an earlier one does not by the rules, or "".
func (w *warp) doubt(v *visit, m mark) failure.Doubt {
	if w.followsInBlock(v.lane, m, &w.synced) {
		return ""
	}
	k := w.knowledgeOf(v.lane)
	acquired := k.acquiredInDevice
	if m.at >= w.core.blockStart {
		acquired = k.acquiredInBlock
	}
	if v.access.polls { // which no cache keeps, so the branch on a flag is enough
		acquired = max(acquired, k.signalled)
	}
	switch {
	case w.core.isReleased(m, acquired):
		return ""
	case w.followsInBlock(v.lane, m, &w.met):
		return failure.OnlyShuffled
	}
	return failure.NotAcquired
}

// checkDoubt is for an earlier access that does not race outright.
func (w *warp) checkDoubt(v *visit, l *line, granule uint64, m mark, kind accessKind) {
	if !w.core.machine.doubtsRaces || m.at < l.since || kind == syncWrite && m.at <= w.knowledgeOf(v.lane).polled {
		return
	}
	if doubt := w.doubt(v, m); doubt != "" {
		w.race(v, l, granule, m, kind, doubt)
	}
}

// isWeak reports whether a volatile or atomic access can race with another such:
// it is atomic only within its block, or it is a volatile write.
func (m *machine) isWeak(a *access, obj *object) bool {
	return a.polls && (a.scope == BlockScope && obj.tracking != perBlock || a.isVolatileWrite() && m.doubtsRaces && !a.ofLibrary)
}

func (a *access) isVolatileWrite() bool { return a.scope == NoScope && a.kind == failure.Write }

// checkWeak holds a volatile or atomic access against the earlier ones.
func (w *warp) checkWeak(v *visit, l *line, granule uint64) {
	for _, kind := range [...]accessKind{syncWrite, syncRead} {
		if !w.core.mayRace(l, kind) || kind == syncRead && v.kind == syncRead {
			continue
		}
		pair := l.marks[kind][granule]
		for _, m := range [...]mark{pair.latest, pair.other} {
			if m.at >= l.since {
				w.checkWeakPair(v, l, granule, m, kind)
			}
		}
	}
}

func (w *warp) checkWeakPair(v *visit, l *line, granule uint64, m mark, kind accessKind) {
	c := w.core
	ours, theirs := v.access, c.sites[m.site()].op.access
	isOrdered := func() bool {
		return w.followsInBlock(v.lane, m, &w.met) || c.isReleased(m, w.knowledgeOf(v.lane).acquired)
	}
	switch {
	case m.at < c.blockStart && (ours.scope == BlockScope || theirs.scope == BlockScope):
		if !isOrdered() {
			w.race(v, l, granule, m, kind, "")
		}
	case !c.machine.doubtsRaces, !ours.isVolatileWrite() && !theirs.isVolatileWrite(), ours.spins, theirs.spins, ours.ofLibrary, theirs.ofLibrary:
	case theirs.updates && m.at <= w.knowledgeOf(v.lane).polled: // as in follows
	case !isOrdered():
		w.race(v, l, granule, m, kind, failure.Volatile)
	default:
		if doubt := w.doubt(v, m); doubt != "" {
			w.race(v, l, granule, m, kind, doubt)
		}
	}
}

// spins reports whether a load is all that a loop waits for: a flag, which is meant to race.
func (b *Builder) spins(load *ir.Instr) bool {
	l := b.loops[load.Block]
	if l == nil || load.Op != ir.Load {
		return false
	}
	if address, isComputed := load.Pointer().(*ir.Instr); isComputed && l.body[address.Block] && address.Op != ir.Load && !address.Op.IsCast() {
		return false
	}
	for block := range l.body {
		if slices.ContainsFunc(block.Instrs, func(in *ir.Instr) bool { return in.Op == ir.Store && in.Flags.Has("volatile") }) {
			return false
		}
	}
	return true
}
