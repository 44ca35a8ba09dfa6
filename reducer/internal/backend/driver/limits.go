package driver

// Values of CUlimit and of hipLimit_t.
const stackLimit, heapLimit = 0, 2

// What a program has that sets no limit.
const (
	DefaultStackBytes = 1 << 10
	DefaultHeapBytes  = 8 << 20
)

var largestStack = map[API]uint64{CUDA: 512 << 10, HIP: 128<<10 - 16}

// setLimits returns the size of the stack if it has set one. A limit stays in
// the context, so the process must not do another job then.
func (l *library) setLimits(job *Job) (stackBytes uint64) {
	if job.HeapBytes != 0 {
		l.call("SetLimit", heapLimit, uintptr(job.HeapBytes))
	}
	if !job.Recurses || l.err != nil {
		return 0
	}
	if job.StackBytes != 0 {
		l.call("SetLimit", stackLimit, uintptr(job.StackBytes))
		return job.StackBytes
	}
	// The driver sets that much aside for each thread that the GPU can hold, and refuses what does not fit.
	for size := largestStack[l.api]; size > DefaultStackBytes; size /= 2 {
		l.call("SetLimit", stackLimit, uintptr(size))
		if l.err == nil {
			return size
		}
		l.err = nil
	}
	return DefaultStackBytes
}

// SetsLimits reports whether a job leaves its process unfit for another.
func (j *Job) SetsLimits() bool { return j.Recurses || j.HeapBytes != 0 }
