// Package program builds a CUDA, HIP, OpenMP or Triton program from an issue so
// that it runs with no GPU, and records it. Of the reporter's own command it keeps
// what decides the program's meaning, and not what suits their machine.
package program

import (
	"bytes"
	"cmp"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/internal/thread"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/issue/typed"
)

// A Program is a source file, with what the thread says of it.
type Program struct {
	Model  thread.Model
	Source string
	Files  map[string][]byte
	// Build and Run may be nil.
	Build, Run *typed.Call
}

// A Recipe is one way to build and run a program.
type Recipe struct {
	Files map[string][]byte
	// Tool is the compiler that toolchains differ in, or "".
	Tool string
	// OnHost is set if target regions run on the host. Line is then a case's command, and nothing is recorded.
	OnHost bool

	builds [][]string
	// shown is the build without what only recording needs.
	shown    []string
	env, run []string
	// needsSDK has the stand-in for a toolkit written to sdkFolder. needsRuntime links with the toolchain's own libraries.
	needsSDK, needsRuntime bool
	// isBare is set for OpenMP that needs no runtime on the device.
	isBare bool
}

const (
	executable = "program"
	sdkFolder  = ".sdk"
)

// Line returns the recipe as a reader would type it.
func (r Recipe) Line(spell func(tool string) string) string {
	run := command.Join(slices.Concat(r.env, r.run))
	if r.shown == nil {
		return run
	}
	return command.Join(append([]string{spell(r.shown[0])}, r.shown[1:]...)) + " && " + run
}

// Recipes returns the ways to run the program, the most faithful first.
func (p Program) Recipes() []Recipe {
	var build typed.Call
	if p.Build != nil {
		build = *p.Build
	}
	sources := p.sources(build)
	if p.Model == thread.NoProgram { // main and the kernels may be in different files
		var all []byte
		for _, name := range sources {
			all = append(all, p.Files[name]...)
		}
		if mainFunction.Match(p.Files[p.Source]) {
			p.Model = thread.ModelOf(p.Source, all)
		}
	}
	base := Recipe{Files: p.Files, run: []string{"./" + executable}}
	if p.Run != nil {
		base.env = slices.DeleteFunc(slices.Clone(p.Run.Env), ownVariable.MatchString)
		base.run = append(base.run, p.Run.Args...)
	}
	flags, text := matching(build.Args, portableFlag), strings.Join(build.Args, " ")
	switch p.Model {
	case thread.Triton:
		return []Recipe{p.python(base)}
	case thread.CUDA:
		return []Recipe{base.cuda(flags, matching(build.Args, nvccFlag), sources, nvidiaArch(text))}
	case thread.HIP:
		return []Recipe{base.hip(flags, sources, cmp.Or(amdArch.FindString(text), "gfx90a"))}
	case thread.OpenMP:
		onHost, offloaded := base.onHost(append(flags, "-fopenmp", "-fopenmp-targets="+hostTriple()), sources), base.openMP(flags, sources)
		if hostTarget.MatchString(text) {
			return []Recipe{onHost, offloaded}
		}
		return []Recipe{offloaded, onHost}
	}
	if p.Run != nil && strings.HasPrefix(build.Name, "clang") && mainFunction.Match(p.Files[p.Source]) {
		return []Recipe{base.onHost(append(flags, matching(build.Args, hostFlag)...), sources)}
	}
	return nil
}

var (
	mainFunction = regexp.MustCompile(`\bmain\s*\(`)
	portableFlag = regexp.MustCompile(`^(-[DU]\w.*|-I[^/].*|-O[0-3s]|--?std=.*|-lm|-l?pthread|-f(no-)?(fast-math|strict-aliasing|wrapv)|-fopenmp-(version=\d+|extensions))$`)
	nvccFlag     = regexp.MustCompile(`^(-G|-rdc=true|--relocatable-device-code=true|--?expt-[\w-]+|--?extended-lambda|--?use_fast_math|--?default-stream=[\w-]+|-lcuda)$`)
	hostFlag     = regexp.MustCompile(`^-(fopenmp|fsanitize=.*)$`)
	ownVariable  = regexp.MustCompile(`^(\w*PATH|LD_\w+|\w+_VISIBLE_DEVICES|\w+_(HOME|DIR|ROOT)|TRITON_INTERPRET)=`)
	hostTarget   = regexp.MustCompile(`-fopenmp-targets=(x86_64|aarch64)`)
	amdArch      = regexp.MustCompile(`gfx(90[0-9a]|94\d|10\d\d)`)
	nvidiaNumber = regexp.MustCompile(`(?:sm|compute)_(\d+)`)
	// splitFlag matches the flags whose value may be a word of its own.
	splitFlag = regexp.MustCompile(`^(-[DUI]|--?std|-rdc|--?default-stream)$`)
)

func matching(args []string, pattern *regexp.Regexp) (kept []string) {
	for i, arg := range args {
		if splitFlag.MatchString(arg) && i+1 < len(args) {
			if len(arg) > len("-D") {
				arg += "="
			}
			arg += args[i+1]
		}
		if pattern.MatchString(arg) {
			kept = append(kept, arg)
		}
	}
	return kept
}

