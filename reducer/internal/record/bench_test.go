//go:build unix

package record_test

import (
	"fmt"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record"
)

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkPrograms records a program with so many launches, live buffers and threads in a launch.
func BenchmarkPrograms(b *testing.B) {
	dir := b.TempDir()
	source, err := filepath.Abs("testdata/many.cu")
	if err != nil {
		b.Fatal(err)
	}
	testenv.BuildCUDA(b, 12, dir, "-lineinfo", source, "-o", "app")
	for _, size := range [][3]int{{1000, 2, 256}, {10_000, 2, 256}, {1000, 200, 256}, {1000, 2000, 256}, {10, 2, 400_000}, {10, 2, 4_000_000}} {
		b.Run(fmt.Sprintf("%d/%d/%d", size[0], size[1], size[2]), func(b *testing.B) {
			argv, start := []string{filepath.Join(dir, "app"), fmt.Sprint(size[0]), fmt.Sprint(size[1]), fmt.Sprint(size[2])}, cpuTime()
			for b.Loop() {
				s, err := record.Run(b.Context(), argv, record.Options{NoGPU: true, Dir: filepath.Join(dir, "case")})
				if err != nil || s.Report.Outcome != reducer.Pass {
					b.Fatal(err, s)
				}
			}
			b.ReportMetric((cpuTime()-start).Seconds()/float64(b.N), "cpu-s")
		})
	}
}
