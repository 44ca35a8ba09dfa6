package device_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/device"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/driver"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases/caseio"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/cudart"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

func TestWhichCodeAGPURuns(t *testing.T) {
	for cpu, want := range map[string]string{
		"sm_80": "sm_80 sm_90 sm_100 sm_103 sm_120", "sm_90a": "sm_90", "sm_100a": "sm_100", "sm_100f": "sm_100 sm_103", "sm_120": "sm_120",
		"gfx90a": "gfx90a", "gfx9-4-generic": "gfx942", "gfx11-generic": "gfx1100",
	} {
		got := slices.DeleteFunc(strings.Fields("sm_75 sm_80 sm_90 sm_100 sm_103 sm_120 gfx90a gfx942 gfx1100"), func(arch string) bool { return !device.Runs(arch, cpu) })
		if strings.Join(got, " ") != want {
			t.Errorf("%s runs on %s, want %s", cpu, got, want)
		}
	}
}

func emptyKernel(t *testing.T, api driver.API, attributes, rest string) *launch.Launch {
	return kernelOf(t, api, "() "+attributes+" {\n  ret void\n}\n"+rest)
}

func TestCodeSuitsTheGPUAndItsDriver(t *testing.T) {
	m := newMachine(t)
	for _, test := range []struct {
		sm, cuda            int
		attributes, refusal string
	}{
		{121, 12090, "", ""},
		{100, 12080, `"target-cpu"="sm_100a"`, ""},
		{90, 12040, `"target-cpu"="sm_90a" "target-features"="+ptx88"`, ""},
		{100, 12090, `"target-cpu"="sm_90a"`, "compiled for sm_90a, which this GPU, an sm_100, does not run"},
	} {
		m.nvidia(test.sm, test.cuda)
		b, l := m.open(driver.CUDA, options(time.Minute)), emptyKernel(t, driver.CUDA, test.attributes, "")
		if test.refusal == "" {
			wantKind(t, b, l, "")
		} else {
			wantError(t, b, l, test.refusal)
		}
	}
	m.script("llc", "exec "+testenv.Tool(t, "llc-19")+` "$@"`)
	b := m.open(driver.CUDA, options(time.Minute))
	wantKind(t, b, emptyKernel(t, driver.CUDA, "", ""), "")
	wantError(t, b, emptyKernel(t, driver.CUDA, `"target-cpu"="sm_100"`, ""), "llc is too old")
}

func TestInstructionsOfOneArchitectureGoOnlyToIt(t *testing.T) {
	m := newMachine(t)
	l := kernelOf(t, driver.CUDA, `() {
  call void asm sideeffect "wgmma.fence.sync.aligned;", ""()
  ret void
}`)
	l.Block[0] = 128
	wantKind(t, m.open(driver.CUDA, options(time.Minute)), l, "")
	m.nvidia(100, 12090)
	wantError(t, m.open(driver.CUDA, options(time.Minute)), l, "compiled for sm_90a")
}

func TestCodeObjectsSuitROCm(t *testing.T) {
	m := newMachine(t)
	m.amd("gfx942", 62)
	b := m.open(driver.HIP, options(time.Minute))
	wantKind(t, b, emptyKernel(t, driver.HIP, "", "!llvm.module.flags = !{!0}\n"+`!0 = !{i32 1, !"amdhsa_code_object_version", i32 600}`), "")
	wantError(t, b, emptyKernel(t, driver.HIP, `"target-cpu"="gfx9-4-generic"`, ""), "needs ROCm 6.3, and this is 6.2")
}

func TestSharedMemoryIsOptedInTo(t *testing.T) {
	m := newMachine(t)
	m.nvidia(120, 12090)
	b := m.open(driver.CUDA, options(time.Minute))
	for dynamic, want := range map[uint64]string{20 << 10: "", 59 << 10: "", 60 << 10: "launch-limit"} {
		l := kernelOf(t, driver.CUDA, `() {
  store volatile i32 1, ptr addrspace(3) @fixed
  ret void
}
@fixed = internal addrspace(3) global [10240 x i32] undef, align 4`)
		l.SharedBytes = dynamic
		wantKind(t, b, l, want)
	}
}

func TestStackAndHeap(t *testing.T) {
	m := newMachine(t)
	b := m.open(driver.CUDA, options(time.Minute))
	deep := func(stack, heap uint64) *launch.Launch {
		l := kernelOf(t, driver.CUDA, `() {
  call void @down(i32 100)
  ret void
}
define void @down(i32 %n) noinline {
  %pad = alloca [64 x i32]
  %last = icmp eq i32 %n, 0
  br i1 %last, label %end, label %more
more:
  %less = sub i32 %n, 1
  call void @down(i32 %less)
  br label %end
end:
  store volatile i32 %n, ptr %pad
  ret void
}`)
		l.StackBytes, l.HeapBytes = stack, heap
		return l
	}
	if notes := wantKind(t, b, deep(0, 0), "").Notes; len(notes) != 1 || !strings.Contains(notes[0], "256 KiB") {
		t.Errorf("the notes are %q", notes)
	}
	m.wantIn("limits", "stack=262144")
	if r := reducer.Replay(t.Context(), caseOf(t, deep(64<<10, 1<<30)), reducer.Options{On: reducer.OnCUDA}).Report; r.Outcome != reducer.Pass || len(r.Notes) != 1 {
		t.Errorf("got %s", r.JSON())
	}
	m.wantIn("limits", "heap=1073741824 stack=65536")
	wantKind(t, b, deep(1024, 0), "out-of-bounds")
}

