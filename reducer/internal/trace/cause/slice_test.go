package cause_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch/launchtest"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace/cause"
)

func sliceOf(t *testing.T, l *launch.Launch) *cause.Slice {
	t.Helper()
	tr, run, err := trace.Record(t.Context(), l, trace.Options{})
	if err != nil || run.Failure() == nil {
		t.Fatalf("nothing fails: %v", err)
	}
	roots, found := cause.Locate(tr, run.Failure())
	if !found {
		t.Fatal("the failure is not in the trace")
	}
	return cause.Of(tr, roots, nil)
}

// members lists a slice in the kernel's order, by name or else by opcode.
func members(s *cause.Slice) string {
	var names []string
	inSlice := s.Instrs()
	for in := range s.Trace.Launch.Func().Instrs() {
		if inSlice[in] && in.Name != "" {
			names = append(names, in.Name)
		} else if inSlice[in] {
			names = append(names, in.Mnemonic())
		}
	}
	return strings.Join(names, " ")
}

const loadKey = `
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %slot = getelementptr i32, ptr %in, i32 %tid
  %key = load i32, ptr %slot`

func TestSliceHoldsWhatLedToTheFailure(t *testing.T) {
	for name, test := range map[string]struct {
		body, want string
		threads    int
	}{
		"an address, but not the data that is stored": {loadKey + `
  %data = mul i32 %tid, 7
  %at = getelementptr i32, ptr %out, i32 %key
  store i32 %data, ptr %at`, "tid slot key at store", 1},
		"no constant": {loadKey + `
  %one = sub i32 3, 2
  %index = mul i32 %key, %one
  %at = getelementptr i32, ptr %out, i32 %index
  store i32 0, ptr %at`, "tid slot key index at store", 1},
		"the guard": {loadKey + `
  %large = icmp ugt i32 %key, 1
  br i1 %large, label %then, label %end
then:
  store i32 0, ptr null
  br label %end
end:`, "tid slot key large br store", 1},
		"the writer in another thread, and the barrier between": {loadKey + `
  %mine = getelementptr i32, ptr %out, i32 %tid
  store i32 %key, ptr %mine
  call void @llvm.nvvm.barrier0()
  %other = xor i32 %tid, 1
  %theirs = getelementptr i32, ptr %out, i32 %other
  %index = load i32, ptr %theirs
  %at = getelementptr i32, ptr %out, i32 %index
  %bad = load volatile i32, ptr %at`, "tid slot key mine store call other theirs index at bad", 2},
	} {
		t.Run(name, func(t *testing.T) {
			s := sliceOf(t, launchtest.TwoThreads(t, test.body+"\n  ret void"))
			if got := members(s); got != test.want || len(s.Threads()) != test.threads {
				t.Errorf("got %q in %d threads, want %q in %d", got, len(s.Threads()), test.want, test.threads)
			}
		})
	}
}

func TestFactsSeeThroughAStackSlot(t *testing.T) {
	l := launchtest.TwoThreads(t, `
  %local = alloca i32`+loadKey+`
  store i32 %key, ptr %local
  %again = load i32, ptr %local
  %at = getelementptr i32, ptr %out, i32 %again
  store i32 0, ptr %at
  ret void`)
	before := sliceOf(t, l).Facts()
	named := func(name string) *ir.Instr {
		instrs := slices.Collect(l.Func().Instrs())
		return instrs[slices.IndexFunc(instrs, func(in *ir.Instr) bool { return in.Name == name })]
	}
	link := cause.Fact{User: named("at").Origin, Source: named("key").Origin}

	named("at").SetOperand(1, named("key"))
	if direct := sliceOf(t, l).Facts(); !before[link] || !maps.Equal(before, direct) {
		t.Errorf("with the slot %v, and without %v", before, direct)
	}
	named("at").SetOperand(1, ir.Number(ir.Int(32), 2))
	if sliceOf(t, l).Facts()[link] {
		t.Error("a constant index still has its source")
	}
}
