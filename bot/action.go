package bot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/action"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/checkstep"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/desk"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/githubapp"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/ledger"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/provision"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/webhook"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/workflow"
	"github.com/gpu-reduce/gpu-reduce/internal/check"
	"github.com/gpu-reduce/gpu-reduce/runners"
)

// ActionConfig configures [RunAction]. Its fields are the flags of "gpu-reduce action".
type ActionConfig struct {
	Output            string // the folder for reduced.zip, or for the results of a check
	Budget, MaxBudget time.Duration
	AttachmentOrigins []string
	Labels            []string // what gpu= may ask for
	Machine           runners.Machine

	// Branch keeps the repository's cases; "" means gpu-reduce-cases.
	Branch string
	// Installer is a program that installs what a job needs, or "". Toolchains
	// are the versions of LLVM, as llvm-N, that it adds for a bisection. The last is the default.
	Installer  string
	Toolchains []string
	// BuildToolchain and BuildKernels are scripts that fill $OUT from a checkout of a commit.
	BuildToolchain, BuildKernels string

	Check ActionCheck
}

// ActionCheck has the Action run a project's tests under "gpu-reduce check", on any event but an issue's.
type ActionCheck struct {
	// Build and Test are scripts. Without Test, there is no check.
	Build, Test string
	Baseline    string
	Options     []string // more flags of that command
	Name        string   // tells the checks of one workflow apart; "" means check
}

// RunAction handles the event of the GitHub workflow that it runs in, which the
// GITHUB_ variables describe. The current executable must be the gpu-reduce command.
func RunAction(ctx context.Context, config ActionConfig) error {
	run, err := workflow.Current()
	if err != nil {
		return err
	}
	root, err := parseHTTPURL("GITHUB_API_URL", run.API)
	if err := errors.Join(err, config.complete()); err != nil {
		return err
	}
	github, installer := githubapp.WithToken(root, run.Token), &provision.Installer{Program: config.Installer}
	if config.Installer != "" && len(config.Machine.Toolchains) == 0 { // or the machine would not look for them
		installer.Toolchains = config.Toolchains
	}
	err = config.answer(ctx, run, github, installer)
	if config.Check.Test != "" && !slices.Contains([]string{"issues", "issue_comment"}, run.EventName) {
		err = errors.Join(err, config.check(ctx, run, github, installer))
	}
	return err
}

var checkName = regexp.MustCompile(`^\w[\w.]*(-[\w.]+)*$`)

func (c *ActionConfig) complete() (err error) {
	c.Branch, c.Check.Name = cmp.Or(c.Branch, "gpu-reduce-cases"), cmp.Or(c.Check.Name, "check")
	switch {
	case !checkName.MatchString(c.Check.Name):
		return fmt.Errorf("the name %q may have only letters, digits and . _ -, as in cuda-12", c.Check.Name)
	case c.Check.Test == "" && (c.Check.Build != "" || c.Check.Baseline != ""):
		return errors.New("build and baseline belong to a check; give the command that runs the tests as check")
	case slices.ContainsFunc(c.Toolchains, func(name string) bool { return !provision.CanInstall(name) }):
		return fmt.Errorf("the toolchains %q must be versions of LLVM with commas between them, as in llvm-21,llvm-22", c.Toolchains)
	}
	c.Output, err = filepath.Abs(c.Output)
	return err
}

// answer does what the server would do with the event.
func (c *ActionConfig) answer(ctx context.Context, run workflow.Run, github *githubapp.App, installer *provision.Installer) error {
	trigger, err := webhook.ParseWorkflowEvent(run.EventName, run.Event)
	if err != nil {
		return err
	}
	if trigger == nil {
		return action.Result{Outcome: ledger.Ignored}.Leave(c.Output)
	}
	origins, err := (&Config{AttachmentOrigins: c.AttachmentOrigins}).origins()
	switch {
	case err != nil:
		return err
	case run.Token == "":
		return errors.New("GITHUB_TOKEN is empty: pass it in the step's env")
	case c.Budget <= 0:
		return errors.New("--budget must be positive, such as 10m")
	}
	host := &action.Host{Run: run, Machine: c.Machine, Labels: c.Labels, Installer: installer, BuildToolchain: c.BuildToolchain, BuildKernels: c.BuildKernels}
	resume := workflow.StopCommands(os.Stderr)
	result, err := action.Run(ctx, desk.Desk{GitHub: github, Origins: origins, Budget: c.Budget, MaxBudget: c.MaxBudget}, host, c.Branch, *trigger)
	slog.Info("event handled", "outcome", result.Outcome)
	resume()
	switch {
	case githubapp.IsRefusal(err):
		err = fmt.Errorf("%w; the workflow needs the permissions issues: write, pull-requests: write, contents: read and, to verify, checks: write", err)
	case result.Outcome == ledger.Failed:
		err = errors.Join(err, errors.New("the job failed; the comment says why"))
	}
	return errors.Join(err, result.Failure, result.Leave(c.Output))
}

func (c *ActionConfig) check(ctx context.Context, run workflow.Run, github *githubapp.App, installer *provision.Installer) error {
	step := checkstep.Step{
		Run: run, GitHub: github, Installer: installer, Output: filepath.Join(c.Output, c.Check.Name),
		Name: c.Check.Name, Build: c.Check.Build, Test: c.Check.Test, Baseline: c.Check.Baseline, Options: c.Check.Options,
	}
	outcome, err := step.Do(ctx)
	if outcome == "" {
		return err
	}
	err = errors.Join(err, workflow.SetOutput("check", string(outcome)), workflow.SetOutput("results", step.Output),
		workflow.SetOutput("sarif", filepath.Join(step.Output, checkstep.SARIFFile)), workflow.SetOutput("junit", filepath.Join(step.Output, checkstep.JUnitFile)))
	if outcome != check.Pass {
		err = errors.Join(err, fmt.Errorf("the outcome of the check is %q; the job's summary says why", outcome))
	}
	return err
}
