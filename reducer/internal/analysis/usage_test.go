package analysis

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases/caseio"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// Each kernel reaches its memory through calls, and @other has more of everything.
const severalKernels = nvptx + `
@tile = addrspace(3) global [100 x float] undef, align 4
@halo = addrspace(3) global [6 x i16] undef, align 2
@dynamic = external addrspace(3) global [0 x i8], align 4
@huge = addrspace(3) global [9000 x i32] undef, align 4
@table = addrspace(1) global [1 x ptr] [ptr @leaf]

define void @leaf() {
  %scratch = alloca [25 x i32], align 4
  store i16 0, ptr addrspacecast (ptr addrspace(3) @halo to ptr)
  ret void
}
define void @shallow() {
  %small = alloca [10 x i32], align 4
  store i8 0, ptr addrspace(3) @dynamic
  ret void
}
define void @deep() {
  %pair = alloca i32, i32 2, align 4
  %f = load ptr, ptr addrspace(1) @table
  call void %f()
  ret void
}
define ptx_kernel void @k(i8 %c, ptr align 256 %p, ptr byval([5 x i32]) align 4 %s) {
  %own = alloca i64, align 8
  store float 0.0, ptr addrspace(3) @tile
  call void @shallow()
  call void @deep()
  ret void
}
define ptx_kernel void @other(ptr byval([500 x i32]) %s) {
  %own = alloca [9000 x i8]
  store i32 0, ptr addrspace(3) @huge
  ret void
}
define ptx_kernel void @empty() {
  ret void
}`

func TestEachSettableLimitAtItsValueAndOnePast(t *testing.T) {
	m := parse(t, severalKernels)
	l := &launch.Launch{Module: m, Kernel: "k", Grid: launch.Dim{7, 11, 13}, Block: launch.Dim{5, 3, 2}, SharedBytes: 50}
	uses := map[Name]uint64{
		StaticSharedBytes: 412, SharedBytes: 462, LocalBytes: 8 + 8 + 100, BlockLocalBytes: 116 * 30, ParamBytes: 8 + 8 + 20,
		Threads: 30, BlockX: 5, BlockY: 3, BlockZ: 2, GridX: 7, GridY: 11, GridZ: 13,
	}
	for _, name := range settable {
		at, below := target(t, "", map[string]uint64{string(name): uses[name]}), target(t, "", map[string]uint64{string(name): uses[name] - 1})
		if broken := at.Broken(l); len(broken) > 0 {
			t.Errorf("at the limit, the kernel %s", broken[0].Describe())
		}
		if broken := below.Broken(l); namesOf(broken) != string(name) || !strings.Contains(broken[0].Describe(), ", 1 over the") {
			t.Errorf("one past %s, these are broken: %s", name, namesOf(broken))
		}
		for _, u := range below.OfKernel(m, m.Func("empty")) {
			if !u.OK() || u.Used != 0 {
				t.Errorf("the empty kernel uses %d of %s", u.Used, u.Name)
			}
		}
	}
	var variables []string
	for _, v := range named(t, Target{}.OfLaunch(l), LocalBytes).Variables {
		variables = append(variables, fmt.Sprint(v.Name(), " ", v.Bytes))
	}
	if got := strings.Join(variables, ", "); got != "scratch 100, own 8, pair 8" {
		t.Errorf("the stack consists of %s", got)
	}
}

func TestEachDeviceLimitAtItsValueAndOnePast(t *testing.T) {
	const module = `@s = addrspace(3) global [%d x i8] undef
define void @k(ptr byval([%d x i8]) %%p) "target-cpu"=%q {
  %%a = alloca [%d x i8]
  store i8 0, ptr addrspace(3) @s
  ret void
}`
	for device := range devices {
		use := func(name Name, n uint64) *launch.Launch {
			sizes := map[Name]uint64{StaticSharedBytes: 1, name: n}
			m := parse(t, fmt.Sprintf(module, sizes[StaticSharedBytes], sizes[ParamBytes], device, sizes[LocalBytes]))
			l := &launch.Launch{Module: m, Kernel: "k", Grid: one, Block: one}
			switch axis, hasAxis := name.Axis(); {
			case name == SharedBytes:
				l.SharedBytes = n - 1
			case name == Threads:
				l.Block[0] = uint32(n)
			case name.IsGrid():
				l.Grid[axis] = uint32(n)
			case hasAxis:
				l.Block[axis] = uint32(n)
			}
			return l
		}
		for name, limit := range devices[device].limits {
			if broken := (Target{}).Broken(use(name, limit)); len(broken) > 0 {
				t.Errorf("%s at its %s: the kernel %s", device, name, broken[0].Describe())
			}
			if named(t, Target{}.OfLaunch(use(name, limit+1)), name).OK() {
				t.Errorf("%s accepts one more than its %s", device, name)
			}
		}
	}
}

