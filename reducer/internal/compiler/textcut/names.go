package textcut

import (
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
)

// A binding is a declared name with its uses. Without a grammar it is a guess: a
// wrong one costs a run, or leaves a statement that could have gone.
type binding struct {
	name      *node
	statement span // that declares it
	uses      []use
	// own is false for a parameter or a loop's variable, which its statement is not about.
	own bool
	// overloaded is set if a use may mean another declaration.
	overloaded bool
	isType     bool
}

type use struct {
	at        int
	statement span // the innermost
}

type scope struct {
	names  map[string]*binding
	parent *scope
}

func (s *scope) nested() *scope { return &scope{map[string]*binding{}, s} }

func (s *scope) find(name string) *binding {
	for ; s != nil; s = s.parent {
		if b := s.names[name]; b != nil {
			return b
		}
	}
	return nil
}

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for w := range strings.FieldsSeq(words) {
		set[w] = true
	}
	return set
}

var (
	keywords = wordSet(`auto bool break case catch char class const constexpr continue default delete do double else enum explicit extern
		float for friend goto if inline int long namespace new noexcept operator override private protected public register restrict return
		short signed sizeof static struct switch template this throw try typedef typename union unsigned using virtual void volatile while
		__attribute__ __restrict __restrict__ asm __asm__`)
	beforeUse     = wordSet("return else case goto sizeof new delete throw do ifdef ifndef undef defined if elif")
	beforeNewType = wordSet("struct class union enum typename using namespace")
	afterVariable = wordSet("= ; , ( [ { : >")
)

type binder struct {
	*Candidate
	members *scope // of all structs, since the type before a dot is not known
}

func (c *Candidate) bindNames() {
	c.meaning = map[*node]*binding{}
	binder{c, (*scope)(nil).nested()}.block(c.top, (*scope)(nil).nested(), false)
}

func (b binder) block(nodes []*node, outer *scope, isStruct bool) {
	for _, s := range b.split(nodes) {
		st := &statement{span: spanOf(s), outer: outer, local: outer.nested(), isMember: isStruct, isTypedef: s[0].is("typedef")}
		if isBlockLabel(s[0]) { // its arguments are known after it
			st.local = outer
		}
		b.list(s, nil, st)
	}
}

type statement struct {
	span
	outer, local        *scope
	isMember, isTypedef bool
}

func (b binder) list(nodes []*node, parent *node, st *statement) {
	angles := 0 // of a template's parameters
	for i, n := range nodes {
		switch before := at(nodes, i-1); {
		case n.is("<") && (angles > 0 || before.is("template")):
			angles++
		case n.is(">") && angles > 0:
			angles--
		case n.is("{") && (b.language != command.C && at(n.inner, 0).startsLine() || b.language == command.C && !isInitialiser(n)):
			b.block(n.inner, st.local.nested(), beforeNewType[textOf(before)] || beforeNewType[textOf(at(nodes, i-2))])
		case directiveName(n) == "include":
		case n.kind != word:
			b.list(n.inner, n, st)
		case b.isName(n.text) && (!parent.is("#") || !nodes[0].is("pragma")):
			own := angles == 0 && (parent == nil || parent.is("#"))
			if b.language == command.MLIR && isValue(n) { // the variable of a loop is no result
				own = own && i < resultsLength(nodes)
			}
			b.word(nodes, i, parent, st, own)
		}
	}
}

func isInitialiser(braces *node) bool {
	return !slices.ContainsFunc(braces.inner, func(n *node) bool { return n.is(";") || n.kind == directive || n.fresh && n.kind == word }) &&
		!at(braces.inner, len(braces.inner)-1).is("{")
}

func (b binder) isName(text string) bool {
	if b.language == command.C {
		return !keywords[text]
	}
	return b.language != command.PTX && len(text) > 1 && strings.IndexByte("%@#!", text[0]) >= 0
}

func (b binder) word(nodes []*node, i int, parent *node, st *statement, own bool) {
	n, before := nodes[i], at(nodes, i-1)
	known := st.local.find(n.text)
	if before.is(".") || before.is("->") && b.language == command.C {
		known = b.members.names[n.text]
	} else if b.declares(nodes, i, parent, known) {
		declared := &binding{name: n, statement: st.span, own: own, isType: beforeNewType[textOf(before)] || st.isTypedef}
		b.bindings, b.meaning[n] = append(b.bindings, declared), declared
		scopes := []*scope{st.local}
		if own {
			scopes[0] = st.outer
		}
		if own && st.isMember {
			scopes = append(scopes, b.members)
		}
		for _, s := range scopes {
			if earlier := s.names[n.text]; earlier != nil {
				earlier.overloaded, declared.overloaded = true, true
			}
			s.names[n.text] = declared
		}
		return
	}
	if known != nil {
		known.uses, b.meaning[n] = append(known.uses, use{n.from, st.span}), known
	}
}

