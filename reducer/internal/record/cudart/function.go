package cudart

import (
	"cmp"
	"sort"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/analysis"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/resident"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

var functionRows = []shim.Row{
	shim.On((*thread).functionAttributes, "cudaFuncGetAttributes"),
	shim.On((*thread).hipFunctionAttributes, "hipFuncGetAttributes"),
	shim.On((*thread).functionAttribute, "cuFuncGetAttribute hipFuncGetAttribute"),
	shim.On((*thread).setFunctionAttribute, "@FuncSetAttribute cuFuncSetAttribute"),
	shim.On((*thread).hint, "@FuncSetCacheConfig cuFuncSetCacheConfig @FuncSetSharedMemConfig cuFuncSetSharedMemConfig"),
	shim.On((*thread).functionName, "cudaFuncGetName cuFuncGetName"),
	shim.On((*thread).parameter, "cudaFuncGetParamInfo cuFuncGetParamInfo cuKernelGetParamInfo"),
	shim.On((*thread).activeBlocks, "@OccupancyMaxActiveBlocksPerMultiprocessor @OccupancyMaxActiveBlocksPerMultiprocessorWithFlags",
		"cuOccupancyMaxActiveBlocksPerMultiprocessor cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags",
		"hipModuleOccupancyMaxActiveBlocksPerMultiprocessor hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags"),
	shim.On((*thread).bestBlock, "cuOccupancyMaxPotentialBlockSize cuOccupancyMaxPotentialBlockSizeWithFlags"),
	shim.On(func(t *thread, grid, block shim.Pointer[int32], handle address, shared uint64, limit int32) error {
		return t.bestBlock(grid, block, handle, 0, shared, limit)
	}, "hipOccupancyMaxPotentialBlockSize hipModuleOccupancyMaxPotentialBlockSize hipModuleOccupancyMaxPotentialBlockSizeWithFlags"),
	shim.On((*thread).availableShared, "cudaOccupancyAvailableDynamicSMemPerBlock cuOccupancyAvailableDynamicSMemPerBlock"),
}

// registersPerThread is claimed for every kernel, since only an assembler knows. It limits no block.
const registersPerThread = 32

// A function is a kernel with its attributes.
type function struct {
	*resident.Kernel
	spec *spec

	shared, local uint64 // bytes that it declares
	maxThreads    uint64
	maxDynamic    uint64 // bytes of shared memory that a launch may add
	carveout      int32
	recurses      bool // perhaps
	launches      int  // so far
}

func (t *thread) function(handle address) (*function, error) {
	s, registered := t.code.Symbols[handle]
	if !registered {
		return nil, invalidDeviceFunction
	}
	if f := t.functions[s]; f != nil {
		return f, nil
	}
	kernel, err := t.code.Kernel(t.ctx, s)
	if err != nil {
		return nil, err
	}
	spec, err := t.deviceSpec()
	if err != nil {
		return nil, err
	}
	f := &function{Kernel: kernel, spec: spec, maxThreads: maxBlockThreads, carveout: -1, recurses: gpu.MayRecurse(kernel.Module, kernel.Func)}
	one := launch.Dim{1, 1, 1}
	for _, u := range (analysis.Target{}).OfLaunch(&launch.Launch{Module: kernel.Module, Kernel: s.Name, Grid: one, Block: one}) {
		switch u.Name {
		case analysis.StaticSharedBytes:
			f.shared = u.Used
		case analysis.LocalBytes:
			f.local = u.Used
		case analysis.MaxThreads:
			f.maxThreads = min(f.maxThreads, u.Limit.Value)
		}
	}
	f.maxDynamic = spec.shared - min(f.shared, spec.shared)
	t.functions[s] = f
	return f, nil
}

// The values of CUfunction_attribute, of which cudaFuncAttribute has those that can be set.
const (
	functionMaxThreads = iota
	functionShared
	functionConstant
	functionLocal
	functionRegisters
	functionPTXVersion
	functionBinaryVersion
	functionCacheMode
	functionMaxDynamic
	functionCarveout
)

func (f *function) attribute(which int32) int32 {
	switch which {
	case functionMaxThreads:
		return int32(f.maxThreads)
	case functionShared:
		return int32(f.shared)
	case functionConstant:
		return int32(f.constantBytes())
	case functionLocal:
		return int32(f.local)
	case functionRegisters:
		return registersPerThread
	case functionPTXVersion: // by which CUB and Thrust choose the sizes that they were compiled for
		return int32(capabilityOf(gpu.TargetOf(f.Module, f.Func)))
	case functionBinaryVersion:
		return int32(f.spec.capability)
	case functionMaxDynamic:
		return int32(f.maxDynamic)
	case functionCarveout:
		return f.carveout
	}
	return 0
}

func (f *function) constantBytes() (size uint64) {
	for _, g := range f.Module.Globals {
		if g.AddrSpace() == gpu.ConstantSpace {
			size += f.Variable(g).Size()
		}
	}
	return size
}

func (t *thread) functionAttribute(out shim.Pointer[int32], which int32, handle address) error {
	f, err := t.function(handle)
	if err != nil {
		return err
	}
	return out.Set(f.attribute(which))
}

func (t *thread) functionAttributes(out shim.Pointer[int32], handle address) error {
	const wide, cuda11Fields, laterFields = -1, 14, 36 // wide is the upper half of a size_t
	fields := []int32{
		functionShared, wide, functionConstant, wide, functionLocal, wide, functionMaxThreads, functionRegisters,
		functionPTXVersion, functionBinaryVersion, functionCacheMode, functionMaxDynamic, functionCarveout,
	}
	count := cuda11Fields
	if t.request.CUDA() >= 12 {
		count = laterFields
	}
	return t.setFields(out, handle, fields, count)
}

func (t *thread) hipFunctionAttributes(out shim.Pointer[int32], handle address) error {
	const wide, padding = -1, -1
	fields := []int32{
		functionBinaryVersion, functionCacheMode, functionConstant, wide, functionLocal, wide, functionMaxDynamic,
		functionMaxThreads, functionRegisters, functionCarveout, functionPTXVersion, padding, functionShared, wide,
	}
	return t.setFields(out, handle, fields, len(fields))
}

// setFields writes a struct of count ints, which starts with the given attributes.
func (t *thread) setFields(out shim.Pointer[int32], handle address, attributes []int32, count int) error {
	f, err := t.function(handle)
	if err != nil {
		return err
	}
	values := make([]int32, count)
	for i, which := range attributes {
		values[i] = f.attribute(which)
	}
	return out.SetSlice(values)
}

func (t *thread) setFunctionAttribute(handle address, which, value int32) error {
	const allowsLargeClusters, clusterPolicy = 14, 15
	f, err := t.function(handle)
	switch {
	case err != nil:
		return err
	case which == functionMaxDynamic && value >= 0 && f.shared+uint64(value) <= f.spec.sharedOptIn:
		f.maxDynamic = uint64(value)
	case which == functionCarveout && value >= -1 && value <= 100:
		f.carveout = value
	case which == allowsLargeClusters, which == clusterPolicy:
	case which > functionCarveout:
		return unmodelled("the size of a cluster as an attribute of a function")
	default:
		return invalidValue
	}
	return nil
}

func (t *thread) functionName(out shim.Pointer[address], handle address) error {
	s, registered := t.code.Symbols[handle]
	if !registered {
		return invalidDeviceFunction
	}
	name, err := t.client.Intern(s.Name)
	return cmp.Or(err, out.Set(name))
}

func (t *thread) parameter(handle address, index uint64, offset, size shim.Pointer[uint64]) error {
	f, err := t.function(handle)
	if err != nil {
		return err
	}
	slots := launch.Slots(f.Module, f.Func)
	if index >= uint64(len(slots)) {
		return invalidValue
	}
	offset.SetIfWanted(slots[index].Offset)
	size.SetIfWanted(slots[index].Size)
	return nil
}

// residentBlocks returns how many blocks a multiprocessor holds at once.
func (f *function) residentBlocks(threads, dynamic uint64) uint64 {
	const sharedGranule = 128
	s := f.spec
	if threads == 0 || threads > f.maxThreads || dynamic > f.maxDynamic {
		return 0
	}
	shared := ir.AlignUp(f.shared+dynamic+s.sharedReserved, sharedGranule)
	return min(s.blocks, s.threads/ir.AlignUp(threads, s.warpSize), (s.sharedOptIn+s.sharedReserved)/max(shared, 1))
}

func (t *thread) activeBlocks(out shim.Pointer[int32], handle address, threads int32, dynamic uint64) error {
	f, err := t.function(handle)
	if err != nil || threads <= 0 {
		return cmp.Or[error](err, invalidValue)
	}
	return out.Set(int32(f.residentBlocks(uint64(threads), dynamic)))
}

// bestBlock finds the largest block that fills a multiprocessor best. The
// program's function, if there is one, gives the shared memory for a size.
func (t *thread) bestBlock(grid, block shim.Pointer[int32], handle, sharedFor address, dynamic uint64, limit int32) error {
	f, err := t.function(handle)
	if err != nil {
		return err
	}
	var bestBlocks, bestThreads uint64
	warp := f.spec.warpSize
	for threads := min(cmp.Or(uint64(limit), f.maxThreads), f.maxThreads); threads > 0; threads = (threads - 1) / warp * warp {
		if sharedFor != 0 {
			dynamic, err = t.client.CallAside(sharedFor, threads)
		}
		if blocks := f.residentBlocks(threads, dynamic); blocks*threads > bestBlocks*bestThreads {
			bestBlocks, bestThreads = blocks, threads
		}
	}
	return cmp.Or(err, grid.Set(int32(bestBlocks*multiprocessors)), block.Set(int32(bestThreads)))
}

func (t *thread) availableShared(out shim.Pointer[uint64], handle address, blocks, threads int32) error {
	f, err := t.function(handle)
	if err != nil || blocks <= 0 || f.residentBlocks(uint64(threads), 0) < uint64(blocks) {
		return cmp.Or[error](err, invalidValue)
	}
	tooMuch := sort.Search(int(f.maxDynamic)+1, func(dynamic int) bool { return f.residentBlocks(uint64(threads), uint64(dynamic)) < uint64(blocks) })
	return out.Set(uint64(tooMuch - 1))
}
