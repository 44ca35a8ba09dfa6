package reducer_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/llvm"
)

// reduceFlaky reduces a case whose program is really run only one time in three, and else ends well.
func reduceFlaky(t *testing.T, seed uint64, program, path string, command ...string) commandResult {
	t.Helper()
	random := rand.New(rand.NewPCG(seed, 0))
	resolve := func(argv []string) ([]string, error) {
		if argv[0] == program && random.IntN(3) != 0 {
			argv = []string{"true"}
		}
		return llvm.Lookup(argv)
	}
	result := reducer.Reduce(t.Context(), loadCommand(t, path, command...), reducer.Options{Jobs: 1, Command: command, Resolve: resolve})
	saved := commandResult{result.Report, filepath.Join(t.TempDir(), "out")}
	if err := result.Save(saved.dir, ""); err != nil || result.Reduced == nil {
		t.Fatalf("seed %d: %v\n%s", seed, err, result.Text(""))
	}
	return saved
}

func TestFlakyCompilerCrashIsReducedInFull(t *testing.T) {
	llc := testenv.Tool(t, "llc-22")
	const seeds = 8
	noticed := 0
	for seed := range uint64(seeds) {
		r := reduceFlaky(t, seed, llc, powerExample, llc, "-o", "/dev/null")
		r.wantIn(t, "power.ll", "llvm.pow")
		if r.FailureRate == nil { // it failed at the start and at the end, as a steady one does
			continue
		}
		noticed++
		if r.After.Instructions != 2 {
			t.Errorf("seed %d: %s", seed, r.JSON())
		}
		r.wantIn(t, "report.md", "The failure is flaky")
	}
	if noticed <= seeds/2 {
		t.Errorf("the failure was seen to be flaky %d times in %d", noticed, seeds)
	}
}

func TestFlakyProgramCrashIsReducedInFull(t *testing.T) {
	needOffloading(t)
	dir := t.TempDir()
	for name, text := range map[string]string{
		"command":   "clang-22 -g program.c -o program && ./program",
		"program.c": "int unrelated;\nint *p;\nint main(void) {\n  unrelated = 1;\n  return *p;\n}\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	r := reduceFlaky(t, 1, "sh", dir)
	if text := r.file(t, "program.c"); strings.Contains(text, "unrelated") || r.Failure.Line != 5 {
		t.Errorf("line %d of\n%s", r.Failure.Line, text)
	}
	r.wantIn(t, "report.md", "The failure is flaky")
}
