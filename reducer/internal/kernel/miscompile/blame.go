package miscompile

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// A Blame names the first pass after which a launch fails.
type Blame struct {
	Pass string
	// Command runs that pass alone, and miscompiles Before, which is the IR that
	// the pass was given. Both are nil if the pass needs the rest of the pipeline.
	Command *command.Command
	Before  *launch.Launch
}

// Blame bisects the pipeline, which must miscompile l. It returns nil if the
// command has no -opt-bisect-limit, or miscompiles with every optional pass off.
func (p *Pipeline) Blame(ctx context.Context, l *launch.Launch) *Blame {
	whole, err := p.transform(ctx, l, p.limited(-1))
	if err != nil {
		return nil
	}
	passes := command.BisectedPasses(whole.log)
	if passes == nil {
		return nil
	}
	// Passes 1 to good leave the launch right, and passes 1 to bad do not.
	good, bad := -1, len(passes)
	var before *launch.Launch
	for bad-good > 1 {
		middle := (good + bad) / 2
		after, err := p.transform(ctx, l, p.limited(middle))
		if err != nil {
			return nil
		}
		f, err := p.emulate(ctx, after.Launch)
		switch {
		case err != nil:
			return nil
		case f != nil:
			bad = middle
		default:
			good, before = middle, after.Launch
		}
	}
	if before == nil {
		return nil
	}
	blame := &Blame{Pass: p.pipelineName(ctx, passes[bad-1])}
	if alone := p.only(blame.Pass); alone != nil && p.With(alone).Fails(ctx, before) {
		blame.Command, blame.Before = alone, before
	}
	return blame
}

func (p *Pipeline) isOpt() bool {
	return p.Command.Then == nil && strings.HasPrefix(p.Command.Name(), "opt")
}

func (p *Pipeline) limited(passes int) *command.Command {
	return p.Command.WithLast(p.Command.Last().WithLLVMFlags(fmt.Sprint("-opt-bisect-limit=", passes)))
}

// Narrow cuts a chain down to the run that miscompiles l, for as long as the runs
// hand on IR. It returns that run, and the launch of what it was given.
func (p *Pipeline) Narrow(ctx context.Context, l *launch.Launch) (*command.Command, *launch.Launch) {
	steps := p.Command.Steps()
	if len(steps) == 1 || p.Files != nil {
		return p.Command, l
	}
	first, rest := command.Chain(steps[0]), command.Chain(steps[1:]...)
	between, f, err := p.With(first).Check(ctx, l)
	switch {
	case err != nil:
		return p.Command, l
	case f != nil:
		return first, l
	case steps[1].Piped:
		rest = rest.Unpiped(p.Command.Input)
	default:
		rest.Input = cmp.Or(steps[0].Stdout, steps[0].Output())
		rest = rest.WithInput(p.Command.Input)
	}
	if between.isPTX() || !p.With(rest).Fails(ctx, between.Launch) {
		return p.Command, l
	}
	return p.With(rest).Narrow(ctx, between.Launch)
}

var pipelineFlag = regexp.MustCompile(`^--?(O[0-3sz]$|passes\b|p\b)`)

// only returns the command with one pass in place of its pipeline, or nil if it is not opt.
func (p *Pipeline) only(pass string) *command.Command {
	if !p.isOpt() {
		return nil
	}
	args, rest := []string{"-passes=" + pass}, p.Command.Args()
	for i := 0; i < len(rest); i++ {
		if !pipelineFlag.MatchString(rest[i]) {
			args = append(args, rest[i])
		} else if !strings.ContainsAny(rest[i], "O=") { // its value is the next word
			i++
		}
	}
	return p.Command.WithArgs(args...)
}

var passListEntry = regexp.MustCompile(`(?m)^  ([a-z][\w-]*)`)

// pipelineName turns SLPVectorizerPass, as older LLVMs log it, into slp-vectorizer.
func (p *Pipeline) pipelineName(ctx context.Context, logged string) string {
	if !p.isOpt() || logged == strings.ToLower(logged) {
		return logged
	}
	result, err := p.Runner.Run(ctx, tool.Request{Argv: p.Command.WithArgs("-print-passes").Words, Timeout: p.Timeout})
	if err != nil {
		return logged
	}
	class := strings.ToLower(strings.TrimSuffix(logged, "Pass"))
	for _, entry := range passListEntry.FindAllStringSubmatch(string(result.Stdout), -1) {
		if strings.ReplaceAll(entry[1], "-", "") == class {
			return entry[1]
		}
	}
	return logged
}
