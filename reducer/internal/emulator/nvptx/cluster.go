package nvptx

import (
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/builtin"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/vm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// A block that has arrived goes on until it waits, which is one order that a GPU may take.
var clusterCalls = vm.Table{
	"barrier.cluster.arrive*": builtin.Nothing,
	"barrier.cluster.wait*": func(b *vm.Builder) []vm.Reg {
		b.ClusterBarrier()
		return nil
	},
	"fence.sc.cluster": builtin.Fence(vm.DeviceScope),
	"mapa*":            func(b *vm.Builder) []vm.Reg { return b.InBlockOfCluster(b.PointerArg(0)[0], b.Arg(1)[0]) },
}

// A clusterPlace is what the special registers of clusters are made of.
type clusterPlace struct {
	launch         *launch.Launch
	block, cluster launch.Dim
}

func ofCluster(read func(clusterPlace) uint64) vm.Lowering {
	return func(b *vm.Builder) []vm.Reg {
		l := b.Launch()
		return b.PerThread(func(t vm.Thread) uint64 {
			block, cluster := t.ClusterPlace()
			return read(clusterPlace{l, block, cluster})
		})
	}
}

// PTX has an underscore where an intrinsic has a dot.
var clusterRegisters = func() vm.Table {
	table := vm.Table{
		"cluster_ctarank cluster.ctarank":   ofCluster(func(p clusterPlace) uint64 { return p.launch.ClusterExtent().Index(p.block) }),
		"cluster_nctarank cluster.nctarank": ofCluster(func(p clusterPlace) uint64 { return p.launch.ClusterExtent().Count() }),
		"is_explicit_cluster":               ofCluster(func(p clusterPlace) uint64 { return arith.Bit(p.launch.Cluster.Count() > 0) }),
	}
	for i, axis := range []string{"x", "y", "z"} {
		table["cluster_ctaid."+axis+" cluster.ctaid."+axis] = ofCluster(func(p clusterPlace) uint64 { return uint64(p.block[i]) })
		table["cluster_nctaid."+axis+" cluster.nctaid."+axis] = ofCluster(func(p clusterPlace) uint64 { return uint64(p.launch.ClusterExtent()[i]) })
		table["clusterid."+axis] = ofCluster(func(p clusterPlace) uint64 { return uint64(p.cluster[i]) })
		table["nclusterid."+axis] = ofCluster(func(p clusterPlace) uint64 { return uint64(p.launch.Grid[i] / p.launch.ClusterExtent()[i]) })
	}
	return table
}()

// clusterBarrier compiles barrier.cluster.
func (p *assembler) clusterBarrier() {
	p.take("aligned")
	p.take("release", "relaxed", "acquire")
	if p.take("arrive", "wait") == "wait" {
		p.ClusterBarrier()
	}
}

// mapToBlock compiles mapa.
func (p *assembler) mapToBlock() {
	window, t := p.takeWindow(), p.takeType()
	moved := p.InBlockOfCluster(p.source(1, t), p.source(2, u32))
	if window == 0 {
		p.write(p.Operands[0], vm.AsmValue{Bits: moved[0], Pointer: moved})
		return
	}
	p.write(p.Operands[0], vm.AsmValue{Bits: p.Apply(p.InWindow(window, t.Bits), moved[0]), Pointer: moved})
}
