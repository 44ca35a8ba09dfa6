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
	"strings"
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
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/search"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/task"
)

// A reduction is a compiler's bug, with the state of its search.
type reduction struct {
	*variant.Session
	first   *tool.Result
	failure *crash.Failure // as it is reported
	same    func(*crash.Failure) bool
	// patience is how long a candidate may run.
	patience time.Duration

	culprit    string                  // the pass to blame, if it is not the one that the failure names
	mlirPass   string                  // the one at which an MLIR pipeline fails
	reproducer *command.MLIRReproducer // that a reduced script prints
	survivors  []*ir.Instr
	searched   bool
	byText     bool // the input is cut by textcut, which leaves gaps
}

// Mode returns the mode for any case without a launch. If replacement is not
// empty, it takes the place of the case's command.
func Mode(replacement []string) task.Mode {
	return task.Mode{
		Applies: func(t *task.Task) bool { return t.Case.Launch == nil },
		Find: func(ctx context.Context, t *task.Task) (task.Bug, error) {
			cmd := t.Case.Command
			if len(replacement) > 0 {
				cmd = caseio.ReplaceCommand(cmd.Input, replacement)
			}
			cmd = withStandIn(t, withReproducersPipeline(cmd, t.Case.Files[t.Case.InputName()]))
			t.Case = new(*t.Case)
			t.Case.Command = cmd
			return find(ctx, t)
		},
	}
}

func find(ctx context.Context, t *task.Task) (task.Bug, error) {
	r := &reduction{}
	r.Session = variant.NewSession(t, r.observe)
	r.Timeout = cmp.Or(command.Unwrap(t.Case.Command.Words).Timeout, t.Timeout, tool.DefaultTimeout)
	err := r.Provoke(func() (failed bool, err error) {
		r.failure, r.first, err = r.fail(ctx, r.Original(), r.Timeout)
		return r.failure != nil, err
	})
	if err != nil {
		return nil, err
	}
	if r.failure == nil {
		t.Pass(r.ranOn(), prose.Code(r.first.Program)+" ran the command without an error.")
		return nil, nil
	}
	if err := parseError(t.Case, r.first); err != nil {
		return nil, err
	}
	r.same = r.failure.Same
	r.symbolize(ctx, r.Original())
	return r, nil
}

func (r *reduction) Shrink(ctx context.Context) *task.Reduction {
	// Most steps depend on the one before, so further jobs would only be wasted runs.
	r.Jobs = min(r.Jobs, 4)
	r.setPatience(ctx)
	result := r.Session.Shrink(ctx, r.cut, r.dress)
	if command.LanguageOf(r.Best().Command.Input) == command.Python {
		r.reproducer = command.FindMLIRReproducer(r.log(ctx, r.Best()))
	}
	return result
}

// cut shrinks the input and the command of the best variant.
func (r *reduction) cut(ctx context.Context) {
	if r.searched && r.failure.Kind == failure.CompilerHang && !r.Oracle.Rate.Flaky() {
		return // it would again take what is only slow for a hang
	}
	r.searched, r.byText = true, false
	v, m := r.Best(), r.Case.Module
	if v.Text != r.Original().Text {
		m = r.CaseOf(v).Module
	}
	switch {
	case m != nil && r.reduceIR(ctx, asText(v, m), m):
	case command.LanguageOf(v.Command.Input) == command.C && r.moveToIR(ctx):
	case command.LanguageOf(v.Command.Input) == command.MLIR:
		r.moveToReproducer(ctx)
		r.cutMLIRPipeline(ctx)
		r.reduceText(ctx)
	default:
		r.reduceText(ctx)
	}
}

// parseError is for a tool that cannot read the IR at all, which shows no bug of the tool's.
func parseError(c *cases.Case, result *tool.Result) error {
	if command.LanguageOf(c.InputName()) != command.IR || result.Signal != 0 {
		return nil
	}
	diagnostic := regexp.MustCompile(regexp.QuoteMeta(path.Base(c.InputName())) + `:\d+:\d+: error: .*`).Find(result.Stderr)
	if diagnostic == nil {
		return nil
	}
	return fmt.Errorf("%s cannot read the input (%.200s); use the version of LLVM that wrote it", result.Program, diagnostic)
}

// llvm-symbolizer takes longer than most compilers do to crash, and a clang
// that writes a reproducer runs a second time.
var quickCrash = append([]string{"LLVM_DISABLE_SYMBOLIZATION=1", "CCC_OVERRIDE_OPTIONS=#+-fno-crash-diagnostics"}, triton.Env...)

// fail runs a variant and returns its failure, which is nil if it passes.
func (r *reduction) fail(ctx context.Context, v variant.Variant, limit time.Duration) (*crash.Failure, *tool.Result, error) {
	result, err := r.Runner.Run(ctx, tool.Request{Argv: v.Command.Words, Files: r.Files(v), Env: quickCrash, Timeout: limit, Output: 8 << 20})
	if err != nil {
		return nil, nil, err
	}
	f, err := FailureOf(result)
	return f, result, err
}

