// Package program replays and reduces a host program that fails in its OpenMP
// offloading: with an error of the runtime, or with a signal.
package program

import (
	"cmp"
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/program/mapping"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/textcut"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/variant"
)

type reduction struct {
	*variant.Session
	probe    []byte
	fault    fault
	warnings map[string]bool // that the original has
	patience time.Duration   // for a candidate
}

// Replay builds and runs the program.
func Replay(ctx context.Context, c *cases.Case, opts variant.Options) (*variant.Outcome, error) {
	r, err := start(ctx, c, opts)
	if err != nil {
		return nil, err
	}
	return &variant.Outcome{Report: r.report()}, nil
}

// Reduce builds and runs the program and, if it fails, shrinks its source.
func Reduce(ctx context.Context, c *cases.Case, opts variant.Options) (*variant.Outcome, error) {
	r, err := start(ctx, c, opts)
	if err != nil {
		return nil, err
	} else if r.fault == nil {
		return &variant.Outcome{Report: r.report()}, nil
	}
	original := textcut.New(r.Original().Text, command.LanguageOf(c.InputName()))
	stage := &variant.Stage[*textcut.Candidate]{
		Session: r.Session, Best: original,
		Variant: func(text *textcut.Candidate) (variant.Variant, bool) {
			return variant.Variant{Command: c.Command, Text: text.Text}, r.mayFail(original, text)
		},
	}
	stage.Repeat(ctx, textcut.Statements()...)
	passes := textcut.Expressions()
	if _, ok := r.fault.(mappingFault); ok { // for a crash, a smaller array could be a new cause of it
		passes = append(passes, textcut.Extents()...)
	}
	stage.Repeat(ctx, append(passes, textcut.Statements()...)...)

	compact := func(v variant.Variant) variant.Variant {
		return variant.Variant{Command: v.Command, Text: textcut.Compact(v.Text, command.LanguageOf(v.Command.Input))}
	}
	return r.Finish(ctx, r.report(), compact, func(ctx context.Context, v variant.Variant) bool {
		f, _, err := r.run(ctx, v, r.Timeout)
		return err == nil && f != nil && f.signature() == r.fault.signature()
	}), nil
}

// mayFail is false for a candidate that has lost main, or a line that the fault names.
func (r *reduction) mayFail(original, text *textcut.Candidate) bool {
	lost := func(at ir.Location) bool {
		return path.Base(at.File) == path.Base(r.Case.InputName()) && original.HasLine(at.Line) && !text.HasLine(at.Line)
	}
	return !slices.ContainsFunc(r.fault.places(), lost) && (text.Declares("main") || !original.Declares("main"))
}

func start(ctx context.Context, c *cases.Case, opts variant.Options) (*reduction, error) {
	r := &reduction{Session: &variant.Session{Options: opts, Case: c}, probe: buildProbe(ctx, opts.Runner, c.Command)}
	r.Observe = r.observe
	f, first, err := r.run(ctx, r.Original(), r.Timeout)
	if err != nil {
		return nil, err
	}
	clock := tool.Clock{Limit: cmp.Or(r.Timeout, tool.DefaultTimeout), Slowest: first.Wall}
	r.fault, r.warnings, r.patience = f, warningsOf(first), clock.Allow()
	return r, nil
}

const startedName = ".gpu-reduce-started"

// guards make a cut that leaves something uninitialised show: as a warning of
// clang's, or as memory from malloc that is not zeros.
var guards = []string{
	"CCC_OVERRIDE_OPTIONS=#+-Wuninitialized +-Wreturn-type +-fno-crash-diagnostics", "MALLOC_PERTURB_=90", "LLVM_DISABLE_SYMBOLIZATION=1",
}

// run has the case's script run, with our variables in front of the program itself.
func (r *reduction) run(ctx context.Context, v variant.Variant, limit time.Duration) (fault, *tool.Result, error) {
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
	result, err := r.Runner.Run(ctx, tool.Request{Argv: []string{"sh", "-c", script}, Files: files, Env: guards, Collect: collect, Timeout: limit})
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

func (r *reduction) observe(ctx context.Context, v variant.Variant) (variant.Observation, error) {
	f, result, err := r.run(ctx, v, r.patience)
	if err != nil || f == nil || slices.ContainsFunc(slices.Collect(maps.Keys(warningsOf(result))), func(w string) bool { return !r.warnings[w] }) {
		return variant.Observation{}, err
	}
	seen := variant.Observation{Same: r.fault.same(f)}
	// A cut can give the program any number of new faults. Only the compiler's are findings.
	m, isMapping := f.(mappingFault)
	if _, isBuild := f.(buildFault); f.signature() != r.fault.signature() && (isBuild || isMapping && m.ShortEntry()) {
		seen.Other = f.signature()
	}
	return seen, nil
}

func (r *reduction) report() *report.Report {
	out := report.New(report.Pass)
	out.ConfirmedOn = append(out.ConfirmedOn, "program")
	if r.fault == nil {
		out.Notes = append(out.Notes, "The program was built, and ran to its end.")
		return out
	}
	out.Outcome = report.Fail
	r.fault.describe(out)
	return out
}
