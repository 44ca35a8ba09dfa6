package judge

import (
	"context"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/analysis"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/candidate"
)

// slowAccess returns the execution of a candidate that is the wasteful access to
// keep, or nil. A trace knows nothing of warps, so this takes a second run,
// which ends because the traced one has.
func (j *Judge) slowAccess(c *candidate.Candidate) *failure.Failure {
	same := func(f *failure.Failure) bool { return identityOf(c, f) == j.bug }
	f, err := analysis.FindAgain(context.Background(), c.Launch, emulator.Options{Only: c.Only, MaxSteps: j.maxSteps}, j.original, same)
	if err != nil {
		return nil
	}
	return f
}
