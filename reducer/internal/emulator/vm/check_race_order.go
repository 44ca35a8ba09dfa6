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
}

func (k *knowledge) join(other knowledge) {
	k.acquired, k.polled = max(k.acquired, other.acquired), max(k.polled, other.polled)
	k.blockFenced, k.deviceFenced = max(k.blockFenced, other.blockFenced), max(k.deviceFenced, other.deviceFenced)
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
	knows    []knowledge // by lane; empty until one learns something
	syncedAt moment      // when all lanes last met
	meetings []*meeting  // by lane; empty until only some of them have met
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
		w.knows, w.meetings = w.knows[:0], w.meetings[:0]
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
func (w *warp) orderLanes(lanes LaneMask) {
	if len(w.knows) > 0 {
		var pooled knowledge
		for m := lanes; m != 0; m &= m - 1 {
			pooled.join(w.knows[m.First()])
		}
		w.learn(lanes, pooled)
	}
	now := w.core.tick()
	if w.live&^lanes == 0 {
		w.syncedAt, w.meetings = now, w.meetings[:0]
		return
	}
	met := w.meetingOf(lanes)
	for m := lanes; m != 0; m &= m - 1 {
		w.meetings[m.First()], met.seen[m.First()] = met, now
	}
}

// meetingOf returns a meeting that holds what any of the lanes has seen, and
// that no other lane refers to.
func (w *warp) meetingOf(lanes LaneMask) *meeting {
	if len(w.meetings) == 0 {
		w.meetings = append(w.meetings, make([]*meeting, w.size)...)
	}
	met := w.meetings[lanes.First()]
	if met == nil || met.lanes != lanes {
		met = &meeting{lanes: lanes}
	}
	var merged *meeting
	for m := lanes; m != 0; m &= m - 1 {
		if earlier := w.meetings[m.First()]; earlier != nil && earlier != met && earlier != merged {
			merged = earlier
			for lane, at := range earlier.seen[:w.size] {
				met.seen[lane] = max(met.seen[lane], at)
			}
		}
	}
	return met
}

// seen returns the moment before which other's accesses precede those of lane.
func (w *warp) seen(lane, other uint8) moment {
	if len(w.meetings) > 0 && w.meetings[lane] != nil {
		return max(w.syncedAt, w.meetings[lane].seen[other])
	}
	return w.syncedAt
}

// fence makes the lanes' next volatile or atomic write release what came before.
func (w *warp) fence(lanes LaneMask, s Scope) {
	k := knowledge{blockFenced: w.core.tick()}
	if s == DeviceScope {
		k.deviceFenced = k.blockFenced
	}
	w.learn(lanes, k)
}

// execFence has its scope in imm.
func execFence(w *warp, o *Op) {
	if s := Scope(o.imm); s != NoScope {
		w.fence(w.mask, s)
	}
	if w.core.machine.target.Lockstep {
		w.orderLanes(w.mask)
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
func (w *warp) acquire(lane uint8, address uint64) {
	k := knowledge{polled: w.core.tick()}
	// What a grid barrier orders is forgotten. A release there belongs to the next one.
	if w.core.flags != nil && address != w.core.machine.target.GridBarrier {
		k.acquired = *w.core.flag(address)
	}
	w.learn(1<<lane, k)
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
	if w.syncedAt > w.core.lastBarrier || slices.ContainsFunc(w.meetings, func(m *meeting) bool { return m != nil }) {
		for other := range ours {
			ours[other] = max(ours[other], min(fenced, w.seen(lane, uint8(other))))
		}
	}
}

// follows reports whether what a lane does now happens after an earlier access.
func (w *warp) follows(lane uint8, m mark, kind accessKind) bool {
	sameBlock := m.at >= w.core.blockStart
	if other := m.thread() - w.first; sameBlock {
		if m.at < w.core.lastBarrier || other == int(lane) || other >= 0 && other < w.size && m.at < w.seen(lane, uint8(other)) {
			return true
		}
	}
	switch k := w.knowledgeOf(lane); {
	case kind == syncWrite && m.at <= k.polled: // as when the last block to take a ticket resets the counter
		return true
	case m.at >= k.acquired:
		return false
	case sameBlock:
		return w.core.released.toBlock.covers(m)
	}
	r := w.core.releasedEarlier[m.at.block()]
	return r != nil && (r.toDevice.covers(m) || m.at < r.relayed && r.toBlock.covers(m))
}
