package kernel

import (
	"context"
	"fmt"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// finish takes the search's result, once the text that will be written has
// been read back and seen to fail.
func (r *reduction) finish(ctx context.Context, best *launch.Launch) error {
	if best.Threads() == r.original.Threads() && best.Module.InstrCount() > r.original.Module.InstrCount() {
		return nil // stopped after inlining, before any cut
	}
	l := best.Clone()
	if r.failure.Kind == failure.DivisionByZero {
		storeResult(l, r.failure.Instr.Origin)
	}
	nameBlocks(l.Func())
	var err error
	l.Module, err = ir.Parse(l.Module.String())
	if err != nil {
		return fmt.Errorf("the reduced IR does not read back, which is a bug in gpu-reduce: %w", err)
	}
	if r.failure.Kind.IsSlowAccess() {
		return r.finishAccess(ctx, l)
	}
	if r.failure.Kind == failure.WrongResult {
		if err := r.expectRightValue(ctx, l); err != nil {
			return err
		}
	}
	r.runs++
	run, err := emulator.Run(ctx, l, emulator.Options{Jobs: r.task.Jobs, Tolerance: r.Tolerance})
	if err != nil {
		return err
	}
	if f := run.Failure(); f == nil || f.Signature() != r.failure.Signature() || f.Offset != r.failure.Offset {
		return fmt.Errorf("the reduced case no longer has %s when read back, which is a bug in gpu-reduce", r.failure.Signature())
	}
	r.best = l
	return nil
}

// nameBlocks calls each nameless block after the first of the user's lines in it.
func nameBlocks(f *ir.Func) {
	for _, b := range f.Blocks[1:] {
		for _, in := range b.Instrs[len(b.Phis()):] {
			if line := gpu.UserFrame(in.Locations()).Line; b.Name == "" && line != 0 {
				b.Name = fmt.Sprint("line", line)
			}
		}
	}
}

// storeResult keeps llc from deleting an instruction of the kernel whose result is unused.
func storeResult(l *launch.Launch, origin ir.Origin) {
	const name = "quotient"
	if usesTypedPointers := slices.ContainsFunc(l.Func().Params, func(p *ir.Param) bool { return p.Type().IsTypedPointer() }); usesTypedPointers {
		return
	}
	for in := range l.Func().Instrs() {
		if in.Origin == origin && !in.Used() && l.Buffer(name) == nil {
			store := ir.NewStore(in, l.Func().AddParam(ir.Pointer(1), name), l.Module.Layout().Align(in.Type()))
			in.Block.Insert(in.Index()+1, store)
			l.Args = append(l.Args, launch.Arg{Kind: launch.BufferArg, Buffer: name})
			l.Buffers = append(l.Buffers, launch.Buffer{Name: name, Data: launch.Zeros(l.Module.Layout().StoreSize(in.Type()))})
			return
		}
	}
}

// expectRightValue makes a reduced launch expect what it computes, except for
// the wrong element, where it expects what the original did.
func (r *reduction) expectRightValue(ctx context.Context, l *launch.Launch) error {
	r.runs++
	run, err := emulator.Run(ctx, l, emulator.Options{Jobs: r.task.Jobs, Tolerance: r.Tolerance})
	if err != nil {
		return err
	}
	name, offset := r.failure.Object.Symbol, uint64(r.failure.Offset)
	right := r.original.Buffer(name).Expect.Read(offset, r.failure.Size)
	l.Buffer(name).Expect = run.Contents(r.failure.Object).Patched(launch.Patch{Offset: offset, Bytes: right})
	return nil
}

// offer finishes a copy, so that a checkpoint leaves no trace in the result.
func (r *reduction) offer(ctx context.Context, best *launch.Launch) {
	r.task.Offer(func() (*cases.Case, error) {
		saved := *r
		err := saved.finish(ctx, best)
		return r.task.Case.WithLaunch(saved.best), err
	})
}
