package ircut

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// An editor changes a clone of a candidate's module.
type editor struct {
	*ir.Module
	style
	used  []*ir.Instr // whose values had a use before the edit
	typed bool        // pointers are spelled T*
	calls map[string][]*ir.Instr
}

// edit returns the candidate that change makes of c, tidied.
func (c *Candidate) edit(change func(*editor)) *Candidate {
	e := &editor{Module: c.Module.Clone(), style: c.style}
	for in := range e.Instrs() {
		if in.Used() && !c.addsNoSinks {
			e.used = append(e.used, in)
		}
		for _, v := range in.Operands() {
			e.typed = e.typed || v.Type() != nil && v.Type().IsTypedPointer()
		}
	}
	change(e)
	if !c.keepsFlow {
		for _, f := range definitions(e.Module) {
			simplifyFlow(f)
		}
	}
	e.tidy()
	edited := New(e.Module)
	edited.style = c.style
	return edited
}

// callsOf returns the direct calls of a function, and whether its parameters can change with them.
func (e *editor) callsOf(f *ir.Func) (calls []*ir.Instr, adjustable bool) {
	if e.calls == nil {
		e.calls = map[string][]*ir.Instr{}
		for in := range e.Instrs() {
			if callee := in.Callee(); callee != "" {
				e.calls[callee] = append(e.calls[callee], in)
			}
		}
	}
	calls = slices.DeleteFunc(slices.Clone(e.calls[f.Name]), func(call *ir.Instr) bool { return call.Block == nil || len(call.Block.Func.Blocks) == 0 })
	return calls, len(calls) == 0 || !f.Variadic && !slices.ContainsFunc(calls, func(call *ir.Instr) bool { return call.NumArgs() != len(f.Params) })
}

// argument returns a value of which the compiler knows nothing: a new parameter.
func (e *editor) argument(f *ir.Func, t *ir.Type) ir.Value {
	calls, adjustable := e.callsOf(f)
	if !adjustable || e.zeroes && t.Scalar().Kind != ir.PointerType {
		return ir.Zero(t)
	}
	param := f.AddParam(t, "")
	for _, call := range calls {
		call.AddArg(ir.Zero(t))
	}
	for _, call := range calls {
		// Passing it on through every caller would multiply parameters without end.
		if outer, _ := e.callsOf(call.Block.Func); len(outer) == 0 {
			call.SetOperand(call.NumArgs(), call.Block.Func.AddParam(t, ""))
		}
	}
	return param
}

// remove deletes instructions that are not terminators. An argument takes the
// place of each that is still used.
func (e *editor) remove(instrs []*ir.Instr) {
	going := map[*ir.Instr]bool{}
	for _, in := range instrs {
		going[in] = true
	}
	for _, in := range slices.Backward(instrs) { // a token stays as long as its users
		if !canBeArgument(in.Type()) && slices.ContainsFunc(in.Users(), func(u *ir.Instr) bool { return !going[u] && !u.IsDebug() }) {
			delete(going, in)
		}
	}
	var erased []*ir.Instr
	for _, in := range instrs {
		if !going[in] {
			continue
		}
		erased = append(erased, in)
		needed := false
		for _, user := range in.Users() {
			if isSink(user) || strings.HasPrefix(user.Callee(), "llvm.lifetime.") { // these need the value itself
				going[user], erased = true, append(erased, user)
			}
			needed = needed || !going[user] && !user.IsDebug()
		}
		if needed {
			ir.ReplaceUses(in, e.argument(in.Block.Func, in.Type()))
		}
	}
	ir.Erase(erased...)
}

// tidy repairs what a cut leaves behind. It also gives equal modules equal text,
// so that no run is spent on a candidate that differs only in its names.
func (e *editor) tidy() {
	e.forgetLostBlocks()
	e.addSinks()
	for _, f := range definitions(e.Module) {
		e.removeParams(f, func(p *ir.Param) bool { return p.Origin == 0 })
		e.nameValues(f)
	}
	var defined []string
	for _, f := range definitions(e.Module) {
		defined = append(defined, f.Name)
	}
	for _, g := range e.Globals {
		if g.Init != nil {
			defined = append(defined, g.Name)
		}
	}
	e.KeepOnly(defined...)
	e.Prune()
}

