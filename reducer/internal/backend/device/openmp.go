package device

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/driver"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/llvm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// ReplayTool is the name of LLVM's program.
const ReplayTool = "llvm-omp-kernel-replay"

// OpenMP is the back end that goes through LLVM's offload runtime, for either vendor.
type OpenMP struct {
	opts     Options
	compiler *Compiler
	clock    tool.Clock
	api      driver.API
	info     driver.Info

	// The first launch settles these.
	path     string
	reworked bool // the tool is one after LLVM 22
	noJIT    bool // its runtime cannot compile IR, so we do
	sick     error
}

// OpenOpenMP finds the device for a launch and its candidates.
func OpenOpenMP(ctx context.Context, l *launch.Launch, opts Options) (*OpenMP, error) {
	o := &OpenMP{opts: opts, api: apiOf(l.Module), clock: tool.Clock{Limit: opts.Timeout}}
	if o.api == "" {
		return nil, fmt.Errorf("the module's target is %q, and --on openmp runs NVPTX and AMDGPU", l.Module.Triple)
	}
	// The driver tells the name and the lock. AMD's offload plugin needs no HIP, so we can do without it too.
	switch process, err := driver.Start(ctx, o.api); {
	case err == nil:
		o.info = process.Info
		process.Close()
	case o.api == driver.HIP:
		o.info = driver.Info{Arch: l.Target().CPU, Bus: "amdgpu"}
	default:
		return nil, fmt.Errorf("cannot run on openmp: %w", err)
	}
	o.compiler = NewCompiler(opts.Runner, o.info)
	return o, nil
}

// Name implements backend.Backend.
func (o *OpenMP) Name() string {
	if o.info.Name == "" {
		return "openmp"
	}
	return fmt.Sprintf("openmp (%s)", o.info.Name)
}

// Close implements backend.Backend.
func (*OpenMP) Close() error { return nil }

// Run implements backend.Backend.
func (o *OpenMP) Run(ctx context.Context, l *launch.Launch) (*backend.Outcome, error) {
	if o.sick != nil {
		return nil, o.sick
	}
	r, err := newRecording(l)
	if err == nil {
		err = checkTarget(l, o.api, o.info)
	}
	if err != nil {
		return nil, err
	}
	unlock, err := lockDevice(ctx, o.info.Bus)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if o.path == "" {
		if o.sick = o.findTool(ctx, r); o.sick != nil {
			return nil, o.sick
		}
	}
	outcome, err := o.replay(ctx, r)
	if err == nil && outcome.Symptom != nil && outcome.Buffers == nil { // a GPU that fails every kernel says nothing about this one
		if err = o.prove(ctx); err != nil && ctx.Err() == nil {
			o.sick = sickness(o.Name(), err)
			return nil, o.sick
		}
	}
	return outcome, err
}

// findTool takes the first that runs a known-good kernel. That of LLVM 22.1 crashes at its start.
func (o *OpenMP) findTool(ctx context.Context, r *recording) error {
	o.compiler.noteProducer(r.text)
	var first error
	for _, path := range llvm.ForIR(ReplayTool, o.compiler.producer) {
		help, err := o.opts.Runner.Run(ctx, tool.Request{Argv: []string{path, "--help"}})
		if err == nil {
			o.path, o.reworked, o.noJIT = path, strings.Contains(string(help.Stdout), "--repetitions"), false
			err = o.prove(ctx)
		}
		if err == nil || ctx.Err() != nil {
			return ctx.Err()
		}
		first = cmp.Or(first, fmt.Errorf("%s cannot run a known-good kernel (%w); check the GPU with `gpu-reduce doctor`, or set %s to another LLVM's bin folder",
			filepath.Base(path), err, llvm.FolderVariable))
	}
	return cmp.Or(first, fmt.Errorf("%s is not installed; install it (on Debian: apt install libomp-19-dev), or use --on %s", ReplayTool, o.api))
}

func (o *OpenMP) prove(ctx context.Context) error {
	r, err := newRecording(Probe(o.api))
	if err != nil {
		return err
	}
	defer func(kept tool.Clock) { o.clock = kept }(o.clock)
	o.clock = tool.Clock{Limit: probeTimeout}
	outcome, err := o.replay(ctx, r)
	if err == nil && outcome.Symptom != nil {
		return errors.New(outcome.Symptom.Message)
	}
	return err
}

var (
	// launched is what LIBOMPTARGET_INFO=16 prints.
	launched = regexp.MustCompile(`Launching kernel \S+ with \[?(\d+)\S* blocks and \[?(\d+)\S* threads`)
	warning  = regexp.MustCompile(`.*WARNING.*`)
	moved    = regexp.MustCompile(`Failed to allocate replay memory at required location|VA mapping failed`)
	// The reworked tool does not move the arena, and gives up before the launch.
	unmovable = regexp.MustCompile(`could not reserve recorded virtual address`)
)

