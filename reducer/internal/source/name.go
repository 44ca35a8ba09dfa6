package source

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

var madeUp = regexp.MustCompile(`^(arg\d+_*)?$`)

// IsMadeUp reports whether a name is none, or one of ours such as "arg2".
func IsMadeUp(name string) bool { return madeUp.MatchString(name) }

// Params returns those of a function as the source declares them, or nil if the ABI has split or added some.
func (s Set) Params(f *ir.Func) []Variable {
	if gpu.IsTargetRegion(f.Name) { // which is named after the host's function around it
		return nil
	}
	subprogram := f.Attachments.Get("dbg")
	params := s.File(subprogram.Ref("file").Str("filename")).Params(gpu.SourceName(f.Name), subprogram.Int("line"))
	if len(params) != len(f.Params) {
		return nil
	}
	return params
}

// Name gives the nameless parameters and values of a module the names that the source has for them.
func (s Set) Name(m *ir.Module) {
	for _, f := range m.Funcs {
		if gpu.IsTriton(f) {
			s.nameInPython(f)
		} else if len(s) > 0 && f.Attachments.Get("dbg") != nil {
			s.nameParams(f)
			s.nameValues(f)
			if m.LiftedFrom == "" { // the columns of PTX are those of whole statements
				s.nameArrays(f)
			}
		}
	}
}

// NameFromDisk is Name with the files where the compiler saw them.
func NameFromDisk(m *ir.Module) {
	texts := Texts{}
	texts.AddThoseOf(m)
	NewSet(texts).Name(m)
}

func (s Set) nameParams(f *ir.Func) {
	for i, declared := range s.Params(f) {
		if IsMadeUp(f.Params[i].Name) && declared.Name != "" {
			f.Params[i].Name = declared.Name
		}
	}
}

// nameArrays is for pointers that no list of parameters declares, as in an OpenMP region.
// Such a one is called what all of its subscripts call it.
func (s Set) nameArrays(f *ir.Func) {
	for _, p := range f.Params {
		if !IsMadeUp(p.Name) || p.Type().Kind != ir.PointerType {
			continue
		}
		if names := slices.Compact(s.subscripted(p.Users())); len(names) == 1 {
			p.Name = names[0]
		}
	}
}

func (s Set) subscripted(users []*ir.Instr) (names []string) {
	for _, user := range users {
		if user.Op == ir.AddrSpaceCast {
			names = append(names, s.subscripted(user.Users())...)
		}
		at := user.Location()
		if name := s.File(at.File).arrayAt(at.Line, at.Column); user.Op == ir.GetElementPtr && name != "" {
			names = append(names, name)
		}
	}
	return names
}

// arrayAt returns the name at a column if a subscript follows it, or "".
func (f *File) arrayAt(line, column int) string {
	start, end := f.lineAt(line)
	for i := start; i < end; i++ {
		if t := f.tokens[i]; t.column == column && t.isName && f.tokens.at(i+1) == "[" {
			return t.text
		}
	}
	return ""
}

// A statement is the instructions of one line, in one call of its function.
type statement struct {
	at      ir.Location
	members []*ir.Instr
}

// nameValues goes by the variables that each line assigns.
func (s Set) nameValues(f *ir.Func) {
	var statements []*statement
	byFrames := map[string]*statement{}
	for in := range f.Instrs() {
		frames := ""
		for _, at := range slices.Backward(in.Locations()) {
			if s[at.File] == nil {
				continue
			}
			key := fmt.Sprint(frames, at.File, at.Line)
			frames = fmt.Sprint(key, ":", at.Column, " ")
			if byFrames[key] == nil {
				byFrames[key] = &statement{at: at}
				statements = append(statements, byFrames[key])
			}
			byFrames[key].members = append(byFrames[key].members, in)
		}
	}
	reassigned := map[*ir.Instr]bool{}
	for _, st := range statements { // a call comes before its callee's lines, so the caller's name holds
		s.File(st.at.File).name(st, reassigned)
	}
	for in := range f.Instrs() {
		if in.Op != ir.Phi || in.Name != "" {
			continue
		}
		for _, v := range in.Operands() {
			if def, isInstr := v.(*ir.Instr); isInstr && reassigned[def] {
				in.Name = def.Name
			}
		}
	}
}

