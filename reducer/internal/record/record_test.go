package record_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/reducer"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases/caseio"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/cudart"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

// A transcript takes both what the program prints and what the recorder does.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (w *transcript) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.text.Write(p)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func run(t *testing.T, opts record.Options, argv ...string) (summary *record.Summary, output string) {
	t.Helper()
	var printed transcript
	if opts.Stdout, opts.Stderr = &printed, &printed; opts.Dir == "" {
		opts.Dir = filepath.Join(t.TempDir(), "case")
	}
	summary, err := record.Run(t.Context(), argv, opts)
	if err != nil {
		t.Fatalf("%v\n%s", err, &printed.text)
	}
	return summary, printed.text.String()
}

func onlyCase(t *testing.T, s *record.Summary) *launch.Launch {
	t.Helper()
	if len(s.Cases) != 1 {
		t.Fatalf("got %+v, want one case", s)
	}
	c, err := caseio.Load(t.Context(), s.Cases[0])
	must(t, err)
	return c.Launch
}

func lineOf(t *testing.T, file, mark string) int {
	text, err := os.ReadFile(file)
	must(t, err)
	before, _, _ := strings.Cut(string(text), mark)
	return strings.Count(before, "\n") + 1
}

func TestFromProgramToSourceLineWithoutGPU(t *testing.T) {
	for name, test := range map[string]struct {
		program
		failing int
	}{"OpenMP 19": {openMP19, 4}, "OpenMP 19 for AMD": {openMP19AMD, 4}, "OpenMP 22": {openMP22, 3}, "CUDA": {cuda, 4}, "HIP": {hip, 4}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, output := run(t, record.Options{NoGPU: true}, test.compile(t))
			if want := test.outputOnCPU(t); output != want || s.ProgramError != nil || s.Cases != nil || s.Failure+s.Unknown != "" || s.Launches < test.failing {
				t.Errorf("the correct twin printed %q, want %q; %+v", output, want, s)
			}

			s, _ = run(t, record.Options{NoGPU: true}, test.compile(t, "-DBUG"))
			if l := onlyCase(t, s); s.Launches != test.failing || l.Bounds != launch.ExactBounds {
				t.Errorf("got %+v", s)
			}
			c, err := reducer.Load(t.Context(), s.Cases[0])
			must(t, err)
			result := reducer.Reduce(t.Context(), c, reducer.Options{})
			r := result.Report
			if f := r.Failure; f == nil || f.Kind != "out-of-bounds" || filepath.Base(f.File) != test.source || f.Line != lineOf(t, test.path(), "// the overrun") ||
				r.After.Threads >= r.Before.Threads || !strings.Contains(result.Text(""), "// the overrun") {
				t.Errorf("got %s", r.JSON())
			}
		})
	}
}

func TestChoosingLaunches(t *testing.T) {
	t.Parallel()
	app, dir := cuda.compile(t), filepath.Join(t.TempDir(), "case")
	s, _ := run(t, record.Options{NoGPU: true, All: true, Dir: dir}, app)
	var names []string
	for _, path := range s.Cases {
		names = append(names, filepath.Base(path))
	}
	if got := strings.Join(names, " "); got != "000001-scale 000002-scale 000003-sum 000004-smooth 000005-sum" {
		t.Errorf("got %s", got)
	}

	s, _ = run(t, record.Options{NoGPU: true, Kernel: "scale", Launch: 2, Dir: dir}, app)
	l := onlyCase(t, s)
	data, by, n := l.Args[0], l.Args[1].Bytes, l.Args[2]
	if data.Offset != 400 || l.Buffer(data.Buffer).Data.Size() != 800 || by[0] != 0xff || by[15] != 0x40 || n.Kind != launch.I16Arg || n.Bits != 50 ||
		l.Grid != (launch.Dim{4, 1, 1}) || l.Block != (launch.Dim{64, 1, 1}) {
		t.Errorf("got %+v", l)
	}
	if stale, _ := filepath.Glob(filepath.Join(dir, "0*")); stale != nil {
		t.Errorf("an earlier recording is left: %v", stale)
	}

	s, _ = run(t, record.Options{NoGPU: true, Launch: 4}, app)
	if l := onlyCase(t, s); len(l.Globals) != 2 || string(l.Globals[0].Data.Read(0, 8)) != "\x03\x00\x00\x00\x05\x00\x00\x00" {
		t.Errorf("got %+v", l.Globals)
	}
	if s, _ = run(t, record.Options{NoGPU: true, Kernel: "other", Dir: dir}, app); s.Cases != nil || s.Launches != 5 {
		t.Errorf("got %+v", s)
	}

	s, _ = run(t, record.Options{NoGPU: true, All: true, Dir: dir}, app)
	must(t, os.WriteFile(filepath.Join(dir, "notes.txt"), nil, 0o666))
	if _, err := record.Run(t.Context(), []string{app}, record.Options{NoGPU: true, Dir: dir}); err == nil || !strings.Contains(err.Error(), "is not empty") {
		t.Errorf("somebody else's folder: got %v", err)
	}
	if _, err := os.Stat(s.Cases[0]); err != nil {
		t.Errorf("a run that was refused has removed the earlier one: %v", err)
	}
}

