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
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/search"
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
	// commonPasses run once on a function, for any target and in LLVM 15 to 22 under these names. Any other takes a run to look up.
	commonPasses = map[string]string{
		"Machine Instruction Scheduler": "machine-scheduler", "Two-Address instruction pass": "twoaddressinstruction",
		"Eliminate PHI nodes for register allocation": "phi-node-elimination", "Finalize ISel and expand pseudo-instructions": "finalize-isel",
		"Prologue/Epilogue Insertion & Frame Finalization": "prologepilog", "Post-RA pseudo instruction expansion pass": "postrapseudos",
	}
)

// A machineTest is what asRunPass has made of one variant.
type machineTest struct {
	of    search.Key
	mir   variant.Variant
	fails bool
}

// machineTestOf makes the runs of asRunPass only once for a result.
func (r *reduction) machineTestOf(ctx context.Context, v variant.Variant) machineTest {
	if r.machineTest.of != v.Key() {
		mir, fails := r.asRunPass(ctx, v)
		r.machineTest = machineTest{v.Key(), mir, fails}
	}
	return r.machineTest
}

// failsInHalves confirms a result by the two runs that its MIR test takes anyway: llc up to the
// failing pass, and that pass. A failure that may hang on luck or on the heap needs the whole run.
func (r *reduction) failsInHalves(ctx context.Context, v variant.Variant) bool {
	steady := r.Oracle.Rate.Runs == 1 && r.failure.Message != "" && !r.failure.Corrupts && !r.corrupts.Load()
	return steady && r.goal.isFailure() && r.failure.Kind != failure.CompilerHang && r.machineTestOf(ctx, v).fails
}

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
	if pass := commonPasses[r.named().Pass]; pass != "" {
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
