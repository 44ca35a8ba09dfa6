package conformance

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// callLaunch runs one call that returns an i32 in a whole warp. Its arguments
// may use %tid, %x, which is 100 more, and %third, which is a third of it.
func (g gpu) callLaunch(t *testing.T, call string) *launch.Launch {
	name, args, _ := strings.Cut(call, "(")
	declaration := "declare i32 @" + name + "(" + regexp.MustCompile(` [^ ,)]+([,)])`).ReplaceAllString(args, "$1")
	return newLaunch(t, parse(t, g.module(declaration, fmt.Sprintf(`
		%%x = add i32 %%tid, 100
		%%third = udiv i32 %%tid, 3
		%%r = call i32 @%s
		%%mine = getelementptr i32, ptr %%out, i32 %%tid
		store i32 %%r, ptr %%mine`, call))), "k", 1, g.lanes, 0, output(4*int(g.lanes)))
}

func when(condition bool, then, otherwise int) int {
	if condition {
		return then
	}
	return otherwise
}

func TestOperationsAcrossLanes(t *testing.T) {
	const dpp = "llvm.amdgcn.update.dpp.i32(i32 7, i32 %x, "
	for call, want := range map[string]func(lane int) int{
		"llvm.nvvm.shfl.sync.idx.i32(i32 -1, i32 %x, i32 2, i32 6175)":  func(i int) int { return 100 + i&^7 + 2 },
		"llvm.nvvm.shfl.sync.up.i32(i32 -1, i32 %x, i32 3, i32 0)":      func(i int) int { return 100 + when(i < 3, i, i-3) },
		"llvm.nvvm.shfl.sync.down.i32(i32 -1, i32 %x, i32 3, i32 4127)": func(i int) int { return 100 + when(i%16 > 12, i, i+3) },
		"llvm.nvvm.shfl.bfly.i32(i32 %x, i32 5, i32 31)":                func(i int) int { return 100 + (i ^ 5) },
		"llvm.nvvm.match.any.sync.i32(i32 -1, i32 %third)":              func(i int) int { return 7 << (i / 3 * 3) },
		"llvm.nvvm.redux.sync.add(i32 %tid, i32 -1)":                    func(int) int { return 31 * 16 },
		"llvm.nvvm.redux.sync.umax(i32 %x, i32 -1)":                     func(int) int { return 131 },

		"llvm.amdgcn.sdot4(i32 %tid, i32 255, i32 -2147483640, i1 true)":               func(i int) int { return max(8-i, 0) - 1<<31 },
		"__ockl_wgred_or_i32(i32 1)":                                                   func(int) int { return 1 },
		"__ockl_wgred_add_i32(i32 1)":                                                  func(int) int { return 64 },
		"llvm.amdgcn.readlane.i32(i32 %x, i32 40)":                                     func(int) int { return 140 },
		"llvm.amdgcn.writelane.i32(i32 5, i32 40, i32 %x)":                             func(i int) int { return when(i == 40, 5, 100+i) },
		"llvm.amdgcn.ds.permute(i32 %tid, i32 %x)":                                     func(i int) int { return when(i < 16, 100+4*i+3, 0) },
		"llvm.amdgcn.ds.swizzle(i32 %x, i32 16415)":                                    func(i int) int { return 100 + (i ^ 16) },
		"llvm.amdgcn.ds.swizzle(i32 %x, i32 32795)":                                    func(i int) int { return 100 + (i ^ 3) },
		"llvm.amdgcn.wave.reduce.umin.i32(i32 %x, i32 0)":                              func(int) int { return 100 },
		"llvm.amdgcn.icmp.i32.i32(i32 %tid, i32 5, i32 36)":                            func(int) int { return 31 },
		"llvm.amdgcn.mov.dpp8.i32(i32 %x, i32 7190235)":                                func(i int) int { return 100 + i&^7 + 3 },
		dpp + "i32 258, i32 15, i32 15, i1 false)":                                     func(i int) int { return when(i%16 < 14, 102+i, 7) },
		dpp + "i32 273, i32 15, i32 15, i1 true)":                                      func(i int) int { return when(i%16 > 0, 99+i, 0) },
		dpp + "i32 322, i32 10, i32 14, i1 false)":                                     func(i int) int { return when(i/16%2 == 1 && i%16 >= 4, 99+i&^15, 7) },
		"llvm.amdgcn.permlanex16.i32(i32 0, i32 %x, i32 1, i32 0, i1 false, i1 false)": func(i int) int { return 100 + (i&^15 ^ 16) + when(i%16 == 0, 1, 0) },
	} {
		t.Run(call, func(t *testing.T) {
			g := gpus[when(strings.Contains(call, "nvvm"), 0, 1)]
			wantEach(t, results[uint32](t, g.callLaunch(t, call)), func(i int) uint32 { return uint32(want(i)) })
		})
	}
}

// A stepLog keeps the calls of thread 1.
type stepLog struct{ calls []emulator.Step }

func (*stepLog) Follows(_, thread launch.Dim) bool { return thread[0] == 1 }

func (l *stepLog) Step(s *emulator.Step) error {
	if s.Instr.Op == ir.Call {
		kept := *s
		kept.Reads, kept.Writes = slices.Clone(s.Reads), slices.Clone(s.Writes)
		l.calls = append(l.calls, kept)
	}
	return nil
}

// lastCall returns the step of a kernel's second call, the first being for the thread's id.
func lastCall(t *testing.T, l *launch.Launch) emulator.Step {
	t.Helper()
	log := &stepLog{}
	if _, err := emulator.Run(t.Context(), l, emulator.Options{Observer: log}); err != nil || len(log.calls) != 2 {
		t.Fatalf("saw %d calls: %v", len(log.calls), err)
	}
	return log.calls[1]
}

func TestABuiltinIsOneStepWithAllThatItTouched(t *testing.T) {
	if peers := lastCall(t, nvptx.callLaunch(t, "llvm.nvvm.redux.sync.add(i32 %x, i32 -1)")).Peers; len(peers) != 31 {
		t.Errorf("a reduction drew on %v", peers)
	}
	if peers := lastCall(t, amdgpu.callLaunch(t, "llvm.amdgcn.mov.dpp.i32(i32 %x, i32 258, i32 15, i32 15, i1 true)")).Peers; !slices.Equal(peers, []int{3}) {
		t.Errorf("a DPP move drew on %v", peers)
	}
	step := lastCall(t, ptxLaunch(t, 2, "{.reg .b32 a; ld.u32 a, [$1+8]; ld.u32 a, [$1+12]; ld.u32 $0, [$1+20]; ld.u32 a, [$2]; st.u32 [$2], a;}"))
	describe := func(spans []emulator.Span) (text string) {
		for _, s := range spans {
			text += fmt.Sprintf("%s[%d:%d] ", s.Object.Symbol, s.Offset, s.Offset+s.Size)
		}
		return text
	}
	if reads, writes := describe(step.Reads), describe(step.Writes); reads != "in[8:16] in[20:24] out[4:8] " || writes != "out[4:8] " {
		t.Errorf("inline PTX read %sand wrote %s", reads, writes)
	}
}
