package ir_test

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

func promoted(t *testing.T, text string, keep func(*ir.Instr) bool) string {
	t.Helper()
	m, err := ir.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range m.Funcs {
		if len(f.Blocks) > 0 {
			ir.Promote(f, m.Layout(), keep)
		}
	}
	wantValid(t, m)
	return m.String()
}

func TestPromoteMakesOnlyThePhisThatAreUsed(t *testing.T) {
	got := promoted(t, `define float @f(i32 %n) {
entry:
  %i = alloca i32
  %limit = alloca i32
  %unread = alloca i32
  %copy = alloca i32
  store i32 %n, ptr %limit
  br label %loop
loop:
  %0 = load i32, ptr %unread
  store i32 %0, ptr %copy
  %1 = load i32, ptr %i
  %2 = add i32 %1, 1
  store i32 %2, ptr %i
  store i32 %2, ptr %unread
  %3 = load i32, ptr %limit
  %more = icmp ult i32 %2, %3
  br i1 %more, label %loop, label %done
done:
  %4 = load float, ptr %i
  ret float %4
}`, nil)
	wantEqual(t, strings.TrimSpace(got), `define float @f(i32 %n) {
entry:
  br label %loop

loop:
  %i = phi i32 [ 0, %entry ], [ %i.1, %loop ]
  %i.1 = add i32 %i, 1
  %more = icmp ult i32 %i.1, %n
  br i1 %more, label %loop, label %done

done:
  %0 = bitcast i32 %i.1 to float
  ret float %0
}`)
}

func TestPromoteLeavesWhatItCannotOrMayNot(t *testing.T) {
	for use, stays := range map[string]bool{
		"%v = load i64, ptr %slot": false,
		"%p = getelementptr i32, ptr %slot, i32 1\n store i32 1, ptr %p\n %v = load i32, ptr %slot": false,

		"%kept = load i64, ptr %slot":                                   true,
		"%v = load volatile i64, ptr %slot":                             true,
		"%v = load i128, ptr %slot":                                     true,
		"store ptr %slot, ptr %out":                                     true,
		"store i64 1, ptr %slot\n %v = load i32, ptr %slot":             true,
		"%p = getelementptr i8, ptr %slot, i32 %i\n store i8 1, ptr %p": true,
	} {
		text := "define void @f(ptr %out, i32 %i) {\n %slot = alloca i64\n " + use + "\n ret void\n}"
		got := promoted(t, text, func(in *ir.Instr) bool { return in.Name == "kept" })
		if strings.Contains(got, "alloca") != stays {
			t.Errorf("%s: the slot should stay: %v\n%s", use, stays, got)
		}
	}
}

// writeSlotFunction writes a function that mixes slots along random edges, loops
// with several entries among them, until its fuel has run out. A block uses the
// slots near its own place and jumps at most reach blocks, as compiled code does.
func writeSlotFunction(w *strings.Builder, r *rand.Rand, name string, slots, blocks, reach int) {
	fmt.Fprintf(w, "define i32 @%s() {\n  %%fuel = alloca i32\n  store i32 99, ptr %%fuel\n", name)
	for i := range slots {
		fmt.Fprintf(w, "  %%s%d = alloca i32\n  store i32 %d, ptr %%s%[1]d\n", i, r.Int32())
	}
	w.WriteString("  br label %b0\n")
	near := func(at, count int) int { return min(max(at+r.IntN(2*reach+1)-reach, 0), count-1) }
	for b := range blocks {
		slot := func() int { return near(b*slots/blocks, slots) }
		fmt.Fprintf(w, `b%[1]d:
  %%x%[1]d = load i32, ptr %%s%[2]d
  %%y%[1]d = load float, ptr %%s%[3]d
  store float %%y%[1]d, ptr %%s%[4]d
  %%z%[1]d = load i32, ptr %%s%[5]d
  %%m%[1]d = mul i32 %%x%[1]d, 1000003
  %%v%[1]d = add i32 %%m%[1]d, %%z%[1]d
  store i32 %%v%[1]d, ptr %%s%[6]d
  %%f%[1]d = load i32, ptr %%fuel
  %%g%[1]d = sub i32 %%f%[1]d, 1
  store i32 %%g%[1]d, ptr %%fuel
  switch i32 %%g%[1]d, label %%c%[1]d [ i32 0, label %%done ]
c%[1]d:
  %%t%[1]d = icmp slt i32 %%v%[1]d, 0
  br i1 %%t%[1]d, label %%b%[7]d, label %%b%[8]d
`, b, slot(), slot(), slot(), slot(), slot(), min(b+1, blocks-1), near(b, blocks))
	}
	w.WriteString("done:\n  %result = load i32, ptr %s0\n  ret i32 %result\n}\n")
}

func TestPromoteKeepsWhatRandomFunctionsCompute(t *testing.T) {
	const functions = 150
	r := rand.New(rand.NewPCG(1, 2))
	var text, calls strings.Builder
	for i := range functions {
		writeSlotFunction(&text, r, fmt.Sprint("f", i), 1+r.IntN(6), 1+r.IntN(12), 3)
		fmt.Fprintf(&calls, "  %%r%d = call i32 @f%[1]d()\n  call i32 (ptr, ...) @printf(ptr @format, i32 %%r%[1]d)\n", i)
	}
	fmt.Fprintf(&text, `@format = constant [4 x i8] c"%%d\0A\00"
declare i32 @printf(ptr, ...)
define i32 @main() {
%s  ret i32 0
}`, &calls)
	after := promoted(t, text.String(), nil)
	if strings.Contains(after, "alloca") {
		t.Error("a slot has stayed")
	}
	run := func(module string) string {
		cmd := exec.CommandContext(t.Context(), testenv.Tool(t, "lli-22"), "-O0")
		cmd.Stdin = strings.NewReader(module)
		out, err := cmd.CombinedOutput()
		if err != nil || strings.Count(string(out), "\n") != functions {
			t.Fatalf("lli: %v\n%s", err, out)
		}
		return string(out)
	}
	wantEqual(t, run(after), run(text.String()))
}

func BenchmarkPromote(b *testing.B) {
	for _, size := range []int{1000, 4000, 16000} {
		var text strings.Builder
		writeSlotFunction(&text, rand.New(rand.NewPCG(1, 2)), "f", size, size, 2)
		m, err := ir.Parse(text.String())
		if err != nil {
			b.Fatal(err)
		}
		b.Run(fmt.Sprint(size, " slots and blocks"), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				f := m.Clone().Func("f")
				b.StartTimer()
				ir.Promote(f, m.Layout(), nil)
			}
		})
	}
}
