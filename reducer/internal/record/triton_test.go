package record_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record"
)

const tritonKernels = "testdata/python/kernels.py"

// python is the command that runs Python with Triton. A folder on its path has the stand-in for PyTorch.
func python(t *testing.T, standIn string, args ...string) []string {
	program := testenv.Python(t)
	const script = `PYTHONPATH="$PYTHONPATH:$0" exec env "$@"`
	return append([]string{"sh", "-c", script, absolute(t, standIn), "PATH=" + filepath.Dir(program) + ":" + os.Getenv("PATH"),
		"TRITON_CACHE_DIR=" + t.TempDir(), "PYTHONDONTWRITEBYTECODE=1", program}, args...)
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in\n%s", part, text)
		}
	}
}

func readFile(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(text)
}

func TestFromPythonToItsReproducer(t *testing.T) {
	for _, arch := range []string{"sm_90", "gfx942"} {
		t.Run(arch, func(t *testing.T) {
			t.Parallel()
			opts := record.Options{NoGPU: true, Arch: arch}
			s, output := run(t, opts, python(t, "testdata/python", "testdata/python/lookup.py", "2")...)
			if output != "[ 40.  24. 384.  72. 176.]\n" || s.Launches != 2 || s.Report.Outcome != reducer.Pass {
				t.Errorf("the correct twin: %s%s", output, s.Report.JSON())
			}

			s, output = run(t, opts, python(t, "testdata/python", "testdata/python/lookup.py", "7")...)
			wantIn(t, output, "RuntimeError", "`table[53, 0]` of 50 rows, with `program_id` 2")
			out, r := wantKeptByReduction(t, s.Cases[0], s.Report.Failure)
			isCause := func(h reducer.Hint) bool { return h.Line == lineOf(t, tritonKernels, "# the cause") }
			if r.Failure.Line != lineOf(t, tritonKernels, "# the overrun") || !slices.ContainsFunc(r.Hints, isCause) {
				t.Errorf("got %s", r.JSON())
			}

			wantIn(t, readFile(t, out, "repro.py"), "def gather(", "ids_ptr[2] = 53\n", "gather[(3,)](table, ids_ptr, out, WIDTH=8)\n")
			s, _ = run(t, opts, python(t, "testdata/python", filepath.Join(out, "repro.py"))...)
			wantIn(t, s.Failure, "`repro.py:", "`table[53, 0]` of 50 rows")
		})
	}
}

func TestTheDocsShowTheTritonExample(t *testing.T) {
	t.Parallel()
	s, _ := run(t, record.Options{NoGPU: true}, python(t, "testdata/python", "../../../examples/triton/embedding.py")...)
	c, err := reducer.Load(t.Context(), s.Cases[0])
	must(t, err)
	out, result := t.TempDir(), reducer.Reduce(t.Context(), c, reducer.Options{})
	must(t, result.Save(out, ""))
	explanation, _, _ := strings.Cut(result.Text(""), "\nInstructions")
	script := readFile(t, out, "repro.py")
	wantIn(t, readFile(t, "../../../docs/triton.md"), "```\n"+explanation+"```\n", script[strings.LastIndex(script, "\n\n\n")+3:])
}

func TestPytestOnEachArchitecture(t *testing.T) {
	for _, arch := range []string{"sm_80", "sm_90", "gfx942", "gfx950", "gfx1100", "gfx1200"} {
		t.Run(arch, func(t *testing.T) {
			t.Parallel()
			s, output := run(t, record.Options{NoGPU: true, Arch: arch, KeepGoing: true},
				python(t, "testdata/python", "-m", "pytest", "-q", "-p", "no:cacheprovider", "testdata/python/test_kernels.py")...)
			wantIn(t, output, "5 passed")
			if f := s.Report.Failure; kindsOf(f)+" "+kindsOf(s.Report.Others...) != "data-race out-of-bounds" || len(s.Cases) != 2 ||
				f.Line != lineOf(t, tritonKernels, "# the race") {
				t.Errorf("%s%s", output, s.Report.JSON())
			}
		})
	}
}

func TestClustersAndTensorMaps(t *testing.T) {
	t.Parallel()
	const source = "testdata/hopper.cu"
	app := byNvcc("-lineinfo", "-arch=sm_90")(t, 12, absolute(t, source))[0]
	s, output := run(t, record.Options{NoGPU: true}, app, "correct")
	if output != "0 wrong\n" || s.Report.Outcome != reducer.Pass {
		t.Errorf("%s%s", output, s.Report.JSON())
	}
	for scenario, mark := range map[string]string{"no-wait": "// too early", "overrun": "// the neighbour's"} {
		s, _ := run(t, record.Options{NoGPU: true}, app, scenario)
		if f := s.Report.Failure; f == nil || f.Line != lineOf(t, source, mark) {
			t.Fatalf("%s: %s", scenario, s.Report.JSON())
		}
		wantKeptByReduction(t, s.Cases[0], s.Report.Failure)
	}
}

func TestWatchingTritonOnADevice(t *testing.T) {
	t.Setenv("STAND_IN_GPU", "1")
	s, output := run(t, record.Options{}, python(t, "testdata/python", "testdata/python/on_gpu.py", "7")...)
	wantIn(t, s.Failure+output, "launch 2, of `gather`", "an illegal memory access was encountered")
	if l := onlyCase(t, s); l.Grid[0] != 5 || l.Buffer("ids_ptr").Data.Read(8, 1)[0] != 46 || !slices.Equal(l.Args[0].Shape, []uint64{50, 8}) {
		t.Errorf("got %+v", l)
	}
}

func TestTheTritonProgramOfTheCorpus(t *testing.T) {
	t.Parallel()
	dir := testenv.Shared(t, "corpus", "triton", "programs")
	s, output := run(t, record.Options{NoGPU: true}, python(t, dir, filepath.Join(dir, "app.py"))...)
	wantIn(t, output, "starts: [ 3  8 10 17]")
	out, _ := wantKeptByReduction(t, s.Cases[0], s.Report.Failure)
	wantIn(t, readFile(t, out, "report.md"), "app.py:12", "`tokens_ptr[17]`", "`starts`")
}
