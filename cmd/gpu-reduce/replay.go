package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gpu-reduce/gpu-reduce/reducer"
)

// caseFlags are what replay and reduce have in common.
type caseFlags struct {
	Case    string   `arg:"" help:"A folder with a launch.json, an LLVM recording or a command, a file of IR or source, or a zip or tar.gz of one."`
	Command []string `arg:"" optional:"" help:"After --: a script that is given the case's folder, and fails by its exit status; or for a file, the compiler's command."`

	On      reducer.Backend `placeholder:"emulator|cuda|hip|openmp|script" help:"Where to run the launch (default: the emulator, or the command after --)."`
	Test    string          `placeholder:"SCRIPT" help:"For a file: a test as for llvm-reduce, which is given the file and ends with 0 if it is interesting."`
	Kernel  string          `placeholder:"NAME" help:"Of several launches, look only at those of this kernel."`
	Timeout time.Duration   `default:"1m" help:"Count an outside run that takes longer as a hang."`
	Atol    float64         `placeholder:"X" help:"Let floating-point results differ from the expected ones by this much."`
	Rtol    float64         `placeholder:"X" help:"And by this share of the expected value."`
	Jobs    int             `short:"j" placeholder:"N" help:"Cores to use (default: all). The result does not depend on it."`
	JSON    bool            `help:"Print report.json instead of text."`
	limitFlags
}

// load checks the options, to which it adds these flags, and reads the case.
func (c *caseFlags) load(ctx context.Context, opts *reducer.Options) (*reducer.Case, error) {
	switch {
	case c.Jobs < 0:
		return nil, errors.New("-j cannot be negative")
	case c.Timeout <= 0:
		return nil, errors.New("--timeout must be a positive time, such as 30s")
	case len(c.Command) > 0 && !slices.Contains(os.Args, "--"):
		return nil, fmt.Errorf("unexpected argument %s: give one case, and put -- before a command", c.Command[0])
	case c.Test != "" && len(c.Command) > 0:
		return nil, errors.New("give --test or -- COMMAND, not both")
	case c.Test != "":
		script, err := filepath.Abs(c.Test)
		if err != nil {
			return nil, err
		}
		c.Command, opts.Interesting = []string{script}, true
	}
	opts.On, opts.Command, opts.Timeout, opts.Jobs = c.On, c.Command, c.Timeout, c.Jobs
	opts.AbsoluteTolerance, opts.RelativeTolerance = c.Atol, c.Rtol
	var err error
	if opts.Limits, err = c.limits(ctx); err != nil {
		return nil, err
	}
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	return reducer.LoadKernel(ctx, c.Case, c.Kernel, c.Command...)
}

// show prints a result, and returns the status for its outcome.
func (c *caseFlags) show(result *reducer.Result, dir string, wanted reducer.Outcome) error {
	output := []byte(result.Text(dir))
	if c.JSON {
		output = result.Report.JSON()
	} else if wantsColour() {
		output = []byte(coloured(string(output)))
	}
	if _, err := os.Stdout.Write(output); err != nil {
		return err
	}
	switch result.Report.Outcome {
	case wanted:
		return nil
	case reducer.Unknown:
		return exitUnknown
	}
	return exitNegative
}

type replayCommand struct {
	caseFlags
	Property string `placeholder:"output=REGEX" help:"Fail if the command prints a match, and only then."`
}

func (*replayCommand) Help() string {
	return "Exit status: 0 if the case passes, 1 if it fails, 2 for bad input, 3 if it cannot be judged."
}

func (c *replayCommand) Run(ctx context.Context) error {
	if c.Property != "" && !strings.HasPrefix(c.Property, "output=") {
		return errors.New("replay takes only --property output=REGEX; for the other properties use reduce or analyze")
	}
	progress := newProgressLine()
	opts := reducer.Options{Property: c.Property, Progress: progress.update}
	input, err := c.load(ctx, &opts)
	if err != nil {
		return err
	}
	result := reducer.Replay(ctx, input, opts)
	progress.clear()
	return c.show(result, "", reducer.Pass)
}
