package launch

import (
	"fmt"
	"math/bits"
	"slices"
)

// A Texture is a texture or surface object: a way to read or write a buffer by
// coordinates. Its fields are those of launch.json. Its shape, such as 2D or
// layered, is in the instructions that use it.
type Texture struct {
	Handle uint64 `json:"handle"` // as the kernel is given it
	Buffer string `json:"buffer"`
	Offset uint64 `json:"offset,omitzero"`
	// Extent is in texels, and at least 1 along each axis. Layers and the faces of a cube lie along z.
	Extent Dim    `json:"extent"`
	Pitch  uint64 `json:"pitch"` // bytes from one row to the next

	Channels uint8       `json:"channels"`
	Bits     uint8       `json:"bits"` // of a channel
	Kind     ChannelKind `json:"kind"`

	Address [3]AddressMode `json:"address,omitzero"` // "" clamps
	Border  [4]float32     `json:"border,omitzero"`
	// Linear interpolates between texels.
	Linear bool `json:"linear,omitzero"`
	// Normalized coordinates run from 0 to 1.
	Normalized bool `json:"normalized,omitzero"`
	// ReadAsFloat scales an integer channel to lie between -1 and 1.
	ReadAsFloat bool `json:"read_as_float,omitzero"`
}

// A ChannelKind says how a channel's bits are read.
type ChannelKind string

// The kinds of channel.
const (
	UnsignedChannel ChannelKind = "unsigned"
	SignedChannel   ChannelKind = "signed"
	FloatChannel    ChannelKind = "float"
)

// An AddressMode says what lies beyond a texture's edge.
type AddressMode string

// The address modes. Wrap and Mirror clamp unless the coordinates are normalized.
const (
	Clamp  AddressMode = "clamp"
	Wrap   AddressMode = "wrap"
	Mirror AddressMode = "mirror"
	Border AddressMode = "border"
)

// TexelBytes returns the size of one texel.
func (t *Texture) TexelBytes() uint64 { return uint64(t.Channels) * uint64(t.Bits) / 8 }

func (l *Launch) checkTextures() error {
	handles := map[uint64]bool{}
	for i, t := range l.Textures {
		field := fmt.Sprintf("textures[%d]", i)
		isMode := func(m AddressMode) bool { return slices.Contains([]AddressMode{"", Clamp, Wrap, Mirror, Border}, m) }
		switch b := l.Buffer(t.Buffer); {
		case handles[t.Handle]:
			return faultf(field+".handle", "%d is also that of an earlier texture", t.Handle)
		case b == nil:
			return faultf(field+".buffer", `"buffers" has none named %q`, t.Buffer)
		case t.Channels < 1 || t.Channels > 4:
			return faultf(field+".channels", "give 1 to 4")
		case t.Kind != UnsignedChannel && t.Kind != SignedChannel && t.Kind != FloatChannel:
			return faultf(field+".kind", "give unsigned, signed or float")
		case t.Bits != 16 && t.Bits != 32 && (t.Bits != 8 || t.Kind == FloatChannel):
			return faultf(field+".bits", "give 16 or 32, or for integers 8")
		case !isMode(t.Address[0]) || !isMode(t.Address[1]) || !isMode(t.Address[2]):
			return faultf(field+".address", "give clamp, wrap, mirror or border for each axis")
		case slices.Contains(t.Extent[:], 0):
			return faultf(field+".extent", "give at least 1 for each axis")
		case !t.fits(b.Data.Size()):
			return faultf(field, "reaches beyond the %d bytes of %q, or its rows overlap", b.Data.Size(), t.Buffer)
		}
		handles[t.Handle] = true
	}
	return nil
}

func (t *Texture) fits(size uint64) bool {
	row := uint64(t.Extent[0]) * t.TexelBytes()
	overflow, lastRow := bits.Mul64(uint64(t.Extent[1])*uint64(t.Extent[2])-1, t.Pitch)
	return overflow == 0 && row <= t.Pitch && max(t.Offset, lastRow) <= size && t.Offset+lastRow+row <= size
}