// declares guesses whether a name is declared here. Known is what it means so far.
func (b binder) declares(nodes []*node, i int, parent *node, known *binding) bool {
	before, after := at(nodes, i-1), at(nodes, i+1)
	if b.language != command.C {
		if nodes[i].text[0] == '@' {
			return slices.ContainsFunc([]string{"func", "module", "global", "private", "public"}, func(end string) bool { return strings.HasSuffix(textOf(before), end) })
		}
		return known == nil && (after.is("=") || after.is(":") || after.is(",")) && (isValue(nodes[i]) || i == 0 || b.language != command.MLIR)
	}
	switch {
	case before == nil, beforeUse[before.text]:
		return false
	case parent.is("#"):
		return i == 1 && before.is("define")
	case beforeNewType[before.text]:
		return known == nil || after.is("{") || after.is(",") || after.is(">")
	case after != nil && !afterVariable[after.text], known != nil && known.isType:
		return false
	case before.is(","):
		return parent == nil && known == nil
	case before.is("*"), before.is("&"): // a pointer, unless it is a product
		left := at(nodes, i-2)
		return left.is("*") || left.is(">") || left != nil && left.kind == word && !beforeUse[left.text] && (b.meaning[left] == nil || b.meaning[left].isType)
	case before.is(">"):
		return known == nil || slices.ContainsFunc(nodes[max(i-6, 0):i], func(n *node) bool { return b.meaning[n] != nil && b.meaning[n].isType })
	}
	return before.kind == word
}

// isDeclaration reports whether the node is where a name is declared.
func (c *Candidate) isDeclaration(n *node) bool { return c.meaning[n] != nil && c.meaning[n].name == n }

// A cover is the set of bytes that some spans remove.
type cover []bool

func (c cover) add(s span) {
	for i := s.from; i < s.to; i++ {
		c[i] = true
	}
}

// withDependents adds to some cuts the statements that use what these declare.
func (c *Candidate) withDependents(spans []span) []span {
	gone := make(cover, len(c.Text))
	for _, s := range spans {
		gone.add(s)
	}
	for count := 0; count != len(spans); {
		count = len(spans)
		for _, b := range c.bindings {
			for _, u := range b.uses {
				if gone[b.name.from] && !b.overloaded && !gone[u.at] {
					gone.add(u.statement)
					spans = append(spans, u.statement)
				}
			}
		}
	}
	return spans
}

// unused returns the declarations that nothing uses, and those that only these use.
func (c *Candidate) unused() (edits []edit) {
	gone := make(cover, len(c.Text))
	for count := -1; count != len(edits); {
		count = len(edits)
		needed := map[span]bool{}
		for _, b := range c.bindings {
			isLive := func(u use) bool { return !gone[u.at] && (u.at < b.statement.from || u.at >= b.statement.to) }
			if b.own && (b.overloaded || b.name.is("main") || slices.ContainsFunc(b.uses, isLive)) {
				needed[b.statement] = true
			}
		}
		for _, b := range slices.Backward(c.bindings) {
			if b.own && !needed[b.statement] && !gone[b.name.from] {
				gone.add(b.statement)
				edits = append(edits, edit{b.statement})
			}
		}
	}
	return edits
}

// macros returns the edits that write out a short macro without parameters.
func (c *Candidate) macros() (edits []edit) {
	walk(c.top, nil, func(nodes []*node, parent *node) {
		if !parent.is("#") || !nodes[0].is("define") || len(nodes) < 3 || nodes[2].from == nodes[1].to || c.meaning[nodes[1]] == nil {
			return
		}
		body := spanOf(nodes[2:])
		e := edit{{from: parent.from, to: parent.to}}
		for _, u := range c.meaning[nodes[1]].uses {
			e = append(e, span{u.at, u.at + len(nodes[1].text), strings.ReplaceAll(c.Text[body.from:body.to], "\\\n", " ")})
		}
		edits = append(edits, e)
	})
	return edits
}
