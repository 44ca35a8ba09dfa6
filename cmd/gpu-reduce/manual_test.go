package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
)

var consoleBlock = regexp.MustCompile("(?ms)^```console\n\\$ (.*?)^```$")

// TestTheManualShowsRealOutput types the console blocks of each page, in order, in a
// copy of the examples folder. A line "…" stands for any lines.
func TestTheManualShowsRealOutput(t *testing.T) {
	testenv.Tool(t, "opt-22")
	nvcc := testenv.Nvcc(t, 12)
	env := append(os.Environ(),
		"PATH="+os.Getenv("PATH")+string(os.PathListSeparator)+filepath.Dir(nvcc),
		"NVCC_PREPEND_FLAGS=-ccbin g++ -Wno-deprecated-gpu-targets")
	for _, page := range []string{"analyze", "cases", "compilers", "emulator", "ptx", "recording", "reduction", "reports"} {
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", page+".md"))
			if err != nil {
				t.Fatal(err)
			}
			blocks := consoleBlock.FindAllStringSubmatch(string(text), -1)
			if len(blocks) == 0 {
				t.Fatal("the page has no console block")
			}
			dir := t.TempDir()
			if err := os.CopyFS(dir, os.DirFS(filepath.Join(testenv.Root(), "examples"))); err != nil {
				t.Fatal(err)
			}
			for _, block := range blocks {
				for step := range strings.SplitSeq(strings.TrimSuffix(block[1], "\n"), "\n$ ") {
					command, shown, _ := strings.Cut(step+"\n", "\n")
					shell := exec.CommandContext(t.Context(), "sh", "-c", command)
					shell.Dir, shell.Env = dir, env
					printed, err := shell.CombinedOutput()
					// Most examples show a failure, so only one that prints nothing is held to its exit status.
					if shown == "" && err != nil || !outputPattern(shown).Match(printed) {
						t.Errorf("$ %s\nthe page shows:\n%s\nit printed (%v):\n%s", command, shown, err, printed)
					}
				}
			}
		})
	}
}

func outputPattern(shown string) *regexp.Regexp {
	return regexp.MustCompile(`\A` + strings.ReplaceAll(regexp.QuoteMeta(shown), "…\n", `(?:.*\n)*`) + `\z`)
}