func TestMathematicsComesFromTheVendorsLibrary(t *testing.T) {
	forBothVendors(t, func(t *testing.T, m *machine, api driver.API) {
		l := kernelOf(t, api, `(ptr %out) {
  %x = load <2 x float>, ptr %out, align 8
  %y = call <2 x float> @llvm.exp.v2f32(<2 x float> %x)
  store <2 x float> %y, ptr %out, align 8
  %second = getelementptr i8, ptr %out, i64 8
  %a = load double, ptr %second, align 8
  %b = call double @llvm.cos.f64(double %a)
  %c = call double @cbrt(double %b)
  store double %c, ptr %second, align 8
  ret void
}
declare <2 x float> @llvm.exp.v2f32(<2 x float>)
declare double @llvm.cos.f64(double)
declare double @cbrt(double)`)
		ones := []byte{0, 0, 0x80, 0x3f, 0, 0, 0x80, 0x3f, 0, 0, 0, 0, 0, 0, 0xf0, 0x3f}
		l.Buffers = []launch.Buffer{{Name: "out", Data: launch.Zeros(16), Expect: launch.BytesOf(ones)}}
		l.Args = []launch.Arg{{Kind: launch.BufferArg, Buffer: "out"}}
		wantKind(t, m.open(api, options(time.Minute)), l, "")

		t.Setenv("CUDA_PATH", "")
		if _, err := device.MathLibrary(api, "gfx90a", 64); err != nil {
			wantError(t, m.open(api, options(time.Minute)), l, "calls cbrt, and NVIDIA's libdevice.10.bc was not found")
		}
	})
}

// recordWithSDK builds a program as docs/recording.md says, and returns its failing launch.
func recordWithSDK(t *testing.T, source string) string {
	dir := t.TempDir()
	library, err := shim.Load(t.Context(), cudart.Library(), dir)
	must(t, err)
	must(t, library.WriteSDK(filepath.Join(dir, "sdk")))
	build := exec.CommandContext(t.Context(), "sh", "-ec", `CUDA="-O2 -g -x cuda --offload-arch=sm_80 -nogpuinc -nogpulib -Isdk/include -include cuda_runtime.h"
$0 $CUDA --cuda-feature=+ptx80 --offload-device-only -emit-llvm -c $1 -o app.bc
$0 $CUDA --offload-host-only -Xclang -fcuda-include-gpubinary -Xclang app.bc $1 -Lsdk/lib -lcudart -o app`, testenv.Tool(t, "clang++-22"), source)
	build.Dir = dir
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	out := filepath.Join(dir, "recorded")
	_, err = reducer.Record(t.Context(), []string{filepath.Join(dir, "app")}, reducer.RecordOptions{Dir: out, NoGPU: true, Stderr: os.Stderr})
	must(t, err)
	return out
}

func TestCorpusOfDevices(t *testing.T) {
	dir := func(name string) string { return testenv.Shared(t, "corpus", "devices", name) }
	overruns := []string{recordWithSDK(t, filepath.Join(dir("sdk-math"), "app.cu")), recordWithSDK(t, filepath.Join(dir("nested-overrun"), "app.cu"))}
	m := newMachine(t)
	launchOf := func(dir string) *launch.Launch {
		c, err := caseio.Load(t.Context(), dir)
		must(t, err)
		return c.Launch
	}
	for _, sm := range []int{80, 90, 100, 120, 121} {
		m.nvidia(sm, 12090)
		b := m.open(driver.CUDA, options(time.Minute))
		for name, least := range map[string]int{"blackwell": 120, "shared-sum": 90, "recursion": 90} {
			l := launchOf(dir(name))
			if sm < least {
				wantError(t, b, l, "does not run")
				l.Module = retargeted(t, l, fmt.Sprint("sm_", least), fmt.Sprint("sm_", sm))
			}
			if notes := wantKind(t, b, l, "").Notes; (name == "recursion") != (len(notes) == 1) {
				t.Errorf("%s on sm_%d has the notes %q", name, sm, notes)
			}
		}
		for _, recorded := range overruns {
			wantKind(t, m.open(driver.CUDA, options(time.Minute)), launchOf(recorded), "out-of-bounds")
			m.wantUnmapped(launchOf(recorded))
		}
	}
	for _, rocm := range []int{60, 61, 62, 63, 64, 70} {
		m.amd("gfx90a", rocm)
		wantKind(t, m.open(driver.HIP, options(time.Minute)), launchOf(dir("hip-v5")), "")
	}
}

func retargeted(t *testing.T, l *launch.Launch, from, to string) *ir.Module {
	m, err := ir.Parse(strings.ReplaceAll(l.Module.String(), from, to))
	must(t, err)
	return m
}
