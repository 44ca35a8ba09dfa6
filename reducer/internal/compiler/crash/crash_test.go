package crash

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
)

var update = flag.Bool("update", false, "rewrite the expectations that head the logs in testdata")

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func readTestdata(t *testing.T, name string) (f *Failure, head, log string) {
	t.Helper()
	head, log, _ = strings.Cut(readFile(t, filepath.Join("testdata", name)), "\n\n")
	var exit int
	if _, err := fmt.Sscanf(head, "exit %d", &exit); err != nil {
		t.Fatal(err)
	}
	if f = Read(log, exit); f == nil {
		t.Fatal("no failure was found")
	}
	return f, head, log
}

// Each file has the exit status and what to read, an empty line, and a real log.
func TestLogs(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txt")
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			f, want, log := readTestdata(t, filepath.Base(file))
			status, _, _ := strings.Cut(want, "\n")
			got := fmt.Sprintf("%s\nsignature %s\npass %q\nfunction %q", status, f.Signature(), f.Pass, f.Function)
			if len(f.Places) > 0 {
				got += fmt.Sprintf("\nplace %s:%d", f.Places[0].File, f.Places[0].Line)
			}
			if *update {
				if err := os.WriteFile(file, []byte(got+"\n\n"+log), 0o666); err != nil {
					t.Fatal(err)
				}
			} else if got != want {
				t.Errorf("got\n%s\nwant\n%s", got, want)
			}
		})
	}
}

func TestOneBugIsTheSameInEveryForm(t *testing.T) {
	for _, pair := range [][2]string{{"clang-parser-plain", "clang-parser-symbolized"}, {"cannot-select-22", "clang-backend"}} {
		a, _, _ := readTestdata(t, pair[0]+".txt")
		b, _, _ := readTestdata(t, pair[1]+".txt")
		if !a.Same(b) || !b.Same(a) {
			t.Errorf("%s differs from %s", a.Signature(), b.Signature())
		}
	}
}

func TestABadAccessInAContainerIsItsCallers(t *testing.T) {
	stack := func(frames ...string) *Failure {
		log := "Stack dump:\n"
		for i, frame := range frames {
			log += fmt.Sprintf("%d libLLVM.so %s + 8\n", i, frame)
		}
		return Read(log, 139)
	}
	direct := stack("0x110 llvm::Instruction::Instruction()", "0x220 llvm::LoadInst::LoadInst()")
	deeper := stack("0x990 llvm::SymbolTableListTraits<int>::addNodeToList()", "0x118 llvm::Instruction::Instruction()", "0x220 llvm::LoadInst::LoadInst()")
	if !direct.Same(deeper) || !deeper.Same(direct) || direct.Signature() != deeper.Signature() {
		t.Errorf("%s differs from %s", direct.Signature(), deeper.Signature())
	}
	if direct.FormerSignature() != "" || !strings.Contains(deeper.FormerSignature(), "SIGSEGV in llvm::SymbolTableListTraits::addNodeToList < ") {
		t.Errorf("the former signatures are %q and %q", direct.FormerSignature(), deeper.FormerSignature())
	}
	for _, other := range []*Failure{
		stack("0x118 llvm::Instruction::Instruction()", "0x220 llvm::LoadInst::LoadInst()"),
		stack("0x990 llvm::SymbolTableListTraits<int>::addNodeToList()", "0x118 llvm::Instruction::Instruction()", "0x330 llvm::StoreInst::StoreInst()"),
	} {
		if direct.Same(other) {
			t.Errorf("%v passes for %v", other.Frames, direct.Frames)
		}
	}
}

func TestCrashAfterErrorsIsAnotherBug(t *testing.T) {
	valid, _, log := readTestdata(t, "clang-parser-plain.txt")
	if invalid := Read("a.cpp:1:1: error: unknown type name 'x'\n"+log, 132); valid.Same(invalid) {
		t.Error("a crash on invalid code passes for one on valid code")
	}
}

func TestCorpusLogsDifferUnlessTheBugIsOne(t *testing.T) {
	want := map[string]string{
		"amdgpu-arena-o2":        "SIGSEGV in libLLVM.so.22.1+0x5e85221",
		"amdgpu-attention-tile":  "compiler-error: inline assembly requires more registers than available",
		"amdgpu-csv-scan-opt":    "SIGSEGV in libLLVM.so.22.1+0x5d5f42d",
		"amdgpu-formula-vm":      "SIGSEGV in libLLVM.so.22.1+0x5d5f42d",
		"amdgpu-interval":        "Bad machine code: Illegal virtual register for instruction S_SETREG_B32_mode",
		"amdgpu-nonce-search":    "compiler-error: illegal VGPR to SGPR copy",
		"amdgpu-skinny-gemm-19":  "out of memory in Machine Instruction Scheduler",
		"clang-hip-metropolis":   "SIGSEGV in llvm::Instruction::Instruction < llvm::LoadInst::LoadInst < libclang-cpp.so.22.1+0x28503c4",
		"mlir-gpu-pipeline":      "SIGSEGV in mlir::Type::getContext < mlir::TypeAttr::get < mlir::LLVM::LLVMFuncOp::build",
		"nvptx-block-pool":       "Circular dependency found in global variable set",
		"nvptx-lookback-19":      "Cannot select: i32,ch = AtomicLoad<load acquire>",
		"nvptx-openmp-multigrid": "unsupported library call operation",
		"nvptx-tonemap":          "Cannot select: f32 = fpow",
		"spirv-column-stats":     "unable to legalize instruction: G_FCANONICALIZE(s32)",
	}
	for name, ending := range want {
		exit := 0
		if strings.HasPrefix(ending, "SIGSEGV") {
			exit = 139
		}
		if f := Read(readFile(t, testenv.Shared(t, "corpus", "crash", name, "stderr.txt")), exit); f == nil || !strings.HasSuffix(f.Signature(), ending) {
			t.Errorf("%s: got %+v, want %s", name, f, ending)
		}
	}
}

