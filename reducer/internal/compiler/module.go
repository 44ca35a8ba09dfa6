package compiler

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/ircut"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/variant"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/llvm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// reduceModule is reduceIR for an input that may be bitcode, under any name.
func (r *reduction) reduceModule(ctx context.Context, v variant.Variant, m *ir.Module) bool {
	if !llvm.IsBitcode([]byte(v.Text)) {
		return r.reduceIR(ctx, v, m)
	}
	name := withExtension(v.Command.Input, ".ll")
	for _, cmd := range []*command.Command{v.Command.WithInput(name), assembling(v.Command, name)} {
		if text := (variant.Variant{Command: cmd, Text: m.String()}); r.Try(ctx, text) {
			return r.reduceIR(ctx, text, m)
		}
	}
	return false
}

// reduceIR reduces a variant that fails, whose text is m. It reports false if
// the failure does not survive our reading and printing of the module.
func (r *reduction) reduceIR(ctx context.Context, v variant.Variant, m *ir.Module) bool {
	if cut, ok := r.cutPipeline(ctx, v); ok {
		if before, err := ir.Parse(cut.Text); err == nil {
			v, m = cut, before
		}
	}
	input := ircut.New(m)
	if !input.Valid {
		return false
	}
	cuts := ircut.Prepare(m, ircut.Clues{
		Function: r.failure.Function, Places: r.failure.Places, Message: r.failure.Raw,
		KeepTarget: r.failure.Message != "" && !slices.ContainsFunc(slices.Concat(v.Command.AllWords()...), isCPUFlag),
	})
	s := &moduleSearch{reduction: r, command: v.Command, input: input, cuts: cuts}
	return s.run(ctx)
}

func withExtension(name, extension string) string {
	return strings.TrimSuffix(name, path.Ext(name)) + extension
}
