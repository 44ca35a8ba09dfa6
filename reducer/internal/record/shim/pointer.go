package shim

import (
	"errors"
	"unsafe"
)

// An Address is a pointer of the program's, to the host's memory or the device's.
type Address uint64

// ErrNull is the error of going through a null pointer.
var ErrNull = errors.New("a null pointer")

// maxElements bounds an array that an argument points to.
const maxElements = 1 << 24

// ErrTooMany is the error of reading an array whose length cannot be meant.
var ErrTooMany = errors.New("an array of more than 2^24 elements")

// A Pointer points to a T in the host's memory. T is made of numbers, arrays and
// structs, which Go lays out as C does, so it needs no padding but for unions.
// A Pointer can be used only during the call that it came with.
type Pointer[T any] struct {
	Address Address
	thread  *Thread
}

// At returns a pointer to the T at an address.
func At[T any](t *Thread, address Address) Pointer[T] { return Pointer[T]{address, t} }

// IsNull reports whether the pointer is null.
func (p Pointer[T]) IsNull() bool { return p.Address == 0 }

// Get reads the value.
func (p Pointer[T]) Get() (value T, err error) {
	if p.IsNull() {
		return value, ErrNull
	}
	_, err = p.thread.ReadAt(bytesOf(&value), int64(p.Address))
	return value, err
}

// Set writes the value.
func (p Pointer[T]) Set(value T) error { return p.SetSlice([]T{value}) }

// SetIfWanted is Set for a result that the caller may leave out.
func (p Pointer[T]) SetIfWanted(value T) {
	_ = p.Set(value) // the only error is that of a null pointer
}

// Slice reads an array.
func (p Pointer[T]) Slice(n uint64) ([]T, error) {
	switch {
	case n == 0:
		return nil, nil
	case p.IsNull():
		return nil, ErrNull
	case n > maxElements:
		return nil, ErrTooMany
	}
	values := make([]T, n)
	_, err := p.thread.ReadAt(Bytes(values), int64(p.Address))
	return values, err
}

// SetSlice writes an array.
func (p Pointer[T]) SetSlice(values []T) error {
	if len(values) == 0 {
		return nil
	}
	if p.IsNull() {
		return ErrNull
	}
	p.thread.Write(p.Address, Bytes(values))
	return nil
}

func (p *Pointer[T]) bind(t *Thread, address Address) { *p = At[T](t, address) }

// A String points to text that ends in a zero byte.
type String struct {
	Address Address
	thread  *Thread
}

// StringAt returns a pointer to the text at an address.
func StringAt(t *Thread, address Address) String { return String{address, t} }

// Get reads the text.
func (s String) Get() (string, error) {
	if s.Address == 0 {
		return "", ErrNull
	}
	length, err := s.thread.libc(libcStrlen, uint64(s.Address))
	if err != nil {
		return "", err
	}
	text := make([]byte, length)
	_, err = s.thread.ReadAt(text, int64(s.Address))
	return string(text), err
}

// Set writes as much of a text as fits into size bytes, with its end.
func (s String) Set(text string, size int32) error {
	if s.Address == 0 || size < 1 {
		return ErrNull
	}
	s.thread.Write(s.Address, append([]byte(text[:min(len(text), int(size)-1)]), 0))
	return nil
}

func (s *String) bind(t *Thread, address Address) { *s = StringAt(t, address) }

// Bytes returns the memory of some values that hold no Go pointers.
func Bytes[T any](values []T) []byte {
	var zero T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(zero)))
}

func bytesOf[T any](value *T) []byte { return Bytes(unsafe.Slice(value, 1)) }
