package proof

import (
	"encoding/binary"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/device"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/driver"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// Each operand and each result is a column, with a cell for every thread.
const (
	threads     = 256
	cellBytes   = 16
	columnBytes = threads * cellBytes

	inputs, outputs = "inputs", "outputs"
)

// A family is the operations of one kernel.
type family struct {
	name string
	// needs is the least processor of NVIDIA's, or a list of AMD's. It is "" for any.
	needs      string
	operations []operation
}

// An operation is IR that computes %r from %a, %b and so on. It may use the thread's
// number %id, its cell %cell of the result, and its 16 bytes %own of @shared.
type operation struct {
	name     string
	result   operand
	operands []operand
	text     string
	declares string
	// approximate lets a float differ by more than any manual allows, and less than any other function would.
	approximate bool
}

// cpuFor returns what the family is compiled for to run on a GPU, or "" if it cannot.
func (f family) cpuFor(arch string) string {
	const oldest = "sm_70"
	switch {
	case strings.HasPrefix(arch, "gfx") && (f.needs == "" || slices.Contains(strings.Fields(f.needs), arch)):
		return arch
	case f.needs == "" && device.Runs(arch, oldest):
		return oldest
	case strings.HasPrefix(f.needs, "sm_") && device.Runs(arch, f.needs):
		return f.needs
	}
	return ""
}

var (
	localName = regexp.MustCompile(`%([a-z]+)\b`)
	nonLetter = regexp.MustCompile(`\W+`)
)

func (f family) module(api driver.API, cpu string) string {
	triple, convention, id := "nvptx64-nvidia-cuda", "ptx_kernel", "llvm.nvvm.read.ptx.sreg.tid.x"
	if api == driver.HIP {
		triple, convention, id = "amdgcn-amd-amdhsa", "amdgpu_kernel", "llvm.amdgcn.workitem.id.x"
	}
	var body strings.Builder
	declarations := []string{"declare i32 @" + id + "()"}
	column := 0
	for i, op := range f.operations {
		text := fmt.Sprintf("%%cell = getelementptr i8, ptr addrspace(1) %%row.out, i64 %d\n", i*columnBytes)
		for j, in := range op.operands {
			text += fmt.Sprintf("%%at%[1]c = getelementptr i8, ptr addrspace(1) %%row.in, i64 %[2]d\n%%%[1]c = load %[3]s, ptr addrspace(1) %%at%[1]c, align 16\n", 'a'+j, column*columnBytes, in.spelling)
			column++
		}
		text += fmt.Sprintf("%s\nstore %s %%r, ptr addrspace(1) %%cell, align 16\n", op.text, op.result.spelling)
		body.WriteString(localName.ReplaceAllStringFunc(text, func(name string) string {
			if slices.Contains([]string{"%id", "%own", "%row"}, name) {
				return name
			}
			return fmt.Sprintf("%s.%d", name, i)
		}))
		declarations = append(declarations, strings.Split(op.declares, "\n")...)
	}
	slices.Sort(declarations)
	return fmt.Sprintf(`target triple = %q
@shared = internal addrspace(3) global [%d x i8] undef, align 16
define %s void @prove_%s(ptr addrspace(1) %%in, ptr addrspace(1) %%out) "target-cpu"=%q {
%%id = call i32 @%s()
%%row.in = getelementptr [16 x i8], ptr addrspace(1) %%in, i32 %%id
%%row.out = getelementptr [16 x i8], ptr addrspace(1) %%out, i32 %%id
%%own = getelementptr [16 x i8], ptr addrspace(3) @shared, i32 %%id
%sret void
}
%s
`, triple, columnBytes, convention, nonLetter.ReplaceAllString(f.name, "_"), cpu, id, &body, strings.Join(slices.Compact(declarations), "\n"))
}

func (f family) launch(api driver.API, cpu string) *launch.Launch {
	m, err := ir.Parse(f.module(api, cpu))
	if err != nil {
		panic(err)
	}
	var data []byte
	for _, op := range f.operations {
		for position, in := range op.operands {
			for thread := range threads {
				data = binary.LittleEndian.AppendUint64(data, in.sample(position, thread))
				data = binary.LittleEndian.AppendUint64(data, in.sample(position, threads+thread))
			}
		}
	}
	return &launch.Launch{
		Module: m, Kernel: m.Kernels()[0].Name, Grid: launch.Dim{1, 1, 1}, Block: launch.Dim{threads, 1, 1},
		Buffers: []launch.Buffer{{Name: inputs, Data: launch.BytesOf(data)}, {Name: outputs, Data: launch.Zeros(uint64(len(f.operations)) * columnBytes)}},
		Args:    []launch.Arg{{Kind: launch.BufferArg, Buffer: inputs}, {Kind: launch.BufferArg, Buffer: outputs}},
	}
}

// Launches returns all that a GPU is given, the known-good kernel included.
func Launches(api driver.API, arch string) (launches []*launch.Launch) {
	for _, f := range families(api) {
		if cpu := f.cpuFor(arch); cpu != "" {
			launches = append(launches, f.launch(api, cpu))
		}
	}
	if api == driver.HIP { // NVIDIA's is PTX already
		launches = append(launches, device.Probe(api))
	}
	return launches
}

// differences has a line for each thread and operation that the two disagree on.
func (f family) differences(l *launch.Launch, got, want *launch.Bytes) (lines []string) {
	cell := func(data *launch.Bytes, column, thread int) []byte {
		return data.Read(uint64(column*columnBytes+thread*cellBytes), cellBytes)
	}
	column := 0
	for i, op := range f.operations {
		for thread := range threads {
			device, emulator := cell(got, i, thread), cell(want, i, thread)
			if op.result.same(device, emulator, op.approximate) {
				continue
			}
			var given []string
			for j, in := range op.operands {
				given = append(given, in.spell(cell(l.Buffer(inputs).Data, column+j, thread)))
			}
			lines = append(lines, fmt.Sprintf("%s(%s) in thread %d: the device gives %s, and the emulator %s",
				op.name, strings.Join(given, ", "), thread, op.result.spell(device), op.result.spell(emulator)))
		}
		column += len(op.operands)
	}
	return lines
}
