package reducer

import (
	"context"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases/caseio"
)

// WithKernelFrom returns the same launch with its kernel as rebuilt: the one module
// in the folder that defines it takes the place of the case's own. The errors are those of Load.
func (c *Case) WithKernelFrom(ctx context.Context, dir string) (*Case, error) {
	rebuilt, err := caseio.WithKernelFrom(ctx, c.c, dir)
	if err != nil {
		return nil, err
	}
	return &Case{rebuilt}, nil
}
