package textcut

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
)

// items returns, for each item of a list, the span that removes it with one of its commas.
func items(nodes []*node) (spans []span) {
	start := 0
	for i := 0; i <= len(nodes); i++ {
		if i < len(nodes) && (!nodes[i].is(",") || inAngles(nodes[start:i])) {
			continue
		}
		switch {
		case i == start:
		case start > 0:
			spans = append(spans, spanOf(nodes[start-1:i]))
		case i+1 < len(nodes):
			spans = append(spans, span{from: nodes[0].from, to: nodes[i+1].from})
		default:
			spans = append(spans, spanOf(nodes))
		}
		start = i + 1
	}
	return spans
}

// listItems returns the edits that shorten a list. A function's parameter goes
// together with the argument in each call.
func (c *Candidate) listItems() (edits []edit) {
	type position struct {
		function *binding
		index    int
	}
	linked := map[position]int{}
	walk(c.top, nil, func(nodes []*node, parent *node) {
		for i, n := range nodes {
			list, name := n.inner, nameBefore(nodes, i)
			if n.kind != group || n.is("[") || c.language == command.MLIR && angleDepth(nodes[:i]) > 0 || slices.ContainsFunc(list, func(n *node) bool { return n.is(";") || n.fresh && c.endsStatementsByLine() }) {
				continue
			}
			if parent.is("#") { // a clause's modifiers end in a colon
				list = list[slices.IndexFunc(list, func(n *node) bool { return n.is(":") })+1:]
			}
			isFunction := n.is("(") && c.meaning[name] != nil && !c.meaning[name].isType
			spans := items(list)
			for index, item := range spans {
				if !isFunction {
					if len(spans) > 1 {
						edits = append(edits, edit{item})
					}
				} else if j, ok := linked[position{c.meaning[name], index}]; ok {
					edits[j] = append(edits[j], item)
				} else {
					linked[position{c.meaning[name], index}], edits = len(edits), append(edits, edit{item})
				}
			}
		}
	})
	return edits
}

// nameBefore returns the f of f(x) or of f<T>(x), whose parentheses are node i.
func nameBefore(nodes []*node, i int) *node {
	const longest = 32
	for j, depth := i-1, 0; j >= max(i-longest, 0); j-- {
		if n := nodes[j]; n.kind == punctuation {
			depth += strings.Count(n.text, ">") - strings.Count(n.text, "<")
		} else if depth == 0 {
			return n
		}
		if depth <= 0 && !nodes[j].is("<") {
			break
		}
	}
	return nil
}

// clauses returns the edits that simplify a pragma.
func (c *Candidate) clauses() (edits []edit) {
	walk(c.top, nil, func(nodes []*node, parent *node) {
		if !parent.is("#") || !nodes[0].is("pragma") {
			return
		}
		end := slices.IndexFunc(nodes, isParens) - 1
		if end < 0 {
			end = len(nodes)
		}
		if governs(parent) && end > 3 { // "omp target teams distribute" becomes "omp target"
			edits = append(edits, edit{spanOf(nodes[3:end])})
		}
		for i, n := range nodes {
			if i > 2 && isParens(n) {
				edits = append(edits, edit{spanOf(nodes[i-1 : i+1])})
			} else if i > end && n.kind == word && !at(nodes, i+1).is("(") {
				edits = append(edits, edit{spanOf(nodes[i : i+1])})
			}
		}
	})
	return edits
}

var binaryOperators = wordSet("+ - * / % & | ^ && || == != <= >= <<")

// operandLength measures a name or literal with its calls, subscripts and members.
func operandLength(nodes []*node) int {
	if len(nodes) == 0 || nodes[0].kind == punctuation || nodes[0].kind == directive || keywords[nodes[0].text] {
		return 0
	}
	length := 1
	for {
		switch next := at(nodes, length); {
		case (next.is("(") || next.is("[")) && !next.fresh:
			length++
		case (next.is(".") || next.is("->") || next.is("::")) && length+1 < len(nodes):
			length += 2
		default:
			return length
		}
	}
}

