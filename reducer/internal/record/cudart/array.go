package cudart

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/resident"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

var arrayRows = []shim.Row{
	shim.On((*thread).describeChannels, "@CreateChannelDesc"),
	shim.On((*thread).mallocArray, "cudaMallocArray"),
	shim.On((*thread).malloc3DArray, "cudaMalloc3DArray"),
	shim.On((*thread).createArray, "cuArrayCreate_v2"),
	shim.On((*thread).create3DArray, "cuArray3DCreate_v2"),
	shim.On((*thread).freeArray, "cudaFreeArray cuArrayDestroy"),
	shim.On((*thread).arrayInfo, "cudaArrayGetInfo"),
	shim.On(func(t *thread, out shim.Pointer[channels], handle address) error {
		return t.arrayInfo(out, shim.Pointer[extent]{}, shim.Pointer[uint32]{}, handle)
	}, "cudaGetChannelDesc"),
}

// channels is a cudaChannelFormatDesc.
type channels struct {
	Bits [4]int32
	Kind int32
}

// The values of cudaChannelFormatKind that are plain numbers.
const signedChannels, unsignedChannels, floatChannels = 0, 1, 2

func (c channels) bytes() uint64 { return uint64(c.Bits[0]+c.Bits[1]+c.Bits[2]+c.Bits[3]) / 8 }

func (c channels) count() int { return int(c.bytes()) * 8 / int(c.Bits[0]) }

func (c channels) check() error {
	if c.Kind > floatChannels {
		return unmodelled(fmt.Sprint("the channel format ", c.Kind))
	}
	width := c.Bits[0]
	sound := width == 8 && c.Kind != floatChannels || width == 16 || width == 32
	if !sound || c.Kind < 0 || !slices.Contains([][4]int32{{width}, {width, width}, {width, width, width, width}}, c.Bits) {
		return invalidChannel
	}
	return nil
}

// A driverFormat is a CUarray_format and a number of channels.
type driverFormat struct{ Format, Count uint32 }

func (f driverFormat) channels() (c channels, err error) {
	formats := map[uint32]struct{ kind, bits int32 }{
		0x01: {unsignedChannels, 8}, 0x02: {unsignedChannels, 16}, 0x03: {unsignedChannels, 32},
		0x08: {signedChannels, 8}, 0x09: {signedChannels, 16}, 0x0a: {signedChannels, 32},
		0x10: {floatChannels, 16}, 0x20: {floatChannels, 32},
	}
	format, known := formats[f.Format]
	if !known {
		return c, unmodelled(fmt.Sprintf("the array format %#x", f.Format))
	}
	c.Kind = format.kind
	for i := range min(f.Count, 4) {
		c.Bits[i] = format.bits
	}
	return c, nil
}

// An array's elements lie row after row, with no padding.
type array struct {
	start  address
	format channels
	extent extent // in elements; 0 for a dimension that it lacks
	flags  uint32
}

func (a *array) inBytes() extent {
	return extent{product(a.extent.Width, a.format.bytes()), max(a.extent.Height, 1), max(a.extent.Depth, 1)}
}

// describeChannels returns a struct, for which x86-64 passes a hidden first argument.
func (t *thread) describeChannels(out shim.Pointer[channels], x, y, z, w, kind int32) (address, error) {
	if runtime.GOARCH != "amd64" {
		return 0, unmodelled("this function except on x86-64")
	}
	return out.Address, out.Set(channels{[4]int32{x, y, z, w}, kind})
}

func (t *thread) newArray(out shim.Pointer[address], a array) error {
	if err := a.format.check(); err != nil {
		return err
	}
	if a.extent.Width == 0 {
		return invalidValue
	}
	size := a.inBytes()
	memory, err := t.allocate(product(size.Width, size.Height, size.Depth), resident.Array)
	if err == nil { // textures and surfaces do not follow what is unwritten
		memory.Data = launch.Zeros(memory.Size)
	}
	if err != nil {
		return err
	}
	a.start = memory.Address
	return out.Set(t.handles.add(&a))
}

