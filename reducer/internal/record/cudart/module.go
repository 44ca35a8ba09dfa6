package cudart

import (
	"cmp"
	"errors"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/fatbin"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/resident"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

// For programs that load their device code themselves. A library is a module here.
var moduleRows = []shim.Row{
	shim.On((*thread).loadImage, "cuModuleLoadData cuModuleLoadDataEx cuModuleLoadFatBinary hipModuleLoadData hipModuleLoadDataEx cuLibraryLoadData @LibraryLoadData"),
	shim.On((*thread).loadFile, "cuModuleLoad hipModuleLoad cuLibraryLoadFromFile @LibraryLoadFromFile"),
	shim.On((*thread).unloadModule, "cuModuleUnload hipModuleUnload cuLibraryUnload @LibraryUnload"),
	shim.On((*thread).moduleFunction, "cuModuleGetFunction hipModuleGetFunction cuLibraryGetKernel @LibraryGetKernel"),
	shim.On((*thread).moduleGlobal, "cuModuleGetGlobal cuModuleGetGlobal_v2 hipModuleGetGlobal cuLibraryGetGlobal cudaLibraryGetGlobal"),
	shim.On((*thread).sameHandle, "cuLibraryGetModule cuKernelGetFunction __cudaGetKernel cudaGetKernel @GetFuncBySymbol"),
	shim.On(give[int32](2), "cuModuleGetLoadingMode"), // lazy

	shim.On((*thread).createLink, "cuLinkCreate cuLinkCreate_v2"),
	shim.On((*thread).linkData, "cuLinkAddData cuLinkAddData_v2"),
	shim.On((*thread).linkFile, "cuLinkAddFile cuLinkAddFile_v2"),
	shim.On((*thread).completeLink, "cuLinkComplete"),
	shim.On(destroy[link], "cuLinkDestroy"),
}

func (t *thread) loadImage(out shim.Pointer[address], image address) error {
	if image == 0 {
		return invalidValue
	}
	if handle := address(fatbin.HandleOf(t.client, uint64(image))); t.code.Has(handle) {
		return out.Set(handle)
	}
	code, err := fatbin.Read(t.client, uint64(image))
	if err != nil {
		return err
	}
	return out.Set(t.load(code))
}

func (t *thread) load(code fatbin.Code) address {
	handle := t.handles.add(nil)
	t.code.Load(handle, code)
	return handle
}

func (t *thread) loadFile(out shim.Pointer[address], name shim.String) error {
	code, err := t.readFile(name)
	if err != nil {
		return err
	}
	return out.Set(t.load(code))
}

func (t *thread) readFile(name shim.String) (fatbin.Code, error) {
	data, err := t.client.ReadFile(name)
	if err != nil {
		return fatbin.Code{}, fileNotFound
	}
	return fatbin.ReadFile(data)
}

func (t *thread) unloadModule(module address) error {
	if _, loaded := t.handles.objects[module]; loaded { // an offload image may be loaded again
		t.unload(module)
	}
	return nil
}

func (t *thread) moduleFunction(out shim.Pointer[address], module address, name shim.String) error {
	text, err := name.Get()
	if err != nil {
		return err
	}
	s := resident.Symbol{Module: module, Name: text}
	_, err = t.code.Kernel(t.ctx, s)
	if isAbsent(err) {
		return notFound
	}
	handle := t.handles.add(nil) // any other error matters only if the kernel is launched
	t.code.Symbols[handle] = s
	return out.Set(handle)
}

func (t *thread) moduleGlobal(start shim.Pointer[address], size shim.Pointer[uint64], module address, name shim.String) error {
	text, err := name.Get()
	if err != nil {
		return err
	}
	a, err := t.variable(resident.Symbol{Module: module, Name: text})
	if _, missing := errors.AsType[*resident.MissingError](err); missing { // runtimes ask for what may not be there
		return notFound
	}
	if err != nil {
		return err
	}
	start.SetIfWanted(a.Address)
	size.SetIfWanted(a.Size)
	return nil
}

func (*thread) sameHandle(out shim.Pointer[address], handle address) error { return out.Set(handle) }

// A link gathers the PTX of a module.
type link struct{ ptx []string }

func (t *thread) createLink(_ uint32, _, _ address, out shim.Pointer[address]) error {
	return create[link](t, out)
}

func (t *thread) linkData(handle address, _ int32, data shim.Pointer[byte], size uint64) error {
	contents, err := data.Slice(size)
	if err != nil {
		return err
	}
	code, err := fatbin.ReadFile(contents)
	return cmp.Or(err, t.addToLink(handle, code))
}

func (t *thread) linkFile(handle address, _ int32, name shim.String) error {
	code, err := t.readFile(name)
	return cmp.Or(err, t.addToLink(handle, code))
}

func (t *thread) addToLink(handle address, code fatbin.Code) error {
	l, err := lookUp[link](t, handle)
	if err != nil {
		return err
	}
	if code.PTX == nil {
		return unmodelled("linking anything but PTX")
	}
	l.ptx = append(l.ptx, code.PTX...)
	return nil
}

// completeLink gives an image that only names the module.
func (t *thread) completeLink(handle address, out shim.Pointer[address], size shim.Pointer[uint64]) error {
	l, err := lookUp[link](t, handle)
	if err != nil {
		return err
	}
	cubin := fatbin.Cubin(uint64(t.load(fatbin.Code{PTX: l.ptx})), nil)
	image, err := t.client.Place(cubin)
	size.SetIfWanted(uint64(len(cubin)))
	return cmp.Or(err, out.Set(image))
}
