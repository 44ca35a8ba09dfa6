package cudart

import (
	"cmp"
	"time"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

var eventRows = []shim.Row{
	shim.On(create[event], "@EventCreate @EventCreateWithFlags cuEventCreate"),
	shim.On(destroy[event], "@EventDestroy cuEventDestroy cuEventDestroy_v2"),
	shim.On(func(t *thread, handle, stream address) error { return t.recordEvent(handle, stream, 0) }, "@EventRecord cuEventRecord"),
	shim.On((*thread).recordEvent, "@EventRecordWithFlags cuEventRecordWithFlags"),
	shim.On((*thread).waitForEvent, "@EventSynchronize @EventQuery cuEventSynchronize cuEventQuery"),
	shim.On((*thread).streamWaitsForEvent, "@StreamWaitEvent cuStreamWaitEvent"),
	shim.On((*thread).elapsed, "@EventElapsedTime cudaEventElapsedTime_v2 cuEventElapsedTime cuEventElapsedTime_v2"),
}

type event struct {
	time time.Time // zero until it is recorded

	capture *capture // in which it was last recorded, or nil
	tail    []*node
}

type eventRecord struct{ event *event }

func (w eventRecord) run(*thread) error {
	*w.event = event{time: time.Now()}
	return nil
}

// An eventWait has nothing to wait for, as all earlier work is done.
type eventWait struct{}

func (eventWait) run(*thread) error { return nil }

// externalEvent is the flag that makes a captured record or wait a node, and not an edge.
const externalEvent = 1

func (t *thread) streamAndEvent(streamHandle, eventHandle address) (*stream, *event, error) {
	s, errStream := t.stream(streamHandle)
	e, errEvent := lookUp[event](t, eventHandle)
	return s, e, cmp.Or(errStream, errEvent)
}

func (t *thread) recordEvent(eventHandle, streamHandle address, flags uint32) error {
	s, e, err := t.streamAndEvent(streamHandle, eventHandle)
	if err != nil {
		return err
	}
	if s.capture == nil || flags&externalEvent != 0 {
		return t.submit(streamHandle, eventRecord{e})
	}
	e.capture, e.tail = s.capture, s.tail
	return nil
}

func (t *thread) waitForEvent(handle address) error {
	return cmp.Or(check[event](t, handle), t.settled())
}

func (t *thread) streamWaitsForEvent(streamHandle, eventHandle address, flags uint32) error {
	s, e, err := t.streamAndEvent(streamHandle, eventHandle)
	switch {
	case err != nil:
		return err
	case flags&externalEvent != 0:
		return t.submit(streamHandle, eventWait{})
	case e.capture == nil || e.capture.streams == nil:
		return t.settled()
	case s.capture == nil:
		e.capture.join(s)
	case s.capture != e.capture:
		return captureMerge
	}
	s.tail = union(s.tail, e.tail)
	return nil
}

func (t *thread) elapsed(milliseconds shim.Pointer[float32], startHandle, endHandle address) error {
	start, errStart := lookUp[event](t, startHandle)
	end, errEnd := lookUp[event](t, endHandle)
	if err := cmp.Or(t.settled(), errStart, errEnd); err != nil {
		return err
	}
	if start.time.IsZero() || end.time.IsZero() {
		return invalidHandle
	}
	return milliseconds.Set(float32(end.time.Sub(start.time).Seconds() * 1e3))
}
