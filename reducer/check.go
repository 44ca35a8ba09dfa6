package reducer

import (
	"context"
	"errors"
	"fmt"

	"github.com/gpu-reduce/gpu-reduce/internal/check"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/suite"
)

type (
	// CheckOptions say how to check a project.
	CheckOptions = suite.Options
	// A CheckResult is the content of check.json, which docs/check.md describes.
	CheckResult = check.Result
)

// Check runs a project's tests on the emulator, goes on past findings, and reduces each distinct
// one. It needs what Record does. If the command ran, there is a result even beside an error.
func Check(ctx context.Context, argv []string, opts CheckOptions) (*CheckResult, error) {
	return suite.Run(ctx, argv, opts, reduceInPlace)
}

func reduceInPlace(ctx context.Context, dir, kind string) error {
	c, err := Load(ctx, dir)
	if err != nil {
		return err
	}
	result := Reduce(ctx, c, Options{})
	switch {
	case result.Cause() != nil:
		return result.Cause()
	case result.Reduced == nil:
		return errors.New("by itself the case does not fail")
	case result.Report.Failure.Kind != kind:
		return fmt.Errorf("by itself the case fails in another way, with %s", result.Report.Failure.Kind)
	}
	return result.Save(dir, "")
}
