//go:build linux

package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/fakegithub"
	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
)

// stepResult is what a workflow's step leaves.
type stepResult struct {
	status                int
	summary, outputs, log string
}

// runAction has the permissions of the first release's workflow, so no branch of cases.
func (s *site) runAction(event fakegithub.Event, env ...string) stepResult {
	t := s.t
	t.Helper()
	dir := t.TempDir()
	payload := strings.Replace(string(event.Body), `"installation":{"id":1},`, "", 1)
	check(t, os.WriteFile(filepath.Join(dir, "event.json"), []byte(payload), 0o600))
	step := start(t, append([]string{
		"GITHUB_EVENT_NAME=" + event.Name, "GITHUB_EVENT_PATH=" + filepath.Join(dir, "event.json"),
		"GITHUB_TOKEN=" + s.github.WorkflowToken("issues", "pull-requests"), "GITHUB_API_URL=" + s.github.APIURL,
		"GITHUB_SERVER_URL=https://github.invalid", "GITHUB_REPOSITORY=" + fakegithub.Owner + "/" + fakegithub.Repo, "GITHUB_RUN_ID=77",
		"GITHUB_STEP_SUMMARY=" + filepath.Join(dir, "summary"), "GITHUB_OUTPUT=" + filepath.Join(dir, "outputs"),
		"GPU_REDUCE_ATTACHMENT_ORIGIN=" + strings.Join(s.github.FileOrigins, ","),
	}, env...), "action", "-o", filepath.Join(dir, "out"))
	status := step.wait()
	return stepResult{status, textOf(t, dir, "summary"), textOf(t, dir, "outputs"), step.log()}
}

func textOf(t *testing.T, elem ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(elem...))
	check(t, err)
	return string(content)
}

func TestActionDoesTheServersWork(t *testing.T) {
	s := newSite(t)
	issue := s.github.NewIssue("", label)
	for outcome, event := range map[string]fakegithub.Event{"ignored": issue.Opened("admin"), "unauthorized": issue.Label("read", label)} {
		wantContains(t, s.runAction(event).outputs, "outcome="+outcome)
	}
	wantContains(t, s.runAction(issue.Label("triage", label)).summary, "starts by itself")
	wantContains(t, s.runAction(issue.Comment("stranger", "`still nothing`")).outputs, "outcome=duplicate")

	s.github.Fail("issues/create-comment", fakegithub.Fault{Status: http.StatusBadGateway, AfterActing: true})
	step := s.runAction(issue.Comment("stranger", s.github.Upload("case.zip", zipped(t, xsLookup))))
	comment := s.awaitComments(issue, 2)[1].Body()
	if step.status != 0 || !strings.HasPrefix(comment, xsLookupFinding) || !strings.HasPrefix(comment, step.summary) {
		t.Fatalf("the step left %+v, and the comment:\n%s", step, comment)
	}
	wantContains(t, comment, fakegithub.WebURL+"/actions/runs/77#artifacts", "gpu-reduce replay reduced.zip")
	wantEqual(t, issue.Labels(), "reduced")
	artifact := regexp.MustCompile(`^outcome=reduced\ncase=(.*)\n$`).FindStringSubmatch(step.outputs)
	if artifact == nil || start(t, nil, "replay", artifact[1]).wait() != 1 {
		t.Errorf("the outputs name no failing case: %s", step.outputs)
	}
	wantContains(t, step.log, "::warning title=gpu-reduce::the download will expire", "contents: write")
	wantContains(t, s.runAction(issue.Comment("triage", "/reduce cancel")).summary, "cancel its workflow run")
}

func TestActionInstallsOnlyWhatAnAllowedJobNeeds(t *testing.T) {
	s := newSite(t)
	llvmBin(t, "22")
	for _, c := range []struct{ sender, body, want string }{
		{"stranger", powReport, ""},
		{"triage", "nothing", ""},
		{"triage", s.github.Upload("case.zip", zipFiles(t, os.DirFS(filepath.Join(testenv.Root(), "examples", "xs-lookup")))), "sandbox"},
		{"triage", powReport, "llvm 22 sandbox"},
		{"triage", "```llvm\ndefine void @f() {\n  ret void\n}\n```\n`llc-77 bug.ll` crashes.", "llvm 22 sandbox llvm 77"},
	} {
		installer, installed := operatorProgram(t, "")
		s.runAction(s.github.NewIssue(c.body).Comment(c.sender, "/reduce"), "GPU_REDUCE_INSTALLER="+installer, "GPU_REDUCE_INSTALL_TOOLCHAIN=llvm-19,llvm-22")
		wantEqual(t, strings.Fields(installed()), strings.Fields(c.want)...)
	}
}

