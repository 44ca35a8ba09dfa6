package cudart

import (
	"cmp"
	"encoding/binary"
	"fmt"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/resident"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

// These are the workReaders of node.go.

type kernelParameters struct {
	Function        address
	Grid, Block     launch.Dim
	Shared          uint32
	Pointers, Extra address
}

type hipKernelParameters struct {
	Block           launch.Dim
	Extra, Function address
	Grid            launch.Dim
	Pointers        address
	Shared          uint32
}

func (t *thread) kernelNode(args nodeArguments) (work, error) {
	p, err := shim.At[kernelParameters](t.client, args[0]).Get()
	if err == nil && t.inHIP() {
		var h hipKernelParameters
		h, err = shim.At[hipKernelParameters](t.client, args[0]).Get()
		p = kernelParameters{h.Function, h.Grid, h.Block, h.Shared, h.Pointers, h.Extra}
	}
	if err != nil {
		return nil, err
	}
	return t.newKernelRun(resident.Call{Function: p.Function, Grid: p.Grid, Block: p.Block, Shared: uint64(p.Shared), Pointers: p.Pointers, Extra: p.Extra})
}

func (t *thread) copyNode(args nodeArguments) (work, error) {
	return t.readCopying(shim.At[copyParameters](t.client, args[0]))
}

func (*thread) linearCopyNode(args nodeArguments) (work, error) {
	return linearCopy(args[0], args[1], uint64(args[2])), nil
}

func (t *thread) toSymbolNode(args nodeArguments) (work, error) {
	to, err := t.inSymbol(args[0], uint64(args[2]), uint64(args[3]))
	return linearCopy(to, args[1], uint64(args[2])), err
}

func (t *thread) fromSymbolNode(args nodeArguments) (work, error) {
	from, err := t.inSymbol(args[1], uint64(args[2]), uint64(args[3]))
	return linearCopy(args[0], from, uint64(args[2])), err
}

type fillParameters struct {
	To             address
	Pitch          uint64
	Value, Element uint32
	Width, Height  uint64
}

type hipFillParameters struct {
	To            address
	Element       uint32
	Height, Pitch uint64
	Value         uint32
	Width         uint64
}

func (t *thread) fillNode(args nodeArguments) (work, error) {
	p, err := shim.At[fillParameters](t.client, args[0]).Get()
	if err == nil && t.inHIP() {
		var h hipFillParameters
		h, err = shim.At[hipFillParameters](t.client, args[0]).Get()
		p = fillParameters{h.To, h.Pitch, h.Value, h.Element, h.Width, h.Height}
	}
	if err != nil || p.Element != 1 && p.Element != 2 && p.Element != 4 {
		return nil, cmp.Or[error](err, invalidValue)
	}
	pattern := binary.LittleEndian.AppendUint32(nil, p.Value)[:p.Element]
	return filling{region{start: p.To, pitch: p.Pitch}, extent{product(p.Width, uint64(p.Element)), p.Height, 1}, pattern}, nil
}

func (t *thread) hostNode(args nodeArguments) (work, error) {
	return shim.At[hostCall](t.client, args[0]).Get()
}

func (t *thread) childNode(args nodeArguments) (work, error) {
	g, err := lookUp[graph](t, args[0])
	if err != nil {
		return nil, err
	}
	return childGraph{t.clone(g)}, nil
}

type nothing struct{}

func (nothing) run(*thread) error { return nil }

func (*thread) emptyNode(nodeArguments) (work, error) { return nothing{}, nil }

func (t *thread) waitNode(args nodeArguments) (work, error) {
	return eventWait{}, check[event](t, args[0])
}

func (t *thread) recordNode(args nodeArguments) (work, error) {
	e, err := lookUp[event](t, args[0])
	return eventRecord{e}, err
}

// allocationParameters is a cudaMemAllocNodeParams, but for the address at its end, which is a result.
type allocationParameters struct {
	Pool poolProperties
	_    [11]uint64
	Size uint64
}

func (t *thread) allocationNode(args nodeArguments) (work, error) {
	p, err := shim.At[allocationParameters](t.client, args[0]).Get()
	if err != nil {
		return nil, err
	}
	d, err := t.deviceOf(p.Pool)
	if err != nil {
		return nil, err
	}
	w, err := t.newAllocation(p.Size, &d.graphPool)
	return w, cmp.Or(err, shim.At[address](t.client, args[0]+address(binary.Size(p))).Set(w.start))
}

func (*thread) deallocationNode(args nodeArguments) (work, error) { return deallocation{args[0]}, nil }

// anyNode reads a cudaGraphNodeParams: a type, and then a union.
func (t *thread) anyNode(args nodeArguments) (work, error) {
	const unionOffset, copyOffset = 16, 16
	head, err := shim.At[struct {
		Type  nodeType
		_     [3]int32
		First address
	}](t.client, args[0]).Get()
	if err != nil {
		return nil, err
	}
	union, first := nodeArguments{args[0] + unionOffset}, nodeArguments{head.First}
	switch head.Type {
	case kernelType:
		return t.kernelNode(union)
	case copyType:
		return t.copyNode(nodeArguments{union[0] + copyOffset})
	case fillType:
		return t.fillNode(union)
	case hostType:
		return t.hostNode(union)
	case childType:
		return t.childNode(first)
	case emptyType:
		return nothing{}, nil
	case waitType:
		return t.waitNode(first)
	case recordType:
		return t.recordNode(first)
	case allocationType:
		return t.allocationNode(union)
	case deallocationType:
		return t.deallocationNode(first)
	case conditionalType:
		return nil, unmodelled("conditional nodes")
	}
	return nil, unmodelled(fmt.Sprint("nodes of type ", head.Type))
}
