package vm

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

func (m *machine) placeVariables() {
	given := map[string]launch.Global{}
	for _, g := range m.launch.Globals {
		given[g.Name] = g
	}
	used := m.launch.Module.Reachable(m.launch.Roots()...)
	var dynamic *object
	for _, g := range m.placementOrder() {
		size := m.layout.Size(g.ValueType)
		identity := failure.Object{Storage: failure.Variable, Symbol: g.Name}
		var obj *object
		switch {
		case !used[g.Name]:
			continue
		case !g.IsVariable():
			m.aliases[g.Name] = g.Init
			continue
		case g.AddrSpace() == gpu.SharedSpace && g.Init == nil && size == 0:
			if dynamic == nil { // all such declarations name the same memory
				dynamic = m.placeShared(g, m.launch.SharedBytes)
			}
			obj = dynamic
		case g.AddrSpace() == gpu.SharedSpace:
			obj = m.placeShared(g, size)
		case size > maxGlobalBytes:
			GiveUp("@%s has %d bytes, and the emulator's limit is %d", g.Name, size, uint64(maxGlobalBytes))
		default:
			if data := cmp.Or(given[g.Name].Data, m.hostContents(g, size)); data != nil {
				obj = m.placeAt(identity, data, given[g.Name].Address)
				break
			}
			obj = m.placeAt(identity, launch.Zeros(size), given[g.Name].Address)
			obj.initialiser = g.Init
			if g.Init == nil {
				obj.unknown = "the contents of @" + g.Name + ` are in neither the module nor the launch's "globals"`
			}
		}
		if m.variables[g.Name] == nil && obj.name == obj.Symbol {
			obj.name = cmp.Or(g.SourceName(), variableName(g.Name))
		}
		m.variables[g.Name], obj.inConstantSpace = obj, g.AddrSpace() == gpu.ConstantSpace
		obj.readOnly = obj.inConstantSpace || g.Keyword == "constant"
	}
}

// variableName returns "tile" for the symbol of kernel()::tile.
func variableName(symbol string) string {
	name := gpu.SourceName(ir.DisplayName(symbol))
	if i := strings.LastIndex(name, "::"); i >= 0 {
		return name[i+2:]
	}
	return name
}

func (m *machine) placeShared(g *ir.Global, size uint64) *object {
	next := SharedWindow + windowStart + m.moved(windowMove)
	if n := len(m.shared); n > 0 {
		next = m.shared[n-1].base + m.shared[n-1].size + 1
	}
	base := ir.AlignUp(next, max(g.Options.Uint("align"), 16))
	if g.Init == nil { // dynamic memory, in which code swizzles addresses
		base = ir.AlignUp(base, 1024)
	}
	if address, fixed := m.absoluteAddress(g); fixed && (len(m.shared) == 0 || address >= next-1) {
		base = address
	}
	if size > MaxSharedBytes || base+size-SharedWindow > 2*MaxSharedBytes {
		GiveUp("the kernel needs more shared memory than the emulator's limit of %d bytes", MaxSharedBytes)
	}
	identity := failure.Object{Storage: failure.Shared, Symbol: g.Name}
	obj := m.register(&object{Object: identity, name: g.Name, base: base, size: size, live: allLanes, startsAsOnes: m.opts.Moved})
	m.shared = append(m.shared, obj)
	return obj
}

// initVariables runs once every variable has an address, as they may name each other.
func (m *machine) initVariables() {
	for _, obj := range m.flat {
		if obj.initialiser == nil {
			continue
		}
		if unknown := catch(func() { m.initialise(obj, 0, obj.initialiser, obj.initialiser.Type()) }); unknown != nil {
			obj.unknown = unknown.Reason
		}
	}
}

// initialise writes a constant over zeros. An undefined initialiser stays zero,
// which is what the loader makes of it.
func (m *machine) initialise(obj *object, offset uint64, c *ir.Const, t *ir.Type) {
	switch {
	case c.Kind == ir.ZeroConst, c.Kind == ir.UndefConst:
	case c.Kind == ir.BytesConst:
		for i, b := range c.Bytes() {
			obj.write(offset+uint64(i), 1, cell{bits: uint64(b)})
		}
	case c.Kind == ir.AggregateConst && t.Kind != ir.VectorType:
		for i, member := range c.Elems {
			m.initialise(obj, offset+m.layout.Offset(t, uint64(i)), member, member.Type())
		}
	default:
		words := m.evaluate(c, t)
		for _, p := range m.memoryShapeOf(t).parts {
			value := cell{bits: words[p.word].bits}
			if p.pointer {
				value = cell{bits: m.target.fromGeneric(p, value.bits), tag: tag(words[p.word+1].bits)}
			}
			obj.write(offset+p.offset, p.size(), value)
		}
	}
}

