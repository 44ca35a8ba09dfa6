package compiler

import (
	"context"
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/variant"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/llvm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ptx"
)

// runOriginal finds the run of a chain that fails, and ends the chain there. A lit
// test may expect an error of one RUN line, or need a tool that is not here, and
// crash in the next. So the runs after such a one are tried too, for a crash.
func (r *reduction) runOriginal(ctx context.Context) error {
	var firstErr error
	r.failure, r.first = nil, nil
	for v := r.Original(); ; {
		steps := v.Command.Steps()
		f, result, err := r.fail(ctx, v, r.Timeout)
		ended := len(steps) - 1
		if notStarted, ok := errors.AsType[*tool.StepError](err); ok {
			ended = notStarted.Step
		} else if result != nil {
			ended = result.Step
		}
		crashes := f != nil && f.Kind != failure.CompilerError
		if isFirst := r.first == nil && firstErr == nil; isFirst || crashes {
			r.failure, r.first, firstErr = f, result, err
			r.start = variant.Variant{Command: command.Chain(steps[:ended+1]...), Text: v.Text}
		}
		from, to := pipeAround(steps, ended)
		if crashes || to == len(steps) || ctx.Err() != nil {
			return firstErr
		}
		v.Command = command.Chain(slices.Delete(steps, from, to)...)
	}
}

// pipeAround returns the range of the steps that pipes join to one of them.
func pipeAround(steps []*command.Command, step int) (from, to int) {
	from, to = step, step+1
	for from > 0 && steps[from].Piped {
		from--
	}
	for to < len(steps) && steps[to].Piped {
		to++
	}
	return from, to
}

// cutChain starts a chain as late as it can, with what the runs before have made
// for its input. Bad PTX or a broken module is the fault of the run that wrote it, which stays.
func (r *reduction) cutChain(ctx context.Context) {
	v := r.Best()
	steps := v.Command.Steps()
	for start := len(steps) - 1; start > 0; start-- {
		late, ok := r.startingAt(ctx, v, start)
		switch language := command.LanguageOf(late.Command.Input); {
		case !ok:
		case late.Text != v.Text && language == command.PTX && command.LanguageOf(v.Command.Input) == command.IR:
		case late.Text != v.Text && r.failure.IsBrokenModule() && r.failure.Pass == "":
		case r.Try(ctx, late):
			r.Notef("Of the command's %d runs, the failure needs only %s.", len(r.Original().Command.Steps()), namesOf(late.Command))
			return
		}
	}
}

func namesOf(chain *command.Command) string {
	var names []string
	for _, step := range chain.Steps() {
		names = append(names, prose.Code(toolOf(step)))
	}
	return strings.Join(names, " and ")
}

// startingAt returns a chain from one of its steps on, if what that reads can be cut.
func (r *reduction) startingAt(ctx context.Context, v variant.Variant, start int) (late variant.Variant, ok bool) {
	steps := v.Command.Steps()
	early, rest := command.Chain(steps[:start]...), command.Chain(steps[start:]...)
	given := r.Files(v)
	made := slices.DeleteFunc(steps[start].Operands(), func(word string) bool {
		// A run such as split-file's does not name what it writes.
		_, isGiven := given[path.Clean(word)]
		appears := !isGiven && filepath.IsLocal(word) && command.LanguageOf(word) != command.Unknown
		return !appears && !v.Command.Builds(path.Clean(word))
	})
	late = variant.Variant{Command: rest, Text: v.Text}
	if !steps[start].Piped && len(made) == 0 {
		return late, slices.Contains(steps[start].Operands(), v.Command.Input)
	}
	result, err := r.run(ctx, variant.Variant{Command: early, Text: v.Text}, tool.Request{Timeout: r.Timeout, Output: largestModule, Collect: made})
	if err != nil || !result.OK() || len(made) > 1 {
		return late, false
	}
	data := result.Stdout
	if len(made) == 1 && steps[start-1].Stdout != made[0] {
		data = result.Files[made[0]]
	}
	text, extension := asInput(ctx, data, v.Command.Input)
	if len(made) == 1 && command.LanguageOf(made[0]) != command.Unknown && !llvm.IsBitcode(data) {
		extension = path.Ext(made[0])
	}
	name := withExtension(path.Base(v.Command.Input), extension)
	if steps[start].Piped {
		return variant.Variant{Command: rest.Unpiped(name), Text: text}, extension != ""
	}
	rest.Input = made[0]
	return variant.Variant{Command: rest.WithInput(name), Text: text}, extension != ""
}

// asInput returns what a run has made as text, and the extension for that, which is "" if we cannot cut it.
func asInput(ctx context.Context, data []byte, madeFrom string) (text, extension string) {
	text = string(data)
	switch {
	case llvm.IsBitcode(data):
		text, err := llvm.Disassemble(ctx, data, largestModule)
		if err != nil {
			return "", ""
		}
		return text, ".ll"
	case text == "" || strings.ContainsRune(text, 0):
		return "", ""
	case strings.HasPrefix(text, "---"):
		return text, ".mir"
	case strings.HasPrefix(text, "; ModuleID") || strings.Contains(text, "\ndefine "):
		return text, ".ll"
	case ptx.Is(data):
		return text, ".ptx"
	}
	return text, path.Ext(madeFrom)
}
