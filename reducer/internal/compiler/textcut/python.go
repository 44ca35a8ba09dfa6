package textcut

import (
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
)

var (
	pythonKeywords = wordSet(`False None True and as assert async await break class continue def del elif else except finally for from
		global if import in is lambda nonlocal not or pass raise return try while with yield`)
	laterClauses = wordSet("elif else except finally")
)

func (c *Candidate) column(n *node) int {
	return n.from - strings.LastIndexByte(c.Text[:n.from], '\n') - 1
}

// nestSuites gathers the lines that are indented behind a colon into a node.
func (c *Candidate) nestSuites(nodes []*node) (nested []*node) {
	indent := 0
	for i := 0; i < len(nodes); i++ {
		n := nodes[i]
		if !n.fresh {
			nested = append(nested, n)
			continue
		}
		if !at(nested, len(nested)-1).is(":") || c.column(n) <= indent {
			nested, indent = append(nested, n), c.column(n)
			continue
		}
		end := i + 1
		for end < len(nodes) && (!nodes[end].fresh || c.column(nodes[end]) > indent) {
			end++
		}
		nested = append(nested, &node{kind: suite, from: n.from, to: nodes[end-1].to, inner: c.nestSuites(nodes[i:end])})
		i = end - 1
	}
	return nested
}

// pythonStatementLength counts a definition with its decorators, and an if with its else.
func pythonStatementLength(nodes []*node) int {
	lineStart := nodes[0]
	for i, n := range nodes[1:] {
		if !n.fresh {
			continue
		}
		if !lineStart.is("@") && !laterClauses[n.text] {
			return i + 1
		}
		lineStart = n
	}
	return len(nodes)
}

// withoutEmptySuites puts a pass where a cut has left a block empty.
func (c *Candidate) withoutEmptySuites() *Candidate {
	if c.language != command.Python {
		return c
	}
	var ends []int
	walk(c.top, nil, func(nodes []*node, parent *node) {
		for i, n := range nodes {
			if next := at(nodes, i+1); n.is(":") && (parent == nil || parent.kind == suite) && (next == nil || next.fresh) {
				ends = append(ends, n.to)
			}
		}
	})
	if ends == nil {
		return c
	}
	slices.Sort(ends)
	text := c.Text
	for _, end := range slices.Backward(ends) {
		text = text[:end] + " pass" + text[end:]
	}
	return New(text, c.language)
}

// bindPython takes the first assignment of a name in a function for its declaration.
func (c *Candidate) bindPython() {
	c.meaning = map[*node]*binding{}
	var bodies []func() // a function sees the names that follow it too
	var block func(nodes []*node, names *scope)
	block = func(nodes []*node, names *scope) {
		for _, s := range c.split(nodes) {
			keyword := slices.IndexFunc(s, func(n *node) bool { return n.is("def") || n.is("class") })
			inside := names
			if keyword >= 0 {
				inside = names.nested()
			}
			declared := c.declarePython(s, keyword, names, inside)
			for i, n := range s {
				switch {
				case n.kind != suite:
					c.usePython(s, i, spanOf(s), inside, declared)
				case keyword >= 0:
					bodies = append(bodies, func() { block(n.inner, inside) })
				default:
					block(n.inner, names)
				}
			}
		}
	}
	block(c.top, (*scope)(nil).nested())
	for i := 0; i < len(bodies); i++ {
		bodies[i]()
	}
}

