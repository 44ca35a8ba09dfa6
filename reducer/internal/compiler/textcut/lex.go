package textcut

import (
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
)

type kind uint8

const (
	word kind = iota
	number
	quoted
	punctuation
	group     // brackets and what they enclose
	directive // a preprocessor line
	suite     // an indented block of Python
)

// A node is a token, or a group or directive with the tokens inside it.
type node struct {
	kind     kind
	text     string // of a token; a group's opening bracket
	from, to int    // bytes of the source
	fresh    bool   // the first on its line
	inner    []*node
}

func (n *node) is(text string) bool { return n != nil && n.text == text }

// at returns nil for an index outside the list.
func at(nodes []*node, i int) *node {
	if i < 0 || i >= len(nodes) {
		return nil
	}
	return nodes[i]
}

type lexer struct {
	text     string
	language command.Language
	pos      int
	tokens   int
	comments []span
}

var (
	closers   = map[byte]byte{'(': ')', '[': ']', '{': '}'}
	operators = strings.Fields("<<< >>> ... <<= >>= -> :: ++ -- && || == != <= >= += -= *= /= %= &= |= ^= <<")
)

const maxNesting = 500

// sequence reads up to a closing bracket or, if that is a line end, to the end
// of a directive. Text that does not balance is read as far as it goes.
func (l *lexer) sequence(closer byte, depth int) (nodes []*node) {
	for {
		fresh := l.skipSpace(closer == '\n') || l.tokens == 0
		if l.pos == len(l.text) || l.text[l.pos] == closer && depth > 0 {
			return nodes
		}
		l.tokens++
		n, c := &node{from: l.pos, fresh: fresh}, l.text[l.pos]
		switch {
		case closers[c] != 0 && depth < maxNesting && (closer != '\n' || l.closesOnThisLine(closers[c])):
			l.pos++
			n.kind, n.text, n.inner = group, string(c), l.sequence(closers[c], depth+1)
			l.pos = min(l.pos+1, len(l.text))
		case c == '#' && fresh && l.language == command.C && closer != '\n':
			l.pos++
			n.kind, n.text, n.inner = directive, "#", l.sequence('\n', depth+1)
		default:
			n.kind = l.token()
			n.text = l.text[n.from:l.pos]
		}
		n.to = l.pos
		nodes = append(nodes, n)
	}
}

func (l *lexer) closesOnThisLine(closer byte) bool {
	for line := range strings.Lines(l.text[l.pos:]) {
		if strings.IndexByte(line, closer) >= 0 {
			return true
		} else if !strings.HasSuffix(strings.TrimRight(line, "\r\n"), `\`) {
			break
		}
	}
	return false
}

// skipSpace passes comments too, and reports whether it passed a line end.
func (l *lexer) skipSpace(inDirective bool) (fresh bool) {
	slashes := l.language == command.C || l.language == command.MLIR || l.language == command.PTX
	for l.pos < len(l.text) {
		switch rest := l.text[l.pos:]; {
		case rest[0] == '\n' && inDirective:
			return fresh
		case rest[0] == '\n':
			l.pos, fresh = l.pos+1, true
		case rest[0] <= ' ':
			l.pos++
		case strings.HasPrefix(rest, "\\\n"), strings.HasPrefix(rest, "\\\r\n"):
			l.pos += strings.IndexByte(rest, '\n') + 1
		case slashes && strings.HasPrefix(rest, "//"), l.language == command.IR && rest[0] == ';', l.language == command.Python && rest[0] == '#':
			line, _, _ := strings.Cut(rest, "\n")
			l.comment(len(line))
		case l.language == command.C && strings.HasPrefix(rest, "/*"):
			body, _, _ := strings.Cut(rest[2:], "*/")
			l.comment(min(len(body)+4, len(rest)))
		default:
			return fresh
		}
	}
	return fresh
}

func (l *lexer) comment(length int) {
	l.comments = append(l.comments, span{from: l.pos, to: l.pos + length})
	l.pos += length
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func isLetter(c byte) bool {
	return c == '_' || c == '$' || c >= 0x80 || c|0x20 >= 'a' && c|0x20 <= 'z'
}

func (l *lexer) token() kind {
	rest, dotted := l.text[l.pos:], l.language != command.C && l.language != command.Python
	c := rest[0]
	switch {
	case l.language == command.Python && (strings.HasPrefix(rest, `"""`) || strings.HasPrefix(rest, "'''")):
		body, _, _ := strings.Cut(rest[3:], rest[:3])
		l.pos += min(len(body)+6, len(rest))
		return quoted
	case isDigit(c), isLetter(c), dotted && strings.IndexByte("%@^#!", c) >= 0:
		n := 1
		for n < len(rest) && (isLetter(rest[n]) || isDigit(rest[n]) || rest[n] == '.' && (dotted || isDigit(c))) {
			n++
		}
		if l.pos += n; isDigit(c) {
			return number
		}
		return word
	case c == '"', c == '\'' && !dotted:
		for n := 1; n < len(rest) && rest[n] != '\n'; n++ {
			switch rest[n] {
			case '\\':
				n++
			case c:
				l.pos += n + 1
				return quoted
			}
		}
	}
	for _, operator := range operators {
		if strings.HasPrefix(rest, operator) {
			l.pos += len(operator)
			return punctuation
		}
	}
	l.pos++
	return punctuation
}
