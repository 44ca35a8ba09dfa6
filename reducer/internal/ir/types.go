package ir

import (
	"strconv"
	"strings"
)

// TypeKind classifies a Type.
type TypeKind uint8

// The kinds of type.
const (
	OtherType TypeKind = iota // x86_amx, target("..."), and types newer than this package
	VoidType
	IntType
	FloatType
	PointerType
	ArrayType
	VectorType
	StructType
	FuncType
	LabelType
	MetadataType
	TokenType
)

// A Type is an LLVM type. Compare types with Equal.
type Type struct {
	Kind      TypeKind
	Bits      int     // integers and floats
	AddrSpace int     // pointers
	Len       uint64  // arrays and vectors
	Elem      *Type   // an array's or vector's element; a function's result
	Fields    []*Type // a struct's fields; a function's parameters
	Packed    bool
	Variadic  bool
	Scalable  bool
	Opaque    bool // a named struct without a body

	text  string // as written
	key   string // as written, but with every pointer spelled ptr
	typed bool   // a pointer spelled T*, as LLVM 15 and 16 allow
}

// Types that the package itself has to name.
var (
	Void     = basicType(VoidType, "void", 0)
	Label    = basicType(LabelType, "label", 0)
	Metadata = basicType(MetadataType, "metadata", 0)
	I1       = Int(1)
)

var keywordTypes = map[string]*Type{
	"void":      Void,
	"label":     Label,
	"metadata":  Metadata,
	"token":     basicType(TokenType, "token", 0),
	"half":      basicType(FloatType, "half", 16),
	"bfloat":    basicType(FloatType, "bfloat", 16),
	"float":     basicType(FloatType, "float", 32),
	"double":    basicType(FloatType, "double", 64),
	"x86_fp80":  basicType(FloatType, "x86_fp80", 80),
	"fp128":     basicType(FloatType, "fp128", 128),
	"ppc_fp128": basicType(FloatType, "ppc_fp128", 128),
	"x86_mmx":   basicType(OtherType, "x86_mmx", 0),
	"x86_amx":   basicType(OtherType, "x86_amx", 0),
	"ptr":       Pointer(0),
	"i1":        I1,
	"i8":        Int(8),
	"i16":       Int(16),
	"i32":       Int(32),
	"i64":       Int(64),
}

func basicType(kind TypeKind, text string, bits int) *Type {
	return &Type{Kind: kind, Bits: bits, text: text, key: text}
}

// Int returns the integer type of the given width.
func Int(bits int) *Type { return basicType(IntType, "i"+strconv.Itoa(bits), bits) }

// Pointer returns the opaque pointer type of an address space.
func Pointer(addrSpace int) *Type {
	text := "ptr"
	if addrSpace != 0 {
		text += " addrspace(" + strconv.Itoa(addrSpace) + ")"
	}
	return &Type{Kind: PointerType, AddrSpace: addrSpace, text: text, key: text}
}

// Vector returns the type of n elements.
func Vector(n uint64, elem *Type) *Type { return spelled(&Type{Kind: VectorType, Len: n, Elem: elem}) }

// Array returns the type [n x elem].
func Array(n uint64, elem *Type) *Type { return spelled(&Type{Kind: ArrayType, Len: n, Elem: elem}) }

// spelled completes a derived type with its two spellings.
func spelled(t *Type) *Type {
	t.text = t.spell(func(part *Type) string { return part.text })
	t.key = t.spell(func(part *Type) string { return part.key })
	return t
}

func (t *Type) spell(part func(*Type) string) string {
	fields := make([]string, len(t.Fields), len(t.Fields)+1)
	for i, f := range t.Fields {
		fields[i] = part(f)
	}
	count := strconv.FormatUint(t.Len, 10) + " x "
	switch t.Kind {
	case ArrayType:
		return "[" + count + part(t.Elem) + "]"
	case VectorType:
		if t.Scalable {
			count = "vscale x " + count
		}
		return "<" + count + part(t.Elem) + ">"
	case FuncType:
		if t.Variadic {
			fields = append(fields, "...")
		}
		return part(t.Elem) + " (" + strings.Join(fields, ", ") + ")"
	}
	body := "{}"
	if len(fields) > 0 {
		body = "{ " + strings.Join(fields, ", ") + " }"
	}
	if t.Packed {
		return "<" + body + ">"
	}
	return body
}

// String returns the type as it is written.
func (t *Type) String() string { return t.text }

// Equal reports whether t and u are the same type. Pointers are compared by
// address space alone, since LLVM reads i8* as ptr in an opaque-pointer module.
func (t *Type) Equal(u *Type) bool { return t == u || t != nil && u != nil && t.key == u.key }

// Scalar returns a vector's element type, or any other type itself.
func (t *Type) Scalar() *Type {
	if t.Kind == VectorType {
		return t.Elem
	}
	return t
}

// withScalar returns a type of t's shape, scalar or vector, made of elem.
func (t *Type) withScalar(elem *Type) *Type {
	if t.Kind != VectorType {
		return elem
	}
	return spelled(&Type{Kind: VectorType, Len: t.Len, Scalable: t.Scalable, Elem: elem})
}

// Member returns the type of field or element i, or nil if t has none.
func (t *Type) Member(i uint64) *Type {
	switch {
	case t.Kind == StructType && i < uint64(len(t.Fields)):
		return t.Fields[i]
	case (t.Kind == ArrayType || t.Kind == VectorType) && i < t.Len:
		return t.Elem
	}
	return nil
}

// Identical is Equal, but also tells i8* from i32*, as LLVM 15 does.
func (t *Type) Identical(u *Type) bool { return t.Equal(u) && t.String() == u.String() }
