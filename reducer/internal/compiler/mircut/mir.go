// Package mircut shrinks LLVM's machine IR. It knows the layout of the file and
// nothing of any target: llc verifies what it reads, so a bad cut only costs a run.
package mircut

import (
	"crypto/sha256"
	"regexp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/search"
)

// A Candidate is immutable text.
type Candidate struct {
	Text string
	size [3]int
}

// New returns text as a candidate.
func New(text string) *Candidate {
	instructions := 0
	for _, f := range parse(text).functions {
		for _, b := range f.blocks {
			instructions += len(slices.DeleteFunc(b.instrs, isImplicitDef))
		}
	}
	return &Candidate{text, [...]int{instructions, strings.Count(text, "\n"), len(text)}}
}

// Key identifies the candidate by its text.
func (c *Candidate) Key() search.Key { return sha256.Sum256([]byte(c.Text)) }

// Smaller does not count the IMPLICIT_DEF that takes the place of an instruction.
func (c *Candidate) Smaller(than *Candidate) bool { return slices.Compare(c.size[:], than.size[:]) < 0 }

// A file is a module of IR, which may be missing, and its machine functions.
type file struct {
	module    []string
	functions []*function
}

type function struct {
	name   string
	keys   [][]string // the lines of each property but the name and the body
	blocks []*block
}

type block struct {
	label   string   // "bb.1.entry:"
	headers []string // its successors and its live registers
	instrs  []string // a bundle is one
}

var (
	labelLine = regexp.MustCompile(`^bb\.(\d+)(\.[^ :(]*)?.*:$`)
	keyLine   = regexp.MustCompile(`^(\w+): *(.*)`)
)

func (b *block) number() string { return labelLine.FindStringSubmatch(b.label)[1] }

func parse(text string) *file {
	parsed := &file{}
	var f *function
	inBody := false
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, " \r\n")
		key, code := keyLine.FindStringSubmatch(line), strings.TrimSpace(line)
		switch {
		case code == "", line == "...", line[0] == '#', code[0] == ';':
		case strings.HasPrefix(line, "--- |"):
			f = nil
		case strings.HasPrefix(line, "---"):
			f, inBody = &function{}, false
			parsed.functions = append(parsed.functions, f)
		case f == nil:
			parsed.module = append(parsed.module, line)
		case key != nil && key[1] == "name":
			f.name = key[2]
		case key != nil && key[1] == "body":
			inBody = true
		case key != nil:
			f.keys, inBody = append(f.keys, []string{line}), false
		case inBody:
			f.addCode(code)
		case len(f.keys) > 0:
			f.keys[len(f.keys)-1] = append(f.keys[len(f.keys)-1], line)
		}
	}
	return parsed
}

func (f *function) addCode(code string) {
	if labelLine.MatchString(code) {
		f.blocks = append(f.blocks, &block{label: code})
		return
	}
	if f.blocks == nil {
		f.blocks = []*block{{label: "bb.0:"}}
	}
	b := f.blocks[len(f.blocks)-1]
	last := len(b.instrs) - 1
	switch {
	case strings.HasPrefix(code, "successors:"), strings.HasPrefix(code, "liveins:"):
		b.headers = append(b.headers, code)
	case last >= 0 && strings.Count(b.instrs[last], "{") > strings.Count(b.instrs[last], "}"):
		b.instrs[last] += "\n      " + code
	default:
		b.instrs = append(b.instrs, code)
	}
}

func (parsed *file) String() string {
	var lines []string
	if len(parsed.module) > 0 {
		lines = slices.Concat([]string{"--- |"}, parsed.module, []string{"..."})
	}
	for _, f := range parsed.functions {
		lines = slices.Concat(lines, []string{"---", "name: " + f.name}, slices.Concat(f.keys...), []string{"body: |"})
		for _, b := range f.blocks {
			lines = append(lines, "  "+b.label)
			for _, code := range slices.Concat(b.headers, b.instrs) {
				lines = append(lines, "    "+code)
			}
		}
		lines = append(lines, "...")
	}
	return strings.Join(lines, "\n") + "\n"
}