// The thread has logs of an assertion build of cgeist, each after the command that gave it.
func TestAssertionBuildUnderTheClangDriver(t *testing.T) {
	thread := readFile(t, testenv.Shared(t, "corpus", "logs", "sycl-cgeist-crashes.txt"))
	var got []string
	for _, log := range regexp.MustCompile(`(?m)^\S*clang\+\+ .*-fsycl .*$`).Split(thread, -1) {
		if f := Read(log, 0); f != nil {
			got = append(got, f.Signature())
		}
	}
	want := []string{
		`^compiler-crash: SIGSEGV in mlir::MemRefType::getElementType < isSYCLInheritType < MLIRScanner::GetAddressOfBaseClass$`,
		`^compiler-crash: Assertion toStore\.getType.* failed in ValueCategory\.cc$`,
		`^compiler-crash: Assertion CalleeArgType .* failed in CGCall\.cc$`,
		`^compiler-crash: Assertion LHS\.getType.* failed in ValueCategory\.cc$`,
		`^compiler-error: 'sycl\.accessor\.subscript' op `,
	}
	if !slices.EqualFunc(got, want, func(signature, pattern string) bool { return regexp.MustCompile(pattern).MatchString(signature) }) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestMessagesLoseWhatDependsOnTheInput(t *testing.T) {
	for _, pair := range [][2]string{
		{"error: a.cu:1:2: in function _Z1fv void (): stack size (4096) exceeds limit", "error: <unknown>:0:0: in function g i32 (ptr): stack size (12) exceeds limit"},
		{"LLVM ERROR: bad use of %x at 0x1f in /home/a/k.ll", "LLVM ERROR: bad use of %12 at 0xabc0 in /tmp/k.ll"},
		{"no case\nUNREACHABLE executed at /a/X.cpp:10!", "no case\nUNREACHABLE executed at C:\\b\\X.cpp:12!"},
		{"llc: /a/X.cpp:1: void f(): Assertion `n > 0' failed.", "Assertion failed: n > 0, file X.cpp, line 3"},
	} {
		if a, b := Read(pair[0], 1), Read(pair[1], 1); a == nil || b == nil || a.Signature() != b.Signature() {
			t.Errorf("%+v differs from %+v", a, b)
		}
	}
}

func TestStackOverflowIsKnownByItsCycle(t *testing.T) {
	dump := func(start int) string {
		log := "Stack dump:\n0 libc.so.6 0x7f0000000050\n"
		for i := range 255 {
			log += fmt.Sprintf("%d lib.so 0x7f0000001%03x f%d() + 4\n", i+1, (start+i)%3, (start+i)%3)
		}
		return log
	}
	if a, b := Read(dump(0), 139), Read(dump(1), 139); !a.Same(b) || a.Signature() != b.Signature() {
		t.Errorf("%s differs from %s", a.Signature(), b.Signature())
	}
}

func TestSymptomsOfOneOverrunAreOneFailure(t *testing.T) {
	in := func(pass, message string, exit int) *Failure {
		return Read(message+"\nStack dump:\n0.\tProgram arguments: llc a.ll\n1.\tRunning pass '"+pass+"' on function '@k'\n", exit)
	}
	first, second, fault := in("Sched", "double free or corruption (out)", 134), in("Sched", "malloc(): invalid size (unsorted)", 134), in("Sched", "", 139)
	if !first.Same(second) || !first.Same(fault) || !fault.Same(first) || first.Signature() != second.Signature() {
		t.Errorf("these differ: %s, %s and %s", first.Signature(), second.Signature(), fault.Signature())
	}
	if first.Same(in("Other", "double free or corruption (out)", 134)) || first.Same(in("Sched", "LLVM ERROR: no", 134)) {
		t.Error("another pass, or another message, is taken for the same")
	}
}

func TestHangIsPlacedInTheFunctionThatIsCompiled(t *testing.T) {
	const log = "Stack dump:\n0.\tProgram arguments: clang -cc1 a.c\n1.\ta.c:9:1: current parser token 'int'\n" +
		"2.\ta.c:2:5: LLVM IR generation of declaration 'slow'\n3.\ta.c:2:5: Generating code for declaration 'slow'\n"
	if f := Stopped(log, "does not finish"); len(f.Places) == 0 || f.Places[0].Line != 2 {
		t.Errorf("got %+v", f.Places)
	}
}
