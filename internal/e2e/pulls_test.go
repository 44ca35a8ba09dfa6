//go:build linux

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/fakegithub"
	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/internal/testwait"
)

func commitID(digits string) string { return strings.Repeat(digits, 40/len(digits)) }

// operatorProgram writes a script that is given a commit as $2, and notes each in a log.
func operatorProgram(t *testing.T, body string) (program string, built func() string) {
	t.Helper()
	program = filepath.Join(t.TempDir(), "build")
	check(t, os.WriteFile(program, []byte("#!/bin/sh\nset -e\necho \"$1 $2\" >>\"$0.log\"\n"+body+"\n"), 0o700))
	return program, func() string {
		log, _ := os.ReadFile(program + ".log") // there is none before the first call
		return string(log)
	}
}

// llvmByCommit gives LLVM 19 for commits that begin with 19, and LLVM 22 for 22.
func llvmByCommit(t *testing.T) (program string, built func() string) {
	return operatorProgram(t, fmt.Sprintf("case $2 in 19*) echo %s;; 22*) echo %s;; *) exit 1;; esac", llvmBin(t, "19"), llvmBin(t, "22")))
}

// finalCheck waits for the end, and returns the last of the commit's n check runs.
func (s *site) finalCheck(commit string, n int) fakegithub.CheckRun {
	s.t.Helper()
	s.awaitIdle()
	runs := s.github.CheckRuns(commit)
	if len(runs) != n || runs[n-1].Status != "completed" {
		s.t.Fatalf("want %d finished check runs, got %+v", n, runs)
	}
	return runs[n-1]
}

func wantCheck(t *testing.T, run fakegithub.CheckRun, conclusion, title string) {
	t.Helper()
	if run.Conclusion != conclusion || run.Output.Title != title {
		t.Errorf("want %s with %q, got %+v", conclusion, title, run)
	}
}

func (s *site) reduceNewIssue(body string) {
	s.t.Helper()
	wantContains(s.t, s.say(s.github.NewIssue(body), "triage", "/reduce budget=15s"), "reduced.zip")
}

func TestBugsOfLLVM19AreFixedIn22(t *testing.T) {
	program, _ := llvmByCommit(t)
	s := startCompilerSite(t, "--commit-toolchain", program)
	for _, name := range []string{"amdgpu-trace-probe-19", "amdgpu-skinny-gemm-19", "nvptx-lookback-19"} {
		s.reduceNewIssue(s.github.Upload("case.zip", zipped(t, "corpus/crash/"+name)))
	}
	pull := s.github.NewPull("Fixes #1, fixes #2 and closes #3.", fakegithub.Pull{Base: commitID("19"), Head: commitID("22")})
	s.accept(pull.Proposed("write"))
	run := s.finalCheck(commitID("22"), 1)
	wantCheck(t, run, "success", "3 fixed")
	wantContains(t, run.Output.Summary, "| #1 | **fixed** |", "| #2 | **fixed** |", "| #3 | **fixed** |")
	wantContains(t, run.Output.Text, "A regression test for #3", "; RUN: llc -mtriple=nvptx64-nvidia-cuda", "load atomic")
	wantEqual(t, []string{run.Actions[0].Label}, "Re-run")

	s.accept(pull.Proposed("write")) // as after an edit of its text
	s.accept(pull.Rerun("read", run))
	s.finalCheck(commitID("22"), 1)
	s.accept(pull.Push("write", commitID("1900")))
	wantCheck(t, s.finalCheck(commitID("1900"), 1), "failure", "3 still failing")
}

func TestForksCodeRunsOnlyForTheCommitThatAMaintainerNames(t *testing.T) {
	program, built := llvmByCommit(t)
	s := startCompilerSite(t, "--commit-toolchain", program)
	s.reduceNewIssue(powReport)
	first, second := commitID("2201"), commitID("ff")
	pull := s.github.NewPull("Fixes #1", fakegithub.Pull{Base: commitID("22"), Head: first, FromFork: true})
	s.accept(pull.Proposed("admin"))
	held := s.finalCheck(first, 1)
	wantCheck(t, held, "action_required", "Waiting for a maintainer")
	wantContains(t, s.say(pull, "admin", "/reduce verify"), "`/reduce verify "+first+"`")
	wantContains(t, s.say(pull, "triage", "/reduce verify "+first), "write access")
	wantContains(t, s.say(pull, "write", "/reduce verify "+first[:7]), "`/reduce verify "+first+"`")
	if built() != "" {
		t.Fatalf("built without leave: %s", built())
	}

	s.accept(pull.Rerun("write", held))
	wantCheck(t, s.finalCheck(first, 5), "failure", "1 still failing")

	s.reduceNewIssue(powReport)
	pull.Edit("stranger", "Fixes #1, fixes #3")
	s.accept(pull.Proposed("stranger")) // as an edit is taken
	wantCheck(t, s.finalCheck(first, 5), "failure", "1 still failing")
	pull.Edit("stranger", "Fixes #1")

	s.accept(pull.Push("stranger", second))
	wantCheck(t, s.finalCheck(second, 1), "action_required", "Waiting for a maintainer")
	wantContains(t, s.say(pull, "write", "/reduce verify "+first), "not this pull request's head")
	if strings.Contains(built(), second) {
		t.Fatal("leave for one commit served for the next")
	}
	s.accept(pull.Comment("write", "/reduce verify "+second))
	run := s.finalCheck(second, 2)
	wantCheck(t, run, "neutral", "1 not run")
	wantContains(t, run.Output.Summary, "could not make a toolchain")
	wantContains(t, s.say(pull, "write", "/reduce\n\n"+powReport), "Cannot select", "duplicate of #1")
}

