package cudart

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

var propertyRows = []shim.Row{
	shim.On((*thread).attribute, "cudaDeviceGetAttribute cuDeviceGetAttribute"),
	shim.On((*thread).hipAttribute, "hipDeviceGetAttribute"),
	shim.On((*thread).properties, "@GetDeviceProperties cudaGetDeviceProperties_v2 hipGetDevicePropertiesR0600"),
	shim.On(func(_ *thread, name shim.String, size int32) error { return name.Set(deviceName, size) }, "cuDeviceGetName hipDeviceGetName"),
	shim.On(func(_ *thread, out shim.Pointer[[16]byte], ordinal int32) error { return out.Set(uuidOf(ordinal)) },
		"cuDeviceGetUuid cuDeviceGetUuid_v2 hipDeviceGetUuid"),
	shim.On(func(_ *thread, id shim.String, size, ordinal int32) error {
		return id.Set(fmt.Sprintf("0000:%02x:00.0", ordinal+1), size)
	}, "@DeviceGetPCIBusId cuDeviceGetPCIBusId"),
	shim.On(give[uint64](deviceBytes), "cuDeviceTotalMem cuDeviceTotalMem_v2 hipDeviceTotalMem"),
	shim.On((*thread).capability, "cuDeviceComputeCapability hipDeviceComputeCapability"),
}

func uuidOf(ordinal int32) (uuid [16]byte) {
	copy(uuid[:], "gpu-reduce")
	uuid[15] = byte(ordinal)
	return uuid
}

func (t *thread) specOfDevice(ordinal int32) (*spec, error) {
	if _, err := t.deviceAt(ordinal); err != nil {
		return nil, err
	}
	return t.deviceSpec()
}

func (t *thread) attribute(out shim.Pointer[int32], which, ordinal int32) error {
	s, err := t.specOfDevice(ordinal)
	if err != nil {
		return err
	}
	return out.Set(int32(s.attribute(which, ordinal)))
}

// cudaAttributes has CUDA's number for each hipDeviceAttribute_t that has one.
var cudaAttributes = map[int32]int32{
	0: 32, 1: 109, 2: 40, 3: 19, 4: 91, 5: 13, 6: 20, 7: 90, 8: 31, 9: 89, 10: 95, 11: 96, 12: 15, 13: 101, 14: 79, 15: 86, 16: 18,
	17: 84, 18: 17, 19: 38, 20: 80, 23: 75, 24: 83, 25: 106, 26: 2, 27: 3, 28: 4, 29: 5, 30: 6, 31: 7, 39: 21, 41: 69, 43: 22, 44: 23,
	49: 24, 50: 25, 51: 26, 56: 1, 57: 39, 58: 11, 59: 37, 60: 36, 61: 76, 62: 85, 63: 16, 65: 88, 66: 100, 67: 33, 68: 34, 69: 50,
	70: 108, 71: 12, 72: 82, 73: 111, 74: 8, 75: 97, 76: 81, 77: 87, 78: 78, 79: 30, 80: 35, 81: 14, 82: 51, 83: 9, 85: 41, 87: 10,
	88: 115, 10000: 13, 10002: 81, 10015: 16,
}

func (t *thread) hipAttribute(out shim.Pointer[int32], which, ordinal int32) error {
	inCUDA, known := cudaAttributes[which]
	if !known {
		return unmodelled(fmt.Sprint("the device attribute ", which))
	}
	return t.attribute(out, inCUDA, ordinal)
}

func (t *thread) capability(major, minor shim.Pointer[int32], ordinal int32) error {
	return cmp.Or(t.attribute(major, 75, ordinal), t.attribute(minor, 76, ordinal))
}

// A sheet lays out a struct whose fields are attributes, given by their numbers. 0 gives a zero.
type sheet struct {
	spec    *spec
	ordinal int32
	dropped []int32 // attributes that this version of the struct lacks
	data    []byte
}

func (s *sheet) ints(attributes ...int32) *sheet {
	for _, which := range attributes {
		if !slices.Contains(s.dropped, which) {
			s.data = binary.NativeEndian.AppendUint32(s.data, uint32(s.spec.attribute(which, s.ordinal)))
		}
	}
	return s
}

