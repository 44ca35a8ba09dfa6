package ptx

import (
	"math"
	"strconv"
	"strings"
)

// Is reports whether data starts as a module of PTX does.
func Is(data []byte) bool {
	const longestHeader = 64 << 10
	first, err := firstToken(string(data[:min(len(data), longestHeader)]))
	return err == nil && first.kind == directiveToken && first.text == "version"
}

func firstToken(text string) (first token, err error) {
	defer catch(&err)
	return newParser(text, 1).token, nil
}

// Parse parses a module, except for the bodies of its functions: see Func.Body.
// The text may end in NULs, as it does inside a program. An error is an *Error.
func Parse(text string) (m *Module, err error) {
	defer catch(&err)
	p := newParser(strings.TrimRight(text, "\x00"), 1)
	module := &Module{Aliases: map[string]string{}, Files: map[int]string{}, Strings: map[string][]byte{}}
	p.header(module)
	for p.token.kind != endToken {
		p.topLevel(module)
	}
	return module, nil
}

func (p *parser) header(m *Module) {
	p.expectDirective("version")
	m.Version = p.take(numberToken, "a version")
	p.expectDirective("target")
	m.Target = p.name()
	for p.accept(",") {
		p.name()
	}
	line, addressBits := p.token.line, uint64(32)
	if p.atDirective("address_size") {
		p.advance()
		addressBits = p.count(64)
	}
	if addressBits != 64 {
		fail(line, "only PTX with .address_size 64 is supported")
	}
}

func (p *parser) expectDirective(name string) {
	if !p.atDirective(name) {
		p.unexpected("." + name)
	}
	p.advance()
}

func (p *parser) topLevel(m *Module) {
	switch {
	case p.accept(";"):
	case p.atDirective("file"):
		p.file(m)
	case p.atDirective("section"):
		p.section(m)
	case p.atDirective("pragma"):
		p.skipStatement()
	case p.atDirective("loc"):
		p.loc()
	case p.atDirective("alias"):
		p.advance()
		alias := p.name()
		p.expect(",")
		m.Aliases[alias] = p.name()
	default:
		p.symbol(m)
	}
}

func (p *parser) file(m *Module) {
	p.advance()
	number := int(p.count(math.MaxInt32))
	name := unquote(p.take(stringToken, "a file name"))
	if p.token.kind == stringToken { // LLVM may give the directory first
		name += "/" + unquote(p.advance().text)
	}
	for p.accept(",") { // its time and size
		p.literal()
	}
	m.Files[number] = name
}

func unquote(quoted string) string {
	text, err := strconv.Unquote(quoted)
	if err != nil {
		return quoted[1 : len(quoted)-1]
	}
	return text
}

// section keeps the strings that name inlined functions, and skips all other debug information.
func (p *parser) section(m *Module) {
	p.advance()
	if p.take(directiveToken, "the name of a section") != "debug_str" {
		p.skipBraces()
		return
	}
	p.expect("{")
	label := ""
	for !p.accept("}") {
		if p.token.kind == nameToken {
			label = p.name()
			p.expect(":")
			continue
		}
		p.expectDirective("b8")
		for more := true; more; more = p.accept(",") {
			m.Strings[label] = append(m.Strings[label], byte(p.unary().Value))
		}
	}
}

var linkages = map[string]Linkage{"visible": Visible, "extern": Visible, "weak": Weak, "common": Weak}

// symbol parses a function or variables.
func (p *parser) symbol(m *Module) {
	linkage, extern := Private, false
	for p.token.kind == directiveToken && linkages[p.token.text] != Private {
		extern = extern || p.token.text == "extern"
		linkage = max(linkage, linkages[p.advance().text])
	}
	if p.atDirective("entry") || p.atDirective("func") {
		m.Funcs = append(m.Funcs, p.function(linkage))
		return
	}
	for _, v := range p.variables() {
		v.Linkage, v.Extern = linkage, extern
		m.Variables = append(m.Variables, v)
	}
}

func (p *parser) function(linkage Linkage) *Func {
	f := &Func{Line: p.token.line, Linkage: linkage, Kernel: p.advance().text == "entry"}
	if p.atDirective("attribute") {
		p.advance()
		p.attributes()
	}
	f.Results = p.parameters()
	f.Name = p.name()
	f.Params = p.parameters()
	f.Tuning = p.tuning()
	if !p.accept(";") {
		f.Defined, f.bodyLine = true, p.token.line
		f.body = p.skipBraces()
	}
	return f
}

// parameters parses a list in parentheses, if there is one.
func (p *parser) parameters() (params []*Variable) {
	if p.accept("(") {
		p.list(")", func() { params = append(params, p.declarator(p.variableType())) })
	}
	return params
}

// tuning parses the directives between a function's parameters and its body.
func (p *parser) tuning() map[string][]uint64 {
	tuning := map[string][]uint64{}
	for p.token.kind == directiveToken {
		if p.atDirective("pragma") {
			p.skipStatement()
			continue
		}
		name := p.advance().text
		var numbers []uint64
		for more := p.token.kind == numberToken; more; more = p.accept(",") {
			numbers = append(numbers, p.count(math.MaxUint32))
		}
		tuning[name] = numbers
	}
	return tuning
}
