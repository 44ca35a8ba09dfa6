package look

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// An Explanation is the failing line, the hints and the pictures.
type Explanation struct {
	Excerpt       []Line
	Chain, Folded []Step
	Strips        []Strip
}

// A Line is one of the source.
type Line struct {
	Number int
	Text   string
	Fails  bool
}

// A Step is a hint, and the source that it is about.
type Step struct{ Place, Text, Source string }

// SetExcerpt takes the lines around one that fails.
func (e *Explanation) SetExcerpt(lines []string, failing int) {
	const before, after = 2, 1
	if failing < 1 || failing > len(lines) {
		return
	}
	for n := max(failing-before, 1); n <= min(failing+after, len(lines)); n++ {
		e.Excerpt = append(e.Excerpt, Line{n, lines[n-1], n == failing})
	}
}

// AddHint adds one about a line of a file, whose lines may be nil.
func (e *Explanation) AddHint(file string, line int, text string, lines []string, folded bool) {
	step := Step{Text: text}
	if line != 0 {
		step.Place = fmt.Sprintf("%s:%d", file, line)
	}
	isShown := slices.ContainsFunc(e.Excerpt, func(l Line) bool { return l.Number == line && line <= len(lines) && l.Text == lines[line-1] })
	if line > 0 && line <= len(lines) && !isShown {
		step.Source = strings.TrimSpace(lines[line-1])
	}
	if folded {
		e.Folded = append(e.Folded, step)
	} else {
		e.Chain = append(e.Chain, step)
	}
}

// A Picture says where in a launch a failure lies. Its fields are keys of report.json.
type Picture struct {
	Blocks  uint64 `json:"blocks"`
	Block   uint64 `json:"block"` // that fails, counted along x first
	Threads uint64 `json:"threads"`
	// Failing has the threads of that block that fail at the same place.
	Failing []uint64 `json:"failing"`
	// Bytes is the size of the object that is accessed, or 0, and Offset and Size are those of the access.
	Bytes  uint64 `json:"bytes,omitempty"`
	Offset int64  `json:"offset,omitempty"`
	Size   uint64 `json:"size,omitempty"`
}

// A Strip is a bar that is 100 wide, with the parts that fail.
type Strip struct {
	Caption string
	Whole   Part
	Failing []Part
}

// A Part is a stretch of a strip.
type Part struct{ X, Width float64 }

// SetPicture draws the blocks, the threads and the bytes. The picture may be nil.
func (e *Explanation) SetPicture(p *Picture) {
	if p == nil || p.Blocks == 0 || p.Threads == 0 {
		return
	}
	count := func(n uint64) string { return humanize.Comma(int64(min(n, math.MaxInt64))) }
	part := func(start, size, whole float64) Part {
		width := max(100*size/whole, 0.6) // so that it shows
		return Part{min(100*start/whole, 100-width), width}
	}
	threads := Strip{Caption: fmt.Sprintf("%d of its %s threads", len(p.Failing), count(p.Threads)), Whole: Part{0, 100}}
	for _, thread := range p.Failing {
		threads.Failing = append(threads.Failing, part(float64(thread), 1, float64(p.Threads)))
	}
	e.Strips = []Strip{{fmt.Sprintf("Block %s of %s", count(p.Block), count(p.Blocks)), Part{0, 100}, []Part{part(float64(p.Block), 1, float64(p.Blocks))}}, threads}
	if p.Bytes == 0 || p.Size == 0 {
		return
	}
	// What lies outside the object is drawn beside it, and not to scale.
	bytes := Strip{Caption: fmt.Sprintf("%s bytes at %s, of an object of %s", count(p.Size), humanize.Comma(p.Offset), count(p.Bytes)), Whole: Part{0, 100}}
	switch {
	case p.Offset < 0:
		bytes.Whole, bytes.Failing = Part{4, 96}, []Part{{0, 3}}
	case uint64(p.Offset) >= p.Bytes:
		bytes.Whole, bytes.Failing = Part{0, 96}, []Part{{97, 3}}
	default:
		bytes.Failing = []Part{part(float64(p.Offset), float64(min(p.Size, p.Bytes)), float64(p.Bytes))}
	}
	e.Strips = append(e.Strips, bytes)
}
