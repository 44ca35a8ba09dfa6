package cudart

import (
	"cmp"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

var execRows = []shim.Row{
	shim.On((*thread).instantiate, "@GraphInstantiate @GraphInstantiateWithFlags cuGraphInstantiateWithFlags"),
	shim.On((*thread).instantiateWithParameters, "@GraphInstantiateWithParams"),
	shim.On(destroy[exec], "@GraphExecDestroy cuGraphExecDestroy"),
	shim.On(check[exec], "@GraphUpload cuGraphUpload"),
	shim.On((*thread).launchGraph, "@GraphLaunch cuGraphLaunch"),
	shim.On((*thread).updateExec, "@GraphExecUpdate"),
	shim.On((*thread).enableNode, "@GraphNodeSetEnabled"),
}

// An exec is a clone of a graph, which later changes to that leave alone.
type exec struct {
	graph    *graph
	disabled map[*node]bool
}

func (e *exec) run(t *thread) error {
	order, _ := ordered(e.graph.nodes)
	for _, n := range order {
		if t.fault != success { // which shows in the calls that follow
			break
		}
		if e.disabled[n] {
			continue
		}
		if err := n.work.run(t); err != nil {
			return err
		}
	}
	return nil
}

// A childGraph is work that runs a graph inside another.
type childGraph struct{ graph *graph }

func (w childGraph) run(t *thread) error { return (&exec{graph: w.graph}).run(t) }

func (t *thread) instantiate(out shim.Pointer[address], handle address) error {
	g, err := lookUp[graph](t, handle)
	if err != nil {
		return err
	}
	if _, cyclic := ordered(g.nodes); cyclic {
		return invalidValue
	}
	return out.Set(t.handles.add(&exec{t.clone(g), map[*node]bool{}}))
}

func (t *thread) instantiateWithParameters(out shim.Pointer[address], handle, parameters address) error {
	const succeeded, failed = 0, 1
	resultOffset := address(24)
	if t.inHIP() {
		resultOffset = 16
	}
	err, result := t.instantiate(out, handle), int32(succeeded)
	if err != nil {
		result = failed
	}
	if parameters != 0 {
		shim.At[int32](t.client, parameters+resultOffset).SetIfWanted(result)
	}
	return err
}

func (t *thread) launchGraph(handle, streamHandle address) error {
	e, errExec := lookUp[exec](t, handle)
	s, errStream := t.stream(streamHandle)
	switch err := cmp.Or(errExec, errStream); {
	case err != nil:
		return err
	case s.capture != nil:
		return unmodelled("the launch of a graph inside a capture")
	}
	return t.do(s, e)
}

func (t *thread) nodeInExec(execHandle, original address) (*node, error) {
	e, err := lookUp[exec](t, execHandle)
	if err != nil {
		return nil, err
	}
	return e.graph.cloneOf(original)
}

func (t *thread) enableNode(execHandle, original address, enabled uint32) error {
	e, err := lookUp[exec](t, execHandle)
	if err != nil {
		return err
	}
	n, err := e.graph.cloneOf(original)
	if err == nil {
		e.disabled[n] = enabled == 0
	}
	return err
}

// The values of cudaGraphExecUpdateResult.
const updated, shapeChanged, typeChanged = 0, 2, 3

// update takes the work of a graph that has the same shape.
func (e *exec) update(from *graph) int32 {
	if len(from.nodes) != len(e.graph.nodes) {
		return shapeChanged
	}
	twins := map[*node]*node{}
	for i, n := range e.graph.nodes {
		twins[n] = from.nodes[i]
	}
	for _, n := range e.graph.nodes {
		switch {
		case !slices.EqualFunc(n.after, twins[n].after, func(a, b *node) bool { return twins[a] == b }):
			return shapeChanged
		case typeOf(n.work) != typeOf(twins[n].work):
			return typeChanged
		}
	}
	for n, twin := range twins {
		n.work = twin.work
	}
	return updated
}

// updateExec gives its result at the start of a struct or, in HIP and CUDA 11, in a fourth parameter.
func (t *thread) updateExec(execHandle, graphHandle address, info shim.Pointer[[3]uint64], fourth shim.Pointer[int32]) error {
	e, errExec := lookUp[exec](t, execHandle)
	g, errGraph := lookUp[graph](t, graphHandle)
	if err := cmp.Or(errExec, errGraph); err != nil {
		return err
	}
	result := e.update(t.clone(g))
	if t.inHIP() || t.request.CUDA() == 11 {
		fourth.SetIfWanted(result)
	} else {
		info.SetIfWanted([3]uint64{uint64(result)})
	}
	if result != updated {
		return graphUpdateFailed
	}
	return nil
}
