// Package compiler replays and reduces a run of a compiler. It finds out from
// the output what the failure is, so that nobody has to write a test script.
package compiler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases/caseio"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/crash"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/triton"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/variant"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/search"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/task"
)

// Settings are what the mode is told.
type Settings struct {
	// Command, if not empty, takes the place of the case's.
	Command []string
	Goal    Goal
}

// A reduction is a compiler's bug, with the state of its search.
type reduction struct {
	*variant.Session
	goal    Goal
	start   variant.Variant // the original, less the runs of its chain that have no part in the failure
	first   *tool.Result
	failure *crash.Failure // as it is reported
	alike   func(*crash.Failure) bool
	// corrupts is set once a candidate has shown the failure to be one symptom of a damaged heap.
	corrupts atomic.Bool
	// patience is how long a candidate may run, and cpu how long it may compute.
	patience, cpu time.Duration

	culprit     string // the pass to blame, if it is not the one that the failure names
	mlirPass    string // the one at which an MLIR pipeline fails
	version     string
	attachments []attachment
	machineTest machineTest
	survivors   []*ir.Instr
	searched    bool
	byText      bool // the input is cut by textcut, which leaves gaps
}

// Mode returns the mode for any case without a launch.
func Mode(s Settings) task.Mode {
	return task.Mode{
		Applies: func(t *task.Task) bool { return t.Case.Launch == nil },
		Find: func(ctx context.Context, t *task.Task) (task.Bug, error) {
			cmd := t.Case.Command
			if len(s.Command) > 0 && !slices.Equal(s.Command, t.Case.Typed) {
				cmd = caseio.Rebind(command.Typed(s.Command), cmd.Input)
			}
			cmd = withStandIns(t, withReproducersPipeline(cmd, t.Case.Files[t.Case.InputName()]))
			t.Case = new(*t.Case)
			t.Case.Command = cmd
			return find(ctx, t, s.Goal)
		},
	}
}

func find(ctx context.Context, t *task.Task, goal Goal) (task.Bug, error) {
	r := &reduction{goal: goal}
	r.Session = variant.NewSession(t, r.observe)
	r.Timeout = cmp.Or(command.Unwrap(t.Case.Command.Words).Timeout, t.Timeout, tool.DefaultTimeout)
	r.patience = r.Timeout
	err := r.Provoke(func() (bool, error) {
		err := r.runOriginal(ctx)
		return r.failure != nil, err
	})
	if err != nil {
		return nil, err
	}
	if r.failure == nil {
		t.Pass(r.ranOn(), r.goal.miss(r.first))
		return nil, nil
	}
	if err := parseError(t.Case, r.first); err != nil && goal.isFailure() {
		return nil, err
	}
	r.StartFrom(r.start)
	r.alike = r.failure.Same
	r.culprit = r.failure.BrokenBy
	r.symbolize(ctx, r.start)
	return r, nil
}

// same reports whether a candidate's failure is the original's.
func (r *reduction) same(f *crash.Failure) bool {
	corruption := *r.failure
	corruption.Corrupts = true
	return (r.alike(f) || r.corrupts.Load() && corruption.Same(f)) && r.failure.InSameFunction(f)
}

func (r *reduction) Shrink(ctx context.Context) *task.Reduction {
	// Most steps depend on the one before, so further jobs would only be wasted runs.
	r.Jobs = min(r.Jobs, 4)
	r.setPatience(ctx)
	result := r.Session.Shrink(ctx, r.cut, r.dress)
	if r.corrupts.Load() {
		r.failure = new(*r.failure)
		r.failure.Corrupts = true
	}
	if r.goal.isFailure() && !result.Stopped {
		r.attachTests(ctx)
	}
	r.investigate(context.WithoutCancel(ctx))
	result.Runs.External = r.Runner.Runs()
	return result
}

// cut shrinks the input and the command of the best variant.
func (r *reduction) cut(ctx context.Context) {
	if r.searched && r.failure.Kind == failure.CompilerHang && !r.Oracle.Rate.Flaky() {
		return // it would again take what is only slow for a hang
	}
	r.searched, r.byText = true, false
	if r.goal.isFailure() {
		r.cutChain(ctx)
		r.moveOutOfLinker(ctx)
	}
	v, m := r.Best(), r.Case.Module
	if v.Text != r.Original().Text {
		m = r.CaseOf(v).Module
	}
	switch language := command.LanguageOf(v.Command.Input); {
	case m != nil && r.reduceModule(ctx, v, m):
	case language == command.C && r.goal.isFailure() && r.moveToIR(ctx):
	case language == command.MIR:
		r.reduceMIR(ctx)
	case language == command.MLIR:
		r.moveToReproducer(ctx)
		r.cutMLIRPipeline(ctx)
		r.reduceText(ctx)
	default:
		r.reduceText(ctx)
	}
}

