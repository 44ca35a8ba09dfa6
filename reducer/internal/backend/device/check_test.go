package device_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/reducer"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/driver"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/proof"
)

// withoutLLVM also gives the stand-in the IR of AMD's code objects, as a function changes it.
func (m *machine) withoutLLVM(gfx string, change func(string) string) {
	for _, name := range []string{"llc", "ld.lld", "llvm-link"} {
		m.script(name, "exit 1")
	}
	for _, l := range proof.Launches(driver.HIP, gfx) {
		must(m.t, os.WriteFile(filepath.Join(m.dir, l.Kernel+".ll"), []byte(change(l.Module.String())), 0o666))
	}
}

// checkDevices returns the differences, and the families that were skipped.
func checkDevices(t *testing.T) (differences, skipped []string) {
	must(t, reducer.CheckDevices(t.Context(), func(device string, check reducer.DeviceCheck) {
		for _, line := range check.Differences {
			differences = append(differences, device+": "+line)
		}
		if check.Skipped != "" {
			skipped = append(skipped, check.Family)
		}
	}))
	return differences, skipped
}

func TestASoundGPUIsProvedWithoutLLVM(t *testing.T) {
	for _, test := range []struct {
		sm, rocm int
		gfx      string
		skipped  []string
	}{{120, 70, "gfx942", nil}, {80, 60, "gfx1100", []string{"Hopper's arithmetic", "matrix cores", "overrun"}}} {
		m := newMachine(t)
		m.nvidia(test.sm, 12000)
		m.amd(test.gfx, test.rocm)
		m.withoutLLVM(test.gfx, func(text string) string { return text })
		if differences, skipped := checkDevices(t); differences != nil || !slices.Equal(skipped, test.skipped) {
			t.Errorf("%+v: %q were skipped, and these differ:\n%s", test, skipped, strings.Join(differences[:min(len(differences), 20)], "\n"))
		}
	}
}

func TestOneWrongInstructionIsFound(t *testing.T) {
	m := newMachine(t)
	m.nvidia(120, 12090)
	m.miscompute(`s/mul\.rz\.f64/mul.rn.f64/`)
	m.withoutLLVM("gfx90a", func(text string) string { return strings.ReplaceAll(text, "ashr i64", "lshr i64") })
	differences, _ := checkDevices(t)
	var blamed []string
	for _, line := range differences {
		blamed = append(blamed, line[:strings.LastIndexByte(line, '(')])
	}
	blamed = slices.Compact(blamed)
	if want := []string{"cuda (Stand-in), sm_120: mul.rz.f64", "hip (Stand-in), gfx90a: ashr i64"}; !slices.Equal(blamed, want) {
		t.Errorf("got %q, want %q", blamed, want)
	}
	m.with("no-device")
	if err := reducer.CheckDevices(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "no GPU was checked") {
		t.Errorf("got %v", err)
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
