package nvptx

import (
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/builtin"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/vm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ptx"
)

var ptxWindows = map[ptx.Space]uint64{ptx.Shared: vm.SharedWindow, ptx.Local: vm.PrivateWindow}

// takeWindow takes a state space. The shared memory of a cluster's other blocks lies in the same window.
func (p *assembler) takeWindow() uint64 {
	i := slices.Index(p.unread, "shared::cluster")
	if i >= 0 {
		p.unread[i] = "shared"
	}
	space := p.unread.TakeSpace()
	if space == ptx.Param {
		p.refuse()
	}
	return ptxWindows[space]
}

func (p *assembler) memoryStatement() {
	p.unread.DropCacheHints()
	p.take("noftz")
	window := p.takeWindow()
	if p.take("proxy", "mbarrier_init") != "" { // all ways to memory are one here
		p.unread = nil
		return
	}
	ordering, reach := p.take("volatile", "relaxed", "acquire", "release", "acq_rel", "sc"), vm.DeviceScope
	if p.take("cta", "cluster", "gpu", "gl", "sys") == "cta" {
		reach = vm.BlockScope
	}
	o := vm.Both(reach)
	switch ordering {
	case "volatile":
		o = vm.Ordering{}
	case "acquire":
		o.Releases = vm.NoScope
	case "release":
		o.Acquires = vm.NoScope
	case "relaxed", "":
		o = vm.Ordering{Atomic: reach}
	}
	switch isFence := p.Opcode == "membar" || p.Opcode == "fence"; {
	case isFence && ordering == "":
		p.guarded(func() { p.Fence(vm.Both(reach)) })
	case isFence:
		p.guarded(func() { p.Fence(o) })
	case ordering == "" && p.Opcode != "atom" && p.Opcode != "red":
		p.access(window)
	default:
		p.Synchronising(o, func() { p.access(window) })
	}
}

func (p *assembler) access(window uint64) {
	switch p.Opcode {
	case "cvta":
		p.convertAddress(window)
	case "ld", "ldu":
		t, vector, names := p.transfer(0)
		pointer := p.address(1, window)
		var values []vm.Reg
		p.guarded(func() { values = p.Load(pointer, vector, vm.WidestAccess) })
		for i, name := range names {
			p.write(name, vm.AsmValue{Bits: p.filled(values[i], t)})
		}
	case "st":
		t, vector, names := p.transfer(1)
		pointer := p.address(0, window)
		var values []vm.Reg
		for _, name := range names {
			values = append(values, p.read(name, t))
		}
		p.guarded(func() { p.Store(pointer, vector, vm.WidestAccess, values) })
	default:
		p.atomicStatement(window)
	}
}

// transfer returns the type of the registers in operand i of a load or store,
// that of the memory, and the registers.
func (p *assembler) transfer(i int) (ptxType, *ir.Type, []ptx.Operand) {
	p.take("v2", "v4", "v8")
	t, names := p.takeType(), p.operand(i).Members()
	return t, ir.Vector(uint64(len(names)), ir.Int(int(t.width()))), names
}

// address returns the pointer for an operand such as [$1+8].
func (p *assembler) address(i int, window uint64) []vm.Reg {
	o := p.operand(i)
	if o.Kind != ptx.Address || len(o.Elements) != 1 {
		p.refuse()
	}
	return p.pointerIn(o.Elements[0], window)
}

func (p *assembler) pointerIn(o ptx.Operand, window uint64) []vm.Reg {
	if p.lookUp(o) == nil {
		p.refuse()
	}
	return p.Displaced(p.AsmPointer(*p.lookUp(o), window), o.Value)
}

// convertAddress compiles cvta, which leads from a window's address to the generic one or back.
func (p *assembler) convertAddress(window uint64) {
	toWindow, t := p.take("to") != "", p.takeType()
	from := p.lookUp(p.operand(1))
	if from == nil {
		p.refuse()
	}
	if !toWindow {
		pointer := p.AsmPointer(*from, window)
		p.write(p.Operands[0], vm.AsmValue{Bits: pointer[0], Pointer: pointer})
		return
	}
	p.write(p.Operands[0], vm.AsmValue{Bits: p.Apply(p.InWindow(window, t.Bits), from.Bits), Pointer: from.Pointer})
}

