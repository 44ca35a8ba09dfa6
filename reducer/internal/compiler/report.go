package compiler

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/crash"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/textcut"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/triton"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/variant"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
)

func (r *reduction) ranOn() string { return prose.Clean(path.Base(r.first.Program), 80) }

// compilerName is what the headline calls the program that fails.
func (r *reduction) compilerName() string {
	c := triton.Restore(r.Case.Command)
	name := path.Base(c.Words[c.Tool()])
	if name == command.TritonCompile || strings.HasPrefix(name, "python") && strings.Contains(string(r.first.Stderr), "triton") {
		return "triton"
	}
	return name
}

func (r *reduction) Describe(_ context.Context, out *report.Page) error {
	named := *r.failure
	named.Pass = cmp.Or(named.Pass, r.mlirPass) // MLIR's stack dumps name none
	if passes := mlirPipelineOf(r.Best().Command).names; named.Pass == "" && len(passes) == 1 {
		named.Pass = passes[0]
	}
	named.Pass = cmp.Or(named.Pass, named.PassOnStack())
	f := Describe(r.compilerName(), &named)
	f.Signature = r.failure.Signature()
	out.Failure, out.ConfirmedOn = f, append(out.ConfirmedOn, r.ranOn())
	if r.first.Exceeded == tool.Time {
		out.Notef("It was stopped after %v. If this input just takes that long, raise `--timeout`.", r.Timeout)
	}
	if r.culprit != "" && r.culprit != f.Pass {
		f.Pass, f.CrashedIn = r.culprit, f.Pass
		f.Title += ", after " + prose.Code(r.culprit) + " has broken the module"
	}
	if r.reproducer != nil {
		out.Attach(command.ReproducerName, r.reproducer.Text)
		out.Notef("%s is the MLIR that the reduced script fails on, with its pipeline. It is a case to reduce in turn.", prose.Code(command.ReproducerName))
	}
	out.Hints = survivorHints(r.survivors)
	if f.Line == 0 && len(out.Hints) > 0 {
		f.File, f.Line = out.Hints[0].File, out.Hints[0].Line
	}
	if len(f.Frames) > 0 && r.failure.Kind != failure.CompilerHang && r.failure.Message == "" {
		var frames []string
		for _, frame := range f.Frames {
			frames = append(frames, prose.Code(frame))
		}
		out.Notef("The stack, from the innermost frame: %s.", strings.Join(frames, ", "))
	}
	return nil
}

// Describe returns the failure of the named tool as report.json has it.
func Describe(tool string, f *crash.Failure) *report.Failure {
	const topFrames = 5
	out := &report.Failure{Kind: string(f.Kind), Signature: f.Signature(), Message: f.Message, Pass: f.Pass}
	out.Function = gpu.SourceName(f.Function)
	if len(f.Places) > 0 {
		out.File, out.Line, out.Column = f.Places[0].File, f.Places[0].Line, f.Places[0].Column
	}
	for _, frame := range f.Frames {
		if len(out.Frames) < topFrames && (frame.Name != "" || frame.Offset != "") {
			out.Frames = append(out.Frames, frame.String())
		}
	}
	var where string
	if f.Pass != "" {
		where = " in " + prose.Code(f.Pass)
	} else if len(f.Frames) > 0 && f.Frames[0].Name != "" && f.Message == "" {
		where = " in " + prose.Code(f.Frames[0].Name)
	}
	switch {
	case f.Kind == failure.CompilerHang:
		out.Title = prose.Code(tool) + " " + f.Message + where
	case f.Message == "":
		out.Title = prose.Code(tool) + " crashes with " + cmp.Or(f.Signal, "a fatal signal") + where
	case f.Violation != "":
		out.Title = prose.Code(tool) + " fails an assertion" + where + " with " + prose.Quote(f.Violation, 300)
	default:
		out.Title = prose.Code(tool) + " fails" + where + " with " + prose.Quote(f.Wording(), 300)
	}
	return out
}

// survivorHints names the source lines of the instructions that remain.
func survivorHints(survivors []*ir.Instr) []report.Hint {
	const most = 20
	hints := []report.Hint{}
	for _, in := range survivors {
		var site failure.Failure
		site.Locate(in, nil)
		at := site.Location()
		if at.Line == 0 || len(hints) == most || slices.ContainsFunc(hints, func(h report.Hint) bool { return h.File == at.File && h.Line == at.Line }) {
			continue
		}
		role, what := "cause", prose.Code(in.Mnemonic())
		if len(hints) == 0 {
			role = "site"
		}
		if callee := in.Callee(); callee != "" {
			what = "call of " + prose.Code(gpu.SourceName(callee))
		}
		text := "the " + what + " that remains comes from here"
		if site.Nearby {
			text = "the " + what + " that remains has no line; this is its neighbour's"
		}
		hints = append(hints, report.Hint{Role: role, File: at.File, Line: at.Line, Text: text})
	}
	return hints
}

// dress gives a result its final form.
func (r *reduction) dress(v variant.Variant) variant.Variant {
	if r.byText {
		v.Text = textcut.Compact(v.Text, command.LanguageOf(v.Command.Input))
	}
	return asLitTest(v)
}

// asLitTest heads the input with its command, as lit spells it. Such a test fails
// until the bug is fixed.
func asLitTest(v variant.Variant) variant.Variant {
	comment := map[command.Language]string{command.IR: ";", command.MLIR: "//", command.C: "//"}[command.LanguageOf(v.Command.Input)]
	if comment == "" || toolOf(v.Command) == command.TritonCompile || strings.ContainsRune(v.Text, 0) || strings.ContainsAny(v.Command.String(), "\r\n") {
		return v
	}
	const placeholder = "\x00"
	run := triton.Restore(v.Command)
	words := run.WithInput(placeholder).Words
	// A name inside a word, as in sh -c '...', cannot become %s.
	if slices.ContainsFunc(words, func(word string) bool {
		return strings.ContainsRune(word, ' ') && strings.Contains(word, v.Command.Input)
	}) {
		return v
	}
	words[run.Tool()] = toolOf(run)
	line := strings.ReplaceAll(command.Join(words), "%", "%%")
	line = strings.ReplaceAll(line, "'"+placeholder+"'", "%s")
	for _, name := range [][2]string{{"clang -cc1 ", "%clang_cc1 "}, {"clang++ ", "%clangxx "}, {"clang ", "%clang "}} {
		if rest, ok := strings.CutPrefix(line, name[0]); ok {
			line = name[1] + rest
		}
	}
	v.Text = comment + " RUN: " + line + "\n\n" + v.Text
	return v
}
