package cudart

import (
	"cmp"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

// Each kind of node has a function that adds one, one that changes it, and one that changes its copy in an exec.
var nodeRows = slices.Concat(
	nodeKind((*thread).kernelNode, "@GraphAddKernelNode", "@GraphKernelNodeSetParams", "@GraphExecKernelNodeSetParams"),
	nodeKind((*thread).copyNode, "@GraphAddMemcpyNode", "@GraphMemcpyNodeSetParams", "@GraphExecMemcpyNodeSetParams"),
	nodeKind((*thread).linearCopyNode, "@GraphAddMemcpyNode1D", "@GraphMemcpyNodeSetParams1D", "@GraphExecMemcpyNodeSetParams1D"),
	nodeKind((*thread).toSymbolNode, "@GraphAddMemcpyNodeToSymbol", "@GraphMemcpyNodeSetParamsToSymbol", "@GraphExecMemcpyNodeSetParamsToSymbol"),
	nodeKind((*thread).fromSymbolNode, "@GraphAddMemcpyNodeFromSymbol", "@GraphMemcpyNodeSetParamsFromSymbol", "@GraphExecMemcpyNodeSetParamsFromSymbol"),
	nodeKind((*thread).fillNode, "@GraphAddMemsetNode", "@GraphMemsetNodeSetParams", "@GraphExecMemsetNodeSetParams"),
	nodeKind((*thread).hostNode, "@GraphAddHostNode", "@GraphHostNodeSetParams", "@GraphExecHostNodeSetParams"),
	nodeKind((*thread).childNode, "@GraphAddChildGraphNode", "", "@GraphExecChildGraphNodeSetParams"),
	nodeKind((*thread).emptyNode, "@GraphAddEmptyNode", "", ""),
	nodeKind((*thread).waitNode, "@GraphAddEventWaitNode", "@GraphEventWaitNodeSetEvent", "@GraphExecEventWaitNodeSetEvent"),
	nodeKind((*thread).recordNode, "@GraphAddEventRecordNode", "@GraphEventRecordNodeSetEvent", "@GraphExecEventRecordNodeSetEvent"),
	nodeKind((*thread).allocationNode, "cudaGraphAddMemAllocNode", "", ""),
	nodeKind((*thread).deallocationNode, "@GraphAddMemFreeNode", "", ""),
	nodeKind((*thread).anyNode, "", "cudaGraphNodeSetParams", "cudaGraphExecNodeSetParams"),
	[]shim.Row{
		shim.On((*thread).addAnyNode, "cudaGraphAddNode cudaGraphAddNode_v2"),
		shim.On((*thread).nodeType, "@GraphNodeGetType cuGraphNodeGetType"),
		shim.On((*thread).kernelNodeParameters, "cudaGraphKernelNodeGetParams"),
		shim.On((*thread).childOfNode, "@GraphChildGraphNodeGetGraph"),
	},
)

// nodeArguments are the last ones of a function, which say what a node is to do.
type nodeArguments [4]address

type workReader func(*thread, nodeArguments) (work, error)

func nodeKind(read workReader, add, set, setInExec string) []shim.Row {
	return []shim.Row{
		shim.On(func(t *thread, out shim.Pointer[address], graph address, after shim.Pointer[address], count uint64, a, b, c, d address) error {
			return t.addNodeFor(out, graph, after, count, read, nodeArguments{a, b, c, d})
		}, add),
		shim.On(func(t *thread, handle, a, b, c, d address) error {
			n, err := lookUp[node](t, handle)
			if err != nil {
				return err
			}
			return t.setWork(n, read, nodeArguments{a, b, c, d})
		}, set),
		shim.On(func(t *thread, execHandle, handle, a, b, c, d address) error {
			n, err := t.nodeInExec(execHandle, handle)
			if err != nil {
				return err
			}
			return t.setWork(n, read, nodeArguments{a, b, c, d})
		}, setInExec),
	}
}

func (t *thread) addNodeFor(out shim.Pointer[address], handle address, list shim.Pointer[address], count uint64, read workReader, args nodeArguments) error {
	g, errGraph := lookUp[graph](t, handle)
	after, errAfter := t.nodes(list, count)
	if err := cmp.Or(errGraph, errAfter); err != nil || !g.holds(after) {
		return cmp.Or[error](err, invalidValue)
	}
	w, err := read(t, args)
	if err != nil {
		return err
	}
	return out.Set(t.addNode(g, w, after).handle)
}

func (t *thread) addAnyNode(out shim.Pointer[address], graph address, after shim.Pointer[address], a, b, c address) error {
	count, parameters := a, b
	if t.hasEdgeData() {
		count, parameters = b, c
	}
	return t.addNodeFor(out, graph, after, uint64(count), (*thread).anyNode, nodeArguments{parameters})
}

func (t *thread) setWork(n *node, read workReader, args nodeArguments) error {
	w, err := read(t, args)
	if err != nil || typeOf(w) != typeOf(n.work) {
		return cmp.Or[error](err, invalidValue)
	}
	n.work = w
	return nil
}

// A nodeType is a cudaGraphNodeType.
type nodeType int32

const (
	kernelType nodeType = iota
	copyType
	fillType
	hostType
	childType
	emptyType
	waitType
	recordType
	allocationType   nodeType = 10
	deallocationType nodeType = 11
	conditionalType  nodeType = 13
)

func typeOf(w work) nodeType {
	switch w.(type) {
	case kernelRun:
		return kernelType
	case copying:
		return copyType
	case filling:
		return fillType
	case hostCall:
		return hostType
	case childGraph:
		return childType
	case eventWait:
		return waitType
	case eventRecord:
		return recordType
	case allocation:
		return allocationType
	case deallocation:
		return deallocationType
	}
	return emptyType
}

func (t *thread) nodeType(handle address, out shim.Pointer[nodeType]) error {
	n, err := lookUp[node](t, handle)
	if err != nil {
		return err
	}
	return out.Set(typeOf(n.work))
}

func workOf[W work](t *thread, handle address) (w W, err error) {
	n, err := lookUp[node](t, handle)
	if err != nil {
		return w, err
	}
	w, matches := n.work.(W)
	if !matches {
		return w, invalidValue
	}
	return w, nil
}

func (t *thread) childOfNode(handle address, out shim.Pointer[address]) error {
	w, err := workOf[childGraph](t, handle)
	if err != nil {
		return err
	}
	return out.Set(w.graph.handle)
}

func (t *thread) kernelNodeParameters(handle address, out shim.Pointer[kernelParameters]) error {
	w, err := workOf[kernelRun](t, handle)
	if err != nil {
		return err
	}
	pointers := make([]address, len(w.args))
	for i, arg := range w.args {
		pointers[i], err = t.client.Place(arg)
		if err != nil {
			return err
		}
	}
	array, err := t.client.Place(shim.Bytes(pointers))
	return cmp.Or(err, out.Set(kernelParameters{w.call.Function, w.call.Grid, w.call.Block, uint32(w.call.Shared), array, 0}))
}
