package conformance

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first of the random programs")
	programs  = flag.Uint64("programs", 40, "how many random programs to run")
)

const differentialThreads = 40 // more than one warp of 32

// edgyBytes returns random bytes among which the extremes of every type are common.
func edgyBytes(seed uint64, n int) []byte {
	r := rand.New(rand.NewPCG(seed, 1))
	edges := []uint64{0, 0, 1, 1<<64 - 1, 1<<64 - 1, 1 << 63, 1<<63 - 1, 0x8000_0000_7fff_ffff, 0x7ff0 << 48, 0x7f80_0000_ff80_0000, 0x7c00_8000_3c00_0001}
	var data []byte
	for len(data) < n {
		word := r.Uint64()
		if r.IntN(3) == 0 {
			word = edges[r.IntN(len(edges))]
		}
		data = binary.LittleEndian.AppendUint64(data, word)
	}
	return data
}

// hostDriver calls @program for each thread and prints the output. It also has
// the one conversion that the host's libgcc may lack.
const hostDriver = `
@in = constant [%[1]d x i8] c"%[2]s", align 16
@out = global [%[3]d x i8] zeroinitializer, align 16
declare i64 @write(i32, ptr, i64)
define i32 @main() {
entry:
  br label %%next
next:
  %%tid = phi i32 [0, %%entry], [%%after, %%next]
  %%in = getelementptr [%[4]d x i8], ptr @in, i32 %%tid
  %%out = getelementptr [%[5]d x i8], ptr @out, i32 %%tid
  call void @program(ptr %%in, ptr %%out)
  %%after = add i32 %%tid, 1
  %%done = icmp eq i32 %%after, %[6]d
  br i1 %%done, label %%end, label %%next
end:
  call i64 @write(i32 1, ptr @out, i64 %[3]d)
  ret i32 0
}
define half @__truncsfbf2(float %%x) {
  %%bits = bitcast float %%x to i32
  %%upper = lshr i32 %%bits, 16
  %%odd = and i32 %%upper, 1
  %%bias = add i32 %%odd, 32767
  %%sum = add i32 %%bits, %%bias
  %%rounded = lshr i32 %%sum, 16
  %%isNaN = fcmp uno float %%x, %%x
  %%wide = select i1 %%isNaN, i32 32704, i32 %%rounded
  %%narrow = trunc i32 %%wide to i16
  %%result = bitcast i16 %%narrow to half
  ret half %%result
}`

// baselineCPU keeps lli from newer instructions, some of which flush bfloat's subnormals.
var baselineCPU = "-mcpu=" + cmp.Or(map[string]string{"amd64": "x86-64-v2"}[runtime.GOARCH], "generic")

// A randomProgram is @program with its input.
type randomProgram struct {
	text   string
	slots  []string // the statement whose result each has
	in     []byte
	stride int // of a thread's output
}

func eachRandomProgram(t *testing.T, noLibrary bool, test func(*testing.T, uint64, randomProgram)) {
	for seed := *firstSeed; seed < *firstSeed+*programs; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			declarations := map[string]bool{}
			text, slots := generate(seed, "program", declarations, noLibrary)
			text += strings.Join(slices.Sorted(maps.Keys(declarations)), "\n")
			test(t, seed, randomProgram{text, slots, edgyBytes(seed, differentialThreads*inputBytes), len(slots) * slotBytes})
		})
	}
}

func (p randomProgram) kernelFor(g gpu) string {
	return g.module(p.text, fmt.Sprintf(`
		%%mine = getelementptr [%d x i8], ptr %%in, i32 %%tid
		%%results = getelementptr [%d x i8], ptr %%out, i32 %%tid
		call void @program(ptr %%mine, ptr %%results)`, inputBytes, p.stride))
}

func (p randomProgram) emulate(t *testing.T, m *ir.Module) []byte {
	t.Helper()
	return results[byte](t, newLaunch(t, m, "k", 1, differentialThreads, input(t, p.in), output(differentialThreads*p.stride)))
}

func (p randomProgram) compare(t *testing.T, got, want []byte) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got %d bytes, want %d", len(got), len(want))
	}
	for slot, statement := range p.slots {
		for thread := range differentialThreads {
			at := thread*p.stride + slot*slotBytes
			if ours, theirs := got[at:][:slotBytes], want[at:][:slotBytes]; !bytes.Equal(ours, theirs) {
				t.Fatalf("thread %d has %x, want %x, after\n%s", thread, bytes.TrimRight(ours, "\x00"), bytes.TrimRight(theirs, "\x00"), statement)
			}
		}
	}
}

func TestRandomProgramsAgreeWithLLI(t *testing.T) {
	eachRandomProgram(t, false, func(t *testing.T, seed uint64, p randomProgram) {
		var escaped strings.Builder
		for _, b := range p.in {
			fmt.Fprintf(&escaped, `\%02X`, b)
		}
		driver := fmt.Sprintf(hostDriver, len(p.in), &escaped, differentialThreads*p.stride, inputBytes, p.stride, differentialThreads)
		want := tool(t, p.text+driver, "lli-22", "-O0", "-jit-kind=mcjit", baselineCPU)
		p.compare(t, p.emulate(t, parse(t, p.kernelFor(gpus[seed%2]))), []byte(want))
	})
}

func TestRandomProgramsSurviveLLCAndTheLifter(t *testing.T) {
	eachRandomProgram(t, true, func(t *testing.T, seed uint64, p randomProgram) {
		text := p.kernelFor(nvptx)
		p.compare(t, p.emulate(t, throughPTX(t, text, fmt.Sprint("-O", seed%3))), p.emulate(t, parse(t, text)))
	})
}

// Edgy inputs make package simd stop at most ops, so this also has small whole numbers and modest floats.
func TestVectorInstructionsChangeNoByte(t *testing.T) {
	const threads = 64 + 21
	eachRandomProgram(t, false, func(t *testing.T, seed uint64, p randomProgram) {
		random := rand.New(rand.NewPCG(seed, 0))
		integers, floats := make([]uint64, threads*inputBytes/8), make([]float32, threads*inputBytes/4)
		for i := range floats {
			integers[i/2], floats[i] = random.Uint64N(30), float32(random.NormFloat64())
		}
		m := parse(t, p.kernelFor(gpus[seed%2]))
		for _, in := range []launch.Buffer{input(t, edgyBytes(seed, threads*inputBytes)), input(t, integers), input(t, floats)} {
			l := newLaunch(t, m, "k", 1, threads, in, output(threads*p.stride))
			portable, err := emulator.Run(t.Context(), l, emulator.Options{Portable: true})
			if err != nil {
				t.Fatal(err)
			}
			out, vectorised := failure.Object{Storage: failure.Buffer, Symbol: "out"}, run(t, l)
			if at, differ := vectorised.Contents(out).FirstDifference(portable.Contents(out)); differ || vectorised.Steps != portable.Steps {
				t.Fatalf("%d steps against %d; the results of this differ: %s", vectorised.Steps, portable.Steps, p.slots[int(at)%p.stride/slotBytes])
			}
		}
	})
}
