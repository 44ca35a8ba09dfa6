//go:build linux

package emulator_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ptx/lift"
)

// A timedKernel is one of testdata/speed.cl, on an n by n grid of threads. Both
// of its inputs hold the numbers from 0 to period-1, over and over.
type timedKernel struct {
	name      string
	n, period int
}

var timedKernels = []timedKernel{{"product", 128, 16}, {"stencil", 512, 256}, {"search", 256, 256 * 256}}

func (k timedKernel) launch(b testing.TB) *launch.Launch { return k.launchOf(b, "testdata/speed.cl") }

func (k timedKernel) launchOf(b testing.TB, source string) *launch.Launch {
	input := make([]byte, 4*k.n*k.n)
	for i := range k.n * k.n {
		binary.LittleEndian.PutUint32(input[4*i:], math.Float32bits(float32(i%k.period)))
	}
	side := uint32(k.n / 16)
	return &launch.Launch{
		Module: clang(b, "-cl-no-stdinc", "-target", "nvptx64-nvidia-cuda", "-O2", source),
		Kernel: k.name, Grid: launch.Dim{side, side, 1}, Block: launch.Dim{16, 16, 1},
		Buffers: []launch.Buffer{
			{Name: "out", Data: launch.Zeros(uint64(len(input)))},
			{Name: "a", Data: launch.BytesOf(input)}, {Name: "b", Data: launch.BytesOf(input)},
		},
		Args: []launch.Arg{buffer("out"), buffer("a"), buffer("b"), i32(k.n)},
	}
}

// oclgrind runs side by side threads of the kernel, and returns the CPU time and what it prints.
func (k timedKernel) oclgrind(b testing.TB, side int, dump string) (time.Duration, string) {
	var input strings.Builder
	for i := range k.n * k.n {
		fmt.Fprintln(&input, i%k.period)
	}
	size, file := 4*k.n*k.n, filepath.Join(b.TempDir(), "launch.sim")
	text := fmt.Sprintf("testdata/speed.cl\n%s\n%d %[2]d 1\n16 16 1\n<size=%d fill=0 %s>\n<size=%[3]d>\n%[5]s<size=%[3]d>\n%[5]s<size=4>\n%d\n",
		k.name, side, size, dump, input.String(), k.n)
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		b.Fatal(err)
	}
	cmd := exec.CommandContext(b.Context(), testenv.Tool(b, "oclgrind-kernel"), "--data-races", "--uninitialized", "--num-threads", "1", file)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil || stderr.Len() > 0 {
		b.Fatalf("oclgrind: %v\n%.2000s", err, stderr.String())
	}
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), string(out)
}

func usage() *syscall.Rusage {
	var u syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &u); err != nil {
		panic(err)
	}
	return &u
}

func cpuTime() time.Duration {
	u := usage()
	return time.Duration(u.Utime.Nano() + u.Stime.Nano())
}

// timeRuns is a benchmark's loop. It returns the CPU time of one run.
func timeRuns(b *testing.B, l *launch.Launch, opts emulator.Options) time.Duration {
	start := cpuTime()
	for b.Loop() {
		if f := run(b, l, opts).Failure(); f != nil {
			b.Fatal(f.Signature())
		}
	}
	each := (cpuTime() - start) / time.Duration(b.N)
	b.ReportMetric(each.Seconds()*1000, "cpu-ms/op")
	return each
}

// BenchmarkBesideOclgrind takes Oclgrind's time to compile and to read its input
// out of the comparison, by running a single block too.
func BenchmarkBesideOclgrind(b *testing.B) {
	for _, k := range timedKernels {
		b.Run(k.name, func(b *testing.B) {
			l := k.launch(b)
			_, dump := k.oclgrind(b, k.n, "dump")
			ours := words(run(b, l, emulator.Options{}).Contents(failure.Object{Storage: failure.Buffer, Symbol: "out"}))
			theirs := regexp.MustCompile(`\] = (-?\d+)`).FindAllStringSubmatch(dump, -1)
			for i := range ours {
				if len(theirs) != len(ours) || theirs[i][1] != strconv.Itoa(int(ours[i])) {
					b.Fatalf("the results differ at element %d", i)
				}
			}
			whole, _ := k.oclgrind(b, k.n, "")
			setUp, _ := k.oclgrind(b, 16, "")
			each := timeRuns(b, l, emulator.Options{})
			b.ReportMetric((whole-setUp).Seconds()*1000, "oclgrind-cpu-ms")
			b.ReportMetric(float64(whole-setUp)/float64(each), "times-as-fast")
		})
	}
}

