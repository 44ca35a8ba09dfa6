package cudart

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

// The shape of a graph. node.go has what its nodes do, and exec.go runs it.
var graphRows = []shim.Row{
	shim.On(func(t *thread, out shim.Pointer[address]) error { return out.Set(t.newGraph().handle) }, "@GraphCreate cuGraphCreate"),
	shim.On(destroy[graph], "@GraphDestroy cuGraphDestroy"),
	shim.On((*thread).cloneGraph, "@GraphClone cuGraphClone"),
	shim.On((*thread).findInClone, "@GraphNodeFindInClone"),
	shim.On((*thread).destroyNode, "@GraphDestroyNode"),
	shim.On(editEdges(func(to, from *node) { to.after = union(to.after, []*node{from}) }), "@GraphAddDependencies cudaGraphAddDependencies_v2"),
	shim.On(editEdges((*node).forget), "@GraphRemoveDependencies cudaGraphRemoveDependencies_v2"),
	shim.On(listNodes(func(*node) bool { return true }), "@GraphGetNodes cuGraphGetNodes"),
	shim.On(listNodes(func(n *node) bool { return len(n.after) == 0 }), "@GraphGetRootNodes"),
	shim.On(listNeighbours(func(n, other *node) bool { return slices.Contains(n.after, other) }), "@GraphNodeGetDependencies cudaGraphNodeGetDependencies_v2"),
	shim.On(listNeighbours(func(n, other *node) bool { return slices.Contains(other.after, n) }), "@GraphNodeGetDependentNodes cudaGraphNodeGetDependentNodes_v2"),
	shim.On((*thread).listEdges, "@GraphGetEdges cudaGraphGetEdges_v2"),
}

type graph struct {
	handle address
	nodes  []*node // in the order in which they were added
}

type node struct {
	handle   address
	graph    *graph
	work     work
	after    []*node // what it depends on
	original *node   // of which it is a clone, or nil
}

func (n *node) forget(other *node) {
	n.after = slices.DeleteFunc(slices.Clone(n.after), func(m *node) bool { return m == other })
}

func (t *thread) newGraph() *graph {
	g := &graph{}
	g.handle = t.handles.add(g)
	return g
}

func (t *thread) addNode(g *graph, w work, after []*node) *node {
	n := &node{graph: g, work: w, after: after}
	n.handle = t.handles.add(n)
	g.nodes = append(g.nodes, n)
	return n
}

// union changes neither list.
func union(a, b []*node) []*node {
	a = slices.Clone(a)
	for _, n := range b {
		if !slices.Contains(a, n) {
			a = append(a, n)
		}
	}
	return a
}

// ordered returns some nodes and all that they depend on, each after those that it depends on.
func ordered(nodes []*node) (order []*node, cyclic bool) {
	finished := map[*node]bool{}
	var visit func(*node)
	visit = func(n *node) {
		if done, seen := finished[n]; seen {
			cyclic = cyclic || !done
			return
		}
		finished[n] = false
		for _, earlier := range n.after {
			visit(earlier)
		}
		finished[n] = true
		order = append(order, n)
	}
	for _, n := range nodes {
		visit(n)
	}
	return order, cyclic
}

func handlesOf(nodes []*node) []address {
	var handles []address
	for _, n := range nodes {
		handles = append(handles, n.handle)
	}
	return handles
}

func (t *thread) nodes(list shim.Pointer[address], count uint64) ([]*node, error) {
	handles, err := list.Slice(count)
	var nodes []*node
	for _, handle := range handles {
		n, err := lookUp[node](t, handle)
		if err != nil {
			return nil, invalidValue
		}
		nodes = append(nodes, n)
	}
	return nodes, err
}

// hasEdgeData reports whether the function has that parameter before its count. The
// data only allow two kernels to overlap, which they never do here.
func (t *thread) hasEdgeData() bool { return strings.HasSuffix(t.request.Name, "_v2") || t.inCUDA13() }

func (t *thread) clone(g *graph) *graph {
	c, clones := t.newGraph(), map[*node]*node{}
	for _, n := range g.nodes {
		w := n.work
		if child, nested := w.(childGraph); nested {
			w = childGraph{t.clone(child.graph)}
		}
		clones[n] = t.addNode(c, w, nil)
		clones[n].original = n
	}
	for n, clone := range clones {
		for _, earlier := range n.after {
			clone.after = append(clone.after, clones[earlier])
		}
	}
	return c
}

