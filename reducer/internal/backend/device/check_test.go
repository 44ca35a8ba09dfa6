package device_test

import (
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cmd/devicecheck/check"
)

func TestDeviceCheckNeedsNoLLVMOnceItIsPacked(t *testing.T) {
	m, dir := newMachine(t), filepath.Join(t.TempDir(), "cases")
	var cases []string
	for _, name := range []string{"ok-warp-reduce", "rmsnorm-misaligned", "tree-null"} {
		cases = append(cases, testenv.Shared(t, "corpus", "launch", name))
	}
	must(t, check.Pack(t.Context(), dir, cases, io.Discard))
	m.script("llc", "exit 1")
	var log strings.Builder
	if err := check.Run(t.Context(), dir, &log); err != nil || strings.Count(log.String(), "\n") != 2 ||
		!strings.Contains(log.String(), "ok   faults.1.rmsnorm-misaligned: misaligned address") || !strings.Contains(log.String(), "ok   matches.0.ok-warp-reduce") {
		t.Errorf("got %v\n%s", err, &log)
	}
	m.with("idle")
	if err := check.Run(t.Context(), dir, io.Discard); err == nil || !strings.Contains(err.Error(), "0 of 2 cases") {
		t.Errorf("on a GPU that skips kernels: got %v", err)
	}
}

func TestDiagnose(t *testing.T) {
	m := newMachine(t)
	says := func(ok bool, part string) {
		t.Helper()
		all := reducer.Diagnose(t.Context())
		if !slices.ContainsFunc(all, func(d reducer.Diagnosis) bool { return d.OK == ok && strings.Contains(d.Detail, part) }) {
			t.Errorf("%+v lacks %q", all, part)
		}
	}
	says(true, "hip (Stand-in), gfx90a, runs a known-good kernel")
	m.with("no-device")
	says(false, "check nvidia-smi")
}
