package cudart

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/history"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/journal"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

// Data that OpenMP does not move is no fault of any one call. Correct programs leave some
// behind on purpose, so all but a section that the runtime would refuse are suspects.

// A doubted mismatch is reported once for a mapping's directive.
type doubted struct {
	mismatch launch.Mismatch
	at       launch.Line
	item     string
}

func (p *process) isDoubted(mismatch launch.Mismatch, m *mapping) bool {
	return p.doubted[doubted{mismatch, m.life.Made.At, m.Expression}]
}

// reportMismatch takes the steps that follow a mapping's allocation. The last is at odds with some of its bytes.
func (p *process) reportMismatch(mismatch launch.Mismatch, m *mapping, place launch.Range, steps ...launch.Step) {
	if p.isDoubted(mismatch, m) {
		return
	}
	p.doubted[doubted{mismatch, m.life.Made.At, m.Expression}] = true
	var b journal.Builder
	life := *m.life
	life.Freed = nil
	span := &launch.Span{Buffer: b.Mention(&life, ""), Range: place}
	for i := range steps {
		steps[i].To = span
	}
	steps[len(steps)-1].Mismatch = mismatch
	h := b.End(steps...)
	if f := history.Misuse(h); f != nil {
		p.Keeper.Found(findingOnHost(h, f))
	}
}

// checkSections runs before the runtime ends the program for a section that grows.
func (t *thread) checkSections(d *directive) {
	for i, item := range d.items {
		m := t.mappingAt(d.device, item.host)
		if item.hasMemory() && item.flags&mapImplicit == 0 && m != nil && m.host.Within(item.host) != item.host {
			t.reportMismatch(launch.Extends, m, launch.Range{}, launch.Step{Action: launch.Map, Call: string(d.kind), At: d.at, Mapping: d.mappingOf(i, 0)})
		}
	}
}

// checkHostObject looks for the header that glibc's malloc puts before a block, and for that of the next.
func (t *thread) checkHostObject(m *mapping, base address) {
	const header, inUse, isMapped, flags, page = 8, 1, 2, 7, 4096
	word := func(at address) uint64 {
		if !t.client.IsMapped(at) {
			return 0
		}
		value, _ := shim.At[uint64](t.client, at).Get() // 0 is no header
		return value
	}
	isHeader := func(word uint64) bool { return word&header == 0 && word >= 32 && word < 1<<40 }
	if m.Skipped < 0 || base%16 != 0 || !strings.HasSuffix(m.Expression, "]") || t.isDoubted(launch.Exceeds, m) {
		return
	}
	own := word(base - header)
	size := own &^ flags
	room := size - header - own&isMapped/isMapped*header
	if !isHeader(own) || uint64(m.Skipped)+m.Size <= room {
		return
	}
	next := word(base - header + address(size))
	if own&isMapped != 0 && size%page == 0 && base%page == 16 || own&isMapped == 0 && isHeader(next) && next&(inUse|isMapped) == inUse {
		t.reportMismatch(launch.Exceeds, m, launch.Range{Size: room - min(room, uint64(m.Skipped))}, launch.Step{Action: launch.Map, Call: m.life.Made.Call, At: m.life.Made.At})
	}
}

// checkSaved runs at a mapping's end.
func (p *process) checkSaved(m *mapping) {
	p.confirmHostRead(m)
	if m.writer != nil && len(m.Members) == 0 && p.fault == success {
		p.reportMismatch(launch.Unsaved, m, launch.Range{}, m.writer.Step(), m.life.Freed.Step())
	}
}

// A pastRegion is a target region that has run, and how it used the host's sections.
type pastRegion struct {
	op   *journal.Op
	uses []sectionUse
}

type sectionUse struct {
	*mapping
	writes bool
}

// checkRegion runs after a region that has passed, and before the device takes on its results.
func (t *thread) checkRegion(op *journal.Op) {
	const remembered = 8
	now := pastRegion{op: op}
	t.checkScalars(t.directive)
	for _, use := range op.Uses { // each read comes before its write
		m := t.mappingOf(t.memory.Find(address(use.Life.Extent.Offset)))
		if m == nil {
			continue
		}
		now.uses = append(now.uses, sectionUse{&mapping{Mapping: m.Mapping, host: m.host, life: m.life}, use.Access == failure.Write})
		t.confirmHostRead(m)
		outlasts := m.life.Made.At != op.At
		if use.Access == failure.Write {
			m.writer = op
		} else {
			m.writer = nil
		}
		if outlasts && use.Access == failure.Write {
			t.checkHostReads(op, m)
		} else if outlasts {
			t.checkFresh(op, m)
		}
	}
	for _, other := range t.regions {
		t.checkOrder(other, now)
		t.checkOrder(now, other) // as a nowait region may run late
	}
	t.regions = append(t.regions[max(0, len(t.regions)+1-remembered):], now)
}