func TestLaunchBounds(t *testing.T) {
	const kernels = `
define ptx_kernel void @most() "nvvm.maxntid"="16,4" { ret void }
define ptx_kernel void @exact() #0 { ret void }
define void @oldMost() { ret void }
define void @oldExact() { ret void }
define amdgpu_kernel void @flat() "amdgpu-flat-work-group-size"="64,256" { ret void }
define amdgpu_kernel void @opencl() !reqd_work_group_size !4 { ret void }
define amdgpu_kernel void @free() "target-cpu"="gfx90a:xnack-" { ret void }
attributes #0 = { "nvvm.reqntid"="8,2" }
!nvvm.annotations = !{!0, !1, !2, !3}
!0 = !{ptr @oldMost, !"kernel", i32 1, !"maxntidx", i32 16}
!1 = !{ptr @oldMost, !"maxntidy", i32 4}
!2 = !{ptr @oldExact, !"kernel", i32 1}
!3 = !{ptr @oldExact, !"reqntidx", i32 8, !"reqntidy", i32 2}
!4 = !{i32 8, i32 2, i32 1}`
	m := parse(t, kernels)
	for _, c := range []struct {
		kernels string
		block   launch.Dim
		gridY   uint32
		broken  string
	}{
		{"most oldMost", launch.Dim{64, 1, 1}, 1, ""},
		{"most oldMost", launch.Dim{5, 13, 1}, 1, "launch-bounds"},
		{"exact oldExact opencl", launch.Dim{8, 2, 1}, 1, ""},
		{"exact oldExact opencl", launch.Dim{9, 2, 1}, 1, "required-block-x"},
		{"exact oldExact opencl", launch.Dim{8, 1, 2}, 1, "required-block-y required-block-z"},
		{"flat", launch.Dim{64, 1, 1}, 1, ""},
		{"flat", launch.Dim{16, 16, 1}, 1, ""},
		{"flat", launch.Dim{63, 1, 1}, 1, "launch-bounds-min"},
		{"flat", launch.Dim{257, 1, 1}, 1, "launch-bounds"},
		{"free", launch.Dim{1, 256, 1}, 1<<24 - 1, ""},
		{"free", launch.Dim{1, 256, 1}, 1 << 24, "grid-y"},
	} {
		for kernel := range strings.FieldsSeq(c.kernels) {
			l := &launch.Launch{Module: m, Kernel: kernel, Grid: launch.Dim{1, c.gridY, 1}, Block: c.block}
			if got := namesOf(Target{}.Broken(l)); got != c.broken {
				t.Errorf("%s with %v breaks %q, want %q", kernel, c.block, got, c.broken)
			}
		}
	}
	if u := named(t, target(t, "", map[string]uint64{"threads": 15}).OfKernel(m, m.Func("exact")), Threads); u.Used != 16 || u.OK() {
		t.Errorf("without a launch, the required block counts as %d threads", u.Used)
	}
}

func TestWhichLimitsApply(t *testing.T) {
	m := parse(t, nvptx+`@s = addrspace(3) global [60000 x i8] undef
define ptx_kernel void @k() {
  store i8 0, ptr addrspace(3) @s
  ret void
}`)
	for _, c := range []struct {
		target Target
		broken string
	}{
		{Target{}, "threads"},
		{target(t, "sm_90", nil), "static-shared-bytes threads"},
		{target(t, "sm_90a", nil), "threads"},
		{target(t, "sm_90", map[string]uint64{"shared-bytes": 60000, "threads": 2048}), ""},
		{target(t, "", map[string]uint64{"shared-bytes": 0}), "shared-bytes threads"},
	} {
		if got := namesOf(c.target.Broken(&launch.Launch{Module: m, Kernel: "k", Grid: one, Block: launch.Dim{64, 32, 1}})); got != c.broken {
			t.Errorf("%v: %q is broken, want %q", c.target.Flags(), got, c.broken)
		}
	}
}

