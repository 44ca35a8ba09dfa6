package compiler

import (
	"context"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/variant"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

func isClang(c *command.Command) bool {
	return c.Then == nil && c.IsClang()
}

// moveToIR reduces the IR that clang's front end writes, if the failure comes
// after that. It reports whether it did.
func (r *reduction) moveToIR(ctx context.Context) bool {
	source := r.Best()
	if !isClang(source.Command) {
		return false
	}
	for _, job := range r.frontEndJobs(ctx, source) {
		emit := func(flags ...string) (string, bool) {
			return r.output(ctx, variant.Variant{Command: emittingIR(job, flags...), Text: source.Text})
		}
		unoptimised, ok := emit("-disable-llvm-passes")
		if !ok {
			return false
		}
		name := withExtension(source.Command.Input, ".ll")
		tries := []variant.Variant{{Command: asTool(job, "opt", name), Text: unoptimised}}
		if optimised, ok := emit(); ok {
			tries[0] = variant.Variant{Command: asTool(job, "llc", name), Text: optimised}
		}
		for _, v := range append(tries, variant.Variant{Command: readingIR(job, name), Text: unoptimised}) {
			if m, err := ir.Parse(v.Text); err == nil && r.Try(ctx, v) {
				r.Notef("The failure comes after clang's front end, so the case is now IR for %s.", prose.Code(toolOf(v.Command)))
				if !r.reduceIR(ctx, v, m) {
					r.reduceText(ctx)
				}
				return true
			}
		}
	}
	return false
}

// frontEndJobs returns the -cc1 commands that a run of clang consists of. For
// CUDA, HIP and OpenMP there is one for each device, and one for the host.
func (r *reduction) frontEndJobs(ctx context.Context, v variant.Variant) (jobs []*command.Command) {
	if slices.Contains(v.Command.Args(), "-cc1") {
		return []*command.Command{v.Command}
	}
	listing := r.log(ctx, variant.Variant{Command: v.Command.With("-###"), Text: v.Text})
	for line := range strings.Lines(listing) {
		if job, err := command.Reproducer(line); err == nil && slices.Contains(job.Args(), v.Command.Input) {
			jobs = append(jobs, v.Command.WithArgs(job.Args()...))
		}
	}
	return jobs
}

func isAction(option []string) bool {
	name := flagName(option[0])
	return name == "S" || name == "E" || name == "fsyntax-only" || name == "emit-obj" || name == "emit-llvm" || name == "emit-llvm-bc"
}

// withAction returns a -cc1 command that prints something else.
func withAction(job *command.Command, flags ...string) *command.Command {
	return printing(job.WithArgs(slices.Concat(slices.DeleteFunc(options(job), isAction)...)...), flags...)
}

func emittingIR(job *command.Command, flags ...string) *command.Command {
	return withAction(job, append(flags, "-emit-llvm")...)
}

// asTool returns the run of opt or llc, from clang's own toolchain, that does what a -cc1 job does.
func asTool(job *command.Command, tool, input string) *command.Command {
	var args, features []string
	level := "-O0"
	for _, option := range options(job) {
		switch name, value := flagName(option[0]), option[len(option)-1]; {
		case levelFlag.MatchString(option[0]):
			level = option[0]
		case name == "triple":
			args = append(args, "-mtriple="+value)
		case name == "target-cpu":
			args = append(args, "-mcpu="+value)
		case name == "target-feature":
			features = append(features, value)
		case name == "mllvm" && !strings.Contains(value, "crash-diagnostics"):
			args = append(args, value)
		}
	}
	if tool == "llc" && (level == "-Os" || level == "-Oz") {
		level = "-O2"
	}
	if features != nil {
		args = append(args, "-mattr="+strings.Join(features, ","))
	}
	return job.Sibling(tool, input, slices.Concat([]string{level}, args, []string{input, "-o", "/dev/null"})...)
}

// readingIR returns a -cc1 job with IR for its input.
func readingIR(job *command.Command, input string) *command.Command {
	var args []string
	for _, option := range options(job) {
		switch name := flagName(option[0]); {
		case name == "x":
			args = append(args, "-x", "ir")
		case name == "o":
			args = append(args, "-o", "/dev/null")
		case !strings.HasPrefix(name, "mlink-") && name != "std":
			args = append(args, option...)
		}
	}
	return job.WithArgs(args...).WithInput(input)
}
