package cudart

import (
	"bytes"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/history"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/journal"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/resident"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

// An extent is a cudaExtent. Its width is in bytes, except where an array has it in elements.
type extent struct{ Width, Height, Depth uint64 }

func line(size uint64) extent { return extent{size, 1, 1} }

func (e extent) empty() bool { return e.Width == 0 || e.Height == 0 || e.Depth == 0 }

// A region is where the rows of an extent lie.
type region struct {
	start        address
	pitch, slice uint64 // bytes from one row to the next, and from one plane to the next
}

// at moves the start by some bytes, rows and planes.
func (r region) at(x, y, z uint64) region {
	r.start += address(x + y*r.pitch + z*r.slice)
	return r
}

func (r region) span(e extent) uint64 {
	const most = 1 << 60 // so that the sum cannot wrap
	return min(e.Width, most) + min(product(e.Height-1, r.pitch), most) + min(product(e.Depth-1, r.slice), most)
}

// addresses returns the bytes of the rows.
func (r region) addresses(e extent) (rows launch.Ranges) {
	for row := range e.Height * e.Depth {
		rows = rows.Plus(launch.Range{Offset: uint64(r.at(0, row%e.Height, row/e.Height).start), Size: e.Width})
	}
	return rows.Merged()
}

// A transfer is a copy, or without a source a fill.
type transfer struct {
	to, from  *region
	extent    extent
	direction launch.Direction
}

// check reports what is wrong with a transfer, and returns its op if it can be made.
func (t *thread) check(tr transfer) (*journal.Op, error) {
	if err := t.passOnSpoiled(tr); err != nil {
		return nil, err
	}
	op := t.begin(map[bool]launch.Action{true: launch.Fill, false: launch.Copy}[tr.from == nil])
	// Lines and names are slow to find, so the call is first judged without them.
	f := history.Misuse(t.historyOf(&journal.Builder{Nameless: true}, op, tr))
	if f != nil && (f.Doubt == "" || t.isFirstSuspicion(f)) {
		t.misused(t.historyOf(&journal.Builder{}, op, tr))
	}
	for _, r := range []*region{tr.to, tr.from} {
		switch {
		case r == nil:
		case tr.extent.Height > 1 && r.pitch < tr.extent.Width:
			return nil, invalidPitch
		case f != nil && f.Doubt == "", t.arena.issued(r.start) && t.memory.Find(r.start) == nil:
			return nil, invalidValue
		case t.memory.Find(r.start) != nil:
			access := map[bool]failure.Access{true: failure.Write, false: failure.Read}[r == tr.to]
			op.Uses = append(op.Uses, journal.Use{Life: t.lifeAt(r.start), Access: access, Addresses: r.addresses(tr.extent)})
		}
	}
	return op, nil
}

// A suspicion is a kind of suspect in the calls from one place.
type suspicion struct {
	kind   failure.Kind
	caller address
}

func (t *thread) isFirstSuspicion(f *failure.Failure) bool {
	s := suspicion{f.Kind, t.request.Caller}
	isFirst := !t.suspected[s]
	t.suspected[s] = true
	return isFirst
}

func (t *thread) historyOf(b *journal.Builder, op *journal.Op, tr transfer) launch.History {
	spanOf := func(r *region) *launch.Span {
		if r == nil {
			return nil
		}
		life := t.lifeAt(r.start)
		if life != nil && life.Kind == resident.Registered && life.Extent.End()-uint64(r.start) < r.span(tr.extent) {
			life = nil // the host's memory goes on behind it
		}
		span := b.Span(life, launch.Range{Offset: uint64(r.start), Size: r.span(tr.extent)})
		if tr.extent.Height > 1 {
			span.Width, span.Pitch = tr.extent.Width, r.pitch
		}
		return span
	}
	step := b.Step(op)
	step.To, step.From, step.Direction = spanOf(tr.to), spanOf(tr.from), tr.direction
	if tr.from != nil && !t.arena.issued(tr.to.start) {
		step.Unwritten = t.firstUnwritten(*tr.from, tr.extent)
	}
	return b.End(step)
}

func (t *thread) firstUnwritten(r region, e extent) *launch.Range {
	const searched = 1 << 12 // ranges
	a := t.memory.Find(r.start)
	if a == nil || a.Data == nil || a.Data.Mask() == nil || r.span(e) > a.Size-a.Offset(r.start) || e.Height > 1 && r.pitch < e.Width {
		return nil
	}
	r.start -= a.Address
	if first := a.Data.UnwrittenIn(launch.Range{Offset: uint64(r.start), Size: r.span(e)}, searched).Shared(r.addresses(e)...); first.Size > 0 {
		return &first
	}
	return nil
}

// overran reports a copy that does not fit a variable or an array.
func (t *thread) overran(life *journal.Life, addresses launch.Range) {
	var b journal.Builder
	step := t.begin(launch.Copy).Step()
	if strings.Contains(t.request.Name, "From") {
		step.From = b.Span(life, addresses)
	} else {
		step.To = b.Span(life, addresses)
	}
	t.misused(b.End(step))
}

// writeRows fills a region piece by piece. Source is given each piece's place in the extent, and its size.
func (t *thread) writeRows(to region, e extent, source func(x, y, z, size uint64) (launch.Patch, error)) error {
	var patches []launch.Patch
	var gathered uint64
	for row := range e.Height * e.Depth {
		y, z := row%e.Height, row/e.Height
		for x := uint64(0); x < e.Width; x += resident.ChunkBytes {
			patch, err := source(x, y, z, min(resident.ChunkBytes, e.Width-x))
			if err != nil {
				return err
			}
			patch.Offset = uint64(to.at(x, y, z).start - to.start)
			patches, gathered = append(patches, patch), gathered+uint64(len(patch.Bytes))
			if gathered >= resident.ChunkBytes {
				t.write(to.start, patches)
				patches, gathered = nil, 0
			}
		}
	}
	t.write(to.start, patches)
	return nil
}

func (t *thread) read(from address, size uint64) (launch.Patch, error) {
	if t.arena.issued(from) {
		a := t.memory.Find(from)
		return a.Data.Cut(a.Offset(from), size), nil
	}
	data, err := shim.At[byte](t.client, from).Slice(size)
	return launch.Patch{Bytes: data}, err
}

// write applies patches whose offsets count from an address.
func (t *thread) write(start address, patches []launch.Patch) {
	if !t.arena.issued(start) {
		for _, patch := range patches {
			t.client.Write(start+address(patch.Offset), patch.Bytes)
		}
		return
	}
	a := t.memory.Find(start)
	for i, patch := range patches {
		patches[i].Offset += a.Offset(start)
		t.memory.NoteEscapes(patch.Bytes)
		t.journal.Displace(max(uint64(len(patch.Bytes)), min(a.Size, launch.PageSize)/uint64(len(patches))))
	}
	a.Data, a.Changed = a.Data.Patched(patches...), true
}

// A copying is work that copies memory.
type copying struct {
	to, from  region
	extent    extent
	direction launch.Direction
}

func linearCopy(to, from address, size uint64) copying {
	return copying{to: region{start: to}, from: region{start: from}, extent: line(size)}
}

func (w copying) run(t *thread) error {
	if w.extent.empty() {
		return nil
	}
	op, err := t.check(transfer{&w.to, &w.from, w.extent, w.direction})
	if err != nil {
		return err
	}
	t.did(op)
	if t.lifeAt(w.to.start) == nil { // a copy to plain memory is never asynchronous
		t.journal.Wait(t.working.order.Seen)
	}
	defer t.noteTransfer(w.to.start, w.from.start, w.extent.Width)
	return t.writeRows(w.to, w.extent, func(x, y, z, size uint64) (launch.Patch, error) { return t.read(w.from.at(x, y, z).start, size) })
}

// A filling is work that repeats a pattern of 1, 2, 4 or 8 bytes.
type filling struct {
	to      region
	extent  extent
	pattern []byte
}

func (w filling) run(t *thread) error {
	if w.extent.empty() {
		return nil
	}
	op, err := t.check(transfer{to: &w.to, extent: w.extent})
	if err != nil {
		return err
	}
	t.did(op)
	a := t.memory.Find(w.to.start)
	if a != nil && a.Data != nil && w.extent == line(a.Size) && len(bytes.Trim(w.pattern, "\x00")) == 0 {
		a.Data, a.Changed = launch.Zeros(a.Size), true // which costs no memory
		t.journal.Displace(a.Size)
		return nil
	}
	chunk := bytes.Repeat(w.pattern, int(min(w.extent.Width, resident.ChunkBytes))/len(w.pattern))
	return t.writeRows(w.to, w.extent, func(_, _, _, size uint64) (launch.Patch, error) { return launch.Patch{Bytes: chunk[:size]}, nil })
}
