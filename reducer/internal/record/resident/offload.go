package resident

import (
	"context"
	"path"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/fatbin"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

// An OffloadLibrary is what clang passes to __tgt_register_lib.
type OffloadLibrary struct {
	Count   int32
	Images  shim.Address
	Entries [2]shim.Address
}

// An OffloadImage is one architecture's code in an OffloadLibrary.
type OffloadImage struct {
	Start, End shim.Address
	Entries    [2]shim.Address
}

// RegisterOffload registers the images of an OpenMP program, each under its address.
func (c *Code) RegisterOffload(t *shim.Thread, library OffloadLibrary) ([]OffloadImage, error) {
	images, err := shim.At[OffloadImage](t, library.Images).Slice(uint64(library.Count))
	for _, image := range images {
		c.Register(image.Start, image.Start)
	}
	return images, err
}

// SourceFile returns a file that the device code comes from, by its name on the compiler's command line.
func (c *Code) SourceFile(name string) (file ir.SourceFile, found bool) {
	for _, i := range c.images {
		if i.unit == nil || i.unit.whole == nil {
			continue
		}
		for _, file := range i.unit.sourceFiles() {
			if path.IsAbs(file.Name) {
				file.Directory = ""
			}
			if path.Clean(file.Name) == path.Clean(name) || path.Join(file.Directory, file.Name) == path.Clean(name) {
				return file, true
			}
		}
	}
	return file, false
}

// Cubin returns what the offload runtime is to see in place of an image. The
// error is a *MissingError if the image has no IR.
func (c *Code) Cubin(ctx context.Context, handle shim.Address) ([]byte, error) {
	// The runtime reads its own small records from the image, and a user's array from the device.
	const maxReadBytes = 4 << 10
	var symbols []fatbin.Symbol
	found := false
	err := c.search(ctx, Symbol{Module: handle}, func(u *Unit) (bool, error) {
		m, err := u.module("")
		if err != nil {
			return false, err
		}
		found = true
		for _, f := range m.Kernels() {
			symbols = append(symbols, fatbin.Symbol{Name: f.Name, Kernel: true})
		}
		layout := m.Layout()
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
		return false, nil
	})
	if err == nil && !found {
		err = c.missing("its target regions", handle)
	}
	return fatbin.Cubin(uint64(handle), symbols), err
}
