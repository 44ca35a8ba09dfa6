package reducer_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer"
)

type tritonTruth struct {
	dir       string
	Outcome   reducer.Outcome
	Kind      string
	Also      []string
	Line      int
	CauseLine int `json:"cause_line"`
	Tolerance struct{ Atol, Rtol float64 }
}

func (tr tritonTruth) options() reducer.Options {
	return reducer.Options{AbsoluteTolerance: tr.Tolerance.Atol, RelativeTolerance: tr.Tolerance.Rtol}
}

func (tr tritonTruth) agreesWith(r *reducer.Report) bool {
	f := r.Failure
	return r.Outcome == tr.Outcome && (f == nil || f.Line == tr.Line && (f.Kind == tr.Kind || slices.Contains(tr.Also, f.Kind)))
}

func tritonCases(t *testing.T) []tritonTruth {
	var truths []tritonTruth
	for _, file := range must(filepath.Glob(filepath.Join(testenv.Shared(t, "corpus", "triton"), "*", "truth.json")))(t) {
		tr := tritonTruth{dir: filepath.Dir(file)}
		must(0, json.Unmarshal(must(os.ReadFile(file))(t), &tr))(t)
		if tr.Outcome != "" {
			truths = append(truths, tr)
		}
	}
	if len(truths) == 0 {
		t.Fatal("the corpus has no launch")
	}
	return truths
}

// withPTX copies a case, and makes its PTX the module.
func withPTX(t *testing.T, dir string) string {
	copied := t.TempDir()
	must(0, os.CopyFS(copied, os.DirFS(dir)))(t)
	manifest := strings.Replace(readFile(t, dir, "launch.json"), `"kernel.ll"`, `"kernel.ptx"`, 1)
	must(0, os.WriteFile(filepath.Join(copied, "launch.json"), []byte(manifest), 0o666))(t)
	return copied
}

func TestTritonCorpusHasItsVerdicts(t *testing.T) {
	t.Parallel()
	for _, tr := range tritonCases(t) {
		forms := map[string]string{"IR": tr.dir}
		if _, err := os.Stat(filepath.Join(tr.dir, "kernel.ptx")); err == nil {
			forms["PTX"] = withPTX(t, tr.dir)
		}
		for form, dir := range forms {
			if r := reducer.Replay(t.Context(), load(t, dir), tr.options()); !tr.agreesWith(r.Report) {
				t.Errorf("%s as %s: want %s %s at line %d, got %s", filepath.Base(tr.dir), form, tr.Outcome, tr.Kind, tr.Line, r.Text(""))
			}
		}
	}
}

func TestTritonCorpusIsReducedAndExplained(t *testing.T) {
	t.Parallel()
	for _, tr := range tritonCases(t) {
		if tr.Outcome != reducer.Fail {
			continue
		}
		t.Run(filepath.Base(tr.dir), func(t *testing.T) {
			r, out := reduceTo(t, tr.dir, tr.options())
			isCause := func(h reducer.Hint) bool { return h.Line == tr.CauseLine }
			isForeign := func(h reducer.Hint) bool { return h.File != "" && filepath.Base(h.File) != "kernel.py" }
			if !tr.agreesWith(r) || !slices.ContainsFunc(r.Hints[:min(5, len(r.Hints))], isCause) || slices.ContainsFunc(r.Hints, isForeign) {
				t.Errorf("the cause is at line %d: %s", tr.CauseLine, r.JSON())
			}
			wantAssembled(t, readFile(t, out, "kernel.ll"), tr.dir[strings.LastIndex(tr.dir, "-")+1:])
		})
	}
}

// wantAssembled checks that a module becomes machine code for a target as the corpus names it.
func wantAssembled(t *testing.T, module, target string) {
	arch, isNVIDIA := map[string]string{"sm80": "sm_80", "sm90": "sm_90a"}[target]
	if !isNVIDIA {
		run(t, module, "llc-22", "-mcpu="+target, "-filetype=obj", "-o", os.DevNull)
		return
	}
	ptx := run(t, module, "llc-22", "-mcpu="+arch, "-mattr=+ptx84")
	file := filepath.Join(writeCase(t, map[string]string{"kernel.ptx": ptx}), "kernel.ptx")
	ptxas := filepath.Join(filepath.Dir(testenv.Nvcc(t, 12)), "ptxas")
	if out, err := exec.CommandContext(t.Context(), ptxas, "-arch="+arch, file, "-o", file+".cubin").CombinedOutput(); err != nil {
		t.Errorf("ptxas: %s", out)
	}
}
