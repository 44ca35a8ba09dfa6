package compiler

import (
	"fmt"
	"path"
	"regexp"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/crash"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

// A Goal is what a reduction keeps. The zero value is the failure that the compiler prints.
type Goal struct {
	// Output, if set, must match what the command prints.
	Output *regexp.Regexp
	Script Script
}

// A Script says how the command's exit status is read, if the command is a test of the user's.
type Script uint8

// The values of Script.
const (
	NoScript Script = iota
	// FailsByStatus ends with a status other than 0 for the failure, as a loader script does.
	FailsByStatus
	// Interesting ends with 0 for it, as a test for llvm-reduce or C-Vise does.
	Interesting
)

func (g Goal) isFailure() bool { return g == Goal{} }

// read returns nil for a run that misses the goal.
func (g Goal) read(result *tool.Result) (*crash.Failure, error) {
	if g.isFailure() {
		return FailureOf(result)
	}
	name, output := path.Base(result.Program), string(result.Stdout)+string(result.Stderr)
	const firstCannotTest, lastCannotTest = 125, 127 // as for git bisect and a shell
	switch {
	case g.Output != nil && g.Output.MatchString(output):
		return &crash.Failure{Kind: failure.Property, Message: "output matches " + g.Output.String(), Raw: g.Output.FindString(output)}, nil
	case result.Exceeded != tool.None:
		return nil, fmt.Errorf("%s was stopped at the cap on time or memory; raise --timeout", name)
	case result.Exit >= firstCannotTest && result.Exit <= lastCannotTest, g.Script == NoScript && result.Exit != 0:
		return nil, fmt.Errorf("%s could not test the case (exit status %d): %s", name, result.Exit, backend.LastLine(output))
	case g.Output != nil:
	case g.Script == Interesting && result.Exit == 0:
		return &crash.Failure{Kind: failure.Property, Message: "interesting to " + name}, nil
	case g.Script == FailsByStatus && result.Exit != 0:
		return &crash.Failure{Kind: failure.CommandFailed, Message: fmt.Sprint("exit status ", result.Exit)}, nil
	}
	return nil, nil
}

// title words a goal that was met.
func (g Goal) title(tool string, f *crash.Failure) string {
	switch {
	case g.Output != nil:
		return prose.Code(tool) + " prints " + prose.Quote(f.Raw, 300)
	case g.Script == Interesting:
		return prose.Code(tool) + " finds the input interesting"
	}
	return prose.Code(tool) + " ends with " + f.Message
}

// miss words a run that does not meet it.
func (g Goal) miss(result *tool.Result) string {
	program := prose.Code(result.Program)
	switch {
	case g.Output != nil:
		return program + " printed nothing that matches the pattern."
	case g.Script == Interesting:
		return fmt.Sprintf("%s ended with status %d, and a test says with 0 that the input is interesting.", program, result.Exit)
	case result.Step > 0:
		return fmt.Sprintf("All %d runs of the command ended without an error.", result.Step+1)
	}
	return program + " ran the command without an error."
}
