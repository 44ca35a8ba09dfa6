package reducer

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/device"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/driver"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/repro"
)

// addReproducer writes a reduced launch in source form, if the emulator is what shows its failure.
func (r *Result) addReproducer(ctx context.Context, original *Case, opts Options) *Result {
	if r.Reduced == nil || r.Reduced.c.Launch == nil || r.Reduced.c.Command != nil || opts.Property != "" || len(opts.Command) > 0 {
		return r
	}
	if !opts.inEmulator() && !slices.Contains(r.Report.ConfirmedOn, report.Emulator) {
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
		r.Report.Reproducer.Outcome, r.Report.Reproducer.Reason = r.tryReproducer(ctx, file, opts)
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
func (r *Result) tryReproducer(ctx context.Context, file *repro.File, given Options) (outcome Outcome, reason string) {
	compiler, want := file.Build[0], r.Report.Failure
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
	if given.On == OnCUDA || given.On == OnHIP {
		r.Report.Notes = append(r.Report.Notes, runOnDevice(ctx, filepath.Join(dir, "repro"), file.Name, given))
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

// runOnDevice returns a note on how a reproducer ends on the GPU.
func runOnDevice(ctx context.Context, program, source string, opts Options) string {
	var run device.ProgramRun
	on, err := device.Open(ctx, driver.API(opts.On), device.Options{Runner: &tool.Runner{}, Timeout: cmp.Or(opts.Timeout, tool.DefaultTimeout)})
	if err == nil {
		defer func() { _ = on.Close() }()
		run, err = on.RunProgram(ctx, program)
	}
	if err != nil {
		return fmt.Sprintf("%s could not be run on the device: %s", prose.Code(source), prose.Quote(prose.Reason(err), 400))
	}
	subject := fmt.Sprintf("On %s, %s", prose.Code(on.Name()), prose.Code(source))
	switch {
	case run.Symptom == nil && run.Sanitizer == "":
		return subject + " shows nothing by itself: its memory has no guard pages, and no sanitizer was at hand."
	case run.Symptom == nil:
		return subject + " shows nothing, even under compute-sanitizer."
	case run.Sanitizer == "":
		return fmt.Sprintf("%s ends with %s.", subject, prose.Code(run.Symptom.Message))
	}
	return fmt.Sprintf("%s ends with %s, under %s.", subject, prose.Code(run.Symptom.Message), prose.Code("compute-sanitizer --tool "+run.Sanitizer))
}
