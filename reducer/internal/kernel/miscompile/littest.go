package miscompile

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/textcut"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/lit"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// Test returns a lit test that fails while the command writes the culprit's code.
// It reports false if no line of the output tells wrong code from right.
func (p *Pipeline) Test(ctx context.Context, l *launch.Launch, culprit Culprit) (string, bool) {
	test := lit.Test{Command: p.Command.WithLast(writingText(p.Command.Last()))}
	if p.Files == nil {
		l = withoutDebugInfo(l)
		test.Input = l.Module.String()
	} else {
		test.Input = textcut.Compact(string(p.Files[path.Clean(p.Command.Input)]), command.C)
	}
	after, f, err := p.Check(ctx, l)
	needsOthers := len(p.Files) > 1
	if err != nil || f == nil || needsOthers || !p.Command.IsCompiler() {
		return "", false
	}
	check := telling(patternsOf(codeOf(after.Module)), p.rightPatterns(ctx, l, after), patternsOf(strings.Join(culprit.code, "\n")))
	if check == "" {
		return "", false
	}
	label := "CHECK-LABEL: @" + l.Kernel + "("
	if after.isPTX() {
		label = "CHECK-LABEL: .entry " + l.Kernel + "("
	}
	test.Checks = []string{check}
	if len(definition.FindAllString(after.Module.String(), 2)) == 1 { // or else the line may come before the kernel
		test.Checks = []string{label, check}
	}
	return test.Text()
}

// rightPatterns returns the instructions of right code in the language of an output, or nil.
func (p *Pipeline) rightPatterns(ctx context.Context, l *launch.Launch, after *Output) []string {
	if after.isPTX() == (l.Module.LiftedFrom != "") {
		return patternsOf(codeOf(l.Module))
	}
	right, f, err := p.withFirst(func(run *command.Command) *command.Command { return run.WithLLVMFlags("-opt-bisect-limit=0") }).Check(ctx, l)
	if err != nil || f != nil {
		return nil
	}
	return patternsOf(codeOf(right.Module))
}

// telling returns a check that wrong code fails and right code passes, or "".
func telling(wrong, right, suspects []string) string {
	lacking := func(patterns, others []string) []string {
		return slices.DeleteFunc(slices.Clone(patterns), func(pattern string) bool {
			return slices.ContainsFunc(others, func(other string) bool { return strings.Contains(other, pattern) })
		})
	}
	added, lost := lacking(wrong, right), lacking(right, wrong)
	for _, suspect := range slices.Backward(suspects) {
		if slices.Contains(added, suspect) {
			return "CHECK-NOT: " + suspect
		}
	}
	switch {
	case right != nil && len(added) > 0:
		return "CHECK-NOT: " + added[0]
	case len(lost) > 0:
		return "CHECK: " + lost[0]
	}
	return ""
}

var (
	instructionLine = regexp.MustCompile(`(?m)^[ \t]+(?:%\S+ = )?([a-z@].*?)(?:, align \d+)?;?(?:\s*//.*)?$`)
	// valueName matches what a change to the compiler may renumber.
	valueName = regexp.MustCompile(`%(?:"[^"]*"|[\w.$-]+)|\$L__\w+`)
)

// patternsOf returns each instruction of some IR or PTX as FileCheck matches it.
func patternsOf(code string) (patterns []string) {
	for _, line := range instructionLine.FindAllStringSubmatch(clutter.ReplaceAllString(code, ""), -1) {
		patterns = append(patterns, lit.Pattern(line[1], valueName))
	}
	return patterns
}
