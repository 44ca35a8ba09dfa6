package device_test

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/device"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/driver"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases/caseio"
)

func forBothVendors(t *testing.T, test func(t *testing.T, m *machine, api driver.API)) {
	for _, api := range []driver.API{driver.CUDA, driver.HIP} {
		t.Run(string(api), func(t *testing.T) { test(t, newMachine(t), api) })
	}
}

func TestFaultsAndRestarts(t *testing.T) {
	forBothVendors(t, func(t *testing.T, m *machine, api driver.API) {
		b := m.open(api, options(time.Minute))
		if got := wantKind(t, b, expecting(poke(t, api, 2), 7), "").Buffers["data"].Read(8, 1)[0]; got != 7 || b.Name() != string(api)+" (Stand-in)" {
			t.Errorf("%s stored %d", b.Name(), got)
		}
		m.wantLog("start probe kernel kernel")

		first := wantKind(t, b, poke(t, api, 252), "out-of-bounds")
		m.wantLog("kernel start probe")
		if second := wantKind(t, b, poke(t, api, 300), "out-of-bounds"); second.Symptom.Signature != first.Symptom.Signature {
			t.Errorf("%q and %q differ", first.Symptom.Signature, second.Symptom.Signature)
		}
		wantKind(t, b, expecting(poke(t, api, 2), 8), "wrong-result")
		m.wantLog("kernel start probe kernel")

		wantKind(t, m.open(api, options(time.Minute)), poke(t, api, -1), "out-of-bounds")
		m.wantLog("start probe kernel kernel start probe")
	})
}

func TestDeadline(t *testing.T) {
	forBothVendors(t, func(t *testing.T, m *machine, api driver.API) {
		cure := m.with("hang")
		wantKind(t, m.open(api, options(100*time.Millisecond)), poke(t, api, 2), "hang")
		m.wantLog("start probe kernel start probe")

		// A kill that leaves the GPU unable to run anything is no verdict, then or later.
		m.with("sickens")
		b := m.open(api, options(time.Second))
		wantError(t, b, poke(t, api, 2), "cannot run a known-good kernel")
		cure()
		wantError(t, b, poke(t, api, 2), "cannot run a known-good kernel")
	})
}

func TestTroublesOfTheMachine(t *testing.T) {
	forBothVendors(t, func(t *testing.T, m *machine, api driver.API) {
		b := m.open(api, options(time.Minute))
		cure := m.with("full")
		wantError(t, b, poke(t, api, 2), "out of memory")
		m.wantLog("start probe start probe")
		cure()

		wantKind(t, b, expecting(pinned(poke(t, api, 2), true), 7), "")
		cure = m.with("moved")
		wantError(t, b, nested(t, api, 2, hidden), "need the recorded address 0x7e0000000000")
		wantKind(t, b, expecting(pinned(poke(t, api, 2), true), 7), "") // and the pointer comes back as it was
		wantKind(t, b, expecting(pinned(poke(t, api, 2), false), 7), "")
		cure()

		cure = m.with("no-virtual-memory")
		wantKind(t, b, expecting(poke(t, api, 2), 7), "")
		wantKind(t, b, expecting(pinned(poke(t, api, 2), true), 7), "")
		wantError(t, b, nested(t, api, 2, hidden), "no virtual memory API")
		cure()

		other := map[driver.API]driver.API{driver.CUDA: driver.HIP, driver.HIP: driver.CUDA}[api]
		wantError(t, b, poke(t, other, 2), "which "+string(api)+" does not run")

		m.with("no-device")
		if _, err := device.Open(t.Context(), api, options(time.Minute)); err == nil || !strings.Contains(err.Error(), "error 100") {
			t.Errorf("got %v", err)
		}
	})
}

func TestLaunchesThatTheDriverRefuses(t *testing.T) {
	m := newMachine(t)
	b := m.open(driver.CUDA, options(time.Minute))
	large := poke(t, driver.CUDA, 2)
	large.Block[0] = 2048
	wantKind(t, b, large, "launch-limit")
}

