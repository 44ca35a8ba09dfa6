package gpu

import "github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"

// A Coordinate is something that a thread can ask about its place in the launch.
type Coordinate uint8

// The coordinates. Each has an x, a y and a z.
const (
	NoCoordinate Coordinate = iota
	ThreadID
	BlockID
	BlockSize
	GridSize
)

// coordinates has the intrinsics by their names, less the letter of the axis.
// AMDGPU kernels load the two sizes from a table in memory instead.
var coordinates = map[string]Coordinate{
	"llvm.nvvm.read.ptx.sreg.tid.":    ThreadID,
	"llvm.nvvm.read.ptx.sreg.ctaid.":  BlockID,
	"llvm.nvvm.read.ptx.sreg.ntid.":   BlockSize,
	"llvm.nvvm.read.ptx.sreg.nctaid.": GridSize,
	"llvm.amdgcn.workitem.id.":        ThreadID,
	"llvm.amdgcn.workgroup.id.":       BlockID,
}

// CoordinateOf says which coordinate an instruction reads, if it is such a call.
func CoordinateOf(in *ir.Instr) (c Coordinate, axis int) {
	name := in.Callee()
	last := len(name) - 1
	if last < 0 || name[last] < 'x' || name[last] > 'z' {
		return NoCoordinate, 0
	}
	return coordinates[name[:last]], int(name[last] - 'x')
}
