package caseio

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

func wantFiles(t *testing.T, dir string, want ...string) {
	t.Helper()
	got := slices.Sorted(maps.Keys(readFolder(t, dir).without(ledgerName)))
	if !slices.Equal(got, want) {
		t.Errorf("got files %q, want %q", got, want)
	}
}

func denseBytes() *launch.Bytes { return launch.BytesOf(bytes.Repeat([]byte{1}, 1000)) }

func TestWriteGivesAReadableManifest(t *testing.T) {
	m, err := ir.Parse("@g = global i16 0\ndefine ptx_kernel void @k(ptr %a, ptr %b, i8 %c, i16 %d, i64 %e, float %f, double %g, <2 x i8> %h) {\n  ret void\n}")
	must(t, err)
	c := &cases.Case{Launch: &launch.Launch{
		Module: m, Kernel: "k", Grid: launch.Dim{1, 2, 3}, Block: launch.Dim{2048, 1, 1}, SharedBytes: 64, Bounds: launch.InferredBounds,
		Buffers: []launch.Buffer{
			{Name: "sparse", Address: 0x7f0000000000, Data: launch.Zeros(1 << 20).Patched(launch.Patch{Offset: 70001, Bytes: []byte{42}}), Expect: launch.Zeros(1 << 20)},
			{Name: "../a", Data: denseBytes(), Expect: denseBytes()},
			{Name: "../A", Data: denseBytes()},
		},
		Globals: []launch.Global{{Name: "g", Data: launch.BytesOf([]byte{1, 2})}},
		Args: []launch.Arg{
			{Kind: launch.BufferArg, Buffer: "sparse", Offset: -8}, {Kind: launch.PointerArg, Bits: 1<<64 - 1},
			{Kind: launch.I8Arg, Bits: 0xff}, {Kind: launch.I16Arg, Bits: 300}, {Kind: launch.I64Arg, Bits: 1<<53 + 1},
			{Kind: launch.F32Arg, Bits: 0x7fa00001}, {Kind: launch.F64Arg, Bits: 1 << 63}, {Kind: launch.BytesArg, Bytes: []byte{1, 2}},
		},
	}}
	const want = `{
  "version": 1,
  "module": "kernel.ll",
  "kernel": "k",
  "grid": [1, 2, 3],
  "block": [2048, 1, 1],
  "shared_bytes": 64,
  "bounds": "inferred",
  "buffers": [
    {"name": "sparse", "size": 1048576, "address": "0x7f0000000000", "patches": [{"offset": 70000, "bytes": "002a0000"}], "expect": {}},
    {"name": "../a", "size": 1000, "file": "__a.bin", "expect": "__a.expected.bin"},
    {"name": "../A", "size": 1000, "file": "__A-2.bin"}
  ],
  "globals": [
    {"name": "g", "size": 2, "patches": [{"offset": 0, "bytes": "0102"}]}
  ],
  "args": [
    {"buffer": "sparse", "offset": -8},
    {"ptr": "0xffffffffffffffff"},
    {"i8": -1},
    {"i16": 300},
    {"i64": 9007199254740993},
    {"f32": "0x7fa00001"},
    {"f64": -0.0},
    {"bytes": "0102"}
  ]
}
`
	dir := filepath.Join(t.TempDir(), "new", "out")
	must(t, Write(dir, c, nil))
	if got := readFolder(t, dir)[manifestName]; got != want {
		t.Errorf("got\n%s", got)
	}
	wantSameCase(t, mustLoad(t, dir), c)
}

func TestWriteReplacesOnlyItsOwnFiles(t *testing.T) {
	small := mustLoad(t, testCase().folder(t))
	large := small.WithLaunch(small.Launch.Clone())
	large.Launch.Buffers[0].Data = denseBytes()
	report := map[string][]byte{"report.md": []byte("# Report")}

	for name, foreign := range map[string][]string{"alone": nil, "with the user's file": {"zz.txt"}, "as working directory": nil} {
		t.Run(name, func(t *testing.T) {
			parent := t.TempDir()
			dir := filepath.Join(parent, "out")
			must(t, Write(dir, large, report))
			wantFiles(t, dir, "data.bin", "kernel.ll", "launch.json", "report.md", "scale.cu")
			for _, name := range foreign {
				must(t, os.WriteFile(filepath.Join(dir, name), []byte("mine"), 0o666))
			}
			if name == "as working directory" {
				t.Chdir(dir)
				dir = "."
			}
			must(t, Write(dir, small, nil))
			wantFiles(t, dir, append([]string{"kernel.ll", "launch.json", "scale.cu"}, foreign...)...)
			wantSameCase(t, mustLoad(t, dir), small)
			must(t, Write(dir, nil, report))
			wantFiles(t, dir, append([]string{"report.md"}, foreign...)...)
			if entries, _ := os.ReadDir(parent); len(entries) != 1 {
				t.Errorf("left %v beside the output", entries)
			}
		})
	}

	dir := t.TempDir()
	must(t, Write(dir, small, nil))
	must(t, os.WriteFile(filepath.Join(dir, "data.bin"), []byte("mine"), 0o666))
	before := readFolder(t, dir)
	wantFault(t, Write(dir, large, nil), "data.bin: was not written by gpu-reduce")
	if !maps.Equal(readFolder(t, dir), before) {
		t.Error("a refused Write changed the folder")
	}
}

