// Package tool runs one outside program: under a time and a memory cap, in a
// process group and a temporary folder of its own, and with bounded output.
package tool

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
)

// The caps of a Request that sets none.
const (
	DefaultTimeout = time.Minute
	DefaultMemory  = 8 << 30
	DefaultOutput  = 64 << 20
)

// A Runner runs programs, from any number of goroutines. Its zero value is ready.
type Runner struct {
	// Resolve sees every argv before it is run, and returns the one to run. If nil, Lookup does.
	Resolve func(argv []string) ([]string, error)

	runs atomic.Int64
}

// Runs returns how many programs have been started.
func (r *Runner) Runs() int { return int(r.runs.Load()) }

// A Request describes one run.
type Request struct {
	// Argv may start with "timeout N" and "prlimit --as=N". These become caps,
	// and Resolve does not see them.
	Argv []string
	// Stdin, if not nil, is its input.
	Stdin []byte
	// Files are written to the working folder first, by relative names.
	Files map[string][]byte
	// Dir, if set, is the working folder instead of a new one with Files.
	Dir string
	// Env is added to this process's environment. It must not come from a case,
	// since Resolve does not see it.
	Env []string
	// Collect names the files to read back, if the program leaves them. A name may be a pattern.
	Collect []string

	Timeout time.Duration // the shorter holds if Argv has one too
	// CPU, if not 0, is the processor time after which a run is killed with no dump. Unlike
	// Timeout it can be short, as it does not depend on the machine's load. Linux only.
	CPU    time.Duration
	Memory uint64 // resident bytes of all its processes; Linux only
	Output int    // bytes kept of stdout, of stderr and of a collected file
}

// A Result is how a program ended.
type Result struct {
	Program string         // as it was resolved
	Step    int            // which run of a chain this is the end of
	Exit    int            // as a shell would give it: 128 + Signal after a signal
	Signal  syscall.Signal // or 0
	// Exceeded is the cap at which it was stopped. It gets SIGABRT a moment
	// before SIGKILL, on which LLVM's tools print where they were.
	Exceeded Cap
	// Output over the cap loses its middle, and sets Truncated.
	Stdout, Stderr []byte
	Truncated      bool
	Files          map[string][]byte
	Wall, CPU      time.Duration
}

// A Cap is a limit that a run can exceed.
type Cap uint8

// The values of Cap.
const (
	None Cap = iota
	Time
	Memory
)

// OK reports whether the program succeeded, and all of its output is here.
func (r *Result) OK() bool { return r.Exit == 0 && r.Exceeded == None && !r.Truncated }

// Run runs a program to its end. The error is the context's, Resolve's, or says
// why the program could not be started; it never describes how one ended.
func (r *Runner) Run(ctx context.Context, req Request) (*Result, error) {
	return r.RunChain(ctx, &command.Command{Words: req.Argv}, req)
}

// RunChain is Run for a command in the place of Argv. The runs of a chain follow
// each other in one folder, each under the caps, until one does not succeed.
func (r *Runner) RunChain(ctx context.Context, chain *command.Command, req Request) (result *Result, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	dir, err := newFolder(req.Files)
	if err != nil {
		return nil, fmt.Errorf("cannot prepare a folder for a run: %w", err)
	}
	defer dir.remove()
	var wall, cpu time.Duration
	steps := chain.Steps()
	for i, step := range steps {
		one := req
		one.Argv = step.Words
		if step.Piped && result != nil {
			one.Stdin = result.Stdout
		}
		if i+1 < len(steps) {
			one.Output = max(req.Output, handedOn)
		}
		result, err = r.runIn(ctx, dir, one)
		if err != nil {
			return nil, &StepError{i, err}
		}
		wall, cpu = wall+result.Wall, cpu+result.CPU
		result.Step, result.Wall, result.CPU = i, wall, cpu
		if result.Exit != 0 || result.Exceeded != None {
			break
		}
		if step.Stdout != "" {
			if err := dir.write(map[string][]byte{step.Stdout: result.Stdout}); err != nil {
				return nil, err
			}
		}
	}
	result.Files = dir.collect(req.Collect, cmp.Or(req.Output, DefaultOutput))
	return result, nil
}

// handedOn bounds what one run of a chain prints for the next.
const handedOn = 1 << 30

