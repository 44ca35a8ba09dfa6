package vm

import (
	"math/bits"
	"unsafe"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// An accessKind sorts accesses by what they conflict with. Volatile and atomic
// ones are how threads synchronise, so they do not race with each other.
type accessKind uint8

const (
	plainRead accessKind = iota
	plainWrite
	syncRead
	syncWrite
	accessKinds
)

// rivals lists the kinds that each kind can race with.
var rivals = [accessKinds][]accessKind{
	plainRead:  {plainWrite, syncWrite},
	plainWrite: {plainWrite, plainRead, syncWrite, syncRead},
	syncRead:   {plainWrite},
	syncWrite:  {plainWrite, plainRead},
}

// A mark is one thread's access, as the race detector remembers it.
type mark struct {
	at moment
	// who has, from the lowest bit: 12 for the thread, 8 for the low byte of the
	// offset, 20 for the site and 24 for the barrier interval.
	who uint64
}

const (
	maxBlockThreads = 1 << 12
	maxSites        = 1 << 20
)

func (m mark) thread() int { return int(m.who % maxBlockThreads) }

func (m mark) site() siteID { return siteID(m.who >> 20 % maxSites) }

func (m mark) interval() uint32 { return uint32(m.who >> 40) }

// start returns where the access began, given an offset inside it.
func (m mark) start(inside uint64) uint64 { return inside - uint64(uint8(inside)-uint8(m.who>>12)) }

// by completes a mark that has only its moment, site and interval.
func (m mark) by(thread int, offset uint64) mark {
	return mark{m.at, m.who | uint64(thread) | uint64(uint8(offset))<<12}
}

// A markPair holds two accesses of one kind to a granule: the latest, and of
// those before it the one least likely to be ordered with what comes next.
type markPair struct{ latest, other mark }

// lineSize is the number of bytes whose history is allocated together.
const lineSize = 256

// A line is the history of lineSize bytes. It keeps marks for granules that are
// as wide as the narrowest access so far.
type line struct {
	object *object
	index  uint64
	shift  uint8  // log2 of a granule's size
	exact  bool   // it outlives the block, so the marks of earlier blocks count
	since  moment // older marks are left over from other memory
	usedAt moment // the start of the last block that touched it

	marks  [accessKinds][]markPair
	latest [accessKinds]moment
	// agreed has, for a granule to which unordered threads wrote one value, a
	// bit for each of their warps.
	agreed []uint64
	// touched is this block's footprint, a bit for each byte.
	touched [accessKinds][lineSize / 64]uint64
}

// A pageHistory is what is known of the accesses to one page of an object.
type pageHistory struct {
	lines []*line
	// earlier is the footprint of the blocks that have ended.
	earlier [accessKinds][]uint64
}

func (c *core) historyAt(obj *object, offset uint64) *pageHistory {
	if obj.history == nil {
		obj.history = make([]*pageHistory, len(obj.pages))
	}
	h := obj.history[offset/pageSize]
	if h == nil {
		size := min(pageSize, obj.size-offset/pageSize*pageSize)
		h = &pageHistory{lines: make([]*line, (size+lineSize-1)/lineSize)}
		obj.history[offset/pageSize] = h
		c.pagesWatched++
		if c.pagesWatched > maxWrittenBytes/pageSize {
			GiveUp("the launch changes more than the emulator's limit of %d GiB of memory", maxWrittenBytes>>30)
		}
	}
	return h
}

// lineAt returns the line that holds an offset, ready for this block's marks.
func (c *core) lineAt(obj *object, offset uint64) *line {
	slot := &c.historyAt(obj, offset).lines[offset%pageSize/lineSize]
	if *slot == nil {
		*slot = c.newLine(obj, offset/lineSize)
	}
	l := *slot
	if l.usedAt != c.blockStart {
		l.usedAt, c.lines = c.blockStart, append(c.lines, l)
	}
	return l
}

func (c *core) newLine(obj *object, index uint64) *line {
	var l *line
	exact := obj.tracking == exactly || obj.exactLines[index]
	if n := len(c.spareLines); n > 0 && !exact {
		l, c.spareLines = c.spareLines[n-1], c.spareLines[:n-1]
	} else {
		c.reserve(uint64(unsafe.Sizeof(line{})))
		l = &line{}
	}
	l.object, l.index, l.exact, l.since = obj, index, exact, c.blockStart
	l.shift, l.latest, l.agreed = uint8(bits.TrailingZeros(WidestAccess)), [accessKinds]moment{}, nil
	for kind := range l.marks {
		l.marks[kind] = l.marks[kind][:0]
	}
	if exact {
		l.since = 1
	}
	return l
}

// refine narrows the line's granules until the bounds of an access fall between them.
func (c *core) refine(l *line, bounds uint64) {
	shift := uint8(bits.TrailingZeros64(bounds))
	for kind, marks := range l.marks {
		if len(marks) > 0 {
			l.marks[kind] = spread(marks, c.grow(marks, shift), l.shift-shift)
		}
	}
	if l.agreed != nil {
		l.agreed = spread(l.agreed, make([]uint64, lineSize>>shift), l.shift-shift)
	}
	l.shift = shift
}

// spread repeats each element of from 1<<shift times in to, which may overlap it.
func spread[T any](from, to []T, shift uint8) []T {
	for i := len(to) - 1; i >= 0; i-- {
		to[i] = from[i>>shift]
	}
	return to
}

// grow returns room for a line's marks of one kind, with stale contents.
func (c *core) grow(marks []markPair, shift uint8) []markPair {
	n := lineSize >> shift
	if n <= cap(marks) {
		return marks[:n]
	}
	c.reserve(uint64(n-cap(marks)) * uint64(unsafe.Sizeof(markPair{})))
	return make([]markPair, n)
}

// marksOf returns the marks of a kind that is about to get another.
func (c *core) marksOf(l *line, kind accessKind) []markPair {
	if len(l.marks[kind]) == 0 {
		l.marks[kind] = c.grow(l.marks[kind], l.shift)
	}
	l.latest[kind] = c.now
	return l.marks[kind]
}

// mayRace reports whether any mark of a kind could be unordered with the present.
func (c *core) mayRace(l *line, kind accessKind) bool {
	return l.latest[kind] >= c.lastBarrier || l.exact && l.latest[kind] != 0
}

// distance ranks an earlier access by how much it takes to be ordered with it:
// nothing, a warp's meeting, a barrier, or a release by another block.
func (w *warp) distance(l *line, m mark, thread int) int {
	switch {
	case m.at < w.core.lastBarrier:
		return 3 * int(arith.Bit(m.at >= l.since && m.at < w.core.blockStart))
	case m.thread() == thread:
		return 0
	}
	return 1 + int(arith.Bit(uint(m.thread()-w.first) >= uint(w.size)))
}

func (w *warp) remember(l *line, p *markPair, m mark) {
	if d := w.distance(l, p.latest, m.thread()); d > 0 && d >= w.distance(l, p.other, m.thread()) {
		p.other = p.latest
	}
	p.latest = m
}

// touch adds bytes of the line to the block's footprint.
func (l *line) touch(kind accessKind, from, to uint64) {
	for from < to {
		n := min(to-from, 64-from%64)
		l.touched[kind][from/64] |= arith.LowBits(uint8(n)) << (from % 64)
		from += n
	}
}

// A siteID names an op together with the calls that led to it. 0 is the launch.
type siteID uint32

type site struct {
	op     *Op
	caller siteID
}

// siteTable numbers the sites that a core has met.
type siteTable struct {
	sites   []site
	siteIDs map[site]siteID
}

func (t *siteTable) siteOf(o *Op, f *frame) siteID {
	if f.caller != nil && f.site == 0 {
		f.site = t.siteOf(&f.caller.fn.code[f.returnPC-1], f.caller)
	}
	if o.lastSite != 0 && t.sites[o.lastSite].caller == f.site {
		return o.lastSite
	}
	s := site{o, f.site}
	id, ok := t.siteIDs[s]
	if !ok {
		if t.siteIDs == nil {
			t.sites, t.siteIDs = make([]site, 1), map[site]siteID{}
		}
		id = siteID(len(t.sites))
		if id == maxSites {
			GiveUp("memory is accessed along more than %d call paths, which is the emulator's limit", maxSites)
		}
		t.sites, t.siteIDs[s] = append(t.sites, s), id
	}
	o.lastSite = id
	return id
}

// callersOf returns the calls that led to a site, innermost first.
func (t *siteTable) callersOf(id siteID) []*ir.Instr {
	var calls []*ir.Instr
	for id = t.sites[id].caller; id != 0; id = t.sites[id].caller {
		calls = append(calls, t.sites[id].op.in)
	}
	return calls
}
