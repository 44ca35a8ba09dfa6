// Package suite runs a project's own tests under package record, and makes a check.Result
// of what the emulator finds: placed in the project, held against its baseline, and reduced.
package suite

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gpu-reduce/gpu-reduce/internal/check"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/keeper"
)

// Options say how to check a project.
type Options struct {
	// Dir receives check.json, and a folder for each failure.
	Dir string
	// Root is what paths are relative to. "" means the top of the git repository, or else the working folder.
	Root string
	// Baseline is the file of what is known, or "". UpdateBaseline writes it.
	Baseline       string
	UpdateBaseline bool
	// Budget is the time for all reductions. With 0, the cases stay as they were recorded.
	Budget time.Duration
	// Reducing, if set, is told before each reduction.
	Reducing func(number, total int, dir string)

	// The rest are as for a recording.
	Devices        int
	Arch           string
	Modules        []string
	Strict         bool
	Ignore         []string
	Progress       func(record.Progress)
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Run checks a project. If the command ran, there is a result even beside an error. When ctx ends, it has what was found until then.
func Run(ctx context.Context, argv []string, opts Options, reduce Reduce) (*check.Result, error) {
	started := time.Now()
	if _, err := check.Read(opts.Dir); err == nil { // so that it is not taken for this run's
		if err := os.Remove(filepath.Join(opts.Dir, check.FileName)); err != nil {
			return nil, err
		}
	}
	root, err := findRoot(opts.Root)
	if err != nil {
		return nil, err
	}
	baseline, err := readBaseline(ctx, opts)
	if err != nil {
		return nil, err
	}
	verdict, programError, errRecording := record.RunTests(ctx, argv, opts.forRecording(), keeper.Project{Root: root, KnownFindings: len(baseline.Entries)})
	if verdict == nil {
		return nil, errRecording
	}
	r := &check.Result{
		Version: check.Version, Command: argv, Launches: verdict.Launches, Capped: verdict.MoreFailures, Interrupted: ctx.Err() != nil,
		Findings: findingsOf(verdict, root), Unjudged: unjudgedOf(verdict), Baseline: opts.Baseline,
	}
	r.ExitStatus, err = statusOf(programError)
	if err != nil && !r.Interrupted {
		return nil, fmt.Errorf("cannot run %s: %w", argv[0], err)
	}
	var errBaseline error
	if opts.UpdateBaseline {
		errBaseline = updateBaseline(baseline, r)
	}
	baseline.Mark(r)
	addNotes(r, verdict)
	r.Conclude()
	if errRecording != nil {
		r.Notes = append(r.Notes, "The recording had an error: "+prose.Quote(errRecording.Error(), 400)+".")
		if r.Outcome == check.Pass {
			r.Outcome = check.Unknown
		}
	}
	// The findings are on disk before the reductions, which may not get to end.
	errSaving := save(r, opts.Dir, started)
	if errSaving == nil && opts.Budget > 0 {
		reduceAll(ctx, r.Findings, opts, reduce)
		errSaving = save(r, opts.Dir, started)
	}
	return r, errors.Join(errBaseline, errSaving)
}

func (o Options) forRecording() record.Options {
	return record.Options{
		Dir: o.Dir, Devices: o.Devices, Arch: o.Arch, Modules: o.Modules, Strict: o.Strict, Ignore: o.Ignore,
		Progress: o.Progress, Stdin: o.Stdin, Stdout: o.Stdout, Stderr: o.Stderr,
	}
}

// statusOf returns a command's exit status as a shell gives it, or the error if it never started.
func statusOf(programError error) (int, error) {
	exit, hasExited := errors.AsType[*exec.ExitError](programError)
	switch {
	case programError == nil, errors.Is(programError, exec.ErrWaitDelay):
		return 0, nil
	case !hasExited:
		return 0, programError
	}
	if status, isKnown := exit.Sys().(syscall.WaitStatus); isKnown && status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return exit.ExitCode(), nil
}

func save(r *check.Result, dir string, started time.Time) error {
	r.Seconds = time.Since(started).Round(time.Millisecond).Seconds()
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, check.FileName), r.JSON(), 0o666)
}
