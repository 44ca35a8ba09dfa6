package vm

import (
	"fmt"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
)

// An Exchange is an operation across the lanes of a warp: a shuffle or a vote.
type Exchange struct {
	Name string // lanes at different instructions meet if their names agree
	// Members holds the lanes to wait for. With register 0 the op waits for
	// none, and involves the lanes that happen to be active.
	Members Reg
	Args    [3]Reg
	// Orders says that the lanes also see each other's earlier accesses.
	Orders bool
	// Compute returns a lane's result, and the lanes whose first argument it depends on.
	Compute func(in *ExchangeInput, lane uint8) (value uint64, from LaneMask)
	// Doubt, of a vote, returns the bits of the result that the undefined votes could change.
	Doubt func(yes, no, undefined LaneMask) uint64
}

// ExchangeInput is what the lanes that have met bring with them.
type ExchangeInput struct {
	Present LaneMask
	Members [maxLanes]LaneMask
	Args    [3][maxLanes]uint64
	shadows [maxLanes]shadow // of the first argument
}

// Ballot returns the lanes that vote with lane, and those among them that vote yes.
func (in *ExchangeInput) Ballot(lane uint8) (voters, yes LaneMask) {
	voters = in.Present & in.Members[lane]
	for m := voters; m != 0; m &= m - 1 {
		yes |= LaneMask(in.Args[0][m.First()]&1) << m.First()
	}
	return voters, yes
}

// Exchange emits an exchange whose result has the given width.
func (b *Builder) Exchange(x Exchange, bits uint8) Reg {
	return b.compute(Op{exec: execExchange, imm: arith.LowBits(bits), exchange: &x})
}

func (s strand) lastOp() *Op { return &s.frame.fn.code[s.pc-1] }

// awaited returns the live lanes that a strand at an exchange needs.
func (w *warp) awaited(s strand) LaneMask {
	var lanes LaneMask
	members := s.frame.reg(s.lastOp().exchange.Members)
	for m := s.mask; m != 0; m &= m - 1 {
		lanes |= LaneMask(members[m.First()])
	}
	return lanes & w.live
}

func execExchange(w *warp, o *Op) {
	if members := o.exchange.Members; members != 0 {
		for _, lane := range w.lanes {
			if mask := LaneMask(w.reg(members)[lane]); !mask.Has(lane) {
				w.fail(lane, o.in, &failure.Failure{Kind: failure.BadMask, Message: fmt.Sprintf("%#08x", uint32(mask))})
			}
		}
	}
	if w.failed != 0 {
		w.retireFailed()
	}
	if w.mask == 0 {
		return
	}
	if w.awaited(w.strand)&^w.mask != 0 {
		w.park(atExchange)
		return
	}
	w.exchange([]strand{w.strand})
}

// completeExchange runs when no strand can. It finds strands that wait only for
// one another, lets them exchange, and reports whether there were any.
func (w *warp) completeExchange() bool {
	for _, first := range w.strands {
		if first.wait != atExchange {
			continue
		}
		meets := func(s strand) bool {
			return s.wait == atExchange && s.lastOp().exchange.Name == first.lastOp().exchange.Name &&
				s.mask&(first.mask|w.awaited(first)) != 0
		}
		var group []strand
		var present, awaited LaneMask
		for _, s := range w.strands {
			if meets(s) {
				group, present, awaited = append(group, s), present|s.mask, awaited|w.awaited(s)
			}
		}
		if awaited&^present != 0 {
			continue
		}
		w.exchange(group)
		for i, s := range w.strands {
			if s.mask&present != 0 {
				w.strands[i].wait = runnable
			}
		}
		return true
	}
	return false
}

func (w *warp) exchange(group []strand) {
	in := &w.core.exchangeInput
	in.Present = 0
	for _, s := range group {
		x := s.lastOp().exchange
		in.Present |= s.mask
		for m := s.mask; m != 0; m &= m - 1 {
			lane := m.First()
			in.Members[lane] = LaneMask(s.frame.reg(x.Members)[lane])
			if x.Members == 0 {
				in.Members[lane] = allLanes
			}
			for i, r := range x.Args {
				in.Args[i][lane] = s.frame.reg(r)[lane]
			}
			in.shadows[lane] = s.frame.shadow(x.Args[0], lane)
		}
	}
	for _, s := range group {
		o := s.lastOp()
		for m := s.mask; m != 0; m &= m - 1 {
			lane := m.First()
			value, from := o.exchange.Compute(in, lane)
			s.frame.reg(o.d)[lane] = value & o.imm
			result := w.exchangedShadow(o, lane, from)
			s.frame.setShadow(o.d, lane, shadow{result.bits & o.imm, result.source})
			w.observePeers(lane, from&in.Present)
		}
	}
	for rest := in.Present; rest != 0; { // tiles of a warp may run one instruction with different members
		tile := in.Present & (in.Members[rest.First()] | 1<<rest.First())
		w.orderLanes(tile, group[0].lastOp().exchange.Orders || w.core.machine.target.Lockstep)
		rest &^= tile
	}
	w.exchanges++
	if len(group) > 1 {
		w.exchangedApartAt = w.core.era
	}
}

// exchangedShadow returns the undefined bits of a lane's result.
func (w *warp) exchangedShadow(o *Op, lane uint8, from LaneMask) shadow {
	in := &w.core.exchangeInput
	switch {
	case from&^in.Present&^in.Members[lane] != 0:
		return shadow{^uint64(0), w.core.sourceTag(source{load: o.in})}
	case o.exchange.Doubt != nil:
		return in.shadowOfVote(lane, o.exchange.Doubt)
	}
	return in.shadowOf(from)
}

func (in *ExchangeInput) shadowOfVote(lane uint8, doubt func(yes, no, undefined LaneMask) uint64) shadow {
	voters, yes := in.Ballot(lane)
	var undefined LaneMask
	var origin tag
	for m := voters; m != 0; m &= m - 1 {
		if s := in.shadows[m.First()]; s.bits&1 != 0 {
			undefined, origin = undefined|1<<m.First(), origin.or(s.source)
		}
	}
	if undefined == 0 {
		return shadow{}
	}
	return shadow{doubt(yes&^undefined, voters&^yes&^undefined, undefined), origin | computedTag}
}

// shadowOf returns the undefined bits of a result that comes from the given lanes.
func (in *ExchangeInput) shadowOf(from LaneMask) shadow {
	if from&^in.Present != 0 {
		return shadow{^uint64(0), literalSource}
	}
	for m := from; m != 0; m &= m - 1 {
		if s := in.shadows[m.First()]; s.bits != 0 && from&(from-1) != 0 {
			return shadow{^uint64(0), s.source | computedTag}
		} else if s.bits != 0 {
			return s
		}
	}
	return shadow{}
}
