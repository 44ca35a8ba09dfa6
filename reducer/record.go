package reducer

import (
	"context"
	"fmt"
	"os"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/cudart"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

type (
	// RecordOptions say which launches of a program to save, and where.
	RecordOptions = record.Options
	// RecordProgress says how far a launch has come in the emulator.
	RecordProgress = record.Progress
	// A RecordSummary says how a recording went.
	RecordSummary = record.Summary
)

// Record runs an OpenMP offload, CUDA, HIP or Triton program and saves launches of it as
// cases. It needs Linux and a C compiler. If the program ran, there is a summary
// even beside an error.
func Record(ctx context.Context, argv []string, opts RecordOptions) (*RecordSummary, error) {
	return record.Run(ctx, argv, opts)
}

// WriteSDK fills a new or empty folder with the headers and libraries that build
// a CUDA or HIP program for RecordOptions.NoGPU, where neither toolkit is installed.
func WriteSDK(ctx context.Context, dir string) error {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return fmt.Errorf("%s is not empty; give a new folder", dir)
	}
	scratch, err := os.MkdirTemp("", "gpu-reduce-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	library, err := shim.Load(ctx, cudart.Library(), scratch)
	if err != nil {
		return &ToolError{File: "sdk", Message: err.Error()}
	}
	return library.WriteSDK(dir)
}
