package driver

import (
	"bytes"
	"slices"
	"unsafe"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// A Job is a launch with its code compiled, in a form that gob can carry.
type Job struct {
	Image       []byte // PTX or a code object
	Kernel      string
	Grid, Block launch.Dim
	SharedBytes uint64
	Buffers     []Memory
	Globals     []Memory
	Args        []launch.Arg
	Slots       []launch.Slot
	Layout      Layout
	Cooperative bool
	Cluster     launch.Dim

	Recurses              bool   // perhaps
	StackBytes, HeapBytes uint64 // 0 if the case does not say
}

// Memory is a buffer or a variable.
type Memory struct {
	Name          string
	Address, Size uint64
	Pages         [][]byte // empty for zeros
	Absent        bool     // it has an address, and no memory there
}

// NewJob describes a launch whose module was compiled to image.
func NewJob(l *launch.Launch, image []byte, layout Layout) *Job {
	job := &Job{
		Image: image, Kernel: l.Kernel, Grid: l.Grid, Block: l.Block, SharedBytes: l.SharedBytes,
		Args: l.Args, Slots: launch.Slots(l.Module, l.Func()), Layout: layout, Cooperative: l.Cooperative, Cluster: l.Cluster,
		Recurses: gpu.MayRecurse(l.Module, l.Func()), StackBytes: l.StackBytes, HeapBytes: l.HeapBytes,
	}
	for _, b := range l.Buffers {
		m := memoryOf(b.Name, b.Address, b.Data)
		m.Absent = b.State != launch.Live
		job.Buffers = append(job.Buffers, m)
	}
	used := l.Module.Reachable(l.Kernel)
	for _, g := range l.Globals {
		if used[g.Name] {
			job.Globals = append(job.Globals, memoryOf(g.Name, 0, g.Data))
		}
	}
	return job
}

func memoryOf(name string, address uint64, data *launch.Bytes) Memory {
	m := Memory{Name: name, Address: address, Size: data.Size()}
	for i := range data.Pages() {
		m.Pages = append(m.Pages, data.Page(i))
	}
	return m
}

// Contents returns the memory's bytes.
func (m Memory) Contents() *launch.Bytes {
	for i, page := range m.Pages {
		if len(page) == 0 {
			m.Pages[i] = nil
		}
	}
	return launch.BytesOfPages(m.Size, m.Pages)
}

// A Stage is a part of a job. What an error means depends on it.
type Stage uint8

// The stages, in order.
const (
	Preparing Stage = iota
	Loading
	Launching
	Running
	Reading
	Done
)

// A Report is what the child says: after it has opened the device, when a kernel
// is about to start, when that has ended, and when the job has.
type Report struct {
	Info    Info
	Stage   Stage
	Err     *Error
	Buffers []Memory // once Done
	Setting Setting  // when the kernel is about to start
}

// A Setting is what the driver could give a kernel.
type Setting struct {
	Unguarded  bool   // it has no virtual memory API
	StackBytes uint64 // 0 unless the kernel may recurse
}

// run does a job. After an error nothing is cleared up, as the child then ends.
func (l *library) run(job *Job, tell func(Report)) Report {
	memory := &allocator{library: l}
	addresses := memory.place(job.Buffers, job.Layout)
	relocation := NewRelocation(job.Buffers, addresses)
	present := slices.DeleteFunc(slices.Clone(job.Buffers), func(b Memory) bool { return b.Absent })
	for _, b := range present {
		l.upload(addresses[b.Name], relocation.Contents(b.Contents()))
	}
	if l.err != nil {
		return Report{Stage: Preparing, Err: l.err}
	}

	var module, function uintptr
	l.call("ModuleLoadData", uintptr(unsafe.Pointer(&module)), uintptr(unsafe.Pointer(cString(string(job.Image)))))
	l.call("ModuleGetFunction", uintptr(unsafe.Pointer(&function)), module, uintptr(unsafe.Pointer(cString(job.Kernel))))
	for _, g := range job.Globals {
		var address, size uintptr
		l.call("ModuleGetGlobal", uintptr(unsafe.Pointer(&address)), uintptr(unsafe.Pointer(&size)), module, uintptr(unsafe.Pointer(cString(g.Name))))
		l.upload(uint64(address), relocation.Contents(g.Contents()))
	}
	if l.err != nil {
		return Report{Stage: Loading, Err: l.err}
	}

	setting := Setting{Unguarded: memory.granule == 0, StackBytes: l.setLimits(job)}
	if l.err != nil {
		return Report{Stage: Preparing, Err: l.err}
	}
	var args [][]byte
	for i, arg := range job.Args {
		args = append(args, relocation.Arg(arg).Encode(max(job.Slots[i].Size, pointerBytes), addresses[arg.Buffer]))
	}

	tell(Report{Stage: Running, Setting: setting})
	l.launch(function, job, args)
	if l.err != nil {
		return Report{Stage: Launching, Err: l.err}
	}
	if l.call("Synchronize"); l.err != nil {
		return Report{Stage: Running, Err: l.err}
	}
	tell(Report{Stage: Reading})

	var buffers []Memory
	back := relocation.Inverse()
	for _, b := range present {
		left := l.download(addresses[b.Name], b)
		if l.err == nil {
			buffers = append(buffers, memoryOf(b.Name, b.Address, back.Contents(left.Contents())))
		}
	}
	memory.release()
	if l.call("ModuleUnload", module); l.err != nil {
		return Report{Stage: Reading, Err: l.err}
	}
	return Report{Stage: Done, Buffers: buffers}
}

func cString(text string) *byte { return &append([]byte(text), 0)[0] }

// transferBytes is how much one copy moves. It is a multiple of the page size.
const transferBytes = 256 * launch.PageSize

func (l *library) upload(address uint64, data *launch.Bytes) {
	for at := uint64(0); at < data.Size() && l.err == nil; at += transferBytes {
		chunk := data.Read(at, min(transferBytes, data.Size()-at))
		l.call("MemcpyHtoD", uintptr(address+at), uintptr(unsafe.Pointer(&chunk[0])), uintptr(len(chunk)))
	}
}

func (l *library) download(address uint64, m Memory) Memory {
	m.Pages = nil
	for at := uint64(0); at < m.Size && l.err == nil; at += transferBytes {
		chunk := make([]byte, min(transferBytes, m.Size-at))
		l.call("MemcpyDtoH", uintptr(unsafe.Pointer(&chunk[0])), uintptr(address+at), uintptr(len(chunk)))
		sparse, _ := launch.ReadBytes(bytes.NewReader(chunk), func(uint64) error { return nil }) // memory cannot fail
		m.Pages = append(m.Pages, memoryOf("", 0, sparse).Pages...)
	}
	return m
}
