package gpu

import (
	"regexp"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// The folders in which compilers and toolkits keep their headers, and the files that nvcc makes up.
var toolkitFile = regexp.MustCompile(`(^|/)(usr/(include|lib)|include/c\+\+|lib/clang|targets/[\w-]+/include|(cuda|rocm)[\d.-]*/(bin/\.\./)?include|CUDA/v[\d.]+/include|nvidia/\w+/include|include/(hip|crt|cccl))/|` +
	`(^|/)(tmpxft_[^/]*|[^/]*\.cudafe1\.[^/]*|__clang_[^/]*|gpu_reduce_\w+\.h|cuda_runtime\.h)$|` +
	`(^|/)include/((device|sm_\d+)_\w*(functions|intrinsics|rt)|cuda_(fp|bf)\d+|cooperative_groups[\w/]*)\.h(pp)?$|` + tritonFolder + `\.py$`)

// IsToolkitFile reports whether a source file came with a compiler or a toolkit.
func IsToolkitFile(name string) bool { return toolkitFile.MatchString(name) }

// UserFrame returns the innermost frame at a line of the user's, or failing that the innermost.
func UserFrame(stack []ir.Location) ir.Location {
	if len(stack) == 0 {
		return ir.Location{}
	}
	return stack[max(0, slices.IndexFunc(stack, func(at ir.Location) bool { return at.Line != 0 && !IsToolkitFile(at.File) }))]
}
