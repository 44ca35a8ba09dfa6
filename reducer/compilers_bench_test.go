//go:build unix

package reducer_test

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases/caseio"
)

// A cost is what one reduction took, and what it left.
type cost struct {
	runs, instructions int
	wall, cpu          time.Duration
}

// measured counts the CPU time of this process and of its children.
func measured(work func() (runs, instructions int)) cost {
	cpu := func() (total time.Duration) {
		for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
			var usage syscall.Rusage
			_ = syscall.Getrusage(who, &usage) // fails only for another who
			total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
		}
		return total
	}
	start, before := time.Now(), cpu()
	runs, instructions := work()
	return cost{runs, instructions, time.Since(start), cpu() - before}
}

func (c crashCase) byGPUReduce(b *testing.B, dir string) (runs, instructions int) {
	r := reducer.Reduce(b.Context(), loadCommand(b, dir), reducer.Options{Jobs: 1})
	if r.Reduced == nil {
		b.Fatal(r.Text(""))
	}
	return r.Report.Runs.External, r.Report.After.Instructions
}

func (c crashCase) byLLVMReduce(b *testing.B, dir string) (runs, instructions int) {
	name := "llvm-reduce-22"
	if strings.HasSuffix(c.name, "-19") { // LLVM 19 cannot read what llvm-reduce-22 prints
		name = "llvm-reduce-19"
	}
	test := c.carefulTest(b, dir)
	reduced := filepath.Join(filepath.Dir(test), "reduced.ll")
	cmd := exec.CommandContext(b.Context(), testenv.Tool(b, name), "-j", "1", "--test="+test, filepath.Join(dir, "input.ll"), "-o", reduced)
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	m, err := caseio.ReadModule(b.Context(), reduced)
	if err != nil {
		b.Fatal(err)
	}
	tally, err := os.ReadFile(test + ".runs")
	if err != nil {
		b.Fatal(err)
	}
	return len(tally), m.InstrCount()
}

// BenchmarkCrashCorpus reduces each IR case with both tools, with one job each.
func BenchmarkCrashCorpus(b *testing.B) {
	var runs, wall, cpu, pairs float64 // sums of the logarithms of the ratios
	for _, c := range crashCases {
		dir := testenv.Shared(b, "corpus", "crash", c.name)
		var costs [2]cost
		for i, reduce := range []func(*testing.B, string) (int, int){c.byLLVMReduce, c.byGPUReduce} {
			b.Run(c.name+"/"+[]string{"llvm-reduce", "gpu-reduce"}[i], func(b *testing.B) {
				for b.Loop() {
					costs[i] = measured(func() (int, int) { return reduce(b, dir) })
				}
				b.ReportMetric(float64(costs[i].runs), "runs")
				b.ReportMetric(costs[i].cpu.Seconds(), "cpu-s")
				b.ReportMetric(float64(costs[i].instructions), "instructions")
			})
		}
		if theirs, ours := costs[0], costs[1]; theirs.runs > 0 && ours.runs > 0 {
			runs += math.Log(float64(theirs.runs) / float64(ours.runs))
			wall += math.Log(theirs.wall.Seconds() / ours.wall.Seconds())
			cpu += math.Log(theirs.cpu.Seconds() / ours.cpu.Seconds())
			pairs++
		}
	}
	if pairs > 0 {
		fmt.Printf("Geometric means of %.0f cases: %.1f times fewer runs, %.1f times less wall time, %.1f times less CPU time\n",
			pairs, math.Exp(runs/pairs), math.Exp(wall/pairs), math.Exp(cpu/pairs))
	}
}

// BenchmarkSourceCorpus reduces the cases that llvm-reduce cannot read.
func BenchmarkSourceCorpus(b *testing.B) {
	for _, name := range []string{
		"crash/clang-hip-metropolis", "crash/clang-crash-reproducer", "crash/mlir-gpu-pipeline", "program/partial-struct-map", "program/target-segfault",
	} {
		b.Run(filepath.Base(name), func(b *testing.B) {
			for b.Loop() {
				var r commandResult
				took := measured(func() (int, int) {
					r = reduceCommand(b, testenv.Shared(b, "corpus", name), reducer.Options{Jobs: 1})
					return r.Runs.External, 0
				})
				b.ReportMetric(float64(took.runs), "runs")
				b.ReportMetric(took.cpu.Seconds(), "cpu-s")
				b.ReportMetric(float64(r.After.Lines), "lines")
				b.ReportMetric(float64(r.After.Bytes), "bytes")
			}
		})
	}
}
