package nvptx

import (
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/vm"
)

// copyStatement compiles cp.async in all its forms.
func (p *assembler) copyStatement() {
	p.unread.DropCacheHints()
	if p.take("async") == "" {
		p.refuse()
	}
	if p.take("bulk") != "" {
		p.bulkStatement()
		return
	}
	switch p.take("commit_group", "wait_group", "wait_all", "mbarrier") {
	case "commit_group":
		p.guarded(p.CommitCopies)
	case "wait_group":
		p.guarded(func() { p.AwaitCopies(p.immediate(0)) })
	case "wait_all":
		p.guarded(func() {
			p.CommitCopies()
			p.AwaitCopies(0)
		})
	case "mbarrier":
		p.arriveAfterCopies()
	default:
		p.smallCopy()
	}
}

func (p *assembler) smallCopy() {
	hasPolicy := slices.Contains(p.Instruction.Modifiers, "L2::cache_hint")
	to, from, size := p.address(0, p.takeWindow()), p.address(1, p.takeWindow()), p.immediate(2)
	if size != 4 && size != 8 && size != 16 {
		p.refuse()
	}
	valid := p.Constant(size)
	if len(p.Operands)-int(arith.Bit(hasPolicy)) > 3 {
		valid = p.source(3, u32)
		if v := p.lookUp(p.operand(3)); v != nil && v.IsPredicate { // which says to ignore the source
			valid = p.Pick(p.source(3, pred), p.Constant(0), p.Constant(size))
		}
	}
	source := p.Pick(p.Compare("eq", 32, valid, p.Constant(0)), p.Constant(0), from[0]) // may be undefined if nothing is read
	p.guarded(func() {
		p.CopyLater([]vm.Reg{to[0], source, valid}, func(t vm.Thread) []vm.Piece {
			return []vm.Piece{{To: t.Pointer(to), From: t.Pointer(from), Size: size, Valid: min(t.Value(valid), size), Align: size}}
		})
	})
}

func (p *assembler) arriveAfterCopies() {
	p.take("arrive")
	p.take("b64")
	word, isExpected := p.address(0, p.takeWindow()), p.take("noinc") != ""
	p.guarded(func() {
		if !isExpected {
			p.updateBarrier(word, vm.NoScope, func(b mbarrier, _, _ uint64) mbarrier { return b.arrive(-1) }, 0, 0)
		}
		p.SignalCopies(word, nil, func(old, _ uint64) uint64 { return unpackBarrier(old).arrive(1).pack() })
	})
}

// bulkStatement has nothing to wait for in a bulk group, as a copy to global memory lands at once.
func (p *assembler) bulkStatement() {
	if p.take("commit_group", "wait_group", "prefetch") != "" {
		p.unread = nil
		return
	}
	signals := p.take("mbarrier::complete_tx::bytes", "bulk_group") != "bulk_group"
	toWindow, fromWindow := p.takeWindow(), p.takeWindow()
	var operands []vm.Reg
	var pieces func(vm.Thread) []vm.Piece
	barrier := 2
	if p.take("tensor") != "" {
		operands, pieces = p.tensorCopy(toWindow != 0)
	} else {
		to, from, size := p.address(0, toWindow), p.address(1, fromWindow), p.source(2, u32)
		operands, barrier = []vm.Reg{to[0], from[0], size}, 3
		pieces = func(t vm.Thread) []vm.Piece {
			n := min(t.Value(size), vm.MaxSharedBytes+1)
			return []vm.Piece{{To: t.Pointer(to), From: t.Pointer(from), Size: n, Valid: n, Align: vm.WidestAccess}}
		}
	}
	issue := func() { p.CopyLater(operands, pieces) }
	if !signals {
		p.guarded(issue)
		return
	}
	word := p.address(barrier, vm.SharedWindow)
	p.guarded(func() {
		p.SignalCopies(word, issue, func(old, bytes uint64) uint64 { return unpackBarrier(old).expect(-int64(bytes)).pack() })
	})
}
