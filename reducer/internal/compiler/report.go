package compiler

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/crash"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/textcut"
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

func (r *reduction) Describe(_ context.Context, out *report.Page) error {
	f := Describe(path.Base(r.Case.Command.Words[r.Case.Command.Tool()]), r.failure)
	out.Failure, out.ConfirmedOn = f, append(out.ConfirmedOn, r.ranOn())
	if r.first.Exceeded == tool.Time {
		out.Notef("It was stopped after %v. If this input just takes that long, raise `--timeout`.", r.Timeout)
	}
	if r.culprit != "" && r.culprit != f.Pass {
		f.Pass, f.CrashedIn = r.culprit, f.Pass
		f.Title += ", after " + prose.Code(r.culprit) + " has broken the module"
	}
	if passes := mlirPasses(r.Best().Command); f.Pass == "" && len(passes) == 1 {
		f.Pass = passes[0]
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
	default:
		out.Title = prose.Code(tool) + " fails" + where + " with " + prose.Quote(f.Message, 300)
	}
	return out
}

// mlirPasses returns the passes that a command of mlir-opt names. Its stack dumps name none.
func mlirPasses(c *command.Command) (passes []string) {
	if command.LanguageOf(c.Input) != command.MLIR || !strings.HasSuffix(toolOf(c), "opt") {
		return nil
	}
	for _, option := range options(c) {
		if name := flagName(option[0]); name == "pass-pipeline" {
			pipeline := strings.TrimPrefix(strings.TrimLeft(option[len(option)-1], "-"), "pass-pipeline=")
			for _, at := range leaves(pipeline) {
				passes = append(passes, pipeline[at[0]:at[1]])
			}
		} else if isOptional(option) && !strings.HasPrefix(name, "mlir-") && name != "allow-unregistered-dialect" && name != "split-input-file" {
			passes = append(passes, name)
		}
	}
	return passes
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
	if comment == "" || strings.ContainsRune(v.Text, 0) || strings.ContainsAny(v.Command.String(), "\r\n") {
		return v
	}
	const placeholder = "\x00"
	words := v.Command.WithInput(placeholder).Words
	// A name inside a word, as in sh -c '...', cannot become %s.
	if slices.ContainsFunc(words, func(word string) bool {
		return strings.ContainsRune(word, ' ') && strings.Contains(word, v.Command.Input)
	}) {
		return v
	}
	words[v.Command.Tool()] = toolOf(v.Command)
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
