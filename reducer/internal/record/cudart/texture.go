package cudart

import (
	"maps"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

var textureRows = []shim.Row{
	shim.On(createTexture[channels, runtimeSampling], "cudaCreateTextureObject"),
	shim.On(createTexture[driverFormat, driverSampling], "cuTexObjectCreate"),
	shim.On(createSurface[channels], "cudaCreateSurfaceObject"),
	shim.On(createSurface[driverFormat], "cuSurfObjectCreate"),
	shim.On((*thread).destroyTexture, "cudaDestroyTextureObject cudaDestroySurfaceObject cuTexObjectDestroy cuSurfObjectDestroy"),
}

// A texture is a texture or surface object, which gets its buffer's name at each launch.
type texture struct {
	launch.Texture
	start address
}

// A format is how the runtime or the driver describes a texel.
type format interface{ channels() (channels, error) }

func (c channels) channels() (channels, error) { return c, nil }

// A resource is a cudaResourceDesc or a CUDA_RESOURCE_DESC.
type resource[F format] struct {
	Kind   uint32
	Memory address // an array's handle, or else the first texel
	Format F
	// Width is in bytes for linear memory, and in texels for pitched.
	Width, Height, Pitch uint64
}

func textureOver[F format](t *thread, pointer shim.Pointer[resource[F]]) (*texture, error) {
	const ofArray, mipmapped, linear, withPitch = 0, 1, 2, 3
	r, err := pointer.Get()
	if err != nil {
		return nil, err
	}
	switch r.Kind {
	case ofArray:
		a, err := lookUp[array](t, r.Memory)
		if err != nil {
			return nil, err
		}
		return t.newTexture(a.start, a.format, a.inBytes(), a.inBytes().Width)
	case mipmapped:
		return nil, unmodelled("mipmaps")
	}
	c, err := r.Format.channels()
	switch {
	case err != nil:
		return nil, err
	case r.Kind == linear:
		return t.newTexture(r.Memory, c, line(r.Width), r.Width)
	case r.Kind == withPitch:
		return t.newTexture(r.Memory, c, extent{product(r.Width, c.bytes()), r.Height, 1}, r.Pitch)
	}
	return nil, invalidValue
}

func (t *thread) newTexture(start address, c channels, size extent, pitch uint64) (*texture, error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	a := t.memory.Find(start)
	if a == nil || size.Width < c.bytes() || size.empty() || pitch < size.Width ||
		(region{start, pitch, product(pitch, size.Height)}).span(size) > a.Size-a.Offset(start) {
		return nil, invalidValue
	}
	kinds := [...]launch.ChannelKind{signedChannels: launch.SignedChannel, unsignedChannels: launch.UnsignedChannel, floatChannels: launch.FloatChannel}
	return &texture{start: start, Texture: launch.Texture{
		Extent: launch.Dim{uint32(size.Width / c.bytes()), uint32(size.Height), uint32(size.Depth)}, Pitch: pitch,
		Channels: uint8(c.count()), Bits: uint8(c.Bits[0]), Kind: kinds[c.Kind],
	}}, nil
}

// A sampling is how the runtime or the driver says that a texture is read.
type sampling interface{ inRuntimeForm() runtimeSampling }

// A runtimeSampling is the start of a cudaTextureDesc.
type runtimeSampling struct {
	Address                   [3]uint32
	Linear, ReadAsFloat, SRGB uint32
	Border                    [4]float32
	Normalized                uint32
}

func (s runtimeSampling) inRuntimeForm() runtimeSampling { return s }

// A driverSampling is the start of a CUDA_TEXTURE_DESC.
type driverSampling struct {
	Address       [3]uint32
	Linear, Flags uint32
	_             [5]uint32 // for mipmaps
	Border        [4]float32
}

func (s driverSampling) inRuntimeForm() runtimeSampling {
	const asInteger, normalized, sRGB = 0x1, 0x2, 0x10
	return runtimeSampling{s.Address, s.Linear, ^s.Flags & asInteger, s.Flags & sRGB, s.Border, s.Flags & normalized}
}

func createTexture[F format, S sampling](t *thread, out shim.Pointer[address], r shim.Pointer[resource[F]], pointer shim.Pointer[S], view address) error {
	x, err := textureOver(t, r)
	if err != nil {
		return err
	}
	given, err := pointer.Get()
	if err != nil {
		return err
	}
	s := given.inRuntimeForm()
	modes := []launch.AddressMode{launch.Wrap, launch.Clamp, launch.Mirror, launch.Border}
	switch {
	case view != 0 || s.SRGB != 0:
		return unmodelled("views of textures, or sRGB")
	case int(slices.Max(s.Address[:])) >= len(modes):
		return invalidValue
	}
	for axis, mode := range s.Address {
		x.Address[axis] = modes[mode]
	}
	x.Linear, x.Normalized, x.Border = s.Linear != 0, s.Normalized != 0, s.Border
	x.ReadAsFloat = s.ReadAsFloat != 0 && x.Kind != launch.FloatChannel && x.Bits < 32
	return t.addTexture(out, x)
}

func createSurface[F format](t *thread, out shim.Pointer[address], r shim.Pointer[resource[F]]) error {
	x, err := textureOver(t, r)
	if err != nil {
		return err
	}
	return t.addTexture(out, x)
}

// addTexture gives small handles, as a driver does; some programs keep them in 32 bits.
func (t *thread) addTexture(out shim.Pointer[address], x *texture) error {
	t.lastTexture++
	x.Handle, t.textures[t.lastTexture] = uint64(t.lastTexture), x
	return out.Set(t.lastTexture)
}

func (t *thread) destroyTexture(handle address) error {
	delete(t.textures, handle)
	return nil
}

// texturesOf returns the textures whose memory is among a launch's buffers.
func (t *thread) texturesOf(l *launch.Launch) (textures []launch.Texture) {
	for _, handle := range slices.Sorted(maps.Keys(t.textures)) {
		x := *t.textures[handle]
		for _, b := range l.Buffers {
			if offset := uint64(x.start) - b.Address; offset < b.Data.Size() {
				x.Buffer, x.Offset = b.Name, offset
				textures = append(textures, x.Texture)
			}
		}
	}
	return textures
}
