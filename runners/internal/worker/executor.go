package worker

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/gpu-reduce/gpu-reduce/runners/internal/child"
	"github.com/gpu-reduce/gpu-reduce/runners/internal/job"
	"github.com/gpu-reduce/gpu-reduce/runners/internal/process"
	"github.com/gpu-reduce/gpu-reduce/runners/internal/sandbox"
	"github.com/gpu-reduce/gpu-reduce/runners/internal/toolchain"
)

const (
	// DefaultGrace is the usual Executor.Grace.
	DefaultGrace   = 30 * time.Second
	maxLoggedBytes = 16 << 10
)

// An Executor does a job in a sandboxed child. A crash or a runaway case then
// costs one child, not the runner.
type Executor struct {
	Executable string
	Sandbox    sandbox.Sandbox
	Policy     toolchain.Policy
	// CommitProgram is the operator's program for toolchain.ForCommit, or "".
	CommitProgram string
	// KernelsProgram is the same for a commit's kernels.
	KernelsProgram string
	// Path has the folders of more programs, such as nvcc and python3. The sandbox must show them.
	Path  []string
	Cores int
	// Grace is how long a child may run past its budget, or past a request to stop.
	Grace time.Duration
}

// An Attempt is a job, with what it resumes from and where its progress goes.
type Attempt struct {
	Job        job.Job
	Checkpoint []byte
	SaveEvery  time.Duration
	// Stop, when it closes, asks for the best result so far.
	Stop <-chan struct{}
	// Progress gets each sample and checkpoint.
	Progress func(child.Message)
	Log      *slog.Logger
}

// Do kills the child when ctx ends. Details that name this host's paths go to the log only.
func (e *Executor) Do(ctx context.Context, a Attempt) child.Result {
	policy, err := e.policyFor(ctx, a)
	if err != nil {
		return failed(err.Error())
	}
	order := child.Order{Job: a.Job, Checkpoint: a.Checkpoint, SaveEvery: a.SaveEvery, Policy: policy, Cores: e.Cores}
	if order.Kernels, err = e.rebuildKernels(ctx, a); err != nil {
		return failed(err.Error())
	}
	if e.Sandbox.Bubblewrap != "" { // elsewhere the kernel would count all of this user's processes
		order.Tasks = 2 * e.Sandbox.Limits.Tasks
	}
	ctx, kill := context.WithTimeout(ctx, a.Job.Budget+e.Grace)
	defer kill()
	stderr := &process.Tail{Limit: maxLoggedBytes}
	messages := &messageReader{progress: a.Progress}
	exit, err := e.run(ctx, order, a.Stop, messages, stderr)

	reason := fmt.Sprintf("the reducer crashed (%v)", exit.State)
	switch {
	case err != nil:
		reason = "the runner could not start the reducer"
	case messages.err != nil:
		reason, err = "the reducer's answer is not usable", messages.err
	case messages.result != nil:
		return *messages.result
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		reason = "the reducer did not stop at its time limit"
	case ctx.Err() != nil:
		return failed("the job was stopped")
	case exit.Exceeded != "":
		return child.Result{Status: job.Status{State: job.BadInput, Message: "the case needs more than the " + exit.Exceeded + " that this runner allows; run gpu-reduce on it yourself"}}
	}
	a.Log.Error(reason, "error", err, "stderr", stderr.String())
	return failed(reason)
}

func (e *Executor) policyFor(ctx context.Context, a Attempt) (toolchain.Policy, error) {
	policy := e.Policy
	switch j := a.Job; {
	case j.Rebuild:
	case j.Commit != nil && e.CommitProgram == "":
		return policy, errors.New("this runner cannot make a toolchain for a commit")
	case j.Commit != nil:
		ctx, cancel := until(ctx, a.Stop, 0)
		defer cancel()
		built, err := toolchain.ForCommit(ctx, e.CommitProgram, *j.Commit)
		if err != nil {
			a.Log.Error("no toolchain", "commit", j.Commit.SHA, "error", err)
			return policy, fmt.Errorf("the runner could not make a toolchain for commit %.12s", j.Commit.SHA)
		}
		policy.Forced = &built
	case j.Toolchain != "":
		named, ok := policy.Toolchains.Named(j.Toolchain)
		if !ok {
			return policy, fmt.Errorf("%s is not one of this runner's toolchains, which are %q", j.Toolchain, policy.Toolchains.Names())
		}
		policy.Forced = &named
	}
	return policy, nil
}

// run is the one place that starts a program on a stranger's files.
func (e *Executor) run(ctx context.Context, order child.Order, stop <-chan struct{}, stdout, stderr io.Writer) (sandbox.Exit, error) {
	stdin, toChild, err := os.Pipe()
	if err != nil {
		return sandbox.Exit{}, err
	}
	ctx, kill := until(ctx, stop, e.Grace)
	var feeding sync.WaitGroup
	defer feeding.Wait()
	defer func() { _ = stdin.Close() }()
	defer kill()
	feeding.Go(func() {
		defer func() { _ = toChild.Close() }()
		_ = gob.NewEncoder(toChild).Encode(order) // fails only if the child is gone
		select {
		case <-stop:
		case <-ctx.Done():
		}
	})

	command := sandbox.Command{
		Program: e.Executable, Args: []string{child.Command}, Stdin: stdin, Stdout: stdout, Stderr: stderr,
		Env: []string{"GPU_REDUCE_UNTRUSTED=1", fmt.Sprint("GOMEMLIMIT=", e.Sandbox.Limits.Memory/4*3)},
	}
	if order.Policy.Unsandboxed {
		command.Env = append(command.Env, "GPU_REDUCE_NO_TOOLS=1")
	}
	if order.Kernels != "" {
		command.ReadOnly = append(command.ReadOnly, order.Kernels)
	}
	toolchains := slices.Clone(order.Policy.Toolchains)
	if forced := order.Policy.Forced; forced != nil {
		toolchains = append(toolchains, *forced)
	}
	for _, t := range slices.Backward(toolchains) {
		command.Path, command.ReadOnly = append(command.Path, t.Bin), append(command.ReadOnly, t.Folders()...)
	}
	command.Path = append(command.Path, e.Path...)
	return e.Sandbox.Run(ctx, command)
}

// until returns a context that also ends some time after stop closes.
func until(ctx context.Context, stop <-chan struct{}, delay time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		select {
		case <-stop:
			sleep(ctx, delay)
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

func failed(reason string) child.Result {
	return child.Result{Status: job.Status{State: job.Failed, Message: reason}}
}
