package vm

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// A loop is a natural loop of a compiled function.
type loop struct {
	index   int
	header  *ir.Block
	body    map[*ir.Block]bool
	tree    *ir.Tree
	builder *Builder

	// What one trip hands to the next, worked out once a warp has made several.
	control *carried // that decides where the threads go and what they access
	effects *carried // that and what they store
}

// carried lists loop-carried values.
type carried struct {
	regs  []Reg
	slots []int // scalar ones, which take the place of phis in unoptimised code
}

// findLoops returns a function's loops by their headers.
func findLoops(tree *ir.Tree) map[*ir.Block]*loop {
	var loops map[*ir.Block]*loop
	for _, header := range tree.Order() {
		var body map[*ir.Block]bool
		for queue := []*ir.Block{header}; len(queue) > 0; queue = queue[1:] {
			for _, pred := range queue[0].Preds() {
				if body[pred] || !tree.Dominates(header, pred) {
					continue
				}
				if body == nil {
					body = map[*ir.Block]bool{header: true}
				}
				body[pred] = true
				if pred != header {
					queue = append(queue, pred)
				}
			}
		}
		if body != nil {
			if loops == nil {
				loops = map[*ir.Block]*loop{}
			}
			loops[header] = &loop{index: len(loops), header: header, body: body, tree: tree}
		}
	}
	return loops
}

func (l *loop) blocks() []*ir.Block {
	return slices.DeleteFunc(slices.Clone(l.tree.Order()), func(b *ir.Block) bool { return !l.body[b] })
}

// exitsOf returns the successors of one of the loop's blocks that lie outside it.
func (l *loop) exitsOf(b *ir.Block) []*ir.Block {
	return slices.DeleteFunc(b.Succs(), func(s *ir.Block) bool { return l.body[s] })
}

func (l *loop) latches() []*ir.Block {
	return slices.DeleteFunc(l.blocks(), func(b *ir.Block) bool { return !slices.Contains(b.Succs(), l.header) })
}

// branch returns the instruction that stands for the loop: its first exit, by
// preference one that every trip passes, or else its back edge.
func (l *loop) branch() *ir.Instr {
	latches := l.latches()
	var first *ir.Instr
	for _, b := range l.blocks() {
		if !slices.ContainsFunc(l.exitsOf(b), func(exit *ir.Block) bool { return exit.Terminator().Op != ir.Unreachable }) {
			continue
		}
		if !slices.ContainsFunc(latches, func(latch *ir.Block) bool { return !l.tree.Dominates(b, latch) }) {
			return b.Terminator()
		}
		first = cmp.Or(first, b.Terminator())
	}
	return cmp.Or(first, latches[0].Terminator())
}

// statement returns an instruction that has the location of the loop's first line.
func (l *loop) statement() *ir.Instr {
	for _, latch := range l.latches() {
		if id := latch.Terminator().Attachments.Get("llvm.loop"); id != nil {
			for _, field := range id.Fields {
				if field.Node != nil && field.Node.Kind == "DILocation" && field.Node.Int("line") != 0 {
					return &ir.Instr{Block: latch, Attachments: ir.Attachments{{Name: "dbg", Node: field.Node}}}
				}
			}
		}
	}
	return l.branch()
}

