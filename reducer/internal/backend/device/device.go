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
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// Options are common to the back ends.
type Options struct {
	Runner *tool.Runner
	// Timeout is how long a kernel may run before it counts as hung.
	Timeout   time.Duration
	Tolerance emulator.Tolerance
	// Image, if set, is asked for a launch's PTX or code object before llc is. It may return nil.
	Image func(l *launch.Launch, arch string) []byte
	// Bare runs each launch once, with no help from the emulator or compute-sanitizer.
	Bare bool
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
	previewed *preview
	unguarded bool // the driver has no virtual memory API
}

// A way is one manner of running a launch.
type way struct {
	placement driver.Placement
	aimed     bool   // at the overrun that the emulator finds
	sanitizer string // a tool of compute-sanitizer, or ""
}

// Open starts the driver on the first visible device.
func Open(ctx context.Context, api driver.API, opts Options) (*Backend, error) {
	process, err := driver.Start(ctx, api)
	if err != nil {
		return nil, fmt.Errorf("cannot run on %s: %w", api, err)
	}
	return &Backend{api: api, opts: opts, info: process.Info, process: process, compiler: NewCompiler(opts.Runner, process.Info), clock: tool.Clock{Limit: opts.Timeout}}, nil
}

// Name implements backend.Backend.
func (b *Backend) Name() string { return fmt.Sprintf("%s (%s)", b.api, b.info.Name) }

// ReadsBuffers implements backend.Reader.
func (*Backend) ReadsBuffers() {}

// Arch returns the device's processor, such as sm_90.
func (b *Backend) Arch() string { return b.info.Arch }

// Guards reports whether the last launch had unmapped pages around its buffers.
func (b *Backend) Guards() bool { return !b.unguarded }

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
	if err := checkTarget(l, b.api, b.info); err != nil {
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
		outcome, err = b.runWay(ctx, l, image, w, outcome)
		if err != nil {
			return nil, err
		}
		if outcome.Symptom != nil {
			b.revealing = &w
			return outcome, nil
		}
	}
	if b.revealing == nil && !b.opts.Bare {
		b.explainSilence(ctx, l, outcome)
	}
	return outcome, ctx.Err()
}

// runWay returns silent, the outcome of the ways before, if this one has nothing to add.
func (b *Backend) runWay(ctx context.Context, l *launch.Launch, image []byte, w way, silent *backend.Outcome) (*backend.Outcome, error) {
	layout := driver.Layout{Placement: w.placement}
	if slices.ContainsFunc(l.Buffers, func(b launch.Buffer) bool { return b.State != launch.Live }) {
		if !b.canMove(ctx, l) { // its page may be a live buffer's too
			return nil, errors.New("the launch has a pointer to freed memory or the host's, and its buffers cannot be moved to leave that unmapped; it can be replayed only in the emulator")
		}
		layout.Move = true
	}
	switch {
	case w.sanitizer != "": // it sees the bounds only of what it saw allocated
		layout.Move = b.canMove(ctx, l)
		return b.sanitize(ctx, w.sanitizer, driver.NewJob(l, image, layout), silent)
	case !w.aimed:
		return b.runJob(ctx, l, image, layout)
	}
	layout, found := b.preview(ctx, l).aim(ctx)
	if !found || b.unguarded {
		return silent, nil
	}
	outcome, err := b.runJob(ctx, l, image, layout)
	if err == nil && outcome.Symptom != nil && outcome.Symptom.Kind == failure.Misaligned { // the emulator stopped before that access
		return silent, nil
	}
	return outcome, err
}

func (b *Backend) compile(ctx context.Context, l *launch.Launch) ([]byte, error) {
	if b.opts.Image != nil {
		if image := b.opts.Image(l, b.info.Arch); image != nil {
			return image, nil
		}
	}
	return b.compiler.Image(ctx, l)
}

func (b *Backend) ways(l *launch.Launch) []way {
	switch w := b.revealing; {
	case b.opts.Bare:
		return []way{{placement: driver.GuardAfter}}
	case w == nil:
	case w.sanitizer != "":
		return []way{*w}
	default: // a cut may leave the same overrun where only an aim shows it
		return []way{{placement: w.placement}, {aimed: true}}
	}
	ways := []way{{placement: driver.GuardAfter}}
	if slices.ContainsFunc(l.Buffers, func(b launch.Buffer) bool { return b.Address == 0 }) {
		ways = append(ways, way{placement: driver.GuardBefore})
	}
	ways = append(ways, way{aimed: true})
	if b.api == driver.CUDA && SanitizerPath() != "" {
		for _, name := range sanitizerTools {
			ways = append(ways, way{placement: driver.Allocated, sanitizer: name})
		}
	}
	return ways
}

// runJob gives a second try, in a new process, to what may be the machine's doing.
func (b *Backend) runJob(ctx context.Context, l *launch.Launch, image []byte, layout driver.Layout) (outcome *backend.Outcome, err error) {
	for range 2 {
		if err := b.prove(ctx); err != nil {
			return nil, err
		}
		job := driver.NewJob(l, image, layout)
		result := b.process.Run(ctx, job, b.clock.Allow())
		outcome = &backend.Outcome{Output: result.Output, Notes: limitNotes(l, result.Setting.StackBytes)}
		if job.SetsLimits() {
			_ = b.Close()
		}
		if result.Err == nil {
			b.unguarded = result.Setting.Unguarded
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
			layout.Move = b.canMove(ctx, l)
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
		image, err := b.probeImage(ctx, probe)
		if err != nil {
			return err
		}
		b.probe = driver.NewJob(probe, image, driver.Layout{Placement: driver.Allocated})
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
