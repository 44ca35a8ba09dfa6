package analysis

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// A footprint is an amount of memory, and what it consists of.
type footprint struct {
	bytes     uint64
	variables []Variable
}

// add puts a variable at the end. Sizes saturate, as the layout's do.
func (f *footprint) add(v Variable) {
	f.bytes, f.variables = min(ir.AlignUp(f.bytes, max(v.align, 1))+v.Bytes, ir.MaxSize), append(f.variables, v)
}

func product(a, b uint64) uint64 {
	if high, low := bits.Mul64(a, b); high == 0 {
		return min(low, ir.MaxSize)
	}
	return ir.MaxSize
}

// pack lays variables out as LLVM does shared memory: next comes the one that
// needs the least padding, and of those the most aligned, and the largest.
func pack(variables []Variable) (f footprint) {
	slices.SortStableFunc(variables, func(a, b Variable) int { return cmp.Compare(b.Bytes, a.Bytes) })
	queues := map[uint64][]Variable{} // by alignment
	for _, v := range variables {
		queues[v.align] = append(queues[v.align], v)
	}
	for len(queues) > 0 {
		var best uint64
		for align := range queues {
			if best == 0 || cmp.Or(cmp.Compare(ir.AlignUp(f.bytes, align), ir.AlignUp(f.bytes, best)), cmp.Compare(best, align)) < 0 {
				best = align
			}
		}
		f.add(queues[best][0])
		if queues[best] = queues[best][1:]; len(queues[best]) == 0 {
			delete(queues, best)
		}
	}
	return f
}

// A meter measures one kernel and all that it refers to.
type meter struct {
	module  *ir.Module
	kernel  *ir.Func
	layout  *ir.Layout
	reached map[string]bool
	funcs   map[string]*ir.Func // the definitions among those
	order   []*ir.Func          // the same, as the module has them

	stacks       map[*ir.Func]footprint
	entered      map[*ir.Func]bool
	addressTaken []*ir.Func
	// open is set if the stack can grow past what was measured.
	open bool
}

func newMeter(m *ir.Module, kernel *ir.Func) *meter {
	t := &meter{
		module: m, kernel: kernel, layout: m.Layout(), reached: m.Reachable(kernel.Name),
		funcs: map[string]*ir.Func{}, stacks: map[*ir.Func]footprint{}, entered: map[*ir.Func]bool{},
	}
	for _, f := range m.Funcs {
		if t.reached[f.Name] && len(f.Blocks) > 0 {
			t.funcs[f.Name], t.order = f, append(t.order, f)
		}
	}
	t.addressTaken = t.findAddressTaken()
	return t
}

func (t *meter) variable(of *ir.Type, attrs ir.Attrs) Variable {
	return Variable{Bytes: t.layout.Size(of), align: cmp.Or(attrs.Uint("align"), t.layout.Align(of), 1), kernel: t.kernel}
}

// shared returns the kernel's static shared memory, and that with the dynamic behind it.
func (t *meter) shared(dynamicBytes uint64) (static, total footprint) {
	var variables []Variable
	dynamic := Variable{Dynamic: true, Bytes: dynamicBytes, kernel: t.kernel, scope: t.order}
	for _, g := range t.module.Globals {
		if !t.reached[g.Name] || !g.IsVariable() || g.AddrSpace() != gpu.SharedSpace {
			continue
		}
		v := t.variable(g.ValueType, g.Options)
		if v.Global, v.scope = g, t.order; v.Bytes == 0 {
			dynamic.Global, dynamic.align = cmp.Or(dynamic.Global, g), max(dynamic.align, v.align)
			continue
		}
		if gpu.ArchOf(t.module) == gpu.AMDGPU { // llc aligns each for the widest access that fits
			v.align = max(v.align, ceilPowerOfTwo(min(v.Bytes, widestAccess)))
		}
		variables = append(variables, v)
	}
	static = pack(variables)
	total = footprint{static.bytes, slices.Clone(static.variables)}
	if dynamicBytes > 0 {
		total.add(dynamic)
	}
	return static, total
}

func ceilPowerOfTwo(n uint64) uint64 { return 1 << bits.Len64(max(n, 1)-1) }

func (t *meter) params() (f footprint) {
	for _, param := range t.kernel.Params {
		v := t.variable(param.Type(), nil) // a pointer's "align" is that of what it points to
		if byValue := param.Attrs.ByValue(); byValue != nil {
			v = t.variable(byValue, param.Attrs)
		}
		v.Param = param
		f.add(v)
	}
	return f
}

// stack returns the frames on the deepest path of calls from a function. A
// recursive call adds nothing, as only a run knows its depth.
func (t *meter) stack(f *ir.Func) footprint {
	if stack, done := t.stacks[f]; done || t.entered[f] {
		t.open = t.open || !done
		return stack
	}
	t.entered[f] = true
	var slots []Variable
	var deepest footprint
	for in := range f.Instrs() {
		if in.Op == ir.Alloca {
			slots = append(slots, t.slot(in))
		}
		for _, callee := range t.callees(in) {
			if stack := t.stack(callee); stack.bytes > deepest.bytes {
				deepest = stack
			}
		}
	}
	frame := pack(slots)
	t.stacks[f] = footprint{min(frame.bytes+deepest.bytes, ir.MaxSize), append(frame.variables, deepest.variables...)}
	return t.stacks[f]
}

func (t *meter) slot(alloca *ir.Instr) Variable {
	v := t.variable(alloca.Elem, alloca.Options)
	if v.Alloca, v.scope = alloca, []*ir.Func{alloca.Block.Func}; alloca.NumOperands() > 0 {
		count, isConst := ir.ConstIndex(alloca.Operand(0))
		v.Bytes, t.open = product(v.Bytes, count), t.open || !isConst
	}
	return v
}

// callees returns the definitions that an instruction may call.
func (t *meter) callees(in *ir.Instr) []*ir.Func {
	if !in.Op.IsCall() {
		return nil
	}
	if f := t.funcs[in.Callee()]; f != nil {
		return []*ir.Func{f}
	}
	if c, ok := in.Operand(0).(*ir.Const); ok && (c.Kind == ir.AsmConst || c.Kind == ir.GlobalConst && t.module.Global(c.Symbol) == nil) {
		return nil
	}
	return t.addressTaken
}

// findAddressTaken returns what a call through a pointer or an alias may reach.
func (t *meter) findAddressTaken() []*ir.Func {
	taken := map[string]bool{}
	take := func(name string) { taken[name] = true }
	for _, g := range t.module.Globals {
		if t.reached[g.Name] && g.Init != nil {
			g.Init.Symbols(take)
		}
	}
	for _, f := range t.order {
		for in := range f.Instrs() {
			for i, v := range in.Operands() {
				if c, ok := v.(*ir.Const); ok && (i > 0 || !in.Op.IsCall() || in.Callee() == "") {
					c.Symbols(take)
				}
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(t.order), func(f *ir.Func) bool { return !taken[f.Name] })
}
