package conformance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// Each body computes in %x the address of "out", which lies right behind "in".
// That overruns "in" if %x descends from it, and is a valid address otherwise.
func TestProvenanceSurvivesIntegerArithmetic(t *testing.T) {
	const prologue = `%a = ptrtoint ptr %in to i64
		%b = ptrtoint ptr %out to i64
		%zero = zext i32 %tid to i64
		%n = add i64 %zero, 64
		%no = trunc i32 %tid to i1
		`
	for _, c := range []struct {
		name, body string
		overruns   bool
	}{
		{"add", "%x = add i64 %a, %n", true},
		{"add to an offset", "%x = add i64 %n, %a", true},
		{"sub", "%x = sub i64 %a, -64", true},
		{"or", "%x = or i64 %a, 64", true},
		{"align", "%y = add i64 %a, 71; %x = and i64 %y, -16", true},
		{"select", "%p = getelementptr i8, ptr %in, i64 64; %y = ptrtoint ptr %p to i64; %x = select i1 %no, i64 %a, i64 %y", true},
		{"loop", `br label %loop; loop:; %y = phi i64 [%a, %entry], [%x, %loop]; %x = add i64 %y, 16
			%more = icmp ult i64 %x, %b; br i1 %more, label %loop, label %done; done:`, true},
		{"back inside", "%y = add i64 %b, 4096; %x = sub i64 %y, 4096", false},
		{"difference", "%d = sub i64 %b, %a; %x = add i64 %a, %d", false},
		{"scaled difference", "%d = sub i64 %b, %a; %e = ashr i64 %d, 2; %f = shl i64 %e, 2; %x = add i64 %f, %a", false},
		{"xor", "%d = xor i64 %a, %b; %x = xor i64 %a, %d", false},
		{"either pointer", "%x = select i1 %no, i64 %a, i64 %b", false},
		{"pointer or number", "%x = select i1 %no, i64 %a, i64 65600", false},
		{"low bits", "%y = and i64 %a, 15; %x = add i64 %y, 65600", false},
		{"narrowed", "%y = trunc i64 %a to i8; %z = zext i8 %y to i64; %x = add i64 %z, 65600", false},
		{"too long to follow", "%y0 = add i64 %a, 0; " + chain(600) + "%x = add i64 %y600, 64", false},
	} {
		for _, g := range gpus {
			t.Run(c.name+"/"+g.arch, func(t *testing.T) {
				body := prologue + strings.ReplaceAll(c.body, ";", "\n") + "\n%q = inttoptr i64 %x to ptr\nstore i32 1, ptr %q"
				in := launch.Buffer{Name: "in", Data: launch.Zeros(64), Address: 65536}
				out := launch.Buffer{Name: "out", Data: launch.Zeros(64), Address: 65600}
				l := newLaunch(t, parse(t, g.module("", body)), "k", 1, 1, in, out)
				if c.overruns {
					wantOverrun(t, l, "in", 64)
				} else if got := results[int32](t, l)[0]; got != 1 {
					t.Errorf("out[0] is %d", got)
				}
			})
		}
	}
}

// chain copies %y0 to %y1, and so on up to n.
func chain(n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "%%y%d = add i64 %%y%d, 0; ", i+1, i)
	}
	return text.String()
}

func TestProvenanceSurvivesAnOffsetIntoSharedMemory(t *testing.T) {
	for _, g := range gpus {
		m := parse(t, g.module("@tile = addrspace(3) global [4 x i32] undef\n@next = addrspace(3) global [64 x i32] undef", `
			store i32 0, ptr addrspace(3) @next
			%n = add i32 %tid, 64
			%x = add i32 ptrtoint (ptr addrspace(3) @tile to i32), %n
			%p = inttoptr i32 %x to ptr addrspace(3)
			store i32 1, ptr addrspace(3) %p`))
		wantOverrun(t, newLaunch(t, m, "k", 1, 1, 0, 0), "tile", 64)
	}
}

func wantOverrun(t *testing.T, l *launch.Launch, object string, offset int64) {
	t.Helper()
	if f := run(t, l).Failure(); f == nil || f.Kind != failure.OutOfBounds || f.ObjectName != object || f.Offset != offset {
		t.Errorf("got %+v, want an overrun of %s at %d", f, object, offset)
	}
}
