package vm

import "slices"

// This file decides which accesses happen before which. Whole-block barriers
// and warp synchronisation are modelled exactly. Flags, locks and named barriers
// are modelled by scalar clocks: an access is ordered before a thread if it has
// been released, and the thread has acquired something at least as recent. That
// can hide a race behind unrelated synchronisation, but cannot invent one.

// A moment is a block's place in the run, in the high half, and a count of the
// synchronisations in that block. Moment 0 is before the launch.
type moment uint64

func startOfBlock(index uint64) moment { return moment(index<<32 + 1) }

func (t moment) block() uint64 { return uint64(t >> 32) }

// A Scope says which threads a fence or an atomic synchronises with.
type Scope uint8

// The scopes.
const (
	NoScope Scope = iota
	BlockScope
	DeviceScope
)

// knowledge is what a thread has learnt, by itself or from those it has met.
type knowledge struct {
	acquired                  moment // the latest release that it has read from
	polled                    moment // its latest volatile or atomic read
	blockFenced, deviceFenced moment

	// The memory model grants less than acquired: what a fence of each scope has
	// followed, and to volatile and atomic accesses what came from a flag, not a lock.
	acquiredInBlock, acquiredInDevice, signalled moment
}

// acquiring returns the knowledge after an acquire fence.
func (k knowledge) acquiring(s Scope) knowledge {
	if s != NoScope {
		k.acquiredInBlock = k.acquired
	}
	if s == DeviceScope {
		k.acquiredInDevice = k.acquired
	}
	return k
}

func (k *knowledge) join(other knowledge) {
	k.acquired, k.polled = max(k.acquired, other.acquired), max(k.polled, other.polled)
	k.blockFenced, k.deviceFenced = max(k.blockFenced, other.blockFenced), max(k.deviceFenced, other.deviceFenced)
	k.acquiredInBlock, k.acquiredInDevice = max(k.acquiredInBlock, other.acquiredInBlock), max(k.acquiredInDevice, other.acquiredInDevice)
	k.signalled = max(k.signalled, other.signalled)
}

// A publication says which of a block's accesses have been released: those
// before a moment.
type publication struct {
	all      moment
	byThread []moment
}

func (p *publication) covers(m mark) bool {
	return m.at < p.all || p.byThread != nil && m.at < p.byThread[m.thread()]
}

// releases is what one block has published.
type releases struct {
	toBlock, toDevice publication
	relayed           moment // before which toBlock has been passed on to the device
}

// blockOrdering is a core's part of the happens-before relation.
type blockOrdering struct {
	now, blockStart, lastBarrier moment
	common, best                 knowledge // of every thread, and of any
	released                     releases
	releasedEarlier              map[uint64]*releases // by block
	// flags has the latest release to each address. Addresses may share an
	// entry, which only adds order.
	flags *[1 << 12]moment
}

// warpOrdering is a warp's part of it.
type warpOrdering struct {
	knows []knowledge // by lane; empty until one learns something
	// met counts every exchange, and synced only those that are meant to order memory.
	met, synced laneOrder
}

// A laneOrder says which accesses of a warp's lanes come before which.
type laneOrder struct {
	at       moment     // when all lanes last met
	meetings []*meeting // by lane; empty until only some of them have met
}

// A meeting says, for lanes that synchronised, up to when they have seen each lane.
type meeting struct {
	lanes LaneMask
	seen  [maxLanes]moment
}

func (c *core) startOrdering(index uint64) {
	if c.released.toDevice.byThread != nil {
		if c.releasedEarlier == nil {
			c.releasedEarlier = map[uint64]*releases{}
		}
		c.releasedEarlier[c.now.block()] = new(c.released)
	}
	start := startOfBlock(index)
	c.quietReads = c.quietReads[:0]
	for _, shared := range c.machine.shared {
		c.objects[shared.id].changedAt = 0
	}
	c.now, c.blockStart, c.lastBarrier = start, start, start
	c.common, c.best, c.released = knowledge{}, knowledge{}, releases{}
	for _, w := range c.warps {
		w.knows, w.met.meetings, w.synced.meetings = w.knows[:0], w.met.meetings[:0], w.synced.meetings[:0]
	}
}

func (c *core) tick() moment {
	c.now++
	return c.now
}

// orderBlock puts all that the block has done before all that it will do.
func (c *core) orderBlock() {
	c.lastBarrier, c.common, c.quietReads = c.tick(), c.best, c.quietReads[:0]
}

func (w *warp) knowledgeOf(lane uint8) knowledge {
	k := w.core.common
	if len(w.knows) > 0 {
		k.join(w.knows[lane])
	}
	return k
}

func (w *warp) learn(lanes LaneMask, k knowledge) {
	if len(w.knows) == 0 {
		w.knows = append(w.knows, make([]knowledge, w.size)...)
	}
	for ; lanes != 0; lanes &= lanes - 1 {
		w.knows[lanes.First()].join(k)
	}
	w.core.best.join(k)
}

// orderLanes puts all that some lanes have done before all that they will do.
func (w *warp) orderLanes(lanes LaneMask, byTheRules bool) {
	if len(w.knows) > 0 {
		var pooled knowledge
		for m := lanes; m != 0; m &= m - 1 {
			pooled.join(w.knows[m.First()])
		}
		w.learn(lanes, pooled)
	}
	now := w.core.tick()
	w.met.meet(w, lanes, now)
	if byTheRules && w.core.machine.doubtsRaces {
		w.synced.meet(w, lanes, now)
	}
}

