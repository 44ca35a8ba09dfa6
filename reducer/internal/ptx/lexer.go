package ptx

import (
	"fmt"
	"strings"
)

type tokenKind uint8

const (
	endToken       tokenKind = iota
	nameToken                // ld, %r1, $L__BB0_2
	directiveToken           // .reg, .u32, .shared::cta; its text lacks the dot
	numberToken
	stringToken // with its quotes
	signToken   // punctuation
)

type token struct {
	kind  tokenKind
	text  string
	start int
	line  int
}

func (t token) String() string {
	switch t.kind {
	case endToken:
		return "the end of the text"
	case directiveToken:
		return fmt.Sprintf("%.40q", "."+t.text)
	}
	return fmt.Sprintf("%.40q", t.text)
}

// A lexer cuts text into tokens. It is a value, so a copy can look ahead.
type lexer struct {
	text string
	at   int
	line int
}

// fail ends the parse. The exported functions turn the panic into an error.
func fail(line int, format string, args ...any) {
	panic(&Error{line, fmt.Sprintf(format, args...)})
}

func catch(err *error) {
	switch problem := recover().(type) {
	case nil:
	case *Error:
		*err = problem
	default:
		panic(problem)
	}
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func isWordByte(c byte) bool {
	return c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || isDigit(c) || c == '_' || c == '$'
}

// peek returns the byte that is n ahead, or 0 at the end.
func (l *lexer) peek(n int) byte {
	if l.at+n >= len(l.text) {
		return 0
	}
	return l.text[l.at+n]
}

func (l *lexer) skipSpace() {
	for {
		switch c := l.peek(0); {
		case c == '\n':
			l.line++
			l.at++
		case c == ' ' || c == '\t' || c == '\r' || c == '\f' || c == '\v':
			l.at++
		case c == '/' && l.peek(1) == '/':
			comment, _, _ := strings.Cut(l.text[l.at:], "\n")
			l.at += len(comment)
		case c == '/' && l.peek(1) == '*':
			comment, _, closed := strings.Cut(l.text[l.at+2:], "*/")
			if !closed {
				fail(l.line, "this comment does not end")
			}
			l.line += strings.Count(comment, "\n")
			l.at += len(comment) + len("/**/")
		default:
			return
		}
	}
}

func (l *lexer) skipWord() {
	for isWordByte(l.peek(0)) {
		l.at++
	}
}

func (l *lexer) next() token {
	l.skipSpace()
	t := token{start: l.at, line: l.line}
	switch c := l.peek(0); {
	case l.at == len(l.text):
		return t
	case isDigit(c):
		t.kind = numberToken
		l.skipNumber()
	case isWordByte(c), c == '%' && isWordByte(l.peek(1)):
		t.kind = nameToken
		l.at++
		l.skipWord()
	case c == '.' && isWordByte(l.peek(1)):
		l.skipDirective()
		t.kind, t.text = directiveToken, l.text[t.start+1:l.at]
		return t
	case c == '"':
		t.kind = stringToken
		l.skipString()
	case (c == '<' || c == '>') && l.peek(1) == c:
		t.kind = signToken
		l.at += 2
	default:
		t.kind = signToken
		l.at++
	}
	t.text = l.text[t.start:l.at]
	return t
}

func (l *lexer) skipDirective() {
	l.at++
	l.skipWord()
	for l.peek(0) == ':' && l.peek(1) == ':' {
		l.at += 2
		l.skipWord()
	}
}

func (l *lexer) skipNumber() {
	isDecimal := l.peek(0) != '0' || !strings.ContainsRune("xXfFdD", rune(l.peek(1)))
	l.skipWord()
	if l.peek(0) == '.' {
		l.at++
		l.skipWord()
	}
	inExponent := isDecimal && (l.text[l.at-1] == 'e' || l.text[l.at-1] == 'E')
	if inExponent && (l.peek(0) == '-' || l.peek(0) == '+') {
		l.at++
		l.skipWord()
	}
}

func (l *lexer) skipString() {
	for l.at++; l.peek(0) != '"'; l.at++ {
		if l.peek(0) == '\\' {
			l.at++
		}
		if l.at >= len(l.text) || l.peek(0) == '\n' {
			fail(l.line, "this string does not end")
		}
	}
	l.at++
}

// skipBraces moves past the brace that closes the one just read. It makes no
// tokens, as most of a large module is never looked at again.
func (l *lexer) skipBraces() {
	opened := l.line
	for depth := 1; depth > 0; {
		n := strings.IndexAny(l.text[l.at:], `{}/"`)
		if n < 0 {
			fail(opened, "this brace is not closed")
		}
		l.line += strings.Count(l.text[l.at:l.at+n], "\n")
		l.at += n
		switch t := l.next(); {
		case t.kind == signToken && t.text == "{":
			depth++
		case t.kind == signToken && t.text == "}":
			depth--
		}
	}
}