func TestCheckOutput(t *testing.T) {
	top := testCase().under("cases/one/").folder(t)
	at := func(name string) string { return filepath.Join(top, name) }
	input := at("cases/one")
	must(t, Write(at("earlier"), mustLoad(t, input), nil))
	must(t, os.Mkdir(at("empty"), 0o777))
	must(t, os.Symlink(input, at("link")))
	for _, dir := range []string{"new/deep", "empty", "earlier", "cases/one/out"} {
		must(t, CheckOutput(at(dir), input))
	}
	for dir, want := range map[string]string{
		"cases/one":               "is or holds the input",
		"cases":                   "is or holds the input",
		"link":                    "is or holds the input",
		"cases/one/in":            "is not an earlier output",
		"cases/one/kernel.ll":     "is a file",
		"cases/one/kernel.ll/out": "cannot hold the output",
	} {
		wantFault(t, CheckOutput(at(dir), input), want)
	}
	wantFault(t, CheckOutput(at("earlier"), at("earlier/launch.json")), "is or holds the input")
	wantFault(t, Write(input, nil, nil), "is not an earlier output")
}

func TestSources(t *testing.T) {
	for name, test := range map[string]struct {
		debug []string // the fields of further DIFiles
		files texts
		want  texts
	}{
		"absolute":     {[]string{`filename: "/home/me/lib/util.h"`}, texts{"util.h": "u"}, texts{"/home/me/lib/util.h": "u"}},
		"parent":       {[]string{`filename: "../inc/util.h", directory: "/p/build"`}, texts{"inc/util.h": "u"}, texts{"../inc/util.h": "u"}},
		"Windows":      {[]string{`filename: "C:\5Cp\5Cutil.h"`}, texts{"util.h": "u"}, texts{`C:\p\util.h`: "u"}},
		"two names":    {[]string{`filename: "./scale.cu"`}, nil, texts{"./scale.cu": "one\ntwo\n"}},
		"namesake":     {[]string{`filename: "/usr/include/scale.cu"`}, nil, nil},
		"tie":          {[]string{`filename: "/a/util.h"`, `filename: "/b/util.h"`}, texts{"util.h": "u"}, nil},
		"told apart":   {[]string{`filename: "/a/util.h"`, `filename: "/b/util.h"`}, texts{"a/util.h": "a", "b/util.h": "b"}, texts{"/a/util.h": "a", "/b/util.h": "b"}},
		"embedded":     {[]string{`filename: "e.h", source: "x\0Ay"`}, nil, texts{"e.h": "x\ny"}},
		"empty":        {[]string{`filename: "e.h"`, `filename: ""`}, texts{"e.h": ""}, texts{"e.h": ""}},
		"our own name": {[]string{`filename: "/x/report.md"`}, texts{"x/report.md": "r"}, texts{"/x/report.md": "r"}},
	} {
		t.Run(name, func(t *testing.T) {
			files := testCase().with("kernel.ll", testModule+"!files = !{!9}\n!9 = !{!DIFile("+strings.Join(test.debug, "), !DIFile(")+")}\n")
			maps.Copy(files, test.files)
			want := texts{"scale.cu": files["scale.cu"]}
			maps.Copy(want, test.want)
			c := wantRoundTrips(t, files.folder(t))
			if !maps.EqualFunc(c.Sources, want, func(got []byte, want string) bool { return string(got) == want }) {
				t.Errorf("got %q, want %q", c.Sources, want)
			}

			cut := c.Launch.Clone()
			cut.Module.FilterNamed(func(list string, _ *ir.Node) bool { return list != "files" })
			if got := slices.Collect(maps.Keys(c.WithLaunch(cut).Sources)); !slices.Equal(got, []string{"scale.cu"}) {
				t.Errorf("after a cut, got %q", got)
			}
		})
	}
}
