//go:build linux

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/fakeactions"
	"github.com/gpu-reduce/gpu-reduce/internal/fakegithub"
	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
)

const (
	cmakeWorkflow = "examples/cmake/.github/workflows/gpu-reduce.yml"
	botWorkflow   = "examples/github/workflows/reduce.yml"
)

var pinned = regexp.MustCompile(`(?m)uses: gpu-reduce/gpu-reduce@(\S+)$`)

func shell(t *testing.T, dir, script string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", append([]string{"-ec", script, "bash"}, args...)...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@github.invalid", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@github.invalid")
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

// releaseOnce packs the binary under test beside it, as scripts/release would.
var releaseOnce sync.Once

// newRunner publishes the release that an example workflow pins, and returns a runner for that.
func (s *site) newRunner(example string) *fakeactions.Runner {
	t := s.t
	t.Helper()
	for _, tool := range []string{"bwrap", "curl", "jq"} {
		testenv.Tool(t, tool)
	}
	workflow := textOf(t, testenv.Root(), example)
	tag := pinned.FindStringSubmatch(workflow)[1]
	name := "gpu-reduce_" + tag[1:] + "_linux_" + runtime.GOARCH
	releaseOnce.Do(func() {
		shell(t, filepath.Dir(binary), `mkdir $1 release; ln gpu-reduce $1; tar -c $1 | gzip -1 >release/$1.tar.gz; cd release; sha256sum $1* >SHA256SUMS`, name)
	})
	shell(t, "", `mkdir -p "$1/releases/download"; cp -r "$2/release" "$1/releases/download/$3"`, s.github.ActionDir(), filepath.Dir(binary), tag)
	return fakeactions.New(t, s.github, workflow)
}

// withInputs adds inputs to a workflow that gives the Action none.
func withInputs(workflow string, inputs ...string) string {
	return workflow + "        with:\n          " + strings.Join(inputs, "\n          ") + "\n"
}

// alsoOn has a workflow's one job run for another event too.
func alsoOn(event, workflow string) string {
	return strings.NewReplacer("jobs:\n", "  "+event+":\n\njobs:\n", "if: >-\n", "if: >-\n      github.event_name == '"+event+"' ||\n").Replace(workflow)
}

// A project is a developer's clone of the stand-in's repository.
type project struct {
	*site
	dir string
}

func (s *site) newProject() project {
	p := project{s, s.t.TempDir()}
	shell(s.t, p.dir, `git init -q -b main`)
	return p
}

// push commits what a script changes, and returns the commit.
func (p project) push(branch, script string) string {
	p.t.Helper()
	return shell(p.t, p.dir, script+`; git add -A; git commit -qm change; git push -qf "$1" "HEAD:refs/heads/$2"; git rev-parse HEAD`, p.github.GitDir(), branch)
}

func lastComment(t *testing.T, issue *fakegithub.Issue) string {
	t.Helper()
	comments := issue.BotComments()
	if len(comments) == 0 {
		t.Fatal("the bot did not comment")
	}
	return comments[len(comments)-1].Body()
}

func wantRun(t *testing.T, run *fakeactions.Result, outcome string, fails bool) {
	t.Helper()
	wantNoSecret(t, "the log", run.Log)
	if run.Outputs["outcome"] != outcome || run.Failed != fails {
		t.Fatalf("want %s, and failed=%t; got %v, and failed=%t:\n%s", outcome, fails, run.Outputs, run.Failed, run.Summary)
	}
}

var downloadLink = regexp.MustCompile(`\]\((\S+/raw/gpu-reduce-cases/\S+/reduced\.zip)\)`)

// wantDownload follows a comment's link to a case that fails.
func wantDownload(t *testing.T, comment string) {
	t.Helper()
	link := downloadLink.FindStringSubmatch(comment)
	if link == nil {
		t.Fatalf("there is no lasting link in:\n%s", comment)
	}
	_, archive := get(t, link[1])
	file := filepath.Join(t.TempDir(), "reduced.zip")
	check(t, os.WriteFile(file, []byte(archive), 0o600))
	if status := start(t, nil, "replay", file).wait(); status != 1 {
		t.Errorf("the replay of the download ends with %d", status)
	}
}

func TestWorkflowIsTheWholeBotForACompiler(t *testing.T) {
	s := newSite(t)
	runner, p := s.newRunner(botWorkflow), s.newProject()
	// The project is a compiler whose commits are versions of LLVM.
	runner.Workflow = alsoOn("pull_request", withInputs(runner.Workflow, "toolchains: llvm-19,llvm-22", `build-toolchain: ln -s "$(cat compiler)" "$OUT/bin"`))
	base := p.push("main", "echo "+llvmBin(t, "19")+" >compiler")

	crash := s.github.Upload("case.zip", zipped(t, "corpus/crash/nvptx-lookback-19"))
	first, second := s.github.NewIssue(crash), s.github.NewIssue(crash)
	run := runner.Run(first.Label("triage", label))
	wantRun(t, run, "reduced", false)
	wantEqual(t, run.Used, "actions/upload-artifact")
	wantEqual(t, first.Labels(), "reduced")
	report := lastComment(t, first)
	wantContains(t, report, "Cannot select")
	wantRun(t, runner.Run(second.Comment("triage", "/reduce")), "reduced", false)
	wantContains(t, lastComment(t, second), "possibly a duplicate of #1: it has the same signature")
	wantDownload(t, report)

	wantRun(t, runner.Run(first.Comment("triage", "/reduce bisect")), "bisected", false)
	wantContains(t, lastComment(t, first), "| `llvm-19` | **fails** |", "| `llvm-22` | passes |")

	unfixed, fixed := p.push("fix", "touch notes"), p.push("fix", "echo "+llvmBin(t, "22")+" >compiler")
	pull := s.github.NewPull("Fixes #1", fakegithub.Pull{Base: base, Head: unfixed})
	run = runner.Run(pull.Proposed("write"))
	wantRun(t, run, "verified", true)
	wantContains(t, run.Summary, "| #1 | **still failing** |")
	run = runner.Run(pull.Push("write", fixed))
	wantRun(t, run, "verified", false)
	wantContains(t, run.Summary, "| #1 | **fixed** |", "A regression test for #1")
	wantRun(t, runner.Run(pull.Comment("triage", "/reduce verify #2")), "verified", false)
	wantCheck(t, s.github.CheckRuns(fixed)[0], "success", "2 fixed")

	// A fork's code is built only with the token that cannot write.
	fork := s.github.NewPull("", fakegithub.Pull{Base: base, Head: fixed, FromFork: true})
	wantRun(t, runner.Run(fork.Comment("admin", "/reduce verify "+fixed+" #1")), "held", false)
	wantContains(t, lastComment(t, fork), "runs no code from a fork")
	run = runner.Run(fork.Proposed("stranger")) // as when its checks are re-run
	wantRun(t, run, "verified", false)
	wantContains(t, run.Summary, "| #1 | **fixed** |")

	run = runner.Run(pull.Push("write", p.push("fix", "rm compiler")))
	wantRun(t, run, "verified", true)
	wantContains(t, run.Summary, "**not run**", "build-toolchain failed")
	run = runner.Run(pull.Push("write", p.push("fix", "echo /usr/share >compiler")))
	wantRun(t, run, "verified", true)
	wantContains(t, run.Summary, "**not run**", "has no llc")
}

// This one installs nvcc, as it must on a runner of GitHub's.
func TestWorkflowReducesAPastedProgram(t *testing.T) {
	s := newSite(t)
	testenv.Nvcc(t, 12) // so conda-forge is in reach
	runner := s.newRunner(botWorkflow)
	issue := s.github.NewIssue("It crashes.", label)
	wantRun(t, runner.Run(issue.Label("triage", label)), "no-case", false)
	for _, aside := range []fakegithub.Event{issue.Comment("stranger", "/reduce help"), issue.Comment("triage", "/reduce kep=site")} {
		runner.Run(aside)
	}
	wantRun(t, runner.Run(issue.Comment("stranger", "/reduce help")), "duplicate", false)
	s.awaitComments(issue, 3)

	run := runner.Run(issue.Comment("stranger", overrun))
	wantRun(t, run, "reduced", false)
	wantContains(t, lastComment(t, issue), "just past the end of `p` (128 bytes)", "`nvcc -arch=sm_80 input.cu")
	wantDownload(t, lastComment(t, issue))
}

func TestWorkflowBuildsARevisionOnceAndNotForAStranger(t *testing.T) {
	s := newSite(t)
	runner := s.newRunner(botWorkflow)
	released := runner.Workflow
	runner.Workflow = alsoOn("push", pinned.ReplaceAllString(released, "uses: gpu-reduce/gpu-reduce@main"))
	issue, building := s.github.NewIssue(""), []string{"actions/setup-go", "actions/cache/save"}
	for _, step := range []struct {
		event   fakegithub.Event
		outcome string
		used    []string
	}{
		{issue.Comment("stranger", "/reduce"), "unauthorized", nil},
		{issue.Comment("read", "/reduce"), "unauthorized", nil},
		{issue.Comment("triage", "/reduce"), "no-case", building},
		{fakegithub.Event{Name: "push", Body: []byte("{}")}, "ignored", building},
		{issue.Comment("triage", "/reduce"), "no-case", nil},
	} {
		run := runner.Run(step.event)
		wantRun(t, run, step.outcome, false)
		wantEqual(t, run.Used, append([]string{"actions/cache/restore"}, step.used...)...)
	}

	// The commit of a release is that release.
	tag := pinned.FindStringSubmatch(released)[1]
	commit := shell(t, s.github.ActionDir(), `git init -q --bare; commit=$(git commit-tree -m one $(git mktree </dev/null)); git tag -a -m one $1 $commit; echo $commit`, tag)
	runner.Workflow = pinned.ReplaceAllString(released, "uses: gpu-reduce/gpu-reduce@"+commit)
	run := runner.Run(issue.Comment("triage", "/reduce help"))
	wantRun(t, run, "answered", false)
	wantEqual(t, run.Used)

	shell(t, filepath.Join(s.github.ActionDir(), "releases", "download", tag), `echo | gzip | tee -a *.tar.gz`)
	run = runner.Run(issue.Comment("triage", "/reduce help"))
	wantRun(t, run, "", true)
	wantContains(t, run.Log, "did NOT match")
}

func errorsOf(run *fakeactions.Result) []fakeactions.Annotation {
	return slices.DeleteFunc(run.Annotations(), func(a fakeactions.Annotation) bool { return a.Level != "error" })
}

func TestWorkflowChecksPullRequests(t *testing.T) {
	const unguard, guard = `sed -i 's/i >= n/i > n/' src/saxpy.cu`, `sed -i 's/i > n/i >= n/' src/saxpy.cu`
	s := newSite(t)
	testenv.Tool(t, "ctest")
	runner, p := s.newRunner(cmakeWorkflow), s.newProject()
	runner.Env = []string{"PATH=" + os.Getenv("PATH") + ":" + filepath.Dir(testenv.Nvcc(t, 12))}
	check(t, os.CopyFS(p.dir, os.DirFS(filepath.Join(testenv.Root(), "examples", "cmake"))))
	base := p.push("main", ":")
	line := slices.IndexFunc(strings.Split(textOf(t, p.dir, "src", "saxpy.cu"), "\n"), func(l string) bool { return strings.Contains(l, "y[i] =") }) + 1

	faulty := p.push("topic", unguard)
	pull := s.github.NewPull("", fakegithub.Pull{Base: base, Head: faulty})
	run := runner.Run(pull.Proposed("write"))
	wantRun(t, run, "ignored", true)
	wantEqual(t, run.Jobs, "check")
	if found := errorsOf(run); len(found) != 1 || found[0].File != "src/saxpy.cu" || found[0].Line != line || !strings.Contains(found[0].Message, "past the end of") {
		t.Errorf("want one error at line %d, got %+v", line, found)
	}
	wantContains(t, run.Summary, "src/saxpy.cu", "past the end of")
	wantContains(t, lastComment(t, pull), "**1 new finding in GPU code**", "src/saxpy.cu")
	wantContains(t, textOf(t, run.Outputs["sarif"]), `"uri": "src/saxpy.cu"`)
	cases, err := filepath.Glob(filepath.Join(run.Artifacts["gpu-reduce-check"], "checked", "*", "launch.json"))
	if err != nil || len(cases) != 1 || start(t, nil, "replay", filepath.Dir(cases[0])).wait() != 1 {
		t.Errorf("the artifact has no failing case: %v, %v", cases, err)
	}

	// This one only moves the finding that its base has, and adds a race.
	stacked := s.github.NewPull("", fakegithub.Pull{Base: faulty, Head: p.push("stacked", `sed -i '1i // A line.' src/saxpy.cu; sed -i /__syncthreads/d src/sum.cu`)})
	wantRun(t, runner.Run(stacked.Proposed("write")), "ignored", true)
	comment := lastComment(t, stacked)
	wantContains(t, comment, "new finding", "src/sum.cu", "1 finding that the base has too")
	if strings.Contains(comment, "saxpy.cu") {
		t.Errorf("the comment has what is not new:\n%s", comment)
	}

	fork := s.github.NewPull("", fakegithub.Pull{Base: base, Head: faulty, FromFork: true})
	run = runner.Run(fork.Proposed("stranger"))
	if !run.Failed || len(errorsOf(run)) != 1 || len(fork.BotComments()) > 0 || !strings.Contains(run.Summary, "New since the base: `out-of-bounds at src/saxpy.cu:") {
		t.Errorf("a fork's run has left %+v", run)
	}

	run = runner.Run(pull.Push("write", p.push("topic", "git reset -q --hard "+faulty+"; "+guard)))
	wantRun(t, run, "ignored", false)
	if run.Outputs["check"] != "pass" || len(run.Annotations()) > 0 {
		t.Errorf("the fix has left %v and %+v", run.Outputs, run.Annotations())
	}
	wantContains(t, s.awaitComments(pull, 1)[0].Body(), "**No new findings in GPU code**")
}

func TestWorkflowVerifiesAKernelFromTheProjectsSource(t *testing.T) {
	s := newSite(t)
	runner, p := s.newRunner(cmakeWorkflow), s.newProject()
	runner.Workflow = regexp.MustCompile(`(?m)^ +(build|check): .*\n`).ReplaceAllString(runner.Workflow, "")
	runner.Env = []string{"PATH=" + os.Getenv("PATH") + ":" + filepath.Dir(testenv.Nvcc(t, 12))}
	check(t, os.WriteFile(filepath.Join(p.dir, "k.cu"), []byte(strings.Trim(strings.TrimPrefix(overrun, "```cuda\n"), "`")), 0o600))
	base := p.push("main", "mkdir src; mv k.cu src")
	wantRun(t, runner.Run(s.github.NewIssue(overrun).Comment("triage", "/reduce")), "reduced", false)

	pull := s.github.NewPull("Fixes #1", fakegithub.Pull{Base: base, Head: p.push("fix", `sed -i 's/ + 1]/]/' src/k.cu`)})
	run := runner.Run(pull.Proposed("write"))
	wantRun(t, run, "verified", false)
	wantContains(t, run.Summary, "| #1 | **fixed** |")
}
