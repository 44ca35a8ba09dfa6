package cut

import (
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace/cause"
)

// observed spells the value that an instruction last had, or else zero. A
// pointer may take instructions, which go in front of at.
func (e *editor) observed(old *ir.Instr, last lastEvents, at *ir.Instr) ir.Value {
	t := old.Type()
	id, ran := last[old]
	if !ran {
		return ir.Zero(t)
	}
	switch v := e.trace.Value(id); {
	case t.Kind == ir.PointerType && !t.IsTypedPointer() && !v.Opaque:
		return e.pointer(t, v, at)
	case t.Kind != ir.PointerType && cause.CanSpell(t, v):
		return ir.Number(t, v.Bits)
	}
	return ir.Zero(t)
}

func (e *editor) pointer(t *ir.Type, v emulator.Value, at *ir.Instr) ir.Value {
	pointer := e.startOf(v.Object, t, at.Block.Func)
	if pointer == nil {
		return ir.Zero(t)
	}
	index := max(at.Index(), len(at.Block.Phis()))
	insert := func(in *ir.Instr) {
		in.Attachments = at.Attachments.Only("dbg")
		at.Block.Insert(index, in)
		pointer, index = in, index+1
	}
	if v.Bits != 0 {
		insert(ir.NewByteOffset(pointer, int64(v.Bits)))
	}
	if pointer.Type().AddrSpace != t.AddrSpace {
		insert(ir.NewCast(ir.AddrSpaceCast, pointer, t))
	}
	return pointer
}

// startOf returns a pointer to an object that is in scope in a function, or nil.
func (e *editor) startOf(object failure.Object, t *ir.Type, f *ir.Func) ir.Value {
	switch object.Storage {
	case failure.NoStorage:
		return ir.Zero(t)
	case failure.Variable, failure.Shared:
		if g := e.Launch.Module.Global(object.Symbol); g != nil {
			return g.Address()
		}
	case failure.Private:
		if i := slices.IndexFunc(f.Blocks[0].Instrs, func(in *ir.Instr) bool { return in.Op == ir.Alloca && in.Origin == object.Origin }); i >= 0 {
			return f.Blocks[0].Instrs[i]
		}
	case failure.Parameter:
		if i := slices.IndexFunc(f.Params, func(p *ir.Param) bool { return p.Origin == object.Origin }); i >= 0 {
			return f.Params[i]
		}
	case failure.Buffer:
		if f == e.Launch.Func() {
			return e.bufferParam(object.Symbol, t)
		}
	}
	return nil
}

// bufferParam returns a parameter of the kernel that points to a buffer, adding one if need be.
func (e *editor) bufferParam(buffer string, t *ir.Type) ir.Value {
	l, kernel := e.Launch, e.Launch.Func()
	for i, arg := range l.Args {
		if arg.Kind == launch.BufferArg && arg.Buffer == buffer && arg.Offset == 0 && kernel.Params[i].Type().Equal(t) {
			return kernel.Params[i]
		}
	}
	l.Args = append(l.Args, launch.Arg{Kind: launch.BufferArg, Buffer: buffer})
	return kernel.AddParam(t, buffer)
}
