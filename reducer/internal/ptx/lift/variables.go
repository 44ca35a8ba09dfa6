package lift

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ptx"
)

// quoted returns a string as LLVM spells one.
func quoted(text string) string {
	var out strings.Builder
	out.WriteByte('"')
	for _, c := range []byte(text) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			fmt.Fprintf(&out, `\%02X`, c)
		} else {
			out.WriteByte(c)
		}
	}
	return out.String() + `"`
}

func globalName(name string) string {
	if strings.HasPrefix(name, "%") {
		return "@" + quoted(name)
	}
	return "@" + name
}

func (s *symbol) isShared() bool { return s.variable != nil && s.variable.Space == ptx.Shared }

func (s *symbol) addressSpace() int {
	switch {
	case s.isShared():
		return gpu.SharedSpace
	case s.variable.Space == ptx.Const:
		return gpu.ConstantSpace
	}
	return gpu.GlobalSpace
}

func (s *symbol) address() value {
	switch {
	case s.fn != nil:
		return value{typ: generic, text: globalName(s.name)}
	case s.isShared():
		return value{typ: shared, text: globalName(s.name)}
	}
	return s.genericAddress()
}

func (s *symbol) genericAddress() value {
	if s.fn != nil {
		return s.address()
	}
	return value{typ: generic, text: fmt.Sprintf("addrspacecast (ptr addrspace(%d) %s to ptr)", s.addressSpace(), globalName(s.name))}
}

// isLiteral reports whether a variable is text that the compiler made, and that nothing writes.
func isLiteral(v *ptx.Variable) bool {
	return v.Linkage == ptx.Private && (strings.HasPrefix(v.Name, "$str") || strings.HasPrefix(v.Name, "_$_str") || strings.HasPrefix(v.Name, "__unnamed_"))
}

func printVariable(s *symbol) string {
	v := s.variable
	var definition string
	switch {
	case v.Extern:
		definition = fmt.Sprintf("external addrspace(%d) global [%d x i8]", s.addressSpace(), v.Size())
	case s.isShared():
		definition = fmt.Sprintf("internal addrspace(%d) global [%d x i8] undef", s.addressSpace(), v.Size())
	case isLiteral(v):
		definition = fmt.Sprintf("private addrspace(%d) constant %s", s.addressSpace(), initialValue(s))
	default:
		definition = fmt.Sprintf("addrspace(%d) externally_initialized global %s", s.addressSpace(), initialValue(s))
	}
	return fmt.Sprintf("%s = %s, align %d\n", globalName(s.name), definition, v.Alignment())
}

// initialValue returns a type and a constant: bytes, with pointers between them.
func initialValue(s *symbol) string {
	v := s.variable
	const shortTail = 16 // of zeros, such as the end of a string
	data := v.Data
	if missing := v.Size() - uint64(len(data)); len(data) > 0 && missing <= shortTail {
		data = slices.Concat(data, make([]byte, missing))
	}
	var types, values []string
	add := func(t, constant string) { types, values = append(types, t), append(values, t+" "+constant) }
	var at uint64
	bytesUpTo := func(end uint64) {
		if end > at {
			add(fmt.Sprintf("[%d x i8]", end-at), "c"+quoted(string(data[at:end])))
			at = end
		}
	}
	for _, address := range v.Addresses {
		bytesUpTo(address.At)
		target := s.unit.scope.symbols[address.Symbol].genericAddress()
		if address.Offset != 0 {
			target.text = fmt.Sprintf("getelementptr (i8, %s, i64 %d)", target, address.Offset)
		}
		add("ptr", target.text)
		at += 8
	}
	bytesUpTo(uint64(len(data)))
	if at < v.Size() || at == 0 {
		add(fmt.Sprintf("[%d x i8]", v.Size()-at), "zeroinitializer")
	}
	if len(values) == 1 {
		return values[0]
	}
	return fmt.Sprintf("<{ %s }> <{ %s }>", strings.Join(types, ", "), strings.Join(values, ", "))
}
