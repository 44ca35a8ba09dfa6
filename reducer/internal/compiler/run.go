package compiler

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"time"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/crash"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/triton"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/variant"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
)

const largestModule = 512 << 20

// llvm-symbolizer takes longer than most compilers do to crash, and a clang
// that writes a reproducer runs a second time.
var quickCrash = append([]string{"LLVM_DISABLE_SYMBOLIZATION=1", "CCC_OVERRIDE_OPTIONS=#+-fno-crash-diagnostics"}, triton.Env...)

// run runs a variant. The request needs only what is particular to it.
func (r *reduction) run(ctx context.Context, v variant.Variant, req tool.Request) (*tool.Result, error) {
	req.Files, req.Output = r.Files(v), cmp.Or(req.Output, 8<<20)
	if req.Env == nil {
		req.Env = quickCrash
	}
	return r.Runner.RunChain(ctx, v.Command, req)
}

// fail runs a variant and returns its failure, which is nil if it passes.
func (r *reduction) fail(ctx context.Context, v variant.Variant, limit time.Duration) (*crash.Failure, *tool.Result, error) {
	req := tool.Request{Timeout: limit}
	if limit < r.Timeout {
		req.CPU = r.cpu
	}
	result, err := r.run(ctx, v, req)
	if err != nil {
		return nil, nil, err
	}
	f, err := r.goal.read(result)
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
		return nil, fmt.Errorf("%s ended with status %d, and printed neither a crash nor an error: %q; for a test script, use --test or --on script", name, result.Exit, crash.Gist(log))
	}
	return f, nil
}

// output runs a command for what it prints, and reports whether that worked.
func (r *reduction) output(ctx context.Context, v variant.Variant) (string, bool) {
	result, err := r.run(ctx, v, tool.Request{Timeout: r.Timeout, Output: largestModule})
	if err != nil || !result.OK() {
		return "", false
	}
	return string(result.Stdout), true
}

// log runs a command for what it says on stderr, however it ends.
func (r *reduction) log(ctx context.Context, v variant.Variant) string {
	result, err := r.run(ctx, v, tool.Request{Timeout: r.patience})
	if err != nil {
		return ""
	}
	return string(result.Stderr)
}
