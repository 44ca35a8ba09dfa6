package reducer_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer"
)

var (
	filledLine = regexp.MustCompile(`(?m)^[ \t]*\S`)
	codeLine   = regexp.MustCompile(`(?m)^[ \t]*[^\s;]`)
)

// wantNoLargerThan holds a result against llvm-reduce's, whose lines are counted without blank ones and comments.
func wantNoLargerThan(t *testing.T, r commandResult, name string, instructions, lines int) {
	t.Helper()
	text := r.file(t, name)
	if got := len(codeLine.FindAllString(text, -1)); r.After.Instructions > instructions || got > lines+lines/10 {
		t.Errorf("llvm-reduce leaves %d instructions and %d lines, and we\n%s", instructions, lines, text)
	}
}

func withCUDAOnPath(t *testing.T) {
	t.Setenv("PATH", os.Getenv("PATH")+string(os.PathListSeparator)+filepath.Dir(testenv.Nvcc(t, 12)))
}

// madeByClang runs the command that writes a case's crash reproducer, and returns its script.
func madeByClang(t *testing.T, dir, command string) string {
	copied, words := t.TempDir(), strings.Fields(command)
	must(0, os.CopyFS(copied, os.DirFS(dir)))(t)
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, words[0]), words[1:]...)
	cmd.Dir, cmd.Env = copied, append(os.Environ(), "LLVM_DISABLE_SYMBOLIZATION=1")
	said, _ := cmd.CombinedOutput() // it crashes
	scripts := must(filepath.Glob(filepath.Join(copied, "*.sh")))(t)
	if len(scripts) != 1 {
		t.Fatalf("no reproducer was written:\n%s", said)
	}
	return scripts[0]
}

func TestCompilerCorpus(t *testing.T) {
	testenv.Tool(t, "llc-22")
	testenv.Tool(t, "lld-22")
	withCUDAOnPath(t)
	for _, c := range []struct {
		name, input, llvm string
		// says is what the emitted tests must fail with. The case of sed has none.
		says                string
		instructions, lines int // that llvm-reduce leaves, if it reads the case
	}{
		{name: "back-end-miscompile", llvm: "22", says: excludedStringFound + `(?s).*mul.wide.s32`},
		{name: "debug-records", llvm: "22", says: "unable to map instruction: DBG_VALUE", instructions: 1, lines: 19},
		{name: "heap-corruption", llvm: "22", says: "Running pass 'Machine Instruction Scheduler'", instructions: 5, lines: 12},
		{name: "innocent-function", llvm: "22", says: `cannot select: .*G_PHI.*guilty`, instructions: 6, lines: 11},
		{name: "lto", llvm: "22", says: "Cannot select: .*FP_CLASS", instructions: 5, lines: 13},
		{name: "mir", llvm: "22", says: `cannot select: .*G_PHI.*guilty`, lines: 411},
		{name: "pointer-through-integer"},
		{name: "ptxas", llvm: "22", says: "Invalid initial value expression", instructions: 2, lines: 8},
		{name: "second-run-line", input: "two-runs.ll", llvm: "22", says: "Cannot select: .*FP_CLASS", instructions: 2, lines: 7},
		{name: "standard-headers", llvm: "19", says: "parsing function body 'total'"},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := testenv.Shared(t, "corpus", "compiler", c.name)
			var truth struct {
				File, Keeps, Kind, Make string
				MaxLines                int `json:"max_lines"`
			}
			must(0, json.Unmarshal(must(os.ReadFile(filepath.Join(dir, "truth.json")))(t), &truth))(t)
			input := filepath.Join(dir, c.input)
			if truth.Make != "" {
				input = madeByClang(t, dir, truth.Make)
			}
			report, out := reduceTo(t, input, reducer.Options{Jobs: 2})
			r, again := commandResult{report, out}, reducer.Replay(t.Context(), load(t, out), reducer.Options{})
			// One run of a compiler that corrupts its memory may show only a bad access.
			corrupts := strings.Contains(r.Failure.Signature, "memory corruption")
			if f := again.Report.Failure; f == nil || f.Pass != r.Failure.Pass || f.Signature != r.Failure.Signature && !corrupts {
				t.Fatalf("the original has %s, but the result: %s", r.Failure.Signature, again.Text(""))
			}
			results := must(filepath.Glob(filepath.Join(r.dir, truth.File)))(t)
			if len(results) != 1 {
				t.Fatalf("%s is %q", truth.File, results)
			}
			name := filepath.Base(results[0])
			text := r.file(t, name)
			if len(filledLine.FindAllString(text, -1)) > truth.MaxLines || !strings.Contains(text, truth.Keeps) || truth.Kind != "" && r.Failure.Kind != truth.Kind {
				t.Errorf("want %+v, got %s of\n%s", truth, r.Failure.Kind, text)
			}
			if c.lines > 0 {
				wantNoLargerThan(t, r, name, c.instructions, c.lines)
			}
			if c.says != "" {
				wantLitFails(t, r.dir, c.llvm, c.says)
			}
			if c.name == "pointer-through-integer" && (!strings.Contains(text, "@k(ptr") || longNumber.MatchString(text)) {
				t.Errorf("it has lost its pointer:\n%s", text)
			}
			t.Logf("%d instructions and %d lines after %d runs", r.After.Instructions, len(codeLine.FindAllString(text, -1)), r.Runs.External)
		})
	}
}
