package compiler

import (
	"context"
	"slices"
	"sort"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/variant"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

const pipelineOption = "--pass-pipeline="

func isMLIROpt(c *command.Command) bool {
	return c.Then == nil && command.LanguageOf(c.Input) == command.MLIR && strings.HasSuffix(toolOf(c), "opt")
}

// withReproducersPipeline completes a command that names only the tool and a reproducer.
func withReproducersPipeline(c *command.Command, input []byte) *command.Command {
	if isMLIROpt(c) && len(c.Args()) == 1 && command.FindMLIRReproducer(string(input)) != nil {
		return c.WithArgs(command.RunReproducer, c.Input)
	}
	return c
}

// moveToReproducer brings the pipeline onto the command line, where it can be
// cut. It is in the input, or else in the reproducer that the failing run printed.
func (r *reduction) moveToReproducer(ctx context.Context) {
	v := r.Best()
	cmd, reproducer := v.Command, command.FindMLIRReproducer(v.Text)
	if !isMLIROpt(cmd) {
		reproducer = command.FindMLIRReproducer(string(r.first.Stderr))
	}
	switch {
	case reproducer == nil:
		return
	case !isMLIROpt(cmd):
		words := slices.Concat(cmd.Words[:cmd.Tool()], []string{reproducer.Tool(), cmd.Input})
		cmd = withStandIn(r.Task, &command.Command{Words: words, Input: cmd.Input})
	case !slices.ContainsFunc(cmd.Args(), isRunReproducer):
		return
	}
	args := append(slices.DeleteFunc(slices.Clone(cmd.Args()), isRunReproducer), pipelineOption+reproducer.Pipeline)
	r.Try(ctx, variant.Variant{Command: cmd.WithArgs(args...), Text: reproducer.Module})
}

func isRunReproducer(word string) bool { return flagName(word) == flagName(command.RunReproducer) }

// An mlirPipeline is the passes of a command, given by --pass-pipeline or by a flag each.
type mlirPipeline struct {
	names []string
	// only returns the command with passes from to to-1.
	only func(from, to int) *command.Command
}

func mlirPipelineOf(c *command.Command) mlirPipeline {
	if !isMLIROpt(c) {
		return mlirPipeline{}
	}
	var flags [][]string
	var rest []string
	text := ""
	for _, option := range options(c) {
		switch name := flagName(option[0]); {
		case name == "pass-pipeline":
			text = strings.TrimPrefix(strings.TrimLeft(option[len(option)-1], "-"), "pass-pipeline=")
		case isOptional(option) && !strings.HasPrefix(name, "mlir-") && !slices.Contains(mlirOptFlags, name):
			flags = append(flags, option)
		default:
			rest = append(rest, option...)
		}
	}
	var p mlirPipeline
	if text == "" {
		for _, flag := range flags {
			p.names = append(p.names, flagName(flag[0]))
		}
		p.only = func(from, to int) *command.Command {
			return c.WithArgs(slices.Concat(rest, slices.Concat(flags[from:to]...))...)
		}
		return p
	}
	passes := leaves(text)
	for _, at := range passes {
		name, _, _ := strings.Cut(text[at[0]:at[1]], "{")
		p.names = append(p.names, name)
	}
	p.only = func(from, to int) *command.Command {
		shorter := withoutPasses(text, slices.Concat(passes[:from], passes[to:]))
		return c.WithArgs(slices.Concat(rest, slices.Concat(flags...), []string{pipelineOption + shorter})...)
	}
	return p
}

// mlirOptFlags are those of the tool itself, which name no pass.
var mlirOptFlags = strings.Fields("allow-unregistered-dialect split-input-file run-reproducer verify-each verify-diagnostics")

// cutMLIRPipeline leaves the pass that fails, and makes the IR that this was given the input.
func (r *reduction) cutMLIRPipeline(ctx context.Context) {
	v := r.Best()
	p := mlirPipelineOf(v.Command)
	if len(p.names) < 2 {
		return
	}
	guilty := sort.Search(len(p.names)-1, func(last int) bool {
		return r.Try(ctx, variant.Variant{Command: p.only(0, last+1), Text: v.Text})
	})
	r.mlirPass = p.names[guilty]
	if guilty == 0 {
		return
	}
	before, ok := r.output(ctx, variant.Variant{Command: printing(p.only(0, guilty)), Text: v.Text})
	if ok && r.Try(ctx, variant.Variant{Command: p.only(guilty, guilty+1), Text: before}) {
		r.Notef("The pipeline was cut down to %s, and the input is the IR as it was just before.", prose.Code(r.mlirPass))
	}
}
