// Package fakeactions stands in for a runner of GitHub's. It runs the real steps of a workflow
// and of action.yml. GitHub's own actions, such as checkout and cache, have stand-ins.
package fakeactions

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/gpu-reduce/gpu-reduce/internal/fakegithub"
	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
)

// A Runner runs one workflow. Its cache and its tools last from run to run.
type Runner struct {
	GitHub   *fakegithub.GitHub
	Workflow string // the file's text
	Env      []string

	t            *testing.T
	cache, tools string
}

// New returns a runner for a workflow's text.
func New(t *testing.T, github *fakegithub.GitHub, workflow string) *Runner {
	return &Runner{GitHub: github, Workflow: workflow, t: t, cache: t.TempDir(), tools: t.TempDir()}
}

// Result is what the jobs for an event have left.
type Result struct {
	Jobs         []string // those that were not skipped
	Failed       bool
	Log, Summary string
	Outputs      map[string]string // the Action's
	Artifacts    map[string]string // paths, by name
	Used         []string          // GitHub's actions
}

type workflow struct {
	On   map[string]struct{ Types []string }
	Jobs map[string]struct {
		If          string
		Permissions map[fakegithub.Scope]string
		Steps       []step
	}
}

type step struct {
	ID, If, Uses, Run string
	Dir               string `yaml:"working-directory"`
	With, Env         map[string]string
}

// A job is one of a workflow's, as it runs.
type job struct {
	*Runner
	result          *Result
	failed          bool
	event           string
	env             []string
	workspace, temp string
}

func (r *Runner) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (w workflow) listensFor(event, action string) bool {
	on, isListed := w.On[event]
	if event == "pull_request" && on.Types == nil {
		on.Types = []string{"opened", "synchronize", "reopened"}
	}
	return isListed && (on.Types == nil || slices.Contains(on.Types, action))
}

// Run runs each job that the event starts, on a fresh machine.
func (r *Runner) Run(event fakegithub.Event) *Result {
	r.t.Helper()
	var w workflow
	var payload map[string]any
	r.must(yaml.Unmarshal([]byte(r.Workflow), &w))
	r.must(json.Unmarshal(event.Body, &payload))
	delete(payload, "installation")
	c := contexts{"github.event_name": event.Name}
	c.add("github.event", payload)
	result := &Result{Outputs: map[string]string{}, Artifacts: map[string]string{}}
	for name, spec := range w.Jobs {
		if !w.listensFor(event.Name, c["github.event.action"]) || spec.If != "" && c.evaluate(spec.If) == "" {
			continue
		}
		isFork := c["github.event.pull_request.head.repo.id"] != c["github.event.pull_request.base.repo.id"]
		maps.DeleteFunc(spec.Permissions, func(_ fakegithub.Scope, access string) bool { return access != "write" || isFork })
		c["github.token"] = r.GitHub.WorkflowToken(slices.Collect(maps.Keys(spec.Permissions))...)
		j := r.newJob(event.Name, payload, result)
		j.runSteps(spec.Steps, maps.Clone(c), nil)
		result.Jobs, result.Failed = append(result.Jobs, name), result.Failed || j.failed
	}
	r.t.Logf("the run for %s %s logged:\n%s", event.Name, c["github.event.action"], result.Log)
	return result
}

func (r *Runner) newJob(event string, payload map[string]any, result *Result) *job {
	j := &job{Runner: r, event: event, result: result, workspace: r.t.TempDir(), temp: r.t.TempDir()}
	text, err := json.Marshal(payload)
	r.must(err)
	file := filepath.Join(j.temp, "event.json")
	r.must(os.WriteFile(file, text, 0o600))
	j.env = slices.Concat(os.Environ(), []string{
		"GITHUB_EVENT_NAME=" + event, "GITHUB_EVENT_PATH=" + file, "GITHUB_WORKSPACE=" + j.workspace, "GITHUB_RUN_ID=77",
		"GITHUB_API_URL=" + r.GitHub.APIURL, "GITHUB_SERVER_URL=" + r.GitHub.ServerURL, "GITHUB_REPOSITORY=" + fakegithub.Owner + "/" + fakegithub.Repo,
		"RUNNER_TEMP=" + j.temp, "RUNNER_TOOL_CACHE=" + r.tools, "RUNNER_ENVIRONMENT=github-hosted",
		"GPU_REDUCE_ATTACHMENT_ORIGIN=" + strings.Join(r.GitHub.FileOrigins, ","),
	}, r.Env)
	return j
}

func (j *job) runSteps(steps []step, c contexts, env []string) {
	for _, s := range steps {
		if j.failed && !strings.Contains(s.If, "always()") || s.If != "" && c.evaluate(s.If) == "" {
			continue
		}
		env := slices.Clone(env)
		for name, value := range s.Env {
			env = append(env, name+"="+c.expand(value))
		}
		with := map[string]string{}
		for name, value := range s.With {
			with[name] = c.expand(value)
		}
		var outputs map[string]string
		switch repository, ref, _ := strings.Cut(s.Uses, "@"); repository {
		case "":
			outputs = j.runScript(c.expand(s.Run), c.expand(s.Dir), env)
		case fakegithub.ActionRepository:
			j.runAction(ref, with, maps.Clone(c), env)
		default:
			j.result.Used = append(j.result.Used, repository)
			outputs = j.standIn(repository, with)
		}
		for name, value := range outputs {
			c["steps."+s.ID+".outputs."+name] = value
		}
	}
}

func (j *job) runAction(ref string, with map[string]string, c contexts, env []string) {
	var action struct {
		Inputs  map[string]struct{ Default string }
		Outputs map[string]struct{ Value string }
		Runs    struct{ Steps []step }
	}
	text, err := os.ReadFile(filepath.Join(testenv.Root(), "action.yml"))
	j.must(err)
	j.must(yaml.Unmarshal(text, &action))
	c["github.action_repository"], c["github.action_ref"] = fakegithub.ActionRepository, ref
	for name, input := range action.Inputs {
		c["inputs."+name] = cmp.Or(with[name], c.expand(input.Default))
	}
	j.runSteps(action.Runs.Steps, c, append(env, "GITHUB_ACTION_PATH="+testenv.Root()))
	for name, output := range action.Outputs {
		j.result.Outputs[name] = c.expand(output.Value)
	}
}

func (j *job) runScript(script, dir string, env []string) map[string]string {
	files := j.t.TempDir()
	outputFile, summaryFile := filepath.Join(files, "output"), filepath.Join(files, "summary")
	cmd := exec.CommandContext(j.t.Context(), "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script)
	cmd.Dir = filepath.Join(j.workspace, dir)
	cmd.Env = slices.Concat(j.env, env, []string{"GITHUB_OUTPUT=" + outputFile, "GITHUB_STEP_SUMMARY=" + summaryFile})
	log, err := cmd.CombinedOutput()
	summary, _ := os.ReadFile(summaryFile) // a step need write neither
	lines, _ := os.ReadFile(outputFile)
	j.failed = j.failed || err != nil
	j.result.Log += string(log)
	j.result.Summary += string(summary)
	outputs := map[string]string{}
	for line := range strings.Lines(string(lines)) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		outputs[name] = value
	}
	return outputs
}
