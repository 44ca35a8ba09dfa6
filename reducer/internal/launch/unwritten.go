package launch

import (
	"bytes"
	"slices"
)

// Bytes that nothing has written hold a pattern, and are marked by a mask of
// the same size. A mask has all bits of a byte set, or none.

// Pattern is what a program sees of unwritten bytes. It makes an index, a
// pointer and a floating-point number all absurd.
const Pattern = 0xcd

var (
	patternPage = bytes.Repeat([]byte{Pattern}, PageSize)
	markedPage  = bytes.Repeat([]byte{0xff}, PageSize)
)

func repeated(page []byte, size uint64) *Bytes {
	b := Zeros(size)
	for i := range b.pages {
		n := min(PageSize, size-uint64(i)*PageSize)
		b.pages[i] = page[:n:n]
	}
	return b
}

// Fresh returns size unwritten bytes, which take no memory.
func Fresh(size uint64) *Bytes { return repeated(patternPage, size).Marked(repeated(markedPage, size)) }

// Marked returns the same bytes with another mask, which may be nil.
func (b *Bytes) Marked(mask *Bytes) *Bytes {
	if mask != nil && !slices.ContainsFunc(mask.pages, func(page []byte) bool { return page != nil }) {
		mask = nil
	}
	return &Bytes{size: b.size, pages: b.pages, mask: mask}
}

// Mask returns the mask of the unwritten bytes, or nil if there are none.
func (b *Bytes) Mask() *Bytes { return b.mask }

// MaskOf returns a mask in which some ranges are marked. They must lie inside.
func MaskOf(size uint64, unwritten Ranges) *Bytes {
	mask, all := Zeros(size), repeated(markedPage, size)
	var partial []Patch
	for _, r := range unwritten {
		for at := r.Offset; at < r.End(); at = at/PageSize*PageSize + PageSize {
			n := min(r.End()-at, PageSize-at%PageSize)
			if whole := all.pages[at/PageSize]; n == uint64(len(whole)) {
				mask.pages[at/PageSize] = whole
			} else {
				partial = append(partial, Patch{Offset: at, Bytes: markedPage[:n]})
			}
		}
	}
	return mask.Patched(partial...)
}

// UnwrittenIn returns the unwritten bytes within a range, or only the first most runs of them.
func (b *Bytes) UnwrittenIn(r Range, most int) (ranges Ranges) {
	for at := r.Offset; b.mask != nil && at < r.End() && len(ranges) <= most; at += PageSize - at%PageSize {
		page := b.mask.pages[at/PageSize]
		if page == nil {
			continue
		}
		marks := page[at%PageSize:][:min(r.End()-at, PageSize-at%PageSize)]
		if isMarked(marks) {
			ranges = ranges.Plus(Range{at, uint64(len(marks))})
			continue
		}
		for i, mark := range marks {
			if mark != 0 {
				ranges = ranges.Plus(Range{at + uint64(i), 1})
			}
		}
	}
	return ranges[:min(len(ranges), most)]
}

func isMarked(page []byte) bool { return page != nil && bytes.Equal(page, markedPage[:len(page)]) }

// WithUnwrittenAs returns the bytes with each unwritten one set to 0 or Pattern, and still marked.
func (b *Bytes) WithUnwrittenAs(value byte) *Bytes {
	if b.mask == nil {
		return b
	}
	c := &Bytes{size: b.size, pages: slices.Clone(b.pages), mask: b.mask}
	for i, marks := range b.mask.pages {
		switch {
		case marks == nil:
		case isMarked(marks) && value == 0:
			c.pages[i] = nil
		case isMarked(marks):
			c.pages[i] = patternPage[:len(marks):len(marks)]
		default:
			c.pages[i] = b.Read(uint64(i)*PageSize, uint64(len(marks)))
			for at, mark := range marks {
				if mark != 0 {
					c.pages[i][at] = value
				}
			}
		}
	}
	return c
}

// MaskPage returns a page for a mask, given one in which any bits may be set.
// It changes that page. A byte with some written bit counts as written.
func MaskPage(bits []byte) []byte {
	if isZero(bits) {
		return nil
	}
	if isMarked(bits) {
		return markedPage[:len(bits):len(bits)]
	}
	for at, set := range bits {
		if set != 0xff {
			bits[at] = 0
		}
	}
	return bits
}

func isZero(page []byte) bool { return bytes.Equal(page, zeroPage[:len(page)]) }

// patchedMask returns the mask after the patches.
func (b *Bytes) patchedMask(patches []Patch) *Bytes {
	if b.mask == nil && !slices.ContainsFunc(patches, func(p Patch) bool { return p.Mask != nil }) {
		return nil
	}
	mask := Zeros(b.size)
	if b.mask != nil {
		copy(mask.pages, b.mask.pages)
	}
	copied := map[uint64]bool{}
	for _, patch := range patches {
		for done := uint64(0); done < uint64(len(patch.Bytes)); {
			at := patch.Offset + done
			i, n := at/PageSize, min(uint64(len(patch.Bytes))-done, PageSize-at%PageSize)
			marks := zeroPage[:n]
			if patch.Mask != nil {
				marks = patch.Mask[done:][:n]
			}
			done += n
			if patch.Mask == nil && (mask.pages[i] == nil || n == PageSize) {
				mask.pages[i], copied[i] = nil, false
				continue
			}
			if !copied[i] {
				mask.pages[i], copied[i] = mask.Read(i*PageSize, min(PageSize, b.size-i*PageSize)), true
			}
			copy(mask.pages[i][at%PageSize:], marks)
		}
	}
	for i := range copied {
		mask.pages[i] = MaskPage(mask.pages[i])
	}
	return mask
}
