package miscompile

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/explain"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// A Culprit is where a pipeline goes wrong. Its zero value says nothing.
type Culprit struct {
	Value *explain.WrongValue
	code  []string // the lines of the output that come from there
}

// Locate finds the first wrong value of a launch whose output fails with f. Values
// are matched by their lines, so code that has none is compiled again with some.
func (p *Pipeline) Locate(ctx context.Context, l *launch.Launch, after *Output, f *failure.Failure) (Culprit, error) {
	var listing []string
	if len(after.Module.Named("llvm.dbg.cu")) == 0 {
		located, lines := l, []string(nil)
		withLines := p.withLineTables()
		if p.Files == nil {
			located, lines = numbered(l)
		}
		if again, same, err := withLines.Check(ctx, located); err == nil && same != nil && same.Kind == f.Kind {
			l, after, f, listing = located, again, same, lines
		}
	}
	value, err := firstWrongValue(ctx, l, after.Launch, f)
	if err != nil {
		return Culprit{}, err
	}
	culprit := Culprit{value, after.linesAt(value.At)}
	if listing != nil {
		value.Instruction = strings.TrimSpace(clutter.ReplaceAllString(listing[value.At.Line], ""))
		value.At, value.SeenAt = ir.Location{}, ir.Location{}
	}
	return culprit, nil
}

func (p *Pipeline) withLineTables() *Pipeline {
	return p.withFirst(func(run *command.Command) *command.Command {
		switch {
		case p.Files == nil:
			return run
		case p.IsNVCC():
			return withOnly(run, "-lineinfo")
		}
		return withOnly(run, "-gline-tables-only")
	})
}

// numbered returns a launch in which each instruction has a line of its own, and the text of each line.
func numbered(l *launch.Launch) (*launch.Launch, []string) {
	plain := withoutDebugInfo(l)
	text := plain.Module.String()
	m, err := ir.Parse(text)
	if err != nil {
		return l, nil
	}
	file := &ir.Node{Kind: "DIFile", Fields: []ir.Field{ir.StringField("filename", "kernel.ll"), ir.StringField("directory", "")}}
	unit := &ir.Node{Kind: "DICompileUnit", Distinct: true, Fields: []ir.Field{
		{Key: "language", Text: "DW_LANG_C"}, {Key: "file", Node: file}, {Key: "emissionKind", Text: "DebugDirectivesOnly"},
	}}
	signature := &ir.Node{Kind: "DISubroutineType", Fields: []ir.Field{{Key: "types", Node: &ir.Node{}}}}
	for _, f := range m.Funcs {
		if len(f.Blocks) == 0 {
			continue
		}
		scope := &ir.Node{Kind: "DISubprogram", Distinct: true, Fields: []ir.Field{
			ir.StringField("name", f.Name), {Key: "file", Node: file}, {Key: "type", Node: signature}, {Key: "spFlags", Text: "DISPFlagDefinition"}, {Key: "unit", Node: unit},
		}}
		f.Attachments = f.Attachments.With("dbg", scope)
		for in := range f.Instrs() {
			at := &ir.Node{Kind: "DILocation", Fields: []ir.Field{{Key: "line", Text: strconv.Itoa(int(in.Line))}, {Key: "scope", Node: scope}}}
			in.Attachments = in.Attachments.With("dbg", at)
		}
	}
	const warning, version = 2, 3
	flag := &ir.Node{Fields: []ir.Field{{Const: ir.Number(ir.Int(32), warning)}, {Text: `!"` + versionFlag + `"`}, {Const: ir.Number(ir.Int(32), version)}}}
	flags := append(slices.Clone(m.Named(flagsName)), flag)
	m.FilterNamed(func(list string, _ *ir.Node) bool { return list != flagsName })
	m.Metadata = append(m.Metadata, ir.NamedMetadata{Name: "llvm.dbg.cu", Nodes: []*ir.Node{unit}}, ir.NamedMetadata{Name: flagsName, Nodes: flags})
	plain.Module = m
	return plain, strings.Split("\n"+text, "\n")
}

const flagsName, versionFlag = "llvm.module.flags", "Debug Info Version"

func withoutDebugInfo(l *launch.Launch) *launch.Launch {
	plain := l.Clone()
	plain.Module.StripDebugInfo()
	plain.Module.FilterNamed(func(_ string, entry *ir.Node) bool {
		return !slices.ContainsFunc(entry.Fields, func(f ir.Field) bool { return f.String() == versionFlag })
	})
	return plain
}

var locDirective = regexp.MustCompile(`^\s*\.loc\s+\d+ (\d+) (\d+)`)

// linesAt returns the instructions that a place in the source has become.
func (o *Output) linesAt(at ir.Location) (code []string) {
	if at.Line == 0 {
		return nil
	}
	lines := strings.Split(o.text, "\n")
	if !o.isPTX() {
		for in := range o.Module.Instrs() {
			if spotOf(in) == (spot{at.Line, at.Column}) && in.Line > 0 {
				code = append(code, lines[in.Line-1])
			}
		}
		return code
	}
	there := false
	for _, line := range lines {
		if loc := locDirective.FindStringSubmatch(line); loc != nil {
			there = loc[1] == strconv.Itoa(at.Line) && loc[2] == strconv.Itoa(at.Column)
		} else if there {
			code = append(code, line)
		}
	}
	return code
}
