package reducer_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/llvm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
)

// A crashCase is one of the corpus's IR cases.
type crashCase struct {
	name string
	// careful is the corpus's own test: the exit status, and what stderr must match.
	exit     int
	patterns []string
	// What llvm-reduce leaves.
	instructions, lines int
	// runs is the most that we may take.
	runs int
}

var crashCases = []crashCase{
	{"amdgpu-arena-o2", 139, []string{`Running pass "instcombine`}, 8, 18, 49},
	{"amdgpu-attention-tile", 1, []string{`inline assembly requires more registers`}, 2, 6, 9},
	{"amdgpu-csv-scan-opt", 139, []string{`Running pass "unify-loop-exits"`}, 3, 10, 13},
	{"amdgpu-formula-vm", 139, []string{`Running pass 'Fixup each natural loop`}, 3, 9, 10},
	{"amdgpu-interval", 134, []string{`Bad machine code: Illegal virtual register`}, 4, 10, 6},
	{"amdgpu-md-forces", 133, []string{`Running pass 'AMDGPU DAG->DAG`}, 2, 8, 6},
	{"amdgpu-nonce-search", 1, []string{`illegal VGPR to SGPR copy`}, 3, 7, 5},
	{"amdgpu-skinny-gemm-19", 134, []string{`out of memory`, `Running pass 'Machine Instruction Scheduler`}, 3, 10, 14},
	{"amdgpu-trace-probe-19", 139, []string{`Running pass 'Structurize control flow`}, 3, 10, 15},
	{"nvptx-block-pool", 134, []string{`Circular dependency found`}, 0, 5, 15},
	{"nvptx-lookback-19", 134, []string{`Cannot select: .* = AtomicLoad<.load acquire`}, 3, 8, 5},
	{"nvptx-openmp-multigrid", 134, []string{`unsupported library call operation`}, 2, 6, 5},
	{"nvptx-tonemap", 134, []string{`Cannot select: [^ ]+ f32 = fpow`}, 4, 10, 5},
	{"spirv-column-stats", 1, []string{`unable to legalize instruction: .*G_FCANONICALIZE`}, 3, 9, 6},
}

// carefulTest writes an interestingness test for the command of the case in dir.
// It counts its runs in a file beside itself.
func (c crashCase) carefulTest(t testing.TB, dir string) string {
	t.Helper()
	line := strings.Replace(strings.TrimSpace(commandResult{dir: dir}.file(t, "command")), "input.ll", `"$1"`, 1)
	script := fmt.Sprintf("#!/bin/sh\nulimit -c 0\necho >>\"$0.runs\"\ntimeout 60 %s 2>\"$0.log\"\n[ $? = %d ]", line, c.exit)
	for _, pattern := range c.patterns {
		script += " && grep -qE " + command.Join([]string{pattern}) + ` "$0.log"`
	}
	path := filepath.Join(t.TempDir(), "test.sh")
	if err := os.WriteFile(path, []byte(script+"\n"), 0o777); err != nil {
		t.Fatal(err)
	}
	return path
}

// A commandResult is a saved reduction.
type commandResult struct {
	*reducer.Report
	dir string
}

