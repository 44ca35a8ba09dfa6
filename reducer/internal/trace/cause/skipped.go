package cause

import (
	"context"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
)

// A SkippedWrite explains an uninitialised read: a store would have set the
// bytes, but a branch kept the right thread from it. It is in terms of the
// original launch, so it holds for every candidate.
type SkippedWrite struct {
	Store   ir.Origin
	Writer  trace.Place // a thread that did execute the store, if any did
	Skipper trace.Place
	Guard   ir.Origin
}

// AddTo finds the write's events in a trace, and reports whether the guard is there.
func (w *SkippedWrite) AddTo(roots *Roots, t *trace.Trace) bool {
	last := func(place trace.Place, origin ir.Origin) trace.ID {
		if thread := t.Thread(place); thread != nil {
			return t.Last(thread, func(_ trace.ID, e *trace.Event) bool { return e.Instr.Origin == origin })
		}
		return trace.None
	}
	guard := last(w.Skipper, w.Guard)
	if guard.IsEvent() {
		roots.Writer, roots.Guards = last(w.Writer, w.Store), append(roots.Guards, guard)
	}
	return guard.IsEvent()
}

// FindSkippedWrite looks for the store that should have initialised what a
// failure read. It returns nil if it finds none. The trace must be of a run
// with the given options.
func FindSkippedWrite(ctx context.Context, t *trace.Trace, opts emulator.Options, f *failure.Failure, site trace.ID) *SkippedWrite {
	reader := t.Event(site).Thread
	for _, store := range storesTo(t, f.Object) {
		threads := []*trace.Thread{reader}
		if f.Object.Storage != failure.Private {
			threads = threadsAiming(ctx, t, opts, store, f)
		} else if base, _ := baseOf(store.Pointer()).(*ir.Instr); base == nil || base.Origin != f.Object.Origin {
			continue
		}
		if w := nearestMiss(t, store, reader, threads); w != nil {
			return w
		}
	}
	return nil
}

// storesTo lists the stores that wrote to an object, or that name it and never ran.
func storesTo(t *trace.Trace, object failure.Object) []*ir.Instr {
	wrote := map[*ir.Instr]bool{}
	for id, e := range t.Events() {
		if slices.ContainsFunc(t.Access(id).Writes, func(s trace.Span) bool { return *s.Object == object }) {
			wrote[e.Instr] = true
		}
	}
	var stores []*ir.Instr
	for in := range t.Launch.Module.Instrs() {
		if in.Op == ir.Store && (wrote[in] || names(baseOf(in.Pointer()), object)) {
			stores = append(stores, in)
		}
	}
	return stores
}

func baseOf(pointer ir.Value) ir.Value {
	for {
		in, ok := pointer.(*ir.Instr)
		if !ok || in.Op != ir.GetElementPtr && !in.Op.IsCast() {
			return pointer
		}
		pointer = in.Operand(0)
	}
}

func names(base ir.Value, object failure.Object) (found bool) {
	switch base := base.(type) {
	case *ir.Const:
		base.Symbols(func(name string) { found = found || name == object.Symbol })
	case *ir.Instr:
		found = base.Op == ir.Alloca && base.Origin == object.Origin
	}
	return found
}

// threadsAiming returns the threads in which a store's address would be the
// failure's. To learn that for threads which never get there, it runs a copy in
// which the address is computed as early as it can be.
func threadsAiming(ctx context.Context, t *trace.Trace, opts emulator.Options, store *ir.Instr, f *failure.Failure) []*trace.Thread {
	l := t.Launch.Clone()
	copied := slices.Collect(l.Module.Instrs())[slices.Index(slices.Collect(t.Launch.Module.Instrs()), store)]
	address, computed := copied.Pointer().(*ir.Instr)
	if !computed {
		return t.Threads
	}
	hoist(address, ir.Dominators(address.Block.Func))
	watch := &addressWatch{
		address: address, failure: f, size: l.Module.Layout().StoreSize(store.Operand(0).Type()),
		block: l.Block, aiming: map[trace.Place]bool{},
	}
	opts.Observer = watch
	if _, err := emulator.Run(ctx, l, opts); err != nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(t.Threads), func(th *trace.Thread) bool { return !watch.aiming[th.Here] })
}

// hoist moves an instruction, and those it needs, as near to the entry as their operands allow.
func hoist(in *ir.Instr, dominators *ir.Tree) {
	if !gpu.EffectsOf(in).Repeatable {
		return
	}
	earliest := in.Block.Func.Blocks[0]
	for _, v := range in.Operands() {
		if def, ok := v.(*ir.Instr); ok {
			if hoist(def, dominators); dominators.Dominates(earliest, def.Block) {
				earliest = def.Block
			}
		}
	}
	if earliest != in.Block {
		in.MoveBefore(earliest.Terminator())
	}
}

type addressWatch struct {
	address *ir.Instr
	failure *failure.Failure
	size    uint64
	block   launch.Dim
	aiming  map[trace.Place]bool
}

func (w *addressWatch) Follows(block, _ launch.Dim) bool { return block == w.failure.Block }

func (w *addressWatch) Step(s *emulator.Step) error {
	if s.Instr == w.address && s.Value.Object == w.failure.Object && uint64(w.failure.Offset)-s.Value.Bits < w.size {
		w.aiming[trace.Place{Block: s.Block, Thread: w.block.At(uint64(s.Thread))}] = true
	}
	return nil
}

// nearestMiss picks among threads the one that came closest to executing a
// store: it got furthest, and there its conditions were most like a writer's.
func nearestMiss(t *trace.Trace, store *ir.Instr, reader *trace.Thread, threads []*trace.Thread) *SkippedWrite {
	w := &SkippedWrite{Store: store.Origin, Writer: reader.Place}
	var writer *trace.Thread
	for _, th := range append([]*trace.Thread{reader}, t.Threads...) {
		if lastOf(t, th, store).IsEvent() {
			writer, w.Writer = th, th.Place
			break
		}
	}
	dominators := ir.Dominators(store.Block.Func)
	for b := store.Block; dominators.Parent(b) != nil; b = dominators.Parent(b) {
		guard, best := dominators.Parent(b).Terminator(), -1
		for _, th := range threads {
			id := lastOf(t, th, guard)
			if !trace.IsDecision(guard) || !id.IsEvent() || t.Taken(id) == b || lastOf(t, th, b.Instrs[len(b.Instrs)-1]) > id {
				continue
			}
			if score := agreement(t, guard.Operand(0), th, writer); score > best {
				best, w.Skipper, w.Guard = score, th.Place, guard.Origin
			}
		}
		if best >= 0 {
			return w
		}
	}
	return nil
}

func lastOf(t *trace.Trace, thread *trace.Thread, in *ir.Instr) trace.ID {
	return t.Last(thread, func(_ trace.ID, e *trace.Event) bool { return e.Instr == in })
}

// agreement counts the parts of a condition that have the same value in two threads.
func agreement(t *trace.Trace, condition ir.Value, a, b *trace.Thread) int {
	in, ok := condition.(*ir.Instr)
	if !ok || b == nil || !in.Type().Equal(ir.I1) || in.Op == ir.Phi {
		return 0
	}
	count := 0
	if x, y := lastOf(t, a, in), lastOf(t, b, in); x.IsEvent() && y.IsEvent() && t.Value(x) == t.Value(y) {
		count++
	}
	for _, v := range in.Operands() {
		count += agreement(t, v, a, b)
	}
	return count
}
