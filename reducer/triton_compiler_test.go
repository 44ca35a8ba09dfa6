package reducer_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/llvm"
)

// withTriton is a machine whose python3 has Triton, and which has no triton-opt.
func withTriton(t *testing.T, command ...string) reducer.Options {
	python := testenv.Python(t)
	return reducer.Options{Command: command, Resolve: func(argv []string) ([]string, error) {
		if argv[0] != "python3" {
			return llvm.Lookup(argv)
		}
		return append([]string{"env", "PATH=" + filepath.Dir(python) + ":" + os.Getenv("PATH"), python}, argv[1:]...), nil
	}}
}

func TestTritonLogIsReducedWithItsPipeline(t *testing.T) {
	t.Parallel()
	run := exec.CommandContext(t.Context(), testenv.Python(t), compilerInput("two_ctas.py"))
	run.Env = append(os.Environ(), "TRITON_CACHE_DIR="+t.TempDir(), "PATH="+filepath.Dir(run.Path)+":"+os.Getenv("PATH"))
	log, err := run.CombinedOutput()
	if err == nil {
		t.Fatal("Triton compiles the script")
	}
	r := reduceAndReplay(t, filepath.Join(writeCase(t, map[string]string{"ci.log": string(log)}), "ci.log"), withTriton(t), withTriton(t))
	r.wantIn(t, "reproducer.mlir", "// RUN: triton-opt %s", "builtin.module(triton-nvidia-gpu-plan-cta)", "tt.reduce")
	r.wantIn(t, "report.md", "`TritonGPUPlanCTAPass` with `parent layout must have at least rank >= 2`")
	if r.After.Lines > 12 {
		t.Errorf("ends as\n%s", r.file(t, "reproducer.mlir"))
	}
	standIn := fmt.Sprintf("config.substitutions += [(%q, %q)]", "triton-opt ", testenv.Python(t)+" "+filepath.Join(r.dir, "triton_opt.py")+" ")
	wantLitFails(t, r.dir, "22", "parent layout must have at least rank >= 2", standIn)
}

func TestTritonScriptIsReducedAsPython(t *testing.T) {
	t.Parallel()
	r := reduceAndReplay(t, compilerInput("two_ctas.py"), withTriton(t), withTriton(t))
	if text := r.file(t, "two_ctas.py"); r.Failure.Pass != "TritonGPUPlanCTAPass" || strings.Contains(text, "if ") || !strings.Contains(text, "\n    tl.store(") {
		t.Errorf("%s in\n%s", r.Failure.Title, text)
	}
	r.wantIn(t, "reproducer.mlir", "mlir_reproducer")
}

func TestTritonBackEndCrashIsReducedAsIR(t *testing.T) {
	t.Parallel()
	dir := writeCase(t, map[string]string{"k.llir": `define ptx_kernel void @k(ptr addrspace(1) %p, float %x) {
		  %more = fadd float %x, 1.0
		  %y = call float @llvm.pow.f32(float %x, float %more)
		  store float %y, ptr addrspace(1) %p
		  ret void
		}
		declare float @llvm.pow.f32(float, float)`})
	r := reduceAndReplay(t, filepath.Join(dir, "k.llir"), withTriton(t, "triton-compile", "--target=cuda:90"), withTriton(t))
	if r.Failure.Pass != "SelectionDAGISel" || r.After.Instructions != 2 {
		t.Errorf("got\n%s", r.file(t, "report.md"))
	}
}

func TestEveryFormOfATritonCrashIsOneFailure(t *testing.T) {
	t.Parallel()
	dir := testenv.Shared(t, "corpus", "triton", "compiler-crash")
	for _, form := range []string{"sample.py", "crash.mlir", "crash.ttir", "crash.ttir python3 compile.py crash.ttir", "crash.ttir triton-compile --target=cuda:90 --num-ctas=2"} {
		words := strings.Fields(form)
		opts := withTriton(t, words[1:]...)
		r := reducer.Replay(t.Context(), loadCommand(t, filepath.Join(dir, words[0]), opts.Command...), opts)
		if f := r.Report.Failure; f == nil || f.Pass != "TritonGPUPlanCTAPass" || !strings.HasSuffix(f.Signature, "StorageUniquerSupport.h in TritonGPUPlanCTAPass") {
			t.Errorf("%s: %s", form, r.Report.JSON())
		}
	}
}

func TestWhatTritonCannotRunIsUnknown(t *testing.T) {
	t.Parallel()
	dir := writeCase(t, map[string]string{
		"empty.ttir": "module {\n  tt.func public @k() {\n    tt.return\n  }\n}\n", "junk.ttgir": "junk", "typo.py": "import triton\ntriton.jot\n",
	})
	for form, want := range map[string]string{
		"empty.ttir triton-opt --no-such-pass": "unknown pass no-such-pass",
		"junk.ttgir triton-opt --cse":          "Triton cannot parse junk.ttgir",
		"typo.py":                              "has no attribute 'jot'",
		"empty.ttir triton-compile --target=x": "write it as cuda:90",
	} {
		words := strings.Fields(form)
		opts := withTriton(t, words[1:]...)
		r := reducer.Replay(t.Context(), loadCommand(t, filepath.Join(dir, words[0]), opts.Command...), opts).Report
		if r.Outcome != reducer.Unknown || !strings.Contains(r.Reason, want) {
			t.Errorf("%s: %s", form, r.JSON())
		}
	}
}