func TestIRBesideTheProgram(t *testing.T) {
	t.Parallel()
	app := hip.compile(t, "-DBUG", "-Xclang", "-fcuda-include-gpubinary", "-Xclang", hip.path()) // an image of no known format
	_, err := record.Run(t.Context(), []string{app}, record.Options{NoGPU: true, Dir: t.TempDir()})
	if err == nil || !strings.Contains(err.Error(), "holds no IR for") || !strings.Contains(err.Error(), "--module") {
		t.Errorf("got %v", err)
	}
	if s, _ := run(t, record.Options{NoGPU: true, Modules: []string{app + ".bc"}}, app); !strings.Contains(onlyCase(t, s).Kernel, "smooth") {
		t.Errorf("got %+v", s)
	}
}

func TestMemoryOfTheEmulatedDevice(t *testing.T) {
	t.Parallel()
	app := program{source: "memory.cu", build: buildCUDA}.compile(t)
	for scenario, want := range map[string]struct {
		output, failure string
		pinned          bool
	}{
		"chain":    {output: "7 0\n"},
		"symbol":   {output: "12 0\n"},
		"copy":     {output: "1\n", failure: "`memory.cu:28` has `cudaMemset` write 5 bytes"},
		"shape":    {output: "9 0\n", failure: "`memory.cu:30` launches `bump` with 2048 threads"},
		"freed":    {output: "700\n", failure: "launch 1, of `follow`", pinned: true},
		"host":     {output: "700\n", failure: "launch 1, of `bump`"},
		"too-much": {output: "2\n"},
	} {
		s, output := run(t, record.Options{NoGPU: true}, app, scenario)
		if !strings.HasSuffix(output, want.output) || !strings.HasPrefix(s.Failure, want.failure) || (s.Failure == "") != (want.failure == "") || s.Unknown != "" {
			t.Errorf("%s printed %q; %+v", scenario, output, s)
		} else if strings.HasPrefix(want.failure, "launch") && (onlyCase(t, s).Buffers[0].Address != 0) != want.pinned {
			t.Errorf("%s: got %+v", scenario, onlyCase(t, s).Buffers)
		}
	}
}

// The emulated device plays the GPU here, so what the watcher reads from it can be compared with what it holds.
func TestWatchingADevice(t *testing.T) {
	modern := []string{"-Xclang", "-target-sdk-version=12.0"} // as when clang finds a toolkit
	for name, app := range map[string]func(t *testing.T) string{
		"CUDA":   func(t *testing.T) string { return cuda.compile(t, append(modern, "-DBUG")...) },
		"HIP":    func(t *testing.T) string { return hip.compile(t, "-DBUG") },
		"OpenMP": func(t *testing.T) string { return openMP22.compile(t, "-DBUG") },
		"nvcc 12": func(t *testing.T) string {
			return byNvcc("--default-stream", "per-thread")(t, 12, absolute(t, "testdata/overrun.cu"))[0]
		},
		"nvcc 13": func(t *testing.T) string { return byNvcc()(t, 13, absolute(t, "testdata/overrun.cu"))[0] },
	} {
		t.Run(name, func(t *testing.T) {
			app, scratch := app(t), t.TempDir()
			library, err := shim.Load(t.Context(), cudart.Library(), scratch)
			must(t, err)
			socket := filepath.Join(scratch, "socket")
			device, err := record.Listen(t.Context(), socket, record.Options{NoGPU: true, Dir: filepath.Join(scratch, "case")}, func(string) []*ir.Module { return nil })
			must(t, err)
			for _, entry := range library.Environment(socket) {
				key, value, _ := strings.Cut(entry, "=")
				t.Setenv(key, value)
			}
			watched, _ := run(t, record.Options{}, app)
			emulated, err := device.Close()
			must(t, err)
			got, want := onlyCase(t, watched), onlyCase(t, emulated)
			got.Module = want.Module
			if name == "OpenMP" { // whose map clauses only the emulated device reads
				for i, mapped := range []string{"out", "in"} {
					got.Buffers[i].Name, got.Args[1+i].Buffer = mapped, strings.Replace(got.Args[1+i].Buffer, got.Buffers[i].Name, mapped, 1)
				}
			}
			if !reflect.DeepEqual(got, want) || !strings.HasSuffix(watched.Failure, "the device reports error 700") || watched.ProgramError == nil {
				t.Errorf("got  %+v\nwant %+v\n%+v", got, want, watched)
			}
		})
	}
}
