package textcut

import (
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
)

// templateParameters returns the edits that remove one of a template's several
// parameters, together with the argument wherever that is spelled out.
func (c *Candidate) templateParameters() (edits []edit) {
	if c.language != command.C {
		return nil
	}
	arguments := map[*binding][][]span{}
	walk(c.top, nil, func(nodes []*node, _ *node) {
		for i, n := range nodes {
			if template := c.meaning[n]; template != nil && at(nodes, i+1).is("<") {
				list, _ := angleItems(nodes[i+1:])
				arguments[template] = append(arguments[template], list)
			}
		}
	})
	for _, s := range c.statements() {
		if !s[0].is("template") || !at(s, 1).is("<") {
			continue
		}
		parameters, rest := angleItems(s[1:])
		name := slices.IndexFunc(rest, c.isDeclaration)
		if len(parameters) < 2 || name < 0 {
			continue
		}
		for i, parameter := range parameters {
			e := edit{parameter}
			for _, list := range arguments[c.meaning[rest[name]]] {
				if i < len(list) {
					e = append(e, list[i])
				}
			}
			edits = append(edits, e)
		}
	}
	return edits
}

// angleItems is items for a list that starts with "<", and returns what follows it too.
// The lexer does not pair these brackets, and one token may close two lists.
func angleItems(nodes []*node) (spans []span, rest []*node) {
	starts, depth := []int{nodes[0].to}, 0
	for i, n := range nodes {
		switch {
		case n.is("<"):
			depth++
		case n.is(",") && depth == 1:
			starts = append(starts, n.from)
		case n.kind == punctuation && strings.Trim(n.text, ">") == "":
			if depth > len(n.text) {
				depth -= len(n.text)
				continue
			}
			starts = append(starts, n.from+depth-1)
			for j := 1; j < len(starts); j++ {
				spans = append(spans, span{from: starts[j-1], to: starts[j]})
			}
			if len(spans) > 1 { // the first has no comma before it, so it takes the one after
				spans[0].to += len(",")
			}
			return spans, nodes[i+1:]
		}
	}
	return nil, nil
}
