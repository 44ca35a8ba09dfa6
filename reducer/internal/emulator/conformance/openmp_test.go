package conformance

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/task"
)

const openMPSource = "openmp.c"

func runtimeFolder(t *testing.T) string {
	return filepath.Dir(testenv.Unpacked(t, "usr/lib/llvm-19/lib/libomptarget.devicertl.a"))
}

func (g gpu) openMPFlags(flags []string) []string {
	return slices.Concat([]string{"-fopenmp", "--offload-arch=" + g.arch, "-nogpulib", "-nogpuinc", "-gline-tables-only"}, flags,
		[]string{filepath.Join("testdata", openMPSource)})
}

// linkWith19 returns the module that a program hands to the JIT, and so to a recording.
func (g gpu) linkWith19(t *testing.T, flags ...string) string {
	dir := t.TempDir()
	program, section, image := filepath.Join(dir, "program"), filepath.Join(dir, "section"), filepath.Join(dir, "image.bc")
	tool(t, "", "clang-19", append(g.openMPFlags(flags),
		"-fopenmp-target-jit", "-nostdlib", "-shared", "-fPIC", "-L"+runtimeFolder(t), "-lomptarget.devicertl", "-o", program)...)
	tool(t, "", "llvm-objcopy-19", "--dump-section", ".llvm.offloading="+section, program)
	tool(t, "", "clang-offload-packager-19", section, "--image=file="+image+",arch="+g.arch)
	return tool(t, "", "llvm-dis-19", image, "-o", "-")
}

// linkWith22 compiles, links and optimises with LLVM 22. Debian has no device
// runtime of that version, so the runtime is that of 19.
func (g gpu) linkWith22(t *testing.T, flags ...string) string {
	library := map[gpu]string{nvptx: "libomptarget-nvptx-sm_90.bc", amdgpu: "libomptarget-amdgpu-gfx90a.bc"}[g]
	own := tool(t, "", "clang-22", append(g.openMPFlags(flags), "--cuda-feature=+ptx80", "--offload-device-only", "-S", "-emit-llvm", "-o", "-")...)
	linked := tool(t, own, "llvm-link-22", "--only-needed", "--internalize", "-", filepath.Join("testdata", "parallel_60.ll"), filepath.Join(runtimeFolder(t), library))
	return tool(t, linked, "opt-22", "-S", flags[0])
}

// An openMPBuild launches the regions of openmp.c as the host plugin would.
type openMPBuild struct {
	gpu
	module *ir.Module
}

func (b openMPBuild) launch(t *testing.T, function string, teams, threads uint32, args ...any) *launch.Launch {
	const genericMode, reductionAddress, reductionBytes = 1, 0x7f00_0000_0000, 1024 * 8
	kernels := b.module.Kernels()
	kernel := kernels[slices.IndexFunc(kernels, func(f *ir.Func) bool { return strings.Contains(f.Name, "_"+function+"_l") })].Name
	if mode, _ := b.module.Global(kernel + "_kernel_environment").Init.Elems[0].Elems[2].Bits(); mode == genericMode {
		threads += b.lanes // for the main thread
	}
	environment := launch.Buffer{Name: "environment", Data: bytesOf(t, []uint64{0, reductionAddress})}
	l := newLaunch(t, b.module, kernel, teams, threads, append([]any{environment}, args...)...)
	l.Buffers = append(l.Buffers, launch.Buffer{Name: "partial", Address: reductionAddress, Data: launch.Zeros(reductionBytes)})
	return l
}

func TestOpenMP(t *testing.T) {
	const keepGeneric = " -mllvm -openmp-opt-disable-spmdization"
	for _, g := range gpus {
		for _, build := range []string{"19 -O0", "19 -O1", "19 -O2" + keepGeneric, "19 -O3", "22 -O0", "22 -O2"} {
			t.Run(fmt.Sprintf("%s %.6s", g.arch, build), func(t *testing.T) {
				t.Parallel()
				words := strings.Fields(build)
				link := map[string]func(*testing.T, ...string) string{"19": g.linkWith19, "22": g.linkWith22}[words[0]]
				b := openMPBuild{g, parse(t, link(t, words[1:]...))}
				t.Run("spmd", b.testSPMD)
				t.Run("generic", b.testGeneric)
				t.Run("barrier", b.testBarrier)
				t.Run("reduction", b.testReduction)
				t.Run("services", b.testServices)
				if g == amdgpu && build == "19 -O0" {
					t.Run("reduced", b.testReduced)
				}
			})
		}
	}
}

