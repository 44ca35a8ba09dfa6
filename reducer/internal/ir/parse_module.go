package ir

import (
	"slices"
	"strings"
)

func (p *parser) parseModule() {
	for p.tok.kind != tokEOF {
		switch p.tok.kind {
		case tokLocal:
			p.parseTypeDef()
		case tokGlobal:
			p.parseGlobal()
		case tokMetaID:
			p.parseNodeDef()
		case tokMetaName:
			p.parseNamedMetadata()
		case tokComdat:
			name := p.advance()
			p.expect("=")
			p.expect("comdat")
			p.expectKind(tokWord, "a selection kind such as any")
			p.m.comdats = append(p.m.comdats, comdat{decodeName(name.text[1:]), p.since(name.pos)})
		case tokSummary:
			p.m.verbatim = append(p.m.verbatim, p.parseRaw(false))
		case tokWord:
			p.parseKeywordEntity()
		default:
			p.expected("a definition")
		}
	}
	p.checkTypeDefs()
	p.declareIntrinsics()
	for _, use := range p.symbolUses {
		if !p.symbols[decodeName(use.text[1:])] {
			failAt(use.line, "%s is used but never defined or declared", use.text)
		}
	}
	for _, use := range p.nodeUses {
		if !p.nodes[use.text].defined {
			failAt(use.line, "metadata %s is used but never defined", use.text)
		}
	}
}

func (p *parser) parseKeywordEntity() {
	assigned := func() string {
		p.expect("=")
		return unquote(p.expectKind(tokString, "a string").text)
	}
	switch p.tok.text {
	case "define", "declare":
		p.parseFunc()
	case "source_filename":
		p.skip()
		p.m.SourceName = assigned()
	case "target":
		p.skip()
		if p.accept("triple") {
			p.m.Triple = assigned()
		} else {
			p.expect("datalayout")
			p.m.DataLayout = assigned()
		}
	case "attributes":
		p.skip()
		group := AttrGroup{Ref: p.expectKind(tokGroup, "a group such as #0").text}
		p.expect("=")
		p.expect("{")
		group.Attrs = p.parseAttrs(func() bool { return true })
		p.expect("}")
		p.m.Groups = append(p.m.Groups, group)
	case "uselistorder", "uselistorder_bb":
		p.m.useOrders = append(p.m.useOrders, p.parseUseOrder())
	default:
		// A line that is not IR at all should not pass as new syntax.
		if next := p.peek(); !p.is("module") && next.text != "=" {
			p.expected("a definition")
		}
		p.m.verbatim = append(p.m.verbatim, p.parseRaw(false))
	}
}

func (p *parser) parseUseOrder() string {
	start := p.tok.pos
	for !p.is(",") || p.peek().text != "{" {
		if p.tok.kind == tokEOF {
			p.expected("the order of uses")
		}
		p.skip()
	}
	p.skip()
	p.skipBrackets()
	return p.since(start)
}

func (p *parser) defineSymbol() string {
	tok := p.expectKind(tokGlobal, "a name such as @f")
	name := decodeName(tok.text[1:])
	if p.symbols[name] {
		failAt(tok.line, "%s is defined twice", tok.text)
	}
	p.symbols[name] = true
	return name
}

func (p *parser) parseGlobal() {
	g := &Global{Name: p.defineSymbol()}
	p.expect("=")
	atKeyword := func() bool { return p.is("global") || p.is("constant") || p.is("alias") || p.is("ifunc") }
	g.Prefix = p.parseAttrs(func() bool { return !atKeyword() })
	if !atKeyword() {
		p.expected(`"global" or "constant"`)
	}
	g.Keyword = p.advance().text
	g.ValueType = p.parseType()
	switch {
	case !g.IsVariable():
		p.expect(",")
		var t *Type
		if p.atType() {
			t = p.parseType()
		}
		g.Init = p.parseConst(t)
	case !g.Prefix.Has("external") && !g.Prefix.Has("extern_weak"):
		g.Init = p.parseConst(g.ValueType)
	}
	for p.accept(",") {
		if p.tok.kind == tokWord {
			g.Options = append(g.Options, p.parseAttr())
		} else {
			g.Attachments = append(g.Attachments, p.parseAttachment())
		}
	}
	g.Attrs = p.parseAttrs(func() bool { return p.tok.kind != tokWord })
	p.m.Globals = append(p.m.Globals, g)
}

// declareIntrinsics adds the declarations that recent LLVMs let a module leave out.
func (p *parser) declareIntrinsics() {
	var declared []*Func
	for in := range p.m.Instrs() {
		if name := in.Callee(); strings.HasPrefix(name, "llvm.") && !p.symbols[name] {
			f := &Func{Name: name, Result: in.typ}
			for _, arg := range in.ops[1 : 1+in.numArgs] {
				if t := arg.typ; arg.form != plainForm || t == nil {
					f.AddParam(Metadata, "")
				} else {
					f.AddParam(t, "")
				}
			}
			p.symbols[name], declared = true, append(declared, f)
		}
	}
	slices.SortFunc(declared, func(f, g *Func) int { return strings.Compare(f.Name, g.Name) }) // as LLVM does
	p.m.Funcs = append(p.m.Funcs, declared...)
}
