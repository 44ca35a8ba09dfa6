package explain

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
)

// value words a value, or returns "" for a vector or struct.
func (x *explainer) value(t *ir.Type, v emulator.Value, unsigned bool) string {
	switch {
	case t.Kind != ir.IntType && t.Kind != ir.FloatType && t.Kind != ir.PointerType || t.Bits > 64:
		return ""
	case v.Opaque && x.failure.Kind == failure.Uninitialized:
		return "undefined"
	case v.Opaque: // or an address that only the emulator has
		return ""
	case t.Kind == ir.PointerType:
		return x.pointer(v)
	case unsigned && t.Kind == ir.IntType && t.Bits > 1:
		return strconv.FormatUint(v.Bits, 10)
	}
	return number(t, v.Bits)
}

func number(t *ir.Type, bits uint64) string {
	switch {
	case t.Kind == ir.FloatType && t.Bits == 32:
		return strconv.FormatFloat(float64(math.Float32frombits(uint32(bits))), 'g', -1, 32)
	case t.Kind == ir.FloatType && t.Bits == 64:
		return strconv.FormatFloat(math.Float64frombits(bits), 'g', -1, 64)
	}
	return ir.Number(t, bits).String()
}

// Stored words bytes as the number that an instruction stores, or else in hexadecimal.
func Stored(in *ir.Instr, data []byte) string {
	t := accessedType(in).Scalar()
	if t.Kind != ir.IntType && t.Kind != ir.FloatType || t.Bits > 64 || uint64(t.Bits) != 8*uint64(len(data)) {
		return fmt.Sprintf("the bytes %x", data)
	}
	var word [8]byte
	copy(word[:], data)
	return number(t, binary.LittleEndian.Uint64(word[:]))
}

func (x *explainer) pointer(v emulator.Value) string {
	switch {
	case v.Object.Storage == failure.NoStorage && v.Bits == 0:
		return "null"
	case v.Object.Storage == failure.NoStorage && v.Bits>>56 != 0: // the emulator's own, such as a function's
		return ""
	case v.Object.Storage == failure.NoStorage:
		return fmt.Sprintf("%#x", v.Bits)
	case v.Bits == 0:
		return "the start of " + x.object(v.Object)
	}
	return fmt.Sprintf("byte %d of %s", int64(v.Bits), x.object(v.Object))
}

func (x *explainer) result(id trace.ID) string {
	read := x.trace.Access(id).Read
	isUnsigned := read.Size > 0 && isUnsigned(elementType(x.original, x.sources, *read.Object, read.Size))
	return x.value(x.trace.Event(id).Instr.Type(), x.trace.Value(id), isUnsigned)
}

// objectName returns an object's name in the source, or "".
func (x *explainer) objectName(object failure.Object) string {
	if object == x.failure.Object && x.failure.ObjectName != "" {
		return x.failure.ObjectName
	}
	switch object.Storage {
	case failure.Buffer:
		return x.original.Label(object.Symbol)
	case failure.Variable, failure.Shared:
		return gpu.SourceName(ir.DisplayName(object.Symbol))
	}
	for _, f := range x.trace.Launch.Module.Funcs {
		for _, param := range f.Params {
			if param.Origin == object.Origin {
				return param.Name
			}
		}
		for in := range f.Instrs() {
			if in.Origin == object.Origin {
				return in.Name
			}
		}
	}
	return ""
}

func (x *explainer) object(object failure.Object) string {
	if name := x.objectName(object); name != "" {
		return prose.Code(name)
	}
	for i, param := range x.trace.Launch.Func().Params {
		if object.Storage == failure.Parameter && param.Origin == object.Origin {
			return fmt.Sprintf("argument %d", i+1)
		}
	}
	return "an unnamed variable"
}

// indexesArray reports whether an access takes one element of an array of its own type.
func (x *explainer) indexesArray(in *ir.Instr, size uint64) bool {
	found := false
	for v := in.Pointer(); ; {
		if k, ok := v.(*ir.Const); ok && k.Kind != ir.NullConst {
			return found || x.isArrayVariable(k, size)
		}
		step, ok := v.(*ir.Instr)
		if !ok || step.Op != ir.GetElementPtr && !step.Op.IsCast() {
			return found
		}
		for t := step.Elem; t != nil && step.Op == ir.GetElementPtr; t = t.Elem {
			if t.Kind == ir.StructType {
				return false
			}
			_, isConst := step.Operand(step.NumOperands() - 1).(*ir.Const)
			found = found || x.layout.Size(t) == size && (size > 1 || !isConst)
		}
		v = step.Operand(0)
	}
}

func (x *explainer) isArrayVariable(address *ir.Const, size uint64) (found bool) {
	address.Symbols(func(name string) {
		if g := x.trace.Launch.Module.Global(name); g != nil && g.ValueType.Kind == ir.ArrayType {
			found = x.layout.Size(g.ValueType.Elem) == size
		}
	})
	return found
}

// elementTerm returns how the source would write the memory that an access touched, or "".
func (x *explainer) elementTerm(in *ir.Instr, span trace.Span) string {
	if span.Object == nil {
		return ""
	}
	name := x.objectName(*span.Object)
	if path, ok := x.types.path(span); ok && name != "" {
		return name + path
	}
	// Only clang's columns tell which of a line's accesses this is.
	if at := in.Location(); x.original.Module.LiftedFrom == "" {
		if member := x.sources.File(at.File).Member(at.Line, at.Column); member != nil {
			return member.String()
		}
	}
	isArray := x.indexesArray(in, span.Size) || elementType(x.original, x.sources, *span.Object, span.Size) != ""
	if name != "" && span.Offset%span.Size == 0 && isArray {
		return fmt.Sprintf("%s[%d]", name, span.Offset/span.Size)
	}
	return ""
}

// element words that memory: "`col[11975]`", or "the float at byte 12 of `cells`".
func (x *explainer) element(in *ir.Instr, span trace.Span) string {
	if span.Object == nil {
		return "the value of a bad access that is ignored"
	}
	if term := x.elementTerm(in, span); term != "" {
		return prose.Code(term)
	}
	return fmt.Sprintf("the %s at byte %d of %s", x.noun(in, *span.Object, span.Size), span.Offset, x.object(*span.Object))
}

func accessedType(in *ir.Instr) *ir.Type {
	if in.Op == ir.Store {
		return in.Operand(0).Type()
	}
	return in.Type()
}

// noun words what an instruction accesses.
func (x *explainer) noun(in *ir.Instr, object failure.Object, size uint64) string {
	if declared := elementType(x.original, x.sources, object, size); declared != "" {
		return declared
	}
	switch t := accessedType(in); t.Kind {
	case ir.FloatType:
		return t.String()
	case ir.PointerType:
		return "pointer"
	case ir.IntType:
		return fmt.Sprintf("%d-bit integer", t.Bits)
	}
	return fmt.Sprintf("%d-byte value", size)
}
