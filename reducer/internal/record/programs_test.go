package record_test

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer"
)

// A program is a source in testdata and the compile lines that docs/recording.md gives for its kind.
type program struct {
	source string
	build  func(t *testing.T, source, app string, flags ...string)
	cpu    []string // the compiler and flags of a build for the host alone
}

var (
	openMP19    = program{"smooth.c", buildOpenMP19("sm_90"), []string{"clang-22"}}
	openMP19AMD = program{"smooth.c", buildOpenMP19("gfx90a"), []string{"clang-22"}}
	openMP22    = program{"bare.c", buildOpenMP22("sm_90"), []string{"clang-22"}}
	cuda        = program{"smooth.cu", buildCUDA, []string{"clang++-22", "-DCPU", "-x", "c++"}}
	hip         = program{"smooth.cu", buildHIP, cuda.cpu}
)

func (p program) path() string { return filepath.Join("testdata", p.source) }

// compile returns the executable. CUDA and HIP leave their device IR beside it, with ".bc" added.
func (p program) compile(t *testing.T, flags ...string) string {
	app := filepath.Join(t.TempDir(), "app")
	p.build(t, p.path(), app, append([]string{"-O2", "-g"}, flags...)...)
	return app
}

func (p program) outputOnCPU(t *testing.T) string {
	app := filepath.Join(t.TempDir(), "app")
	command(t, p.cpu[0], p.cpu[1:], p.path(), "-o", app)
	return command(t, app, nil)
}

func command(t *testing.T, name string, flags []string, more ...string) string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), testenv.Tool(t, name), slices.Concat(flags, more)...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", name, err, output)
	}
	return string(output)
}

func buildOpenMP19(arch string) func(*testing.T, string, string, ...string) {
	return func(t *testing.T, source, app string, flags ...string) {
		flags = append(flags, strings.Fields("-fopenmp -fopenmp-target-jit -nogpulib -nogpuinc --offload-arch="+arch)...)
		libraries := filepath.Dir(testenv.Unpacked(t, "usr/lib/llvm-19/lib/libomptarget.so"))
		command(t, "clang-19", flags, source, "-I"+libraries+"/clang/19/include", "-L"+libraries, "-lomptarget.devicertl", "-Wl,-rpath,/usr/lib/llvm-19/lib", "-o", app)
	}
}

func buildOpenMP22(arch string) func(*testing.T, string, string, ...string) {
	return func(t *testing.T, source, app string, flags ...string) {
		testenv.Tool(t, "llvm-offload-device-info-22") // comes with the runtime
		flags = append(flags, strings.Fields("-fopenmp -fopenmp-extensions -fopenmp-target-jit -nogpulib -nogpuinc --offload-arch="+arch)...)
		if strings.HasPrefix(arch, "sm_") {
			flags = append(flags, strings.Fields("--cuda-feature=+ptx80 -Xoffload-linker -plugin-opt=-mattr=+ptx80")...)
		}
		command(t, "clang-22", flags, source, "-o", app)
	}
}

func buildCUDA(t *testing.T, source, app string, flags ...string) {
	buildWithSDK(t, source, app, "-lcudart", append(flags, strings.Fields("-x cuda --offload-arch=sm_80 --cuda-feature=+ptx80 -include cuda_runtime.h")...))
}

func buildHIP(t *testing.T, source, app string, flags ...string) {
	buildWithSDK(t, source, app, "-lamdhip64", append(flags, strings.Fields("-x hip --offload-arch=gfx90a -no-hip-rt -include hip/hip_runtime.h")...))
}

func buildWithSDK(t *testing.T, source, app, library string, flags []string) {
	testenv.Tool(t, "cc")
	sdk := t.TempDir()
	if err := reducer.WriteSDK(t.Context(), sdk); err != nil {
		t.Fatal(err)
	}
	flags = append(flags, "-nogpuinc", "-nogpulib", "-I"+filepath.Join(sdk, "include"))
	command(t, "clang++-22", flags, "--offload-device-only", "-emit-llvm", "-c", source, "-o", app+".bc")
	// Flags that come later can embed another file.
	command(t, "clang++-22", slices.Concat([]string{"-Xclang", "-fcuda-include-gpubinary", "-Xclang", app + ".bc"}, flags),
		"--offload-host-only", source, "-L"+filepath.Join(sdk, "lib"), library, "-o", app)
}