// checkFresh compares the host's section with what it was at its last transfer: all of a small one, and evenly spread pages of a large one.
func (t *thread) checkFresh(op *journal.Op, m *mapping) {
	const pages = 16
	step := max(1, m.Size/launch.PageSize/pages) * launch.PageSize
	var changed launch.Ranges
	for at := uint64(0); at < m.Size && !t.isDoubted(launch.StaleDevice, m); at += step {
		size := min(launch.PageSize, m.Size-at)
		if !t.client.IsMapped(address(m.host.Offset+at)) || !t.client.IsMapped(address(m.host.Offset+at+size-1)) { // it may have been freed
			return
		}
		host, err := shim.At[byte](t.client, address(m.host.Offset+at)).Slice(size)
		if err != nil {
			return
		}
		changed = append(changed, t.changesOnHost(m, m.padding+at, host)...)
	}
	if len(changed) == 0 || m.excused == maxExcused {
		return
	}
	m.excused++
	uses, _ := history.Footprint(t.ctx, op.Run.Placed) // it ran before, so only ctx can stop it
	for _, use := range uses {
		if stale := use.Addresses.Shared(changed...); use.Access == failure.Read && stale.Size > 0 {
			t.reportMismatch(launch.StaleDevice, m, launch.Range{Offset: stale.Offset - m.life.Extent.Offset, Size: stale.Size}, op.Step())
		}
	}
}

// maxExcused bounds how many regions run again to show that they do not read what the host has changed.
const maxExcused = 4

// changesOnHost returns the device's addresses of the words that the host has changed to something that the device does not hold.
func (t *thread) changesOnHost(m *mapping, offset uint64, host []byte) (changed launch.Ranges) {
	const word = 8
	size := uint64(len(host))
	agreed := m.agreed.Cut(offset, size)
	if bytes.Equal(host, agreed.Bytes) {
		return nil
	}
	device, unwritten := m.allocation.Data.Read(offset, size), m.agreed.UnwrittenIn(launch.Range{Offset: offset, Size: size}, int(size))
	for at := uint64(0); at < size; at += word {
		end := min(at+word, size)
		if bytes.Equal(host[at:end], agreed.Bytes[at:end]) || bytes.Equal(host[at:end], device[at:end]) {
			continue
		}
		isAttached := end-at == word && t.arena.issued(address(binary.LittleEndian.Uint64(device[at:])))
		if !isAttached && unwritten.Shared(launch.Range{Offset: offset + at, Size: end - at}).Size == 0 {
			changed = changed.Plus(launch.Range{Offset: m.life.Extent.Offset + offset + at, Size: end - at})
		}
	}
	return changed
}

// checkHostReads goes by the source, since the host's reads of its own memory are not seen.
func (t *thread) checkHostReads(op *journal.Op, m *mapping) {
	const largestScalar = 16
	isArray := m.Size > largestScalar || strings.HasSuffix(m.Expression, "]")
	if t.isDoubted(launch.StaleHost, m) || slices.ContainsFunc(t.directive.items, func(i mapItem) bool { return i.flags&mapAlways != 0 && i.host == m.host }) {
		return
	}
	at := op.At
	at.Line = journal.FileOf(at).ReadAfter(at.Line, m.life.Symbol, isArray)
	if at.Line != 0 {
		m.earlyRead = []launch.Step{op.Step(), {Action: launch.Touch, At: at}}
	}
}

// confirmHostRead runs at a mapping's next use, unless a function that was called before the read has fetched it.
func (p *process) confirmHostRead(m *mapping) {
	if m.earlyRead != nil {
		p.reportMismatch(launch.StaleHost, m, launch.Range{}, m.earlyRead...)
	}
	m.earlyRead = nil
}

// checkScalars looks for a result that a region leaves in its own copy of a scalar. The optimiser has removed that store.
func (t *thread) checkScalars(d *directive) {
	for _, item := range d.items {
		if item.flags&(mapLiteral|mapImplicit) != mapLiteral|mapImplicit || item.expression == "" || t.doubted[doubted{launch.Unsaved, d.at, item.expression}] {
			continue
		}
		file, read := journal.FileOf(d.at), d.at
		read.Line = file.ReadAfter(d.at.Line, item.expression, false)
		if read.Line != 0 && file.Assigns(d.at.Line, item.expression) {
			copied := &launch.Mapping{Expression: item.expression, Type: launch.MapPrivate, Implicit: true, Size: item.host.Size}
			life := &journal.Life{Symbol: item.expression, Mapping: copied, Made: t.begin(launch.Allocate)}
			t.reportMismatch(launch.Unsaved, &mapping{Mapping: copied, life: life}, launch.Range{}, launch.Step{Action: launch.Touch, At: read})
		}
		t.doubted[doubted{launch.Unsaved, d.at, item.expression}] = true
	}
}

// checkOrder goes by the source too, since tasks are the business of the host's runtime.
func (t *thread) checkOrder(first, second pastRegion) {
	from, to := first.op.At, second.op.At
	if from.Path() != to.Path() || from.Line >= to.Line {
		return
	}
	file := journal.FileOf(from)
	pragmas := file.Pragmas(from.Line, to.Line)
	if len(pragmas) < 2 || !pragmas[0].Has("nowait") || pragmas[0].Has("depend") && pragmas[len(pragmas)-1].Has("depend") || !file.AreSiblings(from.Line, to.Line) {
		return
	}
	for _, p := range pragmas[1:] {
		if p.Has("taskwait", "barrier") {
			return
		}
	}
	for _, a := range first.uses {
		for _, b := range second.uses {
			if (a.writes || b.writes) && a.host.Within(b.host).Size > 0 {
				t.reportMismatch(launch.Unawaited, b.mapping, launch.Range{}, first.op.Step(), second.op.Step())
			}
		}
	}
}
