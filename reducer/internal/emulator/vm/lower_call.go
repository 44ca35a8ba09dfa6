package vm

import (
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// Arg returns the words of an argument of the current call. Nothing has checked
// that the call fits its callee, so this and its kin give up if it does not.
func (b *Builder) Arg(i int) []Reg {
	if i >= b.Instr.NumArgs() || len(b.Value(b.Instr.Arg(i))) == 0 {
		GiveUp("this call of %s lacks an argument", b.Instr.Callee())
	}
	return b.Value(b.Instr.Arg(i))
}

// PointerArg returns an address and its provenance.
func (b *Builder) PointerArg(i int) []Reg {
	regs := b.Arg(i)
	if b.Instr.Arg(i).Type().Kind != ir.PointerType {
		GiveUp("argument %d of %s should be a pointer", i+1, b.Instr.Callee())
	}
	return regs
}

// ArgType returns the type of an argument.
func (b *Builder) ArgType(i int) *ir.Type {
	b.Arg(i)
	return b.Instr.Arg(i).Type()
}

// ConstArg returns an argument that selects a variant of an intrinsic.
func (b *Builder) ConstArg(i int) uint64 {
	b.Arg(i)
	n, ok := ir.ConstIndex(b.Instr.Arg(i))
	if !ok {
		GiveUp("argument %d of %s should be a constant", i+1, b.Instr.Callee())
	}
	return n
}

// OnArgs applies o to the elements of the call's first three arguments, up to one that is a pointer.
func (b *Builder) OnArgs(o Op) []Reg {
	args := [][]Reg{b.Arg(0)}
	for i := 1; i < min(b.Instr.NumArgs(), 3) && b.ArgType(i).Kind != ir.PointerType; i++ {
		args = append(args, b.Arg(i))
	}
	return b.Elementwise(o, args...)
}

// AtomicCall compiles an intrinsic that is an atomicrmw of its first two arguments.
func (b *Builder) AtomicCall(operation string) []Reg {
	b.Arg(1)
	return b.AtomicUpdate(operation, b.PointerArg(0), b.Instr.Arg(1))
}

func (b *Builder) call() []Reg {
	in := b.Instr
	name := in.Callee()
	callee := b.machine.functions[name]
	if k, ok := in.Operand(0).(*ir.Const); ok && k.Kind == ir.AsmConst {
		b.noteClock(k.String())
		return b.inlineAsm(k.Assembly())
	}
	if callee != nil && (len(callee.ir.Blocks) == 0 || gpu.EffectsOf(in).Modelled) {
		b.noteClock(name)
		result := b.builtin(name)
		if len(result) != b.Words(in.Type()) {
			GiveUp("%s does not return %s", name, in.Type())
		}
		return b.withValidProvenance(result)
	}
	site := &callSite{callee: callee, variadic: b.packVariadic(), results: b.newRegs(b.Words(in.Type()))}
	for i := range in.NumArgs() {
		site.args = append(site.args, b.Value(in.Arg(i)))
	}
	b.observe(Entering, nil)
	if callee != nil {
		b.emit(Op{exec: execCall, call: site})
	} else {
		b.emit(Op{exec: execIndirectCall, a: b.operand(0)[0], call: site})
	}
	return site.results
}

// withValidProvenance guards against a declaration that lies about its result:
// a number must not pass for the id of an object.
func (b *Builder) withValidProvenance(result []Reg) []Reg {
	for _, p := range b.machine.shapeOf(b.Instr.Type()).parts {
		if p.pointer && b.Instr.NumArgs() > 0 {
			claimed := result[p.word+1]
			result = slices.Clone(result)
			result[p.word+1] = b.PerThread(func(t Thread) uint64 {
				id := t.warp.reg(claimed)[t.Lane]
				return id * arith.Bit(id < uint64(len(t.warp.core.objects)))
			})[0]
		}
	}
	return result
}
