// Package resident follows what a process has put on its devices, real or
// emulated: code and memory. From these it makes a launch of a call.
package resident

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases/caseio"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/devicertl"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/fatbin"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/source"
)

// Given returns the user's own modules that may define a symbol, or for "" all.
type Given func(symbol string) []*ir.Module

// A Symbol names a kernel or a variable.
type Symbol struct {
	// Module is an image's handle. With any other value, every image is searched.
	Module shim.Address
	Name   string
}

// Code is the device code of a process.
type Code struct {
	// Symbols are by the pointers and handles that the program knows them by.
	Symbols map[shim.Address]Symbol

	memory io.ReaderAt
	given  Given
	units  map[*ir.Module]*Unit // of the given modules
	images []*image
}

// An image is read only once it is needed, as a program may have hundreds.
type image struct {
	handle  shim.Address
	address shim.Address // 0 once it has been read
	code    fatbin.Code
	unit    *Unit // nil until it is needed, and if the image has neither IR nor PTX
}

// NewCode returns the code of a process that has registered none yet.
func NewCode(memory io.ReaderAt, given Given) *Code {
	return &Code{Symbols: map[shim.Address]Symbol{}, memory: memory, given: given, units: map[*ir.Module]*Unit{}}
}

// Fork returns the code of a child process.
func (c *Code) Fork(memory io.ReaderAt) *Code {
	child := &Code{Symbols: maps.Clone(c.Symbols), memory: memory, given: c.given, units: maps.Clone(c.units)}
	for _, i := range c.images {
		child.images = append(child.images, new(*i))
	}
	return child
}

// Register notes an image that stays at its address until Remove.
func (c *Code) Register(handle, address shim.Address) {
	c.Remove(handle)
	c.images = append(c.images, &image{handle: handle, address: address})
}

// Load notes an image that has been read.
func (c *Code) Load(handle shim.Address, code fatbin.Code) {
	c.Remove(handle)
	c.images = append(c.images, &image{handle: handle, code: code})
}

// Remove forgets an image.
func (c *Code) Remove(handle shim.Address) {
	c.images = slices.DeleteFunc(c.images, func(i *image) bool { return i.handle == handle })
}

// Has reports whether a handle is an image's.
func (c *Code) Has(handle shim.Address) bool { return c.image(handle) != nil }

func (c *Code) image(handle shim.Address) *image {
	for _, i := range c.images {
		if i.handle == handle {
			return i
		}
	}
	return nil
}

// PointerTo returns what the program knows a symbol by, or 0.
func (c *Code) PointerTo(symbol Symbol) shim.Address {
	for pointer, s := range c.Symbols {
		if s == symbol {
			return pointer
		}
	}
	return 0
}

func (c *Code) open(ctx context.Context, i *image) (*Unit, error) {
	if i.address != 0 {
		code, err := fatbin.Read(c.memory, uint64(i.address))
		if err != nil {
			return nil, err
		}
		i.address, i.code = 0, code
	}
	switch {
	case i.unit != nil:
	case i.code.Bitcode != nil:
		m, err := caseio.ParseModule(ctx, "the program's device code", i.code.Bitcode)
		if err == nil && devicertl.IsMissing(m) {
			m, err = withRuntime(ctx, m, i.code.Bitcode)
		}
		if err != nil {
			return nil, err
		}
		source.NameFromDisk(m)
		i.unit = &Unit{whole: m}
	case i.code.PTX != nil:
		i.unit = unitOfPTX(i.code.PTX)
	}
	return i.unit, nil
}

func withRuntime(ctx context.Context, m *ir.Module, bitcode []byte) (*ir.Module, error) {
	linked, err := devicertl.Link(ctx, m, bitcode)
	if err != nil {
		return nil, err
	}
	return caseio.ParseModule(ctx, "the program's device code", linked)
}

// search offers the units that may define a symbol, the user's first, until one is taken.
func (c *Code) search(ctx context.Context, s Symbol, take func(*Unit) (bool, error)) error {
	for _, m := range c.given(s.Name) {
		if c.units[m] == nil {
			c.units[m] = &Unit{whole: m}
		}
		if taken, err := take(c.units[m]); taken || err != nil {
			return err
		}
	}
	images := c.images
	if i := c.image(s.Module); i != nil {
		images = []*image{i}
	}
	for _, i := range images {
		unit, err := c.open(ctx, i)
		if err != nil {
			return err
		}
		if unit == nil {
			continue
		}
		if taken, err := take(unit); taken || err != nil {
			return err
		}
	}
	return nil
}

// Kernel returns a kernel. The error is a *MissingError if there is no code for it.
func (c *Code) Kernel(ctx context.Context, s Symbol) (*Kernel, error) {
	var k *Kernel
	err := c.search(ctx, s, func(u *Unit) (bool, error) {
		if !u.hasKernel(s.Name) {
			return false, nil
		}
		m, err := u.module(s.Name)
		if err == nil {
			k = &Kernel{u, m, m.Func(s.Name)}
		}
		return true, err
	})
	if k == nil && err == nil {
		err = c.missing("the kernel "+s.Name, s.Module)
	}
	return k, err
}

// Variable returns a variable. The error is a *MissingError if there is no code for it.
func (c *Code) Variable(ctx context.Context, s Symbol) (*Variable, error) {
	var v *Variable
	err := c.search(ctx, s, func(u *Unit) (found bool, err error) {
		v, err = u.variable(s.Name)
		return v != nil, err
	})
	if v == nil && err == nil {
		err = c.missing("the variable "+s.Name, s.Module)
	}
	return v, err
}

// Target returns what the first of the program's code was compiled for, or else the zero Target.
func (c *Code) Target(ctx context.Context) (t gpu.Target, err error) {
	err = c.search(ctx, Symbol{}, func(u *Unit) (known bool, _ error) {
		t, known = u.target()
		return known, nil
	})
	return t, err
}

// A MissingError says that the program holds no code that we can read for something.
type MissingError struct {
	// Absent is set if its image can be read, and has no such thing.
	Absent bool

	what        string
	machineCode int
}

func (c *Code) missing(what string, handle shim.Address) error {
	e := &MissingError{what: what}
	if i := c.image(handle); i != nil {
		e.Absent, e.machineCode = i.unit != nil, i.code.MachineCode
	}
	return e
}

func (e *MissingError) Error() string {
	if e.machineCode != 0 && !e.Absent {
		return fmt.Sprintf("the program holds only machine code for %s, and no PTX; build it with -gencode arch=compute_%[2]d,code=compute_%[2]d "+
			"(in CMake, CUDA_ARCHITECTURES %[2]d without -real; for clang, --cuda-include-ptx=all)", e.what, e.machineCode)
	}
	return fmt.Sprintf("the program holds no IR for %s; embed it (for OpenMP, build with -fopenmp-target-jit; for HIP, with -Xclang -fembed-bitcode=all), "+
		"or give it with --module; docs/recording.md has the compile lines", e.what)
}
