package compiler

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/variant"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/search"
)

func flagName(word string) string {
	if !strings.HasPrefix(word, "-") {
		return ""
	}
	name, _, _ := strings.Cut(strings.TrimLeft(word, "-"), "=")
	return name
}

// options groups a command's arguments: a flag with its value, or an operand alone.
func options(c *command.Command) (groups [][]string) {
	for args := c.Args(); len(args) > 0; {
		name, length := flagName(args[0]), 1
		if name != "" && !strings.Contains(args[0], "=") && len(args) > 1 {
			passesOn := name == "mllvm" || strings.HasPrefix(name, "X") || name == "target-feature" || name == "o"
			if passesOn || name == "main-file-name" || !strings.HasPrefix(args[1], "-") && args[1] != c.Input && !isModule(args[1], name) {
				length = 2
			}
		}
		groups, args = append(groups, args[:length]), args[length:]
	}
	return groups
}

// isModule reports whether the word after a flag is another input of the tool, and no value.
func isModule(word, flag string) bool {
	return slices.Contains([]string{".bc", ".ll", ".ptx", ".o"}, path.Ext(word)) && !strings.HasPrefix(flag, "mlink-") && !strings.Contains(flag, "file") && flag != "MT"
}

func isCPUFlag(word string) bool { return flagName(word) == "mcpu" || flagName(word) == "target-cpu" }

// essential flags say what to compile, for what and into what. Without the target's,
// an operation could be "not supported" for a reason that is no bug. Without -nogpuinc,
// every run would parse the headers of whatever toolkit this machine has.
var essential = strings.Fields(`o S c x cc1 emit-llvm emit-obj fsyntax-only disable-output passes p pass-pipeline run-reproducer
	mtriple march mcpu mattr target triple target-cpu target-feature offload-arch cuda-gpu-arch cuda-device-only offload-device-only
	arch gpu-name flavor m run-pass start-before start-after stop-before stop-after E ptx cubin nogpuinc nocudainc`)

func isOptional(option []string) bool {
	name := flagName(option[0])
	return name != "" && !slices.Contains(essential, name)
}

// A commandCandidate is a variant of which only the command changes.
type commandCandidate struct{ variant.Variant }

func (c commandCandidate) Smaller(than commandCandidate) bool {
	return len(c.Command.String()) < len(than.Command.String())
}

func (c commandCandidate) with(cmd *command.Command) commandCandidate {
	return commandCandidate{variant.Variant{Command: cmd, Text: c.Text}}
}

// reduceCommand drops the flags and passes that the best variant does not need.
func (r *reduction) reduceCommand(ctx context.Context) {
	if r.goal.Script != NoScript { // whose arguments mean nothing to us
		return
	}
	best := commandCandidate{r.Best()}
	if pipeline, _ := pipelineOf(best.Command); best.Command.Then == nil && toolOf(best.Command) == "opt" && strings.Contains(pipeline, "<O") {
		spelledOut, ok := r.output(ctx, best.with(printing(best.Command, "-S", "-print-pipeline-passes")).Variant)
		if longer := best.with(withPipeline(best.Command, strings.TrimSpace(spelledOut))); ok && r.Try(ctx, longer.Variant) {
			best = longer
		}
	}
	stage := &variant.Stage[commandCandidate]{
		Session: r.Session, Best: best,
		Variant: func(c commandCandidate) (variant.Variant, bool) { return c.Variant, true },
	}
	for step := range best.Command.Steps() {
		if cmd := best.Command.Steps()[step]; cmd.IsCompiler() || best.Command.Then == nil {
			stage.Once(ctx, inStep("flags", step, dropFlags), inStep("passes", step, dropPasses))
		}
	}
}

// inStep makes a pass of one that changes a single run of a chain.
func inStep(name string, step int, plan func(commandCandidate) search.Plan[commandCandidate]) search.Pass[commandCandidate] {
	return search.Pass[commandCandidate]{Name: name, Plan: func(best commandCandidate) search.Plan[commandCandidate] {
		alone := plan(best.with(best.Command.Steps()[step]))
		return search.Plan[commandCandidate]{Edits: alone.Edits, Apply: func(from, to int) commandCandidate {
			steps := best.Command.Steps()
			steps[step] = alone.Apply(from, to).Command
			return best.with(command.Chain(steps...))
		}}
	}}
}

func dropFlags(best commandCandidate) search.Plan[commandCandidate] {
	all := options(best.Command)
	var optional []int
	for i, option := range all {
		if isOptional(option) {
			optional = append(optional, i)
		}
	}
	return search.Plan[commandCandidate]{Edits: len(optional), Apply: func(from, to int) commandCandidate {
		var args []string
		for i, option := range all {
			if !slices.Contains(optional[from:to], i) {
				args = append(args, option...)
			}
		}
		return best.with(best.Command.WithArgs(args...))
	}}
}

// dropPasses shortens the pipeline of opt or mlir-opt.
func dropPasses(best commandCandidate) search.Plan[commandCandidate] {
	args := best.Command.Args()
	i := slices.IndexFunc(args, func(arg string) bool {
		return slices.Contains([]string{"passes", "p", "pass-pipeline"}, flagName(arg))
	})
	if i < 0 {
		return search.Plan[commandCandidate]{}
	}
	flag, pipeline, joined := strings.Cut(args[i], "=")
	if flag += "="; !joined && i+1 < len(args) {
		i, flag, pipeline = i+1, "", args[i+1]
	}
	passes := leaves(pipeline)
	return search.Plan[commandCandidate]{Edits: len(passes), Apply: func(from, to int) commandCandidate {
		shorter := withoutPasses(pipeline, passes[from:to])
		if shorter == "" {
			return best
		}
		return best.with(best.Command.WithArgs(slices.Replace(slices.Clone(args), i, i+1, flag+shorter)...))
	}}
}