func (r commandResult) file(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(r.dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func (r commandResult) wantIn(t *testing.T, name string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if text := r.file(t, name); !strings.Contains(text, part) {
			t.Errorf("%s lacks %q:\n%s", name, part, text)
		}
	}
}

func loadCommand(t testing.TB, path string, command ...string) *reducer.Case {
	t.Helper()
	c, err := reducer.Load(t.Context(), path, command...)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// reduceCommand also checks that the saved result fails as the original does.
func reduceCommand(t testing.TB, path string, opts reducer.Options) commandResult {
	t.Helper()
	return reduceAndReplay(t, path, opts, reducer.Options{Timeout: opts.Timeout})
}

func reduceAndReplay(t testing.TB, path string, opts, replay reducer.Options) commandResult {
	t.Helper()
	result := reducer.Reduce(t.Context(), loadCommand(t, path, opts.Command...), opts)
	saved := commandResult{result.Report, filepath.Join(t.TempDir(), "out")}
	if err := result.Save(saved.dir, ""); err != nil || result.Reduced == nil || strings.Contains(result.Text(""), "bug in gpu-reduce") {
		t.Fatalf("%v\n%s", err, result.Text(""))
	}
	again := reducer.Replay(t.Context(), loadCommand(t, saved.dir), replay)
	if f := again.Report.Failure; f == nil || f.Signature != saved.Failure.Signature {
		t.Fatalf("the original has %s, but the result: %s", saved.Failure.Signature, again.Text(""))
	}
	return saved
}

// withoutCVise is a machine that lacks it.
func withoutCVise(argv []string) ([]string, error) {
	if argv[0] == "cvise" {
		return nil, &tool.MissingError{Name: argv[0]}
	}
	return llvm.Lookup(argv)
}

const powerExample = "../examples/power.ll"

func compilerInput(name string) string { return filepath.Join("testdata", "compilers", name) }

func TestCrashCorpusReducesInFewRuns(t *testing.T) {
	testenv.Tool(t, "llc-22")
	testenv.Tool(t, "llc-19")
	for _, c := range crashCases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			r := reduceCommand(t, testenv.Shared(t, "corpus", "crash", c.name), reducer.Options{Jobs: 1})
			wantNoLargerThan(t, r, "input.ll", c.instructions, c.lines)
			if r.Runs.External > c.runs {
				t.Errorf("it took %d runs", r.Runs.External)
			}
			if strings.HasSuffix(c.name, "-19") {
				wantLitFails(t, r.dir, "19", c.patterns[0])
			} else {
				wantLitFails(t, r.dir, "22", c.patterns[0])
			}
			if c.name == "nvptx-lookback-19" || c.name == "amdgpu-skinny-gemm-19" { // which 22 has fixed
				wantLitPasses(t, r.dir, "22", "")
			}
			if out, err := exec.CommandContext(t.Context(), "sh", c.carefulTest(t, r.dir), filepath.Join(r.dir, "input.ll")).CombinedOutput(); err != nil {
				t.Errorf("the careful test says %v: %s", err, out)
			}
			switch c.name {
			case "amdgpu-arena-o2":
				if r.Failure.Pass != "infer-address-spaces" || r.Failure.CrashedIn != "instcombine" || strings.Contains(r.Command, "-O2") {
					t.Errorf("blames %s, with %s", r.Failure.Pass, r.Command)
				}
			case "amdgpu-md-forces", "nvptx-tonemap":
				r.wantIn(t, "report.md", "other-1.zip", "= fsin")
			}
		})
	}
}

func TestResultIsTheSameForAnyJobsAndEveryRunIsResolved(t *testing.T) {
	command := []string{filepath.Base(testenv.Tool(t, "llc-22")), "-O1", "-mcpu=sm_80", "-o", "/dev/null"}
	var mu sync.Mutex
	resolved := 0
	one := reduceCommand(t, powerExample, reducer.Options{Jobs: 1, Command: command, Resolve: func(argv []string) ([]string, error) {
		mu.Lock()
		defer mu.Unlock()
		resolved++
		return llvm.Lookup(argv)
	}})
	many := reduceCommand(t, powerExample, reducer.Options{Jobs: 4, Command: command})
	if one.file(t, "power.ll") != many.file(t, "power.ll") || !slices.Equal(one.Notes, many.Notes) || resolved != one.Runs.External {
		t.Errorf("%d of %d runs were resolved; the results are\n%s\n%s", resolved, one.Runs.External, one.file(t, "report.md"), many.file(t, "report.md"))
	}
	one.wantIn(t, "power.ll", "; RUN: llc -mcpu=sm_80 -o /dev/null %s\n", "(float %a0, float %a1) {\n  %v0 = call float @llvm.pow.f32(")
	wantLitFails(t, one.dir, "22", "Cannot select: .*fpow")
	other := reducer.Replay(t.Context(), loadCommand(t, filepath.Join(one.dir, "other-1.zip")), reducer.Options{})
	if !strings.Contains(other.Text(""), "f32 = fsin") {
		t.Errorf("the second finding is: %s", other.Text(""))
	}
}