// parseError is for a tool that cannot read the IR at all, which shows no bug of the tool's.
func parseError(c *cases.Case, result *tool.Result) error {
	if language := command.LanguageOf(c.InputName()); language != command.IR && language != command.MIR || result.Signal != 0 {
		return nil
	}
	diagnostic := regexp.MustCompile(regexp.QuoteMeta(path.Base(c.InputName())) + `:\d+:\d+: (?:error: .*|expected .*|unknown .*)`).Find(result.Stderr)
	if diagnostic == nil {
		return nil
	}
	return fmt.Errorf("%s cannot read the input (%.200s); use the version of LLVM that wrote it", result.Program, diagnostic)
}

var errTooSlow = errors.New("the candidate ran into a cap")

func (r *reduction) observe(ctx context.Context, v variant.Variant) (search.Observation, error) {
	if v.Final && r.failsInHalves(ctx, v) {
		return search.Observation{Same: true}, nil
	}
	limit := r.patience
	if v.Final {
		limit = r.Timeout
	}
	f, result, err := r.fail(ctx, v, limit)
	switch {
	case err != nil || f == nil:
		return search.Observation{}, err
	case r.same(f) && result.Step == len(v.Command.Steps())-1:
		if f.Corrupts {
			r.corrupts.Store(true)
		}
		return search.Observation{Same: true}, nil
	case f.Kind == failure.CompilerHang:
		return search.Observation{}, errTooSlow
	case f.Kind == failure.CompilerCrash && !f.AfterErrors && !r.failure.Like(f) && !f.IsBrokenModule():
		return search.Observation{Other: f.Signature()}, nil
	}
	return search.Observation{}, nil // most diagnostics only say that a cut was invalid
}

// setPatience bounds the time of a candidate. For a hang, that is the least in
// which the original gets to where it hangs; the result is confirmed in full.
func (r *reduction) setPatience(ctx context.Context) {
	if r.first.Exceeded != tool.Time {
		clock := tool.Clock{Limit: r.Timeout, Slowest: r.first.Wall}
		r.patience, r.cpu = clock.Allow(), tool.CPUAfter(r.first)
		return
	}
	for r.patience = time.Second; r.patience < r.Timeout; r.patience *= 2 {
		if f, _, err := r.fail(ctx, r.start, r.patience); err != nil || r.same(f) {
			return
		}
	}
	r.patience = r.Timeout
}

// toleratesWandering checks whether the original ends in another place each time,
// as after a corruption of memory. If so, frames no longer count. It reports whether
// it has changed how candidates are judged, as it also does if the original passes.
func (r *reduction) toleratesWandering(ctx context.Context) bool {
	f, _, err := r.fail(ctx, r.start, r.patience)
	if err == nil && f == nil && !r.Oracle.Rate.Flaky() {
		r.Oracle.Rate.Runs++
		r.Forget()
		return r.Oracle.Measure(ctx) == nil
	}
	if err != nil || r.same(f) || !r.failure.Like(f) {
		return false
	}
	r.alike = r.failure.Like
	r.Forget()
	r.Notef("The stack differs from run to run, so only the signal and the pass were kept the same.")
	return true
}

// symbolize runs a variant with llvm-symbolizer, if the frames need it.
func (r *reduction) symbolize(ctx context.Context, v variant.Variant) {
	unnamed := func(f crash.Frame) bool { return f.Name == "" }
	needed := r.failure.Identity()
	if r.failure.Pass == "" { // then only the frames can name it
		needed = r.failure.Frames
	}
	if r.failure.Kind == failure.CompilerHang || !slices.ContainsFunc(needed, unnamed) {
		return
	}
	result, err := r.run(ctx, v, tool.Request{Env: quickCrash[1:], Timeout: r.Timeout})
	if err != nil {
		return
	}
	if f := crash.Read(string(result.Stderr), result.Exit); r.failure.Like(f) && len(f.Frames) > 0 {
		named := *r.failure
		named.Frames = f.Frames
		r.failure = &named
	}
}

// toolOf returns a command's program without its folder and version, or the one that it stands in for.
func toolOf(c *command.Command) string { return triton.Restore(c).Name() }
