package device_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/driver"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// The program is nvcc's, so its kernels are PTX.
func TestAHistoryRunsOnTheDevice(t *testing.T) {
	dir := t.TempDir()
	source, err := filepath.Abs("testdata/history.cu")
	must(t, err)
	testenv.BuildCUDA(t, 12, dir, "-arch=sm_80", "-lineinfo", source, "-o", "app")
	recorded := filepath.Join(dir, "recorded")
	_, err = reducer.Record(t.Context(), []string{filepath.Join(dir, "app")}, reducer.RecordOptions{Dir: recorded, NoGPU: true})
	must(t, err)

	m, onCUDA := newMachine(t), reducer.Options{On: reducer.OnCUDA}
	if r := reducer.Reduce(t.Context(), load(t, recorded), onCUDA).Report; !slices.Contains(r.ConfirmedOn, "cuda (Stand-in)") || r.Failure.Kind != "out-of-bounds" {
		t.Errorf("got %s", r.JSON())
	}
	m.script("llc", "exit 1")
	if r := reducer.Replay(t.Context(), load(t, recorded), onCUDA).Report; r.Outcome != reducer.Fail {
		t.Errorf("without LLVM: %s", r.JSON())
	}
	m.miscompute(`s/add\.s32/max.s32/`) // in the first kernel, whose result is then a valid index
	if r := reducer.Replay(t.Context(), load(t, recorded), onCUDA).Report; r.Outcome != reducer.Pass {
		t.Errorf("with another result of the first launch: %s", r.JSON())
	}
	m.nvidia(90, 12040)
	if r := reducer.Replay(t.Context(), load(t, recorded), onCUDA).Report; r.Outcome != reducer.Unknown || !strings.Contains(r.Reason, "PTX 8.8, which this driver, of CUDA 12.4, is too old for") {
		t.Errorf("with an older driver: %s", r.JSON())
	}
}

func TestTritonLaunchesOnTheDevice(t *testing.T) {
	newMachine(t).amd("gfx942", 62)
	for name, want := range map[string]reducer.Outcome{
		"softmax-sm90": reducer.Pass, "matmul-f16-s3-sm80": reducer.Pass, "matmul-f16-s1-sm90": reducer.Pass, "scatter-f16-sm90": reducer.Pass, "gelu-gfx942": reducer.Pass,
		"bug-mask-off-by-one-sm90": reducer.Fail, "bug-gather-index-gfx942": reducer.Fail,
	} {
		on := reducer.OnCUDA
		if strings.HasSuffix(name, "gfx942") {
			on = reducer.OnHIP
		}
		if r := reducer.Replay(t.Context(), load(t, testenv.Shared(t, "corpus", "triton", name)), reducer.Options{On: on, AbsoluteTolerance: 1e-3, RelativeTolerance: 1e-2}).Report; r.Outcome != want {
			t.Errorf("%s: %s", name, r.JSON())
		}
	}
}

func TestACooperativeLaunchMustFitTheGPU(t *testing.T) {
	b := newMachine(t).open(driver.CUDA, options(time.Minute))
	for blocks, want := range map[uint32]string{2: "", 100_000: "launch-limit"} {
		l := emptyKernel(t, driver.CUDA, "", "")
		l.Grid[0], l.Cooperative = blocks, true
		wantKind(t, b, l, want)
	}
}

func TestClusters(t *testing.T) {
	m := newMachine(t)
	l := kernelOf(t, driver.CUDA, `(ptr %out) {
  %blocks = call i32 @llvm.nvvm.read.ptx.sreg.cluster.nctarank()
  %before = atomicrmw max ptr %out, i32 %blocks monotonic
  ret void
}
declare i32 @llvm.nvvm.read.ptx.sreg.cluster.nctarank()`)
	l.Grid[0], l.Cluster = 16, launch.Dim{16, 1, 1}
	l.Buffers = []launch.Buffer{{Name: "out", Data: launch.Zeros(4), Expect: launch.BytesOf([]byte{16, 0, 0, 0})}}
	l.Args = []launch.Arg{{Kind: launch.BufferArg, Buffer: "out"}}
	wantKind(t, m.open(driver.CUDA, options(time.Minute)), l, "")
	m.nvidia(80, 12090)
	wantError(t, m.open(driver.CUDA, options(time.Minute)), l, "clusters, which need sm_90")
}

func TestTheReproducerRunsOnTheDevice(t *testing.T) {
	m := newMachine(t)
	m.script("nvcc", "exec "+testenv.Nvcc(t, 12)+` -ccbin g++ -cudart shared "$@"`) // so that it finds the stand-in
	t.Setenv("PATH", m.dir+":"+os.Getenv("PATH"))
	r := reducer.Reduce(t.Context(), caseOf(t, poke(t, driver.CUDA, 250)), reducer.Options{On: reducer.OnCUDA, BuildReproducer: true}).Report
	const note = "On `cuda (Stand-in)`, `repro.cu` ends with `an illegal memory access was encountered`."
	if r.Reproducer == nil || r.Reproducer.Outcome != reducer.Fail || !slices.Contains(r.Notes, note) {
		t.Errorf("got %s", r.JSON())
	}

	m.script("silent", "echo no error")
	m.script("compute-sanitizer", `"$5"; [ $2 != initcheck ] || { echo "========= Uninitialized __global__ memory read of size 4 bytes"; exit $4; }`)
	run, err := m.open(driver.CUDA, options(time.Minute)).RunProgram(t.Context(), filepath.Join(m.dir, "silent"))
	if err != nil || run.Sanitizer != "initcheck" || run.Symptom == nil || run.Symptom.Kind != "uninitialized" {
		t.Errorf("got %+v and %v", run, err)
	}
}
