package reducer_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer"
)

func TestMiscompilesNameTheirPassAndLine(t *testing.T) {
	testenv.Tool(t, "opt-19")
	testenv.Tool(t, "opt-22")
	for _, tr := range faultyCases(t, "miscompile") {
		t.Run(tr.name(), func(t *testing.T) {
			t.Parallel()
			r, out := reduceTo(t, tr.dir, reducer.Options{})
			again := reducer.Replay(t.Context(), load(t, out), reducer.Options{}).Report
			for _, got := range []*reducer.Report{r, again} {
				if wantTruth(t, tr, got); got.Failure.Pass != tr.Pass || got.Failure.Signature != r.Failure.Signature {
					t.Errorf("got %+v", got.Failure)
				}
			}
			if t.Logf("%d instructions after %+v", r.After.Instructions, r.Runs); r.After.Instructions > 30 {
				t.Errorf("too large:\n%s", loadLaunch(t, out).Module)
			}
			if command := string(must(os.ReadFile(filepath.Join(out, "command")))(t)); !strings.Contains(command, " -passes="+tr.Pass+" ") {
				t.Errorf("the command is %s", command)
			}
			if markdown := string(must(os.ReadFile(filepath.Join(out, "report.md")))(t)); !strings.Contains(markdown, "```diff\n--- before\n+++ after") {
				t.Errorf("no diff in\n%s", markdown)
			}
			version := regexp.MustCompile(`version (\d+)`).FindStringSubmatch(r.ToolVersion)[1]
			wantLitFails(t, out, version, excludedStringFound)
			wantLitPasses(t, out, version, `config.substitutions += [("opt ", "opt -opt-bisect-limit=0 ")]`)
		})
	}
}

func copyWithCommand(t *testing.T, dir, command string) string {
	copied := t.TempDir()
	must(0, os.CopyFS(copied, os.DirFS(dir)))(t)
	must(0, os.WriteFile(filepath.Join(copied, "command"), []byte(command), 0o600))(t)
	return copied
}

func withCommand(t *testing.T, dir, command string) *reducer.Report {
	return reducer.Replay(t.Context(), load(t, copyWithCommand(t, dir, command)), reducer.Options{}).Report
}

func TestRightPipelinesAreNotBlamed(t *testing.T) {
	testenv.Tool(t, "opt-22")
	const optimise = "opt-22 -O3 kernel.ll -S -o -"
	for _, name := range []string{"ok-histogram", "ok-matmul", "ok-nbody", "ok-warp-reduce"} {
		if r := withCommand(t, testenv.Shared(t, "corpus", "launch", name), optimise); r.Outcome != reducer.Pass {
			t.Errorf("%s: %s", name, r.JSON())
		}
	}
	if r := withCommand(t, testenv.Shared(t, "corpus", "launch", "xs-lookup"), optimise); r.Failure == nil || r.Failure.Kind != "out-of-bounds" {
		t.Errorf("a fault of the input's own: %s", r.JSON())
	}
	if r := withCommand(t, testenv.Shared(t, "corpus", "launch", "ok-nbody"), "opt-22 -passes=nonsense kernel.ll -S"); r.Outcome != reducer.Unknown {
		t.Errorf("a command that fails: %s", r.JSON())
	}
}

func TestRoundingThatFlagsAllowIsNoMiscompile(t *testing.T) {
	testenv.Tool(t, "opt-22")
	dir := writeCase(t, map[string]string{
		"kernel.ll": `target triple = "nvptx64-nvidia-cuda"
			define ptx_kernel void @k(ptr %out, float %x) {
			  %big = fadd fast float %x, 1.0e8
			  %back = fsub fast float %big, 1.0e8
			  store float %back, ptr %out
			  ret void
			}`,
		"launch.json": `{"module": "kernel.ll", "grid": 1, "block": 1, "buffers": [{"name": "out", "size": 4}], "args": [{"buffer": "out"}, {"f32": 1}]}`,
	})
	r := withCommand(t, dir, "opt-22 -passes=instcombine kernel.ll -S")
	if r.Outcome != reducer.Pass || !strings.Contains(strings.Join(r.Notes, " "), "fast-math") {
		t.Errorf("got %s", r.JSON())
	}
}
