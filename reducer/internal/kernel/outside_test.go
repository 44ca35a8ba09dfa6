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
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/task"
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
func reduceOn(t *testing.T, device *flakyDevice, screened bool) task.Result {
	t.Helper()
	c, err := caseio.Load(t.Context(), testenv.Root()+"/cmd/gpu-reduce/testdata/gather")
	if err != nil {
		t.Fatal(err)
	}
	c.Launch.Buffer("index").Data = launch.Zeros(128)
	if !screened {
		text := strings.Replace(c.Launch.Module.String(), "  ret void", "  call void @unmodelled()\n  ret void", 1)
		c.Launch.Module, err = ir.Parse(text + "declare void @unmodelled()\n")
		if err != nil {
			t.Fatal(err)
		}
	}
	open := func(context.Context, *task.Task) (backend.Backend, error) { return device, nil }
	result := task.Driver{Modes: kernel.Modes(kernel.Settings{Open: open})}.Reduce(t.Context(), c)
	if result.Reduced == nil || hasNote(result, "crashed") || hasNote(result, "could not screen") == screened {
		t.Fatalf("%s", result.Page.JSON())
	}
	return result
}

func hasNote(r task.Result, text string) bool {
	return strings.Contains(strings.Join(r.Page.Notes, " "), text)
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
		if text := r.Reduced.Launch.Module.String(); withRoot(1)(text) == 0 || r.Reduced.Launch.Module.InstrCount() > 6 || r.Reduced.Launch.Threads() > 1 {
			t.Errorf("seed %d: %d threads of\n%s", seed, r.Reduced.Launch.Threads(), text)
		}
		if rate := r.Page.FailureRate; rate.Failed == 0 || rate.Runs < 10 {
			t.Errorf("seed %d: the final rate is %+v", seed, r.Page.FailureRate)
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
		if hasNote(r, "took back") {
			rolledBack++
		}
		if !strings.Contains(r.Reduced.Launch.Module.String(), "fadd") {
			t.Errorf("seed %d ends on a case that hardly fails (%+v)", seed, r.Page.FailureRate)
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
