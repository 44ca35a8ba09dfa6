package lift

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ptx"
)

// debugInfo is the metadata of a module's line tables.
type debugInfo struct {
	nodes       []string
	byText      map[string]string
	pathsByName map[string]string
	compileUnit string
}

// distinct adds a node, and returns its name.
func (d *debugInfo) distinct(format string, args ...any) string {
	d.nodes = append(d.nodes, fmt.Sprintf(format, args...))
	return "!" + strconv.Itoa(len(d.nodes)-1)
}

// node is distinct, unless there is a node with the same text.
func (d *debugInfo) node(format string, args ...any) string {
	text := fmt.Sprintf(format, args...)
	if d.byText[text] == "" {
		d.byText[text] = d.distinct("%s", text)
	}
	return d.byText[text]
}

// file names a file without its folder, unless another has that name, or that shows it to be the toolkit's.
func (d *debugInfo) file(full string) string {
	full = path.Clean(strings.ReplaceAll(full, `\`, "/"))
	folder, name := path.Dir(full), path.Base(full)
	if other, taken := d.pathsByName[name]; taken && other != full || gpu.IsToolkitFile(full) {
		folder, name = "", full
	}
	d.pathsByName[name] = full
	return d.node("!DIFile(filename: %s, directory: %s)", quoted(name), quoted(folder))
}

func (d *debugInfo) subprogram(symbol, file string, line int) string {
	if d.compileUnit == "" {
		d.compileUnit = d.distinct("distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: %s, emissionKind: DebugDirectivesOnly)", file)
	}
	return d.distinct("distinct !DISubprogram(name: %s, file: %s, line: %d, type: %s, spFlags: DISPFlagDefinition, unit: %s)",
		quoted(gpu.SourceName(symbol)), file, line, d.node("!DISubroutineType(types: !{})"), d.compileUnit)
}

func (d *debugInfo) print() string {
	if d.compileUnit == "" {
		return ""
	}
	var out strings.Builder
	fmt.Fprintf(&out, "!llvm.dbg.cu = !{%s}\n!llvm.module.flags = !{%s}\n", d.compileUnit, d.node(`!{i32 2, !"Debug Info Version", i32 3}`))
	for i, node := range d.nodes {
		fmt.Fprintf(&out, "!%d = %s\n", i, node)
	}
	return out.String()
}

// A lineTable follows the .loc directives of one function.
type lineTable struct {
	debug *debugInfo
	unit  *unit
	own   subprogram
	// attachment is for the instructions at the current place; "" if the function has no lines.
	attachment string

	inlined map[string]subprogram
	latest  map[ptx.Position]string // the location that inlined_at means
}

type subprogram struct{ node, file string }

func (d *debugInfo) tableOf(s *symbol) *lineTable {
	t := &lineTable{debug: d, unit: s.unit, inlined: map[string]subprogram{}, latest: map[ptx.Position]string{}}
	for _, st := range s.body.steps {
		if st.loc != nil && s.unit.Files[st.loc.File] != "" {
			file := d.file(s.unit.Files[st.loc.File])
			t.own = subprogram{d.subprogram(s.fn.Name, file, st.loc.Line), file}
			t.move(st.loc)
			break
		}
	}
	return t
}

func (t *lineTable) ofFunction() string {
	if t.own.node == "" {
		return ""
	}
	return " !dbg " + t.own.node
}

func (t *lineTable) move(loc *ptx.Loc) {
	if t.unit.Files[loc.File] == "" {
		return
	}
	in, caller := t.own, ""
	if at := loc.InlinedAt; at != nil && t.unit.Files[at.File] != "" {
		if t.latest[*at] == "" {
			t.latest[*at] = t.location(*at, t.own, "")
		}
		in, caller = t.inlinedFunction(loc), ", inlinedAt: "+t.latest[*at]
	}
	if loc.InlinedAt == nil {
		caller = t.commentedCallers(loc.Callers)
	}
	t.latest[loc.Position] = t.location(loc.Position, in, caller)
	t.attachment = ", !dbg " + t.latest[loc.Position]
}

// commentedCallers leaves out those whose files have no number, or share a name with another.
func (t *lineTable) commentedCallers(callers []ptx.Caller) (inlinedAt string) {
	for _, c := range slices.Backward(callers) {
		var files []int
		for number, full := range t.unit.Files {
			if path.Base(full) == c.File {
				files = append(files, number)
			}
		}
		if len(files) == 1 {
			inlinedAt = ", inlinedAt: " + t.location(ptx.Position{File: files[0], Line: c.Line, Column: c.Column}, t.own, inlinedAt)
		}
	}
	return inlinedAt
}

func (t *lineTable) inlinedFunction(loc *ptx.Loc) subprogram {
	text := t.unit.Strings[loc.Function.Name]
	name, _, _ := bytes.Cut(text[min(loc.Function.Value, uint64(len(text))):], []byte{0})
	if _, known := t.inlined[string(name)]; !known {
		file := t.debug.file(t.unit.Files[loc.File])
		t.inlined[string(name)] = subprogram{t.debug.subprogram(string(name), file, loc.Line), file}
	}
	return t.inlined[string(name)]
}

func (t *lineTable) location(at ptx.Position, in subprogram, caller string) string {
	const widestColumn = 1<<16 - 1
	scope := in.node
	if file := t.debug.file(t.unit.Files[at.File]); file != in.file {
		scope = t.debug.node("!DILexicalBlockFile(scope: %s, file: %s, discriminator: 0)", scope, file)
	}
	return t.debug.node("!DILocation(line: %d, column: %d, scope: %s%s)", at.Line, min(at.Column, widestColumn), scope, caller)
}
