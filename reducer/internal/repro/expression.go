package repro

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

// An expression is C++ text and its type. Integers are signed, and are cast where that matters.
type expression struct {
	text, typ string
	compound  bool // it needs brackets to be an operand
	// A pointer may be an element of an array, which is then the short way to write what it points to.
	array, index   string
	unsignedInside bool   // it is a cast of an unsigned
	narrow         string // the same number before it was widened, or ""
}

func (e expression) operand() string {
	if e.compound {
		return "(" + e.text + ")"
	}
	return e.text
}

func (e expression) as(typ string) expression {
	if e.typ == typ {
		return e
	}
	if rest, wasCast := strings.CutPrefix(e.text, "(int)"); wasCast && typ == "unsigned" && e.unsignedInside {
		return expression{text: rest, typ: typ}
	}
	return expression{text: "(" + typ + ")" + e.operand(), typ: typ, unsignedInside: e.typ == "unsigned"}
}

// postfix is operand for the place before a subscript or a member.
func (e expression) postfix() string {
	if e.compound || strings.HasPrefix(e.text, "(") || strings.HasPrefix(e.text, "&") {
		return "(" + e.text + ")"
	}
	return e.text
}

func (e expression) unsigned() expression {
	if _, err := strconv.ParseUint(e.text, 10, 31); err == nil || e.typ == "bool" || strings.HasSuffix(e.typ, "*") {
		return e
	}
	return e.as(unsignedTypes[e.typ])
}

func infix(a expression, operator string, b expression, typ string) expression {
	return expression{text: a.operand() + " " + operator + " " + b.operand(), typ: typ, compound: true}
}

const bytePointer = "char *"

var (
	integerTypes  = map[int]string{1: "bool", 8: "signed char", 16: "short", 32: "int", 64: "long long"}
	unsignedTypes = map[string]string{"signed char": "unsigned char", "short": "unsigned short", "int": "unsigned", "long long": "unsigned long long"}
	vectorTypes   = map[string]string{"signed char": "char", "short": "short", "int": "int", "long long": "longlong", "float": "float", "double": "double"}
)

func (w *writer) typeOf(t *ir.Type) string {
	switch {
	case t.Kind == ir.IntType && integerTypes[t.Bits] != "":
		return integerTypes[t.Bits]
	case t.Kind == ir.FloatType && (t.Bits == 32 || t.Bits == 64):
		return t.String()
	case t.Kind == ir.PointerType:
		return bytePointer
	case t.Kind == ir.VectorType && (t.Len == 2 || t.Len == 4) && vectorTypes[w.typeOf(t.Elem)] != "":
		return fmt.Sprint(vectorTypes[w.typeOf(t.Elem)], t.Len)
	}
	w.refuse("it uses the type %s", prose.Code(t.String()))
	return "int"
}

func pointerTo(typ string) string { return strings.ReplaceAll(typ+" *", "* *", "**") }

// pointerType returns the type in which a pointer's users read best.
func (w *writer) pointerType(users []*ir.Instr) string {
	types := accessedTypes(users, 0)
	if len(types) == 0 || slices.ContainsFunc(types, func(t *ir.Type) bool { return !t.Equal(types[0]) }) {
		return bytePointer
	}
	if t := types[0]; t.Kind == ir.IntType && t.Bits > 8 && integerTypes[t.Bits] != "" || t.Kind == ir.FloatType && t.Bits >= 32 {
		return pointerTo(w.typeOf(t))
	}
	return bytePointer
}

func accessedTypes(users []*ir.Instr, depth int) (types []*ir.Type) {
	const deepest = 4
	for _, user := range users {
		switch {
		case user.Op == ir.Store:
			types = append(types, user.Operand(0).Type().Scalar())
		case user.Op == ir.Load, user.Op == ir.AtomicRMW:
			types = append(types, user.Type().Scalar())
		case depth < deepest && (user.Op == ir.GetElementPtr || user.Op == ir.AddrSpaceCast):
			types = append(types, accessedTypes(user.Users(), depth+1)...)
		}
	}
	return types
}

