package miscompile

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/explain"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// IsNVCC reports whether the command starts with nvcc, which neither reads nor writes IR.
func (p *Pipeline) IsNVCC() bool { return p.Command.Name() == "nvcc" }

// withFirst returns the pipeline with another run at the start of its command.
func (p *Pipeline) withFirst(change func(*command.Command) *command.Command) *Pipeline {
	steps := p.Command.Steps()
	steps[0] = change(steps[0])
	return p.With(command.Chain(steps...))
}

// Reference returns the launch of the pipeline's source as it is before any pass,
// which expects its own results. That is clang's IR, or the PTX of nvcc -G.
func (p *Pipeline) Reference(ctx context.Context, l *launch.Launch) (*launch.Launch, error) {
	first := command.Chain(p.Command.Steps()[0])
	switch {
	case p.IsNVCC():
		first = withOnly(without(first, "-lineinfo"), "-G")
	case first.IsClang():
		first = first.With("-emit-llvm", "-Xclang", "-disable-llvm-passes", "-gline-tables-only")
	default:
		return nil, fmt.Errorf("only clang and nvcc can be given a launch's source; give %s the module, as kernel.ll", first.Name())
	}
	out, err := p.transform(ctx, l, first)
	if err != nil {
		return nil, err
	}
	out.Buffers = launch.WithoutExpect(out.Buffers)
	run, err := emulator.Run(ctx, out.Launch, emulator.Options{MaxSteps: p.MaxSteps})
	if err != nil {
		return nil, fmt.Errorf("built without optimisation: %w", err)
	}
	if f := run.Failure(); f != nil {
		return nil, fmt.Errorf("the source fails when it is built without optimisation too: %s", explain.Title(f))
	}
	return WithExpected(out.Launch, run), nil
}

func (p *Pipeline) withExactArithmetic() *Pipeline {
	return p.withFirst(func(run *command.Command) *command.Command {
		if p.IsNVCC() {
			return withOnly(without(run, "-use_fast_math", "-fmad=true"), "-fmad=false")
		}
		return withOnly(without(run, "-ffast-math"), "-ffp-contract=off")
	})
}

var levelFlag = regexp.MustCompile(`^-O[0-3]$`)

// OnIR returns the opt and llc of clang's toolchain in the place of a clang that
// compiles source, if they miscompile its reference too. Otherwise it returns nil.
func (p *Pipeline) OnIR(ctx context.Context, reference *launch.Launch) *Pipeline {
	if p.Files == nil || !p.Command.IsClang() {
		return nil
	}
	const input = "kernel.ll"
	level := "-O3" // which clang takes for device code
	for _, arg := range p.Command.Args() {
		if levelFlag.MatchString(arg) {
			level = arg
		}
	}
	attrs := reference.Module.Expand(reference.Func().Attrs)
	cpu, _ := attrs.Find("target-cpu")
	features, _ := attrs.Find("target-features")
	steps := p.Command.Steps()
	made := []*command.Command{steps[0].Sibling("opt", input, level, "-mcpu="+cpu.Arg(), "-S", input)}
	if !slices.Contains(steps[0].Args(), "-emit-llvm") {
		llc := steps[0].Sibling("llc", input, level, "-mcpu="+cpu.Arg(), "-mattr="+features.Arg())
		llc.Piped = true
		made = append(made, llc)
	}
	onIR := p.With(command.Chain(append(made, steps[1:]...)...))
	onIR.Files = nil
	if !onIR.Fails(ctx, reference) {
		return nil
	}
	return onIR
}
