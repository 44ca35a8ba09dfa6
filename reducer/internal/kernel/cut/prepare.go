package cut

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/candidate"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// Preparations returns ways to bring the original into the form that slicing
// works best on, the most thorough first. They need not make it smaller. After
// inlining and promotion each value has its own instruction, so code compiled
// at -O0 is cut as exactly as optimised code.
func Preparations(original *candidate.Candidate) []func() *candidate.Candidate {
	k := know(original)
	var ways []func() *candidate.Candidate
	for _, edits := range [][]edit{
		{tidy, flatten(func(*ir.Func) bool { return true })},
		{tidy, flatten(func(f *ir.Func) bool { return f.Attachments.Get("dbg") != nil })}, // leaves libraries alone
		{tidy, flatten(func(*ir.Func) bool { return false })},
		{tidy},
	} {
		ways = append(ways, func() *candidate.Candidate { return k.apply(edits...) })
	}
	return ways
}

// flatten inlines the functions that pick accepts, and promotes stack slots.
func flatten(pick func(*ir.Func) bool) edit {
	return func(e *editor) {
		e.inlineAll(pick)
		for _, f := range e.Launch.Module.Funcs {
			if len(f.Blocks) > 0 && !f.HasOpaqueControlFlow() {
				e.promote(f)
				e.splitCopies(f) // finds more, now that pointers to slots are out of memory
				e.promote(f)
				e.simplify(f)
				e.mergeDuplicates(f)
			}
		}
		nameBufferParams(e.Launch)
	}
}

// tidy leaves what a reader and the code generator need.
func tidy(e *editor) {
	m := e.Launch.Module
	e.pinSites()
	dropVariables(e)
	for _, f := range m.Funcs {
		stripAttributes(m, f)
	}
	for in := range m.Instrs() {
		e.stripInstruction(in)
	}
	for _, g := range m.Globals {
		g.Prefix, g.Attrs = g.Prefix.Without("dso_local", "local_unnamed_addr"), nil
	}
	dropBoundsInMetadata(m)
	dropNamedMetadata(e)
}

// dropVariables leaves of the debug information only lines, and names on values.
func dropVariables(e *editor) {
	nameValues(e.Launch.Module)
	e.Launch.Module.KeepLineTablesOnly()
}

// pinSites makes sure that the failure survives llc, which deletes an unused
// load even at -O0, and that it keeps its line when its neighbours go.
func (e *editor) pinSites() {
	for _, id := range e.siteEvents {
		in := e.copies[e.trace.Event(id).Instr]
		if in.Op == ir.Load && !in.Flags.Has("volatile") {
			in.Flags = append(slices.Clip(in.Flags), ir.Word("volatile"))
		}
	}
	if e.best.Failure == nil {
		return
	}
	for _, side := range []*failure.Failure{e.best.Failure, e.best.Failure.Other} {
		if side == nil || !side.Nearby || side.Instr == nil {
			continue
		}
		for near := range side.Instr.Block.Func.Instrs() {
			if in := e.copies[side.Instr]; near.Location() == side.Location() {
				in.Attachments = in.Attachments.With("dbg", near.Attachments.Get("dbg"))
				break
			}
		}
	}
}

// nameValues gives values the names of their source variables. If there are
// any, the compiler's own names go, so that every name is one from the source.
func nameValues(m *ir.Module) {
	hasVariables := slices.ContainsFunc(m.Nodes(), func(n *ir.Node) bool { return n.Kind == "DILocalVariable" })
	for _, f := range m.Funcs {
		for i, param := range f.Params {
			param.Name = cmp.Or(ir.VariableName(param), declaredName(f, i), param.Name)
		}
		for in := range f.Instrs() {
			if hasVariables && in.Type().Kind != ir.VoidType {
				in.Name = ir.VariableName(in)
			}
		}
	}
}

