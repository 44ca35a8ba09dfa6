package runners

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/gpu-reduce/gpu-reduce/runners/internal/child"
	"github.com/gpu-reduce/gpu-reduce/runners/internal/process"
	"github.com/gpu-reduce/gpu-reduce/runners/internal/sandbox"
	"github.com/gpu-reduce/gpu-reduce/runners/internal/toolchain"
	"github.com/gpu-reduce/gpu-reduce/runners/internal/worker"
)

// Machine is what an operator lets jobs use. Its fields are flags of
// "gpu-reduce runner", by which errors name them. The zero value is the default.
type Machine struct {
	// Toolchains are bin folders by name. With none, those in /usr/lib/llvm-N/bin are taken.
	Toolchains map[string]string
	// CommitToolchain is a program that is given OWNER/NAME and a commit's hash,
	// and prints the bin folder of a toolchain built from it. It is not sandboxed.
	CommitToolchain string
	// CommitKernels is called in the same way, and prints a folder with the IR of that commit's kernels.
	CommitKernels string
	AllowTools    []string // programs of the toolchains to allow besides LLVM's compilers
	AllowPrograms bool     // host programs and loader scripts
	NoSandbox     bool
	GPU           string   // such as nvidia0 or renderD128, or "only"
	Expose        []string // more folders that jobs may read

	// The caps on one job.
	Memory, Disk     uint64 // bytes
	Processes, Cores int
}

// The caps of a Machine that sets none.
const (
	defaultMemory    = 8 << 30
	defaultDisk      = 4 << 30
	defaultProcesses = 1024
	defaultCores     = 8
)

func (m *Machine) executor(ctx context.Context) (e worker.Executor, err error) {
	if err := process.Supported(); err != nil {
		return e, err
	}
	// A commit's build runs as our user, and our environment holds Redis's password.
	if err := process.Hide(); err != nil {
		return e, fmt.Errorf("hiding the runner's environment: %w", err)
	}
	if m.Processes < 0 || m.Cores < 0 {
		return e, errors.New("--processes and --cores cannot be negative")
	}
	e.Grace, e.Cores = worker.DefaultGrace, cmp.Or(m.Cores, min(runtime.GOMAXPROCS(0), defaultCores))
	e.Policy = toolchain.Policy{Tools: m.AllowTools, Programs: m.AllowPrograms}
	e.Sandbox.Limits = sandbox.Limits{Memory: cmp.Or(m.Memory, defaultMemory), Disk: cmp.Or(m.Disk, defaultDisk), Tasks: cmp.Or(m.Processes, defaultProcesses)}
	if e.Executable, err = os.Executable(); err != nil {
		return e, err
	}
	if e.Policy.Toolchains, err = toolchain.New(m.Toolchains); err != nil {
		return e, err
	}
	if m.CommitToolchain != "" {
		if e.CommitProgram, err = exec.LookPath(m.CommitToolchain); err != nil {
			return e, fmt.Errorf("--commit-toolchain must name a program: %w", err)
		}
	}
	if m.CommitKernels != "" {
		if e.KernelsProgram, err = exec.LookPath(m.CommitKernels); err != nil {
			return e, fmt.Errorf("--commit-kernels must name a program: %w", err)
		}
	}
	if e.Sandbox.Devices, err = sandbox.GPUDevices("/dev", m.GPU); err != nil {
		return e, err
	}
	for _, folder := range m.Expose {
		if _, err := os.Stat(folder); err != nil || !filepath.IsAbs(folder) {
			return e, fmt.Errorf("--expose %s must be the absolute path of a folder that exists", folder)
		}
		e.Sandbox.ReadOnly = append(e.Sandbox.ReadOnly, filepath.Clean(folder))
	}
	if m.AllowPrograms {
		m.offerBuildTools(&e)
	}
	if m.NoSandbox {
		slog.Warn("--no-sandbox: a case that subverts a compiler can do all that this user can")
	} else if e.Sandbox.Bubblewrap, err = sandbox.Find(ctx); err != nil {
		slog.Warn("no sandbox, so jobs that start outside programs will be refused", "reason", err)
		e.Policy.Unsandboxed = true
	}
	return e, nil
}

// offerBuildTools lets pasted programs find the programs of exposed folders, and the machine's CUDA toolkit.
func (m *Machine) offerBuildTools(e *worker.Executor) {
	for _, folder := range m.Expose {
		e.Path = append(e.Path, filepath.Join(folder, "bin"))
	}
	if cuda, found := toolchain.FindCUDA(); found {
		e.Path = append([]string{cuda.Bin}, e.Path...)
		e.Sandbox.ReadOnly = append(e.Sandbox.ReadOnly, cuda.Folders()...)
	}
}

// Do does one job on this machine, without Redis, as a runner would. A Reduced
// job also gives its archive, and the Needs of any other name what the machine
// lacked for it, if that is known. When ctx ends, the result is the best so far.
// The current executable must be the gpu-reduce command.
func (m *Machine) Do(ctx context.Context, job Job) (status Status, archive []byte, err error) {
	if err := job.Check(); err != nil {
		return Status{}, nil, &RefusedError{Reason: err.Error()}
	}
	executor, err := m.executor(ctx)
	if err != nil {
		return Status{}, nil, err
	}
	result := executor.Do(context.WithoutCancel(ctx), worker.Attempt{Job: job, Stop: ctx.Done(), Log: slog.With("job", job.ID)})
	if result.Needs != "" {
		result.Status.Needs = []string{result.Needs}
	}
	return result.Status, result.Archive, nil
}

// Describe returns what this machine offers, as a runner with those labels would announce it.
func (m *Machine) Describe(ctx context.Context, labels []string) (Runner, error) {
	executor, err := m.executor(ctx)
	if err != nil {
		return Runner{}, err
	}
	return describe(labels, &executor), nil
}

// Child is the body of the hidden command "gpu-reduce job", which a runner starts in the sandbox.
func Child(ctx context.Context, stdin io.Reader, stdout io.Writer) error {
	return child.Main(ctx, stdin, stdout)
}

// FindSandbox returns the path of a bubblewrap that works here, or says why there is none.
func FindSandbox(ctx context.Context) (string, error) {
	if err := process.Supported(); err != nil {
		return "", err
	}
	return sandbox.Find(ctx)
}
