package kernel

import (
	"context"
	"fmt"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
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
	if r.Failure.Kind == failure.DivisionByZero {
		storeResult(l, r.Failure.Instr.Origin)
	}
	var err error
	if l.Module, err = ir.Parse(l.Module.String()); err != nil {
		return fmt.Errorf("the reduced IR does not read back, which is a bug in gpu-reduce: %w", err)
	}
	if r.Failure.Kind.IsSlowAccess() {
		return r.finishAccess(ctx, l)
	}
	if r.Failure.Kind == failure.WrongResult {
		if err := r.expectRightValue(ctx, l); err != nil {
			return err
		}
	}
	r.Runs++
	run, err := emulator.Run(ctx, l, emulator.Options{Jobs: r.opts.Jobs, Tolerance: r.opts.Tolerance})
	if err != nil {
		return err
	}
	if f := run.Failure(); f == nil || f.Signature() != r.Failure.Signature() || f.Offset != r.Failure.Offset {
		return fmt.Errorf("the reduced case no longer has %s when read back, which is a bug in gpu-reduce", r.Failure.Signature())
	}
	r.Launch = l
	return nil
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
	r.Runs++
	run, err := emulator.Run(ctx, l, emulator.Options{Jobs: r.opts.Jobs, Tolerance: r.opts.Tolerance})
	if err != nil {
		return err
	}
	name, offset := r.Failure.Object.Symbol, uint64(r.Failure.Offset)
	right := r.original.Buffer(name).Expect.Read(offset, r.Failure.Size)
	l.Buffer(name).Expect = run.Contents(r.Failure.Object).Patched(launch.Patch{Offset: offset, Bytes: right})
	return nil
}

// offer finishes a copy, so that a checkpoint leaves no trace in the result.
func (r *reduction) offer(ctx context.Context, best *launch.Launch) {
	if r.opts.Checkpoint != nil {
		r.opts.Checkpoint(func() (*launch.Launch, error) {
			saved := *r
			err := saved.finish(ctx, best)
			return saved.Launch, err
		})
	}
}