// declarePython binds the new names of a statement. Keyword is the index of its def or class, or -1.
func (c *Candidate) declarePython(s []*node, keyword int, names, inside *scope) (declared []*node) {
	declare := func(n *node, in *scope, own bool) {
		if n != nil && n.kind == word && !pythonKeywords[n.text] && in.names[n.text] == nil {
			b := &binding{name: n, statement: spanOf(s), own: own}
			c.bindings, c.meaning[n], in.names[n.text] = append(c.bindings, b), b, b
			declared = append(declared, n)
		}
	}
	listed := func(end int, own bool) {
		for _, item := range splitAtCommas(s[:end]) {
			if !slices.ContainsFunc(item, func(n *node) bool { return n.is(".") || n.kind == group }) {
				declare(at(item, slices.IndexFunc(item, func(n *node) bool { return !n.is("for") })), names, own)
			}
		}
	}
	find := func(text string) int { return slices.IndexFunc(s, func(n *node) bool { return n.is(text) }) }
	switch {
	case keyword >= 0:
		declare(at(s, keyword+1), names, true)
		if parameters := at(s, keyword+2); parameters.is("(") && s[keyword].is("def") {
			for _, p := range splitAtCommas(parameters.inner) {
				declare(p[0], inside, false)
			}
		}
	case find("import") >= 0:
		for _, item := range splitAtCommas(s[find("import")+1:]) {
			if at(item, len(item)-2).is("as") {
				item = item[len(item)-1:]
			}
			declare(item[0], names, true)
		}
	case s[0].is("for") && find("in") > 0:
		listed(find("in"), false)
	case !pythonKeywords[s[0].text] && find("=") > 0:
		listed(find("="), true)
	}
	return declared
}

func splitAtCommas(nodes []*node) (list [][]*node) {
	for len(nodes) > 0 {
		end := slices.IndexFunc(nodes, func(n *node) bool { return n.is(",") })
		if end < 0 {
			return append(list, nodes)
		}
		if end > 0 {
			list = append(list, nodes[:end])
		}
		nodes = nodes[end+1:]
	}
	return list
}

func (c *Candidate) usePython(nodes []*node, i int, statement span, names *scope, declared []*node) {
	n := nodes[i]
	for j, inner := range n.inner {
		if isKeywordArgument := at(n.inner, j+1).is("=") && inner.kind == word; !isKeywordArgument {
			c.usePython(n.inner, j, statement, names, declared)
		}
	}
	isImport := nodes[0].is("import") || nodes[0].is("from")
	if known := names.find(n.text); known != nil && n.kind == word && !isImport && !at(nodes, i-1).is(".") && !slices.Contains(declared, n) {
		known.uses, c.meaning[n] = append(known.uses, use{n.from, statement}), known
	}
}

// suiteUnwrappings returns the edits that put one block of an if, a loop, a try or a with in its place.
func (c *Candidate) suiteUnwrappings() (edits []edit) {
	for _, s := range c.statements() {
		if slices.ContainsFunc(s, func(n *node) bool { return n.is("def") || n.is("class") }) {
			continue
		}
		whole := spanOf(s)
		for _, body := range s {
			if body.kind != suite {
				continue
			}
			indent, extra := c.Text[whole.from-c.column(s[0]):whole.from], c.column(body)-c.column(s[0])
			e := edit{{from: whole.from - len(indent), to: body.from - c.column(body)}, {from: body.to, to: whole.to}}
			walk([]*node{body}, nil, func(nodes []*node, parent *node) {
				for _, n := range nodes {
					if n.fresh && parent.kind == suite && c.column(n) >= extra {
						e = append(e, span{from: n.from - extra, to: n.from})
					}
				}
			})
			edits = append(edits, e)
		}
	}
	return edits
}

// callsToArguments returns the edits that replace a call, or brackets, by one thing inside.
func (c *Candidate) callsToArguments() (edits []edit) {
	walk(c.top, nil, func(nodes []*node, _ *node) {
		for i := 0; i < len(nodes); i++ {
			length := operandLength(nodes[i:])
			if length == 0 || pythonKeywords[nodes[i].text] || c.isDeclaration(nodes[i]) {
				continue
			}
			call, whole := nodes[i+length-1], spanOf(nodes[i:i+length])
			for _, argument := range splitAtCommas(call.inner) {
				if kept := spanOf(argument); call.is("(") && !at(argument, 1).is("=") {
					edits = append(edits, edit{{from: whole.from, to: kept.from}, {from: kept.to, to: whole.to}})
				}
			}
			if length > 3 && nodes[i+length-3].is(".") { // x.to(t) becomes x
				edits = append(edits, edit{spanOf(nodes[i+length-3 : i+length])})
			}
			i += length - 1
		}
	})
	return edits
}