var ptxAtomics = map[string]string{
	"add": "add", "and": "and", "or": "or", "xor": "xor", "exch": "xchg", "inc": "uinc_wrap", "dec": "udec_wrap",
	"min": "min", "max": "max", "cas": "cas",
}

// atomicStatement compiles atom, and red, which has no result.
func (p *assembler) atomicStatement(window uint64) {
	operation, t := ptxAtomics[p.unread.TakeIf(func(m string) bool { return ptxAtomics[m] != "" })], p.takeType()
	first := int(arith.Bit(p.Opcode == "atom"))
	pointer := p.address(first, window)
	p.take("v2", "v4", "v8")
	var x []vm.Reg
	for _, o := range p.operand(first + 1).Members() {
		x = append(x, p.Repack([]vm.Reg{p.read(o, t)}, t.width(), t.Bits)...)
	}
	y := x
	fn := arith.Combine(operation, t.Number)
	switch {
	case operation == "" || fn == nil && operation != "cas":
		p.refuse()
	case operation == "cas":
		fn, x = arith.SwapIfEqual, []vm.Reg{p.source(first+2, t)}
	}
	var old []vm.Reg
	p.guarded(func() { old = p.Atomic(operation, pointer, ir.Vector(uint64(len(x)), ir.Int(int(t.Bits))), fn, x, y) })
	if p.Opcode == "atom" {
		p.result(p.Repack(old, t.Bits, t.width())...)
	}
}

// collective compiles the instructions that involve other threads.
func (p *assembler) collective() {
	members := func(i int) vm.Reg {
		if p.take("sync") == "" {
			return 0
		}
		return p.source(i, u32)
	}
	switch {
	case p.Opcode == "activemask":
		p.takeType()
		p.result(p.ActiveLanes()...)
	case p.Opcode == "elect":
		leader := p.Exchange(vm.Exchange{Name: "elect", Members: members(1), Compute: func(in *vm.ExchangeInput, lane uint8) (uint64, vm.LaneMask) {
			return uint64((in.Present & in.Members[lane]).First()), 0
		}}, 32)
		p.result(leader, p.Compare("eq", 32, leader, p.LaneID()[0]))
	case p.Opcode == "shfl":
		mode, t := p.take("up", "down", "bfly", "idx"), p.takeType()
		p.result(shuffle(p.Builder, mode, members(4), [3]vm.Reg{p.source(1, t), p.source(2, t), p.source(3, t)})...)
	case p.Opcode == "vote":
		mode, t := p.take("ballot", "all", "any", "uni"), p.takeType()
		if mode == "" {
			p.refuse()
		}
		p.result(builtin.Vote(p.Builder, mode, members(2), p.source(1, pred), t.Bits))
	case p.Opcode == "match":
		p.result(match(p.Builder, p.take("any", "all"), members(2), p.source(1, p.takeType()))...)
	case p.Opcode == "redux":
		operation, t := p.take("add", "min", "max", "and", "or", "xor"), p.takeType()
		combine := arith.Combine(operation, t.Number)
		if combine == nil {
			p.refuse()
		}
		p.result(builtin.ReduceLanes(p.Builder, "redux."+operation, members(2), p.source(1, t), t.Bits, combine))
	case p.take("cluster") != "":
		p.clusterBarrier()
	case p.take("warp") != "":
		syncWarp(p.Builder, members(0))
	default:
		p.barrierStatement()
	}
}

// barrierStatement compiles bar and barrier: [result,] number[, threads][, predicate].
func (p *assembler) barrierStatement() {
	p.take("cta")
	mode := p.take("sync", "arrive", "red")
	if mode == "" {
		p.refuse()
	}
	flags := barrierFlags[mode] | barrierFlags[p.take("aligned")] | vm.AlignedBarrier*arith.Bit(p.Opcode == "bar")
	first, end := 0, len(p.Operands)
	var threads, predicate vm.Reg
	if mode == "red" {
		flags |= barrierFlags[p.take("popc", "and", "or")]
		p.takeType()
		first, end, predicate = 1, end-1, p.source(max(end-1, 2), pred)
	}
	if end-first > 1 {
		threads = p.source(first+1, u32)
	}
	if result := p.Barrier(flags, p.source(first, u32), threads, predicate); result != nil {
		p.result(result...)
	}
}