func (o *laneOrder) meet(w *warp, lanes LaneMask, now moment) {
	if w.live&^lanes == 0 {
		o.at, o.meetings = now, o.meetings[:0]
		return
	}
	met := o.meetingOf(w, lanes)
	for m := lanes; m != 0; m &= m - 1 {
		o.meetings[m.First()], met.seen[m.First()] = met, now
	}
}

// meetingOf returns a meeting that holds what any of the lanes has seen, and
// that no other lane refers to.
func (o *laneOrder) meetingOf(w *warp, lanes LaneMask) *meeting {
	if len(o.meetings) == 0 {
		o.meetings = append(o.meetings, make([]*meeting, w.size)...)
	}
	met := o.meetings[lanes.First()]
	if met == nil || met.lanes != lanes {
		met = &meeting{lanes: lanes}
	}
	var merged *meeting
	for m := lanes; m != 0; m &= m - 1 {
		if earlier := o.meetings[m.First()]; earlier != nil && earlier != met && earlier != merged {
			merged = earlier
			for lane, at := range earlier.seen[:w.size] {
				met.seen[lane] = max(met.seen[lane], at)
			}
		}
	}
	return met
}

// seen returns the moment before which other's accesses precede those of lane.
func (o *laneOrder) seen(lane, other uint8) moment {
	if len(o.meetings) > 0 && o.meetings[lane] != nil {
		return max(o.at, o.meetings[lane].seen[other])
	}
	return o.at
}

// fence makes the lanes' next volatile or atomic write release what came before.
func (w *warp) fence(lanes LaneMask, s Scope) {
	k := knowledge{blockFenced: w.core.tick()}
	if s == DeviceScope {
		k.deviceFenced = k.blockFenced
	}
	w.learn(lanes, k)
}

// execFence has in imm to whom it releases, and in c from whom it acquires.
func execFence(w *warp, o *Op) {
	if s := Scope(o.imm); s != NoScope {
		w.fence(w.mask, s)
	}
	if w.core.machine.doubtsRaces {
		for _, lane := range w.lanes {
			w.learn(1<<lane, w.knowledgeOf(lane).acquiring(Scope(w.reg(o.c)[lane])))
		}
	}
	if w.core.machine.target.Lockstep {
		w.orderLanes(w.mask, true)
	}
}

func (c *core) flag(address uint64) *moment {
	if c.flags == nil {
		c.flags = new([1 << 12]moment)
	}
	return &c.flags[mix(address/8, 0)%uint64(len(c.flags))]
}

// acquire follows a volatile or atomic read. It asks for no fence: the usual
// CUDA idioms have none on the reading side, and rely on a branch instead.
func (w *warp) acquire(lane uint8, address uint64, a *access) {
	k := knowledge{polled: w.core.tick()}
	// What a grid barrier orders is forgotten. A release there belongs to the next one.
	if w.core.flags != nil && address != w.core.machine.target.GridBarrier {
		k.acquired = *w.core.flag(address)
	}
	if !a.locks {
		k.signalled = k.acquired
	}
	w.core.polled = true
	w.learn(1<<lane, k.acquiring(a.acquires))
}

// release follows a volatile or atomic write.
func (w *warp) release(lane uint8, address uint64) {
	if k := w.knowledgeOf(lane); k.blockFenced > w.core.lastBarrier || k.deviceFenced != 0 {
		w.publish(lane, k)
		flag := w.core.flag(address)
		*flag = max(*flag, k.blockFenced, k.acquired)
	}
}

func (w *warp) publish(lane uint8, k knowledge) {
	w.extend(&w.core.released.toBlock, lane, k.blockFenced)
	if k.deviceFenced != 0 {
		w.extend(&w.core.released.toDevice, lane, k.deviceFenced)
		w.core.released.relayed = max(w.core.released.relayed, min(k.deviceFenced, k.acquired))
	}
}

// extend adds to p the accesses before a fence that are ordered before a lane.
func (w *warp) extend(p *publication, lane uint8, fenced moment) {
	if p.byThread == nil {
		p.byThread = make([]moment, w.core.machine.launch.Block.Count())
	}
	p.all = max(p.all, min(fenced, w.core.lastBarrier))
	ours := p.byThread[w.first:][:w.size]
	ours[lane] = max(ours[lane], fenced)
	if w.met.at > w.core.lastBarrier || slices.ContainsFunc(w.met.meetings, func(m *meeting) bool { return m != nil }) {
		for other := range ours {
			ours[other] = max(ours[other], min(fenced, w.met.seen(lane, uint8(other))))
		}
	}
}

// follows reports whether what a lane does now happens after an earlier access.
func (w *warp) follows(lane uint8, m mark, kind accessKind) bool {
	if w.followsInBlock(lane, m, &w.met) {
		return true
	}
	k := w.knowledgeOf(lane)
	resets := kind == syncWrite && m.at <= k.polled // as when the last block to take a ticket resets the counter
	return resets || w.core.isReleased(m, k.acquired)
}

// followsInBlock is follows by barriers, meetings of lanes and the thread's own order.
func (w *warp) followsInBlock(lane uint8, m mark, lanes *laneOrder) bool {
	other := m.thread() - w.first
	return m.at >= w.core.blockStart &&
		(m.at < w.core.lastBarrier || other == int(lane) || other >= 0 && other < w.size && m.at < lanes.seen(lane, uint8(other)))
}

// isReleased reports whether an access comes before a thread that has acquired up to a moment.
func (c *core) isReleased(m mark, acquired moment) bool {
	switch {
	case m.at >= acquired:
		return false
	case m.at >= c.blockStart:
		return c.released.toBlock.covers(m)
	}
	r := c.releasedEarlier[m.at.block()]
	return r != nil && (r.toDevice.covers(m) || m.at < r.relayed && r.toBlock.covers(m))
}
