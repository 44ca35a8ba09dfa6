package reducer

import (
	"context"
	"fmt"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/analysis"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/device"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/driver"
)

// Limits say what a launch may use. The zero value means the limits of the
// device that the kernel was compiled for.
type Limits struct{ target analysis.Target }

// NewLimits returns the limits of a device such as "sm_90", or for "" of the
// kernel's own, with the named ones in their place. docs/analyze.md lists both.
func NewLimits(device string, limits map[string]uint64) (Limits, error) {
	target, err := analysis.NewTarget(device, limits)
	return Limits{target}, err
}

// DeviceLimits returns the limits of this machine's first visible GPU, for
// OnCUDA or OnHIP, with the named ones in their place.
func DeviceLimits(ctx context.Context, on Backend, limits map[string]uint64) (Limits, error) {
	target, err := analysis.NewTarget("", limits)
	if err != nil {
		return Limits{}, err
	}
	if on != OnCUDA && on != OnHIP {
		return Limits{}, fmt.Errorf("%q is no GPU; the choices are cuda and hip", on)
	}
	gpu, err := device.Open(ctx, driver.API(on), device.Options{})
	if err != nil {
		return Limits{}, &ToolError{File: "--device " + string(on), Message: err.Error()}
	}
	return Limits{target.OnDevice(gpu.Arch(), gpu.Limits())}, gpu.Close()
}
