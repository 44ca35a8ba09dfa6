package nvptx

import (
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/builtin"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/vm"
)

var acrossLanes = vm.Table{
	"activemask":     (*vm.Builder).ActiveLanes,
	"bar.warp.sync":  builtin.Effect(func(b *vm.Builder) { syncWarp(b, b.Arg(0)[0]) }),
	"match.any.sync": func(b *vm.Builder) []vm.Reg { return match(b, "any", b.Arg(0)[0], b.Arg(1)[0]) },
	"match.all.sync": func(b *vm.Builder) []vm.Reg { return match(b, "all", b.Arg(0)[0], b.Arg(1)[0]) },
}.With("shfl.", vm.Each("up down bfly idx sync.up sync.down sync.bfly sync.idx", shuffleCall)).
	With("vote.", vm.Each("ballot all any uni ballot.sync all.sync any.sync uni.sync", voteCall)).
	With("redux.sync.", vm.Each("add and or xor min max umin umax", reduxCall))

// membersOf returns the lanes that take part in a call, and the index of its next
// argument. A form without "sync" names none, and involves those that are active.
func membersOf(b *vm.Builder, synchronised bool) (members vm.Reg, next int) {
	if synchronised {
		return b.Arg(0)[0], 1
	}
	return 0, 0
}

func shuffleCall(name string) vm.Lowering {
	mode, synchronised := strings.CutPrefix(name, "sync.")
	return func(b *vm.Builder) []vm.Reg {
		members, next := membersOf(b, synchronised)
		result := shuffle(b, mode, members, [3]vm.Reg{b.Arg(next)[0], b.Arg(next + 1)[0], b.Arg(next + 2)[0]})
		if strings.HasSuffix(b.Instr.Callee(), "p") { // these forms also say whether the source lane was in range
			return result
		}
		return result[:1]
	}
}

func voteCall(name string) vm.Lowering {
	mode, synchronised := strings.CutSuffix(name, ".sync")
	return func(b *vm.Builder) []vm.Reg {
		members, next := membersOf(b, synchronised)
		return []vm.Reg{builtin.Vote(b, mode, members, b.Arg(next)[0], b.BitsOf(b.Instr))}
	}
}

func reduxCall(operation string) vm.Lowering {
	combine := arith.Atomic(operation, arith.Number{Bits: 32})
	return func(b *vm.Builder) []vm.Reg { // its members come last
		return []vm.Reg{builtin.ReduceLanes(b, "redux.sync."+operation, b.Arg(1)[0], b.Arg(0)[0], 32, combine)}
	}
}

// shuffleSource follows the description of shfl.sync in the PTX manual.
func shuffleSource(mode string, lane, b, c int) (source int, valid bool) {
	b &= 31
	segment := c >> 8 & 31
	bound := lane&segment | c&31&^segment
	switch mode {
	case "up":
		source = lane - b
		return source, source >= bound
	case "down":
		source = lane + b
	case "bfly":
		source = lane ^ b
	default:
		source = lane&segment | b&^segment
	}
	return source, source <= bound
}

// shuffle returns the value that each lane fetches, and whether its source was in range.
func shuffle(b *vm.Builder, mode string, members vm.Reg, args [3]vm.Reg) []vm.Reg {
	value := b.Exchange(vm.Exchange{
		Name: "shfl." + mode, Members: members, Args: args,
		Compute: func(in *vm.ExchangeInput, lane uint8) (uint64, vm.LaneMask) {
			if source, valid := shuffleSource(mode, int(lane), int(in.Args[1][lane]), int(in.Args[2][lane])); valid {
				lane = uint8(source)
			}
			return in.Args[0][lane] * arith.Bit(in.Present.Has(lane)), 1 << lane
		},
	}, 32)
	return []vm.Reg{value, b.Apply(vm.ScalarOp(1, func(lane, b, c uint64) uint64 {
		_, valid := shuffleSource(mode, int(lane), int(b), int(c))
		return arith.Bit(valid)
	}), b.LaneID()[0], args[1], args[2])}
}

// match gives each lane the lanes that hold its value. In mode "all" it gives
// them only if that is every one, and says so.
func match(b *vm.Builder, mode string, members, value vm.Reg) []vm.Reg {
	alike := b.Exchange(vm.Exchange{
		Name: "match." + mode, Members: members, Args: [3]vm.Reg{value},
		Compute: func(in *vm.ExchangeInput, lane uint8) (uint64, vm.LaneMask) {
			var same vm.LaneMask
			asked := in.Present & in.Members[lane]
			for m := asked; m != 0; m &= m - 1 {
				same |= vm.LaneMask(arith.Bit(in.Args[0][m.First()] == in.Args[0][lane])) << m.First()
			}
			return uint64(same) * arith.Bit(mode == "any" || same == asked), asked
		},
	}, 32)
	if mode == "any" {
		return []vm.Reg{alike}
	}
	return []vm.Reg{alike, b.Compare("ne", 32, alike, b.Constant(0))}
}

func syncWarp(b *vm.Builder, members vm.Reg) {
	b.Exchange(vm.Exchange{Name: "bar.warp.sync", Orders: true, Members: members, Compute: func(*vm.ExchangeInput, uint8) (uint64, vm.LaneMask) { return 0, 0 }}, 1)
}
