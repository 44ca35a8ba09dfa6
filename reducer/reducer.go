// Package reducer replays a failing GPU kernel launch, and shrinks it without
// losing its bug. It needs no GPU, and LLVM only to read bitcode.
//
//	c, err := reducer.Load(ctx, "case.zip")
//	...
//	result := reducer.Reduce(ctx, c, reducer.Options{})
//	err = result.Save("reduced", "")
package reducer

import (
	"context"
	"io"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases/caseio"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/task"
)

// A Case is a kernel launch, a compiler run or a host program, with the source files that explain it.
type Case struct{ c *cases.Case }

// Load reads a case: a folder with a launch.json, an LLVM recording or a command, or an
// archive of one. The error is an *InputError, a *ToolError or the context's.
// Of several launches it takes the first that fails in the emulator.
// With a command, as in Options.Command, path may be a bare file of IR or source.
func Load(ctx context.Context, path string, command ...string) (*Case, error) {
	return LoadKernel(ctx, path, "", command...)
}

// LoadKernel is Load, among the launches of one kernel. The name is its symbol or that in the source.
func LoadKernel(ctx context.Context, path, name string, command ...string) (*Case, error) {
	c, err := caseio.Choice{Kernel: name, Judge: kernel.Suspicion, Words: command}.Load(ctx, path)
	if err != nil {
		return nil, err
	}
	return &Case{c}, nil
}

// WithKernelFrom returns the same launch with its kernel as rebuilt: the one module
// in the folder that defines it takes the place of the case's own. The errors are those of Load.
func (c *Case) WithKernelFrom(ctx context.Context, dir string) (*Case, error) {
	rebuilt, err := caseio.WithKernelFrom(ctx, c.c, dir)
	if err != nil {
		return nil, err
	}
	return &Case{rebuilt}, nil
}

// Pack writes the case at path as a zip. That holds the launch's memory and its source.
func Pack(ctx context.Context, path string, w io.Writer) error {
	return caseio.Choice{Judge: kernel.Suspicion}.Pack(ctx, path, w)
}

// Print reads a file of IR or bitcode and writes it in the dialect that it was in.
func Print(ctx context.Context, path string, w io.Writer) error {
	m, err := caseio.ReadModule(ctx, path)
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, m.String())
	return err
}

// CheckOutput tells, before the work is done, whether Save would refuse a folder
// for the reduction of the case at input.
func CheckOutput(dir, input string) error { return caseio.CheckOutput(dir, input) }

type (
	// An InputError is a fault in a case. Its message names the file, the line
	// or field, and the cure.
	InputError = cases.InputError
	// A ToolError says that this machine lacks a program that a case needs.
	ToolError = cases.ToolError

	// A Report is the content of report.json, which docs/reports.md describes.
	Report = report.Report
	// An Outcome says whether a case fails.
	Outcome = report.Outcome
	// A Failure says what went wrong, in terms of the case that was given.
	Failure = report.Failure
	// A Site is one thread at one place in the source.
	Site = report.Site
	// A Size measures a case.
	Size = report.Size
	// A Hint is a remark about a line of the source.
	Hint = report.Hint
	// Progress is the state of a replay or a reduction.
	Progress = task.Progress
)

// The outcomes. Unknown means that the case could not be judged; it is never a pass.
const (
	Pass    = report.Pass
	Fail    = report.Fail
	Unknown = report.Unknown
)
