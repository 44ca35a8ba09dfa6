package driver

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sort"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

const pointerBytes = 8

// A Relocation makes pointers follow buffers that have moved. It takes for a
// pointer each aligned word that points into such a buffer, or to its end.
type Relocation struct{ moves []move }

type move struct{ from, to, size uint64 }

// NewRelocation takes the buffers from their recorded addresses to the given ones.
func NewRelocation(buffers []Memory, addresses map[string]uint64) Relocation {
	var moves []move
	for _, b := range buffers {
		if b.Address != 0 && b.Address != addresses[b.Name] {
			moves = append(moves, move{b.Address, addresses[b.Name], b.Size})
		}
	}
	return relocationOf(moves)
}

func relocationOf(moves []move) Relocation {
	slices.SortFunc(moves, func(a, b move) int { return cmp.Compare(a.from, b.from) })
	return Relocation{moves}
}

// Inverse takes the pointers back.
func (r Relocation) Inverse() Relocation {
	var moves []move
	for _, m := range r.moves {
		moves = append(moves, move{m.to, m.from, m.size})
	}
	return relocationOf(moves)
}

func (r Relocation) word(word uint64) uint64 {
	after := sort.Search(len(r.moves), func(i int) bool { return r.moves[i].from > word })
	if after == 0 || word-r.moves[after-1].from > r.moves[after-1].size {
		return word
	}
	return word - r.moves[after-1].from + r.moves[after-1].to
}

// words returns data itself if it holds no pointer.
func (r Relocation) words(data []byte) []byte {
	var patched []byte
	for at := 0; at+pointerBytes <= len(data); at += pointerBytes {
		word := binary.LittleEndian.Uint64(data[at:])
		moved := r.word(word)
		if moved == word {
			continue
		}
		if patched == nil {
			patched = slices.Clone(data)
		}
		binary.LittleEndian.PutUint64(patched[at:], moved)
	}
	if patched == nil {
		return data
	}
	return patched
}

// Contents returns memory with its pointers moved.
func (r Relocation) Contents(data *launch.Bytes) *launch.Bytes {
	if len(r.moves) == 0 {
		return data
	}
	var patches []launch.Patch
	for i := range data.Pages() {
		page := data.Page(i)
		if moved := r.words(page); len(page) > 0 && &moved[0] != &page[0] {
			patches = append(patches, launch.Patch{Offset: uint64(i) * launch.PageSize, Bytes: moved})
		}
	}
	return data.Patched(patches...)
}

// Arg returns an argument with its pointers moved.
func (r Relocation) Arg(arg launch.Arg) launch.Arg {
	switch arg.Kind {
	case launch.BytesArg:
		arg.Bytes = r.words(arg.Bytes)
	case launch.PointerArg, launch.I64Arg:
		arg.Bits = r.word(arg.Bits)
	}
	return arg
}
