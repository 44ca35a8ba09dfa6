package ircut

import (
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// cut deletes the cuttable instructions that going accepts, branches included.
// Whatever stays is still reachable.
func (e *editor) cut(going func(*ir.Instr) bool) {
	for _, f := range definitions(e.Module) {
		var plain, branches []*ir.Instr
		needed, straight := map[*ir.Block]bool{}, true
		for in := range f.Instrs() {
			switch {
			case !isCuttable(in):
			case !going(in):
				needed[in.Block] = true
				straight = straight && !isBranch(in) && in.Op != ir.Phi
			case isBranch(in):
				branches = append(branches, in)
			default:
				plain = append(plain, in)
			}
		}
		if straight && len(branches) > 0 {
			e.flatten(f, plain)
			continue
		}
		e.fold(f, branches, needed)
		f.RemoveUnreachable()
		e.remove(slices.DeleteFunc(plain, func(in *ir.Instr) bool { return in.Block == nil }))
	}
}

func (e *editor) flatten(f *ir.Func, going []*ir.Instr) {
	for _, b := range f.Blocks {
		if b.Terminator().Mnemonic() == "resume" {
			b.SetTerminator(ir.NewReturn(f.Result))
		}
	}
	for in := range f.Instrs() {
		if isPad(in) && !in.IsTerminator() {
			going = append(going, in)
		} else if in.IsTerminator() {
			e.release(in)
		}
	}
	e.remove(going)
	f.Flatten()
}

// release frees a terminator's result, as an invoke has one, of its uses.
func (e *editor) release(in *ir.Instr) {
	if in.Used() && canBeArgument(in.Type()) {
		ir.ReplaceUses(in, e.argument(in.Block.Func, in.Type()))
	}
}

func (e *editor) jump(from, to *ir.Block) {
	e.release(from.Terminator())
	from.SetTerminator(ir.NewJump(to))
}

// fold turns branches into jumps: towards the needed blocks, or else by the
// shortest way out. A branch stays if needed blocks lie behind two of its edges.
func (e *editor) fold(f *ir.Func, branches []*ir.Instr, needed map[*ir.Block]bool) {
	if len(branches) == 0 {
		return
	}
	cameFrom := breadthFirst(f.Blocks[:1], (*ir.Block).Succs)
	exits := slices.DeleteFunc(slices.Clone(f.Blocks), func(b *ir.Block) bool { return b.Terminator().Op != ir.Ret })
	wayOut := breadthFirst(exits, (*ir.Block).Preds)
	onward, marked := map[*ir.Block][]*ir.Block{}, map[*ir.Block]bool{}
	for _, b := range f.Blocks {
		for wanted := needed[b]; wanted && !marked[b] && cameFrom[b] != nil; b = cameFrom[b] {
			marked[b], onward[cameFrom[b]] = true, append(onward[cameFrom[b]], b)
		}
	}
	for _, branch := range branches {
		b := branch.Block
		switch targets := onward[b]; {
		case len(targets) == 1 && !isPad(targets[0].Instrs[len(targets[0].Phis())]):
			e.jump(b, targets[0])
		case len(targets) > 0:
		case wayOut[b] != nil && branch.Op != ir.Invoke:
			e.jump(b, wayOut[b])
		default:
			e.jump(b, b.Succs()[0])
		}
	}
}

// breadthFirst maps each block that the roots reach to the one that reached it first.
func breadthFirst(roots []*ir.Block, next func(*ir.Block) []*ir.Block) map[*ir.Block]*ir.Block {
	parents := map[*ir.Block]*ir.Block{}
	queue := slices.Clone(roots)
	for _, root := range roots {
		parents[root] = nil
	}
	for i := 0; i < len(queue); i++ {
		for _, b := range next(queue[i]) {
			if _, seen := parents[b]; !seen {
				parents[b], queue = queue[i], append(queue, b)
			}
		}
	}
	return parents
}

// simplifyFlow removes the jumps that cannot matter. An empty block right
// behind a branch can, so removing that is a cut of its own.
func simplifyFlow(f *ir.Func) {
	f.RemoveUnreachable()
	for changed := true; changed; {
		changed = false
		for _, b := range slices.Clone(f.Blocks[1:]) {
			if merge(b) {
				changed = true
			}
		}
	}
}

func isOnlyJumpedTo(b *ir.Block) bool {
	return !slices.ContainsFunc(b.Preds(), func(pred *ir.Block) bool { return pred.JumpTarget() == nil })
}

func merge(b *ir.Block) bool { return isOnlyJumpedTo(b) && (b.MergeIntoPred() || b.Bypass()) }

// merges has the blocks that simplifyFlow would try to remove. Only a candidate that keeps its flow gains by it.
func merges() Pass {
	list := func(m *ir.Module) (blocks []*ir.Block) {
		for _, f := range definitions(m) {
			blocks = append(blocks, slices.DeleteFunc(slices.Clone(f.Blocks[1:]), func(b *ir.Block) bool { return !isOnlyJumpedTo(b) })...)
		}
		return blocks
	}
	return each("merges", list, func(_ *editor, blocks []*ir.Block) {
		for _, b := range blocks {
			merge(b)
		}
	})
}

// An edge is an operand of a terminator.
type edge struct {
	from    *ir.Instr
	operand int
}

func optionalEdges(m *ir.Module) (edges []edge) {
	for in := range m.Instrs() {
		if isBranch(in) {
			for _, i := range in.OptionalTargets() {
				edges = append(edges, edge{in, i})
			}
		}
	}
	return edges
}

// parallelEdges are those that lead, through empty blocks, where an earlier one does.
func parallelEdges(m *ir.Module) []edge {
	type route struct{ from, to *ir.Block }
	seen := map[route]bool{}
	return slices.DeleteFunc(optionalEdges(m), func(e edge) bool {
		to := e.from.Operand(e.operand).(*ir.Block)
		for steps := 0; steps < len(to.Func.Blocks) && to != e.from.Block && isEmpty(to); steps++ {
			to = to.JumpTarget()
		}
		first := !seen[route{e.from.Block, to}]
		seen[route{e.from.Block, to}] = true
		return first
	})
}

func removeEdges(_ *editor, edges []edge) {
	for _, e := range slices.Backward(edges) {
		if len(e.from.OptionalTargets()) > 0 {
			e.from.RemoveTarget(e.operand)
		}
	}
}

func isEmpty(b *ir.Block) bool { return len(b.Instrs) == 1 && b.JumpTarget() != nil }

func emptyBlocks(m *ir.Module) (blocks []*ir.Block) {
	for _, f := range definitions(m) {
		blocks = append(blocks, slices.DeleteFunc(slices.Clone(f.Blocks[1:]), func(b *ir.Block) bool { return !isEmpty(b) })...)
	}
	return blocks
}

// A turn is one way to take a conditional branch or a switch.
type turn struct{ from, to *ir.Block }

func turns(m *ir.Module) (all []turn) {
	for in := range m.Instrs() {
		if isBranch(in) && (in.Op == ir.Br || in.Op == ir.Switch) {
			for _, to := range in.Block.Succs() {
				all = append(all, turn{in.Block, to})
			}
		}
	}
	return all
}
