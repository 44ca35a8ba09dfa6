package device

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/driver"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// Kinds for what a driver reports, and the emulator has no name for.
const (
	Fault                      = failure.DeviceFault
	CompilerError failure.Kind = "compiler-error"
)

// kernelErrors are the codes that are the kernel's doing, by the stage in which
// they are. Any other error is the machine's, and gives no verdict.
var kernelErrors = map[driver.Stage]map[driver.Code]failure.Kind{
	driver.Loading:   {200: CompilerError, 218: CompilerError},
	driver.Launching: {1: failure.LaunchLimit, 9: failure.LaunchLimit, 701: failure.LaunchLimit, 720: failure.LaunchLimit},
	driver.Running: {
		700: failure.OutOfBounds, 702: failure.Hang, 710: failure.Assert, 716: failure.Misaligned,
		714: Fault, 715: Fault, 717: Fault, 718: Fault, 719: Fault, 721: Fault,
	},
}

// printedFaults are for a runtime that prints a fault and aborts, as ROCm's and LLVM's do.
var printedFaults = []struct {
	kind    failure.Kind
	name    string
	pattern *regexp.Regexp
}{
	{failure.OutOfBounds, "illegal memory access", regexp.MustCompile(`(?i).*(memory access fault by gpu|illegal memory access|MEMORY_APERTURE_VIOLATION|STATUS_ERROR_MEMORY_FAULT).*`)},
	{failure.Misaligned, "misaligned address", regexp.MustCompile(`(?i).*misaligned address.*`)},
	{failure.Assert, "failed assertion", regexp.MustCompile("(?i).*(assertion [`'].*' failed|device-side assert).*")},
	{Fault, "illegal instruction", regexp.MustCompile(`(?i).*illegal[ _]instruction.*`)},
	{Fault, "exception", regexp.MustCompile(`(?i).*(HSA_STATUS_ERROR_EXCEPTION|unspecified launch failure|hardware stack error|invalid program counter|not supported on global/shared address space).*`)},
	{failure.LaunchLimit, "too many resources", regexp.MustCompile(`(?i).*too many resources requested.*`)},
}

var hang = failure.Symptom{Kind: failure.Hang, Signature: "hang", Message: "the kernel does not finish in time"}

// symptomOf returns nil if a job's error says nothing of its kernel.
func symptomOf(r driver.Result) *failure.Symptom {
	if call, ok := errors.AsType[*driver.Error](r.Err); ok {
		kind := kernelErrors[r.Stage][call.Code]
		if kind == "" && r.Stage == driver.Launching { // a quick kernel can fault before its launch returns
			kind = kernelErrors[driver.Running][call.Code]
		}
		if kind == "" {
			return nil
		}
		return &failure.Symptom{Kind: kind, Signature: fmt.Sprintf("%s: error %d", kind, call.Code), Message: fmt.Sprintf("%s (error %d)", call.Text, call.Code)}
	}
	switch {
	case r.Stage != driver.Running:
		return nil
	case errors.Is(r.Err, driver.ErrDeadline):
		return new(hang)
	}
	return printedFault(r.Output)
}

func printedFault(output string) *failure.Symptom {
	const longest = 500
	for _, fault := range printedFaults {
		if line := fault.pattern.FindString(output); line != "" {
			return &failure.Symptom{Kind: fault.kind, Signature: fmt.Sprintf("%s: %s", fault.kind, fault.name), Message: line[:min(len(line), longest)]}
		}
	}
	return nil
}

// wrongResult holds what a device computed against the expected contents.
func wrongResult(ctx context.Context, l *launch.Launch, got map[string]*launch.Bytes, tolerance emulator.Tolerance) *failure.Symptom {
	var emulated *emulator.Result
	tolerance = cmp.Or(tolerance, l.Tolerance)
	for _, b := range l.Buffers {
		if b.Expect == nil || got[b.Name] == nil {
			continue
		}
		offset, differ := got[b.Name].FirstDifference(b.Expect)
		if differ && tolerance != (emulator.Tolerance{}) {
			if emulated == nil { // only a run shows which buffers hold floats; without one the comparison stays exact
				emulated, _ = emulator.Run(ctx, l, emulator.Options{Tolerance: tolerance})
			}
			if emulated != nil {
				offset, differ = emulated.FirstDifference(b, got[b.Name], tolerance)
			}
		}
		if differ {
			n := min(8, b.Expect.Size()-offset)
			return &failure.Symptom{
				Kind: failure.WrongResult, Signature: fmt.Sprintf("%s in %s", failure.WrongResult, b.Name),
				Message: fmt.Sprintf("%s is wrong from byte %d on: % x instead of % x", b.Name, offset, got[b.Name].Read(offset, n), b.Expect.Read(offset, n)),
			}
		}
	}
	return nil
}
