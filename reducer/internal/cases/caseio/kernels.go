package caseio

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
)

// LoadKernels reads a case, or a bare .ll, .bc or .ptx file. The result has a launch,
// or else a valid module with a kernel.
func LoadKernels(ctx context.Context, path string) (c *cases.Case, err error) {
	if ext := filepath.Ext(strings.TrimSuffix(path, ".gz")); ext == ".ll" || ext == ".bc" || ext == ".ptx" {
		c = &cases.Case{}
		c.Module, err = ReadModule(ctx, path)
	} else {
		c, err = Load(ctx, path)
	}
	if err != nil || c.Launch != nil {
		return c, err
	}
	if c.Module == nil {
		return nil, &cases.InputError{File: path, Message: "has neither a launch nor LLVM IR; give a recording, or a folder with a launch.json"}
	}
	if err := c.Module.Check(); err != nil {
		return nil, &cases.InputError{File: path, Message: err.Error()}
	}
	if len(c.Module.Kernels()) == 0 {
		return nil, &cases.InputError{File: path, Message: "the module defines no kernel; give the device IR, which clang writes with --cuda-device-only -S -emit-llvm"}
	}
	return c, nil
}
