package lift_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ptx"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ptx/lift"
)

const threads = 32

func output(t *testing.T, input string, argv ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil || strings.Contains(stderr.String(), "debug info") {
		t.Fatalf("%v: %v\n%s", argv, err, &stderr)
	}
	return string(out)
}

func link(t *testing.T, units ...string) *ir.Module {
	t.Helper()
	m, err := lift.Link(units...)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// run gives a kernel the buffer "out", which another follows closely.
func run(t *testing.T, m *ir.Module, kernel string, more ...launch.Arg) (*emulator.Result, error) {
	t.Helper()
	const address = 1 << 40
	l := &launch.Launch{
		Module: m, Kernel: kernel, Grid: launch.Dim{1, 1, 1}, Block: launch.Dim{threads, 1, 1},
		Buffers: []launch.Buffer{{Name: "out", Address: address, Data: launch.Zeros(4 * threads)}, {Name: "next", Address: address + 256, Data: launch.Zeros(256)}},
		Args:    append([]launch.Arg{{Kind: launch.BufferArg, Buffer: "out"}}, more...),
	}
	if err := l.Validate(); err != nil {
		t.Fatal(err)
	}
	return emulator.Run(t.Context(), l, emulator.Options{})
}

func wantOutput(t *testing.T, m *ir.Module, kernel string, want func(thread int) int) {
	t.Helper()
	result, err := run(t, m, kernel)
	if err != nil || result.Failure() != nil {
		t.Fatalf("%s: %v, %+v", kernel, err, result)
	}
	out := result.Contents(failure.Object{Storage: failure.Buffer, Symbol: "out"}).Read(0, 4*threads)
	for i := range threads {
		if got := int32(binary.LittleEndian.Uint32(out[4*i:])); got != int32(want(i)) {
			t.Fatalf("%s: thread %d has %d, want %d", kernel, i, got, want(i))
		}
	}
}

var features = map[string]func(t int) int{
	"structs":      func(t int) int { return t },
	"recursion":    func(t int) int { return t * (t + 1) / 2 },
	"virtuals":     func(t int) int { return t * t * (1 - t%2) },
	"initialisers": func(t int) int { return []int{2, 3, 5, 7, 11}[t%5] + 20 + 10*(t%2) },
	"heap":         func(t int) int { return t },
	"wide":         func(t int) int { return 2 * t },
	"table":        func(t int) int { return []int{t + 1, t * 3, t - 6, t ^ 10, t | 15, t & 21, -1, -1}[t%8] },
	"spaces":       func(t int) int { return 31 - t + 100*(1+t%2) + (t ^ 1) },
	"maths":        func(t int) int { return int(math.Round(100*math.Sin(float64(t)))) + t + 1 + 1<<(t%4) },
}

func TestWhatNvccEmits(t *testing.T) {
	for _, major := range []int{12, 13} {
		for _, debug := range []string{"-lineinfo", "-G"} {
			t.Run(fmt.Sprint(major, debug), func(t *testing.T) {
				t.Parallel()
				nvcc, file := testenv.Nvcc(t, major), filepath.Join(t.TempDir(), "features.ptx")
				output(t, "", nvcc, "-ccbin", "g++", "-arch=sm_80", debug, "-ptx", "testdata/features.cu", "-o", file)
				text, err := os.ReadFile(file)
				if err != nil {
					t.Fatal(err)
				}
				m := link(t, string(text))
				wantOverruns(t, m)

				// What was lifted is input for llc, whose PTX ptxas takes, and means the same.
				again := output(t, m.String(), testenv.Tool(t, "llc-22"), "-mcpu=sm_80", "-mattr=+ptx80")
				if err := os.WriteFile(file, []byte(again), 0o666); err != nil {
					t.Fatal(err)
				}
				output(t, "", filepath.Join(filepath.Dir(nvcc), "ptxas"), "-arch=sm_80", file, "-o", file+".cubin")
				twice := link(t, again)
				for kernel, want := range features {
					wantOutput(t, m, kernel, want)
					wantOutput(t, twice, kernel, want)
				}
			})
		}
	}
}

func wantOverruns(t *testing.T, m *ir.Module) {
	t.Helper()
	for _, test := range []struct {
		kernel, object string
		args           []launch.Arg
	}{{"far", "out", []launch.Arg{{Kind: launch.I64Arg, Bits: 64}}}, {"neighbour", "first", nil}} {
		result, err := run(t, m, test.kernel, test.args...)
		if err != nil {
			t.Fatal(err)
		}
		f := result.Failure()
		if f == nil || f.Kind != failure.OutOfBounds || f.ObjectName != test.object || f.Location().File != "features.cu" || f.Location().Function != test.kernel {
			t.Errorf("%s has %+v", test.kernel, f)
		}
	}
}

const header = ".version 8.0\n.target sm_80\n.address_size 64\n"

// kernel wraps statements that compute %r1 from the thread's id in %r0.
func kernel(before, body string) string {
	return header + before + `
.visible .entry k(.param .u64 out) {
  .reg .b32 %r<9>; .reg .b64 %rd<9>; .reg .pred %p<3>;
  mov.u32 %r0, %tid.x;
  ` + body + `
  ld.param.u64 %rd0, [out];
  mad.wide.u32 %rd1, %r0, 4, %rd0;
  st.u32 [%rd1], %r1;
}`
}

func TestWhatPeopleWrite(t *testing.T) {
	for name, test := range map[string]struct {
		body string
		want func(t int) int
	}{
		"carries": {"add.cc.u32 %r2, %r0, -4; addc.cc.u32 %r2, -1, 0; addc.u32 %r1, 10, 0;", func(t int) int { return 10 + min(t/4, 1) }},
		"borrows": {"sub.cc.u32 %r2, %r0, 1; subc.u32 %r1, 10, 0;", func(t int) int { return 9 + min(t, 1) }},
		"a branch table": {"and.b32 %r2, %r0, 1; arms: .branchtargets even, odd; brx.idx %r2, arms; even: mov.u32 %r1, 5; bra end; odd: mov.u32 %r1, 6; end:",
			func(t int) int { return 5 + t%2 }},
		"a register that is used again": {"mov.u32 %r1, 0; mov.u32 %r2, %r0; again: setp.ne.u32 %p0, %r2, 0; @%p0 add.u32 %r1, %r1, 2; @%p0 sub.u32 %r2, %r2, 1; @%p0 bra again;",
			func(t int) int { return 2 * t }},
		"a label in two scopes":    {"mov.u32 %r1, 0; { bra on; trap; on: add.u32 %r1, %r1, 1; } { bra on; trap; on: add.u32 %r1, %r1, 2; }", func(int) int { return 3 }},
		"a shift beyond the width": {"shl.b32 %r2, %r0, 1; shr.u32 %r1, -1, %r2;", func(t int) int { return int(uint32(math.MaxUint32) >> (2 * t)) }},
		"what is not reached":      {"mov.u32 %r1, 7; setp.gt.u32 %p0, %r0, 99; @%p0 frobnicate.b32 %r1, %r0;", func(int) int { return 7 }},
	} {
		t.Run(name, func(t *testing.T) { wantOutput(t, link(t, kernel("", test.body)), "k", test.want) })
	}
}

func TestUnknownInstructionIsNamed(t *testing.T) {
	for body, want := range map[string]string{
		"frobnicate.b32 %r1, %r0;": "frobnicate.b32", "add.sideways.u32 %r1, %r0, 1;": "add.sideways.u32",
		"mov.u32 %r1, %pm7;": "%pm7", "bra nowhere;": "bra nowhere",
	} {
		_, err := run(t, link(t, kernel("", body)), "k")
		if _, unknown := errors.AsType[*emulator.UnknownError](err); !unknown || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", body, err)
		}
	}
}

