package kernel

import (
	"context"
	"runtime"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases/caseio"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// Suspicion ranks one of several launches by how it ends in the emulator.
func Suspicion(ctx context.Context, l *launch.Launch) caseio.Suspicion {
	switch run, err := emulator.Run(ctx, l, emulator.Options{Jobs: runtime.GOMAXPROCS(0)}); {
	case err != nil:
		return caseio.Unjudged
	case run.Failure() == nil && run.Compared == 0:
		return caseio.Unfinished
	case run.Failure() == nil:
		return caseio.Passes
	case run.Failure().Kind == failure.WrongResult:
		return caseio.Mismatches
	}
	return caseio.Faults
}
