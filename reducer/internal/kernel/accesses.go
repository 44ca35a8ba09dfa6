package kernel

import (
	"context"
	"fmt"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/analysis"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// finishAccess is finish for an uncoalesced access or a bank conflict, which the
// emulator does not count among its failures.
func (r *reduction) finishAccess(ctx context.Context, l *launch.Launch) error {
	r.Runs++
	f, err := analysis.FindAgain(ctx, l, emulator.Options{}, r.Failure, func(*failure.Failure) bool { return true })
	if err != nil {
		return err
	}
	if f == nil {
		return fmt.Errorf("the reduced case no longer has %s when read back, which is a bug in gpu-reduce", r.Failure.Signature())
	}
	r.Launch = l
	return nil
}