// declaredName returns the source's name for a parameter, unless the ABI has split or added some.
func declaredName(f *ir.Func, index int) string {
	subprogram := f.Attachments.Get("dbg")
	types, variables := subprogram.Ref("type").Ref("types"), subprogram.Ref("retainedNodes")
	if types != nil && variables != nil && len(types.Fields) == 1+len(f.Params) {
		for _, variable := range variables.Fields {
			if variable.Node.Int("arg") == 1+index {
				return variable.Node.Str("name")
			}
		}
	}
	return ""
}

// nameBufferParams names the kernel's other pointers after their buffers.
func nameBufferParams(l *launch.Launch) {
	for i, param := range l.Func().Params {
		param.Name = cmp.Or(param.Name, l.Args[i].Buffer)
	}
}

// Attributes that change what code means or how it is called. The rest are
// promises to the optimiser, which a cut could make false.
var (
	functionAttrs = strings.Fields("target-cpu target-features amdgpu-lds-size convergent denormal-fp-math denormal-fp-math-f32 denormal_fpenv strictfp comdat addrspace personality kernel")
	valueAttrs    = strings.Fields("byval byref sret inalloca preallocated inreg signext zeroext immarg elementtype")
	promises      = strings.Fields("dso_local noundef nonnull noalias range nofpclass align dereferenceable dereferenceable_or_null")
)

func stripAttributes(m *ir.Module, f *ir.Func) {
	f.Prefix = f.Prefix.Without(promises...)
	f.Attrs = m.Expand(f.Attrs).Filter(func(a ir.Attr) bool { return slices.Contains(functionAttrs, a.Name) })
	// LLVM's grammar wants these in an order: attributes, then comdat, then personality.
	slices.SortStableFunc(f.Attrs, func(a, b ir.Attr) int {
		return slices.Index([]string{"comdat", "personality"}, a.Name) - slices.Index([]string{"comdat", "personality"}, b.Name)
	})
	if strings.HasPrefix(f.Name, "llvm.") { // LLVM knows the attributes of its intrinsics
		f.Attrs = nil
	}
	for _, param := range f.Params {
		param.Attrs = stripValueAttrs(param.Attrs)
	}
}

func stripValueAttrs(attrs ir.Attrs) ir.Attrs {
	return attrs.Filter(func(a ir.Attr) bool {
		return slices.Contains(valueAttrs, a.Name) || a.Name == "align" && attrs.ByValue() != nil
	})
}

func (e *editor) stripInstruction(in *ir.Instr) {
	if f := e.best.Failure; f != nil && f.Kind == failure.Hang { // whose line is that of its loop
		in.Attachments = in.Attachments.Only("dbg", "llvm.loop")
	} else {
		in.Attachments = in.Attachments.Only("dbg")
	}
	if in.Op.IsCall() {
		in.DropTailMarker()
		in.Flags, in.Options = in.Flags.Without(promises...), nil
		for i := range in.NumArgs() {
			in.SetArgAttrs(i, stripValueAttrs(in.ArgAttrs(i)))
		}
	}
}

var neededFlags = []string{"Debug Info Version", "amdhsa_code_object_version", "amdgpu_code_object_version", "nvvm-reflect-ftz"}

func dropNamedMetadata(e *editor) {
	// Clang 19 marks AMDGPU kernels as NVPTX's too, which later LLVMs take at its word.
	isAMDGPU := gpu.ArchOf(e.Launch.Module) == gpu.AMDGPU
	e.Launch.Module.FilterNamed(func(list string, entry *ir.Node) bool {
		return isNeededMetadata(list, entry) && (!isAMDGPU || list != "nvvm.annotations")
	})
}

func isNeededMetadata(list string, entry *ir.Node) bool {
	mentions := func(texts ...string) bool {
		return slices.ContainsFunc(entry.Fields, func(f ir.Field) bool { return slices.Contains(texts, f.String()) })
	}
	switch list {
	case "llvm.dbg.cu":
		return true
	case "llvm.module.flags":
		return mentions(neededFlags...)
	case "nvvm.annotations":
		return mentions("kernel", "texture", "surface", "managed")
	}
	return false
}
