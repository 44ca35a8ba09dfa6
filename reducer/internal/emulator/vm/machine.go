package vm

import (
	"cmp"
	"hash/crc32"
	"slices"
	"sort"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// A register holds every pointer as a generic address, whatever its address
// space. Shared and private memory are 32-bit windows into that space.
const (
	SharedWindow  = 1 << 56
	PrivateWindow = 2 << 56
	codeWindow    = 3 << 56
	windowStart   = 256 // keeps objects away from the window's null

	firstFreeAddress = 0x5000_0000_0000
	placementGap     = 2 << 20 // between objects that we place
	nullPage         = 4096

	// How far Options.Moved moves objects. In global memory, both halves of an address change.
	windowMove = 1024
	globalMove = 1<<32 + placementGap
)

// A machine is the code and the global memory of a launch. It belongs to one goroutine.
type machine struct {
	launch *launch.Launch
	opts   Options
	target *Target
	layout *ir.Layout
	blocks uint64 // in the run
	openMP bool
	triton bool
	// doubts says that suspects are looked for. Triton's races of that sort are its compiler's.
	doubts, doubtsRaces bool
	hasWeakAccesses     bool // among those lowered so far; see isWeak
	width               int  // lanes in a register: the warp size, or fewer for a small block

	objects   []*object // by provenance; cores add their own behind these
	flat      []*object // global memory, by address
	shared    []*object
	buffers   map[string]*object
	variables map[string]*object
	aliases   map[string]*ir.Const
	functions map[string]*function
	code      []*function
	kernel    *function
	byAddress map[uint64]*function

	args        [][]word // of the kernel
	hostObjects map[string]*object
}

func newMachine(l *launch.Launch, target *Target, opts Options) *machine {
	if l.Threads() > maxThreads {
		GiveUp("the launch has %d threads, and the emulator's limit is %d", l.Threads(), uint64(maxThreads))
	}
	if l.BufferBytes() > maxBufferBytes {
		GiveUp("the buffers have %d MiB, and the emulator's limit is %d", l.BufferBytes()>>20, maxBufferBytes>>20)
	}
	if l.Block.Count() > maxBlockThreads {
		GiveUp("a block has %d threads, and the emulator's limit is %d", l.Block.Count(), maxBlockThreads)
	}
	if err := l.CheckCluster(); err != nil { // as after a cut of the grid
		GiveUp("%v", err)
	}
	m := &machine{
		blocks: blockCount(l, opts), openMP: gpu.IsTargetRegion(l.Kernel),
		triton: gpu.IsTriton(l.Func()),
		launch: l, opts: opts, target: target, layout: l.Module.Layout(),
		objects:   make([]*object, firstObject),
		variables: map[string]*object{}, aliases: map[string]*ir.Const{}, functions: map[string]*function{}, byAddress: map[uint64]*function{},
	}
	m.doubts = opts.Suspects || l.Strict
	m.doubtsRaces = m.doubts && !m.triton
	m.width = int(min(uint64(m.target.WarpSize), l.Block.Count()))
	for i, f := range l.Module.Funcs {
		// Like an object's, a function's address does not depend on what else there is.
		fn := &function{ir: f, index: i, address: codeWindow + 16*uint64(crc32.ChecksumIEEE([]byte(f.Name)))}
		for m.byAddress[fn.address] != nil {
			fn.address += 16
		}
		m.code, m.functions[f.Name], m.byAddress[fn.address] = append(m.code, fn), fn, fn
	}
	m.kernel, m.buffers = m.functions[l.Kernel], m.placeBuffers()
	m.placeVariables()
	m.placeHostObjects()
	m.initVariables()
	return m
}

func (m *machine) register(obj *object) *object {
	obj.id = uint64(len(m.objects))
	m.objects = append(m.objects, obj)
	return obj
}

// place adds an object to global memory: at an address, or if that is 0 at a free one.
func (m *machine) place(identity failure.Object, data *launch.Bytes, address uint64) *object {
	if address == 0 {
		address = homeOf(identity) + m.moved(globalMove)
		for _, other := range m.flat {
			if address < other.base+other.size+placementGap && other.base < address+data.Size()+placementGap {
				address = ir.AlignUp(other.base+other.size+placementGap, placementGap)
			}
		}
	}
	if address+data.Size() >= SharedWindow {
		GiveUp("%s lies at 0x%x, above the addresses that a GPU has", identity.Symbol, address)
	}
	obj := m.register(newGlobalObject(identity, address, data))
	at, _ := slices.BinarySearchFunc(m.flat, address, func(o *object, a uint64) int { return cmp.Compare(o.base, a) })
	m.flat = slices.Insert(m.flat, at, obj)
	return obj
}

func (m *machine) moved(by uint64) uint64 {
	if m.opts.Moved {
		return by
	}
	return 0
}

// flatAt returns the object of global memory that lies at an address or ends shortly before it, or nil.
func (m *machine) flatAt(address uint64) *object {
	if i, _ := find(m.flat, address); i >= 0 && address-m.flat[i].base < m.flat[i].size+nullPage {
		return m.flat[i]
	}
	return nil
}

// homeOf returns where an object goes if there is room. It depends on nothing
// else in the launch, so that dropping one buffer does not move the others.
func homeOf(identity failure.Object) uint64 {
	const homes, homeSize = 1 << 12, 1 << 32
	return firstFreeAddress + uint64(crc32.ChecksumIEEE([]byte(identity.Symbol))%homes)*homeSize
}

func (m *machine) placeBuffers() map[string]*object {
	buffers := map[string]*object{}
	for _, fixed := range []bool{true, false} {
		for _, b := range m.launch.Buffers {
			if (b.Address != 0) == fixed {
				obj := m.place(failure.BufferNamed(b.Name), b.Data, b.Address)
				buffers[b.Name], obj.state, obj.name = obj, b.State, m.launch.Label(b.Name)
				if b.State != launch.Live {
					obj.live = 0
				}
			}
		}
	}
	return buffers
}

// find returns the object of a sorted list that holds address, or failing that
// the last one before it.
func find(objects []*object, address uint64) (index int, inside bool) {
	i := sort.Search(len(objects), func(i int) bool { return objects[i].base > address }) - 1
	return i, i >= 0 && address-objects[i].base < objects[i].size
}

// provenanceOf guesses the object that a pointer from the host was derived
// from. Where one object ends and the next begins, it cannot tell.
func (m *machine) provenanceOf(address uint64) uint64 {
	if address == 0 {
		return nullProvenance
	}
	i, inside := find(m.flat, address)
	switch {
	case i < 0, address > m.flat[i].base+m.flat[i].size:
		return unknownProvenance
	case inside && i > 0 && address == m.flat[i-1].base+m.flat[i-1].size:
		return unknownProvenance
	}
	return m.flat[i].id
}

// bindArgs turns the launch's arguments into the words of the kernel's parameters.
func (m *machine) bindArgs() {
	for i, param := range m.launch.Func().Params {
		arg, t := m.launch.Args[i], param.Type()
		var words []word
		switch {
		case param.Attrs.ByValue() != nil:
			obj := m.place(failure.Object{Storage: failure.Parameter, Origin: param.Origin}, launch.BytesOf(arg.Bytes), 0)
			obj.name = cmp.Or(ir.VariableName(param), param.Name)
			words = []word{{bits: obj.base}, {bits: obj.id}}
		case arg.Kind == launch.BufferArg:
			obj := m.buffers[arg.Buffer]
			words = []word{{bits: obj.base + uint64(arg.Offset)}, {bits: obj.id}}[:m.shapeOf(t).words]
		case arg.Kind == launch.BytesArg:
			for _, p := range m.memoryShapeOf(t).parts {
				words = append(words, m.hostScalar(p, littleEndian(arg.Bytes[p.offset:][:p.size()]))...)
			}
		default:
			words = m.hostScalar(m.shapeOf(t).parts[0], arg.Bits)
		}
		m.args = append(m.args, words)
	}
}

func (m *machine) hostScalar(p part, bits uint64) []word {
	bits &= arith.LowBits(p.bits)
	if !p.pointer {
		return []word{{bits: bits}}
	}
	address := m.target.toGeneric(p, bits)
	return []word{{bits: address}, {bits: m.provenanceOf(address)}}
}
