package emulator_test

import (
	"testing"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases/caseio"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func load(t testing.TB, dir string) *launch.Launch {
	t.Helper()
	c, err := caseio.Load(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	return c.Launch
}
