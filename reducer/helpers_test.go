package reducer_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases/caseio"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func load(t testing.TB, dir string) *reducer.Case { return must(reducer.Load(t.Context(), dir))(t) }

func loadLaunch(t testing.TB, dir string) *launch.Launch {
	return must(caseio.Load(t.Context(), dir))(t).Launch
}

// reduceTo reduces a case that must fail, and returns the report and the folder of the result.
func reduceTo(t testing.TB, dir string, opts reducer.Options) (*reducer.Report, string) {
	t.Helper()
	result := reducer.Reduce(t.Context(), load(t, dir), opts)
	if result.Report.Outcome != reducer.Fail {
		t.Fatalf("no reduction:\n%s", result.Text(""))
	}
	for _, note := range result.Report.Notes {
		if strings.Contains(note, "bug in gpu-reduce") {
			t.Error(note)
		}
	}
	out := filepath.Join(t.TempDir(), "reduced")
	if err := result.Save(out, ""); err != nil {
		t.Fatal(err)
	}
	return result.Report, out
}

func run(t testing.TB, stdin, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, program), args...)
	cmd.Stdin = strings.NewReader(stdin)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, stderr.String())
	}
	return string(out)
}

// compile returns the assembly of a launch for its own target.
func compile(t testing.TB, l *launch.Launch) string {
	t.Helper()
	args := []string{"-mcpu=sm_90", "-mattr=+ptx80"}
	if strings.HasPrefix(l.Module.Triple, "amdgcn") {
		args = []string{"-mcpu=gfx90a"}
	}
	return run(t, l.Module.String(), "llc-22", args...)
}

// A truth is the known answer for a case.
type truth struct {
	dir        string
	Kind       string
	File       string
	Line       int
	AlsoLine   int   `json:"also_line"`
	CauseLines []int `json:"cause_lines"`
	Access     string
	Buffer     string
	Pass       string
}

func (tr truth) name() string { return filepath.Base(tr.dir) }

func (tr truth) isMemoryFault() bool {
	return tr.Kind == "out-of-bounds" || tr.Kind == "null-pointer" || tr.Kind == "misaligned"
}

func faultyCases(t testing.TB, corpus string) []truth {
	var truths []truth
	for _, file := range must(filepath.Glob(filepath.Join(testenv.Shared(t, "corpus", corpus), "*", "truth.json")))(t) {
		tr := truth{dir: filepath.Dir(file)}
		if err := json.Unmarshal(must(os.ReadFile(file))(t), &tr); err != nil {
			t.Fatal(err)
		}
		if tr.Kind != "none" {
			truths = append(truths, tr)
		}
	}
	if len(truths) == 0 {
		t.Fatal("the corpus has no faulty case")
	}
	return truths
}

func recordedOverrun(t testing.TB) truth {
	return truth{dir: testenv.Shared(t, "recordings", "oob"), Kind: "out-of-bounds", File: "oob.c", Line: 14, Access: "write", Buffer: "arg1"}
}
