package reducer

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/device"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/driver"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/script"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases/caseio"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/program"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/llvm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/task"
)

// Replay runs a case once. If ctx ends first, the outcome is unknown.
func Replay(ctx context.Context, c *Case, opts Options) *Result {
	c, opts = opts.withCompiler(c)
	c, obstacle := c.constructed(ctx)
	return newResult(opts.driver(obstacle).Replay(ctx, c.c))
}

// Reduce replays a case and, if it fails, shrinks it. When ctx ends, the result
// has the smallest case that was confirmed until then.
func Reduce(ctx context.Context, c *Case, opts Options) *Result {
	c, opts = opts.withCompiler(c)
	c, obstacle := c.constructed(ctx)
	return opts.finish(ctx, c, opts.driver(obstacle).Reduce(ctx, c.c))
}

// Resume goes on with a reduction of c from a checkpoint that Options.Checkpoint
// gave. The report still speaks of c: of its block, its thread and its size.
// If the checkpoint does not have c's failure, the reduction starts over.
func Resume(ctx context.Context, c, checkpoint *Case, opts Options) *Result {
	c, opts = opts.withCompiler(c)
	c, obstacle := c.constructed(ctx)
	return opts.finish(ctx, c, opts.driver(obstacle).Resume(ctx, c.c, checkpoint.c))
}

// withCompiler makes a compiler that follows a launch the case's command, as it is no loader script.
func (o Options) withCompiler(c *Case) (*Case, Options) {
	if c.c.Launch == nil || o.On != "" || o.Property != "" || !command.IsTypedCompiler(o.Command) {
		return c, o
	}
	if !slices.Equal(o.Command, c.c.Typed) {
		c = &Case{caseio.WithPipeline(c.c, command.Typed(o.Command))}
	}
	o.Command = nil
	return c, o
}

func (o Options) finish(ctx context.Context, c *Case, reduction task.Result) *Result {
	if reduction.Reduced != nil {
		reduction.Page.ReplayArguments = o.replayArguments(reduction.Reduced)
	}
	return newResult(reduction).addReproducer(ctx, c, o)
}

// constructed returns the case as a loader leaves it. With an error, it returns the case as it is.
func (c *Case) constructed(ctx context.Context) (*Case, error) {
	if c.c.Launch == nil {
		return c, nil
	}
	l, err := emulator.Constructed(ctx, c.c.Launch)
	if err != nil || l == c.c.Launch {
		return c, err
	}
	c = new(*c)
	c.c = new(*c.c)
	c.c.Launch = l
	return c, nil
}

// driver refuses to judge in the emulator if there is an obstacle to that.
func (o Options) driver(obstacle error) task.Driver {
	if !o.inEmulator() {
		obstacle = nil
	}
	d := task.Driver{Options: task.Options{Jobs: jobsOrAll(o.Jobs), Timeout: o.Timeout, Resolve: o.Resolve, Progress: o.Progress}}
	if d.Resolve == nil {
		d.Resolve = llvm.Lookup
	}
	if o.Checkpoint != nil {
		d.Checkpoint = o.offerZip
	}
	refusal := task.Mode{
		Applies: func(t *task.Task) bool { return cmp.Or(o.misfit(t.Case), obstacle) != nil },
		Find: func(_ context.Context, t *task.Task) (task.Bug, error) {
			return nil, cmp.Or(o.misfit(t.Case), obstacle)
		},
	}
	allowPrograms := o.AllowPrograms || os.Getenv("GPU_REDUCE_UNTRUSTED") != "1"
	d.Modes = append([]task.Mode{refusal, kernel.HostMode(), program.Mode(allowPrograms), compiler.Mode(o.forCommands())}, kernel.Modes(o.forLaunches())...)
	return d
}

// misfit says why the options cannot be used for a case, or returns nil.
func (o Options) misfit(c *cases.Case) error {
	switch {
	case c.Launch != nil && o.Interesting:
		return errors.New("--test is for the input of a compiler, and this case is a launch; give a script that fails after --")
	case c.Launch != nil && o.output() != nil && len(o.Command) == 0:
		return o.needsCommand()
	case c.Launch != nil:
	case c.Command == nil && (o.Property != "" || !o.inEmulator() || len(o.Command) > 0):
		return errors.New("--on, --property and a command are for launches, and this case holds only the host's calls; leave them out")
	case c.Command != nil && c.Command.IsProgram() && (o.Property != "" || !o.inEmulator()):
		return errors.New("--on and --property are for launches and compiler runs, and this case runs a program; leave them out")
	case o.Property != "" && o.output() == nil || !o.inEmulator() && o.On != OnScript:
		return errors.New("this case runs a command, so only --on script and --property output=REGEX apply; the others are for launches")
	case o.On == OnEmulator:
		return nil
	}
	return o.Validate()
}

func (o Options) forCommands() compiler.Settings {
	s := compiler.Settings{Command: o.Command, Goal: compiler.Goal{Output: o.output()}}
	if o.Interesting {
		s.Goal.Script = compiler.Interesting
	} else if o.On == OnScript {
		s.Goal.Script = compiler.FailsByStatus
	}
	return s
}

func (o Options) offerZip(best func() (*cases.Case, error)) {
	o.Checkpoint(func() ([]byte, error) {
		c, err := best()
		if err != nil {
			return nil, err
		}
		return caseio.Zip(c)
	})
}

func (o Options) forLaunches() kernel.Settings {
	s := kernel.Settings{
		KeepCause: o.Keep != KeepSite, Limits: o.Limits.target,
		Tolerance: emulator.Tolerance{Absolute: o.AbsoluteTolerance, Relative: o.RelativeTolerance},
	}
	s.Property, _ = kernel.ParseProperty(o.Property) // misfit has the error
	if len(o.Command) == 0 && o.inEmulator() {
		return s
	}
	s.Open = func(ctx context.Context, t *task.Task) (backend.Backend, error) {
		onDevice := device.Options{Runner: t.Runner, Timeout: cmp.Or(o.Timeout, tool.DefaultTimeout), Tolerance: s.Tolerance}
		switch o.On {
		case OnCUDA, OnHIP:
			return device.Open(ctx, driver.API(o.On), onDevice)
		case OnOpenMP:
			return device.OpenOpenMP(ctx, t.Case.Launch, onDevice)
		}
		return &script.Backend{Runner: t.Runner, Argv: o.Command, Match: s.Property.Output, Clock: tool.Clock{Limit: onDevice.Timeout}}, nil
	}
	return s
}