func (b openMPBuild) testSPMD(t *testing.T) {
	const n = 300
	for _, function := range []string{"spmd", "dynamic"} {
		wantEach(t, results[int32](t, b.launch(t, function, 2, 128, n, output(4*n))), func(i int) int32 { return int32(3*i + 1) })
	}
	if notes := run(t, b.launch(t, "dynamic", 1, 128, n, output(4*n))).Notes; len(notes) == 0 || notes[0].Kind != failure.DataRace {
		t.Errorf("the race in the runtime's dynamic schedule gives the notes %v", notes)
	}
	f := wantFailure(t, b.launch(t, "spmd", 3, 64, n+1, output(4*n)), failure.OutOfBounds, openMPSource, "spmd store")
	if f.ObjectName != "out" || f.Offset != 4*n {
		t.Errorf("the overrun is at %s+%d", f.ObjectName, f.Offset)
	}
}

func (b openMPBuild) testGeneric(t *testing.T) {
	wantEach(t, results[int32](t, b.launch(t, "generic", 3, 64, output(4*300), 100)), func(i int) int32 {
		team, column := i/100, i%100
		return int32(column*[]int{1, 2, 3, team}[column%4] + 99*team)
	})
	wantFailure(t, b.launch(t, "generic", 1, 64, output(4*100), 101), failure.OutOfBounds, openMPSource, "generic store")
}

func (b openMPBuild) testBarrier(t *testing.T) {
	wantEach(t, results[int32](t, b.launch(t, "neighbours", 2, 2*b.lanes, output(4*256), 1)), func(i int) int32 { return int32(min(i%128+1, 128-i%128)) })
	wantFailure(t, b.launch(t, "neighbours", 2, 2*b.lanes, output(4*256), 0), failure.DataRace, openMPSource, "neighbour's store")
}

func (b openMPBuild) testReduction(t *testing.T) {
	const n = 1000
	values := make([]int32, n)
	for i := range values {
		values[i] = int32(i)
	}
	in := input(t, values)
	for _, shape := range [][2]uint32{{5, 128}, {2, 70}, {70, 1}} {
		wantEach(t, results[int64](t, b.launch(t, "reduction", shape[0], shape[1], n, output(8), in)), func(int) int64 { return n * (n - 1) / 2 })
	}
	wantEach(t, results[int64](t, b.launch(t, "nested", 3, 2*b.lanes, n/100, in, output(8))), func(int) int64 { return 100 * (900 + 999) / 2 })
	wantFailure(t, b.launch(t, "reduction", 5, 128, n+1, output(8), in), failure.OutOfBounds, openMPSource, "reduction load")
	wantFailure(t, b.launch(t, "nested", 3, 2*b.lanes, n/100+1, in, output(8)), failure.OutOfBounds, openMPSource, "nested load")
	wantFailure(t, b.launch(t, "unreduced", 2, 64, n, output(8), in), failure.DataRace, openMPSource, "unreduced sum")
}

func (b openMPBuild) testServices(t *testing.T) {
	wantEach(t, results[int32](t, b.launch(t, "services", 2, 64, 100, output(8))), func(i int) int32 { return int32(2500 + 50*i) })
}

// A reduction takes the runtime apart, and deletes what the emulator would recognise it by.
func (b openMPBuild) testReduced(t *testing.T) {
	l := b.launch(t, "generic", 1, 64, output(4*100), 101)
	driver := task.Driver{Options: task.Options{Jobs: 1}, Modes: kernel.Modes(kernel.Settings{KeepCause: true})}
	result := driver.Reduce(t.Context(), &cases.Case{Launch: l})
	reduced := result.Reduced
	if reduced == nil {
		t.Fatalf("%s", result.Page.JSON())
	}
	if n := reduced.Launch.Module.InstrCount(); n > 200 {
		t.Errorf("%d of %d instructions are left", n, l.Module.InstrCount())
	}
	wantFailure(t, reduced.Launch, failure.OutOfBounds, openMPSource, "generic store")
}
