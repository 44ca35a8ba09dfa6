package cudart

import (
	"cmp"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

var statusRows = []shim.Row{
	shim.On((*thread).takeLastError, "@GetLastError hipExtGetLastError"),
	shim.On((*thread).peekAtLastError, "@PeekAtLastError"),
	shim.On((*thread).errorText, "@GetErrorString @GetErrorName"),
	shim.On((*thread).driverErrorText, "cuGetErrorString cuGetErrorName"),
}

// A status is the result of a call, as CUDA's runtime and HIP both number it.
type status uint32

const (
	success                  status = 0
	invalidValue             status = 1
	outOfMemory              status = 2
	invalidConfiguration     status = 9
	invalidPitch             status = 12
	invalidSymbol            status = 13
	invalidChannel           status = 20
	missingConfiguration     status = 52
	invalidDeviceFunction    status = 98
	invalidDevice            status = 101
	invalidContext           status = 201
	unsupportedLimit         status = 215
	fileNotFound             status = 301
	invalidHandle            status = 400
	illegalState             status = 401
	notFound                 status = 500
	illegalAddress           status = 700
	peerAlreadyEnabled       status = 704
	peerNotEnabled           status = 705
	assertionFailed          status = 710
	alreadyRegistered        status = 712
	notRegistered            status = 713
	misalignedAddress        status = 716
	invalidAddressSpace      status = 717
	launchFailed             status = 719
	cooperativeGridTooLarge  status = 720
	notSupported             status = 801
	unsupportedWhenCapturing status = 900
	captureMerge             status = 902
	captureUnmatched         status = 903
	captureUnjoined          status = 904
	graphUpdateFailed        status = 910
)

// A wording has a status's names in the runtime and the driver, less their prefixes.
type wording struct{ runtime, driver, text string }

// Programs print and compare these, so they are the runtime's own.
var wordings = map[status]wording{
	success:                  {"", "", "no error"},
	invalidValue:             {"InvalidValue", "INVALID_VALUE", "invalid argument"},
	outOfMemory:              {"MemoryAllocation", "OUT_OF_MEMORY", "out of memory"},
	invalidConfiguration:     {"InvalidConfiguration", "", "invalid configuration argument"},
	invalidPitch:             {"InvalidPitchValue", "", "invalid pitch argument"},
	invalidSymbol:            {"InvalidSymbol", "", "invalid device symbol"},
	invalidChannel:           {"InvalidChannelDescriptor", "", "invalid channel descriptor"},
	missingConfiguration:     {"MissingConfiguration", "", "__global__ function call is not configured"},
	invalidDeviceFunction:    {"InvalidDeviceFunction", "", "invalid device function"},
	invalidDevice:            {"InvalidDevice", "INVALID_DEVICE", "invalid device ordinal"},
	invalidContext:           {"DeviceUninitialized", "INVALID_CONTEXT", "invalid device context"},
	unsupportedLimit:         {"UnsupportedLimit", "UNSUPPORTED_LIMIT", "limit is not supported on this architecture"},
	fileNotFound:             {"FileNotFound", "FILE_NOT_FOUND", "file not found"},
	invalidHandle:            {"InvalidResourceHandle", "INVALID_HANDLE", "invalid resource handle"},
	illegalState:             {"IllegalState", "ILLEGAL_STATE", "the operation cannot be performed in the present state"},
	notFound:                 {"SymbolNotFound", "NOT_FOUND", "named symbol not found"},
	illegalAddress:           {"IllegalAddress", "ILLEGAL_ADDRESS", "an illegal memory access was encountered"},
	peerAlreadyEnabled:       {"PeerAccessAlreadyEnabled", "PEER_ACCESS_ALREADY_ENABLED", "peer access is already enabled"},
	peerNotEnabled:           {"PeerAccessNotEnabled", "PEER_ACCESS_NOT_ENABLED", "peer access has not been enabled"},
	assertionFailed:          {"Assert", "ASSERT", "device-side assert triggered"},
	alreadyRegistered:        {"HostMemoryAlreadyRegistered", "HOST_MEMORY_ALREADY_REGISTERED", "part or all of the requested memory range is already mapped"},
	notRegistered:            {"HostMemoryNotRegistered", "HOST_MEMORY_NOT_REGISTERED", "pointer does not correspond to a registered memory region"},
	misalignedAddress:        {"MisalignedAddress", "MISALIGNED_ADDRESS", "misaligned address"},
	invalidAddressSpace:      {"InvalidAddressSpace", "INVALID_ADDRESS_SPACE", "operation not supported on global/shared address space"},
	launchFailed:             {"LaunchFailure", "LAUNCH_FAILED", "unspecified launch failure"},
	cooperativeGridTooLarge:  {"CooperativeLaunchTooLarge", "COOPERATIVE_LAUNCH_TOO_LARGE", "too many blocks in cooperative launch"},
	notSupported:             {"NotSupported", "NOT_SUPPORTED", "operation not supported"},
	unsupportedWhenCapturing: {"StreamCaptureUnsupported", "STREAM_CAPTURE_UNSUPPORTED", "operation not permitted when stream is capturing"},
	captureMerge:             {"StreamCaptureMerge", "STREAM_CAPTURE_MERGE", "operation would result in a merge of separate capture sequences"},
	captureUnmatched:         {"StreamCaptureUnmatched", "STREAM_CAPTURE_UNMATCHED", "capture was not ended in the same stream as it began"},
	captureUnjoined:          {"StreamCaptureUnjoined", "STREAM_CAPTURE_UNJOINED", "capturing stream has unjoined work"},
	graphUpdateFailed: {"GraphExecUpdateFailure", "GRAPH_EXEC_UPDATE_FAILURE",
		"the graph update was not performed because it included changes which violated constraints specific to instantiated graph update"},
}

func (s status) Error() string { return cmp.Or(wordings[s].text, "unrecognized error code") }

// inDriver returns the driver's nearest status.
func (s status) inDriver() status {
	switch {
	case s == invalidDeviceFunction:
		return invalidHandle
	case s != success && wordings[s].driver == "":
		return invalidValue
	}
	return s
}

func statusOf(kind failure.Kind) status {
	switch kind {
	case failure.OutOfBounds, failure.NullPointer, failure.UseAfterFree, failure.HostPointer, failure.StackOverflow:
		return illegalAddress
	case failure.LocalAtomic:
		return invalidAddressSpace
	case failure.Misaligned:
		return misalignedAddress
	case failure.Assert:
		return assertionFailed
	}
	return launchFailed
}

func (t *thread) peekAtLastError() (status, error) { return cmp.Or(t.lastError, t.fault), nil }

func (t *thread) takeLastError() (status, error) {
	last := cmp.Or(t.lastError, t.fault)
	t.lastError = success
	return last, nil
}

func (t *thread) errorText(s status) (address, error) {
	w, known := wordings[s]
	api, wantsName := strings.CutSuffix(t.request.Name, "GetErrorName")
	switch {
	case !wantsName || !known:
		return t.client.Intern(s.Error())
	case t.inDriver() && s == success:
		return t.client.Intern("CUDA_SUCCESS")
	case t.inDriver():
		return t.client.Intern("CUDA_ERROR_" + w.driver)
	case s == success:
		return t.client.Intern(api + "Success")
	}
	return t.client.Intern(api + "Error" + w.runtime)
}

func (t *thread) driverErrorText(s status, out shim.Pointer[address]) error {
	text, err := t.errorText(s)
	return cmp.Or(err, out.Set(text))
}
