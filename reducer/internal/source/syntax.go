package source

import (
	"slices"
	"strings"
)

// A Variable is a parameter, or one assignment to a name.
type Variable struct {
	Name         string
	Line, Column int
	Type         Phrase // if it is declared here
	Value        Phrase
	// Operator is "+" for "+=" and "++", and so on; or "" where Value is all.
	Operator string
}

// Params returns those of the definition of a function that begins nearest to a line.
func (f *File) Params(function string, line int) (params []Variable) {
	function, _, _ = strings.Cut(function, "<")
	function = function[strings.LastIndex(function, ":")+1:]
	distance := func(t token) int { return max(t.line-line, line-t.line) }
	var name *token
	var list Phrase
	for i, t := range f.tokens {
		if t.text != function || f.tokens.at(i+1) != "(" || name != nil && distance(t) >= distance(*name) {
			continue
		}
		if end := f.tokens.until(i + 2); f.tokens.at(end+1) == "{" || f.tokens.at(end+1) == "const" {
			name, list = &f.tokens[i], f.tokens[i+2:end]
		}
	}
	for _, item := range list.split(true) {
		item = item[:item.until(0, "=")]
		if bracket := slices.IndexFunc(item, func(t token) bool { return t.text == "[" }); bracket >= 0 {
			item = item[:bracket]
		}
		var param Variable
		if last := len(item) - 1; last > 0 && item[last].isName && !item[last:].isScalar() {
			param = Variable{Name: item[last].text, Line: item[last].line, Type: item[:last]}
		}
		params = append(params, param)
	}
	return params
}

var integerTypes = strings.Fields("int long short char unsigned signed bool size_t uint int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t")

func (p Phrase) isScalar() bool { return p.Has(integerTypes...) || p.Has("float", "double") }

// Scalar returns a type less its qualifiers and one star, or "" if that is not one of the language's numbers.
func (p Phrase) Scalar() string {
	var words []string
	for _, t := range p {
		if (Phrase{t}).isScalar() {
			words = append(words, t.text)
		}
	}
	if strings.Count(p.String(), "*") > 1 || p.Has("<") {
		return ""
	}
	return strings.Join(words, " ")
}

// Assignments returns those to plain names that begin on a line.
func (f *File) Assignments(line int) (found []Variable) {
	start, end := f.lineAt(line)
	for i := start; i < min(end, start+maxTokens); i++ {
		if v, isAssigned := f.assignmentAt(i); isAssigned {
			found = append(found, v)
		}
	}
	return found
}

func (f *File) assignmentAt(i int) (v Variable, isAssigned bool) {
	p := f.tokens
	before, after := p.at(i-1), p.at(i+1)
	if !p[i].isName || before == "." || before == "->" || before == "::" {
		return v, false
	}
	v = Variable{Name: p[i].text, Line: p[i].line, Column: p[i].column, Type: f.typeBefore(i)}
	switch {
	case before == "*" && v.Type == nil: // a store through it
		return v, false
	case after == "++", after == "--":
		v.Operator = after[:1]
	case (before == "++" || before == "--") && after != "[":
		v.Operator = before[:1]
	case after == "(" && v.Type.Has("dim3"):
		v.Value = p[i+2 : p.until(i+2)]
	case strings.HasSuffix(after, "=") && !slices.Contains([]string{"==", "!=", "<=", ">="}, after):
		v.Operator, v.Value = strings.TrimSuffix(after, "="), p[i+2:p.until(i+2, ";", ",")]
	default:
		return v, false
	}
	return v, true
}

// typeBefore returns the type of a name that is being declared, or nil.
func (f *File) typeBefore(i int) Phrase {
	p, start := f.tokens, i
	for start > 0 && (p[start-1].isName || p.at(start-1) == "*" || p.at(start-1) == "::") && !p[start-1:start].Has("else", "do", "return") {
		start--
	}
	if !slices.ContainsFunc(p[start:i], func(t token) bool { return t.isName }) {
		return nil
	}
	return p[start:i]
}

