package caseio

import (
	"encoding/binary"
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// extents lists buffers as name@offset+size.
func extents(l *launch.Launch, base uint64) string {
	var all []string
	for _, b := range l.Buffers {
		all = append(all, fmt.Sprintf("%s@%d+%d", b.Name, b.Address-base, b.Data.Size()))
	}
	return strings.Join(all, " ")
}

func TestRealRecordings(t *testing.T) {
	const base = 0x7e0000000000
	testenv.Tool(t, "llvm-dis-19")
	implicit := launch.Arg{Kind: launch.PointerArg, Bits: 1<<64 - 1}
	buffer := func(name string) launch.Arg { return launch.Arg{Kind: launch.BufferArg, Buffer: name} }
	integer := func(bits uint64) launch.Arg { return launch.Arg{Kind: launch.I64Arg, Bits: bits} }
	for name, want := range map[string]struct {
		source, buffers, globals string
		args                     []launch.Arg
		output                   bool
	}{
		"saxpy":       {"saxpy.c", "arg2@0+1024 arg4@1024+1024", "", []launch.Arg{implicit, integer(256), buffer("arg2"), integer(0x40000000), buffer("arg4")}, true},
		"oob":         {"oob.c", "arg1@0+256 arg2@256+512", "", []launch.Arg{implicit, buffer("arg1"), buffer("arg2")}, false},
		"ptrstruct":   {"ptrstruct.c", "memory@0+448", "", []launch.Arg{implicit, buffer("memory")}, true},
		"globals":     {"globals.c", "arg1@0+256", "scale=03000000 table=0a000000140000001e00000028000000 ", []launch.Arg{implicit, buffer("arg1")}, true},
		"bare-llvm22": {"bare.c", "memory@0+256", "bias=07000000 ", []launch.Arg{implicit, buffer("memory"), integer(3)}, true},
	} {
		t.Run(name, func(t *testing.T) {
			dir := testenv.Shared(t, "recordings", name)
			c := wantRoundTrips(t, dir)
			l := c.Launch
			if l.Grid != (launch.Dim{2, 1, 1}) || l.Block != (launch.Dim{32, 1, 1}) || l.Bounds != launch.InferredBounds || !reflect.DeepEqual(l.Args, want.args) {
				t.Errorf("got %+v", l)
			}
			var globals, before, after string
			for _, g := range l.Globals {
				globals += fmt.Sprintf("%s=%x ", g.Name, whole(g.Data))
			}
			if got := extents(l, base); got != want.buffers || globals != want.globals {
				t.Errorf("got buffers %q and globals %q", got, globals)
			}
			for _, b := range l.Buffers {
				if before += whole(b.Data); want.output {
					after += whole(b.Expect)
				}
			}
			files := readFolder(t, dir)
			if before != files[l.Kernel+memoryExt] || after != files[l.Kernel+outputExt] || string(c.Sources[want.source]) != files[want.source] {
				t.Error("the buffers or the source differ from the files")
			}

			stock := l.Kernel + ".json.stock"
			wantRefusal(t, filepath.Join(dir, stock), stock+":1: ArgPtrs: the kernel's arguments were lost")
			wantRefusal(t, files.with(l.Kernel+".json", files[stock]).folder(t), "the kernel's arguments were lost")
		})
	}
	wantRefusal(t, testenv.Shared(t, "recordings", "saxpy-llvm16-host"), ".image: is missing", "the recording has no IR", "-fopenmp-target-jit")
}

const testBase = 1 << 40

// testRecording has 64 bytes of memory, an ELF image and IR beside it.
func testRecording(params string, slots ...int64) texts {
	list := func(numbers []int64) string { return strings.ReplaceAll(fmt.Sprint(numbers), " ", ",") }
	return texts{
		"k.json": fmt.Sprintf(`{"Name": "k", "NumArgs": %d, "ArgPtrs": %s, "ArgOffsets": %s, "NumTeamsClause": 2, "ThreadLimitClause": 32, "DeviceMemorySize": 64, "BumpAllocVAStart": %d}`,
			len(slots), list(slots), list(make([]int64, len(slots))), int64(testBase)),
		"k.image":  "\x7fELF",
		"k.memory": strings.Repeat("\x00", 64),
		"side.ll":  "define ptx_kernel void @k(" + params + ") {\n  ret void\n}\n",
	}
}

func TestASnapshotIsSplitOnlyWhenThatIsCertain(t *testing.T) {
	sized := func(a, b int) string {
		return fmt.Sprintf("ptr dereferenceable(%d) %%a, ptr dereferenceable(%d) %%b", a, b)
	}
	tiled := testRecording(sized(32, 20), testBase+32, testBase)
	const unsplit = "memory@0+64"
	for name, test := range map[string]struct {
		files texts
		want  string
	}{
		"tiled":          {tiled, "arg1@0+32 arg0@32+32"},
		"no sizes":       {testRecording("ptr %a, ptr %b", testBase, testBase+32), unsplit},
		"gap":            {testRecording(sized(16, 32), testBase, testBase+32), unsplit},
		"tail":           {testRecording(sized(32, 16), testBase, testBase+32), unsplit},
		"overlap":        {testRecording(sized(32, 48), testBase, testBase+16), unsplit},
		"section":        {testRecording(sized(40, 32), testBase-8, testBase+32), unsplit},
		"stored pointer": {tiled.with("k.memory", string(binary.LittleEndian.AppendUint64(make([]byte, 56), testBase+8))), unsplit},
	} {
		if got := extents(mustLoad(t, test.files.folder(t)).Launch, testBase); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestSlotsBecomeArguments(t *testing.T) {
	l := wantRoundTrips(t, testRecording("ptr %a, ptr %b, i32 %c, float %d, i64 %e", testBase+8, testBase-8, -2, 0x40000000, 1<<53+1).folder(t)).Launch
	want := []launch.Arg{
		{Kind: launch.BufferArg, Buffer: "memory", Offset: 8}, {Kind: launch.PointerArg, Bits: testBase - 8},
		{Kind: launch.I32Arg, Bits: 0xfffffffe}, {Kind: launch.F32Arg, Bits: 0x40000000}, {Kind: launch.I64Arg, Bits: 1<<53 + 1},
	}
	if !reflect.DeepEqual(l.Args, want) {
		t.Errorf("got %+v", l.Args)
	}
}

func TestRecordingsThatLoad(t *testing.T) {
	base := testRecording("ptr %a", testBase)
	for name, files := range map[string]texts{
		"small numbers rising by 8":  testRecording("i64 %a, i64 %b", 8, 16),
		"pointers rising by 8":       testRecording("ptr %a, ptr %b", testBase, testBase+8),
		"a lost and unused argument": testRecording("ptr %a", 0x7ffc00000000),
		"an earlier launch's output": base.with("k.original.output", "short"),
		"another module's global":    base.with("k.globals", "g\x00\x01\x00\x00\x00x"),
		"other IR":                   base.with("host.ll", plainModule[:20]).with("lib.ll", "declare void @k(ptr)"),
		"no image":                   base.without("k.image"),
	} {
		t.Run(name, func(t *testing.T) {
			if l := wantRoundTrips(t, files.folder(t)).Launch; l.Buffers[0].Expect != nil || l.Globals != nil {
				t.Errorf("got %+v", l)
			}
		})
	}
	wantRoundTrips(t, filepath.Join(base.without("k.json").with("fixed.json", base["k.json"]).folder(t), "fixed.json"))
}

func TestFaultsOfARecording(t *testing.T) {
	base := testRecording("ptr %a", testBase)
	for want, files := range map[string]texts{
		"k.image: is machine code, and no .ll":                 base.without("side.ll"),
		"side.ll:2: ":                                          base.edit(t, "side.ll", "ret void", "ret i32 %x"),
		`several files define the kernel ("old.ll", "side.ll"`: base.with("old.ll", base["side.ll"]),
		"k.memory: is not in the case":                         base.without("k.memory"),
		"k.memory: has 5 bytes, but DeviceMemorySize is 64":    base.with("k.memory", "short"),
		"the recording's k.json is missing":                    base.without("k.json"),
		"k.globals: the entry at byte 0 is cut short":          base.with("k.globals", "g\x00\x08\x00\x00\x00x"),
		"k.globals: 1 bytes are given for @g":                  base.with("k.globals", "g\x00\x01\x00\x00\x00x").edit(t, "side.ll", "define", "@g = global i32 0\ndefine"),
		"NumArgs: is 1, but the kernel takes 2":                testRecording("ptr %a, ptr %b", testBase),
		"NumArgs: is 3, but ArgPtrs has 1":                     base.edit(t, "k.json", `"NumArgs": 1`, `"NumArgs": 3`),
		"ArgPtrs[0]: the parameter is no scalar":               testRecording("ptr byval([4 x i64]) %a", 1),
		"arguments were lost":                                  testRecording("ptr %a", 0x7ffc00000000).edit(t, "side.ll", "ret", "store i8 0, ptr %a\n  ret"),
		"BumpAllocVAStart: missing":                            base.edit(t, "k.json", "BumpAllocVAStart", "Other"),
		"NumTeamsClause: 0 is out of range":                    base.edit(t, "k.json", `"NumTeamsClause": 2`, `"NumTeamsClause": 0`),
		"ThreadLimitClause: 320000 x 1 x 1 threads":            base.edit(t, "k.json", `"ThreadLimitClause": 32`, `"ThreadLimitClause": 320000`),
		`holds 2 cases ("j.json", "k.json")`:                   base.with("j.json", "").with("j.memory", ""),
	} {
		wantRefusal(t, files.folder(t), want)
	}
}
