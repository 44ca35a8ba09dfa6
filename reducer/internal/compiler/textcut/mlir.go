package textcut

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
)

// An operation is a statement of MLIR, in the function that holds it.
type operation struct {
	nodes      []*node
	parameters *node // of the function, or nil
}

func isValue(n *node) bool      { return n != nil && n.kind == word && n.text[0] == '%' }
func isBlockLabel(n *node) bool { return strings.HasPrefix(n.text, "^") && n.kind == word }
func isRegion(n *node) bool     { return n.is("{") && at(n.inner, 0).startsLine() }
func isVisibility(n *node) bool { return n.is("public") || n.is("private") }

func angleDepth(nodes []*node) (depth int) {
	for _, n := range nodes {
		if n.kind == punctuation && !n.is("->") && !n.is(">=") && !n.is("<=") {
			depth = max(depth+strings.Count(n.text, "<")-strings.Count(n.text, ">"), 0)
		}
	}
	return depth
}

// resultsLength counts the nodes before the = of an operation with results.
func resultsLength(nodes []*node) int {
	if !isValue(at(nodes, 0)) {
		return 0
	}
	return max(slices.IndexFunc(nodes, func(n *node) bool { return n.is("=") }), 0)
}

// parametersOf returns those of a function with a body, or nil for any other operation.
func parametersOf(nodes []*node) *node {
	i := slices.IndexFunc(nodes, isParens)
	if i > 0 && strings.HasSuffix(nodes[0].text, "func") && slices.ContainsFunc(nodes, isRegion) {
		return nodes[i]
	}
	return nil
}

func regionsOf(nodes []*node) (regions []*node) {
	for _, n := range nodes {
		if isRegion(n) {
			regions = append(regions, n)
		} else if n.kind == group {
			regions = append(regions, regionsOf(n.inner)...)
		}
	}
	return regions
}

// operations returns all of them in the order of the text, or none for another language.
func (c *Candidate) operations() (all []operation) {
	var visit func(nodes []*node, parameters *node)
	visit = func(nodes []*node, parameters *node) {
		for _, s := range c.split(nodes) {
			all = append(all, operation{s, parameters})
			for _, region := range regionsOf(s) {
				visit(region.inner, cmp.Or(parametersOf(s), parameters))
			}
		}
	}
	if c.language == command.MLIR {
		visit(c.top, nil)
	}
	return all
}

// splitList divides nodes at the commas that are outside any type.
func splitList(nodes []*node) (list [][]*node) {
	start := 0
	for i, n := range nodes {
		if n.is(",") && i > start && angleDepth(nodes[start:i]) == 0 {
			list, start = append(list, nodes[start:i]), i+1
		}
	}
	if start < len(nodes) {
		list = append(list, nodes[start:])
	}
	return list
}

func (c *Candidate) textOf(nodes []*node) string {
	s := spanOf(nodes)
	return c.Text[s.from:s.to]
}

// lastOutsideTypes returns the index of the last node with one of some texts, or -1.
func lastOutsideTypes(nodes []*node, texts ...string) int {
	for i, n := range slices.Backward(nodes) {
		if slices.Contains(texts, n.text) && angleDepth(nodes[:i]) == 0 {
			return i
		}
	}
	return -1
}

var (
	elementType = regexp.MustCompile(`^((?:tensor|vector)<(?:[\d?]+x)*)?[\w.]+`)
	pointerType = regexp.MustCompile(`!tt\.ptr<([^,>]*)[^>]*>|^memref<(?:[\d?]+x)*([^,>]*).*`)
)

