package launch

import (
	"cmp"
	"slices"
	"sort"
)

// A Range is a run of bytes in a buffer.
type Range struct {
	Offset uint64 `json:"offset"`
	Size   uint64 `json:"size"`
}

// End returns the offset after the last byte.
func (r Range) End() uint64 { return r.Offset + r.Size }

// Within returns the part that two ranges share, which may be empty.
func (r Range) Within(other Range) Range {
	start := max(r.Offset, other.Offset)
	return Range{start, max(min(r.End(), other.End()), start) - start}
}

// Ranges is a set of bytes. Its queries need it to be Merged.
type Ranges []Range

// Plus appends a range, or lengthens the last one by it.
func (s Ranges) Plus(r Range) Ranges {
	if last := len(s) - 1; last >= 0 && r.Offset >= s[last].Offset && r.Offset <= s[last].End() {
		s[last].Size = max(s[last].End(), r.End()) - s[last].Offset
		return s
	}
	return append(s, r)
}

// Merged sorts the ranges in place, and joins those that touch.
func (s Ranges) Merged() Ranges {
	slices.SortFunc(s, func(a, b Range) int { return cmp.Compare(a.Offset, b.Offset) })
	merged := s[:0]
	for _, r := range s {
		merged = merged.Plus(r)
	}
	return merged
}

// Shared returns the first bytes that are in both sets, or an empty range.
func (s Ranges) Shared(others ...Range) Range {
	for _, r := range others {
		i := sort.Search(len(s), func(i int) bool { return s[i].End() > r.Offset })
		if i < len(s) && s[i].Within(r).Size > 0 {
			return s[i].Within(r)
		}
	}
	return Range{}
}

// Clipped returns the part of the set that lies within a range.
func (s Ranges) Clipped(bounds Range) (clipped Ranges) {
	for _, r := range s {
		if r.Within(bounds).Size > 0 {
			clipped = append(clipped, r.Within(bounds))
		}
	}
	return clipped
}