func TestTypedPointersStayTyped(t *testing.T) {
	r := reduceCommand(t, compilerInput("typed.ll"), reducer.Options{Command: []string{testenv.Tool(t, "llc-15"), "-o", "/dev/null"}})
	if r.After.Instructions != 2 {
		t.Errorf("ends as\n%s", r.file(t, "typed.ll"))
	}
	wantLitFails(t, r.dir, "15", "Cannot select")
}

func TestBitcodeBecomesText(t *testing.T) {
	bitcode := filepath.Join(t.TempDir(), "power.bc")
	if out, err := exec.CommandContext(t.Context(), testenv.Tool(t, "llvm-as-22"), powerExample, "-o", bitcode).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	reduceCommand(t, bitcode, reducer.Options{Command: []string{"llc-22", "-o", "/dev/null"}}).wantIn(t, "power.ll", "llvm.pow")
}

func TestErrorOfPtxasIsReducedAsPTX(t *testing.T) {
	withCUDAOnPath(t)
	r := reduceCommand(t, compilerInput("table.ptx"), reducer.Options{Command: []string{"ptxas", "-arch=sm_80"}})
	if text := r.file(t, "table.ptx"); r.Failure.Kind != "compiler-error" || strings.Contains(text, "unrelated") || !strings.Contains(r.ToolVersion, "release 12.") {
		t.Errorf("got\n%s", r.file(t, "report.md"))
	}
	wantLitFails(t, r.dir, "22", "ptxas .*(error|fatal)")
}

func TestMetadataAndFeaturesAreCutInPart(t *testing.T) {
	source := string(must(os.ReadFile(compilerInput("record.cu")))(t))
	module := run(t, source, "clang-22", strings.Fields("-x hip --offload-device-only -nogpuinc -nogpulib --offload-arch=gfx90a -O1 -g -S -emit-llvm -o - -")...)
	module = strings.Replace(module, `"target-cpu"="gfx90a"`, `"target-cpu"="gfx90a" "target-features"="+dpp,+mai-insts,+ci-insts"`, 1)
	keep := reducer.Options{Property: `output=(?s)#dbg_value.*\+mai-insts.*name: "count"`}
	opts := keep
	opts.Command = []string{testenv.Tool(t, "opt-22"), "-S"}
	r := reduceAndReplay(t, filepath.Join(writeCase(t, map[string]string{"a.ll": module}), "a.ll"), opts, keep)
	text := r.file(t, "a.ll")
	if strings.Count(text, "#dbg_") > 1 || strings.Contains(text, "Pair") || strings.Contains(text, "+dpp") || r.After.Lines > 25 {
		t.Errorf("ends as\n%s", text)
	}
}

func TestBackEndCrashUnderClangMovesToIR(t *testing.T) {
	testenv.Tool(t, "clang-22")
	r := reduceCommand(t, compilerInput("power.cu"), reducer.Options{Command: strings.Fields(
		"clang-22 -x cuda --cuda-device-only -nogpuinc -nogpulib --cuda-feature=+ptx80 --offload-arch=sm_80 -O1 -gline-tables-only -S -o /dev/null")})
	if !strings.HasPrefix(r.Command, "llc-22 ") || r.After.Instructions != 2 || len(r.Hints) == 0 || r.Hints[0].Line != 7 {
		t.Errorf("got\n%s", r.file(t, "report.md"))
	}
	wantLitFails(t, r.dir, "22", "Cannot select: .*fpow")
}

func TestFrontEndCrashIsReducedAsSource(t *testing.T) {
	command := []string{testenv.Tool(t, "clang-22"), "-O2", "-fsyntax-only"}
	r := reduceCommand(t, compilerInput("pragma.cpp"), reducer.Options{Command: command, Resolve: withoutCVise})
	if got, want := r.file(t, "pragma.cpp"), "// RUN: %clang -fsyntax-only %s\n\n#pragma clang __debug parser_crash\n"; got != want {
		t.Errorf("ends as\n%s", got)
	}
	r.wantIn(t, "report.md", "C-Vise is not installed")
	wantLitFails(t, r.dir, "22", "at annotation token")
}

