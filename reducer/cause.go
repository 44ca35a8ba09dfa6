package reducer

import "errors"

// ErrProgramRefused is the [Result.Cause] of a case that runs a host program
// where that is not allowed; see Options.AllowPrograms.
var ErrProgramRefused = errors.New("this case builds and runs a host program, which is refused where GPU_REDUCE_UNTRUSTED=1 is set; run gpu-reduce on your own machine")

// Cause returns the error that kept a case from being judged, or nil.
// Report.Reason has it in words. An error from Options.Resolve can be found in
// it with errors.As, and the end of the context with errors.Is.
func (r *Result) Cause() error { return r.cause }
