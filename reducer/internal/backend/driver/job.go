package driver

import (
	"bytes"
	"runtime"
	"unsafe"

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
	Placement   Placement
}

// Memory is a buffer or a variable.
type Memory struct {
	Name          string
	Address, Size uint64
	Pages         [][]byte // empty for zeros
}

// NewJob describes a launch whose module was compiled to image.
func NewJob(l *launch.Launch, image []byte, placement Placement) *Job {
	job := &Job{
		Image: image, Kernel: l.Kernel, Grid: l.Grid, Block: l.Block, SharedBytes: l.SharedBytes,
		Args: l.Args, Slots: launch.Slots(l.Module, l.Func()), Placement: placement,
	}
	for _, b := range l.Buffers {
		job.Buffers = append(job.Buffers, memoryOf(b.Name, b.Address, b.Data))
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
}

// run does a job. After an error nothing is cleared up, as the child then ends.
func (l *library) run(job *Job, tell func(Report)) Report {
	memory := &allocator{library: l}
	addresses := memory.place(job.Buffers, job.Placement)
	for _, b := range job.Buffers {
		l.upload(addresses[b.Name], b)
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
		l.upload(uint64(address), g)
	}
	if l.err != nil {
		return Report{Stage: Loading, Err: l.err}
	}

	tell(Report{Stage: Running})
	if l.launch(function, job, addresses); l.err != nil {
		return Report{Stage: Launching, Err: l.err}
	}
	if l.call("Synchronize"); l.err != nil {
		return Report{Stage: Running, Err: l.err}
	}
	tell(Report{Stage: Reading})

	var buffers []Memory
	for _, b := range job.Buffers {
		buffers = append(buffers, l.download(addresses[b.Name], b))
	}
	memory.release()
	if l.call("ModuleUnload", module); l.err != nil {
		return Report{Stage: Reading, Err: l.err}
	}
	return Report{Stage: Done, Buffers: buffers}
}

func cString(text string) *byte { return &append([]byte(text), 0)[0] }

func (l *library) launch(function uintptr, job *Job, addresses map[string]uint64) {
	const defaultSharedLimit, sharedLimitAttribute = 48 << 10, 8
	if l.api == CUDA && job.SharedBytes > defaultSharedLimit {
		l.call("FuncSetAttribute", function, sharedLimitAttribute, uintptr(job.SharedBytes))
	}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pointers := make([]*byte, len(job.Args)+1)
	for i, arg := range job.Args {
		pointers[i] = &arg.Encode(max(job.Slots[i].Size, 8), addresses[arg.Buffer])[0]
		pinner.Pin(pointers[i])
	}
	g, b := job.Grid, job.Block
	l.call("LaunchKernel", function, uintptr(g[0]), uintptr(g[1]), uintptr(g[2]), uintptr(b[0]), uintptr(b[1]), uintptr(b[2]),
		uintptr(job.SharedBytes), 0, uintptr(unsafe.Pointer(&pointers[0])), 0)
}

// transferBytes is how much one copy moves. It is a multiple of the page size.
const transferBytes = 256 * launch.PageSize

func (l *library) upload(address uint64, m Memory) {
	data := m.Contents()
	for at := uint64(0); at < m.Size && l.err == nil; at += transferBytes {
		chunk := data.Read(at, min(transferBytes, m.Size-at))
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
