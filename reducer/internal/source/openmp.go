package source

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

// A Pragma is a directive of OpenMP, by its words without their arguments.
type Pragma struct {
	Line, LastLine int
	words          []string
}

var (
	ompPragma = regexp.MustCompile(`^\s*#\s*pragma\s+omp\b`)
	clauses   = regexp.MustCompile(`\([^()]*\)|[\\,]|//.*`)
)

func pragmasOf(text []byte) (pragmas []Pragma) {
	line, seen := 1, 0
	for _, at := range directive.FindAllIndex(text, -1) {
		line, seen = line+bytes.Count(text[seen:at[0]], []byte("\n")), at[0]
		if d := text[at[0]:at[1]]; ompPragma.Match(d) {
			words := strings.Fields(clauses.ReplaceAllString(string(ompPragma.ReplaceAll(d, nil)), " "))
			pragmas = append(pragmas, Pragma{line, line + bytes.Count(d, []byte("\n")), words})
		}
	}
	return pragmas
}

// Has reports whether one of some words is among those of the directive and its clauses.
func (p Pragma) Has(words ...string) bool {
	return slices.ContainsFunc(p.words, func(word string) bool {
		name, _, _ := strings.Cut(word, "(") // of a clause with brackets in its arguments
		return slices.Contains(words, name)
	})
}

// Pragmas returns those that begin from one line to another.
func (f *File) Pragmas(first, last int) []Pragma {
	find := func(line int) int {
		i, _ := slices.BinarySearchFunc(f.pragmas, line, func(p Pragma, line int) int { return p.Line - line })
		return i
	}
	return f.pragmas[find(first):max(find(first), find(last+1))]
}

// endOfStatement returns the place behind the statement that begins at a token.
func (f *File) endOfStatement(start int) int {
	p := f.tokens
	for start < len(p) && slices.Contains([]string{"for", "while", "if", "switch"}, p.at(start)) {
		start = p.until(start+2) + 1
	}
	if p.at(start) == "{" {
		start = p.until(start + 1)
	} else {
		start = p.until(start, ";")
	}
	if p.at(start+1) == "else" {
		return f.endOfStatement(start + 2)
	}
	return min(start+1, len(p))
}

// regionOf returns the tokens of the statement that a directive applies to.
func (f *File) regionOf(p Pragma) (start, end int) {
	_, start = f.lineAt(p.LastLine)
	return start, f.endOfStatement(start)
}

// IsLocked reports whether a line lies in a critical section, or behind the setting of a lock.
func (f *File) IsLocked(line int) bool {
	const reach = 64 // lines
	start, end := f.lineAt(line)
	for _, p := range f.Pragmas(line-reach, line) {
		if from, to := f.regionOf(p); p.Has("critical") && from < end && start < to {
			return true
		}
	}
	for depth, i := 0, start-1; i >= 0 && f.tokens[i].line >= line-reach; i-- {
		depth = max(0, depth-depthChange[f.tokens[i].text])
		if name := f.tokens[i].text; depth == 0 && (name == "omp_set_lock" || name == "omp_unset_lock") {
			return name == "omp_set_lock"
		}
	}
	return false
}

// UsesLock reports whether a line calls one of OpenMP's functions for locks.
func (f *File) UsesLock(line int) bool {
	start, end := f.lineAt(line)
	return slices.ContainsFunc(f.tokens[start:end], func(t token) bool { return strings.HasPrefix(t.text, "omp_") && strings.HasSuffix(t.text, "_lock") })
}

// ReadAfter returns the first line that reads a variable, or for an array an element, behind the
// region of the directive at a line. It looks up to the next directive or the block's end, and may return 0.
func (f *File) ReadAfter(line int, variable string, isArray bool) int {
	pragmas := f.Pragmas(line, line+maxTokens)
	if len(pragmas) == 0 || pragmas[0].Line != line {
		return 0
	}
	p := f.tokens
	_, start := f.regionOf(pragmas[0])
	next := slices.IndexFunc(pragmas[1:], func(other Pragma) bool { return other.Has("target") })
	for i, end := start, p.until(start); i < end && (next < 0 || p[i].line < pragmas[1+next].Line); i++ {
		after := i + 1
		for isArray && p.at(after) == "[" {
			after = p.until(after+1) + 1
		}
		isOwn := p[i].text == variable && !slices.Contains([]string{".", "->", "&", "sizeof"}, p.at(i-1))
		switch {
		case !isOwn || isArray != (after > i+1):
		case p.at(after) == "=": // from which on the host has a value of its own
			return 0
		default:
			return p[i].line
		}
	}
	return 0
}

// Assigns reports whether the region of the directive at a line changes a variable, other than as a loop's counter.
func (f *File) Assigns(line int, variable string) bool {
	pragmas := f.Pragmas(line, line)
	if len(pragmas) == 0 {
		return false
	}
	start, end := f.regionOf(pragmas[0])
	p, assigns := f.tokens, false
	for i := start; i < end; i++ {
		switch {
		case p[i].text != variable || p.at(i-1) == "." || p.at(i-1) == "->":
		case p.at(i-2) == "for", i > start && p[i-1].isName && p.at(i-1) != "else": // or it declares another
			return false
		case p.at(i-1) != "*" && slices.Contains(assignments, p.at(i+1)), p.at(i-1) == "++":
			assigns = true
		}
	}
	return assigns
}

var assignments = strings.Fields("= += -= *= /= |= &= ^= ++ --")

// AreSiblings reports whether the statement at one line follows that at another within its block.
func (f *File) AreSiblings(first, second int) bool {
	start, _ := f.lineAt(first)
	next, _ := f.lineAt(second)
	return first < second && next < f.tokens.until(start)
}

// Combines returns the operator of a reduction by which a line updates a variable, or "".
func (f *File) Combines(line int, variable string) string {
	start, end := f.lineAt(line)
	p := f.tokens[start:end]
	i := slices.IndexFunc(p, func(t token) bool { return t.text == variable })
	operator := p.at(i + 1)
	if operator == "=" && p.at(i+2) == variable {
		operator = p.at(i + 3)
	}
	switch operator = strings.TrimSuffix(operator, "="); {
	case i < 0:
		return ""
	case slices.Contains([]string{"+", "-", "++", "--"}, operator), p.at(i-1) == "++":
		return "+"
	case slices.Contains([]string{"*", "&", "|", "^", "&&", "||"}, operator):
		return operator
	}
	return ""
}

// Subscripted returns the array or member that the access at a column goes through, such as "m.rho" of
// "m.rho[i] *= 2". Clang puts a read at its expression, and a write at the operator behind that.
func (f *File) Subscripted(line, column int) Phrase {
	start, end := f.lineAt(line)
	p := f.tokens[start:end]
	first := slices.IndexFunc(p, func(t token) bool { return t.column == column })
	if first < 0 {
		return nil
	}
	for depth := 0; first > 0 && (depth < 0 || !p[first].isName || p.at(first-1) == "." || p.at(first-1) == "->"); depth += depthChange[p[first].text] {
		first--
	}
	last := first
	for p.at(last+1) == "." || p.at(last+1) == "->" {
		last += 2
	}
	if !p[first].isName || last >= len(p) {
		return nil
	}
	return p[first : last+1]
}
