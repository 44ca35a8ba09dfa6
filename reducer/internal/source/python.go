package source

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

// pythonToken matches a comment, a string, a name, a number, a joined line or an operator.
var pythonToken = regexp.MustCompile(`#.*|[rbfuRBFU]{0,2}(?:"""(?s:\\.|.)*?"""|'''(?s:\\.|.)*?'''|"(?:\\.|[^"\n])*"|'(?:\\.|[^'\n])*')|` +
	`([\pL_][\pL\pN_]*)|\.?\d(?:[eE][-+]|[\w.])*|\\\r?\n|(?:\*\*|//|<<|>>|[-+*/%&|^<>=!@:])=?|\S`)

var pythonKeywords = strings.Fields("and assert def elif else for if in is lambda not or return while")

// ParsePython reads any bytes. A column counts bytes from 0, as Python's do.
func ParsePython(text []byte) *File {
	f := &File{}
	line, lineStart, seen, depth, lastLine := 1, 0, 0, 0, 0
	advance := func(to int) {
		line += bytes.Count(text[seen:to], []byte("\n"))
		if i := bytes.LastIndexByte(text[seen:to], '\n'); i >= 0 {
			lineStart = seen + i + 1
		}
		seen = to
	}
	for _, at := range pythonToken.FindAllSubmatchIndex(text, -1) {
		advance(at[0])
		t := token{text: string(text[at[0]:at[1]]), line: line, column: at[0] - lineStart}
		t.isName = at[2] >= 0 && !slices.Contains(pythonKeywords, t.text)
		advance(at[1])
		if t.text[0] == '#' {
			continue
		}
		if depth == 0 && t.line > lastLine {
			f.statements = append(f.statements, len(f.tokens))
		}
		if t.text[0] != '\\' {
			f.tokens = append(f.tokens, t)
		}
		depth, lastLine = max(0, depth+depthChange[t.text]), line
	}
	return f
}

// A Statement is a logical line of Python.
type Statement struct {
	Phrase
	file  *File
	index int
}

func (f *File) statement(index int) Statement {
	if index < 0 {
		return Statement{}
	}
	end := len(f.tokens)
	if index+1 < len(f.statements) {
		end = f.statements[index+1]
	}
	start := f.statements[index]
	return Statement{f.tokens[start:min(end, start+maxTokens)], f, index}
}

// StatementAt returns the statement that a line lies in. It is empty if there is none.
func (f *File) StatementAt(line int) Statement {
	start, end := f.lineAt(line)
	if start == end {
		return Statement{}
	}
	index, _ := slices.BinarySearch(f.statements, start+1)
	return f.statement(index - 1)
}

// Line is the first of the statement.
func (s Statement) Line() int { return s.Phrase[0].line }

// Target returns the name that the statement assigns, or "".
func (s Statement) Target() string {
	if len(s.Phrase) > 2 && s.Phrase[0].isName && isAssignment(s.at(1)) {
		return s.at(0)
	}
	return ""
}

func isAssignment(operator string) bool {
	return strings.HasSuffix(operator, "=") && pythonPrecedence(operator) == 0
}

// Within returns the innermost statement around this one that begins with a keyword, or an empty one.
func (s Statement) Within(keyword string) Statement {
	if len(s.Phrase) == 0 {
		return s
	}
	const reach = 1 << 12
	indent := s.Phrase[0].column
	for i := s.index - 1; i >= max(0, s.index-reach) && indent > 0; i-- {
		outer := s.file.statement(i)
		if len(outer.Phrase) == 0 || outer.Phrase[0].column >= indent {
			continue
		}
		if outer.at(0) == keyword {
			return outer
		}
		indent = outer.Phrase[0].column
	}
	return Statement{}
}

// runtimeParams returns the parameters of the function at a line, less those that are constexpr.
func (f *File) runtimeParams(line int) (names []string) {
	def := f.StatementAt(line)
	if def.at(0) != "def" || def.at(2) != "(" {
		return nil
	}
	for _, param := range def.Phrase[3:def.until(3)].split(false) {
		if len(param) > 0 && !param.Has("constexpr") {
			names = append(names, param[0].text)
		}
	}
	return names
}
