package record_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record"
)

var openMPBuilds = map[string]func(t *testing.T, source, app string, flags ...string){
	"19 for NVIDIA": buildOpenMP19("sm_90"), "19 for AMD": buildOpenMP19("gfx90a"),
	"22 for NVIDIA": buildOpenMP22("sm_90"), "22 for AMD": buildOpenMP22("gfx90a"),
}

func eachOpenMPBuild(t *testing.T, test func(t *testing.T, compile func(source string, flags ...string) string)) {
	for name, build := range openMPBuilds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, func(source string, flags ...string) string {
				app := filepath.Join(t.TempDir(), "app")
				if strings.HasSuffix(source, ".cpp") {
					flags = append(flags, "--driver-mode=g++")
				}
				build(t, source, app, append(flags, "-O2", "-g", "-lm")...)
				return app
			})
		})
	}
}

// wantLaidAt checks that a line is the failure's or that of one of its first hints, and that those say some things.
func wantLaidAt(t *testing.T, s *record.Summary, line int, parts ...string) {
	t.Helper()
	if len(s.Cases) != 1 || s.Report.Failure == nil {
		t.Fatalf("got %s", s.Report.JSON())
	}
	_, r := wantKeptByReduction(t, s.Cases[0], s.Report.Failure)
	text, lines := r.Failure.Title, []int{r.Failure.Line}
	for _, h := range r.Hints[:min(5, len(r.Hints))] {
		text, lines = text+"\n"+h.Text, append(lines, h.Line)
	}
	if !slices.Contains(lines, line) || strings.Contains(text, "threadIdx") || strings.Contains(text, "__kmpc") || strings.Contains(text, ".omp") {
		t.Errorf("want line %d among %v, in OpenMP's terms:\n%s", line, lines, text)
	}
	wantIn(t, text, parts...)
}

func wantClean(t *testing.T, argv ...string) {
	t.Helper()
	if s, output := run(t, record.Options{NoGPU: true}, argv...); s.Report.Outcome != reducer.Pass || strings.Contains(output, "line ") ||
		slices.ContainsFunc(s.Report.Suspects, func(f *reducer.Failure) bool { return f.Kind == "mapping" }) {
		t.Errorf("%v: %s%s", argv[1:], output, s.Report.JSON())
	}
}

var mappingMistakes = map[string][]string{
	"section_short":   {"`u[0:n - 2]` maps 62 elements", "2 elements too few", "`map(tofrom: u[0:n])` would hold it"},
	"section_late":    {"`u[1:n - 1]` begins 1 element too late"},
	"not_copied_in":   {"`map(tofrom: u[0:n])` would"},
	"not_copied_back": {"is never copied back", "`map(tofrom: u[0:n])` would"},
	"no_section":      {"nothing that `u` points at is mapped"},
	"unmapped":        {"`u[0:n]` was unmapped here"},
	"extended":        {"explicit extension", "`u[0:n / 2]` is mapped here already"},
	"too_large":       {"which is 576 bytes, and the host has allocated at most 520"},
	"pointer_member":  {"`m.rho` is copied as it is"},
	"member_between":  {"`m->charge` lies between the members that are mapped, `p->mass` and `p->spin`"},
	"member_outside":  {"`m->last` lies outside"},
	"stale_device":    {"the host has changed byte 40", "`target update to(u[0:n])`"},
	"stale_host":      {"the device has the newer copy", "`target update from(error)`"},
	"no_depend":       {"`depend(inout: u[0:n])`"},
	"no_reduction":    {"`reduction(*: total)`", "in team 0"},
	"private_sum":     {"`firstprivate`", "`reduction`"},
	"stale_variable":  {"`target update to(dt)`"},
	"assertion":       {"assertion"},
}

func TestMappingMistakesAreLaidAtTheirClauses(t *testing.T) {
	const source = "testdata/mappings.c"
	eachOpenMPBuild(t, func(t *testing.T, compile func(string, ...string) string) {
		app := compile(source)
		for name, parts := range mappingMistakes {
			t.Run(name, func(t *testing.T) {
				s, _ := run(t, record.Options{NoGPU: true}, app, name)
				wantLaidAt(t, s, lineOf(t, source, "// "+name), parts...)
			})
		}
		for _, name := range []string{"slabs", "in_step", "fetched", "complex_numbers"} {
			wantClean(t, app, name)
		}
		s, _ := run(t, record.Options{NoGPU: true}, app, "section_short")
		if out, r := wantKeptByReduction(t, s.Cases[0], s.Report.Failure); r.Reproducer.File != "repro.c" || strings.Contains(readFile(t, out, "kernel.ll"), "@__kmpc") {
			t.Errorf("the runtime is left in the result: %s", r.JSON())
		}
	})
}

func TestOurDeviceRuntimeInUnifiedMemory(t *testing.T) {
	for _, arch := range []string{"sm_90", "gfx90a"} {
		t.Run(arch, func(t *testing.T) {
			t.Parallel()
			app := filepath.Join(t.TempDir(), "app")
			buildOpenMP22(arch)(t, "testdata/constructs.cpp", app, "--driver-mode=g++", "-O2", "-g")
			wantClean(t, app)
		})
	}
}

