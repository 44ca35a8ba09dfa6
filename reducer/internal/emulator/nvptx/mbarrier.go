package nvptx

import (
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/vm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ptx"
)

// An mbarrier lies in a word of shared memory whose layout PTX leaves open. Its
// operations are atomics on that word, so they order threads as other atomics do.
type mbarrier struct {
	parity                   uint64
	expected, pending, bytes int64
}

const countBits = 21

func unpackBarrier(word uint64) mbarrier {
	field := func(i int) int64 { return arith.SignExtend(word>>(countBits*i)&arith.LowBits(countBits), countBits) }
	return mbarrier{word >> 63, field(0), field(1), field(2)}
}

func (b mbarrier) pack() uint64 {
	field := func(i int, n int64) uint64 { return uint64(n) & arith.LowBits(countBits) << (countBits * i) }
	return b.parity<<63 | field(0, b.expected) | field(1, b.pending) | field(2, b.bytes)
}

func (b mbarrier) arrive(n int64) mbarrier {
	b.pending -= n
	return b.settled()
}

func (b mbarrier) expect(bytes int64) mbarrier {
	b.bytes += bytes
	return b.settled()
}

func (b mbarrier) settled() mbarrier {
	if b.pending == 0 && b.bytes == 0 {
		b.parity, b.pending = b.parity^1, b.expected
	}
	return b
}

var barrierWord = ir.Int(64)

func (p *assembler) updateBarrier(word []vm.Reg, releases vm.Scope, update func(b mbarrier, x, y uint64) mbarrier, x, y vm.Reg) (old vm.Reg) {
	fn := func(old, x, y uint64) uint64 { return update(unpackBarrier(old), x, y).pack() }
	p.Synchronising(vm.Ordering{Releases: releases, Acquires: vm.DeviceScope, Atomic: vm.DeviceScope}, func() { old = p.Atomic("mbarrier", word, barrierWord, fn, []vm.Reg{x}, []vm.Reg{y})[0] })
	return old
}

func (p *assembler) mbarrierStatement() {
	p.take("b64")
	p.take("cta", "cluster")
	releases := vm.BlockScope
	if p.take("release", "acquire", "relaxed") == "relaxed" {
		releases = vm.NoScope
	}
	action, window := p.take("init", "inval", "arrive", "arrive_drop", "test_wait", "try_wait", "pending_count"), p.takeWindow()
	switch action {
	case "init":
		word, count := p.address(0, window), p.source(1, u32)
		state := p.Apply(vm.ScalarOp(64, func(n, _, _ uint64) uint64 { return mbarrier{expected: int64(n), pending: int64(n)}.pack() }), count)
		p.guarded(func() { p.Store(word, barrierWord, 8, []vm.Reg{state}) })
	case "inval":
	case "pending_count":
		p.result(p.BitField(p.source(1, unsigned(64)), countBits, countBits))
	case "test_wait", "try_wait":
		p.result(p.phaseIsOver(window))
	case "arrive", "arrive_drop":
		p.arrive(p.address(1, window), releases, action == "arrive_drop")
	default:
		sign := map[string]int64{"expect_tx": 1, "complete_tx": -1}[p.take("expect_tx", "complete_tx")]
		word, bytes := p.address(0, window), p.source(1, u32)
		p.guarded(func() {
			p.updateBarrier(word, vm.NoScope, func(b mbarrier, n, _ uint64) mbarrier { return b.expect(sign * int64(n)) }, bytes, 0)
		})
	}
}

func (p *assembler) arrive(word []vm.Reg, releases vm.Scope, drops bool) {
	p.take("noComplete")
	count, bytes := p.Constant(1), p.Constant(0)
	if p.take("expect_tx") != "" {
		bytes = p.source(2, u32)
	} else if len(p.Operands) > 2 {
		count = p.source(2, u32)
	}
	var old vm.Reg
	p.guarded(func() {
		old = p.updateBarrier(word, releases, func(b mbarrier, count, bytes uint64) mbarrier {
			b.expected -= int64(count * arith.Bit(drops))
			b.bytes += int64(bytes)
			return b.arrive(int64(count))
		}, count, bytes)
	})
	p.result(old)
}

// phaseIsOver tests the phase of a parity, or of a state that arrive gave.
func (p *assembler) phaseIsOver(window uint64) vm.Reg {
	word, parity := p.address(1, window), p.BitField(p.source(2, unsigned(64)), 63, 1)
	if p.take("parity") != "" {
		parity = p.source(2, pred)
	}
	var state vm.Reg
	p.guarded(func() {
		p.LandSignalled(word)
		p.Synchronising(vm.Ordering{Acquires: vm.DeviceScope, Atomic: vm.DeviceScope}, func() { state = p.Load(word, barrierWord, 8)[0] })
	})
	return p.Compare("ne", 1, p.BitField(state, 63, 1), parity)
}

// isWaitLoop recognises the one loop that inline PTX commonly has: test an mbarrier until its phase is over.
//
//	L: mbarrier.try_wait p, ...; @!p bra L;
//	L: mbarrier.try_wait p, ...; @p bra DONE; bra L; DONE:
func isWaitLoop(body ptx.Block) (test *ptx.Instruction, rest ptx.Block) {
	instruction := func(i int, opcode string) *ptx.Instruction {
		if i < len(body) {
			if in, ok := body[i].(*ptx.Instruction); ok && in.Opcode == opcode && len(in.Operands) > 0 {
				return in
			}
		}
		return nil
	}
	leadsTo := func(branch *ptx.Instruction, i int) bool {
		label, ok := body[min(i, len(body)-1)].(*ptx.Label)
		return ok && branch != nil && branch.Operands[0].Name == label.Name
	}
	test, first, second := instruction(1, "mbarrier"), instruction(2, "bra"), instruction(3, "bra")
	switch {
	case test == nil || test.Guard != nil || first == nil || first.Guard == nil || first.Guard.Name != test.Operands[0].Name:
	case first.Guard.Not && leadsTo(first, 0):
		return test, body[3:]
	case !first.Guard.Not && leadsTo(second, 0) && second.Guard == nil && leadsTo(first, 4):
		return test, body[5:]
	}
	return nil, nil
}
