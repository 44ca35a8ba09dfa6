// Package device runs launches on a GPU: through the CUDA driver or HIP
// (device.go), or through LLVM's replay tool (openmp.go). docs/devices.md
// describes both. Nothing here ever resets a GPU.
package device

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/driver"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// Options are common to the back ends.
type Options struct {
	Runner *tool.Runner
	// Timeout is how long a kernel may run before it counts as hung.
	Timeout   time.Duration
	Tolerance emulator.Tolerance
	// Compile, if set, gives a launch's PTX or code object in place of llc.
	Compile func(*launch.Launch) ([]byte, error)
}

// A Backend is the cuda or the hip back end.
type Backend struct {
	api      driver.API
	opts     Options
	info     driver.Info
	compiler *Compiler
	clock    tool.Clock

	process *driver.Process // nil after any error
	proven  bool            // process has run the known-good kernel
	sick    error           // once set, no verdict is trusted
	probe   *driver.Job

	// revealing is the way of running that showed the first symptom. Later runs
	// look for the same one, so they skip the other ways.
	revealing *way
}

// A way is one manner of running a launch.
type way struct {
	placement driver.Placement
	sanitizer string // a tool of compute-sanitizer, or ""
}

// Open starts the driver on the first visible device.
func Open(ctx context.Context, api driver.API, opts Options) (*Backend, error) {
	process, err := driver.Start(ctx, api)
	if err != nil {
		return nil, fmt.Errorf("cannot run on %s: %w", api, err)
	}
	return &Backend{api: api, opts: opts, info: process.Info, process: process, compiler: NewCompiler(opts.Runner), clock: tool.Clock{Limit: opts.Timeout}}, nil
}

// Name implements backend.Backend.
func (b *Backend) Name() string { return fmt.Sprintf("%s (%s)", b.api, b.info.Name) }

// Arch returns the device's processor, such as sm_90.
func (b *Backend) Arch() string { return b.info.Arch }

// Limits returns the launch limits that the driver states.
func (b *Backend) Limits() map[string]uint64 { return b.info.Limits }

// Close implements backend.Backend.
func (b *Backend) Close() error {
	if b.process != nil {
		b.process.Close()
	}
	b.process, b.proven = nil, false
	return nil
}

// Run implements backend.Backend.
func (b *Backend) Run(ctx context.Context, l *launch.Launch) (outcome *backend.Outcome, err error) {
	if b.sick != nil {
		return nil, b.sick
	}
	if err := checkTarget(l, b.api, b.info.Arch); err != nil {
		return nil, err
	}
	image, err := b.compile(ctx, l)
	if err != nil {
		return nil, err
	}
	unlock, err := lockDevice(ctx, b.info.Bus)
	if err != nil {
		return nil, err
	}
	defer unlock()
	for _, w := range b.ways(l) {
		if w.sanitizer == "" {
			outcome, err = b.runJob(ctx, l, image, w.placement)
		} else { // it sees the bounds only of what it saw allocated
			outcome, err = b.sanitize(ctx, w.sanitizer, driver.NewJob(l.Unpinned(), image, w.placement), outcome)
		}
		if err != nil {
			return nil, err
		}
		if outcome.Symptom != nil {
			b.revealing = &w
			break
		}
	}
	return outcome, nil
}

func (b *Backend) compile(ctx context.Context, l *launch.Launch) ([]byte, error) {
	if b.opts.Compile != nil {
		return b.opts.Compile(l)
	}
	return b.compiler.Image(ctx, l, b.info.Arch)
}

func (b *Backend) ways(l *launch.Launch) []way {
	if b.revealing != nil {
		return []way{*b.revealing}
	}
	ways := []way{{placement: driver.GuardAfter}}
	if slices.ContainsFunc(l.Buffers, func(b launch.Buffer) bool { return b.Address == 0 }) {
		ways = append(ways, way{placement: driver.GuardBefore})
	}
	if b.api == driver.CUDA && SanitizerPath() != "" {
		for _, name := range sanitizerTools {
			ways = append(ways, way{driver.Allocated, name})
		}
	}
	return ways
}

// runJob gives a second try, in a new process, to what may be the machine's doing.
func (b *Backend) runJob(ctx context.Context, l *launch.Launch, image []byte, placement driver.Placement) (outcome *backend.Outcome, err error) {
	for range 2 {
		if err := b.prove(ctx); err != nil {
			return nil, err
		}
		result := b.process.Run(ctx, driver.NewJob(l, image, placement), b.clock.Allow())
		outcome = &backend.Outcome{Output: result.Output}
		if result.Err == nil {
			b.clock.Saw(result.Kernel)
			outcome.Buffers = map[string]*launch.Bytes{}
			for _, m := range result.Buffers {
				outcome.Buffers[m.Name] = m.Contents()
			}
			outcome.Symptom = wrongResult(ctx, l, outcome.Buffers, b.opts.Tolerance)
			return outcome, nil
		}
		_ = b.Close()
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if outcome.Symptom = symptomOf(result); outcome.Symptom != nil {
			// A GPU that fails every kernel says nothing about this one.
			return outcome, b.prove(ctx)
		}
		if call, ok := errors.AsType[*driver.Error](result.Err); ok && call.Moved {
			l = l.Unpinned()
		}
		err = fmt.Errorf("%s could not run the launch: %w", b.Name(), result.Err)
	}
	return nil, err
}

// Check runs the known-good kernel.
func (b *Backend) Check(ctx context.Context) error {
	unlock, err := lockDevice(ctx, b.info.Bus)
	if err != nil {
		return err
	}
	defer unlock()
	return b.prove(ctx)
}

// prove sees to it that there is a process, and that it computes a known-good kernel.
func (b *Backend) prove(ctx context.Context) (err error) {
	if b.proven {
		return nil
	}
	probe := Probe(b.api)
	if b.probe == nil {
		image, err := b.compile(ctx, probe)
		if err != nil {
			return err
		}
		b.probe = driver.NewJob(probe, image, driver.Allocated)
	}
	if b.process == nil {
		b.process, err = driver.Start(ctx, b.api)
	}
	if err == nil {
		result := b.process.Run(ctx, b.probe, probeTimeout)
		if err = result.Err; err == nil && wrongResult(ctx, probe, map[string]*launch.Bytes{probeBuffer: result.Buffers[0].Contents()}, emulator.Tolerance{}) != nil {
			err = errors.New("its result is wrong")
		}
	}
	if b.proven = err == nil; b.proven {
		return nil
	}
	_ = b.Close()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if call, ok := errors.AsType[*driver.Error](err); ok && call.Code == driver.OutOfMemory { // which passes
		return fmt.Errorf("%s is full: %w", b.Name(), err)
	}
	b.sick = sickness(b.Name(), err)
	return b.sick
}
