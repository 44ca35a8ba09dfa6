package reducer_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
)

// litConfig is as little as LLVM's own suites give a test. It takes the tools' folder, and more lines.
const litConfig = `import os
import lit.formats
config.name = "reduced"
config.test_format = lit.formats.ShTest()
config.suffixes = [".ll", ".mir", ".mlir", ".c", ".cpp", ".cu", ".hip", ".ptx"]
config.test_exec_root = os.path.join(os.path.dirname(__file__), "..", "run")
config.environment["PATH"] = os.pathsep.join([%q, os.environ["PATH"]])
config.environment["LLVM_DISABLE_SYMBOLIZATION"] = "1"
config.substitutions += [("%%clang_cc1", "clang -cc1"), ("%%clang", "clang"), ("FileCheck", "FileCheck-22")]
%s
`

// runLit has lit run the tests of an output with one version of LLVM, and returns what it says of each.
func runLit(t *testing.T, out, version, moreConfig string) []string {
	t.Helper()
	tools := filepath.Dir(must(filepath.EvalSymlinks(testenv.Tool(t, "llc-"+version)))(t))
	suite := filepath.Join(t.TempDir(), "suite")
	must(0, os.CopyFS(suite, os.DirFS(filepath.Join(out, "test"))))(t)
	tests := must(os.ReadDir(suite))(t)
	must(0, os.WriteFile(filepath.Join(suite, "lit.cfg"), fmt.Appendf(nil, litConfig, tools, moreConfig), 0o600))(t)
	said, _ := exec.CommandContext(t.Context(), testenv.Tool(t, "lit-22"), "-j1", "-a", suite).CombinedOutput() // it fails if a test does
	verdicts := regexp.MustCompile(`(?m)^[A-Z]+: reduced :: `).FindAllIndex(said, -1)
	if len(verdicts) != len(tests) {
		t.Fatalf("of %d tests, lit says\n%s", len(tests), said)
	}
	left := must(filepath.Glob(filepath.Join(suite, "..", "*", "[^.]*.*")))(t)
	if len(left) != len(tests)+1 {
		t.Errorf("the tests leave files behind: %q", left)
	}
	var reports []string
	for i, at := range verdicts {
		end := len(said)
		if i+1 < len(verdicts) {
			end = verdicts[i+1][0]
		}
		reports = append(reports, string(said[at[0]:end]))
	}
	return reports
}

func wantLitFails(t *testing.T, out, version, pattern string, moreConfig ...string) {
	t.Helper()
	for _, said := range runLit(t, out, version, strings.Join(moreConfig, "\n")) {
		if !strings.HasPrefix(said, "FAIL") || !regexp.MustCompile(pattern).MatchString(said) {
			t.Errorf("want a failure with %q, got\n%s", pattern, said)
		}
	}
}

// wantLitPasses is the control: a test that fails for any compiler is none.
func wantLitPasses(t *testing.T, out, version, moreConfig string) {
	t.Helper()
	for _, said := range runLit(t, out, version, moreConfig) {
		if !strings.HasPrefix(said, "PASS") {
			t.Errorf("want a pass, got\n%s", said)
		}
	}
}

const excludedStringFound = `CHECK-NOT: excluded string found`
