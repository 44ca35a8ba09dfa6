package reducer

import (
	"context"
	"errors"
	"fmt"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/driver"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/proof"
)

// A DeviceCheck is how a GPU and the emulator compare on one family of operations.
type DeviceCheck = proof.Result

// CheckDevices runs built-in launches on each vendor's first visible GPU and in the emulator,
// and tells of each as it ends. It needs only the driver. With no GPU, or one that cannot be run to the end, the error is a *ToolError.
func CheckDevices(ctx context.Context, tell func(device string, check DeviceCheck)) error {
	apis := []driver.API{driver.CUDA, driver.HIP}
	var missing []error
	for _, api := range apis {
		gpu, err := proof.Open(ctx, api)
		if err != nil {
			missing = append(missing, err)
			continue
		}
		name := fmt.Sprintf("%s, %s", gpu.Name(), gpu.Arch())
		err = proof.Run(ctx, api, gpu, func(check DeviceCheck) { tell(name, check) })
		if err := errors.Join(err, gpu.Close()); err != nil {
			return &ToolError{File: name, Message: err.Error()}
		}
	}
	if len(missing) == len(apis) {
		return &ToolError{File: "no GPU was checked", Message: errors.Join(missing...).Error()}
	}
	return nil
}