func TestActionsAtOneTimeKeepEachOthersCases(t *testing.T) {
	s := newSite(t)
	llvmBin(t, "22")
	token := "GITHUB_TOKEN=" + s.github.WorkflowToken("issues", "contents")
	slow, quick, third := s.github.NewIssue(powReport), s.github.NewIssue(powReport), s.github.NewIssue(powReport)
	arrived, release := s.github.Delay("git/create-ref")
	var running sync.WaitGroup
	running.Go(func() { s.runAction(slow.Comment("triage", "/reduce"), token) })
	<-arrived
	s.runAction(quick.Comment("triage", "/reduce"), token)
	s.github.Fail("git/update-ref", fakegithub.Fault{Status: http.StatusBadGateway, AfterActing: true})
	release()
	running.Wait()
	wantContains(t, s.runAction(third.Comment("triage", "/reduce"), token).summary, "duplicate of #1", "duplicate of #2", "/raw/gpu-reduce-cases/")
}

func TestActionLeavesABranchOfCodeAlone(t *testing.T) {
	s := newSite(t)
	llvmBin(t, "22")
	tip := s.newProject().push("main", "touch code")
	step := s.runAction(s.github.NewIssue(powReport).Comment("triage", "/reduce"), "GPU_REDUCE_BRANCH=main", "GITHUB_TOKEN="+s.github.WorkflowToken("issues", "contents"))
	wantContains(t, step.summary, "Cannot select", "#artifacts")
	wantContains(t, step.log, "the branch main cannot hold cases")
	wantEqual(t, []string{shell(t, s.github.GitDir(), "git rev-parse main")}, tip)
}

func TestActionRunsNoCheckWithAPrivilegedEvent(t *testing.T) {
	s := newSite(t)
	event := s.github.NewPull("", fakegithub.Pull{FromFork: true}).Proposed("stranger")
	event.Name = "pull_request_target"
	if step := s.runAction(event, "GPU_REDUCE_CHECK=true"); step.status == 0 || !strings.Contains(step.log, "use the event pull_request") {
		t.Errorf("the step left %+v", step)
	}
}

func TestActionNamesThePermissionsThatItLacks(t *testing.T) {
	s := newSite(t)
	s.github.Fail("issues/create-comment", fakegithub.Fault{Status: http.StatusForbidden})
	if step := s.runAction(s.github.NewIssue("").Comment("triage", "/reduce help")); step.status == 0 || !strings.Contains(step.log, "issues: write") {
		t.Errorf("the step left %+v", step)
	}
}

// actionlint checks the inputs of a local action only, so the examples are made to use ours as one.
func TestExampleWorkflowsPassActionlint(t *testing.T) {
	t.Parallel()
	actionlint, project := testenv.Tool(t, "actionlint"), t.TempDir()
	workflows := filepath.Join(project, ".github", "workflows")
	check(t, os.MkdirAll(workflows, 0o700))
	check(t, os.Mkdir(filepath.Join(project, ".git"), 0o700))
	action := textOf(t, testenv.Root(), "action.yml")
	check(t, os.WriteFile(filepath.Join(project, "action.yml"), []byte(action), 0o600))
	examples, err := filepath.Glob(filepath.Join(testenv.Root(), "examples", "github", "workflows", "*.yml"))
	check(t, err)
	all := action
	for _, example := range append(examples, filepath.Join(testenv.Root(), cmakeWorkflow)) {
		text := textOf(t, example)
		all += text
		check(t, os.WriteFile(filepath.Join(workflows, filepath.Base(example)), []byte(pinned.ReplaceAllString(text, "uses: ./")), 0o600))
	}
	// The action's own steps are checked as those of a reusable workflow.
	head, steps, _ := strings.Cut(action, "\n  steps:\n")
	inputs, _, _ := strings.Cut(head, "\noutputs:")
	header := "on:\n  workflow_call:\n    inputs:\n"
	for _, input := range regexp.MustCompile(`(?m)^  ([\w-]+):$`).FindAllStringSubmatch(inputs, -1) {
		header += "      " + input[1] + ": {type: string}\n"
	}
	check(t, os.WriteFile(filepath.Join(workflows, "steps.yml"), []byte(header+"jobs:\n  steps:\n    runs-on: ubuntu-latest\n    steps:\n"+steps), 0o600))

	lint := exec.CommandContext(t.Context(), actionlint)
	lint.Dir = project
	if output, err := lint.CombinedOutput(); err != nil || len(examples) == 0 {
		t.Errorf("%d examples: %v\n%s", len(examples), err, output)
	}
	const headRef = "ref: ${{ github.event.pull_request.head.sha }}" // a commit's id, for actions/checkout
	if pasted := regexp.MustCompile(`run: (.*\$\{\{|[|>])|\$\{\{ *github\.event`).FindString(strings.ReplaceAll(all, headRef, "")); pasted != "" {
		t.Errorf("%q may paste an event's text into a shell", pasted)
	}
}
