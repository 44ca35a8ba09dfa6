package vm

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// Where a tile is smaller than its block, Triton has several threads load each
// element and compute with it, and only one of them store the result. A race
// with such a load counts only for a thread that stored something made of it.

// A replicatedLoad is any load of a Triton kernel. Where its value goes is found out at its first race.
type replicatedLoad struct {
	load   *ir.Instr
	stores map[*ir.Instr]*speculation // who ran each store of the function
	width  int                        // of a warp

	followed     bool
	reached      []*speculation
	escapes      bool // into something that is not a store
	crossesLanes bool // perhaps: it goes through a call, such as a shuffle or a matrix product
}

func (r *replicatedLoad) wasUsed(read, write mark) bool {
	if !r.followed {
		r.follow()
	}
	first, last := read.thread(), read.thread()
	if warp := first / r.width; r.crossesLanes && warp != write.thread()/r.width {
		first, last = warp*r.width, (warp+1)*r.width-1
	}
	return r.escapes || slices.ContainsFunc(r.reached, func(s *speculation) bool { return s.usedBy(first, last, read) })
}

func (r *replicatedLoad) follow() {
	r.followed = true
	seen := map[*ir.Instr]bool{}
	for queue := []*ir.Instr{r.load}; len(queue) > 0 && !r.escapes; queue = queue[1:] {
		for _, user := range queue[0].Users() {
			switch {
			case user.IsDebug(), seen[user]:
			case r.stores[user] != nil:
				r.reached = append(r.reached, r.stores[user])
			case user.IsPure():
				queue = append(queue, user)
			case computesFromNumbers(user):
				queue, r.crossesLanes = append(queue, user), true
			default:
				r.escapes = true
			}
			seen[user] = true
		}
	}
}

func computesFromNumbers(in *ir.Instr) bool {
	if in.Op != ir.Call || in.Type().Kind == ir.VoidType {
		return false
	}
	for i := range in.NumArgs() {
		if in.Arg(i).Type().Scalar().Kind == ir.PointerType {
			return false
		}
	}
	_, isAssembly := assemblyOf(in)
	return isAssembly || strings.HasPrefix(in.Callee(), "llvm.")
}

func assemblyOf(call *ir.Instr) (text string, ok bool) {
	asm, isConst := call.Operand(0).(*ir.Const)
	if !isConst || asm.Kind != ir.AsmConst {
		return "", false
	}
	text, _ = asm.Assembly()
	return text, true
}

var guardedStore = regexp.MustCompile(`^@\$\d+ st\.[^;]*;\s*$`)

// onlyStores reports whether an instruction uses its operands only in the lanes that store.
func onlyStores(in *ir.Instr) bool {
	if in.Op != ir.Call {
		return in.Op == ir.Store
	}
	text, _ := assemblyOf(in)
	return guardedStore.MatchString(text) || strings.HasPrefix(in.Callee(), "llvm.amdgcn.raw.ptr.buffer.store")
}

// noteStore emits the note that the active lanes have run the current store.
func (b *Builder) noteStore() {
	if b.machine.triton && onlyStores(b.Instr) {
		if b.stores[b.Instr] == nil {
			b.stores[b.Instr] = &speculation{}
		}
		b.noteUse(use{of: b.stores[b.Instr]})
	}
}
