package gpu

import (
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// IsTriton reports whether a kernel was written in Python. Triton computes in every
// lane, and masks only loads and stores.
func IsTriton(kernel *ir.Func) bool {
	return strings.HasSuffix(kernel.Attachments.Get("dbg").Ref("file").Str("filename"), ".py")
}
