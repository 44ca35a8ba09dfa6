package cudart

import (
	"cmp"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/journal"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

var streamRows = []shim.Row{
	shim.On(func(t *thread, out shim.Pointer[address]) error { return t.createStream(out, 0, 0) }, "@StreamCreate"),
	shim.On(func(t *thread, out shim.Pointer[address], flags uint32) error { return t.createStream(out, flags, 0) }, "@StreamCreateWithFlags cuStreamCreate"),
	shim.On((*thread).createStream, "@StreamCreateWithPriority cuStreamCreateWithPriority"),
	shim.On(destroy[stream], "@StreamDestroy cuStreamDestroy cuStreamDestroy_v2"),
	shim.On((*thread).waitForStream, "@StreamSynchronize @StreamQuery cuStreamSynchronize cuStreamQuery"),
	shim.On(streamField(func(s *stream) uint32 { return s.flags }), "@StreamGetFlags cuStreamGetFlags"),
	shim.On(streamField(func(s *stream) int32 { return s.priority }), "@StreamGetPriority cuStreamGetPriority"),
	shim.On(streamField(func(s *stream) int32 { return s.ordinal }), "@StreamGetDevice cuStreamGetDevice"),
	shim.On((*thread).streamID, "cudaStreamGetId cuStreamGetId"),
	shim.On((*thread).priorityRange, "@DeviceGetStreamPriorityRange cuCtxGetStreamPriorityRange"),
	shim.On((*thread).hint, "cudaStreamSetAttribute cuStreamSetAttribute cudaStreamCopyAttributes cuStreamCopyAttributes"),
	shim.On((*thread).launchOnHost, "@LaunchHostFunc cudaLaunchHostFunc_v2 cuLaunchHostFunc"),
	shim.On((*thread).addCallback, "@StreamAddCallback cuStreamAddCallback"),
}

// A work is what a stream or a graph's node is given to do.
type work interface{ run(*thread) error }

type stream struct {
	ordinal  int32
	flags    uint32
	priority int32

	order journal.Stream

	capture *capture // or nil
	tail    []*node  // what the next captured work depends on
}

// greatestPriority is that of recent devices. The least is 0.
const greatestPriority = -5

func (t *thread) stream(handle address) (*stream, error) {
	const legacy, perThread = 1, 2
	switch {
	case handle == perThread || handle == 0 && t.request.PerThread():
		t.own.ordinal = t.device.ordinal
		return &t.own, nil
	case handle == 0 || handle == legacy:
		return &t.device.legacy, nil
	}
	return lookUp[stream](t, handle)
}

// submit does some work, unless the stream is being captured.
func (t *thread) submit(handle address, w work) error {
	s, err := t.stream(handle)
	switch {
	case err != nil:
		return err
	case s.capture != nil:
		s.tail = []*node{t.addNode(s.capture.graph, w, s.tail)}
		return nil
	}
	return t.do(s, w)
}

func (t *thread) createStream(out shim.Pointer[address], flags uint32, priority int32) error {
	t.hasStreams = true
	return out.Set(t.handles.add(&stream{ordinal: t.device.ordinal, flags: flags, priority: min(max(priority, greatestPriority), 0)}))
}

func (t *thread) waitForStream(handle address) error {
	s, err := t.stream(handle)
	switch {
	case err != nil:
		return err
	case s.capture != nil:
		return unsupportedWhenCapturing
	}
	return t.do(s, hostWait{})
}

// A hostWait is the host's waiting for a stream.
type hostWait struct{}

func (hostWait) run(t *thread) error {
	t.journal.Wait(t.working.order.Seen)
	return nil
}

func streamField[T any](field func(*stream) T) any {
	return func(t *thread, handle address, out shim.Pointer[T]) error {
		s, err := t.stream(handle)
		if err != nil {
			return err
		}
		return out.Set(field(s))
	}
}

func (t *thread) streamID(handle address, out shim.Pointer[address]) error {
	_, err := t.stream(handle)
	return cmp.Or(err, out.Set(handle))
}

func (*thread) priorityRange(least, greatest shim.Pointer[int32]) error {
	least.SetIfWanted(0)
	greatest.SetIfWanted(greatestPriority)
	return nil
}

// A hostCall is work that calls the program. It is also a cudaHostNodeParams.
type hostCall struct{ Function, Data address }

func (w hostCall) run(t *thread) error {
	t.journal.Wait(t.working.order.Seen) // as it may tell the host's threads
	_, err := t.client.CallAside(w.Function, uint64(w.Data))
	return err
}

func (t *thread) launchOnHost(stream, function, data address) error {
	if function == 0 {
		return invalidValue
	}
	return t.submit(stream, hostCall{function, data})
}

// addCallback calls back even after a fault, as that is how the program hears of it.
func (t *thread) addCallback(handle, function, data address) error {
	s, err := t.stream(handle)
	switch {
	case err != nil || function == 0:
		return cmp.Or[error](err, invalidValue)
	case s.capture != nil:
		return unsupportedWhenCapturing
	}
	_ = t.do(s, hostWait{})
	_, err = t.client.CallAside(function, uint64(handle), uint64(t.fault), uint64(data))
	return err
}
