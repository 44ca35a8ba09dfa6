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
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/simd"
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
			out, portable := failure.Object{Storage: failure.Buffer, Symbol: "out"}, runWith(t, l, simd.None)
			for set := simd.AVX2; set <= simd.Widest; set++ {
				vectorised := runWith(t, l, set)
				if at, differ := vectorised.Contents(out).FirstDifference(portable.Contents(out)); differ || vectorised.Steps != portable.Steps {
					t.Fatalf("set %d: %d steps against %d; the results of this differ: %s", set, vectorised.Steps, portable.Steps, p.slots[int(at)%p.stride/slotBytes])
				}
			}
		}
	})
}

func runWith(t *testing.T, l *launch.Launch, set simd.Set) *emulator.Result {
	t.Helper()
	r, err := emulator.Run(t.Context(), l, emulator.Options{Vectors: set})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// Each thread loads and stores at an offset from a table, so that runs, repeats, gaps and faults all occur.
func TestVectorInstructionsChangeNoAccess(t *testing.T) {
	const threads, blocks, words = 96, 12, 20_000 // which is more than a page
	for seed := range uint64(120) {
		random, word := rand.New(rand.NewPCG(seed, 0)), []string{"i32", "i64"}[seed/2%2]
		size := uint32(4 << (seed / 2 % 2))
		offsets, data := make([]uint32, threads*blocks), make([]uint32, words)
		for i := range data {
			data[i] = random.Uint32()
		}
		at, step := uint32(0), size
		for i := range offsets {
			if random.IntN(20) == 0 {
				at, step = []uint32{launch.PageSize - 5*size, size * random.Uint32N(words/4)}[random.IntN(2)], size*random.Uint32N(3)
			}
			offsets[i], at = at, at+step
			if random.IntN(int(2+seed%40)) == 0 {
				offsets[i] = 1 << 31 // which masks the thread off
			}
		}
		if bad := []uint32{0, 0, 2, 4 * words, 4*words - 4}[seed%5]; bad != 0 {
			offsets[threads+random.IntN(threads)] = bad
		}
		g := gpus[seed%2]
		blockID := strings.NewReplacer("tid", "ctaid", "workitem", "workgroup").Replace(g.threadID)
		body := strings.NewReplacer("BLOCK", blockID, "WORD", word, "ALIGN", fmt.Sprint(size<<(seed%7/6))).Replace(`
			%block = call i32 @BLOCK()
			%first = mul i32 %block, 96
			%i = add i32 %first, %tid
			%mine = getelementptr i32, ptr %in, i32 %i
			%offset = load i32, ptr %mine
			%masked = icmp slt i32 %offset, 0
			br i1 %masked, label %end, label %copy
		copy:
			%from = getelementptr i8, ptr %data, i32 %offset
			%value = load WORD, ptr %from, align ALIGN
			%to = getelementptr WORD, ptr %out, i32 %i
			store WORD %value, ptr %to
			br label %end
		end:`)
		l := newLaunch(t, parse(t, strings.Replace(g.module("declare i32 @"+blockID+"()", body), "ptr %out)", "ptr %out, ptr %data)", 1)), "k", blocks, threads,
			input(t, offsets), output(8*threads*blocks), launch.Buffer{Name: "data", Data: input(t, data).Data})
		out, want := failure.Object{Storage: failure.Buffer, Symbol: "out"}, runWith(t, l, simd.None)
		for set := simd.AVX2; set <= simd.Widest; set++ {
			got := runWith(t, l, set)
			isSame := func(a, b *failure.Failure) bool { return a.Signature() == b.Signature() && a.Thread == b.Thread }
			if _, differ := got.Contents(out).FirstDifference(want.Contents(out)); differ || !slices.EqualFunc(got.Failures, want.Failures, isSame) {
				t.Fatalf("seed %d, set %d: got %v, want %v", seed, set, got.Failures, want.Failures)
			}
		}
	}
}