// FailureOf reads the end of a compiler. The error is for a run that failed in a
// way that says nothing about the input.
func FailureOf(result *tool.Result) (*crash.Failure, error) {
	log := string(result.Stderr)
	switch {
	case result.Exceeded == tool.Time:
		return crash.Stopped(log, "does not finish"), nil
	case result.Exceeded == tool.Memory:
		return crash.Stopped(log, "takes ever more memory"), nil
	case result.Exit == 0:
		return nil, nil
	}
	f, name := crash.Read(log, result.Exit), path.Base(result.Program)
	if misuse := crash.Misuse(log); misuse != "" && (f == nil || f.Kind == failure.CompilerError) {
		return nil, fmt.Errorf("%s cannot run this command here: %s", name, misuse)
	} else if f == nil {
		return nil, fmt.Errorf("%s ended with status %d, and printed neither a crash nor an error: %q", name, result.Exit, crash.Gist(log))
	}
	return f, nil
}

var errTooSlow = errors.New("the candidate ran into a cap")

func (r *reduction) observe(ctx context.Context, v variant.Variant) (search.Observation, error) {
	limit := r.patience
	if v.Final {
		limit = r.Timeout
	}
	f, _, err := r.fail(ctx, v, limit)
	switch {
	case err != nil || f == nil:
		return search.Observation{}, err
	case r.same(f):
		return search.Observation{Same: true}, nil
	case f.Kind == failure.CompilerHang:
		return search.Observation{}, errTooSlow
	case f.Kind == failure.CompilerCrash && !f.AfterErrors && !r.failure.Like(f) && !strings.HasPrefix(f.Message, "Broken module"):
		return search.Observation{Other: f.Signature()}, nil
	}
	return search.Observation{}, nil // most diagnostics only say that a cut was invalid
}

// setPatience bounds the time of a candidate. For a hang, that is the least in
// which the original gets to where it hangs; the result is confirmed in full.
func (r *reduction) setPatience(ctx context.Context) {
	if r.first.Exceeded != tool.Time {
		clock := tool.Clock{Limit: r.Timeout, Slowest: r.first.Wall}
		r.patience = clock.Allow()
		return
	}
	for r.patience = time.Second; r.patience < r.Timeout; r.patience *= 2 {
		if f, _, err := r.fail(ctx, r.Original(), r.patience); err != nil || r.same(f) {
			return
		}
	}
	r.patience = r.Timeout
}

// toleratesWandering checks whether the original ends in another place each time,
// as after a corruption of memory. If so, frames no longer count. It reports whether
// it has changed how candidates are judged, as it also does if the original passes.
func (r *reduction) toleratesWandering(ctx context.Context) bool {
	f, _, err := r.fail(ctx, r.Original(), r.patience)
	if err == nil && f == nil && !r.Oracle.Rate.Flaky() {
		r.Oracle.Rate.Runs++
		r.Forget()
		return r.Oracle.Measure(ctx) == nil
	}
	if err != nil || r.same(f) || !r.failure.Like(f) {
		return false
	}
	r.same = r.failure.Like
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
	result, err := r.Runner.Run(ctx, tool.Request{Argv: v.Command.Words, Files: r.Files(v), Env: quickCrash[1:], Timeout: r.Timeout})
	if err != nil {
		return
	}
	if f := crash.Read(string(result.Stderr), result.Exit); r.failure.Like(f) && len(f.Frames) > 0 {
		named := *r.failure
		named.Frames = f.Frames
		r.failure = &named
	}
}

// output runs a command for what it prints, and reports whether that worked.
func (r *reduction) output(ctx context.Context, v variant.Variant) (string, bool) {
	result, err := r.Runner.Run(ctx, tool.Request{Argv: v.Command.Words, Files: r.Files(v), Env: quickCrash, Timeout: r.Timeout, Output: 512 << 20})
	if err != nil || !result.OK() {
		return "", false
	}
	return string(result.Stdout), true
}

// log runs a command for what it says on stderr, however it ends.
func (r *reduction) log(ctx context.Context, v variant.Variant) string {
	result, err := r.Runner.Run(ctx, tool.Request{Argv: v.Command.Words, Files: r.Files(v), Env: quickCrash, Timeout: r.patience, Output: 8 << 20})
	if err != nil {
		return ""
	}
	return string(result.Stderr)
}

var versionSuffix = regexp.MustCompile(`-[\d.]+$`)

// toolOf returns a command's program without its folder and version: "llc".
func toolOf(c *command.Command) string {
	c = triton.Restore(c)
	return versionSuffix.ReplaceAllString(path.Base(c.Words[c.Tool()]), "")
}