func (w *writer) literal(t *ir.Type, bits uint64) expression {
	e := expression{typ: w.typeOf(t)}
	switch {
	case t.Kind == ir.PointerType:
		e.text = fmt.Sprintf("(char *)%#x", bits)
	case t.Kind == ir.FloatType && t.Bits == 32:
		e.text = floatText(float64(math.Float32frombits(uint32(bits))), 32, "f")
	case t.Kind == ir.FloatType:
		e.text = floatText(math.Float64frombits(bits), 64, "")
	case t.Bits == 1:
		e.text = strconv.FormatBool(bits&1 != 0)
	default:
		n := int64(bits<<(64-t.Bits)) >> (64 - t.Bits)
		e.text = strconv.FormatInt(n, 10)
		if t.Bits == 64 && n != int64(int32(n)) {
			e.text += "LL"
		}
	}
	return e
}

func floatText(x float64, bits int, suffix string) string {
	if special := map[string]string{"NaN": "NAN", "+Inf": "INFINITY", "-Inf": "-INFINITY"}[fmt.Sprint(x)]; special != "" {
		return special
	}
	text := strconv.FormatFloat(x, 'g', -1, bits)
	if !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	return text + suffix
}

func (w *writer) value(v ir.Value) expression {
	k, isConst := v.(*ir.Const)
	if !isConst {
		return w.values[v]
	}
	if bits, isNumber := k.Bits(); isNumber {
		return w.literal(k.Type(), bits)
	}
	switch {
	case k.Kind == ir.NullConst:
		return w.literal(k.Type(), 0)
	case k.Kind == ir.ZeroConst, k.Kind == ir.UndefConst:
		return expression{text: "(" + w.typeOf(k.Type()) + "){}", typ: w.typeOf(k.Type())}
	case k.Kind == ir.GlobalConst:
		return w.variable(k.Symbol)
	case k.Kind == ir.ExprConst && k.Op.IsCast():
		return w.cast(k.Op, w.value(k.Elems[0]), k.Type())
	case k.Kind == ir.ExprConst && k.Op == ir.GetElementPtr:
		operands := make([]ir.Value, len(k.Elems))
		for i, elem := range k.Elems {
			operands[i] = elem
		}
		return w.offset(k.Elem, operands)
	}
	w.refuse("it uses the constant %s", prose.Code(k.String()))
	return expression{}
}

// offset is getelementptr. It goes by subscripts where the pointer has that type, and else by bytes.
func (w *writer) offset(t *ir.Type, operands []ir.Value) expression {
	p := w.value(operands[0])
	for i, index := range operands[1:] {
		n, isConst := ir.ConstIndex(index)
		count, stride := w.value(index), uint64(1)
		switch {
		case i > 0 && t.Kind == ir.StructType:
			n, t = w.layout.Offset(t, n), t.Member(n)
		case i > 0:
			t = t.Elem
			fallthrough
		default:
			stride = w.layout.Size(t)
		}
		unit := pointeeBytes[p.typ]
		switch {
		case isConst && n == 0:
			continue
		case isConst && int64(n*stride)%unit == 0:
			count = w.literal(ir.Int(64), uint64(int64(n*stride)/unit))
		case isConst:
			p, count = p.as(bytePointer), w.literal(ir.Int(64), n*stride)
		case int64(stride) == unit:
		case int64(stride)%unit == 0:
			count = infix(count, "*", expression{text: fmt.Sprint(int64(stride)/unit, "LL")}, "long long")
		default:
			p, count = p.as(bytePointer), infix(count, "*", expression{text: fmt.Sprint(stride, "LL")}, "long long")
		}
		array, index := p.postfix(), cmp.Or(count.narrow, count.text)
		if p.array != "" && isConst && !strings.ContainsAny(p.index, "?<>&|^") {
			array, index = p.array, p.index+" + "+index
		}
		p = expression{text: "&" + array + "[" + index + "]", typ: p.typ, array: array, index: index}
	}
	return p
}

var pointeeBytes = map[string]int64{"": 1, bytePointer: 1, "bool *": 1, "signed char *": 1, "short *": 2, "int *": 4, "float *": 4, "long long *": 8, "double *": 8}