func TestCViseMakesTheCutsThatNeedAParser(t *testing.T) {
	testenv.Tool(t, "cvise")
	r := reduceCommand(t, compilerInput("alias.cpp"), reducer.Options{Command: []string{testenv.Tool(t, "clang-22"), "-fsyntax-only"}})
	if text := r.file(t, "alias.cpp"); strings.Contains(text, "typedef") || strings.Contains(r.file(t, "report.md"), "C-Vise") {
		t.Errorf("got\n%s", r.file(t, "report.md"))
	}
	wantLitFails(t, r.dir, "22", "error: static assertion failed")
}

func TestMLIRCrashNamesItsPass(t *testing.T) {
	testenv.Tool(t, "mlir-opt-22")
	r := reduceCommand(t, testenv.Shared(t, "corpus", "crash", "mlir-gpu-pipeline"), reducer.Options{Jobs: 1})
	if r.Failure.Pass != "gpu-to-llvm" || r.After.Lines > 6 || r.Runs.External > 42 {
		t.Errorf("got\n%s", r.file(t, "report.md"))
	}
	wantLitFails(t, r.dir, "22", "mlir::LLVM::LLVMFuncOp::build")
}

func TestReproducerIsTheCrashOfItsSource(t *testing.T) {
	t.Parallel()
	testenv.Tool(t, "clang-22")
	var failures []string
	for _, name := range []string{"clang-hip-metropolis", "clang-crash-reproducer"} {
		r := reduceCommand(t, testenv.Shared(t, "corpus", "crash", name), reducer.Options{Jobs: 1, Resolve: withoutCVise})
		if r.After.Lines > 13 || r.Runs.External > 300 {
			t.Errorf("%s has %d lines after %d runs", name, r.After.Lines, r.Runs.External)
		}
		wantLitFails(t, r.dir, "22", `(?s)llvm::Instruction::Instruction.*llvm::LoadInst::LoadInst.*CodeGenModule::Release`)
		failures = append(failures, r.Failure.Signature)
	}
	if failures[0] != failures[1] {
		t.Errorf("got %q", failures)
	}
}

func TestHangIsReduced(t *testing.T) {
	command := []string{testenv.Tool(t, "clang-22"), "-fsyntax-only"}
	r := reduceCommand(t, compilerInput("hang.c"), reducer.Options{Command: command, Timeout: 2 * time.Second, Resolve: withoutCVise})
	if text := r.file(t, "hang.c"); r.Failure.Kind != "compiler-hang" || strings.Contains(text, "unrelated") {
		t.Errorf("%s ends as\n%s", r.Failure.Kind, text)
	}
	wantLitFails(t, r.dir, "22", "exit status: 124")
}

func TestWhatCannotRunIsUnknown(t *testing.T) {
	llc := testenv.Tool(t, "llc-22")
	refuse := func([]string) ([]string, error) { return nil, errors.New("not here") }
	for want, opts := range map[string]reducer.Options{
		"llc-3 is not installed":        {Command: []string{"llc-3"}},
		"Unknown command line argument": {Command: []string{llc, "-no-such-flag"}},
		"not here":                      {Command: []string{llc}, Resolve: refuse},
		"neither a crash nor an error":  {Command: []string{"false"}},
	} {
		r := reducer.Reduce(t.Context(), loadCommand(t, powerExample, opts.Command...), opts)
		if r.Report.Outcome != reducer.Unknown || !strings.Contains(r.Report.Reason, want) || r.Reduced != nil {
			t.Errorf("want %q, got %s", want, r.Report.JSON())
		}
	}
}

func TestStoppedReductionLeavesAFailingCase(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	opts := reducer.Options{Command: []string{testenv.Tool(t, "llc-22")}, Progress: func(reducer.Progress) { stop() }}
	r := reducer.Reduce(ctx, loadCommand(t, powerExample, opts.Command...), opts)
	if r.Reduced == nil || !r.Report.Stopped {
		t.Fatalf("got %s", r.Report.JSON())
	}
	if again := reducer.Replay(t.Context(), r.Reduced, reducer.Options{}).Report.JSON(); !bytes.Contains(again, []byte("fpow")) {
		t.Errorf("got %s", again)
	}
}