func TestLLVMsLocksAreNotTheProgramsRace(t *testing.T) {
	eachOpenMPBuild(t, func(t *testing.T, compile func(string, ...string) string) {
		for _, flag := range []string{"-DLOCK", "-DCRITICAL"} {
			s, _ := run(t, record.Options{NoGPU: true}, compile("testdata/locked.c", flag))
			isLLVMs := strings.Contains(s.Unknown, "LLVM") || strings.Contains(s.Unknown, "setCriticalLock") // which 19 declares for NVIDIA and does not define
			if s.Report.Outcome != reducer.Pass && (s.Report.Outcome != reducer.Unknown || !isLLVMs) {
				t.Errorf("%s: %s", flag, s.Report.JSON())
			}
		}
	})
}

func TestALockHoldsOnlyWithinItsTeam(t *testing.T) {
	const source = "testdata/locked_teams.c"
	// For AMD, LLVM 22 moves the load out of the critical section.
	for arch, names := range map[string][]string{"sm_90": {"by_critical", "by_lock"}, "gfx90a": {"by_lock"}} {
		t.Run(arch, func(t *testing.T) {
			t.Parallel()
			app := filepath.Join(t.TempDir(), "app")
			buildOpenMP22(arch)(t, source, app, "-O2", "-g")
			for _, name := range names {
				s, _ := run(t, record.Options{NoGPU: true}, app, name)
				wantLaidAt(t, s, lineOf(t, source, "// "+name), "holds within one team", "`reduction(+: count)`")
			}
			wantClean(t, app, "by_atomic")
		})
	}
}

func TestAMissingDeclareTargetIsCalledThat(t *testing.T) {
	eachOpenMPBuild(t, func(t *testing.T, compile func(string, ...string) string) {
		dir := t.TempDir()
		main, other := filepath.Join(dir, "main.c"), filepath.Join(dir, "other.c")
		must(t, os.WriteFile(main, []byte("int twice(int);\nint main(void) {\n  int x = 1;\n#pragma omp target map(x)\n  x = twice(x);\n}\n"), 0o666))
		must(t, os.WriteFile(other, []byte("int twice(int x) { return 2 * x; }\n"), 0o666))
		s, _ := run(t, record.Options{NoGPU: true}, compile(main, other))
		wantIn(t, s.Unknown, "main.c:5` uses `twice`, which only the host has; it needs `declare target`")
	})
}

func TestFortran(t *testing.T) {
	t.Parallel()
	const source = "testdata/overrun.f90"
	compile := func(reach string) string {
		app, target := filepath.Join(t.TempDir(), "app"), strings.Fields("-fopenmp --offload-arch=gfx90a -nogpulib")
		command(t, "flang-22", target, "-cpp", "-DREACH="+reach, "-O2", "-g", "-c", source, "-o", app+".o")
		libraries := strings.TrimSpace(command(t, "clang-22", nil, "-print-resource-dir")) + "/lib/" + strings.TrimSpace(command(t, "clang-22", nil, "-dumpmachine"))
		command(t, "clang-22", target, "-fopenmp-target-jit", app+".o", "-L"+libraries, "-lflang_rt.runtime", "-lm", "-o", app)
		return app
	}
	wantClean(t, compile("0"))
	s, _ := run(t, record.Options{NoGPU: true}, compile("1"))
	wantLaidAt(t, s, lineOf(t, source, "! the overrun"), "`old(:)` maps 800 bytes")
}

func TestOpenMPProgramsOfTheCorpus(t *testing.T) {
	truths, _ := filepath.Glob(filepath.Join(testenv.Shared(t, "corpus", "openmp"), "*", "truth.json"))
	if len(truths) == 0 {
		t.Fatal("the corpus has no program")
	}
	eachOpenMPBuild(t, func(t *testing.T, compile func(string, ...string) string) {
		for _, file := range truths {
			var truth struct {
				Correct   bool
				CauseLine int `json:"cause_line"`
				Names     []string
			}
			text, err := os.ReadFile(file)
			must(t, err)
			must(t, json.Unmarshal(text, &truth))
			sources, _ := filepath.Glob(filepath.Join(filepath.Dir(file), "prog.*"))
			app := compile(sources[0])
			t.Run(filepath.Base(filepath.Dir(file)), func(t *testing.T) {
				if truth.Correct {
					wantClean(t, app)
					return
				}
				s, _ := run(t, record.Options{NoGPU: true}, app)
				wantLaidAt(t, s, truth.CauseLine, truth.Names...)
			})
		}
	})
}

func TestTheSDKBuildsOrdinaryCode(t *testing.T) {
	t.Parallel()
	for _, p := range []program{cuda, hip} {
		p.source = "ordinary.cu"
		if s, output := run(t, record.Options{NoGPU: true}, p.compile(t)); output != "0 1 7\n" || s.Report.Outcome != reducer.Pass {
			t.Errorf("%s%s", output, s.Report.JSON())
		}
	}
}
