package action

import (
	"context"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/provision"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/workflow"
	"github.com/gpu-reduce/gpu-reduce/runners"
)

// Host is the machine that the workflow runs on.
type Host struct {
	Run       workflow.Run
	Machine   runners.Machine
	Labels    []string // what gpu= may ask for
	Installer *provision.Installer
	// BuildToolchain and BuildKernels are scripts that fill $OUT from a checkout of a commit, or "".
	BuildToolchain, BuildKernels string

	built    map[build]error
	troubles []error
}

// install goes on without what cannot be had, as the job may not need it, and says what it lacks if it does.
func (h *Host) install(ctx context.Context, toolchain string, parts ...provision.Part) {
	if err := h.Installer.Install(ctx, toolchain, parts...); err != nil {
		h.troubles = append(h.troubles, err)
	}
}

func (h *Host) machine() runners.Machine {
	machine := h.Machine
	machine.Expose = slices.Concat(machine.Expose, h.Installer.Folders)
	return machine
}

func (h *Host) describe(ctx context.Context) (runners.Runner, error) {
	h.install(ctx, "", provision.Sandbox)
	machine := h.machine()
	runner, err := machine.Describe(ctx, h.Labels)
	runner.Toolchains = append(runner.Toolchains, h.Installer.Toolchains...)
	if h.BuildToolchain != "" {
		runner.Labels = append(runner.Labels, runners.CommitsLabel)
	}
	if h.BuildKernels != "" {
		runner.Labels = append(runner.Labels, runners.KernelsLabel)
	}
	return runner, err
}

// do runs a job a second time if it turns out to be about a version of LLVM that can be installed.
func (h *Host) do(ctx context.Context, job runners.Job) (runners.Status, []byte, error) {
	parts := provision.PartsFor(job)
	h.install(ctx, job.Toolchain, parts...)
	status, archive, err := h.attempt(ctx, job)
	if h.Installer.Program == "" || !slices.ContainsFunc(status.Needs, provision.CanInstall) {
		return status, archive, err
	}
	h.install(ctx, status.Needs[0], append(parts, provision.LLVM)...)
	return h.attempt(ctx, job)
}

func (h *Host) attempt(ctx context.Context, job runners.Job) (runners.Status, []byte, error) {
	machine := h.machine()
	if job.Commit != nil {
		if err := h.buildFor(ctx, job, &machine); err != nil {
			return runners.Status{State: runners.Failed, Message: err.Error()}, nil, nil //nolint:nilerr // the commit's fault, not the runner's
		}
	}
	return machine.Do(ctx, job)
}
