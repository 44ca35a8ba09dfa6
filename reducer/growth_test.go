//go:build unix

package reducer_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/reducer"
)

// A growingKernel has no lines, and computes %last from %v0, the thread's index. Then its last store overruns.
type growingKernel struct {
	body, functions, params, buffers, args strings.Builder
}

// growths make a kernel with n of something. The number is the usual one.
var growths = map[string]struct {
	usual int
	grow  func(k *growingKernel, n int)
}{
	"instructions": {3000, func(k *growingKernel, n int) {
		for i := range n / 3 {
			fmt.Fprintf(&k.body, "%%t%d = mul i32 %%v%[1]d, 3\n%%v%d = xor i32 %%t%[1]d, %[1]d\nstore i32 %%v%[2]d, ptr %%own\n", i, i+1)
		}
		fmt.Fprintf(&k.body, "%%last = or i32 %%v%d, 1\n", n/3)
	}},
	"blocks": {300, func(k *growingKernel, n int) {
		k.body.WriteString("br label %b0\nb0:\n")
		for i := range n {
			fmt.Fprintf(&k.body, "%%c%d = icmp ult i32 %%v%[1]d, 16\nbr i1 %%c%[1]d, label %%s%[1]d, label %%b%[2]d\n"+
				"s%[1]d:\n%%t%[1]d = xor i32 %%v%[1]d, %[1]d\nstore i32 %%t%[1]d, ptr %%own\nbr label %%b%[2]d\n"+
				"b%[2]d:\n%%p%[1]d = phi i32 [%%v%[1]d, %%b%[1]d], [%%t%[1]d, %%s%[1]d]\n%%v%[2]d = and i32 %%p%[1]d, 31\n", i, i+1)
		}
		fmt.Fprintf(&k.body, "%%last = or i32 %%v%d, 1\n", n)
	}},
	"functions": {300, func(k *growingKernel, n int) {
		for i := range n {
			fmt.Fprintf(&k.functions, "define i32 @f%d(ptr %%p, i32 %%x) {\n%%y = xor i32 %%x, %[1]d\nstore i32 %%y, ptr %%p\nret i32 %%y\n}\n", i)
			fmt.Fprintf(&k.body, "%%v%d = call i32 @f%d(ptr %%own, i32 %%v%[2]d)\n", i+1, i)
		}
		fmt.Fprintf(&k.body, "%%last = or i32 %%v%d, 1\n", n)
	}},
	"buffers": {300, func(k *growingKernel, n int) {
		for i := range n {
			fmt.Fprintf(&k.params, ", ptr %%in%d", i)
			fmt.Fprintf(&k.buffers, `, {"name": "in%d", "size": 4096, "patches": [{"offset": 0, "bytes": "01"}]}`, i)
			fmt.Fprintf(&k.args, `, {"buffer": "in%d"}`, i)
			fmt.Fprintf(&k.body, "%%t%d = load i32, ptr %%in%[1]d\n%%v%d = add i32 %%v%[1]d, %%t%[1]d\n", i, i+1)
		}
		fmt.Fprintf(&k.body, "%%last = or i32 %%v%d, 1\n", n)
	}},
	"trips": {30_000, func(k *growingKernel, n int) {
		fmt.Fprintf(&k.body, "br label %%loop\nloop:\n%%i = phi i32 [0, %%entry], [%%j, %%loop]\n%%sum = phi i32 [%%v0, %%entry], [%%last, %%loop]\n"+
			"%%last = xor i32 %%sum, %%i\nstore i32 %%last, ptr %%own\n%%j = add i32 %%i, 1\n%%more = icmp ult i32 %%j, %d\nbr i1 %%more, label %%loop, label %%end\nend:\n", n)
	}},
}

// write has the overrun's address depend on all that went before, or on nothing.
func (k *growingKernel) write(b *testing.B, depends bool) string {
	index := map[bool]string{true: "%far", false: "32"}[depends]
	return writeCase(b, map[string]string{
		"kernel.ll": fmt.Sprintf(`target triple = "nvptx64-nvidia-cuda"
			declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
			%sdefine ptx_kernel void @k(ptr %%out%s) {
			entry:
			  %%v0 = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
			  %%own = getelementptr i32, ptr %%out, i32 %%v0
			  %s%%near = and i32 %%last, 63
			  %%far = add i32 %%near, 32
			  %%beyond = getelementptr i32, ptr %%own, i32 %s
			  store i32 %%last, ptr %%beyond
			  ret void
			}`, &k.functions, &k.params, &k.body, index),
		"launch.json": fmt.Sprintf(`{"grid": 1, "block": 32, "buffers": [{"name": "out", "size": 128}%s], "args": [{"buffer": "out"}%s]}`, &k.buffers, &k.args),
	})
}

// BenchmarkGrowth reduces kernels of the usual size and of ten times that. The peak is that of the process.
func BenchmarkGrowth(b *testing.B) {
	for _, name := range slices.Sorted(maps.Keys(growths)) {
		for _, address := range []string{"fixed", "computed"} {
			for _, n := range []int{growths[name].usual, 10 * growths[name].usual} {
				b.Run(fmt.Sprintf("%s/%s/%d", name, address, n), func(b *testing.B) {
					var k growingKernel
					growths[name].grow(&k, n)
					benchmarkReduce(b, k.write(b, address == "computed"), reducer.KeepCause)
					var usage syscall.Rusage
					must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))(b)
					b.ReportMetric(float64(usage.Maxrss)/1024, "peak-MiB")
				})
			}
		}
	}
}
