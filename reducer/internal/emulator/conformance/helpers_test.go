package conformance

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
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

// A gpu is a target as the compilers want it named.
type gpu struct {
	arch, triple, convention, threadID string
	lanes                              uint32
	clang                              string
}

var (
	nvptx = gpu{
		"sm_90", "nvptx64-nvidia-cuda", "ptx_kernel", "llvm.nvvm.read.ptx.sreg.tid.x", 32,
		"-x cuda -nocudainc -nocudalib --cuda-gpu-arch=sm_90 -Xclang -target-feature -Xclang +ptx80",
	}
	amdgpu = gpu{
		"gfx90a", "amdgcn-amd-amdhsa", "amdgpu_kernel", "llvm.amdgcn.workitem.id.x", 64,
		"-x hip -nogpuinc -nogpulib --offload-arch=gfx90a",
	}
	gpus = []gpu{nvptx, amdgpu}
)

// tool runs a program and returns its output.
func tool(t *testing.T, input, name string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, name), args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %s: %v\n%.2000s", name, strings.Join(args, " "), err, &stderr)
	}
	return string(output)
}

func parse(t *testing.T, text string) *ir.Module {
	t.Helper()
	m, err := ir.Parse(text)
	if err == nil {
		err = m.Check()
	}
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// compile builds a CUDA or HIP source in testdata.
func (g gpu) compile(t *testing.T, file string, flags ...string) *ir.Module {
	t.Helper()
	common := []string{"-g", "--cuda-device-only", "-S", "-emit-llvm", "-o", "-", filepath.Join("testdata", file)}
	return parse(t, tool(t, "", "clang-22", slices.Concat(strings.Fields(g.clang), flags, common)...))
}

// module wraps a body in the kernel @k(ptr %in, ptr %out), with the thread's id
// in %tid. LLVM 22 declares intrinsics by itself, and the emulator's reader does not.
func (g gpu) module(declarations, body string) string {
	return fmt.Sprintf("target triple = %q\n%s\ndeclare i32 @%s()\ndefine %s void @k(ptr %%in, ptr %%out) {\nentry:\n%%tid = call i32 @%[3]s()\n%[5]s\nret void\n}\n",
		g.triple, declarations, g.threadID, g.convention, body)
}

// eachBuild runs a test on a source as both targets compile it, with and without optimisation.
func eachBuild(t *testing.T, file string, test func(*testing.T, gpu, *ir.Module)) {
	for _, g := range gpus {
		for _, level := range []string{"-O0", "-O2"} {
			t.Run(g.arch+level, func(t *testing.T) { test(t, g, g.compile(t, file, level)) })
		}
	}
}

func bytesOf(t *testing.T, values any) *launch.Bytes {
	t.Helper()
	data, err := binary.Append(nil, binary.LittleEndian, values)
	if err != nil {
		t.Fatal(err)
	}
	return launch.BytesOf(data)
}

// newLaunch binds arguments by position: a launch.Buffer, or an int.
func newLaunch(t *testing.T, m *ir.Module, kernel string, blocks, threads uint32, args ...any) *launch.Launch {
	t.Helper()
	l := &launch.Launch{Module: m, Kernel: kernel, Grid: launch.Dim{blocks, 1, 1}, Block: launch.Dim{threads, 1, 1}}
	if l.Func() == nil || len(l.Func().Params) != len(args) {
		t.Fatalf("no kernel %s takes %d arguments", kernel, len(args))
	}
	for i, arg := range args {
		switch arg := arg.(type) {
		case launch.Buffer:
			l.Buffers, l.Args = append(l.Buffers, arg), append(l.Args, launch.Arg{Kind: launch.BufferArg, Buffer: arg.Name})
		case int:
			l.Args = append(l.Args, launch.Arg{Kind: launch.KindOf(l.Func().Params[i]), Bits: uint64(arg)})
		}
	}
	if err := l.Validate(); err != nil {
		t.Fatal(err)
	}
	return l
}

func input(t *testing.T, values any) launch.Buffer {
	return launch.Buffer{Name: "in", Data: bytesOf(t, values)}
}

func output(size int) launch.Buffer {
	return launch.Buffer{Name: "out", Data: launch.Zeros(uint64(size))}
}

func run(t *testing.T, l *launch.Launch) *emulator.Result {
	t.Helper()
	result, err := emulator.Run(t.Context(), l, emulator.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// results runs a launch that must pass, and returns its buffer "out".
func results[T any](t *testing.T, l *launch.Launch) []T {
	t.Helper()
	result := run(t, l)
	if f := result.Failure(); f != nil {
		t.Fatalf("invented %s, in block %v, thread %v: %s+%d", f.Signature(), f.Block, f.Thread, f.ObjectName, f.Offset)
	}
	contents := result.Contents(failure.Object{Storage: failure.Buffer, Symbol: "out"})
	values := make([]T, int(contents.Size())/binary.Size(*new(T)))
	if _, err := binary.Decode(contents.Read(0, contents.Size()), binary.LittleEndian, values); err != nil {
		t.Fatal(err)
	}
	return values
}

// wantEach checks every element of a result against a function of its index.
func wantEach[T comparable](t *testing.T, got []T, want func(i int) T) {
	t.Helper()
	for i, v := range got {
		if v != want(i) {
			t.Fatalf("element %d is %v, want %v", i, v, want(i))
		}
	}
}

// lineOf returns the line of a source in testdata that ends in a comment.
func lineOf(t *testing.T, file, comment string) int {
	t.Helper()
	source, err := os.ReadFile(filepath.Join("testdata", file))
	before, _, found := strings.Cut(string(source), "// "+comment+"\n")
	if !found {
		t.Fatalf("%s has no comment %q: %v", file, comment, err)
	}
	return 1 + strings.Count(before, "\n")
}

// wantFailure checks that a launch fails in a given way on such a line.
func wantFailure(t *testing.T, l *launch.Launch, kind failure.Kind, file, comment string) *failure.Failure {
	t.Helper()
	f, line := run(t, l).Failure(), lineOf(t, file, comment)
	if f == nil {
		t.Fatalf("passed, want %s at line %d", kind, line)
	}
	if f.Kind != kind || f.Location().Line != line {
		t.Fatalf("got %s, want %s at line %d", f.Signature(), kind, line)
	}
	return f
}

func wantUnknown(t *testing.T, l *launch.Launch, mentions string) ir.Location {
	t.Helper()
	_, err := emulator.Run(t.Context(), l, emulator.Options{})
	unknown, ok := errors.AsType[*emulator.UnknownError](err)
	if !ok || !strings.Contains(unknown.Reason, mentions) {
		t.Fatalf("got %v, want an unknown that mentions %q", err, mentions)
	}
	return unknown.At
}

// throughPTX compiles IR with llc, and lifts what that prints.
func throughPTX(t *testing.T, text string, flags ...string) *ir.Module {
	t.Helper()
	m, err := lift.Link(tool(t, text, "llc-22", append(flags, "-mcpu="+nvptx.arch, "-mattr=+ptx80")...))
	if err != nil {
		t.Fatal(err)
	}
	return m
}