// unusedParameters returns the edits that remove a parameter, with what calls and launches pass
// for it, and its entries in the dictionaries that describe a kernel to triton.compile.
func (c *Candidate) unusedParameters() (edits []edit) {
	for _, s := range c.statements() {
		def := slices.IndexFunc(s, func(n *node) bool { return n.is("def") })
		if def < 0 || !at(s, def+2).is("(") {
			continue
		}
		for position, p := range splitAtCommas(s[def+2].inner) {
			if c.isDeclaration(p[0]) && len(c.meaning[p[0]].uses) == 0 {
				edits = append(edits, c.mentionsOfParameter(c.meaning[s[def+1]], position, p[0].text))
			}
		}
	}
	return edits
}

func (c *Candidate) mentionsOfParameter(function *binding, position int, name string) (e edit) {
	walk(c.top, nil, func(nodes []*node, _ *node) {
		for i, n := range nodes {
			callee := at(nodes, i-1)
			if callee.is("[") { // the grid of a launch
				callee = at(nodes, i-2)
			}
			isCall := n.is("(") && c.meaning[callee] == function
			spans := items(n.inner)
			for j, item := range splitAtCommas(n.inner) {
				byName := at(item, 1).is("=")
				passes := isCall && (item[0].is(name) && byName || j == position && !byName)
				if (passes || n.is("{") && item[0].kind == quoted && strings.Trim(item[0].text, `"'`) == name) && j < len(spans) {
					e = append(e, spans[j])
				}
			}
		}
	})
	return e
}

// compactPython removes empty lines, except inside text, and leaves one before each definition at the top.
func compactPython(text string) string {
	text = New(text, command.Python).withoutGaps()
	c := New(text, command.Python)
	inText, starts := make(cover, len(text)), map[int]bool{}
	walk(c.top, nil, func(nodes []*node, _ *node) {
		for _, n := range nodes {
			if n.kind == quoted {
				inText.add(spanOf([]*node{n}))
			}
		}
	})
	afterBlock := false
	for _, s := range c.split(c.top) {
		hasBlock := s[len(s)-1].kind == suite || s[0].is("@")
		starts[s[0].from], afterBlock = hasBlock || afterBlock, hasBlock
	}
	var out strings.Builder
	start := 0
	for line := range strings.Lines(text) {
		if starts[start] && out.Len() > 0 {
			out.WriteString("\n")
		}
		start += len(line)
		if inText[start-1] && strings.HasSuffix(line, "\n") {
			out.WriteString(line)
		} else if code := strings.TrimRight(line, " \t\n"); code != "" {
			out.WriteString(code + "\n")
		}
	}
	return out.String()
}

// withoutGaps returns the text without the spaces that cuts leave inside a statement.
func (c *Candidate) withoutGaps() string {
	var gaps []span
	closeUp := func(from, to int, with string) {
		if from < to && strings.Trim(c.Text[from:to], " \n") == "" {
			gaps = append(gaps, span{from, to, with})
		}
	}
	walk(c.top, nil, func(nodes []*node, parent *node) {
		if parent != nil && parent.kind == group {
			closeUp(parent.from+1, nodes[0].from, "")
			closeUp(nodes[len(nodes)-1].to, parent.to-1, "")
		}
		for i := 1; i < len(nodes); i++ {
			if n := nodes[i]; n.is(",") || n.is(":") {
				closeUp(nodes[i-1].to, n.from, "")
			} else if !n.fresh && n.kind != suite {
				closeUp(nodes[i-1].to, n.from, " ")
			}
		}
	})
	slices.SortFunc(gaps, func(a, b span) int { return a.from - b.from })
	var text strings.Builder
	done := 0
	for _, gap := range gaps {
		text.WriteString(c.Text[done:gap.from] + gap.with)
		done = gap.to
	}
	return text.String() + c.Text[done:]
}