func (e *editor) forgetLostBlocks() {
	for _, g := range e.Globals {
		if g.Init != nil && e.Dangles(g.Init) {
			declareGlobal(g)
		}
	}
	for in := range e.Instrs() {
		for i, v := range in.Operands() {
			if c, ok := v.(*ir.Const); ok && e.Dangles(c) {
				in.SetOperand(i, e.argument(in.Block.Func, c.Type()))
			}
		}
	}
}

// addSinks stores the values that have lost their last use, or the compiler
// would delete them before it could fail.
func (e *editor) addSinks() {
	for _, in := range e.used {
		if in.Block == nil || len(in.Block.Func.Blocks) == 0 || in.Used() || in.IsTerminator() || isPad(in) || !canBeArgument(in.Type()) {
			continue
		}
		pointer := ir.Pointer(0)
		if e.typed {
			pointer = ir.TypedPointerTo(in.Type())
		}
		sink := ir.NewStore(in, e.argument(in.Block.Func, pointer), 1)
		sink.Options = nil // natural alignment
		in.Block.Insert(len(in.Block.Instrs)-1, sink)
	}
}

// removeParams removes those unused parameters that may go.
func (e *editor) removeParams(f *ir.Func, mayGo func(*ir.Param) bool) {
	calls, adjustable := e.callsOf(f)
	for i := len(f.Params) - 1; i >= 0 && adjustable; i-- {
		if !f.Params[i].Used() && mayGo(f.Params[i]) {
			f.RemoveParam(i)
			for _, call := range calls {
				call.RemoveArg(i)
			}
		}
	}
}

func (e *editor) nameValues(f *ir.Func) {
	firstUse, values := map[ir.Value]int{}, 0
	for i, b := range f.Blocks {
		if b.Name = ""; len(f.Blocks) > 1 {
			b.Name = "bb" + strconv.Itoa(i)
		}
		for _, in := range b.Instrs {
			if in.Type().Kind != ir.VoidType {
				in.Name = "v" + strconv.Itoa(values)
				values++
			}
			for _, v := range in.Operands() {
				if p, ok := v.(*ir.Param); ok && p.Origin == 0 && firstUse[p] == 0 {
					firstUse[p] = len(firstUse) + 1
				}
			}
		}
	}
	if calls, _ := e.callsOf(f); len(calls) == 0 {
		slices.SortStableFunc(f.Params, func(a, b *ir.Param) int { return cmp.Compare(firstUse[a], firstUse[b]) })
	}
	for i, p := range f.Params {
		p.Name = "a" + strconv.Itoa(i)
	}
}

var linkages = strings.Fields("private internal available_externally linkonce linkonce_odr weak weak_odr common appending external extern_weak")

func declareFunc(f *ir.Func) {
	f.Blocks, f.Attachments = nil, nil
	f.Prefix, f.Attrs = f.Prefix.Without(linkages...), f.Attrs.Without("comdat", "personality", "prefix", "prologue")
	for _, p := range f.Params {
		p.Name = ""
	}
}

func declareGlobal(g *ir.Global) {
	if !g.IsVariable() {
		prefix := g.Prefix.Filter(func(a ir.Attr) bool { return a.Name == "addrspace" })
		if space := g.Init.Type(); len(prefix) == 0 && space != nil && space.AddrSpace != 0 {
			prefix = ir.Attrs{{Name: "addrspace", Text: "addrspace(" + strconv.Itoa(space.AddrSpace) + ")"}}
		}
		g.Keyword, g.ValueType, g.Prefix = "global", ir.Int(8), prefix
	}
	g.Init, g.Options = nil, g.Options.Without("comdat")
	g.Prefix = append(ir.Attrs{ir.Word("external")}, g.Prefix.Without(linkages...)...)
}

// keepDefinitions turns the other functions and globals into declarations.
func (e *editor) keepDefinitions(keep func(name string) bool) {
	for _, f := range definitions(e.Module) {
		if !keep(f.Name) {
			declareFunc(f)
		}
	}
	for _, g := range e.Globals {
		lostTarget := false
		if !g.IsVariable() {
			g.Init.Symbols(func(name string) { lostTarget = lostTarget || !keep(name) })
		}
		if g.Init != nil && (!keep(g.Name) || lostTarget) {
			declareGlobal(g)
		}
	}
}

// expose keeps the compiler from dropping a function that has lost its callers.
func (e *editor) expose() {
	for _, f := range definitions(e.Module) {
		if calls, _ := e.callsOf(f); len(calls) == 0 {
			f.Prefix = f.Prefix.Without(linkages...)
		}
	}
}