// slice finds the carried values that the loop's behaviour depends on.
func (l *loop) slice(withStores bool) *carried {
	b, result := l.builder, &carried{}
	needed := map[*ir.Instr]bool{}
	var queue []*ir.Instr
	need := func(v ir.Value) {
		if in, ok := v.(*ir.Instr); ok && !needed[in] && (l.body[in.Block] || in.Op == ir.Alloca) {
			needed[in], queue = true, append(queue, in)
		}
	}
	stored := map[*ir.Instr][]ir.Value{} // by scalar slot
	for _, block := range l.blocks() {
		for _, in := range block.Instrs {
			switch slot := b.scalarSlotOf(in.Pointer()); {
			case in.IsDebug():
			case slot != nil && in.Op == ir.Store:
				stored[slot] = append(stored[slot], in.Operand(0))
			case slot != nil:
			case in.Op == ir.Load, !withStores && (in.Op == ir.Store || in.Op == ir.AtomicRMW && !in.Used()):
				need(in.Pointer())
			case in.Op >= ir.UDiv && in.Op <= ir.SRem:
				need(in.Operand(1))
			case !in.IsPure() && !b.onlyComputes(in):
				need(in)
			}
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		in := queue[0]
		if slot := b.scalarSlotOf(in.Pointer()); slot != nil {
			need(slot)
			continue
		}
		for _, v := range in.Operands() {
			need(v)
		}
		for _, v := range stored[in] {
			need(v)
		}
		if in.Op == ir.Phi && in.Block == l.header {
			result.regs = append(result.regs, b.values[in]...)
		} else if len(stored[in]) > 0 {
			result.slots = append(result.slots, b.scalarSlots[in])
		}
	}
	return result
}

// onlyComputes reports whether an instruction is a call that does no more than
// turn numbers into a number.
func (b *Builder) onlyComputes(in *ir.Instr) bool {
	callee := b.machine.functions[in.Callee()]
	if callee == nil || len(callee.ir.Blocks) > 0 || in.Type().Kind == ir.VoidType || gpu.EffectsOf(in).Barrier {
		return false
	}
	for i := range in.NumArgs() {
		if in.Arg(i).Type().Scalar().Kind == ir.PointerType {
			return false
		}
	}
	return true
}

// scalarSlotOf returns the alloca that a pointer is, if that is a scalar slot.
func (b *Builder) scalarSlotOf(pointer ir.Value) *ir.Instr {
	in, _ := pointer.(*ir.Instr)
	for in != nil && in.Op == ir.AddrSpaceCast {
		in, _ = in.Operand(0).(*ir.Instr)
	}
	if _, ok := b.scalarSlots[in]; !ok {
		return nil
	}
	return in
}

// onlyLoadedAndStored reports whether a pointer is used in no other way.
func onlyLoadedAndStored(pointer *ir.Instr, size uint64, layout *ir.Layout) bool {
	return !slices.ContainsFunc(pointer.Users(), func(user *ir.Instr) bool {
		switch user.Op {
		case ir.Load:
			return layout.StoreSize(user.Type()) > size
		case ir.Store:
			return user.Operand(0) == ir.Value(pointer) || layout.StoreSize(user.Operand(0).Type()) > size
		case ir.AddrSpaceCast:
			return !onlyLoadedAndStored(user, size, layout)
		}
		return !user.IsDebug() && !strings.HasPrefix(user.Callee(), "llvm.lifetime.")
	})
}

// onlyStoredBack reports whether a value leads, within a few steps, nowhere but to
// where it was loaded from. Such a load, as in count[i]++, cannot end a loop.
func onlyStoredBack(value, load *ir.Instr, steps int) bool {
	return steps > 0 && !slices.ContainsFunc(value.Users(), func(user *ir.Instr) bool {
		switch {
		case user.IsDebug():
			return false
		case user.Op == ir.Store:
			return user.Pointer() != load.Pointer() || !user.Operand(0).Type().Equal(load.Type())
		}
		return !user.IsPure() || !onlyStoredBack(user, load, steps-1)
	})
}

// blockOrder lays out the reachable blocks so that each comes after all that
// lead to it, back edges aside, and a loop's exits come after its body. A warp
// always runs the lanes that are furthest behind in this order, so diverged
// lanes meet again where their paths join, as they do on hardware.
func blockOrder(f *ir.Func, tree *ir.Tree, loops map[*ir.Block]*loop) []*ir.Block {
	order := ir.ReversePostorder(f.Blocks[0], func(b *ir.Block) []*ir.Block {
		succs := b.Succs()
		slices.Reverse(succs)
		var exits []*ir.Block
		if l := loops[b]; l != nil {
			for _, member := range l.blocks() {
				exits = append(exits, l.exitsOf(member)...)
			}
		}
		return append(exits, succs...)
	})
	placed := map[*ir.Block]bool{nil: true}
	for _, b := range order {
		if !placed[tree.Parent(b)] { // irreducible control flow
			return tree.Order()
		}
		placed[b] = true
	}
	return order
}
