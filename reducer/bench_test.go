//go:build unix

package reducer_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer"
)

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// benchmarkReduce times what the command does: load, reduce and save.
func benchmarkReduce(b *testing.B, dir string, keep reducer.Keep) {
	var r *reducer.Report
	var out string
	start := cpuTime()
	for b.Loop() {
		r, out = reduceTo(b, dir, reducer.Options{Keep: keep})
	}
	b.ReportMetric((cpuTime()-start).Seconds()/float64(b.N), "cpu-s")
	var packed bytes.Buffer
	must(0, reducer.Pack(b.Context(), out, &packed))(b)
	b.ReportMetric(float64(packed.Len()), "packed-B")
	b.ReportMetric(float64(r.Runs.Emulator), "runs")
	b.ReportMetric(float64(r.Before.Instructions), "before")
	b.ReportMetric(float64(r.After.Instructions), "after")
	b.ReportMetric(float64(r.After.Threads), "threads")
}

func BenchmarkReduce(b *testing.B) {
	for _, tr := range faultyCases(b, "launch") {
		for _, keep := range []reducer.Keep{reducer.KeepCause, reducer.KeepSite} {
			b.Run(tr.name()+"/"+string(keep), func(b *testing.B) { benchmarkReduce(b, tr.dir, keep) })
		}
	}
}

// peerTest gives llvm-reduce our emulator as its device, for one second of CPU at most.
const peerTest = `#!/bin/sh
echo >> %[1]s/runs
cp "$1" %[1]s/case/kernel.ll
ulimit -t 1
%[2]s replay %[1]s/case -j 1 --json 2>/dev/null | tr -d ' \n' | grep -q '%[3]s'
`

// BenchmarkLLVMReduce runs the peer with two tests. The usual one asks only for
// the same kind of failure; the careful one for the same line, buffer and offset
// too. The kernel's parameters are pinned, since the launch has to fit them.
func BenchmarkLLVMReduce(b *testing.B) {
	program := filepath.Join(b.TempDir(), "gpu-reduce")
	run(b, "", "go", "build", "-o", program, "../cmd/gpu-reduce")
	for _, tr := range faultyCases(b, "launch") {
		original := reducer.Replay(b.Context(), load(b, tr.dir), reducer.Options{}).Report.Failure
		usual := fmt.Sprintf(`"kind":"%s"`, tr.Kind)
		careful := fmt.Sprintf(`%s,"signature":"%s".*`, usual, strings.ReplaceAll(original.Signature, " ", ""))
		if tr.Buffer != "" {
			careful += fmt.Sprintf(`"buffer":"%s",`, tr.Buffer)
		}
		if original.Offset != nil {
			careful += fmt.Sprintf(`"offset":%d\b`, *original.Offset)
		}
		b.Run(tr.name()+"/usual", func(b *testing.B) { benchmarkPeer(b, tr, program, usual) })
		b.Run(tr.name()+"/careful", func(b *testing.B) { benchmarkPeer(b, tr, program, careful) })
	}
}

func benchmarkPeer(b *testing.B, tr truth, program, pattern string) {
	for b.Loop() {
		dir := b.TempDir()
		test, result := filepath.Join(dir, "test"), filepath.Join(dir, "case", "kernel.ll")
		must(0, os.CopyFS(filepath.Join(dir, "case"), os.DirFS(tr.dir)))(b)
		must(0, os.WriteFile(test, fmt.Appendf(nil, peerTest, dir, program, pattern), 0o700))(b)
		peer := exec.CommandContext(b.Context(), testenv.Tool(b, "llvm-reduce-22"), "--test", test, "-j", "1",
			"--skip-delta-passes=arguments,operands-to-args", "-o", filepath.Join(dir, "reduced.ll"), filepath.Join(tr.dir, "kernel.ll"))
		if out, err := peer.CombinedOutput(); err != nil {
			b.Fatalf("%v\n%s", err, out[max(len(out)-2000, 0):])
		}
		must(0, os.Rename(filepath.Join(dir, "reduced.ll"), result))(b)

		l, kept := loadLaunch(b, filepath.Dir(result)), 0
		for _, line := range tr.CauseLines {
			if hasLine(l, line) {
				kept++
			}
		}
		b.ReportMetric((peer.ProcessState.UserTime() + peer.ProcessState.SystemTime()).Seconds(), "cpu-s")
		b.ReportMetric(float64(len(must(os.ReadFile(filepath.Join(dir, "runs")))(b))), "runs")
		b.ReportMetric(float64(l.Module.InstrCount()), "after")
		b.ReportMetric(float64(kept), "cause-lines")
	}
}

// BenchmarkMillionThreads reduces a gather over 256 MiB in which one index is bad.
func BenchmarkMillionThreads(b *testing.B) {
	const threads, tableBytes = 1 << 20, 248 << 20
	table, index := make([]byte, tableBytes), make([]byte, 4*threads)
	for i := 0; i < tableBytes; i += 4 {
		binary.LittleEndian.PutUint32(table[i:], 0x3f800000|uint32(i)*2654435761>>9)
	}
	for i := range uint32(threads) {
		binary.LittleEndian.PutUint32(index[4*i:], i*2654435761%(tableBytes/4))
	}
	binary.LittleEndian.PutUint32(index[4*(threads-1000):], tableBytes/4)
	dir := writeCase(b, map[string]string{
		"kernel.ll": string(must(os.ReadFile(filepath.Join("..", "cmd", "gpu-reduce", "testdata", "gather", "kernel.ll")))(b)),
		"table.bin": string(table), "index.bin": string(index),
		"launch.json": fmt.Sprintf(`{"module": "kernel.ll", "grid": %d, "block": 256,
			"buffers": [{"name": "out", "size": %[2]d}, {"name": "index", "size": %[2]d, "file": "index.bin"}, {"name": "table", "size": %d, "file": "table.bin"}],
			"args": [{"buffer": "out"}, {"buffer": "table"}, {"buffer": "index"}]}`, threads/256, 4*threads, tableBytes),
	})
	benchmarkReduce(b, dir, reducer.KeepCause)
}

func BenchmarkOpenMPModule(b *testing.B) {
	module := linkRegions(b, "sm_90", "-O0")
	for _, function := range []string{"spmd", "generic"} {
		b.Run(function, func(b *testing.B) {
			benchmarkReduce(b, regionCase(b, module, function), reducer.KeepCause)
			b.ReportMetric(float64(strings.Count(module, "\n")), "lines")
		})
	}
}
