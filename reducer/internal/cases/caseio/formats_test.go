package caseio

// No file of LLVM's reworked format or of Mneme was at hand. These tests build
// theirs from descriptions of the formats, and the log from lines of LLVM 19.

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// encode writes an int as 64 bits, and a string as it is.
func encode(parts ...any) string {
	var data []byte
	for _, part := range parts {
		switch part := part.(type) {
		case string:
			data = append(data, part...)
		case int:
			data = binary.LittleEndian.AppendUint64(data, uint64(part))
		default:
			data, _ = binary.Append(data, binary.LittleEndian, part)
		}
	}
	return string(data)
}

const moduleWithGlobal = "@g = global i32 0\ndefine ptx_kernel void @k(ptr %a, i32 %n) {\n  ret void\n}\n"

func reworkedRecording() texts {
	return texts{
		"7_9.json": fmt.Sprintf(`{"Name": "k", "NumArgs": 2, "ArgPtrs": [%d, 5], "ArgOffsets": [0, 0], "NumTeams": 3, "NumThreads": 64, "SharedMemorySize": 128,
			"LoopTripCount": 0, "DeviceId": 0, "VAllocAddr": %d, "VAllocSize": 8589934592, "TeamsLimits": [0, 0], "ThreadsLimits": [0, 0]}`, testBase+4, testBase),
		"7_9.image": "\x7fELF", "7_9.ll": moduleWithGlobal, "7_9.record_input": "0123456789abcdef", "7_9.record_output": "0123XY6789abcdef",
		"7_9.globals": encode(uint32(2), uint32(2), 4, "g\x00", "GGGG", uint32(6), 1, "other\x00", "x"),
	}
}

func TestReworkedRecordings(t *testing.T) {
	raw := reworkedRecording()
	for _, files := range []texts{raw, raw.with("7_9.record_output", encode("OMPRRDF1", 16, 32, 4, 2, "XY", 20, 1, "z"))} {
		l := wantRoundTrips(t, files.folder(t)).Launch
		args := []launch.Arg{{Kind: launch.BufferArg, Buffer: "memory", Offset: 4}, {Kind: launch.I32Arg, Bits: 5}}
		if l.Grid[0] != 3 || l.Block[0] != 64 || l.SharedBytes != 128 || l.Bounds != launch.InferredBounds || !reflect.DeepEqual(l.Args, args) ||
			extents(l, testBase) != "memory@0+16" || whole(l.Buffers[0].Expect) != raw["7_9.record_output"] || len(l.Globals) != 1 || whole(l.Globals[0].Data) != "GGGG" {
			t.Errorf("got %+v", l)
		}
	}
	for want, files := range map[string]texts{
		"record_input: is compressed":                     raw.with("7_9.record_input", "OMPRRBL2........"),
		"record_output: is cut short or belongs":          raw.with("7_9.record_output", encode("OMPRRDF1", 16, 16, 15, 2, "XY")),
		"record_output: has 1 bytes":                      raw.with("7_9.record_output", "x"),
		"7_9.globals: is cut short":                       raw.with("7_9.globals", raw["7_9.globals"][:20]),
		"7_9.json:1: NumTeams: 0 is out of range":         raw.edit(t, "7_9.json", `"NumTeams": 3`, `"NumTeams": 0`),
		"-fopenmp-target-jit and record again with `gpu-": raw.without("7_9.ll"),
		"the recording's 7_9.json is missing":             raw.without("7_9.json"),
	} {
		wantRefusal(t, files.folder(t), want)
	}
}

const prologue, epilogue = "DeviceState.prologue.11.22.mneme", "DeviceState.epilogue.11.22.mneme"

func mnemeRecording(annotation string) texts {
	const global = testBase * 2
	return texts{
		"11.json": `{"StaticHash": 11, "KernelName": "k", "Modules": ["/scratch/db/RecordedIR_11.bc"], "instances": {"22": {"Prologue": "/scratch/db/` + prologue +
			`", "GridDims": {"x": 2, "y": 3, "z": 1}, "BlockDims": {"x": 8, "y": 1, "z": 4}, "SharedMem": 16, "Args": []}}}`,
		"RecordedIR_11.ll": moduleWithGlobal,
		prologue: encode(1, 1, "g", 4, global, "GGGG", 2, 4096, 6, testBase, "abcdef", annotation, 4096, 2, testBase+4096, "yz", annotation,
			2, 8, testBase+2, 4, uint32(5)),
		epilogue: encode("MNEME_DIFF_V1", 1, 1, "g", 4, global, 0, 2, 4096, 6, testBase, annotation, 1, 2, 2, "XY", 4096, 2, testBase+4096, annotation, 0),
	}
}

