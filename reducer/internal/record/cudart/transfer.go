package cudart

import (
	"bytes"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/resident"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

// An extent is a cudaExtent. Its width is in bytes, except where an array has it in elements.
type extent struct{ Width, Height, Depth uint64 }

func line(size uint64) extent { return extent{size, 1, 1} }

func (e extent) empty() bool { return e.Width == 0 || e.Height == 0 || e.Depth == 0 }

// A region is where the rows of an extent lie. Addresses tell device memory from
// the host's, so the direction that a program gives is not read.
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

// checkRegion refuses a region that is neither the host's nor inside one allocation.
func (t *thread) checkRegion(r region, e extent) error {
	if e.Height > 1 && r.pitch < e.Width {
		t.Keeper.Doubt("the program copies or sets rows of %d bytes with a pitch of %d; the call fails", e.Width, r.pitch)
		return invalidPitch
	}
	a, size := t.memory.Find(r.start), r.span(e)
	if a != nil && a.Kind == resident.Heap {
		t.Keeper.Doubt("the program copies or sets memory that a kernel got from malloc, which the host cannot use; the call fails")
		return invalidValue
	}
	if !t.arena.issued(r.start) && r.start != 0 || a != nil && size <= a.Size-a.Offset(r.start) {
		return nil
	}
	t.Keeper.Doubt("the program copies or sets %d bytes at %#x, which is not inside an allocation; the call fails", size, r.start)
	return invalidValue
}

// writeRows fills a region piece by piece. Source is given each piece's place in the extent, and its size.
func (t *thread) writeRows(to region, e extent, source func(x, y, z, size uint64) ([]byte, error)) error {
	var patches []launch.Patch
	var gathered uint64
	for row := range e.Height * e.Depth {
		y, z := row%e.Height, row/e.Height
		for x := uint64(0); x < e.Width; x += resident.ChunkBytes {
			data, err := source(x, y, z, min(resident.ChunkBytes, e.Width-x))
			if err != nil {
				return err
			}
			patches = append(patches, launch.Patch{Offset: uint64(to.at(x, y, z).start - to.start), Bytes: data})
			gathered += uint64(len(data))
			if gathered >= resident.ChunkBytes {
				t.write(to.start, patches)
				patches, gathered = nil, 0
			}
		}
	}
	t.write(to.start, patches)
	return nil
}

func (t *thread) read(from address, size uint64) ([]byte, error) {
	if t.arena.issued(from) {
		a := t.memory.Find(from)
		return a.Data.Read(a.Offset(from), size), nil
	}
	return shim.At[byte](t.client, from).Slice(size)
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
	}
	a.Data, a.Changed = a.Data.Patched(patches...), true
}

// A copying is work that copies memory.
type copying struct {
	to, from region
	extent   extent
}

func linearCopy(to, from address, size uint64) copying {
	return copying{region{start: to}, region{start: from}, line(size)}
}

func (w copying) run(t *thread) error {
	if w.extent.empty() {
		return nil
	}
	for _, r := range []region{w.to, w.from} {
		if err := t.checkRegion(r, w.extent); err != nil {
			return err
		}
	}
	return t.writeRows(w.to, w.extent, func(x, y, z, size uint64) ([]byte, error) { return t.read(w.from.at(x, y, z).start, size) })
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
	if err := t.checkRegion(w.to, w.extent); err != nil {
		return err
	}
	a := t.memory.Find(w.to.start)
	if a != nil && a.Data != nil && w.extent == line(a.Size) && len(bytes.Trim(w.pattern, "\x00")) == 0 {
		a.Data, a.Changed = launch.Zeros(a.Size), true // which costs no memory
		return nil
	}
	chunk := bytes.Repeat(w.pattern, int(min(w.extent.Width, resident.ChunkBytes))/len(w.pattern))
	return t.writeRows(w.to, w.extent, func(_, _, _, size uint64) ([]byte, error) { return chunk[:size], nil })
}
