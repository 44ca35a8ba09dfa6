package device_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/device"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/driver"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases/caseio"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/cudart"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

var (
	libraryDir string
	bus        = fmt.Sprint("stand-in-", os.Getpid())

	building sync.Once
	library  *shim.Library
)

func buildLibrary(t *testing.T, toolkit string) {
	building.Do(func() {
		sources, _ := filepath.Glob(filepath.Join(testenv.Root(), "reducer/internal/backend/device/testdata/driver/*.c"))
		headers := filepath.Join(testenv.CUDALibraries(t, 12), "..", "include")
		var err error
		library, err = shim.Build(context.Background(), cudart.Library(), libraryDir, append(sources, "-I"+headers, "-Werror=incompatible-pointer-types")...)
		must(t, err)
	})
	if library == nil {
		t.Fatal("the stand-in could not be built with the headers in", toolkit)
	}
}

func TestMain(m *testing.M) {
	libraryDir, _ = os.MkdirTemp("", "stand-in-")
	m.Run()
	_, _ = os.RemoveAll(libraryDir), os.Remove("/tmp/gpu-reduce-"+bus+".lock")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A machine has the driver of testdata/driver. It starts with an sm_90 and a gfx90a, and new drivers.
// The real llc compiles for it. For AMD the emulator runs the IR that llc was last given.
type machine struct {
	t   *testing.T
	dir string
}

func newMachine(t *testing.T) *machine {
	testenv.Tool(t, "cc")
	testenv.Tool(t, "hipcc") // for its headers
	toolkit := filepath.Join(filepath.Dir(testenv.Nvcc(t, 12)), "..")
	m := &machine{t, t.TempDir()}
	buildLibrary(t, toolkit)
	m.script("llc", `cp kernel.ll "$STAND_IN_DIR/$(date +%s%N).ll"; exec `+testenv.Tool(t, "llc-22")+` "$@"`)
	m.script("llvm-link", "exec "+testenv.Tool(t, "llvm-link-22")+` "$@"`)
	m.script("assemble", `cd "$STAND_IN_DIR"
accepted=`+libraryDir+`/$1-$(md5sum <module.ptx | cut -c-32)
[ -e $accepted ] || `+toolkit+`/bin/ptxas -O0 -arch=$1 module.ptx -o $accepted || exit
[ ! -e miscomputes ] || sed -i -f miscomputes module.ptx`)
	m.nvidia(90, 12090)
	m.amd("gfx90a", 70)
	t.Setenv("CUDA_PATH", toolkit)
	m.script("ld.lld", "exec "+testenv.Tool(t, "ld.lld-22")+` "$@"`)

	socketDir, err := os.MkdirTemp("", "") // a test's own has too long a name
	must(t, err)
	socket := filepath.Join(socketDir, "socket")
	server, err := record.Listen(t.Context(), socket, record.Options{NoGPU: true, Ignore: unchecked}, m.compiled())
	must(t, err)
	t.Cleanup(func() {
		_, err := server.Close()
		must(t, err)
		must(t, os.RemoveAll(socketDir))
	})
	for _, entry := range library.Environment(socket) {
		if key, value, _ := strings.Cut(entry, "="); key != "LD_PRELOAD" {
			t.Setenv(key, value)
		}
	}
	t.Setenv("STAND_IN_DIR", m.dir)
	t.Setenv("STAND_IN_BUS", bus)
	t.Setenv("GPU_REDUCE_LLVM", m.dir)
	return m
}

// unchecked are the findings of the emulator that no GPU has.
var unchecked = []string{"data-race", "uninitialized"}

// nvidia puts in another GPU and driver, for the processes that start from now on.
func (m *machine) nvidia(sm, cuda int) {
	m.t.Setenv("STAND_IN_SM", fmt.Sprint(sm))
	m.t.Setenv("STAND_IN_CUDA", fmt.Sprint(cuda))
}

func (m *machine) amd(gfx string, rocm int) {
	m.t.Setenv("STAND_IN_GFX", gfx)
	m.t.Setenv("STAND_IN_ROCM", fmt.Sprint(rocm))
}

// roomy gives the emulated device the largest limits, so that it is the stand-in's own which hold.
const roomy = `target triple = "nvptx64-nvidia-cuda"
define ptx_kernel void @roomy() "target-cpu"="sm_90" {
  ret void
}`

// compiled returns the modules that llc has seen, newest first, unless the image itself can be run.
func (m *machine) compiled() func(string) []*ir.Module {
	var mu sync.Mutex
	var modules []*ir.Module
	largest, err := ir.Parse(roomy)
	must(m.t, err)
	return func(symbol string) []*ir.Module {
		mu.Lock()
		defer mu.Unlock()
		names, _ := filepath.Glob(filepath.Join(m.dir, "*.ll"))
		for _, name := range names[len(modules):] {
			module, err := caseio.ReadModule(context.Background(), name)
			if err != nil {
				m.t.Error(err)
				return nil
			}
			modules = slices.Concat([]*ir.Module{module}, modules)
		}
		vendor, _ := os.ReadFile(filepath.Join(m.dir, "vendor"))
		_, errCubin := os.Stat(filepath.Join(m.dir, "cubin"))
		runsPTX := string(vendor) == "NVIDIA\n" && errCubin != nil
		switch {
		case runsPTX && symbol == "":
			return []*ir.Module{largest}
		case runsPTX:
			return nil
		}
		return modules
	}
}

func (m *machine) script(name, text string) {
	must(m.t, os.WriteFile(filepath.Join(m.dir, name), []byte("#!/bin/sh\n"+text+"\n"), 0o777))
}

// with switches a trouble on, until the returned function is called.
func (m *machine) with(trouble string) (cure func()) {
	must(m.t, os.WriteFile(filepath.Join(m.dir, trouble), nil, 0o666))
	return func() { must(m.t, os.Remove(filepath.Join(m.dir, trouble))) }
}

// wantLog checks what the driver has done since the last check.
func (m *machine) wantLog(want string) {
	m.t.Helper()
	m.wantIn("log", want)
}

func (m *machine) wantIn(file, want string) {
	m.t.Helper()
	name := filepath.Join(m.dir, file)
	text, _ := os.ReadFile(name)
	if got := strings.Join(strings.Fields(string(text)), " "); got != want {
		m.t.Errorf("the driver saw %q, want %q", got, want)
	}
	_ = os.Remove(name)
}

func options(timeout time.Duration) device.Options {
	return device.Options{Runner: &tool.Runner{}, Timeout: timeout}
}

func (m *machine) open(api driver.API, opts device.Options) *device.Backend {
	b, err := device.Open(m.t.Context(), api, opts)
	must(m.t, err)
	m.t.Cleanup(func() { must(m.t, b.Close()) })
	return b
}

// poke returns a launch that stores the value of a variable, 7, at an index of 1,000 bytes.
func poke(t *testing.T, api driver.API, index int64) *launch.Launch {
	header := `target triple = "nvptx64-nvidia-cuda"` + "\ndefine ptx_kernel"
	if api == driver.HIP {
		header = `target triple = "amdgcn-amd-amdhsa"` + "\ndefine amdgpu_kernel"
	}
	m, err := ir.Parse(header + ` void @poke(ptr %data, i64 %index) {
  %value = load i32, ptr addrspace(1) @value, align 4
  %slot = getelementptr i32, ptr %data, i64 %index
  store i32 %value, ptr %slot, align 4
  ret void
}
@value = internal addrspace(1) global i32 1
`)
	must(t, err)
	return &launch.Launch{
		Module: m, Kernel: "poke", Grid: launch.Dim{1, 1, 1}, Block: launch.Dim{1, 1, 1},
		Buffers: []launch.Buffer{{Name: "data", Data: launch.Zeros(1000).Patched(launch.Patch{Offset: 999, Bytes: []byte{9}})}},
		Globals: []launch.Global{{Name: "value", Data: launch.BytesOf([]byte{7, 0, 0, 0})}},
		Args:    []launch.Arg{{Kind: launch.BufferArg, Buffer: "data"}, {Kind: launch.I64Arg, Bits: uint64(index)}},
	}
}

// expecting says what poke's third element should be.
func expecting(l *launch.Launch, value byte) *launch.Launch {
	l.Buffers[0].Expect = l.Buffers[0].Data.Patched(launch.Patch{Offset: 8, Bytes: []byte{value}})
	return l
}

// pinned gives poke's buffer an address, which the buffer also holds if pointing is set.
func pinned(l *launch.Launch, pointing bool) *launch.Launch {
	b := &l.Buffers[0]
	if b.Address = 0x7e00_0000_8900; pointing {
		b.Data = b.Data.Patched(launch.Patch{Offset: 16, Bytes: binary.LittleEndian.AppendUint64(nil, b.Address)})
	}
	return l
}

// wantKind runs a launch, which must pass if kind is "".
func wantKind(t *testing.T, b backend.Backend, l *launch.Launch, kind string) *backend.Outcome {
	t.Helper()
	outcome, err := b.Run(t.Context(), l)
	must(t, err)
	if s := outcome.Symptom; (s == nil) != (kind == "") || s != nil && string(s.Kind) != kind {
		t.Errorf("got %+v, want %q\n%s", s, kind, outcome.Output)
	}
	return outcome
}

func wantError(t *testing.T, b backend.Backend, l *launch.Launch, part string) {
	t.Helper()
	if outcome, err := b.Run(t.Context(), l); err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %+v and %v, want an error with %q", outcome, err, part)
	}
}

