package source

import (
	"bytes"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
)

// An Anchor names a line without its number, so that it holds when other lines come and go.
// It is read from the text alone, as what debug information calls a function depends on inlining.
type Anchor struct {
	Function string // that the line is in, or ""
	Text     string // of the line as it stands
	Code     string // the same without blanks and comments
	Repeat   int    // how many lines before it in the function have the same code
}

// AnchorAt returns the anchor of a line, and whether the text has that line.
func AnchorAt(name string, text []byte, line int) (Anchor, bool) {
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	lines := strings.Split(string(text), "\n")
	if len(text) == 0 || line < 1 || line > len(lines) {
		return Anchor{}, false
	}
	f := NewSet(Texts{name: text}).File(name)
	codeAt := func(line int) string {
		start, end := f.lineAt(line)
		if start == end && strings.HasPrefix(strings.TrimSpace(lines[line-1]), "#") { // a directive, which has no tokens
			return strings.Join(strings.Fields(lines[line-1]), "")
		}
		var code strings.Builder
		for _, t := range f.tokens[start:end] {
			code.WriteString(t.text)
		}
		return strings.Join(strings.Fields(code.String()), "")
	}
	function := f.functionAround(line)
	if gpu.IsPython(name) {
		function = f.definitionAround(line)
	}
	a := Anchor{Function: function.text, Text: strings.TrimSpace(lines[line-1]), Code: codeAt(line)}
	for earlier := max(function.line, 1); earlier < line; earlier++ {
		if codeAt(earlier) == a.Code {
			a.Repeat++
		}
	}
	return a, true
}

// notFunctions have brackets after them and a body after those.
var notFunctions = strings.Fields("if for while switch catch constexpr __launch_bounds__ __cluster_dims__ __attribute__ __align__ alignas noexcept decltype requires")

// functionAround returns the name of the outermost function whose body reaches into a line of C, or an empty token.
func (f *File) functionAround(line int) token {
	_, end := f.lineAt(line)
	var function, candidate token
	braces, brackets, bodyDepth := 0, 0, 0
	for i, t := range f.tokens[:end] {
		switch t.text {
		case "(":
			if i > 0 && brackets == 0 && candidate.text == "" && !slices.Contains(notFunctions, f.tokens[i-1].text) && f.tokens[i-1].isName {
				candidate = f.tokens[i-1]
			}
			brackets++
		case ")":
			brackets = max(0, brackets-1)
		case "{":
			braces++
			if function.text == "" && brackets == 0 {
				function, bodyDepth = candidate, braces
			}
		case "}":
			if braces == bodyDepth && t.line < line {
				function = token{}
			}
			braces, candidate = braces-1, token{}
		case ";", "namespace":
			candidate = token{}
		}
	}
	return function
}

// definitionAround is functionAround for Python, where it is the innermost.
func (f *File) definitionAround(line int) token {
	definition := f.StatementAt(line).Within("def")
	if len(definition.Phrase) < 2 {
		return token{}
	}
	return definition.Phrase[1]
}
