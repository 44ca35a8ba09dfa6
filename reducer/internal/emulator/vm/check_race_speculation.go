package vm

import (
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// The optimiser turns "tid == 0 ? total : 0" into a load by every thread and a
// select. LLVM allows such a load to race, as long as its value is thrown away.
// So a race with a load that may be speculative counts only for a thread that
// goes on to use the value.

// A discardable is a load whose value some threads may throw away.
type discardable interface {
	// wasUsed reports whether the value of a read that races with a write may have come to matter.
	wasUsed(read, write mark) bool
}

// A speculation is a load that the optimiser may have moved.
type speculation struct {
	usedAt []moment // by thread: the start of the last block in which it used the value
}

// A use is where a speculative value comes to matter: if condition is nil
// always, or else in the lanes in which that has the given value.
type use struct {
	of        *speculation
	condition ir.Value
	when      uint64
}

// speculationOf returns nil unless the load may be speculative. Only a variable
// at a constant address is safe to load early, and doing so drops its type tag.
func (b *Builder) speculationOf(load *ir.Instr) discardable {
	if _, isConst := load.Pointer().(*ir.Const); !isConst || load.Attachments.Get("tbaa") != nil || b.machine.isUnoptimised(b.fn.ir) {
		return nil
	}
	s, uses := &speculation{}, map[*ir.Instr][]use{}
	seen := map[*ir.Instr]bool{}
	for queue := []*ir.Instr{load}; len(queue) > 0; queue = queue[1:] {
		value := queue[0]
		for _, user := range value.Users() {
			condition, when := guardOf(user, value)
			switch {
			case user.IsDebug(), seen[user]:
			case user.Op == ir.Phi:
				for i := 0; i < user.NumOperands(); i += 2 {
					if edge := user.Operand(i + 1).(*ir.Block).Terminator(); user.Operand(i) == ir.Value(value) {
						uses[edge] = append(uses[edge], use{of: s})
					}
				}
			case condition != nil, user.Block != load.Block:
				uses[user] = append(uses[user], use{s, condition, when})
			case user.IsPure():
				seen[user], queue = true, append(queue, user)
			default:
				return nil
			}
		}
	}
	if len(uses) == 0 {
		return nil
	}
	if b.uses == nil {
		b.uses = map[*ir.Instr][]use{}
	}
	for user, list := range uses {
		b.uses[user] = append(b.uses[user], list...)
	}
	return s
}

// guardOf returns the condition under which user's result depends on value, if there is one.
func guardOf(user, value *ir.Instr) (condition ir.Value, when uint64) {
	switch {
	case user.Op == ir.Select && user.Operand(0) != ir.Value(value) && user.Operand(0).Type().Equal(ir.I1):
		if user.Operand(1) != user.Operand(2) {
			return user.Operand(0), arith.Bit(user.Operand(1) == ir.Value(value))
		}
	case (user.Op == ir.And || user.Op == ir.Or) && user.Type().Equal(ir.I1):
		return user.Operand(int(arith.Bit(user.Operand(0) == ir.Value(value)))), arith.Bit(user.Op == ir.And)
	}
	return nil, 0
}

// noteUse emits the note that the current instruction uses a speculative value.
func (b *Builder) noteUse(u use) {
	var condition Reg
	if u.condition != nil {
		condition = b.Value(u.condition)[0]
	}
	b.emit(Op{exec: func(w *warp, _ *Op) {
		if u.of.usedAt == nil {
			u.of.usedAt = make([]moment, w.core.machine.launch.Block.Count())
		}
		holds := w.reg(condition)
		for _, lane := range w.lanes {
			if holds[lane] == u.when {
				u.of.usedAt[w.first+int(lane)] = w.core.blockStart
			}
		}
	}})
}

func (s *speculation) wasUsed(read, _ mark) bool { return s.usedBy(read.thread(), read.thread(), read) }

// usedBy reports whether one of a range of threads has used the value, in the block that made a read.
func (s *speculation) usedBy(first, last int, read mark) bool {
	return s.usedAt != nil && slices.Max(s.usedAt[first:min(last+1, len(s.usedAt))]) >= startOfBlock(read.at.block())
}

// A postponedRace waits for the block's end, which shows whether its read was used.
type postponedRace struct {
	pair        racePair
	write, read party
	position    int // among the findings
	late        bool
}

type postponedKey struct {
	racePair
	reader int
}

func (c *core) postpone(race postponedRace) {
	if key := (postponedKey{race.pair, race.read.thread()}); !c.isPostponed[key] {
		if c.isPostponed == nil {
			c.isPostponed = map[postponedKey]bool{}
		}
		c.isPostponed[key], c.postponed = true, append(c.postponed, race)
	}
}

func (c *core) settlePostponed() {
	inserted := 0
	for _, race := range c.postponed {
		n := len(c.findings)
		if c.sites[race.read.site()].op.access.discardable.wasUsed(race.read.mark, race.write.mark) {
			c.recordRace(race.pair, race.write, race.read)
		}
		if len(c.findings) > n {
			found := c.findings[n]
			found.late, c.findings = race.late, slices.Insert(c.findings[:n], race.position+inserted, found)
			inserted++
		}
	}
	c.postponed = c.postponed[:0]
	clear(c.isPostponed)
}
