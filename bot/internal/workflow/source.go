package workflow

import (
	"context"
	"encoding/base64"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// Bash returns the arguments that run a script as a workflow's own steps are run.
func Bash(script string) []string {
	return []string{"bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script}
}

// Command prepares a program that writes to the step's log, and has the step's environment without the token.
func Command(ctx context.Context, dir string, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, os.Stderr, os.Stderr
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "GITHUB_TOKEN=") })
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	return cmd
}

// Output runs a Command, and returns what it prints.
func Output(ctx context.Context, dir string, argv ...string) (string, error) {
	cmd := Command(ctx, dir, argv...)
	cmd.Stdout = nil
	output, err := cmd.Output()
	return strings.TrimSpace(string(output)), err
}

// Git runs a command that only reads a checkout. In a job's container another user owns that, which git would refuse.
func Git(ctx context.Context, dir string, args ...string) (string, error) {
	return Output(ctx, dir, append([]string{"git", "-c", "safe.directory=*"}, args...)...)
}

// Checkout puts a commit of the repository, or of a pull request to it, into a new folder. The token is not left there.
func (r Run) Checkout(ctx context.Context, commit, dir string) error {
	credential := base64.StdEncoding.EncodeToString([]byte("x-access-token:" + r.Token))
	git := func(args ...string) error {
		cmd := Command(ctx, dir, append([]string{"git"}, args...)...)
		cmd.Env = append(cmd.Env, "GIT_TERMINAL_PROMPT=0", "GIT_CONFIG_COUNT=1",
			"GIT_CONFIG_KEY_0=http."+r.Server+"/.extraheader", "GIT_CONFIG_VALUE_0=Authorization: basic "+credential)
		return cmd.Run()
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for _, args := range [][]string{
		{"init", "-q"}, {"remote", "add", "origin", r.RepositoryURL()},
		{"fetch", "-q", "--depth=1", "--", "origin", commit}, {"checkout", "-q", "FETCH_HEAD"},
	} {
		if err := git(args...); err != nil {
			return fmt.Errorf("git cannot check out %.12s: %w", commit, err)
		}
	}
	if err := git("submodule", "-q", "update", "--init", "--recursive", "--depth=1"); err != nil {
		slog.Warn("not all submodules are there; the build may do without them", "commit", commit, "error", err)
	}
	return nil
}
