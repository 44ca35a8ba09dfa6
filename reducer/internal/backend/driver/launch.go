package driver

import (
	"runtime"
	"unsafe"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// Values of CUfunction_attribute.
const (
	dynamicSharedAttribute = 8
	largeClusterAttribute  = 14
)

// CUlaunchConfig, and the attributes that it points to.
type (
	launchConfig struct {
		grid, block launch.Dim
		sharedBytes uint32
		stream      uintptr
		attributes  *launchAttribute
		count       uint32
	}
	launchAttribute struct {
		id, _ uint32
		value launch.Dim
		_     [52]byte
	}
)

func (l *library) launch(function uintptr, job *Job, args [][]byte) {
	// Static shared memory counts against the default limit too, so any dynamic size may need the opt-in.
	if l.api == CUDA && job.SharedBytes > 0 {
		l.call("FuncSetAttribute", function, dynamicSharedAttribute, uintptr(job.SharedBytes))
	}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pointers := make([]*byte, len(args)+1)
	for i, arg := range args {
		pointers[i] = &arg[0]
		pinner.Pin(pointers[i])
	}
	g, b := job.Grid, job.Block
	attributes := l.launchAttributes(function, job)
	if attributes == nil {
		l.call("LaunchKernel", function, uintptr(g[0]), uintptr(g[1]), uintptr(g[2]), uintptr(b[0]), uintptr(b[1]), uintptr(b[2]),
			uintptr(job.SharedBytes), 0, uintptr(unsafe.Pointer(&pointers[0])), 0)
		return
	}
	pinner.Pin(&attributes[0])
	config := launchConfig{grid: g, block: b, sharedBytes: uint32(job.SharedBytes), attributes: &attributes[0], count: uint32(len(attributes))}
	l.call("LaunchKernelEx", uintptr(unsafe.Pointer(&config)), function, uintptr(unsafe.Pointer(&pointers[0])), 0)
}

func (l *library) launchAttributes(function uintptr, job *Job) (attributes []launchAttribute) {
	const cooperative, clusterExtent, portableCluster = 2, 4, 8
	if job.Cooperative {
		attributes = append(attributes, launchAttribute{id: cooperative, value: launch.Dim{1}})
	}
	if job.Cluster.Count() > 1 {
		attributes = append(attributes, launchAttribute{id: clusterExtent, value: job.Cluster})
	}
	if job.Cluster.Count() > portableCluster {
		l.call("FuncSetAttribute", function, largeClusterAttribute, 1)
	}
	return attributes
}