func (f *File) name(st *statement, reassigned map[*ir.Instr]bool) {
	assignments := f.Assignments(st.at.Line)
	if len(assignments) == 0 {
		return
	}
	isMember := map[*ir.Instr]bool{}
	for _, in := range st.members {
		isMember[in] = true
	}
	claims := make([][]*ir.Instr, len(assignments))
	claimed := map[*ir.Instr]int{}
	for i, v := range assignments {
		if start, end := f.lineAt(v.Line); v.Operator != "" && f.tokens[start:end].Has("for") && !f.typeOf(v).Has("float", "double") {
			continue // an optimiser counts trips in its own way
		}
		declared := f.typeOf(v)
		for _, in := range st.members {
			if (leaves(in, isMember) || in.Op == ir.Select && v.Type == nil) && declared.admits(in.Type()) && v.mayBe(in) {
				claims[i], claimed[in] = append(claims[i], in), claimed[in]+1
			}
		}
	}
	for i, values := range claims {
		// Unrolling makes several of one instruction.
		isUnclear := func(in *ir.Instr) bool {
			return claimed[in] > 1 || in.Op != values[0].Op || in.Location() != values[0].Location() || slices.ContainsFunc(values, usesOf(in))
		}
		if slices.ContainsFunc(values, isUnclear) {
			continue
		}
		for _, in := range values {
			if in.Name == "" {
				in.Name, reassigned[in] = assignments[i].Name, assignments[i].Type == nil
			}
		}
	}
}

// usesOf returns a test for being computed from a value, which then is only a part of the expression.
func usesOf(part *ir.Instr) func(*ir.Instr) bool {
	return func(in *ir.Instr) bool { return in.Op != ir.Select && slices.Contains(part.Users(), in) }
}

// leaves reports whether another line, or another trip of a loop, uses a value.
func leaves(in *ir.Instr, isMember map[*ir.Instr]bool) bool {
	return slices.ContainsFunc(in.Users(), func(user *ir.Instr) bool {
		return !isMember[user] || user.Op == ir.Phi || user.Op.IsCast() && leaves(user, isMember)
	})
}

func (f *File) typeOf(v Variable) Phrase {
	for _, earlier := range f.Definitions(v.Name, v.Line) {
		if earlier.Type != nil {
			return earlier.Type
		}
	}
	return nil
}

// admits reports whether a variable of a type, which may be unknown, can hold a value.
func (p Phrase) admits(t *ir.Type) bool {
	switch {
	case p.Has("*"):
		return t.Kind == ir.PointerType
	case p.Has("float", "double"):
		return t.Kind == ir.FloatType
	case p.Has("bool"):
		return t.Equal(ir.I1)
	case p.Has(integerTypes...):
		return t.Kind == ir.IntType && t.Bits > 1
	}
	mayBeStruct := p != nil && !p.Has("auto", "T") && !strings.HasSuffix(p.at(len(p)-1), "_t")
	return !mayBeStruct && (t.Kind == ir.IntType && t.Bits > 1 || t.Kind == ir.FloatType)
}

// lowerings has what an optimiser makes of each operator.
var lowerings = map[string][]ir.Opcode{
	"+": {ir.Add, ir.Or, ir.FAdd, ir.GetElementPtr}, "-": {ir.Sub, ir.Add, ir.FSub, ir.FAdd, ir.GetElementPtr},
	"*": {ir.Mul, ir.Shl, ir.FMul}, "/": {ir.SDiv, ir.UDiv, ir.LShr, ir.AShr, ir.FDiv}, "%": {ir.SRem, ir.URem, ir.And},
	"&": {ir.And}, "|": {ir.Or}, "^": {ir.Xor}, "<<": {ir.Shl}, ">>": {ir.LShr, ir.AShr}, "?": {ir.Select, ir.Phi},
	"<": {ir.ICmp, ir.FCmp}, ">": {ir.ICmp, ir.FCmp}, "<=": {ir.ICmp, ir.FCmp}, ">=": {ir.ICmp, ir.FCmp},
}

// mayBe reports whether an instruction can be the last operation of an assignment.
func (v Variable) mayBe(in *ir.Instr) bool {
	operator, last := cmp.Or(v.Operator, v.Value.operator()), v.Value.at(len(v.Value)-1)
	switch {
	case operator != "":
		isFused := (operator == "+" || operator == "-") && (strings.HasPrefix(in.Callee(), "llvm.fma") || strings.HasPrefix(in.Callee(), "llvm.fmuladd"))
		return isFused || slices.Contains(lowerings[operator], in.Op)
	case v.Value.at(0) == "&":
		return in.Op == ir.GetElementPtr
	case last == ")" && v.Value[0].isName:
		return !in.Op.IsCast() && in.Op != ir.GetElementPtr
	case last == "]", v.Value.Has(".", "->"), v.Value.at(0) == "*":
		return in.Op == ir.Load
	}
	return v.Type == nil && in.Op == ir.Select // "if (c) x = y"
}
