package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/gpu-reduce/gpu-reduce/reducer"
)

type recordCommand struct {
	Output    string   `short:"o" placeholder:"DIR" default:"recorded" help:"Folder for the case (default: ${default})."`
	NoGPU     bool     `name:"no-gpu" help:"Run the launches in the emulator, and let the program go on with their results."`
	Devices   int      `placeholder:"N" default:"1" help:"How many devices --no-gpu emulates (default: ${default})."`
	Arch      string   `placeholder:"NAME" help:"What Triton compiles for under --no-gpu, such as sm_80 or gfx942 (default: sm_90)."`
	Report    string   `placeholder:"FILE" help:"Write the result of the run there, in the form of report.json."`
	All       bool     `xor:"which" help:"Save every launch, each in a folder of its own."`
	Kernel    string   `placeholder:"NAME" help:"Save a launch of this kernel, whether or not it fails."`
	Launch    *int     `xor:"which" placeholder:"N" help:"Save the Nth launch (of --kernel, if given), counted from 1."`
	Module    []string `placeholder:"IR" sep:"none" help:"Device IR, for a program that does not hold it. May be repeated."`
	Strict    bool     `help:"Make a failure of every suspect, such as a harmless race or a first NaN."`
	KeepGoing bool     `help:"Go on past a failure, and save each distinct one in a folder of its own."`
	Ignore    []string `placeholder:"KIND[@FILE[:LINE]]" sep:"none" help:"Pass over such findings, or with @PATH those that a file lists. May be repeated."`
	Program   []string `arg:"" passthrough:"partial" help:"The program and its arguments."`
}

const maxDevices = 16

func (*recordCommand) Help() string {
	return "By default the launch that fails is saved. docs/recording.md says how to build the program.\n\n" +
		"Exit status: 0 if a case was saved or nothing failed, 1 if the program failed or the chosen launch never came, " +
		"2 for bad input, 3 if the launches could not be followed."
}

func (c *recordCommand) Run(ctx context.Context) error {
	if c.Program[0] == "--" {
		c.Program = c.Program[1:]
	}
	opts := reducer.RecordOptions{
		Dir: c.Output, NoGPU: c.NoGPU, Devices: c.Devices, Arch: c.Arch, All: c.All, Kernel: c.Kernel, Modules: c.Module,
		Strict: c.Strict, KeepGoing: c.KeepGoing, Ignore: c.Ignore,
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
	}
	opts.Progress = sayRecordingPace()
	switch {
	case len(c.Program) == 0:
		return errors.New("no program is given; put it after --, as in: gpu-reduce record -- ./app")
	case c.Output == "":
		return errors.New("-o is empty; give a folder")
	case c.Devices < 1 || c.Devices > maxDevices:
		return fmt.Errorf("--devices is from 1 to %d", maxDevices)
	case c.Devices > 1 && !c.NoGPU:
		return errors.New("--devices needs --no-gpu")
	case c.Arch != "" && !c.NoGPU:
		return errors.New("--arch needs --no-gpu; on a GPU, Triton compiles for that")
	case (c.Strict || c.KeepGoing || len(c.Ignore) > 0) && !c.NoGPU:
		return errors.New("--strict, --keep-going and --ignore need --no-gpu")
	case c.Launch != nil && *c.Launch < 1:
		return errors.New("--launch counts from 1")
	case c.Launch != nil:
		opts.Launch = *c.Launch
	}
	// A report that cannot be written shows before a long run, and no earlier one is taken for this one.
	if err := writeReport(c.Report, nil); err != nil {
		return err
	}
	summary, err := reducer.Record(ctx, c.Program, opts)
	if summary != nil {
		err = cmp.Or(err, writeReport(c.Report, summary.Report.JSON()))
		sayFindings(summary)
	}
	if err != nil {
		return err
	}
	return c.conclude(summary)
}

func sayRecordingPace() func(reducer.RecordProgress) {
	var pace recordingPace
	return func(p reducer.RecordProgress) {
		if line := pace.line(time.Now(), p); line != "" {
			say("%s", line)
		}
	}
}

func say(format string, args ...any) { fmt.Fprintf(os.Stderr, "gpu-reduce: "+format+"\n", args...) }

func sayFindings(s *reducer.RecordSummary) {
	for _, suspect := range s.Suspects {
		if suspect != s.Failure {
			say("suspect: %s", suspect)
		}
	}
	if s.Report.Likely {
		say("the program failed (%v), and no launch did; the likely cause is a suspect:", s.ProgramError)
	}
	if s.Failure != "" {
		say("%s", s.Failure)
	}
	for _, other := range s.Others {
		say("%s", other)
	}
}

func (c *recordCommand) conclude(s *reducer.RecordSummary) error {
	switch isOfLaunch := s.Report.Failure != nil && s.Report.Failure.Block != nil; {
	case len(s.Cases) == 0:
	case c.KeepGoing && s.Failure != "" && !c.All && c.Kernel == "" && c.Launch == nil:
		say("saved a case for each failure; go on with: gpu-reduce reduce %s", s.Cases[0])
	case c.NoGPU && s.Failure != "" && !isOfLaunch && !c.All && c.Kernel == "" && c.Launch == nil:
		say("saved the calls that lead there; go on with: gpu-reduce reduce %s", c.Output)
	default:
		say("saved %d of %d launches; go on with: gpu-reduce reduce %s", len(s.Cases), s.Launches, c.Output)
	}
	switch {
	case s.Unknown != "":
		say("cannot judge %s", s.Unknown)
		return exitUnknown
	case len(s.Cases) > 0:
		return nil
	case s.Launches == 0:
		if s.ProgramError != nil {
			say("the program failed: %v", s.ProgramError)
		}
		say("no kernel launch was seen; record sees those of CUDA, HIP and LLVM's shared offload runtime, in a program that is not linked with -static, and those of Triton, unless TRITON_INTERPRET is set")
		return exitUnknown
	case c.Kernel != "" || c.Launch != nil:
		say("the chosen launch is not among the program's %d; use --all to see them", s.Launches)
		return exitNegative
	case s.ProgramError != nil:
		say("the program failed (%v), but none of its %d launches did; use --all to save them", s.ProgramError, s.Launches)
		return exitNegative
	case !c.NoGPU:
		say("none of %d launches failed, so nothing was saved; a GPU misses small overruns and races, so try --all or --no-gpu", s.Launches)
	default:
		say("none of %d launches failed, so nothing was saved", s.Launches)
	}
	return nil
}

type sdkCommand struct {
	Dir string `arg:"" help:"A new folder, which gets include/ and lib/."`
}

func (c *sdkCommand) Run(ctx context.Context) error { return reducer.WriteSDK(ctx, c.Dir) }
