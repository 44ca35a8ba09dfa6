// Package proof holds a GPU against the emulator. It has families of operations,
// each of which is one launch, and their code, so that it needs only the driver.
package proof

import (
	"context"
	"fmt"
	"time"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/device"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/driver"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
)

// A Result is what became of one family of operations.
type Result struct {
	Family     string
	Operations int
	// Skipped says why this GPU cannot be asked, or is "".
	Skipped     string
	Differences []string
}

// Open returns the first visible GPU of a vendor, set up for Run.
func Open(ctx context.Context, api driver.API) (*device.Backend, error) {
	return device.Open(ctx, api, device.Options{Runner: &tool.Runner{}, Timeout: time.Minute, Image: image, Bare: true})
}

// Run tells of each family as it ends. An error means that the rest could not be run.
func Run(ctx context.Context, api driver.API, gpu *device.Backend, tell func(Result)) error {
	for _, f := range families(api) {
		result := Result{Family: f.name, Operations: len(f.operations)}
		if cpu := f.cpuFor(gpu.Arch()); cpu == "" {
			result.Skipped = fmt.Sprintf("an %s has no such instructions", gpu.Arch())
		} else if err := f.run(ctx, api, cpu, gpu, &result); err != nil {
			return fmt.Errorf("%s: %w", f.name, err)
		}
		tell(result)
	}
	return nil
}

func (f family) run(ctx context.Context, api driver.API, cpu string, gpu *device.Backend, result *Result) error {
	l := f.launch(api, cpu)
	emulated, err := emulator.Run(ctx, l, emulator.Options{})
	if err != nil {
		return err
	}
	outcome, err := gpu.Run(ctx, l)
	if err != nil {
		return err
	}
	want, got := emulated.Failure(), outcome.Symptom
	switch {
	case want == nil && got == nil:
		result.Differences = f.differences(l, outcome.Buffers[outputs], emulated.Contents(failure.BufferNamed(outputs)))
	case want == nil:
		result.Differences = []string{fmt.Sprintf("the device says %q, and the emulator finds nothing", got.Message)}
	case got == nil && !gpu.Guards():
		result.Skipped = "the driver has no virtual memory API, so overruns do not fault"
	case got == nil:
		result.Differences = []string{fmt.Sprintf("the device says nothing, and the emulator %s", want.Kind)}
	case got.Kind != want.Kind:
		result.Differences = []string{fmt.Sprintf("the device says %q, and the emulator %s", got.Message, want.Kind)}
	}
	return nil
}
