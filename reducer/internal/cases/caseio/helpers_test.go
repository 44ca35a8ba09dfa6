package caseio

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

const testModule = `target triple = "nvptx64-nvidia-cuda"

@table = global [4 x i32] zeroinitializer

define ptx_kernel void @scale(ptr %data, i32 %n) !dbg !3 {
  store i32 %n, ptr %data, align 4, !dbg !4
  ret void
}

!llvm.dbg.cu = !{!0}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1)
!1 = !DIFile(filename: "scale.cu", directory: "/home/me/src")
!3 = distinct !DISubprogram(name: "scale", file: !1, unit: !0)
!4 = !DILocation(line: 2, scope: !3)
`

const testManifest = `{
  "version": 1,
  "module": "kernel.ll",
  "kernel": "scale",
  "grid": [2, 1, 1],
  "block": [32, 1, 1],
  "buffers": [
    {"name": "data", "size": 8, "file": "in/data.bin"}
  ],
  "args": [
    {"buffer": "data"},
    {"i32": 7}
  ]
}
`

// texts are the files of a test's folder or archive.
type texts map[string]string

func testCase() texts {
	return texts{"launch.json": testManifest, "kernel.ll": testModule, "in/data.bin": "12345678", "scale.cu": "one\ntwo\n"}
}

func (files texts) with(name, text string) texts {
	files = maps.Clone(files)
	files[name] = text
	return files
}

func (files texts) without(name string) texts {
	files = maps.Clone(files)
	delete(files, name)
	return files
}

func (files texts) edit(t *testing.T, name, from, to string) texts {
	t.Helper()
	if !strings.Contains(files[name], from) {
		t.Fatalf("%s lacks %q", name, from)
	}
	return files.with(name, strings.Replace(files[name], from, to, 1))
}

func (files texts) under(prefix string) texts {
	moved := texts{}
	for name, text := range files {
		moved[prefix+name] = text
	}
	return moved
}

// folder writes the files to a new folder.
func (files texts) folder(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		name = filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(name), 0o777))
		must(t, os.WriteFile(name, []byte(text), 0o666))
	}
	return dir
}

func readFolder(t *testing.T, dir string) texts {
	t.Helper()
	files := texts{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(data)
		return err
	}))
	return files
}

// fileOf writes one file, whose name says nothing of its format.
func fileOf(t *testing.T, data string) string {
	t.Helper()
	return filepath.Join(texts{"upload": data}.folder(t), "upload")
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustLoad(t *testing.T, path string) *cases.Case {
	t.Helper()
	c, err := Load(t.Context(), path)
	must(t, err)
	return c
}

// wantFault checks that err is an *InputError that says all the parts.
func wantFault(t *testing.T, err error, parts ...string) {
	t.Helper()
	if _, ok := errors.AsType[*cases.InputError](err); !ok {
		t.Fatalf("got %v (%T), want an *InputError with %q", err, err, parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("got  %v\nwant %s", err, part)
		}
	}
}

func wantRefusal(t *testing.T, path string, parts ...string) {
	t.Helper()
	_, err := Load(t.Context(), path)
	wantFault(t, err, parts...)
}

func whole(b *launch.Bytes) string { return string(b.Read(0, b.Size())) }

func sameBytes(a, b *launch.Bytes) bool {
	if a == nil || b == nil || a.Size() != b.Size() {
		return a == b
	}
	_, differ := a.FirstDifference(b)
	return !differ
}

func wantSameCase(t *testing.T, got, want *cases.Case) {
	t.Helper()
	g, w := *got.Launch, *want.Launch
	if g.Module.String() != w.Module.String() {
		t.Error("the modules differ")
	}
	if !maps.EqualFunc(got.Sources, want.Sources, bytes.Equal) {
		t.Errorf("sources: got %q, want %q", got.Sources, want.Sources)
	}
	if len(g.Buffers) != len(w.Buffers) || len(g.Globals) != len(w.Globals) {
		t.Fatalf("got %+v, want %+v", g, w)
	}
	for i, b := range g.Buffers {
		if o := w.Buffers[i]; b.Name != o.Name || b.Address != o.Address || !sameBytes(b.Data, o.Data) || !sameBytes(b.Expect, o.Expect) {
			t.Errorf("buffer %q differs", o.Name)
		}
	}
	for i, global := range g.Globals {
		if o := w.Globals[i]; global.Name != o.Name || !sameBytes(global.Data, o.Data) {
			t.Errorf("global %q differs", o.Name)
		}
	}
	g.Module, g.Buffers, g.Globals = w.Module, w.Buffers, w.Globals
	if !reflect.DeepEqual(g, w) {
		t.Errorf("got  %+v\nwant %+v", g, w)
	}
}

// wantRoundTrips checks that the case at path survives both Write and Pack.
func wantRoundTrips(t *testing.T, path string) *cases.Case {
	t.Helper()
	c := mustLoad(t, path)
	out := filepath.Join(t.TempDir(), "out")
	must(t, Write(out, c, nil))
	wantSameCase(t, mustLoad(t, out), c)
	var packed bytes.Buffer
	must(t, Choice{}.Pack(t.Context(), path, &packed))
	wantSameCase(t, mustLoad(t, fileOf(t, packed.String())), c)
	return c
}