func (t *thread) mallocArray(out shim.Pointer[address], format shim.Pointer[channels], width, height uint64, flags uint32) error {
	return t.malloc3DArray(out, format, extent{width, height, 0}, flags)
}

func (t *thread) malloc3DArray(out shim.Pointer[address], pointer shim.Pointer[channels], e extent, flags uint32) error {
	format, err := pointer.Get()
	if err != nil {
		return err
	}
	return t.newArray(out, array{format: format, extent: e, flags: flags})
}

type arrayDescriptor struct {
	Width, Height uint64
	Format        driverFormat
}

func (t *thread) createArray(out shim.Pointer[address], pointer shim.Pointer[arrayDescriptor]) error {
	d, err := pointer.Get()
	if err != nil {
		return err
	}
	return t.newDriverArray(out, array3DDescriptor{extent{d.Width, d.Height, 0}, d.Format, 0})
}

type array3DDescriptor struct {
	Extent extent
	Format driverFormat
	Flags  uint32
}

func (t *thread) create3DArray(out shim.Pointer[address], pointer shim.Pointer[array3DDescriptor]) error {
	d, err := pointer.Get()
	if err != nil {
		return err
	}
	return t.newDriverArray(out, d)
}

func (t *thread) newDriverArray(out shim.Pointer[address], d array3DDescriptor) error {
	format, err := d.Format.channels()
	if err != nil {
		return err
	}
	return t.newArray(out, array{format: format, extent: d.Extent, flags: d.Flags})
}

func (t *thread) freeArray(handle address) error {
	if handle == 0 {
		return nil
	}
	a, err := lookUp[array](t, handle)
	if err != nil {
		return err
	}
	return cmp.Or(t.free(a.start), destroy[array](t, handle))
}

func (t *thread) arrayInfo(format shim.Pointer[channels], e shim.Pointer[extent], flags shim.Pointer[uint32], handle address) error {
	a, err := lookUp[array](t, handle)
	if err != nil {
		return err
	}
	format.SetIfWanted(a.format)
	e.SetIfWanted(a.extent)
	flags.SetIfWanted(a.flags)
	return nil
}

var arrayCopyRows = []shim.Row{
	shim.On(func(t *thread, to address, x, y uint64, from address, pitch, width, height uint64, _ int32, stream address) error {
		return t.copySides(side{Pitched: pitched{Start: from, Pitch: pitch}}, side{Array: to, X: x, Y: y}, extent{width, height, 1}, stream)
	}, "cudaMemcpy2DToArray cudaMemcpy2DToArrayAsync"),
	shim.On(func(t *thread, to address, pitch uint64, from address, x, y, width, height uint64, _ int32, stream address) error {
		return t.copySides(side{Array: from, X: x, Y: y}, side{Pitched: pitched{Start: to, Pitch: pitch}}, extent{width, height, 1}, stream)
	}, "cudaMemcpy2DFromArray cudaMemcpy2DFromArrayAsync"),
	shim.On(func(t *thread, to address, toX, toY uint64, from address, x, y, width, height uint64) error {
		return t.copySides(side{Array: from, X: x, Y: y}, side{Array: to, X: toX, Y: toY}, extent{width, height, 1}, 0)
	}, "cudaMemcpy2DArrayToArray"),
	shim.On(func(t *thread, to address, x, y uint64, from address, size uint64, _ int32, stream address) error {
		return t.copyLinear(t.inArray(to, x, y), from, size, stream)
	}, "cudaMemcpyToArray cudaMemcpyToArrayAsync"),
	shim.On(func(t *thread, to, from address, x, y, size uint64, _ int32, stream address) error {
		return t.copyLinear(to, t.inArray(from, x, y), size, stream)
	}, "cudaMemcpyFromArray cudaMemcpyFromArrayAsync"),
}

// inArray returns the address of a byte in a row. For a bad handle it is 0, which a copy refuses.
func (t *thread) inArray(handle address, x, y uint64) address {
	r, _ := t.regionOf(side{Array: handle, X: x, Y: y}, extent{})
	return r.start
}
