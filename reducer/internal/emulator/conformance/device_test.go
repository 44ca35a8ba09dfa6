package conformance

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ptx/lift"
)

func TestWhatLastsBeyondAThread(t *testing.T) {
	for _, major := range []int{12, 13} {
		t.Run(fmt.Sprint("nvcc", major), func(t *testing.T) {
			text, err := exec.CommandContext(t.Context(), testenv.Nvcc(t, major), "-ccbin", "g++", "-arch=sm_80", "-ptx", "testdata/device.cu", "-o", "/dev/stdout").Output()
			if err != nil {
				t.Fatal(err)
			}
			m, err := lift.Link(string(text))
			if err != nil {
				t.Fatal(err)
			}
			for name, test := range map[string]func(*testing.T, *ir.Module){
				"printf": testPrintf, "exit": testExit, "grid": testGrid, "heap": testHeapLasts, "textures": testTextures, "surfaces": testSurfaces,
			} {
				t.Run(name, func(t *testing.T) { test(t, m) })
			}
		})
	}
}

func TestHIPsPrintf(t *testing.T) { testPrintf(t, amdgpu.compile(t, "device.cu", "-O2")) }

func wantValues[T comparable](t *testing.T, l *launch.Launch, want ...T) {
	t.Helper()
	if got := results[T](t, l); !slices.Equal(got, want) {
		t.Errorf("%s gives %v, want %v", l.Kernel, got, want)
	}
}

func wantKind(t *testing.T, l *launch.Launch, want failure.Kind) {
	t.Helper()
	if f := run(t, l).Failure(); f == nil || f.Kind != want {
		t.Errorf("%s has %+v, want %s", l.Kernel, f, want)
	}
}

func testPrintf(t *testing.T, m *ir.Module) {
	const blocks = 20_000 // enough to be run side by side
	var printed strings.Builder
	if _, err := emulator.Run(t.Context(), newLaunch(t, m, "speak", blocks, 2), emulator.Options{Output: &printed, Jobs: 2}); err != nil {
		t.Fatal(err)
	}
	const line = ":  3.14|ab  |z|-5000000000|0xff|1e-05| -7%\n"
	if got := printed.String(); got != strings.Repeat("0"+line+"1"+line, blocks) {
		t.Errorf("printed %d bytes: %.200s", len(got), got)
	}
}

func testExit(t *testing.T, m *ir.Module) {
	wantValues[int32](t, newLaunch(t, m, "half_leave", 1, 4, output(16)), 1, 0, 1, 0)
}

func testGrid(t *testing.T, m *ir.Module) {
	wantValues[int32](t, newLaunch(t, m, "rank", 2, 2, output(16)), 0, 0, 1, 1)
	l := newLaunch(t, m, "rotate", 4, 64, output(16), 1)
	wantKind(t, l, failure.Trap)
	l.Cooperative = true
	wantValues[int32](t, l, 6, 5, 4, 3)
	l.Args[1].Bits = 0
	wantKind(t, l, failure.DataRace)
}

func testHeapLasts(t *testing.T, m *ir.Module) {
	l := newLaunch(t, m, "create", 1, 1)
	for i, g := range m.Globals {
		if launch.InDeviceMemory(g) {
			l.Globals = append(l.Globals, launch.Global{Name: g.Name, Address: 1<<40 + uint64(i)<<12})
		}
	}
	loaded, err := emulator.Initialise(l)
	if err != nil {
		t.Fatal(err)
	}
	keepVariables := func(r *emulator.Result) {
		for i, g := range l.Globals {
			l.Globals[i].Data = r.Contents(failure.Object{Storage: failure.Variable, Symbol: g.Name})
		}
	}
	keepVariables(loaded)
	created := run(t, l)
	keepVariables(created)
	heap := created.Allocated()
	if len(heap) != 1 {
		t.Fatalf("the heap has %d blocks", len(heap))
	}
	heap[0].Name = "block"
	later := func(kernel string, threads uint32, args ...any) *launch.Launch {
		next := newLaunch(t, m, kernel, 1, threads, args...)
		next.Buffers, next.Globals = append(next.Buffers, heap...), l.Globals
		return next
	}
	wantValues[int32](t, later("count", 1, output(4)), 41)
	if destroyed := run(t, later("destroy", 1)); destroyed.Failure() != nil || !destroyed.Freed("block") {
		t.Errorf("freeing gives %+v", destroyed.Failure())
	}
	wantKind(t, later("destroy", 2), failure.DoubleFree)
}

func testTextures(t *testing.T, m *ir.Module) {
	image := launch.Buffer{Name: "image", Data: bytesOf(t, []float32{10, 20, -1, 30, 40, -1})} // each row is padded
	for name, test := range map[string]struct {
		set      func(*launch.Texture)
		at, want []float32
	}{
		"nearest": {func(*launch.Texture) {}, []float32{0.9, 0, 1, 1.5, -3, 9}, []float32{10, 40, 30}},
		"linear":  {func(x *launch.Texture) { x.Linear = true }, []float32{0.5, 0.5, 0.75, 0.5, 1, 1}, []float32{10, 12.5, 25}},
		"wrap and mirror": {func(x *launch.Texture) {
			x.Normalized, x.Address = true, [3]launch.AddressMode{launch.Wrap, launch.Mirror}
		},
			[]float32{1.25, 0, -0.25, 0, 0, 1.75}, []float32{10, 20, 10}},
		"border": {func(x *launch.Texture) { x.Address[0], x.Border[0] = launch.Border, 7 }, []float32{2, 0, 1, 5, -0.5, 0}, []float32{7, 40, 7}},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLaunch(t, m, "sample", 1, 3, output(12), 5, input(t, test.at))
			texture := launch.Texture{Handle: 5, Buffer: "image", Extent: launch.Dim{2, 2, 1}, Pitch: 12, Channels: 1, Bits: 32, Kind: launch.FloatChannel}
			test.set(&texture)
			l.Buffers, l.Textures = append(l.Buffers, image), []launch.Texture{texture}
			wantValues(t, l, test.want...)
		})
	}
	l := newLaunch(t, m, "fetch", 1, 4, output(16), 5)
	wantUnknown(t, l, "no such handle")
	l.Buffers = append(l.Buffers, input(t, []int8{-3, 4}))
	l.Textures = []launch.Texture{{Handle: 5, Buffer: "in", Extent: launch.Dim{2, 1, 1}, Pitch: 2, Channels: 1, Bits: 8, Kind: launch.SignedChannel}}
	wantValues[int32](t, l, 0, -3, 4, 0)
}

func testSurfaces(t *testing.T, m *ir.Module) {
	l := newLaunch(t, m, "shift", 1, 2, 5, 0)
	l.Buffers = []launch.Buffer{{Name: "out", Data: bytesOf(t, []int32{1, 2, 9, 9})}}
	l.Textures = []launch.Texture{{Handle: 5, Buffer: "out", Extent: launch.Dim{2, 2, 1}, Pitch: 8, Channels: 1, Bits: 32, Kind: launch.SignedChannel}}
	wantValues[int32](t, l, 1, 2, 2, 0)
	l.Args[1].Bits = 1
	wantKind(t, l, failure.Trap)
}
