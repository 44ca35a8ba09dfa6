package main

import (
	"context"
	"fmt"
	"io"

	"github.com/gpu-reduce/gpu-reduce/reducer"
)

// checkDevices prints how the GPUs compare with the emulator, and returns exitNegative if one differs.
func checkDevices(ctx context.Context, w io.Writer) error {
	printf := func(format string, args ...any) { _, _ = fmt.Fprintf(w, format, args...) }
	var last string
	var ran, differing int
	err := reducer.CheckDevices(ctx, func(device string, check reducer.DeviceCheck) {
		if device != last {
			printf("%s\n", device)
		}
		last = device
		switch {
		case check.Skipped != "":
			printf("skip  %s: %s\n", check.Family, check.Skipped)
			return
		case len(check.Differences) == 0:
			printf("ok    %s (%d)\n", check.Family, check.Operations)
		default:
			printf("FAIL  %s (%d)\n", check.Family, check.Operations)
			differing++
		}
		ran++
		for _, difference := range check.Differences {
			printf("      %s\n", difference)
		}
	})
	switch {
	case err != nil:
		return err
	case ran == 0:
		return &reducer.ToolError{File: last, Message: "it is too old for every check"}
	case differing > 0:
		printf("The device and the emulator differ in %d of %d launches. Unless another GPU of this kind differs too, have this one checked.\n", differing, ran)
		return exitNegative
	}
	printf("The device and the emulator agree in all %d launches.\n", ran)
	return nil
}
