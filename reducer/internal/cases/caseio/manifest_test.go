package caseio

import (
	"math"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

func TestLoadReadsALaunch(t *testing.T) {
	dir := testCase().folder(t)
	c := wantRoundTrips(t, dir)
	l := c.Launch
	if l.Kernel != "scale" || l.Grid != (launch.Dim{2, 1, 1}) || l.Block != (launch.Dim{32, 1, 1}) || l.Bounds != launch.ExactBounds {
		t.Errorf("got %+v", l)
	}
	if want := []launch.Arg{{Kind: launch.BufferArg, Buffer: "data"}, {Kind: launch.I32Arg, Bits: 7}}; !reflect.DeepEqual(l.Args, want) {
		t.Errorf("args: got %+v", l.Args)
	}
	if got := whole(l.Buffer("data").Data); got != "12345678" || string(c.Sources["scale.cu"]) != "one\ntwo\n" {
		t.Errorf("got data %q and sources %q", got, c.Sources)
	}
	wantSameCase(t, mustLoad(t, filepath.Join(dir, "launch.json")), c)
}

func TestSpellingsOfOneCase(t *testing.T) {
	base := testCase()
	edit := func(from, to string) texts { return base.edit(t, "launch.json", from, to) }
	recode := func(change func(string) string) texts {
		files := base
		for _, name := range []string{"launch.json", "kernel.ll", "scale.cu"} {
			files = files.with(name, change(base[name]))
		}
		return files
	}
	utf16 := func(order unicode.Endianness) texts {
		return recode(func(text string) string {
			text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
			must(t, err)
			return text
		})
	}
	want := mustLoad(t, base.folder(t))
	for name, files := range map[string]texts{
		"BOM and CRLF":    recode(func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }),
		"UTF-16LE":        utf16(unicode.LittleEndian),
		"UTF-16BE":        utf16(unicode.BigEndian),
		"bare grid":       edit("[2, 1, 1]", "2"),
		"short grid":      edit("[2, 1, 1]", "[2]"),
		"backslashes":     edit("in/data.bin", `.\\in\\data.bin`),
		"no kernel":       edit(`"kernel": "scale",`, ""),
		"no module":       edit(`"module": "kernel.ll",`, ""),
		"no version":      edit(`"version": 1,`, ""),
		"no size":         edit(`"size": 8,`, ""),
		"nulls":           edit(`"size": 8,`, `"size": null, "address": null, "expect": null, "patches": null,`),
		"hex and floats":  edit(`"size": 8`, `"size": "0x8"`).edit(t, "launch.json", `"i32": 7`, `"i32": 7.0`),
		"patches":         edit(`"file": "in/data.bin"`, `"patches": [{"offset": 4, "bytes": "35 36 37 38"}, {"offset": 0, "bytes": "31323334"}]`),
		"patched file":    edit(`.bin"`, `.bin", "patches": [{"offset": 1, "bytes": "32"}]`).with("in/data.bin", "1_345678"),
		"gzipped module":  base.with("kernel.ll", gzipped(t, testModule)),
		"wrapped":         base.under("a/b/"),
		"output inside":   base.with("out/launch.json", "{}"),
		"source in src":   base.without("scale.cu").with("src/scale.cu", base["scale.cu"]),
		"source by table": edit(`"args"`, `"sources": {"scale.cu": "x.txt"}, "args"`).with("x.txt", base["scale.cu"]).with("scale.cu", "other"),
	} {
		t.Run(name, func(t *testing.T) { wantSameCase(t, wantRoundTrips(t, files.folder(t)), want) })
	}
}