// operands returns the edits that leave one side of an operator, or the second of a declaration's names.
func (c *Candidate) operands() (edits []edit) {
	if c.language != command.C && c.language != command.Python {
		return nil
	}
	walk(c.top, nil, func(nodes []*node, parent *node) {
		for i := 0; i < len(nodes) && !parent.is("#"); i++ {
			left := operandLength(nodes[i:])
			operator := at(nodes, i+left)
			if left == 0 || operator == nil {
				continue
			}
			right := operandLength(nodes[i+left+1:])
			declared := c.isDeclaration(at(nodes, i+left+1))
			if right > 0 && (binaryOperators[operator.text] && !declared || operator.is(",") && declared) {
				edits = append(edits, edit{spanOf(nodes[i+left : i+left+1+right])}, edit{{from: nodes[i].from, to: nodes[i+left+1].from}})
			}
			i += left - 1
		}
	})
	return edits
}

// qualifiers returns the edits that remove an initialiser, an attribute or one of several words.
func (c *Candidate) qualifiers() (edits []edit) {
	walk(c.top, nil, func(nodes []*node, parent *node) {
		for i, n := range nodes {
			next := at(nodes, i+1)
			switch {
			case next == nil, parent.is("#") && i < 2, c.language == command.Python, c.language == command.PTX:
			case (n.is("__attribute__") || n.is("attributes") || n.is("loc")) && next.kind == group, n.is("->") && c.language == command.MLIR:
				edits = append(edits, edit{spanOf(nodes[i : i+2])})
			case n.is("{") && c.language == command.MLIR && !isRegion(n) && !at(nodes, i-1).is("<"):
				edits = append(edits, edit{spanOf(nodes[i : i+1])})
			case n.is("=") && c.language == command.C:
				if end := slices.IndexFunc(nodes[i:], func(n *node) bool { return n.is(";") }); end > 0 {
					edits = append(edits, edit{spanOf(nodes[i : i+end])})
				}
			case n.kind == word && next.kind == word && (c.language != command.MLIR || isVisibility(n)) && !next.fresh && !beforeNewType[n.text] && !afterVariable[textOf(at(nodes, i+2))]:
				edits = append(edits, edit{{from: n.from, to: next.from}})
			}
		}
	})
	return edits
}

func (n *node) startsLine() bool { return n != nil && n.fresh }

func textOf(n *node) string {
	if n == nil {
		return ""
	}
	return n.text
}

// extents returns the edits that set the length of an array or an array section,
// or a macro that is a number, to a small value.
func (c *Candidate) extents(value int) (edits []edit) {
	shrink := func(length []*node) {
		if old, err := strconv.Atoi(textOf(at(length, 0))); len(length) > 1 || len(length) == 1 && (err != nil || old > value) {
			s := spanOf(length)
			s.with = strconv.Itoa(value)
			edits = append(edits, edit{s})
		}
	}
	walk(c.top, nil, func(nodes []*node, parent *node) {
		if colon := slices.IndexFunc(nodes, func(n *node) bool { return n.is(":") }); colon >= 0 && parent.is("[") {
			shrink(nodes[colon+1:])
		}
		for i, n := range nodes {
			if n.is("[") && !parent.is("(") && c.isDeclaration(at(nodes, i-1)) {
				shrink(n.inner)
			}
		}
		if parent.is("#") && len(nodes) == 3 && nodes[0].is("define") && nodes[2].kind == number {
			shrink(nodes[2:])
		}
	})
	return edits
}

// endsStatementsByLine reports whether a new line starts a statement even inside brackets.
func (c *Candidate) endsStatementsByLine() bool {
	return c.language != command.C && c.language != command.Python && c.language != command.PTX
}

// inAngles reports whether some nodes end inside the brackets of an MLIR type.
func inAngles(nodes []*node) bool {
	return slices.ContainsFunc(nodes, isValue) && angleDepth(nodes) > 0
}
