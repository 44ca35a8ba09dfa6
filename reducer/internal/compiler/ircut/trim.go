package ircut

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// A trimming is something other than code that a module can do without.
type trimming struct {
	kind trimKind
	name string // of an attribute or of metadata
}

// The kinds, the one that a failure is likeliest to need last.
type trimKind uint8

const (
	header trimKind = iota
	symbolNames
	unusedParams
	unusedResults
	undefinedOperands
	debugInfo
	metadata
	attribute
	convention
)

var (
	conventionName = regexp.MustCompile(`cc$|^(?:amdgpu|ptx|spir)_`)
	// Other flags, such as a predicate or "atomic", say what an instruction does.
	optionalFlags = strings.Fields("nuw nsw exact inbounds nusw disjoint nneg samesign fast nnan ninf nsz arcp contract afn reassoc")
	structural    = strings.Fields("# addrspace elementtype personality external appending")
)

// trim drops the trimmings that going accepts. It asks about each that the module has.
func (r *Reduction) trim(e *editor, going func(trimming) bool) {
	if going(trimming{kind: header}) {
		e.SourceName, e.DataLayout = "", ""
	}
	if len(e.Named("llvm.dbg.cu")) > 0 && going(trimming{kind: debugInfo}) {
		e.StripDebugInfo()
	}
	e.trimMetadata(going)
	e.trimAttributes(func(a ir.Attr) bool {
		switch {
		case slices.Contains(structural, a.Name), r.clues.KeepTarget && strings.HasPrefix(a.Name, "target-"):
			return true
		case conventionName.MatchString(a.Name):
			return !going(trimming{convention, a.Name})
		}
		return !going(trimming{attribute, a.Name})
	})
	if going(trimming{kind: undefinedOperands}) {
		e.defineOperands()
	}
	for _, f := range definitions(e.Module) {
		if going(trimming{kind: unusedResults}) {
			e.dropResult(f)
		}
		if going(trimming{kind: unusedParams}) {
			e.removeParams(f, func(p *ir.Param) bool { return len(p.Users()) == 0 }) // nor a debug record
		}
	}
	if going(trimming{kind: symbolNames}) {
		e.demangle()
	}
}

func (e *editor) trimMetadata(going func(trimming) bool) {
	debug := len(e.Named("llvm.dbg.cu")) > 0
	keep := func(name string) bool {
		if name == "nvvm.annotations" { // marks kernels before LLVM 20
			return !going(trimming{convention, name})
		}
		return debug && slices.Contains([]string{"dbg", "llvm.dbg.cu", "llvm.module.flags"}, name) || !going(trimming{metadata, name})
	}
	e.FilterAttachments(keep)
	e.FilterNamed(func(list string, _ *ir.Node) bool { return keep(list) })
}

func (e *editor) trimAttributes(keep func(ir.Attr) bool) {
	emptied := map[string]bool{}
	for i := range e.Groups {
		group := &e.Groups[i]
		group.Attrs = group.Attrs.Filter(keep)
		emptied[group.Ref] = len(group.Attrs) == 0
	}
	filter := func(as ir.Attrs) ir.Attrs {
		return as.Filter(func(a ir.Attr) bool { return keep(a) && !emptied[a.Text] })
	}
	for _, g := range e.Globals {
		if !strings.HasPrefix(g.Name, "llvm.") {
			g.Prefix, g.Options, g.Attrs = filter(g.Prefix), filter(g.Options), filter(g.Attrs)
		}
	}
	for _, f := range e.Funcs {
		f.Prefix, f.Attrs = filter(f.Prefix), filter(f.Attrs)
		for _, p := range f.Params {
			p.Attrs = filter(p.Attrs)
		}
	}
	for in := range e.Instrs() {
		if !in.Op.IsCall() {
			in.Flags = in.Flags.Filter(func(a ir.Attr) bool { return !slices.Contains(optionalFlags, a.Name) || keep(a) })
			continue
		}
		in.Flags, in.Options = filter(in.Flags), filter(in.Options)
		for i := range in.NumArgs() {
			in.SetArgAttrs(i, filter(in.ArgAttrs(i)))
		}
		if !keep(ir.Word("tail")) {
			in.DropTailMarker()
		}
	}
}

// defineOperands puts arguments in the place of undef and poison.
func (e *editor) defineOperands() {
	for in := range e.Instrs() {
		for i, v := range in.Operands() {
			if isMask := in.Op == ir.ShuffleVector && i == 2; isUndefined(v) && canBeArgument(v.Type()) && !isMask && !in.IsDebug() && in.Op != ir.Phi {
				in.SetOperand(i, e.argument(in.Block.Func, v.Type()))
			}
		}
	}
}

func returns(f *ir.Func) []*ir.Instr {
	return slices.DeleteFunc(slices.Collect(f.Instrs()), func(in *ir.Instr) bool { return in.Op != ir.Ret })
}

// dropResult makes a function void if it computes nothing that it returns.
func (e *editor) dropResult(f *ir.Func) {
	computed := func(ret *ir.Instr) bool { _, ok := ret.Operand(0).(*ir.Instr); return ok }
	if calls, _ := e.callsOf(f); len(calls) > 0 || f.Result.Kind == ir.VoidType || slices.ContainsFunc(returns(f), computed) {
		return
	}
	f.Result = ir.Void
	f.Prefix = f.Prefix.Filter(func(a ir.Attr) bool { return conventionName.MatchString(a.Name) })
	for _, ret := range returns(f) {
		ret.Block.SetTerminator(ir.NewReturn(ir.Void))
	}
}

// returnSink returns a value instead of storing it.
func (e *editor) returnSink(sink *ir.Instr) {
	f, value := sink.Block.Func, sink.Operand(0)
	calls, _ := e.callsOf(f)
	if rets := returns(f); len(calls) == 0 && len(rets) == 1 && f.Result.Kind == ir.VoidType && !slices.Contains(e.Kernels(), f) {
		f.Result = value.Type()
		rets[0].Block.SetTerminator(ir.NewReturnOf(value))
		ir.Erase(sink)
	}
}

// demangle gives their source names to the functions that nothing refers to.
func (e *editor) demangle() {
	referred := map[string]bool{}
	refer := func(name string) { referred[name] = true }
	for in := range e.Instrs() {
		for _, v := range in.Operands() {
			if c, ok := v.(*ir.Const); ok {
				c.Symbols(refer)
			}
		}
	}
	for _, g := range e.Globals {
		if g.Init != nil {
			g.Init.Symbols(refer)
		}
	}
	for _, f := range definitions(e.Module) {
		name := gpu.PlainName(f.Name)
		if name != "" && !referred[f.Name] && !f.Attrs.Has("comdat") && len(e.Named("nvvm.annotations")) == 0 && e.Func(name) == nil && e.Global(name) == nil {
			f.Name = name
		}
	}
}
