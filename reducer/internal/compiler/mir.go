package compiler

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/crash"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/mircut"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/variant"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
)

// reduceMIR reduces machine IR.
func (r *reduction) reduceMIR(ctx context.Context) {
	v := r.Best()
	stage := &variant.Stage[*mircut.Candidate]{
		Session: r.Session, Best: mircut.New(v.Text),
		Variant: func(c *mircut.Candidate) (variant.Variant, bool) {
			return variant.Variant{Command: v.Command, Text: c.Text}, true
		},
	}
	stage.Once(ctx, mircut.Isolate(r.failure.Function))
	stage.Repeat(ctx, mircut.Cuts()...)
	r.reduceCommand(ctx)
}

var (
	machineDump = regexp.MustCompile(`(?m)^# \*\*\* IR Dump Before .* \(([\w-]+)\) \*\*\*:?\n# Machine code for function (.*?): `)
	// globalISelPasses say nothing of themselves when they give up.
	globalISelPasses = map[string]string{"unable to legalize instruction": "legalizer", "unable to map instruction": "regbankselect", "cannot select": "instruction-select"}
)

// asRunPass returns the machine IR on which one pass of llc fails, if it does so alone.
func (r *reduction) asRunPass(ctx context.Context, v variant.Variant) (variant.Variant, bool) {
	if v.Command.Then != nil || toolOf(v.Command) != "llc" || command.LanguageOf(v.Command.Input) != command.IR {
		return v, false
	}
	pass, earlier := r.failingMachinePass(ctx, v)
	if pass == "" {
		return v, false
	}
	stopped := printing(v.Command, fmt.Sprintf("-stop-before=%s,%d", pass, earlier), "-simplify-mir")
	text, ok := r.output(ctx, variant.Variant{Command: stopped, Text: v.Text})
	if !ok {
		return v, false
	}
	cmd := v.Command.WithInput(withExtension(v.Command.Input, ".mir"))
	cmd = cmd.WithArgs(append([]string{"-run-pass=" + pass}, cmd.Args()...)...)
	whole := mircut.New(text)
	plan := mircut.Isolate(r.failure.Function).Plan(whole)
	for i := range plan.Edits {
		if mir := (variant.Variant{Command: cmd, Text: plan.Apply(i, i+1).Text}); r.Explore(ctx, mir) {
			return mir, true
		}
	}
	return v, false
}

// failingMachinePass returns the pass as -run-pass names it, and how often it has run before.
func (r *reduction) failingMachinePass(ctx context.Context, v variant.Variant) (pass string, earlier int) {
	message, _, _ := strings.Cut(r.failure.Message, ":")
	if pass := globalISelPasses[message]; pass != "" {
		return pass, 0
	}
	onMachineCode := slices.ContainsFunc(r.failure.Frames, func(f crash.Frame) bool { return f.Name == "llvm::MachineFunctionPass::runOnFunction" })
	if named := r.named().Pass; !onMachineCode || strings.Contains(named, "Instruction Selection") || named == "IRTranslator" || strings.HasSuffix(named, "Printer") {
		return "", 0 // these read IR, or cannot run alone
	}
	log := r.log(ctx, variant.Variant{Command: v.Command.With("-print-before-all"), Text: v.Text})
	type passOnFunction struct{ pass, function string }
	runs := map[passOnFunction]int{}
	for _, dump := range machineDump.FindAllStringSubmatch(log, -1) {
		if dump[1] != "machineverifier" {
			key := passOnFunction{dump[1], dump[2]}
			pass, earlier = dump[1], runs[key]
			runs[key]++
		}
	}
	return pass, earlier
}
