package watch

import (
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/fatbin"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/resident"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

var codeRows = []shim.Row{
	shim.On((*thread).registerImage, "__@RegisterFatBinary"),
	shim.On((*thread).registerSymbol, "__@RegisterFunction __@RegisterVar"),
	shim.On((*thread).registerManaged, "__cudaRegisterManagedVar"),
	shim.On((*thread).registerOffload, "__tgt_register_lib"),
	shim.On((*thread).loadImage, "cuModuleLoadData cuModuleLoadDataEx cuModuleLoadFatBinary hipModuleLoadData hipModuleLoadDataEx cuLibraryLoadData cudaLibraryLoadData"),
	shim.On((*thread).loadFile, "cuModuleLoad hipModuleLoad cuLibraryLoadFromFile cudaLibraryLoadFromFile"),
	shim.On((*thread).moduleFunction, "cuModuleGetFunction hipModuleGetFunction cuLibraryGetKernel cudaLibraryGetKernel"),
	shim.On((*thread).otherHandle, "__cudaGetKernel cudaGetKernel cudaGetFuncBySymbol cuKernelGetFunction"),
}

func (t *thread) registerImage(wrapper address) error {
	_, err := t.pass()
	t.code.Register(address(t.result), wrapper)
	t.registered[address(t.result)] = true
	return err
}

func (t *thread) registerSymbol(module, twin, _ address, name shim.String) error {
	text, err := name.Get()
	t.code.Symbols[twin] = resident.Symbol{Module: module, Name: text}
	return err
}

// registerManaged is given the place where the runtime will put the variable's address.
func (t *thread) registerManaged(module, pointer, _ address, name shim.String) error {
	text, err := name.Get()
	t.managed[resident.Symbol{Module: module, Name: text}] = pointer
	return err
}

func (t *thread) registerOffload(pointer shim.Pointer[resident.OffloadLibrary]) error {
	// Debian's offload runtimes register no target with their JIT, so no program with IR would start.
	for _, part := range []string{"TargetInfo", "Target", "TargetMC", "AsmPrinter"} {
		if step, _ := t.client.Hidden("LLVMInitializeNVPTX" + part); step != 0 {
			if _, err := t.client.Call(step); err != nil {
				return err
			}
		}
	}
	library, err := pointer.Get()
	if err == nil {
		_, err = t.code.RegisterOffload(t.client, library)
	}
	return err
}

// passFor calls the real function, and returns the handle or address that it gives, or 0.
func (t *thread) passFor(out shim.Pointer[address]) (address, error) {
	succeeded, err := t.pass()
	if !succeeded {
		return 0, err
	}
	return out.Get()
}

func (t *thread) loadImage(out shim.Pointer[address], image address) error {
	return t.load(out, func() (fatbin.Code, error) { return fatbin.Read(t.client, uint64(image)) })
}

func (t *thread) loadFile(out shim.Pointer[address], name shim.String) error {
	return t.load(out, func() (fatbin.Code, error) {
		data, err := t.client.ReadFile(name)
		if err != nil {
			return fatbin.Code{}, err
		}
		return fatbin.ReadFile(data)
	})
}

// load passes over an image that has only machine code. A JIT may have made it of another, which is then searched.
func (t *thread) load(out shim.Pointer[address], read func() (fatbin.Code, error)) error {
	module, err := t.passFor(out)
	if module == 0 {
		return err
	}
	code, err := read()
	if code.PTX != nil || code.Bitcode != nil {
		t.code.Load(module, code)
	}
	return err
}

func (t *thread) moduleFunction(out shim.Pointer[address], module address, name shim.String) error {
	function, err := t.passFor(out)
	if function == 0 {
		return err
	}
	return t.registerSymbol(module, function, 0, name)
}

func (t *thread) otherHandle(out shim.Pointer[address], known address) error {
	handle, err := t.passFor(out)
	if s, registered := t.code.Symbols[known]; registered && handle != 0 {
		t.code.Symbols[handle] = s
	}
	return err
}

// locateVariables asks the device, once, where a kernel's variables are. One whose
// initialiser holds addresses keeps it, as they would be wrong elsewhere.
func (t *thread) locateVariables(module address, k *resident.Kernel, device int32) error {
	if t.located[placement{k.Unit, device}] {
		return nil
	}
	t.located[placement{k.Unit, device}] = true
	for _, g := range k.Module.Globals {
		if !launch.InDeviceMemory(g) {
			continue
		}
		v := k.Variable(g)
		if _, complete := v.InitialContents(); !complete {
			continue
		}
		start, err := t.locate(resident.Symbol{Module: module, Name: g.Name})
		if err != nil {
			return err
		}
		if start != 0 {
			t.memory.Add(&resident.Allocation{Address: start, Size: v.Size(), Device: device, Variable: v, Changed: true})
		}
	}
	return nil
}

// A placement is some code on one device.
type placement struct {
	unit   *resident.Unit
	device int32
}

// locate returns 0 for a variable that the host cannot name.
func (t *thread) locate(s resident.Symbol) (address, error) {
	api, twin := t.api(), t.code.PointerTo(s)
	switch {
	case t.managed[s] != 0:
		return shim.At[address](t.client, t.managed[s]).Get()
	case twin != 0 && api.symbolAddress != "":
		return query[address](t, api.symbolAddress, uint64(twin))
	case api.moduleGlobal == "" || t.registered[s.Module]:
		return 0, nil
	}
	name, err := t.client.Intern(s.Name)
	if err != nil {
		return 0, err
	}
	return query[address](t, api.moduleGlobal, 0, uint64(s.Module), uint64(name))
}