// A StepError says which run of a chain could not be started.
type StepError struct {
	Step int
	Err  error
}

func (e *StepError) Error() string { return e.Err.Error() }
func (e *StepError) Unwrap() error { return e.Err }

func (r *Runner) runIn(ctx context.Context, dir folder, req Request) (*Result, error) {
	wrappers := command.Unwrap(req.Argv)
	argv, err := r.resolve(req.Argv[wrappers.Tool:], wrappers.Env)
	if err != nil {
		return nil, err
	}
	limit := cmp.Or(req.Output, DefaultOutput)
	stdout, stderr := &boundedBuffer{limit: limit}, &boundedBuffer{limit: limit}
	cmd := exec.CommandContext(context.WithoutCancel(ctx), argv[0], argv[1:]...) // supervise ends the whole group
	cmd.Dir, cmd.Stdout, cmd.Stderr = cmp.Or(req.Dir, dir.work()), stdout, stderr
	if req.Stdin != nil {
		cmd.Stdin = bytes.NewReader(req.Stdin)
	}
	cmd.Env = slices.Concat(cmd.Environ(), []string{"TMPDIR=" + dir.temp()}, req.Env)
	cmd.WaitDelay = time.Second // for a child that outlives it and holds the pipes

	timeout := cmp.Or(req.Timeout, wrappers.Timeout, DefaultTimeout)
	caps := caps{min(timeout, cmp.Or(wrappers.Timeout, timeout)), req.CPU, cmp.Or(req.Memory, DefaultMemory), wrappers.AddressSpace}
	start := time.Now()
	exceeded, err := supervise(ctx, cmd, caps)
	if err != nil {
		return nil, fmt.Errorf("cannot run %s: %w", argv[0], err)
	}
	r.runs.Add(1)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	result := &Result{
		Program: argv[command.Unwrap(argv).Tool], Exit: cmd.ProcessState.ExitCode(), Exceeded: exceeded, Wall: time.Since(start),
		Stdout: stdout.bytes(), Stderr: stderr.bytes(), Truncated: stdout.dropped || stderr.dropped,
		CPU: cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(),
	}
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		result.Signal, result.Exit = status.Signal(), 128+int(status.Signal())
	}
	return result, nil
}

func (r *Runner) resolve(argv, env []string) ([]string, error) {
	if len(argv) == 0 {
		return nil, errors.New("the command is empty")
	}
	argv = slices.Clone(argv)
	if len(env) > 0 {
		argv = slices.Concat([]string{"env"}, env, argv)
	}
	resolve := r.Resolve
	if resolve == nil {
		resolve = Lookup
	}
	resolved, err := resolve(argv)
	if err == nil && len(resolved) == 0 {
		err = fmt.Errorf("%s was resolved to no program", argv[0])
	}
	return resolved, err
}

// A boundedBuffer keeps the start and the end of what is written to it.
type boundedBuffer struct {
	limit      int
	head, tail []byte
	dropped    bool
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	half := b.limit / 2
	n := min(len(p), b.limit-half-len(b.head))
	b.head, b.tail = append(b.head, p[:n]...), append(b.tail, p[n:]...)
	b.dropped = b.dropped || len(b.tail) > half
	if len(b.tail) > 2*half {
		b.tail = bytes.Clone(b.tail[len(b.tail)-half:])
	}
	return len(p), nil
}

func (b *boundedBuffer) bytes() []byte {
	return append(b.head, b.tail[max(len(b.tail)-b.limit/2, 0):]...)
}

// A MissingError says that a program is not installed.
type MissingError struct{ Name string }

func (e *MissingError) Error() string {
	return fmt.Sprintf("%s is not installed; install it and put it on PATH, or give its full path in the command", e.Name)
}

// Lookup is the default for Runner.Resolve. It finds programs as a shell does.
func Lookup(argv []string) ([]string, error) {
	argv = slices.Clone(argv)
	for _, i := range slices.Compact([]int{0, command.Unwrap(argv).Tool}) {
		path, err := exec.LookPath(argv[i])
		if err == nil {
			path, err = filepath.Abs(path) // it will run in another folder
		}
		if err != nil {
			return nil, &MissingError{argv[i]}
		}
		argv[i] = path
	}
	return argv, nil
}
