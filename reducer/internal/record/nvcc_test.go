package record_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record"
)

// A build makes a program of a source with one toolkit, and returns the command that runs it.
type build func(t *testing.T, major int, source string) []string

func byNvcc(flags ...string) build {
	return func(t *testing.T, major int, source string) []string {
		dir := t.TempDir()
		testenv.BuildCUDA(t, major, dir, slices.Concat(flags, []string{source, "-o", "app"})...)
		return []string{filepath.Join(dir, "app")}
	}
}

// inLibrary gives the source's main to a library. The program that calls it has a static runtime of its own.
func inLibrary(caller string, link ...string) build {
	return func(t *testing.T, major int, source string) []string {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, "main.cpp"), []byte("#include <cuda_runtime.h>\n#include <dlfcn.h>\nint run();\nint main() { return cudaFree(0) || "+caller+"; }"), 0o666))
		testenv.BuildCUDA(t, major, dir, "-lineinfo", "-Dmain=run", "-shared", "-Xcompiler", "-fPIC", source, "-o", "librun.so")
		testenv.BuildCUDA(t, major, dir, append([]string{"main.cpp", "-Xlinker", "-rpath=" + dir, "-o", "app"}, link...)...)
		return []string{filepath.Join(dir, "app")}
	}
}

func byCMake(t *testing.T, major int, source string) []string {
	dir := t.TempDir()
	project := "cmake_minimum_required(VERSION 3.18)\nproject(app CUDA)\nenable_testing()\nadd_executable(app " + source + ")\nadd_test(NAME app COMMAND app)\n"
	must(t, os.WriteFile(filepath.Join(dir, "CMakeLists.txt"), []byte(project), 0o666))
	command(t, "cmake", nil, "-S", dir, "-B", dir, "-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_CUDA_FLAGS=-lineinfo", "-DCMAKE_CUDA_ARCHITECTURES=80",
		"-DCMAKE_CUDA_COMPILER="+testenv.Nvcc(t, major), "-DCMAKE_CUDA_HOST_COMPILER=g++")
	command(t, "cmake", nil, "--build", dir)
	return []string{testenv.Tool(t, "ctest"), "--test-dir", dir}
}

func byClang(t *testing.T, major int, source string) []string {
	dir, libraries := t.TempDir(), testenv.CUDALibraries(t, major)
	prefix := filepath.Dir(filepath.Dir(testenv.Nvcc(t, major)))
	for name, target := range map[string]string{"bin": prefix + "/bin", "nvvm": prefix + "/nvvm", "include": libraries + "/../include", "lib64": libraries} {
		must(t, os.Symlink(target, filepath.Join(dir, name)))
	}
	app := filepath.Join(dir, "app")
	command(t, "clang++-22", strings.Fields("-O2 -gline-tables-only --offload-arch=sm_80 --cuda-include-ptx=all -Wno-unknown-cuda-version"),
		"--cuda-path="+dir, source, "-L"+libraries, "-lcudart_static", "-o", app)
	return []string{app}
}

const withoutLines = "without lines"

var builds = map[string]build{
	"plain":              byNvcc("-g", "-lineinfo"),
	withoutLines:         byNvcc(),
	"shared runtime":     byNvcc("-lineinfo", "-cudart", "shared"),
	"compressed":         byNvcc("-lineinfo", "--compress-mode=size", "-gencode", "arch=compute_75,code=compute_75", "-gencode", "arch=compute_90,code=compute_90"),
	"rdc":                byNvcc("-lineinfo", "-rdc=true"),
	"debug":              byNvcc("-G"),
	"per-thread streams": byNvcc("-lineinfo", "--default-stream", "per-thread"),
	"linked library":     inLibrary("run()", "-L.", "-lrun"),
	"loaded library":     inLibrary(`((int (*)())dlsym(dlopen("librun.so", RTLD_NOW), "_Z3runv"))()`),
	"ctest":              byCMake,
	"clang":              byClang,
}

