package textcut

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	// The flag 1 says that a header starts, and 2 that one has ended.
	lineMarker = regexp.MustCompile(`(?m)^# \d+ "[^\n]*"( 1)?( 2)?[ 34]*\r?$`)
	foldedLine = regexp.MustCompile(`#include <folded (\d+)>`)
)

// HasLineMarkers reports whether text is the output of a preprocessor that says where its headers are.
func HasLineMarkers(text string) bool { return lineMarker.MatchString(text) }

// Folded has the text of the headers that FoldHeaders has taken out.
type Folded []string

// FoldHeaders returns the main file of preprocessed source, with one line for each header.
func FoldHeaders(preprocessed string) (main string, headers Folded) {
	open := []*strings.Builder{{}}
	leave := func() {
		text := open[len(open)-1].String()
		open = open[:len(open)-1]
		if text != "" {
			fmt.Fprintf(open[len(open)-1], "#include <folded %d>\n", len(headers))
			headers = append(headers, text)
		}
	}
	for line := range strings.Lines(preprocessed) {
		switch marker := lineMarker.FindStringSubmatch(line); {
		case marker == nil && strings.TrimSpace(line) != "":
			open[len(open)-1].WriteString(line)
		case marker == nil:
		case marker[1] != "":
			open = append(open, &strings.Builder{})
		case marker[2] != "" && len(open) > 1:
			leave()
		}
	}
	for len(open) > 1 {
		leave()
	}
	return open[0].String(), headers
}

// Open puts the headers that a text names into it, but not those that they name.
func (f Folded) Open(text string) string {
	return f.fill(text, func(_ Folded, header string) string { return header })
}

// Unfold puts them all in.
func (f Folded) Unfold(text string) string { return f.fill(text, Folded.Unfold) }

func (f Folded) fill(text string, with func(inner Folded, header string) string) string {
	return foldedLine.ReplaceAllStringFunc(text, func(line string) string {
		if i, err := strconv.Atoi(foldedLine.FindStringSubmatch(line)[1]); err == nil && i < len(f) {
			return with(f[:i], f[i]) // a header ends after those that it includes
		}
		return ""
	})
}

// Headers returns the pass that removes folded headers, the last first.
func Headers() Pass {
	folded := func(c *Candidate) (edits []edit) {
		for _, at := range slices.Backward(foldedLine.FindAllStringIndex(c.Text, -1)) {
			edits = append(edits, edit{{from: at[0], to: at[1]}})
		}
		return edits
	}
	return together("headers", folded)
}
