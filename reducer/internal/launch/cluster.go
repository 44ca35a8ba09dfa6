package launch

import (
	"fmt"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// MaxClusterBlocks is the most that any GPU has.
const MaxClusterBlocks = 16

// BlocksMeet reports whether blocks may wait for each other, so that none gets far alone.
func (l *Launch) BlocksMeet() bool { return l.Cooperative || l.Cluster.Count() > 1 }

// ClusterExtent is Cluster, or else one block.
func (l *Launch) ClusterExtent() Dim {
	if l.Cluster.Count() == 0 {
		return Dim{1, 1, 1}
	}
	return l.Cluster
}

// InCluster returns where a block lies in its cluster, and that among the clusters.
func (l *Launch) InCluster(block Dim) (inside, cluster Dim) {
	for axis, n := range l.ClusterExtent() {
		inside[axis], cluster[axis] = block[axis]%n, block[axis]/n
	}
	return inside, cluster
}

// BlockInTurn returns the block that has a turn. Those of a cluster follow each other, by rank.
func (l *Launch) BlockInTurn(turn uint64) Dim {
	if l.Cluster.Count() <= 1 {
		return l.Grid.At(l.InTurn(turn, l.Grid.Count()))
	}
	_, clusters := l.InCluster(l.Grid)
	block := clusters.At(l.InTurn(turn/l.Cluster.Count(), clusters.Count()))
	for axis, n := range l.Cluster {
		block[axis] *= n
	}
	return block.Plus(l.Cluster.At(turn % l.Cluster.Count()))
}

// CheckCluster says why the grid cannot be divided into clusters, or returns nil.
func (l *Launch) CheckCluster() error {
	switch rest, _ := l.InCluster(l.Grid); {
	case l.ClusterExtent().exceeds(MaxClusterBlocks):
		return faultf("cluster", "it is over the limit of %d blocks", MaxClusterBlocks)
	case rest != Dim{}:
		return faultf("cluster", "its extents %v do not divide those of the grid, %v, which count blocks", l.Cluster[:], l.Grid[:])
	}
	return nil
}

// declaredCluster reads what __cluster_dims__ has become.
func declaredCluster(m *ir.Module, kernel *ir.Func) Dim {
	attr, _ := m.Expand(kernel.Attrs).Find("nvvm.cluster_dim")
	extent := Dim{1, 1, 1}
	if n, _ := fmt.Sscanf(attr.Arg(), "%d,%d,%d", &extent[0], &extent[1], &extent[2]); n == 0 {
		return Dim{}
	}
	return extent
}