// kernelOf returns a launch of one thread of a kernel k, whose text starts at its parameters.
func kernelOf(t *testing.T, api driver.API, text string) *launch.Launch {
	header := map[driver.API]string{driver.CUDA: "\"nvptx64-nvidia-cuda\"\ndefine ptx_kernel", driver.HIP: "\"amdgcn-amd-amdhsa\"\ndefine amdgpu_kernel"}[api]
	m, err := ir.Parse("target triple = " + header + " void @k" + text + "\n")
	must(t, err)
	return &launch.Launch{Module: m, Kernel: "k", Grid: launch.Dim{1, 1, 1}, Block: launch.Dim{1, 1, 1}}
}

func load(t *testing.T, dir string) *reducer.Case {
	c, err := reducer.Load(t.Context(), dir)
	must(t, err)
	return c
}

func caseOf(t *testing.T, l *launch.Launch) *reducer.Case {
	dir := t.TempDir()
	must(t, caseio.Write(dir, &cases.Case{Launch: l}, nil))
	return load(t, dir)
}

// miscompute has NVIDIA's GPU run each module as a script of sed changes it.
func (m *machine) miscompute(script string) {
	must(m.t, os.WriteFile(filepath.Join(m.dir, "miscomputes"), []byte(script), 0o666))
}
