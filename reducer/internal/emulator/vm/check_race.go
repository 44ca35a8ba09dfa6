package vm

import (
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// maxRaces bounds the pairs of instructions that one block reports.
const maxRaces = 1 << 10

// raceState is a core's state for finding races.
type raceState struct {
	lines        []*line // that this block has touched
	spareLines   []*line
	pagesWatched int
	postponed    []postponedRace
	isPostponed  map[postponedKey]bool
	// peeks are the plain loads that a warp has followed with a compare-and-swap,
	// minimum or maximum at the same address, which puts a stale first guess right.
	// They do not race with atomics. The value is that atomic.
	peeks map[*ir.Instr]*access
}

type racePair struct {
	write, other *ir.Instr
	object       *object
	doubt        failure.Doubt
}

// A visit is one lane's access on its way through the history.
type visit struct {
	op     *Op
	access *access
	lane   uint8
	kind   accessKind
	offset uint64
	mark   mark
}

func (a *access) class() accessKind {
	return accessKind(arith.Bit(a.kind == failure.Write) + 2*arith.Bit(a.polls))
}

// stamp returns the part of a mark that all lanes of an op share.
func (w *warp) stamp(o *Op) mark {
	return mark{w.core.now, uint64(w.core.siteOf(o, w.frame))<<20 | uint64(w.core.interval)<<40}
}

// track checks a valid access to shared or global memory for races, and records
// it. It runs before the access itself.
func (w *warp) track(o *Op, lane uint8, obj *object, offset uint64, a *access) {
	kind := a.class()
	if !obj.watch(kind) {
		return
	}
	if obj.needsNoMarks() {
		w.core.claim(obj, kind, offset, offset+a.size, false)
		return
	}
	w.core.beforeTracking(obj, kind)
	if a.awaits() {
		w.acquire(lane, obj.base+offset, a)
	}
	v := visit{o, a, lane, kind, offset, w.stamp(o).by(w.first+int(lane), offset)}
	for at, end := offset, offset+a.size; at < end; {
		l, from := w.core.lineAt(obj, at), at%lineSize
		to := min(from+end-at, lineSize)
		if (from|to)&(1<<l.shift-1) != 0 {
			w.core.refine(l, from|to)
		}
		for granule := from >> l.shift; granule < to>>l.shift; granule++ {
			w.visitGranule(&v, l, granule)
		}
		l.touch(kind, from, to)
		if a.awaits() {
			l.touch(syncRead, from, to)
		}
		if w.core.machine.isWeak(a, obj) { // so that another block's access there gets a closer look
			l.touch(kind-syncRead, from, to)
		}
		at += to - from
	}
	if kind == syncWrite {
		if a.releases != NoScope {
			w.fence(1<<lane, a.releases)
		}
		w.release(lane, obj.base+offset)
	}
}

func (w *warp) visitGranule(v *visit, l *line, granule uint64) {
	own := &w.core.marksOf(l, v.kind)[granule]
	if v.kind == plainWrite && w.unordered(v, l, own.latest, plainWrite) && w.changesNothing(v, l, granule) {
		if w.core.machine.doubtsRaces {
			w.race(v, l, granule, own.latest, plainWrite, failure.SameValue)
		}
		w.agree(l, granule, own.latest)
		w.remember(l, own, v.mark)
		return
	}
	for _, kind := range rivals[v.kind] {
		if w.core.mayRace(l, kind) {
			w.checkAgainst(v, l, granule, kind)
		}
	}
	if v.access.polls && w.core.machine.hasWeakAccesses {
		w.checkWeak(v, l, granule)
	}
	if v.kind != plainWrite {
		w.remember(l, own, v.mark)
		return
	}
	*own = markPair{latest: v.mark}
	if l.agreed != nil {
		l.agreed[granule] = 0
	}
}

func (w *warp) unordered(v *visit, l *line, m mark, kind accessKind) bool {
	return m.at >= l.since && !w.follows(v.lane, m, kind)
}

func (w *warp) checkAgainst(v *visit, l *line, granule uint64, kind accessKind) {
	earlier := &l.marks[kind][granule]
	marks := []mark{earlier.latest, earlier.other}
	if kind == plainWrite && v.access.kind == failure.Read {
		// Of several writes of one value, it is enough to come after one.
		if l.agreed != nil && earlier.latest.at >= w.core.blockStart && l.agreed[granule]&w.core.warpBit(w.first) != 0 {
			return
		}
		if !w.unordered(v, l, earlier.latest, kind) {
			w.checkDoubt(v, l, granule, earlier.latest, kind)
			return
		}
		if earlier.other.at >= l.since && w.follows(v.lane, earlier.other, kind) {
			return
		}
	}
	for _, m := range marks {
		if kind == plainRead && v.access.rechecks && m.at >= w.core.lastBarrier && w.core.warpBit(m.thread()) == w.core.warpBit(w.first) {
			w.core.notePeek(w.core.sites[m.site()].op.in, v.access)
		}
		if w.unordered(v, l, m, kind) {
			w.race(v, l, granule, m, kind, "")
		} else {
			w.checkDoubt(v, l, granule, m, kind)
		}
	}
}

func (c *core) warpBit(thread int) uint64 { return 1 << (thread / c.machine.target.WarpSize % 64) }

func (c *core) notePeek(load *ir.Instr, by *access) {
	if c.peeks == nil {
		c.peeks = map[*ir.Instr]*access{}
	}
	c.peeks[load] = by
}

// changesNothing reports whether a write leaves a granule as it is. Threads that
// all set a flag, or all store one size, give the same result in any order.
func (w *warp) changesNothing(v *visit, l *line, granule uint64) bool {
	if v.access.byteAt == nil {
		return false
	}
	start := l.index*lineSize + granule<<l.shift
	for at := start; at < start+1<<l.shift; at++ {
		next, old := v.access.byteAt(w, v.op, v.lane, at-v.offset), l.object.read(at, 1)
		if uint8(next.bits^old.bits)&^uint8(next.undefined&old.undefined) != 0 {
			return false
		}
	}
	return true
}

func (w *warp) agree(l *line, granule uint64, with mark) {
	if l.agreed == nil {
		l.agreed = make([]uint64, lineSize>>l.shift)
	}
	if with.at < w.core.blockStart {
		l.agreed[granule] = w.core.warpBit(w.first)
	} else {
		l.agreed[granule] |= w.core.warpBit(w.first) | w.core.warpBit(with.thread())
	}
}

// A party is one side of a race.
type party struct {
	mark
	kind   accessKind
	offset uint64
}

func (p party) writes() bool { return p.kind == plainWrite || p.kind == syncWrite }

func (w *warp) race(v *visit, l *line, granule uint64, earlier mark, kind accessKind, doubt failure.Doubt) {
	offset := earlier.start(l.index*lineSize + granule<<l.shift)
	write, other := party{v.mark, v.kind, v.offset}, party{earlier, kind, offset}
	if !write.writes() {
		write, other = other, write
	}
	pair := racePair{w.core.sites[write.site()].op.in, w.core.sites[other.site()].op.in, l.object, doubt}
	if s := w.core.sites[other.site()].op.access.discardable; s != nil && !s.wasUsed(other.mark, write.mark) {
		w.core.postpone(postponedRace{pair, write, other, len(w.core.findings), w.core.faulted})
		return
	}
	w.core.recordRace(pair, write, other)
}

func (c *core) recordRace(pair racePair, write, other party) {
	if c.machine.openMP && c.excuse(pair, write, other) {
		return
	}
	found := c.races[pair]
	if found == nil && other.writes() {
		found = c.races[racePair{pair.other, pair.write, pair.object, pair.doubt}]
	}
	if found == nil {
		if len(c.races) == maxRaces {
			return
		}
		if c.races == nil {
			c.races = map[racePair]*finding{}
		}
		found = c.recordNewRace(pair, write, other)
		c.races[pair] = found
	}
	if write.at >= c.blockStart {
		found.blame(write.thread())
	} else {
		found.blame(other.thread())
	}
}

func (c *core) recordNewRace(pair racePair, write, other party) *finding {
	f := c.describeParty(write, pair.object)
	f.Other, f.Doubt = c.describeParty(other, pair.object), pair.doubt
	f.OutOfScope = pair.doubt == "" && write.kind >= syncRead && other.kind >= syncRead
	if f.Doubt != "" && !c.machine.launch.Strict {
		c.listSuspect(f)
		return &finding{}
	}
	found := c.record(f)
	found.unlessPeek = f.Doubt == "" && write.kind == syncWrite && other.kind == plainRead
	return found
}

func (c *core) describeParty(p party, obj *object) *failure.Failure {
	o := c.sites[p.site()].op
	f := &failure.Failure{
		Kind: failure.DataRace, Access: failure.Read, Size: o.access.size, Align: o.access.align,
		Block: c.machine.blockAt(p.at.block()), Thread: c.machine.launch.Block.At(uint64(p.thread())), Interval: p.interval(),
	}
	if p.writes() {
		f.Access = failure.Write
	}
	f.Locate(o.in, c.callersOf(p.site()))
	obj.describe(f, obj.base+p.offset)
	return f
}
