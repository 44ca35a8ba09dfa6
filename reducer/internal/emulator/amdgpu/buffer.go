package amdgpu

import (
	"cmp"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/vm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// A buffer resource is a pointer and a length. An access beyond the length reads
// zeros or is dropped, which is how Triton masks lanes.
var buffers = vm.Table{
	"make.buffer.rsrc": func(b *vm.Builder) []vm.Reg {
		b.Require(b.ConstArg(1) == 0) // the stride
		return append(slices.Clone(b.PointerArg(0)), b.BitField(b.Arg(2)[0], 0, 32))
	},
	"raw.ptr.buffer.load": func(b *vm.Builder) []vm.Reg {
		return throughResource(b, 0, b.Instr.Type(), func(pointer []vm.Reg) []vm.Reg { return b.Load(pointer, b.Instr.Type(), 1) })
	},
	"raw.ptr.buffer.store": func(b *vm.Builder) []vm.Reg {
		return throughResource(b, 1, b.ArgType(0), func(pointer []vm.Reg) []vm.Reg {
			b.Store(pointer, b.ArgType(0), 1, b.Arg(0))
			return nil
		})
	},
	"raw.ptr.buffer.atomic.cmpswap": func(b *vm.Builder) []vm.Reg {
		return throughResource(b, 2, b.ArgType(0), func(pointer []vm.Reg) []vm.Reg {
			return b.Atomic("cas", pointer, b.ArgType(0), arith.SwapIfEqual, b.Arg(0), b.Arg(1))
		})
	},
}.With("raw.ptr.buffer.atomic.", vm.Each("swap add sub smin umin smax umax and or xor inc dec fadd fmin fmax", bufferAtomic))

func bufferAtomic(name string) vm.Lowering {
	operation := cmp.Or(map[string]string{"swap": "xchg", "smin": "min", "smax": "max", "inc": "uinc_wrap", "dec": "udec_wrap"}[name], name)
	return func(b *vm.Builder) []vm.Reg {
		return throughResource(b, 1, b.ArgType(0), func(pointer []vm.Reg) []vm.Reg { return b.AtomicUpdate(operation, pointer, b.Instr.Arg(0)) })
	}
}

// throughResource makes an access through argument i, which the two parts of the offset follow.
func throughResource(b *vm.Builder, i int, t *ir.Type, access func(pointer []vm.Reg) []vm.Reg) (result []vm.Reg) {
	resource, size := b.Arg(i), b.Layout().StoreSize(t)
	b.Require(b.ArgType(i).AddrSpace == gpu.BufferResourceSpace)
	offset := b.Bitwise(ir.Add, b.Arg(i + 1)[0], b.Arg(i + 2)[0])
	inside := b.Apply(vm.ScalarOp(1, func(offset, length, _ uint64) uint64 {
		if offset < length && offset+size > length {
			vm.Unsupported("an access across the end of a buffer resource")
		}
		return arith.Bit(offset < length)
	}), offset, resource[2])
	pointer := []vm.Reg{b.Bitwise(ir.Add, resource[0], offset), resource[1]}
	b.OnlyWhere(inside, func() { result = access(pointer) })
	if result == nil {
		return nil
	}
	return b.Choose([]vm.Reg{inside}, result, b.Value(ir.Zero(t)))
}
