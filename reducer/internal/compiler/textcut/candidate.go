// Package textcut shrinks source text by its statements and brackets. It has no
// grammar: it knows how C's family, Python and MLIR end a statement and declare a
// name, and cuts anything else by lines and brackets.
//
// A cut takes with it the statements that use what it declared, so that few
// candidates fail to compile.
//
// A cut keeps every line where it was, so that a failure's line number stays a
// part of its identity. Compact closes the gaps at the end.
package textcut

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/search"
)

// A Candidate is immutable text.
type Candidate struct {
	Text string

	language command.Language
	top      []*node
	tokens   int
	comments []span
	bindings []*binding
	meaning  map[*node]*binding // of the names that are declared here
}

// New returns text as a candidate.
func New(text string, language command.Language) *Candidate {
	l := &lexer{text: text, language: language}
	c := &Candidate{Text: text, language: language, top: l.sequence(0, 0)}
	c.tokens, c.comments = l.tokens, l.comments
	if language == command.Python {
		c.top = c.nestSuites(c.top)
		c.bindPython()
	} else {
		c.bindNames()
	}
	return c
}

// Key identifies the candidate by its text.
func (c *Candidate) Key() search.Key { return sha256.Sum256([]byte(c.Text)) }

// Smaller starts with MLIR's operations, as an argument may be longer than the one that
// it replaces. It ends with the order of the texts, in which a 1 comes before an 8.
func (c *Candidate) Smaller(than *Candidate) bool {
	return cmp.Or(cmp.Compare(len(c.operations()), len(than.operations())), cmp.Compare(c.tokens, than.tokens), cmp.Compare(len(c.Text), len(than.Text)), cmp.Compare(c.Text, than.Text)) < 0
}

// HasLine reports whether anything is left of a line, counted from 1.
func (c *Candidate) HasLine(number int) bool {
	for line := range strings.Lines(c.Text) {
		if number--; number == 0 {
			return strings.TrimSpace(line) != ""
		}
	}
	return false
}

// Declares reports whether the text seems to declare a name.
func (c *Candidate) Declares(name string) bool {
	return slices.ContainsFunc(c.bindings, func(b *binding) bool { return b.name.is(name) })
}

// A span is a range of bytes, and what to put there.
type span struct {
	from, to int
	with     string
}

func spanOf(nodes []*node) span { return span{from: nodes[0].from, to: nodes[len(nodes)-1].to} }

// An edit is some spans that go together.
type edit []span

func (c *Candidate) apply(edits []edit) *Candidate {
	spans := c.withDependents(slices.Concat(edits...))
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(b.to, a.to)) })
	text, done := make([]byte, 0, len(c.Text)), 0
	for _, s := range spans {
		if s.to < done || s.to == done && s.from < s.to {
			continue
		}
		from := max(s.from, done)
		text = append(text, c.Text[done:from]...)
		if isFirstItem := bytes.HasSuffix(bytes.TrimRight(text, " "), []byte("(")); isFirstItem {
			s.with = strings.TrimPrefix(s.with, ", ")
		}
		text = append(text, s.with...)
		text = append(text, lineEnds(c.Text[from:s.to], s.to < len(c.Text) && c.Text[s.to] != '\n')...)
		if done = s.to; len(text) > 0 && done < len(c.Text) && joins(text[len(text)-1], c.Text[done]) {
			text = append(text, ' ')
		}
	}
	return New(string(append(text, c.Text[done:]...)), c.language).withoutEmptySuites()
}

// lineEnds returns the line ends of a text that is cut. They stay escaped if
// the rest of a directive follows.
func lineEnds(cut string, followed bool) string {
	count := strings.Count(cut, "\n")
	if followed && count == strings.Count(cut, "\\\n") {
		return strings.Repeat("\\\n", count)
	}
	return strings.Repeat("\n", count)
}

func joins(a, b byte) bool { return (isLetter(a) || isDigit(a)) && (isLetter(b) || isDigit(b)) }
