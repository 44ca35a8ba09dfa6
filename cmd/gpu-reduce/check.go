package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gpu-reduce/gpu-reduce/internal/check"
	"github.com/gpu-reduce/gpu-reduce/reducer"
)

type checkCommand struct {
	Output         string        `short:"o" placeholder:"DIR" default:"checked" help:"Folder for check.json and a case for each finding (default: ${default})."`
	Baseline       string        `placeholder:"FILE" help:"Findings that are known, and so do not fail the run."`
	UpdateBaseline bool          `help:"Write the baseline from this run."`
	SARIF          string        `name:"sarif" placeholder:"FILE" help:"Write the findings there for code scanning."`
	JUnit          string        `name:"junit" placeholder:"FILE" help:"Write them there as test cases."`
	JSON           bool          `help:"Print check.json instead of text. The command's output then goes to stderr."`
	Root           string        `placeholder:"DIR" help:"What paths are relative to (default: the top of the git repository, or the working folder)."`
	Budget         time.Duration `default:"5m" help:"Time for all reductions. With 0, the cases stay as they were recorded."`
	Strict         bool          `help:"Make a failure of every suspect, such as a harmless race or a first NaN."`
	Ignore         []string      `placeholder:"KIND[@FILE[:LINE]]" sep:"none" help:"Pass over such findings, or with @PATH those that a file lists. May be repeated."`
	Devices        int           `placeholder:"N" default:"1" help:"How many devices to emulate (default: ${default})."`
	Arch           string        `placeholder:"NAME" help:"What Triton compiles for, such as sm_80 or gfx942 (default: sm_90)."`
	Module         []string      `placeholder:"IR" sep:"none" help:"Device IR, for a program that does not hold it. May be repeated."`
	Command        []string      `arg:"" passthrough:"partial" help:"What runs the tests, such as ctest, make test or pytest."`
}

func (*checkCommand) Help() string {
	return "It needs no GPU. Ctrl-C keeps what was found. docs/check.md has examples.\n\n" +
		"Exit status: 0 if nothing new was found, 1 for a new finding or if the command fails, 2 for bad input, " +
		"3 if launches could not be judged or none was seen."
}

func (c *checkCommand) Run(ctx context.Context) error {
	if c.Command[0] == "--" {
		c.Command = c.Command[1:]
	}
	if err := c.validate(); err != nil {
		return err
	}
	if err := errors.Join(clearReport(c.SARIF), clearReport(c.JUnit)); err != nil {
		return err
	}
	opts := reducer.CheckOptions{
		Dir: c.Output, Root: c.Root, Baseline: c.Baseline, UpdateBaseline: c.UpdateBaseline, Budget: c.Budget,
		Devices: c.Devices, Arch: c.Arch, Modules: c.Module, Strict: c.Strict, Ignore: c.Ignore,
		Progress: sayRecordingPace(), Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		Reducing: func(number, total int, dir string) { say("reducing %d of %d: %s", number, total, dir) },
	}
	if c.JSON {
		opts.Stdout = os.Stderr
	}
	result, err := reducer.Check(ctx, c.Command, opts)
	if result == nil {
		return err
	}
	sarif := result.SARIF(strings.TrimPrefix(versionText(), "gpu-reduce "))
	err = errors.Join(err, writeReport(c.SARIF, sarif), writeReport(c.JUnit, result.JUnit()), c.show(result))
	switch {
	case err != nil:
		return err
	case result.Outcome == check.Fail:
		return exitNegative
	case result.Outcome == check.Unknown:
		return exitUnknown
	}
	return nil
}

func (c *checkCommand) validate() error {
	switch {
	case len(c.Command) == 0:
		return errors.New("no command is given; put it after --, as in: gpu-reduce check -- ctest")
	case strings.HasPrefix(c.Command[0], "-"):
		return fmt.Errorf("unknown flag %s (see gpu-reduce check --help)", c.Command[0])
	case c.Output == "":
		return errors.New("-o is empty; give a folder")
	case c.Budget < 0:
		return errors.New("--budget must be a time such as 90s, or 0 not to reduce")
	case c.Devices < 1 || c.Devices > maxDevices:
		return fmt.Errorf("--devices is from 1 to %d", maxDevices)
	}
	taken := map[string]bool{}
	for _, file := range []string{filepath.Join(c.Output, check.FileName), c.Baseline, c.SARIF, c.JUnit} {
		path, err := filepath.Abs(file)
		if err != nil {
			return err
		}
		if file != "" && taken[path] {
			return fmt.Errorf("%s is given for two things; check.json, --baseline, --sarif and --junit need a file each", file)
		}
		taken[path] = true
	}
	return nil
}

func (c *checkCommand) show(result *reducer.CheckResult) error {
	output := "\n" + result.Text()
	if c.JSON {
		output = string(result.JSON())
	} else if wantsColour() {
		output = coloured(output)
	}
	_, err := os.Stdout.WriteString(output)
	return err
}

// clearReport shows before a long run that a report cannot be written, and leaves no earlier one to be taken for this one.
func clearReport(path string) error {
	if err := writeReport(path, nil); err != nil {
		return err
	}
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
		return os.Remove(path)
	}
	return nil
}

// writeReport does nothing for a report that was not asked for.
func writeReport(path string, text []byte) error {
	if path == "" {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o666)
}
