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
	"time"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases/caseio"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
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
func LoadKernel(ctx context.Context, path, kernel string, command ...string) (*Case, error) {
	c, err := caseio.Choice{Kernel: kernel, Judge: suspicion, Words: command}.Load(ctx, path)
	if err != nil {
		return nil, err
	}
	return &Case{c}, nil
}

// Pack writes the case at path as a zip. That holds the launch's memory and its source.
func Pack(ctx context.Context, path string, w io.Writer) error {
	return caseio.Choice{Judge: suspicion}.Pack(ctx, path, w)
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
)

// The outcomes. Unknown means that the case could not be judged; it is never a pass.
const (
	Pass    = report.Pass
	Fail    = report.Fail
	Unknown = report.Unknown
)

// Keep says how much of a bug a reduction keeps.
type Keep string

// The values of Keep.
const (
	// KeepCause, the default, keeps how the failure derives from ids, arguments and input.
	KeepCause Keep = "cause"
	// KeepSite keeps only the failure, and gives the smallest case.
	KeepSite Keep = "site"
)

// Options adjust a replay or a reduction. The zero value is the default.
type Options struct {
	Keep Keep
	// Limits decide whether a kernel can be launched.
	Limits Limits
	// On is where a launch runs; empty means the emulator, or the script if there is a Command.
	On Backend
	// Command is the loader script of a launch, which fails by its exit status.
	// For a compiler run, it takes the place of the case's command.
	Command []string
	// Timeout bounds one outside run; 0 means a minute. A longer one counts as a hang.
	Timeout time.Duration
	// A floating-point result may differ from the expected one by
	// AbsoluteTolerance + RelativeTolerance * |expected|.
	AbsoluteTolerance, RelativeTolerance float64
	// Property, if set, is what to keep instead of a failure: "output=REGEX",
	// "limit=NAME", "uncoalesced[=FILE:LINE]" or "bank-conflict[=FILE:LINE]".
	Property string
	// Jobs is how many cores to use; 0 means all. It never changes the result.
	Jobs int
	// Progress, if set, is called now and then, from one goroutine at a time.
	Progress func(Progress)
	// Checkpoint, if set, is called after each step of the search. During that call,
	// save confirms the best case so far and returns it as a zip, for [Resume].
	Checkpoint func(save func() ([]byte, error))

	// Resolve sees the argv of every outside program that a case makes us run,
	// and returns the argv to run or the reason not to. It is called concurrently.
	// Variables that a command sets come as "env NAME=VALUE PROGRAM ...", a host
	// program as "sh -c SCRIPT"; "timeout N" and "prlimit --as=N" are already
	// taken off. The default looks on PATH and then in /usr/lib/llvm-N/bin.
	Resolve func(argv []string) ([]string, error)
	// AllowPrograms lets host programs, the only commands that are given to a
	// shell, run although GPU_REDUCE_UNTRUSTED=1 is in the environment.
	AllowPrograms bool
}

// Progress is the state of a replay or a reduction.
type Progress struct {
	Step string
	// Blocks of TotalBlocks have been replayed.
	Blocks, TotalBlocks uint64
	// Once the replay is over: the size of the best case, and the runs that it took.
	Instructions int
	Threads      uint64
	Runs         int
}
