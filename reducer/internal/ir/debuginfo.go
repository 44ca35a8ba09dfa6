package ir

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
)

// A Location is a place in the source. Line is 0 where the compiler gave none.
type Location struct {
	File     string
	Line     int
	Column   int
	Function string // the source name, or without debug info the symbol
}

// Location returns where the instruction is in the source: for inlined code,
// the innermost place.
func (in *Instr) Location() Location { return in.Locations()[0] }

// Locations returns the instruction's place in the source, followed by the
// calls that it was inlined through.
func (in *Instr) Locations() []Location {
	var chain []Location
	for n := in.Attachments.Get("dbg"); n != nil && len(chain) < maxDepth; n = n.Ref("inlinedAt") {
		scope := n.Ref("scope")
		chain = append(chain, Location{
			File:     scope.Ref("file").Str("filename"),
			Line:     n.Int("line"),
			Column:   n.Int("column"),
			Function: subprogram(scope).Str("name"),
		})
	}
	if len(chain) == 0 {
		f := in.Block.Func
		return []Location{{Function: cmp.Or(f.Attachments.Get("dbg").Str("name"), DisplayName(f.Name))}}
	}
	return chain
}

func subprogram(scope *Node) *Node {
	for range maxDepth {
		if scope == nil || scope.Kind == "DISubprogram" {
			break
		}
		scope = scope.Ref("scope")
	}
	return scope
}

// A SourceFile is a file that debug information names.
type SourceFile struct {
	Name      string
	Directory string
	Text      string // if the compiler embedded it
}

// Path returns where the compiler saw the file.
func (f SourceFile) Path() string {
	if filepath.IsAbs(f.Name) {
		return f.Name
	}
	return filepath.Join(f.Directory, f.Name)
}

// SourceFiles returns the files that the module's debug information names.
func (m *Module) SourceFiles() []SourceFile {
	var files []SourceFile
	seen := map[SourceFile]bool{}
	for _, n := range m.Nodes() {
		if n.Kind != "DIFile" {
			continue
		}
		if file := (SourceFile{n.Str("filename"), n.Str("directory"), n.Str("source")}); !seen[file] {
			seen[file] = true
			files = append(files, file)
		}
	}
	return files
}

// SourceName returns the variable's name in the source, or "" if debug
// information does not give it.
func (g *Global) SourceName() string { return g.Attachments.Get("dbg").Ref("var").Str("name") }

// VariableName returns the source variable that a parameter or instruction
// holds or, for an alloca, points to. It is "" if debug information names none.
func VariableName(v Value) string {
	l := localOf(v)
	if l == nil {
		return ""
	}
	for _, user := range l.users {
		if !user.IsDebug() || slices.ContainsFunc(user.ops, func(op operand) bool { return op.form == listHeadForm }) {
			continue
		}
		name, whole := "", true
		for _, op := range user.ops {
			switch n, _ := op.Value.(*Node); {
			case n == nil:
			case n.Kind == "DILocalVariable":
				name = n.Str("name")
			case n.Kind == "DIExpression":
				whole = whole && !slices.ContainsFunc(n.Fields, func(f Field) bool {
					return f.Text == "DW_OP_LLVM_fragment" || f.Text == "DW_OP_stack_value"
				})
			}
		}
		if name != "" && whole {
			return name
		}
	}
	return ""
}

// StripDebugInfo drops all debug information.
func (m *Module) StripDebugInfo() {
	Erase(slices.DeleteFunc(slices.Collect(m.Instrs()), func(in *Instr) bool { return !in.IsDebug() })...)
	m.FilterAttachments(func(name string) bool { // a loop's metadata names source lines too
		return !slices.Contains([]string{"dbg", "DIAssignID", "heapallocsite", "llvm.loop"}, name)
	})
	m.FilterNamed(func(list string, _ *Node) bool { return list != "llvm.dbg.cu" })
}

// lineTableFields lists, for the nodes that lead to types and variables, the
// fields that a line table needs.
var lineTableFields = map[string][]string{
	"DICompileUnit": strings.Fields("language sourceLanguageName file emissionKind"),
	"DISubprogram":  strings.Fields("name file line type spFlags isDefinition unit"),
	"DIFile":        strings.Fields("filename directory"),
	"DILocation":    strings.Fields("line column scope inlinedAt"),
}

// KeepLineTablesOnly drops all debug information but source locations.
func (m *Module) KeepLineTablesOnly() {
	Erase(slices.DeleteFunc(slices.Collect(m.Instrs()), func(in *Instr) bool { return !in.IsDebug() })...)
	for in := range m.Instrs() {
		in.Attachments = in.Attachments.With("DIAssignID", nil).With("heapallocsite", nil)
	}
	for _, g := range m.Globals {
		g.Attachments = g.Attachments.With("dbg", nil)
	}
	for _, f := range m.Funcs {
		if len(f.Blocks) == 0 {
			f.Attachments = f.Attachments.With("dbg", nil)
		}
	}
	noTypes := &Node{Kind: "DISubroutineType", Fields: []Field{{Key: "types", Node: &Node{inline: true}}}}
	m.RewriteNodes(func(n *Node) []Field {
		keys, ok := lineTableFields[n.Kind]
		if !ok {
			return n.Fields
		}
		fields := slices.DeleteFunc(slices.Clone(n.Fields), func(f Field) bool { return !slices.Contains(keys, f.Key) })
		for i, f := range fields {
			if f.Key == "type" {
				fields[i].Node = noTypes
			} else if f.Text == "FullDebug" {
				fields[i].Text = "LineTablesOnly"
			}
		}
		return fields
	})
}

// inlinedLocations extends the inlining chains of a callee's locations by one call.
type inlinedLocations struct {
	call     *Node
	extended map[*Node]*Node
}

func newInlinedLocations(call *Node) *inlinedLocations {
	if call != nil { // two calls on one line are still two calls
		call = &Node{Kind: call.Kind, Distinct: true, Fields: call.Fields}
	}
	return &inlinedLocations{call, map[*Node]*Node{}}
}

// relocate returns the attachments for an inlined copy of an instruction.
// Loop metadata goes, as its locations would point into the callee.
func (l *inlinedLocations) relocate(as Attachments) Attachments {
	as = as.With("llvm.loop", nil)
	if l.call == nil {
		return as.With("dbg", nil)
	}
	return as.With("dbg", l.extend(as.Get("dbg"), 0))
}

func (l *inlinedLocations) extend(location *Node, depth int) *Node {
	if location == nil || depth > maxDepth {
		return l.call
	}
	if l.extended[location] == nil {
		l.extended[location] = location.With(Field{Key: "inlinedAt", Node: l.extend(location.Ref("inlinedAt"), depth+1)})
	}
	return l.extended[location]
}
