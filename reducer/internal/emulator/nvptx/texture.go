package nvptx

import (
	"math"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/vm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ptx"
)

// A geometry says what the coordinates of an instruction are. A layer comes first.
type geometry struct {
	axes          int
	layered, cube bool
}

var geometries = map[string]geometry{
	"1d": {axes: 1}, "2d": {axes: 2}, "3d": {axes: 3}, "a1d": {axes: 1, layered: true}, "a2d": {axes: 2, layered: true},
	"cube": {axes: 3, cube: true}, "acube": {axes: 3, cube: true, layered: true},
}

// A boundTexture is a texture with the place of its first texel.
type boundTexture struct {
	launch.Texture
	address, provenance uint64
}

// A textureOperand is [handle, {layer, x, y, z}].
type textureOperand struct {
	geometry
	handle, layer vm.Reg
	coordinates   [3]vm.Reg
	byHandle      map[uint64]*boundTexture
}

func (o *textureOperand) texture(handle uint64) *boundTexture {
	if o.byHandle[handle] == nil {
		vm.GiveUp(`%#x is used as a texture or surface, and the case's "textures" have no such handle`, handle)
	}
	return o.byHandle[handle]
}

func (p *assembler) takeGeometry() geometry {
	g := geometries[p.unread.TakeIf(func(m string) bool { return geometries[m].axes != 0 })]
	if g.axes == 0 {
		p.refuse()
	}
	return g
}

func (p *assembler) textureOperand(i int, g geometry, coordinate ptxType) *textureOperand {
	operand := p.operand(i)
	if operand.Kind != ptx.Address || len(operand.Elements) != 2 {
		p.refuse()
	}
	o := &textureOperand{geometry: g, handle: p.read(operand.Elements[0], unsigned(64)), byHandle: map[uint64]*boundTexture{}}
	given := operand.Elements[1].Members()
	if g.layered {
		o.layer, given = p.read(given[0], u32), given[1:]
	}
	if len(given) < g.axes {
		p.refuse()
	}
	for axis := range g.axes {
		o.coordinates[axis] = p.read(given[axis], coordinate)
	}
	for _, t := range p.Launch().Textures {
		address, provenance := p.BufferAddress(t.Buffer)
		o.byHandle[t.Handle] = &boundTexture{t, address + t.Offset, provenance}
	}
	return o
}

// fetch compiles tex. Its reads are not checked: none can leave the texture.
func (p *assembler) fetch() {
	p.take("base")
	p.take("v4")
	g, result, coordinate := p.takeGeometry(), p.takeType(), p.takeType()
	o := p.textureOperand(1, g, coordinate)
	if result.Bits != 32 || len(p.Operands) != 2 || len(p.Results()) != 4 {
		p.refuse()
	}
	var channels []vm.Reg
	p.guarded(func() {
		channels = p.ComputeInThread([]vm.Reg{o.handle, o.layer, o.coordinates[0], o.coordinates[1], o.coordinates[2]}, 4, func(t vm.Thread, in, out []uint64) {
			s := sampler{t, o.texture(in[0]), g}
			copy(out, s.sample(in[1], [3]uint64(in[2:]), coordinate.Format != nil))
		})
	})
	p.result(channels...)
}

// A sampler follows the appendix on texture fetching of CUDA's programming guide.
type sampler struct {
	thread vm.Thread
	*boundTexture
	geometry
}

func (s sampler) sample(layer uint64, coordinates [3]uint64, isFloat bool) []uint64 {
	var at [3]int64
	if !isFloat { // as tex1Dfetch has it
		for axis, c := range coordinates {
			at[axis] = arith.SignExtend(c, 32)
		}
		if s.layered {
			at[2] = int64(layer)
		}
		return s.texel(at)
	}
	var position, fraction [3]float64
	for axis, c := range coordinates {
		position[axis] = float64(arith.ToSingle(c))
	}
	axes, layers := s.axes, uint64(s.Extent[2])
	if s.cube {
		var face uint64
		position, face = onCube(position)
		axes, at[2] = 2, int64(6*min(layer, max(layers/6, 1)-1)+face)
	} else if s.layered {
		at[2] = int64(min(layer, layers-1))
	}
	for axis := range axes {
		at[axis], fraction[axis] = s.locate(position[axis], axis)
	}
	if !s.Linear {
		return s.texel(s.folded(at, axes))
	}
	return s.interpolate(at, fraction, axes)
}

// locate returns the texel at or before a position, and how far it is from there to the next.
func (s sampler) locate(position float64, axis int) (index int64, fraction float64) {
	const weightSteps, farAway = 256, 1 << 40
	if s.Normalized || s.cube {
		position = float64(float32(position) * float32(s.Extent[axis]))
	}
	if math.IsNaN(position) {
		position = 0
	}
	if s.Linear {
		position = math.Round((position-0.5)*weightSteps) / weightSteps
	}
	position = min(max(position, -farAway), farAway)
	return int64(math.Floor(position)), position - math.Floor(position)
}

func (s sampler) interpolate(first [3]int64, fraction [3]float64, axes int) []uint64 {
	var sum [4]float64
	for corner := range 1 << axes {
		at, weight := first, 1.0
		for axis := range axes {
			step := corner >> axis & 1
			at[axis] += int64(step)
			weight *= [2]float64{1 - fraction[axis], fraction[axis]}[step]
		}
		if weight == 0 {
			continue
		}
		for channel, bits := range s.texel(s.folded(at, axes)) {
			sum[channel] += weight * float64(arith.ToSingle(bits))
		}
	}
	result := make([]uint64, len(sum))
	for channel, x := range sum {
		result[channel] = arith.FromSingle(float32(x))
	}
	return result
}

