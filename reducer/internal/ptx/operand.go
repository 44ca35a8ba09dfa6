package ptx

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// IsNumber reports whether the operand is an immediate.
func (o Operand) IsNumber() bool { return o.Kind == Integer || o.Kind == Single || o.Kind == Double }

// Float returns the value of a number.
func (o Operand) Float() float64 {
	switch o.Kind {
	case Single:
		return float64(math.Float32frombits(uint32(o.Value)))
	case Double:
		return math.Float64frombits(o.Value)
	}
	return float64(int64(o.Value))
}

// Bits returns a number as an operand of type t. Only f32 and f64 convert it.
func (o Operand) Bits(t Type) uint64 {
	switch {
	case t == types["f32"] && o.Kind != Single:
		return uint64(math.Float32bits(float32(o.Float())))
	case t == types["f64"] && o.Kind != Double:
		return math.Float64bits(o.Float())
	}
	return o.Value
}

// Members returns the elements of a vector or pair, or else the operand itself.
func (o Operand) Members() []Operand {
	if o.Kind == Vector || o.Kind == Pair {
		return o.Elements
	}
	return []Operand{o}
}

// String returns the operand as PTX.
func (o Operand) String() string {
	elements := make([]string, len(o.Elements))
	for i, element := range o.Elements {
		elements[i] = element.String()
	}
	switch o.Kind {
	case Integer:
		return fmt.Sprint(int64(o.Value))
	case Single:
		return fmt.Sprintf("0f%08X", o.Value)
	case Double:
		return fmt.Sprintf("0d%016X", o.Value)
	case Vector:
		return "{" + strings.Join(elements, ", ") + "}"
	case Pair:
		return strings.Join(elements, "|")
	case List:
		return "(" + strings.Join(elements, ", ") + ")"
	case Address:
		return "[" + strings.Join(elements, ", ") + "]"
	}
	text := o.Name
	if o.Not {
		text = "!" + text
	}
	if o.Minus {
		text = "-" + text
	}
	if o.Suffix != "" {
		text += "." + o.Suffix
	}
	if o.Value != 0 {
		text += fmt.Sprintf("+%d", int64(o.Value))
	}
	return text
}

// Mnemonic returns the opcode with its modifiers.
func (in *Instruction) Mnemonic() string {
	return strings.Join(append([]string{in.Opcode}, in.Modifiers...), ".")
}

// Results returns the registers that an instruction writes. They are its first
// operand, unless that is an address or the opcode only reads.
func (in *Instruction) Results() []Operand {
	if len(in.Operands) == 0 || in.Operands[0].Kind == Address || in.Operands[0].IsNumber() {
		return nil
	}
	switch in.Opcode {
	case "bra", "brx", "call", "nanosleep", "stackrestore", "cp":
		return nil
	case "bar", "barrier":
		if !slices.Contains(in.Modifiers, "red") {
			return nil
		}
	}
	var results []Operand
	for _, member := range in.Operands[0].Members() {
		results = append(results, member.Members()...) // as in {a, b, c, d}|p
	}
	return results
}
