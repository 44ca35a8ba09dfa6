package judge_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/candidate"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/judge"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch/launchtest"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/search"
)

// In lookup, thread 1 reads in[2*in[1]], which is in[4], one past the end.
const lookup = `
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %mine = getelementptr i32, ptr %out, i32 %tid
  %slot = getelementptr i32, ptr %in, i32 %tid
  %k = load i32, ptr %slot
  %tripled = mul i32 %k, 3
  store i32 %tripled, ptr %mine
  %twice = add i32 %k, %k
  %entry = getelementptr i32, ptr %in, i32 %twice
  %first = load volatile i32, ptr %entry
  %second = load volatile i32, ptr %entry
  %spare = sdiv i32 7, 1
  ret void`

// In refill, the write of the second turn races with the read of the first.
const refill = `
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %mine = getelementptr i32, ptr %out, i32 %tid
  %other = xor i32 %tid, 1
  %theirs = getelementptr i32, ptr %out, i32 %other
  br label %loop
loop:
  %turn = phi i32 [ 0, %0 ], [ %next, %loop ]
  %next = add i32 %turn, 1
  store i32 %next, ptr %mine
  call void @llvm.nvvm.barrier0()
  %seen = load volatile i32, ptr %theirs
  %more = icmp ult i32 %next, 2
  br i1 %more, label %loop, label %done
done:
  ret void`

func start(t *testing.T, body string, keepCause bool) (*candidate.Candidate, *judge.Judge) {
	t.Helper()
	l := launchtest.TwoThreads(t, body)
	run, err := emulator.Run(t.Context(), l, emulator.Options{})
	if err != nil || run.Failure() == nil {
		t.Fatalf("the original does not fail: %v", err)
	}
	c := candidate.New(l)
	j, err := judge.New(t.Context(), c, run.Failure())
	if err != nil {
		t.Fatal(err)
	}
	return c, j.From(t.Context(), c, keepCause)
}

type instrs map[string]*ir.Instr

func i32(n uint64) ir.Value { return ir.Number(ir.Int(32), n) }

func TestRules(t *testing.T) {
	const same = 0
	for _, test := range []struct {
		name, body      string
		edit            func(*candidate.Candidate, instrs)
		ofCause, ofSite int // the rule that refuses the edit
	}{
		{"an unrelated store goes", lookup, func(_ *candidate.Candidate, in instrs) { ir.Erase(in["store"]) }, same, same},
		{"the failure goes", lookup, func(_ *candidate.Candidate, in instrs) { ir.Erase(in["first"], in["second"], in["spare"]) }, 1, 1},
		{"another load fails at the same address", lookup, func(_ *candidate.Candidate, in instrs) { ir.Erase(in["first"]) }, 2, 2},
		{"the buffer shrinks", lookup, func(c *candidate.Candidate, _ instrs) {
			c.Launch.Buffer("in").Data = launch.BytesOf(c.Launch.Buffer("in").Data.Read(0, 12))
		}, 1, 1},
		{"a second fault appears", lookup, func(_ *candidate.Candidate, in instrs) { in["spare"].SetOperand(1, i32(0)) }, 2, 2},
		{"a surviving value changes", lookup, func(_ *candidate.Candidate, in instrs) { in["tripled"].SetOperand(1, i32(4)) }, 3, 3},
		{"a constant stands in for input", lookup, func(c *candidate.Candidate, in instrs) {
			c.Launch.Block[0], c.Threads[0].Base = 1, 1
			ir.ReplaceUses(in["tid"], i32(1))
			ir.ReplaceUses(in["k"], i32(2))
			ir.Erase(in["tid"])
		}, 4, same},
		{"a race is made by deleting a barrier", refill, func(_ *candidate.Candidate, in instrs) { ir.Erase(in["barrier"]) }, 1, 1},
		{"a race loses its data", refill, func(_ *candidate.Candidate, in instrs) { in["store"].SetOperand(0, in["turn"]) }, same, same},
	} {
		for keepCause, want := range map[bool]int{true: test.ofCause, false: test.ofSite} {
			original, j := start(t, test.body, keepCause)
			c, named := original.Clone(), instrs{}
			for in := range c.Launch.Module.Instrs() {
				named[in.Name], named[in.Mnemonic()] = in, in
				if gpu.EffectsOf(in).Barrier {
					named["barrier"] = in
				}
			}
			test.edit(c, named)
			err := j.Compare(t.Context(), c)
			difference, _ := errors.AsType[*judge.Difference](err)
			switch {
			case want == same && err == nil && c.Evidence != nil:
			case want != same && difference != nil && difference.Rule == want && c.Evidence == nil:
			default:
				t.Errorf("%s, keeping the cause %v: got %v, want rule %d", test.name, keepCause, err, want)
			}
		}
	}
}

func TestWhatCannotBeRunIsUnknown(t *testing.T) {
	original, j := start(t, lookup, true)
	c := original.Clone()
	c.Launch.Module.Triple = "spirv64"
	if verdict := j.Verdict(t.Context(), c); verdict != search.Unknown {
		t.Errorf("the verdict is %v", verdict)
	}
}

func TestCauseIsTheSliceOfTheAddress(t *testing.T) {
	original, _ := start(t, lookup, true)
	var names []string
	for in := range original.Cause.Instrs() {
		names = append(names, in.Name)
	}
	slices.Sort(names)
	if got, want := strings.Join(names, " "), "entry first k slot tid twice"; got != want {
		t.Errorf("the cause is %s, want %s", got, want)
	}
}
