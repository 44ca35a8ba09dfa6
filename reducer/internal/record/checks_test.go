package record_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record"
)

const checksSource = "../../../examples/checks/checks.cu"

func readText(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

// markedLines returns the line of each kind that a comment in the example names.
func markedLines(t *testing.T) map[string]int {
	lines := map[string]int{}
	for i, line := range strings.Split(readText(t, checksSource), "\n") {
		_, comment, _ := strings.Cut(line, " // ")
		for kind := range strings.SplitSeq(comment, ", ") {
			if slices.Contains(failure.Ignorable, failure.Kind(kind)) {
				lines[kind] = i + 1
			}
		}
	}
	return lines
}

// buildChecksWithSDK gives IR and no PTX. For HIP it renames the example's calls.
func buildChecksWithSDK(t *testing.T, p program, prefix string) string {
	flags := []string{"-w"}
	for _, name := range regexp.MustCompile(`\bcuda[A-Z]\w+`).FindAllString(readText(t, checksSource), -1) {
		flags = append(flags, "-D"+name+"="+prefix+name[len("cuda"):])
	}
	p.source = filepath.Join("..", checksSource)
	return p.compile(t, flags...)
}

// wantKeptByReduction reduces a case, saves it and replays that.
func wantKeptByReduction(t *testing.T, dir string, want *reducer.Failure) (out string, reduced *reducer.Report) {
	t.Helper()
	c, err := reducer.Load(t.Context(), dir)
	must(t, err)
	out, result := filepath.Join(t.TempDir(), "reduced"), reducer.Reduce(t.Context(), c, reducer.Options{})
	must(t, result.Save(out, ""))
	c, err = reducer.Load(t.Context(), out)
	must(t, err)
	for _, r := range []*reducer.Report{result.Report, reducer.Replay(t.Context(), c, reducer.Options{}).Report} {
		if r.Failure == nil || r.Failure.Signature != want.Signature {
			t.Fatalf("want %s, got %s", want.Signature, r.JSON())
		}
	}
	return out, result.Report
}

func TestEachKindOfTheExample(t *testing.T) {
	for name, test := range map[string]struct {
		build func(t *testing.T) string
		// lacks has the mistakes that only CUDA has. For HIP a failed assertion is a trap.
		lacks []string
	}{
		"PTX": {build: func(t *testing.T) string { return byNvcc("-g", "-lineinfo")(t, 12, absolute(t, checksSource))[0] }},
		"IR":  {build: func(t *testing.T) string { return buildChecksWithSDK(t, cuda, "cuda") }},
		"HIP": {build: func(t *testing.T) string { return buildChecksWithSDK(t, hip, "hip") }, lacks: []string{"lane-outside-mask", "assert", "local-atomic", "stack-overflow"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			app, strict := test.build(t), record.Options{NoGPU: true, Strict: true}
			if s, output := run(t, strict, app); s.Report.Outcome != reducer.Pass || s.Suspects != nil {
				t.Errorf("with no mistake: %s%s", output, s.Report.JSON())
			}
			for kind, line := range markedLines(t) {
				if slices.Contains(test.lacks, kind) {
					continue
				}
				t.Run(kind, func(t *testing.T) {
					s, output := run(t, strict, app, kind)
					if f := s.Report.Failure; f == nil || f.Kind != kind || f.Line != line || len(s.Cases) != 1 {
						t.Fatalf("want line %d, got %s%s", line, output, s.Report.JSON())
					}
					if !strings.Contains(s.Report.Failure.Signature, "checks.cu") && kind != "launch-limit" {
						t.Errorf("the signature is %s", s.Report.Failure.Signature)
					}
					wantKeptByReduction(t, s.Cases[0], s.Report.Failure)
				})
			}
		})
	}
}

func TestTheDocsShowEachKindOfTheExample(t *testing.T) {
	docs, source := readText(t, "../../../docs/emulator.md"), readText(t, checksSource)
	for kind := range markedLines(t) {
		row := regexp.MustCompile("(?m)^\\| `" + kind + "` \\|[^|]*\\| [^|`]*`([^`]+)`").FindStringSubmatch(docs)
		if row == nil || !strings.Contains(source, row[1]) {
			t.Errorf("%s has no row with a line of %s: %q", kind, checksSource, row)
		}
	}
}

func TestFaultyProgramsOfTheCorpusAreFoundAtTheirLines(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(testenv.Shared(t, "corpus", "cuda"), "[^o]*", "truth.json"))
	var explained atomic.Int32
	t.Cleanup(func() {
		if n := int(explained.Load()); 100*n < 85*len(files) {
			t.Errorf("only %d of %d have their cause among the first five hints", n, len(files))
		}
	})
	for _, file := range files {
		name := filepath.Base(filepath.Dir(file))
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var truth struct {
				Line      int `json:"line"`
				CauseLine int `json:"cause_line"`
			}
			must(t, json.Unmarshal([]byte(readText(t, file)), &truth))
			argv := byNvcc("-O2", "-g", "-lineinfo", "-arch=sm_80")(t, 12, filepath.Join(filepath.Dir(file), "prog.cu"))
			s, output := run(t, record.Options{NoGPU: true, Strict: name == "warp-volatile" || name == "syncwarp-missing"}, argv...)
			f := s.Report.Failure
			if f == nil || f.File != "prog.cu" || f.Line != truth.Line && f.Line != truth.CauseLine || len(s.Cases) != 1 {
				t.Fatalf("want %+v, got %s%s", truth, output, s.Report.JSON())
			}
			_, r := wantKeptByReduction(t, s.Cases[0], f)
			isAtCause := func(h reducer.Hint) bool { return h.Line == truth.CauseLine }
			if f.Line == truth.CauseLine || slices.ContainsFunc(r.Hints[:min(len(r.Hints), 5)], isAtCause) {
				explained.Add(1)
			}
			for _, h := range r.Hints {
				if h.File != "prog.cu" || regexp.MustCompile(`\barg\d`).MatchString(f.Title+h.Text) {
					t.Errorf("%s: %+v", f.Title, h)
				}
			}
		})
	}
}

