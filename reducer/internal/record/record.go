// Package record runs a program and saves its kernel launches as cases.
//
// A library from package shim relays the program's calls to us. With a GPU,
// package watch only looks on; without one, package cudart is the device. Either
// way the launch is in this process before it runs, so a fault cannot lose it.
// Package triton does both for Python, by a hook in the place of the library.
package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases/caseio"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/cudart"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/keeper"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/resident"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/triton"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/watch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/source"
)

// Options say what to record. With none of All, Kernel and Launch, that is the launch that fails.
type Options struct {
	// Dir receives the case or, with All, a folder for each launch.
	Dir string
	// NoGPU runs the launches in the emulator.
	NoGPU bool
	// Devices is how many the emulator has; 0 means 1.
	Devices int
	// Arch is what Triton compiles for under NoGPU; "" means sm_90.
	Arch string
	All  bool
	// Kernel leaves out the launches of other kernels.
	Kernel string
	// Launch chooses a launch by its number, from 1. With Kernel it defaults to 1.
	Launch int
	// Modules are files of device IR. They come before any that the program holds.
	Modules []string
	// Strict makes a failure of every suspect. It needs NoGPU, as do the next two.
	Strict bool
	// KeepGoing goes on past a failure, and saves each distinct one in a folder of its own.
	KeepGoing bool
	// Ignore has findings to pass over, each as KIND[@FILE[:LINE]], or as @PATH for a file of those.
	Ignore []string

	// Progress, if set, is called now and then under NoGPU, perhaps from several goroutines.
	Progress func(Progress)

	// The program's own streams. Stderr also gets our warnings.
	Stdin          io.Reader
	Stdout, Stderr io.Writer

	project keeper.Project
}

// Progress says how far a launch has come.
type Progress = keeper.Progress

// A Summary says how a recording went.
type Summary struct {
	Launches int
	// Cases are the folders that were written.
	Cases []string
	// Failure describes the first failure, or is "".
	Failure string
	// Others describes the failures after the first, and Suspects the suspects.
	Others, Suspects []string
	// Unknown says why the launches could not be followed to the end, or is "".
	Unknown string
	// ProgramError is nil if the program exited with status 0.
	ProgramError error
	// Report is the result in the form of report.json. It passes only if the
	// program exited with status 0, and every launch was seen to pass.
	Report *report.Report

	verdict keeper.Verdict
}

// RunTests runs a project's tests in the emulator, and goes on past findings. Only an error
// of our own, such as a case that cannot be written, comes with a verdict.
func RunTests(ctx context.Context, argv []string, opts Options, project keeper.Project) (v *keeper.Verdict, programError, err error) {
	opts.NoGPU, opts.KeepGoing, opts.project = true, true, project
	summary, err := runOnce(ctx, argv, opts, 0)
	if summary == nil {
		return nil, nil, err
	}
	return &summary.verdict, summary.ProgramError, err
}

// Run runs a program to its end, or until ctx ends. If a launch fails on a GPU that
// was too dear to save in advance, it runs the program once more to save that one.
func Run(ctx context.Context, argv []string, opts Options) (*Summary, error) {
	first, err := runOnce(ctx, argv, opts, 0)
	unsaved, isUnsaved := errors.AsType[*keeper.UnsavedError](err)
	if !isUnsaved || ctx.Err() != nil {
		return first, err
	}
	if opts.Stderr != nil {
		_, _ = fmt.Fprintf(opts.Stderr, "gpu-reduce: %s; running the program again to save that launch\n", first.Failure)
	}
	if input, canSeek := opts.Stdin.(io.Seeker); canSeek {
		_, _ = input.Seek(0, io.SeekStart) // which a pipe or a terminal refuses
	}
	second, errAgain := runOnce(ctx, argv, opts, unsaved.Launch)
	if errAgain == nil && second.Failure == "" {
		return first, err
	}
	return second, errAgain
}