// native runs a kernel of testdata/native.c as scalar C.
func (k timedKernel) native(b testing.TB) (seconds float64, checksum uint32) {
	program := filepath.Join(b.TempDir(), "native")
	build := exec.CommandContext(b.Context(), testenv.Tool(b, "clang-22"), "-O2", "-fno-vectorize", "-fno-slp-vectorize",
		"-DNAME="+k.name, "testdata/native.c", "-o", program)
	if out, err := build.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	out, err := exec.CommandContext(b.Context(), program, strconv.Itoa(k.n), strconv.Itoa(k.period)).Output()
	if _, unread := fmt.Sscan(string(out), &seconds, &checksum); err != nil || unread != nil {
		b.Fatal(err, unread)
	}
	return seconds, checksum
}

var nativeKernels = []timedKernel{{"naive_product", 256, 16}, {"all_pairs", 64, 61}, {"stencil", 2048, 256}, {"divergent_hash", 512, 256}}

// BenchmarkLifted runs nvcc's PTX and clang's IR of one source by turns.
func BenchmarkLifted(b *testing.B) {
	dir := b.TempDir()
	testenv.BuildCUDA(b, 12, dir, "-x", "cu", "-O2", "-arch=sm_80", "-ptx", must(filepath.Abs("testdata/native.c")), "-o", "native.ptx")
	module := must(lift.Link(string(must(os.ReadFile(filepath.Join(dir, "native.ptx"))))))
	for _, k := range nativeKernels {
		b.Run(k.name, func(b *testing.B) {
			fromClang, lifted := k.launchOf(b, "testdata/native.c"), k.launchOf(b, "testdata/native.c")
			lifted.Module = module
			var times [2]time.Duration
			for b.Loop() {
				for i, l := range []*launch.Launch{lifted, fromClang} {
					start := cpuTime()
					if f := run(b, l, emulator.Options{Suspects: true}).Failure(); f != nil {
						b.Fatal(f.Signature())
					}
					times[i] += cpuTime() - start
				}
			}
			b.ReportMetric(float64(times[0])/float64(times[1]), "times-clang")
		})
	}
}

func BenchmarkBesideNative(b *testing.B) {
	others := []timedKernel{{"tiled_product", 256, 16}, {"tensor_product", 256, 16}, {"in_place", 2048, 256}}
	for _, k := range slices.Concat(nativeKernels, others) {
		b.Run(k.name, func(b *testing.B) {
			l, baseline := k.launchOf(b, "testdata/native.c"), k
			if strings.HasSuffix(k.name, "_product") {
				baseline.name = "naive_product"
			}
			seconds, want := baseline.native(b)
			var got uint32
			for _, word := range words(run(b, l, emulator.Options{}).Contents(failure.Object{Storage: failure.Buffer, Symbol: "out"})) {
				got = got*31 + uint32(word)
			}
			if got != want {
				b.Fatal("the results differ")
			}
			b.ReportMetric(timeRuns(b, l, emulator.Options{Suspects: true}).Seconds()/seconds, "times-native")
		})
	}
}

func BenchmarkJobs(b *testing.B) {
	for _, k := range []timedKernel{{"product", 384, 16}, {"stencil", 2048, 256}, {"search", 1024, 1 << 20}} {
		for _, jobs := range []int{1, 2} {
			b.Run(fmt.Sprintf("%s/%d", k.name, jobs), func(b *testing.B) { timeRuns(b, k.launch(b), emulator.Options{Jobs: jobs}) })
		}
	}
}

// BenchmarkScale updates every element of a buffer in place. The peak is that of
// the process, so run one size at a time.
func BenchmarkScale(b *testing.B) {
	const perThread = 16
	for _, threads := range []int{1 << 24 / 10, 1 << 24} {
		for _, jobs := range []int{1, 2} {
			b.Run(fmt.Sprintf("%d/%d", threads, jobs), func(b *testing.B) {
				l := twin(b, "nvptx", "-O2", "in_place", threads/twinThreads, perThread)
				l.Buffers[0].Data = launch.BytesOf(bytes.Repeat([]byte{1}, 4*perThread*threads))
				timeRuns(b, l, emulator.Options{Jobs: jobs, VerdictOnly: true})
				b.ReportMetric(float64(usage().Maxrss)/1024, "peak-MiB")
			})
		}
	}
}

func BenchmarkCorpus(b *testing.B) {
	for _, name := range []string{"ok-histogram", "ok-matmul", "ok-nbody", "ok-warp-reduce"} {
		b.Run(name, func(b *testing.B) {
			timeRuns(b, load(b, testenv.Shared(b, "corpus", "launch", name)), emulator.Options{})
		})
	}
}

// BenchmarkTinyLaunch is what a reduction's candidates cost: mostly set-up.
func BenchmarkTinyLaunch(b *testing.B) {
	l := load(b, testenv.Shared(b, "corpus", "launch", "xs-lookup"))
	l.Grid, l.Block = launch.Dim{1, 1, 1}, launch.Dim{2, 1, 1}
	for i := range l.Buffers {
		l.Buffers[i].Expect = nil
	}
	b.ReportAllocs()
	timeRuns(b, l, emulator.Options{})
}
