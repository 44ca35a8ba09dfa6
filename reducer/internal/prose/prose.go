// Package prose words numbers and quotes what came from a case. Its output
// reads well on a terminal, and is inert as Markdown: a name can neither end
// its quotes, nor mention anyone, nor move the cursor.
package prose

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/gpu-reduce/gpu-reduce/internal/quote"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

const maxCodeRunes = 160

// Clean replaces what is not printable, and cuts the text to a number of runes.
func Clean(text string, limit int) string { return quote.Clean(text, limit) }

// Code quotes a name or an expression.
func Code(text string) string { return Quote(text, maxCodeRunes) }

// Quote is Code with another limit.
func Quote(text string, limit int) string { return quote.Span(text, limit) }

// Fence quotes lines, which must be clean.
func Fence(language, lines string) string { return quote.Fence(language, lines) }

// Number writes 1280 as "1,280".
func Number(n uint64) string { return humanize.Comma(int64(min(n, math.MaxInt64))) }

// Count writes "1 byte" or "1,280 bytes".
func Count(n uint64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Place names a place in the source: its file and line, or else its function.
func Place(at ir.Location) string {
	if at.Line == 0 {
		return Code(gpu.SourceName(at.Function))
	}
	return Code(fmt.Sprintf("%s:%d", ShortPath(at.File), at.Line))
}

// ShortPath drops a leading "./", and the start of a path too long to read.
func ShortPath(path string) string {
	const longest = 60
	path = strings.TrimPrefix(path, "./")
	for len(path) > longest {
		i := strings.IndexAny(path, `/\`)
		if i < 0 {
			break
		}
		path = path[i+1:]
	}
	return path
}

// Reason words why a run could not be judged.
func Reason(err error) string {
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return "the time ran out before the run had finished"
	case errors.Is(err, context.Canceled):
		return "interrupted before the run had finished"
	}
	return err.Error()
}
