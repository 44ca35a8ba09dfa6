package vm

import (
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// The blocks of a cluster run in phases, as those of a cooperative launch do. Each
// pauses at the cluster's barrier, and the others can then reach its shared memory.

// rankSpacing lies between the windows in which a block sees the others' shared memory.
const rankSpacing = 1 << 24

// placeRemotes gives the core an object for each shared variable of each block of a cluster.
func (c *core) placeRemotes() {
	c.firstRemote = uint64(len(c.objects))
	for rank := range c.machine.launch.Cluster.Count() {
		for _, shared := range c.machine.shared {
			remote := &object{Object: shared.Object, name: shared.name, size: shared.size, live: allLanes}
			remote.id, remote.base = uint64(len(c.objects)), shared.base+(rank+1)*rankSpacing
			c.objects = append(c.objects, remote)
		}
	}
}

// showRemotes lets the running block reach the blocks of its cluster that are paused.
func (c *core) showRemotes(paused []*pausedBlock) {
	variables, ranks := uint64(len(c.machine.shared)), c.machine.launch.Cluster.Count()
	remotes := c.objects[c.firstRemote:][:ranks*variables]
	for _, remote := range remotes {
		remote.pages, remote.unknown = nil, "it uses the shared memory of a block of its cluster that may not have begun or may have ended, as no cluster barrier lies between"
	}
	for _, block := range paused {
		for i, pages := range block.shared {
			remote := remotes[block.index%ranks*variables+uint64(i)]
			remote.pages, remote.unknown = pages, ""
		}
	}
}

// remoteAt returns the object of another block that an address in the shared window lies in, or nil.
func (c *core) remoteAt(address uint64) *object {
	rank, variables := address&arith.LowBits(32)/rankSpacing-1, uint64(len(c.machine.shared))
	if c.firstRemote == 0 || rank >= c.machine.launch.Cluster.Count() {
		return nil
	}
	remotes := c.objects[c.firstRemote+rank*variables:][:variables]
	if i, _ := find(remotes, address); i >= 0 {
		return remotes[i]
	}
	return nil
}

// ClusterPlace returns where the thread's block lies in its cluster, and that in the grid.
func (t Thread) ClusterPlace() (block, cluster launch.Dim) {
	c := t.warp.core
	return c.machine.launch.InCluster(c.block)
}

// InBlockOfCluster returns a pointer to the same byte of shared memory in the block with a rank.
func (b *Builder) InBlockOfCluster(address, rank Reg) []Reg {
	moved := b.PerThread(func(t Thread) uint64 {
		own, _ := t.ClusterPlace()
		local, extent := SharedWindow+t.Value(address)%rankSpacing, t.warp.core.machine.launch.ClusterExtent()
		switch {
		case t.Value(rank) >= extent.Count():
			GiveUp("it maps shared memory to rank %d of a cluster of %d blocks", t.Value(rank), extent.Count())
		case t.Value(rank) == extent.Index(own):
			return local
		}
		return local + (t.Value(rank)+1)*rankSpacing
	})
	return []Reg{moved[0], b.Constant(unknownProvenance)}
}

// ClusterBarrier emits a wait for all threads of the cluster.
func (b *Builder) ClusterBarrier() {
	b.Barrier(0, 0, 0, 0)
	switch l := b.machine.launch; {
	case l.Cluster.Count() <= 1:
	case l.Cooperative:
		Unsupported("clusters in a cooperative launch")
	default:
		b.emit(Op{exec: func(w *warp, _ *Op) {
			w.core.waitsForGrid = true
			w.park(atGrid)
		}})
	}
}
