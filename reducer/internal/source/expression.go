package source

import (
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// An Expression is a binary operation or a call, in Python. The zero value is neither.
type Expression struct {
	Phrase
	// Target is the variable that gets its value, or "".
	Target string

	Operator    string
	Left, Right Phrase

	Callee    string // its last name, such as "load"
	arguments []Phrase
}

var pythonOperators = [][]string{
	{"or"}, {"and"}, {"<", "<=", ">", ">=", "==", "!="}, {"|"}, {"^"}, {"&"}, {"<<", ">>"}, {"+", "-"}, {"*", "/", "//", "%", "@"}, {"**"},
}

// pythonPrecedence is 0 for anything but a binary operator.
func pythonPrecedence(operator string) int {
	return 1 + slices.IndexFunc(pythonOperators, func(level []string) bool { return slices.Contains(level, operator) })
}

// ExpressionOf returns what one of Triton's instructions was compiled from. Triton gives an
// operation the place of its right operand, and a call that of its last positional argument.
func (s Set) ExpressionOf(in *ir.Instr) Expression {
	at := gpu.UserFrame(in.Locations())
	st := s.File(at.File).StatementAt(at.Line)
	def := st.Within("def")
	if len(def.Phrase) == 0 {
		return Expression{}
	}
	column := at.Column + def.Phrase[0].column // Triton takes a function's indentation off
	p := st.Phrase
	i := slices.IndexFunc(p, func(t token) bool { return t.line == at.Line && t.column == column })
	for p.at(i-1) == "(" && !p.followsOperand(i-1) {
		i--
	}
	var e Expression
	switch before := p.at(i - 1); {
	case pythonPrecedence(before) > 0 && p.followsOperand(i-1):
		e = p.operationAt(i - 1)
	case i == 2 && before != "=" && st.Target() != "":
		return Expression{Phrase: p, Target: st.Target(), Operator: strings.TrimSuffix(before, "="), Left: p[:1], Right: p[2:]}
	case before == "(" || before == ",":
		e = p.callAround(i)
	}
	if st.Target() != "" && p.at(1) == "=" && len(e.Phrase) > 0 && len(e.Phrase) == len(p[2:].bare()) {
		e.Target = st.Target()
	}
	return e
}

func (p Phrase) followsOperand(i int) bool { return i > 0 && p[i-1].endsOperand() }

// extent returns the last token of an operand, going by step from its first. It
// ends at a bracket of its surroundings, or an operator that binds less than a level.
func (p Phrase) extent(first, step, level int) int {
	depth := 0
	for i := first; i >= 0 && i < len(p); i += step {
		t := p[i].text
		isBinary := pythonPrecedence(t) > 0 && p.followsOperand(i)
		separates := t == "," || t == ":" || isAssignment(t) || !isBinary && slices.Contains(pythonKeywords, t)
		if depth+step*depthChange[t] < 0 || depth == 0 && (separates || isBinary && pythonPrecedence(t) < level) {
			return i - step
		}
		depth += step * depthChange[t]
	}
	return max(0, step*len(p)-1)
}

func (p Phrase) operationAt(i int) Expression {
	level := pythonPrecedence(p[i].text)
	first, last := p.extent(i-1, -1, level), p.extent(i+1, 1, level+1)
	return Expression{Phrase: p[first : last+1], Operator: p[i].text, Left: p[first:i].bare(), Right: p[i+1 : last+1].bare()}
}

func (p Phrase) callAround(argument int) Expression {
	open := argument - 1
	for depth := depthChange[p.at(open)]; depth <= 0 && open > 0; depth += depthChange[p.at(open)] {
		open--
	}
	if p.at(open) != "(" || open == 0 || !p[open-1].isName || p.until(open+1) == len(p) {
		return Expression{}
	}
	first, closing := p.extent(open-1, -1, len(pythonOperators)+1), p.until(open+1)
	return Expression{Phrase: p[first : closing+1], Callee: p[open-1].text, arguments: p[open+1 : closing].split(false)}
}

// bare takes off the brackets around a whole phrase.
func (p Phrase) bare() Phrase {
	for p.at(0) == "(" && p.until(1) == len(p)-1 {
		p = p[1 : len(p)-1]
	}
	return p
}

// Term writes an operand without what only broadcasts it: "col" for "col[None, :]".
func (p Phrase) Term() string {
	if len(p) > 3 && p[0].isName && p.at(1) == "[" && p.until(2) == len(p)-1 && p.Has("None") {
		return p[0].text
	}
	return p.String()
}

// Argument returns one of a call's, by its keyword or its place, or nil.
func (e Expression) Argument(keyword string, place int) Phrase {
	for i, argument := range e.arguments {
		switch isNamed := argument.at(1) == "="; {
		case isNamed && argument.at(0) == keyword:
			return argument[2:]
		case !isNamed && i == place:
			return argument
		}
	}
	return nil
}

// IsComputedBy reports whether an instruction can be the last of those that an expression is compiled to.
func (e Expression) IsComputedBy(in *ir.Instr) bool {
	_, isComparison := relations[e.Operator]
	switch coordinate, _ := gpu.CoordinateOf(in); {
	case gpu.IsToolkitFile(in.Location().File):
		return false
	case isComparison:
		return in.Op == ir.ICmp || in.Op == ir.FCmp
	case isIntermediate(in):
		return false
	case e.Operator != "":
		return slices.Contains(lowerings[strings.Replace(e.Operator, "//", "/", 1)], in.Op)
	case e.Callee == "program_id":
		return coordinate == gpu.BlockID || in.Op == ir.Add // which a reduction has put there
	case e.Callee == "load":
		return in.Op == ir.Load && in.Pointer().Type().AddrSpace != gpu.SharedSpace || in.Op == ir.Call && in.Type().Kind == ir.IntType
	}
	return false
}

// isIntermediate reports whether only further arithmetic of the same expression uses a value.
func isIntermediate(in *ir.Instr) bool {
	return in.Used() && !slices.ContainsFunc(in.Users(), func(user *ir.Instr) bool { return !user.Op.IsBinary() || user.Location() != in.Location() })
}

var relations = map[string]func(order int) bool{
	"<": func(o int) bool { return o < 0 }, "<=": func(o int) bool { return o <= 0 }, "==": func(o int) bool { return o == 0 },
	">": func(o int) bool { return o > 0 }, ">=": func(o int) bool { return o >= 0 }, "!=": func(o int) bool { return o != 0 },
}

// Holds evaluates a comparison, given what cmp.Compare says of its two sides.
func (e Expression) Holds(order int) bool { return relations[e.Operator](order) }

// nameInPython is Name for one of Triton's functions.
func (s Set) nameInPython(f *ir.Func) {
	subprogram := f.Attachments.Get("dbg")
	declared := s.File(subprogram.Ref("file").Str("filename")).runtimeParams(subprogram.Int("line"))
	const scratchPointers = 2
	for i, p := range f.Params {
		switch {
		case !IsMadeUp(p.Name):
		case len(declared) == len(f.Params)-scratchPointers && i < len(declared):
			p.Name = declared[i]
		default: // an argument that is None or 1 has no parameter
			p.Name = s.nameByUse(p.Users(), declared)
		}
	}
	for in := range f.Instrs() {
		if e := s.ExpressionOf(in); in.Name == "" && e.IsComputedBy(in) {
			in.Name = e.Target
		}
	}
}

// nameByUse returns the one declared name that stands in all operations on a parameter, or "".
func (s Set) nameByUse(users []*ir.Instr, declared []string) string {
	var names []string
	for i := 0; i < len(users); i++ {
		if users[i].Op.IsCast() {
			users = slices.Concat(users, users[i].Users())
		}
		e := s.ExpressionOf(users[i])
		sides := slices.DeleteFunc([]string{e.Left.Name(), e.Right.Name()}, func(name string) bool { return !slices.Contains(declared, name) })
		if len(sides) == 1 && e.IsComputedBy(users[i]) {
			names = append(names, sides[0])
		}
	}
	if len(slices.Compact(names)) != 1 {
		return ""
	}
	return names[0]
}
