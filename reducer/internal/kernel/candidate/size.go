package candidate

import (
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

type digest = [sha256.Size]byte

type measurement struct {
	// size is compared in order: threads, instructions, bytes, non-zero bytes,
	// other details, and the length of the IR.
	size []uint64
	key  digest
}

// Smaller reports whether c is strictly smaller than another candidate.
func (c *Candidate) Smaller(than *Candidate) bool {
	return slices.Compare(c.measure().size, than.measure().size) < 0
}

// Key is equal for candidates with the same content.
func (c *Candidate) Key() [sha256.Size]byte { return c.measure().key }

// measure is not safe for concurrent use until it has been called once.
func (c *Candidate) measure() *measurement {
	if c.measured != nil {
		return c.measured
	}
	l, text, hash := c.Launch, c.Launch.Module.String(), sha256.New()
	_, _ = io.WriteString(hash, text)
	_, _ = fmt.Fprint(hash, l.Grid, l.Block, l.SharedBytes, l.Args, c.Blocks, c.Threads)
	var nonZero uint64
	details := uint64(len(l.Args)+len(l.Buffers)+len(l.Globals)+len(l.Roots())) + l.SharedBytes + variableOperands(l.Module)
	addContents := func(name string, data *launch.Bytes) {
		summary := c.contents.summarize(data)
		nonZero += summary.nonZero
		_, _ = fmt.Fprint(hash, name, data.Size(), summary.digest)
	}
	for _, b := range l.Buffers {
		addContents(fmt.Sprint(b.Name, "@", b.Address), b.Data)
		details += min(b.Address, 1)
	}
	for _, g := range l.Globals {
		addContents(g.Name, g.Data)
	}
	for _, arg := range l.Args {
		nonZero += countNonZero(arg.Bytes)
	}
	c.measured = &measurement{
		size: []uint64{l.Threads(), uint64(l.Module.InstrCount()), l.BufferBytes(), nonZero, details, uint64(len(text))},
		key:  digest(hash.Sum(nil)),
	}
	return c.measured
}

func variableOperands(m *ir.Module) (n uint64) {
	for in := range m.Instrs() {
		for _, v := range in.Operands() {
			if _, isConst := v.(*ir.Const); !isConst {
				n++
			}
		}
	}
	return n
}

func countNonZero(data []byte) (n uint64) {
	for _, b := range data {
		n += uint64(min(b, 1))
	}
	return n
}

// A contentCache spares reading a large buffer again for each candidate that shares it.
type contentCache struct {
	mu        sync.Mutex
	summaries map[*launch.Bytes]summary
}

type summary struct {
	nonZero uint64
	digest  digest
}

func (c *contentCache) summarize(data *launch.Bytes) summary {
	c.mu.Lock()
	defer c.mu.Unlock()
	s, ok := c.summaries[data]
	if ok {
		return s
	}
	hash := sha256.New()
	for i := range data.Pages() {
		if n := countNonZero(data.Page(i)); n > 0 {
			s.nonZero += n
			_, _ = fmt.Fprint(hash, i, ":")
			hash.Write(data.Page(i))
		}
	}
	s.digest = digest(hash.Sum(nil))
	if c.summaries == nil {
		c.summaries = map[*launch.Bytes]summary{}
	}
	c.summaries[data] = s
	return s
}
