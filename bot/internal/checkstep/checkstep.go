// Package checkstep is "gpu-reduce check" as a step of a workflow. It runs a project's tests,
// compares a pull request with its base, and shows the findings. Only the comment needs a token that can write.
package checkstep

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/githubapp"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/provision"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/workflow"
	"github.com/gpu-reduce/gpu-reduce/internal/check"
)

// The files in the output folder.
const (
	SARIFFile = "check.sarif"
	JUnitFile = "junit.xml"
)

// Step checks the checkout that holds the working folder.
type Step struct {
	Run       workflow.Run
	GitHub    *githubapp.App
	Installer *provision.Installer
	// Name tells several steps of a workflow apart, each of which has its own comment.
	Name string
	// Build and Test are scripts. Build may be empty.
	Build, Test string
	Baseline    string
	Options     []string // more flags of "gpu-reduce check"
	Output      string   // an absolute path
}

// Do returns the outcome of the check, or an error if there is none.
func (s *Step) Do(ctx context.Context) (check.Outcome, error) {
	if slices.Contains([]string{"pull_request_target", "workflow_run"}, s.Run.EventName) {
		return "", fmt.Errorf("a check runs the code of a pull request, and on %s that code would get this repository's secrets; use the event pull_request", s.Run.EventName)
	}
	folder, err := workflow.Git(ctx, "", "rev-parse", "--show-prefix")
	if err != nil {
		return "", fmt.Errorf("git finds no checkout here (%w); install git if the job's container lacks it, and put actions/checkout before this step", err)
	}
	if err := s.Installer.Install(ctx, "", provision.PartsForProject(ctx, "")...); err != nil {
		return "", err
	}
	flags := []string{"--sarif", filepath.Join(s.Output, SARIFFile), "--junit", filepath.Join(s.Output, JUnitFile)}
	if s.Baseline != "" {
		flags = append(flags, "--baseline", s.Baseline)
	}
	result, err := s.check(ctx, site{output: s.Output}, flags...)
	if err != nil {
		return "", err
	}
	pull, err := pullOf(s.Run)
	if err != nil {
		return "", err
	}
	compared := check.Compare(result, nil)
	if pull != nil && compared.HasNews() && ctx.Err() == nil {
		base, err := s.checkBase(ctx, *pull, folder)
		if err != nil {
			slog.Warn("the base could not be checked", "error", err)
		}
		compared = check.Compare(result, base)
	}
	return result.Outcome, s.show(ctx, pull, result, compared)
}

// A site is a checkout to test. Its zero value is the workflow's own.
type site struct {
	root, dir string
	output    string
}

func (s *Step) run(ctx context.Context, at site, argv ...string) error {
	cmd := workflow.Command(ctx, at.dir, argv...)
	cmd.Env = append(cmd.Env, "PATH="+s.Installer.Path(os.Getenv("PATH")))
	if at.root != "" {
		cmd.Env = append(cmd.Env, "GITHUB_WORKSPACE="+at.root)
	}
	return cmd.Run()
}

func (s *Step) check(ctx context.Context, at site, flags ...string) (*check.Result, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if err := s.run(ctx, at, workflow.Bash(s.Build)...); err != nil {
		return nil, fmt.Errorf("the build failed: %w", err)
	}
	dir := filepath.Join(at.output, "checked")
	if err := os.RemoveAll(dir); err != nil {
		return nil, err
	}
	ended := s.run(ctx, at, slices.Concat([]string{self, "check"}, s.Options, flags, []string{"-o", dir, "--"}, workflow.Bash(s.Test))...)
	result, err := check.Read(dir)
	if err != nil {
		return nil, fmt.Errorf("gpu-reduce check left no result, and the log says why: %w", errors.Join(ended, err))
	}
	if result.Outcome == check.Pass && ended != nil {
		return nil, fmt.Errorf("gpu-reduce check found nothing, but then failed, and the log says why: %w", ended)
	}
	for i, f := range result.Findings {
		if inArtifact, err := filepath.Rel(at.output, f.Case); err == nil {
			result.Findings[i].Case = inArtifact
		}
	}
	return result, nil
}

// checkBase builds and tests the base in a checkout of its own, so nothing need be kept from an earlier run.
func (s *Step) checkBase(ctx context.Context, pull pullRequest, folder string) (*check.Result, error) {
	commit, err := s.baseOf(ctx, pull)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(s.Run.Temp, "gpu-reduce-base-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	root := filepath.Join(dir, "source")
	if err := s.Run.Checkout(ctx, commit, root); err != nil {
		return nil, err
	}
	// A test must not annotate the pull request with the base's lines.
	defer workflow.Group(os.Stderr, fmt.Sprintf("The same check of the base, %.12s", commit))()
	defer workflow.StopCommands(os.Stderr)()
	return s.check(ctx, site{root: root, dir: filepath.Join(root, folder), output: dir}, "--budget=0")
}
