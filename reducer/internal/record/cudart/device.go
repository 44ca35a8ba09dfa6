package cudart

import (
	"cmp"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/journal"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/resident"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

var deviceRows = []shim.Row{
	shim.On((*thread).hint, "cuInit hipInit cudaInitDevice @ProfilerStart @ProfilerStop cuProfilerStart cuProfilerStop",
		"@DeviceSetCacheConfig cudaThreadSetCacheConfig @DeviceSetSharedMemConfig cuCtxSetCacheConfig cudaCtxResetPersistingL2Cache cuCtxResetPersistingL2Cache"),
	shim.On(give[int32](0), "@DeviceGetCacheConfig cuCtxGetCacheConfig"),
	shim.On(give[int32](1), "@DeviceGetSharedMemConfig"), // banks of four bytes
	shim.On((*thread).version, "@DriverGetVersion @RuntimeGetVersion cuDriverGetVersion"),

	shim.On((*thread).deviceCount, "@GetDeviceCount cuDeviceGetCount"),
	shim.On((*thread).currentDevice, "@GetDevice cuCtxGetDevice hipCtxGetDevice"),
	shim.On(give[int32](0), "@ChooseDevice hipChooseDeviceR0600"), // they are all alike
	shim.On((*thread).deviceOfOrdinal, "cuDeviceGet hipDeviceGet"),
	shim.On((*thread).setDevice, "@SetDevice"),
	shim.On((*thread).setFlags, "@SetDeviceFlags cuCtxSetFlags"),
	shim.On((*thread).flags, "@GetDeviceFlags cuCtxGetFlags"),
	shim.On((*thread).synchronise, "@DeviceSynchronize cudaThreadSynchronize cuCtxSynchronize cuCtxSynchronize_v2 hipCtxSynchronize"),
	shim.On((*thread).resetDevice, "@DeviceReset cudaThreadExit"),
	shim.On((*thread).limit, "@DeviceGetLimit cudaThreadGetLimit cuCtxGetLimit"),
	shim.On((*thread).setLimit, "@DeviceSetLimit cudaThreadSetLimit cuCtxSetLimit"),

	shim.On((*thread).canAccessPeer, "@DeviceCanAccessPeer cuDeviceCanAccessPeer"),
	shim.On((*thread).peerAttribute, "@DeviceGetP2PAttribute cuDeviceGetP2PAttribute"),
	shim.On((*thread).enablePeer, "@DeviceEnablePeerAccess"),
	shim.On((*thread).disablePeer, "@DeviceDisablePeerAccess"),
}

// A device is one emulated GPU. All have the same spec, and share one address space.
type device struct {
	ordinal   int32
	used      uint64 // bytes
	flags     uint32
	limits    [limitCount]uint64
	peers     map[int32]bool
	legacy    stream
	blocking  journal.Clock // of the streams that the legacy one waits for
	graphPool pool
	loaded    map[*ir.Module]bool

	primary, defaultPool, pool address // handles, or 0 until they are asked for
}

// The limits are in the order of cudaLimit.
const stackLimit, heapLimit, limitCount = 0, 2, 7

var defaultLimits = [limitCount]uint64{1 << 10, 1 << 20, 8 << 20, 2, 2048, 64, 0}

func newDevice(ordinal int32) *device {
	d := &device{ordinal: ordinal}
	d.reset()
	return d
}

func (d *device) reset() {
	*d = device{ordinal: d.ordinal, primary: d.primary, limits: defaultLimits, peers: map[int32]bool{}, loaded: map[*ir.Module]bool{}}
	d.legacy.ordinal, d.graphPool.device = d.ordinal, d
}

func (t *thread) deviceAt(ordinal int32) (*device, error) {
	if ordinal < 0 || ordinal >= t.Devices {
		return nil, invalidDevice
	}
	return t.devices[ordinal], nil
}

// version is as new as any of the caller's major version, so that no program finds it too old.
func (t *thread) version(out shim.Pointer[int32]) error {
	switch {
	case t.inHIP():
		return out.Set(6_00_00000)
	case t.request.CUDA() >= 13:
		return out.Set(13_02_0)
	}
	return out.Set(12_09_0)
}

func (t *thread) deviceCount(out shim.Pointer[int32]) error { return out.Set(t.Devices) }

func (t *thread) currentDevice(out shim.Pointer[int32]) error { return out.Set(t.device.ordinal) }

func (t *thread) deviceOfOrdinal(out shim.Pointer[int32], ordinal int32) error {
	if _, err := t.deviceAt(ordinal); err != nil {
		return err
	}
	return out.Set(ordinal)
}

func (t *thread) setDevice(ordinal int32) error {
	d, err := t.deviceAt(ordinal)
	if err != nil {
		return err
	}
	return t.setContext(t.primaryContext(d))
}

func (t *thread) setFlags(flags uint32) error {
	t.device.flags = flags
	return nil
}

func (t *thread) flags(out shim.Pointer[uint32]) error { return out.Set(t.device.flags) }

// resetDevice leaves a fault in place, as the run has its verdict by then.
func (t *thread) resetDevice() error {
	t.journal.WaitForAll()
	for _, a := range t.memory.All() {
		if a.Device == t.device.ordinal && (a.Variable == nil || a.Kind != resident.Managed) {
			t.release(a)
		}
	}
	t.device.reset()
	return nil
}

func (t *thread) limit(out shim.Pointer[uint64], which uint32) error {
	if which >= limitCount {
		return unsupportedLimit
	}
	return out.Set(t.device.limits[which])
}

func (t *thread) setLimit(which uint32, value uint64) error {
	if which >= limitCount {
		return unsupportedLimit
	}
	t.device.limits[which] = value
	return nil
}

func (t *thread) canAccessPeer(out shim.Pointer[int32], from, to int32) error {
	_, errFrom := t.deviceAt(from)
	_, errTo := t.deviceAt(to)
	if err := cmp.Or(errFrom, errTo); err != nil {
		return err
	}
	if from == to {
		return out.Set(0)
	}
	return out.Set(1)
}

// peerAttribute says yes to every kind of access, and gives all links one rank.
func (t *thread) peerAttribute(out shim.Pointer[int32], _, from, to int32) error {
	if from == to {
		return invalidDevice
	}
	return t.canAccessPeer(out, from, to)
}

func (t *thread) enablePeer(ordinal int32) error {
	if peer, err := t.deviceAt(ordinal); err != nil || peer == t.device {
		return invalidDevice
	}
	if t.device.peers[ordinal] {
		return peerAlreadyEnabled
	}
	t.device.peers[ordinal] = true
	return nil
}

func (t *thread) disablePeer(ordinal int32) error {
	if !t.device.peers[ordinal] {
		return peerNotEnabled
	}
	delete(t.device.peers, ordinal)
	return nil
}