func TestFaultsOfAManifest(t *testing.T) {
	for _, test := range []struct{ from, to, want string }{
		{`"version": 1,`, `"version": 2, "novel": 1,`, "launch.json:2: version: 2 is newer than this gpu-reduce"},
		{`"block"`, `"blocks"`, `launch.json:6: blocks: unknown field; did you mean "block"?`},
		{`"file"`, `"File"`, `launch.json:8: buffers[0].File: unknown field; did you mean "file"?`},
		{`"size": 8`, `"expect": {"patch": []}`, `buffers[0].expect.patch: unknown field; did you mean "patches"?`},
		{`"i32"`, `"u32"`, `launch.json:12: args[1].u32: unknown field; did you mean "i32"?`},
		{`"block"`, `"grid"`, "launch.json:6:3: grid: given twice"},
		{`{"i32": 7}`, `{"i32": 7},`, "launch.json:12:15: not valid JSON: no value goes with this comma"},
		{`"i32": 7`, `"i32": 7, `, "launch.json:12:14: not valid JSON: no value goes with this comma"},
		{`"scale",`, `"scale"`, "launch.json:5:3: not valid JSON"},
		{`"scale",`, `"scale", // main`, "launch.json:4:22: JSON has no comments"},
		{`"i32": 7`, `"f32": NaN`, "launch.json:12:13: JSON has no such number"},
		{`"i32": 7`, `"i32": 0x10`, "JSON has no such number"},
		{`in/data`, `in\data`, `not a JSON escape`},
		{"]\n}", "]", "the JSON ends early"},
		{`"scale"`, `7`, "launch.json:4: kernel: must be a string"},
		{`{"i32": 7}`, `7`, "launch.json:12: args[1]: must be an object"},
		{`"scale"`, `"scael"`, `launch.json:4: kernel: the module has no kernel "scael"; did you mean "scale"?`},
		{`"grid": [2, 1, 1],`, ``, "launch.json: grid: missing"},
		{`[2, 1, 1]`, `[2, 0, 1]`, "launch.json:5: grid: 0 is out of range"},
		{`[2, 1, 1]`, `[2, 1, 1, 1]`, "grid: has 4 extents"},
		{`"i32": 7`, `"i32": 4294967296`, "args[1].i32: 4294967296 is out of range; give a number from -2147483648 to 4294967295"},
		{`"i32": 7`, `"i32": 1.5`, "1.5 is not a whole number"},
		{`"i32": 7`, `"i32": 1e999999999`, "args[1].i32: 1e999999999 is"},
		{`"i32": 7`, `"i32": 7, "i64": 7`, `has both "i32" and "i64"`},
		{`"i32": 7`, `"i32": 7, "offset": 4`, `goes only with "buffer"`},
		{`"i32": 7`, `"i64": 7`, `launch.json:12: args[1]: "i64" does not fit the parameter (i32); write {"i32": VALUE}`},
		{`"i32": 7`, `"i32": 7, "dtype": "int32"`, `args[1].dtype: goes only with "buffer"`},
		{`{"buffer"`, `{"dtype": "foat32", "buffer"`, `args[0].dtype: "foat32" is unknown; did you mean "float32"?`},
		{`{"buffer"`, `{"shape": [2], "buffer"`, `args[0]: has a shape or strides, and no "dtype"`},
		{`{"buffer"`, `{"dtype": "int8", "shape": [-2], "buffer"`, `args[0].shape[0]: must be a whole number that is not negative`},
		{`{"buffer"`, `{"dtype": "int8", "shape": [2], "strides": [1, 1], "buffer"`, `args[0].strides: there are 2`},
		{`"block"`, `"tolerance": {"atol": -1}, "block"`, "tolerance: it is negative"},
		{`"block"`, `"cluster": 3, "block"`, "cluster: its extents [3 1 1] do not divide those of the grid"},
		{`"i32": 7`, `"bytes": "070"`, "args[1].bytes: not hexadecimal bytes"},
		{`"size": 8`, `"size": 16`, "launch.json:8: buffers[0]: in/data.bin has 8 bytes, but the size is 16"},
		{`"size": 8`, `"size": 1e18`, "buffers[0].size: buffers and globals exceed the limit of 256 GiB"},
		{`"size": 8`, `"expect": "kernel.ll"`, "buffers[0].expect: kernel.ll has"},
		{`"size": 8`, `"patches": [{"offset": 7, "bytes": "0000"}]`, "buffers[0].patches[0]: 2 bytes at offset 7 end past the size of 8"},
		{`"size": 8`, `"patches": [{"bytes": "00"}]`, "launch.json:8: buffers[0].patches[0].offset: missing"},
		{`in/data.bin`, `data.bin`, "buffers[0]: data.bin is not in the case"},
		{`in/data.bin`, `in/Data.bin`, `did you mean "in/data.bin"?`},
		{`in/data.bin`, `in`, "in is not a plain file"},
		{`in/data.bin`, `../data.bin`, "../data.bin lies outside the case"},
		{`in/data.bin`, `/data.bin`, "/data.bin lies outside the case"},
		{`in/data.bin`, `C:\\data.bin`, "lies outside the case"},
		{`kernel.ll`, `k.ll`, "launch.json:3: module: k.ll is not in the case"},
		{`"args"`, `"globals": [{"name": "tabel"}], "args"`, `globals[0].name: the module has no variable "tabel"; did you mean "table"?`},
		{`"args"`, `"globals": [{"name": "table", "size": 4}], "args"`, "4 bytes are given for @table, but its type [4 x i32] has 16"},
		{`"args"`, `"bounds": "Inferred", "args"`, `did you mean "inferred"?`},
	} {
		t.Run(test.to, func(t *testing.T) {
			dir := testCase().edit(t, "launch.json", test.from, test.to).folder(t)
			_, err := Load(t.Context(), dir)
			wantFault(t, err, test.want)
			if strings.Contains(err.Error(), dir) {
				t.Errorf("%v names the folder", err)
			}
		})
	}
}

