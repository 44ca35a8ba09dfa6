package emulator_test

import (
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases/caseio"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

func loadRecording(t *testing.T, name string) *launch.Launch {
	t.Helper()
	testenv.Tool(t, "llvm-dis-19")
	c, err := caseio.Load(t.Context(), testenv.Shared(t, "recordings", name))
	if err != nil {
		t.Fatal(err)
	}
	return c.Launch
}

func TestRecordingsReplayToTheirOutput(t *testing.T) {
	for _, name := range []string{"saxpy", "globals", "ptrstruct", "bare-llvm22"} {
		t.Run(name, func(t *testing.T) {
			result := run(t, loadRecording(t, name), emulator.Options{})
			if result.Failure() != nil || result.Compared == 0 {
				t.Errorf("compared %d buffers, and found %+v", result.Compared, result.Failure())
			}
		})
	}
}

func TestRecordedOverrunIsFound(t *testing.T) {
	f := run(t, loadRecording(t, "oob"), emulator.Options{}).Failure()
	if f == nil || f.Kind != failure.OutOfBounds || f.Access != failure.Write || f.Location().File != "oob.c" || f.Location().Line != 14 {
		t.Errorf("got %+v", f)
	}
}
