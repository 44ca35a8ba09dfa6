package vm

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// The optimiser turns "tid == 0 ? total : 0" into a load by every thread and a
// select. LLVM allows such a load to race, as long as its value is thrown away.
// So a race with a load that may be speculative counts only for a thread that
// goes on to use the value.

// A speculation is such a load.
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
func (b *Builder) speculationOf(load *ir.Instr) *speculation {
	if b.machine.triton {
		return b.maskedSpeculationOf(load)
	}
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
	return b.speculate(s, uses)
}

// maskedSpeculationOf is for Triton, where several threads load an element and one stores it.
func (b *Builder) maskedSpeculationOf(load *ir.Instr) *speculation {
	const farthest = 64
	s, uses := &speculation{}, map[*ir.Instr][]use{}
	values := []*ir.Instr{load}
	for i := 0; i < len(values); i++ {
		for _, user := range values[i].Users() {
			switch {
			case user.IsDebug(), slices.Contains(values, user):
			case len(values) > farthest, user.Op == ir.Phi && b.loops[user.Block] != nil:
				return nil
			case user.IsPure():
				values = append(values, user)
			case user.Op == ir.Store, isMaskedStore(user):
				uses[user] = []use{{of: s}}
			default:
				return nil
			}
		}
	}
	return b.speculate(s, uses)
}

var guardedStore = regexp.MustCompile(`^@\$\d+ st\.[^;]*;\s*$`)

// isMaskedStore reports whether a call uses its arguments only in the lanes that store.
func isMaskedStore(in *ir.Instr) bool {
	if in.Op != ir.Call {
		return false
	}
	if asm, ok := in.Operand(0).(*ir.Const); ok && asm.Kind == ir.AsmConst {
		text, _ := asm.Assembly()
		return guardedStore.MatchString(text)
	}
	return strings.HasPrefix(in.Callee(), "llvm.amdgcn.raw.ptr.buffer.store")
}

func (b *Builder) speculate(s *speculation, uses map[*ir.Instr][]use) *speculation {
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

// noteUses emits the notes that the current instruction uses speculative values.
func (b *Builder) noteUses() {
	for _, u := range b.uses[b.Instr] {
		var condition Reg
		if u.condition != nil {
			condition = b.Value(u.condition)[0]
		}
		b.emit(Op{exec: func(w *warp, _ *Op) {
			if u.of.usedAt == nil {
				u.of.usedAt = make([]moment, w.core.machine.launch.Block.Count())
			}
			for _, lane := range w.lanes {
				if w.reg(condition)[lane] == u.when {
					u.of.usedAt[w.first+int(lane)] = w.core.blockStart
				}
			}
		}})
	}
}

// wasUsed reports whether the thread that made a read may have used its value.
func (s *speculation) wasUsed(read mark) bool {
	return s.usedAt != nil && s.usedAt[read.thread()] >= startOfBlock(read.at.block())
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
		if c.sites[race.read.site()].op.access.speculation.wasUsed(race.read.mark) {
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
