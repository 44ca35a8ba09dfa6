// Package source reads names out of C, CUDA, HIP and Python text, for code whose debug
// information has only lines. It knows tokens and brackets, and no more of the
// language. Where the text can be read in two ways, it says nothing.
package source

import (
	"bytes"
	"os"
	"regexp"
	"slices"
	"sort"
	"strings"
	"sync"
	"text/scanner"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

const maxBytes = 16 << 20 // of a file that a case may hold

// Texts has source files by their names in debug information.
type Texts map[string][]byte

// Add reads a file, if it is there and is the user's.
func (t Texts) Add(name, path string) {
	info, err := os.Stat(path)
	if err != nil || t[name] != nil || !info.Mode().IsRegular() || info.Size() > maxBytes || gpu.IsToolkitFile(path) {
		return
	}
	if text, err := os.ReadFile(path); err == nil {
		t[name] = text
	}
}

// AddThoseOf reads the files of a module's instructions, where the compiler saw them.
func (t Texts) AddThoseOf(m *ir.Module) {
	quoted := map[string]bool{}
	for in := range m.Instrs() {
		for _, at := range in.Locations() {
			quoted[at.File] = true
		}
	}
	for _, file := range m.SourceFiles() {
		if quoted[file.Name] && file.Text == "" {
			t.Add(file.Name, file.Path())
		}
	}
}

// A Set reads each of its files into tokens when it is first asked. A nil Set has no files.
type Set map[string]func() *File

// NewSet returns the set of some texts.
func NewSet(texts Texts) Set {
	set := Set{}
	for name, text := range texts {
		parse := Parse
		if gpu.IsPython(name) {
			parse = ParsePython
		}
		set[name] = sync.OnceValue(func() *File { return parse(text) })
	}
	return set
}

// File returns an empty file for a name that the set lacks.
func (s Set) File(name string) *File {
	if s[name] == nil {
		return &File{}
	}
	return s[name]()
}

// A File is the tokens of a text, less its comments and directives.
type File struct {
	pragmas []Pragma
	tokens  Phrase
	// conditional has the lines inside an #if, which may not have been compiled.
	conditional map[int]bool
	// statements has the first token of each, in Python.
	statements []int
}

type token struct {
	text         string
	line, column int
	isName       bool
}

var (
	directive = regexp.MustCompile(`(?m)^[ \t]*#(?:.*\\\r?\n)*.*`)
	operators = strings.Fields("-> :: ++ -- << >> <<< >>> <= >= == != && || += -= *= /= %= &= |= ^= <<= >>=")
)

// Parse reads any bytes.
func Parse(text []byte) *File {
	conditional, pragmas := conditionalLines(text), pragmasOf(text)
	text = directive.ReplaceAllFunc(text, func(d []byte) []byte { return bytes.Repeat([]byte("\n"), bytes.Count(d, []byte("\n"))) })
	var s scanner.Scanner
	s.Init(bytes.NewReader(text))
	s.Mode, s.Error = scanner.GoTokens&^scanner.ScanRawStrings, func(*scanner.Scanner, string) {}
	var tokens Phrase
	for kind := s.Scan(); kind != scanner.EOF; kind = s.Scan() {
		next := token{s.TokenText(), s.Line, s.Column, kind == scanner.Ident}
		if n := len(tokens); n > 0 && tokens[n-1].joins(next) {
			tokens[n-1].text += next.text
		} else {
			tokens = append(tokens, next)
		}
	}
	return &File{tokens: tokens, pragmas: pragmas, conditional: conditional}
}

var conditionalDirective = regexp.MustCompile(`^\s*#\s*(if|endif)`)

func conditionalLines(text []byte) map[int]bool {
	lines, depth := map[int]bool{}, 0
	for i, line := range bytes.Split(text, []byte("\n")) {
		if match := conditionalDirective.FindSubmatch(line); match != nil {
			depth += map[string]int{"if": 1, "endif": -1}[string(match[1])]
		}
		if depth > 0 {
			lines[i+1] = true
		}
	}
	return lines
}

// joins reports whether two tokens of Go are one of C: an operator, or a number and its suffix.
func (t token) joins(next token) bool {
	if next.line != t.line || next.column != t.column+len(t.text) {
		return false
	}
	isNumber := t.text[0] >= '0' && t.text[0] <= '9'
	return isNumber && next.isName || slices.Contains(operators, t.text+next.text)
}

// lineAt returns where the tokens of a line begin and end.
func (f *File) lineAt(line int) (start, end int) {
	first := func(line int) int {
		return sort.Search(len(f.tokens), func(i int) bool { return f.tokens[i].line >= line })
	}
	return first(line), first(line + 1)
}
