package gpu

import (
	"bytes"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

func parse(t *testing.T, text string) *ir.Module {
	t.Helper()
	m, err := ir.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

var waves = []struct {
	cpu, features string
	lanes         int
}{
	{"gfx90a", "", 64},
	{"gfx942", "+wavefrontsize64", 64},
	{"gfx9-generic", "", 64},
	{"gfx1030", "", 32},
	{"gfx1100", "+wavefrontsize32", 32},
	{"gfx1100", "+wavefrontsize64", 64},
	{"gfx11-generic", "", 32},
}

func amdKernel(cpu, features string) string {
	return fmt.Sprintf(`target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k() #0 { ret void }
attributes #0 = { "target-cpu"=%q "target-features"=%q }
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 600}`, cpu, features)
}

func TestWarpSizeFollowsTheFeaturesAndThenTheCPU(t *testing.T) {
	for _, c := range waves {
		m := parse(t, amdKernel(c.cpu, c.features))
		if got := TargetOf(m, m.Func("k")).WarpSize(); got != c.lanes {
			t.Errorf("%s %s has %d lanes, want %d", c.cpu, c.features, got, c.lanes)
		}
	}
	if got := (Target{Arch: NVPTX, CPU: "sm_90"}).WarpSize(); got != 32 {
		t.Errorf("sm_90 has %d lanes, want 32", got)
	}
}

func TestLLCAgreesOnTheWarpSizes(t *testing.T) {
	llc := testenv.Tool(t, "llc-22")
	for _, c := range waves {
		cmd := exec.CommandContext(t.Context(), llc, "-mcpu="+c.cpu)
		cmd.Stdin = strings.NewReader(amdKernel(c.cpu, c.features))
		out, err := cmd.CombinedOutput()
		if err != nil || !bytes.Contains(out, fmt.Appendf(nil, ".wavefront_size: %d", c.lanes)) {
			t.Errorf("%s %s: llc does not give %d lanes (%v):\n%s", c.cpu, c.features, c.lanes, err, out)
		}
	}
}

func TestEffectsOf(t *testing.T) {
	const declarations = `
declare void @__assertfail()
declare i64 @__ockl_printf_begin(i64)
declare i64 @__ockl_get_local_id(i32)
declare i32 @f()`
	for text, want := range map[string]Effects{
		"%v = add i32 1, 2":              {Removable: true, Repeatable: true},
		"%v = alloca i32":                {Removable: true},
		"%v = load i32, ptr %p":          {Removable: true},
		"%v = load volatile i32, ptr %p": {},
		"store i32 0, ptr %p":            {},
		"%v = call i32 @f()":             {},
		"%v = call i32 %p()":             {},
		"call void @llvm.trap()":         {},
		"call void @__assertfail()":      {FailsAssertion: true, Modelled: true},

		"%v = call i32 @llvm.nvvm.read.ptx.sreg.tid.y()":                {Removable: true, Repeatable: true},
		"%v = call i32 @llvm.nvvm.read.ptx.sreg.clock()":                {Removable: true},
		"%v = call i32 @llvm.nvvm.atomic.load.inc.32.p0(ptr %p, i32 1)": {},
		"%v = call i32 @llvm.nvvm.barrier0.popc(i32 1)":                 {Barrier: true},
		"call void @llvm.amdgcn.s.barrier()":                            {Barrier: true},
		"%v = call i64 @__ockl_printf_begin(i64 0)":                     {Modelled: true},
		"%v = call i64 @__ockl_get_local_id(i32 0)":                     {},
	} {
		m := parse(t, "define void @k(ptr %p) {\n"+text+"\nret void\n}"+declarations)
		if got := EffectsOf(m.Func("k").Blocks[0].Instrs[0]); got != want {
			t.Errorf("%s: got %+v, want %+v", text, got, want)
		}
	}
}

func TestNamesKernel(t *testing.T) {
	const template, offloaded = "_ZN2ns5scaleIfEEvPT_", "__omp_offloading_fd01_2a3b_main_l12"
	for _, c := range []struct {
		typed, symbol string
		want          bool
	}{
		{template, template, true},
		{"ns::scale<float>", template, true},
		{"scale", template, true},
		{"cale", template, false},
		{"main", offloaded, true},
		{"main_l12", offloaded, true},
		{"main_l1", offloaded, false},
	} {
		if got := NamesKernel(c.typed, c.symbol); got != c.want {
			t.Errorf("NamesKernel(%q, %q) = %v", c.typed, c.symbol, got)
		}
	}
}
