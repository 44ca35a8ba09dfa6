package ir

import (
	"iter"
	"slices"
	"strings"
)

// A Value can be an operand: a *Const, *Node, *Param, *Block or *Instr.
type Value interface {
	Type() *Type
}

// An Origin identifies a parameter or instruction of the module as it was
// parsed. Clones and inlined copies keep it; whatever an edit creates has 0.
type Origin int32

// A Module is one translation unit.
type Module struct {
	SourceName string
	DataLayout string
	Triple     string
	Globals    []*Global
	Funcs      []*Func
	Groups     []AttrGroup
	Metadata   []NamedMetadata
	// LiftedFrom is the PTX that the module was made of, if any. A clone is there to be changed, and has none.
	LiftedFrom string

	types     []typeDef
	comdats   []comdat
	verbatim  []rawText // module asm, summaries and unknown top-level lines
	useOrders []string  // uselistorder directives, which any edit would falsify
}

type typeDef struct {
	typ  *Type
	body string
}

type comdat struct{ name, text string }

// rawText is syntax that the parser does not know, cut at the values it names:
// text[0] refs[0] text[1] ... text[len(refs)].
type rawText struct {
	text []string
	refs []Value
}

// A Global is a variable, alias or ifunc:
//
//	@tile = internal addrspace(3) global [16 x float] undef, align 4, !dbg !0
type Global struct {
	Name        string
	Prefix      Attrs  // internal addrspace(3)
	Keyword     string // global, constant, alias or ifunc
	ValueType   *Type
	Init        *Const // nil for a declaration; an alias's target
	Options     Attrs  // align 4
	Attachments Attachments
	Attrs       Attrs // #0
}

// AddrSpace returns the address space that the global lives in.
func (g *Global) AddrSpace() int { return int(g.Prefix.Uint("addrspace")) }

// IsVariable reports whether the global has storage of its own.
func (g *Global) IsVariable() bool { return g.Keyword == "global" || g.Keyword == "constant" }

// A Func is a function definition, or with no blocks a declaration:
//
//	define internal noundef i32 @f(ptr %p) #0 !dbg !3 { ... }
type Func struct {
	Name        string
	Prefix      Attrs // internal noundef
	Result      *Type
	Params      []*Param
	Variadic    bool
	Attrs       Attrs // #0
	Attachments Attachments
	Blocks      []*Block

	useOrders []string
}

// local is what parameters, blocks and instructions have in common.
type local struct {
	// Name is empty for an unnamed value. The printer numbers those, and
	// tells equal names apart.
	Name  string
	users []*Instr
}

// Users returns the instructions that have this value as an operand, once for
// each such operand. The next edit invalidates the slice.
func (l *local) Users() []*Instr { return l.users }

// Used reports whether anything but debug information uses the value.
func (l *local) Used() bool {
	return slices.ContainsFunc(l.users, func(u *Instr) bool { return !u.IsDebug() })
}

// localOf returns the use list of v, or nil if v is a constant or metadata.
func localOf(v Value) *local {
	switch v := v.(type) {
	case *Instr:
		return &v.local
	case *Param:
		return &v.local
	case *Block:
		return &v.local
	}
	return nil
}

// A Param is a function's parameter.
type Param struct {
	local
	Origin Origin
	Attrs  Attrs
	typ    *Type
}

// Type returns the parameter's type.
func (p *Param) Type() *Type { return p.typ }

// A Block is a basic block. Its last instruction is its terminator.
type Block struct {
	local
	Func   *Func
	Instrs []*Instr
	label  string // as the source named it, for blockaddress
}

// Type returns the label type.
func (*Block) Type() *Type { return Label }

// Terminator returns the block's last instruction.
func (b *Block) Terminator() *Instr { return b.Instrs[len(b.Instrs)-1] }

// Phis returns the phis at the head of the block.
func (b *Block) Phis() []*Instr {
	n := 0
	for n < len(b.Instrs) && b.Instrs[n].Op == Phi {
		n++
	}
	return b.Instrs[:n:n]
}

// Succs returns the block's successors, once for each edge.
func (b *Block) Succs() []*Block {
	var succs []*Block
	for _, op := range b.Terminator().ops {
		if s, ok := op.Value.(*Block); ok {
			succs = append(succs, s)
		}
	}
	return succs
}

// Preds returns the block's predecessors, once for each edge.
func (b *Block) Preds() []*Block {
	var preds []*Block
	for _, u := range b.users {
		if u.Op != Phi {
			preds = append(preds, u.Block)
		}
	}
	return preds
}

// Instrs yields the function's instructions in order. Collect them first if
// the loop inserts or erases any.
func (f *Func) Instrs() iter.Seq[*Instr] {
	return func(yield func(*Instr) bool) {
		for _, b := range f.Blocks {
			for _, in := range b.Instrs {
				if !yield(in) {
					return
				}
			}
		}
	}
}

// Instrs yields the instructions of every function, as Func.Instrs does.
func (m *Module) Instrs() iter.Seq[*Instr] {
	return func(yield func(*Instr) bool) {
		for _, f := range m.Funcs {
			for in := range f.Instrs() {
				if !yield(in) {
					return
				}
			}
		}
	}
}

// InstrCount counts instructions, leaving out debug records and intrinsics.
func (m *Module) InstrCount() int {
	n := 0
	for in := range m.Instrs() {
		if !in.IsDebug() {
			n++
		}
	}
	return n
}

// Func returns the function with the given name, or nil.
func (m *Module) Func(name string) *Func {
	for _, f := range m.Funcs {
		if f.Name == name {
			return f
		}
	}
	return nil
}

// Global returns the variable or alias with the given name, or nil.
func (m *Module) Global(name string) *Global {
	for _, g := range m.Globals {
		if g.Name == name {
			return g
		}
	}
	return nil
}

// Kernels returns the functions that a host can launch: those with a kernel
// calling convention, and those that !nvvm.annotations marks, as before LLVM 20.
func (m *Module) Kernels() []*Func {
	annotated := map[string]bool{}
	for _, n := range m.Named("nvvm.annotations") {
		if slices.ContainsFunc(n.Fields, func(f Field) bool { return f.String() == "kernel" }) && n.Fields[0].Const != nil {
			annotated[n.Fields[0].Const.Symbol] = true
		}
	}
	var kernels []*Func
	for _, f := range m.Funcs {
		convention := slices.ContainsFunc(f.Prefix, func(a Attr) bool { return strings.HasSuffix(a.Name, "_kernel") })
		if len(f.Blocks) > 0 && (convention || annotated[f.Name]) {
			kernels = append(kernels, f)
		}
	}
	return kernels
}

// DisplayName returns a global's or function's name for use in a message.
func DisplayName(name string) string { return strings.TrimPrefix(name, numberedPrefix) }
