package source

import (
	"slices"
	"strings"
)

// A Phrase is a run of tokens, such as an expression or a type.
type Phrase []token

// String has a space wherever the source has any.
func (p Phrase) String() string {
	var text strings.Builder
	for i, t := range p {
		if i > 0 && (t.line != p[i-1].line || t.column > p[i-1].column+len(p[i-1].text)) {
			text.WriteByte(' ')
		}
		text.WriteString(t.text)
	}
	return text.String()
}

// Name returns the phrase if it is one name, or "".
func (p Phrase) Name() string {
	if len(p) == 1 && p[0].isName {
		return p[0].text
	}
	return ""
}

// Has reports whether any token is one of some words.
func (p Phrase) Has(words ...string) bool {
	return slices.ContainsFunc(p, func(t token) bool { return slices.Contains(words, t.text) })
}

// at returns a token's text, or "" past either end.
func (p Phrase) at(i int) string {
	if i < 0 || i >= len(p) {
		return ""
	}
	return p[i].text
}

var depthChange = map[string]int{"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}

// maxTokens bounds a search along the text, so that a file with no closing bracket costs little.
const maxTokens = 1 << 10

// until returns the first place from start on, outside any brackets, that has a stop or closes an outer bracket.
func (p Phrase) until(start int, stops ...string) int {
	depth, end := 0, min(len(p), start+maxTokens)
	for i := start; i < end; i++ {
		depth += depthChange[p[i].text]
		if depth < 0 || depth == 0 && slices.Contains(stops, p[i].text) {
			return i
		}
	}
	return end
}

// split cuts a list at its commas. Those between angle brackets count only if inTypes is false.
func (p Phrase) split(inTypes bool) (items []Phrase) {
	depth, start := 0, 0
	for i, t := range p {
		depth += depthChange[t.text]
		if inTypes {
			depth += map[string]int{"<": 1, ">": -1, ">>": -2}[t.text]
		}
		if depth == 0 && t.text == "," {
			items, start = append(items, p[start:i]), i+1
		}
	}
	if start < len(p) {
		items = append(items, p[start:])
	}
	return items
}

// byPrecedence has the binary operators, those that bind least first.
var byPrecedence = [][]string{{"?"}, {"||"}, {"&&"}, {"|"}, {"^"}, {"&"}, {"==", "!="}, {"<", ">", "<=", ">="}, {"<<", ">>"}, {"+", "-"}, {"*", "/", "%"}}

// operator returns the one that an expression applies last, or "".
func (p Phrase) operator() string {
	if p.at(0) == "(" && p.until(1) == len(p)-1 {
		return p[1 : len(p)-1].operator()
	}
	for _, level := range byPrecedence {
		found, depth := "", 0
		for i, t := range p {
			depth += depthChange[t.text]
			if depth == 0 && i > 0 && p[i-1].endsOperand() && slices.Contains(level, t.text) {
				found = t.text
			}
		}
		if found != "" {
			return found
		}
	}
	return ""
}

func (t token) endsOperand() bool {
	return t.isName || t.text == ")" || t.text == "]" || t.text[0] >= '0' && t.text[0] <= '9'
}
