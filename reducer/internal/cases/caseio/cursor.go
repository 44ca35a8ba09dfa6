package caseio

import (
	"encoding/binary"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// A cursor reads a binary file from front to back. Once it has been asked for
// more than there is, it is broken and gives zeros.
type cursor struct {
	file   *launch.Bytes
	at     uint64
	broken bool
}

func (c *cursor) more() bool { return !c.broken && c.at < c.file.Size() }

// finished reports whether exactly the whole file was read.
func (c *cursor) finished() bool { return !c.broken && !c.more() }

func (c *cursor) skip(n uint64) (start uint64, ok bool) {
	if c.broken = c.broken || n > c.file.Size()-c.at; c.broken {
		return 0, false
	}
	c.at += n
	return c.at - n, true
}

// magic steps over a prefix, if it is there.
func (c *cursor) magic(prefix string) bool {
	n := uint64(len(prefix))
	found := c.file.Size()-c.at >= n && string(c.file.Read(c.at, n)) == prefix
	if found {
		c.at += n
	}
	return found
}

func (c *cursor) bytes(n uint64) []byte {
	if start, ok := c.skip(n); ok {
		return c.file.Read(start, n)
	}
	return nil
}

// short is bytes for a name or an argument, whose length a damaged file must not blow up.
func (c *cursor) short(n uint64) []byte {
	const longest = 1 << 20
	c.broken = c.broken || n > longest
	return c.bytes(n)
}

func (c *cursor) contents(n uint64) *launch.Bytes {
	if start, ok := c.skip(n); ok {
		return c.file.Slice(start, n)
	}
	return launch.Zeros(0)
}

func (c *cursor) number(width uint64) uint64 {
	var word [8]byte
	copy(word[:], c.bytes(width))
	return binary.LittleEndian.Uint64(word[:])
}

// each calls entry for the members of a list that starts with their number.
func (c *cursor) each(width uint64, entry func()) {
	const most = 1 << 26
	n := c.number(width)
	for c.broken = c.broken || n > most; n > 0 && !c.broken; n-- {
		entry()
	}
}

// patch reads an offset, a length and bytes, which must fit into size.
func (c *cursor) patch(size uint64) launch.Patch {
	offset, n := c.number(8), c.number(8)
	if c.broken = c.broken || offset > size || n > size-offset; c.broken {
		return launch.Patch{}
	}
	return launch.Patch{Offset: offset, Bytes: c.bytes(n)}
}
