package reducer

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/device"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/driver"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/llvm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

// A Diagnosis says whether this machine has one thing that some command needs.
type Diagnosis struct {
	Name     string
	NeededBy string
	OK       bool
	// Detail is what was found or, if not OK, the trouble and its cure.
	Detail string
}

// Diagnose looks for toolchains and GPUs. It runs a small kernel on each GPU that it can use.
func Diagnose(ctx context.Context) []Diagnosis {
	var disassemblers []string
	for _, t := range llvm.Disassemblers(ctx) {
		disassemblers = append(disassemblers, fmt.Sprintf("%s (LLVM %d)", t.Path, t.Version))
	}
	const tooOld, orPath = "no version from 15 on was found; ", ", or put your LLVM's bin folder on PATH"
	all := []Diagnosis{
		diagnosePaths("llvm-dis", "cases and programs that hold bitcode", disassemblers, "not found; apt install llvm"+orPath),
		diagnosePaths("llc", "--on cuda, --on hip", llvm.ForIR("llc", 0), tooOld+"apt install llvm"+orPath),
		diagnosePaths("ld.lld", "--on hip", llvm.ForIR("ld.lld", 0), tooOld+"apt install lld"+orPath),
		diagnosePaths(device.ReplayTool, "--on openmp", llvm.ForIR(device.ReplayTool, 0), tooOld+"apt install libomp-19-dev"+orPath),
	}
	compiler, err := shim.Compiler()
	all = append(all, diagnosis("C compiler", "record", strings.Join(compiler, " "), err))
	for _, api := range []driver.API{driver.CUDA, driver.HIP} {
		found, err := diagnoseGPU(ctx, api)
		all = append(all, diagnosis(string(api)+" device", "--on "+string(api), found, err))
	}
	sanitizer := Diagnosis{Name: "compute-sanitizer", NeededBy: "faults that an NVIDIA GPU lets pass", Detail: "not found; install the CUDA toolkit, and put its bin folder on PATH"}
	if path := device.SanitizerPath(); path != "" {
		sanitizer.OK, sanitizer.Detail = true, path
	}
	return append(all, sanitizer)
}

func diagnosePaths(name, neededBy string, paths []string, cure string) Diagnosis {
	return Diagnosis{Name: name, NeededBy: neededBy, OK: len(paths) > 0, Detail: cmp.Or(strings.Join(paths, ", "), cure)}
}

func diagnosis(name, neededBy, found string, err error) Diagnosis {
	if err != nil {
		return Diagnosis{Name: name, NeededBy: neededBy, Detail: err.Error()}
	}
	return Diagnosis{Name: name, NeededBy: neededBy, OK: true, Detail: found}
}

func diagnoseGPU(ctx context.Context, api driver.API) (string, error) {
	gpu, err := device.Open(ctx, api, device.Options{Runner: &tool.Runner{}})
	if err != nil {
		return "", err
	}
	defer func() { _ = gpu.Close() }()
	return fmt.Sprintf("%s, %s, runs a known-good kernel", gpu.Name(), gpu.Arch()), gpu.Check(ctx)
}
