package builtin

import (
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/vm"
)

var votes = map[string]func(voters, yes vm.LaneMask) uint64{
	"ballot": func(_, yes vm.LaneMask) uint64 { return uint64(yes) },
	"all":    func(voters, yes vm.LaneMask) uint64 { return arith.Bit(yes == voters) },
	"any":    func(_, yes vm.LaneMask) uint64 { return arith.Bit(yes != 0) },
	"uni":    func(voters, yes vm.LaneMask) uint64 { return arith.Bit(yes == 0 || yes == voters) },
}

// voteDoubts has each vote's Exchange.Doubt. One defined voter can settle all but a ballot.
var voteDoubts = map[string]func(yes, no, undefined vm.LaneMask) uint64{
	"ballot": func(_, _, undefined vm.LaneMask) uint64 { return uint64(undefined) },
	"all":    func(_, no, _ vm.LaneMask) uint64 { return arith.Bit(no == 0) },
	"any":    func(yes, _, _ vm.LaneMask) uint64 { return arith.Bit(yes == 0) },
	"uni":    func(yes, no, _ vm.LaneMask) uint64 { return arith.Bit(yes == 0 || no == 0) },
}

// Vote emits a vote in one of the modes ballot, all, any and uni.
func Vote(b *vm.Builder, mode string, members, predicate vm.Reg, bits uint8) vm.Reg {
	count := votes[mode]
	return b.Exchange(vm.Exchange{
		Name: "vote." + mode, Members: members, Args: [3]vm.Reg{predicate}, Doubt: voteDoubts[mode],
		Compute: func(in *vm.ExchangeInput, lane uint8) (uint64, vm.LaneMask) {
			voters, yes := in.Ballot(lane)
			return count(voters, yes), voters
		},
	}, bits)
}

// Fold combines the first arguments of some lanes, in their order.
func Fold(in *vm.ExchangeInput, lanes vm.LaneMask, bits uint8, combine arith.Func) (uint64, vm.LaneMask) {
	if lanes == 0 {
		return 0, 0
	}
	result := in.Args[0][lanes.First()]
	for m := lanes & (lanes - 1); m != 0; m &= m - 1 {
		result = combine(result, in.Args[0][m.First()], 0) & arith.LowBits(bits)
	}
	return result, lanes
}

// ReduceLanes gives every lane the combination of all their values.
func ReduceLanes(b *vm.Builder, name string, members, value vm.Reg, bits uint8, combine arith.Func) vm.Reg {
	return b.Exchange(vm.Exchange{
		Name: name, Members: members, Args: [3]vm.Reg{value},
		Compute: func(in *vm.ExchangeInput, lane uint8) (uint64, vm.LaneMask) {
			return Fold(in, in.Present&in.Members[lane], bits, combine)
		},
	}, bits)
}