// Definitions returns the assignments to a name on a line and shortly before it, the latest first.
func (f *File) Definitions(name string, line int) (found []Variable) {
	const reach = 200 // lines
	start, _ := f.lineAt(line - reach)
	_, end := f.lineAt(line)
	for i := end - 1; i >= start; i-- {
		if f.tokens[i].text != name {
			continue
		}
		if v, isAssigned := f.assignmentAt(i); isAssigned {
			found = append(found, v)
		}
		if f.tokens.at(i+1) != "=" && f.typeBefore(i) != nil && f.tokens.at(i+1) != "(" { // a parameter, before which it is another variable
			break
		}
	}
	return found
}

// Reaching returns the assignments that may be the last to a name before a line: the latest, and if that is inside an #if, one more.
func (f *File) Reaching(name string, line int) []Variable {
	found := f.Definitions(name, line)
	if len(found) > 1 && f.conditional[found[0].Line] && !f.conditional[line] {
		return found[:2]
	}
	return found[:min(len(found), 1)]
}

// Launch returns what stands between the <<< and >>> of the only launch on a line, and its arguments.
func (f *File) Launch(line int) (configuration, arguments []Phrase) {
	start, end := f.lineAt(line)
	p := f.tokens
	isLaunch := func(t token) bool { return t.text == "<<<" }
	i := slices.IndexFunc(p[start:end], isLaunch)
	if i < 0 || slices.ContainsFunc(p[start+i+1:end], isLaunch) {
		return nil, nil
	}
	closing := p.until(start+i+1, ">>>")
	if p.at(closing) != ">>>" || p.at(closing+1) != "(" {
		return nil, nil
	}
	return p[start+i+1 : closing].split(false), p[closing+2 : p.until(closing+2)].split(false)
}

// Member returns the expression that ends in the member at a column, such as "nuc->points", or nil.
func (f *File) Member(line, column int) Phrase {
	start, end := f.lineAt(line)
	p := f.tokens[start:end]
	last := slices.IndexFunc(p, func(t token) bool { return t.column == column && t.isName })
	first := last
	for first > 1 && (p.at(first-1) == "." || p.at(first-1) == "->") {
		first -= 2
		for depth := depthChange[p[first].text]; depth < 0 && first > 0; depth += depthChange[p[first].text] {
			first--
		}
		if p.at(first) == "[" && first > 0 {
			first--
		}
	}
	if first == last || !p[first].isName {
		return nil
	}
	return p[first : last+1]
}

// AllocatedInto returns what the only call on a line such as cudaMalloc(&d_x, n) sets, or "".
func (f *File) AllocatedInto(line int) string {
	var targets []Phrase
	start, end := f.lineAt(line)
	for i := start; i < end; i++ {
		if !strings.Contains(strings.ToLower(f.tokens[i].text), "alloc") || f.tokens.at(i+1) != "(" {
			continue
		}
		first := f.tokens[i+2 : f.tokens.until(i+2, ",")]
		if address := slices.IndexFunc(first, func(t token) bool { return t.text == "&" }); address >= 0 {
			targets = append(targets, first[address+1:first.until(address+1)])
		}
	}
	if len(targets) != 1 {
		return ""
	}
	return strings.Trim(targets[0].String(), "()")
}

// Dereferences reports whether a line reads or writes through a pointer: the named one, or for "" any.
func (f *File) Dereferences(line int, name string) bool {
	start, end := f.lineAt(line)
	p := f.tokens[start:end]
	for i, t := range p {
		isStarred := p.at(i-1) == "*" && (i == 1 || !p[i-2].endsOperand())
		if t.isName && (name == "" || t.text == name) && (p.at(i+1) == "[" || p.at(i+1) == "->" || isStarred) {
			return true
		}
	}
	return false
}

// ComparedWith returns the member, such as "m.cells", that the only comparison of a name on a line sets against it.
func (f *File) ComparedWith(line int, name string) (member Phrase) {
	start, end := f.lineAt(line)
	p := f.tokens[start:end]
	for i := range p {
		if p.at(i-1) != name || !p[i:i+1].Has("<", ">", "<=", ">=", "==", "!=") {
			continue
		}
		if member != nil {
			return nil
		}
		member = p[i+1 : p.until(i+1, ";", "&&", "||", "?")]
	}
	if len(member) != 3 || !member.Has(".", "->") {
		return nil
	}
	return member
}
