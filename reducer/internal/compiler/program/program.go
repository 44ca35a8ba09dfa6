// Package program replays and reduces a host program that fails in its OpenMP
// offloading: with an error of the runtime, or with a signal.
package program

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/program/mapping"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/textcut"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/variant"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/search"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/task"
)

type reduction struct {
	*variant.Session
	probe    []byte
	fault    fault
	warnings map[string]bool // that the original has
	patience tool.Request    // the caps of a candidate
}

// ErrRefused is the error for a program where programs may not run.
var ErrRefused = errors.New("this case builds and runs a host program, which is refused where GPU_REDUCE_UNTRUSTED=1 is set; run gpu-reduce on your own machine")

// Mode returns the mode for cases that build and run a host program.
func Mode(allowed bool) task.Mode {
	return task.Mode{
		Applies: func(t *task.Task) bool { return t.Case.Launch == nil && t.Case.Command.IsProgram() },
		Find: func(ctx context.Context, t *task.Task) (task.Bug, error) {
			if !allowed {
				return nil, ErrRefused
			}
			return find(ctx, t)
		},
	}
}

const ranOn = "program"

func find(ctx context.Context, t *task.Task) (task.Bug, error) {
	r := &reduction{probe: buildProbe(ctx, t.Runner, t.Case.Command)}
	r.Session = variant.NewSession(t, r.observe)
	var first *tool.Result
	err := r.Provoke(func() (failed bool, err error) {
		r.fault, first, err = r.run(ctx, r.Original(), tool.Request{Timeout: t.Timeout})
		return r.fault != nil, err
	})
	if err != nil {
		return nil, err
	}
	if r.fault == nil {
		t.Pass(ranOn, "The program was built, and ran to its end.")
		return nil, nil
	}
	clock := tool.Clock{Limit: cmp.Or(t.Timeout, tool.DefaultTimeout), Slowest: first.Wall}
	r.warnings, r.patience = warningsOf(first), tool.Request{Timeout: clock.Allow(), CPU: tool.CPUAfter(first)}
	return r, nil
}

func (r *reduction) Describe(_ context.Context, page *report.Page) error {
	page.ConfirmedOn = append(page.ConfirmedOn, ranOn)
	r.fault.describe(page.Report)
	return nil
}

func (r *reduction) Shrink(ctx context.Context) *task.Reduction {
	if _, isSignal := r.fault.(runFault); isSignal { // these often hang on timing or addresses
		_ = r.Oracle.Measure(ctx) // what cannot run ends the search as well
	}
	return r.Session.Shrink(ctx, r.cut, func(v variant.Variant) variant.Variant {
		v.Text = textcut.Compact(v.Text, command.LanguageOf(v.Command.Input))
		return v
	})
}

func (r *reduction) cut(ctx context.Context) {
	original := textcut.New(r.Best().Text, command.LanguageOf(r.Case.InputName()))
	variantOf := func(text *textcut.Candidate) (variant.Variant, bool) {
		return variant.Variant{Command: r.Case.Command, Text: text.Text}, r.mayFail(original, text)
	}
	stage := r.NewTextStage(original, variantOf)
	stage.Repeat(ctx, textcut.Statements()...)
	passes := textcut.Expressions()
	if _, ok := r.fault.(mappingFault); ok { // for a crash, a smaller array could be a new cause of it
		passes = append(passes, textcut.Extents()...)
	}
	stage.Once(ctx, passes...)
	// Simpler expressions need fewer statements.
	r.NewTextStage(stage.Best, variantOf).Repeat(ctx, append(textcut.Statements(), passes...)...)
}

// mayFail is false for a candidate that has lost main, or a line that the fault names.
func (r *reduction) mayFail(original, text *textcut.Candidate) bool {
	lost := func(at ir.Location) bool {
		return path.Base(at.File) == path.Base(r.Case.InputName()) && original.HasLine(at.Line) && !text.HasLine(at.Line)
	}
	return !slices.ContainsFunc(r.fault.places(), lost) && (text.Declares("main") || !original.Declares("main"))
}

const startedName = ".gpu-reduce-started"

// guards make a cut that leaves something uninitialised show: as a warning of
// clang's, or as memory from malloc that is not zeros. If the original has no such
// warning they are errors, which spares the rest of the build.
func (r *reduction) guards() []string {
	warn := "-W"
	if r.fault != nil && len(r.warnings) == 0 {
		warn = "-Werror="
	}
	return []string{
		"CCC_OVERRIDE_OPTIONS=#+" + warn + "uninitialized +" + warn + "return-type +-fno-crash-diagnostics", "MALLOC_PERTURB_=90", "LLVM_DISABLE_SYMBOLIZATION=1",
	}
}

// run has the case's script run, with our variables in front of the program itself.
func (r *reduction) run(ctx context.Context, v variant.Variant, limit tool.Request) (fault, *tool.Result, error) {
	files := r.Files(v)
	variables := `GPU_REDUCE_FOLDER="$(echo "$gpu_reduce_folder" | tee "$gpu_reduce_folder/` + startedName + `")" ` + mapping.LogEnv + " "
	collect := []string{startedName}
	if r.probe != nil {
		files[probeName] = r.probe
		variables += `LD_PRELOAD="$gpu_reduce_folder/` + probeName + `" `
		for frame := range probeFrames {
			collect = append(collect, framePrefix+strconv.Itoa(frame))
		}
	}
	script := "gpu_reduce_folder=$PWD\n" + v.Command.Script[:v.Command.RunAt] + variables + v.Command.Script[v.Command.RunAt:]
	result, err := r.Runner.Run(ctx, tool.Request{Argv: []string{"sh", "-c", script}, Files: files, Env: r.guards(), Collect: collect, Timeout: limit.Timeout, CPU: limit.CPU})
	if err != nil {
		return nil, nil, err
	}
	f, err := faultOf(result)
	return f, result, err
}

var undefinedBehaviour = regexp.MustCompile(`(?m)^\S+?:(\d+):\d+: warning: .*\[-W([\w-]*uninitialized[\w-]*|return-type|array-bounds|null-dereference|` +
	`implicit-[\w-]+|int-conversion|division-by-zero|format[\w-]*|return-stack-address|dangling[\w-]*)\]`)

// warningsOf returns the lines and kinds of the warnings that point to undefined behaviour.
func warningsOf(result *tool.Result) map[string]bool {
	warnings := map[string]bool{}
	for _, m := range undefinedBehaviour.FindAllSubmatch(result.Stderr, -1) {
		warnings[string(m[1])+" "+string(m[2])] = true
	}
	return warnings
}

func (r *reduction) observe(ctx context.Context, v variant.Variant) (search.Observation, error) {
	if v.Final {
		f, _, err := r.run(ctx, v, tool.Request{Timeout: r.Timeout})
		return search.Observation{Same: f != nil && f.signature() == r.fault.signature()}, err
	}
	f, result, err := r.run(ctx, v, r.patience)
	if err != nil || f == nil || slices.ContainsFunc(slices.Collect(maps.Keys(warningsOf(result))), func(w string) bool { return !r.warnings[w] }) {
		return search.Observation{}, err
	}
	seen := search.Observation{Same: r.fault.same(f)}
	// A cut can give the program any number of new faults. Only the compiler's are findings.
	m, isMapping := f.(mappingFault)
	if _, isBuild := f.(buildFault); f.signature() != r.fault.signature() && (isBuild || isMapping && m.ShortEntry()) {
		seen.Other = f.signature()
	}
	return seen, nil
}