func TestMnemeRecordings(t *testing.T) {
	annotation := func(threshold float64) string {
		return encode(uint8(9), math.Float64bits(threshold), "\x00\x00", 3, "tag")
	}
	files := mnemeRecording(annotation(0))
	for _, path := range []string{
		files.folder(t), mnemeRecording("").folder(t), filepath.Join(files.folder(t), "11.json"), filepath.Join(files.folder(t), prologue),
		files.with(epilogue, strings.Replace(files[prologue], "abcdef", "abXYef", 1)).folder(t),
	} {
		l := wantRoundTrips(t, path).Launch
		args := []launch.Arg{{Kind: launch.BufferArg, Buffer: "arg0", Offset: 2}, {Kind: launch.I32Arg, Bits: 5}}
		if l.Grid != (launch.Dim{2, 3, 1}) || l.Block != (launch.Dim{8, 1, 4}) || l.SharedBytes != 16 || l.Bounds != launch.ExactBounds || !reflect.DeepEqual(l.Args, args) ||
			extents(l, testBase) != "arg0@0+6 allocation1@4096+2" || whole(l.Buffers[0].Expect) != "abXYef" || whole(l.Globals[0].Data) != "GGGG" {
			t.Errorf("got %+v", l)
		}
	}
	if c := mustLoad(t, mnemeRecording(annotation(0.01)).folder(t)); c.Launch.Buffers[0].Expect != nil || !strings.Contains(c.Notes[0], "tolerance") {
		t.Errorf("got %+v", c)
	}
	for want, files := range map[string]texts{
		"the grid of a launch that faults is lost; record again": files.without("11.json"),
		"has no entry in 11.json":                                files.edit(t, "11.json", `"22"`, `"23"`),
		"instances[22].GridDims: missing":                        files.edit(t, "11.json", "GridDims", "Other"),
		"add RecordedIR_11.bc":                                   files.without("RecordedIR_11.ll"),
		"arguments do not fit":                                   files.edit(t, "RecordedIR_11.ll", "i32 %n", "i64 %n"),
		"is a variant of Mneme's snapshots":                      files.with(epilogue, "MNEME_DIFF_V2"),
		"needs its DeviceState.prologue":                         files.without(prologue),
	} {
		wantRefusal(t, files.folder(t), want)
	}
	for _, name := range []string{prologue, epilogue} {
		for n := 14; n < len(files[name]); n += 7 {
			wantRefusal(t, files.with(name, files[name][:n]).folder(t), name+": is cut short")
		}
	}
}

func TestBoundsFromALog(t *testing.T) {
	entry := func(name string, offset, size, before int) string {
		return fmt.Sprintf("omptarget device 0 info: Creating new map entry with HstPtrBase=0x%016x, HstPtrBegin=0x00007ffd00001000, TgtAllocBegin=0x%016[2]x, "+
			"TgtPtrBegin=0x%016[2]x, Size=%d, DynRefCount=1, HoldRefCount=0, Name=%s\r\n", 0x7ffd00001000-before, testBase+offset, size, name)
	}
	two := func(second int64) texts { return testRecording("ptr %a, ptr %b", testBase, testBase+second) }
	x, y, section := entry("x[0:5]", 0, 20, 0), entry("unknown", 32, 28, 0), entry("y[6:7]", 32, 28, 24)
	const unsplit = "memory@0+64"
	for name, test := range map[string]struct {
		files         texts
		log, want     string
		exact         bool
		offsetOfArray int64
	}{
		"all mapped":           {two(32), x + y + entry("later", 64, 8, 0), "x@0+20 allocation1@32+28", true, 0},
		"one not mapped":       {two(32), x, "x@0+20 allocation1@32+32", false, 0},
		"section":              {two(8), x + section, "x@0+20 y@32+28", true, -24},
		"section at a start":   {two(0), x + entry("y[8:7]", 32, 28, 32), unsplit, false, 0},
		"section in memory":    {two(8).with("k.memory", encode(testBase+8, strings.Repeat("\x00", 56))), x + section, unsplit, false, 8},
		"unexplained interior": {two(8), x + y, unsplit, false, 8},
		"another run":          {two(32), x + entry("y", 16, 8, 0), unsplit, false, 32},
	} {
		c := wantRoundTrips(t, test.files.with("info.txt", test.log).folder(t))
		l := c.Launch
		if got := extents(l, testBase); got != test.want || (l.Bounds == launch.ExactBounds) != test.exact || l.Args[1].Offset != test.offsetOfArray ||
			strings.Contains(c.Notes[0], "were not used") != (got == unsplit) {
			t.Errorf("%s: got %s, %+v, %q", name, got, l.Args, c.Notes)
		}
	}
}

func TestChoosingAmongLaunches(t *testing.T) {
	files := texts{}
	for i, kernel := range []string{"first", "second", "second", "third"} {
		for name, text := range testCase().under(fmt.Sprint(i, "/")) {
			files[name] = strings.NewReplacer("@scale", "@"+kernel, `"kernel": "scale"`, `"kernel": "`+kernel+`"`, `"i32": 7`, fmt.Sprint(`"i32": `, i)).Replace(text)
		}
	}
	choice := func(kernel string, levels ...Suspicion) Choice {
		return Choice{Kernel: kernel, Judge: func(_ context.Context, l *launch.Launch) Suspicion { return levels[l.Args[1].Bits] }}
	}
	for _, path := range []string{files.folder(t), fileOf(t, files.zip(t))} {
		for want, ch := range []Choice{
			choice("", Unjudged, Passes, Unfinished, Passes),
			choice("", Mismatches, Faults, Faults, Passes),
			choice("second", Faults, Passes, Passes, Faults),
			choice("", Passes, Passes, Passes, Passes),
		} {
			c, err := ch.Load(t.Context(), path)
			must(t, err)
			if c.Launch.Args[1].Bits != uint64(want) || !strings.Contains(c.Notes[0], fmt.Sprintf("4 launches. This is `%d/launch.json`", want)) {
				t.Errorf("want launch %d, got %q", want, c.Notes)
			}
			var packed bytes.Buffer
			must(t, ch.Pack(t.Context(), path, &packed))
			wantSameCase(t, mustLoad(t, fileOf(t, packed.String())), c)
		}
		_, err := choice("fourth").Load(t.Context(), path)
		wantFault(t, err, `no launch of the kernel "fourth"`, `"first", "second", "third"`)
	}
	// A launch that cannot be read may be the one that fails, so the others' passing is no answer.
	broken := files.without("1/kernel.ll").folder(t)
	_, err := choice("", Passes, Passes, Passes, Passes).Load(t.Context(), broken)
	wantFault(t, err, "kernel.ll")
	_, err = choice("", Passes, Passes, Passes, Faults).Load(t.Context(), broken)
	must(t, err)
}