func TestUnitsAreLinkedAndKeepTheirPrivateNames(t *testing.T) {
	caller := kernel(".extern .func (.param .b32 r) get(); .global .u32 own = 1;",
		"{ .param .b32 r; call (r), get, (); ld.param.b32 %r2, [r]; } ld.global.u32 %r3, [own]; add.u32 %r1, %r2, %r3;")
	callee := header + `.global .u32 own = 20;
.visible .func (.param .b32 r) get() { .reg .b32 x; ld.global.u32 x, [own]; st.param.b32 [r], x; ret; }
.visible .entry other() { ret; }`
	m, err := lift.Kernel("k", caller, callee)
	if err != nil || m.Func("other") != nil {
		t.Fatalf("%v\n%s", err, m)
	}
	wantOutput(t, m, "k", func(int) int { return 21 })
}

func TestInlinedCodeHasItsCallers(t *testing.T) {
	text := kernel("", `.loc 1 5 1
  .loc 2 30 2, function_name name, inlined_at 1 5 1
  .loc 2 40 3, function_name name+2, inlined_at 2 30 2
  trap;`) + `.file 1 "/src/app.cu"
.file 2 "/src/util.h"
.section .debug_str { name: .b8 102, 0, 103, 0 }`
	result, err := run(t, link(t, text), "k")
	if err != nil || result.Failure() == nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(result.Failure().Instr.Locations()); got != "[{util.h 40 3 g} {util.h 30 2 f} {app.cu 5 1 k}]" {
		t.Errorf("got %s", got)
	}
}

func TestFaultsHaveTheirLine(t *testing.T) {
	for want, text := range map[string]string{
		"line 3: only PTX with .address_size 64": ".version 8.0\n.target sm_80\n.address_size 32",
		"line 4: this brace is not closed":       header + ".entry k() {\nret;",
		"line 6: expected \";\"":                 header + ".entry k() {\nmov.u32 a, b\nret; }",
		"line 4: gone is not declared":           header + ".global .u64 p = gone;",
		"nested deeper than the limit":           header + ".entry k() " + strings.Repeat("{", 1000) + strings.Repeat("}", 1000),
		"larger than the limit":                  header + ".global .b8 a[1000000000][1000000000];",
	} {
		_, err := lift.Link(text)
		if _, hasLine := errors.AsType[*ptx.Error](err); !hasLine || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// FuzzLink covers the parser too. Whatever the text, the result is an error or IR that reads back.
func FuzzLink(f *testing.F) {
	f.Add(kernel(".global .align 8 .u64 p[2] = {generic(p)+8, 0x10}; .extern .shared .b8 s[];", "ld.shared.v2.u32 {%r1, %r2}, [s+-4]; shfl.sync.up.b32 %r1|%p0, %r2, 1, 0, -1;"))
	f.Add(kernel(".func (.param .b8 r[8]) f(.param .f32 x) { ret; }", "{ .param .b8 r[8]; .param .f32 x; st.param.f32 [x], 0f3F800000; call.uni (r), f, (x); } l: @!%p0 bra l;"))
	f.Add(kernel(`.file 1 "a.cu"`, ".loc 1 2 3 cvt.rzi.s32.f32 %r1, 1.5e3; atom.cas.b32 %r1, [%rd0], 1, 2; mov.b64 {%r1, _}, %rd0;"))
	f.Fuzz(func(t *testing.T, text string) {
		m, err := lift.Link(text)
		if err != nil {
			return
		}
		if _, err := ir.Parse(m.String()); err != nil {
			t.Fatalf("%v\n%s", err, m)
		}
	})
}
