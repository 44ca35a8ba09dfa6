package compiler

import (
	"cmp"
	"context"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/variant"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

var (
	levelFlag    = regexp.MustCompile(`^--?O[0-3sz]$`)
	pipelineFlag = regexp.MustCompile(`^--?(?:passes|p)(?:=(.*))?$`)
	brokenAfter  = regexp.MustCompile(`Broken (?:function|module) found(?: after pass "(.*?)")?`)
	pipelinePass = regexp.MustCompile(`[\w.-]+(?:<[^<>]*(?:<[^<>]*>)?[^<>]*>|\{[^{}]*\})?`) // MLIR has its parameters in braces
)

// pipelineOf returns opt's pipeline, and its other arguments.
func pipelineOf(c *command.Command) (pipeline string, rest []string) {
	for _, option := range options(c) {
		if levelFlag.MatchString(option[0]) {
			pipeline = "default<" + strings.TrimLeft(option[0], "-") + ">"
		} else if flag := pipelineFlag.FindStringSubmatch(option[0]); flag != nil {
			pipeline = flag[1] + strings.Join(option[1:], "")
		} else {
			rest = append(rest, option...)
		}
	}
	return pipeline, rest
}

func withPipeline(c *command.Command, pipeline string) *command.Command {
	_, rest := pipelineOf(c)
	return c.WithArgs(append([]string{"-passes=" + pipeline}, rest...)...)
}

// printing returns a command with more flags, which writes its output to stdout.
func printing(c *command.Command, flags ...string) *command.Command {
	for _, flag := range flags {
		if !slices.Contains(c.Args(), flag) || flag == "-Xclang" {
			c = c.With(flag)
		}
	}
	return c.WithOutput("-")
}

// cutPipeline replaces opt's pipeline by the guilty pass, and the input by the
// IR that this pass was given. The guilty pass is the first after which the
// module is broken, or else the one that fails.
func (r *reduction) cutPipeline(ctx context.Context, v variant.Variant) (variant.Variant, bool) {
	pipeline, _ := pipelineOf(v.Command)
	if !r.goal.isFailure() || v.Command.Then != nil || toolOf(v.Command) != "opt" || !strings.ContainsAny(pipeline, ",(") && !strings.Contains(pipeline, "<O") {
		return v, false
	}
	with := func(c *command.Command) variant.Variant { return variant.Variant{Command: c, Text: v.Text} }
	log := r.log(ctx, with(printing(v.Command, "-S", "-verify-each", "-opt-bisect-limit="+strconv.Itoa(math.MaxInt32-1))))
	ran := command.BisectedPasses(log)
	if ran == nil {
		return v, false
	}
	guilty, known := ran[len(ran)-1], pipeline
	if strings.Contains(pipeline, "<O") {
		known, _ = r.output(ctx, with(printing(v.Command, "-S", "-print-pipeline-passes")))
	}
	passes := []string{spelling(guilty, known)}
	if broken := brokenAfter.FindStringSubmatch(log); broken != nil {
		r.culprit = nameOf(passes[0])
		r.Notef("With `-verify-each`, the module is first broken after %s. That pass is to blame.", prose.Code(cmp.Or(broken[1], guilty)))
		if r.failure.Pass != "" && !isVerifier(r.failure.Pass) {
			passes = append(passes, spelling(r.failure.Pass, known))
		}
	} else if r.failure.Pass != "" && r.failure.Kind != failure.CompilerError {
		passes = []string{spelling(r.failure.Pass, known)}
	}
	before, ok := r.output(ctx, with(printing(v.Command, "-S", "-opt-bisect-limit="+strconv.Itoa(len(ran)-1))))
	if !ok {
		return v, false
	}
	// opt infers what kind a pipeline is from its first pass, and never that a loop pass wants MemorySSA.
	tries := []string{strings.Join(passes, ","), strings.Join(append([]string{"function(loop-mssa(" + passes[0] + "))"}, passes[1:]...), ",")}
	for _, cut := range tries {
		if shorter := (variant.Variant{Command: withPipeline(v.Command, cut), Text: before}); r.Try(ctx, shorter) {
			r.Notef("The pipeline was cut down to %s, and the input is the IR as it was just before.", prose.Code(nameOf(passes[0])))
			return shorter, true
		}
	}
	return v, false
}

func nameOf(pass string) string {
	name, _, _ := strings.Cut(pass, "<")
	return name
}

// spelling finds a pass in a pipeline, with its parameters. Before LLVM 22,
// -opt-bisect-limit names a pass by its class: SimplifyCFGPass for simplifycfg.
func spelling(name, pipeline string) string {
	plain := func(name string) string {
		return strings.TrimSuffix(strings.ToLower(strings.ReplaceAll(name, "-", "")), "pass")
	}
	for _, pass := range pipelinePass.FindAllString(pipeline, -1) {
		if plain(nameOf(pass)) == plain(name) {
			return pass
		}
	}
	return name
}

var emptyAdaptor = regexp.MustCompile(`[\w.-]+(?:<[^<>]*>)?\([, ]*\)`)

// leaves returns the byte ranges of a pipeline's passes, leaving out its adaptors.
func leaves(pipeline string) [][]int {
	return slices.DeleteFunc(pipelinePass.FindAllStringIndex(pipeline, -1), func(at []int) bool {
		return strings.HasPrefix(pipeline[at[1]:], "(")
	})
}

var spareCommas = strings.NewReplacer(", ", ",", "( ", "(", ",,", ",", "(,", "(", ",)", ")")

// withoutPasses removes some leaves, and the adaptors that this leaves empty.
func withoutPasses(pipeline string, going [][]int) string {
	for _, at := range slices.Backward(going) {
		pipeline = pipeline[:at[0]] + pipeline[at[1]:]
	}
	for before := ""; before != pipeline; {
		before, pipeline = pipeline, strings.Trim(spareCommas.Replace(emptyAdaptor.ReplaceAllString(pipeline, "")), ",")
	}
	return pipeline
}
