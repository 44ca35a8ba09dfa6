package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/gpu-reduce/gpu-reduce/runners"
)

// machineFlags say what jobs may use of the machine that does them.
type machineFlags struct {
	Toolchain       map[string]string `env:"GPU_REDUCE_TOOLCHAIN" mapsep:"," placeholder:"NAME=DIR" help:"A toolchain's bin folder; may be repeated (default: each /usr/lib/llvm-N/bin)."`
	CommitToolchain string            `env:"GPU_REDUCE_COMMIT_TOOLCHAIN" placeholder:"PROGRAM" help:"Is given OWNER/NAME and a commit, and prints the bin folder of a toolchain built from it."`
	CommitKernels   string            `env:"GPU_REDUCE_COMMIT_KERNELS" placeholder:"PROGRAM" help:"Is given the same, and prints a folder with the IR of that commit's kernels."`
	AllowTool       []string          `env:"GPU_REDUCE_ALLOW_TOOL" placeholder:"NAME" help:"A program of the toolchains that commands may run, besides LLVM's compilers."`
	AllowPrograms   bool              `env:"GPU_REDUCE_ALLOW_PROGRAMS" help:"Build and run the programs and loader scripts of issues, in the sandbox."`
	NoSandbox       bool              `env:"GPU_REDUCE_NO_SANDBOX" help:"Run outside programs without bubblewrap."`
	GPU             string            `env:"GPU_REDUCE_GPU" name:"gpu" placeholder:"NAME" help:"The GPU that jobs may use: nvidia0, renderD128, or only (default: none)."`
	Expose          []string          `env:"GPU_REDUCE_EXPOSE" placeholder:"DIR" help:"Another folder that jobs may read, such as /opt/rocm. Programs find what is in its bin."`
	Memory          byteSize          `env:"GPU_REDUCE_MEMORY" placeholder:"SIZE" help:"Memory for a job (default: 8GiB)."`
	Disk            byteSize          `env:"GPU_REDUCE_DISK" placeholder:"SIZE" help:"Scratch space for a job, which is in memory too (default: 4GiB)."`
	Processes       int               `env:"GPU_REDUCE_PROCESSES" placeholder:"N" help:"Processes and threads for a job (default: 1024)."`
	Cores           int               `env:"GPU_REDUCE_CORES" placeholder:"N" help:"Cores for a job (default: all, up to 8)."`
}

func (f *machineFlags) machine() runners.Machine {
	return runners.Machine{
		Toolchains: f.Toolchain, CommitToolchain: f.CommitToolchain, AllowTools: f.AllowTool, AllowPrograms: f.AllowPrograms,
		CommitKernels: f.CommitKernels, NoSandbox: f.NoSandbox, GPU: f.GPU, Expose: f.Expose,
		Memory: uint64(f.Memory), Disk: uint64(f.Disk), Processes: f.Processes, Cores: f.Cores,
	}
}

type byteSize uint64

func (s *byteSize) UnmarshalText(text []byte) error {
	size, err := humanize.ParseBytes(string(text))
	if err != nil || size < 1<<20 {
		return fmt.Errorf("%q is not a size of 1MiB or more, such as 8GiB", text)
	}
	*s = byteSize(size)
	return nil
}

type runnerCommand struct {
	Redis    string        `env:"GPU_REDUCE_REDIS" placeholder:"URL" required:"" help:"The Redis that the server uses."`
	Labels   []string      `env:"GPU_REDUCE_LABELS" placeholder:"LABEL" help:"What this machine offers besides its toolchains, such as sm_90."`
	Lease    time.Duration `env:"GPU_REDUCE_LEASE" default:"30s" help:"How long this runner may be silent before another takes its job."`
	CheckGPU bool          `env:"GPU_REDUCE_CHECK_GPU" name:"check-gpu" help:"First prove the first visible GPU as doctor --device does, and take no job unless it passes."`
	machineFlags
	logFlags
}

func (c *runnerCommand) Run(ctx context.Context) error {
	c.startLog()
	if c.CheckGPU {
		if err := checkDevices(ctx, os.Stdout); err != nil {
			return err
		}
	}
	return runners.Run(ctx, runners.RunnerConfig{RedisURL: c.Redis, Labels: c.Labels, Lease: c.Lease, Machine: c.machine()})
}

// jobCommand is what a runner starts in the sandbox.
type jobCommand struct{}

func (*jobCommand) Run(ctx context.Context) error { return runners.Child(ctx, os.Stdin, os.Stdout) }
