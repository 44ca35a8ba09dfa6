package record

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases/caseio"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/fatbin"
)

const noIRCure = "embed it (for OpenMP, build with -fopenmp-target-jit), or give it with --module; docs/recording.md has the compile lines"

// code is the device code of a process.
type code struct {
	memory  io.ReaderAt
	given   func(symbol string) []*ir.Module
	images  []*image
	symbols map[uint64]symbol // by the pointers that stand for kernels and variables
}

// An image is read only once it is needed, as a program may have hundreds.
type image struct {
	handle, address uint64
	read            bool
	module          *ir.Module // nil if it has no IR
}

type symbol struct {
	module uint64 // an image's handle, except for a module that a real driver has loaded
	name   string
}

func newCode(memory io.ReaderAt, given func(string) []*ir.Module) *code {
	return &code{memory: memory, given: given, symbols: map[uint64]symbol{}}
}

func (c *code) addImage(handle, address uint64) {
	c.images = slices.DeleteFunc(c.images, func(i *image) bool { return i.handle == handle }) // of an unloaded library
	c.images = append(c.images, &image{handle: handle, address: address})
}

// shadowOf returns the host's twin of a variable, if the program has registered one.
func (c *code) shadowOf(variable symbol) (uint64, bool) {
	for pointer, s := range c.symbols {
		if s == variable {
			return pointer, true
		}
	}
	return 0, false
}

// embedded returns the IR of the image with this handle or, if there is no such image, of all.
func (c *code) embedded(ctx context.Context, handle uint64) ([]*ir.Module, error) {
	images := c.images
	if i := slices.IndexFunc(images, func(i *image) bool { return i.handle == handle }); i >= 0 {
		images = images[i : i+1]
	}
	var modules []*ir.Module
	for _, image := range images {
		if !image.read {
			bitcode, err := fatbin.Bitcode(c.memory, image.address)
			if bitcode != nil {
				image.module, err = caseio.ParseModule(ctx, "the program's device code", bitcode)
			}
			if err != nil {
				return nil, err
			}
			image.read = true
		}
		if image.module != nil {
			modules = append(modules, image.module)
		}
	}
	return modules, nil
}

// definition returns the module that defines a kernel or variable, or nil.
func (c *code) definition(ctx context.Context, s symbol) (*ir.Module, error) {
	defines := func(m *ir.Module) bool {
		f, g := m.Func(s.name), m.Global(s.name)
		return f != nil && len(f.Blocks) > 0 || g != nil && launch.InDeviceMemory(g)
	}
	modules := c.given(s.name)
	if !slices.ContainsFunc(modules, defines) {
		var err error
		if modules, err = c.embedded(ctx, s.module); err != nil {
			return nil, err
		}
	}
	if i := slices.IndexFunc(modules, defines); i >= 0 {
		return modules[i], nil
	}
	return nil, nil
}

// kernel returns the module of a function that the program has registered.
func (c *code) kernel(ctx context.Context, function uint64) (*ir.Module, *ir.Func, error) {
	s, known := c.symbols[function]
	if !known {
		return nil, nil, errors.New("the program launches a kernel that it has not registered; link it to the shared runtime library (-lcudart, not -lcudart_static)")
	}
	m, err := c.definition(ctx, s)
	if err != nil {
		return nil, nil, err
	}
	if m == nil {
		return nil, nil, fmt.Errorf("the program holds no IR for the kernel %s; %s", s.name, noIRCure)
	}
	return m, m.Func(s.name), nil
}

// cubin returns what the offload runtime is to see in place of an image, or nil
// if the image has no IR and a later one may.
func (c *code) cubin(ctx context.Context, handle uint64, last bool) ([]byte, error) {
	// The runtime reads its own small records from the image, and a user's array from the device.
	const maxReadBytes = 4 << 10
	modules, err := c.embedded(ctx, handle)
	if modules = append(modules, c.given("")...); err != nil || len(modules) == 0 && !last {
		return nil, err
	}
	if len(modules) == 0 {
		return nil, fmt.Errorf("the program holds no device IR; %s", noIRCure)
	}
	var symbols []fatbin.Symbol
	for _, m := range modules {
		layout := m.Layout()
		for _, f := range m.Kernels() {
			symbols = append(symbols, fatbin.Symbol{Name: f.Name, Kernel: true})
		}
		for _, g := range m.Globals {
			// The runtime would start a server for an RPC client, which polls device memory.
			if !launch.InDeviceMemory(g) || strings.HasPrefix(g.Name, "__llvm_") {
				continue
			}
			s := fatbin.Symbol{Name: g.Name, Size: layout.Size(g.ValueType)}
			if s.Size <= maxReadBytes {
				contents, _ := launch.InitialContents(layout, g)
				s.Data = contents.Read(0, s.Size)
			}
			symbols = append(symbols, s)
		}
	}
	return fatbin.Cubin(handle, symbols), nil
}

// warpSize is that of the program's kernels.
func (c *code) warpSize(ctx context.Context) (uint64, error) {
	modules, err := c.embedded(ctx, 0)
	for _, m := range slices.Concat(c.given(""), modules) {
		if kernels := m.Kernels(); len(kernels) > 0 {
			return uint64(gpu.TargetOf(m, kernels[0]).WarpSize()), err
		}
	}
	return 32, err
}
