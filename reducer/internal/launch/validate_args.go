package launch

import (
	"fmt"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

// Bits returns the width of a kind that is given in Arg.Bits, and 0 for the others.
func (k ArgKind) Bits() int {
	switch k {
	case I8Arg:
		return 8
	case I16Arg:
		return 16
	case I32Arg, F32Arg:
		return 32
	case I64Arg, F64Arg, PointerArg:
		return 64
	}
	return 0
}

// KindOf returns the kind in which a plain value is given to a parameter.
// BytesArg fits any parameter, and BufferArg any that can hold an address.
func KindOf(p *ir.Param) ArgKind {
	switch t := p.Type(); {
	case p.Attrs.ByValue() != nil:
	case t.Kind == ir.PointerType:
		return PointerArg
	case t.Kind == ir.FloatType && t.Bits == 32:
		return F32Arg
	case t.Kind == ir.FloatType && t.Bits == 64:
		return F64Arg
	case t.Kind == ir.IntType:
		for _, kind := range []ArgKind{I8Arg, I16Arg, I32Arg, I64Arg} {
			if t.Bits <= kind.Bits() {
				return kind
			}
		}
	}
	return BytesArg
}

func (l *Launch) checkArgs() error {
	params := l.Func().Params
	if len(l.Args) != len(params) {
		var types []string
		for _, p := range params {
			types = append(types, describeType(p))
		}
		return faultf("args", "%d given, but the kernel takes %d: (%s); give one for each parameter, in that order",
			len(l.Args), len(params), strings.Join(types, ", "))
	}
	layout := l.Module.Layout()
	for i, p := range params {
		if fault := l.misfit(l.Args[i], p, layout); fault != "" {
			return faultf(fmt.Sprintf("args[%d]", i), "%s", fault)
		}
	}
	return nil
}

// misfit says why an argument does not fit its parameter, or returns "".
func (l *Launch) misfit(arg Arg, p *ir.Param, layout *ir.Layout) string {
	t := passedType(p)
	switch {
	case arg.Kind == BytesArg:
		n := uint64(len(arg.Bytes))
		unpadded := p.Attrs.ByValue() == nil && n == layout.StoreSize(t)
		if n != layout.Size(t) && !unpadded {
			return fmt.Sprintf("%d bytes are given, but %s takes %d; give the whole value, padding included", n, describe(p), layout.Size(t))
		}
	case arg.Kind == BufferArg && holdsAddress(p):
		if l.Buffer(arg.Buffer) == nil {
			var names []string
			for _, b := range l.Buffers {
				names = append(names, b.Name)
			}
			return fmt.Sprintf(`"buffers" has none named %q; %s`, arg.Buffer, prose.Suggest(arg.Buffer, names))
		}
	case arg.Kind != KindOf(p):
		return fmt.Sprintf("%q does not fit %s; write %s", arg.Kind, describe(p), example(p, layout))
	case arg.Bits>>layout.Bits(t) != 0:
		return fmt.Sprintf("%#x does not fit %s; give a value of at most %d bits", arg.Bits, describe(p), layout.Bits(t))
	}
	return ""
}

func passedType(p *ir.Param) *ir.Type {
	if t := p.Attrs.ByValue(); t != nil {
		return t
	}
	return p.Type()
}

func holdsAddress(p *ir.Param) bool {
	if KindOf(p) == PointerArg {
		return !gpu.IsOnChip(p.Type().AddrSpace)
	}
	return p.Type().Equal(ir.Int(64))
}

func describeType(p *ir.Param) string {
	if t := p.Attrs.ByValue(); t != nil {
		return t.String() + " by value"
	}
	return p.Type().String()
}

func describe(p *ir.Param) string {
	if name := ir.VariableName(p); name != "" {
		return fmt.Sprintf("the parameter %s (%s)", name, describeType(p))
	}
	return fmt.Sprintf("the parameter (%s)", describeType(p))
}

func example(p *ir.Param, layout *ir.Layout) string {
	switch kind := KindOf(p); {
	case kind == BytesArg:
		return fmt.Sprintf(`{"bytes": HEX} with its %d bytes`, layout.Size(passedType(p)))
	case kind == PointerArg && holdsAddress(p):
		return `{"buffer": NAME} or {"ptr": ADDRESS}`
	default:
		return fmt.Sprintf(`{%q: VALUE}`, kind)
	}
}

// RetypeArgs gives each argument the kind of its parameter, where they have the
// same width. It is for PTX, which need not say what is a pointer or a float.
func (l *Launch) RetypeArgs() {
	kernel := l.Func()
	for i := 0; kernel != nil && i < min(len(l.Args), len(kernel.Params)); i++ {
		if kind := KindOf(kernel.Params[i]); kind != BytesArg && kind.Bits() == l.Args[i].Kind.Bits() {
			l.Args[i].Kind = kind
		}
	}
}
