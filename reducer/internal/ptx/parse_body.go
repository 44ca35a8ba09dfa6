package ptx

import (
	"math"
	"regexp"
	"strconv"
	"strings"
)

// Body parses the statements of a function that is defined. An error is an *Error.
func (f *Func) Body() (body Block, err error) {
	defer catch(&err)
	return newParser(f.body, f.bodyLine).block(), nil
}

// placeholder matches what LLVM replaces in inline assembly, other than a plain $0.
var placeholder = regexp.MustCompile(`\$\$|\$\{\d*(:\w+)?\}`)

// ParseInline parses the text of LLVM's inline assembly. Its operands are the
// names $0, $1 and so on. An error is an *Error.
func ParseInline(text string) (body Block, err error) {
	defer catch(&err)
	if strings.Contains(text, "$$") || strings.Contains(text, "${") {
		text = placeholder.ReplaceAllStringFunc(text, func(match string) string {
			number, _, _ := strings.Cut(strings.Trim(match, "${}"), ":")
			return "$" + number
		})
	}
	p := newParser(text, 1)
	for p.token.kind != endToken {
		if !p.accept("}") { // a scope may span several pieces of assembly
			body = p.statement(body)
		}
	}
	return body, nil
}

func (p *parser) block() (b Block) {
	p.expect("{")
	p.nested(func() {
		for p.token.kind != endToken && !p.accept("}") {
			b = p.statement(b)
		}
	})
	return b
}

// endStatement takes the semicolon, which inline assembly may leave out at its end.
func (p *parser) endStatement() {
	if p.token.kind != endToken {
		p.expect(";")
	}
}

// statement appends the next statement to a block.
func (p *parser) statement(b Block) Block {
	switch {
	case p.accept(";"):
	case p.at("{"):
		return append(b, p.block())
	case p.atDirective("loc"):
		return append(b, p.loc())
	case p.atDirective("pragma"):
		p.skipStatement()
	case p.token.kind == directiveToken:
		extern := p.atDirective("extern")
		if extern {
			p.advance()
		}
		for _, v := range p.variables() {
			v.Extern = extern
			b = append(b, v)
		}
	case p.token.kind == nameToken && p.lookAhead().text == ":":
		return append(b, p.labelled())
	default:
		return append(b, p.instruction())
	}
	return b
}

func (p *parser) labelled() Statement {
	name := p.name()
	p.expect(":")
	switch {
	case p.atDirective("callprototype"):
		p.advance()
		prototype := &Prototype{Name: name, Results: p.parameters()}
		p.name()
		prototype.Params = p.parameters()
		p.tuning()
		p.endStatement()
		return prototype
	case p.atDirective("branchtargets"), p.atDirective("calltargets"):
		p.advance()
		targets := &Targets{Name: name}
		p.list(";", func() { targets.Names = append(targets.Names, p.name()) })
		return targets
	}
	return &Label{name}
}

func (p *parser) loc() *Loc {
	p.advance()
	loc := &Loc{Position: p.position()}
	loc.Callers = callersIn(p.lexer.text[p.end:p.token.start])
	for p.accept(",") {
		switch key := p.advance(); key.text {
		case "function_name":
			loc.Function = Operand{Name: p.advance().text, Value: p.offset()}
		case "inlined_at":
			caller := p.position()
			loc.InlinedAt = &caller
		default:
			fail(key.line, "expected function_name or inlined_at, found %s", key)
		}
	}
	return loc
}

var namedCaller = regexp.MustCompile(`@\[ (.+?):(\d{1,9}):(\d{1,9}) `)

// callersIn reads a comment such as "// standard.py:191:40 @[ kernel.py:12:26 ]".
func callersIn(comment string) (callers []Caller) {
	comment, _, _ = strings.Cut(comment, "\n")
	for _, match := range namedCaller.FindAllStringSubmatch(comment, MaxDepth) {
		line, _ := strconv.Atoi(match[2])
		column, _ := strconv.Atoi(match[3])
		callers = append(callers, Caller{match[1], line, column})
	}
	return callers
}

func (p *parser) position() Position {
	number := func() int { return int(p.count(math.MaxInt32)) }
	return Position{File: number(), Line: number(), Column: number()}
}

func (p *parser) instruction() *Instruction {
	in := &Instruction{Line: p.token.line}
	start := p.token.start
	if p.accept("@") {
		in.Guard = &Operand{Not: p.accept("!"), Name: p.name()}
	}
	in.Opcode = p.take(nameToken, "an instruction")
	for p.token.kind == directiveToken {
		in.Modifiers = append(in.Modifiers, p.advance().text)
	}
	for more := !p.at(";") && p.token.kind != endToken; more; more = p.accept(",") {
		if in.Opcode == "call" && p.accept("(") {
			in.Operands = append(in.Operands, p.operands(List, ")"))
		} else {
			in.Operands = append(in.Operands, p.operandOrPair())
		}
	}
	in.Text = p.lexer.text[start:p.end]
	p.endStatement()
	return in
}

func (p *parser) operandOrPair() Operand {
	first := p.operand()
	if p.accept("|") {
		return Operand{Kind: Pair, Elements: []Operand{first, p.operand()}}
	}
	return first
}

func (p *parser) operands(kind OperandKind, closing string) Operand {
	group := Operand{Kind: kind}
	if kind != List && p.at(closing) {
		p.unexpected("an operand")
	}
	p.list(closing, func() { group.Elements = append(group.Elements, p.operand()) })
	return group
}

func (p *parser) operand() Operand {
	switch {
	case p.accept("{"):
		return p.operands(Vector, "}")
	case p.accept("["):
		return p.operands(Address, "]")
	case p.token.kind == nameToken, (p.at("!") || p.at("-")) && p.lookAhead().kind == nameToken:
		o := Operand{Not: p.accept("!"), Minus: p.accept("-"), Name: p.name()}
		if p.token.kind == directiveToken {
			o.Suffix = p.advance().text
		}
		if p.at("+") || p.at("-") {
			o.Value = p.offset()
		}
		return o
	}
	return p.number()
}
