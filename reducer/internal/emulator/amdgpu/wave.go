package amdgpu

import (
	"math/bits"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/builtin"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/vm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

var acrossLanes = vm.Table{
	"ballot":      func(b *vm.Builder) []vm.Reg { return ballot(b, b.Arg(0)) },
	"icmp fcmp":   func(b *vm.Builder) []vm.Reg { return ballot(b, numberedComparison(b)) },
	"mbcnt.lo":    countLanesBelow(0),
	"mbcnt.hi":    countLanesBelow(32),
	"update.dpp":  func(b *vm.Builder) []vm.Reg { return dataParallel(b, b.Arg(0), 1) },
	"mov.dpp":     func(b *vm.Builder) []vm.Reg { return dataParallel(b, b.Value(ir.Undef(b.Instr.Type())), 0) },
	"permlane16":  func(b *vm.Builder) []vm.Reg { return permuteRows(b, 0) },
	"permlanex16": func(b *vm.Builder) []vm.Reg { return permuteRows(b, 16) },
	"ds.swizzle":  func(b *vm.Builder) []vm.Reg { return fromLane(b, b.Arg(0), swizzle(int(b.ConstArg(1)))) },
	"ds.permute":  push,
	"ds.bpermute": func(b *vm.Builder) []vm.Reg {
		last := uint64(b.WarpSize() - 1)
		return acrossWave(b, b.Arg(1), b.Arg(0)[0], func(in *vm.ExchangeInput, lane uint8) (uint64, vm.LaneMask) {
			return activeValue(in, int(in.Args[1][lane]>>2&last))
		})
	},
	"mov.dpp8": func(b *vm.Builder) []vm.Reg {
		selectors := int(b.ConstArg(1))
		return fromLane(b, b.Arg(0), func(lane int) int { return lane&^7 | selectors>>(3*(lane&7))&7 })
	},
	"permlane64": func(b *vm.Builder) []vm.Reg {
		across := b.WarpSize() / 2 & 32
		return fromLane(b, b.Arg(0), func(lane int) int { return lane ^ across })
	},
	"readfirstlane": func(b *vm.Builder) []vm.Reg {
		return acrossWave(b, b.Arg(0), 0, func(in *vm.ExchangeInput, _ uint8) (uint64, vm.LaneMask) {
			return activeValue(in, int(in.Present.First()))
		})
	},
	"readlane": func(b *vm.Builder) []vm.Reg {
		last := uint8(b.WarpSize() - 1)
		return acrossWave(b, b.Arg(0), b.Arg(1)[0], func(in *vm.ExchangeInput, lane uint8) (uint64, vm.LaneMask) {
			source := uint8(in.Args[1][lane]) & last
			return in.Args[0][source] * arith.Bit(in.Present.Has(source)), 1 << source
		})
	},
	"writelane": func(b *vm.Builder) []vm.Reg {
		return b.Choose(b.CompareIntegers("eq", 32, b.LaneID(), b.Arg(1)[:1]), b.Arg(0), b.Arg(2))
	},
	"inverse.ballot": func(b *vm.Builder) []vm.Reg {
		return b.Elementwise(vm.ScalarOp(1, func(mask, lane, _ uint64) uint64 { return mask >> lane }), b.Arg(0), b.LaneID())
	},
}.With("wave.reduce.", vm.Each("add and or xor min max umin umax", reduceWave))

func ballot(b *vm.Builder, predicate []vm.Reg) []vm.Reg {
	return []vm.Reg{builtin.Vote(b, "ballot", 0, predicate[0], b.BitsOf(b.Instr))}
}

// countLanesBelow lowers mbcnt, whose mask is that of the lanes from first on.
func countLanesBelow(first uint8) vm.Lowering {
	count := vm.ScalarOp(32, func(mask, base, lane uint64) uint64 { return base + uint64(bits.OnesCount64(mask<<first&(1<<lane-1))) })
	return func(b *vm.Builder) []vm.Reg { return b.Elementwise(count, b.Arg(0), b.Arg(1), b.LaneID()) }
}

func reduceWave(operation string) vm.Lowering {
	return func(b *vm.Builder) []vm.Reg {
		b.Require(b.Instr.Type().Kind == ir.IntType)
		t := arith.Number{Bits: b.BitsOf(b.Instr)}
		return []vm.Reg{builtin.ReduceLanes(b, operation, 0, b.Arg(0)[0], t.Bits, arith.Atomic(operation, t))}
	}
}

// acrossWave emits an exchange among the active lanes for each word of a value.
func acrossWave(b *vm.Builder, value []vm.Reg, selector vm.Reg, compute func(*vm.ExchangeInput, uint8) (uint64, vm.LaneMask)) []vm.Reg {
	width := b.BitsOf(b.Instr)
	if b.Instr.Type().Scalar().Kind == ir.PointerType {
		width = 64
	}
	result := make([]vm.Reg, len(value))
	for i, r := range value {
		result[i] = b.Exchange(vm.Exchange{Args: [3]vm.Reg{r, selector}, Compute: compute}, width)
	}
	return result
}

// noLane is the source of a lane that has none.
const noLane = -1

// fromLane gives each lane the value of its source, or 0 if that is not active.
func fromLane(b *vm.Builder, value []vm.Reg, sourceOf func(lane int) int) []vm.Reg {
	return acrossWave(b, value, 0, func(in *vm.ExchangeInput, lane uint8) (uint64, vm.LaneMask) {
		return activeValue(in, sourceOf(int(lane)))
	})
}

func activeValue(in *vm.ExchangeInput, source int) (uint64, vm.LaneMask) {
	if source == noLane || !in.Present.Has(uint8(source)) {
		return 0, 0
	}
	return in.Args[0][source], 1 << source
}

// push is ds.permute, in which each lane names a receiver and the last sender wins.
func push(b *vm.Builder) []vm.Reg {
	return acrossWave(b, b.Arg(1), b.Arg(0)[0], func(in *vm.ExchangeInput, lane uint8) (uint64, vm.LaneMask) {
		sender := noLane
		for m := in.Present; m != 0; m &= m - 1 {
			if int(in.Args[1][m.First()]>>2)%b.WarpSize() == int(lane) {
				sender = int(m.First())
			}
		}
		return activeValue(in, sender)
	})
}

// dataParallel compiles a DPP move, whose arguments from first on are the
// value, the pattern, the masks of rows and banks that are written, and whether
// a lane without a source gets 0. The other lanes keep old.
func dataParallel(b *vm.Builder, old []vm.Reg, first int) []vm.Reg {
	sourceOf := dppPattern(int(b.ConstArg(first + 1)))
	rows, banks, zeroes := b.ConstArg(first+2), b.ConstArg(first+3), b.ConstArg(first+4) != 0
	written := b.PerThread(func(t vm.Thread) uint64 {
		source := sourceOf(int(t.Lane))
		return rows >> (t.Lane / 16) & (banks >> (t.Lane / 4 % 4)) & arith.Bit(zeroes || source != noLane && t.Active().Has(uint8(source)))
	})
	return b.Choose(written, fromLane(b, b.Arg(first), sourceOf), old)
}

// dppPattern decodes dpp_ctrl. A row is 16 lanes.
func dppPattern(control int) func(lane int) int {
	n := control & 15
	inRow := func(to func(i int) int) func(int) int {
		return func(lane int) int {
			if i := to(lane & 15); i >= 0 && i < 16 {
				return lane&^15 | i
			}
			return noLane
		}
	}
	switch kind := control &^ 15; {
	case control < 0x100: // quad_perm
		return func(lane int) int { return lane&^3 | control>>(2*(lane&3))&3 }
	case kind == 0x100: // row_shl
		return inRow(func(i int) int { return i + n })
	case kind == 0x110: // row_shr
		return inRow(func(i int) int { return i - n })
	case kind == 0x120: // row_ror
		return inRow(func(i int) int { return (i - n) & 15 })
	case control == 0x130: // wave_shl
		return func(lane int) int { return lane + 1 }
	case control == 0x134: // wave_rol
		return func(lane int) int { return (lane + 1) & 63 }
	case control == 0x138: // wave_shr
		return func(lane int) int { return lane - 1 }
	case control == 0x13c: // wave_ror
		return func(lane int) int { return (lane - 1) & 63 }
	case control == 0x140: // row_mirror
		return func(lane int) int { return lane ^ 15 }
	case control == 0x141: // row_half_mirror
		return func(lane int) int { return lane ^ 7 }
	case control == 0x142: // row_bcast:15
		return func(lane int) int { return lane&^15 - 1 }
	case control == 0x143: // row_bcast:31
		return func(lane int) int { return lane&^31 - 1 }
	case kind == 0x150: // row_share
		return inRow(func(int) int { return n })
	case kind == 0x160: // row_xmask
		return inRow(func(i int) int { return i ^ n })
	}
	vm.Unsupported("the DPP control 0x%x", control)
	return nil
}

// swizzle decodes the offset of ds.swizzle: a permutation of four lanes, or
// three masks that are applied to the lane's number within 32.
func swizzle(offset int) func(lane int) int {
	switch offset >> 14 {
	case 0, 1:
		return func(lane int) int { return lane&32 | ((lane&offset|offset>>5)^offset>>10)&31 }
	case 2:
		return dppPattern(offset & 0xff)
	}
	vm.Unsupported("the ds.swizzle pattern 0x%x", offset)
	return nil
}

// permuteRows compiles permlane16(old, value, low, high, fetchInactive, zeroes),
// whose selectors have a nibble for each lane of a row.
func permuteRows(b *vm.Builder, across uint8) []vm.Reg {
	source := b.Apply(vm.ScalarOp(8, func(low, high, lane uint64) uint64 {
		return lane&^15 ^ uint64(across) | (high<<32|low)>>(4*(lane&15))&15
	}), b.Arg(2)[0], b.Arg(3)[0], b.LaneID()[0])
	fetchesInactive, zeroes := b.ConstArg(4) != 0, b.ConstArg(5) != 0
	fetched := acrossWave(b, b.Arg(1), source, func(in *vm.ExchangeInput, lane uint8) (uint64, vm.LaneMask) {
		value, from := activeValue(in, int(in.Args[1][lane]))
		if fetchesInactive { // which hold nothing that we know
			return value, 1 << in.Args[1][lane]
		}
		return value, from
	})
	if fetchesInactive || zeroes {
		return fetched
	}
	isActive := b.Apply(vm.ScalarOp(1, func(active, source, _ uint64) uint64 { return active >> source }), b.ActiveLanes()[0], source)
	return b.Choose([]vm.Reg{isActive}, fetched, b.Arg(0))
}

// numberedComparison compares two arguments by the predicate that LLVM gives the third's number.
func numberedComparison(b *vm.Builder) []vm.Reg {
	const firstInteger = 32
	predicates := slices.Concat(vm.FloatPredicates, make([]string, firstInteger-len(vm.FloatPredicates)),
		[]string{"eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"})
	n := b.ConstArg(2)
	switch {
	case n >= uint64(len(predicates)) || predicates[n] == "":
		vm.Unsupported("the comparison %d", n)
	case n < firstInteger:
		return b.Elementwise(vm.CompareFloats(predicates[n], vm.FormatOf(b.ArgType(0))), b.Arg(0), b.Arg(1))
	}
	return b.CompareIntegers(predicates[n], b.BitsOf(b.Instr.Arg(0)), b.Arg(0), b.Arg(1))
}
