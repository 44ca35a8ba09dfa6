package ptx

import (
	"math"
	"strconv"
	"strings"
)

// A parser reads tokens, with one in hand.
type parser struct {
	lexer lexer
	token token
	end   int // of the token before
	depth int
	// padding is how many more zeros may fill the short rows of initial values.
	padding uint64
}

func newParser(text string, line int) *parser {
	if len(text) > MaxBytes {
		fail(line, "the text is longer than the limit of %d MiB", MaxBytes>>20)
	}
	p := &parser{lexer: lexer{text: text, line: line}, padding: 1<<20 + 16*uint64(len(text))}
	p.advance()
	return p
}

// advance returns the token in hand, and takes the next.
func (p *parser) advance() token {
	t := p.token
	p.end = p.lexer.at
	p.token = p.lexer.next()
	return t
}

func (p *parser) lookAhead() token {
	ahead := p.lexer
	return ahead.next()
}

func (p *parser) unexpected(wanted string) {
	fail(p.token.line, "expected %s, found %s", wanted, p.token)
}

func (p *parser) at(sign string) bool { return p.token.kind == signToken && p.token.text == sign }

func (p *parser) atDirective(name string) bool {
	return p.token.kind == directiveToken && p.token.text == name
}

func (p *parser) accept(sign string) bool {
	found := p.at(sign)
	if found {
		p.advance()
	}
	return found
}

func (p *parser) expect(sign string) {
	if !p.accept(sign) {
		p.unexpected(strconv.Quote(sign))
	}
}

func (p *parser) take(kind tokenKind, wanted string) string {
	if p.token.kind != kind {
		p.unexpected(wanted)
	}
	return p.advance().text
}

func (p *parser) name() string { return p.take(nameToken, "a name") }

// nested runs a part of the parser that may call itself.
func (p *parser) nested(parse func()) {
	p.depth++
	if p.depth > MaxDepth {
		fail(p.token.line, "this is nested deeper than the limit of %d", MaxDepth)
	}
	parse()
	p.depth--
}

// list parses items with commas between them, and the sign that closes them.
func (p *parser) list(closing string, item func()) {
	p.nested(func() {
		for more := !p.at(closing); more; more = p.accept(",") {
			item()
		}
	})
	p.expect(closing)
}

// skipBraces moves past the braces that open at the token in hand, and returns their text.
func (p *parser) skipBraces() string {
	if !p.at("{") {
		p.unexpected(`"{"`)
	}
	p.lexer.skipBraces()
	text := p.lexer.text[p.token.start:p.lexer.at]
	p.advance()
	return text
}

// skipStatement moves past the next semicolon.
func (p *parser) skipStatement() {
	for !p.at(";") && p.token.kind != endToken {
		p.advance()
	}
	p.accept(";")
}

// count parses a plain integer that is at most limit.
func (p *parser) count(limit uint64) uint64 {
	t := p.token
	n := p.literal()
	if n.Kind != Integer || n.Value > limit {
		fail(t.line, "expected an integer up to %d, found %s", limit, t)
	}
	return n.Value
}

func (p *parser) literal() Operand {
	t := p.token
	text := p.take(numberToken, "a number")
	var number Operand
	var err error
	switch prefix := strings.ToLower(text[:min(len(text), 2)]); {
	case prefix == "0f":
		number.Kind = Single
		number.Value, err = strconv.ParseUint(text[2:], 16, 32)
	case prefix == "0d":
		number.Kind = Double
		number.Value, err = strconv.ParseUint(text[2:], 16, 64)
	case prefix != "0x" && strings.ContainsAny(text, ".eE"):
		var x float64
		x, err = strconv.ParseFloat(text, 64)
		number = Operand{Kind: Double, Value: math.Float64bits(x)}
	default:
		number.Kind = Integer
		number.Value, err = strconv.ParseUint(strings.TrimSuffix(text, "U"), 0, 64)
	}
	if err != nil {
		fail(t.line, "%s is not a number of at most 64 bits", t)
	}
	return number
}

// precedence has the binary operators of constant expressions.
var precedence = map[string]int{"|": 1, "^": 2, "&": 3, "<<": 4, ">>": 4, "+": 5, "-": 5, "*": 6, "/": 6, "%": 6}

// number parses a constant expression.
func (p *parser) number() Operand { return p.binary(p.unary(), 1) }

// binary applies to left the operators that follow, down to the given precedence.
func (p *parser) binary(left Operand, least int) Operand {
	for p.token.kind == signToken && precedence[p.token.text] >= least {
		operator := p.advance()
		right := p.binary(p.unary(), precedence[operator.text]+1)
		if left.Kind != Integer || right.Kind != Integer {
			fail(operator.line, "%s is supported only between integers", operator)
		}
		left.Value = uint64(evaluate(operator, int64(left.Value), int64(right.Value)))
	}
	return left
}

func evaluate(operator token, a, b int64) int64 {
	switch operator.text {
	case "|":
		return a | b
	case "^":
		return a ^ b
	case "&":
		return a & b
	case "<<":
		return a << uint64(b)
	case ">>":
		return a >> uint64(b)
	case "+":
		return a + b
	case "-":
		return a - b
	case "*":
		return a * b
	}
	if b == 0 {
		fail(operator.line, "this constant divides by zero")
	}
	if operator.text == "/" {
		return a / b
	}
	return a % b
}

func (p *parser) unary() (n Operand) {
	if p.token.kind != signToken {
		return p.literal()
	}
	p.nested(func() {
		switch {
		case p.accept("("):
			n = p.number()
			p.expect(")")
		case p.accept("+"):
			n = p.unary()
		case p.accept("-"):
			n = negated(p.unary())
		case p.accept("~"):
			n = Operand{Kind: Integer, Value: ^p.unary().Value}
		case p.accept("!"):
			n = Operand{Kind: Integer, Value: 1 - min(p.unary().Value, 1)}
		default:
			p.unexpected("an operand")
		}
	})
	return n
}

func negated(n Operand) Operand {
	switch n.Kind {
	case Single:
		n.Value ^= 1 << 31
	case Double:
		n.Value ^= 1 << 63
	default:
		n.Value = -n.Value
	}
	return n
}

// offset parses what is added to a name, if anything is.
func (p *parser) offset() uint64 { return p.binary(Operand{Kind: Integer}, precedence["+"]).Value }
