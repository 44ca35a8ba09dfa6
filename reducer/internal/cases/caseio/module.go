package caseio

import (
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/llvm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ptx"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ptx/lift"
)

// parseModule reads IR as text or bitcode, or PTX.
func parseModule(ctx context.Context, name string, data []byte) (*ir.Module, error) {
	const cure = "give LLVM IR, which clang writes with -S -emit-llvm, or PTX, which nvcc writes with -ptx"
	switch kind := sniff(data); {
	case kind != unknownFormat:
		return nil, faultf(name, "is a %s file; "+cure, kind)
	case llvm.IsBitcode(data):
		return parseBitcode(ctx, name, data)
	case bytes.HasPrefix(data, []byte(elf.ELFMAG)):
		return nil, faultf(name, "is machine code; "+cure)
	}
	text := decodeText(data)
	if ptx.Is(text) {
		return parsePTX(name, text)
	}
	if bytes.IndexByte(text[:min(len(text), sniffBytes)], 0) >= 0 {
		return nil, faultf(name, "is neither text nor bitcode; "+cure)
	}
	m, err := ir.Parse(string(text))
	if err != nil {
		return nil, moduleFault(name, false, err)
	}
	return m, nil
}

func parsePTX(name string, text []byte) (*ir.Module, error) {
	m, err := lift.Link(string(text))
	if fault, ok := errors.AsType[*ptx.Error](err); ok {
		return nil, &cases.InputError{File: name, Line: fault.Line, Message: fault.Message}
	} else if err != nil {
		return nil, faultf(name, "%v", err)
	}
	return m, nil
}

func parseBitcode(ctx context.Context, name string, data []byte) (*ir.Module, error) {
	text, err := llvm.Disassemble(ctx, data, maxModuleBytes)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, llvm.ErrTooLarge):
		return nil, tooLarge(name, maxModuleBytes)
	case errors.Is(err, llvm.ErrUnreadable):
		return nil, faultf(name, "%v", err)
	case err != nil:
		return nil, &cases.ToolError{File: name, Message: err.Error()}
	}
	m, err := ir.Parse(text)
	if err != nil {
		return nil, moduleFault(name, true, err)
	}
	restoreAMDGPUKernels(m)
	return m, nil
}

// restoreAMDGPUKernels undoes a wrong upgrade. Clang 19 writes !nvvm.annotations
// for AMDGPU too, and a newer llvm-dis takes that to mean ptx_kernel.
func restoreAMDGPUKernels(m *ir.Module) {
	if gpu.ArchOf(m) != gpu.AMDGPU {
		return
	}
	for _, f := range m.Funcs {
		if i := slices.IndexFunc(f.Prefix, func(a ir.Attr) bool { return a.Name == "ptx_kernel" }); i >= 0 {
			f.Prefix = slices.Clone(f.Prefix)
			f.Prefix[i] = ir.Word("amdgpu_kernel")
		}
	}
}

func parseCheckedModule(ctx context.Context, name string, data []byte) (*ir.Module, error) {
	m, err := parseModule(ctx, name, data)
	if err != nil {
		return nil, err
	}
	if err := m.Check(); err != nil {
		return nil, moduleFault(name, llvm.IsBitcode(data), err)
	}
	return m, nil
}

func moduleFault(name string, disassembled bool, err error) error {
	fault, ok := errors.AsType[*ir.Error](err)
	switch {
	case !ok:
		return faultf(name, "%v", err)
	case disassembled:
		return faultf(name, "in the output of llvm-dis, %v", fault)
	}
	return &cases.InputError{File: name, Line: fault.Line, Message: fault.Message}
}
