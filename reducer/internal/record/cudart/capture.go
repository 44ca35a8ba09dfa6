package cudart

import (
	"cmp"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

var captureRows = []shim.Row{
	shim.On(func(t *thread, stream address) error {
		return t.beginCapture(stream, t.newGraph().handle, shim.Pointer[address]{}, 0, 0)
	}, "@StreamBeginCapture cuStreamBeginCapture_v2"),
	shim.On((*thread).beginCapture, "@StreamBeginCaptureToGraph cuStreamBeginCaptureToGraph"),
	shim.On((*thread).endCapture, "@StreamEndCapture cuStreamEndCapture"),
	shim.On(streamField(captureStatus), "@StreamIsCapturing cuStreamIsCapturing"),
	shim.On((*thread).captureInfo, "@StreamGetCaptureInfo @StreamGetCaptureInfo_v2 cudaStreamGetCaptureInfo_v3"),
	shim.On((*thread).updateCapture, "@StreamUpdateCaptureDependencies cudaStreamUpdateCaptureDependencies_v2"),
	shim.On((*thread).exchangeCaptureMode, "@ThreadExchangeStreamCaptureMode cuThreadExchangeStreamCaptureMode"),
}

// A capture turns what some streams are given into a graph.
type capture struct {
	graph   *graph
	streams []*stream // the one that began it first; nil once it has ended
}

func (c *capture) join(s *stream) {
	s.capture, s.tail = c, nil
	c.streams = append(c.streams, s)
}

func captureStatus(s *stream) int32 {
	if s.capture != nil {
		return 1
	}
	return 0
}

func (t *thread) beginCapture(streamHandle, graphHandle address, after shim.Pointer[address], _ address, count uint64) error {
	s, errStream := t.stream(streamHandle)
	g, errGraph := lookUp[graph](t, graphHandle)
	tail, errTail := t.nodes(after, count)
	switch err := cmp.Or(errStream, errGraph, errTail); {
	case err != nil:
		return err
	case s == &t.device.legacy:
		return unsupportedWhenCapturing
	case s.capture != nil:
		return illegalState
	}
	(&capture{graph: g}).join(s)
	s.tail = tail
	return nil
}

func (t *thread) endCapture(handle address, out shim.Pointer[address]) error {
	origin, err := t.stream(handle)
	switch {
	case err != nil:
		return err
	case origin.capture == nil:
		return illegalState
	case origin.capture.streams[0] != origin:
		return captureUnmatched
	}
	c := origin.capture
	joined, _ := ordered(origin.tail)
	for _, s := range c.streams {
		if len(union(joined, s.tail)) > len(joined) {
			err = captureUnjoined
		}
		s.capture, s.tail = nil, nil
	}
	c.streams = nil
	if err != nil {
		out.SetIfWanted(0)
		return err
	}
	out.SetIfWanted(c.graph.handle)
	return nil
}

// captureInfo has three forms: with no more than the id, with the graph, and with data for the edges.
func (t *thread) captureInfo(handle address, state shim.Pointer[int32], id, graph, tail, edgesOrCount, count shim.Pointer[address]) error {
	s, err := t.stream(handle)
	if err != nil || s.capture == nil {
		return cmp.Or(err, state.Set(0))
	}
	state.SetIfWanted(captureStatus(s))
	id.SetIfWanted(s.capture.graph.handle)
	switch name := t.request.Name; {
	case strings.HasSuffix(name, "_v2"):
		count = edgesOrCount
	case strings.HasSuffix(name, "_v3") || t.inCUDA13():
		if err := t.lend(edgesOrCount, make([]address, len(s.tail))); err != nil {
			return err
		}
	default:
		return nil
	}
	graph.SetIfWanted(s.capture.graph.handle)
	count.SetIfWanted(address(len(s.tail)))
	return t.lend(tail, handlesOf(s.tail))
}

// lend gives the program an array that it does not free, if it wants one.
func (t *thread) lend(out shim.Pointer[address], words []address) error {
	if out.IsNull() {
		return nil
	}
	array, err := t.client.Place(shim.Bytes(words))
	return cmp.Or(err, out.Set(array))
}

func (t *thread) updateCapture(handle address, list shim.Pointer[address], a, b, c uint64) error {
	const replace = 1
	count, flags := a, uint32(b)
	if t.hasEdgeData() {
		count, flags = b, uint32(c)
	}
	s, errStream := t.stream(handle)
	nodes, errNodes := t.nodes(list, count)
	switch err := cmp.Or(errStream, errNodes); {
	case err != nil:
		return err
	case s.capture == nil:
		return illegalState
	case flags == replace:
		s.tail = nodes
	default:
		s.tail = union(s.tail, nodes)
	}
	return nil
}

func (t *thread) exchangeCaptureMode(mode shim.Pointer[int32]) error {
	next, err := mode.Get()
	if err != nil {
		return err
	}
	mode.SetIfWanted(t.captureMode)
	t.captureMode = next
	return nil
}
