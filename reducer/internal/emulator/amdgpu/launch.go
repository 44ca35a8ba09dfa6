package amdgpu

import (
	"cmp"
	"encoding/binary"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/vm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// ROCm's libraries reach the host through pointers among the implicit
// arguments. Once they are inlined there is no call left to stand in for, so
// those pointers have to lead somewhere.
const (
	hostServiceBytes   = 1 << 20
	hostServiceAddress = vm.OpenMPPoolAddress - 2*hostServiceBytes
	hostCallAddress    = hostServiceAddress - 2*hostServiceBytes
)

// hostObjects builds the HSA dispatch packet, the implicit arguments and what they point to.
func hostObjects(l *launch.Launch) []vm.HostObject {
	packet, implicit := make([]byte, 64), make([]byte, 256)
	le := binary.LittleEndian
	dimensions := uint16(1)
	for axis := range 3 {
		le.PutUint16(packet[4+2*axis:], uint16(l.Block[axis]))
		le.PutUint32(packet[12+4*axis:], l.Grid[axis]*l.Block[axis])
		le.PutUint32(implicit[4*axis:], l.Grid[axis])
		le.PutUint16(implicit[12+2*axis:], uint16(l.Block[axis]))
		if l.Grid[axis] > 1 || l.Block[axis] > 1 {
			dimensions = uint16(axis + 1)
		}
	}
	le.PutUint16(packet[2:], dimensions)
	le.PutUint16(implicit[64:], dimensions)
	le.PutUint32(implicit[120:], uint32(l.SharedBytes))
	services := []int{80, 88, 96}          // the host call buffer, the grid's barrier and the heap
	if codeObjectVersion(l.Module) < 500 { // has only the grid's offsets before them
		clear(implicit)
		services = []int{24, 48}
	}
	le.PutUint64(implicit[services[0]:], hostCallAddress)
	for _, at := range services[1:] {
		le.PutUint64(implicit[at:], hostServiceAddress)
	}
	return []vm.HostObject{
		{Name: "dispatch.ptr", Data: launch.BytesOf(packet)},
		{Name: "implicitarg.ptr", Data: launch.BytesOf(implicit)},
		{
			Name: "the host's services", Data: launch.Zeros(hostServiceBytes), Address: hostServiceAddress,
			Unknown: "the emulator does not support ROCm's grid barriers, or its device heap once that is inlined",
		},
		{Name: "the buffer for host calls", Data: hostCallBuffer(), Address: hostCallAddress, DropsWrites: true},
	}
}

// hostCallBuffer returns the buffer that printf uses. It begins with pointers to
// the packets' headers, their payloads and a doorbell. If they all lead to zeros
// and nothing can be written, every packet is free and every call answered.
func hostCallBuffer() *launch.Bytes {
	const zerosAt, payloadBytes = 256, 4096
	buffer := make([]byte, zerosAt+payloadBytes)
	for field := range 3 {
		binary.LittleEndian.PutUint64(buffer[8*field:], hostCallAddress+zerosAt)
	}
	return launch.BytesOf(buffer)
}

func codeObjectVersion(module *ir.Module) uint64 {
	return cmp.Or(vm.ModuleFlag(module, "amdhsa_code_object_version"), vm.ModuleFlag(module, "amdgpu_code_object_version"), 500)
}