func absolute(t *testing.T, path string) string {
	path, err := filepath.Abs(path)
	must(t, err)
	return path
}

func wantFoundAndReduced(t *testing.T, argv []string, source string, line int) {
	t.Helper()
	s, output := run(t, record.Options{NoGPU: true}, argv...)
	if len(s.Cases) != 1 || strings.Contains(output, "no version information") {
		t.Fatalf("%s%s", output, s.Report.JSON())
	}
	c, err := reducer.Load(t.Context(), s.Cases[0])
	must(t, err)
	reduced := reducer.Reduce(t.Context(), c, reducer.Options{}).Report
	for _, r := range []*reducer.Report{s.Report, reduced} {
		f := r.Failure
		if f == nil || f.Kind != "out-of-bounds" || f.Line != line || line != 0 && filepath.Base(f.File) != filepath.Base(source) {
			t.Fatalf("got %s", r.JSON())
		}
	}
	if reduced.After.Threads != 1 {
		t.Errorf("got %s", reduced.JSON())
	}
}

func forEachBuild(t *testing.T, source string, line int, majors ...int) {
	for name, build := range builds {
		for _, major := range majors {
			t.Run(fmt.Sprint(name, "/", major), func(t *testing.T) {
				t.Parallel()
				line := line
				if name == withoutLines {
					line = 0
				}
				wantFoundAndReduced(t, build(t, major, source), source, line)
			})
		}
	}
}

func TestEachWayOfBuilding(t *testing.T) {
	source := absolute(t, "testdata/overrun.cu")
	forEachBuild(t, source, lineOf(t, source, "// the overrun"), 12)
}

func TestHipccNeedsNoSecondCompile(t *testing.T) {
	t.Parallel()
	source, app := absolute(t, "testdata/smooth.cu"), filepath.Join(t.TempDir(), "app")
	flags := strings.Fields("-O2 -g --offload-arch=gfx90a -Xclang -fembed-bitcode=all -DBUG -DGPU(name)=hip##name -include hip/hip_runtime.h")
	command(t, "hipcc", flags, source, "-o", app)
	wantFoundAndReduced(t, []string{app}, source, lineOf(t, source, "// the overrun"))
}

func TestStructArgumentInEachBuild(t *testing.T) {
	forEachBuild(t, testenv.Shared(t, "corpus", "cuda", "struct-argument", "prog.cu"), 4, 12, 13)
}

func TestCorrectProgramsOfTheCorpusPass(t *testing.T) {
	sources, _ := filepath.Glob(filepath.Join(testenv.Shared(t, "corpus", "cuda"), "*", "prog.cu"))
	for _, source := range sources {
		t.Run(filepath.Base(filepath.Dir(source)), func(t *testing.T) {
			t.Parallel()
			argv := byNvcc("-O2", "-g", "-lineinfo", "-arch=sm_80", "-DFIXED")(t, 12, source)
			if s, output := run(t, record.Options{NoGPU: true}, argv...); s.Report.Outcome != reducer.Pass {
				t.Errorf("%s%s", output, s.Report.JSON())
			}
		})
	}
}

func TestBuildsThatCannotBeRecordedNameTheCure(t *testing.T) {
	for cure, flags := range map[string][]string{
		"-cudart shared": {"-Xlinker", "-s"},
		"-gencode arch=compute_80,code=compute_80": {"-gencode", "arch=compute_80,code=sm_80"},
	} {
		t.Run(cure, func(t *testing.T) {
			t.Parallel()
			argv := byNvcc(flags...)(t, 13, absolute(t, "testdata/overrun.cu"))
			s, err := record.Run(t.Context(), argv, record.Options{NoGPU: true, Dir: t.TempDir()})
			if err == nil || !strings.Contains(err.Error(), cure) || s.Report.Outcome != reducer.Unknown {
				t.Errorf("got %v", err)
			}
		})
	}
}
