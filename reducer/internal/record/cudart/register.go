package cudart

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/resident"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

// What the code that a compiler generates calls, before main, to tell of its kernels and variables.
var registerRows = []shim.Row{
	shim.On((*thread).registerImage, "__@RegisterFatBinary"),
	shim.On((*thread).hint, "__cudaRegisterFatBinaryEnd"),
	shim.On((*thread).unregisterImage, "__@UnregisterFatBinary"),
	shim.On((*thread).registerSymbol, "__@RegisterFunction __@RegisterVar"),
	shim.On((*thread).registerManaged, "__cudaRegisterManagedVar"),
	shim.On((*thread).initModule, "__cudaInitModule"),
	shim.On((*thread).registerHIPManaged, "__hipRegisterManagedVar"),
	shim.On((*thread).symbolAddress, "@GetSymbolAddress"),
	shim.On((*thread).symbolSize, "@GetSymbolSize"),
}

func (t *thread) registerImage(wrapper address) (address, error) {
	t.code.Register(wrapper, wrapper)
	return wrapper, nil
}

func (t *thread) unregisterImage(module address) error {
	t.unload(module)
	return nil
}

// unload forgets a module, since another may come to lie at its address.
func (t *thread) unload(module address) {
	t.code.Remove(module)
	maps.DeleteFunc(t.code.Symbols, func(_ address, s resident.Symbol) bool { return s.Module == module })
	maps.DeleteFunc(t.functions, func(s resident.Symbol, _ *function) bool { return s.Module == module })
	maps.DeleteFunc(t.managed, func(s resident.Symbol, _ address) bool { return s.Module == module })
}

// registerSymbol is given the host's twin of a kernel or variable.
func (t *thread) registerSymbol(module, twin, _ address, name shim.String) error {
	text, err := name.Get()
	t.code.Symbols[twin] = resident.Symbol{Module: module, Name: text}
	return err
}

func (t *thread) registerManaged(module, pointer, _ address, name shim.String) error {
	text, err := name.Get()
	t.managed[resident.Symbol{Module: module, Name: text}] = pointer
	return err
}

// initModule comes before the host's first use of a managed variable.
func (t *thread) initModule(module address) (uint64, error) { return 1, t.placeManaged(module) }

// placeManaged gives a module's managed variables their memory, if they have none yet.
func (t *thread) placeManaged(module address) error {
	for _, s := range slices.SortedFunc(maps.Keys(t.managed), func(a, b resident.Symbol) int { return cmp.Compare(a.Name, b.Name) }) {
		if s.Module != module {
			continue
		}
		v, err := t.code.Variable(t.ctx, s)
		if err != nil {
			return err
		}
		contents, complete := v.InitialContents()
		if !complete {
			return unmodelled("the addresses in the initialiser of the managed variable " + s.Name)
		}
		a, err := t.allocateOnHost(v.Size(), resident.Managed)
		if err != nil {
			return err
		}
		a.Variable, a.Changed = v, true
		t.memory.Add(a)
		t.write(a.Address, contents.Patches())
		shim.At[address](t.client, t.managed[s]).SetIfWanted(a.Address)
		delete(t.managed, s)
	}
	return nil
}

// registerHIPManaged has a variable that clang has made a pointer, on the host and on the device.
func (t *thread) registerHIPManaged(module address, pointer shim.Pointer[address], initial shim.Pointer[byte], name shim.String, size uint64) error {
	text, err := name.Get()
	if err != nil {
		return err
	}
	contents, err := initial.Slice(size)
	if err != nil {
		return err
	}
	v, err := t.code.Variable(t.ctx, resident.Symbol{Module: module, Name: text})
	if err != nil {
		return err
	}
	a, err := t.allocateOnHost(size, resident.Managed)
	if err != nil {
		return err
	}
	t.client.Write(a.Address, contents)
	for _, d := range t.devices {
		onDevice, err := t.loadedCopy(v, d)
		if err != nil {
			return err
		}
		t.write(onDevice.Address, []launch.Patch{{Bytes: shim.Bytes([]address{a.Address})}})
	}
	return pointer.Set(a.Address)
}

// symbol returns the memory of the variable that the host knows by its twin.
func (t *thread) symbol(twin address) (*resident.Allocation, error) {
	if s, registered := t.code.Symbols[twin]; registered {
		a, err := t.variable(s)
		if isAbsent(err) {
			return nil, invalidSymbol
		}
		return a, err
	}
	if a := t.memory.Find(twin); a != nil && a.Kind == resident.Managed && a.Address == twin {
		return a, nil
	}
	return nil, invalidSymbol
}

func isAbsent(err error) bool {
	missing, found := errors.AsType[*resident.MissingError](err)
	return found && missing.Absent
}

func (t *thread) symbolAddress(out shim.Pointer[address], twin address) error {
	a, err := t.symbol(twin)
	if err != nil {
		return err
	}
	return out.Set(a.Address)
}

func (t *thread) symbolSize(out shim.Pointer[uint64], twin address) error {
	a, err := t.symbol(twin)
	if err != nil {
		return err
	}
	return out.Set(a.Size)
}