func (t *thread) cloneGraph(out shim.Pointer[address], handle address) error {
	g, err := lookUp[graph](t, handle)
	if err != nil {
		return err
	}
	return out.Set(t.clone(g).handle)
}

func (g *graph) cloneOf(original address) (*node, error) {
	for _, n := range g.nodes {
		if n.original != nil && n.original.handle == original {
			return n, nil
		}
	}
	return nil, invalidValue
}

func (t *thread) findInClone(out shim.Pointer[address], original, clone address) error {
	g, err := lookUp[graph](t, clone)
	if err != nil {
		return err
	}
	n, err := g.cloneOf(original)
	if err != nil {
		return err
	}
	return out.Set(n.handle)
}

func (t *thread) destroyNode(handle address) error {
	n, err := lookUp[node](t, handle)
	if err != nil {
		return err
	}
	n.graph.nodes = slices.DeleteFunc(n.graph.nodes, func(other *node) bool { return other == n })
	for _, other := range n.graph.nodes {
		other.forget(n)
	}
	return destroy[node](t, handle)
}

func (g *graph) holds(nodes []*node) bool {
	return !slices.ContainsFunc(nodes, func(n *node) bool { return n.graph != g })
}

func editEdges(edit func(to, from *node)) any {
	return func(t *thread, handle address, fromList, toList shim.Pointer[address], count, countAfterData uint64) error {
		if t.hasEdgeData() {
			count = countAfterData
		}
		g, errGraph := lookUp[graph](t, handle)
		from, errFrom := t.nodes(fromList, count)
		to, errTo := t.nodes(toList, count)
		if err := cmp.Or(errGraph, errFrom, errTo); err != nil || !g.holds(from) || !g.holds(to) {
			return cmp.Or[error](err, invalidValue)
		}
		for i := range to {
			edit(to[i], from[i])
		}
		return nil
	}
}

// setLists fills arrays of the length that count gives, or if they are null only sets the count.
func setLists(count shim.Pointer[uint64], total int, lists map[shim.Pointer[address]][]address) error {
	for out, list := range lists {
		if out.IsNull() {
			continue
		}
		room, err := count.Get()
		if err != nil {
			return err
		}
		total = int(min(uint64(total), room))
		if err := out.SetSlice(list[:total]); err != nil {
			return err
		}
	}
	return count.Set(uint64(total))
}

func (g *graph) matching(wanted func(*node) bool) []address {
	return handlesOf(slices.DeleteFunc(slices.Clone(g.nodes), func(n *node) bool { return !wanted(n) }))
}

func listNodes(wanted func(*node) bool) any {
	return func(t *thread, handle address, out shim.Pointer[address], count shim.Pointer[uint64]) error {
		g, err := lookUp[graph](t, handle)
		if err != nil {
			return err
		}
		list := g.matching(wanted)
		return setLists(count, len(list), map[shim.Pointer[address]][]address{out: list})
	}
}

// setListsAndData is setLists for a function that may have a list of edge data before its count.
func (t *thread) setListsAndData(dataOrCount, count shim.Pointer[uint64], total int, lists map[shim.Pointer[address]][]address) error {
	if !t.hasEdgeData() {
		return setLists(dataOrCount, total, lists)
	}
	lists[shim.At[address](t.client, dataOrCount.Address)] = make([]address, total) // eight bytes each
	return setLists(count, total, lists)
}

func listNeighbours(related func(n, other *node) bool) any {
	return func(t *thread, handle address, out shim.Pointer[address], dataOrCount, count shim.Pointer[uint64]) error {
		n, err := lookUp[node](t, handle)
		if err != nil {
			return err
		}
		list := n.graph.matching(func(other *node) bool { return related(n, other) })
		return t.setListsAndData(dataOrCount, count, len(list), map[shim.Pointer[address]][]address{out: list})
	}
}

func (t *thread) listEdges(handle address, fromList, toList shim.Pointer[address], dataOrCount, count shim.Pointer[uint64]) error {
	g, err := lookUp[graph](t, handle)
	if err != nil {
		return err
	}
	var from, to []address
	for _, n := range g.nodes {
		for _, earlier := range n.after {
			from, to = append(from, earlier.handle), append(to, n.handle)
		}
	}
	return t.setListsAndData(dataOrCount, count, len(from), map[shim.Pointer[address]][]address{fromList: from, toList: to})
}
