package shim

import (
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"unsafe"
)

// A Row gives functions of the program's to a Go method.
type Row struct {
	method reflect.Value
	names  []string
}

// On returns the row for some functions that take the same arguments. Spaces
// part their names, and "@Malloc" stands for both cudaMalloc and hipMalloc.
//
// The method is a method expression. Its parameters are the C function's, though
// it may leave off the last ones: integers, Address, Pointer, String, and structs
// of integers. It returns an error, or an integer and an error if the C function
// returns something other than a status.
func On(method any, names ...string) Row {
	row := Row{method: reflect.ValueOf(method)}
	for name := range strings.FieldsSeq(strings.Join(names, " ")) {
		row.names = append(row.names, strings.Replace(name, "@", "cuda", 1))
		if strings.Contains(name, "@") {
			row.names = append(row.names, strings.Replace(name, "@", "hip", 1))
		}
	}
	return row
}

// A Table is the one list of the functions that a library relays. The library's
// entry points are generated from it, and it decodes their calls for methods of R.
type Table[R any] struct{ methods map[string]reflect.Value }

// NewTable joins lists of rows. It panics at a row that breaks the rules of On.
func NewTable[R any](lists ...[]Row) *Table[R] {
	t := &Table[R]{methods: map[string]reflect.Value{}}
	for _, row := range slices.Concat(lists...) {
		if !suits(row.method.Type(), reflect.TypeFor[R]()) {
			panic(fmt.Sprintf("shim: %v cannot answer %s", row.method.Type(), row.names))
		}
		for _, name := range row.names {
			if t.Has(name) {
				panic("shim: two rows for " + name)
			}
			t.methods[name] = row.method
		}
	}
	return t
}

// A bindable is a parameter that reaches into the program.
type bindable interface{ bind(*Thread, Address) }

func suits(method, receiver reflect.Type) bool {
	if method.NumIn() == 0 || method.In(0) != receiver || method.NumOut() == 0 || method.NumOut() > 2 {
		return false
	}
	for i := 1; i < method.NumIn(); i++ {
		if in := method.In(i); !isPlain(in) && !reflect.PointerTo(in).Implements(reflect.TypeFor[bindable]()) {
			return false
		}
	}
	return method.Out(method.NumOut()-1) == reflect.TypeFor[error]() && (method.NumOut() == 1 || reflect.Zero(method.Out(0)).CanUint())
}

// isPlain leaves out int and uint, which are easily taken for C's.
func isPlain(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		return true
	case reflect.Array:
		return isPlain(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if !isPlain(field.Type) {
				return false
			}
		}
		return true
	}
	return false
}

// Has reports whether a function has a row.
func (t *Table[R]) Has(name string) bool {
	_, found := t.methods[name]
	return found
}

// ReturnsStatus reports whether the result of a function is its error.
func (t *Table[R]) ReturnsStatus(name string) bool { return t.methods[name].Type().NumOut() == 1 }

// Call runs the method in a function's row on the arguments of a request.
func (t *Table[R]) Call(receiver R, r *Request) (uint64, error) {
	method := t.methods[r.Name]
	in := []reflect.Value{reflect.ValueOf(receiver)}
	args := newArguments(r, runtime.GOARCH)
	for i := 1; i < method.Type().NumIn(); i++ {
		value, err := args.next(method.Type().In(i))
		if err != nil {
			return 0, err
		}
		in = append(in, value)
	}
	out := method.Call(in)
	err, _ := out[len(out)-1].Interface().(error)
	if len(out) == 2 {
		return out[0].Uint(), err
	}
	return 0, err
}

// arguments takes a call's words apart, by the C calling convention of x86-64 or AArch64.
type arguments struct {
	thread           *Thread
	arm              bool
	registers, stack []uint64
}

func newArguments(r *Request, architecture string) *arguments {
	a := &arguments{thread: r.thread, arm: architecture == "arm64"}
	registers := 6
	if a.arm {
		registers = 8
	}
	a.registers, a.stack = r.Words[:registers], r.Words[registers:]
	return a
}

func (a *arguments) next(t reflect.Type) (reflect.Value, error) {
	value := reflect.New(t)
	if pointer, ok := value.Interface().(bindable); ok {
		pointer.bind(a.thread, Address(a.words(1)[0]))
		return value.Elem(), nil
	}
	memory := unsafe.Slice((*byte)(value.UnsafePointer()), t.Size())
	count := (len(memory) + 7) / 8
	if a.arm && count > 2 { // the caller passes the address of a copy
		_, err := a.thread.ReadAt(memory, int64(a.words(1)[0]))
		return value.Elem(), err
	}
	copy(memory, Bytes(a.words(count)))
	return value.Elem(), nil
}

func (a *arguments) words(count int) (words []uint64) {
	if count <= 2 && count <= len(a.registers) {
		words, a.registers = a.registers[:count], a.registers[count:]
		return words
	}
	if a.arm { // no later argument goes back to a register
		a.registers = nil
	}
	words, a.stack = a.stack[:count], a.stack[count:]
	return words
}
