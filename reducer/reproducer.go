package reducer

import (
	"cmp"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/repro"
)

// addReproducer writes a reduced launch in source form, if the emulator is what shows its failure.
func (r *Result) addReproducer(ctx context.Context, original *Case, opts Options) *Result {
	if r.Reduced == nil || r.Reduced.c.Launch == nil || r.Reduced.c.Command != nil || opts.Property != "" || !opts.inEmulator() || len(opts.Command) > 0 {
		return r
	}
	if gpu.IsTriton(original.c.Launch.Func()) {
		return r.addPythonReproducer(ctx, original, opts)
	}
	// The end of the budget is no reason to go without, nor to wait long.
	bounded, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	file, err := repro.Write(bounded, r.Reduced.c.Launch, failure.Kind(r.Report.Failure.Kind), r.Report.Failure.Title)
	if err != nil {
		r.Report.Reproducer = &report.Reproducer{Reason: prose.Reason(err)}
		return r
	}
	r.Report.Reproducer, r.task.Page.ReproducerText = &report.Reproducer{File: file.Name, Outcome: Unknown, Reason: "it was not built"}, file.Text
	if opts.BuildReproducer {
		r.Report.Reproducer.Outcome, r.Report.Reproducer.Reason = tryReproducer(ctx, file, r.Report.Failure)
	}
	return r
}

// addPythonReproducer never runs the script, whose code is the case's own.
func (r *Result) addPythonReproducer(ctx context.Context, original *Case, opts Options) *Result {
	bounded, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second) // the original runs again
	defer cancel()
	file, err := repro.WritePython(bounded, original.c.Launch, opts.forLaunches().Tolerance, r.Report.Failure.Title)
	if err != nil {
		r.Report.Reproducer = &report.Reproducer{Reason: prose.Reason(err)}
		return r
	}
	r.Report.Reproducer = &report.Reproducer{File: file.Name, Outcome: Unknown, Reason: "it was not run, but on its inputs the recorded kernel fails in the same way"}
	r.task.Page.ReproducerText, r.reproducerInputs = file.Text, file.Inputs
	return r
}

// tryReproducer builds a reproducer and records it. Its outcome is Fail if it fails as it should.
func tryReproducer(ctx context.Context, file *repro.File, want *Failure) (outcome Outcome, reason string) {
	compiler := file.Build[0]
	if _, err := exec.LookPath(compiler); err != nil {
		return Unknown, "it was not built, as " + compiler + " is not on the PATH"
	}
	dir, err := os.MkdirTemp("", "gpu-reduce-")
	if err == nil {
		defer func() { _ = os.RemoveAll(dir) }()
		err = os.WriteFile(filepath.Join(dir, file.Name), []byte(file.Text), 0o666)
	}
	if err != nil {
		return Unknown, prose.Reason(err)
	}
	build := exec.CommandContext(ctx, compiler, slices.Concat(file.Build[1:], file.ForRecording)...)
	build.Dir, build.Env = dir, append(os.Environ(), "HIP_PLATFORM=amd") // or hipcc would call any nvcc that it finds
	if output, err := build.CombinedOutput(); err != nil {
		return Unknown, compiler + " did not build it: " + prose.Quote(cmp.Or(strings.Join(strings.Fields(string(output)), " "), err.Error()), 300)
	}
	opts := record.Options{NoGPU: true, Dir: filepath.Join(dir, "case"), Strict: want.Doubt != "", Stdout: io.Discard, Stderr: io.Discard}
	summary, err := record.Run(ctx, []string{filepath.Join(dir, "repro")}, opts)
	if err != nil {
		return Unknown, prose.Reason(err)
	}
	switch got := summary.Report.Failure; {
	case summary.Report.Outcome == Unknown:
		return Unknown, summary.Report.Reason
	case got == nil:
		return Pass, "built by " + compiler + ", it does not fail"
	case got.Kind == want.Kind && got.Access == want.Access, want.Kind == string(failure.WrongResult) && got.Kind == string(failure.CommandFailed):
		return Fail, ""
	default:
		return Pass, "built by " + compiler + ", it has another failure: " + got.Kind
	}
}
