package action

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/githubapp"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/provision"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/workflow"
	"github.com/gpu-reduce/gpu-reduce/runners"
)

// An input is one of the Action's that holds a script.
type input string

const (
	toolchainInput input = "build-toolchain"
	kernelsInput   input = "build-kernels"
)

// A build is such a script, run on one commit.
type build struct {
	input  input
	commit string
}

// buildFor makes the toolchain or the kernels of a job's commit, if the workflow has a script for that.
// It is run here, and not by the machine, so that it has the step's environment and log.
func (h *Host) buildFor(ctx context.Context, job runners.Job, machine *runners.Machine) error {
	b, script, program, folder := build{toolchainInput, job.Commit.SHA}, h.BuildToolchain, &machine.CommitToolchain, "out/bin"
	if job.Rebuild {
		b.input, script, program, folder = kernelsInput, h.BuildKernels, &machine.CommitKernels, "out"
	}
	if script == "" {
		return nil
	}
	dir := filepath.Join(h.Run.Temp, "gpu-reduce-"+string(b.input), b.commit)
	if h.built == nil {
		h.built = map[build]error{}
	}
	if _, tried := h.built[b]; !tried {
		h.built[b] = h.build(ctx, b, script, dir)
	}
	if err := h.built[b]; err != nil {
		return err
	}
	*program = filepath.Join(dir, "where")
	return os.WriteFile(*program, []byte("#!/bin/sh\necho \"${0%/*}/"+folder+"\"\n"), 0o700)
}

func (h *Host) build(ctx context.Context, b build, script, dir string) error {
	source, out := filepath.Join(dir, "source"), filepath.Join(dir, "out")
	// An earlier step of the job may have been here.
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(out, 0o777), h.Run.Checkout(ctx, b.commit, source)); err != nil {
		return err
	}
	if b.input == kernelsInput {
		h.install(ctx, "", provision.PartsForProject(ctx, source)...)
	}
	cmd := workflow.Command(ctx, source, workflow.Bash(script)...)
	cmd.Env = append(cmd.Env, "OUT="+out, "GITHUB_WORKSPACE="+source, "PATH="+h.Installer.Path(os.Getenv("PATH")))
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s failed on commit %.12s (%w); the step's log says why", b.input, b.commit, err)
	}
	return nil
}

// failureOf is nil unless a verification has failed, or its commit could not be built.
func (h *Host) failureOf(check *githubapp.Check) error {
	if check.Conclusion == githubapp.Failure {
		return fmt.Errorf("of the stored cases, %s", check.Title)
	}
	return errors.Join(h.built[build{toolchainInput, check.Commit}], h.built[build{kernelsInput, check.Commit}])
}