// resultTypes reads the types of an operation's results from the way in which
// most dialects print them. A wrong guess costs one run.
func (c *Candidate) resultTypes(op []*node) (types []string) {
	name := textOf(at(op, resultsLength(op)+1))
	mark := lastOutsideTypes(op, "->")
	if mark < 0 {
		mark = lastOutsideTypes(op, ":")
		mark += 1 + lastOutsideTypes(op[mark+1:], "to", "into")
	}
	tail := op[mark+1:]
	if end := slices.IndexFunc(tail, isRegion); end >= 0 {
		tail = tail[:end]
	}
	if at(tail, 0).is("(") {
		tail = tail[0].inner
	}
	for _, t := range splitList(tail) {
		types = append(types, c.textOf(t))
	}
	switch {
	case mark < resultsLength(op) || types == nil:
		return nil
	case !op[mark].is(":"):
		return types
	case strings.HasPrefix(name, "arith.cmp"):
		return []string{elementType.ReplaceAllString(types[0], "${1}i1")}
	case strings.HasSuffix(name, ".load"):
		return []string{pointerType.ReplaceAllString(types[0], "$1$2")}
	case strings.HasSuffix(name, ".select"):
		return types[len(types)-1:]
	}
	return types[:1]
}

// A result is a value that an operation defines, and the text of each use.
type result struct{ uses []span }

// resultsOf returns an operation's results in order. Those of %x:2 are used as %x#0 and %x#1.
func (c *Candidate) resultsOf(op []*node) (results []result) {
	for _, item := range splitList(op[:resultsLength(op)]) {
		count, _ := strconv.Atoi(textOf(at(item, 2)))
		for i := range min(max(count, 1), len(c.Text)) {
			spelling := item[0].text
			if count > 1 {
				spelling += "#" + strconv.Itoa(i)
			}
			results = append(results, result{c.usesOf(item[0], spelling)})
		}
	}
	return results
}

func (c *Candidate) usesOf(name *node, spelling string) (uses []span) {
	if !c.isDeclaration(name) {
		return nil
	}
	for _, u := range c.meaning[name].uses {
		if strings.HasPrefix(c.Text[u.at:], spelling) {
			uses = append(uses, span{from: u.at, to: u.at + len(spelling)})
		}
	}
	return uses
}

func renamed(uses []span, name string) (e edit) {
	for _, u := range uses {
		e = append(e, span{u.from, u.to, name})
	}
	return e
}

// newArguments names arguments so that any of them can be added together.
type newArguments struct {
	text string
	next int
}

func (a *newArguments) add(parameters *node, typ string, uses []span) edit {
	name := ""
	for ; name == "" || strings.Contains(a.text, name); a.next++ {
		name = "%a" + strconv.Itoa(a.next)
	}
	end := parameters.to - 1
	return append(renamed(uses, name), span{end, end, ", " + name + ": " + typ})
}

// flattenings returns the edits that make one block of a function's, by deleting every branch.
func (c *Candidate) flattenings() (edits []edit) {
	arguments := newArguments{text: c.Text}
	for _, op := range c.operations() {
		parameters := parametersOf(op.nodes)
		if parameters == nil {
			continue
		}
		var e edit
		body := c.split(regionsOf(op.nodes)[0].inner)
		for i, s := range body {
			if i == 0 || !isBlockLabel(s[0]) {
				continue
			}
			e = append(e, spanOf(body[i-1]), spanOf(s))
			for _, list := range innerOfParens(s) {
				for _, a := range splitList(list) {
					if len(a) > 2 {
						e = append(e, arguments.add(parameters, c.textOf(a[2:]), c.usesOf(a[0], a[0].text))...)
					}
				}
			}
		}
		edits = append(edits, e)
	}
	return edits
}

// valuesToArguments returns the edits that delete an operation, and give its
// users new arguments of the function. The compiler cannot fold those away.
func (c *Candidate) valuesToArguments() (edits []edit) {
	arguments := newArguments{text: c.Text}
	for _, op := range c.operations() {
		types, results := c.resultTypes(op.nodes), c.resultsOf(op.nodes)
		if op.parameters == nil || len(results) == 0 || len(types) != len(results) {
			continue
		}
		e := edit{spanOf(op.nodes)}
		for i, r := range results {
			if len(r.uses) == 0 {
				continue
			}
			e = append(e, arguments.add(op.parameters, types[i], r.uses)...)
		}
		edits = append(edits, e)
	}
	return edits
}

