package launch

import (
	"bytes"
	"slices"
)

// PageSize is the unit in which Bytes are shared and copied.
const PageSize = 1 << 16

// Bytes is the immutable contents of a buffer. It is kept in pages, so that a
// mostly zero buffer costs little and a changed copy shares what it can.
type Bytes struct {
	size  uint64
	pages [][]byte // nil for a page of zeros; the last may be short
	mask  *Bytes   // of the unwritten bytes, or nil
}

// A Patch is a run of bytes at an offset.
type Patch struct {
	Offset uint64
	Bytes  []byte
	Mask   []byte // of those that are unwritten, or nil
}

// Zeros returns size zero bytes.
func Zeros(size uint64) *Bytes {
	return &Bytes{size: size, pages: make([][]byte, (size+PageSize-1)/PageSize)}
}

// BytesOf wraps data, which must not change afterwards.
func BytesOf(data []byte) *Bytes {
	return &Bytes{size: uint64(len(data)), pages: slices.Collect(slices.Chunk(data, PageSize))}
}

// BytesOfPages wraps pages as Page returns them. They must not change afterwards.
func BytesOfPages(size uint64, pages [][]byte) *Bytes { return &Bytes{size: size, pages: pages} }

// Size returns the length in bytes.
func (b *Bytes) Size() uint64 { return b.size }

// Pages returns how many pages there are.
func (b *Bytes) Pages() int { return len(b.pages) }

// Page returns page i, which may be nil if it is all zeros. Do not write to it.
func (b *Bytes) Page(i int) []byte { return b.pages[i] }

// Read returns a copy of n bytes at offset, which must lie inside.
func (b *Bytes) Read(offset, n uint64) []byte {
	out := make([]byte, n)
	for done := uint64(0); done < n; {
		at := offset + done
		if page := b.pages[at/PageSize]; page != nil {
			copy(out[done:], page[at%PageSize:])
		}
		done += PageSize - at%PageSize
	}
	return out
}

// Patched returns a copy with the patches applied. They must lie inside.
func (b *Bytes) Patched(patches ...Patch) *Bytes {
	c := &Bytes{size: b.size, pages: slices.Clone(b.pages)}
	copied := map[uint64]bool{}
	for _, patch := range patches {
		for at, rest := patch.Offset, patch.Bytes; len(rest) > 0; {
			i := at / PageSize
			if !copied[i] {
				copied[i] = true
				c.pages[i] = b.Read(i*PageSize, min(PageSize, b.size-i*PageSize))
			}
			n := copy(c.pages[i][at%PageSize:], rest)
			at, rest = at+uint64(n), rest[n:]
		}
	}
	return c.Marked(b.patchedMask(patches))
}

// Cut returns a copy of n bytes at offset, as a patch that would put them back.
func (b *Bytes) Cut(offset, n uint64) Patch {
	patch := Patch{Offset: offset, Bytes: b.Read(offset, n)}
	if b.mask != nil {
		patch.Mask = b.mask.Read(offset, n)
	}
	return patch
}

// Truncated returns the first size bytes.
func (b *Bytes) Truncated(size uint64) *Bytes {
	c := Zeros(size)
	for i := range c.pages {
		if page := b.pages[i]; page != nil {
			c.pages[i] = page[:min(PageSize, size-uint64(i)*PageSize)]
		}
	}
	if b.mask != nil {
		return c.Marked(b.mask.Truncated(size))
	}
	return c
}

// patchGap is the longest run of zeros that a patch bridges. It keeps the
// elements of an array together.
const patchGap = 16

// Patches returns patches that turn zeros into b, in order. They share b's memory.
func (b *Bytes) Patches() []Patch {
	var patches []Patch
	for i, page := range b.pages {
		for start := 0; start < len(page); start++ {
			if page[start] == 0 {
				continue
			}
			last := start
			for at := start; at < len(page) && at <= last+patchGap; at++ {
				if page[at] != 0 {
					last = at
				}
			}
			patches = append(patches, Patch{Offset: uint64(i)*PageSize + uint64(start), Bytes: page[start : last+1]})
			start = last
		}
	}
	return patches
}

// FirstDifference returns the first offset at which two contents of one size differ.
func (b *Bytes) FirstDifference(other *Bytes) (offset uint64, differ bool) {
	for i := range b.pages {
		if bytes.Equal(b.pages[i], other.pages[i]) {
			continue
		}
		start := uint64(i) * PageSize
		n := min(PageSize, b.size-start)
		theirs := other.Read(start, n)
		for j, ours := range b.Read(start, n) {
			if ours != theirs[j] {
				return start + uint64(j), true
			}
		}
	}
	return 0, false
}
