package reducer_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer"
)

const clangForPTX = "clang-22 -x cuda -nogpuinc -nogpulib --cuda-feature=+ptx80 --offload-arch=sm_80 -O2 kernel.cu"

func replayWiden(t *testing.T, command string) *reducer.Result {
	words := strings.Fields(command)
	return reducer.Replay(t.Context(), loadCommand(t, compilerInput("widen"), words...), reducer.Options{Command: words})
}

func TestLLCMiscompileIsFoundInItsPTX(t *testing.T) {
	r := reduceCommand(t, compilerInput("widen"), reducer.Options{Command: []string{testenv.Tool(t, "llc-22"), "-mcpu=sm_80", "-filetype=obj"}})
	if r.Failure.Pass != "nvptx-isel" || r.After.Instructions > 6 || !strings.Contains(r.ToolVersion, "version 22.") {
		t.Errorf("got %s", r.JSON())
	}
	r.wantIn(t, "report.md", "The first wrong value is that of `%wide = sext i32 %top to i64`", "mul.wide.s32")
	wantLitFails(t, r.dir, "22", excludedStringFound)
	wantLitPasses(t, r.dir, "22", `config.substitutions += [("llc ", "llc -O0 ")]`)
}

func TestChainIsCutToTheRunThatMiscompiles(t *testing.T) {
	testenv.Tool(t, "llc-22")
	r := reduceCommand(t, compilerInput("widen"), reducer.Options{Command: []string{"opt-22 -passes=sroa kernel.ll -o a.bc && llc-22 -mcpu=sm_80 a.bc"}})
	if got := r.file(t, "command"); got != "llc-22 -mcpu=sm_80 kernel.ll\n" || r.Failure.Pass != "nvptx-isel" {
		t.Errorf("blames %q, with %s", r.Failure.Pass, got)
	}
}

func TestCompilerAfterALaunchNeedsNoSecondLoad(t *testing.T) {
	r := reducer.Replay(t.Context(), load(t, compilerInput("widen")), reducer.Options{Command: []string{testenv.Tool(t, "llc-22"), "-mcpu=sm_80"}})
	if r.Report.Failure == nil || r.Report.Failure.Pass != "nvptx-isel" {
		t.Error(r.Text(""))
	}
}

func TestRightBackEndsAreNotBlamed(t *testing.T) {
	testenv.Tool(t, "llc-22")
	testenv.Tool(t, "clang-22")
	withCUDAOnPath(t)
	for _, command := range []string{"llc-22 -O0 -mcpu=sm_80", "opt-22 -O2", clangForPTX + " -c", "nvcc -arch=sm_80 -c kernel.cu"} {
		if r := replayWiden(t, command); r.Report.Outcome != reducer.Pass {
			t.Errorf("%s: %s", command, r.Text(""))
		}
	}
	for command, want := range map[string]string{
		"llc-22 -no-such-flag": "fails with exit status",
		"opt-22 kernel.cu":     "only clang and nvcc",
	} {
		if r := replayWiden(t, command); r.Report.Outcome != reducer.Unknown || !strings.Contains(r.Report.Reason, want) {
			t.Errorf("%s: %s", command, r.Text(""))
		}
	}
}

// No miscompile of source by either compiler is at hand, so sed is the faulty stage.
func TestMiscompileOfSourceNamesTheChangedLine(t *testing.T) {
	testenv.Tool(t, "clang-22")
	withCUDAOnPath(t)
	for name, c := range map[string]struct{ command, file, lost string }{
		"clang": {clangForPTX + " --cuda-device-only -S -o - | sed s/div.s32/div.u32/", "kernel.ll", "fmul"},
		"nvcc":  {"nvcc -arch=sm_80 -ptx kernel.cu -o k.ptx && sed s/div.s32/div.u32/ k.ptx", "kernel.cu", "unrelated"},
	} {
		t.Run(name, func(t *testing.T) {
			r, out := reduceTo(t, copyWithCommand(t, compilerInput("widen"), c.command), reducer.Options{})
			if r.Failure.Line != 4 || len(r.Hints) != 1 || !strings.Contains(r.Hints[0].Text, "`sdiv`") {
				t.Errorf("got %s", r.JSON())
			}
			if text := string(must(os.ReadFile(filepath.Join(out, c.file)))(t)); strings.Contains(text, c.lost) {
				t.Errorf("ends as\n%s", text)
			}
			if again := reducer.Replay(t.Context(), load(t, out), reducer.Options{}); again.Report.Outcome != reducer.Fail {
				t.Error(again.Text(""))
			}
			wantLitFails(t, out, "22", excludedStringFound)
			wantLitPasses(t, out, "22", `config.substitutions += [("s/div.s32/", "s/nothing/")]`)
		})
	}
}
