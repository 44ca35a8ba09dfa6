package miscompile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ptx"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ptx/lift"
)

// An Output is what a command has written, and the launch of that.
type Output struct {
	*launch.Launch
	text, log string
}

func (o *Output) isPTX() bool { return o.Module.LiftedFrom != "" }

// transform has a command compile a launch's module, or the pipeline's source.
func (p *Pipeline) transform(ctx context.Context, l *launch.Launch, cmd *command.Command) (*Output, error) {
	const largestModule = 512 << 20
	last := writingText(cmd.Last())
	request := tool.Request{Files: p.Files, Timeout: p.Timeout, Output: largestModule}
	if p.Files == nil {
		request.Files = map[string][]byte{cmd.Input: []byte(l.Module.String())}
	}
	if file := last.Output(); file != "" && file != "-" {
		request.Collect = []string{file}
	}
	result, err := p.Runner.RunChain(ctx, cmd.WithLast(last), request)
	if err != nil {
		return nil, err
	}
	out := &Output{Launch: new(*l), text: string(result.Stdout), log: string(result.Stderr)}
	if !result.OK() {
		first, _, _ := strings.Cut(strings.TrimSpace(out.log), "\n")
		return nil, &CompileError{fmt.Sprintf("the command fails with exit status %d: %.300s", result.Exit, first)}
	}
	if len(request.Collect) > 0 {
		out.text = string(result.Files[request.Collect[0]])
	}
	if err := out.read(); err != nil {
		return nil, &CompileError{err.Error()}
	}
	return out, nil
}

// read puts the module that was written in the place of the launch's.
func (o *Output) read() (err error) {
	switch {
	case ptx.Is([]byte(o.text)):
		if o.Module, err = lift.Link(o.text); err != nil {
			return fmt.Errorf("the command's PTX cannot be read: %w", err)
		}
		o.Args = slices.Clone(o.Args)
		o.RetypeArgs()
	case strings.Contains(o.text, ".amdgcn_target"):
		return errors.New("the emulator runs IR and PTX, and not AMDGPU's machine code; give the passes to opt, or run the launch with --on hip")
	default:
		if o.Module, err = ir.Parse(o.text); err == nil {
			err = o.Module.Check()
		}
		if err != nil {
			return fmt.Errorf("the command must print the module as text, as opt -S -o - does, or PTX; its output has: %w", err)
		}
	}
	given := o.Globals
	o.Globals = nil
	for _, g := range given {
		if o.Module.Global(g.Name) == nil { // PTX has no dots in names
			g.Name = strings.ReplaceAll(g.Name, ".", "_$_")
		}
		if o.Module.Global(g.Name) != nil {
			o.Globals = append(o.Globals, g)
		}
	}
	if err := o.Validate(); err != nil {
		return fmt.Errorf("the launch does not fit the command's output: %w", err)
	}
	return nil
}

// writingText has a compiler stop at the last form that the emulator can run.
func writingText(run *command.Command) *command.Command {
	switch {
	case run.Name() == "opt":
		return withOnly(run, "-S").WithOutput("-")
	case run.Name() == "llc":
		return without(run, "-filetype=obj", "-filetype=null").WithOutput("-")
	case run.Name() == "nvcc":
		return withOnly(without(run, "-c", "-dc", "-cubin", "-fatbin"), "-ptx").WithOutput("out.ptx")
	case run.IsClang() && command.LanguageOf(run.Input) == command.C && !slices.Contains(run.Args(), "-cc1"):
		return withOnly(withOnly(without(run, "-c"), "-S"), "--cuda-device-only").WithOutput("-")
	case run.IsClang() && !slices.Contains(run.Args(), "-cc1"):
		return withOnly(without(run, "-c"), "-S").WithOutput("-")
	}
	return run
}

// without drops flags, whether they have one dash or two.
func without(run *command.Command, flags ...string) *command.Command {
	return run.WithArgs(slices.DeleteFunc(slices.Clone(run.Args()), func(arg string) bool {
		return slices.Contains(flags, arg) || strings.HasPrefix(arg, "--") && slices.Contains(flags, arg[1:])
	})...)
}

// withOnly returns a run that has a flag once.
func withOnly(run *command.Command, flag string) *command.Command {
	return without(run, flag).With(flag)
}