func TestStackThatCanGrowIsALowerBound(t *testing.T) {
	m := parse(t, nvptx+`
define void @again() {
  %a = alloca i64
  call void @again()
  ret void
}
define ptx_kernel void @recursive() {
  call void @again()
  ret void
}
define ptx_kernel void @variable(i32 %n) {
  %a = alloca i64
  %b = alloca i8, i32 %n
  ret void
}`)
	for _, kernel := range m.Kernels() {
		if u := named(t, Target{}.OfKernel(m, kernel), LocalBytes); u.Used != 8 || !u.AtLeast {
			t.Errorf("%s uses %d bytes, at least: %v", kernel.Name, u.Used, u.AtLeast)
		}
	}
}

var sharedInAssembly = regexp.MustCompile(`\.group_segment_fixed_size: (\d+)|\.shared \.align \d+ \.b8 \S+\[(\d+)\]`)

func TestStaticSharedBytesOfTheCorpusAreLLCs(t *testing.T) {
	cases, _ := filepath.Glob(testenv.Shared(t, "corpus", "launch", "*", "launch.json"))
	var total uint64
	for _, path := range cases {
		c, err := caseio.Load(t.Context(), path)
		if err != nil {
			t.Fatal(err)
		}
		flags := []string{"-mcpu=sm_90", "-mattr=+ptx80"}
		if architecture(c.Launch.Module) == "amdgcn" {
			flags = []string{"-mcpu=gfx90a"}
		}
		assembly, ok := tool(t, c.Launch.Module.String(), "llc-22", flags...)
		var want uint64
		for _, match := range sharedInAssembly.FindAllStringSubmatch(assembly, -1) {
			n, _ := strconv.ParseUint(match[1]+match[2], 10, 64)
			want += n
		}
		if got := named(t, Target{}.OfLaunch(c.Launch), StaticSharedBytes).Used; !ok || got != want {
			t.Errorf("%s: %d bytes, and llc has %d", path, got, want)
		}
		total += want
	}
	if total == 0 {
		t.Error("no case has shared memory")
	}
}

func TestPaddingOfSharedMemoryIsLLCs(t *testing.T) {
	const kernels = 100
	random, text := rand.New(rand.NewPCG(1, 2)), amdgcn
	for k := range kernels {
		body := ""
		for v := range 1 + random.IntN(6) {
			text += fmt.Sprintf("@v%d.%d = internal addrspace(3) global [%d x i8] undef, align %d\n", k, v, 1+random.IntN(40), 1<<random.IntN(6))
			body += fmt.Sprintf("store volatile i8 0, ptr addrspace(3) @v%d.%d\n", k, v)
		}
		text += fmt.Sprintf("define amdgpu_kernel void @k%d() {\n%sret void\n}\n", k, body)
	}
	assembly, _ := tool(t, text, "llc-22", "-mcpu=gfx90a")
	m, sizes := parse(t, text), sharedInAssembly.FindAllStringSubmatch(assembly, -1)
	if len(sizes) != kernels {
		t.Fatalf("llc says: %s", assembly)
	}
	for i, kernel := range m.Kernels() {
		if got := named(t, Target{}.OfKernel(m, kernel), SharedBytes).Used; fmt.Sprint(got) != sizes[i][1] {
			t.Errorf("%s: %d bytes, and llc has %s", kernel.Name, got, sizes[i][1])
		}
	}
}

func TestAMDLimitsAreLLCs(t *testing.T) {
	const tooLarge = amdgcn + `@s = addrspace(3) global [1000000 x i8] undef
define amdgpu_kernel void @k() {
  %a = alloca [1000000 x i8], addrspace(5)
  store volatile ptr addrspace(5) %a, ptr addrspace(3) @s
  ret void
}`
	for name, d := range devices {
		if !d.gridCountsThreads {
			continue
		}
		errors, _ := tool(t, tooLarge, "llc-22", "-mcpu="+name)
		for what, limit := range map[string]Name{"local memory": SharedBytes, "stack frame size": LocalBytes} {
			if !regexp.MustCompile(fmt.Sprintf(`%s \(\d+\) exceeds limit \(%d\)`, what, d.limits[limit])).MatchString(errors) {
				t.Errorf("%s has %d of %s, and llc says: %.300s", name, d.limits[limit], limit, errors)
			}
		}
	}
}