// What the host's runtime sets up between loading a module and launching it.

const (
	// OpenMPPoolAddress lies below every variable, because the runtime's
	// allocator compares its next address with that of its own descriptor.
	OpenMPPoolAddress = 0x4000_0000_0000
	openMPPoolBytes   = 512 << 20
)

// hostContents returns what the host or the linker puts into a variable, or nil.
func (m *machine) hostContents(g *ir.Global, size uint64) *launch.Bytes {
	var fields []uint64 // of 8 bytes
	switch g.Name {
	case "__omp_rtl_device_environment":
		const devices, clockHertz, warpsAtOnce = 1, 1e9, 4096
		fields = []uint64{devices << 32, m.launch.SharedBytes << 32, clockHertz, 0, 0, warpsAtOnce}
	case "__omp_rtl_device_memory_pool":
		m.placeAt(failure.Object{Storage: failure.Heap, Symbol: "OpenMP's device heap"}, launch.Zeros(openMPPoolBytes), OpenMPPoolAddress)
		fields = []uint64{OpenMPPoolAddress, openMPPoolBytes}
	default:
		value, known := m.target.Linked[g.Name]
		isStream := g.Name == "stdout" || g.Name == "stderr"
		if !known && !isStream || g.Init != nil {
			return nil
		}
		fields = []uint64{value}
	}
	data, _ := binary.Append(nil, binary.LittleEndian, fields) // cannot fail for a slice of integers
	return launch.Zeros(size).Patched(launch.Patch{Bytes: data[:min(uint64(len(data)), size)]})
}

func (m *machine) placeHostObjects() {
	m.hostObjects = map[string]*object{}
	for _, h := range m.target.HostObjects {
		obj := m.placeAt(failure.Object{Storage: failure.LaunchInfo, Symbol: h.Name}, h.Data, h.Address)
		obj.unknown, obj.dropsWrites = h.Unknown, h.DropsWrites
		m.hostObjects[h.Name] = obj
	}
}

// ModuleFlag returns a numeric flag of a module, or 0.
func ModuleFlag(module *ir.Module, name string) uint64 {
	for _, flag := range module.Named("llvm.module.flags") {
		if len(flag.Fields) == 3 && flag.Fields[1].String() == name && flag.Fields[2].Const != nil {
			value, _ := flag.Fields[2].Const.Bits()
			return value
		}
	}
	return 0
}

// placeAt adds an object at an address that the code relies on, or anywhere if that is 0.
func (m *machine) placeAt(identity failure.Object, data *launch.Bytes, address uint64) *object {
	if i, _ := find(m.flat, address+data.Size()); address != 0 && i >= 0 && m.flat[i].base+m.flat[i].size > address {
		GiveUp("%s lies at 0x%x, where the emulator puts %s", m.flat[i].name, m.flat[i].base, identity.Symbol)
	}
	return m.place(identity, data, address)
}

// absoluteAddress returns where AMDGPU's lowering has put a shared variable. The
// frames of other kernels overlap this one's, so they go wherever there is room.
func (m *machine) absoluteAddress(g *ir.Global) (address uint64, fixed bool) {
	node := g.Attachments.Get("absolute_symbol")
	isForeign := strings.HasPrefix(g.Name, "llvm.amdgcn.") && !strings.HasPrefix(g.Name, "llvm.amdgcn.module.") &&
		!strings.Contains(g.Name, "."+m.launch.Kernel+".")
	if node == nil || len(node.Fields) == 0 || node.Fields[0].Const == nil || isForeign {
		return 0, false
	}
	offset, ok := node.Fields[0].Const.Bits()
	return SharedWindow + offset, ok && offset < MaxSharedBytes
}

// placementOrder returns the module's globals, those with fixed addresses first.
func (m *machine) placementOrder() []*ir.Global {
	key := func(g *ir.Global) uint64 {
		if address, fixed := m.absoluteAddress(g); fixed {
			return address
		}
		return PrivateWindow
	}
	return slices.SortedStableFunc(slices.Values(m.launch.Module.Globals), func(a, b *ir.Global) int { return cmp.Compare(key(a), key(b)) })
}