// operationsToOperands returns the edits that replace a result by an operand of its type.
func (c *Candidate) operationsToOperands() (edits []edit) {
	types := map[*binding]string{}
	for _, op := range c.operations() {
		if parameters := parametersOf(op.nodes); parameters != nil {
			for _, p := range splitList(parameters.inner) {
				if p = slices.DeleteFunc(slices.Clone(p), func(n *node) bool { return n.is("{") }); len(p) > 2 {
					types[c.meaning[p[0]]] = c.textOf(p[2:])
				}
			}
		}
		own, results := c.resultTypes(op.nodes), c.resultsOf(op.nodes)
		if len(own) != 1 || len(results) != 1 {
			continue
		}
		walk(op.nodes, nil, func(nodes []*node, _ *node) {
			for _, n := range nodes {
				if operand := c.meaning[n]; operand != nil && types[operand] == own[0] {
					edits = append(edits, append(renamed(results[0].uses, n.text), spanOf(op.nodes)))
				}
			}
		})
		types[c.meaning[op.nodes[0]]] = own[0]
	}
	return edits
}

// regionUnwrappings returns the edits that put a region in the place of its
// operation. A loop's variables keep their first values, and what the region
// yields takes the place of the results.
func (c *Candidate) regionUnwrappings() (edits []edit) {
	for _, op := range c.operations() {
		for _, region := range regionsOf(op.nodes) {
			body := c.split(region.inner)
			if parametersOf(op.nodes) != nil || isBlockLabel(body[0][0]) {
				continue
			}
			whole, kept := spanOf(op.nodes), spanOf(region.inner)
			var e edit
			if last := body[len(body)-1]; terminator.MatchString(last[0].text) {
				kept.to = last[0].from
				yielded := slices.DeleteFunc(slices.Clone(last), func(n *node) bool { return !isValue(n) })
				for i, r := range c.resultsOf(op.nodes) {
					e = append(e, renamed(r.uses, textOf(at(yielded, i)))...)
				}
			}
			header := op.nodes[resultsLength(op.nodes):]
			for _, nodes := range append([][]*node{header}, innerOfParens(header)...) {
				for i, n := range nodes {
					if c.isDeclaration(n) && at(nodes, i+1).is("=") {
						e = append(e, renamed(c.usesOf(n, n.text), textOf(at(nodes, i+2)))...)
					}
				}
			}
			edits = append(edits, append(e, span{from: whole.from, to: kept.from}, span{from: kept.to, to: whole.to}))
		}
	}
	return edits
}

var terminator = regexp.MustCompile(`(?:^|\.)(?:yield|return|terminator)$`)

func innerOfParens(nodes []*node) (lists [][]*node) {
	for _, n := range nodes {
		if isParens(n) {
			lists = append(lists, n.inner)
		}
	}
	return lists
}

// functionResults returns the edits that have a function return nothing.
func (c *Candidate) functionResults() (edits []edit) {
	all := c.operations()
	for _, function := range all {
		nodes, parameters := function.nodes, parametersOf(function.nodes)
		arrow := lastOutsideTypes(nodes, "->")
		end := slices.IndexFunc(nodes, func(n *node) bool { return n.is("attributes") || isRegion(n) })
		if parameters == nil || arrow < 0 || end < arrow {
			continue
		}
		e := edit{spanOf(nodes[arrow:end])}
		for _, op := range all {
			returns := op.nodes[0].is("return") || op.nodes[0].is(strings.TrimSuffix(nodes[0].text, "func")+"return")
			if op.parameters == parameters && returns && len(op.nodes) > 1 {
				e = append(e, spanOf(op.nodes[1:]))
			}
		}
		edits = append(edits, e)
	}
	return edits
}

// locations returns the one edit that removes every location, with its alias.
func (c *Candidate) locations() []edit {
	if c.language != command.MLIR {
		return nil
	}
	var e edit
	walk(c.top, nil, func(nodes []*node, _ *node) {
		for i, n := range nodes {
			switch {
			case !n.is("loc") || !at(nodes, i+1).is("("):
			case at(nodes, i-1).is("=") && at(nodes, i-2).startsLine():
				e = append(e, spanOf(nodes[i-2:i+2]))
			default:
				e = append(e, spanOf(nodes[i:i+2]))
			}
		}
	})
	return []edit{e}
}