func TestPushSupersedesTheRun(t *testing.T) {
	s := startSite(t)
	runner := s.startRunner()
	s.reduceNewIssue(s.github.Upload("case.zip", zipped(t, xsLookup)))
	runner.stop(syscall.SIGTERM)
	s.awaitMetric("runners 0")

	first, second := commitID("01"), commitID("02")
	pull := s.github.NewPull("", fakegithub.Pull{Base: commitID("00"), Head: first})
	s.github.Fail("checks/create", fakegithub.Fault{Status: http.StatusBadGateway, AfterActing: true})
	s.accept(pull.Comment("triage", "/reduce verify"))
	testwait.Until(t, "the lost reply is made up for", func() bool { return s.github.Calls("checks/update") > 0 })
	wantContains(t, s.github.CheckRuns(first)[0].Output.Summary, "waiting for a runner with `kernels`")

	s.accept(pull.Push("write", second))
	s.awaitMetric(`requests_total{outcome="superseded"} 1`)
	testwait.Until(t, "the push has its run", func() bool { return len(s.github.CheckRuns(second)) > 0 })
	s.awaitMetric(`jobs{state="queued"} 2`)
	s.accept(pull.Comment("triage", "/reduce cancel"))
	wantCheck(t, s.finalCheck(first, 1), "cancelled", "Superseded")
	wantCheck(t, s.finalCheck(second, 1), "cancelled", "Cancelled")
}

func TestKernelIsRebuiltFromThePullRequest(t *testing.T) {
	const kernel = "extern \"C\" __attribute__((global)) void fill(int *out, int n) {\n  int i = __nvvm_read_ptx_sreg_tid_x();\n  %s\n}\n"
	base, wrong, fixed := commitID("0a"), commitID("0b"), commitID("0c")
	commits := t.TempDir()
	for commit, line := range map[string]string{base: "if (i <= n) out[i] = i;", wrong: "if (i < n) out[i] = n / i;", fixed: "if (i < n) out[i] = i;"} {
		check(t, os.Mkdir(filepath.Join(commits, commit), 0o700))
		check(t, os.WriteFile(filepath.Join(commits, commit, "fill.cu"), fmt.Appendf(nil, kernel, line), 0o600))
	}
	program, _ := operatorProgram(t, fmt.Sprintf("cd %s/$2\n%s -x cuda -nocudainc -nocudalib --cuda-device-only --cuda-gpu-arch=sm_80 -Xclang -target-feature -Xclang +ptx80 -O1 -g -S -emit-llvm fill.cu -o kernel.ll\npwd",
		commits, testenv.Tool(t, "clang-22")))
	if output, err := exec.CommandContext(t.Context(), program, "", base).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	const manifest = `{"grid": 1, "block": 32, "buffers": [{"name": "out", "size": 32}], "args": [{"buffer": "out"}, {"i32": 8}]}`
	check(t, os.WriteFile(filepath.Join(commits, base, "launch.json"), []byte(manifest), 0o600))

	s := startCompilerSite(t, "--commit-kernels", program)
	s.reduceNewIssue(s.github.Upload("case.zip", zipFiles(t, os.DirFS(filepath.Join(commits, base)))))
	pull := s.github.NewPull("Fixes #1", fakegithub.Pull{Base: base, Head: wrong, Files: []string{"README.md", "src/fill.cu"}})
	s.accept(pull.Proposed("write"))
	run := s.finalCheck(wrong, 1)
	wantCheck(t, run, "failure", "1 failing differently")
	wantContains(t, run.Output.Summary, "past the end of out", "signature `out-of-bounds", "divides by zero", "signature `division-by-zero")
	if want := []fakegithub.Annotation{{Path: "src/fill.cu", Line: 3, Level: "failure"}}; !slices.Equal(run.Output.Annotations, want) {
		t.Errorf("the annotations are %+v", run.Output.Annotations)
	}
	s.accept(pull.Push("write", fixed))
	wantCheck(t, s.finalCheck(fixed, 1), "success", "1 fixed")
}

func TestOldBranchIsComparedWithItsMergeBase(t *testing.T) {
	program, built := llvmByCommit(t)
	s := startCompilerSite(t, "--commit-toolchain", program)
	s.reduceNewIssue(s.github.Upload("case.zip", zipped(t, "corpus/crash/nvptx-lookback-19")))
	// The bug was fixed on the base branch after this one had left it.
	head := commitID("1901")
	pull := s.github.NewPull("Tidy the docs", fakegithub.Pull{Base: commitID("22"), MergeBase: commitID("19"), Head: head, FromFork: true})
	s.accept(pull.RerunAll("write")) // of a commit that was never checked
	s.awaitIdle()
	s.accept(pull.Comment("write", "/reduce verify "+head))
	wantCheck(t, s.finalCheck(head, 1), "neutral", "1 still failing")
	if strings.Contains(built(), commitID("22")) {
		t.Errorf("the tip of the base branch was built:\n%s", built())
	}

	s.accept(pull.RerunAll("read"))
	s.finalCheck(head, 1)
	s.accept(pull.RerunAll("write"))
	wantCheck(t, s.finalCheck(head, 2), "neutral", "1 still failing")
}
