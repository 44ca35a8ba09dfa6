package gpu

import (
	"regexp"
	"strings"
)

var (
	runtimeFunction = regexp.MustCompile(`^(__kmpc_|__llvm_omp_|_omp_reduction_|_ZN4ompx|omp_[gs]et_)`)
	runtimeVariable = regexp.MustCompile(`^(__kmpc_|_ZN4ompx|_ZZ\d+__kmpc_|__omp_rtl_|__openmp_nvptx_|IsSPMDMode$|_ZL3Cnt$|_ZL9ThreadDST$|` +
		`_ZL\d+(SharedMemVariableSharingSpace|Kernel(Launch)?EnvironmentPtr)|_ZN4impl19namedBarrierTracker)`)
)

// IsTargetRegion reports whether a function is the kernel of an OpenMP region, or a part that was outlined from it.
func IsTargetRegion(name string) bool { return strings.HasPrefix(name, "__omp_offloading_") }

// IsOpenMPFunction reports whether a function is one of the device runtime's, or of the compiler's for it.
func IsOpenMPFunction(name string) bool { return runtimeFunction.MatchString(name) }

// IsOpenMPVariable reports whether a variable holds that runtime's state.
func IsOpenMPVariable(name string) bool { return runtimeVariable.MatchString(name) }
