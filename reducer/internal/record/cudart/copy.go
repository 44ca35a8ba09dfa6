package cudart

import (
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

// A function and its Async form share a row; see submitIfAsync.
var copyRows = []shim.Row{
	shim.On((*thread).copyWithKind, "@Memcpy @MemcpyAsync hipMemcpyWithStream"),
	shim.On((*thread).copyLinear, "cuMemcpy cuMemcpyAsync",
		"cuMemcpyHtoD cuMemcpyHtoD_v2 cuMemcpyHtoDAsync cuMemcpyHtoDAsync_v2 hipMemcpyHtoD hipMemcpyHtoDAsync",
		"cuMemcpyDtoH cuMemcpyDtoH_v2 cuMemcpyDtoHAsync cuMemcpyDtoHAsync_v2 hipMemcpyDtoH hipMemcpyDtoHAsync",
		"cuMemcpyDtoD cuMemcpyDtoD_v2 cuMemcpyDtoDAsync cuMemcpyDtoDAsync_v2 hipMemcpyDtoD hipMemcpyDtoDAsync"),
	shim.On((*thread).copyPeer, "@MemcpyPeer @MemcpyPeerAsync cuMemcpyPeer cuMemcpyPeerAsync"),
	shim.On((*thread).copyToSymbol, "@MemcpyToSymbol @MemcpyToSymbolAsync"),
	shim.On((*thread).copyFromSymbol, "@MemcpyFromSymbol @MemcpyFromSymbolAsync"),
	shim.On((*thread).copy2D, "@Memcpy2D @Memcpy2DAsync"),
	shim.On((*thread).copy3D, "@Memcpy3D @Memcpy3DAsync"),
	shim.On((*thread).copy3DPeer, "cudaMemcpy3DPeer cudaMemcpy3DPeerAsync"),
	shim.On((*thread).driverCopy2D, "cuMemcpy2D_v2 cuMemcpy2DAsync_v2 cuMemcpy2DUnaligned_v2"),
	shim.On((*thread).driverCopy3D, "cuMemcpy3D_v2 cuMemcpy3DAsync_v2"),
}

// submitIfAsync is for a last parameter that only a function's Async form has.
func (t *thread) submitIfAsync(stream address, w work) error {
	if strings.Contains(t.request.Name, "Async") {
		return t.submit(stream, w)
	}
	if t.request.Name != "hipMemcpyWithStream" {
		stream = 0
	}
	s, err := t.stream(stream)
	if err != nil {
		return err
	}
	if strings.Contains(t.request.Name, "Peer") {
		t.journal.WaitForAll()
	}
	err = t.do(s, w)
	if !t.staysOnDevice(w) || strings.Contains(t.request.Name, "Peer") {
		t.journal.Wait(s.order.Seen)
	}
	return err
}

// staysOnDevice reports whether the host goes on without waiting, even in a call that is not Async.
func (t *thread) staysOnDevice(w work) bool {
	switch w := w.(type) {
	case copying:
		return t.arena.issued(w.to.start) && t.arena.issued(w.from.start)
	case filling:
		return t.arena.issued(w.to.start)
	}
	return false
}

// directionOf reads a cudaMemcpyKind.
func directionOf(kind int32) launch.Direction {
	return map[int32]launch.Direction{0: launch.HostToHost, 1: launch.HostToDevice, 2: launch.DeviceToHost, 3: launch.DeviceToDevice}[kind]
}

func (t *thread) copyLinear(to, from address, size uint64, stream address) error {
	return t.submitIfAsync(stream, linearCopy(to, from, size))
}

func (t *thread) copyWithKind(to, from address, size uint64, kind int32, stream address) error {
	w := linearCopy(to, from, size)
	w.direction = directionOf(kind)
	return t.submitIfAsync(stream, w)
}

func (t *thread) copyPeer(to, _, from, _ address, size uint64, stream address) error {
	return t.copyLinear(to, from, size, stream)
}

// inSymbol returns the address of a range of a variable.
func (t *thread) inSymbol(twin address, size, offset uint64) (address, error) {
	a, err := t.symbol(twin)
	if err != nil {
		return 0, err
	}
	if offset > a.Size || size > a.Size-offset {
		t.overran(t.journal.Of(a), launch.Range{Offset: uint64(a.Address) + offset, Size: size})
		return 0, invalidValue
	}
	return a.Address + address(offset), nil
}

func (t *thread) copyToSymbol(twin, from address, size, offset uint64, _ int32, stream address) error {
	to, err := t.inSymbol(twin, size, offset)
	if err != nil {
		return err
	}
	return t.copyLinear(to, from, size, stream)
}

func (t *thread) copyFromSymbol(to, twin address, size, offset uint64, _ int32, stream address) error {
	from, err := t.inSymbol(twin, size, offset)
	if err != nil {
		return err
	}
	return t.copyLinear(to, from, size, stream)
}

func (t *thread) copy2D(to address, toPitch uint64, from address, fromPitch, width, height uint64, kind int32, stream address) error {
	return t.submitIfAsync(stream, copying{region{start: to, pitch: toPitch}, region{start: from, pitch: fromPitch}, extent{width, height, 1}, directionOf(kind)})
}

// A side is one half of a cudaMemcpy3DParms.
type side struct {
	Array   address
	X, Y, Z uint64
	Pitched pitched
}

type copyParameters struct {
	From, To side
	Extent   extent
	Kind     int32
}

func (t *thread) copyingOf(p copyParameters) (w copying, err error) {
	element := uint64(1) // an extent counts the elements of an array, if there is one
	for _, s := range []*side{&p.From, &p.To} {
		if a, err := lookUp[array](t, s.Array); err == nil {
			element = a.format.bytes()
			s.X *= element
		}
	}
	p.Extent.Width = product(p.Extent.Width, element)
	return t.copyingInBytes(p.From, p.To, p.Extent)
}

func (t *thread) copyingInBytes(from, to side, e extent) (copying, error) {
	source, err := t.regionOf(from, e)
	if err != nil {
		return copying{}, err
	}
	target, err := t.regionOf(to, e)
	return copying{to: target, from: source, extent: e}, err
}

func (t *thread) regionOf(s side, e extent) (region, error) {
	if s.Array == 0 {
		return region{s.Pitched.Start, s.Pitched.Pitch, s.Pitched.Pitch * s.Pitched.Height}.at(s.X, s.Y, s.Z), nil
	}
	a, err := lookUp[array](t, s.Array)
	if err != nil {
		return region{}, err
	}
	whole := a.inBytes()
	if s.X+e.Width > whole.Width || s.Y+e.Height > whole.Height || s.Z+e.Depth > whole.Depth {
		beyond := region{a.start, max(whole.Width, s.X+e.Width), max(whole.Width, s.X+e.Width) * max(whole.Height, s.Y+e.Height)}
		size := beyond.span(extent{beyond.pitch, max(whole.Height, s.Y+e.Height), max(whole.Depth, s.Z+e.Depth)})
		t.overran(t.lifeAt(a.start), launch.Range{Offset: uint64(a.start), Size: size})
		return region{}, invalidValue
	}
	return region{a.start, whole.Width, whole.Width * whole.Height}.at(s.X, s.Y, s.Z), nil
}

func (t *thread) readCopying(pointer shim.Pointer[copyParameters]) (copying, error) {
	p, err := pointer.Get()
	if err != nil {
		return copying{}, err
	}
	return t.copyingOf(p)
}

func (t *thread) copy3D(pointer shim.Pointer[copyParameters], stream address) error {
	w, err := t.readCopying(pointer)
	if err != nil {
		return err
	}
	return t.submitIfAsync(stream, w)
}

type peerCopyParameters struct {
	From   side
	_      int32
	To     side
	_      int32
	Extent extent
}

func (t *thread) copy3DPeer(pointer shim.Pointer[peerCopyParameters], stream address) error {
	p, err := pointer.Get()
	if err != nil {
		return err
	}
	w, err := t.copyingOf(copyParameters{From: p.From, To: p.To, Extent: p.Extent})
	if err != nil {
		return err
	}
	return t.submitIfAsync(stream, w)
}

func (t *thread) copySides(from, to side, e extent, stream address) error {
	w, err := t.copyingInBytes(from, to, e)
	if err != nil {
		return err
	}
	return t.submitIfAsync(stream, w)
}

// A driverMemory is the part of a CUDA_MEMCPY2D or 3D that says which of three fields counts.
type driverMemory struct {
	Type                    int32
	OnHost, OnDevice, Array address
}

func (m driverMemory) side(x, y, z, pitch, height uint64) side {
	const arrayMemory = 3
	s := side{X: x, Y: y, Z: z, Pitched: pitched{Start: m.OnDevice, Pitch: pitch, Height: height}}
	switch m.Type {
	case hostMemory:
		s.Pitched.Start = m.OnHost
	case arrayMemory:
		s.Array = m.Array
	}
	return s
}

type driverCopy2D struct {
	From, To struct {
		X, Y   uint64
		Memory driverMemory
		Pitch  uint64
	}
	Width, Height uint64
}

func (t *thread) driverCopy2D(pointer shim.Pointer[driverCopy2D], stream address) error {
	p, err := pointer.Get()
	if err != nil {
		return err
	}
	from := p.From.Memory.side(p.From.X, p.From.Y, 0, p.From.Pitch, 0)
	to := p.To.Memory.side(p.To.X, p.To.Y, 0, p.To.Pitch, 0)
	return t.copySides(from, to, extent{p.Width, p.Height, 1}, stream)
}

type driverCopy3D struct {
	From, To struct {
		X, Y, Z, _       uint64
		Memory           driverMemory
		_, Pitch, Height uint64
	}
	Extent extent
}

func (t *thread) driverCopy3D(pointer shim.Pointer[driverCopy3D], stream address) error {
	p, err := pointer.Get()
	if err != nil {
		return err
	}
	from := p.From.Memory.side(p.From.X, p.From.Y, p.From.Z, p.From.Pitch, p.From.Height)
	to := p.To.Memory.side(p.To.X, p.To.Y, p.To.Z, p.To.Pitch, p.To.Height)
	return t.copySides(from, to, p.Extent, stream)
}
