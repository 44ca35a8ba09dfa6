package main

import (
	"context"
	"strings"
	"time"

	"github.com/gpu-reduce/gpu-reduce/bot"
)

type actionCommand struct {
	Output           string        `short:"o" env:"GPU_REDUCE_OUTPUT" placeholder:"DIR" default:"reduced" help:"Folder for reduced.zip, or the results of a check (default: ${default})."`
	Budget           time.Duration `env:"GPU_REDUCE_BUDGET" default:"10m" help:"Time for a reduction that asks for no other."`
	MaxBudget        time.Duration `env:"GPU_REDUCE_MAX_BUDGET" default:"1h" help:"The most time that a reduction may ask for."`
	AttachmentOrigin []string      `env:"GPU_REDUCE_ATTACHMENT_ORIGIN" placeholder:"URL" help:"Another origin whose links count as attachments; may be repeated."`
	Labels           []string      `env:"GPU_REDUCE_LABELS" placeholder:"LABEL" help:"What gpu= may ask of this machine, such as sm_90."`
	Branch           string        `env:"GPU_REDUCE_BRANCH" placeholder:"NAME" help:"The branch that keeps reduced cases (default: gpu-reduce-cases)."`
	Installer        string        `env:"GPU_REDUCE_INSTALLER" placeholder:"PROGRAM" help:"Installs what a job needs, as action/install does (default: nothing is installed)."`
	InstallToolchain []string      `env:"GPU_REDUCE_INSTALL_TOOLCHAIN" placeholder:"llvm-N" help:"The versions that it installs for a bisection. The last is the default."`
	BuildToolchain   string        `env:"GPU_REDUCE_BUILD_TOOLCHAIN" placeholder:"SCRIPT" help:"Fills $$OUT/bin with the compilers of a checkout, to verify a pull request."`
	BuildKernels     string        `env:"GPU_REDUCE_BUILD_KERNELS" placeholder:"SCRIPT" help:"Fills $$OUT with the IR or PTX of a checkout's kernels, for the same."`

	Check        string `env:"GPU_REDUCE_CHECK" placeholder:"SCRIPT" help:"Runs the project's tests, under gpu-reduce check, on any event but an issue's."`
	Build        string `env:"GPU_REDUCE_BUILD" placeholder:"SCRIPT" help:"Builds those tests."`
	Baseline     string `env:"GPU_REDUCE_BASELINE" placeholder:"FILE" help:"Findings that are known, and so do not fail the check."`
	CheckOptions string `env:"GPU_REDUCE_CHECK_OPTIONS" placeholder:"FLAGS" help:"More flags of gpu-reduce check, with blanks between them."`
	CheckName    string `env:"GPU_REDUCE_CHECK_NAME" placeholder:"NAME" help:"Tells the checks of one workflow apart (default: check)."`
	machineFlags
}

func (*actionCommand) Help() string {
	return "It reads the event from GITHUB_EVENT_PATH, and needs GITHUB_TOKEN. " +
		"The exit status is 0 whatever an issue's case does, and not if a pull request fails its check or its stored cases."
}

func (c *actionCommand) Run(ctx context.Context) error {
	return bot.RunAction(ctx, bot.ActionConfig{
		Output: c.Output, Budget: c.Budget, MaxBudget: c.MaxBudget, AttachmentOrigins: c.AttachmentOrigin, Labels: c.Labels, Machine: c.machine(),
		Branch: c.Branch, Installer: c.Installer, Toolchains: c.InstallToolchain, BuildToolchain: c.BuildToolchain, BuildKernels: c.BuildKernels,
		Check: bot.ActionCheck{Build: c.Build, Test: c.Check, Baseline: c.Baseline, Options: strings.Fields(c.CheckOptions), Name: c.CheckName},
	})
}
