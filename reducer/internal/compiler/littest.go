package compiler

import (
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/textcut"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/triton"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/variant"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/lit"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// An attachment is a further file of the output.
type attachment struct {
	name, text string
	purpose    string // the rest of a sentence that starts with its name
}

// dress gives a result its final form, under a RUN line.
func (r *reduction) dress(v variant.Variant) variant.Variant {
	v = r.compact(v)
	if text, ok := r.testOf(v).Text(); ok && r.goal.isFailure() && toolOf(v.Command) != command.TritonCompile {
		v.Text = text
	}
	return v
}

func (r *reduction) compact(v variant.Variant) variant.Variant {
	if r.byText {
		v.Text = textcut.Compact(v.Text, command.LanguageOf(v.Command.Input))
	}
	return v
}

func (r *reduction) testOf(v variant.Variant) lit.Test {
	steps := v.Command.Steps()
	for i, step := range steps {
		steps[i] = triton.Restore(step)
	}
	if last := steps[len(steps)-1]; r.first.Exceeded == tool.Time && command.Unwrap(last.Words).Timeout == 0 {
		last.Words = append([]string{"timeout", fmt.Sprint(r.Timeout.Seconds())}, last.Words...)
	}
	v.Command = command.Chain(steps...)
	beside := r.Files(v)
	delete(beside, path.Clean(v.Command.Input))
	return lit.Test{Command: v.Command, Input: v.Text, Beside: slices.Sorted(maps.Keys(beside))}
}

// attachTests writes the result in the forms in which it can be committed.
func (r *reduction) attachTests(ctx context.Context) {
	v := r.compact(r.Best())
	if command.LanguageOf(v.Command.Input) == command.Python {
		if reproducer := command.FindMLIRReproducer(r.log(ctx, v)); reproducer != nil {
			const purpose = "is the MLIR that the reduced script fails on, with its pipeline. It is a case to reduce in turn."
			r.attachments = append(r.attachments, attachment{command.ReproducerName, reproducer.Text, purpose})
		}
		return
	}
	r.attachTest(v, "is a lit test, which fails until the bug is fixed.")
	if test := r.machineTestOf(ctx, r.dress(r.Best())); test.fails {
		r.attachTest(test.mir, "is one that runs only the failing pass.")
	}
}

func (r *reduction) attachTest(v variant.Variant, purpose string) {
	test := r.testOf(v)
	test.Checks = r.labelChecks(v)
	if text, ok := test.Text(); ok && len(test.Beside) == 0 && test.Command.Last().IsCompiler() {
		r.attachments = append(r.attachments, attachment{path.Join(lit.Folder, path.Base(v.Command.Input)), text, purpose})
	}
}

var (
	machineFunction = regexp.MustCompile(`(?m)^name: +(\w+)$`)
	plainSymbol     = regexp.MustCompile(`^\w+$`)
	mlirFunction    = regexp.MustCompile(`func (?:public )?(@\w+)\(`)
)

// labelChecks ask that each function comes out, where the command prints text. What
// comes out is not known before the fix, which the update_*_test_checks scripts then add.
func (r *reduction) labelChecks(v variant.Variant) (checks []string) {
	last := triton.Restore(v.Command.Last())
	switch language := command.LanguageOf(v.Command.Input); {
	case slices.ContainsFunc(last.Args(), printsNoCode.MatchString):
	case language == command.MLIR && isMLIROpt(v.Command):
		for _, name := range mlirFunction.FindAllStringSubmatch(v.Text, -1) {
			checks = append(checks, "CHECK-LABEL: "+name[1])
		}
	case last.Name() != "llc" && last.Name() != "opt":
	case language == command.MIR:
		for _, name := range machineFunction.FindAllStringSubmatch(v.Text, -1) {
			checks = append(checks, lit.Label(last, v.Text, name[1]))
		}
	case language == command.IR:
		if m, err := ir.Parse(v.Text); err == nil {
			for _, f := range m.Funcs {
				if len(f.Blocks) > 0 && !f.Prefix.Has("internal") && !f.Prefix.Has("private") && plainSymbol.MatchString(f.Name) {
					checks = append(checks, lit.Label(last, v.Text, f.Name))
				}
			}
		}
	}
	return checks
}

var printsNoCode = regexp.MustCompile(`^-+(?:filetype=(?:obj|null)|emit-bytecode)$`)
