package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// A Variable takes up some of a limited memory. One of Global, Alloca and Param is set.
type Variable struct {
	Global *ir.Global
	Alloca *ir.Instr
	Param  *ir.Param
	Bytes  uint64
	// Dynamic marks the shared memory that the launch asks for. Its Global is nil
	// if the kernel does not use it.
	Dynamic bool

	align  uint64
	kernel *ir.Func
	scope  []*ir.Func // where to look for a use
}

// Name returns what the source calls the variable, or "".
func (v Variable) Name() string {
	switch {
	case v.Alloca != nil:
		return cmp.Or(v.declaration().Str("name"), v.Alloca.Name)
	case v.Param != nil:
		return cmp.Or(ir.VariableName(v.Param), v.Param.Name, fmt.Sprintf("argument %d", slices.Index(v.kernel.Params, v.Param)+1))
	case v.Global == nil:
		return "shared_bytes"
	}
	name := gpu.SourceName(ir.DisplayName(v.Global.Name))
	if i := strings.LastIndex(name, "::"); i >= 0 {
		name = name[i+2:]
	}
	return cmp.Or(v.Global.SourceName(), name)
}

// Location returns where the variable is declared. Where debug information does
// not say, as for shared memory on NVPTX, it is the first use, or else the kernel.
func (v Variable) Location() ir.Location {
	at := locationOf(v.kernel)
	file, line := v.Source()
	at.File, at.Line = file.Str("filename"), line
	return at
}

// Source is Location as debug information has it.
func (v Variable) Source() (file *ir.Node, line int) {
	n := v.declaration()
	if n.Int("line") == 0 {
		if use := v.firstUse(); use != nil {
			at := use.Attachments.Get("dbg")
			return at.Ref("scope").Ref("file"), at.Int("line")
		}
		n = v.kernel.Attachments.Get("dbg")
	}
	return n.Ref("file"), n.Int("line")
}

func locationOf(f *ir.Func) ir.Location {
	n := f.Attachments.Get("dbg")
	return ir.Location{File: n.Ref("file").Str("filename"), Line: n.Int("line"), Function: cmp.Or(n.Str("name"), ir.DisplayName(f.Name))}
}

func (v Variable) declaration() *ir.Node {
	var users []*ir.Instr
	switch {
	case v.Global != nil:
		return v.Global.Attachments.Get("dbg").Ref("var")
	case v.Alloca != nil:
		users = v.Alloca.Users()
	case v.Param != nil:
		users = v.Param.Users()
	}
	for _, user := range users {
		for _, operand := range user.Operands() {
			if n, ok := operand.(*ir.Node); ok && n != nil && n.Kind == "DILocalVariable" {
				return n
			}
		}
	}
	return nil
}

// firstUse returns the first access or call with a source line that is given a
// pointer into the variable, or nil. The lines of address computations say
// little, as the optimiser hoists them.
func (v Variable) firstUse() *ir.Instr {
	for _, f := range v.scope {
		derived := map[*ir.Instr]bool{}
		for in := range f.Instrs() {
			switch {
			case !v.isOperandOf(in, derived) || in.IsDebug():
			case in.IsPure():
				derived[in] = true
			case in.Location().Line != 0:
				return in
			}
		}
	}
	return nil
}

func (v Variable) isOperandOf(in *ir.Instr, derived map[*ir.Instr]bool) (found bool) {
	for _, operand := range in.Operands() {
		switch operand := operand.(type) {
		case *ir.Const:
			operand.Symbols(func(name string) { found = found || v.Global != nil && name == v.Global.Name })
		case *ir.Instr:
			found = found || operand == v.Alloca || derived[operand]
		}
	}
	return found
}