// nvidiaArch keeps to the architectures that both nvcc 12 and 13 know.
func nvidiaArch(command string) string {
	if match := nvidiaNumber.FindStringSubmatch(command); match != nil {
		if number, _ := strconv.Atoi(match[1]); number >= 90 {
			return "sm_90"
		} else if slices.Contains([]int{75, 86, 89}, number) {
			return "sm_" + match[1]
		}
	}
	return "sm_80"
}

func hostTriple() string {
	if runtime.GOARCH == "arm64" {
		return "aarch64-unknown-linux-gnu"
	}
	return "x86_64-pc-linux-gnu"
}

// sources returns the program's file, and the others that its command names.
func (p Program) sources(build typed.Call) []string {
	sources := []string{p.Source}
	for _, name := range slices.Sorted(maps.Keys(p.Files)) {
		isPart := thread.FamilyOf(name) == thread.Source && !mainFunction.Match(p.Files[name])
		if name != p.Source && isPart && slices.Contains(build.Inputs(), path.Base(name)) {
			sources = append(sources, name)
		}
	}
	return sources
}

func installed(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

func (r Recipe) compiledBy(shown []string, more ...string) Recipe {
	r.shown = slices.Concat(shown, []string{"-o", executable})
	r.builds = [][]string{slices.Concat(r.shown[:1], more, r.shown[1:])}
	return r
}

func (r Recipe) cuda(flags, ofNvcc, sources []string, arch string) Recipe {
	if !installed("nvcc") {
		return r.withSDK(flags, sources[0], []string{"-x", "cuda", "--offload-arch=" + arch, "-include", "cuda_runtime.h", "--cuda-feature=+ptx80"}, "-lcudart")
	}
	if slices.ContainsFunc(sources, func(name string) bool { return path.Ext(name) != ".cu" }) {
		ofNvcc = append(ofNvcc, "-x", "cu")
	}
	flags = slices.DeleteFunc(flags, func(flag string) bool { return strings.HasPrefix(flag, "-f") || flag == "-pthread" })
	return r.compiledBy(slices.Concat([]string{"nvcc", "-arch=" + arch}, flags, ofNvcc, sources), "-g", "-lineinfo", "-ccbin", "g++")
}

func (r Recipe) hip(flags, sources []string, arch string) Recipe {
	if !installed("hipcc") {
		return r.withSDK(flags, sources[0], []string{"-x", "hip", "--offload-arch=" + arch, "-include", "hip/hip_runtime.h"}, "-no-hip-rt", "-lamdhip64")
	}
	return r.compiledBy(slices.Concat([]string{"hipcc", "--offload-arch=" + arch}, flags, sources), "-O2", "-g", "-Xclang", "-fembed-bitcode=all")
}

// withSDK builds with clang alone, as docs/recording.md describes.
func (r Recipe) withSDK(flags []string, source string, language []string, libraries ...string) Recipe {
	const bitcode = "device.bc"
	common := slices.Concat([]string{"clang++", "-O2", "-g", "-nogpuinc", "-nogpulib", "-I" + sdkFolder + "/include"}, language, flags)
	r.Tool, r.needsSDK = "clang++", true
	r.shown = slices.Concat([]string{"clang++"}, language[:3], flags, []string{source, "-o", executable})
	r.builds = [][]string{
		slices.Concat(common, []string{"--offload-device-only", "-emit-llvm", "-c", source, "-o", bitcode}),
		slices.Concat(common, []string{"--offload-host-only", "-Xclang", "-fcuda-include-gpubinary", "-Xclang", bitcode, source, "-L" + sdkFolder + "/lib", "-o", executable}, libraries),
	}
	return r
}

func clangFor(sources []string) string {
	if path.Ext(sources[0]) == ".c" {
		return "clang"
	}
	return "clang++"
}

func (r Recipe) openMP(flags, sources []string) Recipe {
	r.Tool, r.needsRuntime = clangFor(sources), true
	r = r.compiledBy(slices.Concat([]string{r.Tool, "-fopenmp", "--offload-arch=sm_90"}, flags, sources), "-O2", "-g", "-fopenmp-target-jit", "-nogpulib", "-nogpuinc")
	r.isBare = bytes.Contains(r.Files[sources[0]], []byte("ompx_bare"))
	if r.isBare {
		r.builds[0] = append(r.builds[0], "-fopenmp-extensions")
	}
	r.builds[0] = append(r.builds[0], "-lm")
	return r
}

// runtimeFlags link with the libraries in a toolchain's folder. If that has no runtime for the device, recording adds one.
func (r Recipe) runtimeFlags(libraries string) []string {
	flags := []string{"-L" + libraries, "-Wl,-rpath," + libraries}
	if _, err := os.Stat(filepath.Join(libraries, "libomptarget.devicertl.a")); err == nil && !r.isBare {
		return append(flags, "-lomptarget.devicertl")
	}
	return append(flags, "--cuda-feature=+ptx80", "-Xoffload-linker", "-plugin-opt=-mattr=+ptx80")
}

func (r Recipe) onHost(flags, sources []string) Recipe {
	r.Tool, r.OnHost = clangFor(sources), true
	r.env = append(slices.Clone(r.env), "OMP_TARGET_OFFLOAD=mandatory")
	return r.compiledBy(slices.Concat([]string{r.Tool, "-g"}, flags, sources))
}