// replay first runs without saving the output, since the tool then hides the driver's error behind its own.
func (o *OpenMP) replay(ctx context.Context, r *recording) (*backend.Outcome, error) {
	dir, err := os.MkdirTemp("", "gpu-reduce-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	image, err := o.image(ctx, r)
	if err == nil {
		err = r.write(dir, image)
	}
	if err != nil {
		return nil, err
	}
	outcome, err := o.runTool(ctx, r, dir)
	if errors.Is(err, errNoJIT) && !o.noJIT {
		o.noJIT = true
		return o.replay(ctx, r)
	}
	if err != nil || outcome.Symptom != nil || !r.compared() {
		return outcome, err
	}
	// The old tool saves only in order to verify, and exits with 0 whatever it finds.
	flags := []string{"--save-output"}
	if !o.reworked {
		flags = append(flags, "--verify")
	}
	if outcome, err = o.runTool(ctx, r, dir, flags...); err != nil || outcome.Symptom != nil {
		return outcome, err
	}
	if outcome.Buffers, err = r.readOutput(dir); err != nil {
		return nil, err
	}
	outcome.Symptom = wrongResult(ctx, r.launch, outcome.Buffers, o.opts.Tolerance)
	return outcome, nil
}

// image gives the runtime bitcode where it has a JIT, whose optimiser may be what fails.
func (o *OpenMP) image(ctx context.Context, r *recording) ([]byte, error) {
	if !o.noJIT {
		return o.compiler.run(ctx, "llvm-as", "kernel.ll", []byte(r.text))
	}
	image, err := o.compiler.image(ctx, r.launch, r.text)
	if err != nil || o.api == driver.HIP {
		return image, err
	}
	return o.compiler.run(ctx, "ptxas", "kernel.ptx", image, "--gpu-name", assemblerTarget(processorOf(r.launch, o.info.Arch), o.info.Arch))
}

// assemblerTarget keeps the suffix of a target such as sm_90a, whose code ptxas takes under no other name.
func assemblerTarget(cpu, arch string) string {
	if strings.HasSuffix(cpu, "a") || strings.HasSuffix(cpu, "f") {
		return cpu
	}
	return arch
}

var errNoJIT = errors.New("the offload runtime has no JIT for this target")

func (o *OpenMP) runTool(ctx context.Context, r *recording, dir string, flags ...string) (*backend.Outcome, error) {
	result, err := o.opts.Runner.Run(ctx, tool.Request{
		Argv: append([]string{o.path, r.stem + ".json"}, flags...), Dir: dir, Timeout: o.clock.Allow(), Memory: maxToolMemory, Output: maxToolOutput,
		Env: []string{"LIBOMPTARGET_INFO=16", "OMP_TARGET_OFFLOAD=mandatory", fmt.Sprint("LIBOMPTARGET_SHARED_MEMORY_SIZE=", r.launch.SharedBytes)},
	})
	if err != nil {
		return nil, err
	}
	outcome := &backend.Outcome{Output: string(result.Stdout) + string(result.Stderr)}
	shape := launched.FindStringSubmatch(outcome.Output)
	grid, block := fmt.Sprint(r.launch.Grid[0]), fmt.Sprint(r.launch.Block[0])
	switch {
	case strings.Contains(outcome.Output, "no targets are registered"):
		return nil, errNoJIT
	case unmovable.MatchString(outcome.Output):
		return nil, fmt.Errorf("the offload runtime could not get the address %#x; try again, or use --on %s", r.base, o.api)
	case shape == nil && result.OK():
		return nil, fmt.Errorf("%s did not launch the kernel on a GPU", ReplayTool)
	case shape == nil:
	case shape[1] != grid || shape[2] != block:
		return nil, fmt.Errorf("the offload runtime launches %s blocks of %s threads, and the case has %s of %s; use --on %s", shape[1], shape[2], grid, block, o.api)
	case r.pinned && moved.MatchString(outcome.Output):
		return nil, fmt.Errorf("the buffers hold pointers, and the offload runtime could not get their recorded address %#x; try again, or on the machine that recorded them", r.base)
	case result.Exceeded == tool.Time:
		outcome.Symptom = new(hang)
		return outcome, nil
	case result.Exit == 0:
		o.clock.Saw(result.Wall)
		return outcome, nil
	default:
		if outcome.Symptom = printedFault(outcome.Output); outcome.Symptom != nil {
			return outcome, nil
		}
	}
	result.Stderr = warning.ReplaceAll(result.Stderr, nil)
	return nil, fmt.Errorf("%s failed, and not through the kernel: %s", ReplayTool, cmp.Or(backend.ReadSymptom(result), &failure.Symptom{}).Message)
}
