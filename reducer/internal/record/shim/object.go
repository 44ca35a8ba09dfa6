package shim

import (
	"bytes"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"
)

// An Object is a program or library that holds a CUDA runtime of its own, as nvcc
// links it by default. No preloaded library can replace such a runtime's functions.
type Object struct {
	Path string
	// Obstacle says why its calls cannot be intercepted and what cures that, or is nil.
	Obstacle error

	base Address
	file *objectFile
}

// ObjectAt returns the object with a static runtime that an address lies in, or nil.
func (p *Process) ObjectAt(address Address) *Object {
	for _, o := range slices.Backward(p.objects) {
		if offset := uint64(address - o.base); offset >= o.file.start && offset < o.file.end {
			return o
		}
	}
	return nil
}

var nvidiaLibrary = regexp.MustCompile(`^lib(cublas|cudnn|cufft|curand|cusolver|cusparse|cutensor|nccl|npp|nvjpeg)\w*\.so`)

// IsNVIDIAs reports whether the object is a library such as cuBLAS, which the user cannot build again.
func (o *Object) IsNVIDIAs() bool { return nvidiaLibrary.MatchString(filepath.Base(o.Path)) }

var providerName = regexp.MustCompile(`^lib(cudart|cuda|amdhip64|omptarget)\.so`)

// loaded is told of each object of the process, before its constructors run.
func (t *Thread) loaded(path string, base Address) {
	p := t.Process
	if providerName.MatchString(filepath.Base(path)) && !slices.Contains(p.providers, path) && !p.server.kind.made(path) {
		p.providers = append(p.providers, path)
	}
	p.mapped = append(p.mapped, mapping{base, &lineTable{path: path}})
	file := p.server.files.read(path)
	p.cuda = max(p.cuda, file.cuda)
	p.BuiltWithSDK = p.BuiltWithSDK || file.sdk
	if !file.stripped && len(file.functions) == 0 {
		return
	}
	o := &Object{Path: path, base: base, file: file}
	known := slices.ContainsFunc(p.objects, func(old *Object) bool { return old.base == base && old.file == file })
	if known && (file.stripped || !t.isPristine(o)) { // otherwise it was unloaded, and is back at the same place
		return
	}
	p.objects = append(p.objects, o)
	if file.stripped {
		o.Obstacle = fmt.Errorf("%s is stripped, which hides the CUDA runtime that is linked into it; link it without -s and do not strip it, or link it with -cudart shared", path)
	} else if err := t.patch(o); err != nil {
		o.Obstacle = fmt.Errorf("%s has the CUDA runtime linked into it, and %w; link it with -cudart shared", path, err)
	}
	if o.Obstacle != nil && !t.gone && !o.IsNVIDIAs() {
		p.session.Unseen(o)
	}
}

// An objectFile is what matters to us in an ELF file.
type objectFile struct {
	cuda       int  // the major version of the runtime that it holds or needs
	sdk        bool // it needs a runtime that has no version, as only ours has
	stripped   bool
	machine    elf.Machine
	start, end uint64       // of what is loaded
	functions  []elf.Symbol // of its static runtime, by address
	landmark   elf.Symbol   // one that any library patches
	pristine   []byte       // the start of the landmark
}

// A fileCache spares a build's many processes the reading of the same libraries.
type fileCache struct {
	mu    sync.Mutex
	files map[fileKey]*objectFile
}

type fileKey struct {
	path     string
	size     int64
	modified time.Time
}

// read takes a file that cannot be read for one without a runtime.
func (c *fileCache) read(path string) *objectFile {
	info, err := os.Stat(path)
	if err != nil {
		return &objectFile{}
	}
	key := fileKey{path, info.Size(), info.ModTime()}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.files == nil {
		c.files = map[fileKey]*objectFile{}
	}
	if c.files[key] == nil {
		c.files[key] = readObjectFile(path)
	}
	return c.files[key]
}

// landmarkName is a function that every runtime has, and every object with kernels calls.
const landmarkName = "__cudaRegisterFatBinary"

var (
	sharedRuntime   = regexp.MustCompile(`^libcudart\.so\.(\d+)`)
	runtimeFunction = regexp.MustCompile(`^(__)?cuda[A-Z]`)
)

func readObjectFile(path string) *objectFile {
	f, err := elf.Open(path)
	if err != nil {
		return &objectFile{}
	}
	defer func() { _ = f.Close() }()
	o := &objectFile{machine: f.Machine}
	needed, _ := f.ImportedLibraries()
	for _, name := range needed {
		o.sdk = o.sdk || name == "libcudart.so" || name == "libamdhip64.so"
		if match := sharedRuntime.FindStringSubmatch(name); match != nil {
			o.cuda, _ = strconv.Atoi(match[1])
		}
	}
	if mentionsLandmark(f.Section(".dynstr")) { // the loader binds its calls
		return o
	}
	if mentionsLandmark(f.Section(".strtab")) {
		o.readRuntime(f)
	}
	o.stripped = len(o.functions) == 0 && f.Section(".nvFatBinSegment") != nil
	for _, segment := range f.Progs {
		if segment.Type == elf.PT_LOAD {
			if o.end == 0 {
				o.start = segment.Vaddr
			}
			o.end = segment.Vaddr + segment.Memsz
		}
	}
	return o
}

func mentionsLandmark(names *elf.Section) bool {
	if names == nil {
		return false
	}
	data, _ := names.Data()
	return bytes.Contains(data, []byte(landmarkName+"\x00"))
}

func (o *objectFile) readRuntime(f *elf.File) {
	symbols, _ := f.Symbols()
	var functions []elf.Symbol
	byName := map[string]elf.Symbol{}
	for _, s := range symbols {
		if elf.ST_TYPE(s.Info) == elf.STT_FUNC && s.Section != elf.SHN_UNDEF && int(s.Section) < len(f.Sections) && runtimeFunction.MatchString(s.Name) {
			functions, byName[s.Name] = append(functions, s), s
		}
	}
	landmark, found := byName[landmarkName]
	if !found {
		return
	}
	text := f.Sections[landmark.Section]
	o.landmark, o.pristine = landmark, make([]byte, jumpBytes)
	if _, err := text.ReadAt(o.pristine, int64(landmark.Value-text.Addr)); err != nil {
		return
	}
	slices.SortFunc(functions, func(a, b elf.Symbol) int { return int(a.Value) - int(b.Value) })
	o.functions = functions
	// The version is in no symbol, but each has functions that the one before lacks.
	switch {
	case byName["cudaLogsCurrent"].Name != "":
		o.cuda = 13
	case byName["cudaGetDeviceProperties_v2"].Name != "":
		o.cuda = 12
	default:
		o.cuda = 11
	}
}

func (t *Thread) isPristine(o *Object) bool {
	now, err := At[byte](t, o.base+Address(o.file.landmark.Value)).Slice(jumpBytes)
	return err == nil && bytes.Equal(now, o.file.pristine)
}
