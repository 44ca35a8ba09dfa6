package cudart

import (
	"cmp"
	"maps"
	"time"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/journal"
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
	seen journal.Clock

	capture *capture // in which it was last recorded, or nil
	tail    []*node
}

type eventRecord struct{ event *event }

func (w eventRecord) run(t *thread) error {
	*w.event = event{time: time.Now(), seen: maps.Clone(t.working.order.Seen)}
	return nil
}

type eventWait struct{ event *event }

func (w eventWait) run(t *thread) error {
	t.working.order.LastWait = t.begin(launch.Wait)
	t.working.order.Seen.Join(w.event.seen)
	return nil
}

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
	e, err := lookUp[event](t, handle)
	if err == nil {
		t.journal.Wait(e.seen)
	}
	return cmp.Or(err, t.settled())
}

func (t *thread) streamWaitsForEvent(streamHandle, eventHandle address, flags uint32) error {
	s, e, err := t.streamAndEvent(streamHandle, eventHandle)
	switch {
	case err != nil:
		return err
	case flags&externalEvent != 0:
		return t.submit(streamHandle, eventWait{e})
	case e.capture == nil || e.capture.streams == nil:
		return t.do(s, eventWait{e})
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
	t.journal.Wait(start.seen) // or it would have said "not ready"
	t.journal.Wait(end.seen)
	return milliseconds.Set(float32(end.time.Sub(start.time).Seconds() * 1e3))
}
