// Package driver runs kernels through the CUDA driver or HIP, in a child
// process: after a fault neither can be used again by the process that had it.
//
// The child is this executable once more. This package's init takes it over, so
// that a program which uses the reducer as a library has nothing to arrange.
package driver

import (
	"fmt"
	"regexp"
	"strings"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

// An API is a vendor's library.
type API string

// The values of API.
const (
	CUDA API = "cuda"
	HIP  API = "hip"
)

// libraries are tried in order. ROCm 5 lays out the structs for virtual memory differently.
var libraries = map[API][]string{
	CUDA: {"libcuda.so.1"},
	HIP:  {"libamdhip64.so.7", "libamdhip64.so.6", "/opt/rocm/lib/libamdhip64.so.7", "/opt/rocm/lib/libamdhip64.so.6"},
}

var cures = map[API]string{
	CUDA: "install NVIDIA's driver or, in a container, pass the GPU in (docker run --gpus all)",
	HIP:  "install ROCm 6 or newer, and put its lib folder on LD_LIBRARY_PATH",
}

var checks = map[API]string{
	CUDA: "check nvidia-smi and CUDA_VISIBLE_DEVICES",
	HIP:  "check rocminfo, HIP_VISIBLE_DEVICES and your access to /dev/kfd",
}

// symbols has the functions whose names are not just a prefix and the name that we use.
var symbols = map[API]map[string]string{
	CUDA: {
		"MemAlloc": "cuMemAlloc_v2", "MemFree": "cuMemFree_v2", "MemcpyHtoD": "cuMemcpyHtoD_v2", "MemcpyDtoH": "cuMemcpyDtoH_v2",
		"ModuleGetGlobal": "cuModuleGetGlobal_v2", "Synchronize": "cuCtxSynchronize", "SetLimit": "cuCtxSetLimit",
	},
	HIP: {
		"MemAlloc": "hipMalloc", "MemFree": "hipFree", "LaunchKernel": "hipModuleLaunchKernel", "Synchronize": "hipDeviceSynchronize",
		"GetDeviceProperties": "hipGetDevicePropertiesR0600", "SetLimit": "hipDeviceSetLimit",
	},
}

var prefixes = map[API]string{CUDA: "cu", HIP: "hip"}

// A Code is a call's status, which both vendors number alike.
type Code int32

// The codes that change what we do.
const (
	OutOfMemory  Code = 2
	notSupported Code = 801
)

// An Error is a call that failed, or with Code 0 another reason why a job could not be done.
type Error struct {
	Call string
	Code Code
	Text string
	// Moved says that a buffer could not be put at its address.
	Moved bool
}

func (e *Error) Error() string {
	if e.Code == 0 {
		return e.Text
	}
	return fmt.Sprintf("%s: %s (error %d)", e.Call, e.Text, e.Code)
}

// A library keeps its first error, and skips the calls after it.
type library struct {
	api    API
	handle uintptr
	err    *Error
}

func load(api API) *library {
	l := &library{api: api}
	for _, name := range libraries[api] {
		var err error
		if l.handle, err = purego.Dlopen(name, purego.RTLD_NOW); err == nil {
			return l
		}
	}
	l.fail("%s cannot be loaded; %s", libraries[api][0], cures[api])
	return l
}

func (l *library) fail(format string, args ...any) {
	if l.err == nil {
		l.err = &Error{Text: fmt.Sprintf(format, args...)}
	}
}

// call runs a function that returns a status.
//
//go:uintptrescapes
func (l *library) call(name string, args ...uintptr) {
	if l.err != nil {
		return
	}
	symbol, renamed := symbols[l.api][name]
	if !renamed {
		symbol = prefixes[l.api] + name
	}
	function, err := purego.Dlsym(l.handle, symbol)
	if err != nil {
		l.err = &Error{Call: symbol, Code: notSupported, Text: "the driver is too old to have it"}
		return
	}
	if status, _, _ := purego.SyscallN(function, args...); Code(status) != 0 {
		l.err = &Error{Call: symbol, Code: Code(status), Text: l.describe(Code(status))}
	}
}

func (l *library) describe(code Code) string {
	var text *byte
	if l.api == HIP {
		var describe func(Code) *byte
		purego.RegisterLibFunc(&describe, l.handle, "hipGetErrorString")
		text = describe(code)
	} else {
		var describe func(Code, **byte) Code
		purego.RegisterLibFunc(&describe, l.handle, "cuGetErrorString")
		describe(code, &text)
	}
	if text == nil {
		return "unknown error"
	}
	return unix.BytePtrToString(text)
}

// An Info describes the device in use, which is the first that is visible.
type Info struct {
	Name string
	Arch string // sm_90, gfx90a
	Bus  string // its PCI address
	// Version is that of CUDA or of ROCm.
	Version Version
	// Limits are the launch limits that the driver states, by the names of
	// --limit. HIP numbers its attributes anew in each release, so it gives none.
	Limits map[string]uint64
}

// A Version is a release, or zero if it is not known.
type Version struct{ Major, Minor int }

// Before reports whether v is known to be the older.
func (v Version) Before(w Version) bool {
	return v != Version{} && (v.Major < w.Major || v.Major == w.Major && v.Minor < w.Minor)
}

func (v Version) String() string { return fmt.Sprintf("%d.%d", v.Major, v.Minor) }

func (l *library) version() Version {
	var n int32
	if l.api == HIP {
		l.call("RuntimeGetVersion", uintptr(unsafe.Pointer(&n)))
		return Version{int(n / 10_000_000), int(n / 100_000 % 100)}
	}
	l.call("DriverGetVersion", uintptr(unsafe.Pointer(&n)))
	return Version{int(n / 1000), int(n % 1000 / 10)}
}

// open makes the device current on this thread.
func (l *library) open() Info {
	const majorAttribute, minorAttribute, mpsAttribute = 75, 76, 133
	var name, bus [256]byte
	var device int32
	if l.call("Init", 0); l.err != nil && l.err.Code != 0 {
		l.err = &Error{Text: fmt.Sprintf("the driver finds no usable GPU (%v); %s", l.err, checks[l.api])}
	}
	l.call("DeviceGet", uintptr(unsafe.Pointer(&device)), 0)
	l.call("DeviceGetName", uintptr(unsafe.Pointer(&name)), uintptr(len(name)), uintptr(device))
	l.call("DeviceGetPCIBusId", uintptr(unsafe.Pointer(&bus)), uintptr(len(bus)), uintptr(device))
	info := Info{Name: unix.ByteSliceToString(name[:]), Bus: strings.ToLower(unix.ByteSliceToString(bus[:])), Version: l.version()}
	if l.api == HIP {
		var properties [1024]uint64 // ample, and searched, as the struct grows with each release
		l.call("SetDevice", uintptr(device))
		l.call("GetDeviceProperties", uintptr(unsafe.Pointer(&properties)), uintptr(device))
		info.Arch = amdArch.FindString(unsafe.String((*byte)(unsafe.Pointer(&properties)), unsafe.Sizeof(properties)))
		return info
	}
	attribute := func(which uintptr) (value int32) {
		l.call("DeviceGetAttribute", uintptr(unsafe.Pointer(&value)), which, uintptr(device))
		return value
	}
	info.Arch = fmt.Sprintf("sm_%d%d", attribute(majorAttribute), attribute(minorAttribute))
	info.Limits = map[string]uint64{}
	for name, which := range limitAttributes {
		if value := attribute(which); value > 0 {
			info.Limits[name] = uint64(value)
		}
	}
	var context uintptr
	l.call("DevicePrimaryCtxRetain", uintptr(unsafe.Pointer(&context)), uintptr(device))
	l.call("CtxSetCurrent", context)
	if l.err == nil {
		shared := attribute(mpsAttribute) != 0
		if l.err = nil; shared { // older drivers refuse the question
			l.fail("the GPU is shared through MPS, where our faults would hit other programs; use one that is not")
		}
	}
	return info
}

// limitAttributes are values of CUdevice_attribute.
var limitAttributes = map[string]uintptr{
	"threads": 1, "block-x": 2, "block-y": 3, "block-z": 4, "grid-x": 5, "grid-y": 6, "grid-z": 7,
	"static-shared-bytes": 8, "shared-bytes": 97,
}

var amdArch = regexp.MustCompile(`gfx[0-9a-f]+`)
