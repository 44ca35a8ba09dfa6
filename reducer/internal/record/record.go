// Package record runs a program and saves its kernel launches as cases.
//
// A library from package shim relays the program's calls to us. With a GPU we
// only watch (watched.go); without one we are the device (emulated.go). Either
// way the launch is in this process before it runs, so a fault cannot lose it.
package record

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases/caseio"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

// Options say what to record. With none of All, Kernel and Launch, that is the launch that fails.
type Options struct {
	// Dir receives the case or, with All, a folder for each launch.
	Dir string
	// NoGPU runs the launches in the emulator.
	NoGPU bool
	All   bool
	// Kernel leaves out the launches of other kernels.
	Kernel string
	// Launch chooses a launch by its number, from 1. With Kernel it defaults to 1.
	Launch int
	// Modules are files of device IR. They come before any that the program holds.
	Modules []string

	// The program's own streams. Stderr also gets our warnings.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// A Summary says how a recording went.
type Summary struct {
	Launches int
	// Cases are the folders that were written.
	Cases []string
	// Failure describes the first launch that failed, or is "".
	Failure string
	// Unknown says why the launches could not be followed to the end, or is "".
	Unknown string
	// ProgramError is nil if the program exited with status 0.
	ProgramError error
}

// Run runs a program to its end, or until ctx ends.
func Run(ctx context.Context, argv []string, opts Options) (*Summary, error) {
	path, err := exec.LookPath(argv[0])
	if err != nil {
		return nil, fmt.Errorf("cannot run %s (%w); give the path of an executable program, such as ./app", argv[0], errors.Unwrap(err))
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
	kind := shim.Watcher
	if opts.NoGPU {
		kind = shim.StandIn
	}
	library, err := shim.Load(ctx, kind, scratch)
	if err != nil {
		return nil, &cases.ToolError{File: "record", Message: err.Error()}
	}
	if err := clearOutput(opts.Dir); err != nil {
		return nil, err
	}
	socket := filepath.Join(scratch, "socket")
	server, err := Listen(ctx, socket, opts, func(string) []*ir.Module { return modules })
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, path, argv[1:]...)
	cmd.Args[0], cmd.Stdin, cmd.Stdout, cmd.Stderr = argv[0], opts.Stdin, opts.Stdout, opts.Stderr
	cmd.Env = append(os.Environ(), library.Environment(socket)...)
	// The offload runtime must neither pool small allocations nor quietly fall back on the host.
	cmd.Env = append(cmd.Env, "LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD=0", "OMP_TARGET_OFFLOAD=mandatory")
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, 2*time.Second
	programError := cmd.Run()
	summary, err := server.Close()
	summary.ProgramError = programError
	return summary, err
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
		modules = append(modules, m)
	}
	return modules, nil
}

// A Server answers the libraries of any number of processes.
type Server struct {
	listener net.Listener
	keeper   *keeper
	stop     context.CancelFunc
	serving  sync.WaitGroup
}

// Listen starts a server. Given returns the user's modules that may define a symbol.
func Listen(ctx context.Context, socket string, opts Options, given func(symbol string) []*ir.Module) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", socket)
	if err != nil {
		return nil, fmt.Errorf("%w; set TMPDIR to a folder with a short path", err)
	}
	s := &Server{listener: listener, keeper: &keeper{Options: opts}}
	ctx, s.stop = context.WithCancel(ctx)
	s.serving.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			s.serving.Go(func() {
				closeConn := func() { _ = conn.Close() }
				defer closeConn()
				defer context.AfterFunc(ctx, closeConn)()
				newProcess(shim.NewConn(conn), s.keeper, given).serve(ctx)
			})
		}
	})
	return s, nil
}

// Close ends the connections of processes that are still there, and sums up.
func (s *Server) Close() (*Summary, error) {
	_ = s.listener.Close()
	s.stop()
	s.serving.Wait()
	return s.keeper.finish()
}
