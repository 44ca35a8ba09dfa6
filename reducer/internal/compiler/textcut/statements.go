package textcut

import (
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
)

// split divides a list of nodes into statements.
func (c *Candidate) split(nodes []*node) (statements [][]*node) {
	for len(nodes) > 0 {
		var length int
		switch c.language {
		case command.C:
			length = statementLength(nodes)
		case command.Python:
			length = pythonStatementLength(nodes)
		case command.PTX:
			length = ptxStatementLength(nodes)
		default:
			length = lineLength(nodes)
		}
		statements, nodes = append(statements, nodes[:length]), nodes[length:]
	}
	return statements
}

func lineLength(nodes []*node) int {
	if i := slices.IndexFunc(nodes[1:], (*node).startsLine); i >= 0 {
		return i + 1
	}
	return len(nodes)
}

// ptxStatementLength goes on to the semicolon or the body, except for a label and the directives that have neither.
func ptxStatementLength(nodes []*node) int {
	if at(nodes, 1).is(":") {
		return 2
	}
	if nodes[0].is(".") && slices.Contains([]string{"version", "target", "address_size", "file", "loc"}, textOf(at(nodes, 1))) {
		return lineLength(nodes)
	}
	for i, n := range nodes {
		if n.is(";") || n.is("{") && (n.fresh || at(nodes, i+1).startsLine()) {
			return i + 1
		}
	}
	return len(nodes)
}

func directiveName(n *node) string {
	if n.kind != directive || len(n.inner) == 0 {
		return ""
	}
	return n.inner[0].text
}

// governs reports whether a directive applies to the statement after it.
func governs(n *node) bool {
	standsAlone := func(w *node) bool {
		return slices.Contains([]string{"enter", "exit", "update", "declare", "end", "barrier", "taskwait", "flush", "requires"}, w.text)
	}
	return directiveName(n) == "pragma" && (at(n.inner, 1).is("omp") || at(n.inner, 1).is("acc") || at(n.inner, 1).is("unroll")) &&
		!slices.ContainsFunc(n.inner, standsAlone)
}

func statementLength(nodes []*node) int {
	first := nodes[0]
	if first.kind == directive && (!governs(first) || len(nodes) == 1) {
		return 1
	}
	declaresType := false
	for i, n := range nodes {
		next := at(nodes, i+1)
		declaresType = declaresType || n.is("=") || i < 2 && (n.is("struct") || n.is("union") || n.is("enum")) && !slices.ContainsFunc(nodes[i:min(i+6, len(nodes))], isParens)
		switch {
		case next.is("else"), next.is("catch"), first.is("do") && next.is("while"):
		case n.is(";"):
			return i + 1
		case n.is("{") && !declaresType && (next == nil || next.kind != punctuation && !next.is("(") && !next.is("{") || next.is("*") || next.is("++")):
			return i + 1
		}
	}
	return len(nodes)
}

func isParens(n *node) bool { return n.is("(") }

// statementsAt returns the statements inside so many pairs of braces.
func (c *Candidate) statementsAt(depth int) (found [][]*node) {
	var search func(nodes []*node, depth int)
	search = func(nodes []*node, depth int) {
		if depth == 0 {
			found = append(found, c.split(nodes)...)
			return
		}
		var braces func([]*node)
		braces = func(nodes []*node) {
			for _, n := range nodes {
				if n.kind == suite || n.is("{") && c.language != command.Python {
					search(n.inner, depth-1)
				} else if n.kind == group {
					braces(n.inner)
				}
			}
		}
		braces(nodes)
	}
	search(c.top, depth)
	return found
}

// statements returns those of every depth, the outer ones first.
func (c *Candidate) statements() (all [][]*node) {
	for depth := 0; ; depth++ {
		level := c.statementsAt(depth)
		if level == nil {
			return all
		}
		all = append(all, level...)
	}
}

// walk visits every list of nodes, with the group or directive that holds it.
func walk(nodes []*node, parent *node, visit func(nodes []*node, parent *node)) {
	visit(nodes, parent)
	for _, n := range nodes {
		if len(n.inner) > 0 {
			walk(n.inner, n, visit)
		}
	}
}

// regions returns the edits that resolve a conditional to one of its branches,
// and that remove the two ends of a declare target.
func (c *Candidate) regions() (edits []edit) {
	walk(c.top, nil, func(nodes []*node, _ *node) {
		var open [][]*node
		for _, n := range nodes {
			name := directiveName(n)
			line := strings.Join(strings.Fields(c.Text[n.from:min(n.to, n.from+40)]), " ")
			switch {
			case strings.HasPrefix(name, "if"), name == "pragma" && (strings.HasSuffix(line, "omp declare target") || strings.Contains(line, "omp begin")):
				open = append(open, []*node{n})
			case len(open) == 0:
			case strings.HasPrefix(name, "el"):
				open[len(open)-1] = append(open[len(open)-1], n)
			case name == "endif", name == "pragma" && strings.Contains(line, "omp end"):
				marks := slices.Concat(open[len(open)-1], []*node{n})
				open = open[:len(open)-1]
				edits = append(edits, edit{spanOf(marks)})
				for i := 1; i < len(marks); i++ {
					edits = append(edits, edit{spanOf(marks[:i]), spanOf(marks[i:])})
				}
			}
		}
	})
	return edits
}

// unwrappings returns the edits that put the body of a statement in its place.
func (c *Candidate) unwrappings() (edits []edit) {
	switch c.language {
	case command.Python:
		return c.suiteUnwrappings()
	case command.MLIR:
		return c.regionUnwrappings()
	}
	for _, s := range c.statements() {
		whole := spanOf(s)
		leave := func(body []*node) {
			if len(body) == 1 && body[0].is("{") {
				body = body[0].inner
			}
			if len(body) > 0 {
				kept := spanOf(body)
				edits = append(edits, edit{{from: whole.from, to: kept.from}, {from: kept.to, to: whole.to}})
			}
		}
		if c.language != command.C {
			if i := slices.IndexFunc(s, func(n *node) bool { return n.is("{") && len(n.inner) > 0 && n.inner[0].fresh }); i >= 0 {
				leave(s[i : i+1])
			}
			continue
		}
		for i, n := range s {
			switch {
			case n.kind == directive && i == 0 && len(s) > 1:
				edits = append(edits, edit{spanOf(s[:1])}, edit{{s[1].from, whole.to, "{}"}})
			case (n.is("for") || n.is("while") || n.is("if")) && at(s, i+1).is("(") && !s[0].is("do"):
				whole.from = n.from
				body := s[i+2:]
				if j := slices.IndexFunc(body, func(n *node) bool { return n.is("else") }); j >= 0 {
					leave(body[j+1:])
					body = body[:j]
				}
				leave(body)
			case n.is("{") && (i == 0 || s[0].is("do") || s[0].is("namespace") || s[0].is("extern") && i == 2):
				leave(s[i : i+1])
			}
		}
	}
	return edits
}

// bodies returns the edits that empty a function. That leaves much unused.
func (c *Candidate) bodies() (edits []edit) {
	var search func(nodes []*node)
	search = func(nodes []*node) {
		for i, n := range nodes {
			follows := at(nodes, i-1)
			if n.is("{") && len(n.inner) > 0 && (follows.is("(") || follows.is("const") || follows.is("noexcept") || follows.is("override")) {
				edits = append(edits, edit{spanOf(n.inner)})
			} else if n.is("{") {
				search(n.inner)
			}
		}
	}
	if c.language == command.C {
		search(c.top)
	}
	return edits
}
