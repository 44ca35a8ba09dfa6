package cudart

import (
	"fmt"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/resident"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

// What a program can ask about an address.
var pointerRows = []shim.Row{
	shim.On((*thread).devicePointer, "@HostGetDevicePointer cuMemHostGetDevicePointer cuMemHostGetDevicePointer_v2"),
	shim.On((*thread).addressRange, "cuMemGetAddressRange_v2 hipMemGetAddressRange"),
	shim.On((*thread).pointerAttributes, "cudaPointerGetAttributes"),
	shim.On((*thread).pointerAttribute, "cuPointerGetAttribute"),
}

func (t *thread) devicePointer(out shim.Pointer[address], onHost address) error {
	if a := t.memory.Find(onHost); a == nil || a.Data != nil {
		return invalidValue
	}
	return out.Set(onHost)
}

func (t *thread) addressRange(start shim.Pointer[address], size shim.Pointer[uint64], at address) error {
	a := t.memory.Find(at)
	if a == nil {
		return notFound
	}
	start.SetIfWanted(a.Address)
	size.SetIfWanted(a.Size)
	return nil
}

// The values of cudaMemoryType, of which the driver's CUmemorytype has the first two.
const hostMemory, deviceMemory, managedMemory = 1, 2, 3

type pointerAttributes struct {
	Type, Device     int32
	OnDevice, OnHost address
}

func (t *thread) attributesOf(at address) pointerAttributes {
	const noDevice = -2
	switch a := t.memory.Find(at); {
	case a == nil:
		return pointerAttributes{Device: noDevice, OnHost: at}
	case a.Kind == resident.Managed:
		return pointerAttributes{managedMemory, a.Device, at, at}
	case a.Data == nil:
		return pointerAttributes{hostMemory, a.Device, at, at}
	default:
		return pointerAttributes{deviceMemory, a.Device, at, 0}
	}
}

func (t *thread) pointerAttributes(out shim.Pointer[pointerAttributes], at address) error {
	return out.Set(t.attributesOf(at))
}

func (t *thread) pointerAttribute(out address, which int32, at address) error {
	const context, memoryType, onDevice, onHost, isManaged, ordinal, rangeStart, rangeSize = 1, 2, 3, 4, 8, 9, 11, 12
	a, attributes := t.memory.Find(at), t.attributesOf(at)
	if a == nil {
		return invalidValue
	}
	word, number := shim.At[address](t.client, out), shim.At[int32](t.client, out)
	switch which {
	case context:
		return word.Set(t.primaryContext(t.devices[a.Device]))
	case memoryType:
		return number.Set(min(attributes.Type, deviceMemory))
	case onDevice:
		return word.Set(at)
	case onHost:
		return t.devicePointer(word, at)
	case isManaged:
		return number.Set(attributes.Type / managedMemory)
	case ordinal:
		return number.Set(a.Device)
	case rangeStart:
		return word.Set(a.Address)
	case rangeSize:
		return word.Set(address(a.Size))
	}
	return unmodelled(fmt.Sprint("the pointer attribute ", which))
}