func (s *sheet) sizes(attributes ...int32) *sheet {
	for _, which := range attributes {
		s.size(s.spec.attribute(which, s.ordinal))
	}
	return s
}

func (s *sheet) size(value uint64) *sheet {
	s.upTo(int(ir.AlignUp(uint64(len(s.data)), 8)))
	s.data = binary.NativeEndian.AppendUint64(s.data, value)
	return s
}

// text adds an array of 256 characters.
func (s *sheet) text(text string) *sheet {
	end := len(s.data) + 256
	s.data = append(s.data, text...)
	return s.upTo(end)
}

// upTo cuts the struct off at a size, or fills it up with zeros.
func (s *sheet) upTo(size int) *sheet {
	s.data = append(s.data, make([]byte, max(size-len(s.data), 0))...)[:size]
	return s
}

// cuda adds the fields of cudaDeviceProp, which ROCm 6 has copied.
func (s *sheet) cuda() *sheet {
	uuid := uuidOf(s.ordinal)
	s.text(deviceName)
	s.data = append(s.data, uuid[:]...)
	s.ints(0, 0, 0).size(deviceBytes).sizes(8).ints(12, 10).sizes(11).ints(1, 2, 3, 4, 5, 6, 7, 13).sizes(9).ints(75, 76).sizes(14, 51)
	s.ints(15, 16, 17, 18, 19, 20)
	s.ints(21, 77, 69, 22, 23, 73, 74, 70, 71, 72, 45, 46, 24, 25, 26, 47, 48, 49, 52, 42, 43, 27, 28, 29, 53, 54) // textures
	s.ints(55, 56, 57, 58, 59, 60, 61, 62, 63, 64, 65, 66, 67, 68).sizes(30)                                       // surfaces
	s.ints(31, 32, 33, 34, 50, 35, 40, 41, 36, 37, 38, 108, 39, 78, 79, 80).sizes(81)
	s.ints(82, 83, 84, 85, 86, 87, 88, 89, 90, 91, 95, 96).sizes(97).ints(100, 101, 106, 109).sizes(111)
	return s.ints(99, 112, 113, 114, 115, 116, 117, 118, 119, 121, 125, 120)
}

// rocm5 adds the fields of the older hipDeviceProp_t.
func (s *sheet) rocm5() *sheet {
	s.text(deviceName).size(deviceBytes).sizes(8).ints(12, 10, 1, 2, 3, 4, 5, 6, 7, 13, 36, 37).sizes(9)
	s.ints(75, 76, 16, 38, 39, 20, 13, 0, 31, 50, 33, 34).sizes(81).ints(84, 19, 0).text(s.spec.name)
	s.ints(18, 95, 96, 69, 21, 22, 23, 24, 25, 26).sizes(0, 0, 11, 14, 51)
	return s.ints(17, 32, 35, 0, 0, 0, 0, 0, 0, 83, 101, 89, 88, 100)
}

func (t *thread) properties(out shim.Pointer[byte], ordinal int32) error {
	const sdkBytes, cuda11Bytes, cuda12Bytes, cuda13Bytes, rocm6Name, rocm6Bytes = 392, 728, 1032, 1008, 1160, 1472
	spec, err := t.specOfDevice(ordinal)
	if err != nil {
		return err
	}
	s := &sheet{spec: spec, ordinal: ordinal}
	switch name := t.request.Name; {
	case name == "hipGetDeviceProperties":
		s.rocm5()
	case t.inHIP():
		s.cuda().upTo(rocm6Name).text(spec.name).sizes(81).ints(13).upTo(rocm6Bytes)
	case t.host.BuiltWithSDK:
		s.cuda().upTo(sdkBytes)
	case name == "cudaGetDeviceProperties_v2":
		s.cuda().upTo(cuda12Bytes)
	case t.inCUDA13():
		s.dropped = []int32{13, 15, 17, 20, 36, 69, 87, 96}
		s.cuda().upTo(cuda13Bytes)
	default:
		s.cuda().upTo(cuda11Bytes)
	}
	return out.SetSlice(s.data)
}
