package reducer_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/reducer"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases/caseio"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
)

// detours each make %TO of the pointer %FROM by way of integers. PTR is its type, and INT is as wide.
var detours = []string{
	`%TO = getelementptr i8, PTR %FROM, i64 0`,
	`%TO.i = ptrtoint PTR %FROM to INT
	%TO = inttoptr INT %TO.i to PTR`,
	`%TO.i = ptrtoint PTR %FROM to INT
	%TO.x = xor INT %TO.i, 85
	%TO.y = xor INT %TO.x, 85
	%TO = inttoptr INT %TO.y to PTR`,
	`%TO.i = ptrtoint PTR %FROM to i64
	%TO.low = trunc i64 %TO.i to i32
	%TO.shifted = lshr i64 %TO.i, 32
	%TO.high = trunc i64 %TO.shifted to i32
	%TO.l = zext i32 %TO.low to i64
	%TO.h = zext i32 %TO.high to i64
	%TO.up = shl i64 %TO.h, 32
	%TO.whole = or i64 %TO.up, %TO.l
	%TO = inttoptr i64 %TO.whole to PTR`,
	`%TO.slot = alloca INT
	%TO.i = ptrtoint PTR %FROM to INT
	store volatile INT %TO.i, ptr %TO.slot
	%TO.back = load volatile INT, ptr %TO.slot
	%TO = inttoptr INT %TO.back to PTR`,
}

// detouredKernel divides in[t] by 7, and stores what its neighbour has got at out[t+shift].
func detouredKernel(random *rand.Rand, shift int) string {
	detour := func(from, to, pointer, integer string) string {
		return strings.NewReplacer("FROM", from, "TO", to, "PTR", pointer, "INT", integer).Replace(detours[random.IntN(len(detours))])
	}
	return fmt.Sprintf(`target triple = "nvptx64-nvidia-cuda"
	@tile = internal addrspace(3) global [4 x i64] undef
	define ptx_kernel void @k(ptr %%in, ptr %%out) {
	%%t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
	%%mine = getelementptr i64, ptr %%in, i32 %%t
	%s
	%%x = load i64, ptr %%source
	%%q = sdiv i64 %%x, 7
	%%cell = getelementptr i64, ptr addrspace(3) @tile, i32 %%t
	%s
	store i64 %%q, ptr addrspace(3) %%put
	call void @llvm.nvvm.barrier0()
	%%n = xor i32 %%t, 1
	%%beside = getelementptr i64, ptr addrspace(3) @tile, i32 %%n
	%%y = load i64, ptr addrspace(3) %%beside
	%%at = add i32 %%t, %d
	%%place = getelementptr i64, ptr %%out, i32 %%at
	%s
	store i64 %%y, ptr %%target
	ret void
	}
	declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
	declare void @llvm.nvvm.barrier0()`,
		detour("mine", "source", "ptr", "i64"), detour("cell", "put", "ptr addrspace(3)", "i32"), shift, detour("place", "target", "ptr", "i64"))
}

// The kernels have no number of more than a few digits, and an address has fourteen.
var longNumber = regexp.MustCompile(`i64 -?\d{10,}|, -?\d{10,}`)