func TestOtherProgramsOfTheCorpus(t *testing.T) {
	built := func(t *testing.T, with build, name string) string {
		t.Parallel()
		return with(t, 12, testenv.Shared(t, "corpus", "cuda", "more", name))[0]
	}
	t.Run("unchecked calls", func(t *testing.T) {
		app := built(t, byNvcc("-g", "-lineinfo"), "silent-api-errors.cu")
		for mistake, line := range map[string]int{"0": 0, "1": 8, "2": 8, "3": 9, "4": 10, "5": 11, "6": 14} {
			s, _ := run(t, record.Options{NoGPU: true}, app, mistake)
			if f := s.Report.Failure; line == 0 && s.Report.Outcome != reducer.Pass || line != 0 && (f == nil || f.Line != line) {
				t.Errorf("mistake %s: %s", mistake, s.Report.JSON())
			}
		}
	})
	t.Run("a harmless overflow first", func(t *testing.T) {
		// Only IR says that a product is signed.
		app := built(t, func(t *testing.T, _ int, source string) []string {
			app := filepath.Join(t.TempDir(), "app")
			buildCUDA(t, source, app, "-O2", "-g")
			return []string{app}
		}, "benign-finding-blocks.cu")
		s, _ := run(t, record.Options{NoGPU: true}, app)
		if !strings.HasPrefix(s.Failure, "launch 2,") || len(s.Report.Suspects) != 1 || s.Report.Suspects[0].Kind != "poison" {
			t.Errorf("got %s", s.Report.JSON())
		}
	})
	t.Run("printf", func(t *testing.T) {
		if _, output := run(t, record.Options{NoGPU: true}, built(t, byNvcc(), "wrong-numbers.cu")); !strings.Contains(output, "kernel: s = 9\n") {
			t.Errorf("got %q", output)
		}
	})
}
