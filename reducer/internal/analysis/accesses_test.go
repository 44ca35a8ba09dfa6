package analysis

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases/caseio"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

func count(t testing.TB, c *Counter, l *launch.Launch) {
	t.Helper()
	run, err := c.Run(t.Context(), l, emulator.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if f := run.Failure(); f != nil {
		t.Fatal(f.Signature())
	}
}

func withBuffers(l *launch.Launch, size uint64, names ...string) *launch.Launch {
	for _, name := range names {
		l.Buffers = append(l.Buffers, launch.Buffer{Name: name, Data: launch.Zeros(size)})
		l.Args = append(l.Args, launch.Arg{Kind: launch.BufferArg, Buffer: name})
	}
	return l
}

// The figures are those that GPUDrano measured on hardware, in gaussian16.results.
func TestGaussianEliminationHasGPUDranosFigures(t *testing.T) {
	want := map[string][4]uint64{ // total, executions, min, max
		"first: load a": {64, 15, 1, 8}, "first: store m": {64, 15, 1, 8},
		"second: load m": {240, 110, 1, 3}, "second: load a": {240, 110, 1, 3}, "second: store a": {240, 110, 1, 3},
		"second, y = 0: load m": {76, 36, 1, 3},
	}
	source, err := os.ReadFile("testdata/gaussian.cu")
	if err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(string(source), "\n")
	for _, level := range []string{"-O0", "-O2"} {
		text, _ := tool(t, "", "clang-22", "-x", "cuda", "-nocudainc", "-nocudalib", "--cuda-gpu-arch=sm_70", "--cuda-device-only", "-w", "--cuda-feature=+ptx80",
			level, "-g", "-S", "-emit-llvm", "-o", "-", "testdata/gaussian.cu")
		counter := NewCounter(DefaultLineBytes)
		for step := range uint64(15) {
			for _, l := range []*launch.Launch{
				{Kernel: "multipliers", Grid: one, Block: launch.Dim{512, 1, 1}},
				{Kernel: "eliminate", Grid: launch.Dim{4, 4, 1}, Block: launch.Dim{4, 4, 1}},
			} {
				l.Module = parse(t, text) // each case of a recorded program has its own
				withBuffers(l, 16*16*4, "m", "a", "b")
				l.Args = append(l.Args, launch.Arg{Kind: launch.I32Arg, Bits: 16}, launch.Arg{Kind: launch.I32Arg, Bits: step})
				count(t, counter, l)
			}
		}
		accesses, found := counter.Accesses(), 0
		for _, a := range accesses {
			_, name, _ := strings.Cut(lines[a.At.Line-1], "// ")
			figures := [4]uint64{a.Executions, a.Executions, 1, 1}
			if name != "" {
				figures, found = want[name], found+1
			}
			if got := [4]uint64{a.Took, a.Executions, a.Min, a.Max}; got != figures || a.IsFinding() != (name != "") {
				t.Errorf("%s, line %d: got %v, want %v; a finding: %v", level, a.At.Line, got, figures, a.IsFinding())
			}
		}
		if found != len(want) || len(accesses) != 11 {
			t.Fatalf("%s: %d accesses, %d of them named", level, len(accesses), found)
		}
		if got := accesses[0].Worst.Pattern(); accesses[0].Max != 8 || got != "neighbouring threads are 64 bytes apart in `a`" {
			t.Errorf("%s: in the worst access, %s", level, got)
		}
	}
}

// accessesOf runs one block of a body that has %id, the buffer %a and the shared @s.
func accessesOf(t *testing.T, triple string, threads uint32, lineBytes uint64, body string) string {
	t.Helper()
	id := map[string]string{nvptx: "llvm.nvvm.read.ptx.sreg.tid.x", amdgcn: "llvm.amdgcn.workitem.id.x"}[triple]
	m := parse(t, triple+`@s = addrspace(3) global [4096 x i32] undef, align 16
@c = addrspace(4) constant [64 x i32] zeroinitializer
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare i32 @`+id+`()
define void @k(ptr %a) {
entry:
%id = call i32 @`+id+"()\n"+body+"\nret void\n}")
	counter := NewCounter(lineBytes)
	count(t, counter, withBuffers(&launch.Launch{Module: m, Kernel: "k", Grid: one, Block: launch.Dim{threads, 1, 1}}, 1<<16, "a"))
	var texts []string
	for _, a := range counter.Accesses() {
		texts = append(texts, fmt.Sprintf("%s %s %d/%d in %d", a.Kind, a.Worst.ObjectName, a.Took, a.Ideal, a.Executions))
	}
	return strings.Join(texts, "; ")
}

func TestAccessesOfSmallKernels(t *testing.T) {
	const (
		adjacent = "%p = getelementptr i32, ptr %a, i32 %id\n"
		column   = "%p = getelementptr [%d x i32], ptr addrspace(3) @s, i32 %id\nstore i32 %id, ptr addrspace(3) %p"
	)
	rows := func(words string) string { return strings.Replace(column, "%d", words, 1) }
	for _, c := range []struct {
		name, triple string
		threads      uint32
		lineBytes    uint64
		body, want   string
	}{
		{"adjacent", nvptx, 64, 128, adjacent + "store i32 0, ptr %p", "write a 2/2 in 2"},
		{"a wave of 64", amdgcn, 64, 128, adjacent + "store i32 0, ptr %p", "write a 2/2 in 1"},
		{"smaller lines", nvptx, 32, 32, adjacent + "store i32 0, ptr %p", "write a 4/4 in 1"},
		{"straddling", nvptx, 1, 128, "%p = getelementptr i8, ptr %a, i32 124\nstore i64 0, ptr %p, align 4", "write a 2/1 in 1"},
		{"atomic", nvptx, 32, 128, "atomicrmw add ptr %a, i32 1 monotonic", "write a 1/1 in 1"},
		{"inline PTX", nvptx, 32, 128, adjacent + `call i32 asm "ld.global.nc.b32 $0, [$1];", "=r,l"(ptr %p)`, "read a 1/1 in 1"},
		{"a copy to the stack", nvptx, 32, 128, `%own = alloca [16 x i8]
			%p = getelementptr [64 x i8], ptr %a, i32 %id
			call void @llvm.memcpy.p0.p0.i64(ptr %own, ptr %p, i64 16, i1 false)`, "read a 16/4 in 1"},
		{"constant memory", nvptx, 32, 128, "load i32, ptr addrspacecast (ptr addrspace(4) @c to ptr)", ""},
		{"reconverged", nvptx, 32, 128, adjacent + `%odd = trunc i32 %id to i1
			br i1 %odd, label %then, label %join
			join:
			store i32 0, ptr %p
			ret void
			then:
			load i32, ptr %p
			br label %join
			unused:`, "read a 1/1 in 1; write a 1/1 in 1"},
		{"a generic pointer to both memories", nvptx, 32, 128, `%odd = trunc i32 %id to i1
			%base = select i1 %odd, ptr %a, ptr addrspacecast (ptr addrspace(3) @s to ptr)
			%p = getelementptr [2 x i32], ptr %base, i32 %id
			store i32 0, ptr %p`, "write a 2/1 in 1; write s 2/1 in 1"},
		{"a column", nvptx, 32, 128, rows("32"), "write s 32/1 in 1"},
		{"a padded column", nvptx, 32, 128, rows("33"), "write s 1/1 in 1"},
		{"every other word, by half waves", amdgcn, 64, 128, rows("2"), "write s 4/2 in 1"},
		{"adjacent doubles", nvptx, 32, 128, "%p = getelementptr i64, ptr addrspace(3) @s, i32 %id\nstore i64 0, ptr addrspace(3) %p", "write s 2/2 in 1"},
		{"bytes of one word", nvptx, 32, 128, "%p = getelementptr i8, ptr addrspace(3) @s, i32 %id\nstore i8 0, ptr addrspace(3) %p", "write s 1/1 in 1"},
	} {
		if got := accessesOf(t, c.triple, c.threads, c.lineBytes, c.body); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestLinesAreThoseOfEachByte(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		a, shift := &emulator.WarpAccess{Size: 1 + random.Uint64N(40)}, 3+random.IntN(5)
		align := uint64(1)
		if random.IntN(2) == 0 {
			align = 1 << random.IntN(5)
			a.Size = align
		}
		lines, bytes, span := map[uint64]bool{}, map[uint64]bool{}, uint64(1)<<random.IntN(13)
		for range 1 + random.IntN(maxLanes) {
			address := 4096 + random.Uint64N(span)/align*align
			a.Addresses = append(a.Addresses, address)
			for i := range a.Size {
				lines[(address+i)>>shift], bytes[address+i] = true, true
			}
		}
		want := Cost{Took: uint64(len(lines)), Ideal: uint64((len(bytes) + 1<<shift - 1) >> shift)}
		if slices.Max(a.Addresses)+a.Size-slices.Min(a.Addresses) != uint64(len(bytes)) {
			want.Waste = want.Took - want.Ideal
		}
		if got := linesOf(a, shift); got != want {
			t.Fatalf("%d bytes at %v are %d bytes in %d lines of %d, but got %+v", a.Size, a.Addresses, len(bytes), len(lines), 1<<shift, got)
		}
	}
}

// gatherKernel does little but read at random, which is the most work for a counter.
const gatherKernel = nvptx + `declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
define void @k(ptr %a) {
entry:
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %first = shl i32 %block, 8
  %id = add i32 %first, %thread
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %state = phi i32 [ %id, %entry ], [ %mixed, %loop ]
  %mixed = mul i32 %state, 747796405
  %index = lshr i32 %mixed, 14
  %p = getelementptr i32, ptr %a, i32 %index
  %value = load i32, ptr %p
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 200
  br i1 %more, label %loop, label %done
done:
  ret void
}`

func gather(t testing.TB) *launch.Launch {
	return withBuffers(&launch.Launch{Module: parse(t, gatherKernel), Kernel: "k", Grid: launch.Dim{16, 1, 1}, Block: launch.Dim{256, 1, 1}}, 1<<20, "a")
}

// Blocks that read what they also write make the emulator start again.
func TestEachExecutionCountsOnceWithAnyNumberOfJobs(t *testing.T) {
	independent, chained := gather(t), gather(t)
	chained.Module = parse(t, strings.Replace(gatherKernel, "%value = load i32, ptr %p", "%old = atomicrmw xchg ptr %p, i32 %i monotonic", 1))
	for _, l := range []*launch.Launch{independent, chained} {
		var results [2]*Access
		for i, jobs := range []int{1, 3} {
			counter := NewCounter(DefaultLineBytes)
			if _, err := counter.Run(t.Context(), l, emulator.Options{Jobs: jobs}); err != nil {
				t.Fatal(err)
			}
			results[i] = counter.Accesses()[0]
		}
		if results[0].Executions != 16*8*200 || !reflect.DeepEqual(results[0], results[1]) {
			t.Errorf("one job counts %+v, and three %+v", results[0], results[1])
		}
	}
}

// BenchmarkCounting compares a replay with one that counts accesses.
func BenchmarkCounting(b *testing.B) {
	launches := []*launch.Launch{gather(b)}
	names := []string{"gather"}
	cases, _ := filepath.Glob(testenv.Shared(b, "corpus", "launch", "ok-*"))
	for _, path := range cases {
		c, err := caseio.Load(b.Context(), path)
		if err != nil {
			b.Fatal(err)
		}
		launches, names = append(launches, c.Launch), append(names, filepath.Base(path))
	}
	for i, l := range launches {
		b.Run(names[i], func(b *testing.B) {
			var plain, counting fastest
			for b.Loop() {
				plain.time(func() { _, _ = emulator.Run(b.Context(), l, emulator.Options{}) })
				counting.time(func() { count(b, NewCounter(DefaultLineBytes), l) })
			}
			b.ReportMetric(plain.Seconds()*1000, "ms/replay")
			b.ReportMetric(counting.Seconds()/plain.Seconds(), "counting/replay")
		})
	}
}

// fastest is the time of the quickest run, which a busy machine disturbs least.
type fastest struct{ time.Duration }

func (f *fastest) time(run func()) {
	start := time.Now()
	run()
	if took := time.Since(start); f.Duration == 0 || took < f.Duration {
		f.Duration = took
	}
}