func TestResultsHoldNoAddressOfTheEmulator(t *testing.T) {
	const manifest = `{"module": "kernel.ll", "grid": 1, "block": 4, "args": [{"buffer": "in"}, {"buffer": "out"}], "buffers": [
		{"name": "in", "size": 32, "patches": [{"offset": %d, "bytes": "9cffffffffffffff"}]}, {"name": "out", "size": 32%s}]}`
	for _, kind := range []struct {
		name, command, expect string
		shift                 int
		keep                  reducer.Keep
	}{
		{name: "miscompile", command: "sed s/sdiv/udiv/ kernel.ll"},
		{name: "lost barrier", command: "sed /call.void.@llvm.nvvm.barrier0/d kernel.ll"},
		{name: "overrun", shift: 1},
		{name: "site of an overrun", shift: 1, keep: reducer.KeepSite},
		{name: "wrong result", expect: `, "expect": {"patches": []}`},
		{name: "site of a wrong result", expect: `, "expect": {"patches": []}`, keep: reducer.KeepSite},
	} {
		for seed := range uint64(12) {
			t.Run(fmt.Sprint(kind.name, " ", seed), func(t *testing.T) {
				t.Parallel()
				random := rand.New(rand.NewPCG(seed, 19))
				files := map[string]string{"kernel.ll": detouredKernel(random, kind.shift), "launch.json": fmt.Sprintf(manifest, 8*random.IntN(4), kind.expect)}
				if kind.command != "" {
					files["command"] = kind.command
				}
				r, out := reduceTo(t, writeCase(t, files), reducer.Options{Keep: kind.keep, Jobs: 1})
				mayKeepAll := kind.expect != "" && kind.keep != reducer.KeepSite // every step may be the cause of a wrong result
				if r.After.Threads > 2 || r.After.Instructions >= r.Before.Instructions && !mayKeepAll {
					t.Errorf("it ends with %+v of %+v", r.After, r.Before)
				}
				wantFreeOfAddresses(t, random, r, out)
			})
		}
	}
}

func wantFreeOfAddresses(t *testing.T, random *rand.Rand, r *reducer.Report, dir string) {
	t.Helper()
	c := must(caseio.Load(t.Context(), dir))(t)
	l := c.Launch
	if text := l.Module.String(); longNumber.MatchString(text) {
		t.Errorf("an address is in\n%s", text)
	}
	usual := must(emulator.Run(t.Context(), l, emulator.Options{}))(t)
	moved := must(emulator.Run(t.Context(), l, emulator.Options{Moved: true}))(t) // shared memory and the stack too
	if len(usual.Failures) != len(moved.Failures) {
		t.Errorf("moved, it has %d failures and not %d:\n%s", len(moved.Failures), len(usual.Failures), l.Module)
	}
	for i, b := range l.Buffers {
		if c.Command != nil && usual.Contents(failure.Object{Storage: failure.Buffer, Symbol: b.Name}).Mask() != nil {
			t.Errorf("%s gets unwritten bytes from\n%s", b.Name, l.Module)
		}
		l.Buffers[i].Address = 0x7f00_0000_0000 + uint64(i)<<36 + random.Uint64N(1<<24)<<8
	}
	elsewhere := filepath.Join(t.TempDir(), "moved")
	must(0, caseio.Write(elsewhere, c, nil))(t)
	again := reducer.Replay(t.Context(), load(t, elsewhere), reducer.Options{}).Report
	if f := again.Failure; f == nil || f.Signature != r.Failure.Signature || f.Buffer != r.Failure.Buffer {
		t.Errorf("with its buffers moved, %s became %s\n%s", r.Failure.Signature, again.JSON(), l.Module)
	}
}

// The command makes a load read the wrong cell. Without the store to the right one, that would still differ.
func TestReducedMiscompileReadsNothingUnwritten(t *testing.T) {
	for _, use := range []string{"xor i64 %y, 1", "or i64 %y, 72340172838076673"} {
		_, out := reduceTo(t, writeCase(t, map[string]string{
			"kernel.ll": `target triple = "nvptx64-nvidia-cuda"
				@right = internal addrspace(3) global i64 undef
				@wrong = internal addrspace(3) global i64 undef
				define ptx_kernel void @k(ptr %out) {
				  store i64 6, ptr addrspace(3) @right
				  store i64 8, ptr addrspace(3) @wrong
				  %y = load i64, ptr addrspace(3) @right
				  %z = ` + use + `
				  store i64 %z, ptr %out
				  ret void
				}`,
			"launch.json": `{"module": "kernel.ll", "grid": 1, "block": 1, "buffers": [{"name": "out", "size": 8}], "args": [{"buffer": "out"}]}`,
			"command":     "sed /load/s/@right/@wrong/ kernel.ll",
		}), reducer.Options{})
		if text := loadLaunch(t, out).Module.String(); !regexp.MustCompile(`store i64 \d+, ptr addrspace.3. @right`).MatchString(text) {
			t.Errorf("nothing writes what is read:\n%s", text)
		}
	}
}