func runOnce(ctx context.Context, argv []string, opts Options, from int) (*Summary, error) {
	path, err := exec.LookPath(argv[0])
	if err != nil {
		return nil, fmt.Errorf("cannot run %s (%w); give the path of an executable program, such as ./app", argv[0], errors.Unwrap(err))
	}
	if _, err := readRules(ctx, opts.Ignore); err != nil { // before an earlier recording is removed
		return nil, err
	}
	opts.Arch = cmp.Or(opts.Arch, triton.DefaultArch)
	if err := triton.CheckArch(opts.Arch); err != nil {
		return nil, &cases.InputError{File: "--arch", Message: err.Error()}
	}
	modules, err := readModules(ctx, opts.Modules)
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "gpu-reduce-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	library, err := shim.Load(ctx, opts.library(), scratch)
	if err != nil {
		return nil, &cases.ToolError{File: "record", Message: err.Error()}
	}
	if err := keeper.ClearOutput(opts.Dir); err != nil {
		return nil, err
	}
	socket := filepath.Join(scratch, "socket")
	server, err := Listen(ctx, socket, opts, func(string) []*ir.Module { return modules })
	if err != nil {
		return nil, err
	}
	server.keeper.From = from
	python, err := triton.Listen(ctx, filepath.Join(scratch, "python"), server.keeper)
	if err != nil {
		server.server.Close()
		return nil, err
	}
	server.python = python
	cmd := exec.CommandContext(ctx, path, argv[1:]...)
	cmd.Args[0], cmd.Stdin, cmd.Stdout, cmd.Stderr = argv[0], opts.Stdin, opts.Stdout, opts.Stderr
	cmd.Env = slices.Concat(os.Environ(), library.Environment(socket), python.Environment(opts.Arch))
	// The offload runtime must neither pool small allocations nor quietly fall back on the host.
	cmd.Env = append(cmd.Env, "LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD=0", "OMP_TARGET_OFFLOAD=mandatory")
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, 2*time.Second
	return server.end(cmd.Run())
}

func (o Options) library() *shim.Kind {
	if o.NoGPU {
		return cudart.Library()
	}
	return watch.Library()
}

func readModules(ctx context.Context, paths []string) ([]*ir.Module, error) {
	var modules []*ir.Module
	for _, path := range paths {
		m, err := caseio.ReadModule(ctx, path)
		if err != nil {
			return nil, err
		}
		if err := m.Check(); err != nil {
			return nil, &cases.InputError{File: path, Message: err.Error()}
		}
		source.NameFromDisk(m)
		modules = append(modules, m)
	}
	return modules, nil
}

// A Server answers the libraries of any number of processes.
type Server struct {
	server  *shim.Server
	python  *triton.Server // or nil
	keeper  *keeper.Keeper
	started time.Time
}

// Listen starts a server.
func Listen(ctx context.Context, socket string, opts Options, given resident.Given) (*Server, error) {
	choice := keeper.Choice{Dir: opts.Dir, All: opts.All, Kernel: opts.Kernel, Launch: opts.Launch, OnGPU: !opts.NoGPU, Project: opts.project}
	ignore, err := readRules(ctx, opts.Ignore)
	if err != nil {
		return nil, err
	}
	choice.Strict, choice.KeepGoing, choice.Ignore = opts.Strict, opts.KeepGoing, ignore
	k := &keeper.Keeper{Choice: choice, Warnings: opts.Stderr, Progress: opts.Progress}
	s := &Server{keeper: k, started: time.Now()}
	usesTriton := func(pid int) bool { return s.python != nil && s.python.Records(pid) }
	start := watch.Watcher{Keeper: k, Given: given, Leaves: usesTriton}.Start
	if opts.NoGPU {
		start = cudart.Machine{Keeper: k, Given: given, Devices: int32(max(opts.Devices, 1))}.Start
	}
	s.server, err = shim.Listen(ctx, socket, opts.library(), start)
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Close ends the connections of processes that are still there, and sums up.
func (s *Server) Close() (*Summary, error) { return s.end(nil) }

func (s *Server) end(programError error) (*Summary, error) {
	if programError != nil && !s.keeper.IsOfTests() { // among many tests, a suspect may be any one's
		s.keeper.BlameSuspect() // which runs launches, as it cannot once the server is closed
	}
	s.server.Close()
	if s.python != nil {
		s.python.Close()
	}
	v, err := s.keeper.Finish()
	summary := &Summary{Launches: v.Launches, Cases: v.Cases, Failure: v.Failure, Unknown: v.Unknown, ProgramError: programError, verdict: v}
	summary.Report = summary.report(v, err, !s.keeper.OnGPU)
	for _, f := range v.Failures[min(1, len(v.Failures)):] {
		summary.Others, summary.Report.Others = append(summary.Others, f.String()), append(summary.Report.Others, report.FailureOf(f.Failure))
	}
	for _, f := range v.Suspects {
		summary.Suspects, summary.Report.Suspects = append(summary.Suspects, f.String()), append(summary.Report.Suspects, report.FailureOf(f.Failure))
	}
	summary.Report.Seconds = time.Since(s.started).Seconds()
	return summary, err
}
