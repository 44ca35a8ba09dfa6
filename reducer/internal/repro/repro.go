// Package repro writes a reduced launch as one CUDA, HIP, OpenMP or Python source file, which
// needs only the user's own compiler.
package repro

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
)

// maxLines is where a file is no longer one that somebody would read.
const maxLines = 400

// A File is a reproducer.
type File struct {
	Name, Text string
	// Build is the command that makes ./repro of it.
	Build []string
	// ForRecording are the flags that it needs besides, to be run without a GPU.
	ForRecording []string
	// Inputs are the files that it reads.
	Inputs map[string][]byte
}

// A dialect is what differs between CUDA, HIP and OpenMP.
type dialect struct {
	prefix, file, header string
	build                func(cpu string) []string
}

var dialects = map[gpu.Arch]dialect{
	gpu.NVPTX: {"cuda", "repro.cu", "", func(cpu string) []string { return []string{"nvcc", "-O2", "-lineinfo", "-arch=" + cpu} }},
	gpu.AMDGPU: {"hip", "repro.hip", "#include <hip/hip_runtime.h>\n", func(cpu string) []string {
		return []string{"hipcc", "-O2", "-g", "--offload-arch=" + cpu}
	}},
}

var plainCPU = regexp.MustCompile(`^(sm_(7[5-9]|[89]\d|1\d\d)[af]?|gfx[0-9a-f]+)$`)

type writer struct {
	dialect
	launch   *launch.Launch
	kind     failure.Kind
	layout   *ir.Layout
	taken    map[string]bool // names
	numbered map[string]int  // how many were made of a wish
	err      error           // the first thing that has no source form

	values    map[ir.Value]expression
	variables map[string]expression // the address of each, by its symbol
	globals   []string              // their declarations
	shared    []string
}

// Write returns the reproducer of a launch that fails in some way, or says what stands in the way of one.
func Write(ctx context.Context, l *launch.Launch, kind failure.Kind, title string) (*File, error) {
	arch := gpu.ArchOf(l.Module)
	d, known := dialects[arch]
	if !known || len(l.Textures) > 0 || l.BlocksMeet() {
		return nil, errors.New("its target, its textures, its clusters or its cooperative launch have no source form here")
	}
	if gpu.IsTargetRegion(l.Kernel) {
		d = openMP
	}
	t, _, err := trace.Record(ctx, l, trace.Options{})
	if err != nil {
		return nil, err
	}
	w := &writer{
		dialect: d, launch: l, kind: kind, layout: l.Module.Layout(), taken: map[string]bool{}, numbered: map[string]int{},
		values: map[ir.Value]expression{}, variables: map[string]expression{},
	}
	cpu := l.Target().CPU
	if !plainCPU.MatchString(cpu) { // or one that today's toolkits have dropped
		cpu = map[gpu.Arch]string{gpu.NVPTX: "sm_80", gpu.AMDGPU: "gfx90a"}[arch]
	}
	file := &File{Name: d.file, Build: append(d.build(cpu), d.file, "-o", "repro")}
	if d.prefix == "hip" {
		file.ForRecording = []string{"-Xclang", "-fembed-bitcode=all"}
	}
	name := gpu.SourceName(l.Kernel)
	name, _, _ = strings.Cut(name, "<")
	name = w.fresh(name[strings.LastIndex(name, ":")+1:])
	kernel := w.kernel(name)
	if d.isOpenMP() {
		kernel = w.inOpenMP(kernel)
	}
	main := w.main(name, t)
	head := fmt.Sprintf("// %s\n// %s && gpu-reduce record --no-gpu -- ./repro\n// A GPU may let this pass unless a sanitizer is on.\n%s#include <assert.h>\n#include <math.h>\n#include <stdio.h>\n", comment(strings.ReplaceAll(title, "`", "")), strings.Join(slices.Concat(file.Build, file.ForRecording), " "), d.header)
	file.Text = strings.Join(slices.DeleteFunc([]string{head, strings.Join(w.globals, ""), kernel, main}, func(part string) bool { return part == "" }), "\n")
	if lines := strings.Count(file.Text, "\n"); w.err == nil && lines > maxLines {
		w.refuse("it would have %d lines", lines)
	}
	return file, w.err
}

func (w *writer) refuse(format string, args ...any) {
	if w.err == nil {
		w.err = fmt.Errorf(format, args...)
	}
}

// comment makes a user's text safe behind "//", where a last backslash would take in the next line.
func comment(text string) string { return strings.TrimRight(prose.Clean(text, 200), `\?/ `) }

var (
	notInName = regexp.MustCompile(`\W+`)
	reserved  = strings.Fields(`alignas and asm assert auto bool break case catch char class const continue default delete do double else enum explicit export
		extern false float for friend goto if inline int long main namespace new not operator or private protected public register return short signed sizeof
		static struct switch template this throw true try typedef typename union unsigned using virtual void volatile while xor
		threadIdx blockIdx blockDim gridDim warpSize min max abs put copy zeros allocate restrict status got errno stdin stdout stderr printf memcpy memset linux unix`)
)

// fresh returns a name like a wish that nothing else has.
func (w *writer) fresh(wish string) string {
	wish = strings.Trim(notInName.ReplaceAllString(wish, "_"), "_")
	if wish == "" || wish[0] <= '9' {
		wish = "v" + wish
	}
	name := wish
	for w.taken[name] || slices.Contains(reserved, name) {
		w.numbered[wish]++
		name = fmt.Sprint(wish, w.numbered[wish]+1)
	}
	w.taken[name] = true
	return name
}

// variable declares one of the module's when it is first used.
func (w *writer) variable(symbol string) expression {
	if e, declared := w.variables[symbol]; declared {
		return e
	}
	g := w.launch.Module.Global(symbol)
	if g == nil || !g.IsVariable() {
		w.refuse("it takes the address of %s", prose.Code(symbol))
		return expression{}
	}
	element := g.ValueType
	for element.Kind == ir.ArrayType {
		element = element.Elem
	}
	if element.Kind != ir.IntType && element.Kind != ir.FloatType {
		element = ir.Int(8)
	}
	name := gpu.SourceName(ir.DisplayName(g.Name))
	name, typ, align := w.fresh(name[strings.LastIndex(name, ":")+1:]), w.typeOf(element), ""
	if a := g.Options.Uint("align"); a > w.layout.Size(element) {
		align = fmt.Sprintf("__align__(%d) ", a)
	}
	declarator := fmt.Sprintf("%s%s %s[%d];\n", align, typ, name, w.layout.Size(g.ValueType)/w.layout.Size(element))
	switch {
	case g.AddrSpace() == gpu.SharedSpace && w.layout.Size(g.ValueType) == 0:
		w.shared = append(w.shared, fmt.Sprintf("  extern __shared__ %s%s %s[];\n", align, typ, name))
	case g.AddrSpace() == gpu.SharedSpace:
		w.shared = append(w.shared, "  __shared__ "+declarator)
	case g.AddrSpace() == gpu.ConstantSpace:
		w.globals = append(w.globals, "__constant__ "+declarator)
	default:
		w.globals = append(w.globals, "__device__ "+declarator)
	}
	w.variables[symbol] = expression{text: name, typ: typ + " *"}
	return w.variables[symbol]
}