func TestOneUserOfAGPUAtATime(t *testing.T) {
	m := newMachine(t)
	b := m.open(driver.CUDA, options(time.Minute))
	must(t, b.Check(t.Context()))
	lock, err := os.Open("/tmp/gpu-reduce-" + bus + ".lock")
	must(t, err)
	must(t, unix.Flock(int(lock.Fd()), unix.LOCK_EX))
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if err := b.Check(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	must(t, lock.Close())
	must(t, b.Check(t.Context()))
}

// The stand-in for compute-sanitizer runs the job, whose exact allocations make it fault.
func TestSanitizerSpeaksWhereTheDeviceIsSilent(t *testing.T) {
	m := newMachine(t)
	m.script("compute-sanitizer", `echo "$2" >>"$STAND_IN_DIR/log"; STAND_IN_SANITIZER=1 "$5" || { echo "========= Invalid __global__ write of size 4 bytes"; exit "$4"; }`)
	t.Setenv("PATH", m.dir+":"+os.Getenv("PATH"))
	b := m.open(driver.CUDA, options(time.Minute))
	wantKind(t, b, poke(t, driver.CUDA, 2), "")
	m.wantLog("start probe kernel kernel memcheck start kernel racecheck start kernel synccheck start kernel")
	m.with("no-virtual-memory")
	wantKind(t, b, nested(t, driver.CUDA, 250, 0), "out-of-bounds")
	m.wantLog("start probe start probe kernel memcheck start kernel")
	wantKind(t, b, poke(t, driver.CUDA, 2), "")
	m.wantLog("memcheck start kernel")
}

func TestCorpusOnTheStandIn(t *testing.T) {
	newMachine(t)
	for _, test := range []struct {
		name string
		on   reducer.Backend
		want reducer.Outcome
	}{{"ok-warp-reduce", reducer.OnCUDA, reducer.Pass}, {"ok-histogram", reducer.OnHIP, reducer.Pass}, {"rmsnorm-misaligned", reducer.OnCUDA, reducer.Fail}, {"tree-null", reducer.OnHIP, reducer.Fail}} {
		c, err := reducer.Load(t.Context(), testenv.Shared(t, "corpus", "launch", test.name))
		must(t, err)
		r := reducer.Reduce(t.Context(), c, reducer.Options{On: test.on}).Report
		if r.Outcome != test.want || !slices.Contains(r.ConfirmedOn, string(test.on)+" (Stand-in)") || test.want == reducer.Fail && r.After.Threads >= r.Before.Threads {
			t.Errorf("%s: %s", test.name, r.JSON())
		}
	}
}

func TestMissingDriver(t *testing.T) {
	if b, err := device.Open(t.Context(), driver.CUDA, options(time.Minute)); err == nil {
		must(t, b.Close())
		t.Skip("this machine has an NVIDIA GPU")
	}
	c, err := reducer.Load(t.Context(), testenv.Root()+"/examples/xs-lookup")
	must(t, err)
	if r := reducer.Replay(t.Context(), c, reducer.Options{On: reducer.OnCUDA}).Report; r.Outcome != reducer.Unknown || !strings.Contains(r.Reason, "cannot run on cuda") {
		t.Errorf("got %s", r.JSON())
	}
}

func TestLimitsComeFromTheDevice(t *testing.T) {
	// The table gives sm_90 227 KiB, and the stand-in says 48.
	want := map[driver.API]uint64{driver.CUDA: 48 << 10, driver.HIP: 64 << 10}
	forBothVendors(t, func(t *testing.T, m *machine, api driver.API) {
		m.with("little-shared-memory")
		limits, err := reducer.DeviceLimits(t.Context(), reducer.Backend(api), map[string]uint64{"threads": 7})
		must(t, err)
		analysis, err := reducer.Analyze(t.Context(), []string{testenv.Shared(t, "corpus", "launch", "argmax-uninit")}, reducer.AnalyzeOptions{Limits: limits})
		must(t, err)
		got := map[string]uint64{}
		for _, limit := range analysis.Limits {
			if limit.Limit != nil {
				got[limit.Name] = *limit.Limit
			}
		}
		if got["shared-bytes"] != want[api] || got["threads"] != 7 {
			t.Errorf("the limits are %v", got)
		}
	})
}

func TestSearchMovesToADeviceThatDisagreesWithTheEmulator(t *testing.T) {
	newMachine(t).with("idle") // it skips every kernel but the known-good one
	dir := t.TempDir()
	must(t, caseio.Write(dir, &cases.Case{Launch: expecting(poke(t, driver.CUDA, 2), 7)}, nil))
	c, err := reducer.Load(t.Context(), dir)
	must(t, err)
	if r := reducer.Replay(t.Context(), c, reducer.Options{}).Report; r.Outcome != reducer.Pass {
		t.Fatalf("in the emulator: %s", r.JSON())
	}
	result := reducer.Reduce(t.Context(), c, reducer.Options{On: reducer.OnCUDA})
	r := result.Report
	if r.Outcome != reducer.Fail || r.Failure.Kind != "wrong-result" || r.After.Instructions != 2 || !slices.Equal(r.ConfirmedOn, []string{"cuda (Stand-in)"}) {
		t.Fatalf("got %s", r.JSON())
	}
	if again := reducer.Replay(t.Context(), result.Reduced, reducer.Options{On: reducer.OnCUDA}).Report; again.Outcome != reducer.Fail {
		t.Errorf("the result passes: %s", again.JSON())
	}
}