func (w *writer) cast(op ir.Opcode, e expression, to *ir.Type) expression {
	typ := w.typeOf(to)
	switch {
	case op == ir.AddrSpaceCast, op == ir.BitCast && to.Kind == ir.PointerType:
		return e
	case op == ir.BitCast:
		helper := map[string]string{"int>float": "__int_as_float", "float>int": "__float_as_int", "long long>double": "__longlong_as_double", "double>long long": "__double_as_longlong"}[e.typ+">"+typ]
		if helper == "" {
			w.refuse("it casts the bits of %s to %s", e.typ, typ)
		}
		return expression{text: helper + "(" + e.text + ")", typ: typ}
	case op == ir.ZExt && e.typ == "int", op == ir.SExt && e.typ == "int":
		if op == ir.ZExt {
			e = e.unsigned()
		}
		wide := e.as(typ)
		wide.narrow = e.text
		return wide
	case op == ir.ZExt, op == ir.UIToFP:
		return e.unsigned().as(typ)
	case op == ir.FPToUI:
		return e.as(unsignedTypes[typ]).as(typ)
	case op == ir.SExt && e.typ == "bool":
		return expression{text: "-" + e.as(typ).text, typ: typ, compound: true}
	case op == ir.Trunc && typ == "bool":
		return infix(e, "&", expression{text: "1"}, e.typ).as(typ)
	}
	return e.as(typ)
}

var (
	operators = map[ir.Opcode]string{
		ir.Add: "+", ir.FAdd: "+", ir.Sub: "-", ir.FSub: "-", ir.Mul: "*", ir.FMul: "*", ir.UDiv: "/", ir.SDiv: "/", ir.FDiv: "/",
		ir.URem: "%", ir.SRem: "%", ir.Shl: "<<", ir.LShr: ">>", ir.AShr: ">>", ir.And: "&", ir.Or: "|", ir.Xor: "^",
	}
	relations = map[string]string{"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
	opposites = map[string]string{"==": "!=", "!=": "==", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}
)

func (w *writer) binary(in *ir.Instr) expression {
	a, b, typ := w.value(in.Operand(0)), w.value(in.Operand(1)), w.typeOf(in.Type())
	operator := operators[in.Op]
	if operator == "" || in.Type().Kind == ir.VectorType {
		w.refuse("it has a %s of %s", prose.Code(in.Mnemonic()), typ)
	}
	if _, isConst := in.Operand(0).(*ir.Const); isConst && typ == "long long" {
		a = expression{text: "(long long)" + a.text, typ: typ}
	}
	mayWrap := in.Type().Kind == ir.IntType && (w.kind == failure.IndexWrap || in.Op == ir.Mul && len(b.text) > len("16777216"))
	switch {
	case typ == "bool" && in.Op == ir.Xor && b.text == "true":
		return expression{text: "!" + a.operand(), typ: typ}
	case in.Op == ir.UDiv, in.Op == ir.URem, in.Op == ir.LShr, mayWrap && (in.Op == ir.Add || in.Op == ir.Mul || in.Op == ir.Shl):
		return infix(a.as(unsignedTypes[typ]), operator, b.unsigned(), unsignedTypes[typ]).as(typ)
	case typ == "short", typ == "signed char":
		return infix(a, operator, b, "int").as(typ)
	}
	return infix(a, operator, b, typ)
}

// compare returns a comparison, or its opposite.
func (w *writer) compare(in *ir.Instr, negated bool) expression {
	a, b, predicate := w.value(in.Operand(0)), w.value(in.Operand(1)), in.Predicate()
	relation := relations[predicate[max(len(predicate)-2, 0):]]
	switch {
	case relation == "" || predicate == "one" || predicate == "ueq":
		w.refuse("it compares by %s", prose.Code(predicate))
	case in.Op == ir.FCmp && predicate[0] == 'u' && relation != "!=": // which holds for a NaN
		relation, negated = opposites[relation], !negated
	case in.Op == ir.ICmp && in.Operand(0).Type().Kind == ir.PointerType:
		a, b = a.as(bytePointer), b.as(bytePointer)
	case in.Op == ir.ICmp && predicate[0] == 'u':
		a, b = a.unsigned(), b.unsigned()
	}
	if negated && in.Op == ir.ICmp {
		return infix(a, opposites[relation], b, "bool")
	}
	if e := infix(a, relation, b, "bool"); !negated {
		return e
	}
	return expression{text: "!" + infix(a, relation, b, "bool").operand(), typ: "bool"}
}

// pointee returns what a pointer points to, as a place of some type.
func (w *writer) pointee(pointer ir.Value, typ string, volatile bool) string {
	p := w.value(pointer)
	switch {
	case volatile:
		return "*(" + pointerTo(typ+" volatile") + ")" + p.operand()
	case p.typ == pointerTo(typ) && p.array != "":
		return p.array + "[" + p.index + "]"
	}
	return "*" + p.as(pointerTo(typ)).operand()
}