// folded brings coordinates inside the texture, unless it has a border.
func (s sampler) folded(at [3]int64, axes int) [3]int64 {
	for axis := range axes {
		n, i := int64(s.Extent[axis]), at[axis]
		switch mode, repeats := s.Address[axis], s.Normalized && !s.cube; {
		case mode == launch.Wrap && repeats:
			at[axis] = (i%n + n) % n
		case mode == launch.Mirror && repeats:
			i = (i%(2*n) + 2*n) % (2 * n)
			at[axis] = min(i, 2*n-1-i)
		case mode != launch.Border:
			at[axis] = min(max(i, 0), n-1)
		}
	}
	return at
}

// texel returns four channels, as integers or as floats.
func (s sampler) texel(at [3]int64) []uint64 {
	channels := make([]uint64, 4)
	isFloat := s.Kind == launch.FloatChannel || s.ReadAsFloat
	for axis, i := range at {
		if uint64(i) < uint64(s.Extent[axis]) {
			continue
		}
		for channel, x := range s.Border {
			channels[channel] = uint64(uint32(int32(x)))
			if isFloat {
				channels[channel] = arith.FromSingle(x)
			}
		}
		return channels
	}
	address, size := s.rowAt(uint64(at[1]), uint64(at[2]))+uint64(at[0])*s.TexelBytes(), uint64(s.Bits/8)
	for i := range uint64(s.Channels) {
		channels[i] = s.converted(s.thread.Read(address+i*size, size))
	}
	return channels
}

func (t *boundTexture) rowAt(y, z uint64) uint64 {
	return t.address + (z*uint64(t.Extent[1])+y)*t.Pitch
}

func (s sampler) converted(bits uint64) uint64 {
	signed := arith.SignExtend(bits, s.Bits)
	switch {
	case s.Kind == launch.FloatChannel && s.Bits == 16:
		return arith.Single.Encode(arith.Half.Decode(bits))
	case s.Kind == launch.SignedChannel && s.ReadAsFloat:
		return arith.Single.Encode(max(float64(signed)/float64(arith.LowBits(s.Bits-1)), -1))
	case s.Kind == launch.UnsignedChannel && s.ReadAsFloat:
		return arith.Single.Encode(float64(bits) / float64(arith.LowBits(s.Bits)))
	case s.Kind == launch.SignedChannel:
		return uint64(uint32(signed))
	}
	return bits
}

// onCube returns the face that a direction points at, and the place on it.
func onCube(direction [3]float64) (place [3]float64, face uint64) {
	x, y, z := direction[0], direction[1], direction[2]
	var major, s, t float64
	switch {
	case math.Abs(x) > math.Abs(y) && math.Abs(x) > math.Abs(z):
		face, major, s, t = 0, x, -z*math.Copysign(1, x), -y
	case math.Abs(y) > math.Abs(z):
		face, major, s, t = 2, y, x, z*math.Copysign(1, y)
	default:
		face, major, s, t = 4, z, x*math.Copysign(1, z), -y
	}
	return [3]float64{(s/math.Abs(major) + 1) / 2, (t/math.Abs(major) + 1) / 2}, face + arith.Bit(major < 0)
}

// surfaceStatement compiles suld.b and sust.b, whose x is in bytes, as a load or store.
func (p *assembler) surfaceStatement() {
	p.unread.DropCacheHints()
	g, beyondEdge, stores := p.takeGeometry(), p.take("trap", "clamp", "zero"), int(arith.Bit(p.Opcode == "sust"))
	if p.take("b") == "" || g.cube || p.condition != 0 {
		p.refuse()
	}
	t, vector, registers := p.transfer(stores)
	o, size := p.textureOperand(1-stores, g, u32), p.Layout().Size(vector)
	if g.layered {
		o.coordinates[2] = o.layer
	}
	place := p.ComputeMany(append([]vm.Reg{o.handle}, o.coordinates[:]...), 3, func(in, out []uint64) {
		s, inside := o.texture(in[0]), true
		last := [3]int64{int64(uint64(s.Extent[0])*s.TexelBytes() - size), int64(s.Extent[1]) - 1, int64(s.Extent[2]) - 1}
		var at [3]uint64
		for axis, c := range in[1:] {
			wanted := arith.SignExtend(c, 32)
			at[axis] = uint64(max(min(wanted, last[axis]), 0))
			inside = inside && int64(at[axis]) == wanted
		}
		out[0], out[1], out[2] = s.rowAt(at[1], at[2])+at[0], s.provenance, arith.Bit(inside || beyondEdge == "clamp")
	})
	pointer, inside := place[:2], place[2]
	if beyondEdge == "trap" {
		p.OnlyWhere(p.Bitwise(ir.Xor, inside, p.Constant(1)), func() { p.Fail(failure.Trap, nil) })
	}
	var values []vm.Reg
	if stores == 1 {
		for _, register := range registers {
			values = append(values, p.read(register, t))
		}
		p.OnlyWhere(inside, func() { p.Store(pointer, vector, vm.WidestAccess, values) })
		return
	}
	p.OnlyWhere(inside, func() { values = p.Load(pointer, vector, vm.WidestAccess) })
	for i, register := range registers {
		p.write(register, vm.AsmValue{Bits: p.Pick(inside, values[i], p.Constant(0))})
	}
}
