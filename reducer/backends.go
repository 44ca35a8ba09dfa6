package reducer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/device"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/driver"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/script"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
)

// A Backend is a place to run a launch.
type Backend string

// The back ends.
const (
	OnEmulator Backend = "emulator"
	// OnScript runs Options.Command in a folder that holds the case.
	OnScript Backend = "script"
	// OnCUDA and OnHIP run it on the first visible GPU of that vendor.
	OnCUDA Backend = "cuda"
	OnHIP  Backend = "hip"
	// OnOpenMP runs it through llvm-omp-kernel-replay, on a GPU of either.
	OnOpenMP Backend = "openmp"
)

var backends = []Backend{OnEmulator, OnCUDA, OnHIP, OnOpenMP, OnScript}

// Validate reports options that contradict each other or cannot be read.
func (o Options) Validate() error {
	if o.Keep != "" && o.Keep != KeepCause && o.Keep != KeepSite {
		return fmt.Errorf("cannot keep %q; keep cause or site", o.Keep)
	}
	if !(o.AbsoluteTolerance >= 0 && o.RelativeTolerance >= 0) {
		return errors.New("a tolerance must be a number that is not negative")
	}
	if o.On != "" && !slices.Contains(backends, o.On) {
		return fmt.Errorf("cannot run on %q; the choices are %v", o.On, backends)
	}
	if o.On == OnScript && len(o.Command) == 0 {
		return errors.New("--on script needs the script: add -- COMMAND")
	}
	if o.On != "" && o.On != OnScript && len(o.Command) > 0 {
		return fmt.Errorf("give --on %s or -- COMMAND, not both", o.On)
	}
	_, err := o.property()
	return err
}

// withBackend calls use with the back end that the options choose, or with nil for the emulator.
func withBackend(ctx context.Context, c *Case, opts Options, use func(backend.Backend) *Result) *Result {
	on, err := openBackend(ctx, c, opts)
	if err != nil {
		return c.unknown(err)
	}
	if on != nil {
		defer func() { _ = on.Close() }()
	}
	result := use(on)
	result.Report.Notes = append(result.Report.Notes, c.c.Notes...)
	return result
}

// openBackend returns the back end that the options choose, or nil for the emulator.
func openBackend(ctx context.Context, c *Case, opts Options) (backend.Backend, error) {
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	wanted, _ := opts.property()
	timeout := cmp.Or(opts.Timeout, tool.DefaultTimeout)
	if len(opts.Command) > 0 {
		return &script.Backend{Runner: opts.runner(), Argv: opts.Command, Match: wanted.output, Clock: tool.Clock{Limit: timeout}}, nil
	}
	onDevice := device.Options{Runner: opts.runner(), Timeout: timeout, Tolerance: opts.tolerance()}
	switch opts.On {
	case OnCUDA, OnHIP:
		return device.Open(ctx, driver.API(opts.On), onDevice)
	case OnOpenMP:
		return device.OpenOpenMP(ctx, c.c.Launch, onDevice)
	}
	return nil, nil
}