func TestFaultsOfOtherFiles(t *testing.T) {
	base := testCase()
	wantRefusal(t, base.edit(t, "kernel.ll", "i32 %n, ptr", "i32 %m, ptr").folder(t), "kernel.ll:6: ", "%m")
	wantRefusal(t, base.edit(t, "kernel.ll", "ret void", "ret i32 0").folder(t), "kernel.ll:7: ")
	wantRefusal(t, base.with("kernel.ll", "\x7fELF\x02\x01").folder(t), "kernel.ll: is machine code")
	wantRefusal(t, base.with("launch.json", "\n").folder(t), "launch.json: is empty")
	wantRefusal(t, base.with("launch.json", "[]").folder(t), "launch.json:1: must be an object")
	wantRefusal(t, base.with("command", "opt").folder(t), "command: names neither the launch's module nor its source")
	wantRefusal(t, filepath.Join(base.folder(t), "kernel.ll"), "kernel.ll: IR alone")
	wantRefusal(t, filepath.Join(t.TempDir(), "nothing"), "nothing: no such file or folder")
	wantRefusal(t, t.TempDir(), "holds no case")
	wantRefusal(t, fileOf(t, `{"StaticHash": 1}`), "a Mneme recording needs its DeviceState.prologue")
}

func TestLinksStayInsideTheCase(t *testing.T) {
	dir := testCase().without("in/data.bin").without("scale.cu").with("in/real.bin", "12345678").under("case/").with("private", "87654321").folder(t)
	link := filepath.Join(dir, "case/in/data.bin")
	must(t, os.Symlink("../private", filepath.Join(dir, "case/scale.cu")))
	must(t, os.Symlink("real.bin", link))
	if c := mustLoad(t, dir); whole(c.Launch.Buffers[0].Data) != "12345678" || len(c.Sources) != 0 {
		t.Errorf("got %+v", c)
	}
	for _, target := range []string{"../../private", filepath.Join(dir, "private")} {
		must(t, os.Remove(link))
		must(t, os.Symlink(target, link))
		wantRefusal(t, dir, "in/data.bin is a link that cannot be followed inside the case")
	}
}

func TestIntegersKeepEveryBit(t *testing.T) {
	for _, test := range []struct {
		text  string
		width int
		want  uint64
	}{
		{"9007199254740993", 64, 1<<53 + 1},
		{"18446744073709551615", 64, math.MaxUint64},
		{"-9223372036854775808", 64, 1 << 63},
		{`"0xFFFFFFFFFFFFFFFE"`, 64, math.MaxUint64 - 1},
		{"-1", 8, 0xff},
		{"255", 8, 0xff},
		{`"-0x10"`, 16, 0xfff0},
		{`"010"`, 32, 10},
		{"1e3", 32, 1000},
		{"-0", 32, 0},
	} {
		got, err := parseBits(number(test.text), test.width)
		back, _ := parseBits(signedNumber(got, test.width), test.width)
		if err != nil || got != test.want || back != test.want {
			t.Errorf("%s: got %#x, then %#x, %v", test.text, got, back, err)
		}
	}
	for _, text := range []string{"18446744073709551616", "-9223372036854775809", "1e-999999999", `"inf"`, "true", "null", `""`} {
		if got, err := parseBits(number(text), 64); err == nil {
			t.Errorf("%s: got %#x", text, got)
		}
	}
}

func TestFloatsKeepEveryBit(t *testing.T) {
	for width, spellings := range map[int]map[uint64]string{
		32: {0x3dcccccd: "0.1", 0x80000000: "-0.0", 1: "1e-45", 0x7f7fffff: "3.4028235e+38", 0xff800000: `"-inf"`, 0x7f800001: `"0x7f800001"`},
		64: {0x3fb999999999999a: "0.1", 1: "5e-324", 0x7ff0 << 48: `"inf"`, 0xfff8<<48 | 5: `"0xfff8000000000005"`},
	} {
		for bits, text := range spellings {
			got, err := parseFloat(number(text), width)
			if written := string(floatNumber(bits, width)); err != nil || got != bits || written != text {
				t.Errorf("f%d %s: read %#x, wrote %s, %v", width, text, got, written, err)
			}
		}
	}
	for text, want := range map[string]uint64{`"NaN"`: 0x7fc00000, `"0x1.4p1"`: 0x40200000, `"Infinity"`: 0x7f800000} {
		if got, err := parseFloat(number(text), 32); err != nil || got != want {
			t.Errorf("%s: got %#x, %v", text, got, err)
		}
	}
	for _, text := range []string{"1e39", `"0x10"`, `"two"`} {
		if got, err := parseFloat(number(text), 32); err == nil {
			t.Errorf("%s: got %#x", text, got)
		}
	}
}

func TestZerosCostNoMemory(t *testing.T) {
	const size = 128 << 20
	dir := testCase().edit(t, "launch.json", `"size": 8, "file": "in/data.bin"}`,
		`"file": "in/data.bin"}, {"name": "huge", "size": 8589934592, "patches": [{"offset": 8589934591, "bytes": "2a"}]}`).folder(t)
	must(t, os.Truncate(filepath.Join(dir, "in/data.bin"), size))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	c := mustLoad(t, dir)
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > size/8 {
		t.Errorf("loading took %d bytes", used)
	}
	if got := c.Launch.Buffer("huge").Data.Read(8<<30-2, 2); string(got) != "\x00*" || c.Launch.BufferBytes() != 8<<30+size {
		t.Errorf("got %q of %d bytes", got, c.Launch.BufferBytes())
	}
}
