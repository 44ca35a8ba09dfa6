// Command gpu-reduce shrinks a failing GPU kernel launch without losing its bug.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/gpu-reduce/gpu-reduce/reducer"
)

type commandLine struct {
	Replay  replayCommand  `cmd:"" help:"Run a case and say whether it fails."`
	Reduce  reduceCommand  `cmd:"" help:"Shrink a failing case without losing its bug."`
	Analyze analyzeCommand `cmd:"" help:"Check launch limits, and count cache lines and bank conflicts."`
	Record  recordCommand  `cmd:"" help:"Run a program and save its failing kernel launch as a case."`
	Check   checkCommand   `cmd:"" help:"Run a project's tests on the emulator, and reduce each distinct finding."`
	SDK     sdkCommand     `cmd:"" name:"sdk" help:"Write headers and libraries to build CUDA and HIP programs for record --no-gpu."`
	Pack    packCommand    `cmd:"" help:"Put a case into a zip, to attach to an issue."`
	Print   printCommand   `cmd:"" help:"Read LLVM IR or bitcode and print it as gpu-reduce understands it."`
	Doctor  doctorCommand  `cmd:"" help:"List the toolchains, GPUs, sandbox and Redis here, with a cure for each that is missing."`
	serviceCommands
	aboutCommands
}

// An exitStatus is the error of a command that has said all that it has to say.
type exitStatus int

const (
	exitNegative exitStatus = 1 // replay: the case fails; reduce: it does not
	exitBadInput exitStatus = 2
	exitUnknown  exitStatus = 3
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func main() { os.Exit(int(run(os.Args[1:]))) }

func run(args []string) exitStatus {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the program at once

	var cli commandLine
	parser := kong.Must(&cli, kong.Name("gpu-reduce"), kong.Vars{"version": versionText()},
		kong.Description("Shrinks a failing GPU kernel launch without losing its bug. It needs no GPU."))
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(args)
	if err != nil {
		fmt.Fprintf(os.Stderr, "gpu-reduce: %v (see gpu-reduce --help)\n", err)
		return exitBadInput
	}
	if slices.Contains([]string{"replay", "reduce", "analyze", "record", "check", "pack"}, command.Selected().Name) {
		var release context.CancelFunc
		ctx, release = withMemoryLimit(ctx)
		defer release()
	}
	command.BindTo(ctx, (*context.Context)(nil))
	err = command.Run()
	if limit, isOver := errors.AsType[memoryLimit](context.Cause(ctx)); isOver {
		return statusOf(limit)
	}
	return statusOf(err)
}

func statusOf(err error) exitStatus {
	if status, ok := errors.AsType[exitStatus](err); ok || err == nil {
		return status
	}
	fmt.Fprintln(os.Stderr, "gpu-reduce:", err)
	_, lacksTool := errors.AsType[*reducer.ToolError](err)
	_, lacksMemory := errors.AsType[memoryLimit](err)
	if lacksTool || lacksMemory || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return exitUnknown
	}
	return exitBadInput
}
