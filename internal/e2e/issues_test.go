//go:build linux

package e2e

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/fakegithub"
	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/internal/testissues"
)

// startProgramSite has a runner with LLVM 19 and 22, nvcc and Triton, which may run programs.
func startProgramSite(t *testing.T, env ...string) *site {
	t.Helper()
	cuda, python := filepath.Dir(testenv.Nvcc(t, 12)), filepath.Dir(filepath.Dir(testenv.Python(t)))
	python, err := filepath.EvalSymlinks(python)
	check(t, err)
	testenv.Tool(t, "bwrap")
	s := startSite(t)
	start(t, env, "runner", "--redis", s.redis.URL, "--allow-programs", "--expose", python,
		"--toolchain", "llvm-19="+llvm19WithOpenMP(t), "--toolchain", "llvm-22="+llvmBin(t, "22"), "--toolchain", "cuda-12="+cuda)
	s.awaitMetric("runners 1")
	return s
}

// llvm19WithOpenMP joins the installed compilers and the unpacked runtime, which an operator would have in one folder.
func llvm19WithOpenMP(t *testing.T) (bin string) {
	t.Helper()
	bin = filepath.Join(t.TempDir(), "bin")
	check(t, os.Mkdir(bin, 0o700))
	for _, tool := range []string{"llc", "opt", "clang", "clang++"} {
		check(t, os.Symlink(filepath.Join(llvmBin(t, "19"), tool), filepath.Join(bin, tool)))
	}
	check(t, os.Symlink(filepath.Dir(testenv.Unpacked(t, "usr/lib/llvm-19/lib/libomptarget.so")), filepath.Join(bin, "..", "lib")))
	return bin
}

// in returns the site for use in a subtest.
func (s *site) in(t *testing.T) *site {
	sub := *s
	sub.t = t
	return &sub
}

// ask has a maintainer ask with a comment, or else with the label, and returns the bot's one comment.
func (s *site) ask(issue *fakegithub.Issue, asks string) string {
	s.t.Helper()
	if asks == "" {
		s.accept(issue.Label("triage", label))
	} else {
		s.accept(issue.Comment("triage", asks))
	}
	comment := s.finalComment(issue).Body()
	s.t.Log(comment)
	if strings.HasPrefix(comment, "```") {
		s.t.Error("the report was not fit to post as Markdown")
	}
	return comment
}

func wantReduced(t *testing.T, issue *fakegithub.Issue, comment string, want bool) {
	t.Helper()
	if labelled := slices.Contains(issue.Labels(), "reduced"); labelled != want || strings.Contains(comment, "reduced.zip") != want {
		t.Errorf("the labels are %q, and the issue should be reduced: %t", issue.Labels(), want)
	}
	if strings.Contains(comment, "does not fail") {
		t.Error("the comment says that the case does not fail")
	}
}

func TestCorpusOfIssues(t *testing.T) {
	s := startProgramSite(t)
	truths, err := filepath.Glob(testenv.Shared(t, "corpus", "issues", "*", "truth.json"))
	if len(truths) == 0 {
		t.Fatal("there are no issues", err)
	}
	for _, file := range truths {
		dir := filepath.Dir(file)
		t.Run(filepath.Base(dir), func(t *testing.T) {
			var truth struct {
				Reduced bool
				Says    string
			}
			check(t, json.Unmarshal([]byte(textOf(t, file)), &truth))
			body := regexp.MustCompile(`\{\{.*?\}\}`).ReplaceAllStringFunc(textOf(t, dir, "issue.md"), func(name string) string {
				name = strings.Trim(name, "{}")
				return s.github.Upload(name, []byte(textOf(t, dir, name)))
			})
			asks, err := os.ReadFile(filepath.Join(dir, "comment.md"))
			if !errors.Is(err, fs.ErrNotExist) {
				check(t, err)
			}
			issue := s.github.NewIssue(body)
			comment := s.in(t).ask(issue, string(asks))
			wantReduced(t, issue, comment, truth.Reduced)
			wantContains(t, comment, truth.Says)
		})
	}
}

func TestLayoutsOfPublicReports(t *testing.T) {
	s := startProgramSite(t)
	s.github.Commit("", settingsFile, []byte("duplicates: false"))
	for _, c := range testissues.Load(t, "public") {
		t.Run(c.Name, func(t *testing.T) {
			if c.Needs == "hipcc" {
				testenv.Tool(t, c.Needs)
			}
			body, later, asks := c.Posts(s.github.Upload)
			issue := s.github.NewIssue(body)
			issue.SetTitle(c.Title)
			if later != "" {
				issue.Comment("stranger", later)
			}
			comment := s.in(t).ask(issue, asks)
			wantReduced(t, issue, comment, c.Ends == testissues.Reduced)
			wantContains(t, comment, c.Says...)
			if strings.Contains(comment, "There is no case") != (c.Ends == testissues.NoCase) {
				t.Errorf("it should end as %s", c.Ends)
			}
		})
	}
}
