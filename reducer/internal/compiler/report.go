package compiler

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/crash"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/triton"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/llvm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
)

func (r *reduction) ranOn() string { return prose.Clean(path.Base(r.first.Program), 80) }

// compilerName is what the headline calls the program that fails.
func (r *reduction) compilerName() string {
	c := triton.Restore(r.start.Command.Last())
	name := path.Base(c.Words[c.Tool()])
	if name == command.TritonCompile || strings.HasPrefix(name, "python") && strings.Contains(string(r.first.Stderr), "triton") {
		return "triton"
	}
	return name
}

// investigate makes the runs that only the report needs.
func (r *reduction) investigate(ctx context.Context) {
	if r.culprit == "" && r.failure.IsBrokenModule() {
		r.culprit = r.passThatBreaks(ctx)
	}
	last := r.start.Command.Last()
	if name := r.compilerName(); strings.HasPrefix(last.Name(), "python") && strings.HasPrefix(name, "triton") {
		r.version = triton.Version(ctx, r.Runner, last)
	} else {
		r.version = llvm.VersionOf(ctx, r.Runner, last)
	}
}

// named returns the failure with the pass to blame, as far as that is known.
func (r *reduction) named() *crash.Failure {
	named := *r.failure
	if isVerifier(named.Pass) || named.BrokenBy != "" { // which only found what another pass did
		named.Pass = r.culprit
		return &named
	}
	named.Pass = cmp.Or(named.Pass, r.mlirPass) // MLIR's stack dumps name none
	if passes := mlirPipelineOf(r.Best().Command).names; named.Pass == "" && len(passes) == 1 {
		named.Pass = passes[0]
	}
	named.Pass = cmp.Or(named.Pass, r.culprit, named.PassOnStack())
	return &named
}

func (r *reduction) Describe(ctx context.Context, out *report.Page) error {
	if !r.Reducing {
		r.investigate(ctx)
	}
	f := Describe(r.compilerName(), r.named())
	f.Signature = r.failure.Signature()
	if !r.goal.isFailure() {
		f.Title = r.goal.title(r.compilerName(), r.failure)
	}
	out.Failure, out.ConfirmedOn, out.ToolVersion = f, append(out.ConfirmedOn, r.ranOn()), prose.Clean(r.version, 200)
	if r.first.Exceeded == tool.Time {
		out.Notef("It was stopped after %v. If this input just takes that long, raise `--timeout`.", r.Timeout)
	}
	if r.culprit != "" && r.culprit != f.Pass {
		f.Pass, f.CrashedIn = r.culprit, f.Pass
		f.Title += ", after " + prose.Code(r.culprit) + " has broken the module"
	}
	for _, a := range r.attachments {
		out.Attach(a.name, a.text)
		out.Notef("%s %s", prose.Code(a.name), a.purpose)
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
	out := &report.Failure{Kind: string(f.Kind), Signature: f.Signature(), FormerSignature: f.FormerSignature(), Message: f.Message, Pass: f.Pass}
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
	case f.Corrupts:
		out.Title = prose.Code(tool) + " corrupts its memory" + where + ", which shows as " + prose.Quote(cmp.Or(f.Raw, f.Signal), 300)
	case f.Pass != "" && (f.BrokenBy != "" || f.IsBrokenModule()):
		out.Title = prose.Code(tool) + " fails verification after " + prose.Code(f.Pass) + " with " + prose.Quote(f.Wording(), 300)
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
