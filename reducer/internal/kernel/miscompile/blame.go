package miscompile

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

var bisectLine = regexp.MustCompile(`(?m)^BISECT: running pass \((\d+)\) (.*?) on `)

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
	_, log, err := p.transform(ctx, l, p.limited(-1))
	passes := bisectLine.FindAllStringSubmatch(log, -1)
	if err != nil || len(passes) == 0 {
		return nil
	}
	// Passes 1 to good leave the launch right, and passes 1 to bad do not.
	good, bad := -1, len(passes)
	var before *launch.Launch
	for bad-good > 1 {
		middle := (good + bad) / 2
		after, _, err := p.transform(ctx, l, p.limited(middle))
		if err != nil {
			return nil
		}
		if f, err := p.emulate(ctx, after); err != nil {
			return nil
		} else if f != nil {
			bad = middle
		} else {
			good, before = middle, after
		}
	}
	if before == nil {
		return nil
	}
	blame := &Blame{Pass: p.pipelineName(ctx, passes[bad-1][2])}
	alone := new(*p)
	if alone.Command = p.only(blame.Pass); alone.Command != nil {
		if _, f, err := alone.Check(ctx, before); err == nil && f != nil {
			blame.Command, blame.Before = alone.Command, before
		}
	}
	return blame
}

func (p *Pipeline) isOpt() bool {
	return strings.HasPrefix(filepath.Base(p.Command.Words[p.Command.Tool()]), "opt")
}

func (p *Pipeline) limited(passes int) *command.Command {
	args := slices.Clone(p.Command.Args())
	if strings.Contains(filepath.Base(p.Command.Words[p.Command.Tool()]), "clang") {
		args = append(args, "-mllvm")
	}
	return p.Command.WithArgs(append(args, fmt.Sprint("-opt-bisect-limit=", passes))...)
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
