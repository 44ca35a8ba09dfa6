// Package ptx parses NVIDIA's PTX: whole modules, and the text of inline assembly.
//
// It knows the grammar and not the instruction set, so an instruction that is
// newer than this package still parses. Text is refused if it has more than
// MaxBytes, nests deeper than MaxDepth, or declares a variable beyond
// MaxVariableBytes. Below those limits, time and memory grow with its length.
package ptx

import (
	"fmt"
	"strconv"
)

// The limits of the parser.
const (
	MaxBytes         = 256 << 20
	MaxDepth         = 100 // of braces and parentheses
	MaxVariableBytes = 1 << 40
)

// An Error says what is wrong with a line of PTX.
type Error struct {
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

// A Module is one file of PTX.
type Module struct {
	Version   string // of the ISA: "8.8"
	Target    string // "sm_80"
	Variables []*Variable
	Funcs     []*Func
	Aliases   map[string]string // the function that each alias stands for
	Files     map[int]string    // the source files, by the numbers that .loc uses
	Strings   map[string][]byte // the bytes from each label of .debug_str to the next
}

// A Linkage says which other modules see a symbol.
type Linkage uint8

// The linkages.
const (
	Private Linkage = iota
	Visible
	Weak // visible, and other modules may define it too
)

// A Func is a kernel or a device function:
//
//	.visible .entry scale(.param .u64 scale_param_0) .maxntid 128 { ... }
type Func struct {
	Name    string
	Line    int
	Linkage Linkage
	Kernel  bool
	Defined bool
	Params  []*Variable
	Results []*Variable
	Tuning  map[string][]uint64 // "maxntid": 128

	body     string // with its braces
	bodyLine int
}

// A Space is a state space: where a variable lives.
type Space string

// The state spaces.
const (
	Reg    Space = "reg"
	Param  Space = "param"
	Local  Space = "local"
	Shared Space = "shared"
	Global Space = "global"
	Const  Space = "const"
)

// A Variable is a variable, a parameter, a register or a range of registers:
//
//	.global .align 4 .b8 table[16] = {1, 0, 0, 0, 2};
//	.reg .b32 %r<7>;
type Variable struct {
	Name    string
	Line    int
	Space   Space
	Linkage Linkage
	Extern  bool
	Managed bool
	Pointer bool // a parameter that is marked .ptr
	Type    Type
	Lanes   uint64   // 4 for .v4, and otherwise 1
	Align   uint64   // 0 if none is given
	Dims    []uint64 // 0 for []
	Range   uint64   // 7 for %r<7>, which declares %r0 to %r6

	// Data is the start of the initial value. The rest is zero.
	Data []byte
	// Addresses go over Data, in ascending order.
	Addresses []SymbolAddress
}

// A SymbolAddress is the 8 bytes of an initial value that point to a variable or function.
type SymbolAddress struct {
	At     uint64
	Symbol string
	Offset int64
}

// Size returns the variable's size in bytes.
func (v *Variable) Size() uint64 {
	size := v.Type.Size() * v.Lanes
	for _, n := range v.Dims {
		size *= n
	}
	return size
}

// Alignment returns the alignment that is given, or else the natural one.
func (v *Variable) Alignment() uint64 {
	if v.Align != 0 {
		return v.Align
	}
	return v.Type.Size() * v.Lanes
}

// IsScalar reports whether the variable is one number.
func (v *Variable) IsScalar() bool { return len(v.Dims) == 0 && v.Lanes == 1 }

// A TypeKind says how a type's bits are read.
type TypeKind uint8

// The kinds of type.
const (
	Untyped TypeKind = iota + 1
	Unsigned
	Signed
	Float
	BFloat
	Predicate
	Opaque // a texture, sampler or surface reference
)

// A Type is one number, or for such as f16x2 two in one register.
type Type struct {
	Kind  TypeKind
	Bits  uint8 // of one number
	Count uint8
}

// Width returns the bits of a register of the type.
func (t Type) Width() int { return int(t.Bits) * int(t.Count) }

// Size returns the bytes that the type takes in memory.
func (t Type) Size() uint64 { return uint64(t.Width()+7) / 8 }

// IsInteger reports whether the type is one number of a .b, .u or .s type.
func (t Type) IsInteger() bool {
	return t.Count == 1 && (t.Kind == Untyped || t.Kind == Unsigned || t.Kind == Signed)
}

var types = func() map[string]Type {
	named := map[string]Type{
		"pred": {Predicate, 1, 1}, "b128": {Untyped, 128, 1},
		"f16": {Float, 16, 1}, "f16x2": {Float, 16, 2}, "f32": {Float, 32, 1}, "f64": {Float, 64, 1},
		"bf16": {BFloat, 16, 1}, "bf16x2": {BFloat, 16, 2},
		"u16x2": {Unsigned, 16, 2}, "s16x2": {Signed, 16, 2},
		"texref": {Opaque, 64, 1}, "samplerref": {Opaque, 64, 1}, "surfref": {Opaque, 64, 1},
	}
	for _, bits := range []uint8{8, 16, 32, 64} {
		for letter, kind := range map[string]TypeKind{"b": Untyped, "u": Unsigned, "s": Signed} {
			named[letter+strconv.Itoa(int(bits))] = Type{kind, bits, 1}
		}
	}
	return named
}()

// TypeNamed returns the type that a modifier such as "u32" names.
func TypeNamed(name string) (Type, bool) {
	t, ok := types[name]
	return t, ok
}

// A Statement is an *Instruction, *Variable, *Label, *Loc, *Prototype, *Targets or Block.
type Statement interface{ statement() }

// A Block is statements in braces. It is the scope of their labels and variables.
type Block []Statement

// An Instruction is one operation:
//
//	@!%p1 ld.global.v2.u32 {%r1, %r2}, [%rd1+8];
type Instruction struct {
	Line      int
	Text      string    // as it was written, without the semicolon
	Guard     *Operand  // !%p1
	Opcode    string    // "ld"
	Modifiers Modifiers // "global", "v2", "u32"
	Operands  []Operand
}

// A Label names the place of the next instruction.
type Label struct{ Name string }

// A Position is a place in the source, in a file of Module.Files.
type Position struct{ File, Line, Column int }

// A Loc gives the source of the instructions that follow it:
//
//	.loc 2 107 3, function_name $L__info_string0, inlined_at 1 12 5
type Loc struct {
	Position
	Function  Operand   // of inlined code: a label of Module.Strings, with an offset
	InlinedAt *Position // that of an earlier Loc
	// Callers are what LLVM writes in a comment where it has no inlined_at, the innermost first.
	Callers []Caller
}

// A Caller is a place in a file that is named without its folder.
type Caller struct {
	File         string
	Line, Column int
}

// A Prototype gives the signature of an indirect call:
//
//	prototype_3: .callprototype (.param .b32 _) _ (.param .b64 _);
type Prototype struct {
	Name            string
	Params, Results []*Variable
}

// Targets lists where an indirect branch or call may lead:
//
//	$L_brx_0: .branchtargets $L__BB0_2, $L__BB0_3;
type Targets struct {
	Name  string
	Names []string
}

func (Block) statement()        {}
func (*Instruction) statement() {}
func (*Variable) statement()    {}
func (*Label) statement()       {}
func (*Loc) statement()         {}
func (*Prototype) statement()   {}
func (*Targets) statement()     {}

// An OperandKind says which fields of an Operand count.
type OperandKind uint8

// The kinds of operand.
const (
	Name    OperandKind = iota // %r1, !%p1, %tid.x, table+4
	Integer                    // -1
	Single                     // 0f3F800000
	Double                     // 0d3FF0000000000000, 1.0
	Vector                     // {%r1, %r2}
	Pair                       // %r1|%p1
	List                       // (param0, param1), in a call
	Address                    // [%rd1+8], with one element; [%rd1, {%f1, %f2}] for a texture
)

// An Operand is what an instruction reads or writes.
type Operand struct {
	Kind     OperandKind
	Not      bool // !%p1
	Minus    bool // -%r1
	Name     string
	Suffix   string // the x of %tid.x
	Value    uint64 // the bits of a number, or what is added to a name
	Elements []Operand
}
