package kernel_test

import (
	"context"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases/caseio"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/judge"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// A flakyDevice fails by chance, as often as its odds for the launch say.
type flakyDevice struct {
	random *rand.Rand
	odds   func(module string) float64
	ran    func(*launch.Launch)
}

func (*flakyDevice) Name() string { return "flaky" }
func (*flakyDevice) Close() error { return nil }

func (d *flakyDevice) Run(_ context.Context, l *launch.Launch) (*backend.Outcome, error) {
	if d.ran != nil {
		d.ran(l)
	}
	if d.random.Float64() < d.odds(l.Module.String()) {
		return &backend.Outcome{Symptom: &failure.Symptom{Signature: "glitch"}}, nil
	}
	return &backend.Outcome{}, nil
}

// reduceOn reduces a correct launch that has a sqrt, an fadd and an fmul.
func reduceOn(t *testing.T, device *flakyDevice, screened bool) *kernel.OutsideResult {
	t.Helper()
	c, err := caseio.Load(t.Context(), testenv.Root()+"/cmd/gpu-reduce/testdata/gather")
	if err != nil {
		t.Fatal(err)
	}
	c.Launch.Buffer("index").Data = launch.Zeros(128)
	var run *emulator.Result
	if screened {
		if run, err = emulator.Run(t.Context(), c.Launch, emulator.Options{}); err != nil || run.Failure() != nil {
			t.Fatal(err, run.Failure())
		}
	}
	o := &judge.Outside{Backend: device}
	if err := kernel.MeasureOriginal(t.Context(), o, c.Launch); err != nil || o.Rate.Failed == 0 {
		t.Fatalf("the original's rate is %+v: %v", o.Rate, err)
	}
	result := kernel.ReduceOutside(t.Context(), o, c.Launch, run, kernel.Options{})
	if len(result.Skipped) > 0 {
		t.Errorf("passes crashed: %v", result.Skipped)
	}
	return result
}

func withRoot(odds float64) func(string) float64 {
	return func(module string) float64 {
		if strings.Contains(module, "call float @llvm.sqrt") {
			return odds
		}
		return 0
	}
}

func TestFailureThatComesThreeTimesInTenIsKept(t *testing.T) {
	for seed := range uint64(20) {
		r := reduceOn(t, &flakyDevice{random: rand.New(rand.NewPCG(seed, 0)), odds: withRoot(0.3)}, seed%2 == 0)
		if text := r.Launch.Module.String(); withRoot(1)(text) == 0 || r.Launch.Module.InstrCount() > 6 || r.Launch.Threads() > 1 {
			t.Errorf("seed %d: %d threads of\n%s", seed, r.Launch.Threads(), text)
		}
		if r.Rate.Failed == 0 || r.Rate.Runs < 10 {
			t.Errorf("seed %d: the final rate is %+v", seed, r.Rate)
		}
	}
}

func TestLuckyCandidatesAreTakenBack(t *testing.T) {
	needsAdd := func(module string) float64 {
		if strings.Contains(module, "fadd") {
			return 0.5
		}
		return 0.04
	}
	rolledBack := 0
	for seed := range uint64(20) {
		r := reduceOn(t, &flakyDevice{random: rand.New(rand.NewPCG(seed, 1)), odds: needsAdd}, true)
		if rolledBack += r.RolledBack; !strings.Contains(r.Launch.Module.String(), "fadd") {
			t.Errorf("seed %d ends on a case that hardly fails (%+v)", seed, r.Rate)
		}
	}
	if rolledBack == 0 {
		t.Error("luck never struck, so nothing was tested")
	}
}

func TestDeviceNeverSeesANewFault(t *testing.T) {
	device := &flakyDevice{random: rand.New(rand.NewPCG(1, 2)), odds: withRoot(1)}
	device.ran = func(l *launch.Launch) {
		if run, err := emulator.Run(t.Context(), l, emulator.Options{}); err != nil || run.Failure() != nil {
			t.Fatalf("the device was given a launch that fails (%v):\n%s", err, l.Module)
		}
	}
	reduceOn(t, device, true)
}
