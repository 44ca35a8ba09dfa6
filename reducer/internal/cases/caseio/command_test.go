package caseio

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
)

// wantCommandRoundTrips loads a case, and checks that Write and Pack keep its command and files.
func wantCommandRoundTrips(t *testing.T, path string) *cases.Case {
	t.Helper()
	c, err := Load(t.Context(), path)
	must(t, err)
	written, packed := filepath.Join(t.TempDir(), "out"), filepath.Join(t.TempDir(), "case.zip")
	must(t, Write(written, c, nil))
	var zip bytes.Buffer
	must(t, Choice{}.Pack(t.Context(), path, &zip))
	must(t, os.WriteFile(packed, zip.Bytes(), 0o666))
	for _, again := range []string{written, packed} {
		d, err := Load(t.Context(), again)
		must(t, err)
		if !reflect.DeepEqual(c.Command, d.Command) || !maps.EqualFunc(c.Files, d.Files, bytes.Equal) {
			t.Errorf("%s came back from %s as %s", c.Command, filepath.Base(again), d.Command)
		}
	}
	return c
}

func TestCommandTakesItsFilesAndNoOthers(t *testing.T) {
	dir := texts{
		"command": "clang -Iinc -c src/a.cu -o a.o\r\n", "a.o": "old", "notes.txt": "private",
		"src/a.cu": "#include \"b.h\"\n#include <c.h>\n#include <stdio.h>\n#include \"../../x.h\"\n", "src/b.h": "#include \"b.h\"\n", "inc/c.h": "",
	}.folder(t)
	c := wantCommandRoundTrips(t, dir)
	if got, want := slices.Sorted(maps.Keys(c.Files)), []string{"inc/c.h", "src/a.cu", "src/b.h"}; !slices.Equal(got, want) || c.InputName() != "src/a.cu" {
		t.Errorf("the input is %s and the files are %q, want %q", c.InputName(), got, want)
	}
}

func TestBareInput(t *testing.T) {
	dir := texts{"a.ll": testModule, "lit.ll": "; RUN: not --crash llc -O1 \\\n; RUN: < %s 2>&1 | FileCheck %s\n" + testModule}.folder(t)
	if c := wantCommandRoundTrips(t, filepath.Join(dir, "lit.ll")); c.Command.String() != "llc -O1 lit.ll" || c.Module == nil {
		t.Errorf("the RUN line gave %s", c.Command)
	}
	bare := filepath.Join(dir, "a.ll")
	for _, words := range [][]string{{"llc", "-O1", bare}, {"llc", "-O1", "%s"}, {"llc", "-O1"}} {
		c, err := Load(t.Context(), bare, words...)
		must(t, err)
		if c.Command.String() != "llc -O1 a.ll" {
			t.Errorf("%q gave %s", words, c.Command)
		}
	}
}

func TestCommandBesideALaunchFollowsTheModule(t *testing.T) {
	files := testCase().edit(t, "launch.json", "kernel.ll", "k.ll").without("kernel.ll").with("k.ll", testModule)
	c := wantCommandRoundTrips(t, files.with("command", "opt '-passes=default<O2>' ./k.ll -S").folder(t))
	if want := "opt '-passes=default<O2>' kernel.ll -S"; c.Command.String() != want || c.Launch == nil {
		t.Errorf("got %s, want %s", c.Command, want)
	}
}

func TestChainAndResponseFile(t *testing.T) {
	dir := texts{"command": "opt @a.rsp -o b.bc && llc b.bc", "a.rsp": "'-passes=x<y>'\n@b.rsp", "b.rsp": "a.ll", "a.ll": testModule, "b.bc": "old"}.folder(t)
	if c := wantCommandRoundTrips(t, dir); c.Command.String() != "opt '-passes=x<y>' a.ll -o b.bc && llc b.bc" || len(c.Files) != 1 {
		t.Errorf("got %s with %d files", c.Command, len(c.Files))
	}
	wantRefusal(t, texts{"command": "llc @a", "a": "@a"}.folder(t), "response files name each other without end")
}

func TestBadCommands(t *testing.T) {
	for text, want := range map[string]string{
		"":                     "command: is empty",
		"llc 'a.ll":            "check its quotes",
		"llc b.ll":             "b.ll: is not in the case",
		"llc /tmp/a.ll":        "lies outside the case",
		"llc --version":        "names no file of the case",
		"llc $FLAGS a.ll":      "write the value out",
		"opt a.ll || llc a.ll": "has more of the shell",
		"cd x && llc a.ll":     "has more of the shell",
		"llc @flags a.ll":      "flags: is not in the case",
	} {
		wantRefusal(t, texts{"command": text, "a.ll": testModule}.folder(t), want)
	}
	wantRefusal(t, texts{"a.sh": "make", "a.c": ""}.folder(t), "a.sh: is not a crash reproducer")
}
